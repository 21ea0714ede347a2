//! Finds a job's pods by the labels that its controller gives them, and puts them in order.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, bail};
use basics::hinted;
use evidence::SafeName;
use evidence::job::JobPod;
use fabric_doctor_parsers::regex;
use serde_json::Value;
use transport::kubernetes::pod::{ContainerSpec, Run};
use transport::kubernetes::{Kubectl, Pod};

/// How one kind of job labels its pods. docs/kubernetes.md names the sources.
struct Labels {
    name: &'static str,
    /// Together they name a run of pods that are numbered from 0.
    role: &'static [&'static str],
    index: &'static str,
    /// Pods that differ in this one are of separate runs, or separate jobs.
    group: Option<&'static str>,
}

const COMPLETION_INDEX: &str = "batch.kubernetes.io/job-completion-index";
/// A JobSet's pods and an MPIJob's launcher are a Job's too, so Jobs come last.
const KINDS: [Labels; 5] = [
    Labels {
        name: "jobset.sigs.k8s.io/jobset-name",
        role: &["jobset.sigs.k8s.io/replicatedjob-name", "jobset.sigs.k8s.io/job-index"],
        index: COMPLETION_INDEX,
        group: Some("jobset.sigs.k8s.io/restart-attempt"),
    },
    Labels {
        name: "training.kubeflow.org/job-name",
        role: &["training.kubeflow.org/replica-type"],
        index: "training.kubeflow.org/replica-index",
        group: None,
    },
    Labels {
        name: "leaderworkerset.sigs.k8s.io/name",
        role: &[],
        index: "leaderworkerset.sigs.k8s.io/worker-index",
        group: Some("leaderworkerset.sigs.k8s.io/group-index"),
    },
    Labels {
        name: "volcano.sh/job-name",
        role: &["volcano.sh/task-spec"],
        index: "volcano.sh/task-index",
        group: None,
    },
    Labels {
        name: "batch.kubernetes.io/job-name",
        role: &[],
        index: COMPLETION_INDEX,
        group: None,
    },
];

/// A job's pods that were placed on a node: those that failed first, the earliest leading.
pub struct Workload {
    pub(super) members: Vec<Member>,
}

pub(super) struct Member {
    pub found: JobPod,
    pub pod: Pod,
    pub gpus: Option<u32>,
    /// Ranks start again in each group, so the logs of one are read: the first pod's.
    pub is_logged: bool,
}

impl Workload {
    /// `name` may follow a kind, as in `pytorchjob/train`.
    pub fn find(name: &str, kubectl: &Kubectl, stop: &AtomicBool) -> anyhow::Result<Self> {
        let name = name.rsplit('/').next().unwrap_or(name);
        if !regex!(r"^[[:alnum:]][\w.-]{0,62}$").is_match(name) {
            bail!(hinted(
                format!("{name:?} is no name of a Kubernetes job"),
                "give it as kubectl lists it"
            ));
        }
        for kind in &KINDS {
            let pods = kubectl.pods_labelled(&format!("{}={name}", kind.name), stop).with_context(|| {
                hinted(format!("cannot list the pods of {name}"), "check that `kubectl get pods` works, with the same --context and --namespace")
            })?;
            let (count, workload) = (pods.len(), Self::of(&pods, kind));
            match workload.members.len() {
                0 if count == 0 => {}
                0 => bail!(hinted(
                    format!("no pod of {name} has a node yet"),
                    "`kubectl describe pod` says what they wait for"
                )),
                _ => return Ok(workload),
            }
        }
        bail!(hinted(
            format!("no pod of this namespace belongs to a job called {name}"),
            "give its --namespace; if its pods were deleted, name the nodes and give its logs with --from"
        ))
    }

    fn of(pods: &[Pod], kind: &Labels) -> Self {
        let mut members: Vec<Member> =
            pods.iter().zip(node_ranks(pods, kind)).filter_map(member).collect();
        members.sort_by_key(|Member { found, .. }| {
            (found.failed_at.is_none(), found.failed_at, found.node_rank)
        });
        let group = |member: &Member| Some(member.pod.tag(kind.group?)?.to_owned());
        let first = members.first().and_then(group);
        for member in &mut members {
            member.is_logged = group(member) == first;
        }
        Self { members }
    }

    pub fn pods(&self) -> Vec<JobPod> {
        self.members.iter().map(|member| member.found.clone()).collect()
    }
}

/// Roles count in the order of their names, which puts a master or a launcher before its workers.
fn node_ranks(pods: &[Pod], kind: &Labels) -> Vec<Option<u32>> {
    let place = |pod: &Pod| {
        // Job 10 comes after job 9.
        let role = kind.role.iter().map(|label| pod.tag(label).unwrap_or_default().to_owned());
        let role: Vec<_> = role.map(|word| (word.parse::<u32>().ok(), word)).collect();
        // A TrainJob fetches its data and its model in Jobs of their own.
        let is_of_the_ranks = !role.iter().any(|(_, word)| word.ends_with("initializer"));
        Some((role, pod.tag(kind.index)?.parse::<u32>().ok()?)).filter(|_| is_of_the_ranks)
    };
    let is_mpi =
        pods.iter().any(|pod| pod.tag("training.kubeflow.org/job-role") == Some("launcher"));
    let mut starts = BTreeMap::new();
    for (role, index) in pods.iter().filter_map(place) {
        let size: &mut u32 = starts.entry(role).or_default();
        *size = index.saturating_add(1).max(*size);
    }
    let mut next = 0_u32;
    for size in starts.values_mut() {
        // An MPIJob numbers its launcher and its workers in one run.
        (*size, next) = (next, if is_mpi { 0 } else { next.saturating_add(*size) });
    }
    pods.iter()
        .map(|pod| place(pod).and_then(|(role, index)| starts[&role].checked_add(index)))
        .collect()
}

fn member((pod, node_rank): (&Pod, Option<u32>)) -> Option<Member> {
    SafeName::new(&pod.spec.node_name).ok()?;
    let gpus = |it: &ContainerSpec| {
        let mut limits = it.resources.limits.iter();
        limits.find(|(name, _)| name.ends_with("/gpu"))?.1.parse::<u32>().ok()
    };
    let named = pod.tag("kubectl.kubernetes.io/default-container");
    let likeliness = |it: &&ContainerSpec| {
        (
            gpus(it).is_none(),
            named != Some(&it.name),
            !["pytorch", "node"].contains(&it.name.as_str()),
        )
    };
    let container = pod.spec.containers.iter().min_by_key(likeliness)?;
    let status = pod.status_of(&container.name).cloned().unwrap_or_default();
    let failed = |run: &Option<Run>| run.as_ref().filter(|run| run.exit_code != 0)?.finished_at;
    let latest = [&status.state.running, &status.state.terminated, &status.last_state.terminated];
    let found = JobPod {
        name: pod.metadata.name.clone(),
        namespace: pod.metadata.namespace.clone(),
        container: container.name.clone(),
        hostname: pod.spec.hostname.clone().unwrap_or_else(|| pod.metadata.name.clone()),
        node: pod.spec.node_name.clone(),
        node_rank,
        phase: pod.status.phase.clone(),
        restarts: status.restart_count,
        started: latest.into_iter().flatten().next().and_then(|run| run.started_at),
        failed_at: failed(&status.state.terminated).or(failed(&status.last_state.terminated)),
        rdma_devices: rdma_devices(pod)
            .filter(|_| status.state.running.is_some())
            .unwrap_or_default(),
    };
    Some(Member { found, pod: pod.clone(), gpus: gpus(container), is_logged: true })
}

/// Multus lists each network in an annotation, as JSON.
fn rdma_devices(pod: &Pod) -> Option<Vec<String>> {
    let networks: Vec<Value> =
        serde_json::from_str(pod.tag("k8s.v1.cni.cncf.io/network-status")?).ok()?;
    let names =
        networks.iter().filter_map(|it| it.pointer("/device-info/pci/rdma-device")?.as_str());
    Some(basics::distinct(names.filter(|name| SafeName::new(name).is_ok()).map(str::to_owned)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each pod's labels, as `key=value` with the keys' prefixes left out.
    fn ranks(kind: usize, prefix: &str, pods: &[&str]) -> Vec<Option<u32>> {
        let pod = |labels: &&str| {
            let pairs = labels.split(' ').filter_map(|pair| pair.split_once('='));
            let key = |key| {
                if key == "index" { COMPLETION_INDEX.to_owned() } else { format!("{prefix}/{key}") }
            };
            let labels: BTreeMap<_, _> = pairs.map(|(name, value)| (key(name), value)).collect();
            serde_json::from_value(json!({"metadata": {"labels": labels}})).unwrap()
        };
        node_ranks(&pods.iter().map(pod).collect::<Vec<_>>(), &KINDS[kind])
    }

    #[test]
    fn each_kind_of_job_gives_its_pods_their_order() {
        let kubeflow = "training.kubeflow.org";
        let pytorch =
            ["replica-type=worker replica-index=1", "replica-type=master replica-index=0"];
        assert_eq!(ranks(1, kubeflow, &pytorch), [Some(2), Some(0)]);
        assert_eq!(ranks(1, kubeflow, &pytorch[..1]), [Some(1)]);
        let mpi = ["job-role=launcher", "job-role=worker replica-index=0"];
        assert_eq!(ranks(1, kubeflow, &mpi), [None, Some(0)]);
        let set = [
            "replicatedjob-name=node job-index=10 index=0",
            "replicatedjob-name=node job-index=9 index=1",
            "replicatedjob-name=dataset-initializer job-index=0 index=0",
        ];
        assert_eq!(ranks(0, "jobset.sigs.k8s.io", &set), [Some(2), Some(1), None]);
        assert_eq!(ranks(2, "leaderworkerset.sigs.k8s.io", &["worker-index=3"]), [Some(3)]);
        let volcano = ["task-spec=worker task-index=0", "task-spec=master task-index=0"];
        assert_eq!(ranks(3, "volcano.sh", &volcano), [Some(1), Some(0)]);
        assert_eq!(ranks(4, "", &["index=7", ""]), [Some(7), None]);
    }

    #[test]
    fn the_pod_that_failed_leads_and_only_its_group_is_logged() {
        let pod = |group: &str, exit_code: i32| {
            let ended = json!({"terminated": {"exitCode": exit_code, "finishedAt": "2026-03-03T09:00:00Z"}});
            serde_json::from_value(json!({
                "metadata": {"name": group, "labels": {"leaderworkerset.sigs.k8s.io/group-index": group}},
                "spec": {"nodeName": "n1", "containers": [
                    {"name": "proxy"},
                    {"name": "serve", "resources": {"limits": {"nvidia.com/gpu": "8"}}},
                ]},
                "status": {"containerStatuses": [{"name": "serve", "lastState": ended}]},
            }))
            .unwrap()
        };
        let members = Workload::of(&[pod("0", 0), pod("1", 137)], &KINDS[2]).members;
        let seen: Vec<_> = members
            .iter()
            .map(|it| (&*it.found.name, &*it.found.container, it.is_logged))
            .collect();
        assert_eq!(seen, [("1", "serve", true), ("0", "serve", false)]);
    }
}
