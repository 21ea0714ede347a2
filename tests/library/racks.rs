//! A rack of 18 trays: the origin is named, no victim is, and a sound rack or HGX host is left alone.

use diagnose::{Assessment, Signature};
use evidence::{Inventory, Question};
use fabric_doctor_lab::scenario::{GpuModel, Host, LostLink, Tray};
use fabric_doctor_scoreboard::{LabFleet, fleet_scenario, sweep_question_for, sweep_through};
use runbooks::{RuleId, Runbooks};

const IN_THE_WINDOW: f64 = 20.0;

fn swept(hosts: usize, change: impl Fn(u32, &mut Host)) -> Assessment {
    let mut scenario = fleet_scenario(hosts, 2, 18, 1);
    for (index, host) in (0..).zip(&mut scenario.hosts) {
        host.machine.model = GpuModel::B200;
        host.machine.tray = Some(Tray { index, clique: 32766, imex: 580 });
        change(index, host);
    }
    let (question, mut fleet) = (sweep_question_for(&scenario), LabFleet::new(&scenario).unwrap());
    sweep_through(question, Inventory::default(), Runbooks::built_in(), &mut fleet).unwrap().1
}

/// The rule and the host of everything that the screen would list as a suspect.
fn suspects(assessment: &Assessment) -> Vec<(RuleId, &str)> {
    let all = assessment.fleet.iter().flat_map(|fleet| &fleet.suspects);
    basics::distinct(all.flat_map(|it| it.links.iter().map(|link| (it.rule, link.device.as_str()))))
}

/// One reading, or two a minute apart.
pub fn pasted(texts: &[impl AsRef<str>]) -> Assessment {
    let folder = tempfile::tempdir().unwrap();
    let write = |(text, name): (&_, &str)| {
        std::fs::write(folder.path().join(name), AsRef::<str>::as_ref(text)).unwrap();
        folder.path().join(name)
    };
    let files: Vec<_> = texts.iter().zip(["a", "b"]).map(write).collect();
    let question = Question {
        window: (files.len() > 1).then_some(basics::Seconds(60.0)),
        ..Question::default()
    };
    let (saved, runbooks) =
        (sources::saved::read(&files, None, &|_, _| {}).unwrap(), Runbooks::built_in());
    sources::judge::assess(
        &saved.into_ledger(question, Inventory::default(), runbooks).unwrap(),
        runbooks,
    )
}

#[test]
fn a_bad_tray_is_named_with_its_slot_and_its_17_victims_are_not() {
    let lost = LostLink { link: 8, reason: 4, at_s: IN_THE_WINDOW };
    let assessment =
        swept(18, |index, host| host.nics[1].gpu.lost_link = (index == 14).then_some(lost));
    let location = &assessment.verdict.location;
    assert_eq!(suspects(&assessment), [(RuleId::NvlinkBadSignal, "gpu015")]);
    assert_eq!(
        (location.device.as_deref(), location.part.as_ref().unwrap().nvlink),
        (Some("gpu015"), Some(8))
    );
    assert_eq!(
        location.tray.as_deref(),
        Some("chassis 1820025007, tray 14, slot 24, clique 32766")
    );
}

#[test]
fn one_link_lost_on_every_tray_is_the_switch_tray_and_no_compute_tray() {
    let lost = Some(LostLink { link: 5, reason: 33, at_s: IN_THE_WINDOW });
    let assessment =
        swept(18, |_, host| host.nics.iter_mut().for_each(|nic| nic.gpu.lost_link = lost));
    assert_eq!(suspects(&assessment), [(RuleId::SwitchTray, "")]);
    assert_eq!(assessment.verdict.location.device, None);
    assert!(assessment.verdict.statement.starts_with("NVLink 5 fails on 18 trays (gpu[001-018])"));
}

#[test]
fn an_imex_version_split_is_laid_to_the_smaller_side() {
    let older = Some(Tray { index: 16, clique: 32766, imex: 570 });
    let assessment = swept(18, |index, host| {
        host.machine.tray = older.filter(|_| index == 16).or(host.machine.tray)
    });
    assert_eq!(suspects(&assessment), [(RuleId::ImexMismatch, "gpu017")]);
    assert_eq!(assessment.verdict.signature, Signature::Configuration);
    assert!(assessment.verdict.statement.contains("It runs 570.82.07, and they run 580.82.07."));
}

#[test]
fn a_sound_rack_and_sound_hgx_hosts_are_left_alone() {
    let (rack, hgx) = (swept(18, |_, _| {}), swept(3, |_, host| host.machine.tray = None));
    for assessment in [&rack, &hgx] {
        assert_eq!(
            (assessment.verdict.signature, suspects(assessment)),
            (Signature::NoFaultFound, Vec::new())
        );
    }
    assert_eq!((rack.trays.len(), hgx.trays.len()), (1, 0));
}

#[test]
fn a_paste_from_a_sound_tray_names_the_odd_one_by_its_address() {
    let text = "root@tray1:~# nvidia-imex-ctl -N\nNodes:\nNode #0 * 192.0.2.1 * - READY\nNode #1 - 192.0.2.2 - READY\n\
        Node #2 - 192.0.2.3 - READY\n Nodes From\\To 0 1 2\n 0 C C !M!\n 1 C C !M!\n 2 !M! !M! C\nDomain State: UP\n";
    let verdict = pasted(&[text]).verdict;
    assert_eq!(
        (verdict.rule, verdict.location.device.as_deref()),
        (Some(RuleId::ImexMismatch), Some("192.0.2.3"))
    );
}

#[test]
fn a_log_whose_lines_repeat_is_still_one_reading() {
    let line =
        |gpu: u32, rest: &str| format!("NVRM: Xid (PCI:000{gpu}:01:00): {rest} (0x004505c6 0x0)\n");
    let (felt, lost) =
        ("145, RLW_SRC_TRACK Nonfatal XC1 i0 Link 02", "149, NETIR_LINK_EVT Fatal XC0 i0 Link 07");
    let verdict =
        pasted(&[[line(8, felt), line(9, felt), line(8, felt), line(9, lost)].concat()]).verdict;
    assert_eq!(
        (verdict.rule, verdict.location.device.as_deref()),
        (Some(RuleId::NvlinkBadSignal), Some("unnamed"))
    );
    assert!(
        verdict
            .statement
            .contains("NVLink 7 of GPU 0009:01:00.0 went down near the end of the pasted log")
    );
}

#[test]
fn a_rise_that_ibdiagnet_saw_is_a_fault_and_a_total_that_it_lists_is_none() {
    let rose = "-E- Sa1/Na1/P5 - \"symbol_error_counter\" increased during the run (difference value=27,difference allowed threshold=1)\n";
    assert_eq!(pasted(&[rose]).verdict.signature, Signature::SignalIntegrity);
    let total = "-E- lid=0x0021 dev=4129 n4/U1/P1\n    symbol_error_counter : 27 (threshold=0)\n";
    assert_eq!(pasted(&[total]).verdict.signature, Signature::Inconclusive);
}
