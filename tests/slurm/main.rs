//! The built command inside a job of a real Slurm. `make test-slurm` starts one and runs these.
#![cfg(test)]

mod cluster;

use std::process::Output;

use cluster::{Job, NODES};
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
    let job = Job::start(ONE_DIRTY_LANE);
    // As at a site with no SSH to its nodes.
    let no_ssh = job.lab.sshd().write_ssh_config("no_ssh", "Host *\n ProxyCommand false").unwrap();
    let mut sweep = job.command(PRODUCT);
    sweep.args(["sweep", "--via", "slurm", "--job", &job.id, "--window", "2s"]);
    assert_names_the_dirty_lane(
        &sweep.arg("--ssh-config").arg(no_ssh).args(AS_JSON).output().unwrap(),
    );
    assert!(job.lab.changes().is_empty());
    let state = job.command("squeue").args(["-h", "-o", "%T", "-j", &job.id]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&state.stdout), "RUNNING\n");
}

#[test]
fn captures_taken_by_srun_are_merged_by_analyze() {
    let job = Job::start(ONE_DIRTY_LANE);
    std::fs::create_dir(job.dir.path().join("captures")).unwrap();
    let mut srun = job.command("srun");
    srun.args(["--jobid", &job.id, "--overlap", "--nodes", "3", "--ntasks-per-node", "1"]);
    srun.args(["--output", "captures/%N.json", PRODUCT, "capture", "--local", "--window", "2s"]);
    assert!(srun.status().unwrap().success());
    let merged = job.command(PRODUCT).args(["analyze", "captures"]).args(AS_JSON).output().unwrap();
    assert_names_the_dirty_lane(&merged);
}
