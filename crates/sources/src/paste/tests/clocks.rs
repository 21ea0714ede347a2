//! Times that the counters contradict, one reading given twice, and a text cut inside a number.

use std::fmt::Write;

use diagnose::Status;
use diagnose::window::CounterChange;
use evidence::GapKind;
use runbooks::Hypothesis;

use super::*;

/// A 400G port at half load, so many seconds after its first reading.
struct Reading {
    seconds: u64,
    paused_percent: u64,
    tools: &'static [&'static str],
}

impl Reading {
    fn text(&self, date: Option<u64>) -> String {
        let Self { seconds, paused_percent, tools } = *self;
        let mut text = date.map_or_else(String::new, |at| {
            format!("ops@n1:~$ date\nWed Mar  4 10:{:02}:{:02} UTC 2026\n", at / 60, at % 60)
        });
        text += "ops@n1:~$ ibdev2netdev\nmlx5_0 port 1 ==> rail0 (Up)\n";
        text += "ops@n1:~$ ethtool rail0 | grep Speed\n\tSpeed: 400000Mb/s\n";
        if tools.contains(&"age") {
            text += "ops@n1:~$ mlxlink -d mlx5_0 -c\n";
            text += &mlxlink(0, 900.0 + seconds as f64 / 60.0);
        }
        let since_boot = 54_000 + seconds;
        text += "ops@n1:~$ ethtool -S rail0\nNIC statistics:\n     rx_crc_errors_phy: 0\n";
        if tools.contains(&"bits") {
            writeln!(text, "     rx_bits_phy: {}", since_boot * 425_000_000_000).unwrap();
        }
        let paused_us = 5_400_000 + seconds * paused_percent * 10_000;
        let bytes =
            if tools.contains(&"bytes") { since_boot * 25_000_000_000 } else { 7 + seconds };
        text + &format!("     rx_bytes_phy: {bytes}\n     rx_prio3_pause_duration: {paused_us}\n")
    }
}

fn pair(later: &Reading, dated: Option<u64>, stated: Option<f64>) -> Case {
    let first = Reading { seconds: 0, ..*later };
    files(&[("a", &first.text(dated.map(|_| 0))), ("b", &later.text(dated))], stated)
}

fn pause_of(case: &Case) -> &diagnose::window::Counter {
    let mut counters = case.assessment.counters.iter().map(|row| &row.counter);
    counters.find(|counter| counter.metric == Metric::PfcRxPauseUs).unwrap()
}

#[test]
fn a_time_that_the_port_contradicts_makes_no_rate() {
    // The true time, the time that is claimed, and what shows the claim wrong.
    let cases: [(u64, u64, u64, &[&str]); 6] = [
        (12, 72, 17, &["age"]),
        (600, 60, 1, &["age"]),
        (12, 72, 17, &["bits"]),
        (600, 60, 1, &["bits"]),
        (600, 60, 1, &["bytes"]),
        (600, 60, 20, &[]),
    ];
    for (seconds, claimed, paused_percent, tools) in cases {
        let later = Reading { seconds, paused_percent, tools };
        for (dated, stated) in [(Some(claimed), None), (None, Some(claimed as f64))] {
            let case = pair(&later, dated, stated);
            assert_eq!(pause_of(&case).interval, None, "{seconds} {tools:?}");
            assert_eq!(case.signature(), "inconclusive", "{seconds} {tools:?}");
            assert!(case.assessment.gaps.iter().any(|gap| gap.kind == GapKind::WrongClock));
        }
        // The dates are right, and take over from the wrong --interval.
        let case = pair(&later, Some(seconds), Some(claimed as f64));
        assert_eq!(pause_of(&case).interval.unwrap().length, Seconds(seconds as f64), "{tools:?}");
    }
}

#[test]
fn a_rough_time_is_good_enough() {
    for seconds in [54, 60, 72] {
        let later = Reading { seconds, paused_percent: 0, tools: &["age", "bits", "bytes"] };
        assert_eq!(
            pause_of(&pair(&later, None, Some(60.0))).interval.unwrap().length,
            Seconds(60.0)
        );
    }
}

#[test]
fn one_nics_age_shows_the_clock_wrong_for_the_hosts_other_nics() {
    let text = |minutes, errors| {
        format!(
            "ops@n1:~$ mlxlink -d mlx5_0 -c\n{}ops@n1:~$ ethtool -S rail1\n{}ops@n1:~$ ethtool -S rail2\n{}",
            mlxlink(0, minutes),
            stats(errors, 10),
            stats(0, 10)
        )
    };
    let case = files(&[("a", &text(10.0, 1)), ("b", &text(20.0, 2))], Some(60.0));
    assert_eq!(case.crc(), ["n1 rail1 1->2", "n1 rail2 0->0"]);
}

#[test]
fn one_reading_twice_is_no_window_whichever_tools_it_holds() {
    for tools in [&["age", "bytes"][..], &["bits"], &["bytes"], &[]] {
        let text = Reading { seconds: 0, paused_percent: 0, tools }.text(Some(0));
        let resaved = format!("Again:\n{}", text.replace('\n', "  \r\n"));
        let case = files(&[("a", &text), ("b", &resaved)], Some(60.0));
        let mut changes = case.assessment.counters.iter().map(|row| row.counter.change);
        assert!(changes.all(|change| change == CounterChange::Repeated), "{tools:?}");
        for hypothesis in Hypothesis::COUNTED {
            assert_eq!(case.assessment.hypotheses[&hypothesis].status, Status::Undecided);
        }
    }
}

#[test]
fn an_idle_port_between_two_dates_is_counted() {
    let idle = Reading { seconds: 0, paused_percent: 0, tools: &[] };
    assert_eq!(pause_of(&pair(&idle, Some(60), None)).change, CounterChange::Counted);
}

#[test]
fn a_count_that_the_text_ends_in_is_used_only_as_far_as_it_is_certain() {
    for (first, second, rise, is_unread) in [
        ("54205", "5420599\n", (None, None), true),
        ("54205", "54299\n", (Some(94), None), false),
        ("5420599\n", "54206", (None, None), true),
        ("0\n", "9205", (None, Some(9205)), true),
        ("9\n", "9", (None, None), true),
        ("54205\n", "54299", (Some(94), None), false),
        ("0\n", "0", (Some(0), None), false),
        ("7", "9000", (Some(8993), None), false),
    ] {
        let text = |bytes, end| {
            format!(
                "$ ethtool -S rail0\nNIC statistics:\n rx_bytes_phy: {bytes}\n rx_crc_errors_phy: {end}"
            )
        };
        let case = files(&[("a", &text(10, first)), ("b", &text(20, second))], Some(60.0));
        let counter = |metric| {
            let mut counters = case.assessment.counters.iter().map(|row| &row.counter);
            counters.find(|counter| counter.metric == metric).unwrap()
        };
        let crc = counter(Metric::RxCrcErrors);
        let found = (crc.delta.map(|it| it.0), crc.at_least.map(|it| it.0));
        assert_eq!(
            (found, !case.lines(LineStatus::Unread).is_empty()),
            (rise, is_unread),
            "{second}"
        );
        assert_eq!(counter(Metric::RxBytes).change, CounterChange::Counted, "{second}");
    }
}

#[test]
fn a_width_that_may_have_lost_a_digit_is_no_fault_and_one_that_cannot_have_is() {
    let signature = |width| {
        paste(&format!(
            "$ ethtool rail0 | grep Speed\n\tSpeed: 400000Mb/s\n$ lspci -vv -d 15b3: -s 18:00.0 | grep Lnk\n\
             \t\tLnkCap:\tPort #0, Speed 32GT/s, Width x16\n\t\tLnkSta:\tSpeed 32GT/s, Width x{width}"
        ))
        .signature()
    };
    assert_eq!(["1", "1\n", "4"].map(signature), ["inconclusive", "host", "host"]);
}

#[test]
fn a_temperature_is_whole_where_one_more_digit_could_not_be() {
    let unread = |degrees| {
        paste(&format!("index, pci.bus_id, temperature.gpu\n0, 00000000:18:00.0, {degrees}"))
            .lines(LineStatus::Unread)
    };
    assert_eq!([68, 9].map(unread), [vec![], vec!["2"]]);
}
