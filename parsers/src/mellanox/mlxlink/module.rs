//! The module's identity and gauges (`-m`).

use super::report::Report;
use crate::sheet::Sheet;
use crate::{Index, Metric, ModuleLimit, Reading, number, optic, spelling};

type Reader = fn(&str) -> Option<f64>;

const GAUGES: [(&str, Metric, Reader); 5] = [
    ("Temperature [C]", Metric::OpticTemperatureC, number::decimal),
    ("Voltage [mV]", Metric::OpticVoltageV, |text| Some(number::decimal(text)? / 1000.0)),
    ("Bias Current [mA]", Metric::OpticBiasMa, number::decimal),
    ("Rx Power Current [dBm]", Metric::OpticRxPowerDbm, optic::dbm),
    ("Tx Power Current [dBm]", Metric::OpticTxPowerDbm, optic::dbm),
];

pub(super) fn read(report: &Report) -> Vec<Reading> {
    let mut sheet = Sheet::default();
    let given = |key| spelling::reported(report.get(key));
    sheet.put(Metric::OpticPresent, given("Vendor Part Number").map(|_| true));
    sheet.put(Metric::OpticVendor, given("Vendor Name"));
    sheet.put(Metric::OpticPartNumber, given("Vendor Part Number"));
    sheet.put(Metric::OpticSerial, given("Vendor Serial Number"));
    sheet.put(Metric::OpticFirmware, given("FW Version"));
    let descriptions = ["Cable Type", "Cable Technology", "Compliance"];
    let medium = descriptions.into_iter().find_map(|key| optic::cable_type(report.get(key)));
    sheet.put(Metric::OpticCableType, medium);
    for (key, metric, reader) in GAUGES {
        gauge(&mut sheet, metric, reader, report.get(key));
    }
    optic::measured_only(sheet.finish())
}

/// `v0,v1 [low..high]`, where the limits are the module's alarms.
fn gauge(sheet: &mut Sheet, metric: Metric, reader: Reader, row: &str) {
    let (values, limits) = row.split_once('[').unwrap_or((row, ""));
    // A cable with no monitors prints zeros, and 0 dBm would read as good light.
    if limits.trim() == "0..0]" && values.split(',').all(|value| value.trim() == "0") {
        return;
    }
    if matches!(metric, Metric::OpticTemperatureC | Metric::OpticVoltageV) {
        sheet.put(metric, reader(values));
    } else {
        for (lane, value) in (0..=u16::MAX).zip(values.split(',')) {
            sheet.put_at(metric, Index::Lane(lane), reader(value));
        }
    }
    for (limit, value) in
        [ModuleLimit::LowAlarm, ModuleLimit::HighAlarm].into_iter().zip(limits.split(".."))
    {
        sheet.add(metric.limit(limit).zip(reader(value)).map(|(m, value)| Reading::new(m, value)));
    }
}
