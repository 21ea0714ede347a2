//! Which signs a site's Prometheus records.

use sources::history::{Recorded, RecordedSign};

use super::Screen;

pub fn recorded(screen: &mut Screen, found: &Recorded) {
    let (given, missing): (Vec<&RecordedSign>, Vec<_>) =
        found.signs.iter().partition(|it| !it.exporters.is_empty());
    let what = |sign: &RecordedSign| match sign.layer.as_deref() {
        Some("ethernet") => format!("{} (RoCE)", sign.what),
        _ => sign.what.clone(),
    };
    if given.is_empty() {
        screen.paragraph("Prometheus has none of the series that this release reads. If the site has its own names, or its own label for a host, give them with --runbooks.");
    } else {
        screen.table(
            &["recorded", "by"],
            0,
            given.iter().map(|it| vec![what(it), it.exporters.join(", ")]),
        );
    }
    if !missing.is_empty() {
        screen.blank();
        screen.table(
            &["not recorded", "to add it"],
            0,
            missing.iter().map(|it| vec![what(it), it.how.clone()]),
        );
    }
}
