//! `nvidia-smi -L`, whose lines also head each GPU's part of `nvidia-smi nvlink`.

use super::gpu;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::{Metric, Reading};

pub(super) const FORMAT: Format = Format {
    name: "nvidia-smi-list",
    asked_by: |command| super::asks_with(command, &["-L", "--list-gpus"]),
    recognises: |text| {
        text.contains("(UUID: GPU-")
            && !regex!(r"(?m)^\s*(Link [0-9]|NVML: )").is_match(text)
            && text.lines().any(|line| heading(line).is_some())
    },
    parse: |text| Ok(parse(text)),
};

/// The GPU's name as a port, and its model.
pub(super) fn heading(line: &str) -> Option<(String, &str)> {
    let (_, [index, model]) = regex!(r"^\s*GPU ([0-9]+): (.+?) \(UUID: ").captures(line)?.extract();
    Some((format!("gpu{index}"), model))
}

fn parse(text: &str) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    let models = text.lines().filter_map(heading);
    sheet.add(models.map(|(port, model)| Reading::new(Metric::DeviceModel, model).on(port)));
    // With no GPU listed, the complaint is the tool's error.
    if text.contains("(UUID: ") {
        sheet.add(gpu::unreachable(text));
    }
    sheet.finish()
}

#[cfg(test)]
mod tests {
    use crate::testing::read;

    #[test]
    fn a_lost_gpu_does_not_hide_the_others() {
        let text = "GPU 0: NVIDIA H200 (UUID: GPU-1a2b)\n  MIG 1g.18gb Device 0: (UUID: MIG-3c)\n\
            Unable to determine the device handle for gpu 0000:4C:00.0: Unknown Error\n";
        read("nvidia-smi-list", text).has(&[
            "gpu0 device.model = NVIDIA H200",
            "0000:4C:00.0 gpu.unreachable = Unknown Error",
        ]);
    }
}
