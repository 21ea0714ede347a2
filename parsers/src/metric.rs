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
    /// Both ways, of this PCI function alone. The port's bytes include those of its other functions.
    FunctionBytes = "function.bytes", Counter;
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
    /// A switch port drops packets of partitions that are not in its table.
    IbPkeyEnforced = "ib.pkey_enforced", State;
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
    /// A virtual function's own physical one, spelt as `port.pci_address` is.
    PortPhysicalFunction = "port.physical_function", State;
    /// Its adapter is in switchdev mode, where an RDMA port counts for the function it represents.
    PortSwitchdev = "port.switchdev", State;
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
    /// How many ports the neighbour has.
    PeerPortCount = "peer.port_count", State;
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

    // PCIe path
    /// `gpu`, `nic`, `nvswitch`, `root-port`, `upstream-port`, `downstream-port`, `bridge` or
    /// `other`.
    PcieKind = "pcie.kind", State;
    /// The vendor and model, as lspci names them.
    PcieDescription = "pcie.description", State;
    /// The bridge above this function, spelt as `port.pci_address` is.
    PcieParent = "pcie.parent", State;
    /// Such as `pci0000:15`.
    PcieRootComplex = "pcie.root_complex", State;
    /// The first bus below a bridge, as a count.
    PcieSecondaryBus = "pcie.secondary_bus", State;
    /// The last bus below a bridge, as a count.
    PcieSubordinateBus = "pcie.subordinate_bus", State;
    PcieNumaNode = "pcie.numa_node", State;
    /// lspci ran without root, so it could not read the link or ACS.
    PcieAccessDenied = "pcie.access_denied", State;
    /// Peer-to-peer requests or completions are sent up to the root complex.
    PcieAcsRedirect = "pcie.acs_redirect", State;
    PcieAcsRequestRedirect = "pcie.acs_request_redirect", State;
    PcieAcsCompletionRedirect = "pcie.acs_completion_redirect", State;
    PcieReplays = "pcie.replays", Counter;

    // Kernel log
    /// How many lines of a log were read. Its time is that of the last one.
    LogLines = "log.lines", Gauge;
    /// `up` or `down`.
    LinkEvent = "link.event", Event;
    /// `plugged` or `unplugged`.
    OpticEvent = "optic.event", Event;
    /// The driver's reason for refusing a module, such as `Power budget exceeded`.
    OpticErrorEvent = "optic.error_event", Event;
    /// `correctable`, `nonfatal` or `fatal`.
    PcieErrorEvent = "pcie.error_event", Event;
    /// The slowest hop above a NIC when its driver loaded, spelt as `port.pci_address` is.
    PcieLimitedBy = "pcie.limited_by", Event;
    /// The watts offered by a slot that the NIC found too weak.
    PcieLowPowerW = "pcie.low_power_w", Event;
    /// `tx-timeout`, `high-temperature` or `firmware-health`.
    DeviceErrorEvent = "device.error_event", Event;
    /// The name of a process that was killed for want of memory.
    HostOomKill = "host.oom_kill", Event;
    GpuXid = "gpu.xid", Event;
    /// The driver says that a GPU fell off the bus, or that it could not start it.
    GpuErrorEvent = "gpu.error_event", Event;
    /// From an NVSwitch, and numbered apart from Xids.
    GpuSxid = "gpu.sxid", Event;
    /// `fatal` or `nonfatal`, from an Xid or SXid that names its link.
    NvlinkErrorEvent = "nvlink.error_event", Event;

    // Host load
    /// `none` on bare metal, else the hypervisor or container as systemd names it.
    HostVirtualisation = "host.virtualisation", State;
    /// Unix seconds.
    HostBootTimeS = "host.boot_time_s", State;
    HostUptimeS = "host.uptime_s", Gauge;
    HostCpuCount = "host.cpu_count", Gauge;
    /// The GPUs that the driver has attached.
    HostGpuCount = "host.gpu_count", Gauge;
    /// The load average over one minute.
    HostLoad1 = "host.load1", Gauge;
    /// All CPUs' time in all states. The next three are shares of it.
    HostCpuTicks = "host.cpu_ticks", Counter;
    HostIdleTicks = "host.idle_ticks", Counter;
    HostIowaitTicks = "host.iowait_ticks", Counter;
    HostStealTicks = "host.steal_ticks", Counter;
    /// Time in which some task waited.
    HostCpuStallUs = "host.cpu_stall_us", Counter;
    HostIoStallUs = "host.io_stall_us", Counter;
    HostMemoryStallUs = "host.memory_stall_us", Counter;
    /// Time in which every task that had work waited.
    HostIoFullStallUs = "host.io_full_stall_us", Counter;
    HostMemoryFullStallUs = "host.memory_full_stall_us", Counter;
    /// The kernel's own average over the last minute, for when there is one reading only.
    HostCpuStallPct = "host.cpu_stall_pct", Gauge;
    HostIoStallPct = "host.io_stall_pct", Gauge;
    HostMemoryStallPct = "host.memory_stall_pct", Gauge;
    /// The port is the group's folder, unless it is the root or is not printed.
    CgroupCpuUsageUs = "cgroup.cpu_usage_us", Counter;
    CgroupPeriods = "cgroup.periods", Counter;
    CgroupThrottledPeriods = "cgroup.throttled_periods", Counter;
    CgroupThrottledUs = "cgroup.throttled_us", Counter;

    // GPU
    /// Why nvidia-smi could not open this GPU.
    GpuUnreachable = "gpu.unreachable", State;
    GpuUtilizationPct = "gpu.utilization_pct", Gauge;
    GpuTemperatureC = "gpu.temperature_c", Gauge;
    GpuPowerW = "gpu.power_w", Gauge;
    GpuPowerLimitW = "gpu.power_limit_w", Gauge;
    GpuSmClockMhz = "gpu.sm_clock_mhz", Gauge;
    GpuMaxSmClockMhz = "gpu.max_sm_clock_mhz", Gauge;
    /// The clocks are down because nothing is running.
    GpuIdle = "gpu.idle", State;
    /// By hardware or by software.
    GpuThermalSlowdown = "gpu.thermal_slowdown", State;
    GpuHwSlowdown = "gpu.hw_slowdown", State;
    GpuPowerBrake = "gpu.power_brake", State;
    /// Normal at full load.
    GpuPowerCap = "gpu.power_cap", State;
    GpuPowerCapUs = "gpu.power_cap_us", Counter;
    GpuSwThermalSlowdownUs = "gpu.sw_thermal_slowdown_us", Counter;
    GpuHwThermalSlowdownUs = "gpu.hw_thermal_slowdown_us", Counter;
    GpuPowerBrakeUs = "gpu.power_brake_us", Counter;
    /// Since the driver loaded.
    GpuEccUncorrected = "gpu.ecc_uncorrected", Counter;
    GpuRowRemapFailed = "gpu.row_remap_failed", State;
    /// In lower case; `none` when healthy.
    GpuRecoveryAction = "gpu.recovery_action", State;
    /// In lower case; `completed` once registered with the NVLink fabric.
    GpuFabricState = "gpu.fabric_state", State;
    /// In lower case; `success` when healthy.
    GpuFabricStatus = "gpu.fabric_status", State;
    /// In lower case; `full` when healthy.
    GpuFabricBandwidth = "gpu.fabric_bandwidth", State;
    GpuNumaNode = "gpu.numa_node", State;
    /// The first of the nearest RDMA devices.
    GpuNearestNic = "gpu.nearest_nic", State;
    /// To the nearest NIC. From near to far: `PIX`, `PXB`, `PHB`, `NODE`, `SYS`.
    GpuNicDistance = "gpu.nic_distance", State;
    /// To every NIC: `mlx5_0=PIX,mlx5_1=SYS`.
    GpuNicDistances = "gpu.nic_distances", State;
    /// By `gpu`: `NV18` for 18 NVLinks, or a distance over PCIe.
    GpuPeerPath = "gpu.peer_path", State;
    /// By `gpu`: `OK`, or nvidia-smi's code for why not. The output does not say which ability was
    /// asked about.
    GpuP2pStatus = "gpu.p2p_status", State;

    // NVLink
    /// Without a link, all of the GPU's links.
    NvlinkUp = "nvlink.up", State;
    NvlinkSpeedGbytesS = "nvlink.speed_gbytes_s", Gauge;
    NvlinkRxBytes = "nvlink.rx_bytes", Counter;
    NvlinkTxBytes = "nvlink.tx_bytes", Counter;
    NvlinkRxPackets = "nvlink.rx_packets", Counter;
    NvlinkTxPackets = "nvlink.tx_packets", Counter;
    /// Up to Hopper, as are replay and recovery errors.
    NvlinkCrcErrors = "nvlink.crc_errors", Counter;
    NvlinkReplayErrors = "nvlink.replay_errors", Counter;
    NvlinkRecoveryErrors = "nvlink.recovery_errors", Counter;
    /// Before FEC, by link and lane. Not zero on a healthy link.
    NvlinkRawErrors = "nvlink.raw_errors", Counter;
    NvlinkRawBer = "nvlink.raw_ber", Gauge;
    /// By link and bin. Bin 0 counts clean codewords.
    NvlinkFecHistogram = "nvlink.fec_histogram", Counter;
    /// Left after FEC.
    NvlinkEffectiveErrors = "nvlink.effective_errors", Counter;
    NvlinkEffectiveBer = "nvlink.effective_ber", Gauge;
    NvlinkPlrBlocks = "nvlink.plr_blocks", Counter;
    NvlinkPlrRetries = "nvlink.plr_retries", Counter;
    /// Left after FEC and retry.
    NvlinkSymbolErrors = "nvlink.symbol_errors", Counter;
    NvlinkSymbolBer = "nvlink.symbol_ber", Gauge;
    NvlinkRecoverySucceeded = "nvlink.recovery_succeeded", Counter;
    NvlinkRecoveryFailed = "nvlink.recovery_failed", Counter;
    NvlinkRecoveryTotal = "nvlink.recovery_total", Counter;
    NvlinkRxErrors = "nvlink.rx_errors", Counter;
    /// Packets that arrived already marked as bad: another link's fault.
    NvlinkRxRemoteErrors = "nvlink.rx_remote_errors", Counter;
    NvlinkRxGeneralErrors = "nvlink.rx_general_errors", Counter;
    NvlinkMalformedPackets = "nvlink.malformed_packets", Counter;
    NvlinkBufferOverruns = "nvlink.buffer_overruns", Counter;
    NvlinkIntegrityErrors = "nvlink.integrity_errors", Counter;
    NvlinkTxDiscards = "nvlink.tx_discards", Counter;
    /// Keys that this release does not know, as `key: value; key: value`.
    NvlinkOther = "nvlink.other", State;

    // Benchmarks and NCCL
    /// Such as `all_reduce` or `RDMA_Write`.
    BenchTest = "bench.test", State;
    /// The highest rank listed, plus one.
    BenchRanks = "bench.ranks", Gauge;
    /// The hosts in the list of ranks.
    BenchHosts = "bench.hosts", Gauge;
    /// By size, out of place. Without a size, the average over all sizes.
    BenchBusbwGbytesS = "bench.busbw_gbytes_s", Gauge;
    BenchTimeUs = "bench.time_us", Gauge;
    /// Results that failed the test's own check.
    BenchWrongValues = "bench.wrong_values", Gauge;
    /// perftest's average. Without a size, at the largest one.
    BenchBandwidthGbps = "bench.bandwidth_gbps", Gauge;
    /// The bandwidth is the sum of both directions.
    BenchBidirectional = "bench.bidirectional", State;
    BenchLatencyUs = "bench.latency_us", Gauge;
    /// `IB`, `Socket`, or a plugin's name.
    NcclNetwork = "nccl.network", State;
    /// Whether any channel over the network uses GPUDirect RDMA.
    NcclGpudirect = "nccl.gpudirect", State;
    /// An `ibv_wc_status`: 12 is retries exhausted, and 5 a flush after an earlier error.
    NcclCompletionStatus = "nccl.completion_status", Event;
    /// An RDMA device's own report, such as `port error`.
    NcclPortEvent = "nccl.port_event", Event;

    // Load balancing
    /// Junos DLB: `flowlet`, `per-packet`, `assigned-flow` or `off`.
    RoutingDlb = "routing.dlb", State;
    /// Junos GLB: `helper-only`, `load-balancer-only`, `both roles` or `off`.
    RoutingGlb = "routing.glb", State;
}
