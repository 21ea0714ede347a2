//! The scoreboard's command line.

use std::fmt::Write as _;
use std::io::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use diagnose::Signature;
use evidence::Inventory;
use fabric_doctor_scoreboard::generate::Case;
use fabric_doctor_scoreboard::score::Scored;
use fabric_doctor_scoreboard::{
    LabFleet, fleet_scenario, placing, report, score, sweep_question_for, sweep_through, traces,
};
use runbooks::Runbooks;

/// Score the diagnosis on seeded random scenarios
#[derive(Parser)]
struct Options {
    /// How many scenarios to run
    #[arg(long, default_value_t = 5000, value_parser = clap::value_parser!(u64).range(1..))]
    count: u64,
    /// Another seed gives other scenarios
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Print one scenario, its truth, the verdict and the findings
    #[arg(long, value_name = "N", conflicts_with_all = ["count", "check"])]
    explain: Option<u64>,
    /// With --explain, also print every command and its output
    #[arg(long, requires = "explain")]
    captures: bool,
    /// Instead, sweep a healthy fleet of this many hosts with 8 rails, which must give no fault
    #[arg(long, value_name = "HOSTS", conflicts_with_all = ["count", "explain"])]
    fleet: Option<usize>,
    /// Instead, replay the packet-level runs in this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["count", "fleet"])]
    traces: Option<PathBuf>,
    /// Instead, plant faults in this many idle fleets, and place them with test traffic
    #[arg(long, value_name = "FLEETS", conflicts_with_all = ["count", "explain", "fleet", "traces"])]
    traffic: Option<u64>,
    /// Exit with status 1 when a target is missed
    #[arg(long)]
    check: bool,
}

fn main() -> anyhow::Result<ExitCode> {
    let options = Options::parse();
    let (text, passed) = if let Some(folder) = &options.traces {
        traces::report(folder, options.explain).map(|(text, met)| (text, met || !options.check))?
    } else if let Some(fleets) = options.traffic {
        placing::report(options.seed, fleets, 512)
            .map(|(text, met)| (text, met || !options.check))?
    } else if let Some(number) = options.explain {
        (explain(&Case::draw(options.seed, number)?, number, options.captures)?, true)
    } else if let Some(hosts) = options.fleet {
        sweep_healthy(hosts, options.seed)?
    } else {
        let all = score::run(options.seed, options.count, |scored, _| scored)?;
        (report::render(&all), !options.check || report::meets_targets(&all))
    };
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    }
}

fn sweep_healthy(hosts: usize, seed: u64) -> anyhow::Result<(String, bool)> {
    let scenario = fleet_scenario(hosts, 8, 32, seed);
    let (question, mut fleet) = (sweep_question_for(&scenario), LabFleet::new(&scenario)?);
    let (_, assessment) =
        sweep_through(question, Inventory::default(), Runbooks::built_in(), &mut fleet)?;
    let (verdict, mut out) = (assessment.verdict, String::new());
    if let Some(fleet) = assessment.fleet {
        writeln!(out, "{} links: {}. {}", fleet.links, verdict.signature, verdict.statement)?;
        for suspect in &fleet.suspects {
            writeln!(
                out,
                "{} on {} links: {}",
                suspect.severity,
                suspect.links.len(),
                suspect.statement
            )?;
        }
    }
    Ok((out, verdict.signature == Signature::NoFaultFound))
}

fn explain(case: &Case, number: u64, with_captures: bool) -> anyhow::Result<String> {
    let (Scored { truth, ticket, tool, .. }, evidence, assessment) = Scored::of(case, number)?;
    let mut out = format!("{:#?}\n{:?}\n\n", case.scenario, case.inventory);
    for capture in evidence.captures.iter().filter(|_| with_captures) {
        let (stdout, stderr) = (&capture.stdout, &capture.stderr);
        writeln!(out, "{}$ {}\n{stdout}{stderr}", capture.device, capture.command)?;
    }
    let (group, window_s) = (truth.group(), case.scenario.expect.window_s);
    writeln!(
        out,
        "truth: {group:?}; traps {:?}; window {window_s} s; ticket {ticket}",
        truth.traps
    )?;
    for cause in &truth.causes {
        writeln!(out, "cause: {cause:?}")?;
    }
    writeln!(out, "verdict: {tool:?}\n  {}", assessment.verdict.statement)?;
    writeln!(out, "miss: {:?}", tool.miss(&truth, ticket))?;
    Ok(out + &report::reasoning(&assessment))
}
