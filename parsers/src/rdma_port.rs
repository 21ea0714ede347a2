//! Names RDMA ports: `mlx5_0`, or `mlx4_0/1` and `mlx4_0/2` on an adapter with several.

use std::collections::HashSet;

use crate::Metric;
use crate::sheet::Sheet;

pub(crate) struct RdmaNames<'a> {
    multi_port: HashSet<&'a str>,
}

impl<'a> RdmaNames<'a> {
    /// Takes every device and port number that one output shows.
    pub fn of(ports: impl IntoIterator<Item = (&'a str, u16)>) -> Self {
        let beyond_first = ports.into_iter().filter(|(_, number)| *number != 1);
        Self { multi_port: beyond_first.map(|(device, _)| device).collect() }
    }

    /// Records the device, and makes its port that of the readings that follow.
    pub fn enter(&self, sheet: &mut Sheet, device: &str, number: u16) {
        enter_device(sheet, device);
        if self.multi_port.contains(device) {
            sheet.on(format!("{device}/{number}"));
        }
    }
}

/// Records an RDMA device, and makes it the port of the readings that follow.
pub(crate) fn enter_device(sheet: &mut Sheet, device: &str) {
    sheet.on(device);
    sheet.put(Metric::PortRdmaDevice, Some(true));
}
