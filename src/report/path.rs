//! The mapped links, for the operator to check before the window starts.

use basics::counted;
use diagnose::topology::LinkRole;
use diagnose::{Assessment, LinkSummary};
use evidence::{Place, hostlist};

use super::Screen;

pub fn path(screen: &mut Screen, assessment: &Assessment) {
    let name = port_namer(assessment);
    screen.table(
        &["port", "netdev", "link", "MTU", "far end", ""],
        4,
        assessment
            .links
            .iter()
            .filter(|link| link.part != LinkRole::Path)
            .map(|link| row(link, name(&link.near.place()))),
    );
    let on_paths = assessment.links.iter().filter(|link| link.part == LinkRole::Path);
    if on_paths.clone().next().is_some() {
        let switches = hostlist::compress(on_paths.clone().map(|link| link.near.device.as_str()));
        screen.labelled(
            "Followed",
            &format!("{} of {switches}", counted(on_paths.count(), "more link")),
        );
    }
    let left_out = super::left_out::in_words(assessment, None);
    if !left_out.is_empty() {
        screen.labelled("Left out", &left_out.join(", "));
    }
}

/// Names a port with its device, unless all that were mapped are of one device.
pub fn port_namer(assessment: &Assessment) -> fn(&Place) -> String {
    let mapped = assessment.links.iter().filter(|link| link.part != LinkRole::Path);
    let mut devices = mapped.map(|link| &link.near.device);
    let first = devices.next();
    if devices.all(|device| Some(device) == first) {
        |place| place.port.clone()
    } else {
        Place::to_string
    }
}

fn row(link: &LinkSummary, name: String) -> Vec<String> {
    let near = &link.near;
    let fec = near.fec.or(link.far.as_ref().and_then(|far| far.fec));
    let state = [
        near.speed_gbps.map(|speed| speed.to_string()),
        near.width.map(|width| format!("x{width}")),
        fec.map(|fec| fec.to_string()),
    ];
    let far = link.far.as_ref().zip(link.far_known_from).map(|(far, source)| {
        let unread = if far.read || link.part != LinkRole::Subject { "" } else { ", not read" };
        format!("{} ({source}{unread})", far.place())
    });
    vec![
        name,
        near.netdev.clone().unwrap_or_default(),
        if near.up == Some(false) {
            "down".to_owned()
        } else {
            state.into_iter().flatten().collect::<Vec<_>>().join(" ")
        },
        near.mtu.map(|mtu| mtu.to_string()).unwrap_or_default(),
        far.unwrap_or_else(|| "unknown".to_owned()),
        match link.part {
            LinkRole::Subject | LinkRole::Path => "",
            LinkRole::Control => "control",
            LinkRole::Baseline => "baseline",
        }
        .to_owned(),
    ]
}
