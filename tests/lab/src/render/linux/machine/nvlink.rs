//! `nvidia-smi nvlink -s` and `-e`. The layout of Blackwell's counters is unverified.

use super::GpuView;
use crate::model::whole;
use crate::scenario::GpuModel;

/// The link on which a scenario's errors fall. Links go down from the last one.
const WORN_LINK: usize = 5;
const BLOCKS_A_SECOND: f64 = 1e8;

fn heading(view: &GpuView) -> String {
    let (index, name) = (view.index, view.machine.model.design().name);
    format!("GPU {index}: {name} (UUID: GPU-1ab00000-0000-4000-8000-{index:012})")
}

fn links_up(view: &GpuView) -> usize {
    view.machine.model.design().nvlinks.saturating_sub(view.gpu.nvlinks_down)
}

pub(super) fn status(view: &GpuView) -> Vec<String> {
    let design = view.machine.model.design();
    let line = |link| {
        if link < links_up(view) && !view.has_lost(link) {
            format!("\t Link {link}: {} GB/s", design.nvlink_gbytes_s)
        } else {
            format!("\t Link {link}: <inactive>")
        }
    };
    std::iter::once(heading(view)).chain((0..design.nvlinks).map(line)).collect()
}

pub(super) fn errors(view: &GpuView) -> Vec<String> {
    let mut lines = vec![heading(view)];
    for link in 0..links_up(view) {
        let worn = |total: f64| if link == WORN_LINK { whole(total) } else { 0 };
        let repairs = worn(view.accrued(|gpu| gpu.nvlink_repairs_per_s)) + view.gpu.old_errors;
        let losses = worn(view.accrued(|gpu| gpu.nvlink_losses_per_s));
        let blocks = whole(view.rail.call.uptime_s() * BLOCKS_A_SECOND);
        let counters = match view.machine.model {
            GpuModel::B200 => vec![
                ("Link recovery successful events", 0),
                ("Link recovery failed events", 0),
                ("Effective Errors", losses),
                ("Symbol Errors", losses),
                ("Raw Errors Lane 0", blocks / 100_000),
                ("FEC Errors - 1", blocks / 100_000),
                ("PLR Xmit Blocks", blocks),
                ("PLR Xmit Retry Blocks", repairs),
                ("Unknown To This Release", 7),
            ],
            _ => vec![
                ("Replay Errors", repairs),
                ("Recovery Errors", losses),
                ("CRC Errors", repairs),
            ],
        };
        lines.extend(counters.iter().map(|(key, count)| format!("\t Link {link}: {key}: {count}")));
        lines.push(String::new());
    }
    lines
}
