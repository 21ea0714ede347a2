//! What can be read about one rail, worked out from the scenario alone.

use fabric_doctor_lab::scenario::{Access, Down, Driver, Nic, Sudo};

use super::site::{SOUND_UTILISATION, Site, designed_gbps};

pub(super) struct Sight<'a> {
    pub site: &'a Site,
    pub nic: &'a Nic,
}

impl Sight<'_> {
    pub fn load(&self) -> bool {
        !self.site.idle
    }

    fn root(&self) -> bool {
        self.site.host.system.root || self.site.host.system.sudo == Sudo::Allowed
    }

    /// mlxlink or mstlink runs, and gives the firmware's reasons and the cable's speeds.
    pub fn firmware(&self) -> bool {
        let installed = !self.site.lacks("mlxlink") || !self.site.lacks("mstlink");
        installed && self.root() && self.nic.driver == Driver::Mlx5
    }

    /// mlx5 gives any login the reason why a link is down, unless it is that no signal arrives.
    pub fn down_reason(&self) -> bool {
        let has_ethtool = self.nic.driver == Driver::Mlx5 && !self.nic.infiniband;
        self.firmware() || has_ethtool && self.nic.down != Some(Down::NoSignal)
    }

    /// The switch takes the login, and LLDP or the inventory names its port. In-band it needs root.
    pub fn switch(&self) -> bool {
        if self.nic.infiniband {
            return self.root() && self.nic.down.is_none();
        }
        let named = self.site.planned || !self.site.lacks("lldpctl") && self.root();
        named && self.site.switch.system.access == Access::Open
    }

    /// The driver counts errors after FEC, or frames arrive whose CRC can fail.
    pub fn receive_errors(&self) -> bool {
        self.load() || self.nic.driver != Driver::Ionic
    }

    /// The GPUs that nvidia-smi reports on.
    pub fn gpus(&self) -> usize {
        if self.site.lacks("nvidia-smi") { 0 } else { self.site.rails().count() }
    }

    pub fn busy_gpus(&self) -> usize {
        if self.load() { self.gpus() } else { 0 }
    }

    /// Any host may show pressure, so only its GPU's utilisation tells a starved one from the rest.
    pub fn gpu_is_less_busy_than_any_sound_one(&self) -> bool {
        let waiting = self.nic.gpu.starved.map_or(0.0, |(_, share)| share);
        self.site.host.machine.utilisation * (1.0 - waiting) < SOUND_UTILISATION.start
    }

    /// lspci runs as root, and nvidia-smi says which function is a GPU.
    pub fn acs(&self) -> bool {
        self.root() && !self.site.lacks("lspci") && self.gpus() > 0
    }

    /// Other rails of the same design.
    pub fn siblings(&self) -> usize {
        let design = |nic: &Nic| (nic.card_gbps, designed_gbps(nic));
        self.site.rails().filter(|other| design(other) == design(self.nic)).count() - 1
    }

    /// The samples show the rate inside a burst.
    pub fn bursts(&self) -> bool {
        const SAMPLE_S: f64 = 0.05;
        let Nic { rhythm, refresh_s, .. } = self.nic;
        self.load() && rhythm.step_s * rhythm.duty >= 4.0 * refresh_s.max(SAMPLE_S)
    }

    /// From one host, CNPs alone may be the job's own fan-in, unless its other rails are spared.
    pub fn overload(&self) -> bool {
        let only_cnps = self.nic.to_switch.absorbed >= 1.0 && !self.nic.infiniband;
        // Without root, an adapter's wait counter is stuck at 32 bits.
        let is_timed = !self.nic.infiniband || self.root();
        self.load() && is_timed && (!only_cnps || self.bursts() && self.siblings() > 0)
    }

    /// A flap begins after the first snapshot is surely taken, and before the window ends.
    pub fn flap(&self) -> bool {
        const FIRST_SNAPSHOT_S: f64 = 5.0;
        self.nic.flap_every_s.is_some_and(|period| {
            let next = ((FIRST_SNAPSHOT_S / period - 0.5).ceil() + 0.5) * period;
            next <= f64::from(self.site.window_s)
        })
    }
}
