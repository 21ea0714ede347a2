//! `--traffic`: its flags, the plan that is shown first, and the rounds as they run.

use basics::counted;
use diagnose::traffic::Step;
use evidence::TrafficSettings;
use sources::traffic::{Progress, Traffic};

use super::dialogue;
use super::prelude::*;

#[derive(Args)]
#[command(next_help_heading = "Test traffic")]
pub(super) struct TrafficOptions {
    /// Run the hosts' own ib_write_bw between them, at line rate. Busy hosts are refused
    #[arg(long)]
    traffic: bool,
    /// How long each flow runs [default: 5]
    #[arg(long, value_name = "N", requires = "traffic", value_parser = clap::value_parser!(u16).range(4..=600))]
    traffic_seconds: Option<u16>,
    /// The GID index [default: each NIC's RoCE v2 entry]
    #[arg(long, value_name = "N", requires = "traffic")]
    gid_index: Option<u8>,
    /// The traffic class, which is the DSCP times 4 plus the ECN bits [default: the lossless one]
    #[arg(long, value_name = "N", requires = "traffic")]
    traffic_class: Option<u8>,
    /// The NUMA node to run on [default: each NIC's own]
    #[arg(long, value_name = "N", requires = "traffic")]
    numa_node: Option<u16>,
    /// Use no GPU's memory
    #[arg(long, requires = "traffic")]
    host_memory: bool,
}

impl TrafficOptions {
    /// What no flag sets is as in the round that is being repeated.
    pub fn settings(&self, earlier: Option<TrafficSettings>) -> Option<TrafficSettings> {
        let earlier = earlier.unwrap_or_default();
        self.traffic.then(|| TrafficSettings {
            seconds: self.traffic_seconds.unwrap_or(earlier.seconds.clamp(4, 600)),
            gid_index: self.gid_index.map(u16::from).or(earlier.gid_index),
            traffic_class: self.traffic_class.map(u16::from).or(earlier.traffic_class),
            numa_node: self.numa_node.or(earlier.numa_node),
            host_memory: self.host_memory || earlier.host_memory,
        })
    }
}

/// Prints the plan, and at a terminal asks.
pub(super) fn confirm(traffic: &Traffic<'_>, ui: &Ui<'_>) -> Result<()> {
    Ui::explain(|screen| report::traffic_plan(screen, &traffic.test, &traffic.unbound));
    if ui.may_prompt && !traffic.test.nics.is_empty() && !dialogue::confirm("Send it?", false)? {
        return Err(Error::failed("no traffic was sent").hint("leave out --traffic to only read"));
    }
    Ok(())
}

pub(super) fn show(progress: Progress<'_>, ui: &Ui<'_>) {
    let (Progress::Starts(step, _) | Progress::Ended(step, ..)) = progress;
    let round = format!("Round {}", step.round());
    let what = match step {
        Step::Ring => "A ring on each rail",
        Step::Partners => "The ends of slow flows, with other partners",
        Step::Alone => "What is still in doubt, by itself",
        Step::LastTry => "A last try of what has failed only twice",
        Step::HostLoopback => "Suspect NICs, from host memory",
        Step::GpuLoopback => "The same from GPU memory",
    };
    match progress {
        Progress::Starts(_, flows) => {
            Ui::status(&format!("{round} of up to {}: {}", Step::ROUNDS, counted(flows, "flow")))
        }
        Progress::Ended(_, flows, passed) => Ui::beside_the_spinner(|| {
            ui.narrate(|screen| {
                screen.labelled(
                    &round,
                    &format!("{what}: {passed} of {} passed.", counted(flows.len(), "flow")),
                )
            });
        }),
    }
}
