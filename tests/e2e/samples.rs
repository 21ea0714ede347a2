//! Saved outputs in the tools' formats, and records made from them with no lab.

use std::path::PathBuf;

use serde_json::Value;

use crate::support::{Desk, Run, repository_file};

/// nccl-tests' all-reduce on two ranks, reaching this bus bandwidth at its largest size.
pub fn nccl_tests(busbw: f64) -> String {
    let row = |bytes: u64, busbw: f64| {
        let (count, time) = (bytes / 4, bytes as f64 / busbw / 1e3);
        format!(
            "{bytes:>12} {count:>13}     float     sum      -1 {time:>8.1} {busbw:>7.2} {busbw:>7.2}      0 {time:>8.1} {busbw:>7.2} {busbw:>7.2}      0\n"
        )
    };
    format!(
        "# nThread 1 nGpus 1 minBytes 1048576 maxBytes 1073741824 step: 1024(factor) warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0
#
# Using devices
#  Rank  0 Group  0 Pid   4101 on     gpu017 device  0 [0x18] NVIDIA H100 80GB HBM3
#  Rank  1 Group  0 Pid   5202 on  partner-b device  0 [0x18] NVIDIA H100 80GB HBM3
#
#                                                              out-of-place                       in-place
#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
{}{}# Out of bounds values : 0 OK
# Avg bus bandwidth    : {:.2}
#
",
        row(1 << 20, 9.0),
        row(1 << 30, busbw),
        f64::midpoint(busbw, 9.0)
    )
}

/// `mlxlink -c` on a 400G port, so many minutes after its counters were cleared.
pub fn mlxlink(minutes: u32, errors_after_fec: u64) -> String {
    let raw = u64::from(minutes) * 20_000;
    format!(
        "Operational Info
----------------
State                           : Active
Physical state                  : ETH_AN_FSM_ENABLE
Speed                           : 400G
Width                           : 4x
FEC                             : Standard_RS-FEC - (544,514)
Loopback Mode                   : No Loopback
Auto Negotiation                : ON

Physical Counters and BER Info
------------------------------
Time Since Last Clear [Min]     : {minutes}.0
Effective Physical Errors       : {errors_after_fec}
Effective Physical BER          : 15E-255
Raw Physical BER                : 3E-9
Raw Physical Errors Per Lane    : {raw},{raw},{raw},{raw}
"
    )
}

pub const MLXLINK: &str = "mlxlink -d mlx5_3 -c";

/// Analyses a minute in which FEC failed, and returns the new record's file.
pub fn faulty_record(desk: &Desk, more: &[&str]) -> PathBuf {
    let (first, second) =
        (desk.write("a.txt", mlxlink(10, 0)), desk.write("b.txt", mlxlink(11, 90_000)));
    let args =
        ["analyze", &first, &second, "--host", "gpu017", "--command", MLXLINK, "--format", "json"];
    let run = desk.run(&[&args, more].concat());
    assert_eq!(run.status, 1, "{run:?}");
    desk.store().join(format!("{}.json", run.json()["id"].as_str().unwrap()))
}

/// The arguments that retest such a record on a later minute with this many new errors.
pub fn retest_args(desk: &Desk, record: &str, change: &str, errors: u64) -> Vec<String> {
    let before = desk.write("c.txt", mlxlink(20, 100_000));
    let after = desk.write(&format!("d{errors}.txt"), mlxlink(21, 100_000 + errors));
    let args = [
        "retest",
        record,
        "--change",
        change,
        "--before",
        &before,
        "--after",
        &after,
        "--command",
        MLXLINK,
    ];
    args.map(str::to_owned).into()
}

pub fn retest_pasted(desk: &Desk, record: &str, change: &str, errors: u64, more: &[&str]) -> Run {
    Run::of(desk.command(&[]).args(retest_args(desk, record, change, errors)).args(more))
}

/// Writes an edited copy of a record, and returns its path.
pub fn edited(desk: &Desk, record: &Value, edit: impl FnOnce(&mut Value)) -> String {
    let mut copy = record.clone();
    edit(&mut copy);
    desk.write("edited.json", copy.to_string())
}

pub fn assert_follows_the_schema(record: &Value) {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    let text = std::fs::read(repository_file("docs/record.schema.json")).unwrap();
    compiler.add_resource("urn:record", serde_json::from_slice(&text).unwrap()).unwrap();
    let schema = compiler.compile("urn:record", &mut schemas).unwrap();
    schemas.validate(record, schema).unwrap_or_else(|error| panic!("{error:#}"));
    assert!(schemas.validate(&serde_json::json!({"format": 1}), schema).is_err());
}

/// Checks the exit status, and that each part was printed. Line breaks do not matter.
pub fn assert_ran(run: &Run, status: i32, parts: &[&str]) {
    let printed = format!("{} {}", run.stdout, run.stderr);
    let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    let start: String = printed.chars().take(3000).collect();
    assert_eq!(run.status, status, "{start}\n{}", run.stderr);
    for part in parts {
        assert!(words.contains(part), "no {part:?} in {start}\n{}", run.stderr);
    }
}
