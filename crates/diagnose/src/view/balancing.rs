//! Says how a switch spreads traffic over its uplinks.

use fabric_doctor_parsers::Metric;

use crate::view::flows::Flow;
use crate::view::subject::Subject;

pub(crate) fn in_words(uplink: Subject<'_>, group: &[&Flow]) -> String {
    let (end, runbooks) = (uplink.end, uplink.fabric.runbooks);
    let say = |key| runbooks.say(key, &[]);
    let on = |metric| end.text(metric).filter(|mode| *mode != "off");
    let globally = end.device.facts.flag(Metric::RoutingAdaptive);
    if let Some(role) = on(Metric::RoutingGlb) {
        let dlb = end.text(Metric::RoutingDlb).unwrap_or("not read");
        runbooks.say("fabric.mode-glb", &[("role", &role), ("dlb", &dlb)])
            + " "
            + &glb_conditions(uplink, group)
    } else if let Some(dlb) = on(Metric::RoutingDlb) {
        runbooks.say("fabric.mode-dlb", &[("dlb", &dlb)])
    } else if globally == Some(true) && end.flag(Metric::RoutingAdaptive) == Some(true) {
        say("fabric.mode-adaptive")
    } else if globally.is_some() || end.text(Metric::RoutingDlb).is_some() {
        say("fabric.mode-static")
    } else {
        say("fabric.mode-unread")
    }
}

/// Juniper's pages differ from one another, so a switch is never called unsupported.
fn glb_conditions(uplink: Subject<'_>, group: &[&Flow]) -> String {
    let (end, runbooks) = (uplink.end, uplink.fabric.runbooks);
    let [model, release] = [Metric::DeviceModel, Metric::DeviceOsVersion]
        .map(|metric| end.text(metric).unwrap_or("not read"));
    let documented = &runbooks.glb_models;
    let own = documented.iter().find(|known| model.to_ascii_lowercase().starts_with(&known.model));
    let to_same = |flow: &&Flow| {
        group
            .iter()
            .filter(|it| (&it.from.device, &it.to.device) == (&flow.from.device, &flow.to.device))
            .count()
    };
    let parallel = group.iter().map(to_same).max().unwrap_or(1);
    let is_new_enough = own.is_some_and(|own| release_order(release) >= release_order(&own.from));
    let is_within = is_new_enough && release.contains("EVO") && parallel == 1;
    let models: Vec<String> = documented
        .iter()
        .map(|it| format!("{} from {}", it.model.to_uppercase(), it.from))
        .collect();
    let standing =
        runbooks.say(if is_within { "fabric.glb-within" } else { "fabric.glb-outside" }, &[]);
    runbooks.say(
        "fabric.glb-conditions",
        &[
            ("models", &models.join(", ")),
            ("model", &model),
            ("release", &release),
            ("links", &parallel),
            ("standing", &standing),
        ],
    )
}

/// `23.4R2` comes before `23.4X100-D40`, which branches from it, and both before `24.2R1`.
fn release_order(release: &str) -> Option<(u32, u32, bool, u32)> {
    let mut numbers =
        release.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
    let (year, quarter, third) = (numbers.next()?, numbers.next()?, numbers.next()?);
    let is_special = release.contains('X');
    Some((year, quarter, is_special, if is_special { numbers.next()? } else { third }))
}

#[cfg(test)]
mod tests {
    use super::release_order;

    #[test]
    fn releases_are_ordered_across_both_spellings() {
        let releases = [
            "not read",
            "23.4R1.9-EVO",
            "23.4R2-S1",
            "23.4X100-D20.5",
            "23.4X100-D40.7-EVO",
            "24.4R1",
        ];
        assert!(releases.map(release_order).is_sorted_by(|a, b| a < b));
    }
}
