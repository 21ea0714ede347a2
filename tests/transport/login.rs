//! Getting in: keys, agents, certificates, jump hosts and the operator's own settings.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use fabric_doctor_lab::sshd::{Sshd, generate_key};
use transport::{Address, Choice, ConnectErrorKind as Kind, Connector, Options, Session};

use crate::rig::*;

/// A program that runs for as long as the test needs it.
struct Background(Child);

impl Background {
    fn start(command: &mut Command) -> Self {
        Self(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// An agent that holds eight wrong keys and then the right one, whose file is removed.
fn crowded_agent(sshd: &Sshd) -> (Background, String) {
    let socket = sshd.dir().join("agent");
    let agent = Background::start(Command::new("ssh-agent").arg("-Da").arg(&socket));
    wait_until(|| std::os::unix::net::UnixStream::connect(&socket).is_ok());
    set_up(
        sshd.dir(),
        "for n in 1 2 3 4 5 6 7 8; do ssh-keygen -q -N '' -t ed25519 -f wrong$n; done
         SSH_AUTH_SOCK=agent ssh-add wrong? user_key; rm user_key",
    );
    (agent, format!("IdentityAgent {}\n", socket.display()))
}

/// Config lines that call `jump` "gate".
fn gate(jump: &Sshd) -> String {
    let (port, key, known) = (jump.port(), jump.user_key(), jump.known_hosts());
    let (key, known) = (key.display(), known.display());
    // In lower case, so that the fixture still adds its default key for the other hosts.
    format!("Host gate\n Port {port}\n identityfile {key}\n UserKnownHostsFile {known}\n")
}

#[test]
fn inventory_values_override_the_config() {
    let sshd = sshd();
    let address = Address {
        hostname: Some("127.0.0.1".into()),
        user: Some(sshd.user().into()),
        port: Some(sshd.port()),
        identity_file: Some(sshd.user_key()),
        ..named("gpu017")
    };
    let other = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = other.local_addr().unwrap().port();
    let lines = format!("User nobody-here\nPort {port}\nIdentityFile /dev/null");
    for choice in BOTH {
        assert_serves(&mut connect_to(&sshd, choice, &lines, &address).unwrap());
        connect_to(&sshd, choice, "User nobody-here", &named(&format!("{}@lab", sshd.user())))
            .unwrap();
    }
}

#[test]
fn the_named_key_is_found_in_a_crowded_agent() {
    let sshd = sshd();
    let (_agent, lines) = crowded_agent(&sshd);
    for choice in BOTH {
        assert_serves(&mut connect(&sshd, choice, &format!("{lines}IdentitiesOnly no")).unwrap());
    }
}

#[test]
fn an_agent_that_never_answers_is_passed_over() {
    let sshd = sshd();
    let socket = sshd.dir().join("agent");
    let _silent = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    let lines = format!("IdentityAgent {}", socket.display());
    let config = sshd.write_ssh_config("silent_agent", &lines).unwrap();
    let options =
        Options { connect_timeout: Duration::from_secs(3), ..options(Choice::Builtin, &config) };
    let login =
        std::thread::spawn(move || Connector::new(options).connect(&Endpoint::Ssh(named("lab"))));
    wait_until(|| login.is_finished());
    assert_serves(&mut login.join().unwrap().unwrap());
}

#[test]
fn nothing_is_forwarded_and_nothing_extra_runs() {
    let sshd = sshd();
    let (_agent, agent) = crowded_agent(&sshd);
    let (dir, port) = (sshd.dir().display(), sshd.port());
    let lines = format!(
        "{agent}ForwardAgent yes\nRequestTTY force\nRemoteCommand touch {dir}/extra\n\
         PermitLocalCommand yes\nLocalCommand touch {dir}/extra\nLocalForward {dir}/extra 127.0.0.1:{port}\n\
         ControlMaster auto\nControlPath {dir}/extra\nControlPersist 5\nSessionType none\nStdinNull yes"
    );
    for choice in BOTH {
        let mut session = connect(&sshd, choice, &lines).unwrap();
        for pace in PACES {
            let [output] = run(pace, &mut session, &[shell("echo [$SSH_AUTH_SOCK$SSH_TTY]")]);
            assert_eq!(output.stdout, "[]\n");
        }
        assert!(!sshd.dir().join("extra").exists());
    }
}

#[test]
fn a_user_certificate_logs_in() {
    let sshd = sshd();
    generate_key(&sshd.dir().join("ca"), "ed25519").unwrap();
    let sign = format!("ssh-keygen -s ca -I test -n {} user_key.pub", sshd.user());
    set_up(sshd.dir(), &format!("{sign}; echo \"cert-authority $(cat ca.pub)\" >authorized_keys"));
    for choice in BOTH {
        assert_serves(&mut connect(&sshd, choice, "").unwrap());
    }
    set_up(sshd.dir(), "mv user_key-cert.pub elsewhere");
    for choice in ALL {
        connect(&sshd, choice, &format!("CertificateFile {}/elsewhere", sshd.dir().display()))
            .unwrap();
    }
}

#[test]
fn a_refused_login_names_the_user_and_the_device() {
    let sshd = sshd();
    // Nor is the passphrase of an encrypted key asked for.
    for script in [
        "cp host_key.pub authorized_keys",
        "cp user_key.pub authorized_keys; ssh-keygen -p -a 1 -N secret -f user_key",
    ] {
        set_up(sshd.dir(), script);
        for choice in ALL {
            let error = refusal(connect(&sshd, choice, ""));
            assert_eq!(error.kind, Kind::LoginRefused);
            assert_eq!(error.cause, format!("login refused for user {} (publickey)", sshd.user()));
            assert!(error.advice.contains("ssh lab"));
        }
    }
}

#[test]
fn auto_leaves_old_algorithms_to_openssh() {
    let kex = "KexAlgorithms diffie-hellman-group14-sha1";
    let sshd = Sshd::builder().unwrap().server_config(kex).start().unwrap();
    let session = connect(&sshd, Choice::Auto, kex).unwrap();
    assert_eq!(session.route().transport, "openssh");
    assert!(session.route().reason.contains("algorithms"), "{:?}", session.route());
    for choice in BOTH {
        assert_eq!(refusal(connect(&sshd, choice, "")).kind, Kind::Unsupported);
    }
}

#[test]
fn a_server_that_stalls_after_its_banner_is_given_up() {
    let sshd = sshd();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = Address { port: Some(listener.local_addr().unwrap().port()), ..named("lab") };
    let server = std::thread::spawn(move || {
        let greet = |mut client: std::net::TcpStream| {
            client.write_all(b"SSH-2.0-Stall\r\n").map(|()| client)
        };
        BOTH.map(|_| greet(listener.accept().unwrap().0).unwrap())
    });
    for choice in BOTH {
        let connect_timeout = Duration::from_secs(3);
        let connector =
            Connector::new(Options { connect_timeout, ..options(choice, &sshd.ssh_config()) });
        let error = refusal(connector.connect(&Endpoint::Ssh(address.clone())));
        assert_eq!(error.kind, Kind::Unreachable);
        assert!(error.cause.ends_with("no login within 3s"), "{error:?}");
    }
    server.join().unwrap();
}

#[test]
fn a_broken_config_is_reported_as_such() {
    let sshd = sshd();
    let error = refusal(connect(&sshd, Choice::Auto, "Prot 22"));
    assert_eq!(error.kind, Kind::BadConfig);
    assert!(error.cause.contains("line 1"), "{error:?}");
    let looped = "Host lab a\n ProxyJump b\nHost b\n ProxyJump a";
    assert_eq!(refusal(connect(&sshd, Choice::Auto, looped)).kind, Kind::BadConfig);
}

#[test]
fn devices_behind_a_jump_host_share_one_login_to_it() {
    for choice in ALL {
        let (jump, device) = (sshd(), sshd());
        let lines = format!("{}Host lab\n ProxyJump gate", gate(&jump));
        let connector =
            Connector::new(options(choice, &device.write_ssh_config("via", &lines).unwrap()));
        let open = || connector.connect(&Endpoint::Ssh(named("lab"))).unwrap();
        let mut sessions: [Session; 4] = std::thread::scope(|scope| {
            [(); 4].map(|()| scope.spawn(open)).map(|thread| thread.join().unwrap())
        });
        sessions.iter_mut().for_each(assert_serves);
        assert_eq!((logins(&jump), logins(&device)), (1, 4));
        assert_eq!(sessions[0].route().transport == "builtin", choice == Choice::Builtin);

        jump.drop_connections();
        sessions.iter_mut().for_each(assert_serves);
        assert_eq!(logins(&jump), 2);
    }
}

#[test]
fn a_chain_of_jump_hosts_works() {
    let (jump, device) = (sshd(), sshd());
    let lines = format!(
        "{}Host lab\n ProxyJump gate,{}@inner:{}",
        gate(&jump),
        device.user(),
        device.port()
    );
    for choice in BOTH {
        assert_serves(&mut connect(&device, choice, &lines).unwrap());
    }
    assert_eq!((logins(&jump), logins(&device)), (2, 4));
}

#[test]
fn a_failure_at_the_jump_host_says_so() {
    let jump = Sshd::builder().unwrap().server_config("AllowTcpForwarding no").start().unwrap();
    let device = sshd();
    let lines = format!("{LAX}\n{}Host lab\n ProxyJump gate", gate(&jump));
    for choice in BOTH {
        let error = refusal(connect(&device, choice, &lines));
        assert!(
            error.cause.ends_with("the jump host could not connect to it"),
            "{choice:?} {error:?}"
        );
    }
    set_up(jump.dir(), "echo \"* $(cat user_key.pub)\" >known_hosts");
    for choice in BOTH {
        let error = refusal(connect(&device, choice, &lines));
        assert_eq!(error.kind, Kind::ChangedHostKey);
        assert!(
            error.cause.starts_with("jump host gate: ") && error.advice.contains("lab"),
            "{error:?}"
        );
    }
}

#[test]
fn the_operators_own_master_is_used_and_left_running() {
    let sshd = sshd();
    let socket = sshd.dir().join("own");
    let lines = format!("ControlPath {}", socket.display());
    let config = sshd.write_ssh_config("own_config", &lines).unwrap();
    let _master = Background::start(Command::new("ssh").arg("-MNF").arg(config).arg("lab"));
    wait_until(|| socket.exists());
    // As after a second factor: no new login would get in.
    fs::write(sshd.authorized_keys(), "").unwrap();
    for _ in 0..2 {
        assert_serves(&mut connect(&sshd, Choice::Auto, &lines).unwrap());
    }
}

#[test]
fn a_stale_public_key_file_does_not_stop_the_built_in_client() {
    let sshd = sshd();
    set_up(sshd.dir(), "cp host_key.pub user_key.pub");
    assert_serves(&mut connect(&sshd, Choice::Builtin, "").unwrap());
}
