//! The real tools' quirks, as their sources show them.

use diagnose::Assessment;
use evidence::job::Correlation;
use evidence::{Evidence, Inventory, Question};
use fabric_doctor_lab::scenario::JobLog;
use fabric_doctor_lab::{Scenario, World};
use fabric_doctor_scoreboard::{investigate, question_for};
use record::Stored;
use runbooks::RuleId;
use sources::saved::read_beside_a_live_round;

fn scenario(text: &str) -> Scenario {
    toml::from_str(text).unwrap()
}

fn round(scenario: &Scenario, ask: impl FnOnce(&mut Question)) -> (Evidence, Assessment) {
    let mut question = question_for(scenario);
    ask(&mut question);
    investigate(scenario, question, Inventory::default()).unwrap()
}

fn sent<'a>(evidence: &'a Evidence, words: &str) -> Vec<&'a str> {
    let commands = evidence.captures.iter().map(|capture| capture.command.as_str());
    commands.filter(|command| command.contains(words)).collect()
}

fn has_gap(assessment: &Assessment, words: &str) -> bool {
    assessment
        .gaps
        .iter()
        .any(|gap| [&gap.what, &gap.why, &gap.how].iter().any(|it| it.contains(words)))
}

#[test]
fn an_adapter_whose_mlxlink_hung_gets_no_other_and_the_rest_are_read() {
    let scenario = scenario(
        "[[host]]
        system.hangs = ['mlxlink -d 0000:18:00.1']
        nic = [{}, { same_adapter = true }, {}]",
    );
    let (evidence, assessment) = round(&scenario, |_| {});
    let runs = |address| sent(&evidence, &format!("link -d {address}")).len();
    assert_eq!(["0000:18:00.0", "0000:18:00.1", "0000:25:00.0"].map(runs), [1, 1, 2]);
    assert!(has_gap(&assessment, "Do not kill the hung mlxlink"), "{:#?}", assessment.gaps);
}

const HOUR_S: f64 = 3600.0;

/// A slow job on a host that logged a hardware Xid this many hours before the round.
fn xid(hours_ago: f64, system: &str) -> Scenario {
    scenario(&format!(
        "expect.symptom = 'slow'
        [[host]]
        system = {{ {system} }}
        nic = [{{ count = 3 }}, {{ gpu.xid = [119, {}] }}]",
        -hours_ago * HOUR_S
    ))
}

/// Every round begins at 09:00 UTC on 2026-03-03.
fn since(words: &str, time: Option<&str>) -> impl FnOnce(&mut Question) {
    move |question| {
        question.symptom.since = Some(words.to_owned());
        question.symptom.began_at = time.map(|time| time.parse().unwrap());
    }
}

fn five_hours_ago() -> impl FnOnce(&mut Question) {
    since("5h", Some("2026-03-03T04:00:00Z"))
}

#[test]
fn an_xid_from_before_the_last_boot_is_found_and_the_restart_is_no_flap() {
    let (_, assessment) = round(&xid(5.0, "uptime_days = 0.1"), five_hours_ago());
    let rules: Vec<_> = assessment.findings.iter().map(|finding| finding.rule.name()).collect();
    assert_eq!(
        (assessment.verdict.rule.map(RuleId::name), rules),
        (Some("gpu-xid"), vec!["gpu-xid"])
    );
    assert_eq!(assessment.gaps, []);
}

#[test]
fn a_log_that_does_not_reach_the_symptom_is_a_gap() {
    for (system, why) in [
        ("uptime_days = 0.1, volatile_journal = true", "the journal covers only 144 min"),
        ("uptime_days = 0.1, missing = ['journalctl']", "dmesg covers only 144 min"),
        ("log_kept_s = 9000", "the journal covers only 150 min"),
        ("log_kept_s = 9000, missing = ['journalctl']", "dmesg covers only 150 min"),
    ] {
        let (_, assessment) = round(&xid(5.0, system), five_hours_ago());
        assert!(has_gap(&assessment, why), "{system}: {:#?}", assessment.gaps);
        let (_, assessment) = round(&xid(5.0, system), since("2h", Some("2026-03-03T07:00:00Z")));
        assert_eq!(assessment.gaps, [], "{system}");
    }
}

#[test]
fn the_log_is_read_back_for_a_month_at_most() {
    let ten_days = since("10d", Some("2026-02-21T09:00:00Z"));
    assert_eq!(round(&xid(239.0, ""), ten_days).1.verdict.rule.map(RuleId::name), Some("gpu-xid"));
    let (_, assessment) = round(&xid(239.0, ""), since("60d", Some("2026-01-02T09:00:00Z")));
    assert!(has_gap(&assessment, "back at most"), "{:#?}", assessment.gaps);
}

#[test]
fn words_that_cannot_be_dated_say_so_and_make_no_history() {
    // Slurm or the logs may still give a time, which can be later than the operator's.
    for guess in [None, Some("2026-03-03T08:55:00Z")] {
        let (_, assessment) = round(&xid(30.0, ""), since("after the upgrade", guess));
        assert_eq!(assessment.verdict.rule.map(RuleId::name), Some("gpu-xid"));
        assert!(has_gap(&assessment, "could not be read as a time"), "{:#?}", assessment.gaps);
    }
}

fn on_switch(switch: &str, nic: &str) -> (Evidence, Assessment) {
    let text = format!("[[host]]\nnic = [{{ count = 3 }}, {{ {nic} }}]\n[[switch]]\n{switch}");
    round(&scenario(&text), |_| {})
}

fn counts(assessment: &Assessment, metric: &str) -> bool {
    let counters = serde_json::to_value(assessment.counters.to_wire()).unwrap();
    counters.as_array().unwrap().iter().any(|it| it["device"] == "leaf03" && it["metric"] == metric)
}

#[test]
fn pfc_and_ecn_that_are_wrong_at_a_junos_or_an_eos_port_are_found() {
    for platform in ["platform = 'junos'", "platform = 'eos'"] {
        for (setting, rule) in
            [("port.qos.pfc = [4]", "pfc-mismatch"), ("port.qos.ecn = false", "ecn-off")]
        {
            let (_, assessment) = on_switch(platform, setting);
            let mut findings = assessment.findings.iter();
            assert!(
                findings.any(|it| it.rule.name() == rule),
                "{platform}: {:#?}",
                assessment.findings
            );
        }
    }
}

#[test]
fn an_eos_queue_that_does_not_count_its_marks_is_not_blamed() {
    let (_, assessment) = on_switch(
        "platform = 'eos'\ncounts_ecn = false\nsystem.missing = ['show qos interfaces Ethernet14/1']",
        "load = 1.0",
    );
    assert!(
        assessment.findings.iter().all(|it| it.rule.name() != "ecn-off"),
        "{:#?}",
        assessment.findings
    );
    let on_the_switch = assessment.checks.iter().filter(|check| check.place.port == "Ethernet14/1");
    assert_eq!(on_the_switch.filter(|check| check.rule.name() == "ecn-off").count(), 0);
    assert!(has_gap(&assessment, "ECN marks"), "{:#?}", assessment.gaps);
    assert!(!has_gap(&assessment, "by hand"), "{:#?}", assessment.gaps);
}

#[test]
fn sonic_counts_damaged_frames_as_crc_errors_only_from_202605() {
    for (release, has_crc) in [(202_511, false), (202_605, true)] {
        let switch = format!("platform = 'sonic'\nsonic.release = {release}");
        let (_, assessment) = on_switch(&switch, "to_switch.corrupt_share = 1e-4");
        assert_eq!(counts(&assessment, "rx.crc_errors"), has_crc, "{release}");
        assert_eq!(has_gap(&assessment, "CRC errors apart"), !has_crc, "{release}");
        assert!(counts(&assessment, "rx.errors"), "{release}");
    }
}

#[test]
fn sonic_without_the_flap_command_gives_its_flaps_from_the_database() {
    for (release, is_read) in [(202_305, false), (202_311, true), (202_411, true)] {
        let switch = format!("platform = 'sonic'\nsonic.release = {release}");
        let (evidence, assessment) = on_switch(&switch, "");
        assert_eq!(sent(&evidence, "PORT_TABLE").is_empty(), release == 202_411);
        assert_eq!(assessment.gaps.iter().all(|gap| gap.what != "flaps"), is_read, "{release}");
        assert!(release != 202_311 || counts(&assessment, "link.transitions"));
    }
}

#[test]
fn old_cumulus_gives_its_light_through_l1_show_and_says_that_it_has_no_phy() {
    let dirty = "to_host.loss_db = [0, 0, 6, 0]";
    let suspect = |assessment: &Assessment| assessment.verdict.location.suspect.clone();
    let (_, recent) = on_switch("release = [5, 15]", dirty);
    for minor in [9, 10] {
        let (evidence, old) = on_switch(&format!("release = [5, {minor}]"), dirty);
        assert_eq!(sent(&evidence, "l1-show"), ["sudo -n l1-show swp17"]);
        assert_eq!(suspect(&old), suspect(&recent));
        assert_eq!(has_gap(&old, "PHY commands from 5.10"), minor == 9, "{:#?}", old.gaps);
    }
    let (_, refused) = on_switch("release = [5, 10]\nsystem.sudo = 'password-required'", dirty);
    assert!(has_gap(&refused, "l1-show: sudo refused"), "{:#?}", refused.gaps);
    assert_ne!(suspect(&refused), suspect(&recent));
}

#[test]
fn a_junos_with_no_junos_line_gives_its_release() {
    let (_, assessment) = on_switch("platform = 'junos'\nrelease = [13, 2]", "");
    let far = assessment.links[0].far.as_ref().unwrap();
    assert_eq!(far.firmware.as_deref(), Some("13.2X51-D10.6"));
}

/// What the log says of a job of three hosts, where one rail of `gpu002` is down.
fn failed_job(host: &str) -> Correlation {
    let nics = ["{}", "{ down = 'no-signal' }", "{}"];
    let hosts = (1..).zip(nics).map(|(number, nic)| {
        format!("[[host]]\nname = 'gpu00{number}'\n{host}\nnic = [{{}}, {nic}]\n")
    });
    let log = World::new(scenario(&hosts.collect::<String>())).unwrap().job_log(JobLog::Nccl);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, log.unwrap()).unwrap();
    *read_beside_a_live_round(&[file.path().to_owned()], &|_, _| {}).unwrap().logs.unwrap()
}

#[test]
fn a_data_direct_nic_goes_by_the_hosts_name_for_it() {
    let (direct, plain) = (failed_job("data_direct = true"), failed_job(""));
    assert_eq!(direct.ranks[1].nics, ["mlx5_1"]);
    assert_eq!((direct.ranks, direct.suspects), (plain.ranks, plain.suspects));
}

#[test]
fn the_retries_before_a_failed_transfer_follow_nccls_release() {
    // The errors are logged at 08:58:00.
    for (minor, began) in [(13, "08:58:00"), (14, "08:57:52"), (22, "08:57:52"), (23, "08:57:30")] {
        let onset = failed_job(&format!("nccl = [2, {minor}]")).began.unwrap();
        assert_eq!(onset.at.clock.format("%T").to_string(), began, "2.{minor}");
    }
}
