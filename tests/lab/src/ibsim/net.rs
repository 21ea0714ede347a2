//! The fabric's cabling, in the format that `ibsim` loads.

use std::fmt::Write as _;

pub const HOSTS: [&str; 2] = ["gpu01", "gpu02"];
pub(super) const SPINE: &str = "spine";
const LEAVES: [&str; 2] = ["leaf1", "leaf2"];
/// Each adapter, and the port of its host's leaf that it is cabled to.
const RAILS: [(&str, u8); 2] = [("mlx5_0", 3), ("mlx5_1", 4)];
const UPLINK: u8 = 7;
const FULL_RATE: &str = "4xHDR";

#[derive(Debug, Clone)]
pub struct Plan {
    pub subnet_manager: bool,
    /// The width and speed of the link of `gpu01 mlx5_0`, such as `1xEDR`.
    pub first_link: &'static str,
    /// What every switch calls itself, in place of its own name.
    pub switch_description: Option<&'static str>,
}

impl Default for Plan {
    fn default() -> Self {
        Self { subnet_manager: true, first_link: FULL_RATE, switch_description: None }
    }
}

impl Plan {
    pub(super) fn net_file(&self) -> String {
        let switch = |name: &str| {
            let description = self.switch_description.unwrap_or(name);
            format!("\nSwitch 8 \"{name}\" # \"{description}\" enhanced port 0 lid 0 lmc 0\n")
        };
        let (mut spine, mut leaves, mut adapters) = (switch(SPINE), String::new(), String::new());
        for (downlink, (host, leaf)) in (1..).zip(HOSTS.into_iter().zip(LEAVES)) {
            let _ = writeln!(spine, "[{downlink}] \"{leaf}\"[{UPLINK}] # lid 0 {FULL_RATE}");
            leaves += &switch(leaf);
            for (adapter, port) in RAILS {
                let is_first = adapters.is_empty();
                let rate = if is_first { self.first_link } else { FULL_RATE };
                let _ = writeln!(leaves, "[{port}] \"{host} {adapter}\"[1] # lid 0 {rate}");
                let _ = writeln!(
                    adapters,
                    "\nHca 1 \"{host} {adapter}\"\n[1] \"{leaf}\"[{port}] # lid 0 lmc 0 \"{leaf}\" lid 0 {rate}"
                );
            }
            let _ = writeln!(leaves, "[{UPLINK}] \"{SPINE}\"[{downlink}] # lid 0 {FULL_RATE}");
        }
        spine + &leaves + &adapters
    }
}
