//! Which of a port's names goes into each blank of a catalogue command.

use runbooks::Platform;

/// The names that are known. None of them has been checked yet.
#[derive(Debug, Default, Clone, Copy)]
pub struct PortNames<'a> {
    /// The device's own name for the port.
    pub port: Option<&'a str>,
    pub netdev: Option<&'a str>,
    pub pci: Option<&'a str>,
    /// `mlx5_0`, or `mlx5_0/2` for a port other than the first.
    pub rdma: Option<&'a str>,
    pub counter_id: Option<&'a str>,
}

impl<'a> PortNames<'a> {
    pub fn name_for(&self, blank: &str, platform: &Platform) -> Option<&'a str> {
        let rdma = self.rdma.map(|name| name.split_once('/').unwrap_or((name, "1")));
        match blank {
            "port" => self.port,
            "cage" => platform.cage_of(self.port?).map(|(cage, _)| cage),
            "netdev" => self.netdev,
            "pci" => self.pci,
            "counter_id" => self.counter_id,
            "rdma" => rdma.map(|(device, _)| device),
            "rdma_port" => rdma.map(|(_, number)| number),
            _ => None,
        }
    }
}
