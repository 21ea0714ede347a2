//! Which exporters a server has, and what each of them calls a host or a switch.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use basics::hinted;
use evidence::{Cable, Inventory, SafeName, device_key, same_device};
use runbooks::{Exporter, Runbooks};

use super::series::{Millis, Span};
use super::server::{Selector, Server};

/// Long enough for two scrapes at the slowest usual interval.
pub(super) const FEW_SCRAPES: Millis = 300_000;

pub(super) struct Directory<'a> {
    pub exporters: Vec<Listed<'a>>,
    /// By a device's key: the addresses, instances and GUIDs that stand for it, each with its full name.
    aliases: BTreeMap<String, BTreeSet<(String, String)>>,
    /// As an exporter of the whole fabric found them.
    pub cables: Vec<Cable>,
}

/// An exporter of which the server has series.
pub(super) struct Listed<'a> {
    pub exporter: &'a Exporter,
    pub names: Vec<String>,
    /// Each label that may name a device, with its values by their host's key.
    labels: Vec<(&'a str, BTreeMap<String, Vec<String>>)>,
}

/// `gpu04:9100` and `[fd00::4]:9100` without their ports.
pub(super) fn host_in(value: &str) -> &str {
    let is_port = |(host, port): &(&str, &str)| {
        port.parse::<u16>().is_ok() && (!host.contains(':') || host.ends_with(']'))
    };
    value.rsplit_once(':').filter(is_port).map_or(value, |it| it.0).trim_matches(['[', ']'])
}

pub(super) fn labels_of<'a>(exporter: &'a Exporter, runbooks: &'a Runbooks) -> Vec<&'a str> {
    basics::distinct(
        exporter.host_labels.iter().chain(&runbooks.exporters().host_labels).map(String::as_str),
    )
}

impl<'a> Directory<'a> {
    pub fn read(
        server: &Server,
        span: Span,
        inventory: &Inventory,
        runbooks: &'a Runbooks,
    ) -> Result<Self> {
        let all = server.values_of("__name__", None, span)?;
        let mut directory =
            Self { exporters: Vec::new(), aliases: BTreeMap::new(), cables: Vec::new() };
        for exporter in &runbooks.exporters().exporter {
            let is_its = |name: &&String| {
                name.contains(&exporter.prefix) && !exporter.entries_for(name).is_empty()
            };
            let names: Vec<String> = all.iter().filter(is_its).cloned().collect();
            // They go in a URL, and a few stand for all.
            let some: Vec<&str> =
                names.iter().step_by(names.len() / 16 + 1).map(String::as_str).collect();
            let mut labels = Vec::new();
            for label in labels_of(exporter, runbooks).into_iter().filter(|_| !names.is_empty()) {
                let mut by_key: BTreeMap<_, Vec<_>> = BTreeMap::new();
                for value in server.values_of(
                    label,
                    Some(Selector { names: &some, label, values: &[] }),
                    span,
                )? {
                    by_key.entry(device_key(host_in(&value))).or_default().push(value);
                }
                labels.push((label, by_key));
            }
            if let Some(name) = exporter.cabling.as_deref().filter(|_| !names.is_empty()) {
                directory.learn_cables(server, name, span)?;
            }
            directory.exporters.extend((!names.is_empty()).then_some(Listed {
                exporter,
                names,
                labels,
            }));
        }
        for (name, address) in
            inventory.device.iter().filter_map(|(name, it)| Some((name, it.address.as_ref()?)))
        {
            directory.alias(name, address);
        }
        directory.learn_node_names(server, span)?;
        Ok(directory)
    }

    fn alias(&mut self, device: &str, value: &str) {
        self.aliases
            .entry(device_key(device))
            .or_default()
            .insert((device.to_owned(), value.to_owned()));
    }

    /// What one series said at either end of the span, since a host or a link may be down at one.
    fn at_both_ends(
        server: &Server,
        selector: Selector<'_>,
        span: Span,
    ) -> Result<Vec<super::series::Series>> {
        let first = server.samples(selector, Span { to: span.from + 2 * FEW_SCRAPES, ..span })?;
        let last = server.samples(selector, Span { from: span.to - 2 * FEW_SCRAPES, ..span })?;
        Ok(first.series.into_iter().chain(last.series).collect())
    }

    fn learn_node_names(&mut self, server: &Server, span: Span) -> Result<()> {
        let nodes = Self::at_both_ends(
            server,
            Selector { names: &["node_uname_info"], label: "", values: &[] },
            span,
        )?;
        let mut by_address: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for (name, instance) in
            nodes.iter().filter_map(|it| it.label("nodename").zip(it.label("instance")))
        {
            self.alias(name, instance);
            by_address.entry(host_in(instance)).or_default().insert(name);
        }
        // A host's other exporters share its address, unless several hosts are behind one.
        for (address, names) in by_address.iter().filter(|(_, names)| names.len() == 1) {
            for name in names {
                self.alias(name, address);
            }
        }
        Ok(())
    }

    fn learn_cables(&mut self, server: &Server, name: &str, span: Span) -> Result<()> {
        let selector = Selector { names: &[name], label: "uplink_type", values: &["CA"] };
        let mut cables = BTreeMap::new();
        for series in Self::at_both_ends(server, selector, span)? {
            let [Some(guid), Some(port), Some(far)] =
                ["guid", "port", "uplink"].map(|it| series.label(it))
            else {
                continue;
            };
            let switch =
                series.label("switch").filter(|it| SafeName::new(it).is_ok()).unwrap_or(guid);
            self.alias(switch, guid);
            // A description such as `gpu04 HCA-1` names no RDMA device.
            if let Some((host, nic)) =
                far.split_once(' ').filter(|(_, nic)| !nic.starts_with("HCA"))
            {
                let [host, nic, switch, switch_port] = [host, nic, switch, port].map(str::to_owned);
                cables.insert(
                    (host.clone(), nic.clone()),
                    Cable { host, nic, switch, switch_port, ..Cable::default() },
                );
            }
        }
        let is_safe = |it: &Cable| {
            [&it.host, &it.nic, &it.switch, &it.switch_port]
                .iter()
                .all(|it| SafeName::new(it).is_ok())
        };
        self.cables.extend(cables.into_values().filter(is_safe));
        Ok(())
    }

    /// The label and its values under which this exporter's series of a device stand.
    pub fn find<'d>(
        &self,
        listed: &'d Listed<'_>,
        device: &str,
    ) -> Result<Option<(&'d str, Vec<&'d str>)>> {
        let aliases = self.aliases.get(&device_key(device)).into_iter().flatten();
        let aliases: Vec<_> = aliases.filter(|(name, _)| same_device(name, device)).collect();
        for (label, values) in &listed.labels {
            let under = |name: &str| values.get(&device_key(host_in(name))).into_iter().flatten();
            let named = under(device)
                .filter(|it| same_device(host_in(it), device))
                .map(|it| (host_in(it), it));
            let by_alias = aliases.iter().flat_map(|(name, alias)| {
                under(alias)
                    .filter(move |it| *it == alias || host_in(it) == alias)
                    .map(move |it| (name.as_str(), it))
            });
            let found: Vec<(&str, &String)> = named.chain(by_alias).collect();
            let longest =
                found.iter().map(|it| it.0).max_by_key(|name| name.len()).unwrap_or_default();
            let other = found.iter().find(|it| !same_device(it.0, longest)).map(|it| it.0);
            ensure!(
                other.is_none(),
                hinted(
                    format!(
                        "{device} may be {longest} or {} in Prometheus",
                        other.unwrap_or_default()
                    ),
                    "give its full name"
                )
            );
            if !found.is_empty() {
                return Ok(Some((label, basics::distinct(found.iter().map(|it| it.1.as_str())))));
            }
        }
        Ok(None)
    }
}
