//! What can be done with a record offline: verify, close, list and export it.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::samples::{
    MLXLINK, assert_follows_the_schema, assert_ran, edited, faulty_record, mlxlink, nccl_tests,
    retest_pasted,
};
use crate::support::{Desk, Route, assert_not_stale, repository_file, start_changed};

/// Any record made today.
const TODAY: &str = "2";

fn closed_record(desk: &Desk) -> Value {
    faulty_record(desk, &[]);
    assert_ran(
        &retest_pasted(desk, TODAY, "cleaned it", 70_000, &[]),
        1,
        &["NOT FIXED", "Refuted", "Swap the cable"],
    );
    assert_ran(
        &retest_pasted(desk, TODAY, "new fibre", 0, &[]),
        0,
        &["FIXED", "fabric-doctor close"],
    );
    desk.run(&["close", TODAY, "--cause", "a kinked fibre", "--format", "json"]).json()
}

#[test]
fn the_committed_schema_is_the_one_that_the_types_give() {
    let printed = Desk::new().run(&["schema"]);
    assert_ran(&printed, 0, &["exit_criteria"]);
    assert_not_stale("docs/record.schema.json", &printed.stdout);
}

/// A host with one NIC, from its fault to its close. Each format is frozen once, with FREEZE_RECORD=1.
fn freeze(path: &Path) {
    let (lab, scenario) = start_changed("dirty-lane", |scenario| {
        scenario.hosts[0].nics.remove(0);
    });
    let desk = Desk::new();
    let benchmark = |busbw| {
        desk.write("nccl.txt", nccl_tests(busbw));
        ["--benchmark", "nccl.txt"]
    };
    assert_eq!(desk.investigate(&lab, Route::Builtin, &scenario, &benchmark(21.0)).status, 1);
    lab.mend();
    let retest =
        [&["retest", TODAY, "--change", "swapped the fibre"][..], &benchmark(46.0)].concat();
    assert_eq!(desk.run_in(&lab, Route::Builtin, &retest).status, 0);
    let mut record =
        desk.run(&["close", TODAY, "--cause", "A kinked fibre", "--format", "json"]).json();
    record["simulated"] = json!(true);
    std::fs::write(path, format!("{record}\n")).unwrap();
}

#[test]
fn the_frozen_record_of_format_1_still_opens() {
    let desk = Desk::new();
    let path = repository_file("fixtures/records/format-1.json");
    if std::env::var_os("FREEZE_RECORD").is_some_and(|value| value == "1") {
        freeze(&path);
    }
    let frozen = std::fs::read(path).unwrap();
    assert_follows_the_schema(&serde_json::from_slice(&frozen).unwrap());
    desk.write(".local/share/fabric-doctor/frozen.json", frozen);
    assert_ran(&desk.run(&["list"]), 0, &["frozen", "signal-integrity"]);
    for format in ["text", "json", "markdown", "html"] {
        assert_ran(
            &desk.run(&["show", "frozen", "--format", format]),
            0,
            &["mlx5_0", "A kinked fibre"],
        );
    }
    // The rules may have moved on since, but the captures must be read and hashed as they were.
    let verified = desk.run(&["verify", "frozen", "--format", "json"]);
    let found = verified.json();
    assert!(found["captures"].as_u64().unwrap() > 0 && found["altered"] == json!([]), "{found:#}");
    assert_eq!((verified.status, &found["unfounded"]), (3, &json!([])));
}

#[test]
fn verify_names_each_edit() {
    let desk = Desk::new();
    let record = closed_record(&desk);
    assert_follows_the_schema(&record);
    assert_ran(&desk.run(&["verify", TODAY]), 0, &["HOLDS", "not signatures"]);
    for (pointer, value, named) in [
        ("/verdict/signature", json!("host"), "verdict.signature"),
        ("/rounds/0/verdict/confidence", json!("low"), "rounds[0].verdict.confidence"),
        ("/rounds/0/counters/0/after", json!(7), "rounds[0].counters[0].after (gpu017 mlx5_3"),
        ("/rounds/0/limits/0/value", json!(0.5), "rounds[0].limits[0].value"),
        ("/rounds/0/captures/1/stdout", json!(mlxlink(11, 0)), "rounds[0].captures[1]"),
        ("/rounds/1/outcome", json!("fixed"), "rounds[1].outcome"),
        ("/rounds/1/comparison/outcome", json!("fixed"), "rounds[1].comparison.outcome"),
        ("/changes/0/outcome", json!("fixed"), "changes[0].outcome"),
        ("/changes/1/round", json!(99), "rounds[2].comparison"),
        ("/root_cause/did_not_help", json!([]), "root_cause.did_not_help"),
        ("/root_cause/rests_on", json!([0, 2]), "root_cause"),
        ("/status", json!("open"), "status"),
        ("/simulated", json!(true), "simulated is true"),
        ("/redacted", json!(true), "redacted is true"),
        ("/format", json!(0), "format is 0"),
        ("/id", json!("20200101-gpu001-0000"), "rounds[0].seal"),
        ("/changes/0/text", json!("new optic"), "rounds[1].seal"),
        ("/changes/0/recorded_at", json!("2020-01-01T00:00:00Z"), "changes[0].recorded_at"),
        ("/rounds/0/built_in_procedures", json!(false), "rounds[0].seal"),
    ] {
        let file = edited(&desk, &record, |record| *record.pointer_mut(pointer).unwrap() = value);
        assert_ran(&desk.run(&["verify", &file]), 1, &["DOES NOT HOLD", named]);
        assert_ran(&desk.run(&["export", &file, "--format", "html"]), 0, &["</html>"]);
    }
    let rehashed = edited(&desk, &record, |record| {
        let capture = &mut record["rounds"][0]["captures"][1];
        let text = capture["stdout"].as_str().unwrap().replace("90000", "10000");
        (capture["sha256"], capture["stdout"]) =
            (json!(hex::encode(Sha256::digest(&text))), json!(text));
    });
    assert_ran(&desk.run(&["verify", &rehashed]), 1, &["hashed again", "verdict.statement"]);
    assert_ran(&desk.run(&["export", &rehashed, "--redact"]), 4, &["does not hold"]);
}

#[test]
fn another_release_judging_differently_is_not_called_an_edit() {
    let desk = Desk::new();
    faulty_record(&desk, &[]);
    let mut record = desk.records().remove(0);
    record["rounds"][0]["tool_version"] = json!("0.0.1");
    record["rounds"][0]["verdict"]["confidence"] = json!("low");
    assert_ran(
        &desk.run(&["verify", &edited(&desk, &record, |_| {})]),
        1,
        &["Unfounded verdict.confidence"],
    );
    let consistent =
        edited(&desk, &record, |record| record["verdict"]["confidence"] = json!("low"));
    assert_ran(
        &desk.run(&["verify", &consistent]),
        3,
        &["CANNOT CONFIRM", "0.0.1", "rounds[0].verdict.confidence"],
    );
    // Another build of this very version is told apart too.
    for version in [env!("CARGO_PKG_VERSION"), concat!(env!("CARGO_PKG_VERSION"), "+0123456789")] {
        let file = edited(&desk, &record, |record| {
            record["verdict"]["confidence"] = json!("low");
            record["rounds"][0]["tool_version"] = json!(version);
        });
        assert_ran(&desk.run(&["verify", &file]), 3, &["CANNOT CONFIRM"]);
    }
}

#[test]
fn a_demo_cannot_be_passed_off_as_real() {
    let desk = Desk::new();
    let record = desk.run(&["demo", "idle", "--format", "json"]).json();
    assert_ran(&desk.run(&["verify", &edited(&desk, &record, |_| {})]), 0, &["HOLDS"]);
    for seal in [record["rounds"][0]["seal"].clone(), Value::Null] {
        let file = edited(&desk, &record, |record| {
            (record["simulated"], record["rounds"][0]["seal"]) = (json!(false), seal)
        });
        assert_ran(&desk.run(&["verify", &file]), 1, &["simulated is false"]);
    }
}

#[test]
fn a_ticket_pins_the_record_by_its_digest() {
    let desk = Desk::new();
    faulty_record(&desk, &[]);
    let ticket = retest_pasted(&desk, TODAY, "cleaned", 70_000, &["--format", "markdown"]).stdout;
    let digest_of = |record: &str| {
        let found = desk.run(&["verify", record, "--format", "json"]).json();
        found["digest"].as_str().unwrap().to_owned()
    };
    let (digest, record) = (digest_of(TODAY), desk.records().remove(0));
    assert!(digest.len() == 64 && ticket.contains(&digest), "{ticket}");
    assert_ran(&desk.run(&["verify", TODAY]), 0, &[&digest]);
    assert_ran(&desk.run(&["export", TODAY, "--format", "html"]), 0, &[&digest]);
    assert_eq!(digest_of(&edited(&desk, &record, Value::sort_all_objects)), digest);
    let without_the_retest = edited(&desk, &record, |record| {
        record["rounds"].as_array_mut().unwrap().pop();
        record["changes"] = json!([]);
    });
    assert_ne!(digest_of(&without_the_retest), digest);
    assert_ne!(digest_of(&edited(&desk, &record, |it| it["rounds"][0]["new"] = json!(1))), digest);
}

#[test]
fn a_sites_limits_and_wording_verify_without_its_files() {
    let desk = Desk::new();
    desk.write("site/site.toml", "[[limit]]\nname = 'raw-ber'\nvalue = 1e-5\nsource = 'us'\n[suspect.unplaced]\nsteps = ['Call the hall.', 'Call again.']\n");
    faulty_record(&desk, &["--runbooks", "site"]);
    assert_ran(
        &retest_pasted(&desk, TODAY, "called", 70_000, &["--runbooks", "site"]),
        1,
        &["Call again."],
    );
    assert_ran(
        &desk.run(&["verify", TODAY]),
        0,
        &["HOLDS", "raw-ber = 0.00001", "site's own runbooks"],
    );
}

#[test]
fn a_rare_fault_needs_a_longer_retest() {
    let desk = Desk::new();
    let flaps = |minutes, count| {
        format!("{}Link Down Counter               : {count}\n", mlxlink(minutes, 0))
    };
    let files = [(10, 0), (11, 1), (20, 1), (21, 1), (40, 1)]
        .map(|(minutes, count)| desk.write(&format!("{minutes}.txt"), flaps(minutes, count)));
    assert_ran(&desk.run(&["analyze", &files[0], &files[1], "--command", MLXLINK]), 1, &[]);
    let retest = |after: &str| {
        desk.run(&[
            "retest",
            TODAY,
            "--change",
            "reseated",
            "--command",
            MLXLINK,
            "--before",
            &files[2],
            "--after",
            after,
        ])
    };
    assert_ran(&retest(&files[3]), 3, &["CANNOT TELL YET", "--window 19m"]);
    assert_ran(&retest(&files[4]), 0, &["FIXED"]);
}

#[test]
fn closing_without_a_passed_retest_must_be_asked_for_and_is_said() {
    let desk = Desk::new();
    faulty_record(&desk, &[]);
    assert_ran(
        &desk.run(&["close", TODAY, "--cause", "dust"]),
        4,
        &["no change has been retested"],
    );
    assert_ran(&desk.run(&["close", TODAY, "--cause", " ", "--unproven"]), 2, &["--cause"]);
    assert_ran(&desk.run(&["close", TODAY, "--cause", "dust", "--unproven"]), 0, &["UNPROVEN"]);
    for format in ["markdown", "html"] {
        assert_ran(&desk.run(&["export", TODAY, "--format", format]), 0, &["Closed unproven"]);
    }
    assert_ran(
        &desk.run(&["close", TODAY, "--cause", "other", "--unproven"]),
        4,
        &["was closed", "dust"],
    );
    assert_ran(&retest_pasted(&desk, TODAY, "cleaned", 0, &[]), 4, &["is closed"]);
    let boast =
        edited(&desk, &desk.records()[0], |record| record["root_cause"]["proven"] = json!(true));
    assert_ran(&desk.run(&["verify", &boast]), 1, &["root_cause.proven"]);
}

#[test]
fn list_filters_and_finds_repeat_offenders() {
    let desk = Desk::new();
    assert_ran(&desk.run(&["list"]), 0, &["No records"]);
    faulty_record(&desk, &[]);
    let mut record = desk.records().remove(0);
    std::fs::remove_dir_all(desk.store()).unwrap();
    record["links"][0]["near"]["optic"] = json!({"serial": "SN4242"});
    for (name, host, day, status) in [
        ("a", "gpu001", "01", "open"),
        ("b", "gpu001", "02", "closed"),
        ("c", "gpu002", "03", "open"),
    ] {
        (record["status"], record["created_at"]) =
            (json!(status), json!(format!("2025-03-{day}T12:00:00Z")));
        desk.write(
            &format!(".local/share/fabric-doctor/{name}.json"),
            record.to_string().replace("gpu017", host),
        );
    }
    let listed = |filter: &str| {
        let args: Vec<&str> =
            ["list", "--format", "json"].into_iter().chain(filter.split_whitespace()).collect();
        let listing = desk.run(&args).json();
        listing["records"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["id"].as_str().unwrap())
            .collect::<String>()
    };
    for (filter, ids) in [
        ("", "cba"),
        ("--host gpu001.example", "ba"),
        ("--status open", "ca"),
        ("--signature congestion", ""),
        ("--signature signal-integrity --serial sn4242", "cba"),
        ("--since 2025-03-02 --until 2025-03-02", "b"),
        ("--since 7d", ""),
    ] {
        assert_eq!(listed(filter), ids, "{filter}");
    }
    assert_ran(&desk.run(&["list"]), 0, &["optic SN4242 3 c b a", "link gpu001 mlx5_3 2 b a"]);
    assert_ran(&desk.run(&["list", "--since", "soon"]), 2, &["2026-12-01"]);
    assert_ran(&desk.run(&["list", "--format", "html"]), 2, &["only a record"]);
}

#[test]
fn text_from_users_and_devices_stays_text() {
    const HOSTILE: &str =
        "\x1b]0;owned\x07\x1b[2J\u{202e}<script>x()</script><img src=x>\n# big | ![i](j) `k`";
    let desk = Desk::new();
    let file = faulty_record(&desk, &["--symptom", HOSTILE, "--ticket", HOSTILE]);
    assert_ran(&retest_pasted(&desk, TODAY, HOSTILE, 70_000, &[]), 1, &["owned"]);
    let open = std::fs::read_to_string(&file).unwrap();
    assert_ran(&desk.run(&["close", TODAY, "--cause", HOSTILE, "--unproven"]), 0, &["owned"]);
    let in_json = json!(HOSTILE).to_string();
    for saved in [open, std::fs::read_to_string(&file).unwrap()] {
        let names = ["gpu017", "mlx5_3", "Operational Info"];
        let hostile =
            names.iter().fold(saved, |saved, name| saved.replace(name, in_json.trim_matches('"')));
        std::fs::write(&file, hostile).unwrap();
        let printed = |args: &[&str]| {
            let run = desk.run(args);
            let printed = run.stdout + &run.stderr;
            assert!(
                printed.contains("owned") && !printed.contains(['\x1b', '\x07', '\u{202e}']),
                "{args:?}: {printed}"
            );
            printed
        };
        for args in [
            &["show", TODAY][..],
            &["verify", TODAY],
            &["list"],
            &["retest", TODAY, "--change", "x"],
        ] {
            printed(args);
        }
        let markdown = printed(&["export", TODAY, "--format", "markdown"]);
        for markup in ["<", "\n# ", "](", " `k", "big |"] {
            assert!(!markdown.contains(markup), "{markup} in {markdown}");
        }
        let page = printed(&["export", TODAY, "--format", "html"]);
        assert!(page.contains("&lt;script&gt;"));
        for markup in ["<script", "<img", "<link", "url(", "@import", "http"]
            .map(|markup| page.replace("http-equiv", "").contains(markup).then_some(markup))
        {
            assert_eq!(markup, None);
        }
    }
}

#[test]
fn export_takes_its_format_from_the_file_and_spares_the_record() {
    let desk = Desk::new();
    let file = faulty_record(&desk, &[]);
    for (name, start) in
        [("r.html", "<!DOCTYPE html>"), ("r.md", "## Signal integrity"), ("r.json", "{")]
    {
        assert_ran(&desk.run(&["export", TODAY, "--output", name]), 0, &[]);
        assert!(std::fs::read_to_string(desk.path(name)).unwrap().starts_with(start), "{name}");
    }
    let over_itself = desk.run(&["export", TODAY, "--redact", "--output", file.to_str().unwrap()]);
    assert_ran(&over_itself, 2, &["the stored record"]);
    assert_eq!(std::fs::read(&file).unwrap(), std::fs::read(desk.path("r.json")).unwrap());
}

#[test]
fn an_export_dates_a_start_that_was_given_as_an_age() {
    for (since, shown) in
        [("3h ago", " UTC (3h ago)\n"), ("the upgrade", ":** the upgrade (could not be dated)\n")]
    {
        let desk = Desk::new();
        faulty_record(&desk, &["--since", since]);
        let page = desk.run(&["export", TODAY, "--format", "markdown"]).stdout;
        assert!(page.contains(shown), "{page}");
    }
}

#[test]
fn a_retest_on_a_dead_link_or_beside_unread_text_cannot_tell() {
    let down = |text: String| text.replace(": Active", ": Polling");
    let beside_unread =
        |text: String| text + "ops@gpu017:~$ vendortool errors\nlane 2: 9000 | 14\n";
    for (spoil, why) in
        [(down as fn(String) -> String, "the link is"), (beside_unread, "was not read")]
    {
        let desk = Desk::new();
        faulty_record(&desk, &[]);
        let reading = |minutes| format!("ops@gpu017:~$ {MLXLINK}\n{}", mlxlink(minutes, 100_000));
        let before = desk.write("c.txt", reading(20));
        let after = desk.write("d.txt", spoil(reading(21)));
        let run = desk.run(&[
            "retest",
            TODAY,
            "--change",
            "new fibre",
            "--before",
            &before,
            "--after",
            &after,
        ]);
        assert_ran(&run, 3, &[why]);
        assert_ran(&desk.run(&["verify", TODAY]), 0, &["HOLDS"]);
    }
}

#[test]
fn a_redacted_copy_of_the_fabric_tools_output_keeps_no_name_or_guid() {
    let files = std::fs::read_dir(crate::support::repository_file("fixtures/pastes")).unwrap();
    let mut files: Vec<_> = files.map(|it| it.unwrap().path().display().to_string()).collect();
    files.retain(|it| it.contains("/secret-"));
    assert_eq!(files.len(), 8);
    for file in files {
        let desk = Desk::new();
        let record = desk.run(&["analyze", &file, "--format", "json"]).json();
        let id = record["id"].as_str().unwrap();
        let copy = desk.run(&["export", id, "--redact", "--format", "json"]).stdout;
        assert!(copy.contains("captures") && !copy.contains("secret"), "{file}");
        assert!(!copy.contains("b8cef60300aabbcc"), "{file}");
    }
}
