//! The read-only commands to ask a switch's owner for.

use anyhow::bail;
use basics::{distinct, hinted};
use diagnose::Assessment;
use diagnose::topology::LinkRole;
use evidence::{Place, SafeName};
use runbooks::{Platform, Role, Runbooks, When};
use serde::Serialize;

use crate::paste::catalogue::{self, Asked};

/// What to run on one switch, if it has one OS.
#[derive(Debug, Serialize)]
pub struct Request {
    pub device: String,
    pub ports: Vec<String>,
    pub os: String,
    /// Run at both ends of the window.
    pub twice: Vec<String>,
    pub once: Vec<String>,
}

/// For the far end of the faulty links, or of all if none is. `named` replaces those. Where the OS
/// is not known, there is a request for each that spells its ports so.
pub fn requests(
    diagnosis: &Assessment,
    named: Option<Place>,
    os: Option<&str>,
    runbooks: &Runbooks,
) -> anyhow::Result<Vec<Request>> {
    let suspects = diagnosis.suspects();
    let links = diagnosis.links.iter().filter(|link| {
        link.part == LinkRole::Subject
            && (suspects.is_empty() || suspects.contains(&link.near.place()))
    });
    let switch_ends = links.filter_map(|link| {
        link.far.as_ref().or(Some(&link.near).filter(|near| near.role == Some(Role::Switch)))
    });
    let mut ends: Vec<(Place, Option<&str>)> = match named {
        Some(place) => vec![(place, None)],
        None => switch_ends
            .filter(|end| end.role != Some(Role::Host))
            .map(|end| (end.place(), end.platform.as_deref()))
            .collect(),
    };
    if ends.is_empty() {
        bail!(hinted(
            "nothing in the record names the switch and its port",
            "give them with --switch and --switch-port"
        ));
    }
    let switches =
        || runbooks.platforms.iter().filter(|(_, platform)| platform.role == Role::Switch);
    if let Some(os) = os.filter(|os| !switches().any(|(name, _)| name == *os)) {
        let known: Vec<&str> = switches().map(|(name, _)| name.as_str()).collect();
        bail!(hinted(
            format!("{os:?} is no switch OS that this release knows"),
            format!("give one of {}", known.join(", "))
        ));
    }
    ends.sort_by(|a, b| a.0.device.cmp(&b.0.device));
    let mut requests = Vec::new();
    for ends in ends.chunk_by(|a, b| a.0.device == b.0.device) {
        let [(first, title), ..] = ends else { continue };
        let ports: Vec<String> = ends.iter().map(|(place, _)| place.port.clone()).collect();
        if let Some(problem) = ports.iter().find_map(|port| SafeName::new(port).err()) {
            bail!(hinted(format!("{problem}"), "name the port with --switch and --switch-port"));
        }
        let is_likely = |(name, platform): &(&String, &Platform)| match (os, title) {
            (Some(os), _) => **name == os,
            (None, Some(title)) => platform.title == *title,
            (None, None) => platform.port_names.as_ref().is_some_and(|it| it.is_match(&first.port)),
        };
        let known = requests.len();
        requests.extend(
            switches()
                .filter(is_likely)
                .map(|(_, platform)| request(&first.device, &ports, platform)),
        );
        if requests.len() == known {
            bail!(hinted(
                format!("the name of {first} does not tell which OS the switch runs"),
                "name it with --os"
            ));
        }
    }
    Ok(requests)
}

fn request(device: &str, ports: &[String], platform: &Platform) -> Request {
    let commands = |stages: &[When]| {
        let asked = ports.iter().map(|port| Asked { interface: Some(port), ..Asked::default() });
        let for_port =
            |port| stages.iter().flat_map(move |stage| catalogue::commands(platform, *stage, port));
        distinct(asked.flat_map(for_port))
    };
    let mut twice = commands(&[When::Twice]);
    twice.splice(..0, catalogue::clock_of(platform).map(str::to_owned));
    Request {
        device: device.to_owned(),
        ports: ports.to_vec(),
        os: platform.title.clone(),
        twice,
        once: commands(&[When::Settings, When::Suspects]),
    }
}
