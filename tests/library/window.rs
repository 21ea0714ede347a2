//! Counts, wraps, clears, reboots, saturation and missing readings are told apart.

use basics::Seconds;
use evidence::{Capture, Coverage, Evidence, Ledger, Place, Question, Stage};
use record::Stored;
use runbooks::Runbooks;
use serde_json::{Value, json};
use sources::judge::assess;

/// The record's row for one metric, from two outputs of one command.
fn row(command: &str, outputs: [String; 2], interval: Option<f64>, metric: &str) -> Value {
    let captures = [Stage::Before, Stage::After].into_iter().zip(outputs).map(|(stage, text)| {
        let about = Some(Place { device: "gpu017".into(), port: "mlx5_0".into() });
        Capture { about, ..Capture::pasted("gpu017", command, stage, text) }
    });
    let runbooks = Runbooks::built_in();
    let question = Question { window: interval.map(Seconds), ..Question::default() };
    let evidence = Evidence {
        question,
        coverage: Coverage::Excerpt,
        limits: runbooks.limits.clone(),
        captures: captures.collect(),
        ..Evidence::default()
    };
    let counters =
        serde_json::to_value(assess(&Ledger::new(evidence), runbooks).counters.to_wire()).unwrap();
    counters.as_array().unwrap().iter().find(|row| row["metric"] == metric).unwrap().clone()
}

fn sysfs(files: &[(&str, [Option<u64>; 2])], metric: &str) -> Value {
    let listing = |side: usize| {
        let lines = files.iter().filter_map(|(file, values)| {
            Some(format!("/sys/class/infiniband/mlx5_0/ports/1/{file}:{}\n", values[side]?))
        });
        lines.collect()
    };
    row(
        "grep -H . /sys/class/infiniband/mlx5_0/ports/1/*/*",
        [listing(0), listing(1)],
        Some(10.0),
        metric,
    )
}

fn mlxlink(readings: [(f64, u64); 2], interval: Option<f64>) -> Value {
    let report = |(minutes, errors)| {
        format!(
            "Physical Counters and BER Info\n---\nTime Since Last Clear [Min] : {minutes}\nEffective Physical Errors : {errors}\n"
        )
    };
    row("mlxlink -d mlx5_0 -c", readings.map(report), interval, "phy.effective_errors")
}

fn gist(row: &Value) -> Value {
    json!([row["change"], row["delta"], row["at_least"], row["rate_per_s"]])
}

const NAKS: &str = "hw_counters/packet_seq_err";
const CNPS: &str = "hw_counters/np_cnp_sent";

#[test]
fn a_plain_rise_has_a_delta_and_a_rate() {
    assert_eq!(
        gist(&sysfs(&[(CNPS, [Some(100), Some(600)])], "rdma.cnp_sent")),
        json!(["counted", 500, null, 50.0])
    );
}

#[test]
fn a_narrow_counter_wraps_but_only_from_near_its_top() {
    let wrapped = sysfs(&[(NAKS, [Some(4_294_967_290), Some(14)])], "rdma.seq_errors");
    assert_eq!(gist(&wrapped), json!(["wrapped", 20, null, 2.0]));
    assert_eq!(
        gist(&sysfs(&[(NAKS, [Some(90_000), Some(14)])], "rdma.seq_errors")),
        json!(["reset", null, 14, null])
    );
}

#[test]
fn a_fall_in_one_counter_voids_the_rates_of_its_neighbours() {
    let files = [
        (NAKS, [Some(4_294_967_290), Some(14)]),
        (CNPS, [Some(9_000), Some(3)]),
        ("hw_counters/rp_cnp_handled", [Some(5), Some(70)]),
    ];
    assert_eq!(gist(&sysfs(&files, "rdma.seq_errors")), json!(["reset", null, 14, null]));
    assert_eq!(gist(&sysfs(&files, "rdma.cnp_handled")), json!(["reset", null, 65, null]));
}

#[test]
fn a_pegged_counter_is_unknown_and_not_zero() {
    let pegged = |before| {
        gist(&sysfs(
            &[("counters/symbol_error", [Some(before), Some(65_535)])],
            "phy.symbol_errors",
        ))
    };
    assert_eq!(pegged(65_535), json!(["saturated", null, null, null]));
    assert_eq!(pegged(65_000), json!(["saturated", null, 535, null]));
}

#[test]
fn a_counter_in_one_snapshot_has_no_delta() {
    let files = [(NAKS, [None, Some(9)]), (CNPS, [Some(9), None])];
    assert_eq!(
        gist(&sysfs(&files, "rdma.seq_errors")),
        json!(["missing-before", null, null, null])
    );
    assert_eq!(gist(&sysfs(&files, "rdma.cnp_sent")), json!(["missing-after", null, null, null]));
}

#[test]
fn the_age_shows_a_clear_that_left_a_higher_count_and_dates_it() {
    let cleared = mlxlink([(500.0, 40), (0.5, 900)], Some(60.0));
    assert_eq!(gist(&cleared), json!(["reset", null, 860, null]));
    assert_eq!(
        (&cleared["reset"]["cause"], &cleared["reset"]["before_second_reading_s"]),
        (&json!("clear"), &json!(30.0))
    );
}

#[test]
fn the_age_gives_the_interval_only_when_it_moved() {
    let aged = mlxlink([(500.0, 40), (502.0, 280)], None);
    assert_eq!(
        (gist(&aged), &aged["interval_from"]),
        (json!(["counted", 240, null, 2.0]), &json!("counter-age"))
    );
    assert_eq!(gist(&mlxlink([(500.0, 40), (500.0, 41)], None)), json!(["counted", 1, null, null]));
}

#[test]
fn readings_in_the_wrong_order_make_no_errors() {
    let swapped = mlxlink([(502.0, 9000), (500.0, 40)], Some(120.0));
    assert_eq!(
        (gist(&swapped), &swapped["reset"]["cause"]),
        (json!(["reset", null, null, null]), &json!("inconsistent"))
    );
}

#[test]
fn a_reboot_explains_the_flap_and_clears_nothing() {
    let scenario = toml::from_str("[[event]]\nkind = 'reboot'").unwrap();
    let question = Question {
        window: Some(Seconds(60.0)),
        ..fabric_doctor_scoreboard::question_for(&scenario)
    };
    let (_, assessment) =
        fabric_doctor_scoreboard::investigate(&scenario, question, evidence::Inventory::default())
            .unwrap();
    let record = serde_json::to_value(assessment.to_wire()).unwrap();
    assert_eq!(record["verdict"]["signature"], "inconclusive");
    let on_host = record["counters"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| row["device"] == "gpu017" && row["metric"] == "rx.bytes");
    assert_eq!(
        on_host
            .map(|row| row["reset"]["cause"] == "reboot" && row["rate_per_s"].is_null())
            .collect::<Vec<_>>()[..4],
        [true; 4]
    );
}
