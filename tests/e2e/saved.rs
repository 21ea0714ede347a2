//! Saved evidence of every kind, in a mix.

use std::time::Duration;

use fabric_doctor_lab::Scenario;
use fabric_doctor_scoreboard::LabFleet;
use record::wire;
use sources::sweep::NodeCapture;

use crate::support::*;

const ON_SOCKETS: &str = "\
gpu017:7:7 [0] NCCL INFO NET/IB : No device found.
gpu017:7:7 [0] NCCL INFO Using network Socket
gpu017:7:9 [0] NCCL INFO Channel 00 : 1[0] -> 0[0] [receive] via NET/Socket/0
gpu018:7:7 [0] NCCL INFO Using network Socket
gpu018:7:9 [0] NCCL INFO Channel 00 : 0[0] -> 1[0] [receive] via NET/Socket/0
";

/// Two readings of a NIC on a host that no other input holds.
fn failing_nic() -> String {
    let reading = |errors, minutes| {
        format!(
            "root@gpu099:~# mlxlink -d mlx5_0 -c\nOperational Info\n----------------\nState : Active\nSpeed : 400G\n\n\
             Physical Counters and BER Info\n------------------------------\n\
             Time Since Last Clear [Min] : {minutes}.0\nEffective Physical Errors : {errors}\n\n"
        )
    };
    reading(0, 10) + &reading(80_000, 11)
}

fn verdict(run: &Run) -> String {
    let verdict = &run.json()["verdict"];
    format!("{} {}", verdict["rule"], verdict["location"]["device"]).replace('"', "")
}

#[test]
fn logs_pastes_and_captures_are_each_judged_beside_the_others() {
    let desk = Desk::new();
    let mut lab = LabFleet::new(&Scenario::named("healthy").unwrap()).unwrap();
    let node =
        NodeCapture::take("gpu017", (Duration::from_mins(1), false), None, &mut lab).unwrap();
    let capture = desk.write("gpu017.json", wire::write_node(&node).unwrap());
    let (log, paste) = (desk.write("job.log", ON_SOCKETS), desk.write("nic.txt", failing_nic()));
    let long = desk.write("long.log", ON_SOCKETS.to_owned() + &"step 1 loss 2.5\n".repeat(70_000));
    for (inputs, expected) in [
        (&[&capture][..], "null null"),
        (&[&log], "rdma-set-up gpu017"),
        (&[&long], "rdma-set-up gpu017"),
        (&[&log, &capture], "rdma-set-up gpu017"),
        (&[&capture, &paste], "errors-after-fec gpu099"),
        // A job on sockets loses more than a few codewords cost it.
        (&[&paste, &log, &capture], "rdma-set-up gpu017"),
    ] {
        let inputs = inputs.iter().map(|input| input.as_str());
        let run = desk
            .run(&["analyze", "--format", "json"].into_iter().chain(inputs).collect::<Vec<_>>());
        assert_eq!(verdict(&run), expected, "{}", run.stderr);
        assert_eq!(desk.run(&["verify", run.json()["id"].as_str().unwrap()]).status, 0);
    }
}

#[test]
fn from_adds_pasted_output_to_a_live_round() {
    let (desk, (lab, scenario)) = (Desk::new(), start("healthy"));
    let paste = desk.write("nic.txt", failing_nic());
    let run = desk.investigate(&lab, Route::Builtin, &scenario, &["--from", &paste]);
    assert_eq!(verdict(&run), "errors-after-fec gpu099", "{}", run.stderr);
}

#[test]
fn the_index_of_a_large_store_follows_its_records_and_may_be_lost() {
    let desk = Desk::new();
    let paste = desk.write("nic.txt", failing_nic());
    let text = desk.run(&["analyze", &paste, "--format", "json"]).stdout;
    let copy = |number: usize| desk.store().join(format!("20260101-gpu099-{number:04}.json"));
    (0..25).for_each(|number| std::fs::write(copy(number), &text).unwrap());
    let closed = || desk.run(&["list", "--status", "closed", "--format", "json"]).json();
    let all = || desk.run(&["list", "--format", "json"]).json();
    let (listed, index) = (all(), desk.store().join(".index"));
    assert!(index.exists() && all() == listed);
    std::fs::write(&index, "[").unwrap();
    assert_eq!(all(), listed);

    desk.run(&["close", "20260101-gpu099-0003", "--cause", "dust", "--unproven"]);
    assert_eq!(closed()["records"][0]["id"], "20260101-gpu099-0003");
    std::fs::remove_file(copy(3)).unwrap();
    assert_eq!(closed()["records"], serde_json::json!([]));
}
