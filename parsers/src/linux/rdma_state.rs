//! An RDMA port's state, as sysfs and `rdma link` both give it.

use crate::sheet::Sheet;
use crate::{Metric, spelling};

pub(super) struct PortState<'a> {
    pub layer: Option<&'static str>,
    pub logical: &'a str,
    pub physical: &'a str,
}

impl PortState<'_> {
    /// `INIT` and `ARMED` have a physical link, and wait for the subnet manager.
    pub fn up(&self) -> Option<bool> {
        spelling::infiniband_state(self.logical).map(|state| state != "down")
    }

    pub fn is_ethernet(&self) -> bool {
        self.layer == Some("ethernet")
    }

    pub fn write(&self, sheet: &mut Sheet) {
        sheet.put(Metric::LinkLayer, self.layer);
        sheet.put(Metric::LinkUp, self.up());
        let is_trained = self.physical.to_ascii_lowercase().replace('_', "").contains("linkup");
        sheet.put(Metric::LinkTrained, (is_trained && self.up() == Some(false)).then_some(true));
        let disabled =
            spelling::reported(self.physical).map(|s| s.to_ascii_lowercase().contains("disabled"));
        // A RoCE port reads Disabled whenever its netdev has no carrier, a broken link included.
        let admin_up = disabled.map(|disabled| !disabled).filter(|up| *up || !self.is_ethernet());
        sheet.put(Metric::LinkAdminUp, admin_up);
        if !self.is_ethernet() {
            sheet.put(Metric::IbState, spelling::infiniband_state(self.logical));
        }
    }
}
