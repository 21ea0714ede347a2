//! The lab's devices as a [`Fleet`], with no process, socket or real time.

use std::collections::HashMap;
use std::time::Duration;

use chrono::DateTime;
use evidence::{ConnectError, ConnectErrorKind, DeviceClock, Ending, Output, Route};
use fabric_doctor_lab::scenario::Access;
use fabric_doctor_lab::{Answer, Scenario, World};
use sources::collect::{Batch, Fleet, Reply};
use transport::{Endpoint, Job, Pace};

/// What a command takes on top of its tool's latency.
const SPAWN: Duration = Duration::from_millis(10);
/// Every run starts at 09:00 UTC on 2026-03-03, so that captures repeat byte for byte.
const START: Duration = Duration::from_hours(492_369);

pub struct LabFleet {
    pub world: World,
    access: HashMap<String, Access>,
    now: Duration,
}

impl LabFleet {
    pub fn new(scenario: &Scenario) -> anyhow::Result<Self> {
        let hosts = scenario.hosts.iter().map(|host| (host.name.clone(), host.system.access));
        let switches = scenario.switches.iter().map(|it| (it.name.clone(), it.system.access));
        Ok(Self {
            access: hosts.chain(switches).collect(),
            world: World::new(scenario.clone())?,
            now: Duration::ZERO,
        })
    }

    /// Ends every fault, as before a retest.
    pub fn mend(&mut self) {
        self.world.mend(self.now);
    }

    /// The device that a batch's endpoints lead to.
    fn connect(&self, batch: &Batch) -> Result<String, ConnectError> {
        let known = batch.endpoints.iter().find_map(|it| match it {
            Endpoint::Ssh(address) => self.access.get_key_value(&address.name),
            _ => self.access.get_key_value(&batch.device),
        });
        let (kind, cause) = match known {
            Some((name, Access::Open)) => return Ok(name.clone()),
            Some((_, Access::RefusedLogin)) => (ConnectErrorKind::LoginRefused, "login refused"),
            Some((_, Access::UnknownHostKey)) => (ConnectErrorKind::UnknownHostKey, "unknown key"),
            Some((_, Access::ChangedHostKey)) => (ConnectErrorKind::ChangedHostKey, "changed key"),
            Some((_, Access::Unreachable)) | None => (ConnectErrorKind::Unreachable, "no route"),
        };
        let advice = format!("open {} in the scenario", batch.device);
        Err(ConnectError { kind, cause: cause.to_owned(), advice })
    }

    /// The reply, and when its last job ended.
    fn serve(&mut self, batch: &Batch) -> (Reply, Duration) {
        let device = match self.connect(batch) {
            Ok(device) => device,
            Err(failure) => {
                return (Reply { failure: Some(failure), ..Reply::default() }, self.now);
            }
        };
        let side_by_side = batch.pace == Pace::Lanes;
        let mut lanes: HashMap<&str, Duration> = HashMap::new();
        let mut outputs = Vec::new();
        for job in &batch.jobs {
            let clock = lanes.entry(if side_by_side { &job.lane } else { "" }).or_insert(self.now);
            let mut output = self.execute(&device, job, clock);
            output.device_clock = output.device_clock.filter(|_| batch.pace != Pace::Bare);
            let hung = output.ending == Ending::TimedOut;
            outputs.push(Some(output));
            if hung && !side_by_side {
                break;
            }
        }
        let route = Route { transport: "lab".to_owned(), reason: "simulated".to_owned() };
        let ended = lanes.into_values().max().unwrap_or(self.now);
        (Reply { outputs, route: Some(route), failure: None }, ended)
    }

    /// What the script of a round of test traffic prints. The served lab runs the script itself.
    fn round(&mut self, device: &str, commands: &[&str]) -> Answer {
        let mut all = Answer::default();
        for (number, command) in (1..).zip(commands) {
            let answer = self.world.answer(device, command, self.now);
            all.latency = all.latency.max(answer.latency);
            for line in answer.stdout.lines().chain(answer.stderr.lines()) {
                all.stdout.extend([&number.to_string(), " ", line, "\n"]);
            }
        }
        all
    }

    /// Runs one job at `clock`, and moves that on to the job's end.
    fn execute(&mut self, device: &str, job: &Job, clock: &mut Duration) -> Output {
        let started = *clock;
        let answer = match commands_in(job) {
            Some(commands) => self.round(device, &commands),
            None => self.world.answer(device, &job.line, started),
        };
        let finished = answer.latency <= job.deadline;
        *clock += answer.latency.min(job.deadline) + SPAWN;
        // /proc/uptime has two decimals.
        let uptime = |at| Some((self.world.uptime(device, at)?.as_secs_f64() * 1e2).floor() / 1e2);
        let device_clock = uptime(started)
            .zip(uptime(*clock))
            .map(|(started_s, finished_s)| DeviceClock { started_s, finished_s });
        Output {
            started_at: DateTime::UNIX_EPOCH + START + started,
            finished_at: DateTime::UNIX_EPOCH + START + *clock,
            device_clock,
            ending: if finished { Ending::Finished } else { Ending::TimedOut },
            exit_status: finished.then_some(answer.status),
            stdout: if finished { answer.stdout } else { String::new() },
            stderr: if finished { answer.stderr } else { String::new() },
        }
    }
}

fn commands_in(job: &Job) -> Option<Vec<&str>> {
    let (_, arguments) = job.line.strip_prefix("sh -c 'exec 3>&1;")?.split_once('\'')?;
    Some(arguments.split('\'').skip(1).step_by(2).collect())
}

impl Fleet for LabFleet {
    fn run(&mut self, batches: &[Batch]) -> Vec<Reply> {
        // Servers start first, as a real client would wait for its own.
        for batch in batches {
            let commands = batch.jobs.iter().filter_map(commands_in).flatten();
            for server in commands.filter(|it| it.contains("--bind_source_ip")) {
                self.world.answer(&batch.device, server, self.now);
            }
        }
        let (replies, ends): (Vec<_>, Vec<_>) =
            batches.iter().map(|batch| self.serve(batch)).unzip();
        self.now = ends.into_iter().max().unwrap_or(self.now);
        replies
    }

    fn elapsed(&self) -> Duration {
        self.now
    }

    fn wait(&mut self, time: Duration) {
        self.now += time;
    }
}
