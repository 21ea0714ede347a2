//! Which outputs are subtracted, and over what time.

use evidence::GapKind;

use super::*;

const READ: &str = "ops@n1:~$ ethtool -S rail0\n";

fn date(time: &str) -> String {
    format!("ops@n1:~$ date\nWed Mar  4 {time} UTC 2026\n")
}

#[test]
fn the_interval_comes_from_whichever_clock_the_transcript_has() {
    let (first, second) = (stats(1, 10), stats(8, 20));
    let (start, end) = (date("10:00:00"), date("10:01:30"));
    let stamped = |time: &str, text: &str| {
        text.lines().flat_map(|line| ["[", time, "] ", line, "\n"]).collect::<String>()
    };
    for (text, timed) in [
        (format!("{READ}{first}{READ}{second}"), ""),
        (format!("{start}{READ}{first}{end}{READ}{second}"), " 90 DateLines"),
        (format!("{READ}{first}{start}{READ}{second}{end}"), " 90 DateLines"),
        (format!("{READ}{first}ops@n1:~$ sleep 45\n{READ}{second}"), " 45 Sleep"),
        (
            format!("ops@n1:~$ ethtool -S rail0; sleep 2m; ethtool -S rail0\n{first}{second}"),
            " 120 Sleep",
        ),
        (
            format!(
                "ops@n1:~$ while true; do date +%s; ethtool -S rail0; sleep 5; done\n1772618400\n{first}1772618406\n{second}^C\n"
            ),
            " 6 DateLines",
        ),
        (
            stamped("10:00:00", &format!("{READ}{first}"))
                + &stamped("10:00:20", &format!("{READ}{second}")),
            " 20 Timestamps",
        ),
    ] {
        assert_eq!(paste(&text).crc(), [format!("n1 rail0 1->8{timed}")], "{text}");
    }
}

#[test]
fn many_readings_are_timed_by_the_steps_with_no_clear_inside() {
    let run = |counts: &[u64]| {
        let outputs: String = counts.iter().map(|&count| stats(count, count * 10)).collect();
        paste(&format!(
            "ops@n1:~$ for i in $(seq {}); do ethtool -S rail0; sleep 10; done\n{outputs}",
            counts.len()
        ))
    };
    assert_eq!(run(&[1, 2, 5, 9]).crc(), ["n1 rail0 1->9 30 Sleep"]);
    assert_eq!(run(&[700, 800, 3, 4]).crc(), ["n1 rail0 700->4 20 Sleep"]);
    assert_eq!(run(&[1, 2, 5]).remarks(), [RemarkKind::ManyReadings]);
}

#[test]
fn a_glance_through_grep_does_not_stretch_the_window() {
    let text = format!(
        "ops@n1:~$ ethtool -S rail0 | grep crc\n rx_crc_errors_phy: 1\n{READ}{}{READ}{}",
        stats(5, 10),
        stats(6, 20)
    );
    assert_eq!(paste(&text).crc(), ["n1 rail0 5->6"]);
}

#[test]
fn inputs_in_the_wrong_order_are_turned_round_only_on_a_clocks_word() {
    let (first, second) = (stats(900, 1000), stats(950, 1100));
    let dated = |time, output: &str| format!("{}{READ}{output}", date(time));
    let proven =
        files(&[("a", &dated("10:01:00", &second)), ("b", &dated("10:00:00", &first))], None);
    assert_eq!(
        (proven.crc(), proven.remarks()),
        (vec!["n1 rail0 900->950 60 DateLines".to_owned()], vec![RemarkKind::Reordered])
    );
    let unproven = files(&[("a", &second), ("b", &first)], None);
    assert_eq!(
        (unproven.signature(), unproven.remarks()),
        ("inconclusive".to_owned(), vec![RemarkKind::WrongOrder])
    );
}

#[test]
fn inputs_of_different_ports_are_named_and_not_subtracted() {
    let named = [
        format!("{READ}{}", stats(1, 10)),
        format!("{}{}", READ.replace("rail0", "rail1"), stats(900, 20)),
    ];
    let unnamed = [stats(1, 5000), stats(900, 20)];
    for [first, second] in [named, unnamed] {
        let case = files(&[("a", &first), ("b", &second)], Some(60.0));
        assert_eq!(
            (case.signature(), case.remarks()),
            ("inconclusive".to_owned(), vec![RemarkKind::DifferentPorts]),
            "{first}"
        );
    }
}

#[test]
fn unnamed_reports_are_one_port_only_if_something_shows_time_passing() {
    let errors = |text: String| paste(&text).counted(Metric::PhyEffectiveErrors);
    assert_eq!(
        errors(mlxlink(0, 90.0) + &mlxlink(7000, 90.1)),
        ["unnamed-1 0->", "unnamed-2 7000->"]
    );
    assert_eq!(
        errors(mlxlink(0, 90.0) + &mlxlink(7000, 92.0)),
        ["the unnamed port 0->7000 120 CounterAge"]
    );
    let captioned = format!("Before:\n{}\nA minute later:\n{}", stats(1, 10), stats(8, 20));
    assert_eq!(paste(&captioned).crc(), ["the unnamed port 1->8"]);
}

#[test]
fn a_stated_interval_that_the_counters_contradict_is_remarked_on() {
    let case = files(&[("a", &mlxlink(0, 10.0)), ("b", &mlxlink(0, 70.0))], Some(60.0));
    assert_eq!(case.remarks(), [RemarkKind::IntervalDisagrees]);
}

#[test]
fn one_reading_gives_the_commands_for_the_second() {
    let text = format!(
        "root@n1:~# mlxlink -d /dev/mst/mt4129_pciconf0 -c | tee x\n{}",
        mlxlink(880_000, 9000.0)
    );
    let case = paste(&text);
    let gap = case.assessment.gaps.iter().find(|gap| gap.kind == GapKind::ReadOnce).unwrap();
    assert_eq!(gap.commands, ["sudo mlxlink -d /dev/mst/mt4129_pciconf0 -c"]);
    assert_eq!(case.signature(), "inconclusive");
}

#[test]
fn one_output_given_twice_is_no_clean_window() {
    let is_clean = |second: f64| {
        let case = files(&[("a", &mlxlink(0, 10.0)), ("b", &mlxlink(0, second))], Some(60.0));
        case.assessment.links[0].near.ber_bound.is_some()
    };
    assert_eq!([11.0, 10.0].map(is_clean), [true, false]);
}

#[test]
fn a_time_that_the_port_itself_shows_too_short_is_not_used() {
    let stated = files(&[("a", &mlxlink(0, 10.0)), ("b", &mlxlink(0, 70.0))], Some(60.0));
    assert_eq!(
        stated.counted(Metric::PhyEffectiveErrors),
        ["the unnamed port 0->0 3600 CounterAge"]
    );
    let slept = |bytes| {
        paste(&format!("{READ}{}ops@n1:~$ sleep 1\n{READ}{}", stats(1, 10), stats(8, bytes))).crc()
    };
    assert_eq!(slept(40_000_000_000), ["n1 rail0 1->8 1 Sleep"]);
    assert_eq!(slept(9_000_000_000_000), ["n1 rail0 1->8"]);
}

#[test]
fn a_fall_is_no_clear_where_more_bytes_are_left_than_the_window_could_hold() {
    let signature = |bytes, interval| {
        let [first, second] = [stats(90_000, 1 << 60), stats(4000, bytes)];
        files(&[("a", &format!("{READ}{first}")), ("b", &format!("{READ}{second}"))], interval)
            .signature()
    };
    assert_eq!(signature(1 << 40, Some(60.0)), "signal-integrity");
    assert_eq!(signature(1 << 55, Some(60.0)), "inconclusive");
    assert_eq!(signature(3 << 58, None), "inconclusive");
}

#[test]
fn a_port_is_taken_to_have_had_no_errors_only_by_a_whole_first_report() {
    let report = |port, end| {
        format!(
            "ops@n1:~$ ibqueryerrors\nErrors for 0x1 \"leaf\"\n   GUID 0x1 port {port}: [SymbolErrorCounter == 9000]\n{end}"
        )
    };
    let summary = "## Summary: 9 nodes checked, 1 bad nodes found\n";
    let signature = |end| {
        let second = report(3, "   GUID 0x1 port 4: [SymbolErrorCounter == 7000]\n");
        files(&[("a", &report(3, end)), ("b", &(second + summary))], Some(60.0)).signature()
    };
    assert_eq!([summary, ""].map(signature), ["signal-integrity", "inconclusive"]);
}

#[test]
fn an_error_message_is_unread_unless_its_port_was_read_after_all() {
    let unread = |failed: &str| {
        paste(&format!("{failed}\n{READ}{}{READ}{}", stats(0, 10), stats(0, 20)))
            .lines(LineStatus::Unread)
    };
    let refusal = "Cannot get stats strings information: No such device";
    assert_eq!(unread(&format!("{READ}{refusal}")), [""; 0]);
    assert_eq!(unread("ops@n1:~$ mlxlink -d mlx5_0\nbash: mlxlink: command not found"), [""; 0]);
    assert_eq!(unread(&format!("ops@n1:~$ ethtool -S rail1\n{refusal}")), ["2"]);
    assert_eq!(unread("ops@n2:~$ mlxlink -d mlx5_0\nbash: mlxlink: command not found"), ["2"]);
}

#[test]
fn a_link_to_nothing_in_a_folder_is_unread_and_stops_nothing() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("rail0.txt"), READ.to_owned() + &stats(0, 10)).unwrap();
    std::os::unix::fs::symlink("gone", folder.path().join("latest")).unwrap();
    std::os::unix::fs::symlink(".", folder.path().join("itself")).unwrap();
    let (inputs, runbooks) = ([folder.path().to_owned()], Runbooks::built_in());
    let ledger = crate::paste::ledger_of(
        crate::saved::read(&inputs, None, &|_, _| {}).unwrap().pasted,
        Question::default(),
        Inventory::default(),
        runbooks,
    );
    let passages = ledger.unwrap().into_evidence().intake.passages;
    assert_eq!(
        passages.iter().map(|it| it.fate).collect::<Vec<_>>(),
        [LineStatus::Unread, LineStatus::Read]
    );
}
