//! The vocabulary that every parser speaks. A name ends in its unit; `rx` and `tx` are as seen
//! by the device that printed the output.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How a metric behaves over time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A running total, always a [`crate::Value::Count`]. Only its rise says anything about now.
    Counter,
    /// A measurement of the present.
    Gauge,
    /// A name, a mode or a flag.
    State,
}

/// One of the four limits that a module stores for each of its gauges.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ModuleLimit {
    LowAlarm,
    LowWarning,
    HighWarning,
    HighAlarm,
}

macro_rules! metrics {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $kind:ident;)*) => {
        /// What a reading measures.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Metric {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Metric {
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub const fn kind(self) -> Kind {
                match self { $(Self::$variant => Kind::$kind,)* }
            }

            pub fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

impl Metric {
    /// The metric that holds a module's own limit for this gauge, if it has any.
    pub fn limit(self, limit: ModuleLimit) -> Option<Self> {
        let suffix = match limit {
            ModuleLimit::LowAlarm => "low_alarm",
            ModuleLimit::LowWarning => "low_warning",
            ModuleLimit::HighWarning => "high_warning",
            ModuleLimit::HighAlarm => "high_alarm",
        };
        Self::named(&format!("{self}.{suffix}"))
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

metrics! {
    // Link
    LinkUp = "link.up", State;
    LinkAdminUp = "link.admin_up", State;
    /// `ethernet`, `infiniband` or `nvlink`.
    LinkLayer = "link.layer", State;
    /// The whole port's nominal speed.
    LinkSpeedGbps = "link.speed_gbps", Gauge;
    /// The fastest speed that the port's hardware supports.
    LinkMaxSpeedGbps = "link.max_speed_gbps", Gauge;
    /// The fastest speed that the port is set to offer.
    LinkEnabledSpeedGbps = "link.enabled_speed_gbps", Gauge;
    /// The fastest speed that the cable or module supports.
    LinkCableSpeedGbps = "link.cable_speed_gbps", Gauge;
    LinkWidth = "link.width", Gauge;
    /// The most lanes that the port is set to use.
    LinkMaxWidth = "link.max_width", Gauge;
    /// `none`, `firecode`, `rs528`, `rs544`, `rs272`, or `rs` where the variant is not stated.
    LinkFec = "link.fec", State;
    /// Link-level retransmission (PLR) is on.
    LinkRetry = "link.retry", State;
    /// As printed: Junos counts the Ethernet header.
    LinkMtu = "link.mtu", Gauge;
    LinkAutoneg = "link.autoneg", State;
    /// The access or native VLAN, as text.
    LinkVlan = "link.vlan", State;
    LinkDownReason = "link.down_reason", State;
    LinkDownCount = "link.down_count", Counter;
    /// Up and down both count.
    LinkTransitions = "link.transitions", Counter;
    LinkRecoveryCount = "link.recovery_count", Counter;
    /// Time since the last clear.
    CountersAgeS = "counters.age_s", Gauge;
    /// Names the saved baseline that the tool subtracted.
    CountersBaseline = "counters.baseline", State;
    /// When the device took the sample, in Unix seconds.
    CountersSampledAtS = "counters.sampled_at_s", Gauge;
    RoutingAdaptive = "routing.adaptive", State;

    // Whether and how often a switch refreshes each group of counters
    PollingPortEnabled = "polling.port.enabled", State;
    PollingPortIntervalS = "polling.port.interval_s", Gauge;
    PollingQueueEnabled = "polling.queue.enabled", State;
    PollingQueueIntervalS = "polling.queue.interval_s", Gauge;
    PollingPgDropEnabled = "polling.pg_drop.enabled", State;
    PollingPgDropIntervalS = "polling.pg_drop.interval_s", Gauge;
    PollingEcnEnabled = "polling.ecn.enabled", State;
    PollingEcnIntervalS = "polling.ecn.interval_s", Gauge;
    PollingWatermarkEnabled = "polling.watermark.enabled", State;
    PollingWatermarkIntervalS = "polling.watermark.interval_s", Gauge;

    // Physical layer
    /// Before FEC.
    PhyRawBer = "phy.raw_ber", Gauge;
    PhyEffectiveBer = "phy.effective_ber", Gauge;
    PhySymbolBer = "phy.symbol_ber", Gauge;
    /// Bits that FEC did not correct.
    PhyEffectiveErrors = "phy.effective_errors", Counter;
    /// Errors left after FEC and link-level retry.
    PhySymbolErrors = "phy.symbol_errors", Counter;
    /// Bit errors before FEC, by lane.
    PhyRawErrors = "phy.raw_errors", Counter;
    PhyReceivedBits = "phy.received_bits", Counter;
    PhyCorrectedBits = "phy.corrected_bits", Counter;
    /// mlxlink's status opcode, as a count.
    PhyStatusOpcode = "phy.status_opcode", State;
    PhyRecommendation = "phy.recommendation", State;
    /// Codewords.
    FecCorrected = "fec.corrected", Counter;
    /// Codewords.
    FecUncorrectable = "fec.uncorrectable", Counter;
    /// Polls that saw uncorrectable codewords: a lower bound on them.
    FecUncorrectableChanges = "fec.uncorrectable_changes", Counter;
    FecHistogram = "fec.histogram", Counter;
    /// Polls that saw codewords in this bin: it shows which bins are reached, not their ratios.
    FecHistogramChanges = "fec.histogram_changes", Counter;

    // Module
    OpticPresent = "optic.present", State;
    OpticVendor = "optic.vendor", State;
    OpticPartNumber = "optic.part_number", State;
    OpticSerial = "optic.serial", State;
    OpticFirmware = "optic.firmware", State;
    /// `copper` or `optical`.
    OpticCableType = "optic.cable_type", State;
    OpticRxLos = "optic.rx_los", State;
    OpticTemperatureC = "optic.temperature_c", Gauge;
    OpticVoltageV = "optic.voltage_v", Gauge;
    /// No light is -40.
    OpticRxPowerDbm = "optic.rx_power_dbm", Gauge;
    OpticTxPowerDbm = "optic.tx_power_dbm", Gauge;
    OpticBiasMa = "optic.bias_ma", Gauge;
    OpticTemperatureCLowAlarm = "optic.temperature_c.low_alarm", Gauge;
    OpticTemperatureCLowWarning = "optic.temperature_c.low_warning", Gauge;
    OpticTemperatureCHighWarning = "optic.temperature_c.high_warning", Gauge;
    OpticTemperatureCHighAlarm = "optic.temperature_c.high_alarm", Gauge;
    OpticVoltageVLowAlarm = "optic.voltage_v.low_alarm", Gauge;
    OpticVoltageVLowWarning = "optic.voltage_v.low_warning", Gauge;
    OpticVoltageVHighWarning = "optic.voltage_v.high_warning", Gauge;
    OpticVoltageVHighAlarm = "optic.voltage_v.high_alarm", Gauge;
    OpticRxPowerDbmLowAlarm = "optic.rx_power_dbm.low_alarm", Gauge;
    OpticRxPowerDbmLowWarning = "optic.rx_power_dbm.low_warning", Gauge;
    OpticRxPowerDbmHighWarning = "optic.rx_power_dbm.high_warning", Gauge;
    OpticRxPowerDbmHighAlarm = "optic.rx_power_dbm.high_alarm", Gauge;
    OpticTxPowerDbmLowAlarm = "optic.tx_power_dbm.low_alarm", Gauge;
    OpticTxPowerDbmLowWarning = "optic.tx_power_dbm.low_warning", Gauge;
    OpticTxPowerDbmHighWarning = "optic.tx_power_dbm.high_warning", Gauge;
    OpticTxPowerDbmHighAlarm = "optic.tx_power_dbm.high_alarm", Gauge;
    OpticBiasMaLowAlarm = "optic.bias_ma.low_alarm", Gauge;
    OpticBiasMaLowWarning = "optic.bias_ma.low_warning", Gauge;
    OpticBiasMaHighWarning = "optic.bias_ma.high_warning", Gauge;
    OpticBiasMaHighAlarm = "optic.bias_ma.high_alarm", Gauge;

    // Traffic
    RxBytes = "rx.bytes", Counter;
    TxBytes = "tx.bytes", Counter;
    RxPackets = "rx.packets", Counter;
    TxPackets = "tx.packets", Counter;
    RxErrors = "rx.errors", Counter;
    TxErrors = "tx.errors", Counter;
    RxCrcErrors = "rx.crc_errors", Counter;
    /// Frames that an earlier hop marked as damaged.
    RxStompedCrc = "rx.stomped_crc", Counter;
    /// Frames longer than the MTU.
    RxOversize = "rx.oversize", Counter;
    /// By priority, it counts buffer drops alone.
    RxDiscards = "rx.discards", Counter;
    TxDiscards = "tx.discards", Counter;

    // Flow control and queues
    PfcEnabled = "pfc.enabled", State;
    PfcRxFrames = "pfc.rx_frames", Counter;
    PfcTxFrames = "pfc.tx_frames", Counter;
    PfcRxPauseUs = "pfc.rx_pause_us", Counter;
    PfcTxPauseUs = "pfc.tx_pause_us", Counter;
    PfcStorms = "pfc.storms", Counter;
    PfcStormActive = "pfc.storm_active", State;
    /// The port's total, PFC or link-level.
    PauseRxFrames = "pause.rx_frames", Counter;
    PauseTxFrames = "pause.tx_frames", Counter;
    /// Link-level pause.
    PauseRxUs = "pause.rx_us", Counter;
    PauseTxUs = "pause.tx_us", Counter;
    /// Times that the NIC stalled until it gave up pausing.
    PauseStorms = "pause.storms", Counter;
    /// `dscp` or `pcp`.
    QosTrust = "qos.trust", State;
    /// By priority, the DSCP values that map to it, in rising order with commas.
    QosDscp = "qos.dscp", State;
    /// The IP traffic class byte that RoCE is forced to use.
    QosTrafficClass = "qos.traffic_class", Gauge;
    /// The priority that the RoCE profile gives to data.
    QosRocePriority = "qos.roce_priority", Gauge;
    /// The queue that the RoCE profile gives to data.
    QosRoceQueue = "qos.roce_queue", Gauge;
    EcnEnabled = "ecn.enabled", State;
    /// Packets marked here.
    EcnMarked = "ecn.marked", Counter;
    QueuePackets = "queue.packets", Counter;
    QueueDrops = "queue.drops", Counter;
    QueueWredDrops = "queue.wred_drops", Counter;
    QueueOccupancyBytes = "queue.occupancy_bytes", Gauge;
    QueueWatermarkBytes = "queue.watermark_bytes", Gauge;
    QueuePfcPriority = "queue.pfc_priority", Gauge;

    // RDMA
    RdmaEcnReceived = "rdma.ecn_received", Counter;
    RdmaCnpSent = "rdma.cnp_sent", Counter;
    RdmaCnpHandled = "rdma.cnp_handled", Counter;
    RdmaCnpIgnored = "rdma.cnp_ignored", Counter;
    RdmaOutOfSequence = "rdma.out_of_sequence", Counter;
    RdmaSeqErrors = "rdma.seq_errors", Counter;
    RdmaAckTimeouts = "rdma.ack_timeouts", Counter;
    RdmaAdaptiveRetrans = "rdma.adaptive_retrans", Counter;
    RdmaOutOfBuffer = "rdma.out_of_buffer", Counter;
    RdmaSlowRestarts = "rdma.slow_restarts", Counter;
    RdmaIcrcErrors = "rdma.icrc_errors", Counter;
    RdmaMtu = "rdma.mtu", Gauge;
    RdmaNetdev = "rdma.netdev", State;

    // InfiniBand
    IbLid = "ib.lid", State;
    /// `down`, `init`, `armed` or `active`.
    IbState = "ib.state", State;
    IbPkey = "ib.pkey", State;
    IbXmitWait = "ib.xmit_wait", Counter;
    /// As printed: one `ib.xmit_wait` tick lasts this many byte times, plus one.
    IbTick = "ib.tick", Gauge;
    IbRemoteErrors = "ib.remote_errors", Counter;
    IbRelayErrors = "ib.relay_errors", Counter;
    IbConstraintErrors = "ib.constraint_errors", Counter;
    IbIntegrityErrors = "ib.integrity_errors", Counter;
    IbBufferOverruns = "ib.buffer_overruns", Counter;
    IbVl15Dropped = "ib.vl15_dropped", Counter;

    // Identity
    DeviceFirmware = "device.firmware", State;
    DeviceDriver = "device.driver", State;
    DeviceModel = "device.model", State;
    DeviceOsVersion = "device.os_version", State;
    /// Lower case, with its domain.
    PortPciAddress = "port.pci_address", State;
    /// Lower case, with colons.
    PortMac = "port.mac", State;
    /// `0x` and 16 lower-case digits.
    PortGuid = "port.guid", State;
    /// Another name of the same port.
    PortAlias = "port.alias", State;
    /// The reading's port is an RDMA device.
    PortRdmaDevice = "port.rdma_device", State;
    /// A virtual function or a representor.
    PortVirtual = "port.virtual", State;
    /// The host's default route leaves by this interface.
    PortDefaultRoute = "port.default_route", State;
    /// The key of the port's counters in SONiC's database, such as `oid:0x1000000000002`.
    PortCounterId = "port.counter_id", State;
    LagParent = "lag.parent", State;
    PeerName = "peer.name", State;
    PeerPort = "peer.port", State;
    PeerMac = "peer.mac", State;
    /// Spelt as `port.guid` is.
    PeerGuid = "peer.guid", State;
    PeerLid = "peer.lid", State;
    PeerIsSwitch = "peer.is_switch", State;
    /// The neighbour's management address.
    PeerAddress = "peer.address", State;
    /// The frame size that the neighbour announces.
    PeerMtu = "peer.mtu", Gauge;

    // Host
    HostBootId = "host.boot_id", State;
    HostUserId = "host.user_id", State;

    // PCIe
    PcieSpeedGts = "pcie.speed_gts", Gauge;
    PcieMaxSpeedGts = "pcie.max_speed_gts", Gauge;
    PcieWidth = "pcie.width", Gauge;
    PcieMaxWidth = "pcie.max_width", Gauge;
    PcieCorrectableErrors = "pcie.correctable_errors", Counter;
    PcieUncorrectableErrors = "pcie.uncorrectable_errors", Counter;
    PcieRxErrors = "pcie.rx_errors", Counter;
    PcieTxErrors = "pcie.tx_errors", Counter;
    /// Seconds in which the NIC's writes to the host stalled over 30% of the time.
    PcieStallEvents = "pcie.stall_events", Counter;
    /// The same for its reads.
    PcieReadStallEvents = "pcie.read_stall_events", Counter;
}
