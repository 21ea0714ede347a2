//! The site's optional inventory: how to reach devices, and what the fabric should look like.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use anyhow::Context;
use basics::{Fec, Gbps};
use runbooks::{check_speed, parse_toml};
use serde::Deserialize;

use crate::names::{device_key, same_device};

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Inventory {
    pub scheduler: Option<Scheduler>,
    pub expect: Expected,
    pub device: BTreeMap<String, DeviceEntry>,
    pub cable: Vec<Cable>,
    pub prometheus: Monitoring,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Slurm,
    Kubernetes,
}

/// People write a rack, unit or cage as a number as often as in quotes.
fn marking<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a whole number, or text in quotes")]
    enum Marking {
        Number(u32),
        Text(String),
    }
    Ok(Some(match Marking::deserialize(from)? {
        Marking::Number(number) => number.to_string(),
        Marking::Text(text) => text,
    }))
}

/// How to reach the site's Prometheus, and what its exporters leave unsaid. No record keeps it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Monitoring {
    pub url: Option<String>,
    pub token_file: Option<PathBuf>,
    pub user: Option<String>,
    pub password_file: Option<PathBuf>,
    pub headers: Vec<String>,
    pub ca_file: Option<PathBuf>,
    /// By RDMA device, for every host.
    pub netdevs: BTreeMap<String, String>,
    pub link_layer: Option<String>,
}

/// Overrides for the operator's SSH config, and where the device stands.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeviceEntry {
    pub address: Option<String>,
    pub user: Option<String>,
    pub port: Option<u16>,
    pub identity_file: Option<PathBuf>,
    #[serde(default, deserialize_with = "marking")]
    pub rack: Option<String>,
    #[serde(default, deserialize_with = "marking")]
    pub unit: Option<String>,
}

impl DeviceEntry {
    /// It says where the device stands, and nothing of how to log in.
    pub fn is_only_a_position(&self) -> bool {
        *self != Self::default()
            && Self { rack: None, unit: None, ..self.clone() } == Self::default()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cable {
    pub host: String,
    pub nic: String,
    pub switch: String,
    pub switch_port: String,
    #[serde(default)]
    pub expect: Expected,
    #[serde(default, deserialize_with = "marking")]
    pub label: Option<String>,
    #[serde(default, deserialize_with = "marking")]
    pub cage: Option<String>,
    #[serde(default, deserialize_with = "marking")]
    pub switch_cage: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    pub speed_gbps: Option<Gbps>,
    pub fec: Option<Fec>,
    pub mtu: Option<u32>,
    pub vlan: Option<u16>,
    pub plane: Option<String>,
    pub gpus: Option<usize>,
}

impl Expected {
    pub fn or(&self, fallback: &Self) -> Self {
        Self {
            speed_gbps: self.speed_gbps.or(fallback.speed_gbps),
            fec: self.fec.or(fallback.fec),
            mtu: self.mtu.or(fallback.mtu),
            vlan: self.vlan.or(fallback.vlan),
            gpus: fallback.gpus,
            plane: self.plane.clone().or_else(|| fallback.plane.clone()),
        }
    }
}

impl Inventory {
    pub fn parse(file: &str, text: &str) -> anyhow::Result<Self> {
        let inventory: Self = parse_toml(file, text)?;
        let expected = inventory.cable.iter().map(|cable| &cable.expect).chain([&inventory.expect]);
        let checked = expected.filter_map(|expect| expect.speed_gbps).try_for_each(check_speed);
        checked.with_context(|| file.to_owned())?;
        let layer = inventory.prometheus.link_layer.as_deref();
        anyhow::ensure!(
            layer.is_none_or(|it| ["infiniband", "ethernet"].contains(&it)),
            "{file}: link_layer must be infiniband or ethernet"
        );
        Ok(inventory)
    }

    pub fn login(&self, device: &str) -> Option<(&String, &DeviceEntry)> {
        let alike = || self.device.iter().find(|(name, _)| same_device(name, device));
        self.device.get_key_value(device).or_else(alike)
    }

    /// The logins, less those of all the `hosts` but the `kept`.
    pub fn logins_but_of(&self, hosts: &[String], kept: &[&str]) -> BTreeMap<String, DeviceEntry> {
        if self.device.is_empty() {
            return BTreeMap::new();
        }
        let others = hosts.iter().filter(|host| !kept.contains(&host.as_str()));
        let others: HashSet<String> = others.map(|host| device_key(host)).collect();
        let is_kept = |name: &str| {
            kept.iter().any(|own| same_device(name, own)) || !others.contains(&device_key(name))
        };
        self.device
            .iter()
            .filter(|(name, _)| is_kept(name))
            .map(|(name, login)| (name.clone(), login.clone()))
            .collect()
    }

    /// Only the entries about these devices and their cables, which is what a record keeps.
    pub fn about(&self, devices: &[&str]) -> Self {
        let keys: HashSet<String> = devices.iter().map(|device| device_key(device)).collect();
        let wanted = |name: &str| {
            keys.contains(&device_key(name))
                && devices.iter().any(|device| same_device(name, device))
        };
        Self {
            scheduler: self.scheduler,
            expect: self.expect.clone(),
            device: self.device.clone().into_iter().filter(|(name, _)| wanted(name)).collect(),
            cable: self.cable.iter().filter(|cable| wanted(&cable.host)).cloned().collect(),
            prometheus: Monitoring::default(),
        }
    }
}
