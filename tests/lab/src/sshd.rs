//! One real OpenSSH server on loopback, with throw-away keys and a client config that trusts it.

use std::fmt::Write as _;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

/// The name under which [`Sshd::ssh_config`] reaches the first address.
pub const ALIAS: &str = "lab";
/// OpenSSH listens on no more addresses than this.
pub const MAX_ADDRESSES: usize = 16;

const START_LIMIT: Duration = Duration::from_secs(30);
const PORT_ATTEMPTS: usize = 20;

/// A server that is not yet started. Its directory and keys exist, so settings can refer to them.
#[derive(Debug)]
pub struct Builder {
    dir: TempDir,
    addresses: Vec<Ipv4Addr>,
    on_every_address: bool,
    server_lines: String,
    client_lines: String,
}

impl Builder {
    /// The private directory, removed with the server.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Listens on these 127.x addresses instead of 127.0.0.1.
    pub fn addresses(mut self, addresses: impl IntoIterator<Item = Ipv4Addr>) -> Self {
        self.addresses = addresses.into_iter().collect();
        self
    }

    /// Listens on all of 127.0.0.0/8, for more than [`MAX_ADDRESSES`] hosts. That takes the wildcard
    /// address, so the server starts only in a network namespace that has no other.
    pub fn on_every_address(mut self) -> Self {
        self.on_every_address = true;
        self.addresses = vec![Ipv4Addr::LOCALHOST];
        self
    }

    /// Adds `sshd_config` lines, which win over the defaults. `Match` blocks come last.
    pub fn server_config(mut self, lines: &str) -> Self {
        let _ = writeln!(self.server_lines, "{lines}");
        self
    }

    /// Runs this shell line for every session, in place of what the client asked for.
    pub fn force_command(mut self, line: &str) -> Self {
        self.server_lines.insert_str(0, &format!("ForceCommand {line}\n"));
        self
    }

    /// Adds client config lines, such as `Host` blocks, which win over the defaults.
    pub fn client_config(mut self, lines: &str) -> Self {
        let _ = writeln!(self.client_lines, "{lines}");
        self
    }

    /// Starts the server on a free port and waits until it listens on every address.
    pub fn start(self) -> Result<Sshd> {
        ensure!(
            (1..=MAX_ADDRESSES).contains(&self.addresses.len())
                && self.addresses.iter().all(Ipv4Addr::is_loopback),
            "sshd needs 1 to {MAX_ADDRESSES} addresses, all in 127.0.0.0/8"
        );
        ensure!(
            !self.on_every_address || has_only_loopback()?,
            "sshd listens on every address only in a network namespace with nothing but loopback"
        );
        if geteuid().is_root() {
            fs::create_dir_all("/run/sshd").context("a root sshd needs /run/sshd")?;
        }
        let user = user_name()?;
        for _ in 0..PORT_ATTEMPTS {
            let port = random_port();
            if let Some(process) = self.listen(port)? {
                let Self { dir, addresses, client_lines, .. } = self;
                let sshd = Sshd { process, dir, addresses, port, user };
                sshd.trust(&sshd.addresses)?;
                sshd.write_ssh_config("ssh_config", &client_lines)?;
                return Ok(sshd);
            }
        }
        bail!("sshd found no free port in {PORT_ATTEMPTS} attempts")
    }

    /// `None` when the port is taken.
    fn listen(&self, port: u16) -> Result<Option<Process>> {
        let (config, log) = (self.dir().join("sshd_config"), self.dir().join("sshd.log"));
        fs::write(&config, self.sshd_config(port))?;
        fs::write(&log, "")?;
        let mut command = Command::new(sshd_program()?);
        command.arg("-D").arg("-f").arg(&config).arg("-E").arg(&log);
        command.stdin(Stdio::null()).stdout(Stdio::null());
        command.stderr(fs::File::options().append(true).open(&log)?);
        let mut process = Process(command.spawn().context("cannot start sshd")?);
        let started = Instant::now();
        loop {
            let ended = process.0.try_wait()?.is_some();
            let said = fs::read_to_string(&log)?;
            if said.contains("Bind to") {
                return Ok(None);
            }
            if said.matches("Server listening").count() >= self.addresses.len() {
                return Ok(Some(process));
            }
            ensure!(!ended && started.elapsed() < START_LIMIT, "sshd did not start:\n{said}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// For most keywords sshd keeps the first value, and a `Match` block runs to the end.
    fn sshd_config(&self, port: u16) -> String {
        let lines: Vec<&str> = self.server_lines.lines().collect();
        let mut parts = lines.splitn(2, |line| line.trim_start().starts_with("Match "));
        let global = parts.next().unwrap_or_default();
        let matches = lines.iter().skip(global.len()).copied().collect::<Vec<_>>().join("\n");
        let mut text = global.join("\n") + "\n";
        for address in &self.addresses {
            let address = if self.on_every_address { &Ipv4Addr::UNSPECIFIED } else { address };
            let _ = writeln!(text, "ListenAddress {address}:{port}");
        }
        let dir = self.dir().display();
        format!(
            "{text}HostKey \"{dir}/host_key\"\nAuthorizedKeysFile \"{dir}/authorized_keys\"\n\
             PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n\
             KbdInteractiveAuthentication no\nPermitUserRC no\nPrintMotd no\nPrintLastLog no\n\
             MaxStartups 1024\nSetEnv \"HOME={dir}/home\"\n{matches}\n"
        )
    }
}

/// A running server. Dropping it ends the server and its sessions and removes its directory.
#[derive(Debug)]
pub struct Sshd {
    // Declared before `dir`, so that it ends before its files go.
    process: Process,
    dir: TempDir,
    addresses: Vec<Ipv4Addr>,
    port: u16,
    user: String,
}

impl Sshd {
    /// Makes the directory, the host key and an authorised user key (both ed25519).
    pub fn builder() -> Result<Builder> {
        let dir = tempfile::Builder::new().prefix("lab-").tempdir()?;
        fs::create_dir(dir.path().join("home"))?;
        generate_key(&dir.path().join("host_key"), "ed25519")?;
        generate_key(&dir.path().join("user_key"), "ed25519")?;
        fs::copy(dir.path().join("user_key.pub"), dir.path().join("authorized_keys"))?;
        Ok(Builder {
            dir,
            addresses: vec![Ipv4Addr::LOCALHOST],
            on_every_address: false,
            server_lines: String::new(),
            client_lines: String::new(),
        })
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn addresses(&self) -> &[Ipv4Addr] {
        &self.addresses
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The account that runs the server, the only one that can log in.
    pub fn user(&self) -> &str {
        &self.user
    }

    /// The private host key; the public one has `.pub` added.
    pub fn host_key(&self) -> PathBuf {
        self.dir().join("host_key")
    }

    /// The private user key; the public one has `.pub` added.
    pub fn user_key(&self) -> PathBuf {
        self.dir().join("user_key")
    }

    /// Read at every login, so a test may rewrite it.
    pub fn authorized_keys(&self) -> PathBuf {
        self.dir().join("authorized_keys")
    }

    pub fn known_hosts(&self) -> PathBuf {
        self.dir().join("known_hosts")
    }

    /// A file for `ssh -F`. It reaches [`ALIAS`] and each address with the port, user and keys.
    pub fn ssh_config(&self) -> PathBuf {
        self.dir().join("ssh_config")
    }

    /// What the server has logged so far.
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(self.dir().join("sshd.log"))?)
    }

    /// Rewrites `known_hosts` to hold the host key for these addresses alone.
    pub fn trust(&self, addresses: &[Ipv4Addr]) -> Result<()> {
        let key = fs::read_to_string(self.dir().join("host_key.pub"))?;
        let mut text = String::new();
        for address in addresses {
            writeln!(text, "[{address}]:{} {}", self.port, key.trim())?;
        }
        Ok(fs::write(self.known_hosts(), text)?)
    }

    /// Writes another client config in the directory: `lines`, then the defaults.
    ///
    /// `IdentityFile` adds up in OpenSSH, so the default key is left out if `lines` name one.
    /// A name that no `Host` block maps is sent to the first address, never off the machine.
    pub fn write_ssh_config(&self, file_name: &str, lines: &str) -> Result<PathBuf> {
        let identity = if lines.contains("IdentityFile") {
            String::new()
        } else {
            format!("  IdentityFile \"{}\"\n", self.user_key().display())
        };
        let first = self.addresses.first().unwrap_or(&Ipv4Addr::LOCALHOST);
        let text = format!(
            "{lines}\nHost * !127.*\n  HostName {first}\n\
             Host *\n  Port {}\n  User {}\n{identity}  IdentitiesOnly yes\n  IdentityAgent none\n  \
             UserKnownHostsFile \"{}\"\n  GlobalKnownHostsFile /dev/null\n  UpdateHostKeys no\n  \
             KexAlgorithms curve25519-sha256\n",
            self.port,
            self.user,
            self.known_hosts().display(),
        );
        let path = self.dir().join(file_name);
        fs::write(&path, text)?;
        Ok(path)
    }

    /// Cuts every open connection and ends what it was running. New logins still work.
    pub fn drop_connections(&self) {
        kill_all(descendants(self.process.0.id()));
    }

    /// As a network that fails does: the connections end, and their commands get no signal.
    pub fn cut_wires(&self) {
        let is_sshd = |id: &u32| {
            fs::read_to_string(format!("/proc/{id}/comm")).is_ok_and(|it| it.starts_with("sshd"))
        };
        kill_all(descendants(self.process.0.id()).into_iter().filter(is_sshd).collect());
    }
}

/// Writes an unencrypted key pair of an `ssh-keygen -t` type at `path` and `path.pub`.
pub fn generate_key(path: &Path, key_type: &str) -> Result<()> {
    let output = Command::new("ssh-keygen")
        .args(["-q", "-N", "", "-C", "lab", "-t", key_type, "-f"])
        .arg(path)
        .output()
        .context("cannot run ssh-keygen; install openssh-client")?;
    ensure!(output.status.success(), "ssh-keygen: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

#[derive(Debug)]
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        // Once reaped, the id may belong to another process.
        if matches!(self.0.try_wait(), Ok(None)) {
            let sessions = descendants(self.0.id());
            let _ = self.0.kill();
            kill_all(sessions);
            let _ = self.0.wait();
        }
    }
}

/// Sessions leave sshd's process group, so only parentage finds them.
fn descendants(ancestor: u32) -> Vec<u32> {
    let parent_of = |entry: fs::DirEntry| {
        let pid: u32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let parent: u32 = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?;
        Some((pid, parent))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes: Vec<(u32, u32)> = entries.filter_map(parent_of).collect();
    let (mut found, mut pending) = (Vec::new(), vec![ancestor]);
    while let Some(next) = pending.pop() {
        for &(pid, _) in processes.iter().filter(|(_, parent)| *parent == next) {
            found.push(pid);
            pending.push(pid);
        }
    }
    found
}

fn kill_all(pids: Vec<u32>) {
    for pid in pids.into_iter().filter_map(|pid| Pid::from_raw(pid.try_into().ok()?)) {
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// Whether every IPv4 route of this network namespace is to 127.0.0.0/8.
fn has_only_loopback() -> Result<bool> {
    let routes = fs::read_to_string("/proc/self/net/fib_trie")?;
    let mut leaves = routes.lines().filter_map(|line| line.trim().strip_prefix("|-- "));
    Ok(leaves.all(|address| address.starts_with("127.")))
}

/// sshd re-executes itself, so it must be started by absolute path.
fn sshd_program() -> Result<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .chain(["/usr/sbin", "/usr/local/sbin"].map(PathBuf::from))
        .map(|dir| dir.join("sshd"))
        .find(|program| program.is_absolute() && program.is_file())
        .context("sshd is not installed; install openssh-server")
}

fn user_name() -> Result<String> {
    let output = Command::new("id").arg("-un").output().context("cannot run id")?;
    ensure!(output.status.success(), "sshd needs a passwd entry for the current user");
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// Below the ephemeral range, where no outgoing connection can hold it.
fn random_port() -> u16 {
    10_000 + u16::try_from(RandomState::new().hash_one(()) % 22_000).unwrap_or_default()
}
