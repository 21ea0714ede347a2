//! An operator's desk: an empty home, a store, and the command with a clean environment.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use evidence::{Inventory, Question};
use fabric_doctor_lab::{Lab, Scenario};
use fabric_doctor_scoreboard::{investigate, question_for};
use record::Stored;
use serde_json::Value;
use tempfile::TempDir;

pub struct Desk(TempDir);

/// What one run of the command left behind.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A way to reach the lab's devices.
#[derive(Debug, Clone, Copy)]
pub enum Route {
    Builtin,
    Openssh,
    JumpHost,
}

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and returns its path as an argument.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// The default store, under this desk's home.
    pub fn store(&self) -> PathBuf {
        self.path(".local/share/fabric-doctor")
    }

    /// Every record in the store.
    pub fn records(&self) -> Vec<Value> {
        let files = std::fs::read_dir(self.store())
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path());
        let is_record = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "json");
        files
            .filter(is_record)
            .map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
            .collect()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(assert_cmd::cargo::cargo_bin!("fabric-doctor"));
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", self.0.path());
        command.current_dir(self.0.path()).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }

    /// Runs a subcommand that logs in to the lab, and prints JSON.
    pub fn run_in(&self, lab: &Lab, route: Route, args: &[&str]) -> Run {
        let (transport, config) = match route {
            Route::Builtin => ("builtin", lab.ssh_config()),
            Route::Openssh => ("openssh", lab.ssh_config()),
            Route::JumpHost => ("auto", lab.jump_ssh_config()),
        };
        Run::of(
            self.command(args)
                .args(["--format", "json", "--transport", transport, "--ssh-config"])
                .arg(config),
        )
    }

    /// Investigates from the scenario's log or its first host, with the window and symptom that its verdict needs.
    pub fn investigate(&self, lab: &Lab, route: Route, scenario: &Scenario, more: &[&str]) -> Run {
        let window = scenario.expect.window_s.to_string();
        let log = lab.job_log().map(|log| log.display().to_string());
        let [flag, subject] =
            log.as_ref().map_or(["--host", &scenario.hosts[0].name], |log| ["--from", log]);
        let mut args = vec!["investigate", flag, subject, "--window", &window];
        args.extend(scenario.expect.symptom.iter().flat_map(|symptom| ["--symptom", symptom]));
        self.run_in(lab, route, &[&args, more].concat())
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.stdin(Stdio::null()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { status: output.status.code().unwrap(), stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON; exit {}: {}", self.status, self.stderr))
    }

    /// Checks the signature, its exit status and the place, and returns the record.
    pub fn assert_verdict(&self, scenario: &Scenario) -> Value {
        let record = self.json();
        assert_as_expected(&record, scenario);
        let status = match scenario.expect.signature.as_str() {
            "no-fault-found" => 0,
            "inconclusive" => 3,
            _ => 1,
        };
        assert_eq!(self.status, status, "{:#}", record["verdict"]);
        record
    }
}

/// Runs a round on the virtual clock, checks its verdict, and returns it as the record words it.
pub fn simulate(scenario: &Scenario, ask: impl FnOnce(&mut Question)) -> Value {
    let mut question = question_for(scenario);
    ask(&mut question);
    let (_, assessment) = investigate(scenario, question, Inventory::default()).unwrap();
    let round = serde_json::to_value(assessment.to_wire()).unwrap();
    assert_as_expected(&round, scenario);
    round
}

fn assert_as_expected(record: &Value, scenario: &Scenario) {
    let (verdict, expect) = (&record["verdict"], &scenario.expect);
    let context = format!(
        "{}: {verdict:#}\n{:#}\n{:#}",
        scenario.title, record["hypotheses"], record["gaps"]
    );
    assert_eq!(verdict["signature"], expect.signature.as_str(), "{context}");
    for (key, expected) in [("device", &expect.device), ("port", &expect.port)] {
        assert!(
            expected.as_ref().is_none_or(|name| verdict["location"][key] == name.as_str()),
            "{key}; {context}"
        );
    }
    let part = &verdict["location"]["part"]["name"];
    assert!(expect.part.as_ref().is_none_or(|name| part == name.as_str()), "part; {context}");
}

pub fn start(name: &str) -> (Lab, Scenario) {
    start_changed(name, |_| {})
}

pub fn start_changed(name: &str, change: impl FnOnce(&mut Scenario)) -> (Lab, Scenario) {
    let mut scenario = Scenario::named(name).unwrap();
    change(&mut scenario);
    (Lab::start(scenario.clone()).unwrap(), scenario)
}

/// Runs the cases side by side, since most of their time is spent waiting out a window.
pub fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| test(case));
        }
    });
}

pub fn on_every_route(test: impl Fn(Route) + Sync) {
    side_by_side([Route::Builtin, Route::Openssh, Route::JumpHost], test);
}

pub fn repository_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Compares a generated file with the one in the repository. `make docs` rewrites it instead.
pub fn assert_not_stale(path: &str, generated: &str) {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(repository_file(path), generated).unwrap();
    }
    assert!(
        std::fs::read_to_string(repository_file(path)).unwrap() == generated,
        "{path} is stale: run make docs"
    );
}

/// Puts a shell script in place of a program.
pub fn write_program(path: &Path, script: &str) {
    std::fs::remove_file(path).ok();
    std::fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
}
