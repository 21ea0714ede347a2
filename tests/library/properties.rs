//! What must never change a verdict.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use basics::Seconds;
use diagnose::{Assessment, Signature, Status};
use evidence::{Evidence, Inventory, Ledger, Question, Stage};
use fabric_doctor_lab::Scenario;
use fabric_doctor_parsers::{Counting, Kind, Metric, Reading, Value, unmapped_counts};
use fabric_doctor_scoreboard::{investigate, question_for};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use runbooks::Runbooks;
use sources::judge::assess;

const SCENARIOS: [&str; 11] = [
    "healthy",
    "dirty-lane",
    "switch-end-errors",
    "incast",
    "half-speed",
    "narrow-pcie",
    "slow-rank",
    "old-totals",
    "cleared-counters",
    "idle",
    "no-root",
];

/// Undecided for a reason that one capture holds, which is where a removal could do harm.
const DOUBTFUL: [&str; 3] = [
    "[[event]]\nkind = 'clear'\ndevice = 'leaf03'",
    "[[event]]\nkind = 'reboot'",
    "[[host]]\n[[host.nic]]\nhistory = { flaps = 900, age_days = 3 }",
];

struct Round {
    ledger: Ledger,
    assessment: Assessment,
}

static ROUNDS: LazyLock<Vec<Round>> = LazyLock::new(|| {
    let named = SCENARIOS.iter().map(|name| Scenario::named(name).unwrap());
    let scenarios = named.chain(DOUBTFUL.iter().map(|text| toml::from_str(text).unwrap()));
    scenarios.map(|scenario| Round::of(&scenario)).collect()
});

/// A healthy rail on each switch OS, and on each make of NIC.
static HEALTHY: LazyLock<Vec<Round>> = LazyLock::new(|| {
    let kinds = [
        ("cumulus", "mlx5"),
        ("sonic", "bnxt_en"),
        ("junos", "ionic"),
        ("eos", "mlx5"),
        ("nxos", "mlx5"),
    ];
    let healthy = |(platform, driver)| {
        let text = format!(
            "[[host]]\nextras = false\n[[host.nic]]\ndriver = '{driver}'\n[[switch]]\nplatform = '{platform}'"
        );
        let round = Round::of(&toml::from_str(&text).unwrap());
        assert_eq!(
            round.assessment.verdict.signature,
            Signature::NoFaultFound,
            "{platform}: {:?}",
            round.assessment.verdict
        );
        round
    };
    kinds.into_iter().map(healthy).collect()
});

fn raise(reading: &mut Reading, factor: u64) {
    let rise =
        factor * if reading.metric.name().ends_with("_us") { 6_000_000 } else { 120_000_000 };
    reading.value = match &reading.value {
        Value::Text(listed) if reading.metric == Metric::CountersUnmapped => {
            let (name, count) = unmapped_counts(listed).next().unwrap();
            format!("{name}: {}", count + rise).into()
        }
        Value::Count(count) => Value::Count(count + rise),
        Value::Flag(flag) => Value::Flag(!flag),
        _ => "bad".into(),
    };
}

impl Round {
    fn of(scenario: &Scenario) -> Self {
        let question = Question { window: Some(Seconds(60.0)), ..question_for(scenario) };
        let (evidence, assessment) = investigate(scenario, question, Inventory::default()).unwrap();
        Self { ledger: Ledger::new(evidence), assessment }
    }

    /// Each sign in the second reading, by its capture and its position there.
    fn signs(&self) -> Vec<(usize, usize, Metric)> {
        let later =
            self.ledger.entries().enumerate().filter(|(_, it)| it.capture.stage == Stage::After);
        let readings = later.flat_map(|(capture, entry)| {
            // A log's lines are dated, and the switch's own interfaces and its uplink are not in question.
            let is_judged = move |reading: &Reading| {
                entry.format() != "kernel-log"
                    && !matches!(reading.port.as_deref(), Some("eth0" | "lo" | "swp64"))
                    && !Runbooks::built_in().source(entry.format()).ignore.contains(&reading.metric)
            };
            let own = entry.readings().iter().enumerate().filter(move |(_, it)| is_judged(it));
            own.map(move |(at, reading)| (capture, at, reading.metric))
        });
        readings.filter(|(.., it)| it.sign().is_some() || *it == Metric::CountersUnmapped).collect()
    }

    fn again(&self, order: &[usize], change: impl Fn(&mut Vec<Reading>)) -> Assessment {
        self.changed(order, |_, readings| change(readings))
    }

    /// Assesses the chosen captures, in the order given, with their readings changed.
    fn changed(&self, order: &[usize], change: impl Fn(usize, &mut Vec<Reading>)) -> Assessment {
        let entries: Vec<_> = self.ledger.entries().collect();
        let mut ledger =
            Ledger::new(Evidence { captures: Vec::new(), ..self.ledger.evidence().clone() });
        for &position in order {
            let entry = entries[position];
            let mut readings = entry.readings().to_vec();
            change(position, &mut readings);
            let report = entry.problem().cloned().map_or(Ok((entry.format(), readings)), Err);
            ledger.add_read(entry.capture.clone(), report);
        }
        assess(&ledger, Runbooks::built_in())
    }

    fn all(&self) -> Vec<usize> {
        (0..self.ledger.evidence().captures.len()).collect()
    }
}

fn gist(assessment: &Assessment) -> (Signature, String) {
    (
        assessment.verdict.signature,
        format!("{:?} {:?}", assessment.verdict.location, assessment.verdict.confidence),
    )
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default() })]

    /// Left alone: a narrow counter, which a constant would push past its limit; the flap total,
    /// since frequent old flaps rightly leave a link undecided; and the traffic of a port that never
    /// carried any, since that is how a spare port is known.
    #[test]
    fn a_constant_added_to_both_readings_of_every_counter_changes_no_verdict(round: Index, seed: u64, digits in 1..16u32) {
        let round = round.get(&ROUNDS);
        let shifted = round.again(&round.all(), |readings| {
            let is_spare = !readings.iter().any(|reading| reading.metric == Metric::RxBytes && reading.value != Value::Count(0));
            for reading in readings.iter_mut().filter(|reading| reading.metric.kind() == Kind::Counter && reading.counting == Counting::Wide) {
                let is_traffic = matches!(reading.metric, Metric::RxBytes | Metric::TxBytes);
                if !(matches!(reading.metric, Metric::LinkDownCount | Metric::LinkTransitions) || (is_traffic && is_spare)) {
                    let constant = hash((seed, reading.metric, reading.index)) % 10u64.pow(digits);
                    reading.value = Value::Count(reading.value.as_count().unwrap() + constant);
                }
            }
        });
        // After a clear the new total is itself the count of new events, so it cannot be shifted.
        let was_reset = round.assessment.counters.iter().any(|row| row.counter.reset.is_some());
        prop_assume!(!was_reset);
        prop_assert_eq!(gist(&shifted), gist(&round.assessment));
    }

    /// Pasted captures may come in any subset, and nothing asks for the rest.
    #[test]
    fn adding_captures_never_turns_a_fault_into_an_all_clear(round: Index, seed: u64, one_in in 2..12u64) {
        let round = round.get(&ROUNDS);
        let captures = &round.ledger.evidence().captures;
        let mut missing: Vec<usize> = round.all();
        missing.retain(|&position| hash((seed, position)) % one_in == 0);
        let mut fault = None;
        for step in (0..=4).rev() {
            let still_missing = &missing[..missing.len() * step / 4];
            let kept: Vec<usize> = (0..captures.len()).filter(|it| !still_missing.contains(it)).collect();
            let verdict = round.again(&kept, |_| {}).verdict;
            prop_assert!(fault.is_none() || verdict.signature != Signature::NoFaultFound, "{:?}", fault);
            fault = fault.or(verdict.rule.map(|_| verdict.statement));
        }
    }

    #[test]
    fn the_order_of_ports_and_captures_changes_no_verdict(round: Index, seed: u64) {
        let round = round.get(&ROUNDS);
        let captures = &round.ledger.evidence().captures;
        let mut order = round.all();
        order.sort_by_key(|&position| (captures[position].stage, hash((seed, position))));
        let shuffled = round.again(&order, |readings| readings.sort_by_key(|reading| hash((seed, reading.port.clone()))));
        prop_assert_eq!(gist(&shuffled), gist(&round.assessment));
    }

    #[test]
    fn removing_captures_never_rules_out_what_was_not(round: Index, removed in prop::collection::vec(any::<Index>(), 1..12)) {
        let round = round.get(&ROUNDS);
        let mut kept = round.all();
        for position in removed {
            kept.remove(position.index(kept.len()));
        }
        assert_nothing_more_is_ruled_out(round, &kept);
    }
}

/// By a tenth of the window's time or packets, or more, since some limits are a share of those.
/// Each sign of each command is raised once, at a seeded choice among its ports and lanes.
#[test]
fn raising_any_one_sign_in_a_healthy_round_ends_the_all_clear() {
    let (mut tried, mut passed) = (BTreeSet::new(), Vec::new());
    for round in HEALTHY.iter() {
        let mut signs = round.signs();
        signs.sort_by_key(|sign| hash((17, sign)));
        for (capture, position, metric) in signs {
            let entry = round.ledger.entries().nth(capture).unwrap();
            if !tried.insert((entry.format(), metric)) {
                continue;
            }
            let raised = round.changed(&round.all(), |at, readings| {
                if at == capture {
                    raise(&mut readings[position], 1 + hash(position) % 7);
                }
            });
            if raised.verdict.signature == Signature::NoFaultFound {
                passed.push(format!(
                    "{:?} of `{}`",
                    entry.readings()[position],
                    entry.capture.command
                ));
            }
        }
    }
    assert!(tried.len() > 100, "only {} signs were found", tried.len());
    assert!(passed.is_empty(), "{passed:#?}");
}

#[test]
fn removing_any_one_command_never_settles_a_doubt() {
    for round in &ROUNDS[SCENARIOS.len()..] {
        assert_eq!(round.assessment.verdict.signature, Signature::Inconclusive);
        let captures = &round.ledger.evidence().captures;
        for word in ["mlxlink", "boot_id", "nv show", "phy", "lldpctl", "os-release"] {
            let kept: Vec<usize> = round
                .all()
                .into_iter()
                .filter(|&position| !captures[position].command.contains(word))
                .collect();
            assert!(kept.len() < captures.len(), "no capture of {word}");
            assert_nothing_more_is_ruled_out(round, &kept);
        }
    }
}

fn assert_nothing_more_is_ruled_out(round: &Round, kept: &[usize]) {
    for (hypothesis, judgement) in round.again(kept, |_| {}).hypotheses {
        let was_ruled_out = round.assessment.hypotheses[&hypothesis].status == Status::RuledOut;
        assert!(
            was_ruled_out || judgement.status != Status::RuledOut,
            "{hypothesis}: {judgement:?}"
        );
    }
}
