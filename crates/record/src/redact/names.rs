//! Stand-ins for host names, domains, accounts and serial numbers.
//!
//! Each is as long as what it replaces, since some tools' tables are read by column.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::rc::Rc;
use std::sync::LazyLock;

use evidence::is_unnamed;
use fabric_doctor_parsers::Metric;
use regex::Regex;

use super::{Reported, replace_words};
use crate::{Record, Round};

/// Default names, which identify nobody and are also words that the parsers go by.
const ORDINARY: [&str; 11] = [
    "admin",
    "cumulus",
    "host",
    "linux",
    "localhost",
    "mellanox",
    "n/a",
    "none",
    "root",
    "sonic",
    "switch",
];
/// A name this short must match in case too: the host `gpu1` is not nvidia-smi's `GPU1`.
const SHORT: usize = 4;

/// Word boundaries are ASCII, which keeps the search fast on output with a degree sign in it.
pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(&text.replace(r"\b", r"(?-u:\b)")).expect("a valid pattern")
}

/// Where output names a host that is no end of a link: NCCL, Slurm, LLDP, syslog, InfiniBand.
static HOSTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)\bon\s+(\S+)\s+device\s|^([\w.-]+):\d+:\d+ \[\d+\] NCCL|(?i:\b(?:host ?name|sys(?:tem)?[ _-]?name|batchhost)"?[ \t]*[:=][ \t]*"?)([\w.-]+)|\s([\w.-]+) kernel:|MF0;([\w.-]+)|(?:Errors|Data Counters) for (?:0x\w+ )?"(?:MF0;)?([\w.-]+)|"([\w.-]+) (?:mlx\d_|HCA-)\d|([\w.-]+)/(?:U\d+|mlx\d_\d+)/P\d|^"(?:MF0;)?([\w.-]+)[^"\n]*",(?: \w+, 0x|\d+,\d)|^[ \t]*(?:Switch|CA): +(?:0x\w+ +)?(?:MF0;)?([\w.-]+).*:$"#,
    )
});
static SERIALS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)(?:(?:serial[ _-]?(?:number|num|no)?|(?:\b|_|vendor)s/?n|proc_board_id)["\]]?[ \t]*(?:[:=>]|is)|processor board id|\bserial(?:-number)? {2})\s*"?([a-z0-9-]*\d[a-z0-9-]{3,}|[a-z0-9-]{3,}\d[a-z0-9]*)"#,
    )
});
static LOGINS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:refused for user|Sorry, user|password for) ([\w.-]+)|([\w.-]+) is not in the sudoers|([\w.-]+)@[\w.-]+(?:: Permission|'s password)|/home/([\w.-]+)",
    )
});
static DOMAIN_OR_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\w-]+(\.[\w-]+)*$"));

#[derive(Default)]
pub(super) struct StandInNames {
    /// By the name in lower case.
    stand_ins: BTreeMap<String, String>,
    taken: BTreeSet<String>,
    /// The last number given out, for each kind and length of name.
    last_numbers: BTreeMap<(&'static str, usize), usize>,
    spellings: Vec<String>,
    /// Matches every name, and the hosts that are numbered like one of them.
    pattern: Option<Rc<Regex>>,
}

impl StandInNames {
    /// `record` has lost its free text, and with it the errors in which `original` names a login.
    pub fn in_record(
        record: &Record,
        original: &Record,
        reported: &Reported,
    ) -> anyhow::Result<Self> {
        let mut names = Self::default();
        let outputs = || record.rounds.iter().flat_map(Round::captures).map(|it| &it.stdout);
        let in_output = |pattern: &'static Regex| outputs().flat_map(|text| firsts(pattern, text));
        let mut hosts: Vec<String> = devices(record).into_iter().cloned().collect();
        let peers = reported.of(&[Metric::PeerName]);
        // An InfiniBand node's description is its host's name and then its adapter's.
        hosts.extend(
            peers
                .iter()
                .filter_map(|peer| peer.trim_start_matches("MF0;").split([' ', ':']).next())
                .map(str::to_owned),
        );
        hosts.extend(in_output(&HOSTS).chain(reported.of(&[Metric::ImexNode])));
        hosts.extend(outputs().flat_map(|text| named_in_a_scan(text)));
        for host in &hosts {
            names.add_host(host);
        }
        let logins =
            record.rounds.iter().flat_map(|round| round.evidence.inventory.device.values());
        for user in logins.filter_map(|login| login.user.as_ref()) {
            names.add(user, "user");
        }
        let contacts = original.rounds.iter().flat_map(|round| &round.evidence.contacts);
        let errors = contacts.filter_map(|contact| Some(&contact.failure.as_ref()?.cause));
        let complaints = original.rounds.iter().flat_map(Round::captures).map(|it| &it.stderr);
        let in_errors = errors.chain(complaints).flat_map(|text| firsts(&LOGINS, text));
        for user in in_errors.chain(in_output(&LOGINS)) {
            names.add(&user, "user");
        }
        let surveys = record.rounds.iter().filter_map(|round| round.evidence.survey());
        let mut serials =
            reported.of(&[Metric::OpticSerial, Metric::GpuChassisSerial, Metric::GpuClusterUuid]);
        serials.extend(in_output(&SERIALS).chain(outputs().flat_map(|text| serials_in_csv(text))));
        for device in surveys.flat_map(|survey| &survey.devices) {
            let tray = device.tray.iter().flat_map(|tray| [&tray.chassis, &tray.cluster_uuid]);
            serials.extend(
                tray.chain(device.ports.iter().map(|port| &port.serial)).flatten().cloned(),
            );
        }
        for serial in &serials {
            names.add(serial, "SERIAL");
        }
        names.compile()?;
        Ok(names)
    }

    pub fn replace(&mut self, text: &str) -> String {
        let Some(pattern) = self.pattern.clone() else { return text.to_owned() };
        replace_words(&pattern, text, |_, word| {
            // A list such as gpu[017-020] keeps its brackets, so that it still reads as a list.
            if let Some((stem, numbers)) =
                word.split_once('[').filter(|_| !self.stand_ins.contains_key(&word.to_lowercase()))
            {
                return Some(format!("{}[{numbers}", "x".repeat(stem.len())));
            }
            self.add(word, "host");
            self.stand_ins.get(&word.to_lowercase()).cloned()
        })
    }

    fn add_host(&mut self, name: &str) {
        let (user, host) = name.rsplit_once('@').unwrap_or(("", name));
        self.add(user, "user");
        if host.parse::<IpAddr>().is_ok() || host.chars().all(|c| c.is_ascii_digit()) {
            return;
        }
        let (short, domain) =
            host.split_once('.').filter(|_| DOMAIN_OR_WORD.is_match(host)).unwrap_or((host, ""));
        self.add(short, "host");
        self.add(domain, "domain");
    }

    fn add(&mut self, name: &str, kind: &'static str) {
        let key = name.to_lowercase();
        if name.len() < 2
            || is_unnamed(name)
            || ORDINARY.contains(&key.as_str())
            || self.stand_ins.contains_key(&key)
        {
            return;
        }
        let numbered = |number: usize| {
            let number = number.to_string();
            let letters: String =
                kind.chars().take(name.len().saturating_sub(number.len()).max(1)).collect();
            format!("{letters}{number:0>width$}", width = name.len().saturating_sub(letters.len()))
        };
        let is_free = |stand_in: &String| {
            let lower = stand_in.to_lowercase();
            lower != key && !self.stand_ins.contains_key(&lower) && !self.taken.contains(stand_in)
        };
        let last = self.last_numbers.entry((kind, name.len())).or_default();
        let mut later = (*last + 1..usize::MAX).map(|number| (number, numbered(number)));
        let (number, stand_in) = later.find(|(_, stand_in)| is_free(stand_in)).unwrap_or_default();
        *last = number;
        self.taken.insert(stand_in.clone());
        self.stand_ins.insert(key, stand_in);
        self.spellings.push(name.to_owned());
    }

    fn compile(&mut self) -> anyhow::Result<()> {
        self.spellings.sort_by_key(|name| std::cmp::Reverse(name.len()));
        let mut choices = Vec::new();
        for name in &self.spellings {
            let case = if name.len() > SHORT { "i" } else { "" };
            let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
            let digits = name.len() - stem.len();
            let is_host = self
                .stand_ins
                .get(&name.to_lowercase())
                .is_some_and(|stand_in| stand_in.starts_with('h'));
            choices.push(if is_host && digits > 1 && !stem.is_empty() {
                format!(r"(?{case}:{}(?:\d{{{digits},}}|\[[\d,-]+\]))", regex::escape(stem))
            } else {
                format!("(?{case}:{})", regex::escape(name))
            });
        }
        choices.dedup();
        self.pattern =
            (!choices.is_empty()).then(|| Regex::new(&choices.join("|"))).transpose()?.map(Rc::new);
        Ok(())
    }
}

/// The first group of each match.
fn firsts(pattern: &Regex, text: &str) -> Vec<String> {
    let found = pattern.captures_iter(text);
    found.filter_map(|it| Some(it.iter().skip(1).flatten().next()?.as_str().to_owned())).collect()
}

/// ibdiagnet's findings name nodes in sentences of many forms, so any word like `leaf7` counts.
fn named_in_a_scan(text: &str) -> impl Iterator<Item = String> {
    let findings = text.lines().filter(|line| line.starts_with("-E- ") || line.starts_with("-W- "));
    let words = findings.flat_map(|line| line.split([' ', ',', '"']));
    let is_a_name = |word: &&str| {
        fabric_doctor_parsers::regex!(r"^[a-z][a-z_-]{2,}\d[\w.-]*$").is_match(word)
            && !["mlx", "ibdiagnet", "lane", "port"].iter().any(|own| word.starts_with(own))
    };
    words.filter(is_a_name).map(|word| word.trim_end_matches('.').to_owned())
}

/// nvidia-smi's CSV names a serial number only in its header.
fn serials_in_csv(text: &str) -> Vec<String> {
    let column = |line: &str| line.split(',').position(|name| name.trim().contains("serial"));
    let header = text.lines().take(20).filter(|line| line.contains(", ")).find_map(column);
    let cells = text.lines().filter_map(|line| Some(line.split(',').nth(header?)?.trim()));
    let is_a_serial = |cell: &&str| {
        cell.contains(|c: char| c.is_ascii_digit()) && cell.chars().all(char::is_alphanumeric)
    };
    cells.filter(is_a_serial).filter(|cell| cell.len() > SHORT).map(str::to_owned).collect()
}

/// Every device that the operator, the inventory or the topology names.
fn devices(record: &Record) -> Vec<&String> {
    let mut devices = Vec::new();
    for round in &record.rounds {
        let (question, inventory) = (&round.evidence.question, &round.evidence.inventory);
        devices.extend(
            question
                .host
                .iter()
                .chain(&question.switch)
                .chain(&question.peer)
                .chain(&question.baseline_hosts),
        );
        devices.extend(&question.more_hosts);
        for logs in round.evidence.logs() {
            devices.extend(logs.hosts.iter().chain(logs.suspects.iter().map(|it| &it.host)));
            devices.extend(logs.causes.iter().flat_map(|cause| &cause.hosts));
        }
        devices.extend(question.symptom.slurm.iter().flat_map(|job| &job.hosts));
        devices
            .extend(question.symptom.pods.iter().flat_map(|it| [&it.node, &it.name, &it.hostname]));
        let ends = round
            .assessment
            .links
            .iter()
            .flat_map(|link| std::iter::once(&link.near).chain(&link.far));
        devices.extend(ends.map(|end| &end.device));
        devices.extend(&question.swept);
        for surveyed in round.evidence.survey().into_iter().flat_map(|survey| &survey.devices) {
            let far_ends = surveyed.ports.iter().filter_map(|port| port.far.as_ref());
            devices.extend(far_ends.map(|far| &far.device).chain([&surveyed.name]));
        }
        devices.extend(round.evidence.contacts.iter().map(|contact| &contact.device));
        devices.extend(round.captures().map(|capture| &capture.device));
        devices.extend(
            question
                .corrections
                .iter()
                .chain(&inventory.cable)
                .flat_map(|cable| [&cable.host, &cable.switch]),
        );
        devices.extend(
            inventory
                .device
                .iter()
                .flat_map(|(name, login)| std::iter::once(name).chain(&login.address)),
        );
    }
    devices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_that_only_ibqueryerrors_names_is_found() {
        for heading in [r#"Errors for 0x2c9 "leaf-7""#, r#"Errors for "MF0;leaf-7:MQM9700/U1""#] {
            let found = HOSTS.captures(heading).unwrap();
            assert_eq!(found.iter().skip(1).flatten().next().unwrap().as_str(), "leaf-7");
        }
    }

    #[test]
    fn a_whole_fabrics_serials_each_get_their_own_stand_in() {
        let mut names = StandInNames::default();
        (0..20_000).for_each(|number| names.add(&format!("MT2318F{number:05}"), "SERIAL"));
        assert_eq!(names.stand_ins.values().collect::<BTreeSet<_>>().len(), 20_000);
    }

    #[test]
    fn each_name_keeps_one_stand_in_of_its_own_length() {
        let mut names = StandInNames::default();
        for host in ["ops@gpu017.dc1.example", "leaf03", "host01", "cumulus"] {
            names.add_host(host);
        }
        names.add("MT2318FT0042", "SERIAL");
        names.compile().unwrap();
        let text = "ops@GPU017.dc1.example gpu017_bmc gpu018 gpu[017-020] leaf03 cumulus GPU0 \x1b[32mMT2318FT0042";
        assert_eq!(
            names.replace(text),
            "us1@host01.domain00001 host01_bmc host04 xxx[017-020] host02 cumulus GPU0 \x1b[32mSERIAL000001"
        );
        assert_eq!(names.replace("host01"), "host03");
    }
}
