//! Who owns a running job, and how many GPUs it has on each of its hosts.

use std::collections::{BTreeMap, HashMap};

use crate::hostlist;

#[derive(Debug, Default)]
pub struct Allocation {
    /// The name and the user id.
    pub(super) owner: Option<(String, u32)>,
    /// Empty where Slurm gave no detail.
    gpus: HashMap<String, u32>,
}

impl Allocation {
    /// Reads `scontrol -d show job ID`, which has `Nodes=LIST ... GRES=...` for each run of like hosts.
    pub fn read(output: &str) -> Self {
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
    pub(super) fn alike<'a>(&self, hosts: &'a [String]) -> BTreeMap<Option<u32>, Vec<&'a str>> {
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
