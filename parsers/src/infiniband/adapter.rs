//! Names an adapter's ports, for the tools that list adapters.

use crate::Metric;
use crate::sheet::Sheet;
use crate::spelling::{reported, shortened};
use crate::switch::Outcome;
use crate::switch::blocks::expect_one_port;

/// What a tool prints once for an adapter. It holds for each of its ports.
pub(super) struct Adapter<'a> {
    /// Empty if a filter has removed it.
    pub name: &'a str,
    pub port_count: Option<u64>,
    pub model: &'a str,
    pub firmware: &'a str,
}

impl Adapter<'_> {
    /// Refuses a label that comes twice in a port, or in the whole block if it has lost its name.
    pub fn expect_ports_apart(
        &self,
        format: &'static str,
        block: &str,
        ports: &[(&str, &str)],
        labels: &[&str],
    ) -> Outcome {
        if self.name.is_empty() {
            return expect_one_port(format, block, labels);
        }
        ports.iter().try_for_each(|(_, port)| expect_one_port(format, port, labels))
    }

    /// Starts a port's readings: `mlx5_0`, or `mlx4_0/2` on an adapter with several.
    pub fn open_port(&self, sheet: &mut Sheet, number: &str) {
        if !self.name.is_empty() {
            let several = self.port_count.map_or(number != "1", |count| count > 1);
            if several && !number.is_empty() {
                sheet.on(format!("{}/{number}", self.name));
            } else {
                sheet.on(self.name);
            }
            sheet.put(Metric::PortRdmaDevice, Some(true));
        }
        sheet.put(Metric::PortVirtual, crate::spelling::virtual_function(self.model));
        sheet.put(Metric::DeviceModel, reported(shortened(self.model)));
        sheet.put(Metric::DeviceFirmware, reported(shortened(self.firmware)));
    }
}
