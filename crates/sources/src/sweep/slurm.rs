//! Has Slurm run `capture` on every node of an allocation, and sorts out what they print.
//!
//! Slurm cancels a step by SIGKILL to all its processes, and mlxlink may be among them. So srun is
//! never signalled, and writes to files and not to pipes that could break. The nodes are asked to
//! stop, and a step that lingers is left to end by itself.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use basics::{Seconds, hinted};
use evidence::SafeName;
use tempfile::NamedTempFile;
use transport::slurm::{self, Allocation};

use super::OnDeviceDone;

const FRAME: &str = "fabric-doctor-frame";
const END: &str = ".";
/// The line on a node's stdin that ends its capture early.
const STOP: &str = "fabric-doctor-stop";
/// srun passes on a line of up to 1,024 bytes whole, and mixes the tasks' longer ones.
const BYTES_A_LINE: usize = 510;
/// For srun to start, and for the commands of the map and both snapshots.
const SLACK: Duration = Duration::from_mins(2);
const MOST_COMPLAINT_BYTES: u64 = 1 << 20;
const POLL_EVERY: Duration = Duration::from_millis(50);
/// How long a step gets to end once nothing more is wanted of it.
const TO_END: Duration = Duration::from_secs(2);

/// Prints a capture in short lines that each name their host.
pub fn frame(host: &str, json: &[u8], out: &mut dyn Write) -> std::io::Result<()> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(json)?;
    let packed = packer.finish()?;
    let mut parts =
        packed.chunks(BYTES_A_LINE).map(|part| STANDARD.encode(part)).chain([END.to_owned()]);
    parts.try_for_each(|part| writeln!(out, "{FRAME} {host} {part}"))
}

/// On a node: waits for the sweep to ask for a stop. False when it no longer can.
pub fn is_asked_to_stop() -> bool {
    io::stdin().lines().map_while(Result::ok).any(|line| line == STOP)
}

/// A task on each host, in one job step for each number of GPUs that the job has on a host.
pub struct SlurmStep<'a> {
    pub job: &'a str,
    pub allocation: &'a Allocation,
    pub hosts: &'a [String],
    /// This program, as the nodes find it.
    pub program: &'a Path,
    pub window: Duration,
    pub no_bursts: bool,
    pub deadline: Option<Duration>,
}

impl SlurmStep<'_> {
    /// Leaves a file in `folder` for each host that answered, and returns what srun complained of.
    pub fn run(
        &self,
        folder: &Path,
        is_stopped: &dyn Fn() -> bool,
        tally: OnDeviceDone<'_>,
    ) -> anyhow::Result<String> {
        if let Some((owner, id)) = &self.allocation.owner
            && *id != rustix::process::getuid().as_raw()
        {
            bail!(
                "job {} is {owner}'s, and Slurm lets nobody else start a step in it, not even root\nRun this as that user (sudo -u {owner} ...), or leave out --via slurm to sweep over SSH.",
                self.job
            );
        }
        let limit =
            Instant::now() + self.window + self.deadline.map_or(SLACK, |deadline| deadline * 6);
        let is_over = || is_stopped() || Instant::now() > limit;
        let mut started = Vec::new();
        for (gpus, hosts) in self.allocation.alike(self.hosts) {
            started.push((Srun::start(self.command(&hosts, gpus), &is_over)?, hosts.len()));
        }
        let (mut ended, mut complaints) = (0, String::new());
        let mut keep = |packed: Vec<u8>| {
            ended += 1;
            tally(self.hosts.len());
            std::fs::write(folder.join(format!("{ended:06}.json.gz")), packed)
                .context(hinted("cannot keep a node's capture", "check the disk under TMPDIR"))
        };
        for (mut srun, hosts) in started {
            unframe(BufReader::new(&mut srun), hosts, &mut keep)?;
            complaints += &srun.complaints();
        }
        Ok(complaints)
    }

    fn command(&self, hosts: &[&str], gpus: Option<u32>) -> Command {
        let mut srun = slurm::srun(self.job, hosts, gpus);
        let window = Seconds::from(self.window).0.to_string();
        srun.arg(self.program).args(["capture", "--local", "--framed", "--window", &window]);
        srun.args(self.no_bursts.then_some("--no-bursts"));
        if let Some(deadline) = self.deadline {
            srun.args(["--command-timeout", &deadline.as_secs_f64().to_string()]);
        }
        srun
    }
}

/// A running srun. Reading it follows its stdout until it exits, or until the wait is over.
struct Srun<'a> {
    child: Child,
    stdout: File,
    stderr: File,
    is_over: &'a dyn Fn() -> bool,
    asked_to_stop: Option<Instant>,
}

impl<'a> Srun<'a> {
    fn start(mut command: Command, is_over: &'a dyn Fn() -> bool) -> anyhow::Result<Self> {
        // Each end has its own position, and the name is gone at once.
        let ends = || {
            let file = NamedTempFile::new().and_then(|file| Ok((file.reopen()?, file.into_file())));
            file.context(hinted("cannot make a temporary file", "check TMPDIR"))
        };
        let ((stdout, to_stdout), (stderr, to_stderr)) = (ends()?, ends()?);
        command.stdin(Stdio::piped()).stdout(to_stdout).stderr(to_stderr);
        // Out of reach of Ctrl-C, which srun takes for a cancellation.
        let child = command.process_group(0).spawn().context(hinted(
            "cannot run srun",
            "use --via slurm on a login node, or sweep over SSH",
        ))?;
        Ok(Self { child, stdout, stderr, is_over, asked_to_stop: None })
    }

    fn ask_to_stop(&mut self) {
        if let Some(mut stdin) = self.child.stdin.take() {
            writeln!(stdin, "{STOP}").ok();
            self.asked_to_stop = Some(Instant::now());
        }
    }

    fn is_awaited(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
            && self.asked_to_stop.is_none_or(|asked| asked.elapsed() < TO_END)
    }

    fn complaints(mut self) -> String {
        self.ask_to_stop();
        while self.is_awaited() {
            std::thread::sleep(POLL_EVERY);
        }
        let mut kept = Vec::new();
        (&self.stderr).take(MOST_COMPLAINT_BYTES).read_to_end(&mut kept).ok();
        String::from_utf8_lossy(&kept).into_owned()
    }
}

impl Read for Srun<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if (self.is_over)() {
                self.ask_to_stop();
            }
            let is_awaited = self.is_awaited();
            match self.stdout.read(buffer)? {
                0 if is_awaited => std::thread::sleep(POLL_EVERY),
                count => return Ok(count),
            }
        }
    }
}

impl Drop for Srun<'_> {
    fn drop(&mut self) {
        self.ask_to_stop();
    }
}

/// Reads until so many `hosts` have ended. Other lines, such as a task prolog's, are passed over.
fn unframe(
    output: impl BufRead,
    mut hosts: usize,
    keep: &mut dyn FnMut(Vec<u8>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let (mut partial, mut lines) = (HashMap::<String, Vec<u8>>::new(), output.split(b'\n'));
    while hosts > 0
        && let Some(line) = lines.next()
    {
        let line = line.context("cannot read srun's output")?;
        let line = String::from_utf8_lossy(&line);
        let mut words = line.split_whitespace().skip_while(|word| *word != FRAME).skip(1);
        let Some((host, part)) =
            words.next().filter(|host| SafeName::new(host).is_ok()).zip(words.next())
        else {
            continue;
        };
        if part == END {
            hosts -= 1;
            keep(partial.remove(host).unwrap_or_default())?;
        } else {
            // A damaged line shows when the whole is unpacked.
            STANDARD.decode_vec(part, partial.entry(host.to_owned()).or_default()).ok();
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_switch_password_is_kept_from_the_nodes() {
        let (program, window) = (Path::new("fabric-doctor"), Duration::from_secs(1));
        let allocation = &Allocation::default();
        let step = SlurmStep {
            job: "1",
            allocation,
            hosts: &[],
            program,
            window,
            deadline: None,
            no_bursts: false,
        };
        let srun = step.command(&[], None);
        assert!(
            srun.get_envs().any(|change| change == (transport::PASSWORD_VARIABLE.as_ref(), None))
        );
    }

    #[test]
    fn interleaved_hosts_are_kept_apart_and_a_cut_one_is_not_kept() {
        let lines = format!(
            "prolog\n{FRAME} a YQ==\n0: {FRAME} b Yg==\n{FRAME} c Yw==\n{FRAME} a YQ==\n{FRAME} b .\n{FRAME} a .\n"
        );
        let mut kept = Vec::new();
        let mut keep = |packed| {
            kept.push(String::from_utf8(packed)?);
            Ok(())
        };
        unframe(lines.as_bytes(), 3, &mut keep).unwrap();
        assert_eq!(kept, ["b", "aa"]);
    }
}
