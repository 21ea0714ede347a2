//! What a scenario file says: a small fabric, what is wrong with it, and the right verdict.

mod device;
mod leaf_spine;
mod link;
mod machine;
mod naming;
mod nic;
mod rhythm;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use device::{Access, Damage, Host, Login, Platform, Sonic, Sudo, Switch, System, Version};
pub use leaf_spine::{Defect, Flow, LeafSpine};
pub use link::{Direction, Down, Fec, History, Limits, Medium, Module, Past, Recorded, SharedLoad};
pub use machine::{
    DataDirect, Feature, Gpu, GpuModel, JobLog, LostLink, Machine, Pressure, Resource, Slowdown,
    Tray,
};
pub(crate) use naming::{SONIC_LANES_A_CAGE, sonic_alias};
pub use nic::{Absence, Driver, Nic, Pcie, Port, Qos, Role, Trust, VfPlace};
pub use rhythm::Rhythm;
use serde::Deserialize;

/// By default: a healthy, loaded host `gpu017` with four 400G rails on the switch `leaf03`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    pub title: String,
    pub seed: u64,
    pub expect: Expect,
    #[serde(rename = "host")]
    pub hosts: Vec<Host>,
    #[serde(rename = "switch")]
    pub switches: Vec<Switch>,
    #[serde(rename = "event")]
    pub events: Vec<Event>,
    /// In a file, it stands in for the hosts and switches.
    pub leaf_spine: Option<LeafSpine>,
}

impl Default for Scenario {
    fn default() -> Self {
        Self {
            title: String::new(),
            seed: 0,
            expect: Expect::default(),
            hosts: vec![Host::default()],
            switches: vec![Switch::default()],
            events: Vec::new(),
            leaf_spine: None,
        }
    }
}

impl Scenario {
    pub fn load(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read the scenario {}", path.display()))?;
        let mut scenario: Self = toml::from_str(&text)
            .with_context(|| format!("{} is not a scenario", path.display()))?;
        if let Some(fabric) = scenario.leaf_spine.clone() {
            fabric.lay_out(&mut scenario)?;
        }
        Ok(scenario)
    }

    /// Loads `fixtures/scenarios/NAME.toml`.
    pub fn named(name: &str) -> Result<Self> {
        Self::load(&folder().join(format!("{name}.toml")))
    }

    /// The names in `fixtures/scenarios`, sorted.
    pub fn names() -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in std::fs::read_dir(folder())? {
            let file = entry?.file_name();
            names.extend(file.to_string_lossy().strip_suffix(".toml").map(str::to_owned));
        }
        names.sort();
        Ok(names)
    }
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/scenarios")
}

/// The right verdict. The simulator never reads it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    pub signature: String,
    pub device: Option<String>,
    pub port: Option<String>,
    /// A host's part, such as `gpu2`.
    pub part: Option<String>,
    /// The log that is given with `--from`, in place of `--host`.
    pub from: Option<JobLog>,
    /// The rule behind the verdict.
    pub rule: Option<String>,
    /// The hosts to sweep. With none, all.
    pub job: Vec<String>,
    /// The `--symptom` that the verdict depends on.
    pub symptom: Option<String>,
    /// A window that is long enough for the verdict.
    pub window_s: u64,
}

impl Default for Expect {
    fn default() -> Self {
        let signature = "no-fault-found".to_owned();
        Self {
            signature,
            device: None,
            port: None,
            part: None,
            from: None,
            rule: None,
            job: Vec::new(),
            symptom: None,
            window_s: 3,
        }
    }
}

/// Something that happens once, while the scenario runs.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Event {
    pub kind: EventKind,
    /// The first host, unless named.
    pub device: Option<String>,
    /// An RDMA device, netdev or switch port. Every port of the device, unless named.
    pub port: Option<String>,
    /// Seconds after the start. Without it, between the device's first and second counter reads.
    pub at_s: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    /// Port counters restart from zero; the driver's own counts do not.
    Clear,
    Flap,
    Reboot,
}
