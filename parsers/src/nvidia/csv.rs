//! `nvidia-smi --query-gpu=... --format=csv`, with its header.

use super::gpu::{self, Field, Gpu};
use crate::error::damaged;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, ParseError, Reading, number, spelling};

pub(super) const FORMAT: Format = Format {
    name: "nvidia-smi-csv",
    asked_by: |command| super::asks_with(command, &["--query-gpu"]),
    recognises: |text| text.lines().take(20).any(is_header),
    parse,
};

fn is_header(line: &str) -> bool {
    let names = regex!(r"^\s*[a-z][\w.]*( \[[^\]]+\])?(, [a-z][\w.]*( \[[^\]]+\])?)*\s*$");
    let known = regex!(
        r"(^|\s)(pci\.bus_id|utilization\.gpu|temperature\.gpu|power\.draw|driver_version|pcie\.link\.|clocks[._]\w+\.|ecc\.errors\.|fabric\.|platform\.)"
    );
    known.is_match(line) && names.is_match(line)
}

fn parse(text: &str) -> Result<Vec<Reading>, ParseError> {
    let mut lines = text.lines().skip_while(|line| !is_header(line));
    let Some(header) = lines.next() else { return Ok(Vec::new()) };
    let keys: Vec<&str> =
        header.split(',').filter_map(|name| name.split_whitespace().next()).collect();
    let is_row = |line: &&str| {
        !line.trim().is_empty() && !is_header(line) && !line.contains("Unable to determine")
    };
    let rows: Vec<Vec<&str>> =
        lines.filter(is_row).map(|line| line.split(',').map(str::trim).collect()).collect();
    let mut sheet = Sheet::default();
    for (position, row) in rows.iter().enumerate() {
        if row.len() != keys.len() {
            let reason =
                format!("row {} has {} of {} columns", position + 1, row.len(), keys.len());
            return Err(damaged(FORMAT.name, reason));
        }
        let gpu =
            Gpu::new(keys.iter().zip(row).map(|(key, value)| Field { section: "", key, value }));
        let address = gpu.get(&["pci.bus_id"]);
        match (gpu.get(&["index"]).and_then(number::index), address) {
            (Some(index), _) => sheet.on(format!("gpu{index}")),
            (None, Some(address)) => sheet.on(address),
            // A lone row may be any GPU, picked with `-i`.
            (None, None) if rows.len() == 1 => sheet.on_no_port(),
            (None, None) => sheet.on(format!("gpu{position}")),
        }
        sheet.put(Metric::PortPciAddress, address.and_then(spelling::pci_address));
        sheet.put(Metric::DeviceDriver, gpu.driver());
        gpu.read(&mut sheet);
    }
    sheet.add(gpu::unreachable(text));
    Ok(sheet.finish())
}

#[cfg(test)]
mod tests {
    use crate::testing::read;
    use crate::{ParseError, parse};

    const TABLE: &str = "\
index, pci.bus_id, clocks.current.sm [MHz], clocks_throttle_reasons.active, ecc.errors.uncorrected.volatile.total
2, 00000000:4C:00.0, 345 MHz, 0x0000000000000088, [N/A]
3, 00000000:5D:00.0, 1410, 0x0000000000000024, 0
";

    #[test]
    fn the_mask_gives_each_reason() {
        read("nvidia-smi-csv", TABLE)
            .has(&["gpu2 port.pci_address = 0000:4c:00.0", "gpu2 gpu.sm_clock_mhz = 345"])
            .has(&["gpu2 gpu.power_brake = true", "gpu2 gpu.thermal_slowdown = false"])
            .has(&["gpu3 gpu.power_cap = true", "gpu3 gpu.thermal_slowdown = true"])
            .lacks(&["gpu2 gpu.ecc"]);
    }

    #[test]
    fn a_row_cut_short_is_damage() {
        let cut = &TABLE[..TABLE.len() - 25];
        assert!(matches!(parse(cut, None), Err(ParseError::Damaged { .. })));
    }
}
