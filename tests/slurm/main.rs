//! The built command inside a job of a real Slurm. `make test-slurm` starts one and runs these.
#![cfg(test)]

mod cluster;

use cluster::{Job, NODES};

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

#[test]
fn each_task_sees_its_own_host_of_the_lab() {
    let job = Job::start(ONE_DIRTY_LANE);
    let task = ["/bin/sh", "-c", "echo id -u | sh -s"];
    assert!(job.command("srun").args(["--jobid", &job.id]).args(task).status().unwrap().success());
    let log = job.lab.log();
    assert!(NODES.iter().all(|node| log.iter().any(|entry| entry.device == *node)), "{log:?}");
}
