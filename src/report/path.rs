//! The mapped links, for the operator to check before the window starts.

use super::Screen;
use crate::diagnose::{Assessment, LinkSummary};
use crate::hostlist;
use crate::topology::Part;

pub fn path(screen: &mut Screen, assessment: &Assessment) {
    screen.table(
        &["port", "netdev", "link", "MTU", "far end", ""],
        4,
        assessment.links.iter().filter(|link| link.part != Part::Path).map(row),
    );
    let on_paths = assessment.links.iter().filter(|link| link.part == Part::Path);
    if on_paths.clone().next().is_some() {
        let switches = hostlist::compress(on_paths.clone().map(|link| link.near.device.as_str()));
        screen.labelled("Followed", &format!("{} more links of {switches}", on_paths.count()));
    }
    let left_out: Vec<String> = assessment
        .left_out
        .iter()
        .map(|left_out| format!("{} ({})", left_out.place.port, left_out.reason))
        .collect();
    if !left_out.is_empty() {
        screen.labelled("Left out", &left_out.join(", "));
    }
}

fn row(link: &LinkSummary) -> Vec<String> {
    let near = &link.near;
    let fec = near.fec.or(link.far.as_ref().and_then(|far| far.fec));
    let state = [
        near.speed_gbps.map(|speed| speed.to_string()),
        near.width.map(|width| format!("x{width}")),
        fec.map(|fec| fec.to_string()),
    ];
    let far = link.far.as_ref().zip(link.far_known_from).map(|(far, source)| {
        let unread = if far.read || link.part != Part::Subject { "" } else { ", not read" };
        format!("{} ({source}{unread})", far.place())
    });
    vec![
        if link.part == Part::Baseline { near.place().to_string() } else { near.port.clone() },
        near.netdev.clone().unwrap_or_default(),
        if near.up == Some(false) {
            "down".to_owned()
        } else {
            state.into_iter().flatten().collect::<Vec<_>>().join(" ")
        },
        near.mtu.map(|mtu| mtu.to_string()).unwrap_or_default(),
        far.unwrap_or_else(|| "unknown".to_owned()),
        match link.part {
            Part::Subject | Part::Path => "",
            Part::Control => "control",
            Part::Baseline => "baseline",
        }
        .to_owned(),
    ]
}
