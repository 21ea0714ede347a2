//! A log names a pod's own host name. This puts what it says on the nodes.

use std::collections::{BTreeMap, HashMap};

use evidence::job::Correlation;
use evidence::short_name;

use super::{PodLogs, Workload};
use crate::logs::{JobProcess, add_processes};

pub fn place_on_nodes(logs: &mut Correlation, workload: &Workload, fetched: &PodLogs) {
    // A pod that was replaced has the same host name as the one that failed, which leads.
    let pods = workload.members.iter().rev().map(|member| &member.found);
    let nodes: HashMap<&str, &String> =
        pods.flat_map(|pod| [(&*pod.hostname, &pod.node), (&*pod.name, &pod.node)]).collect();
    let Correlation { hosts, ranks, suspects, causes, configuration, .. } = logs;
    let lists = causes
        .iter_mut()
        .map(|it| &mut it.hosts)
        .chain(configuration.iter_mut().map(|it| &mut it.hosts));
    let rename = |host: &mut String| {
        if let Some(node) = nodes.get(host.as_str()).or_else(|| nodes.get(short_name(host))) {
            host.clone_from(node);
        }
    };
    for list in lists.chain([hosts]) {
        list.iter_mut().for_each(rename);
        *list = basics::distinct(list.drain(..));
    }
    ranks
        .iter_mut()
        .map(|it| &mut it.host)
        .chain(suspects.iter_mut().map(|it| &mut it.host))
        .for_each(rename);

    let mut placed = by_their_pods(workload, fetched, logs.world_size);
    placed.extend(logs.ranks.iter().map(|rank| (rank.number, rank.host.clone())));
    let processes: Vec<_> = placed
        .into_iter()
        .map(|(rank, host)| JobProcess { host, rank, ..JobProcess::default() })
        .collect();
    add_processes(logs, &processes);
    logs.unread.extend(fetched.lacking.iter().cloned());
}

/// PyTorch marks a rank's lines. A silent rank is placed only where all the marks fit ranks that
/// were dealt out in blocks, pod by pod.
fn by_their_pods(
    workload: &Workload,
    fetched: &PodLogs,
    world_size: Option<u32>,
) -> BTreeMap<u32, String> {
    let members =
        workload.members.iter().zip(&fetched.ranks).filter(|(member, _)| member.is_logged);
    // mpirun prints every rank's lines, so a launcher's log places none.
    let ranked: Vec<_> = members
        .filter(|(member, _)| member.pod.tag("training.kubeflow.org/job-role") != Some("launcher"))
        .filter_map(|(member, seen)| Some((member.found.node_rank?, member, seen)))
        .collect();
    let pods = ranked.iter().map(|(node_rank, ..)| node_rank.saturating_add(1)).max().unwrap_or(1);
    let each = world_size
        .map(|size| size / pods)
        .or_else(|| ranked.first()?.1.gpus)
        .filter(|it| (1..=64).contains(it));
    let fits = |each: &u32| {
        ranked.iter().any(|(.., seen)| !seen.is_empty())
            && ranked
                .iter()
                .all(|(node_rank, _, seen)| seen.iter().all(|rank| rank / each == *node_rank))
    };
    let (each, mut placed) = (each.filter(fits), BTreeMap::new());
    for (node_rank, member, seen) in ranked.iter().rev() {
        let block = each.into_iter().flat_map(|each| {
            (0..each).filter_map(move |at| node_rank.checked_mul(each)?.checked_add(at))
        });
        placed.extend(
            block.chain(seen.iter().copied()).map(|rank| (rank, member.found.node.clone())),
        );
    }
    placed
}
