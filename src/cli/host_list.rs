//! `--hosts` and `--hosts-file`.

use evidence::hostlist;
use sources::site;

use super::prelude::*;

#[derive(Args)]
pub(super) struct HostList {
    /// The hosts, in Slurm's short form or with commas between them
    #[arg(long, value_name = "LIST")]
    hosts: Vec<String>,
    /// A file of hosts or lists. Comments, and words such as slots=8, are passed over
    #[arg(long, value_name = "FILE")]
    hosts_file: Option<PathBuf>,
}

impl HostList {
    pub fn names(&self) -> Result<Vec<String>> {
        let mut lists: Vec<(String, String)> =
            self.hosts.iter().map(|list| ("--hosts".to_owned(), list.clone())).collect();
        if let Some(path) = &self.hosts_file {
            let text = site::read_for_toml(path).map_err(Error::in_usage)?;
            // An MPI host file has `slots=8` after each name.
            let words = |line: &str| {
                let words = line.split('#').next().unwrap_or_default().split_whitespace();
                words.take_while(|word| !word.contains('=')).collect::<Vec<_>>().join(",")
            };
            let lines = (1..)
                .zip(text.lines())
                .map(|(number, line)| (format!("{}, line {number}", path.display()), words(line)));
            lists.extend(lines.filter(|(_, list)| !list.is_empty()));
            if lists.is_empty() {
                return Err(Error::usage(format!("{} names no host", path.display())));
            }
        }
        let expand = |(place, list): (String, String)| {
            hostlist::expand(&list).map_err(|problem| Error::usage(format!("{place}: {problem}")))
        };
        Ok(basics::distinct(lists.into_iter().map(expand).collect::<Result<Vec<_>>>()?.concat()))
    }
}
