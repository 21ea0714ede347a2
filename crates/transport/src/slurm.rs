//! Steps of a running job: who owns it, its GPUs on each host, and the srun that shares them.

use std::collections::{BTreeMap, HashMap};
use std::process::Command;
use std::time::Duration;

use evidence::hostlist;

use super::link::StopCause;
use super::local::Local;
use super::{
    ConnectError, ConnectErrorKind, PASSWORD_VARIABLE, PROMETHEUS_PASSWORD_VARIABLE, process,
};

const PATIENCE: Duration = Duration::from_secs(70);
/// In a job's own shell, srun would take these for what our step asks too.
const GPU_REQUESTS: [&str; 10] = [
    "SLURM_GPUS",
    "SLURM_GPUS_PER_NODE",
    "SLURM_GPUS_PER_SOCKET",
    "SLURM_GPUS_PER_TASK",
    "SLURM_GPU_BIND",
    "SLURM_NTASKS_PER_GPU",
    "SLURM_CPUS_PER_GPU",
    "SLURM_MEM_PER_GPU",
    "SLURM_TRES_BIND",
    "SLURM_TRES_PER_TASK",
];

/// One task on each host. The program and its arguments are still to be added.
pub fn srun(job: &str, hosts: &[&str], gpus: Option<u32>) -> Command {
    let (count, list) = (hosts.len(), hostlist::compress(hosts.iter().copied()));
    let mut srun = Command::new("srun");
    // The step shares the job's CPUs, and one node's failure ends no other's task.
    srun.args([
        "--overlap",
        "--immediate=60",
        "--ntasks-per-node=1",
        "--kill-on-bad-exit=0",
        "--wait=0",
        "--input=all",
        "--mpi=none",
    ])
    .args([format!("--jobid={job}"), format!("--nodelist={list}")])
    .args([format!("--nodes={count}"), format!("--ntasks={count}")]);
    // Left to itself a step repeats the job's request, such as one GPU a task or 64 in all.
    if let Some(gpus) = gpus {
        srun.arg(if gpus == 0 { "--gres=none".to_owned() } else { format!("--gres=gpu:{gpus}") });
        for variable in GPU_REQUESTS {
            srun.env_remove(variable);
        }
    }
    // srun hands its whole environment to every node.
    srun.env_remove(PASSWORD_VARIABLE).env_remove(PROMETHEUS_PASSWORD_VARIABLE);
    srun
}

/// Fails now if no step can start there.
pub(super) fn link(job: &str, node: &str) -> Result<Local, ConnectError> {
    let (gpus, owned) =
        (Allocation::of(job).gpus.get(node).copied(), [job, node].map(str::to_owned));
    let shell = move || {
        let mut srun = srun(&owned[0], &[&owned[1]], gpus);
        srun.args(["--quiet", "/bin/sh"]);
        srun
    };
    let cause = match process::ask(shell().args(["-c", "true"]), PATIENCE) {
        Ok((StopCause::Exited(0), ..)) => return Ok(Local(Some(Box::new(shell)))),
        Ok((.., said)) => super::failures::printable(said.lines().next().unwrap_or("srun failed")),
        Err(error) => format!("cannot run srun: {error}"),
    };
    let advice = format!("check that job {job} still runs on {node}, or read it over SSH");
    Err(ConnectError::new(ConnectErrorKind::Unreachable, cause, advice))
}

#[derive(Debug, Default)]
pub struct Allocation {
    /// The name and the user id.
    pub owner: Option<(String, u32)>,
    /// Empty where Slurm gave no detail.
    gpus: HashMap<String, u32>,
}

impl Allocation {
    /// Empty where Slurm does not say. srun's own error then tells why.
    pub fn of(job: &str) -> Self {
        let said =
            process::ask(Command::new("scontrol").args(["-d", "show", "job", job]), PATIENCE);
        Self::read(&said.map(|(_, stdout, _)| stdout).unwrap_or_default())
    }

    /// Reads `scontrol -d show job ID`, which has `Nodes=LIST ... GRES=...` for each run of like hosts.
    fn read(output: &str) -> Self {
        let (mut allocation, mut hosts) = (Self::default(), Vec::new());
        for (key, value) in output.split_whitespace().filter_map(|word| word.split_once('=')) {
            match key {
                "UserId" => allocation.owner = owner(value),
                "Nodes" => hosts = hostlist::expand(value).unwrap_or_default(),
                "GRES" => allocation.gpus.extend(hosts.drain(..).map(|host| (host, gpus(value)))),
                _ => {}
            }
        }
        allocation
    }

    pub fn lacks(&self, host: &str) -> bool {
        !self.gpus.is_empty() && !self.gpus.contains_key(host)
    }

    /// Those of `hosts` that are the job's, by their number of GPUs where that is known.
    pub fn alike<'a>(&self, hosts: &'a [String]) -> BTreeMap<Option<u32>, Vec<&'a str>> {
        let mut groups: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for host in hosts.iter().filter(|host| !self.lacks(host)) {
            groups.entry(self.gpus.get(host).copied()).or_default().push(host);
        }
        groups
    }
}

/// From `ana(1004)`.
fn owner(value: &str) -> Option<(String, u32)> {
    let (name, id) = value.strip_suffix(')')?.rsplit_once('(')?;
    Some((name.to_owned(), id.parse().ok()?))
}

/// From `gpu:h100:6(IDX:0-3,6-7),nic:2(IDX:0-1)`.
fn gpus(resources: &str) -> u32 {
    let gpus = resources.split(',').filter(|resource| resource.starts_with("gpu:"));
    let count = |gpu: &str| gpu.split('(').next()?.rsplit(':').next()?.parse::<u32>().ok();
    gpus.filter_map(count).fold(0, u32::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_grouped_by_their_gpus_of_any_type() {
        let allocation = Allocation::read(
            "JobId=7 UserId=ana(1004) NumNodes=4 JOB_GRES=gpu:14
              Nodes=n[1-2] CPU_IDs=0-7 Mem=0 GRES=gpu:a:2(IDX:0,3),gpu:b:4(IDX:4-7),nic:2(IDX:0-1)
              Nodes=n3 CPU_IDs=0 Mem=0 GRES=gpu:2(IDX:0-1)
              Nodes=n4 CPU_IDs=0 Mem=0 GRES=",
        );
        let hosts = ["n1", "n2", "n3", "n4", "n9"].map(String::from);
        let groups = [(Some(0), vec!["n4"]), (Some(2), vec!["n3"]), (Some(6), vec!["n1", "n2"])];
        assert_eq!(allocation.alike(&hosts), groups.into());
        assert_eq!(allocation.owner, Some(("ana".to_owned(), 1004)));
        assert_eq!(Allocation::read("").alike(&hosts)[&None].len(), 5);
    }
}
