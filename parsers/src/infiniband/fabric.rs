//! Names the ports in the output of the fabric-wide tools.

use std::collections::HashMap;

use super::link;
use crate::Metric;
use crate::sheet::Sheet;
use crate::spelling::{reported, shortened};

/// One end of a link, as printed. What the tool leaves out is empty.
#[derive(Clone, Copy, Default)]
pub(super) struct End<'a> {
    pub description: &'a str,
    pub port: &'a str,
    pub guid: &'a str,
    pub lid: &'a str,
    pub is_switch: Option<bool>,
}

impl End<'_> {
    pub fn put_as_peer(&self, sheet: &mut Sheet) {
        sheet.put(Metric::PeerName, reported(self.description));
        sheet.put(Metric::PeerPort, reported(self.port));
        sheet.put(Metric::PeerGuid, link::guid(self.guid));
        sheet.put(Metric::PeerLid, link::lid(self.lid));
        sheet.put(Metric::PeerIsSwitch, self.is_switch);
    }
}

/// The GUID that first took each name.
#[derive(Default)]
pub(super) struct PortNames(HashMap<String, Option<String>>);

impl PortNames {
    /// Starts a port's readings as `DESCRIPTION/PORT`. Unmanaged switches all have the same
    /// description, so a name that another node has taken becomes `DESCRIPTION GUID/PORT`.
    pub fn open(&mut self, sheet: &mut Sheet, end: &End) {
        let guid = link::guid(end.guid);
        let description = shortened(end.description.trim());
        let name = format!("{description}/{}", end.port);
        let taken = *self.0.entry(name.clone()).or_insert_with(|| guid.clone()) != guid;
        if taken || description.is_empty() {
            let node = guid.clone().unwrap_or_else(|| format!("Lid {}", end.lid));
            sheet.on(format!("{description} {node}/{}", end.port).trim_start());
        } else {
            sheet.on(name);
        }
        sheet.put(Metric::PortGuid, guid);
        sheet.put(Metric::IbLid, link::lid(end.lid));
    }
}

/// A named group's text, or `""` if it took no part in the match.
pub(super) fn group<'a>(found: &regex::Captures<'a>, name: &str) -> &'a str {
    found.name(name).map_or("", |group| group.as_str())
}
