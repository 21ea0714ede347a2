//! Node capture 1: what `fabric-doctor capture` writes.

use anyhow::ensure;
use basics::Seconds;
use sha2::{Digest, Sha256};
use sources::sweep::{NodeCapture, NodeReader, NodeSurvey};

use super::prelude::*;

/// Raised when a capture can no longer be read the old way.
const FORMAT: u32 = 1;

/// Opens a capture's last field, which is the digest of the text before it.
const DIGEST_FIELD: &str = r#","sha256":""#;

pub const NODE_READER: NodeReader = NodeReader { captures: read_nodes, own_surveys };

#[derive(Serialize, Deserialize)]
struct Node {
    /// The format's number. It comes first, so that a file is known by its opening.
    fabric_doctor_capture: u32,
    host: String,
    tool_version: String,
    window_s: f64,
    contacts: Vec<Contact>,
    captures: Vec<Capture>,
    #[serde(skip_deserializing)]
    survey: Option<SurveyedDevice>,
}

/// A capture, less its raw output.
#[derive(Deserialize)]
struct Surveyed {
    tool_version: String,
    window_s: f64,
    survey: SurveyedDevice,
}

pub fn write_node(node: &NodeCapture) -> serde_json::Result<Vec<u8>> {
    let mut json = serde_json::to_vec(&Node {
        fabric_doctor_capture: FORMAT,
        host: node.host.clone(),
        tool_version: THIS_RELEASE.to_owned(),
        window_s: node.window.0,
        contacts: node.contacts.to_wire(),
        captures: node.captures.to_wire(),
        survey: Some(node.own_survey().to_wire()),
    })?;
    json.pop();
    let digest = hex::encode(Sha256::digest(&json));
    json.extend(format!("{DIGEST_FIELD}{digest}\"}}").bytes());
    Ok(json)
}

fn own_surveys(text: &str) -> Option<Vec<NodeSurvey>> {
    let read = |line: &str| {
        let (before, digest) = line.strip_suffix("\"}")?.rsplit_once(DIGEST_FIELD)?;
        let Surveyed { tool_version, window_s, survey } = serde_json::from_str(line).ok()?;
        (tool_version == THIS_RELEASE && hex::encode(Sha256::digest(before)) == digest)
            .then(|| (Seconds(window_s), Stored::from_wire(survey)))
    };
    text.lines().map(read).collect()
}

/// The captures in a text, one after the other.
fn read_nodes(text: &str) -> anyhow::Result<Vec<NodeCapture>> {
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
