//! Which host keys are trusted, and what a learnt name may cause.

use std::fs;
use std::net::TcpListener;

use fabric_doctor_lab::sshd::{Sshd, generate_key};
use transport::{Address, Choice, ConnectErrorKind as Kind};

use crate::rig::*;

/// Rewrites known_hosts with one line for each (marker, public key file).
fn know(sshd: &Sshd, lines: &[(&str, &str)]) {
    let line = |(marker, file): &(&str, &str)| {
        let key = fs::read_to_string(sshd.dir().join(file)).unwrap();
        format!("{marker}[127.0.0.1]:{} {key}", sshd.port())
    };
    fs::write(sshd.known_hosts(), lines.iter().map(line).collect::<String>()).unwrap();
}

fn learnt(name: &str) -> Address {
    Address { learnt: true, ..named(name) }
}

#[track_caller]
fn assert_refused(sshd: &Sshd, lines: &str, kind: Kind) {
    let before = (logins(sshd), fs::read(sshd.known_hosts()).unwrap());
    for choice in ALL {
        let error = refusal(connect(sshd, choice, lines));
        assert_eq!(error.kind, kind, "{choice:?}: {error:?}");
        assert!(error.cause.contains("host key") && error.advice.contains("lab"), "{error:?}");
    }
    assert_eq!((logins(sshd), fs::read(sshd.known_hosts()).unwrap()), before);
}

#[test]
fn plain_hashed_and_aliased_entries_are_trusted() {
    let sshd = sshd();
    let setups = [
        ("true", ""),
        ("ssh-keygen -H -f known_hosts; grep -q '^|1|' known_hosts", ""),
        ("echo \"nickname $(cat host_key.pub)\" >known_hosts", "HostKeyAlias nickname"),
    ];
    for (script, lines) in setups {
        set_up(sshd.dir(), script);
        for (choice, transport) in ALL.into_iter().zip(["builtin", "openssh", "builtin"]) {
            let session = connect_to(&sshd, choice, lines, &learnt("lab")).unwrap();
            assert_eq!(session.route().transport, transport);
        }
    }
}

#[test]
fn a_recorded_second_key_is_no_false_alarm() {
    let builder = Sshd::builder().unwrap();
    let key = builder.dir().join("rsa_key");
    generate_key(&key, "rsa").unwrap();
    let sshd = builder.server_config(&format!("HostKey {}", key.display())).start().unwrap();
    know(&sshd, &[("", "rsa_key.pub")]);
    for choice in BOTH {
        assert_serves(&mut connect(&sshd, choice, "").unwrap());
    }
}

#[test]
fn an_unknown_key_is_refused() {
    let sshd = sshd();
    know(&sshd, &[]);
    assert_refused(&sshd, "", Kind::UnknownHostKey);
    assert_refused(&sshd, "NoHostAuthenticationForLocalhost yes", Kind::UnknownHostKey);
}

#[test]
fn a_changed_or_revoked_key_is_refused_whatever_the_config_says() {
    let sshd = sshd();
    know(&sshd, &[("", "user_key.pub")]);
    assert_refused(&sshd, LAX, Kind::ChangedHostKey);
    know(&sshd, &[("", "host_key.pub"), ("@revoked ", "host_key.pub")]);
    assert_refused(&sshd, LAX, Kind::RevokedHostKey);
}

#[test]
fn a_revocation_file_is_never_ignored() {
    let sshd = sshd();
    let lines = format!("RevokedHostKeys {}.pub", sshd.host_key().display());
    assert_eq!(refusal(connect(&sshd, Choice::Auto, &lines)).kind, Kind::RevokedHostKey);
    assert_eq!(refusal(connect(&sshd, Choice::Builtin, &lines)).kind, Kind::Unsupported);
}

#[test]
fn a_new_key_is_recorded_where_the_config_accepts_new_keys() {
    let sshd = sshd();
    for choice in BOTH {
        for lines in [LAX, "StrictHostKeyChecking accept-new\nHashKnownHosts yes"] {
            know(&sshd, &[]);
            connect(&sshd, choice, lines).unwrap();
            let hashed = fs::read_to_string(sshd.known_hosts()).unwrap().starts_with("|1|");
            assert_eq!(hashed, lines != LAX);
            connect(&sshd, Choice::Openssh, "StrictHostKeyChecking yes").unwrap();
        }
    }
}

#[test]
fn a_host_certificate_is_checked_by_openssh() {
    let builder = Sshd::builder().unwrap();
    generate_key(&builder.dir().join("ca"), "ed25519").unwrap();
    set_up(builder.dir(), "ssh-keygen -s ca -I lab -h -n 127.0.0.1 host_key.pub");
    let line = format!("HostCertificate {}/host_key-cert.pub", builder.dir().display());
    let sshd = builder.server_config(&line).start().unwrap();
    connect(&sshd, Choice::Builtin, "").unwrap();

    know(&sshd, &[("@cert-authority ", "ca.pub")]);
    let session = connect_to(&sshd, Choice::Auto, "", &learnt("lab")).unwrap();
    assert_eq!(session.route().transport, "openssh");
    assert_eq!(refusal(connect(&sshd, Choice::Builtin, LAX)).kind, Kind::Unsupported);

    // Another authority vouches for nothing, and a learnt name's key is never added.
    know(&sshd, &[("@cert-authority ", "user_key.pub")]);
    let before = fs::read(sshd.known_hosts()).unwrap();
    let error = refusal(connect_to(&sshd, Choice::Auto, LAX, &learnt("lab")));
    assert_eq!(error.kind, Kind::UnknownHostKey);
    assert_eq!(fs::read(sshd.known_hosts()).unwrap(), before);
}

#[test]
fn a_learnt_name_with_no_known_key_is_never_dialled() {
    let sshd = sshd();
    know(&sshd, &[]);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = Address { port: Some(listener.local_addr().unwrap().port()), ..learnt("leaf03") };
    for choice in ALL {
        let error = refusal(connect_to(&sshd, choice, LAX, &address));
        assert_eq!(error.kind, Kind::UnknownHostKey);
        assert!(error.advice.contains("leaf03"));
    }
    assert!(listener.accept().is_err());
    assert_eq!(fs::read(sshd.known_hosts()).unwrap(), b"");
}

#[test]
fn a_name_that_is_not_a_plain_word_reaches_no_program() {
    let sshd = sshd();
    let trace = sshd.dir().join("ssh-ran");
    let lines = format!("Match exec \"touch {}\"", trace.display());
    let names = ["", "-V", "ops@-V", "a b", "a;b", "$(true)", "a`b", "a\nb", "a%h", "a/b", "*"];
    let addresses = names.map(named).into_iter().chain([
        learnt("root@lab"),
        Address { user: Some("a;b".into()), ..named("lab") },
        Address { hostname: Some("-V".into()), ..named("lab") },
    ]);
    for address in addresses {
        let error = refusal(connect_to(&sshd, Choice::Auto, &lines, &address));
        assert_eq!(error.kind, Kind::InvalidName, "{address:?}");
    }
    assert!(!trace.exists());
    connect(&sshd, Choice::Auto, &lines).unwrap();
    assert!(trace.exists());
}
