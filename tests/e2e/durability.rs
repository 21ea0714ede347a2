//! Nothing in the store is lost, whatever happens to the process or the disk.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::samples::{
    MLXLINK, assert_ran, edited, faulty_record, mlxlink, nccl_tests, retest_args, retest_pasted,
};
use crate::support::{Desk, Run, repository_file};

#[test]
fn processes_that_share_a_record_all_keep_their_rounds() {
    let desk = Desk::new();
    let file = faulty_record(&desk, &[]).display().to_string();
    let changes = ["one", "two", "three", "four", "five", "six"];
    // Saves ask for no lock on the folder, so a file system without any is no different.
    let folder = std::fs::File::open(desk.store()).unwrap();
    folder.lock().unwrap();
    let runs = changes.map(|change| retest_args(&desk, &file, change, 70_000));
    let children =
        runs.map(|args| desk.command(&[]).args(args).stdout(Stdio::null()).spawn().unwrap());
    assert_eq!(children.map(|mut child| child.wait().unwrap().code()), [Some(1); 6]);
    let record = desk.records().remove(0);
    let kept = record["changes"].as_array().unwrap();
    assert!(changes.iter().all(|change| kept.iter().any(|it| it["text"] == *change)), "{kept:?}");
    assert_ran(&desk.run(&["verify", &file]), 0, &["HOLDS"]);
}

/// A limit on file size stands in for a full disk. With its signal ignored the write fails part
/// way; without, the process dies there with no chance to tidy up, as under `kill -9`.
#[test]
fn a_save_that_fails_or_dies_half_way_leaves_the_earlier_version_whole() {
    let desk = Desk::new();
    let file = faulty_record(&desk, &[]);
    let (saved, path) = (std::fs::read(&file).unwrap(), file.to_str().unwrap());
    let under = |prelude: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{prelude} ulimit -c 0; ulimit -f 4; exec \"$@\""), "sh"]);
        shell.arg(desk.command(&[]).get_program()).args([
            "close",
            path,
            "--cause",
            "dust",
            "--unproven",
        ]);
        shell
    };
    let files = || std::fs::read_dir(desk.store()).unwrap().count();
    assert_ran(&Run::of(&mut under("trap '' XFSZ;")), 4, &["cannot save", "still whole"]);
    assert_eq!(files(), 1);
    assert_eq!(under("").output().unwrap().status.code(), None);
    assert_eq!((files(), std::fs::read(&file).unwrap()), (2, saved));
    assert_eq!(desk.run(&["list"]).stderr, "");

    for entry in std::fs::read_dir(desk.store()).unwrap() {
        std::fs::File::open(entry.unwrap().path())
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    assert_ran(&retest_pasted(&desk, path, "cleaned", 0, &[]), 0, &["FIXED"]);
    assert_eq!(files(), 1, "the abandoned draft is removed");
}

#[test]
fn damaged_and_newer_files_are_named_and_break_nothing_else() {
    let desk = Desk::new();
    let file = faulty_record(&desk, &[]);
    let (whole, record) = (std::fs::read(&file).unwrap(), desk.records().remove(0));
    desk.write(".local/share/fabric-doctor/cut.json", &whole[..whole.len() / 2]);
    desk.write(".local/share/fabric-doctor/empty.json", "");
    desk.write(".local/share/fabric-doctor/newer.json", r#"{"format": 2, "verdict": []}"#);
    assert_ran(
        &desk.run(&["list"]),
        0,
        &[record["id"].as_str().unwrap(), "cut.json", "empty.json", "format 2"],
    );
    for command in ["show", "export", "verify"] {
        assert_ran(&desk.run(&[command, "cut"]), 4, &["not a whole"]);
        assert_ran(&desk.run(&[command, "newer"]), 4, &["format 2", "upgrade"]);
    }
    let hollow = edited(&desk, &record, |record| record["rounds"] = json!([]));
    assert_ran(&desk.run(&["verify", &hollow]), 4, &["no diagnosis"]);
    assert_ran(&desk.run(&["show", "absent"]), 4, &["fabric-doctor list"]);
}

#[test]
fn records_and_exports_are_private_to_the_user() {
    let desk = Desk::new();
    let file = faulty_record(&desk, &[]);
    let path = file.to_str().unwrap();
    assert_ran(
        &retest_pasted(&desk, path, "cleaned", 0, &["--format", "html", "--output", "page.html"]),
        0,
        &[],
    );
    let mode = |path| std::fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([file, desk.path("page.html"), desk.store()].map(mode), [0o600, 0o600, 0o700]);
}

#[test]
fn a_save_keeps_unknown_fields_and_a_redacted_copy_has_none() {
    const PLACES: [&str; 8] = [
        "",
        "/verdict/location",
        "/symptom",
        "/links/0/near",
        "/changes/0",
        "/rounds/0",
        "/rounds/0/captures/1",
        "/rounds/1/comparison/criteria/0",
    ];
    let desk = Desk::new();
    faulty_record(&desk, &[]);
    assert_ran(&retest_pasted(&desk, "2", "cleaned", 70_000, &[]), 1, &[]);
    let note = json!({"owner": ["zanzibar", 18_446_744_073_709_551_615_u64, null]});
    let file = edited(&desk, &desk.records()[0], |record| {
        for place in PLACES {
            record.pointer_mut(place).unwrap()["site_note"] = note.clone();
        }
    });
    let more = desk.write("more.txt", format!("ops@gpu017:~$ {MLXLINK}\n{}", mlxlink(12, 95_000)));
    assert_ran(&retest_pasted(&desk, &file, "new fibre", 80_000, &[]), 1, &[]);
    assert_ran(&desk.run(&["analyze", &more, "--into", &file, "--symptom", "slow"]), 1, &[]);
    assert_ran(&desk.run(&["close", &file, "--cause", "dust", "--unproven"]), 0, &[]);
    let record = desk.run(&["export", &file, "--format", "json"]).json();
    assert_eq!(record["rounds"].as_array().unwrap().len(), 4);
    for place in PLACES {
        assert_eq!(record.pointer(place).unwrap()["site_note"], note, "{place}");
    }
    assert_ran(&desk.run(&["verify", &file]), 0, &["HOLDS"]);
    let copy = desk.run(&["export", &file, "--redact"]);
    assert!(copy.status == 0 && !copy.stdout.contains("zanzibar"), "{}", copy.stderr);
}

#[test]
fn a_round_added_to_an_older_builds_record_leaves_its_values_alone() {
    let desk = Desk::new();
    let frozen = std::fs::read(repository_file("fixtures/records/format-1.json")).unwrap();
    let mut old: Value = serde_json::from_slice(&frozen).unwrap();
    old.as_object_mut().unwrap().remove("root_cause");
    old["status"] = json!("open");
    let criteria = old["exit_criteria"].as_array_mut().unwrap();
    criteria.last_mut().unwrap()["text"] = json!("the benchmark, as that build worded it");
    let file = edited(&desk, &old, |_| {});
    let new = retest_pasted(&desk, &file, "nothing", 0, &["--format", "json"]).json();
    for field in ["verdict", "hypotheses", "links", "gaps", "exit_criteria"] {
        assert_eq!(new[field], old[field], "{field}");
    }
    assert_eq!(new["rounds"].as_array().unwrap()[..2], old["rounds"].as_array().unwrap()[..]);
    assert_ran(&desk.run(&["verify", &file]), 3, &["CANNOT CONFIRM"]);
}

#[test]
fn output_replaces_no_input_and_no_stored_record() {
    let desk = Desk::new();
    let record = faulty_record(&desk, &[]).display().to_string();
    let elsewhere = format!("other/{}", record.rsplit('/').next().unwrap());
    desk.write(&elsewhere, std::fs::read(&record).unwrap());
    desk.write("in/deep/nccl.txt", nccl_tests(21.0));
    desk.write("site/site.toml", "");
    for (original, name) in [(desk.path("a.txt"), "paste"), (record.clone().into(), "record")] {
        std::os::unix::fs::symlink(&original, desk.path(&format!("soft-{name}"))).unwrap();
        std::fs::hard_link(&original, desk.path(&format!("hard-{name}"))).unwrap();
    }
    // No login is named that could be reached, and none is tried.
    let live = "investigate --local --dry-run";
    for (command, output) in [
        ("analyze a.txt b.txt", "b.txt"),
        ("analyze a.txt", "soft-paste"),
        ("analyze soft-paste", "hard-paste"),
        ("analyze in", "in/deep/nccl.txt"),
        ("analyze -", "a.txt"),
        ("parse a.txt", "./a.txt"),
        ("retest 2 --change x --before a.txt --after b.txt", "a.txt"),
        (&format!("{live} --benchmark in/deep/nccl.txt"), "in/deep/nccl.txt"),
        (&format!("{live} --from b.txt in"), "in/deep/nccl.txt"),
        (&format!("{live} --inventory site/site.toml"), "site/site.toml"),
        ("rules --runbooks site", "site/site.toml"),
        ("sweep --hosts-file site/site.toml", "site/site.toml"),
        (live, &record),
        ("analyze a.txt", "soft-record"),
        ("close 2 --cause x --unproven", "hard-record"),
        ("capture --local --window 1h", &record),
        ("demo", &record),
        ("schema", &record),
        ("list", &elsewhere),
    ] {
        let before = std::fs::read(desk.path(output)).unwrap();
        let mut command = desk.command(&command.split(' ').collect::<Vec<_>>());
        command.args(["--output", output]).stdin(std::fs::File::open(desk.path("a.txt")).unwrap());
        let refusal = command.output().unwrap();
        let said = String::from_utf8(refusal.stderr).unwrap();
        assert!(refusal.status.code() == Some(2) && said.contains("--output names"), "{command:?}");
        assert_eq!(std::fs::read(desk.path(output)).unwrap(), before, "{command:?}");
    }
    assert_eq!(desk.records().len(), 1);
    assert_ran(&desk.run(&["export", "2", "--output", &elsewhere]), 0, &[]);
}

#[test]
fn output_is_replaced_whole_or_not_at_all_in_the_format_of_its_ending() {
    let desk = Desk::new();
    let record = faulty_record(&desk, &[]).display().to_string();
    let written = |command: &str, output: &str| {
        let args: Vec<&str> = command.split(' ').chain(["--output", output]).collect();
        assert_ran(&desk.run(&args), 0, &[]);
        std::fs::read_to_string(desk.path(output)).unwrap()
    };
    std::os::unix::fs::symlink("pages/first.html", desk.path("latest.HTML")).unwrap();
    std::fs::create_dir(desk.path("pages")).unwrap();
    for (command, output, start) in [
        ("show 2", "r.json", "{"),
        ("show 2", "r.md", "## Signal"),
        ("show 2", "latest.HTML", "<!DOCTYPE"),
        ("show 2", "r.log", "SIGNAL"),
        ("show 2 --format text", "r.json", "SIGNAL"),
        ("verify 2", "r.json", "{"),
        ("verify 2", "r.md", "HOLDS"),
    ] {
        assert!(written(command, output).starts_with(start), "{command} {output}");
    }
    assert!(desk.path("latest.HTML").is_symlink());

    let in_a_shell = |script: &str| {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]).arg(desk.command(&[]).get_program()).arg(&record);
        Run::of(shell.current_dir(desk.path("pages")))
    };
    let page = std::fs::read(desk.path("pages/first.html")).unwrap();
    let full_disk =
        in_a_shell(r#"trap '' XFSZ; ulimit -f 4; "$0" export "$1" --output first.html"#);
    assert_ran(&full_disk, 4, &["cannot write first.html"]);
    assert_eq!(std::fs::read(desk.path("pages/first.html")).unwrap(), page);
    assert_eq!(std::fs::read_dir(desk.path("pages")).unwrap().count(), 1);
    for script in [
        r#""$0" verify "$1" --output /dev/stdout"#,
        r#"{ "$0" verify "$1" --output /dev/stdout; echo end; } >> log; grep -q end log && cat log"#,
        r#"mkfifo pipe; cat pipe & "$0" verify "$1" --output pipe && wait && test -p pipe"#,
        r#""$0" verify "$1" --output /dev/null && echo HOLDS"#,
    ] {
        assert_ran(&in_a_shell(script), 0, &["HOLDS"]);
    }
}
