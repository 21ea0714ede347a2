//! Conversations with many devices at once.

use std::collections::VecDeque;
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use fabric_doctor::harness::{Batch, Conversation, Fleet, Reply, SshFleet, Step};
use fabric_doctor::transport::{Choice, Connector, Job};
use fabric_doctor_lab::sshd::Sshd;

use crate::rig::*;

/// Takes its steps in order, and calls `on_step` before each with the replies so far.
struct Scripted<'a> {
    steps: VecDeque<Step>,
    replies: Vec<Reply>,
    on_step: &'a (dyn Fn(&[Reply]) + Sync),
}

impl Scripted<'_> {
    fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { steps: steps.into_iter().collect(), replies: Vec::new(), on_step: &|_| () }
    }

    fn heard(&self) -> String {
        let outputs = self.replies.iter().flat_map(|reply| &reply.outputs).flatten();
        outputs.map(|output| &*output.stdout).collect()
    }
}

impl Conversation for Scripted<'_> {
    fn next(&mut self, reply: Option<Reply>, _now: Duration) -> Step {
        self.replies.extend(reply);
        (self.on_step)(&self.replies);
        self.steps.pop_front().unwrap_or(Step::Done)
    }
}

fn batch(device: &str, jobs: &[Job]) -> Batch {
    let (addresses, jobs) = (vec![named(device)], jobs.to_vec());
    Batch { device: device.to_owned(), addresses, jobs, scripted: true, gentle: false, lean: true }
}

fn say(device: &str, job: Job) -> Step {
    Step::Run(batch(device, &[job]))
}

fn fleet(config: &Path, stop: &Arc<AtomicBool>) -> SshFleet {
    SshFleet::new(Connector::new(options(Choice::Auto, config)), Arc::clone(stop))
}

fn converse(fleet: &mut SshFleet, scripts: &mut [Scripted<'_>]) {
    fleet.converse(
        &mut scripts.iter_mut().map(|it| it as &mut dyn Conversation).collect::<Vec<_>>(),
    );
}

fn until_exists(name: &str) -> Job {
    shell(&format!("until [ -e $HOME/{name} ]; do sleep 0.05; done; echo seen"))
}

#[test]
fn no_device_waits_for_another_and_connections_outlast_the_call() {
    let sshd = sshd();
    let mut fleet = fleet(&sshd.ssh_config(), &Arc::default());
    let time = Duration::from_millis(200);
    let quick = [say("b", job("echo 1")), Step::WaitUntil(time), say("b", shell(": >$HOME/done"))];
    let mut scripts = [Scripted::new([say("a", until_exists("done"))]), Scripted::new(quick)];
    converse(&mut fleet, &mut scripts);
    assert_eq!(scripts.map(|script| script.heard()), ["seen\n", "1\n"]);
    assert!(fleet.elapsed() >= time);
    let replies = fleet.run(&[batch("a", &[job("true")]), batch("b", &[job("true")])]);
    assert!(replies.iter().all(|reply| reply.outputs[0].is_some()));
    assert_eq!(logins(&sshd), 2);
}

#[test]
fn commands_run_on_more_devices_than_may_log_in_at_once_and_steps_are_chosen_a_core_at_a_time() {
    let sshd = sshd();
    set_up(sshd.dir(), "mkfifo home/gate; mkdir home/in");
    let (choosing, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let count = |_: &[Reply]| {
        most.fetch_max(choosing.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(1));
        choosing.fetch_sub(1, SeqCst);
    };
    let meet = shell("exec 3<>$HOME/gate; : >$HOME/in/$$; read -r _ <&3; echo met");
    let script =
        |n| Scripted { on_step: &count, ..Scripted::new([say(&format!("gpu{n}"), meet.clone())]) };
    let mut scripts: Vec<_> = (0..70).map(script).collect();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| sshd.dir().join("home/in").read_dir().unwrap().count() == 70);
            std::fs::write(sshd.dir().join("home/gate"), "\n".repeat(70)).unwrap();
        });
        converse(&mut fleet(&sshd.ssh_config(), &Arc::default()), &mut scripts);
    });
    assert!(scripts.iter().all(|script| script.heard() == "met\n"));
    assert!(most.into_inner() <= std::thread::available_parallelism().unwrap().get());
}

#[test]
fn silent_hosts_hold_up_neither_a_live_one_nor_the_stop() {
    let (sshd, silent) = (sshd(), TcpListener::bind("127.0.0.1:0").unwrap());
    let lines = format!(
        "Host dead*\n Port {}\n HostKeyAlias [127.0.0.1]:{}",
        silent.local_addr().unwrap().port(),
        sshd.port()
    );
    let config = sshd.write_ssh_config("some_dead", &lines).unwrap();
    let stop = Arc::new(AtomicBool::new(false));
    let stop_once_served = |replies: &[Reply]| stop.store(!replies.is_empty(), SeqCst);
    let mut scripts: Vec<_> =
        (0..70).map(|n| Scripted::new([say(&format!("dead{n}"), job("true"))])).collect();
    let live = [Step::WaitUntil(Duration::from_millis(100)), say("live", job("echo up"))];
    scripts.push(Scripted { on_step: &stop_once_served, ..Scripted::new(live) });
    scripts.push(Scripted::new([Step::WaitUntil(Duration::MAX)]));
    converse(&mut fleet(&config, &stop), &mut scripts);
    assert_eq!(scripts[70].heard(), "up\n");
    // A login that had been waited out would have a failure to report.
    assert!(
        scripts[..70].iter().all(|it| it.replies.len() == 1 && it.replies[0].failure.is_none())
    );
}

#[test]
fn the_stop_hands_over_what_was_complete_and_starts_no_more() {
    let (sshd, stop) = (sshd(), Arc::new(AtomicBool::new(false)));
    let jobs = [job("echo kept"), shell("sleep 0.2; : >$HOME/running; exec sleep 50")];
    let mut scripts = [Scripted::new([Step::Run(batch("a", &jobs)), say("a", job("echo late"))])];
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| sshd.dir().join("home/running").exists());
            stop.store(true, SeqCst);
        });
        converse(&mut fleet(&sshd.ssh_config(), &stop), &mut scripts);
    });
    assert_eq!((&*scripts[0].heard(), scripts[0].replies.len()), ("kept\n", 1));
}

#[test]
fn a_waiting_device_is_kept_alive() {
    let strict = "ClientAliveInterval 2\nClientAliveCountMax 1";
    let sshd = Sshd::builder().unwrap().server_config(strict).start().unwrap();
    let wait = Step::WaitUntil(Duration::from_secs(5));
    let mut scripts = [Scripted::new([say("a", job("echo 1")), wait, say("a", job("echo 2"))])];
    converse(&mut fleet(&sshd.ssh_config(), &Arc::default()), &mut scripts);
    assert_eq!((&*scripts[0].heard(), logins(&sshd)), ("1\n2\n", 1));
}

#[test]
fn a_bastion_with_default_limits_gets_one_login_and_drops_no_host() {
    let bastion = Sshd::builder().unwrap().server_config("MaxStartups 10:30:100").start().unwrap();
    let hosts = sshd();
    let lines = format!(
        "Host gpu*\n ProxyJump gate\n IdentityFile {}\nHost gate\n Port {}\n IdentityFile {}\n UserKnownHostsFile {}",
        hosts.user_key().display(),
        bastion.port(),
        bastion.user_key().display(),
        bastion.known_hosts().display(),
    );
    let config = hosts.write_ssh_config("via", &lines).unwrap();
    let mut scripts: Vec<_> =
        (0..24).map(|n| Scripted::new([say(&format!("gpu{n}"), job("echo up"))])).collect();
    converse(&mut fleet(&config, &Arc::default()), &mut scripts);
    assert!(scripts.iter().all(|script| script.heard() == "up\n"), "{:?}", scripts[0].replies);
    assert_eq!((logins(&bastion), logins(&hosts)), (1, 24));
}

#[test]
fn a_bastion_behind_a_proxy_command_is_never_sent_more_logins_than_it_takes() {
    let bastion = Sshd::builder().unwrap().server_config("MaxStartups 10").start().unwrap();
    let hosts = sshd();
    let lines = format!("ProxyCommand ssh -F {} -W %h:%p lab", bastion.ssh_config().display());
    let config = hosts.write_ssh_config("via", &lines).unwrap();
    let mut scripts: Vec<_> =
        (0..40).map(|n| Scripted::new([say(&format!("gpu{n}"), job("echo up"))])).collect();
    converse(&mut fleet(&config, &Arc::default()), &mut scripts);
    let dropped = scripts.iter().find(|script| script.heard() != "up\n");
    assert!(dropped.is_none(), "{:?}", dropped.map(|script| &script.replies));
    assert_eq!((logins(&bastion), logins(&hosts)), (40, 40));
}

#[test]
#[should_panic(expected = "a bug")]
fn a_panic_in_a_conversation_is_not_waited_for() {
    let mut scripts = [Scripted { on_step: &|_| panic!("a bug"), ..Scripted::new([]) }];
    converse(&mut fleet(Path::new("/dev/null"), &Arc::default()), &mut scripts);
}
