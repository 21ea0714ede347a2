//! NCCL Inspector's JSON: one object for each collective that a rank finished.

use std::borrow::Cow;

use serde::Deserialize;

use super::lines::LONGEST_LINE;

#[derive(Deserialize)]
pub(super) struct InspectorRecord<'a> {
    #[serde(borrow)]
    pub header: Header<'a>,
    #[serde(borrow)]
    pub metadata: Metadata<'a>,
    /// Absent for a point-to-point transfer.
    #[serde(borrow)]
    pub coll_perf: Option<Collective<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Header<'a> {
    /// The communicator's hash, the same on all of its ranks.
    #[serde(borrow)]
    pub id: Cow<'a, str>,
    pub rank: u32,
    pub n_ranks: u32,
    pub nnodes: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Metadata<'a> {
    #[serde(borrow)]
    pub hostname: Cow<'a, str>,
    #[serde(default)]
    pub pid: u32,
    /// When the record was written, which is some time after the collective.
    pub dump_timestamp_us: Option<i64>,
}

#[derive(Deserialize)]
pub(super) struct Collective<'a> {
    #[serde(borrow, rename = "coll")]
    pub kind: Cow<'a, str>,
    #[serde(rename = "coll_msg_size_bytes")]
    pub size_bytes: u64,
    #[serde(rename = "coll_exec_time_us")]
    pub time_us: f64,
    #[serde(rename = "coll_busbw_gbs")]
    pub busbw_gbytes_s: Option<f64>,
}

/// Finds the records in a file: one a line as Inspector writes them, or indented by `jq`.
#[derive(Default)]
pub(super) struct Records {
    /// An indented object so far, and the indentation of the brace that will close it.
    open: Option<(String, usize)>,
    pub damaged: u64,
}

impl Records {
    /// Whether the line was JSON, and so is of no use to another reader.
    pub fn read(&mut self, line: &str, mut visit: impl FnMut(&InspectorRecord)) -> bool {
        let text = line.trim_start();
        let indentation = line.len() - text.len();
        if let Some((mut object, opened_at)) = self.open.take()
            && text.starts_with(['"', '{', '}', '[', ']'])
            && object.len() < LONGEST_LINE
        {
            object.push_str(text);
            if indentation == opened_at && text.starts_with('}') {
                self.parse(&object, &mut visit);
            } else {
                self.open = Some((object, opened_at));
            }
            return true;
        }
        if text.trim_end() == "{" {
            self.open = Some((text.to_owned(), indentation));
            return true;
        }
        text.starts_with('{') && self.parse(text, &mut visit)
    }

    fn parse(&mut self, text: &str, visit: &mut impl FnMut(&InspectorRecord)) -> bool {
        let mut found = false;
        for record in
            serde_json::Deserializer::from_str(text.trim_end().trim_end_matches(',')).into_iter()
        {
            match record {
                Ok(record) => {
                    visit(&record);
                    found = true;
                }
                Err(_) => self.damaged += u64::from(text.contains("\"n_ranks\"")),
            }
        }
        found
    }
}
