//! What depends on the whole process: its environment, its signals and its death.
//!
//! Each test starts a copy of itself to play the product.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::{env, fs};

use rustix::process::{Pid, Signal, kill_process_group};
use transport::{Address, Choice, Connector, Options, PASSWORD_VARIABLE};

use crate::rig::*;

/// In the copy, the server's directory.
const ROLE: &str = "TRANSPORT_TEST_SERVER";

fn copy_of_this_test(server_dir: &Path) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command
        .env(ROLE, server_dir)
        .env_remove("SSH_AUTH_SOCK")
        .stdout(Stdio::null())
        .process_group(0);
    command
}

fn server_dir() -> Option<PathBuf> {
    env::var_os(ROLE).map(PathBuf::from)
}

/// Hangs in a batch behind a jump host until interrupted, then shows that the master survived.
fn play_interrupted_product(dir: &Path) {
    let stop = Arc::default();
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&stop)).unwrap();
    let connector = Connector::new(options(Choice::Auto, &dir.join("via")));
    let mut session = connector.connect(&Endpoint::Ssh(named("lab"))).unwrap();
    let hung = shell(&format!("touch {}/running; exec sleep 50", dir.display()));
    assert_eq!(session.run(&[hung], Pace::Lanes, &stop), [None]);
    assert_serves(&mut session);
}

#[test]
fn no_process_or_socket_outlives_the_product() {
    if let Some(dir) = server_dir() {
        return play_interrupted_product(&dir);
    }
    for signal in [Signal::INT, Signal::KILL] {
        let sshd = sshd();
        sshd.write_ssh_config("via", "Host lab\n ProxyJump gate").unwrap();
        let temp = tempfile::tempdir_in("/tmp").unwrap();
        let children = || processes_naming(temp.path().to_str().unwrap());
        let mut product = copy_of_this_test(sshd.dir()).env("TMPDIR", temp.path()).spawn().unwrap();
        wait_until(|| sshd.dir().join("running").exists());
        assert!(children().len() >= 3, "{:?}", children());

        // To the whole group, as a terminal sends it.
        kill_process_group(Pid::from_child(&product), signal).unwrap();
        assert_eq!(product.wait().unwrap().success(), signal == Signal::INT);
        wait_until(|| children().is_empty() && fs::read_dir(temp.path()).unwrap().count() == 0);
        assert_eq!(logins(&sshd), 2);
    }
}

#[test]
fn without_ssh_the_address_and_the_default_files_are_enough() {
    if let Some(dir) = server_dir() {
        let connector = Connector::new(Options { ssh_config: None, ..options(Choice::Auto, &dir) });
        let port = env::var("PORT").unwrap().parse().ok();
        let mut session =
            connector.connect(&Endpoint::Ssh(Address { port, ..named("127.0.0.1") })).unwrap();
        assert_eq!(session.route().reason, "ssh is not installed");
        return assert_serves(&mut session);
    }
    let sshd = sshd();
    set_up(sshd.dir(), "mkdir .ssh; mv known_hosts .ssh; mv user_key .ssh/id_ed25519");
    let mut product = copy_of_this_test(sshd.dir());
    product.env("HOME", sshd.dir()).env("PATH", sshd.dir()).env("USER", sshd.user());
    assert!(product.env("PORT", sshd.port().to_string()).status().unwrap().success());
    assert_eq!(logins(&sshd), 1);
}

#[test]
fn no_child_inherits_the_password() {
    if let Some(dir) = server_dir() {
        let connector = Connector::new(options(Choice::Openssh, &dir.join("sends")));
        for address in [Endpoint::Ssh(named("lab")), Endpoint::Local] {
            let mut session = connector.connect(&address).unwrap();
            let [output] = run(Pace::Bare, &mut session, &[job("env")]);
            assert!(output.stdout.contains(ROLE) && !output.stdout.contains(PASSWORD_VARIABLE));
        }
        return;
    }
    let sshd = fabric_doctor_lab::sshd::Sshd::builder()
        .unwrap()
        .server_config("AcceptEnv FABRIC* TRANSPORT*");
    let sshd = sshd.start().unwrap();
    sshd.write_ssh_config("sends", "SendEnv FABRIC* TRANSPORT*").unwrap();
    assert!(
        copy_of_this_test(sshd.dir()).env(PASSWORD_VARIABLE, "hidden").status().unwrap().success()
    );
    assert_eq!(logins(&sshd), 1);
}
