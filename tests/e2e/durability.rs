//! Nothing in the store is lost, whatever happens to the process or the disk.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::samples::{assert_ran, edited, faulty_record, retest_args, retest_pasted};
use crate::support::{Desk, Run};

#[test]
fn processes_that_share_a_record_all_keep_their_rounds() {
    let desk = Desk::new();
    let file = faulty_record(&desk, &[]).display().to_string();
    let changes = ["one", "two", "three", "four", "five", "six"];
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
