//! Serves a world behind a real sshd, with one loopback address for each device.

mod fake;
mod kubectl;
mod locale;
mod protocol;
mod quarters;
mod semaphores;
mod server;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
pub use fake::run_as_fake;
pub use protocol::Request;
use protocol::{DISPATCHER, Quarters, SOCKET};
pub use server::Received;
use server::Server;

use crate::scenario::{Access, EventKind, Scenario};
use crate::sshd::{MAX_ADDRESSES, Sshd};
use crate::world::World;

const BASTION: Ipv4Addr = Ipv4Addr::new(127, 0, 1, 1);
/// Where any name outside the scenario leads. Nothing listens there, and no key is known for it.
const DEAD_END: Ipv4Addr = Ipv4Addr::new(127, 0, 1, 254);

/// A scenario that is running. Dropping it ends its processes and removes its files.
#[derive(Debug)]
pub struct Lab {
    // Declared first, so that it stops while its socket still exists.
    server: Server,
    sshd: Sshd,
    jump_config: PathBuf,
    job_log: Option<PathBuf>,
}

struct Entrance {
    name: String,
    address: Ipv4Addr,
    access: Access,
}

impl Lab {
    pub fn start(mut scenario: Scenario) -> Result<Self> {
        let fake = quarters::fake_program()?;
        let now = std::time::UNIX_EPOCH.elapsed()?.as_secs_f64();
        scenario.hosts.iter_mut().for_each(|host| host.machine.clock_s = now);
        let from = scenario.expect.from;
        let world = World::new(scenario)?;
        let most = MAX_ADDRESSES - 1;
        ensure!(world.fabric.devices.len() <= most, "one sshd serves at most {most} devices");
        let mut builder = Sshd::builder()?;
        let dir = builder.dir().to_owned();
        symlink(&fake, dir.join(DISPATCHER))?;
        let job_log = from.map(|_| dir.join("job.log"));
        if let Some((kind, path)) = from.zip(job_log.as_ref()) {
            std::fs::write(path, world.job_log(kind)?)?;
        }

        let (mut entrances, mut devices) = (Vec::new(), BTreeMap::new());
        for (device, number) in world.fabric.devices.iter().zip(2..) {
            let (name, address) = (device.name().to_owned(), Ipv4Addr::new(127, 0, 1, number));
            let plain = name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
            ensure!(plain, "{name:?} cannot be an SSH alias; give odd names with port.lldp_system");
            let functions = world.fabric.links_of(device).map(|link| link.pci.as_str());
            let folder = dir.join("devices").join(&name);
            let quarters = Quarters::create(&folder, device, functions, &fake)?;
            if !quarters.greeting.is_empty() {
                let banner = dir.join(format!("{name}.banner"));
                fs::write(&banner, &quarters.greeting)?;
                let lines = format!("Match LocalAddress {address}\n  Banner {}", banner.display());
                builder = builder.server_config(&lines);
            }
            devices.insert(address.to_string(), (name.clone(), quarters));
            entrances.push(Entrance { name, address, access: device.system().access });
        }
        for address in addresses(&entrances, &[Access::RefusedLogin]) {
            builder = builder
                .server_config(&format!("Match LocalAddress {address}\n  AuthorizedKeysFile none"));
        }
        let listening =
            entrances.iter().filter(|it| it.access != Access::Unreachable).map(|it| it.address);
        let sshd = builder
            .addresses([BASTION].into_iter().chain(listening))
            .force_command(&format!("exec '{}'", dir.join(DISPATCHER).display()))
            .client_config(&aliases(&entrances, ""))
            .start()?;
        write_known_hosts(&sshd, &entrances)?;
        let jump_config = sshd
            .write_ssh_config("ssh_config_jump", &aliases(&entrances, "  ProxyJump bastion\n"))?;
        Ok(Self {
            server: Server::start(dir.join(SOCKET), world, devices)?,
            sshd,
            jump_config,
            job_log,
        })
    }

    /// A file for `ssh -F`, with an alias for each device.
    pub fn ssh_config(&self) -> PathBuf {
        self.sshd.ssh_config()
    }

    /// The same aliases, each reached through `ProxyJump bastion`.
    pub fn jump_ssh_config(&self) -> PathBuf {
        self.jump_config.clone()
    }

    /// The file of the job's log, where the scenario starts from one.
    pub fn job_log(&self) -> Option<PathBuf> {
        self.job_log.clone()
    }

    /// Makes a cluster of these pods. The folder has `kubectl`, and the `config` that it needs.
    pub fn cluster(&self, pods: &[serde_json::Value]) -> Result<PathBuf> {
        let folder = self.sshd.dir().join("kubernetes");
        if !folder.exists() {
            fs::create_dir(&folder)?;
            symlink(quarters::fake_program()?, folder.join(kubectl::NAME))?;
        }
        let state = self.server.state();
        let addresses: BTreeMap<_, _> =
            state.devices.iter().map(|(address, (name, _))| (name, address)).collect();
        let dispatcher = self.sshd.dir().join(DISPATCHER);
        let config =
            serde_json::json!({"pods": pods, "addresses": addresses, "dispatcher": dispatcher});
        fs::write(folder.join("config"), config.to_string())?;
        Ok(folder)
    }

    /// Where the fake tools ask the lab.
    pub fn socket(&self) -> PathBuf {
        self.sshd.dir().join(SOCKET)
    }

    pub fn sshd(&self) -> &Sshd {
        &self.sshd
    }

    /// Everything that any device has received, in order.
    pub fn log(&self) -> Vec<Received> {
        self.server.state().log.clone()
    }

    /// The commands received that would have changed a real device, and each firmware tool that
    /// was killed or that ran beside another on its adapter.
    pub fn changes(&self) -> Vec<String> {
        let state = self.server.state();
        [state.world.changes(), &state.semaphores.mishaps].concat()
    }

    /// Files that commands have left in any device's working folder, as an injected `touch` would.
    pub fn stray_files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for (_, quarters) in self.server.state().devices.values() {
            for entry in fs::read_dir(&quarters.home)? {
                files.push(entry?.path());
            }
        }
        Ok(files)
    }

    /// Ends the scenario's faults now. Counters keep their totals.
    pub fn mend(&self) {
        let mut state = self.server.state();
        let now = state.started.elapsed();
        state.world.mend(now);
    }

    /// Clears the port counters of every device now.
    pub fn clear_counters(&self) {
        let mut state = self.server.state();
        let now = state.started.elapsed();
        state.world.clear_counters(now);
    }

    /// Takes one link down and up again now.
    pub fn flap(&self, device: &str, port: &str) -> Result<()> {
        let mut state = self.server.state();
        let now = state.started.elapsed();
        state.world.flap(device, port, now)
    }

    /// Restarts a device now, in no time. Every open connection is cut with it.
    pub fn reboot(&self, device: &str) -> Result<()> {
        // While this is held no tool answers, so none that was started before sees the new boot.
        let mut state = self.server.state();
        let found = state.world.fabric.devices.iter().find(|it| it.name() == device);
        let id = found.with_context(|| format!("the scenario has no device {device}"))?.id;
        let now = state.started.elapsed().as_secs_f64();
        state.world.fabric.happen(now, EventKind::Reboot, id, None);
        state.semaphores.reset();
        self.sshd.drop_connections();
        Ok(())
    }

    /// Cuts every open connection. What runs on a device goes on, and new logins still work.
    pub fn drop_connections(&self) {
        self.sshd.cut_wires();
    }
}

fn addresses<'a>(
    entrances: &'a [Entrance],
    with: &'a [Access],
) -> impl Iterator<Item = Ipv4Addr> + 'a {
    entrances
        .iter()
        .filter(|entrance| with.contains(&entrance.access))
        .map(|entrance| entrance.address)
}

fn aliases(entrances: &[Entrance], extra: &str) -> String {
    let mut text = format!("Host bastion\n  HostName {BASTION}\n");
    for Entrance { name, address, .. } in entrances {
        let _ = write!(text, "Host {name}\n  HostName {address}\n{extra}");
    }
    format!("{text}Host * !127.*\n  HostName {DEAD_END}")
}

/// The user's key stands in for a host key that has since changed.
fn write_known_hosts(sshd: &Sshd, entrances: &[Entrance]) -> Result<()> {
    let known = addresses(entrances, &[Access::Open, Access::RefusedLogin, Access::Unreachable]);
    sshd.trust(&known.chain([BASTION]).collect::<Vec<_>>())?;
    let mut text = fs::read_to_string(sshd.known_hosts())?;
    let other_key = fs::read_to_string(sshd.user_key().with_extension("pub"))?;
    for address in addresses(entrances, &[Access::ChangedHostKey]) {
        write!(text, "[{address}]:{} {other_key}", sshd.port())?;
    }
    Ok(fs::write(sshd.known_hosts(), text)?)
}
