//! The vocabulary that every parser speaks. A name ends in its unit; `rx` and `tx` are as seen
//! by the device that printed the output.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::sign::Area::{Configuration, Congestion, Host, Signal};
use crate::sign::{PLAIN, Sign, sign, unless};

/// How a metric behaves over time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A running total, always a [`crate::Value::Count`]. Only its rise says anything about now.
    Counter,
    /// A measurement of the present.
    Gauge,
    /// A name, a mode or a flag.
    State,
    /// Something that a log says happened: one reading each time, with its time if one is printed.
    Event,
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
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $kind:ident, $sign:expr;)*) => {
        /// What a reading measures.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Metric {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Metric {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// None where no value of it is trouble by itself.
            pub const fn sign(self) -> Option<Sign> {
                match self { $(Self::$variant => $sign,)* }
            }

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
        let limits = match self {
            Self::OpticTemperatureC => [
                Self::OpticTemperatureCLowAlarm,
                Self::OpticTemperatureCLowWarning,
                Self::OpticTemperatureCHighWarning,
                Self::OpticTemperatureCHighAlarm,
            ],
            Self::OpticVoltageV => [
                Self::OpticVoltageVLowAlarm,
                Self::OpticVoltageVLowWarning,
                Self::OpticVoltageVHighWarning,
                Self::OpticVoltageVHighAlarm,
            ],
            Self::OpticRxPowerDbm => [
                Self::OpticRxPowerDbmLowAlarm,
                Self::OpticRxPowerDbmLowWarning,
                Self::OpticRxPowerDbmHighWarning,
                Self::OpticRxPowerDbmHighAlarm,
            ],
            Self::OpticTxPowerDbm => [
                Self::OpticTxPowerDbmLowAlarm,
                Self::OpticTxPowerDbmLowWarning,
                Self::OpticTxPowerDbmHighWarning,
                Self::OpticTxPowerDbmHighAlarm,
            ],
            Self::OpticBiasMa => [
                Self::OpticBiasMaLowAlarm,
                Self::OpticBiasMaLowWarning,
                Self::OpticBiasMaHighWarning,
                Self::OpticBiasMaHighAlarm,
            ],
            _ => return None,
        };
        Some(limits[limit as usize])
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

metrics! {
    // Link
    LinkUp = "link.up", State, unless(Signal, &["true"]);
    /// The physical layer is up, though the port above it is down.
    LinkTrained = "link.trained", State, PLAIN;
    LinkAdminUp = "link.admin_up", State, PLAIN;
    /// `ethernet`, `infiniband` or `nvlink`.
    LinkLayer = "link.layer", State, PLAIN;
    /// The whole port's nominal speed.
    LinkSpeedGbps = "link.speed_gbps", Gauge, PLAIN;
    /// The fastest speed that the port's hardware supports.
    LinkMaxSpeedGbps = "link.max_speed_gbps", Gauge, PLAIN;
    /// The fastest speed that the port is set to offer.
    LinkEnabledSpeedGbps = "link.enabled_speed_gbps", Gauge, PLAIN;
    /// The fastest speed that the cable or module supports.
    LinkCableSpeedGbps = "link.cable_speed_gbps", Gauge, PLAIN;
    LinkWidth = "link.width", Gauge, PLAIN;
    /// The most lanes that the port is set to use.
    LinkMaxWidth = "link.max_width", Gauge, PLAIN;
    /// `none`, `firecode`, `rs528`, `rs544`, `rs272`, or `rs` where the variant is not stated.
    LinkFec = "link.fec", State, PLAIN;
    /// Link-level retransmission (PLR) is on.
    LinkRetry = "link.retry", State, PLAIN;
    /// As printed: Junos counts the Ethernet header.
    LinkMtu = "link.mtu", Gauge, PLAIN;
    LinkAutoneg = "link.autoneg", State, PLAIN;
    /// The access or native VLAN, as text.
    LinkVlan = "link.vlan", State, PLAIN;
    LinkDownReason = "link.down_reason", State, PLAIN;
    LinkDownCount = "link.down_count", Counter, sign(Signal);
    /// Up and down both count.
    LinkTransitions = "link.transitions", Counter, sign(Signal);
    LinkRecoveryCount = "link.recovery_count", Counter, sign(Signal);
    /// Time since the last clear.
    CountersAgeS = "counters.age_s", Gauge, PLAIN;
    /// Names the saved baseline that the tool subtracted.
    CountersBaseline = "counters.baseline", State, PLAIN;
    /// When the device took the sample, in Unix seconds.
    CountersSampledAtS = "counters.sampled_at_s", Gauge, PLAIN;
    /// Counters with no metric whose names tell of trouble, as `name: count; name: count`.
    CountersUnmapped = "counters.unmapped", State, PLAIN;
    RoutingAdaptive = "routing.adaptive", State, PLAIN;

    // Whether and how often a switch refreshes each group of counters
    PollingPortEnabled = "polling.port.enabled", State, PLAIN;
    PollingPortIntervalS = "polling.port.interval_s", Gauge, PLAIN;
    PollingQueueEnabled = "polling.queue.enabled", State, PLAIN;
    PollingQueueIntervalS = "polling.queue.interval_s", Gauge, PLAIN;
    PollingPgDropEnabled = "polling.pg_drop.enabled", State, PLAIN;
    PollingPgDropIntervalS = "polling.pg_drop.interval_s", Gauge, PLAIN;
    PollingEcnEnabled = "polling.ecn.enabled", State, PLAIN;
    PollingEcnIntervalS = "polling.ecn.interval_s", Gauge, PLAIN;
    PollingWatermarkEnabled = "polling.watermark.enabled", State, PLAIN;
    PollingWatermarkIntervalS = "polling.watermark.interval_s", Gauge, PLAIN;

    // Physical layer
    /// Before FEC.
    PhyRawBer = "phy.raw_ber", Gauge, PLAIN;
    PhyEffectiveBer = "phy.effective_ber", Gauge, PLAIN;
    PhySymbolBer = "phy.symbol_ber", Gauge, PLAIN;
    /// Bits that FEC did not correct.
    PhyEffectiveErrors = "phy.effective_errors", Counter, sign(Signal);
    /// Errors left after FEC and link-level retry.
    PhySymbolErrors = "phy.symbol_errors", Counter, sign(Signal);
    /// Bit errors before FEC, by lane.
    PhyRawErrors = "phy.raw_errors", Counter, PLAIN;
    PhyReceivedBits = "phy.received_bits", Counter, PLAIN;
    PhyCorrectedBits = "phy.corrected_bits", Counter, PLAIN;
    /// mlxlink's status opcode, as a count.
    PhyStatusOpcode = "phy.status_opcode", State, unless(Signal, &["0", "1023"]);
    PhyRecommendation = "phy.recommendation", State, PLAIN;
    /// Codewords.
    FecCorrected = "fec.corrected", Counter, PLAIN;
    /// Codewords.
    FecUncorrectable = "fec.uncorrectable", Counter, sign(Signal);
    /// Polls that saw uncorrectable codewords: a lower bound on them.
    FecUncorrectableChanges = "fec.uncorrectable_changes", Counter, sign(Signal);
    FecHistogram = "fec.histogram", Counter, PLAIN;
    /// Polls that saw codewords in this bin: it shows which bins are reached, not their ratios.
    FecHistogramChanges = "fec.histogram_changes", Counter, PLAIN;

    // Module
    OpticPresent = "optic.present", State, PLAIN;
    OpticVendor = "optic.vendor", State, PLAIN;
    OpticPartNumber = "optic.part_number", State, PLAIN;
    OpticSerial = "optic.serial", State, PLAIN;
    OpticFirmware = "optic.firmware", State, PLAIN;
    /// `copper` or `optical`.
    OpticCableType = "optic.cable_type", State, PLAIN;
    OpticRxLos = "optic.rx_los", State, PLAIN;
    OpticTemperatureC = "optic.temperature_c", Gauge, PLAIN;
    OpticVoltageV = "optic.voltage_v", Gauge, PLAIN;
    /// No light is -40.
    OpticRxPowerDbm = "optic.rx_power_dbm", Gauge, PLAIN;
    OpticTxPowerDbm = "optic.tx_power_dbm", Gauge, PLAIN;
    OpticBiasMa = "optic.bias_ma", Gauge, PLAIN;
    OpticTemperatureCLowAlarm = "optic.temperature_c.low_alarm", Gauge, PLAIN;
    OpticTemperatureCLowWarning = "optic.temperature_c.low_warning", Gauge, PLAIN;
    OpticTemperatureCHighWarning = "optic.temperature_c.high_warning", Gauge, PLAIN;
    OpticTemperatureCHighAlarm = "optic.temperature_c.high_alarm", Gauge, PLAIN;
    OpticVoltageVLowAlarm = "optic.voltage_v.low_alarm", Gauge, PLAIN;
    OpticVoltageVLowWarning = "optic.voltage_v.low_warning", Gauge, PLAIN;
    OpticVoltageVHighWarning = "optic.voltage_v.high_warning", Gauge, PLAIN;
    OpticVoltageVHighAlarm = "optic.voltage_v.high_alarm", Gauge, PLAIN;
    OpticRxPowerDbmLowAlarm = "optic.rx_power_dbm.low_alarm", Gauge, PLAIN;
    OpticRxPowerDbmLowWarning = "optic.rx_power_dbm.low_warning", Gauge, PLAIN;
    OpticRxPowerDbmHighWarning = "optic.rx_power_dbm.high_warning", Gauge, PLAIN;
    OpticRxPowerDbmHighAlarm = "optic.rx_power_dbm.high_alarm", Gauge, PLAIN;
    OpticTxPowerDbmLowAlarm = "optic.tx_power_dbm.low_alarm", Gauge, PLAIN;
    OpticTxPowerDbmLowWarning = "optic.tx_power_dbm.low_warning", Gauge, PLAIN;
    OpticTxPowerDbmHighWarning = "optic.tx_power_dbm.high_warning", Gauge, PLAIN;
    OpticTxPowerDbmHighAlarm = "optic.tx_power_dbm.high_alarm", Gauge, PLAIN;
    OpticBiasMaLowAlarm = "optic.bias_ma.low_alarm", Gauge, PLAIN;
    OpticBiasMaLowWarning = "optic.bias_ma.low_warning", Gauge, PLAIN;
    OpticBiasMaHighWarning = "optic.bias_ma.high_warning", Gauge, PLAIN;
    OpticBiasMaHighAlarm = "optic.bias_ma.high_alarm", Gauge, PLAIN;

    // Traffic
    RxBytes = "rx.bytes", Counter, PLAIN;
    TxBytes = "tx.bytes", Counter, PLAIN;
    /// Both ways, of this PCI function alone. The port's bytes include those of its other functions.
    FunctionBytes = "function.bytes", Counter, PLAIN;
    /// How many times the ports' byte counters were sampled inside the window.
    TrafficSamples = "traffic.samples", Gauge, PLAIN;
    RxPackets = "rx.packets", Counter, PLAIN;
    TxPackets = "tx.packets", Counter, PLAIN;
    RxErrors = "rx.errors", Counter, sign(Signal);
    TxErrors = "tx.errors", Counter, sign(Signal);
    RxCrcErrors = "rx.crc_errors", Counter, sign(Signal);
    /// Frames that an earlier hop marked as damaged.
    RxStompedCrc = "rx.stomped_crc", Counter, sign(Signal);
    /// Frames longer than the MTU.
    RxOversize = "rx.oversize", Counter, sign(Configuration);
    /// By priority, it counts buffer drops alone.
    RxDiscards = "rx.discards", Counter, sign(Congestion);
    TxDiscards = "tx.discards", Counter, sign(Congestion);

    // Flow control and queues
    PfcEnabled = "pfc.enabled", State, PLAIN;
    PfcRxFrames = "pfc.rx_frames", Counter, sign(Congestion);
    PfcTxFrames = "pfc.tx_frames", Counter, sign(Congestion);
    PfcRxPauseUs = "pfc.rx_pause_us", Counter, sign(Congestion);
    PfcTxPauseUs = "pfc.tx_pause_us", Counter, sign(Congestion);
    PfcStorms = "pfc.storms", Counter, sign(Congestion);
    PfcStormActive = "pfc.storm_active", State, unless(Congestion, &["false"]);
    /// The port's total, PFC or link-level.
    PauseRxFrames = "pause.rx_frames", Counter, sign(Congestion);
    PauseTxFrames = "pause.tx_frames", Counter, sign(Congestion);
    /// Link-level pause.
    PauseRxUs = "pause.rx_us", Counter, sign(Congestion);
    PauseTxUs = "pause.tx_us", Counter, sign(Congestion);
    /// Times that the NIC stalled until it gave up pausing.
    PauseStorms = "pause.storms", Counter, sign(Host);
    /// `dscp` or `pcp`.
    QosTrust = "qos.trust", State, PLAIN;
    /// By priority, the DSCP values that map to it, in rising order with commas.
    QosDscp = "qos.dscp", State, PLAIN;
    /// The IP traffic class byte that RoCE is forced to use.
    QosTrafficClass = "qos.traffic_class", Gauge, PLAIN;
    /// The priority that the RoCE profile gives to data.
    QosRocePriority = "qos.roce_priority", Gauge, PLAIN;
    /// The queue that the RoCE profile gives to data.
    QosRoceQueue = "qos.roce_queue", Gauge, PLAIN;
    EcnEnabled = "ecn.enabled", State, PLAIN;
    /// The Junos congestion notification profile that a port takes PFC from.
    PfcProfile = "pfc.profile", State, PLAIN;
    /// Each profile's lossless priorities: `roce=3,4;storage=`.
    PfcProfiles = "pfc.profiles", State, PLAIN;
    /// The Junos scheduler map that a port takes ECN from.
    EcnProfile = "ecn.profile", State, PLAIN;
    /// Whether each map has a queue that marks: `roce=on;plain=off`.
    EcnProfiles = "ecn.profiles", State, PLAIN;
    /// Packets marked here.
    EcnMarked = "ecn.marked", Counter, sign(Congestion);
    QueuePackets = "queue.packets", Counter, PLAIN;
    QueueDrops = "queue.drops", Counter, sign(Congestion);
    QueueWredDrops = "queue.wred_drops", Counter, sign(Congestion);
    QueueOccupancyBytes = "queue.occupancy_bytes", Gauge, PLAIN;
    QueueWatermarkBytes = "queue.watermark_bytes", Gauge, PLAIN;
    QueuePfcPriority = "queue.pfc_priority", Gauge, PLAIN;

    // RDMA
    /// The part of `tx.bytes` that is RDMA.
    RdmaTxBytes = "rdma.tx_bytes", Counter, PLAIN;
    RdmaRxBytes = "rdma.rx_bytes", Counter, PLAIN;
    RdmaEcnReceived = "rdma.ecn_received", Counter, sign(Congestion);
    RdmaCnpSent = "rdma.cnp_sent", Counter, sign(Congestion);
    RdmaCnpHandled = "rdma.cnp_handled", Counter, sign(Congestion);
    RdmaCnpIgnored = "rdma.cnp_ignored", Counter, sign(Configuration);
    RdmaOutOfSequence = "rdma.out_of_sequence", Counter, sign(Congestion);
    RdmaSeqErrors = "rdma.seq_errors", Counter, sign(Congestion);
    RdmaAckTimeouts = "rdma.ack_timeouts", Counter, sign(Congestion);
    RdmaAdaptiveRetrans = "rdma.adaptive_retrans", Counter, sign(Congestion);
    RdmaOutOfBuffer = "rdma.out_of_buffer", Counter, sign(Host);
    RdmaSlowRestarts = "rdma.slow_restarts", Counter, sign(Congestion);
    RdmaIcrcErrors = "rdma.icrc_errors", Counter, sign(Signal);
    /// EFA's, whose transport resends a few packets in the normal course.
    RdmaTxPackets = "rdma.tx_packets", Counter, PLAIN;
    RdmaResentPackets = "rdma.resent_packets", Counter, sign(Congestion);
    /// Each moved a connection to another path.
    RdmaResendTimeouts = "rdma.resend_timeouts", Counter, sign(Congestion);
    /// Connections whose rate was limited.
    RdmaImpairedPeers = "rdma.impaired_peers", Counter, sign(Congestion);
    RdmaUnresponsivePeers = "rdma.unresponsive_peers", Counter, sign(Congestion);
    RdmaMtu = "rdma.mtu", Gauge, PLAIN;
    RdmaNetdev = "rdma.netdev", State, PLAIN;
    /// The indexes of the port's RoCE v2 GIDs, in rising order with commas.
    RdmaGidsV2 = "rdma.gids_v2", State, PLAIN;

    // InfiniBand
    IbLid = "ib.lid", State, PLAIN;
    /// `down`, `init`, `armed` or `active`.
    IbState = "ib.state", State, unless(Configuration, &["active"]);
    IbPkey = "ib.pkey", State, PLAIN;
    /// A switch port drops packets of partitions that are not in its table.
    IbPkeyEnforced = "ib.pkey_enforced", State, PLAIN;
    IbXmitWait = "ib.xmit_wait", Counter, sign(Congestion);
    /// As printed: one `ib.xmit_wait` tick lasts this many byte times, plus one.
    IbTick = "ib.tick", Gauge, PLAIN;
    IbRemoteErrors = "ib.remote_errors", Counter, sign(Signal);
    IbRelayErrors = "ib.relay_errors", Counter, sign(Congestion);
    IbConstraintErrors = "ib.constraint_errors", Counter, sign(Configuration);
    IbIntegrityErrors = "ib.integrity_errors", Counter, sign(Signal);
    IbBufferOverruns = "ib.buffer_overruns", Counter, sign(Signal);
    IbVl15Dropped = "ib.vl15_dropped", Counter, sign(Congestion);
    /// What a scan of the fabric holds against a port's signal or its cable, in its own words.
    ScanSignalError = "scan.signal_error", State, sign(Signal);
    /// Any other error of a scan.
    ScanSetUpError = "scan.set_up_error", State, sign(Configuration);
    /// The totals that a scan found over its limits, which may be of any age.
    ScanTotals = "scan.totals", State, PLAIN;
    /// How many errors a scan's summary counts.
    ScanErrors = "scan.errors", Gauge, PLAIN;
    /// How many ports a scan's file lists.
    ScanPorts = "scan.ports", Gauge, PLAIN;

    // Identity
    DeviceFirmware = "device.firmware", State, PLAIN;
    DeviceDriver = "device.driver", State, PLAIN;
    DeviceModel = "device.model", State, PLAIN;
    DeviceOsVersion = "device.os_version", State, PLAIN;
    /// Lower case, with its domain.
    PortPciAddress = "port.pci_address", State, PLAIN;
    /// Lower case, with colons.
    PortMac = "port.mac", State, PLAIN;
    /// `0x` and 16 lower-case digits.
    PortGuid = "port.guid", State, PLAIN;
    /// Another name of the same port.
    PortAlias = "port.alias", State, PLAIN;
    /// The reading's port is an RDMA device.
    PortRdmaDevice = "port.rdma_device", State, PLAIN;
    /// A virtual function or a representor.
    PortVirtual = "port.virtual", State, PLAIN;
    /// A virtual function's own physical one, spelt as `port.pci_address` is.
    PortPhysicalFunction = "port.physical_function", State, PLAIN;
    /// Its adapter is in switchdev mode, where an RDMA port counts for the function it represents.
    PortSwitchdev = "port.switchdev", State, PLAIN;
    /// The host's default route leaves by this interface.
    PortDefaultRoute = "port.default_route", State, PLAIN;
    /// The key of the port's counters in SONiC's database, such as `oid:0x1000000000002`.
    PortCounterId = "port.counter_id", State, PLAIN;
    LagParent = "lag.parent", State, PLAIN;
    PeerName = "peer.name", State, PLAIN;
    PeerPort = "peer.port", State, PLAIN;
    PeerMac = "peer.mac", State, PLAIN;
    /// Spelt as `port.guid` is.
    PeerGuid = "peer.guid", State, PLAIN;
    PeerLid = "peer.lid", State, PLAIN;
    PeerIsSwitch = "peer.is_switch", State, PLAIN;
    /// How many ports the neighbour has.
    PeerPortCount = "peer.port_count", State, PLAIN;
    /// The neighbour's management address.
    PeerAddress = "peer.address", State, PLAIN;
    /// The frame size that the neighbour announces.
    PeerMtu = "peer.mtu", Gauge, PLAIN;

    // Host
    HostBootId = "host.boot_id", State, PLAIN;
    /// For so long its exporters gave no sample, up to a restart or to the end of the window.
    HostSilentS = "host.silent_s", Gauge, PLAIN;
    HostUserId = "host.user_id", State, PLAIN;
    /// `nvidia_peermem` or `nv_peer_mem` is loaded.
    HostPeerMemory = "host.peer_memory", State, PLAIN;

    // PCIe
    PcieSpeedGts = "pcie.speed_gts", Gauge, PLAIN;
    PcieMaxSpeedGts = "pcie.max_speed_gts", Gauge, PLAIN;
    PcieWidth = "pcie.width", Gauge, PLAIN;
    PcieMaxWidth = "pcie.max_width", Gauge, PLAIN;
    PcieCorrectableErrors = "pcie.correctable_errors", Counter, sign(Host);
    PcieUncorrectableErrors = "pcie.uncorrectable_errors", Counter, sign(Host);
    PcieRxErrors = "pcie.rx_errors", Counter, sign(Host);
    PcieTxErrors = "pcie.tx_errors", Counter, sign(Host);
    /// Seconds in which the NIC's writes to the host stalled over 30% of the time.
    PcieStallEvents = "pcie.stall_events", Counter, sign(Host);
    /// The same for its reads.
    PcieReadStallEvents = "pcie.read_stall_events", Counter, sign(Host);

    // PCIe path
    /// `gpu`, `nic`, `nvswitch`, `root-port`, `upstream-port`, `downstream-port`, `bridge` or
    /// `other`.
    PcieKind = "pcie.kind", State, PLAIN;
    /// The vendor and model, as lspci names them.
    PcieDescription = "pcie.description", State, PLAIN;
    /// The bridge above this function, spelt as `port.pci_address` is.
    PcieParent = "pcie.parent", State, PLAIN;
    /// Such as `pci0000:15`.
    PcieRootComplex = "pcie.root_complex", State, PLAIN;
    /// The first bus below a bridge, as a count.
    PcieSecondaryBus = "pcie.secondary_bus", State, PLAIN;
    /// The last bus below a bridge, as a count.
    PcieSubordinateBus = "pcie.subordinate_bus", State, PLAIN;
    /// The firmware's number for the slot. Every function of the card is in it, but only the first says so.
    PcieSlot = "pcie.slot", State, PLAIN;
    /// The board's own name for a function, from ACPI or SMBIOS.
    PcieLabel = "pcie.label", State, PLAIN;
    PcieNumaNode = "pcie.numa_node", State, PLAIN;
    /// lspci ran without root, so it could not read the link or ACS.
    PcieAccessDenied = "pcie.access_denied", State, PLAIN;
    /// Peer-to-peer requests or completions are sent up to the root complex.
    PcieAcsRedirect = "pcie.acs_redirect", State, PLAIN;
    PcieAcsRequestRedirect = "pcie.acs_request_redirect", State, PLAIN;
    PcieAcsCompletionRedirect = "pcie.acs_completion_redirect", State, PLAIN;
    PcieReplays = "pcie.replays", Counter, sign(Host);

    // Kernel log
    /// How many lines of a log were read. Its time is that of the last one.
    LogLines = "log.lines", Gauge, PLAIN;
    /// `up` or `down`.
    LinkEvent = "link.event", Event, unless(Signal, &["up"]);
    /// `plugged` or `unplugged`.
    OpticEvent = "optic.event", Event, unless(Host, &["plugged"]);
    /// The driver's reason for refusing a module, such as `Power budget exceeded`.
    OpticErrorEvent = "optic.error_event", Event, sign(Host);
    /// `correctable`, `nonfatal`, `fatal`, or `link-down` at a hot-plug slot.
    PcieErrorEvent = "pcie.error_event", Event, unless(Host, &["correctable"]);
    /// The slowest hop above a NIC when its driver loaded, spelt as `port.pci_address` is.
    PcieLimitedBy = "pcie.limited_by", Event, PLAIN;
    /// The watts offered by a slot that the NIC found too weak. Many slots give more than they offer.
    PcieLowPowerW = "pcie.low_power_w", Event, PLAIN;
    /// `tx-timeout`, `high-temperature` or `firmware-health`.
    DeviceErrorEvent = "device.error_event", Event, sign(Host);
    /// How a PCI function failed, or `recovered` once it works again or the host has restarted.
    DeviceHealthEvent = "device.health_event", Event, unless(Host, &["recovered"]);
    /// The name of a process that was killed for want of memory.
    HostOomKill = "host.oom_kill", Event, PLAIN;
    GpuXid = "gpu.xid", Event, sign(Host);
    /// The driver says that a GPU fell off the bus, or that it could not start it.
    GpuErrorEvent = "gpu.error_event", Event, sign(Host);
    /// From an NVSwitch, and numbered apart from Xids.
    GpuSxid = "gpu.sxid", Event, sign(Host);
    /// `fatal` or `nonfatal`, from an Xid or SXid that names its link.
    NvlinkErrorEvent = "nvlink.error_event", Event, sign(Host);
    /// An Xid from 144 to 150, as `CODE UNIT SEVERITY`, and `reason N` for a link that went down.
    NvlinkXid = "nvlink.xid", Event, sign(Host);

    // Host load
    /// `none` on bare metal, else the hypervisor or container as systemd names it.
    HostVirtualisation = "host.virtualisation", State, PLAIN;
    /// Unix seconds.
    HostBootTimeS = "host.boot_time_s", State, PLAIN;
    HostUptimeS = "host.uptime_s", Gauge, PLAIN;
    HostCpuCount = "host.cpu_count", Gauge, PLAIN;
    /// The GPUs that the driver has attached.
    HostGpuCount = "host.gpu_count", Gauge, PLAIN;
    /// The load average over one minute.
    HostLoad1 = "host.load1", Gauge, PLAIN;
    /// All CPUs' time in all states. The next three are shares of it.
    HostCpuTicks = "host.cpu_ticks", Counter, PLAIN;
    HostIdleTicks = "host.idle_ticks", Counter, PLAIN;
    HostIowaitTicks = "host.iowait_ticks", Counter, PLAIN;
    HostStealTicks = "host.steal_ticks", Counter, PLAIN;
    /// Summed over the CPUs' run queues: the time that tasks ran, and that they waited to run.
    HostRunUs = "host.run_us", Counter, PLAIN;
    HostRunQueueWaitUs = "host.run_queue_wait_us", Counter, PLAIN;
    /// Time in which some task waited.
    HostCpuStallUs = "host.cpu_stall_us", Counter, PLAIN;
    HostIoStallUs = "host.io_stall_us", Counter, PLAIN;
    HostMemoryStallUs = "host.memory_stall_us", Counter, PLAIN;
    /// Time in which every task that had work waited.
    HostIoFullStallUs = "host.io_full_stall_us", Counter, PLAIN;
    HostMemoryFullStallUs = "host.memory_full_stall_us", Counter, PLAIN;
    /// The kernel's own average over the last minute, for when there is one reading only.
    HostCpuStallPct = "host.cpu_stall_pct", Gauge, PLAIN;
    HostIoStallPct = "host.io_stall_pct", Gauge, PLAIN;
    HostMemoryStallPct = "host.memory_stall_pct", Gauge, PLAIN;
    /// The port is the group's folder, unless it is the root or is not printed.
    CgroupCpuUsageUs = "cgroup.cpu_usage_us", Counter, PLAIN;
    CgroupPeriods = "cgroup.periods", Counter, PLAIN;
    CgroupThrottledPeriods = "cgroup.throttled_periods", Counter, PLAIN;
    CgroupThrottledUs = "cgroup.throttled_us", Counter, PLAIN;

    // GPU
    /// Why nvidia-smi could not open this GPU.
    GpuUnreachable = "gpu.unreachable", State, sign(Host);
    GpuUtilizationPct = "gpu.utilization_pct", Gauge, PLAIN;
    GpuTemperatureC = "gpu.temperature_c", Gauge, PLAIN;
    GpuPowerW = "gpu.power_w", Gauge, PLAIN;
    GpuPowerLimitW = "gpu.power_limit_w", Gauge, PLAIN;
    GpuSmClockMhz = "gpu.sm_clock_mhz", Gauge, PLAIN;
    GpuMaxSmClockMhz = "gpu.max_sm_clock_mhz", Gauge, PLAIN;
    /// The clocks are down because nothing is running.
    GpuIdle = "gpu.idle", State, PLAIN;
    /// By hardware or by software.
    GpuThermalSlowdown = "gpu.thermal_slowdown", State, unless(Host, &["false"]);
    GpuHwSlowdown = "gpu.hw_slowdown", State, unless(Host, &["false"]);
    GpuPowerBrake = "gpu.power_brake", State, unless(Host, &["false"]);
    /// Normal at full load.
    GpuPowerCap = "gpu.power_cap", State, PLAIN;
    GpuPowerCapUs = "gpu.power_cap_us", Counter, PLAIN;
    GpuSwThermalSlowdownUs = "gpu.sw_thermal_slowdown_us", Counter, sign(Host);
    GpuHwThermalSlowdownUs = "gpu.hw_thermal_slowdown_us", Counter, sign(Host);
    GpuPowerBrakeUs = "gpu.power_brake_us", Counter, sign(Host);
    /// Since the driver loaded.
    GpuEccUncorrected = "gpu.ecc_uncorrected", Counter, sign(Host);
    GpuRowRemapFailed = "gpu.row_remap_failed", State, unless(Host, &["false"]);
    /// In lower case; `none` when healthy.
    GpuRecoveryAction = "gpu.recovery_action", State, unless(Host, &["none"]);
    /// In lower case; `completed` once registered with the NVLink fabric.
    GpuFabricState = "gpu.fabric_state", State, unless(Host, &["completed", "not supported"]);
    /// In lower case; `success` when healthy.
    GpuFabricStatus = "gpu.fabric_status", State, unless(Host, &["success", "nvml_success"]);
    /// In lower case; `full` when healthy.
    GpuFabricBandwidth = "gpu.fabric_bandwidth", State, unless(Host, &["full"]);
    /// In lower case: `healthy`, or what the fabric's health report finds wrong.
    GpuFabricHealth = "gpu.fabric_health", State, unless(Host, &["healthy"]);
    /// The NVLink domain of a rack. A host with its own switches has none.
    GpuClusterUuid = "gpu.cluster_uuid", State, PLAIN;
    /// Its partition of that domain, as a count.
    GpuCliqueId = "gpu.clique_id", State, PLAIN;
    GpuChassisSerial = "gpu.chassis_serial", State, PLAIN;
    GpuSlotNumber = "gpu.slot_number", State, PLAIN;
    GpuTrayIndex = "gpu.tray_index", State, PLAIN;
    GpuNumaNode = "gpu.numa_node", State, PLAIN;
    /// The first of the nearest RDMA devices.
    GpuNearestNic = "gpu.nearest_nic", State, PLAIN;
    /// To the nearest NIC. From near to far: `PIX`, `PXB`, `PHB`, `NODE`, `SYS`.
    GpuNicDistance = "gpu.nic_distance", State, PLAIN;
    /// To every NIC: `mlx5_0=PIX,mlx5_1=SYS`.
    GpuNicDistances = "gpu.nic_distances", State, PLAIN;
    /// By `gpu`: `NV18` for 18 NVLinks, or a distance over PCIe.
    GpuPeerPath = "gpu.peer_path", State, PLAIN;
    /// By `gpu`: `OK`, or nvidia-smi's code for why not. The output does not say which ability was
    /// asked about.
    GpuP2pStatus = "gpu.p2p_status", State, unless(Host, &["OK"]);

    // NVLink
    /// Without a link, all of the GPU's links.
    NvlinkUp = "nvlink.up", State, unless(Host, &["true"]);
    NvlinkSpeedGbytesS = "nvlink.speed_gbytes_s", Gauge, PLAIN;
    NvlinkRxBytes = "nvlink.rx_bytes", Counter, PLAIN;
    NvlinkTxBytes = "nvlink.tx_bytes", Counter, PLAIN;
    NvlinkRxPackets = "nvlink.rx_packets", Counter, PLAIN;
    NvlinkTxPackets = "nvlink.tx_packets", Counter, PLAIN;
    /// Up to Hopper, as are replay and recovery errors.
    NvlinkCrcErrors = "nvlink.crc_errors", Counter, sign(Host);
    NvlinkReplayErrors = "nvlink.replay_errors", Counter, sign(Host);
    NvlinkRecoveryErrors = "nvlink.recovery_errors", Counter, sign(Host);
    /// Before FEC, by link and lane. Not zero on a healthy link.
    NvlinkRawErrors = "nvlink.raw_errors", Counter, PLAIN;
    NvlinkRawBer = "nvlink.raw_ber", Gauge, PLAIN;
    /// By link and bin. Bin 0 counts clean codewords.
    NvlinkFecHistogram = "nvlink.fec_histogram", Counter, PLAIN;
    /// Left after FEC.
    NvlinkEffectiveErrors = "nvlink.effective_errors", Counter, sign(Host);
    NvlinkEffectiveBer = "nvlink.effective_ber", Gauge, PLAIN;
    NvlinkPlrBlocks = "nvlink.plr_blocks", Counter, PLAIN;
    NvlinkPlrRetries = "nvlink.plr_retries", Counter, sign(Host);
    /// Left after FEC and retry.
    NvlinkSymbolErrors = "nvlink.symbol_errors", Counter, sign(Host);
    NvlinkSymbolBer = "nvlink.symbol_ber", Gauge, PLAIN;
    NvlinkRecoverySucceeded = "nvlink.recovery_succeeded", Counter, sign(Host);
    NvlinkRecoveryFailed = "nvlink.recovery_failed", Counter, sign(Host);
    NvlinkRecoveryTotal = "nvlink.recovery_total", Counter, sign(Host);
    NvlinkRxErrors = "nvlink.rx_errors", Counter, sign(Host);
    /// Packets that arrived already marked as bad: another link's fault.
    NvlinkRxRemoteErrors = "nvlink.rx_remote_errors", Counter, sign(Host);
    NvlinkRxGeneralErrors = "nvlink.rx_general_errors", Counter, sign(Host);
    NvlinkMalformedPackets = "nvlink.malformed_packets", Counter, sign(Host);
    NvlinkBufferOverruns = "nvlink.buffer_overruns", Counter, sign(Host);
    NvlinkIntegrityErrors = "nvlink.integrity_errors", Counter, sign(Host);
    NvlinkTxDiscards = "nvlink.tx_discards", Counter, sign(Host);
    /// Keys that this release does not know, as `key: value; key: value`.
    NvlinkOther = "nvlink.other", State, PLAIN;

    // NVLink racks
    /// `up`, `degraded` or `down`.
    ImexDomain = "imex.domain", State, PLAIN;
    /// By node: its host name, or else its address.
    ImexNode = "imex.node", State, PLAIN;
    /// The number of the node that was asked, as a count.
    ImexOwnNode = "imex.own_node", State, PLAIN;
    /// By node, in lower case; `ready` when it runs.
    ImexNodeState = "imex.node_state", State, PLAIN;
    ImexVersion = "imex.version", State, PLAIN;
    /// By node: `version`, `node list` or `authentication`, where it differs so from most others.
    ImexMismatch = "imex.mismatch", State, PLAIN;
    /// Each partition and its health: `32766=healthy;1=degraded`.
    NvosPartitions = "nvos.partitions", State, PLAIN;
    /// `ok`, or what the NVLink controller says is wrong.
    NvosController = "nvos.controller", State, PLAIN;
    /// `ok`, or the switch's own issues.
    NvosHealth = "nvos.health", State, PLAIN;

    // Benchmarks and NCCL
    /// Such as `all_reduce` or `RDMA_Write`.
    BenchTest = "bench.test", State, PLAIN;
    /// The highest rank listed, plus one.
    BenchRanks = "bench.ranks", Gauge, PLAIN;
    /// The hosts in the list of ranks.
    BenchHosts = "bench.hosts", Gauge, PLAIN;
    /// By size, out of place. Without a size, the average over all sizes.
    BenchBusbwGbytesS = "bench.busbw_gbytes_s", Gauge, PLAIN;
    BenchTimeUs = "bench.time_us", Gauge, PLAIN;
    /// Results that failed the test's own check.
    BenchWrongValues = "bench.wrong_values", Gauge, unless(Host, &["0"]);
    /// perftest's average. Without a size, at the largest one.
    BenchBandwidthGbps = "bench.bandwidth_gbps", Gauge, PLAIN;
    /// The bandwidth is the sum of both directions.
    BenchBidirectional = "bench.bidirectional", State, PLAIN;
    BenchLatencyUs = "bench.latency_us", Gauge, PLAIN;
    /// `IB`, `Socket`, or a plugin's name.
    NcclNetwork = "nccl.network", State, PLAIN;
    /// Whether any channel over the network uses GPUDirect RDMA.
    NcclGpudirect = "nccl.gpudirect", State, PLAIN;
    /// An `ibv_wc_status`: 12 is retries exhausted, and 5 a flush after an earlier error.
    NcclCompletionStatus = "nccl.completion_status", Event, sign(Congestion);
    /// An RDMA device's own report, such as `port error`.
    NcclPortEvent = "nccl.port_event", Event, sign(Signal);

    // Load balancing
    /// The sets of ports that some route is spread over: `swp1,swp2;swp3,swp4`.
    RoutingGroups = "routing.groups", State, PLAIN;
    /// Junos DLB: `flowlet`, `per-packet`, `assigned-flow` or `off`.
    RoutingDlb = "routing.dlb", State, PLAIN;
    /// Junos GLB: `helper-only`, `load-balancer-only`, `both roles` or `off`.
    RoutingGlb = "routing.glb", State, PLAIN;
}
