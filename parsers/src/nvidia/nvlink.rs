//! `nvidia-smi nvlink -s` and `-e`: each link's state, and its counters layer by layer.

use std::collections::BTreeMap;

use super::{gpu, list};
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Index, Kind, Metric, Reading, number, text};

pub(super) const STATUS: Format = Format {
    name: "nvidia-smi-nvlink-status",
    asked_by: |command| super::asks_with(command, &["nvlink"]),
    recognises: |text| {
        let state = regex!(
            r"(?mi)^\s*(Link [0-9]+: +([0-9.]+ GB/s|<inactive>)|NVML: .*links are inactive)"
        );
        state.is_match(text) && !has_counters(text)
    },
    parse: |text| Ok(parse(text)),
};

pub(super) const ERRORS: Format =
    Format { name: "nvidia-smi-nvlink-errors", recognises: has_counters, ..STATUS };

/// In lower case. Up to Hopper there are only the first three; Blackwell has only the rest.
const KEYS: &[(&str, Metric)] = &[
    ("replay errors", Metric::NvlinkReplayErrors),
    ("recovery errors", Metric::NvlinkRecoveryErrors),
    ("crc errors", Metric::NvlinkCrcErrors),
    ("tx packets", Metric::NvlinkTxPackets),
    ("tx bytes", Metric::NvlinkTxBytes),
    ("rx packets", Metric::NvlinkRxPackets),
    ("rx bytes", Metric::NvlinkRxBytes),
    ("malformed packet errors", Metric::NvlinkMalformedPackets),
    ("buffer overrun errors", Metric::NvlinkBufferOverruns),
    ("rx errors", Metric::NvlinkRxErrors),
    ("rx remote errors", Metric::NvlinkRxRemoteErrors),
    ("rx general errors", Metric::NvlinkRxGeneralErrors),
    ("local link integrity errors", Metric::NvlinkIntegrityErrors),
    ("tx discards", Metric::NvlinkTxDiscards),
    ("link recovery successful events", Metric::NvlinkRecoverySucceeded),
    ("link recovery failed events", Metric::NvlinkRecoveryFailed),
    ("total link recovery events", Metric::NvlinkRecoveryTotal),
    ("effective errors", Metric::NvlinkEffectiveErrors),
    ("effective ber", Metric::NvlinkEffectiveBer),
    ("symbol errors", Metric::NvlinkSymbolErrors),
    ("symbol ber", Metric::NvlinkSymbolBer),
    ("raw ber total", Metric::NvlinkRawBer),
    ("plr xmit blocks", Metric::NvlinkPlrBlocks),
    ("plr xmit retry blocks", Metric::NvlinkPlrRetries),
];

fn has_counters(text: &str) -> bool {
    regex!(r"(?mi)^\s*Link [0-9]+: [^:\n]*(errors|ber|discards|events|blocks)\b[^:\n]*:")
        .is_match(text)
}

fn parse(text: &str) -> Vec<Reading> {
    let mut readings = Vec::new();
    for block in text::blocks_opening_with(text, |line| list::heading(line).is_some()) {
        let mut sheet = Sheet::default();
        if let Some((port, model)) = block.first().and_then(|line| list::heading(line)) {
            sheet.on(port);
            sheet.put(Metric::DeviceModel, Some(model));
        }
        let found = read_links(&block);
        if block.first().is_some_and(|line| list::heading(line).is_some()) {
            sheet.add(found);
            readings.extend(sheet.finish());
        } else {
            // grep has dropped the headings, so one link number may stand for several GPUs' links.
            readings.extend(found);
        }
    }
    // Headings alone are no report: what stands under them is an error, or another subcommand's.
    if readings.iter().all(|reading| reading.metric == Metric::DeviceModel) {
        return Vec::new();
    }
    readings.extend(gpu::unreachable(text));
    readings
}

fn read_links(lines: &[&str]) -> Vec<Reading> {
    let mut readings = Vec::new();
    let mut unknown: BTreeMap<u16, Vec<&str>> = BTreeMap::new();
    for line in lines {
        if line.to_ascii_lowercase().contains("all links are inactive") {
            readings.push(Reading::new(Metric::NvlinkUp, false));
        }
        let Some((link, rest)) = line.strip_prefix("Link ").and_then(text::field) else { continue };
        let Some(link) = number::index(link) else { continue };
        let up = |up: bool| Reading::new(Metric::NvlinkUp, up).at(Index::Link(link));
        if let Some((key, value)) = text::field(rest) {
            match figure(link, &key.to_ascii_lowercase()) {
                Some((metric, index)) => {
                    readings.extend(reading(metric, value).map(|r| r.at(index)));
                }
                None => unknown.entry(link).or_default().push(rest),
            }
        } else if let Some(speed) = rest.strip_suffix("GB/s").and_then(number::decimal) {
            let speed_reading = Reading::new(Metric::NvlinkSpeedGbytesS, speed);
            readings.extend([up(speed > 0.0), speed_reading.at(Index::Link(link))]);
        } else if rest.eq_ignore_ascii_case("<inactive>") {
            readings.push(up(false));
        } else {
            unknown.entry(link).or_default().push(rest);
        }
    }
    readings.extend(unknown.into_iter().map(|(link, keys)| {
        Reading::new(Metric::NvlinkOther, keys.join("; ")).at(Index::Link(link))
    }));
    readings
}

fn figure(link: u16, key: &str) -> Option<(Metric, Index)> {
    let numbered = |prefix| key.strip_prefix(prefix).and_then(number::index);
    if let Some(bin) = numbered("fec errors -") {
        Some((Metric::NvlinkFecHistogram, Index::LinkBin(link, bin)))
    } else if let Some(lane) = numbered("raw errors lane") {
        Some((Metric::NvlinkRawErrors, Index::LinkLane(link, lane)))
    } else if let Some(lane) = numbered("raw ber lane") {
        Some((Metric::NvlinkRawBer, Index::LinkLane(link, lane)))
    } else {
        KEYS.iter().find(|(name, _)| *name == key).map(|&(_, metric)| (metric, Index::Link(link)))
    }
}

fn reading(metric: Metric, value: &str) -> Option<Reading> {
    Some(match metric.kind() {
        Kind::Counter => Reading::new(metric, number::count(value)?),
        _ => Reading::new(metric, ber(value)?),
    })
}

/// Driver 595 prints a raw BER as a whole number. Reading it as nvml.h packs one (bits 11 to 8 the
/// mantissa, 7 to 0 the negated exponent) gives plausible values, but is unverified.
fn ber(value: &str) -> Option<f64> {
    match number::count(value) {
        Some(packed @ 0..=0xfff) => number::ber(&format!("{}e-{}", packed >> 8, packed & 0xff)),
        _ => number::ber(value),
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, tool_error};

    #[test]
    fn links_are_up_down_or_all_inactive() {
        let text = "GPU 0: NVIDIA B200 (UUID: GPU-1a)\n\t Link 0: 53.125 GB/s\n\t Link 1: <inactive>\n\
            GPU 1: NVIDIA B200 (UUID: GPU-2b)\nNVML: Unable to retrieve NVLink information as all links are inActive\n";
        read("nvidia-smi-nvlink-status", text)
            .has(&["gpu0 nvlink.speed_gbytes_s[link 0] = 53.125", "gpu0 nvlink.up[link 1] = false"])
            .has(&["gpu1 nvlink.up = false"])
            .lacks(&["gpu0 nvlink.speed_gbytes_s[link 1]"]);
    }

    #[test]
    fn a_heading_over_an_error_is_an_error() {
        let text = "GPU 0: NVIDIA B200 (UUID: GPU-1a)\nNVML: Unknown Error\n";
        assert_eq!(tool_error("nvidia-smi nvlink -e", text), "NVML: Unknown Error");
    }

    #[test]
    fn each_layer_has_its_own_metric_and_unknown_keys_are_kept() {
        let text = "GPU 4: NVIDIA B200 (UUID: GPU-1a)
   Link 7: Link recovery successful events: 3
   Link 7: Link recovery failed events: 1
   Link 7: Effective BER: 15e-255
   Link 7: Symbol Errors: N/A
   Link 7: FEC Errors - 2: 905
   Link 7: Raw Errors Lane 1: 7000
   Link 7: Raw BER Total: 777
   Link 7: PLR Xmit Retry Blocks: 41
   Link 7: Eye Height: 30
   Link 7: Lane Swaps: 2
   Link 8: CRC Errors: 6\n";
        read("nvidia-smi-nvlink-errors", text)
            .has(&[
                "gpu4 nvlink.recovery_succeeded[link 7] = 3",
                "gpu4 nvlink.recovery_failed[link 7] = 1",
            ])
            .has(&["gpu4 nvlink.effective_ber[link 7] = 0", "gpu4 nvlink.raw_ber[link 7] = 3e-9"])
            .has(&[
                "gpu4 nvlink.fec_histogram[link 7 bin 2] = 905",
                "gpu4 nvlink.raw_errors[link 7 lane 1] = 7000",
            ])
            .has(&["gpu4 nvlink.plr_retries[link 7] = 41", "gpu4 nvlink.crc_errors[link 8] = 6"])
            .has(&["gpu4 nvlink.other[link 7] = Eye Height: 30; Lane Swaps: 2"])
            .lacks(&["gpu4 nvlink.symbol_errors"]);
    }
}
