//! Something breaks at each step of a run. It ends, says so, keeps what it had, and leaves nothing.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use fabric_doctor_lab::scenario::Platform;
use fabric_doctor_lab::sshd::Sshd;
use fabric_doctor_lab::{Lab, Request, Scenario};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{Desk, Route, Run, side_by_side, start_changed, write_program};

/// Only a hang takes this long, however busy the machine.
const PATIENCE: Duration = Duration::from_mins(2);

/// A step, and the call that shows that a run is in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Step {
    Map,
    FirstReading,
    Window,
    SecondReading,
}

const STEPS: [Step; 4] = [Step::Map, Step::FirstReading, Step::Window, Step::SecondReading];

impl Step {
    fn has_begun(self, lab: &Lab) -> bool {
        let calls = |start: &str| {
            let is_it = |request: &Request| matches!(request, Request::Tool { argv } if argv.join(" ").starts_with(start));
            lab.log().iter().filter(|received| is_it(&received.request)).count()
        };
        let boot = "cat /proc/sys/kernel/random/boot_id";
        match self {
            Self::Map => calls("ip -j link") > 0,
            Self::FirstReading => calls(boot) > 0,
            Self::Window => calls("mlnx_qos") > 0,
            Self::SecondReading => calls(boot) > 1,
        }
    }

    /// Half the steps go through the system's ssh, which has processes and sockets to leave behind.
    fn transport(self) -> &'static str {
        if matches!(self, Self::FirstReading | Self::SecondReading) { "openssh" } else { "builtin" }
    }
}

/// One dirty link, whose tools are slow enough to be caught in the act.
fn slow_down(scenario: &mut Scenario) {
    let host = &mut scenario.hosts[0];
    (host.extras, host.nics) = (false, host.nics.split_off(1));
    host.system.latency_s = [("ip".into(), 0.5), ("mlxlink".into(), 1.0)].into();
    scenario.expect.port = Some("mlx5_0".into());
}

fn one_slow_link() -> (Lab, Scenario) {
    start_changed("dirty-lane", slow_down)
}

fn until(mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it hangs");
        std::thread::sleep(Duration::from_millis(20));
    }
}

struct Running {
    desk: Desk,
    child: Child,
}

impl Running {
    fn start(desk: Desk, transport: &str, config: &Path, environment: &[(&str, &str)]) -> Self {
        fs::create_dir(desk.path("tmp")).unwrap();
        let mut command = desk.command(&["investigate", "--host", "gpu017", "--window", "4s"]);
        command.args(["--transport", transport, "--ssh-config"]).arg(config);
        command.env("TMPDIR", desk.path("tmp")).envs(environment.iter().copied());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { child: command.spawn().unwrap(), desk }
    }

    fn until_in(step: Step, lab: &Lab) -> Self {
        let running = Self::start(Desk::new(), step.transport(), &lab.ssh_config(), &[]);
        until(|| step.has_begun(lab));
        running
    }

    /// The exit status, stderr and the record, once nothing of the run is left.
    fn end(mut self) -> (i32, String, Value) {
        until(|| self.child.try_wait().unwrap().is_some());
        let output = self.child.wait_with_output().unwrap();
        let mark = format!("TMPDIR={}", self.desk.path("tmp").display());
        let is_its = |process: fs::DirEntry| {
            let environment = fs::read(process.path().join("environ")).unwrap_or_default();
            String::from_utf8_lossy(&environment).contains(&mark)
        };
        until(|| !fs::read_dir("/proc").unwrap().flatten().any(is_its));
        assert_eq!(fs::read_dir(self.desk.path("tmp")).unwrap().count(), 0);
        let [record] = &self.desk.records()[..] else { panic!("no record: {output:?}") };
        let verified = self.desk.run(&["verify", record["id"].as_str().unwrap()]);
        assert_eq!(verified.status, 0, "{verified:?}");
        (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap(), record.clone())
    }
}

/// The first round's captures or counters.
fn all<'a>(record: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    record["rounds"][0][key].as_array().unwrap().iter()
}

fn has_stage(record: &Value, stage: &str) -> bool {
    all(record, "captures").any(|it| it["device"] == "gpu017" && it["stage"] == stage)
}

fn has_every_stage(record: &Value) -> bool {
    ["map", "before", "settings", "after"].iter().all(|stage| has_stage(record, stage))
}

#[test]
fn a_signal_does_not_wait_for_the_first_login() {
    let behind_a_jump = "Host gpu017\n ProxyJump gate\nHost *\n";
    side_by_side(
        [("builtin", ""), ("openssh", ""), ("auto", behind_a_jump)],
        |(transport, jump)| {
            let sshd = Sshd::builder().unwrap().start().unwrap();
            let silent = TcpListener::bind("127.0.0.1:0").unwrap();
            silent.set_nonblocking(true).unwrap();
            let lines = format!("{jump}Port {}", silent.local_addr().unwrap().port());
            let config = sshd.write_ssh_config("silent", &lines).unwrap();
            let running = Running::start(Desk::new(), transport, &config, &[]);
            let mut connection = None;
            until(|| {
                connection = silent.accept().ok();
                connection.is_some()
            });
            kill_process(Pid::from_child(&running.child), Signal::INT).unwrap();
            let (status, said, record) = running.end();
            assert!(status == 130 && said.contains("interrupted"), "{transport}: {said}");
            // A login that had been waited out would have a failure to report.
            assert!(!record.to_string().contains("no login within"), "{transport}: {record:#}");
        },
    );
}

#[test]
fn a_signal_at_any_step_keeps_what_was_captured() {
    let signals = [Signal::INT, Signal::TERM, Signal::TERM, Signal::INT];
    side_by_side(STEPS.into_iter().zip(signals), |(step, signal)| {
        let (lab, _) = one_slow_link();
        let running = Running::until_in(step, &lab);
        kill_process(Pid::from_child(&running.child), signal).unwrap();
        let (status, said, record) = running.end();
        assert!(status == 130 && said.contains(record["id"].as_str().unwrap()), "{step:?}: {said}");
        assert_eq!(record["rounds"][0]["complete"], false);
        assert_ne!(record["verdict"]["signature"], "no-fault-found");
        let is_past_it = matches!(step, Step::Window | Step::SecondReading);
        assert!(has_stage(&record, if is_past_it { "before" } else { "map" }), "{step:?}");
    });
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn a_connection_dropped_at_any_step_is_reopened_and_a_closed_stdout_costs_nothing() {
    side_by_side(STEPS, |step| {
        let (lab, _) = one_slow_link();
        let mut running = Running::until_in(step, &lab);
        lab.drop_connections();
        drop(running.child.stdout.take());
        let (status, said, record) = running.end();
        assert_eq!((status, said.as_str()), (1, ""), "{step:?}");
        let verdict = &record["verdict"];
        assert_eq!(verdict["signature"], "signal-integrity", "{step:?}");
        assert_eq!(verdict["rule"], "errors-after-fec", "{step:?}");
        assert_eq!(record["gaps"], json!([]), "{step:?}");
    });
}

#[test]
fn a_host_that_goes_down_at_any_step_is_never_called_sound() {
    side_by_side(STEPS, |step| {
        let (lab, _) = one_slow_link();
        let running = Running::until_in(step, &lab);
        lab.mend();
        fs::write(lab.sshd().authorized_keys(), "").unwrap();
        lab.drop_connections();
        let (status, _, record) = running.end();
        let gaps = record["gaps"].as_array().unwrap();
        assert!(gaps.iter().any(|gap| gap["kind"] == "unreachable" && gap["device"] == "gpu017"));
        assert!(status != 0 && has_stage(&record, "map"), "{step:?}: {:#}", record["verdict"]);
    });
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn a_reboot_at_any_step_is_named_and_gives_no_rate_and_no_clean_bill() {
    side_by_side(STEPS, |step| {
        let (lab, _) = one_slow_link();
        lab.mend();
        let running = Running::until_in(step, &lab);
        lab.reboot("gpu017").unwrap();
        let (status, _, record) = running.end();
        let gaps = record["gaps"].to_string();
        assert!(status == 3 && gaps.contains("gpu017 restarted"), "{step:?}: {status}, {gaps}");
        assert!(has_every_stage(&record), "{step:?}");
        let mut of_the_host =
            all(&record, "counters").filter(|it| it["device"] == "gpu017").peekable();
        assert!(of_the_host.peek().is_some());
        of_the_host.for_each(|it| assert_eq!(it["rate_per_s"], Value::Null, "{step:?}: {it}"));
    });
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn endless_and_trickling_output_at_any_step_is_cut_off_and_the_fault_still_found() {
    let endless = ("exec /usr/bin/yes 'Link 0: 25 GB/s'", "size limit");
    let trickling = ("while sleep 0.2; do echo .; done", "hung");
    side_by_side([endless, trickling], |(script, why)| {
        let (lab, scenario) = start_changed("dirty-lane", |scenario| {
            slow_down(scenario);
            scenario.hosts[0].system.latency_s.clear();
        });
        // One is read for the map, one at both readings, and one in the window.
        for (tool, flag) in [("ip", "-j"), ("nvidia-smi", "-q"), ("mlnx_qos", "-i")] {
            let script = format!("[ \"$1\" = {flag} ] || exit 1\n{script}");
            write_program(&lab.sshd().dir().join("devices/gpu017/bin").join(tool), &script);
        }
        let run =
            Desk::new().investigate(&lab, Route::Builtin, &scenario, &["--command-timeout", "4s"]);
        let gaps = run.assert_verdict(&scenario)["gaps"].to_string();
        assert!(gaps.contains("nvidia-smi") && gaps.contains(why), "{gaps}");
    });
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn other_login_shells_with_noisy_profiles_in_another_language_change_nothing_at_any_step() {
    const BANNER: &str = "Willkommen auf gpu017!\nDatenträger: 91,5 % belegt\n{ \x1b[1m";
    let tcsh = ("tcsh", ".cshrc", "setenv", Route::Builtin);
    let fish = ("fish", ".config/fish/config.fish", "set -x", Route::Openssh);
    side_by_side([tcsh, fish], |(shell, profile, export, route)| {
        let (lab, scenario) = start_changed("dirty-lane", |scenario| {
            let system = &mut scenario.hosts[0].system;
            (system.login_shell, system.greeting) = (Some(shell.into()), BANNER.into());
        });
        let home = lab.sshd().dir().join("devices/gpu017/home");
        fs::create_dir_all(home.join(profile).parent().unwrap()).unwrap();
        let lines = format!("{export} LC_ALL de_DE.UTF-8\necho >> ~/sessions\necho -n Guten Tag\n");
        fs::write(home.join(profile), lines).unwrap();

        let record = Desk::new().investigate(&lab, route, &scenario, &[]).assert_verdict(&scenario);
        assert_eq!(record["gaps"], json!([]), "{shell}");
        assert!(has_every_stage(&record), "{shell}");
        let mut sessions = lab.log();
        sessions.retain(|it| it.device == "gpu017" && matches!(it.request, Request::Exec { .. }));
        let profile_runs = fs::read(home.join("sessions")).unwrap().len();
        assert_eq!(profile_runs, sessions.len(), "{shell} did not start every session");
        for capture in all(&record, "captures").filter(|it| it["device_clock"].is_object()) {
            let text = capture.to_string();
            assert!(!text.contains("Willkommen") && !text.contains("Guten Tag"), "{text}");
        }

        // Left in this language, a refusal would not be known for one, and sudo never tried.
        let by_hand = Run::of(
            Command::new("ssh").arg("-F").arg(lab.ssh_config()).args(["gpu017", "lldpctl"]),
        );
        assert!(by_hand.stderr.contains("Keine Berechtigung"), "{by_hand:?}");
        assert_eq!(
            by_hand.stderr.matches("Willkommen").count(),
            2,
            "the server's and the profile's"
        );
    });
}

#[test]
#[ignore = "slow; make test-slow runs it"]
fn a_clock_that_steps_at_any_step_changes_no_interval() {
    let library = fs::read_dir("/usr/lib").unwrap().flatten();
    let mut library = library.map(|folder| folder.path().join("faketime/libfaketimeMT.so.1"));
    let library = library.find(|it| it.exists()).expect("libfaketime is installed");
    // The clock starts 100 days slow, and steps three hours either way.
    let offsets = ["-2397h", "-2403h"];
    side_by_side(
        STEPS.into_iter().flat_map(|step| offsets.map(|it| (step, it))),
        |(step, next)| {
            // A switch with no shell has no clock of its own to time a command by.
            let (lab, _) = start_changed("dirty-lane", |scenario| {
                slow_down(scenario);
                scenario.switches[0].platform = Platform::Nxos;
            });
            let desk = Desk::new();
            let offset = desk.write("offset", "-2400h");
            let environment = [
                ("LD_PRELOAD", library.to_str().unwrap()),
                ("FAKETIME_TIMESTAMP_FILE", &offset),
                ("FAKETIME_NO_CACHE", "1"),
                ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
            ];
            let running = Running::start(desk, step.transport(), &lab.ssh_config(), &environment);
            until(|| step.has_begun(&lab));
            fs::rename(running.desk.write("next", next), &offset).unwrap();
            let (status, said, record) = running.end();
            assert_eq!((status, said.as_str()), (1, ""), "{step:?}");
            assert_eq!(record["verdict"]["signature"], "signal-integrity", "{step:?}");
            assert!(has_every_stage(&record), "{step:?}");

            let time = |time: &Value| {
                chrono::DateTime::parse_from_rfc3339(time.as_str().unwrap()).unwrap()
            };
            let began = time(&record["created_at"]).to_utc();
            assert!(
                (chrono::Utc::now() - began).num_days() >= 99,
                "the clock is not the faked one"
            );
            for capture in all(&record, "captures") {
                let since = (time(&capture["finished_at"]).to_utc() - began).to_std();
                assert!(since.is_ok_and(|since| since < PATIENCE), "{step:?} {next}: {capture}");
            }
            assert!(all(&record, "counters").any(|it| it["interval_from"] == "command-times"));
            for counter in all(&record, "counters") {
                let interval = counter["interval_s"].as_f64().unwrap_or_default();
                assert!(
                    (1.0..PATIENCE.as_secs_f64()).contains(&interval),
                    "{step:?} {next}: {counter}"
                );
            }
        },
    );
}
