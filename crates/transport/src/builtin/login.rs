//! Logs the built-in client in: agent keys, key files, then the switch password.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use ssh2::{KeyboardInteractivePrompt, Prompt, Session};

use super::TIMEOUT;
use super::link::Builtin;
use super::wire::SshSocket;
use crate::ConnectError;
use crate::config::Config;
use crate::password::{PasswordFailure, PasswordGate, PasswordLease, check_prompt};
use crate::target::SshTarget;

/// How an OpenSSH private key with no cipher begins: "openssh-key-v1", then "none", in base64.
const UNENCRYPTED_OPENSSH_KEY: &str = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU";

/// Whether there is a key that could be tried without asking for a passphrase.
pub(super) fn has_key(config: &Config) -> bool {
    config.agent().is_some_and(|socket| socket.exists())
        || config.files("identityfile").iter().any(|path| is_unencrypted_key(path))
}

pub(super) fn log_in(
    target: &SshTarget,
    link: &Builtin,
    gate: Option<&PasswordGate>,
) -> Result<(), ConnectError> {
    let (session, config) = (&link.session, &target.config);
    let methods = match session.auth_methods(config.user()) {
        _ if session.authenticated() => return Ok(()),
        Ok(methods) => methods.to_owned(),
        Err(error) if error.code() == TIMEOUT => return Err(target.no_answer()),
        Err(error) => return Err(target.unreachable(error.message())),
    };
    let allows = |method: &str, setting: &str| {
        methods.split(',').any(|offered| offered == method)
            && !matches!(config.get(setting), Some("no" | "false"))
    };
    if allows("publickey", "pubkeyauthentication")
        && (try_agent(session, target).is_some() || try_key_files(session, config))
    {
        return Ok(());
    }
    let interactive = allows("keyboard-interactive", "kbdinteractiveauthentication");
    let plain = allows("password", "passwordauthentication");
    // A server that hung up after too many keys must not cost the password its one chance.
    let gate =
        gate.filter(|_| (interactive || plain) && session.auth_methods(config.user()).is_ok());
    let Some(gate) = gate else { return Err(target.refused(&methods)) };
    let by_password = || {
        let mut answerer =
            Answerer { turn: gate.take_turn(target.name())?, wire: &link.wire, failure: None };
        if interactive {
            let _ = session.userauth_keyboard_interactive(config.user(), &mut answerer);
        }
        let Answerer { mut turn, failure, .. } = answerer;
        failure.map_or(Ok(()), Err)?;
        if plain && !session.authenticated() {
            let _ = session.userauth_password(config.user(), turn.reveal()?);
        }
        if session.authenticated() {
            turn.accepted();
        } else if turn.was_revealed() {
            return Err(PasswordFailure::Rejected);
        }
        Ok(())
    };
    by_password().map_err(|failure| target.password_failed(&failure))?;
    if session.authenticated() { Ok(()) } else { Err(target.refused(&methods)) }
}

/// Keys that the config names go first, since a server hangs up after a few wrong ones.
fn try_agent(session: &Session, target: &SshTarget) -> Option<()> {
    let (config, socket) = (&target.config, target.config.agent()?);
    sound_out_agent(&socket, target.timeout).ok()?;
    let mut agent = session.agent().ok()?;
    agent.set_identity_path(&socket).ok()?;
    agent.connect().and_then(|()| agent.list_identities()).ok()?;
    let named: Vec<_> = config
        .files("identityfile")
        .iter()
        .flat_map(|path| ["", ".pub", "-cert.pub"].map(|suffix| with_suffix(path, suffix)))
        .chain(config.files("certificatefile"))
        .filter_map(|path| public_key(&path))
        .collect();
    let (first, mut others): (Vec<_>, Vec<_>) = agent
        .identities()
        .ok()?
        .into_iter()
        .partition(|key| named.iter().any(|blob| blob == key.blob()));
    if config.is("identitiesonly", "yes") {
        others.clear();
    }
    first.iter().chain(&others).find_map(|key| agent.userauth(config.user(), key).ok())
}

/// libssh2 waits for an agent for ever, and one forwarded over a dead connection never answers.
fn sound_out_agent(socket: &Path, timeout: Duration) -> io::Result<()> {
    const REQUEST_IDENTITIES: [u8; 5] = [0, 0, 0, 1, 11];
    let mut agent = UnixStream::connect(socket)?;
    agent.set_read_timeout(Some(timeout))?;
    agent.write_all(&REQUEST_IDENTITIES)?;
    let mut length = [0; 4];
    agent.read_exact(&mut length)?;
    io::copy(&mut agent.take(u32::from_be_bytes(length).into()), &mut io::sink()).map(drop)
}

fn try_key_files(session: &Session, config: &Config) -> bool {
    config.files("identityfile").iter().filter(|path| is_unencrypted_key(path)).any(|key| {
        // libssh2 offers a certificate only when it is given as the public key.
        let mut certificates = config.files("certificatefile");
        certificates.push(with_suffix(key, "-cert.pub"));
        let certificates = certificates.iter().map(PathBuf::as_path).filter(|path| path.is_file());
        let own_public = matching_public_file(key);
        let mut publics = certificates.map(Some).chain([own_public.as_deref()]);
        publics.any(|public| session.userauth_pubkey_file(config.user(), public, key, None).is_ok())
    })
}

/// The key's `.pub` file, unless it is stale. It saves libssh2 a millisecond of CPU a login.
fn matching_public_file(key: &Path) -> Option<PathBuf> {
    let (path, text) = (with_suffix(key, ".pub"), fs::read_to_string(key).ok()?);
    let encoded: String = text.lines().filter(|line| !line.starts_with('-')).collect();
    // OpenSSH's format holds the public key as it is sent.
    memchr::memmem::find(&BASE64.decode(encoded).ok()?, &public_key(&path)?).map(|_| path)
}

fn is_unencrypted_key(path: &Path) -> bool {
    fs::read_to_string(path).is_ok_and(|text| {
        if text.contains("BEGIN OPENSSH PRIVATE KEY") {
            text.contains(UNENCRYPTED_OPENSSH_KEY)
        } else {
            text.contains("PRIVATE KEY") && !text.contains("ENCRYPTED")
        }
    })
}

fn public_key(path: &Path) -> Option<Vec<u8>> {
    BASE64.decode(fs::read_to_string(path).ok()?.split_whitespace().nth(1)?).ok()
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// Answers one keyboard-interactive prompt for the password, and hangs up at any other.
struct Answerer<'a> {
    turn: PasswordLease<'a>,
    wire: &'a SshSocket,
    failure: Option<PasswordFailure>,
}

impl Answerer<'_> {
    fn answer(&mut self, prompts: &[Prompt<'_>]) -> Result<Vec<String>, PasswordFailure> {
        match prompts {
            [] => Ok(Vec::new()),
            // The server's words could now hold the password, so they are not quoted.
            _ if self.turn.was_revealed() => Err(PasswordFailure::Rejected),
            [only] => {
                check_prompt(&only.text)?;
                Ok(vec![self.turn.reveal()?.to_owned()])
            }
            [.., last] => Err(PasswordFailure::other_prompt(&last.text)),
        }
    }
}

impl KeyboardInteractivePrompt for Answerer<'_> {
    fn prompt(&mut self, _user: &str, _instructions: &str, prompts: &[Prompt<'_>]) -> Vec<String> {
        self.answer(prompts).unwrap_or_else(|failure| {
            // An empty answer would count as a failed attempt.
            self.wire.cut();
            self.failure = Some(failure);
            Vec::new()
        })
    }
}
