//! Finds the pods through which a node can be read, by their specs alone.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;

use super::kubectl::{Kubectl, Refusal, json};
use super::pod::{ContainerSpec, Pod, PodList};
use crate::{Container, lock};

/// The name of the shipped DaemonSet and of its namespace.
pub(super) const OURS: &str = "fabric-doctor";
pub(super) const NAME_LABEL: &str = "app.kubernetes.io/name";
/// With more nodes than this, one list of the whole cluster costs the API server less.
const ASKED_ONE_BY_ONE: usize = 8;
/// Words in the names of the network operators' pods, which are likelier to have tools.
const OF_THE_NETWORK: [&str; 4] = ["sriov", "ofed", "nic-configuration", "rdma"];

#[derive(Debug, Clone)]
pub(super) struct Candidate {
    pub container: Container,
    /// It is in the node's network namespace. Any other is of use for the GPUs alone.
    pub sees_the_nics: bool,
    rank: Rank,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Ours,
    WithTheRoot,
    OfTheNetwork,
    OfTheGpus,
    Other,
}

#[derive(Default)]
pub(super) struct Directory(Mutex<Known>);

#[derive(Default)]
struct Known {
    asked: HashSet<String>,
    all: Option<Result<HashMap<String, Vec<Candidate>>, Refusal>>,
}

impl Directory {
    /// The best first. A node that is asked about again has lost a pod, so its list is new.
    pub fn on(
        &self,
        node: &str,
        kubectl: &Kubectl,
        stop: &AtomicBool,
    ) -> Result<Vec<Candidate>, Refusal> {
        let mut known = lock(&self.0);
        let mut found =
            if known.asked.insert(node.to_owned()) && known.asked.len() > ASKED_ONE_BY_ONE {
                let all = known.all.get_or_insert_with(|| list(kubectl, "", stop));
                all.as_mut().map_err(|refusal| refusal.clone())?.remove(node)
            } else {
                drop(known);
                list(kubectl, &format!(",spec.nodeName={node}"), stop)?.remove(node)
            }
            .unwrap_or_default();
        found.sort_by_key(|candidate| candidate.rank);
        Ok(found)
    }
}

/// By node: those of every namespace, or else those of the operator's and of ours.
fn list(
    kubectl: &Kubectl,
    more: &str,
    stop: &AtomicBool,
) -> Result<HashMap<String, Vec<Candidate>>, Refusal> {
    let selector = format!("status.phase=Running{more}");
    let mut by_node: HashMap<String, Vec<Candidate>> = HashMap::new();
    let mut keep = |pods: Vec<Pod>| {
        for pod in pods {
            let known = by_node.entry(pod.spec.node_name.clone()).or_default();
            for candidate in candidates(&pod) {
                if !known.iter().any(|it| it.container == candidate.container) {
                    known.push(candidate);
                }
            }
        }
    };
    // `get pods` would hold all the pages in memory at once.
    let mut next = String::new();
    let refusal = loop {
        let path = format!("/api/v1/pods?limit=500&fieldSelector={selector}&continue={next}");
        match json::<PodList>(kubectl.command(None).args(["get", "--raw", &path]), stop) {
            Ok(page) => {
                next = page.metadata.next;
                keep(page.items);
            }
            Err(refusal) => break Some(refusal),
        }
        if next.is_empty() {
            break None;
        }
    };
    if let Some(refusal) = refusal {
        if !refusal.is_forbidden() {
            return Err(refusal);
        }
        let [own, ours] = [None, Some(OURS)].map(|namespace| {
            let words = ["get", "pods", "--field-selector", &selector, "--output=json"];
            json::<PodList>(kubectl.command(namespace).args(words), stop).map(|it| keep(it.items))
        });
        ours.or(own)?;
    }
    Ok(by_node)
}

/// A container with the node's root is two: the node's tools, and its image's.
fn candidates(pod: &Pod) -> Vec<Candidate> {
    // Somebody's workload, or somebody's debug pod, is theirs to end at any moment.
    let is_a_daemon = pod.metadata.owner_references.iter().any(|it| it.kind == "DaemonSet");
    let is_a_workload = !is_a_daemon && !pod.metadata.owner_references.is_empty()
        || pod.tag(super::debug::RUN_LABEL).is_some();
    let name = &pod.metadata.name;
    let is_of_the_gpus = name.starts_with("nvidia-driver");
    if is_a_workload
        || pod.metadata.deletion_timestamp.is_some()
        || !(pod.spec.host_network || is_of_the_gpus)
    {
        return Vec::new();
    }
    let is_running = |container: &&ContainerSpec| {
        pod.status_of(&container.name).is_none_or(|status| status.state.running.is_some())
    };
    let privileged = pod.spec.containers.iter().filter(|it| it.security_context.privileged);
    let of_container = |spec| {
        let (own, root) = (pod.container(spec), pod.root_in(spec));
        let under_the_root = root.is_some().then(|| Container { root, ..own.clone() });
        under_the_root.into_iter().chain([own])
    };
    let ranked = |container: Container| {
        let rank = match () {
            () if pod.tag(NAME_LABEL) == Some(OURS) => Rank::Ours,
            () if is_of_the_gpus => Rank::OfTheGpus,
            () if container.root.is_some() => Rank::WithTheRoot,
            () if OF_THE_NETWORK.iter().any(|word| name.contains(word)) => Rank::OfTheNetwork,
            () => Rank::Other,
        };
        Candidate { container, sees_the_nics: pod.spec.host_network, rank }
    };
    privileged.filter(is_running).flat_map(of_container).map(ranked).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn ranks(
        name: &str,
        owner: &str,
        host_network: bool,
        privileged: bool,
        mounted: &str,
    ) -> Vec<Rank> {
        let pod = json!({
            "metadata": {"name": name, "ownerReferences": [{"kind": owner}]},
            "spec": {
                "hostNetwork": host_network,
                "containers": [{
                    "securityContext": {"privileged": privileged},
                    "volumeMounts": [{"name": "it", "mountPath": "/host"}],
                }],
                "volumes": [{"name": "it", "hostPath": {"path": mounted}}],
            },
        });
        candidates(&serde_json::from_value(pod).unwrap()).iter().map(|it| it.rank).collect()
    }

    #[test]
    fn only_a_privileged_daemon_in_the_nodes_network_or_the_gpu_drivers_pod_will_do() {
        let with_root = ranks("sriov-network-config-daemon-x", "DaemonSet", true, true, "/");
        assert_eq!(with_root, [Rank::WithTheRoot, Rank::OfTheNetwork]);
        assert_eq!(ranks("kube-proxy-x", "DaemonSet", true, true, "/run"), [Rank::Other]);
        let driver = ranks("nvidia-driver-daemonset-x", "DaemonSet", false, true, "/run");
        assert_eq!(driver, [Rank::OfTheGpus]);
        assert_eq!(ranks("train-0-x", "Job", true, true, "/"), []);
        assert_eq!(ranks("csi-x", "DaemonSet", false, true, "/"), []);
        assert_eq!(ranks("node-exporter-x", "DaemonSet", true, false, "/"), []);
    }
}
