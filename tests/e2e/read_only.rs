//! Only whole catalogue commands reach a device, whatever its names hold.

use fabric_doctor_lab::{Lab, Request};
use regex::Regex;

use crate::support::{Desk, Route, on_every_route, repository_file, start};

/// The commands of one platform and the probes, with a plain word for each blank.
pub fn catalogue(platform: &str) -> Vec<Regex> {
    let table = |path: &str| {
        std::fs::read_to_string(repository_file(path)).unwrap().parse::<toml::Table>().unwrap()
    };
    let (reads, probes) =
        (table(&format!("runbooks/platforms/{platform}.toml")), table("runbooks/recognise.toml"));
    let reads =
        reads["read"].as_array().unwrap().iter().flat_map(|read| read["try"].as_array().unwrap());
    let probes = probes["probe"].as_array().unwrap().iter().map(|probe| &probe["command"]);
    let blank = Regex::new(r"\\\{[a-z_]+\\\}").unwrap();
    let pattern = |command: &toml::Value| {
        let escaped = regex::escape(command.as_str().unwrap());
        Regex::new(&format!(
            "^(sudo -n )?{}$",
            blank.replace_all(&escaped, "[[:alnum:]][[:alnum:]_.:/-]*")
        ))
        .unwrap()
    };
    reads.chain(probes).map(pattern).collect()
}

/// Checks each exec request and each call of a tool, as the device itself logged them.
pub fn assert_only_catalogue_commands_arrived(lab: &Lab) {
    let (of_hosts, of_switches) = (catalogue("linux"), catalogue("cumulus"));
    let (log, shell) = (lab.log(), Regex::new(r"^(exec timeout -k 1 \d+ )?sh -s$").unwrap());
    let counter = Regex::new(r"^/sys/class/infiniband/\w+/ports/\d/\w*counters/\w+$").unwrap();
    let uptime = Regex::new(r"<\S+/uptime").unwrap();
    for received in &log {
        let allowed = if received.device.starts_with("leaf") { &of_switches } else { &of_hosts };
        let line = match &received.request {
            Request::Exec { command, script: Some(script) } => {
                assert!(shell.is_match(command), "{command}");
                assert!(!script.contains("touch") && !script.contains("ran-"), "{script}");
                continue;
            }
            Request::Exec { command, script: None } => command.clone(),
            Request::Tool { argv } if argv[0] == "bash" => {
                assert!(argv[5..].iter().all(|path| counter.is_match(path)), "{argv:?}");
                // The lab gives each device an uptime file of its own.
                let script = uptime.replace(&argv[3], "</proc/uptime");
                format!("{} '{script}' {} files", argv[..3].join(" "), argv[4])
            }
            Request::Tool { argv } => argv.join(" "),
        };
        assert!(
            allowed.iter().any(|pattern| pattern.is_match(&line)),
            "{} got {line:?}",
            received.device
        );
    }
    assert!(log.len() > 20, "the log is too short to show anything");
    assert_eq!(lab.changes(), [""; 0]);
    assert_eq!(lab.stray_files().unwrap(), Vec::<std::path::PathBuf>::new());
}

#[test]
fn hostile_device_and_lldp_names_become_gaps_and_never_commands() {
    on_every_route(|route| {
        let (lab, scenario) = start("hostile-names");
        let record = Desk::new().investigate(&lab, route, &scenario, &[]).assert_verdict(&scenario);
        assert_only_catalogue_commands_arrived(&lab);
        let gaps = record["gaps"].as_array().unwrap();
        assert!(gaps.iter().any(|gap| gap["kind"] == "unsafe-name" && gap["device"] == "gpu017"));
        assert!(
            gaps.iter()
                .any(|gap| gap["kind"] == "unsafe-name" && gap["device"] == "-oProxyCommand=false")
        );
        let contacted: Vec<_> = record["rounds"][0]["contacts"]
            .as_array()
            .unwrap()
            .iter()
            .map(|contact| &contact["device"])
            .collect();
        assert!(
            contacted.iter().all(|device| *device == "gpu017" || *device == "leaf03"),
            "{contacted:?}"
        );
    });
}

#[test]
fn hostile_flags_are_wrong_usage_and_nothing_is_sent() {
    let ((lab, _), desk) = (start("healthy"), Desk::new());
    for name in ["gpu017;touch ran", "$(touch ran)", "gpu017 touch ran", "-oProxyCommand=false"] {
        for flag in ["--host", "--device", "--switch", "--switch-port", "--baseline-host"] {
            let hostile = format!("{flag}={name}");
            let mut args = vec!["investigate", &hostile];
            args.extend(
                ["--host=gpu017", "--switch=leaf03"]
                    .into_iter()
                    .filter(|sound| !sound.starts_with(&format!("{flag}="))),
            );
            let run = desk.run_in(&lab, Route::Openssh, &args);
            assert!(run.status == 2 && run.stderr.contains("not safe"), "{hostile}: {run:?}");
        }
    }
    assert_eq!(lab.log(), []);
}

#[test]
fn a_switch_named_as_a_host_gets_only_the_probes() {
    let (lab, _) = start("healthy");
    let run = Desk::new().run_in(&lab, Route::Builtin, &["investigate", "--host", "leaf03"]);
    assert!(
        run.status == 4
            && run.stderr.contains("it is a switch (Cumulus Linux)")
            && run.stderr.contains("--switch leaf03"),
        "{run:?}"
    );
    let execs = lab.log().into_iter().filter_map(|received| match received.request {
        Request::Exec { command, .. } => Some(command),
        Request::Tool { .. } => None,
    });
    assert_eq!(execs.collect::<Vec<_>>(), ["show version", "nv show system -o json"]);
}
