//! Each switch OS's own ways to mislead, against the lab in-process and on a virtual clock.

use std::time::Duration;

use basics::Seconds;
use diagnose::{Assessment, Status};
use evidence::{Evidence, Inventory, Question, Stage};
use fabric_doctor_lab::scenario::Damage;
use fabric_doctor_lab::{Scenario, World};
use fabric_doctor_scoreboard::{investigate, question_for};
use runbooks::Hypothesis;

use crate::platforms::{
    BAD_SIGNAL_AT_THE_SWITCH, DROPS_ON_THE_WAY_OUT, OLD_TOTALS, PLATFORMS, scenario,
};

const CLEAR: &str = "[[event]]\nkind = 'clear'\ndevice = 'leaf03'";

struct Round {
    evidence: Evidence,
    assessment: Assessment,
}

impl Round {
    fn of(platform: &str, nic: &str, switch: &str) -> Self {
        Self::asking(&scenario(platform, nic, switch), |_| {})
    }

    fn asking(scenario: &Scenario, change: impl FnOnce(&mut Question)) -> Self {
        let mut question = Question { window: Some(Seconds(30.0)), ..question_for(scenario) };
        change(&mut question);
        let (evidence, assessment) = investigate(scenario, question, Inventory::default()).unwrap();
        Self { evidence, assessment }
    }

    /// `wanted` is the rule that found the fault, or else the signature.
    #[track_caller]
    fn finds(&self, wanted: &str) -> &Self {
        let Assessment { verdict, hypotheses, gaps, .. } = &self.assessment;
        let found = verdict.rule.map_or_else(|| verdict.signature.to_string(), |it| it.to_string());
        assert_eq!(found, wanted, "{verdict:#?}\n{hypotheses:#?}\n{gaps:#?}");
        self
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        let statement = &self.assessment.verdict.statement;
        assert!(statement.contains(words), "{statement}");
        self
    }

    #[track_caller]
    fn leaves_congestion_open(&self, why: &str) {
        let judgement = &self.finds("inconclusive").assessment.hypotheses[&Hypothesis::Congestion];
        assert!(
            judgement.status == Status::Undecided && judgement.evidence.contains(why),
            "{judgement:?}"
        );
    }

    /// Everything that the switch printed.
    fn printed(&self) -> String {
        let captures = self.evidence.captures.iter().filter(|it| it.device == "leaf03");
        captures.map(|capture| capture.stdout.as_str()).collect()
    }

    /// Why the output of the command that starts with `command` is missing.
    #[track_caller]
    fn gap_of(&self, command: &str) -> &str {
        let gaps = &self.assessment.gaps;
        let gap = gaps.iter().find(|gap| gap.commands.iter().any(|it| it.starts_with(command)));
        &gap.unwrap_or_else(|| panic!("no gap names {command}: {gaps:#?}")).why
    }

    /// The rise that the record holds for a counter of the switch's, summed over its parts.
    fn rise(&self, metric: &str) -> Option<u64> {
        let counters = self.assessment.counters.iter().filter(|it| it.place.device == "leaf03");
        let counters = counters.map(|it| &it.counter).filter(|it| it.metric.name() == metric);
        counters.filter_map(|it| Some(it.delta?.0)).reduce(|a, b| a + b)
    }
}

#[test]
fn every_read_of_a_healthy_switch_is_understood() {
    for (platform, _) in PLATFORMS {
        for nic in ["", "module.medium = 'copper'", "bond = 'bond0'", "vlan = 40\nport.vlan = 40"] {
            let round = Round::of(platform, &format!("count = 2\n{nic}"), "");
            let Assessment { gaps, findings, .. } = &round.finds("no-fault-found").assessment;
            let of_switch = gaps.iter().filter(|gap| gap.device == "leaf03");
            assert_eq!(of_switch.flat_map(|gap| &gap.commands).count(), 0, "{platform}: {gaps:#?}");
            assert!(findings.iter().all(|it| it.settled_by.is_none()), "{platform}: {findings:#?}");
            let has_lag = round.assessment.links[0].far.as_ref().unwrap().lag.is_some();
            assert_eq!(has_lag, nic.contains("bond"), "{platform}");
            assert!(!round.printed().contains("LABOPTICS"), "{platform} had its module read");
        }
    }
}

#[test]
fn storms_flaps_and_weak_light_at_the_switch_are_seen_on_every_os() {
    let flap = "[[event]]\nkind = 'flap'\ndevice = 'leaf03'\nat_s = 10";
    for (platform, _) in PLATFORMS {
        let storm = Round::of(platform, "to_host.storm = true", "").assessment.findings;
        assert!(storm.iter().any(|it| it.rule.name() == "pfc-storm"), "{platform}: {storm:#?}");
        let flapped = Round::of(platform, "", flap);
        let flaps = flapped.rise("link.down_count").or(flapped.rise("link.transitions"));
        assert!(flaps > Some(0), "{platform}");
        let dirty = Round::of(platform, "to_switch.loss_db = [0, 0, 7, 0]", "").assessment.verdict;
        assert_eq!(dirty.location.lane, Some(2), "{platform}: {dirty:#?}");
    }
}

#[test]
fn damaged_output_is_a_gap_that_names_the_command_and_never_a_zero() {
    let reads = [
        ("cumulus", "nv show interface swp14 counters", "rx.crc_errors"),
        ("sonic", "queuestat", "queue.drops"),
        ("junos", "show interfaces et-0/0/14 extensive", "fec.uncorrectable"),
        ("eos", "show interfaces counters queue", "queue.drops"),
        ("nxos", "show queuing interface", "queue.drops"),
    ];
    for (platform, command, metric) in reads {
        assert_eq!(Round::of(platform, OLD_TOTALS, "").rise(metric), Some(0), "{platform}");
        for damage in [Damage::Truncated, Damage::Paged, Damage::Unknown] {
            let mut scenario = scenario(platform, OLD_TOTALS, "");
            scenario.switches[0].system.damaged.insert(command.to_owned(), damage);
            let round = Round::asking(&scenario, |_| {});
            assert_eq!(round.rise(metric), None, "{platform} {damage:?}");
            assert!(round.gap_of(command).contains(command), "{platform} {damage:?}");
        }
    }
}

#[test]
fn a_refused_command_is_a_gap_with_the_switchs_own_words() {
    let refused = |platform, command: &str| {
        let round = Round::of(platform, "", &format!("system.forbidden = ['{command}']"));
        round.gap_of(command).to_owned()
    };
    assert!(
        refused("eos", "show interfaces Ethernet14/1 phy").contains("privileged mode required")
    );
    assert!(refused("nxos", "show queuing interface").contains("Permission denied for the role"));
    // Junos says so with exit status 0.
    assert!(refused("junos", "show interfaces queue").contains("permission denied"));
}

#[test]
fn sonic_queue_counters_need_a_window_longer_than_their_refresh() {
    let in_window = |seconds, switch| {
        Round::asking(&scenario("sonic", "", switch), |it| it.window = Some(Seconds(seconds)))
    };
    in_window(9.0, "").leaves_congestion_open("refresh");
    in_window(12.0, "").finds("no-fault-found");
    in_window(30.0, "sonic.queue_poll_s = 60").leaves_congestion_open("refresh");
    in_window(60.0, "sonic.queue_poll = false").leaves_congestion_open("polling");
}

#[test]
fn a_sonic_baseline_hides_neither_errors_nor_drops() {
    let kept = format!("{CLEAR}\nat_s = 0");
    let round = Round::of("sonic", "", &kept);
    assert!(round.finds("no-fault-found").printed().contains("Last cached time was"));
    Round::of("sonic", "", CLEAR).leaves_congestion_open("cleared");
    Round::of("sonic", BAD_SIGNAL_AT_THE_SWITCH, CLEAR).finds("errors-after-fec");

    let stale = "sonic.stale_baseline = true";
    Round::of("sonic", "", stale).leaves_congestion_open("baseline");
    Round::of("sonic", DROPS_ON_THE_WAY_OUT, stale).finds("buffer-drops");
}

#[test]
fn sonic_without_its_database_is_read_from_tables_with_thousands_separators() {
    let tables_only = "system.missing = ['sonic-db-cli']\nsonic.stale_baseline = true";
    let rises = ["", tables_only].map(|switch| {
        let round = Round::of("sonic", BAD_SIGNAL_AT_THE_SWITCH, switch);
        round.finds("errors-after-fec").rise("fec.uncorrectable").unwrap()
    });
    assert!(rises[0] > 1000 && rises[0] == rises[1], "{rises:?}");
}

#[test]
fn a_sonic_port_is_found_by_the_alias_that_lldp_gives_even_in_alias_mode() {
    let round = Round::of("sonic", BAD_SIGNAL_AT_THE_SWITCH, "sonic.alias_mode = true");
    let far = round.finds("errors-after-fec").assessment.links[0].far.as_ref().unwrap();
    assert!(round.evidence.captures.iter().any(|it| it.stdout.contains("port.ifname=etp14")));
    assert!(far.port == "Ethernet104" && far.optic.is_some(), "{far:?}");
}

#[test]
fn an_old_sonic_release_gives_a_gap_for_each_command_that_it_lacks() {
    let round = Round::of("sonic", "", "system.missing = ['wredstat']\nsonic.release = 202305");
    assert!(round.finds("no-fault-found").gap_of("env ").contains("No such command"));
}

#[test]
fn the_junos_mtu_is_compared_without_its_header() {
    Round::of("junos", "port.mtu = 9000", "").finds("no-fault-found");
    let round = Round::of("junos", "port.mtu = 8990", "");
    assert!(round.finds("mtu-mismatch").says("8990").printed().contains("<mtu>9004<"));
}

#[test]
fn junos_drops_are_named_by_queue_and_not_by_priority() {
    Round::of("junos", DROPS_ON_THE_WAY_OUT, "").finds("buffer-drops").says("queue 4");
}

#[test]
fn a_junos_port_that_lldp_names_by_its_index_is_found_from_the_switchs_table() {
    let nic = format!("{BAD_SIGNAL_AT_THE_SWITCH}\nport.lldp_port = '527'");
    let round = Round::of("junos", &nic, "");
    let seen_at = round.finds("errors-after-fec").assessment.verdict.location.seen_at.as_ref();
    assert_eq!(seen_at.unwrap().port, "et-0/0/14");
}

#[test]
fn junos_buffer_peaks_are_read_only_when_asked_for() {
    let scenario = scenario("junos", DROPS_ON_THE_WAY_OUT, "");
    let stages = |round: &Round| {
        let reads = round.evidence.captures.iter().filter(|it| it.command.contains("occupancy"));
        reads.map(|capture| capture.stage).collect::<Vec<_>>()
    };
    assert_eq!(stages(&Round::asking(&scenario, |_| {})), []);
    let asked = Round::asking(&scenario, |question| question.buffer_peaks = true);
    assert_eq!(stages(asked.says("at its peak")), [Stage::Before, Stage::After]);
}

#[test]
fn a_dark_eos_module_is_read_despite_its_bare_infinity() {
    let scenario = scenario("eos", "down = 'no-signal'", "");
    let round = Round::asking(&scenario, |question| {
        question.host = None;
        (question.switch, question.switch_port) = (Some("leaf03".into()), Some("Et14/1".into()));
    });
    assert!(round.printed().contains(": -Infinity"));
    let location = &round.finds("link-down").assessment.verdict.location;
    assert_eq!(location.suspect.as_deref(), Some("fibre-or-transmitter"));
}

#[test]
fn eos_fec_errors_are_counted_by_their_changes() {
    let round = Round::of("eos", BAD_SIGNAL_AT_THE_SWITCH, "");
    assert_eq!(round.finds("errors-after-fec").rise("fec.uncorrectable_changes"), Some(30));
    assert_eq!(round.rise("fec.uncorrectable"), None);
    Round::of("eos", "history.to_switch.uncorrectable = 5000", "").finds("no-fault-found");
}

#[test]
fn eos_without_phy_detail_is_not_cleared_by_its_symbol_errors() {
    let forbidden = "system.forbidden = ['show interfaces Ethernet14/1 phy']";
    Round::of("eos", BAD_SIGNAL_AT_THE_SWITCH, forbidden).finds("crc-errors");
}

#[test]
fn nxos_is_read_with_one_row_or_many_and_by_either_spelling() {
    for (count, port) in [(1, "Eth1/14"), (3, "Ethernet1/16")] {
        let scenario =
            scenario("nxos", &format!("count = {count}\n{BAD_SIGNAL_AT_THE_SWITCH}"), "");
        let round = Round::asking(&scenario, |question| {
            question.host = None;
            (question.switch, question.switch_port) = (Some("leaf03".into()), Some(port.into()));
        });
        assert_eq!(round.printed().contains(r#""ROW_nbor_detail":["#), count > 1);
        let link = &round.finds("crc-errors").assessment.links[0];
        assert!(link.near.port.starts_with("Ethernet1/1") && link.far.is_some(), "{link:?}");
    }
}

#[test]
fn nxos_stomped_frames_do_not_condemn_the_link_that_they_arrive_on() {
    let round = Round::of("nxos", "to_switch.corrupt_share = 1e-5", "");
    assert!(round.rise("rx.stomped_crc") > Some(1000));
    let signal = &round.assessment.hypotheses[&Hypothesis::SignalIntegrity];
    assert_ne!(signal.status, Status::Supported, "{signal:?}");
}

#[test]
fn pfc_that_is_off_at_the_switch_is_found_where_the_os_shows_it() {
    for platform in ["cumulus", "sonic", "nxos"] {
        Round::of(platform, "port.qos.pfc = [5]", "").finds("pfc-mismatch");
    }
}

#[test]
fn the_fakes_are_no_shell_and_log_what_would_change_a_switch() {
    let changes = [
        ("sonic", "portstat -c", 127),
        ("junos", "clear interfaces statistics all", 0),
        ("eos", "clear counters", 1),
        ("nxos", "clear counters", 16),
    ];
    for (platform, clear, status_of_a_host_command) in changes {
        let mut world = World::new(scenario(platform, "", "")).unwrap();
        let answer = world.answer("leaf03", "ethtool -S eth0", Duration::ZERO);
        assert_eq!((answer.status, world.changes().len()), (status_of_a_host_command, 0));
        world.answer("leaf03", clear, Duration::ZERO);
        assert_eq!(world.changes(), [format!("leaf03: {clear}")]);
    }
}

#[test]
fn nxos_says_that_fec_was_not_measured() {
    let gaps = Round::of("nxos", "", "").assessment.gaps;
    assert!(gaps.iter().any(|gap| gap.device == "leaf03" && gap.what.contains("FEC")), "{gaps:#?}");
}
