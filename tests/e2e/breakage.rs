//! Something breaks at each step of a run. It ends, says so, keeps what it had, and leaves nothing.

use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use fabric_doctor_lab::scenario::{Event, EventKind};
use fabric_doctor_lab::{Lab, Request, Scenario};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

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
}

/// One dirty link, whose tools are slow enough to be caught in the act.
fn one_slow_link() -> (Lab, Scenario) {
    start_changed("dirty-lane", |scenario| {
        let host = &mut scenario.hosts[0];
        (host.extras, host.nics) = (false, host.nics.split_off(1));
        host.system.latency_s = [("ip".into(), 0.5), ("mlxlink".into(), 1.0)].into();
        scenario.expect.port = Some("mlx5_0".into());
    })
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
    /// Half the steps go through the system's ssh, which has processes and sockets to leave behind.
    fn until_in(step: Step, lab: &Lab) -> Self {
        let desk = Desk::new();
        fs::create_dir(desk.path("tmp")).unwrap();
        let is_odd = matches!(step, Step::FirstReading | Step::SecondReading);
        let mut command = desk.command(&["investigate", "--host", "gpu017", "--window", "4s"]);
        command.args(["--transport", if is_odd { "openssh" } else { "builtin" }, "--ssh-config"]);
        command.arg(lab.ssh_config()).env("TMPDIR", desk.path("tmp")).stdin(Stdio::null());
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        until(|| step.has_begun(lab));
        Self { desk, child }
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

fn has_stage(record: &Value, stage: &str) -> bool {
    record["rounds"][0]["captures"].as_array().unwrap().iter().any(|it| it["stage"] == stage)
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
fn a_connection_dropped_at_any_step_is_reopened_and_a_closed_stdout_costs_nothing() {
    side_by_side(STEPS, |step| {
        let (lab, _) = one_slow_link();
        let mut running = Running::until_in(step, &lab);
        lab.drop_connections();
        drop(running.child.stdout.take());
        let (status, said, record) = running.end();
        assert_eq!((status, said.as_str()), (1, ""), "{step:?}");
        assert_eq!(record["verdict"]["signature"], "signal-integrity", "{step:?}");
    });
}

#[test]
fn a_host_that_goes_down_at_any_step_is_never_called_sound() {
    side_by_side(STEPS.into_iter().skip(1), |step| {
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
fn a_reboot_between_the_readings_gives_no_rate_and_no_clean_bill() {
    let (lab, scenario) = start_changed("healthy", |scenario| {
        let device = Some("gpu017".to_owned());
        scenario.events.push(Event { kind: EventKind::Reboot, device, port: None, at_s: None });
    });
    let run = Desk::new().investigate(&lab, Route::Builtin, &scenario, &["--device", "mlx5_0"]);
    assert!(run.status == 3 && run.json()["gaps"].to_string().contains("gpu017 restarted"));
}

#[test]
fn endless_and_trickling_output_at_any_step_is_cut_off_and_the_fault_still_found() {
    let endless = ("exec /usr/bin/yes 'Link 0: 25 GB/s'", "size limit");
    let trickling = ("while sleep 0.2; do echo .; done", "hung");
    side_by_side([endless, trickling], |(script, why)| {
        let (lab, scenario) = one_slow_link();
        // One is read for the map, one at both readings, and one in the window.
        for tool in ["ip", "nvidia-smi", "mlnx_qos"] {
            write_program(&lab.sshd().dir().join("devices/gpu017/bin").join(tool), script);
        }
        let run =
            Desk::new().investigate(&lab, Route::Builtin, &scenario, &["--command-timeout", "5s"]);
        let gaps = run.assert_verdict(&scenario)["gaps"].to_string();
        assert!(gaps.contains("nvidia-smi") && gaps.contains(why), "{gaps}");
    });
}

#[test]
fn other_login_shells_with_noisy_profiles_in_another_language_give_the_same_verdict() {
    side_by_side([("tcsh", Route::Builtin), ("fish", Route::Openssh)], |(shell, route)| {
        let (lab, scenario) = start_changed("dirty-lane", |scenario| {
            let system = &mut scenario.hosts[0].system;
            system.login_shell = Some(shell.into());
            system.greeting =
                "Willkommen auf gpu017!\nDatenträger: 91,5 % belegt\n{ \x1b[1m".into();
        });
        let record = Desk::new().investigate(&lab, route, &scenario, &[]).assert_verdict(&scenario);
        assert_eq!(record["gaps"], serde_json::json!([]), "{shell}");
    });
}

#[test]
fn a_clock_that_steps_in_the_window_changes_no_interval() {
    side_by_side(["+3h", "-3h"], |step| {
        let ((lab, scenario), desk) = (one_slow_link(), Desk::new());
        let offset = desk.write("offset", "+0");
        let library = fs::read_dir("/usr/lib").unwrap().flatten();
        let library = library.map(|folder| folder.path().join("faketime/libfaketimeMT.so.1"));
        let mut command = desk.command(&["investigate", "--host", "gpu017", "--window", "4s"]);
        command.args(["--format", "json", "--ssh-config"]).arg(lab.ssh_config());
        command.env("LD_PRELOAD", library.into_iter().find(|it| it.exists()).expect("faketime"));
        command.envs([("FAKETIME_TIMESTAMP_FILE", offset.as_str()), ("FAKETIME_NO_CACHE", "1")]);
        command.env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        let record = std::thread::scope(|scope| {
            scope.spawn(|| {
                until(|| Step::Window.has_begun(&lab));
                fs::rename(desk.write("next", step), &offset).unwrap();
            });
            Run::of(&mut command).assert_verdict(&scenario)
        });
        let captures = record["rounds"][0]["captures"].as_array().unwrap();
        let time = |capture: &Value| {
            chrono::DateTime::parse_from_rfc3339(capture["started_at"].as_str().unwrap()).unwrap()
        };
        let stepped = time(captures.last().unwrap()) - time(&captures[0]);
        assert!(stepped.num_hours().abs() >= 2, "the clock did not step");
        for counter in record["rounds"][0]["counters"].as_array().unwrap() {
            let interval = counter["interval_s"].as_f64().unwrap();
            assert!((1.0..PATIENCE.as_secs_f64()).contains(&interval), "{counter}");
        }
    });
}
