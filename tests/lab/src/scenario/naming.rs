//! Names the ports that a scenario leaves unnamed, as each switch OS would.

use std::collections::HashMap;

use super::{Platform, Role, Scenario};

const FIRST_CAGE: usize = 14;
/// SONiC numbers a port by its first lane.
pub(crate) const SONIC_LANES_A_CAGE: usize = 8;

impl Platform {
    fn port_in(self, cage: usize) -> String {
        match self {
            Self::Cumulus => format!("swp{cage}"),
            Self::Sonic => format!("Ethernet{}", (cage - 1) * SONIC_LANES_A_CAGE),
            Self::Junos => format!("et-0/0/{cage}"),
            Self::Eos => format!("Ethernet{cage}/1"),
            Self::Nxos => format!("Ethernet1/{cage}"),
        }
    }
}

/// `etp3` for `Ethernet16`, and `etp3e` for `Ethernet20`, which starts at the cage's fifth lane.
pub(crate) fn sonic_alias(port: &str) -> String {
    let Some(lane) = port.strip_prefix("Ethernet").and_then(|lane| lane.parse::<usize>().ok())
    else {
        return port.to_owned();
    };
    let letter = ["", "b", "c", "d", "e", "f", "g", "h"][lane % SONIC_LANES_A_CAGE];
    format!("etp{}{letter}", lane / SONIC_LANES_A_CAGE + 1)
}

impl Scenario {
    pub(crate) fn name_switch_ports(&mut self) {
        let mut taken: HashMap<&str, usize> = HashMap::new();
        for host in &mut self.hosts {
            host.extras &= host.acts_as.is_none();
            let nics = std::mem::take(&mut host.nics);
            host.nics = nics.iter().flat_map(|nic| vec![nic.clone(); nic.count]).collect();
            for (position, nic) in host.nics.iter_mut().enumerate() {
                nic.count = 1;
                if let Some(platform) = host.acts_as {
                    nic.netdev.get_or_insert_with(|| platform.port_in(position + 1));
                }
                let wanted = nic.port.switch.as_ref();
                let far = self.switches.iter().find(|it| wanted.is_none_or(|to| *to == it.name));
                let cabled = matches!(nic.role, Role::Fabric | Role::Management);
                let Some(far) = far.filter(|far| cabled && far.platform != Platform::Cumulus)
                else {
                    continue;
                };
                let earlier = taken.entry(&far.name).or_default();
                let name = nic
                    .port
                    .name
                    .get_or_insert_with(|| far.platform.port_in(FIRST_CAGE + *earlier));
                *earlier += 1;
                if far.platform == Platform::Sonic {
                    nic.port.lldp_port.get_or_insert_with(|| sonic_alias(name));
                }
            }
        }
    }
}
