//! Live rounds in which one thing is wrong, and nothing asks for it to be found.

use std::time::Duration;

use basics::Seconds;
use diagnose::{Assessment, Signature, Status};
use evidence::{Inventory, Question};
use fabric_doctor_lab::Scenario;
use fabric_doctor_lab::scenario::{Access, Gpu, Platform};
use fabric_doctor_scoreboard::{
    Incident, LabFleet, investigate, question_for, sweep_question_for, sweep_through,
};
use record::RetestOutcome;
use runbooks::{Hypothesis, RuleId, Runbooks};
use sources::collect::{Batch, Fleet, Reply};
use sources::investigation::Investigation;

const UNDRAIN: [Hypothesis; 2] = [Hypothesis::SignalIntegrity, Hypothesis::Configuration];
const WINDOW: Duration = Duration::from_mins(1);

/// The lab, with a change made to what one command prints once the window has begun.
struct Edited<'a> {
    lab: LabFleet,
    commands: &'a [&'a str],
    edit: &'a dyn Fn(&str) -> String,
}

impl Fleet for Edited<'_> {
    fn run(&mut self, batches: &[Batch]) -> Vec<Reply> {
        let is_late = self.elapsed() >= WINDOW;
        let mut replies = self.lab.run(batches);
        for (batch, reply) in batches.iter().zip(&mut replies).filter(|_| is_late) {
            let outputs = batch.jobs.iter().zip(&mut reply.outputs);
            for (_, output) in
                outputs.filter(|(job, _)| self.commands.iter().any(|it| job.line.contains(it)))
            {
                let output = output.as_mut().unwrap();
                output.stdout = (self.edit)(&output.stdout);
            }
        }
        replies
    }

    fn elapsed(&self) -> Duration {
        self.lab.elapsed()
    }

    fn wait(&mut self, time: Duration) {
        self.lab.wait(time);
    }
}

fn question(scenario: &Scenario, only: &[Hypothesis]) -> Question {
    Question { window: Some(Seconds::from(WINDOW)), only: only.to_vec(), ..question_for(scenario) }
}

fn healthy_but(commands: &[&str], edit: &dyn Fn(&str) -> String) -> Assessment {
    let scenario = Scenario::named("healthy").unwrap();
    let mut fleet = Edited { lab: LabFleet::new(&scenario).unwrap(), commands, edit };
    let (question, runbooks) = (question(&scenario, &[]), Runbooks::built_in());
    let mut investigation =
        Investigation::new(question, Inventory::default(), runbooks, &mut fleet);
    investigation.run_through();
    investigation.assess()
}

fn round(name: &str, only: &[Hypothesis], change: impl FnOnce(&mut Scenario)) -> Assessment {
    let mut scenario = Scenario::named(name).unwrap();
    change(&mut scenario);
    investigate(&scenario, question(&scenario, only), Inventory::default()).unwrap().1
}

#[track_caller]
fn assert_says(outcome: &Assessment, signature: Signature, words: &str) {
    let verdict = &outcome.verdict;
    assert!(verdict.signature == signature && verdict.statement.contains(words), "{verdict:#?}");
}

#[test]
fn a_counter_that_rises_alone_is_named() {
    for (command, old, new, words) in [
        ("-S ens2", "tx_discards_phy: 0", "tx_discards_phy: 900000", "discarded 900,000"),
        ("-S ens2", "rx_jabbers_phy: 0", "rx_jabbers_phy: 31", "rx_jabbers_phy by 31"),
        ("mlx5_1/ports/1/hw_", "timeout_err:0", "timeout_err:8", "timed out 8 times"),
        ("mlx5_1/ports/1/hw_", "adp_retrans:0", "adp_retrans:50000", "50,000 adaptive"),
        ("mlx5_1/ports/1/hw_", "req_cqe_error:0", "req_cqe_error:2", "req_cqe_error by 2"),
    ] {
        let outcome = healthy_but(&[command], &|text| text.replace(old, new));
        assert_says(&outcome, Signature::Inconclusive, words);
        assert_eq!(outcome.verdict.location.port.as_deref(), Some("mlx5_1"));
    }
}

#[test]
fn a_device_that_failed_is_a_fault_though_it_is_part_of_no_link() {
    for message in [
        "mlx5_core 0000:d1:00.0: health recovery flow aborted, PCI reads still not working",
        "pcieport 0000:d1:00.0: PCIe Bus Error: severity=Uncorrectable (Fatal), type=Data Link Layer",
    ] {
        let outcome =
            healthy_but(&["journalctl", "dmesg"], &|log| format!("{log}kernel: {message}\n"));
        assert_says(&outcome, Signature::Host, "Nothing shows that it came back");
        let location = outcome.verdict.location;
        assert_eq!((location.port, &*location.part.unwrap().name), (None, "0000:d1:00.0"));
    }
}

#[test]
fn an_unhealthy_nvlink_fabric_and_links_that_every_gpu_lacks_are_faults() {
    let health = "<health><summary>Unhealthy</summary></health></fabric>";
    let unhealthy = healthy_but(&["nvidia-smi -q"], &|xml| xml.replacen("</fabric>", health, 1));
    assert_says(&unhealthy, Signature::Host, "says: unhealthy");

    let lacking = round("healthy", &[], |scenario| {
        scenario.hosts[0].nics.iter_mut().for_each(|nic| nic.gpu.nvlinks_down = 4);
    });
    assert_says(&lacking, Signature::Host, "Only 14 NVLinks");
}

#[test]
fn a_recent_hardware_xid_stops_the_all_clear_with_no_symptom() {
    let xid = |code| round("healthy", &[], |it| it.hosts[0].nics[0].gpu.xid = Some((code, -900.0)));
    assert_says(&xid(48), Signature::Inconclusive, "Xid 48");
    assert_eq!(xid(13).verdict.signature, Signature::NoFaultFound);
}

#[test]
fn the_undrain_check_finds_what_it_did_not_ask_about() {
    assert_eq!(round("idle", &UNDRAIN, |_| {}).verdict.signature, Signature::NoFaultFound);
    let narrow = round("idle", &UNDRAIN, |it| it.hosts[0].nics[0].pcie.width = Some(4));
    assert_says(&narrow, Signature::Host, "x4");
    let nvlinks = round("idle", &UNDRAIN, |it| it.hosts[0].nics[0].gpu.nvlinks_down = 2);
    assert_eq!(nvlinks.verdict.rule.map(RuleId::name), Some("nvlink-down"));
}

#[test]
fn with_no_switch_login_only_traffic_clears_the_far_receiver() {
    let locked =
        |scenario: &mut Scenario| scenario.switches[0].system.access = Access::RefusedLogin;
    let only = [Hypothesis::SignalIntegrity];
    let idle = round("idle", &only, locked);
    assert_says(&idle, Signature::Inconclusive, "far receiver was not read");
    assert!(idle.verdict.next.contains("--load"), "{:?}", idle.verdict);

    let loaded = round("healthy", &only, locked);
    assert_eq!(loaded.verdict.signature, Signature::NoFaultFound);
    assert!(loaded.hypotheses[&only[0]].evidence.contains("with no retransmit (below"));
    assert_says(&round("healthy", &UNDRAIN, locked), Signature::Inconclusive, "configuration");
}

fn swept(name: &str, platform: Platform, only: &[Hypothesis]) -> Assessment {
    swept_with(name, only, |scenario| scenario.switches[0].platform = platform)
}

fn swept_with(name: &str, only: &[Hypothesis], change: impl FnOnce(&mut Scenario)) -> Assessment {
    let mut scenario = Scenario::named(name).unwrap();
    change(&mut scenario);
    let asked = Question {
        swept: sweep_question_for(&scenario).swept,
        host: None,
        ..question(&scenario, only)
    };
    let mut fleet = LabFleet::new(&scenario).unwrap();
    sweep_through(asked, Inventory::default(), Runbooks::built_in(), &mut fleet).unwrap().1
}

#[test]
fn a_sweep_passes_only_what_it_could_rule_out() {
    let signal = [Hypothesis::SignalIntegrity];
    let status = |platform| swept("idle", platform, &signal).hypotheses[&signal[0]].status;
    // Only SONiC gives the FEC counts of all its ports at once.
    assert_eq!(
        [Platform::Sonic, Platform::Cumulus].map(status),
        [Status::RuledOut, Status::Undecided]
    );
    let asked = swept("healthy", Platform::Cumulus, &UNDRAIN);
    assert_says(&asked, Signature::Inconclusive, "configuration is still open");
    assert_eq!(swept("narrow-pcie", Platform::Cumulus, &signal).verdict.signature, Signature::Host);
}

#[test]
fn a_retest_does_not_pass_beside_a_new_sign_or_a_fault_that_was_not_asked_about() {
    let retest = |change: &dyn Fn(&mut Scenario)| {
        let mut scenario = Scenario::named("half-speed").unwrap();
        let fleet = LabFleet::new(&scenario).unwrap();
        let mut incident =
            Incident::open(fleet, question(&scenario, &UNDRAIN), Inventory::default()).unwrap();
        scenario.hosts[0].nics = Scenario::named("healthy").unwrap().hosts.remove(0).nics;
        change(&mut scenario);
        incident.fleet = LabFleet::new(&scenario).unwrap();
        incident.retest("set the speed", None).unwrap().outcome
    };
    assert_eq!(retest(&|_| {}), RetestOutcome::Fixed);
    let gpu = |change: fn(&mut Gpu)| retest(&|it| change(&mut it.hosts[0].nics[0].gpu));
    assert_eq!(gpu(|it| it.xid = Some((94, 30.0))), RetestOutcome::CannotTell);
    assert_eq!(gpu(|it| it.nvlinks_down = 2), RetestOutcome::NotFixed);
}

#[test]
fn a_sweep_reads_each_hosts_nvlinks_and_kernel_log() {
    let gpu = |change: fn(&mut Gpu)| {
        swept_with("healthy", &[], |it| change(&mut it.hosts[0].nics[0].gpu))
    };
    assert_eq!(gpu(|_| {}).verdict.signature, Signature::NoFaultFound);
    assert_says(&gpu(|it| it.nvlinks_down = 2), Signature::Host, "Only 16 NVLinks");
    assert_says(&gpu(|it| it.xid = Some((48, -900.0))), Signature::Inconclusive, "Xid 48");
}

#[test]
fn gpus_at_their_cap_are_no_fault_beside_more_that_wait() {
    let nic = |capped| format!("[[host.nic]]\ngpu = {{ at_power_cap = {capped} }}\n");
    let rails = [true, true, false, false, false].map(nic).concat();
    let scenario: Scenario =
        toml::from_str(&format!("expect.window_s = 60\n[[host]]\n{rails}")).unwrap();
    let (_, assessment) =
        investigate(&scenario, question_for(&scenario), Inventory::default()).unwrap();
    assert_eq!(assessment.verdict.signature, Signature::NoFaultFound, "{:?}", assessment.verdict);
}
