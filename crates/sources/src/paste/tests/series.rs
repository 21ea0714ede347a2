//! More than two readings of one port.

use std::fmt::Write;

use diagnose::window::Counter;

use super::*;

/// Each reading's errors, and its counters' age in minutes.
fn readings(series: &[(u64, f64)]) -> String {
    let one = |&(errors, age)| format!("root@n1:~# mlxlink -d mlx5_0 -c\n{}", mlxlink(errors, age));
    series.iter().map(one).collect::<Vec<_>>().concat()
}

fn counter(case: &Case, metric: Metric) -> &Counter {
    let mut counters = case.assessment.counters.iter().map(|row| &row.counter);
    counters.find(|counter| counter.metric == metric).unwrap()
}

/// The exact rise, what is certain beyond it, and the seconds measured.
fn rise(series: &[(u64, f64)]) -> (Option<u64>, Option<u64>, Option<f64>) {
    let case = paste(&readings(series));
    let Counter { delta, at_least, interval, .. } = counter(&case, Metric::PhyEffectiveErrors);
    (delta.map(|it| it.0), at_least.map(|it| it.0), interval.map(|it| it.length.0.round()))
}

#[test]
fn the_rise_is_summed_across_clears() {
    let before_a_clear = [(0, 50.0), (90_000, 51.0), (0, 0.1), (0, 1.1)];
    assert_eq!(rise(&before_a_clear), (Some(90_000), None, Some(120.0)));
    assert_eq!(paste(&readings(&before_a_clear)).signature(), "signal-integrity");
    let on_both_sides = [(7, 50.0), (907, 51.0), (5, 0.1), (25, 1.1)];
    assert_eq!(rise(&on_both_sides), (Some(920), Some(925), Some(120.0)));
    // The step that holds the clear has no length, so its errors give no rate.
    assert_eq!(rise(&[(0, 50.0), (0, 51.0), (4000, 0.5), (4000, 1.5)]), (None, Some(4000), None));
    assert_eq!(rise(&[(88_000, 900.0), (0, 0.1), (0, 1.1)]), (Some(0), None, Some(60.0)));
}

#[test]
fn a_link_that_is_down_in_a_middle_reading_has_flapped() {
    let down = readings(&[(0, 11.0)]).replace("Active", "Polling");
    let case = paste(&[readings(&[(0, 10.0)]), down, readings(&[(0, 12.0)])].concat());
    assert_eq!(case.assessment.verdict.rule.unwrap().to_string(), "link-flapping");
}

#[test]
fn one_paused_minute_in_five_hours_is_found() {
    let mut text = String::new();
    for minute in 0..300_u64 {
        let (paused, bytes) = (u64::from(minute > 100) * 30_000_000, minute * 2_000_000_000_000);
        write!(
            text,
            "2026-03-04 {:02}:{:02}:00 UTC\nroot@n1:~# ethtool -S rail0\n{}     rx_prio3_pause_duration: {paused}\n",
            minute / 60,
            minute % 60,
            stats(0, bytes)
        )
        .unwrap();
    }
    let case = paste(&text);
    assert_eq!(counter(&case, Metric::PfcRxPauseUs).peak.unwrap().0.to_string(), "500000");
    assert_eq!(case.signature(), "congestion");
}

#[test]
fn each_answer_to_junos_refresh_is_a_reading_with_its_time() {
    let answer = |second, corrected| {
        format!(
            "---(refreshed at 2026-03-04 10:00:{second} UTC)---\n  Ethernet FEC statistics              Errors\n    \
             FEC Corrected Errors                 {corrected}\n    FEC Uncorrected Errors                  0\n"
        )
    };
    let answers = [answer(10, 0), answer(15, 40), answer(20, 95)].concat();
    let case =
        paste(&format!("ops@sw1> show interfaces et-0/0/3 | match rror | refresh 5\n{answers}"));
    assert_eq!(case.counted(Metric::FecCorrected), ["sw1 et-0/0/3 0->95 10 DateLines"]);
    assert_eq!(case.lines(LineStatus::Unread), [""; 0]);
}
