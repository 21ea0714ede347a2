//! Two outputs of one command, and what the window makes of them.

use basics::{Delta, Seconds};
use evidence::{Capture, Evidence, Ledger, Question, Stage};
use fabric_doctor_parsers::{Index, Metric};
use runbooks::Runbooks;

use super::{Counter, CounterChange, PortWindow, RestartCause};
use crate::topology::Topology;

const QUEUE_3: Option<Index> = Some(Index::Queue(3));
const SAVED: &str = "Ethernet8 Last cached time was 2026-03-03T08:00:00.000000\n";

/// A command, with its first and second output.
type Twice<'a> = (&'a str, [String; 2]);

fn window(seconds: f64, reads: &[Twice<'_>]) -> PortWindow {
    let question = Question { window: Some(Seconds(seconds)), ..Question::default() };
    let mut ledger = Ledger::new(Evidence {
        question,
        coverage: evidence::Coverage::Excerpt,
        ..Evidence::default()
    });
    for (snapshot, stage) in [Stage::Before, Stage::After].into_iter().enumerate() {
        for (command, outputs) in reads {
            ledger.add(Capture::pasted("leaf03", command, stage, outputs[snapshot].clone()));
        }
    }
    let topology = Topology::build(&ledger, Runbooks::built_in());
    let device = &topology.devices[0];
    PortWindow::measure(&device.ports[0], device, &ledger.evidence().question)
}

fn counter(window: &PortWindow, metric: Metric, index: Option<Index>) -> &Counter {
    window.counters().find(|counter| (counter.metric, counter.index) == (metric, index)).unwrap()
}

fn drops(window: &PortWindow) -> (CounterChange, Option<Delta>) {
    let drops = counter(window, Metric::QueueDrops, QUEUE_3);
    (drops.change, drops.delta)
}

/// Each reading is a baseline's notice, packets and drops.
fn queuestat(readings: [(&str, &str, &str); 2]) -> Twice<'static> {
    let table = |(notice, packets, drops)| {
        format!(
            "{notice}Port  TxQ  Counter/pkts  Counter/bytes  Drop/pkts  Drop/bytes\n\
             ----  ---  ---  ---  ---  ---\nEthernet8  UC3  {packets}  0  {drops}  0\n"
        )
    };
    ("queuestat -p Ethernet8", readings.map(table))
}

fn counterpoll(interval: &str, status: &str) -> Twice<'static> {
    let table = format!(
        "Type  Interval (in ms)  Status\n----  ---  ---\nQUEUE_STAT  {interval}  {status}\n"
    );
    ("counterpoll show", [table.clone(), table])
}

fn quiet_queue() -> Twice<'static> {
    queuestat([("", "1,000", "2,400"), ("", "9,000", "2,400")])
}

#[test]
fn a_window_shorter_than_the_refresh_proves_nothing() {
    assert_eq!(drops(&window(9.0, &[quiet_queue()])), (CounterChange::NotRefreshed, None));
    assert_eq!(drops(&window(11.0, &[quiet_queue()])), (CounterChange::Counted, Some(Delta(0))));
}

#[test]
fn drops_in_a_short_window_still_count_as_a_lower_bound() {
    let window = window(3.0, &[queuestat([("", "1", "2,400"), ("", "9", "1,002,400")])]);
    let rise = counter(&window, Metric::QueueDrops, QUEUE_3).rise();
    assert_eq!((rise.count, rise.rate()), (Delta(1_000_000), None));
}

#[test]
fn the_switchs_own_poll_settings_beat_the_default() {
    let change = |seconds, interval, status| {
        drops(&window(seconds, &[quiet_queue(), counterpoll(interval, status)])).0
    };
    assert_eq!(change(3.0, "1000", "enable"), CounterChange::Counted);
    assert_eq!(change(30.0, "60000", "enable"), CounterChange::NotRefreshed);
    assert_eq!(change(600.0, "default (10000)", "disable"), CounterChange::NotPolled);
}

#[test]
fn a_baseline_that_stays_cancels_and_one_that_changes_voids_the_rise() {
    let kept = window(60.0, &[queuestat([(SAVED, "10", "5"), (SAVED, "90", "12")])]);
    assert_eq!(drops(&kept), (CounterChange::Counted, Some(Delta(7))));
    let later = SAVED.replace("T08", "T09");
    for first in ["", SAVED] {
        let replaced = window(60.0, &[queuestat([(first, "10", "5"), (&later, "90", "12")])]);
        let drops = counter(&replaced, Metric::QueueDrops, QUEUE_3);
        assert_eq!(drops.reset.map(|reset| reset.cause), Some(RestartCause::NewBaseline));
        assert!(!drops.rise().is_known());
    }
}

#[test]
fn a_zero_under_a_baseline_is_doubted_only_when_something_contradicts_it() {
    let portstat = |dropped: [u64; 2]| {
        let ports = |drops| {
            format!(
                r#"{{"Ethernet8": {{"STATE": "U", "RX_ERR": "0", "RX_DRP": "0", "TX_DRP": "{drops}"}}}}"#
            )
        };
        ("portstat -r -j", dropped.map(ports))
    };
    let change = |notice, packets, dropped| {
        let queues = queuestat([(notice, "0", "0"), (notice, packets, "0")]);
        drops(&window(60.0, &[queues, portstat(dropped)])).0
    };
    assert_eq!(change(SAVED, "900", [40, 40]), CounterChange::Counted);
    assert_eq!(change(SAVED, "0", [40, 40]), CounterChange::Clamped);
    assert_eq!(change(SAVED, "900", [40, 7000]), CounterChange::Clamped);
    assert_eq!(change("", "0", [40, 7000]), CounterChange::Counted);
}

#[test]
fn a_counter_that_is_missing_until_its_first_event_counts_from_zero() {
    let storm = r#"{"interfaces": {"Ethernet9/1": {"txQueues": {"3": {"stuckCount": 2, "recoveryCount": 2}}}}}"#;
    let storms = |first: &str| {
        let command = "show priority-flow-control counters watchdog | json";
        let window = window(60.0, &[(command, [first, storm].map(str::to_owned))]);
        counter(&window, Metric::PfcStorms, QUEUE_3).delta
    };
    assert_eq!(storms(r#"{"interfaces": {}}"#), Some(Delta(2)));
    assert_eq!(storms("% Invalid input at line 1"), None);
}

#[test]
fn two_readings_of_one_sample_are_not_a_clean_window() {
    let change = |times: [u32; 2]| {
        let reply = |time| {
            format!(
                r#"{{"interfaces": {{"Ethernet9/1": {{"lineProtocolStatus": "up", "interfaceStatus": "connected",
                "interfaceCounters": {{"counterRefreshTime": {time}, "outDiscards": 4}}}}}}}}"#
            )
        };
        let window = window(3.0, &[("show interfaces | json", times.map(reply))]);
        counter(&window, Metric::TxDiscards, None).change
    };
    assert_eq!(change([1000, 1000]), CounterChange::NotRefreshed);
    assert_eq!(change([1000, 1003]), CounterChange::Counted);
}

#[test]
fn another_report_with_no_command_is_no_first_reading() {
    let storm = r#"{"interfaces": {"Ethernet9/1": {"txQueues": {"3": {"stuckCount": 2, "recoveryCount": 2}}}}}"#;
    let status = r#"{"interfaces": {"Ethernet9/1": {"lineProtocolStatus": "up", "interfaceStatus": "connected"}}}"#;
    let window = window(60.0, &[("", [status, storm].map(str::to_owned))]);
    assert_eq!(counter(&window, Metric::PfcStorms, QUEUE_3).change, CounterChange::MissingBefore);
}

#[test]
fn crc_errors_include_the_stomped_frames_whichever_table_gave_them() {
    let reply = |(own, stomped): (u64, u64)| {
        format!(
            r#"{{"TABLE_interface": {{"ROW_interface": [{{"interface": "Ethernet1/9", "eth_fcs_err": "{own}"}},
            {{"interface": "Ethernet1/9", "eth_stomped_crc": "{stomped}"}}]}}}}"#
        )
    };
    let outputs = [(10, 100), (50, 900)].map(reply);
    let window = window(60.0, &[("show interface counters errors | json", outputs)]);
    let rises =
        [Metric::RxCrcErrors, Metric::RxStompedCrc].map(|it| counter(&window, it, None).delta);
    assert_eq!(rises, [Some(Delta(840)), Some(Delta(800))]);
}
