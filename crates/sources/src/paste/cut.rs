//! A text that ends in a number, with no newline after it, may have been cut inside that number.

use evidence::{self, Origin};
use fabric_doctor_parsers::{Kind, Metric, Reading, parse, regex};

use super::output::PastedOutput;

/// Notes the readings that one more digit would change. `text` is that of the whole file.
pub(super) fn note_open_end(output: &mut PastedOutput, text: &str) {
    let (stdout, command) = (output.capture.stdout.trim_end(), &output.capture.command);
    let number = regex!(r"[0-9]([,.]|[eE][-+]?)?$");
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    let is_open = number.find(last_line).is_some_and(|end| stdout.ends_with(end.as_str()));
    if !is_open || output.lines().last != text.lines().count() {
        return;
    }
    let hint = Some(command.as_str()).filter(|command| !command.is_empty());
    let Ok(longer) = parse(&format!("{stdout}0\n"), hint) else { return };
    let pairs = output.readings().iter().zip(&longer.readings);
    let cut: Vec<String> = pairs
        .filter(|(own, longer)| could_be(own, longer))
        .map(|it| Origin::name_of(it.0))
        .collect();
    if let Some(origin) = output.capture.origin.as_mut().filter(|_| !cut.is_empty()) {
        origin.may_be_cut = cut;
        output.report = evidence::read(&output.capture);
    }
}

/// Whether the reading with one more digit is another, and one that a device could give.
fn could_be(own: &Reading, longer: &Reading) -> bool {
    let Some((figure, other)) = own.value.as_number().zip(longer.value.as_number()) else {
        return false;
    };
    let most = match own.metric {
        Metric::LinkWidth | Metric::LinkMaxWidth | Metric::PcieWidth | Metric::PcieMaxWidth => 16.0,
        Metric::PcieSpeedGts | Metric::PcieMaxSpeedGts => 128.0,
        Metric::LinkSpeedGbps => 999.0,
        Metric::LinkMtu | Metric::RdmaMtu => 9999.0,
        metric if metric.name().ends_with("_c") => 150.0,
        metric if metric.name().ends_with("_mhz") => 9999.0,
        _ => f64::MAX,
    };
    // No error ratio that is worth telling from 0 has such an exponent.
    let is_plausible = other <= most && other.abs() >= 1e-30;
    (own.metric, own.index) == (longer.metric, longer.index)
        && (figure - other).abs() > 0.0
        && is_plausible
}

/// Lifts the doubt from counts that the other reading shows to be whole.
pub(super) fn settle(outputs: &mut [PastedOutput], [first, last]: [usize; 2]) {
    let (earlier, later) = (&outputs[first], &outputs[last]);
    if earlier.may_be_cut().is_empty() && later.may_be_cut().is_empty() {
        return;
    }
    let is_cut = |output: &PastedOutput, reading: &Reading| output.capture.may_have_cut(reading);
    let mut whole = Vec::new();
    for (output, other) in [(earlier, later), (later, earlier)] {
        for reading in output.counters().filter(|reading| is_cut(output, reading)) {
            let name = Origin::name_of(reading);
            let count_in = |output: &PastedOutput| {
                output.counters().find(|it| Origin::name_of(it) == name)?.value.as_count()
            };
            let Some((then, now)) = count_in(earlier).zip(count_in(later)) else { continue };
            let is_whole = if is_cut(other, reading) {
                // Two texts that end at the same counter were saved so, and not cut.
                now >= then
            } else if std::ptr::eq(output, earlier) {
                (then..then.saturating_mul(10)).contains(&now)
            } else {
                // Cut, it would have had to grow tenfold, and then to begin as it did before.
                (now == then && now >= 10) || (then >= 1000 && now >= then && now / 2 < then)
            };
            whole.extend(is_whole.then_some(name));
        }
    }
    for position in [first, last] {
        let output = &mut outputs[position];
        let Some(origin) = &mut output.capture.origin else { continue };
        origin.may_be_cut.retain(|name| !whole.contains(name));
        output.is_left_open = !origin.may_be_cut.is_empty();
    }
}

/// Whether its last line leaves something unknown that an all-clear would need.
pub(super) fn leaves_a_doubt(output: &PastedOutput) -> bool {
    let is_a_total = |name: &String| {
        let mut metrics = name.split(' ').filter_map(Metric::named);
        metrics.any(|metric| metric.kind() == Kind::Counter)
    };
    output.is_left_open || !output.may_be_cut().iter().all(is_a_total)
}
