//! The links and optics that are getting worse, a line each.

use std::io::{self, Write};

use basics::{Ber, Dbm, Seconds, counted};
use record::trend::{Quantity, Trend};

use super::{Screen, spreadsheet};

/// The heights that a terminal has, and how many of them fit in a row.
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MOST_BARS: usize = 12;

/// Higher is worse.
fn sparkline(trend: &Trend) -> String {
    let values = trend.values.iter().rev().step_by(trend.values.len().div_ceil(MOST_BARS)).rev();
    let levels: Vec<f64> = values.map(|value| trend.quantity.badness(*value)).collect();
    let (low, high) =
        levels.iter().fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(*it), high.max(*it)));
    let bar = |level: &f64| {
        BARS.iter()
            .zip(1..)
            .find(|(_, step)| (level - low) * 8.0 <= (high - low) * f64::from(*step))
    };
    levels.iter().map(|level| bar(level).map_or('█', |it| *it.0)).collect()
}

fn change(trend: &Trend) -> String {
    let [first, last] =
        [trend.values.first(), trend.values.last()].map(|it| it.copied().unwrap_or_default());
    let what = match trend.quantity {
        Quantity::RawBer => format!("raw BER {} to {}", Ber(first), Ber(last)),
        Quantity::LightDbm => format!("light {} to {}", Dbm(first), Dbm(last)),
        Quantity::TemperatureC => format!("module {first:.0} C to {last:.0} C"),
        Quantity::FlapsADay => format!("flaps a day {first:.1} to {last:.1}"),
    };
    format!("{what} in {}", Seconds((trend.to - trend.from).as_seconds_f64().round()))
}

pub fn trends(screen: &mut Screen, trends: &[Trend], compared: usize) {
    if compared == 0 {
        return screen.paragraph("No link has been read twice yet. Sweep the hosts on several days, or give --prometheus.");
    }
    if trends.is_empty() {
        return screen.paragraph(&format!(
            "Nothing is getting worse among {} with two readings or more.",
            counted(compared, "link end")
        ));
    }
    let row = |trend: &Trend| {
        let serial = trend.serial.as_ref().map(|it| format!(", optic {it}")).unwrap_or_default();
        let moved =
            trend.earlier_places.last().map(|it| format!(", earlier in {it}")).unwrap_or_default();
        let sureness = format!("{} ({})", trend.sureness, trend.readings);
        vec![
            format!("{} {}", trend.device, trend.port),
            sparkline(trend),
            sureness,
            format!("{}{serial}{moved}", change(trend)),
        ]
    };
    screen.table(&["port", "trend", "how sure", "change"], 3, trends.iter().map(row));
    screen.blank();
    screen.paragraph(&format!(
        "Worst first, of {}. Readings in a random order would look as steady less than 1 time in 100 (sure), or 1 in 20 (likely); their number is in brackets. A trend is no fault, and gives no date of failure.",
        counted(compared, "link end")
    ));
}

pub fn trends_as_csv(trends: &[Trend], out: &mut dyn Write) -> io::Result<()> {
    let header = [
        "device",
        "port",
        "serial",
        "part_number",
        "earlier_places",
        "quantity",
        "first",
        "last",
        "from",
        "to",
        "readings",
        "sureness",
        "chance",
    ];
    let row = |trend: &Trend| {
        let figure = |value: Option<&f64>| {
            value
                .map(|it| {
                    if trend.quantity == Quantity::RawBer {
                        format!("{it:.2e}")
                    } else {
                        format!("{it:.2}")
                    }
                })
                .unwrap_or_default()
        };
        [
            trend.device.clone(),
            trend.port.clone(),
            trend.serial.clone().unwrap_or_default(),
            trend.part_number.clone().unwrap_or_default(),
            trend.earlier_places.join(", "),
            trend.quantity.to_string(),
            figure(trend.values.first()),
            figure(trend.values.last()),
            trend.from.format("%FT%TZ").to_string(),
            trend.to.format("%FT%TZ").to_string(),
            trend.readings.to_string(),
            trend.sureness.to_string(),
            format!("{:.2e}", trend.chance),
        ]
    };
    spreadsheet::sheet(header, trends.iter().map(row), out)
}
