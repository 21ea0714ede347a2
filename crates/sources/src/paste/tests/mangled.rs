//! Lab transcripts, saved in every way that people save them, must give the clean text's result.

use std::fmt::Write;
use std::sync::LazyLock;
use std::time::Duration;

use fabric_doctor_lab::{Scenario, World};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Case, LineStatus, Question, try_files};

const SEED: u64 = 0x5eed;
const SCENARIOS: [&str; 5] = ["healthy", "dirty-lane", "incast", "old-totals", "narrow-pcie"];
const HOST: &str = "gpu017";

struct Sample {
    lines: Vec<String>,
    result: String,
}

/// An operator reads the host's last rail twice, a minute apart.
fn sample(name: &str) -> Sample {
    let scenario = Scenario::named(name).unwrap();
    let mut world = World::new(scenario.clone()).unwrap();
    let rdma = scenario.expect.port.as_deref().unwrap_or("mlx5_3");
    let mut answer =
        |command: &str, at| world.answer(HOST, command, Duration::from_secs(at)).stdout;
    let names = answer("ibdev2netdev", 0);
    let row = names.lines().find(|row| row.starts_with(rdma)).unwrap();
    let netdev = row.split_whitespace().nth(4).unwrap();
    let bus = answer(&format!("ethtool -i {netdev}"), 0);
    let pci = bus.lines().find_map(|line| line.strip_prefix("bus-info: ")).unwrap();
    let files = ["current_link_speed", "current_link_width", "max_link_speed", "max_link_width"];
    let pcie = files.map(|file| format!("/sys/bus/pci/devices/{pci}/{file}")).join(" ");
    let mut text = format!(
        "ops@{HOST}:~$ ibdev2netdev | grep {rdma}\n{row}\nops@{HOST}:~$ ethtool -i {netdev}\n{bus}"
    );
    for (at, time) in [(5, "10:00:05"), (65, "10:01:05")] {
        writeln!(text, "ops@{HOST}:~$ date\nWed Mar  4 {time} UTC 2026").unwrap();
        for command in [
            format!("sudo mlxlink -d {pci} -m -c{}", if name.len() > 7 { "" } else { " --json" }),
            format!("ethtool -S {netdev}"),
            format!("grep -sH . /sys/class/infiniband/{rdma}/ports/1/hw_counters/*"),
            format!("grep -sH . {pcie}"),
        ] {
            write!(text, "ops@{HOST}:~$ {command}\n{}", answer(&command, at)).unwrap();
        }
    }
    let clean = try_files(&[("ticket.txt", text.as_bytes())], Question::default()).unwrap();
    assert_eq!(
        clean.signature(),
        scenario.expect.signature,
        "{name}: {:?}",
        clean.assessment.verdict
    );
    Sample { lines: text.lines().map(str::to_owned).collect(), result: result_of(&clean) }
}

/// The verdict, and every count and interval behind it.
fn result_of(case: &Case) -> String {
    let counters = case.assessment.counters.iter().map(|row| {
        let counter = &row.counter;
        let length = counter.interval.map(|interval| interval.length);
        format!(
            "{} {:?} {:?} {:?} {length:?}\n",
            row.place, counter.metric, counter.index, counter.delta
        )
    });
    let verdict = &case.assessment.verdict;
    let unread = case.lines(LineStatus::Unread);
    format!(
        "{} {:?}\nunread {unread:?}\n{}",
        verdict.signature,
        verdict.location,
        counters.collect::<Vec<_>>().concat()
    )
}

type Mangling = fn(Vec<String>) -> Vec<String>;

fn each(lines: &[String], change: impl Fn(&str) -> String) -> Vec<String> {
    lines.iter().map(|line| change(line)).collect()
}

fn around(lines: Vec<String>, first: &str, last: &str) -> Vec<String> {
    first.lines().map(str::to_owned).chain(lines).chain(last.lines().map(str::to_owned)).collect()
}

/// In the order in which they befall a transcript on its way from a terminal to a ticket.
const MANGLINGS: [(&str, Mangling); 16] = [
    ("host prefixes", |lines| each(&lines, |line| format!("{HOST}: {line}"))),
    ("a second host between the lines", |lines| {
        let is_prefixed = lines[0].starts_with(HOST);
        let other = ["gpu018: ops@gpu018:~$ uptime", "gpu018:  10:00:05 up 9 days"];
        let mut others = other.into_iter().filter(|_| is_prefixed).map(str::to_owned);
        lines.into_iter().flat_map(|line| [Some(line), others.next()]).flatten().collect()
    }),
    ("colour", |lines| {
        each(&lines, |line| {
            line.replace("ops@", "\x1b]0;ops\x07\x1b[01;32mops@")
                .replace(":~$", "\x1b[00m:\x1b[34m~\x1b[0m$")
        })
    }),
    ("a pager", |mut lines| {
        for line in lines.iter_mut().skip(23).step_by(24) {
            line.insert_str(0, "\x1b[7m--More--\x1b[27m\r        \r");
        }
        lines
    }),
    ("timestamps", |lines| {
        let mut time = "10:00:05";
        let stamp = |line: String| {
            time = if line.contains("10:01:05") { "10:01:05" } else { time };
            format!("[2026-03-04 {time}] {}", line.rsplit('\r').next().unwrap())
        };
        lines.into_iter().map(stamp).collect()
    }),
    ("script", |lines| {
        around(
            lines,
            "Script started on 2026-03-04 10:00:00+00:00 [TERM=\"xterm\"]",
            "\nScript done on 2026-03-04 10:02:00+00:00",
        )
    }),
    ("PuTTY", |lines| {
        around(
            lines,
            "=~=~=~=~=~=~=~=~=~=~=~= PuTTY log 2026.03.04 10:00:00 =~=~=~=~=~=~=~=~=~=~=~=\nlogin as: ops",
            "",
        )
    }),
    ("tabs to spaces", |lines| each(&lines, |line| line.replace('\t', "    "))),
    ("trailing blanks", |lines| each(&lines, |line| format!("{line}  "))),
    ("indent", |lines| each(&lines, |line| format!("    {line}"))),
    ("Markdown", |lines| around(lines, "```console", "```")),
    ("Jira", |lines| around(lines, "{noformat}", "{noformat}")),
    ("prose", |lines| {
        around(
            lines,
            "Hi team,\n\nthe job is slow since Tuesday. Here is what we see:\n\n",
            "\nCan you have a look?\nThanks",
        )
    }),
    ("quoting", |lines| each(&lines, |line| format!("> {line}").trim_end().to_owned())),
    ("non-breaking spaces", |lines| each(&lines, |line| line.replace("  ", "\u{a0} "))),
    ("CRLF", |lines| each(&lines, |line| format!("{line}\r"))),
];

fn encoded(text: &str, encoding: usize) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match encoding {
        0 => text.into(),
        1 => marked.into(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

static SAMPLES: LazyLock<[Sample; 5]> = LazyLock::new(|| SCENARIOS.map(sample));

proptest! {
    #![proptest_config(Config { cases: 48, max_shrink_iters: 64, rng_seed: RngSeed::Fixed(SEED), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_mix_of_manglings_gives_the_same_result(
        scenario in 0..SCENARIOS.len(),
        chosen in proptest::collection::vec(proptest::bool::weighted(0.35), MANGLINGS.len()),
        encoding in 0..4_usize,
    ) {
        let sample = &SAMPLES[scenario];
        let applied = MANGLINGS.iter().zip(chosen).filter(|(_, chosen)| *chosen).map(|(mangling, _)| mangling);
        let names: Vec<&str> = applied.clone().map(|(name, _)| *name).collect();
        let text = applied.fold(sample.lines.clone(), |lines, (_, mangle)| mangle(lines)).join("\n") + "\n";
        let case = try_files(&[("ticket.txt", &encoded(&text, encoding))], Question::default());
        let result = case.map_or_else(|error| error.to_string(), |case| result_of(&case));
        let difference = result.lines().zip(sample.result.lines()).find(|(got, wanted)| got != wanted);
        prop_assert!(result == sample.result, "{names:?}: {difference:?}");
    }

    #[test]
    fn no_scramble_of_a_transcript_panics(
        picks in proptest::collection::vec((any::<prop::sample::Index>(), 0..90_usize), 1..30),
        junk in "[ -~é\t\x08\r\x1b]{0,40}",
    ) {
        let lines = &SAMPLES[1].lines;
        let cut = |(pick, length): &(prop::sample::Index, usize)| pick.get(lines).chars().take(*length).collect::<String>();
        let text = format!("$ {junk}\n{}\n{junk}", picks.iter().map(cut).collect::<Vec<_>>().join("\n"));
        if let Ok(case) = try_files(&[("ticket.txt", text.as_bytes())], Question::default()) {
            prop_assert_ne!(case.signature(), "no-fault-found");
        }
    }
}
