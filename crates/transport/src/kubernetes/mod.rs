//! Reaches Kubernetes nodes through pods, with the operator's own kubectl.

mod candidates;
mod debug;
mod exec;
mod kubectl;
pub mod pod;
mod survey;
mod turns;

use std::collections::HashSet;
use std::fs::File;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use candidates::Directory;
use debug::DebugPods;
use exec::Exec;
pub use kubectl::{Kubectl, Refusal};
pub use pod::Pod;
use survey::Survey;
pub use turns::AT_ONCE;
pub(crate) use turns::Turn;
use turns::Turns;

use super::{ConnectError, ConnectErrorKind as Kind, Container, Job, Lent, lock};

/// Containers that are asked for their tools, on one node.
const MOST_ASKED: usize = 6;
/// For a DaemonSet to replace a pod.
const REPLACED_WITHIN: Duration = Duration::from_secs(15);
const WHAT_SUITS: &str = "running, privileged and in the node's network";
/// Prints the files that the kubelet has rotated out of a log, oldest first.
const PRINT_ROTATED: &str = r#"cd "$0" || exit; for file in "$1".log.*; do case $file in *.gz) gzip -dc "$file" ;; *.tmp | *'*') ;; *) cat "$file" ;; esac; done"#;

/// The way into a cluster.
#[derive(Debug, Clone, Default)]
pub struct Access {
    pub kubectl: Kubectl,
    /// Allows a debug pod of this image on a node whose own pods cannot read its links.
    pub debug_image: Option<String>,
    /// The programs to look for, from the catalogue.
    pub tools: Vec<String>,
}

pub struct Cluster {
    kubectl: Kubectl,
    tools: Vec<String>,
    debug: Option<DebugPods>,
    directory: Directory,
    turns: Turns,
    reached: Mutex<HashSet<String>>,
}

impl Cluster {
    pub fn new(Access { kubectl, debug_image, tools }: Access) -> Self {
        let (directory, turns, reached) = Default::default();
        Self { kubectl, tools, debug: debug_image.map(DebugPods::new), directory, turns, reached }
    }

    pub fn kubectl(&self) -> &Kubectl {
        &self.kubectl
    }

    /// Whether a debug pod would be admitted. None where there is no image for one.
    pub fn admits_a_debug_pod(&self, node: &str) -> Option<Result<(), Refusal>> {
        Some(self.debug.as_ref()?.rehearse(node, &self.kubectl))
    }

    /// What `kubectl logs` leaves out of one run of a container, in the runtime's own format.
    pub fn rotated_log(
        &self,
        pod: &Pod,
        container: &str,
        run: u32,
        stop: &AtomicBool,
    ) -> Result<File, Refusal> {
        let candidates = self.directory.on(&pod.spec.node_name, &self.kubectl, stop)?;
        let mut refusal = Refusal("no pod there has the node's files".to_owned());
        for reader in candidates.into_iter().map(|it| it.container).take(MOST_ASKED) {
            let (Some(root), pod) = (&reader.root, &pod.metadata) else { continue };
            let folder = format!(
                "{root}/var/log/pods/{}_{}_{}/{container}",
                pod.namespace, pod.name, pod.uid
            );
            let mut shell = self.kubectl.shell(&Container { root: None, ..reader.clone() });
            match kubectl::answer(
                shell.args(["-c", PRINT_ROTATED, &folder, &run.to_string()]),
                &[],
                stop,
            ) {
                Ok(file) => return Ok(file),
                Err(newer) => refusal = newer,
            }
        }
        Err(refusal)
    }

    /// Both ends of every flow of test traffic must run together, so those wait for no turn.
    pub(crate) fn turn(&self, jobs: &[Job], stop: &AtomicBool) -> Option<Turn<'_>> {
        (!jobs.iter().any(|job| job.line.contains("ib_write_bw"))).then(|| self.turns.take(stop))?
    }

    pub(crate) fn delete_debug_pods(&self) {
        self.debug.iter().for_each(DebugPods::delete);
    }

    pub(crate) fn open_container(&self, container: &Container) -> (Exec, String) {
        (Exec::new(&self.kubectl, container), container.to_string())
    }

    /// With the pods that it uses, in words.
    pub(crate) fn open(
        &self,
        node: &str,
        lent: &[Lent],
        stop: &AtomicBool,
    ) -> Result<(Exec, String), ConnectError> {
        let (began, was_reached) = (Instant::now(), lock(&self.reached).contains(node));
        loop {
            let outcome = self.choose(node, lent, stop);
            let may_return =
                was_reached && began.elapsed() < REPLACED_WITHIN && !stop.load(Ordering::Relaxed);
            match &outcome {
                Err(error) if may_return && error.kind == Kind::Unreachable => {
                    std::thread::sleep(Duration::from_secs(1))
                }
                Err(_) => return outcome,
                Ok(_) => {
                    lock(&self.reached).insert(node.to_owned());
                    return outcome;
                }
            }
        }
    }

    fn choose(
        &self,
        node: &str,
        lent: &[Lent],
        stop: &AtomicBool,
    ) -> Result<(Exec, String), ConnectError> {
        let (kubectl, mut survey) = (&self.kubectl, Survey::default());
        let candidates = self.directory.on(node, kubectl, stop).map_err(|refusal| {
            let advice =
                "check that `kubectl get pods` works, with the same --context and --namespace";
            failure(&refusal, "cannot list pods", advice)
        })?;
        let has_no_pod = candidates.is_empty();
        let (with_the_nics, of_the_gpus): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|it| it.sees_the_nics);
        for candidate in with_the_nics.into_iter().take(MOST_ASKED) {
            // Our own image has tools that a node with mlxlink may still lack.
            if !survey.reads_the_links() || candidate.container.name == candidates::OURS {
                survey.ask((candidate.container, true), &self.tools, kubectl, stop);
            }
        }
        if has_no_pod {
            self.check_the_name(node, stop)?;
        }
        let mut made = None;
        if let Some(debug) = self.debug.as_ref().filter(|_| !survey.reads_the_links()) {
            made = Some(Instant::now());
            let containers = debug.create(node, kubectl, stop).map_err(|refusal| {
                failure(
                    &refusal,
                    "cannot make a debug pod",
                    "run `fabric-doctor check` with the same flags, which says what it needs",
                )
            })?;
            for container in containers {
                survey.ask((container, true), &self.tools, kubectl, stop);
            }
        }
        for candidate in of_the_gpus.into_iter().take(MOST_ASKED) {
            if !survey.reads_the_gpus() {
                survey.ask((candidate.container, false), &self.tools, kubectl, stop);
            }
        }
        let ways = "apply the shipped DaemonSet, or allow a debug pod with --debug-image IMAGE";
        match (survey.share_out(lent, kubectl), &survey.refusal) {
            (Some((mut exec, words)), _) => {
                exec.made = made;
                Ok((exec, words))
            }
            (None, Some(refusal)) if refusal.is_forbidden() => Err(failure(
                refusal,
                "cannot exec",
                "ask for `create` and `get` on pods/exec in that namespace, as in the shipped Role",
            )),
            (None, Some(refusal)) => Err(failure(refusal, "cannot exec", ways)),
            (None, None) => {
                let cause = format!("no pod that you can list on {node} is {WHAT_SUITS}");
                Err(ConnectError::new(Kind::Unreachable, cause, ways))
            }
        }
    }

    /// Many operators may not read nodes, so only a plain "not found" counts.
    fn check_the_name(&self, node: &str, stop: &AtomicBool) -> Result<(), ConnectError> {
        match kubectl::answer(self.kubectl.command(None).args(["get", "node", node]), &[], stop) {
            Err(refusal) if refusal.0.contains("(NotFound)") => {
                let advice = "name it as `kubectl get nodes` does";
                Err(ConnectError::new(
                    Kind::InvalidName,
                    format!("the cluster has no node {node}"),
                    advice,
                ))
            }
            _ => Ok(()),
        }
    }
}

fn failure(refusal: &Refusal, what: &str, advice: &str) -> ConnectError {
    let kind = if refusal.is_forbidden() { Kind::LoginRefused } else { Kind::Unreachable };
    ConnectError::new(kind, format!("{what}: {refusal}"), advice)
}
