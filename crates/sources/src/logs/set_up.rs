//! Errors of the RDMA stack, by the patterns of `runbooks/rdma-errors.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use evidence::job::{CauseKind, JobCause};
use regex::Regex;
use runbooks::{RdmaError, Runbooks};

use super::bounded::Bounded;
use super::lines::quote;

/// Most lines fit no pattern, which one pass shows.
static ANY: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = errors().iter().flat_map(|it| it.lines.iter().chain(&it.unless));
    let unnamed = |pattern: &runbooks::Pattern| {
        pattern.as_str().replace("?<host>", "?:").replace("?<nic>", "?:")
    };
    Regex::new(&patterns.map(unnamed).collect::<Vec<_>>().join("|"))
        .expect("each is valid, as a test shows")
});

fn errors() -> &'static [RdmaError] {
    &Runbooks::built_in().rdma_errors
}

#[derive(Default)]
struct Seen {
    first_words: String,
    /// The host and the NIC that each line points to.
    places: Bounded<(Option<String>, Option<String>), (), 4096>,
}

#[derive(Default)]
pub(super) struct SetUp {
    seen: BTreeMap<usize, Seen>,
    refuted: BTreeSet<usize>,
}

impl SetUp {
    /// Whether the line is such an error. `host` is the one that wrote it, where that is known.
    pub fn note(&mut self, line: &str, host: Option<&str>) -> bool {
        if !ANY.is_match(line) {
            return false;
        }
        let errors = || errors().iter().enumerate();
        self.refuted.extend(
            errors()
                .filter(|(_, it)| it.unless.as_ref().is_some_and(|it| it.is_match(line)))
                .map(|it| it.0),
        );
        let fitting = errors()
            .find_map(|(at, it)| Some((at, it, it.lines.iter().find_map(|it| it.captures(line))?)));
        let Some((position, error, found)) = fitting else { return false };
        let seen = self
            .seen
            .entry(position)
            .or_insert_with(|| Seen { first_words: quote(&found[0]), ..Seen::default() });
        let part = |name| found.name(name).map(|it| quote(it.as_str()));
        let host =
            part("host").or_else(|| host.filter(|_| !error.is_a_transfer).map(str::to_owned));
        seen.places.entry((host, part("nic")));
        true
    }

    /// A job on one host needs no RDMA.
    pub fn causes(&self, hosts: usize) -> Vec<JobCause> {
        let cause = |(position, seen): (&usize, &Seen)| {
            let error = &errors()[*position];
            let kind =
                if error.is_a_transfer { CauseKind::FailedTransfers } else { CauseKind::SetUp };
            let nics = basics::distinct(seen.places.keys().map(|it| it.1.clone()));
            let cause = JobCause {
                hosts: basics::distinct(seen.places.keys().filter_map(|it| it.0.clone())),
                nic: if let [nic] = &nics[..] { nic.clone() } else { None },
                quote: Some(seen.first_words.clone()),
                ..JobCause::new(kind, [], error.id.clone())
            };
            (!(self.refuted.contains(position) || error.across_hosts && hosts == 1))
                .then_some(cause)
        };
        self.seen.iter().filter_map(cause).collect()
    }
}
