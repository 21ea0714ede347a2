//! The switch password, against a real sshd whose PAM checks are a mock.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fabric_doctor_lab::sshd::Sshd;
use transport::{Address, Choice, ConnectErrorKind, Connector, Options, Password};

use crate::rig::*;

const RIGHT: &str = r"s3cret $x \n 'q";
const METHODS: [&str; 3] = [
    "-oPasswordAuthentication=yes",
    "-oKbdInteractiveAuthentication=yes",
    "-oPasswordAuthentication=yes -oKbdInteractiveAuthentication=yes",
];

/// A switch that takes passwords only. Each connection starts `sshd -i` as its `ProxyCommand`.
struct Switch {
    sshd: Sshd,
    asked: Arc<AtomicUsize>,
}

impl Switch {
    fn new(methods: &str, prompt: &str) -> Self {
        let sshd = sshd();
        let dir = sshd.dir().display();
        let source = format!(
            "#define MOCK_PROMPT {prompt:?}\n#define MOCK_PASSWORD {RIGHT:?}\n\
             #define MOCK_ANSWERS \"{dir}/answers\"\n{}",
            include_str!("mock_pam.c")
        );
        fs::write(sshd.dir().join("mock.c"), source).unwrap();
        set_up(sshd.dir(), "cc -shared -fPIC -o mock.so mock.c; : >authorized_keys; : >answers");
        let server = format!(
            "LD_PRELOAD={dir}/mock.so exec \"$(PATH=$PATH:/usr/sbin command -v sshd)\" -i -f {dir}/sshd_config \
             -E {dir}/sshd.log -oUsePAM=yes -oPermitRootLogin=yes {methods}"
        );
        write_script(&sshd.dir().join("serve"), &server);
        Self { sshd, asked: Arc::default() }
    }

    fn connector(&self, choice: Choice, password: Option<&'static str>) -> Connector {
        let lines = format!("ProxyCommand /bin/sh {}/serve", self.sshd.dir().display());
        let config = self.sshd.write_ssh_config("switch_config", &lines).unwrap();
        let asked = Arc::clone(&self.asked);
        let password = Box::new(move |device: &str| {
            assert!(device.starts_with("leaf"));
            asked.fetch_add(1, Ordering::Relaxed);
            password.map(|text| Password::new(text.to_owned()))
        });
        Connector::new(Options { password, ..options(choice, &config) })
    }

    /// How often the operator was asked, and what the server was sent, since the last call.
    fn take_history(&self) -> (usize, String) {
        let path = self.sshd.dir().join("answers");
        let answers = fs::read_to_string(&path).unwrap();
        fs::write(path, "").unwrap();
        (self.asked.swap(0, Ordering::Relaxed), answers)
    }
}

fn leaf(number: usize) -> Endpoint {
    Endpoint::Ssh(Address { allow_password: true, ..named(&format!("leaf{number}")) })
}

#[test]
fn the_right_password_is_asked_for_once_and_serves_every_switch() {
    for methods in METHODS {
        let switch = Switch::new(methods, "Password: ");
        for choice in BOTH {
            let connector = switch.connector(choice, Some(RIGHT));
            for number in 1..=2 {
                let mut session = connector.connect(&leaf(number)).unwrap();
                assert_serves(&mut session);
                assert_eq!(processes_naming(RIGHT), [""; 0]);
            }
            assert_eq!(
                switch.take_history(),
                (1, format!("{RIGHT}\n{RIGHT}\n")),
                "{choice:?} {methods}"
            );
        }
    }
}

#[test]
fn a_wrong_password_is_sent_once_however_many_connect() {
    for methods in METHODS {
        let switch = Switch::new(methods, "Password: ");
        for choice in BOTH {
            let connector = &switch.connector(choice, Some("mistyped"));
            let errors = std::thread::scope(|scope| {
                let threads =
                    [1, 2, 3, 4].map(|n| scope.spawn(move || refusal(connector.connect(&leaf(n)))));
                threads.map(|thread| thread.join().unwrap())
            });
            assert_eq!(switch.take_history(), (1, "mistyped\n".into()), "{choice:?} {methods}");
            assert!(errors.iter().all(|error| error.kind == ConnectErrorKind::LoginRefused));
            assert_eq!(errors.iter().filter(|error| error.cause.contains("not tried")).count(), 3);
            assert!(!format!("{errors:?}").contains("mistyped"));
        }
    }
}

#[test]
fn nothing_is_sent_without_a_password_or_to_a_host() {
    let switch = Switch::new(METHODS[2], "Password: ");
    for choice in BOTH {
        let error =
            refusal(switch.connector(choice, Some(RIGHT)).connect(&Endpoint::Ssh(named("gpu017"))));
        assert_eq!(error.kind, ConnectErrorKind::LoginRefused);
        assert_eq!(switch.take_history(), (0, String::new()));

        let connector = switch.connector(choice, None);
        for number in 1..=2 {
            let error = refusal(connector.connect(&leaf(number)));
            assert!(error.advice.contains("FABRIC_DOCTOR_SWITCH_PASSWORD"), "{error:?}");
        }
        assert_eq!(switch.take_history(), (1, String::new()));
    }
}

#[test]
fn a_prompt_for_anything_else_gets_no_answer() {
    let switch = Switch::new(METHODS[1], "Verification code: ");
    for choice in BOTH {
        let error = refusal(switch.connector(choice, Some(RIGHT)).connect(&leaf(1)));
        assert!(error.cause.contains("Verification code"), "{error:?}");
        assert_eq!(switch.take_history().1, "");
    }
}

#[test]
fn the_password_is_not_asked_for_when_a_key_works_or_the_host_key_is_wrong() {
    let switch = Switch::new(METHODS[2], "Password: ");
    set_up(switch.sshd.dir(), "cp user_key.pub authorized_keys");
    for choice in BOTH {
        switch.connector(choice, Some(RIGHT)).connect(&leaf(1)).unwrap();
    }
    set_up(switch.sshd.dir(), ": >authorized_keys; echo \"* $(cat user_key.pub)\" >known_hosts");
    for choice in BOTH {
        let error = refusal(switch.connector(choice, Some(RIGHT)).connect(&leaf(1)));
        assert_eq!(error.kind, ConnectErrorKind::ChangedHostKey);
    }
    assert_eq!(switch.take_history(), (0, String::new()));
}
