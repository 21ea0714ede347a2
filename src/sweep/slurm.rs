//! Has Slurm run `capture` on every node of an allocation, and sorts out what they print.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustix::process::{Pid, Signal, kill_process};

use super::{NodeCapture, Tally};
use crate::hostlist;
use crate::names::SafeName;
use crate::transport::PASSWORD_VARIABLE;
use crate::units::Seconds;

const FRAME: &str = "fabric-doctor-frame";
const END: &str = ".";
/// srun passes on a line of up to 1,024 bytes whole, and mixes the tasks' longer ones.
const BYTES_A_LINE: usize = 510;
/// For srun to start, and for the commands of the map and both snapshots.
const SLACK: Duration = Duration::from_mins(2);
const MOST_COMPLAINT_BYTES: u64 = 1 << 20;
const POLL_EVERY: Duration = Duration::from_millis(50);

/// Prints a capture in short lines that each name their host.
pub fn frame(node: &NodeCapture, out: &mut dyn Write) -> std::io::Result<()> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&serde_json::to_vec(node)?)?;
    let packed = packer.finish()?;
    let mut parts =
        packed.chunks(BYTES_A_LINE).map(|part| STANDARD.encode(part)).chain([END.to_owned()]);
    parts.try_for_each(|part| writeln!(out, "{FRAME} {} {part}", node.host))
}

/// One job step, with a task on each host.
pub struct Step<'a> {
    pub job: &'a str,
    pub hosts: &'a [String],
    /// This program, as the nodes find it.
    pub program: &'a Path,
    pub window: Duration,
    pub deadline: Option<Duration>,
}

impl Step<'_> {
    /// Leaves a file in `folder` for each host that answered, and returns what srun complained of.
    pub fn run(
        &self,
        folder: &Path,
        is_stopped: &(dyn Fn() -> bool + Sync),
        tally: Tally<'_>,
    ) -> anyhow::Result<String> {
        let mut srun = self
            .command()
            .spawn()
            .context("cannot run srun; use --via slurm on a login node, or sweep over SSH")?;
        let (stdout, stderr) =
            srun.stdout.take().zip(srun.stderr.take()).context("srun has no output")?;
        std::thread::scope(|scope| {
            scope.spawn(|| self.supervise(&mut srun, is_stopped));
            let complaints = scope.spawn(move || {
                let (mut stderr, mut kept) = (stderr, Vec::new());
                (&mut stderr).take(MOST_COMPLAINT_BYTES).read_to_end(&mut kept).ok();
                std::io::copy(&mut stderr, &mut std::io::sink()).ok();
                String::from_utf8_lossy(&kept).into_owned()
            });
            unframe(BufReader::new(stdout), folder, &|| tally(self.hosts.len()))?;
            Ok(complaints.join().unwrap_or_default())
        })
    }

    fn command(&self) -> Command {
        let (count, list) =
            (self.hosts.len(), hostlist::compress(self.hosts.iter().map(String::as_str)));
        let mut srun = Command::new("srun");
        // The step shares the job's CPUs, and one node's failure ends no other's task.
        srun.args([
            "--overlap",
            "--ntasks-per-node=1",
            "--kill-on-bad-exit=0",
            "--wait=0",
            "--input=none",
            "--mpi=none",
        ])
        .args([format!("--jobid={}", self.job), format!("--nodelist={list}")])
        .args([format!("--nodes={count}"), format!("--ntasks={count}")])
        .arg(self.program)
        .args([
            "capture",
            "--local",
            "--framed",
            "--window",
            &Seconds::from(self.window).0.to_string(),
        ]);
        if let Some(deadline) = self.deadline {
            srun.args(["--command-timeout", &deadline.as_secs_f64().to_string()]);
        }
        // srun hands its whole environment to every node.
        srun.env_remove(PASSWORD_VARIABLE);
        srun.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        srun
    }

    /// SIGTERM makes srun cancel its own step, and leaves the job alone.
    fn supervise(&self, srun: &mut Child, is_stopped: &dyn Fn() -> bool) {
        const TO_CANCEL: Duration = Duration::from_secs(5);
        let mut limit =
            Instant::now() + self.window + self.deadline.map_or(SLACK, |deadline| deadline * 6);
        let mut signal = Signal::TERM;
        while matches!(srun.try_wait(), Ok(None)) {
            if Instant::now() > limit || (is_stopped() && signal == Signal::TERM) {
                kill_process(Pid::from_child(srun), signal).ok();
                (limit, signal) = (Instant::now() + TO_CANCEL, Signal::KILL);
            }
            std::thread::sleep(POLL_EVERY);
        }
    }
}

/// Other lines, such as a task prolog's, are passed over.
fn unframe(output: impl BufRead, folder: &Path, on_end: &dyn Fn()) -> anyhow::Result<()> {
    let (mut partial, mut ended) = (HashMap::<String, Vec<u8>>::new(), 0_usize);
    for line in output.split(b'\n') {
        let line = line.context("cannot read srun's output")?;
        let line = String::from_utf8_lossy(&line);
        let mut words = line.split_whitespace().skip_while(|word| *word != FRAME).skip(1);
        let Some((host, part)) =
            words.next().filter(|host| SafeName::new(host).is_ok()).zip(words.next())
        else {
            continue;
        };
        if part == END {
            ended += 1;
            let packed = partial.remove(host).unwrap_or_default();
            std::fs::write(folder.join(format!("{ended:06}.json.gz")), packed)
                .context("cannot keep a node's capture; check the disk under TMPDIR")?;
            on_end();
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
        let srun = Step { job: "1", hosts: &[], program, window, deadline: None }.command();
        assert!(srun.get_envs().any(|change| change == (PASSWORD_VARIABLE.as_ref(), None)));
    }

    #[test]
    fn interleaved_hosts_are_kept_apart_and_a_cut_one_leaves_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let lines = format!(
            "prolog\n{FRAME} a YQ==\n0: {FRAME} b Yg==\n{FRAME} c Yw==\n{FRAME} a YQ==\n{FRAME} b .\n{FRAME} a .\n"
        );
        unframe(lines.as_bytes(), folder.path(), &|| {}).unwrap();
        let files = crate::saved_text::files_in(folder.path());
        let texts: Vec<_> =
            files.map(|file| std::fs::read_to_string(file.unwrap()).unwrap()).collect();
        assert_eq!(texts, ["b", "aa"]);
    }
}
