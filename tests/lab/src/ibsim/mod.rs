//! An InfiniBand fabric on the real `ibsim`, `opensm` and `infiniband-diags`, behind a real sshd.
//!
//! Each host has two rails. Rail 0 runs `gpu01 - leaf1 - spine - leaf2 - gpu02`, and rail 1 the
//! same way over the next port of each leaf's host side.

mod net;

use std::fmt::Write as _;
use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};
pub use net::{HOSTS, Plan};
use rustix::fs::{CWD, Mode, mkfifoat};
use tempfile::TempDir;

use crate::sshd::Sshd;

const DIAGS: [&str; 4] = ["ibstat", "ibtracert", "perfquery", "smpquery"];
/// All else that a login can run.
const UTILITIES: [&str; 8] = ["cat", "grep", "head", "id", "ls", "sh", "timeout", "uname"];
const SCRIPTS: [(&str, &str); 3] = [
    ("console", include_str!("console.sh")),
    ("session", include_str!("session.sh")),
    ("tool", include_str!("tool.sh")),
];
const SYSTEM_PATH: &str = "/usr/bin:/bin:/usr/sbin:/sbin";

/// A running fabric. Dropping it ends every process and removes every file.
#[derive(Debug)]
pub struct Fabric {
    sshd: Sshd,
    simulator: Simulator,
}

#[derive(Debug)]
struct Simulator {
    process: Child,
    dir: TempDir,
}

/// One port's counter, by the name that `perfquery` prints, and the value that it takes.
#[derive(Debug, Clone, Copy)]
pub struct Setting<'a> {
    /// A switch, or an adapter such as `gpu01 mlx5_0`.
    pub node: &'a str,
    pub port: u8,
    pub counter: &'a str,
    pub value: u64,
}

impl Fabric {
    pub fn start(plan: &Plan) -> Result<Self> {
        let simulator = Simulator::start(plan)?;
        if plan.subnet_manager {
            simulator.sweep()?;
        }
        let dir = simulator.dir.path();
        let addresses = (1..).map(|last| Ipv4Addr::new(127, 0, 0, last));
        let hosts: Vec<_> = HOSTS.into_iter().zip(addresses).collect();
        let mut builder = Sshd::builder()?
            .addresses(hosts.iter().map(|(_, address)| *address))
            .force_command(&format!("exec '{}'", dir.join("session").display()));
        for (host, address) in hosts {
            fs::write(dir.join(address.to_string()), host)?;
            builder = builder.client_config(&format!("Host {host}\n  HostName {address}"));
        }
        Ok(Self { sshd: builder.start()?, simulator })
    }

    pub fn ssh_config(&self) -> PathBuf {
        self.sshd.ssh_config()
    }

    pub fn set(&self, settings: &[Setting<'_>]) -> Result<()> {
        self.simulator.console(&console_lines(settings))
    }

    /// Sets the counters just before any `perfquery` command runs for the second time, which is
    /// after the whole first snapshot and ahead of all the second.
    pub fn set_between_snapshots(&self, settings: &[Setting<'_>]) -> Result<()> {
        Ok(fs::write(self.simulator.dir.path().join("pending"), console_lines(settings))?)
    }

    pub fn unplug(&self, node: &str, port: u8) -> Result<()> {
        self.simulator.console(&format!("Unlink \"{node}\"[{port}]\n"))
    }

    /// Enables one lane only at the switch port that an adapter is cabled to. The adapter's own
    /// setting stays as it was.
    pub fn allow_one_lane_at_switch(&self, adapter: &str, switch_port: u8) -> Result<()> {
        let output = simulated(self.simulator.dir.path(), &installed("ibsim-run")?)
            .arg(installed("ibportstate")?)
            .args(["-D", "0,1", &switch_port.to_string(), "width", "1"])
            .env("SIM_HOST", adapter)
            .output()?;
        ensure!(output.status.success(), "ibportstate failed: {output:?}");
        Ok(())
    }

    /// Every command that arrived, with its host.
    pub fn log(&self) -> Result<Vec<(String, String)>> {
        let log = fs::read_to_string(self.simulator.dir.path().join("commands.log"))?;
        let entries = log.lines().filter_map(|line| line.split_once(' '));
        Ok(entries.map(|(host, command)| (host.to_owned(), command.to_owned())).collect())
    }
}

impl Simulator {
    fn start(plan: &Plan) -> Result<Self> {
        let dir = tempfile::Builder::new().prefix("ibsim-").tempdir()?;
        furnish(dir.path())?;
        fs::write(dir.path().join("fabric.net"), plan.net_file())?;
        let console = dir.path().join("console.in");
        mkfifoat(CWD, &console, Mode::RUSR | Mode::WUSR)?;
        let log = fs::File::create(dir.path().join("ibsim.log"))?;
        let process = simulated(dir.path(), &installed("ibsim")?)
            .args(["-s", "fabric.net"])
            .stdin(fs::File::options().read(true).write(true).open(console)?)
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()
            .context("cannot start ibsim")?;
        let simulator = Self { process, dir };
        simulator.console("")?;
        Ok(simulator)
    }

    /// One sweep hands out LIDs and routes. A manager left running would undo a slow link.
    fn sweep(&self) -> Result<()> {
        let dir = self.dir.path();
        let output = simulated(dir, &installed("ibsim-run")?)
            .arg(installed("opensm")?)
            .args(["--once", "--config", "/dev/null", "--log_file", "opensm.log"])
            .envs([("OSM_CACHE_DIR", dir), ("OSM_TMP_DIR", dir)])
            .env("SIM_HOST", net::SPINE)
            .stdin(Stdio::null())
            .output()?;
        ensure!(output.status.success(), "opensm failed: {output:?}");
        Ok(())
    }

    fn console(&self, lines: &str) -> Result<()> {
        let dir = self.dir.path();
        fs::write(dir.join("now"), lines)?;
        let output = simulated(dir, Path::new("/bin/sh")).args(["console", "now"]).output()?;
        let log = fs::read_to_string(dir.join("ibsim.log"))?;
        ensure!(output.status.success(), "ibsim did not take {lines:?}:\n{log}");
        Ok(())
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Lays out the scripts, and the only folder on a login's PATH.
fn furnish(dir: &Path) -> Result<()> {
    let bin = dir.join("bin");
    fs::create_dir(&bin)?;
    fs::create_dir(dir.join("seen"))?;
    fs::write(dir.join("commands.log"), "")?;
    for (name, text) in SCRIPTS {
        fs::write(dir.join(name), text)?;
        fs::set_permissions(dir.join(name), fs::Permissions::from_mode(0o700))?;
    }
    for name in DIAGS {
        installed(name)?;
        symlink(dir.join("tool"), bin.join(name))?;
    }
    for name in UTILITIES {
        symlink(installed(name)?, bin.join(name))?;
    }
    Ok(())
}

/// The folder's name keeps this simulator's sockets apart from every other's.
fn simulated(dir: &Path, program: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(dir).env_clear().env("PATH", SYSTEM_PATH);
    command.env("IBSIM_SOCKNAME", dir.file_name().unwrap_or_default());
    command
}

fn installed(name: &str) -> Result<PathBuf> {
    let mut places = std::env::split_paths(SYSTEM_PATH).map(|folder| folder.join(name));
    places.find(|path| path.is_file()).with_context(|| {
        format!("{name} is not installed; install ibsim-utils, opensm and infiniband-diags")
    })
}

fn console_lines(settings: &[Setting<'_>]) -> String {
    settings.iter().fold(String::new(), |mut lines, Setting { node, port, counter, value }| {
        let group = if counter.ends_with("Data") { "PortCountersExtended" } else { "PortCounters" };
        let _ = writeln!(lines, "PerformanceSet \"{node}\"[{port}] {group}.{counter}={value}");
        lines
    })
}
