//! An address resolved against the operator's ssh config.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::config::Config;
use super::failures::printable;
use super::known_hosts::{KnownFiles, KnownKeys};
use super::link::StopCause;
use super::process::{self, detached, find_program};
use super::{Address, ConnectError, ConnectErrorKind as Kind};

/// How to run the system's `ssh`, and for how long to wait for a device.
pub(super) struct Client {
    /// `None` where ssh is not installed.
    pub program: Option<PathBuf>,
    config_file: Option<PathBuf>,
    pub timeout: Duration,
    known_files: Arc<KnownFiles>,
}

#[derive(Clone)]
pub(super) struct SshTarget {
    pub address: Address,
    pub config: Config,
    pub timeout: Duration,
    program: Option<PathBuf>,
    /// What makes ssh see the host as `config` does, ending with its name.
    arguments: Vec<OsString>,
    known_files: Arc<KnownFiles>,
    known: OnceLock<Arc<KnownKeys>>,
}

const NO_CANONICAL_NAME: &str = "CanonicalizeHostname=no";

impl Client {
    pub fn new(config_file: Option<PathBuf>, timeout: Duration) -> Self {
        let known_files = Arc::default();
        Self { program: find_program("ssh"), config_file, timeout, known_files }
    }

    /// Resolves a device. A learnt name with no known key is refused before any DNS lookup.
    pub fn resolve(&self, address: &Address) -> Result<SshTarget, ConnectError> {
        if !address.learnt {
            return self.resolve_with(address, None);
        }
        let mut target = self.resolve_with(address, Some(NO_CANONICAL_NAME))?;
        let config = &target.config;
        let domains = config.get("canonicaldomains").unwrap_or_default().split_whitespace();
        let mut long_names = domains.map(|domain| format!("{}.{domain}", config.hostname()));
        if long_names.any(|name| !self.known_files.look_up(config, &name).is_empty()) {
            target = self.resolve_with(address, None)?;
        }
        if target.known().is_empty() { Err(target.unknown_key()) } else { Ok(target) }
    }

    /// Resolves an address under one more `-o` option.
    pub fn resolve_with(
        &self,
        address: &Address,
        option: Option<&str>,
    ) -> Result<SshTarget, ConnectError> {
        address.validate()?;
        let flags: [(_, Option<OsString>); _] = [
            ("-F", self.config_file.as_ref().map(Into::into)),
            ("-o", option.map(Into::into)),
            ("-o", address.hostname.as_ref().map(|host| format!("HostName={host}").into())),
            ("-l", address.user.as_ref().map(Into::into)),
            ("-p", address.port.map(|port| port.to_string().into())),
            ("-i", address.identity_file.as_ref().map(Into::into)),
            ("--", Some((&address.name).into())),
        ];
        let given = flags.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?]));
        let mut target = SshTarget {
            address: address.clone(),
            config: Config::defaults(address),
            timeout: self.timeout,
            program: self.program.clone(),
            arguments: given.flatten().collect(),
            known_files: Arc::clone(&self.known_files),
            known: OnceLock::new(),
        };
        if self.program.is_some() || self.config_file.is_some() {
            target.config = target.read_config()?;
        }
        Ok(target)
    }
}

impl SshTarget {
    pub fn name(&self) -> &str {
        &self.address.name
    }

    pub fn program(&self) -> Result<&Path, ConnectError> {
        self.program.as_deref().ok_or_else(|| {
            let advice = format!("install the OpenSSH client to reach {} this way", self.name());
            ConnectError::new(Kind::Unsupported, "ssh is needed and is not installed", advice)
        })
    }

    /// `ssh` for this host. ssh keeps an option's first value, so `flags` win over all else.
    pub fn ssh(&self, flags: &[impl AsRef<str>]) -> Result<Command, ConnectError> {
        let mut command = detached(self.program()?);
        command.arg("-T").args(flags.iter().map(AsRef::as_ref)).args(&self.arguments);
        Ok(command)
    }

    fn read_config(&self) -> Result<Config, ConnectError> {
        let problem = match process::ask(&mut self.ssh(&["-G"])?, self.timeout) {
            Ok((StopCause::Exited(0), stdout, _)) => return Ok(Config::parse(&stdout)),
            Ok((StopCause::Deadline, ..)) => "ssh -G did not finish".to_owned(),
            Ok((_, _, stderr)) => printable(stderr.lines().next().unwrap_or("ssh -G failed")),
            Err(error) => error.to_string(),
        };
        let advice = format!("mend the ssh config until `ssh -G {}` works", self.name());
        Err(ConnectError::new(
            Kind::BadConfig,
            format!("cannot read the ssh config: {problem}"),
            advice,
        ))
    }

    pub fn known(&self) -> &KnownKeys {
        let config = &self.config;
        self.known.get_or_init(|| self.known_files.look_up(config, config.hostname()).into())
    }

    pub fn accepts_new_key(&self) -> bool {
        let config = &self.config;
        !self.address.learnt
            && (config.ignores_host_keys() || config.is("stricthostkeychecking", "accept-new"))
    }
}
