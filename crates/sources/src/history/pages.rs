//! Saved `/metrics` pages, and saved replies of Prometheus's API.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use basics::{Seconds, hinted};
use evidence::{Capture, Gap, GapKind, Ledger, SafeName, UNNAMED};
use fabric_doctor_parsers::{Family, regex};
use runbooks::Runbooks;

use super::directory::{host_in, labels_of};
use super::host::HostSamples;
use super::scrapes::{self, Choice};
use super::series::{Matrix, Millis, Reply, Series, Span, joined, millis};
use super::track::Candidates;
use super::{absence, ports, track};

/// Pages with no time stand one after another, from 1970. No real sample is so old.
const UNDATED_UNTIL: Millis = 1_000_000_000;
const APART: Millis = 60_000;

#[derive(Debug, Default)]
pub struct Pages {
    series: Vec<Series>,
    is_partial: bool,
}

impl Pages {
    /// By the start of a text.
    pub fn are_in(start: &[u8]) -> bool {
        let text = String::from_utf8_lossy(&start[..start.len().min(1 << 16)]);
        let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
        let is_of_a_page = |line: &&str| {
            regex!(
                r#"^(# (HELP|TYPE) |[A-Za-z_:][\w:]*\{\w+=".*\} +\S+( +[0-9.]+)?$|node_\w+ [0-9])"#
            )
            .is_match(line)
        };
        let is_a_reply = text.trim_start().starts_with('{') && text.contains("\"resultType\"");
        is_a_reply || lines().filter(is_of_a_page).count() * 2 > lines().count()
    }

    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    /// `side` is its input's position. A second run of the same series in one text is a later page.
    pub fn read(&mut self, text: &str, side: usize) -> Result<()> {
        if text.trim_start().starts_with('{') {
            for reply in serde_json::Deserializer::from_str(text).into_iter::<Reply<Matrix>>() {
                let reply = reply.context("it is no whole reply of Prometheus's API")?;
                self.is_partial |= reply.is_partial || !reply.warnings.is_empty();
                self.series.extend(reply.data.map(Matrix::into_series).unwrap_or_default());
            }
            return Ok(());
        }
        // A last line with no end may have lost digits.
        let whole = text.rsplit_once(['\n', '\r']).map_or("", |it| it.0);
        let mut series: Vec<Series> =
            whole.split(['\n', '\r']).filter_map(|line| Series::of_line(line, 0)).collect();
        let clocks: Vec<Millis> = series
            .iter()
            .filter(|it| it.name() == "node_time_seconds")
            .map(|it| millis(it.points[0].value))
            .collect();
        let node = series.iter().find_map(|it| it.label("nodename")).map(str::to_owned);
        let mut seen: BTreeMap<_, usize> = BTreeMap::new();
        for one in series.iter_mut().filter(|it| it.points[0].at == 0) {
            let turn = *seen.entry(one.labels.clone()).and_modify(|turn| *turn += 1).or_default();
            let undated = Millis::try_from(side * 100 + turn + 1)? * APART;
            one.points[0].at = clocks.get(turn).copied().unwrap_or(undated);
            one.labels.extend(node.clone().map(|node| ("nodename".to_owned(), node)));
        }
        self.series.extend(series);
        Ok(())
    }

    /// Series that name no host are of `host`.
    pub fn enter(self, ledger: &mut Ledger, host: Option<&str>, runbooks: &Runbooks) -> Result<()> {
        let mut found: BTreeMap<(String, bool), Candidates> = BTreeMap::new();
        let all = joined(self.series);
        let nodes: BTreeMap<_, _> = all
            .iter()
            .filter_map(|it| Some((host_in(it.label("instance")?), it.label("nodename")?)))
            .collect();
        let mut entries = BTreeMap::new();
        for (position, exporter) in runbooks.exporters().exporter.iter().enumerate() {
            let (labels, is_a_switch) =
                (labels_of(exporter, runbooks), exporter.family == Family::Switch);
            for series in &all {
                let entries = entries
                    .entry((position, series.name()))
                    .or_insert_with(|| exporter.entries_for(series.name()));
                let names = || labels.iter().filter_map(|label| series.label(label)).map(host_in);
                let names = || {
                    names()
                        .map(|name| nodes.get(name).copied().unwrap_or(name))
                        .filter(|it| SafeName::new(it).is_ok())
                };
                if !entries.is_empty() {
                    let name = names()
                        .find(|it| it.parse::<std::net::IpAddr>().is_err())
                        .or(host.filter(|_| !is_a_switch));
                    let name = name.or_else(|| names().next()).unwrap_or(UNNAMED).to_owned();
                    found.entry((name, is_a_switch)).or_default().add(
                        series,
                        (position, exporter),
                        entries,
                    );
                }
            }
        }
        ensure!(
            !(found.is_empty() && ledger.evidence().captures.is_empty()),
            hinted(
                "none of those series is one that this release reads",
                "save node_exporter's, dcgm-exporter's or an RDMA exporter's, or name yours in a site's runbooks"
            )
        );
        // A page of node_exporter names its host, and that of an exporter beside it may not.
        let hosts: Vec<_> = found.keys().filter(|it| !it.1 && it.0 != UNNAMED).cloned().collect();
        if let [only] = &hosts[..]
            && let Some(unnamed) = found.remove(&(UNNAMED.to_owned(), false))
        {
            found.entry(only.clone()).or_default().tracks.extend(unnamed.into_tracks());
        }
        for ((name, is_a_switch), found) in found {
            let site = &ledger.evidence().inventory.prometheus;
            let (tracks, mut gaps) = if is_a_switch {
                (track::one_each(found.into_tracks()), Vec::new())
            } else {
                ports::settle(&name, found, site, runbooks)
            };
            gaps.extend(
                self.is_partial
                    .then(|| Gap::worded(GapKind::Unreadable, &name, "partial", &[], runbooks)),
            );
            enter_device(
                HostSamples { name: name.clone(), devices: vec![(name, tracks)], gaps },
                ledger,
                runbooks,
            );
        }
        Ok(())
    }
}

fn enter_device(mut device: HostSamples, ledger: &mut Ledger, runbooks: &Runbooks) {
    let times =
        || device.tracks().filter(|it| !it.is_sparse).flat_map(|it| [it.first().at, it.last().at]);
    let Some((from, to)) = times().min().zip(times().max()) else { return };
    let (window, is_a_series) = (Span { from, to }, device.tracks().any(|it| it.points.len() > 2));
    let whole = Choice { window, starts_inside: false, is_for_a_record: true };
    if from > UNDATED_UNTIL && is_a_series {
        device.gaps.extend(absence::interpret(
            &device.name,
            &mut device.devices[0].1,
            window,
            runbooks,
        ));
        let blank = evidence::Evidence { captures: Vec::new(), ..ledger.evidence().clone() };
        let (window, ..) = device.judge(&blank, whole, runbooks);
        return device.enter(ledger, Choice { window, ..whole });
    }
    ledger.add_unsampled(device.gaps);
    let stated: Option<Seconds> = ledger.evidence().question.window;
    for scrape in scrapes::choose(&device.devices[0].1, whole) {
        let capture = scrape.capture(&device.name, true);
        let is_dated = scrape.at > UNDATED_UNTIL && stated.is_none();
        ledger.add(if is_dated {
            capture
        } else {
            Capture { started_at: None, finished_at: None, ..capture }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a record would keep of a page.
    fn kept(page: &str) -> String {
        let (mut pages, mut ledger) = (Pages::default(), Ledger::default());
        assert!(Pages::are_in(page.as_bytes()));
        pages.read(page, 0).unwrap();
        pages.enter(&mut ledger, None, Runbooks::built_in()).unwrap();
        let texts = ledger
            .entries()
            .map(|it| it.capture.stdout.replace('\n', &format!("\n{} ", it.capture.device)));
        texts.collect()
    }

    #[test]
    fn each_exporters_names_units_and_labels_are_read() {
        for (line, reading) in [
            (r#"rdma_port_rcv_data_total{device="mlx5_0",port="2"} 25"#, "mlx5_0/2 rx.bytes 100"),
            (
                r#"node_infiniband_port_data_received_bytes_total{device="mlx5_0",port="1"} 1e+02"#,
                "mlx5_0 rx.bytes 100",
            ),
            (
                r#"rdma_roce_pfc_pause_duration_total{device="mlx5_0",port="1",direction="tx",priority="3"} 9"#,
                "pfc.tx_pause_us@priority=3 9",
            ),
            (
                r#"node_ethtool_received_prio3_pause_duration{device="rail0"} 9"#,
                "rail0 pfc.rx_pause_us@priority=3 9",
            ),
            (
                r#"mlxlink_module_bias_current_amperes{device="mlx5_0",port="1",lane="2"} 0.008"#,
                "optic.bias_ma@lane=2 8",
            ),
            (
                r#"transceiver_laser_rx_power_milliwatts{interface="rail0",laser_index="1"} 0.1"#,
                "rail0 optic.rx_power_dbm@lane=1 -10",
            ),
            (
                r#"DCGM_FI_DEV_CLOCKS_EVENT_REASONS{gpu="3",hostname="gpu04"} 64"#,
                "gpu04 gpu3 gpu.thermal_slowdown true",
            ),
            (
                r#"node_pressure_io_waiting_seconds_total{instance="gpu04:9100"} 1.5"#,
                "gpu04 - host.io_stall_us 1500000",
            ),
            (
                r#"ifInErrors{instance="leaf1",ifName="Et1/1",ifAlias="a \"b\", c"} 4"#,
                "leaf1 Et1/1 rx.errors%32 4",
            ),
            (
                r#"gnmic_sub1_interfaces_interface_state_counters_in_fcs_errors{source="leaf1:6030",interface_name="Ethernet1"} 4"#,
                "leaf1 Ethernet1 rx.crc_errors 4",
            ),
            (
                r#"nvswitch_interface_dot3_stats_fcs_errors{instance="leaf1",interface="swp1"} 4"#,
                "leaf1 swp1 rx.crc_errors 4",
            ),
        ] {
            let text = kept(&format!("{line}\n"));
            assert!(text.contains(reading), "{line}: {text}");
        }
    }

    #[test]
    fn infinibands_zeros_count_only_on_a_port_that_is_known_to_be_infiniband() {
        let page = |waits| {
            let line = |name, count| {
                format!("node_infiniband_{name}_total{{device=\"mlx5_0\",port=\"1\"}} {count}\n")
            };
            kept(
                &[
                    line("symbol_error", 0),
                    line("port_transmit_wait", waits),
                    line("port_packets_received", 5),
                ]
                .concat(),
            )
        };
        assert!(page(7).contains("phy.symbol_errors<65535 0") && !page(0).contains("symbol"));
    }
}
