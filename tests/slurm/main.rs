//! The built command inside a job of a real Slurm. `make test-slurm` starts one and runs these.
#![cfg(test)]

mod cluster;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Output, Stdio};
use std::time::{Duration, Instant};

use cluster::{Job, NODES};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

const PRODUCT: &str = env!("CARGO_BIN_EXE_fabric-doctor");
const AS_JSON: [&str; 4] = ["--store", "store", "--format", "json"];

/// Three hosts of two rails. A dirty connector takes 6 dB from a lane into `gpu002`'s second.
const ONE_DIRTY_LANE: &str = r#"
[[host]]
name = "gpu001"
nic = [{ count = 2 }]

[[host]]
name = "gpu002"
nic = [{}, { to_host.loss_db = [0, 0, 6, 0] }]

[[host]]
name = "gpu003"
nic = [{ count = 2 }]
"#;

#[track_caller]
fn assert_names_the_dirty_lane(output: &Output) {
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stderr));
    let record: Value = serde_json::from_slice(&output.stdout).unwrap();
    let verdict = &record["verdict"];
    assert_eq!(verdict["signature"], "signal-integrity", "{verdict}");
    assert_eq!(
        [&verdict["location"]["device"], &verdict["location"]["port"]],
        ["gpu002", "mlx5_1"],
        "{verdict}"
    );
    let devices = record["rounds"][0]["survey"]["devices"].as_array().unwrap();
    let read = devices.iter().filter(|device| device["ports"].as_array().unwrap().len() == 2);
    assert_eq!(read.map(|device| &device["name"]).collect::<Vec<_>>(), NODES);
}

#[test]
fn a_sweep_through_slurm_finds_the_fault_and_leaves_the_job_running() {
    let job = Job::asking(ONE_DIRTY_LANE, &["--ntasks-per-node=2", "--gpus-per-task=1"]);
    let swept = job.sweep(PRODUCT).args(["--window", "2s"]).args(AS_JSON).output().unwrap();
    assert_names_the_dirty_lane(&swept);
    let round = &serde_json::from_slice::<Value>(&swept.stdout).unwrap()["rounds"][0];
    let mut contacts = round["contacts"].as_array().unwrap().iter();
    let suspect = contacts.find(|it| it["device"] == "gpu002").unwrap();
    assert_eq!(suspect["route"]["transport"], "slurm", "the suspect is read again: {suspect}");
    assert_eq!(
        NODES.map(|node| job.gpus_on(node)),
        ["0,1"; 3],
        "one task sees all of the job's GPUs"
    );
    assert!(job.lab.changes().is_empty());
    let state = job.command("squeue").args(["-h", "-o", "%T", "-j", &job.id]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&state.stdout), "RUNNING\n");
}

#[test]
fn captures_taken_by_srun_are_merged_by_analyze() {
    let job = Job::start(ONE_DIRTY_LANE);
    fs::create_dir(job.dir.path().join("captures")).unwrap();
    let mut srun = job.command("srun");
    srun.args(["--jobid", &job.id, "--overlap", "--nodes", "3", "--ntasks-per-node", "1"]);
    srun.args(["--output", "captures/%N.json", PRODUCT, "capture", "--local", "--window", "2s"]);
    assert!(srun.status().unwrap().success());
    let merged = job.command(PRODUCT).args(["analyze", "captures"]).args(AS_JSON).output().unwrap();
    assert_names_the_dirty_lane(&merged);
}

#[track_caller]
fn wait_until(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_mins(1), "it never came true");
        std::thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn ctrl_c_ends_the_step_only_once_its_mlxlink_has_ended() {
    let job = Job::start(ONE_DIRTY_LANE);
    // This node's script starts a process of the step's own that stands for a hung mlxlink.
    let shell = job.dir.path().join("gpu002/sh");
    let script = fs::read_to_string(&shell).unwrap().replace(
        "exec ssh",
        r#"script=$(cat)
        case $script in *'mlxlink -d'*)
            touch began; until [ -e release ]; do sleep 0.1; done; touch ended; exit
        esac
        echo "$script" | ssh"#,
    );
    fs::write(&shell, script).unwrap();
    fs::set_permissions(&shell, fs::Permissions::from_mode(0o755)).unwrap();
    let exists = |name| job.dir.path().join(name).exists();
    let mut sweep = job.sweep(PRODUCT);
    let mut sweep =
        sweep.args(["--window", "10m"]).args(AS_JSON).stdout(Stdio::null()).spawn().unwrap();
    wait_until(|| exists("began"));
    kill_process(Pid::from_child(&sweep), Signal::INT).unwrap();
    assert_eq!(sweep.wait().unwrap().code(), Some(130));
    assert!(job.has_a_step());
    fs::write(job.dir.path().join("release"), "").unwrap();
    wait_until(|| !job.has_a_step());
    assert!(exists("ended"));
}

#[test]
fn another_users_job_is_refused_with_the_way_round() {
    let job = Job::start(ONE_DIRTY_LANE);
    // Slurm's own answer, but for the owner: a private cluster has only one user.
    let scontrol = job.dir.path().join("scontrol");
    let script = "#!/bin/sh\n/usr/bin/scontrol \"$@\" | sed 's/UserId=[^ ]*/UserId=ana(61004)/'\n";
    fs::write(&scontrol, script).unwrap();
    fs::set_permissions(&scontrol, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:/usr/bin:/bin", job.dir.path().display());
    let refused = job.sweep(PRODUCT).args(AS_JSON).env("PATH", path).output().unwrap();
    let said = String::from_utf8_lossy(&refused.stderr);
    assert!(refused.status.code() == Some(4) && said.contains("sudo -u ana"), "{said}");
}
