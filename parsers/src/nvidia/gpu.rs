//! One GPU's figures. nvidia-smi spells each in three ways: as text, as XML and as CSV.

use crate::sheet::Sheet;
use crate::{Metric, Reading, number, spelling};

/// One value with the heading or element above it. CSV has none.
pub(super) struct Field<'a> {
    pub section: &'a str,
    pub key: &'a str,
    pub value: &'a str,
}

/// A figure's names. `section/key` must be in that section; a bare key may be anywhere.
type Names = &'static [&'static str];

const GAUGES: &[(Metric, Names)] = &[
    (Metric::GpuUtilizationPct, &["Utilization/Gpu", "gpu_util", "utilization.gpu"]),
    (Metric::GpuTemperatureC, &["GPU Current Temp", "gpu_temp", "temperature.gpu"]),
    (Metric::GpuSmClockMhz, &["Clocks/SM", "clocks/sm_clock", "clocks.current.sm", "clocks.sm"]),
    (Metric::GpuMaxSmClockMhz, &["Max Clocks/SM", "max_clocks/sm_clock", "clocks.max.sm"]),
    (Metric::PcieWidth, &["Link Width/Current", "current_link_width", "pcie.link.width.current"]),
    (Metric::PcieMaxWidth, &["Link Width/Max", "max_link_width", "pcie.link.width.max"]),
    (
        Metric::GpuPowerW,
        &["Power Draw", "Average Power Draw", "power_draw", "average_power_draw", "power.draw"],
    ),
    (
        Metric::GpuPowerLimitW,
        &[
            "Current Power Limit",
            "Power Limit",
            "current_power_limit",
            "power_limit",
            "power.limit",
        ],
    ),
];

/// The most that the GPU and its slot allow together, not the GPU's own best.
const GENERATIONS: &[(Metric, Names)] = &[
    (
        Metric::PcieSpeedGts,
        &["PCIe Generation/Current", "current_link_gen", "pcie.link.gen.current"],
    ),
    (Metric::PcieMaxSpeedGts, &["PCIe Generation/Max", "max_link_gen", "pcie.link.gen.max"]),
];

const COUNTERS: &[(Metric, Names)] = &[
    (Metric::PcieReplays, &["Replays Since Reset", "replay_counter"]),
    (
        Metric::GpuPowerCapUs,
        &["SW Power Capping", "counters_sw_power_cap", "counters.sw_power_cap"],
    ),
    (
        Metric::GpuSwThermalSlowdownUs,
        &["SW Thermal Slowdown", "counters_sw_therm_slowdown", "counters.sw_thermal_slowdown"],
    ),
    (
        Metric::GpuHwThermalSlowdownUs,
        &["HW Thermal Slowdown", "counters_hw_therm_slowdown", "counters.hw_thermal_slowdown"],
    ),
    (
        Metric::GpuPowerBrakeUs,
        &["HW Power Braking", "counters_hw_power_brake", "counters.hw_power_brake_slowdown"],
    ),
];

const STATES: &[(Metric, Names)] = &[
    (Metric::GpuRecoveryAction, &["GPU Recovery Action", "gpu_recovery_action"]),
    (Metric::GpuFabricState, &["fabric/state", "fabric.state"]),
    (Metric::GpuFabricStatus, &["fabric/status", "fabric.status"]),
    (Metric::GpuFabricBandwidth, &["health/bandwidth", "fabric.health.bandwidth"]),
];

/// The elements are from real XML. That text spells them with blanks is unverified.
const FABRIC_TROUBLES: [Names; 4] = [
    &["Route Unhealthy", "route_unhealthy"],
    &["Incorrect Configuration", "incorrect_configuration"],
    &["Route Recovery in progress", "route_recovery_in_progress"],
    &["Access Timeout Recovery", "access_timeout_recovery"],
];

/// Why the clocks are held down: the reason's bit in NVML's mask, and its names.
struct Reason(u64, Names);

const IDLE: Reason = Reason(0x1, &["Idle", "gpu_idle"]);
const POWER_CAP: Reason = Reason(0x4, &["SW Power Cap", "sw_power_cap"]);
const HW_SLOWDOWN: Reason = Reason(0x8, &["HW Slowdown", "hw_slowdown"]);
const SW_THERMAL: Reason = Reason(0x20, &["SW Thermal Slowdown", "sw_thermal_slowdown"]);
const HW_THERMAL: Reason = Reason(0x40, &["HW Thermal Slowdown", "hw_thermal_slowdown"]);
const POWER_BRAKE: Reason = Reason(0x80, &["HW Power Brake Slowdown", "hw_power_brake_slowdown"]);

pub(super) struct Gpu<'a>(Vec<Field<'a>>);

impl<'a> Gpu<'a> {
    pub fn new(fields: impl IntoIterator<Item = Field<'a>>) -> Self {
        // "Throttle" reasons became "event" reasons in driver 535, so the prefix is dropped.
        let prefix = regex!(r"^clocks_(?:throttle|event)_reasons?[._]");
        let shorten = |field: Field<'a>| {
            let rest = prefix.find(field.key).and_then(|found| field.key.get(found.end()..));
            Field { key: rest.unwrap_or(field.key), ..field }
        };
        Self(fields.into_iter().map(shorten).collect())
    }

    fn values(&self, names: Names) -> impl Iterator<Item = &'a str> {
        let is_named = |field: &Field, name: &str| {
            let (section, key) = name.split_once('/').unwrap_or((field.section, name));
            key.eq_ignore_ascii_case(field.key) && section.eq_ignore_ascii_case(field.section)
        };
        let found =
            self.0.iter().filter(move |field| names.iter().any(|name| is_named(field, name)));
        found.map(|field| field.value)
    }

    /// The first value under any of these names, if the driver gave one.
    pub fn get(&self, names: Names) -> Option<&'a str> {
        let absent = regex!(r"^\[|^(Unknown Error|Insufficient Permissions|Not Supported)");
        spelling::reported(self.values(names).next()?).filter(|value| !absent.is_match(value))
    }

    pub fn read(&self, sheet: &mut Sheet) {
        sheet.put(Metric::DeviceModel, self.get(&["Product Name", "product_name", "name"]));
        sheet.put(Metric::DeviceFirmware, self.get(&["VBIOS Version", "vbios_version"]));
        for &(metric, names) in GAUGES {
            sheet.put(metric, self.get(names).and_then(number::decimal));
        }
        for &(metric, names) in GENERATIONS {
            sheet.put(metric, self.get(names).and_then(transfer_rate));
        }
        // In text, a reason's flag and its counter share one key.
        for &(metric, names) in COUNTERS {
            sheet.put(metric, self.values(names).find_map(number::count));
        }
        for &(metric, names) in STATES {
            sheet.put(metric, self.get(names).map(str::to_lowercase));
        }
        self.read_position(sheet);
        sheet.put(Metric::GpuFabricHealth, self.fabric_health());
        sheet.put(Metric::GpuIdle, self.is_active(&IDLE));
        sheet.put(Metric::GpuPowerCap, self.is_active(&POWER_CAP));
        sheet.put(Metric::GpuHwSlowdown, self.is_active(&HW_SLOWDOWN));
        sheet.put(Metric::GpuPowerBrake, self.is_active(&POWER_BRAKE));
        sheet.put(
            Metric::GpuThermalSlowdown,
            self.is_active(&SW_THERMAL).max(self.is_active(&HW_THERMAL)),
        );
        sheet.put(Metric::GpuEccUncorrected, self.uncorrected_ecc());
        let remap = self.get(&[
            "Remapping Failure Occurred",
            "remapped_row_failure",
            "remapped_rows.failure",
        ]);
        let failed = |value| spelling::flag(value).or(number::count(value).map(|count| count > 0));
        sheet.put(Metric::GpuRowRemapFailed, remap.and_then(failed));
    }

    /// The driver's version, without the notice that driver 610 puts after it.
    pub fn driver(&self) -> Option<&'a str> {
        self.get(&["Driver Version", "driver_version"])?.split_whitespace().next()
    }

    /// A host with its own switches has a UUID of zeros, and may have a blank chassis.
    fn read_position(&self, sheet: &mut Sheet) {
        let is_set = |text: &&str| text.contains(|c: char| c.is_alphanumeric() && c != '0');
        let uuid = self.get(&["ClusterUUID", "fabric.clusterUuid", "fabric.cluster_uuid"]);
        sheet.put(Metric::GpuClusterUuid, uuid.filter(is_set));
        let chassis = self.get(&[
            "Chassis Serial Number",
            "chassis_serial_number",
            "platform.chassis_serial_number",
        ]);
        sheet.put(Metric::GpuChassisSerial, chassis.filter(is_set));
        let numbers: [(Metric, Names); 3] = [
            (Metric::GpuCliqueId, &["CliqueId", "fabric.cliqueId", "fabric.clique_id"]),
            (Metric::GpuSlotNumber, &["Slot Number", "slot_number", "platform.slot_number"]),
            (Metric::GpuTrayIndex, &["Tray Index", "tray_index", "platform.tray_index"]),
        ];
        for (metric, names) in numbers {
            sheet.put(metric, self.get(names).and_then(number::count));
        }
    }

    /// The first thing that the fabric's health report finds wrong, or else its summary.
    fn fabric_health(&self) -> Option<String> {
        let is_wrong = |value: &&str| !["False", "None"].contains(value);
        let detail = FABRIC_TROUBLES.iter().find_map(|names| {
            let value = self.get(names).filter(is_wrong)?;
            Some(format!("{}: {value}", names[0]))
        });
        let summary = self.get(&["health/summary", "fabric.health.summary"]);
        detail.or(summary.map(str::to_owned)).map(|health| health.to_lowercase())
    }

    fn is_active(&self, &Reason(bit, names): &Reason) -> Option<bool> {
        let flag = self.values(names).find_map(|value| match value {
            "Active" => Some(true),
            "Not Active" => Some(false),
            _ => None,
        });
        flag.or_else(|| Some(number::hex(self.get(&["active"])?)? & bit != 0))
    }

    /// Up to Volta there is a total, and the volatile one comes first. Later GPUs list each memory.
    fn uncorrected_ecc(&self) -> Option<u64> {
        let total = self.get(&[
            "ecc.errors.uncorrected.volatile.total",
            "Double Bit/Total",
            "double_bit/total",
        ]);
        let parts = self.0.iter().filter(|field| {
            field.section.eq_ignore_ascii_case("volatile") && field.key.contains("ncorrectable")
        });
        let counts = parts.filter_map(|field| number::count(field.value));
        total.and_then(number::count).or_else(|| number::sum(counts.map(Some)))
    }
}

fn transfer_rate(generation: &str) -> Option<f64> {
    let index = usize::from(number::index(generation)?).checked_sub(1)?;
    [2.5, 5.0, 8.0, 16.0, 32.0, 64.0].get(index).copied()
}

/// The GPUs that nvidia-smi could not open, where it went on to report the others.
pub(super) fn unreachable(text: &str) -> impl Iterator<Item = Reading> {
    let line = regex!(
        r"Unable to determine the device handle for (?:GPU|gpu) ?(?:[0-9]+: )?([[:xdigit:]:]+\.[0-7]): *(.+)"
    );
    line.captures_iter(text).map(|found| {
        let (_, [address, reason]) = found.extract();
        Reading::new(Metric::GpuUnreachable, reason.trim()).on(address)
    })
}
