//! Many devices at once.

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use fabric_doctor_lab::sshd::Sshd;
use sources::collect::{Batch, Fleet, LiveFleet, Reply};
use transport::{Choice, Connector, Job};

use crate::rig::*;

fn batch(device: &str, jobs: &[Job]) -> Batch {
    let (endpoints, jobs) = (vec![Endpoint::Ssh(named(device))], jobs.to_vec());
    Batch { device: device.to_owned(), endpoints, jobs, pace: Pace::InTurn }
}

fn many(name: &str, count: usize, job: &Job) -> Vec<Batch> {
    (0..count).map(|n| batch(&format!("{name}{n}"), std::slice::from_ref(job))).collect()
}

fn heard(replies: &[Reply]) -> Vec<String> {
    let heard = |reply: &Reply| reply.outputs.iter().flatten().map(|it| &*it.stdout).collect();
    replies.iter().map(heard).collect()
}

fn fleet(config: &Path, stop: &Arc<AtomicBool>) -> LiveFleet {
    LiveFleet::new(Connector::new(options(Choice::Auto, config)), Arc::clone(stop))
}

#[test]
fn commands_run_on_more_devices_than_may_log_in_at_once() {
    let sshd = sshd();
    set_up(sshd.dir(), "mkfifo home/gate; mkdir home/in");
    let meet = shell("exec 3<>$HOME/gate; : >$HOME/in/$$; read -r _ <&3; echo met");
    let replies = std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| sshd.dir().join("home/in").read_dir().unwrap().count() == 70);
            std::fs::write(sshd.dir().join("home/gate"), "\n".repeat(70)).unwrap();
        });
        fleet(&sshd.ssh_config(), &Arc::default()).run(&many("gpu", 70, &meet))
    });
    assert_eq!(heard(&replies), ["met\n"; 70]);
}

#[test]
fn silent_hosts_hold_up_neither_a_live_one_nor_the_stop() {
    let (sshd, silent) = (sshd(), TcpListener::bind("127.0.0.1:0").unwrap());
    let lines = format!(
        "Host dead*\n Port {}\n HostKeyAlias [127.0.0.1]:{}",
        silent.local_addr().unwrap().port(),
        sshd.port()
    );
    let stop = Arc::new(AtomicBool::new(false));
    let mut fleet = fleet(&sshd.write_ssh_config("some_dead", &lines).unwrap(), &stop);
    fleet.on_reply = Box::new(move |_, _| stop.store(true, SeqCst));
    let replies =
        fleet.run(&[many("dead", 70, &job("true")), many("live", 1, &job("echo up"))].concat());
    assert_eq!(heard(&replies)[70], "up\n");
    // A login that had been waited out would have a failure to report.
    assert!(replies.iter().all(|reply| reply.failure.is_none()));
}

#[test]
fn the_stop_hands_over_what_was_complete_and_starts_no_more() {
    let (sshd, stop) = (sshd(), Arc::new(AtomicBool::new(false)));
    let jobs = [job("echo kept"), shell("sleep 0.2; : >$HOME/running; exec sleep 50")];
    let mut fleet = fleet(&sshd.ssh_config(), &stop);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until(|| sshd.dir().join("home/running").exists());
            stop.store(true, SeqCst);
        });
        assert_eq!(heard(&fleet.run(&[batch("a", &jobs)])), ["kept\n"]);
    });
    assert_eq!(heard(&fleet.run(&[batch("a", &[job("echo late")])])), [""]);
}

#[test]
fn a_device_is_kept_alive_while_another_is_read_and_while_time_passes() {
    let strict = "ClientAliveInterval 2\nClientAliveCountMax 1";
    let sshd = Sshd::builder().unwrap().server_config(strict).start().unwrap();
    let mut fleet = fleet(&sshd.ssh_config(), &Arc::default());
    fleet.run(&[batch("a", &[job("true")]), batch("b", &[job("sleep 5")])]);
    fleet.wait(Duration::from_secs(5));
    assert_eq!(heard(&fleet.run(&[batch("a", &[job("echo 2")])])), ["2\n"]);
    assert_eq!(logins(&sshd), 2);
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
    let replies = fleet(&config, &Arc::default()).run(&many("gpu", 24, &job("echo up")));
    assert_eq!(heard(&replies), ["up\n"; 24], "{:?}", replies[0]);
    assert_eq!((logins(&bastion), logins(&hosts)), (1, 24));
}

#[test]
fn a_bastion_behind_a_proxy_command_is_never_sent_more_logins_than_it_takes() {
    let bastion = Sshd::builder().unwrap().server_config("MaxStartups 10").start().unwrap();
    let hosts = sshd();
    let lines = format!("ProxyCommand ssh -F {} -W %h:%p lab", bastion.ssh_config().display());
    let config = hosts.write_ssh_config("via", &lines).unwrap();
    let replies = fleet(&config, &Arc::default()).run(&many("gpu", 40, &job("echo up")));
    assert_eq!(heard(&replies), ["up\n"; 40], "{:?}", replies[0]);
    assert_eq!((logins(&bastion), logins(&hosts)), (40, 40));
}
