//! Merges the nodes' own captures, one at a time, so that memory follows the ports and not the text.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use basics::{Seconds, hinted};
use evidence::{Evidence, Gap, GapKind, Ledger, SafeName, Survey, SurveyedDevice, same_device};
use rayon::prelude::*;
use runbooks::{Role, Runbooks};

use super::node::{NodeCapture, own_survey_holds};
use super::{OnDeviceDone, shortlisted};
use crate::judge::survey_device;
use crate::saved_text;

/// A larger file is many captures, a line to each. No one capture is larger.
const LARGEST_CAPTURE: u64 = 64 << 20;

/// Where in the input some captures are.
struct Piece {
    path: PathBuf,
    name: String,
    bytes: Range<u64>,
}

/// A node's window, and how it was judged by itself.
pub type NodeSurvey = (Seconds, SurveyedDevice);

/// Two ways to read the captures in one text.
#[derive(Clone, Copy)]
pub struct NodeReader {
    pub captures: fn(&str) -> anyhow::Result<Vec<NodeCapture>>,
    /// The nodes' own surveys, if this build made them all and the text is as it was written.
    pub own_surveys: fn(&str) -> Option<Vec<NodeSurvey>>,
}

/// The survey that is being retested, and the reason why a host has no capture.
pub type ExpectedHosts<'a> = (Option<&'a Survey>, &'a dyn Fn(&str) -> String);

/// Hosts of `blank`'s question that have no capture are listed as unread, for the reason `missing` gives.
pub fn merge(
    files: &[(PathBuf, String)],
    mut blank: Evidence,
    (earlier, missing): ExpectedHosts<'_>,
    (reader, runbooks): (NodeReader, &Runbooks),
    tally: OnDeviceDone<'_>,
) -> anyhow::Result<Ledger> {
    let mut pieces = Vec::new();
    files.iter().try_for_each(|(path, name)| cut(path, name, &mut pieces))?;
    let survey = |piece: &Piece| {
        let surveyed = piece.text().and_then(|text| surveys_in(&text, reader, &blank, runbooks));
        tally(pieces.len());
        surveyed
    };
    let surveyed: Vec<_> = pieces.par_iter().map(survey).collect();

    let (mut devices, mut places) = (Vec::new(), BTreeMap::<String, &Piece>::new());
    for (piece, surveyed) in pieces.iter().zip(surveyed) {
        let nodes = surveyed.unwrap_or_else(|error| {
            devices.push(unread(&piece.name, "damaged-capture", &format!("{error:#}"), runbooks));
            Vec::new()
        });
        for (window, device) in nodes {
            if let Some(other) = places.insert(device.name.clone(), piece) {
                bail!(hinted(
                    format!("{} is in both {} and {}", device.name, other.name, piece.name),
                    "give the captures of one window at a time"
                ));
            }
            blank.question.window = blank.question.window.or(Some(window));
            devices.push(device);
        }
    }
    let is_missing = |host: &&String| {
        !places.contains_key(*host) && !places.keys().any(|name| same_device(name, host))
    };
    let absent = blank.question.swept.iter().filter(is_missing);
    devices.extend(
        absent.map(|host| unread(host, "no-capture", &missing(host), runbooks)).collect::<Vec<_>>(),
    );
    if blank.question.swept.is_empty() {
        blank.question.swept = places.keys().cloned().collect();
    }
    // Captures arrive in the order that their nodes finished.
    let asked: BTreeMap<&String, usize> = blank.question.swept.iter().zip(0..).collect();
    devices.sort_by_key(|device| asked.get(&device.name).copied().unwrap_or(usize::MAX));
    let template = blank.clone();
    let mut read_again = |host: &str| {
        let Some(piece) = places.get(host) else { return Ok(None) };
        let node = nodes_in(&piece.text()?, reader)?.into_iter().find(|node| node.host == host);
        Ok(node.map(|node| node.into_evidence(&template)))
    };
    shortlisted(blank, devices, earlier, runbooks, &mut read_again)
}

fn surveys_in(
    text: &str,
    reader: NodeReader,
    whole: &Evidence,
    runbooks: &Runbooks,
) -> anyhow::Result<Vec<NodeSurvey>> {
    let holds = |(window, device): &NodeSurvey| {
        SafeName::new(&device.name).is_ok()
            && own_survey_holds((&device.name, *window), whole, runbooks)
    };
    if let Some(own) = (reader.own_surveys)(text).filter(|own| own.iter().all(holds)) {
        return Ok(own);
    }
    let survey = |node: NodeCapture| {
        (node.window, survey_device(&Ledger::new(node.into_evidence(whole)), runbooks))
    };
    Ok(nodes_in(text, reader)?.into_iter().map(survey).collect())
}

fn nodes_in(text: &str, reader: NodeReader) -> anyhow::Result<Vec<NodeCapture>> {
    let nodes = (reader.captures)(text)?;
    for node in &nodes {
        SafeName::new(&node.host)?;
        ensure!(
            node.captures.iter().all(|capture| capture.device == node.host),
            "it holds another host's output"
        );
    }
    Ok(nodes)
}

fn unread(name: &str, key: &str, problem: &str, runbooks: &Runbooks) -> SurveyedDevice {
    let gap = Gap::worded(GapKind::Unreachable, name, key, &[("problem", &problem)], runbooks);
    SurveyedDevice {
        tray: None,
        unproven: Vec::new(),
        name: name.to_owned(),
        role: Role::Host,
        unread: Some(gap.why.clone()),
        ports: Vec::new(),
        left_out: Vec::new(),
        gpus: None,
        signs: Vec::new(),
        gaps: vec![gap],
    }
}

fn cut(path: &Path, name: &str, pieces: &mut Vec<Piece>) -> anyhow::Result<()> {
    let unreadable = || format!("cannot read {name}");
    let size = path.metadata().with_context(unreadable)?.len();
    if size <= LARGEST_CAPTURE {
        pieces.push(Piece { path: path.to_owned(), name: name.to_owned(), bytes: 0..size });
        return Ok(());
    }
    let (mut file, mut start) = (BufReader::new(File::open(path).with_context(unreadable)?), 0);
    for line in 1.. {
        let length = file.skip_until(b'\n').with_context(unreadable)? as u64;
        if length == 0 {
            break;
        }
        let (name, bytes) = (format!("{name}:{line}"), start..start + length);
        pieces.push(Piece { path: path.to_owned(), name, bytes });
        start += length;
    }
    Ok(())
}

impl Piece {
    fn text(&self) -> anyhow::Result<String> {
        let length = self.bytes.end - self.bytes.start;
        ensure!(length <= LARGEST_CAPTURE, "it is larger than any one capture");
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.bytes.start))?;
        let text =
            std::io::read_to_string(saved_text::open(file.take(length))?.take(LARGEST_CAPTURE))?;
        ensure!(!text.trim().is_empty(), "it is empty");
        Ok(text)
    }
}
