//! The parts of Kubernetes' pod object that are read.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::Deserialize;

use crate::Container;

macro_rules! objects {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$meta])* pub $field: $type,)* }
    )*};
}

objects! {
    PodList { metadata: Page, items: Vec<Pod>, }
    Page { #[serde(rename = "continue")] next: String, }
    Pod { metadata: Metadata, spec: Spec, status: Status, }
    Metadata {
        name: String,
        namespace: String,
        uid: String,
        labels: BTreeMap<String, String>,
        annotations: BTreeMap<String, String>,
        owner_references: Vec<Owner>,
        deletion_timestamp: Option<String>,
    }
    Owner { kind: String, }
    Spec {
        node_name: String,
        hostname: Option<String>,
        host_network: bool,
        containers: Vec<ContainerSpec>,
        volumes: Vec<Volume>,
    }
    ContainerSpec {
        name: String,
        security_context: Security,
        volume_mounts: Vec<Mount>,
        resources: Resources,
    }
    Security { privileged: bool, }
    Mount { name: String, mount_path: String, }
    Resources { limits: BTreeMap<String, String>, }
    Volume { name: String, host_path: Option<HostPath>, }
    HostPath { path: String, }
    Status { phase: String, container_statuses: Vec<ContainerStatus>, }
    ContainerStatus { name: String, restart_count: u32, state: State, last_state: State, }
    State { running: Option<Run>, terminated: Option<Run>, }
    /// One run of a container.
    Run { started_at: Option<DateTime<Utc>>, finished_at: Option<DateTime<Utc>>, exit_code: i32, }
}

impl Pod {
    /// A label, or else an annotation.
    pub fn tag(&self, key: &str) -> Option<&str> {
        let Metadata { labels, annotations, .. } = &self.metadata;
        labels.get(key).or_else(|| annotations.get(key)).map(String::as_str)
    }

    pub fn container(&self, spec: &ContainerSpec) -> Container {
        let (namespace, pod) = (self.metadata.namespace.clone(), self.metadata.name.clone());
        Container { namespace, pod, name: spec.name.clone(), root: None }
    }

    pub fn status_of(&self, container: &str) -> Option<&ContainerStatus> {
        self.status.container_statuses.iter().find(|status| status.name == container)
    }

    /// Where a container has the node's `/`.
    pub(super) fn root_in(&self, container: &ContainerSpec) -> Option<String> {
        let is_the_root = |name: &str| {
            let mut volumes = self.spec.volumes.iter().filter(|volume| volume.name == name);
            volumes.any(|volume| volume.host_path.as_ref().is_some_and(|it| it.path == "/"))
        };
        let mount = container.volume_mounts.iter().find(|mount| is_the_root(&mount.name))?;
        Some(mount.mount_path.clone()).filter(|path| path.starts_with('/'))
    }
}
