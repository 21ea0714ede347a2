//! Debug pods: the one thing that is ever created. They go however this process ends.
//!
//! A small shell reads a pipe that this process and each `kubectl create` hold open. When the last
//! of them has ended, the shell deletes the run's pods. If this machine dies, they end by themselves.

use std::io::{self, PipeWriter, Seek};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde_json::{Value, json};

use super::candidates::{NAME_LABEL, OURS};
use super::kubectl::{Kubectl, Refusal, answer, json};
use super::pod::Pod;
use crate::{Container, PASSWORD_VARIABLE, lock, process, random_bytes};

pub(super) const RUN_LABEL: &str = "fabric-doctor/debug-run";
const LIFETIME: Duration = Duration::from_mins(30);
/// A longer run takes a new pod, so that none ends under a command.
pub(super) const RENEWED_AFTER: Duration = Duration::from_mins(15);
/// The end of a container kills all in it, and killing mlxlink can lock its adapter's firmware.
const IDLE: &str = r#"trap 'while grep -qs -e mlxlink -e mstlink /proc/[0-9]*/comm; do sleep 1; done; exit' TERM; sleep "$0" & wait"#;
const ROOT: &str = "/host";

pub(super) struct DebugPods {
    image: String,
    run: String,
    sweeper: Mutex<Sweeper>,
}

enum Sweeper {
    NotStarted,
    Waiting(Child, PipeWriter),
    Done,
}

impl DebugPods {
    pub fn new(image: String) -> Self {
        Self {
            image,
            run: hex::encode(random_bytes::<5>()),
            sweeper: Mutex::new(Sweeper::NotStarted),
        }
    }

    /// A running pod on the node: with the node's tools, and with its image's.
    pub fn create(
        &self,
        node: &str,
        kubectl: &Kubectl,
        stop: &AtomicBool,
    ) -> Result<[Container; 2], Refusal> {
        let name = format!("{OURS}-{}-{}", self.run, hex::encode(random_bytes::<4>()));
        let held = self.hold(kubectl)?;
        // A long watch would otherwise leave four ended pods an hour on each node.
        let ended = format!(
            "--field-selector=spec.nodeName={node},status.phase!=Running,status.phase!=Pending"
        );
        let own = format!("--selector={RUN_LABEL}={}", self.run);
        answer(
            kubectl.command(None).args(["delete", "pods", "--wait=false", &own, &ended]),
            &[],
            stop,
        )
        .ok();
        let created = (|| {
            let mut manifest = tempfile::tempfile()?;
            serde_json::to_writer(&manifest, &self.manifest(&name, node))?;
            manifest.rewind()?;
            let mut create = kubectl.command(None);
            create.args(["create", "--filename=-", "--request-timeout=60s"]);
            create.stdin(manifest).stdout(held).output()
        })();
        let created = created.map_err(|error| Refusal::of_io(&error))?;
        if !created.status.success() {
            return Err(Refusal::in_stderr(&created.stderr));
        }
        let pod = format!("pod/{name}");
        let wait = ["wait", &pod, "--for=condition=Ready", "--timeout=150s"];
        answer(kubectl.command(None).args(wait), &[], stop).map_err(|refusal| {
            Refusal(format!("a debug pod of {} did not start: {refusal}", self.image))
        })?;
        let made: Pod = json(kubectl.command(None).args(["get", &pod, "--output=json"]), stop)?;
        let own = Container {
            namespace: made.metadata.namespace,
            pod: name,
            name: OURS.to_owned(),
            root: None,
        };
        Ok([Container { root: Some(ROOT.to_owned()), ..own.clone() }, own])
    }

    /// Whether RBAC and pod security would admit one, and let it be deleted. It creates nothing.
    pub fn rehearse(&self, node: &str, kubectl: &Kubectl) -> Result<(), Refusal> {
        let manifest = self.manifest(&format!("{OURS}-{}", self.run), node).to_string();
        let create = ["create", "--filename=-", "--dry-run=server"];
        answer(kubectl.command(None).args(create), manifest.as_bytes(), &AtomicBool::new(false))?;
        may_delete(kubectl)
    }

    /// Returns once they are gone.
    pub fn delete(&self) {
        if let Sweeper::Waiting(mut shell, pipe) =
            std::mem::replace(&mut *lock(&self.sweeper), Sweeper::Done)
        {
            drop(pipe);
            let _ = shell.wait();
        }
    }

    /// An end of the pipe, which puts off the deletion while it is open.
    fn hold(&self, kubectl: &Kubectl) -> Result<PipeWriter, Refusal> {
        let mut sweeper = lock(&self.sweeper);
        if matches!(*sweeper, Sweeper::NotStarted) {
            may_delete(kubectl)?;
            *sweeper = self.start_sweeper(kubectl).map_err(|error| Refusal::of_io(&error))?;
        }
        match &*sweeper {
            Sweeper::Waiting(_, pipe) => pipe.try_clone().map_err(|error| Refusal::of_io(&error)),
            _ => Err(Refusal("the run has ended".to_owned())),
        }
    }

    fn start_sweeper(&self, kubectl: &Kubectl) -> io::Result<Sweeper> {
        let (reader, writer) = io::pipe()?;
        let mut delete = kubectl.command(None);
        delete.args(["delete", "pods", "--timeout=45s", "--selector"]);
        delete.arg(format!("{RUN_LABEL}={}", self.run));
        let mut shell = process::detached(Path::new("/bin/sh"));
        shell.args(["-c", r#"trap '' HUP INT TERM; while read -r _; do :; done; exec "$0" "$@""#]);
        shell.arg(delete.get_program()).args(delete.get_args()).env_remove(PASSWORD_VARIABLE);
        Ok(Sweeper::Waiting(shell.stdin(reader).stdout(Stdio::null()).spawn()?, writer))
    }

    /// What `kubectl debug node --profile=sysadmin` makes, with a label, an end, and no way to the API.
    fn manifest(&self, name: &str, node: &str) -> Value {
        let seconds = LIFETIME.as_secs();
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name, "labels": {NAME_LABEL: OURS, RUN_LABEL: self.run}},
            "spec": {
                "nodeName": node,
                "hostNetwork": true,
                "restartPolicy": "Never",
                "activeDeadlineSeconds": seconds,
                "automountServiceAccountToken": false,
                "tolerations": [{"operator": "Exists"}],
                "containers": [{
                    "name": OURS,
                    "image": self.image,
                    "imagePullPolicy": "IfNotPresent",
                    "command": ["sh", "-c", IDLE, seconds.to_string()],
                    "securityContext": {"privileged": true},
                    "volumeMounts": [{"name": "root", "mountPath": ROOT}],
                }],
                "volumes": [{"name": "root", "hostPath": {"path": "/"}}],
            },
        })
    }
}

/// They are deleted by their label, which takes a list.
fn may_delete(kubectl: &Kubectl) -> Result<(), Refusal> {
    if kubectl.allows("delete", None)? && kubectl.allows("list", None)? {
        return Ok(());
    }
    Err(Refusal(
        "you are forbidden to list and delete pods here, so no debug pod is made".to_owned(),
    ))
}
