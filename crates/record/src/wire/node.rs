//! Node capture 1: what `fabric-doctor capture` writes.

use anyhow::ensure;
use basics::Seconds;
use sources::sweep::NodeCapture;

use super::prelude::*;

/// Raised when a capture can no longer be read the old way.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Node {
    /// The format's number. It comes first, so that a file is known by its opening.
    fabric_doctor_capture: u32,
    host: String,
    tool_version: String,
    window_s: f64,
    contacts: Vec<Contact>,
    captures: Vec<Capture>,
}

pub fn write_node(node: &NodeCapture) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Node {
        fabric_doctor_capture: FORMAT,
        host: node.host.clone(),
        tool_version: env!("CARGO_PKG_VERSION").to_owned(),
        window_s: node.window.0,
        contacts: node.contacts.to_wire(),
        captures: node.captures.to_wire(),
    })
}

/// The captures in a text, one after the other.
pub fn read_nodes(text: &str) -> anyhow::Result<Vec<NodeCapture>> {
    let read = |node: serde_json::Result<Node>| {
        let Node { fabric_doctor_capture: format, host, window_s, contacts, captures, .. } = node?;
        ensure!(
            format <= FORMAT,
            "it is of format {format}, and this release reads up to {FORMAT}"
        );
        let (contacts, captures) = (Stored::from_wire(contacts), Stored::from_wire(captures));
        Ok(NodeCapture { host, window: Seconds(window_s), contacts, captures })
    };
    serde_json::Deserializer::from_str(text).into_iter().map(read).collect()
}
