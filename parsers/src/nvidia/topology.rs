//! `nvidia-smi topo -m` and `topo -p2p`: how each GPU reaches the others and the NICs.

use std::collections::HashMap;

use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Metric, ParseError, Reading, number, text};

pub(super) const MATRIX: Format = Format {
    name: "nvidia-smi-topo",
    asked_by: |command| super::asks_with(command, &["topo"]),
    recognises: |text| has_header(text) && text.contains("CPU Affinity"),
    parse: |text| parse(text, MATRIX.name, Metric::GpuPeerPath),
};

pub(super) const P2P: Format = Format {
    name: "nvidia-smi-p2p",
    asked_by: |command| super::asks_with(command, &["-p2p", "--p2pstatus"]),
    recognises: |text| has_header(text) && !text.contains("CPU Affinity"),
    parse: |text| parse(text, P2P.name, Metric::GpuP2pStatus),
};

const NEAR_TO_FAR: [&str; 5] = ["PIX", "PXB", "PHB", "NODE", "SYS"];

fn has_header(text: &str) -> bool {
    text.contains("GPU0") && text.lines().any(|line| columns(line).is_some())
}

/// The devices that the header names. A paste may keep its underline codes without their escapes.
fn columns(line: &str) -> Option<Vec<&str>> {
    let line = line.trim().trim_start_matches("[4m");
    regex!(r"^GPU0\s+(GPU1|NIC0|CPU Affinity|[a-z]\w+)\b")
        .is_match(line)
        .then(|| line.split_whitespace().take_while(|word| *word != "CPU").collect())
}

fn gpu_index(name: &str) -> Option<u16> {
    number::index(name.strip_prefix("GPU")?)
}

fn parse(
    text: &str,
    format: &'static str,
    between_gpus: Metric,
) -> Result<Vec<Reading>, ParseError> {
    let Some(devices) = text.lines().find_map(columns) else { return Ok(Vec::new()) };
    let legend: HashMap<&str, &str> = text::fields(text)
        .filter_map(|(key, name)| Some((key, name.split_whitespace().next()?)))
        .collect();
    let mut sheet = Sheet::default();
    for line in text.lines().filter(|line| columns(line).is_none()) {
        let mut words = line.split_whitespace();
        let Some(gpu) = words.next().and_then(gpu_index) else { continue };
        let cells: Vec<&str> = words.by_ref().take(devices.len()).collect();
        if cells.len() < devices.len() {
            return Err(damaged(format, format!("the row of GPU{gpu} is cut short")));
        }
        sheet.on(format!("gpu{gpu}"));
        let mut nics = Vec::new();
        for (&device, cell) in devices.iter().zip(cells) {
            match gpu_index(device) {
                Some(peer) => {
                    sheet.put_at(between_gpus, Index::Gpu(peer), (peer != gpu).then_some(cell));
                }
                None => nics.push((legend.get(device).copied().unwrap_or(device), cell)),
            }
        }
        put_nics(&nics, &mut sheet);
        sheet.put(Metric::GpuNumaNode, words.nth(1).and_then(|node| node.parse::<u64>().ok()));
    }
    Ok(sheet.finish())
}

fn put_nics(nics: &[(&str, &str)], sheet: &mut Sheet) {
    let nearest = NEAR_TO_FAR.iter().find_map(|class| nics.iter().find(|(_, cell)| cell == class));
    let Some(&(name, distance)) = nearest else { return };
    // Without the legend, `NIC0` is no device's name.
    sheet.put(Metric::GpuNearestNic, (!name.starts_with("NIC")).then_some(name));
    sheet.put(Metric::GpuNicDistance, Some(distance));
    let all: Vec<String> = nics.iter().map(|(name, cell)| format!("{name}={cell}")).collect();
    sheet.put(Metric::GpuNicDistances, Some(all.join(",")));
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn the_nearest_nic_is_named_by_the_legend() {
        let text =
            "\t\x1b[4mGPU0\tGPU1\tNIC0\tNIC1\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID\x1b[0m
GPU0\t X \tNV18\tNODE\tPXB\t0-23\t0\t\tN/A
GPU1\tNV18\t X \tSYS\tSYS\t24-47\t1\t\tN/A
NIC0\tNODE\tSYS\t X \tNODE\n\nNIC Legend:\n\n  NIC0: mlx5_4\n  NIC1: mlx5_6\n";
        for text in [text.to_owned(), text.replace('\t', "  ")] {
            read("nvidia-smi-topo", &text)
                .has(&["gpu0 gpu.nearest_nic = mlx5_6", "gpu0 gpu.nic_distance = PXB"])
                .has(&["gpu1 gpu.nic_distances = mlx5_4=SYS,mlx5_6=SYS", "gpu1 gpu.numa_node = 1"])
                .has(&["gpu0 gpu.peer_path[gpu 1] = NV18"])
                .lacks(&["gpu0 gpu.peer_path[gpu 0]"]);
        }
    }

    #[test]
    fn old_drivers_name_nics_in_the_header() {
        read("nvidia-smi-topo", " GPU0 mlx5_2 CPU Affinity\nGPU0 X PHB 0-7\n")
            .has(&["gpu0 gpu.nearest_nic = mlx5_2"])
            .lacks(&["gpu0 gpu.numa_node"]);
    }

    #[test]
    fn peer_access_is_given_for_each_pair() {
        read("nvidia-smi-p2p", " \tGPU0\tGPU1\t\n GPU0\tX\tCNS\t\n GPU1\tOK\tX\t\n")
            .has(&["gpu0 gpu.p2p_status[gpu 1] = CNS", "gpu1 gpu.p2p_status[gpu 0] = OK"]);
    }
}
