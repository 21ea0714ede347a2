//! The built-in client, libssh2: opens a connection and checks the host key before logging in.

mod link;
mod login;
mod wire;

use ssh2::{ErrorCode, MethodType};

use self::link::Builtin;
use self::wire::SshSocket;
use super::ConnectError;
use super::known_hosts::{self, KeyStatus, KnownKeys};
use super::openssh::Tunnel;
use super::password::PasswordGate;
use super::target::SshTarget;

/// Settings that the built-in client ignores, or serves only with ssh's help.
const SPECIAL_SETTINGS: &[&str] = &[
    "proxyjump",
    "proxycommand",
    "controlpath",
    "certificatefile",
    "pkcs11provider",
    "bindaddress",
    "bindinterface",
    "setenv",
];
/// Settings without which a host key cannot be judged.
const HOST_KEY_SETTINGS: &[&str] = &["knownhostscommand", "revokedhostkeys"];

/// Each plain key type, with the signature algorithms that ask a server for it.
const HOST_KEY_TYPES: [(&str, &str); 5] = [
    ("ssh-ed25519", "ssh-ed25519"),
    ("ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256"),
    ("ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384"),
    ("ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521"),
    ("ssh-rsa", "rsa-sha2-512,rsa-sha2-256"),
];

/// Runs on the processor's AES unit. libssh2's first choice, ChaCha20, is portable C.
const FAST_CIPHER: &str = "aes256-gcm@openssh.com";

// From libssh2.h.
const KEX_FAILURE: ErrorCode = ErrorCode::Session(-5);
const KEY_EXCHANGE_FAILURE: ErrorCode = ErrorCode::Session(-8);
const TIMEOUT: ErrorCode = ErrorCode::Session(-9);

/// Why `auto` should leave this host to the system's ssh, if it should.
pub(super) fn why_not_plain(target: &SshTarget) -> Option<String> {
    let config = &target.config;
    if let Some(key) = config.first_set(SPECIAL_SETTINGS).or(config.first_set(HOST_KEY_SETTINGS)) {
        return Some(format!("the ssh config sets {key}"));
    }
    let known = target.known();
    let reason = if !config.is("addressfamily", "any") {
        "the ssh config sets addressfamily"
    } else if known.has_marker() {
        "known_hosts has a certificate authority or a revoked key for it"
    } else if !HOST_KEY_TYPES.iter().any(|(kind, _)| known.has_key_of(kind)) {
        "known_hosts has no plain key for it"
    } else if !login::has_key(config) {
        "there is no agent and no unencrypted key"
    } else {
        return None;
    };
    Some(reason.to_owned())
}

pub(super) fn connect(
    target: &SshTarget,
    tunnel: Option<Tunnel>,
    gate: Option<&PasswordGate>,
) -> Result<Builtin, ConnectError> {
    if let Some(key) = target.config.first_set(HOST_KEY_SETTINGS) {
        return Err(target.needs_openssh(&format!("honour {key}")));
    }
    let known = target.known();
    let mut wire = SshSocket::open(target, tunnel)?;
    let session = handshake(target, &wire, known).map_err(|error| match error.code() {
        TIMEOUT => target.no_answer(),
        KEX_FAILURE | KEY_EXCHANGE_FAILURE => target.needs_openssh("agree on algorithms with it"),
        _ => wire.proxy_failure(target).unwrap_or_else(|| target.unreachable(error.message())),
    })?;
    let link = Builtin::new(session, wire, target.timeout);
    check_host_key(target, &link.session, known)?;
    login::log_in(target, &link, gate)?;
    Ok(link.logged_in())
}

fn handshake(
    target: &SshTarget,
    wire: &SshSocket,
    known: &KnownKeys,
) -> Result<ssh2::Session, ssh2::Error> {
    let mut session = ssh2::Session::new()?;
    session.set_timeout(u32::try_from(target.timeout.as_millis()).unwrap_or(u32::MAX).max(1));
    // Recorded types come first, or a server with several keys would seem to have changed its key.
    let mut types = HOST_KEY_TYPES;
    types.sort_by_key(|(kind, _)| !known.has_key_of(kind));
    session.method_pref(MethodType::HostKey, &types.map(|(_, algorithms)| algorithms).join(","))?;
    let mut ciphers = session.supported_algs(MethodType::CryptSc)?;
    ciphers.sort_by_key(|cipher| *cipher != FAST_CIPHER);
    for direction in [MethodType::CryptCs, MethodType::CryptSc] {
        session.method_pref(direction, &ciphers.join(","))?;
    }
    session.set_tcp_stream(wire.socket());
    session.handshake()?;
    Ok(session)
}

fn check_host_key(
    target: &SshTarget,
    session: &ssh2::Session,
    known: &KnownKeys,
) -> Result<(), ConnectError> {
    let (key, _) = session.host_key().ok_or_else(|| target.unknown_key())?;
    match known.judge(key) {
        KeyStatus::Trusted => Ok(()),
        KeyStatus::Revoked => Err(target.revoked_key()),
        KeyStatus::Changed => Err(target.changed_key()),
        KeyStatus::Unknown if known.has_authority => {
            Err(target.needs_openssh("check a host certificate"))
        }
        KeyStatus::Unknown if target.accepts_new_key() => {
            // Like ssh, carry on where the file cannot be written.
            let _ = known_hosts::record(&target.config, key);
            Ok(())
        }
        KeyStatus::Unknown => Err(target.unknown_key()),
    }
}
