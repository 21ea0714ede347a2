//! What the transport tests share.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use fabric_doctor_lab::sshd::{ALIAS, Sshd};
use transport::{Address, Choice, ConnectError, Connector, Ending, Job, Options, Output, Session};

pub const BOTH: [Choice; 2] = [Choice::Builtin, Choice::Openssh];
pub const ALL: [Choice; 3] = [Choice::Builtin, Choice::Openssh, Choice::Auto];
/// Long enough never to run out on a busy machine.
pub const AMPLE: Duration = Duration::from_mins(1);
pub const LAX: &str = "StrictHostKeyChecking no";
/// For [`sshd_forcing`]: does what the client asked.
pub const OBEY: &str = r#"eval "$SSH_ORIGINAL_COMMAND""#;
pub static NO_STOP: AtomicBool = AtomicBool::new(false);

pub use transport::{Endpoint, Pace};

pub const PACES: [Pace; 2] = [Pace::Bare, Pace::Lanes];

pub fn sshd() -> Sshd {
    Sshd::builder().unwrap().start().unwrap()
}

/// A server that passes each request to `line` as `$SSH_ORIGINAL_COMMAND`.
pub fn sshd_forcing(line: &str) -> Sshd {
    let builder = Sshd::builder().unwrap();
    let path = builder.dir().join("forced");
    write_script(&path, line);
    builder.force_command(&format!("/bin/sh {}", path.display())).start().unwrap()
}

pub fn options(choice: Choice, config: &Path) -> Options {
    let ssh_config = Some(config.to_owned());
    Options {
        choice,
        ssh_config,
        connect_timeout: AMPLE,
        password: Box::new(|_| None),
        kubernetes: transport::kubernetes::Access::default(),
    }
}

pub fn named(name: &str) -> Address {
    Address { name: name.to_owned(), ..Address::default() }
}

/// Connects with `lines` ahead of the server's client config.
pub fn connect_to(
    sshd: &Sshd,
    choice: Choice,
    lines: &str,
    address: &Address,
) -> Result<Session, ConnectError> {
    let config = sshd.write_ssh_config("test_config", lines).unwrap();
    Connector::new(options(choice, &config)).connect(&Endpoint::Ssh(address.clone()))
}

pub fn connect(sshd: &Sshd, choice: Choice, lines: &str) -> Result<Session, ConnectError> {
    connect_to(sshd, choice, lines, &named(ALIAS))
}

/// A session over each SSH transport, and a local one.
pub fn sessions(sshd: &Sshd) -> [Session; 3] {
    let local = Connector::new(options(Choice::Auto, Path::new("/dev/null")));
    let [builtin, openssh] = BOTH.map(|choice| connect(sshd, choice, "").unwrap());
    [builtin, openssh, local.connect(&Endpoint::Local).unwrap()]
}

/// Runs the cases side by side, since most of their time is spent waiting out a deadline.
pub fn side_by_side<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| test(case));
        }
    });
}

#[track_caller]
pub fn refusal(outcome: Result<Session, ConnectError>) -> ConnectError {
    outcome.map(|session| session.route().clone()).unwrap_err()
}

pub fn job(line: &str) -> Job {
    Job { line: line.to_owned(), deadline: AMPLE, lane: String::new() }
}

/// A job that runs a few shell commands.
pub fn shell(script: &str) -> Job {
    job(&format!("sh -c '{script}'"))
}

pub fn brief(job: Job) -> Job {
    Job { deadline: Duration::from_secs(2), ..job }
}

pub fn in_lane(lane: &str, job: Job) -> Job {
    Job { lane: lane.to_owned(), ..job }
}

/// Runs jobs that must all start.
#[track_caller]
pub fn run<const N: usize>(pace: Pace, session: &mut Session, jobs: &[Job; N]) -> [Output; N] {
    let outputs: Vec<_> = session.run(jobs, pace, &NO_STOP).into_iter().flatten().collect();
    assert_eq!(outputs.len(), N, "{:?} {:?}", session.route(), session.lost());
    outputs.try_into().unwrap()
}

/// The parts of an output that most tests compare.
pub fn gist(output: &Output) -> (Ending, Option<i32>, &str) {
    (output.ending, output.exit_status, &output.stdout)
}

#[track_caller]
pub fn assert_serves(session: &mut Session) {
    let [output] = run(Pace::Bare, session, &[job("echo alive")]);
    assert_eq!(gist(&output), (Ending::Finished, Some(0), "alive\n"), "{:?}", session.route());
}

pub fn logins(sshd: &Sshd) -> usize {
    sshd.log().unwrap().matches("Accepted ").count()
}

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < AMPLE, "the condition never came true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Runs shell commands in `dir` to set a test up.
#[track_caller]
pub fn set_up(dir: &Path, script: &str) {
    let output = Command::new("sh").args(["-ec", script]).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
}

pub fn write_script(path: &Path, body: &str) {
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Makes `dir/name` stand for the installed `program`.
pub fn link_program(dir: &Path, name: &str, program: &str) {
    let path = std::env::var_os("PATH").unwrap();
    let mut places = std::env::split_paths(&path).map(|dir| dir.join(program));
    symlink(places.find(|place| place.is_file()).expect(program), dir.join(name)).unwrap();
}

/// The command lines of the processes that mention `text`.
pub fn processes_naming(text: &str) -> Vec<String> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    let lines = entries.filter_map(|entry| fs::read_to_string(entry.path().join("cmdline")).ok());
    lines.filter(|line| line.contains(text)).collect()
}
