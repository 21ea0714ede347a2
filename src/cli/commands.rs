//! The commands to copy next, with the flags that they cannot do without.

use std::borrow::Cow;
use std::path::Path;

use super::options::RecordArgument;
use super::prelude::*;
use crate::report::Commands;

pub(super) fn for_live(
    reference: &str,
    record: &Record,
    site: &SiteOptions,
    connection: &ConnectionOptions,
) -> Commands {
    let logins = login_flags(site, connection);
    let commands = commands(reference, record, site.records.store.as_deref(), &logins);
    Commands { kubectl_flags: kubectl_flags(connection), ..commands }
}

/// For a record that was not kept.
pub(super) fn for_no_record(connection: &ConnectionOptions) -> Commands {
    Commands { kubectl_flags: kubectl_flags(connection), ..Commands::default() }
}

/// For a record of saved files, which a further reading is added to.
pub(super) fn for_saved(reference: &str, record: &Record, site: &OpeningOptions) -> Commands {
    let store = site.records.store.as_deref();
    if site.no_record { Commands::default() } else { commands(reference, record, store, &[]) }
}

pub(super) fn to_resume_watch(
    id: &str,
    site: &SiteOptions,
    connection: &ConnectionOptions,
) -> String {
    let start = [format!("fabric-doctor watch --resume {id}")].into_iter();
    let words = start.chain(flag("--store", site.records.store.as_deref()));
    words.chain(login_flags(site, connection)).collect::<Vec<_>>().join(" ")
}

fn login_flags(site: &SiteOptions, connection: &ConnectionOptions) -> Vec<String> {
    let files = [
        flag("--ssh-config", connection.ssh_config.as_deref()),
        flag("--runbooks", site.overlay.runbooks.as_deref()),
    ];
    files.into_iter().flatten().chain(cluster_flags(connection)).collect()
}

fn cluster_flags(connection: &ConnectionOptions) -> impl Iterator<Item = String> {
    let flags = connection.kubernetes_flags().into_iter();
    flags.map(|(flag, value)| format!("{flag} {}", quoted(&value)))
}

fn kubectl_flags(connection: &ConnectionOptions) -> Vec<String> {
    let chooses = |it: &String| it.starts_with("--kubeconfig ") || it.starts_with("--context ");
    cluster_flags(connection).filter(chooses).collect()
}

pub(super) fn for_stored(argument: &RecordArgument, record: &Record) -> Commands {
    commands(&argument.record, record, argument.records.store.as_deref(), &[])
}

/// The command that takes a further file into a record.
pub(super) fn to_add(file: &str, record: &str, store: Option<&Path>) -> Vec<String> {
    let start = format!("fabric-doctor analyze {file} --into {}", quoted(record));
    [start].into_iter().chain(flag("--store", store)).collect()
}

pub(super) fn saved_output_flags(record: &Record) -> &'static str {
    if record.is_a_sweep() { "--after CAPTURES" } else { "--before FILE --after FILE" }
}

fn commands(reference: &str, record: &Record, store: Option<&Path>, logins: &[String]) -> Commands {
    let command = |name: &str, words: &[&str], logins: &[String]| {
        let start = format!("fabric-doctor {name} {}", quoted(reference));
        let words = words.iter().filter(|word| !word.is_empty()).map(|word| (*word).to_owned());
        [start]
            .into_iter()
            .chain(words)
            .chain(flag("--store", store))
            .chain(logins.iter().cloned())
            .collect()
    };
    let pastes = if record.is_live() { "" } else { saved_output_flags(record) };
    // A stored command is never offered for copying either: the operator gives their own.
    let benchmark = match record.latest_diagnosis().and_then(|round| round.benchmark.as_ref()) {
        Some(run) if run.capture.file.is_some() => "--benchmark FILE",
        Some(_) => "--load \"your benchmark\"",
        None => "",
    };
    let has_traffic =
        record.latest_diagnosis().is_some_and(|round| round.evidence.traffic.is_some());
    let traffic = if has_traffic { "--traffic" } else { "" };
    Commands {
        resume: if record.is_a_sweep() {
            Vec::new()
        } else {
            command("investigate --resume", &[], logins)
        },
        retest: command(
            "retest",
            &["--change \"what you did\"", pastes, benchmark, traffic],
            logins,
        ),
        close: command("close", &["--cause \"what was wrong\""], &[]),
        export: command("export", &["--output report.html"], &[]),
        request: command("request", &[], &[]),
        kubectl_flags: Vec::new(),
    }
}

fn flag(name: &str, path: Option<&Path>) -> Option<String> {
    path.map(|path| format!("{name} {}", quoted(&path.to_string_lossy())))
}

fn quoted(text: &str) -> Cow<'_, str> {
    shlex::try_quote(text).unwrap_or(Cow::Borrowed(text))
}
