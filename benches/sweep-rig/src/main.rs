//! `sweep-rig HOSTS REHEARSAL COMMAND...` runs a command beside a fleet of healthy, loaded hosts.
//!
//! REHEARSAL is a shell line. It reads `gpu001` of the real lab through `$SSH_CONFIG`, which shows
//! what to render for every host. COMMAND finds these in the folder `$FLEET`:
//!
//! | file | holds |
//! |---|---|
//! | `ssh_config`, `ssh_config_jump` | the way to `gpu001` and up: direct, and through a bastion |
//! | `pass1`, `pass2` | the rehearsal's commands, and those that it repeated |
//! | `bin/` | the fake tools |
//! | `seen/` | when each command was first run; empty it to start afresh |
//! | `misses` | commands that had no answer |
//! | `bastion.log` | the bastion's log |
//!
//! It mounts over `/etc/hosts` and `/sys`, so it runs only under `scripts/on-loopback`.

mod answers;
mod servers;

use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};

fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [hosts, rehearsal, program, rest @ ..] = arguments.as_slice() else {
        bail!("usage: scripts/on-loopback sweep-rig HOSTS REHEARSAL COMMAND...");
    };
    ensure!(std::env::var_os("ON_LOOPBACK").is_some(), "run this under scripts/on-loopback");
    let hosts = hosts.parse().context("HOSTS is a number")?;
    let folder = tempfile::Builder::new().prefix("fleet-").tempdir()?;
    let calls = answers::rehearse(rehearsal)?;
    let _servers = servers::start(folder.path(), hosts)?;
    answers::install(folder.path(), hosts, &calls)?;
    let status = Command::new(program).args(rest).env("FLEET", folder.path()).status()?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn host_name(number: u16) -> String {
    format!("gpu{number:03}")
}

fn host_address(number: u16) -> std::net::Ipv4Addr {
    let [high, low] = number.to_be_bytes();
    [127, 1, high, low].into()
}

fn run(command: &mut Command) -> Result<()> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
