//! A job on the cluster that `scripts/with-slurm` starts, whose nodes are the lab's hosts.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use fabric_doctor_lab::{Lab, Scenario};
use tempfile::TempDir;

pub const NODES: [&str; 3] = ["gpu001", "gpu002", "gpu003"];

/// An allocation of every node, cancelled when it is dropped.
pub struct Job {
    pub id: String,
    pub lab: Lab,
    pub dir: TempDir,
}

impl Job {
    pub fn start(scenario: &str) -> Self {
        Self::asking(scenario, &[])
    }

    /// With more options for `salloc`.
    pub fn asking(scenario: &str, options: &[&str]) -> Self {
        let config = std::env::var("SLURM_CONF").map(fs::read_to_string);
        // Never a site's real cluster.
        let is_private =
            config.is_ok_and(|it| it.is_ok_and(|it| it.starts_with("ClusterName=lab\n")));
        assert!(is_private, "these tests need their own Slurm; run `make test-slurm`");
        let lab = Lab::start(toml::from_str::<Scenario>(scenario).unwrap()).unwrap();
        let dir = tempfile::tempdir().unwrap();
        for node in NODES {
            // The product's scripts go to `sh`, so that is where a task crosses into the lab.
            let shell = dir.path().join(node).join("sh");
            fs::create_dir(dir.path().join(node)).unwrap();
            let config = lab.ssh_config();
            let script = format!(
                "#!/bin/sh\necho \"$SLURM_STEP_GPUS\" >\"$0.gpus\"\nexec ssh -F '{}' {node} sh \"$@\"\n",
                config.display()
            );
            fs::write(&shell, script).unwrap();
            fs::set_permissions(&shell, fs::Permissions::from_mode(0o755)).unwrap();
        }
        let nodes = format!("--nodes={}", NODES.len());
        let granted =
            Command::new("salloc").args(options).args(["--no-shell", &nodes]).output().unwrap();
        let said = String::from_utf8_lossy(&granted.stderr);
        let id = said.split("Granted job allocation ").nth(1).and_then(|it| it.lines().next());
        Self { id: id.unwrap_or_else(|| panic!("{said}")).to_owned(), lab, dir }
    }

    /// The GPUs that the last step had on a node.
    pub fn gpus_on(&self, node: &str) -> String {
        fs::read_to_string(self.dir.path().join(node).join("sh.gpus")).unwrap().trim().to_owned()
    }

    pub fn has_a_step(&self) -> bool {
        !self
            .command("squeue")
            .args(["-h", "-s", "-j", &self.id])
            .output()
            .unwrap()
            .stdout
            .is_empty()
    }

    /// A sweep through Slurm, as at a site with no SSH to its nodes.
    pub fn sweep(&self, program: &str) -> Command {
        let no_ssh =
            self.lab.sshd().write_ssh_config("no_ssh", "Host *\n ProxyCommand false").unwrap();
        let mut sweep = self.command(program);
        sweep.args(["sweep", "--via", "slurm", "--job", &self.id, "--ssh-config"]).arg(no_ssh);
        sweep
    }

    /// A command whose job steps see the lab's hosts.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env("NODE_PROGRAMS", self.dir.path()).current_dir(self.dir.path());
        command
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let _ = Command::new("scancel").arg(&self.id).status();
    }
}
