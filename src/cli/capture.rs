//! `capture`: this node's two snapshots, for `analyze` to merge with the others'.

use std::sync::atomic::Ordering;

use evidence::short_name;
use sources::collect::Fleet;
use sources::sweep::{self, NodeCapture};

use super::prelude::*;
use super::{Ui, plan};

/// Write this node's two snapshots as JSON, for `analyze` to merge with other nodes'
#[derive(Args)]
#[command(after_help = "\
Examples:
  srun --jobid 4512 --overlap --nodes 512 --ntasks-per-node 1 --gres gpu:8 \\
      --output 'captures/%N.json' fabric-doctor capture --local
  fabric-doctor analyze captures/")]
pub(super) struct CaptureArgs {
    /// Read this machine. It is the only one that can be captured
    #[arg(long, required = true)]
    local: bool,
    /// What to call it [default: Slurm's name for the node, or else its host name]
    #[arg(long, value_name = "NAME", value_parser = options::name)]
    host: Option<String>,
    /// The time between the two readings
    #[arg(long, value_name = "TIME", value_parser = options::time, default_value = "60s")]
    window: Duration,
    #[command(flatten)]
    bursts: options::BurstsOption,
    /// Give up on any one command after this long [default: 20s]
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    command_timeout: Option<Duration>,
    /// Write to this file, or to HOST.json in this folder, instead of stdout
    #[arg(long = "output", value_name = "FILE")]
    file_or_folder: Option<PathBuf>,
    /// Print short lines, which srun does not mix with other nodes'
    #[arg(long, hide = true)]
    framed: bool,
}

impl CaptureArgs {
    pub fn run(&self) -> Result<Exit> {
        let named = self.host.clone().or_else(|| std::env::var("SLURMD_NODENAME").ok());
        let host = named.unwrap_or_else(|| short_name(&plan::this_machine()).to_owned());
        options::name(&host)
            .map_err(|problem| Error::usage(problem).hint("name this node with --host"))?;
        let file = self
            .file_or_folder
            .clone()
            .map(|path| if path.is_dir() { path.join(format!("{host}.json")) } else { path });
        if let Some(file) = &file {
            super::output::check(file, None, None)?;
        }
        let output = OutputOptions { format: None, output: file };
        let (ui, mut fleet) = (Ui::new(&output, true), ConnectionOptions::default().fleet(false)?);
        if self.framed {
            let stop = fleet.stop_flag();
            std::thread::spawn(move || stop.fetch_or(sweep::is_asked_to_stop(), Ordering::Relaxed));
        }
        let node = ui.busy("Reading this node twice; keep the load running", || {
            NodeCapture::take(
                &host,
                (self.window, self.bursts.no_bursts),
                self.command_timeout,
                &mut fleet,
            )
        })?;
        let json = record::wire::write_node(&node)?;
        ui.emit(|out| {
            if self.framed {
                return sweep::frame(&host, &json, out);
            }
            out.write_all(&json)?;
            writeln!(out)
        })?;
        if fleet.is_interrupted() {
            return Err(Error::interrupted(output.output.map(|path| path.display().to_string())));
        }
        if !node.has_two_snapshots() {
            Ui::warn(&format!(
                "{host} gave no counters; `fabric-doctor investigate --local` says why"
            ));
        }
        Ok(Exit::Done)
    }
}
