//! One sshd for all the hosts, one for the bastion, and what a client needs to find and trust them.

use std::fmt::Write;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use fabric_doctor_lab::sshd::Sshd;

use crate::{host_address, host_name, run};

/// The server takes no other, so both clients use it.
const KEY_EXCHANGE: &str = "KexAlgorithms curve25519-sha256";
/// OpenSSH's own default, which the lab otherwise raises.
const DEFAULT_LIMIT: &str = "MaxStartups 10:30:100";

pub fn start(folder: &Path, hosts: u16) -> Result<[Sshd; 2]> {
    let place = folder.display();
    let fleet = Sshd::builder()?
        .on_every_address()
        .server_config(&format!("{KEY_EXCHANGE}\nSetEnv HOME={place} PATH={place}/bin"))
        .start()?;
    let bastion = Sshd::builder()?.server_config(DEFAULT_LIMIT).start()?;
    symlink(bastion.dir().join("sshd.log"), folder.join("bastion.log"))?;

    let key = fs::read_to_string(fleet.host_key().with_extension("pub"))?;
    let (mut names, mut known) = (String::from("127.0.0.1 localhost\n"), String::new());
    for number in 1..=hosts {
        writeln!(names, "{} {}", host_address(number), host_name(number))?;
        write!(known, "[{}]:{} {key}", host_name(number), fleet.port())?;
    }
    fs::write(fleet.known_hosts(), known)?;
    // Hashed, as Debian has it, which is the costlier kind to search.
    run(Command::new("ssh-keygen").arg("-Hf").arg(fleet.known_hosts()))?;
    fs::write(folder.join("hosts"), names)?;
    run(Command::new("mount").arg("--bind").arg(folder.join("hosts")).arg("/etc/hosts"))?;
    // Otherwise the shell would expand a command's globs to this machine's own devices.
    for devices in ["/sys/class", "/sys/bus"] {
        run(Command::new("mount").args(["-t", "tmpfs", "none", devices]))?;
    }

    let direct =
        format!("Host gpu*\n  HostName %h\n  IdentityFile {}\n", fleet.user_key().display());
    let jump = format!(
        "{direct}  ProxyJump bastion\nHost bastion\n  Port {}\n  IdentityFile {}\n  UserKnownHostsFile {}",
        bastion.port(),
        bastion.user_key().display(),
        bastion.known_hosts().display(),
    );
    for (name, lines) in [("ssh_config", direct), ("ssh_config_jump", jump)] {
        symlink(fleet.write_ssh_config(name, &lines)?, folder.join(name))?;
    }
    Ok([fleet, bastion])
}
