//! The command line: one file a subcommand.

mod analyze;
mod capture;
mod check;
mod close;
mod commands;
mod completions;
mod connection;
mod demo;
mod dialogue;
mod dry_run;
mod error;
mod exit;
mod export;
mod history;
mod host_list;
mod investigate;
mod job;
mod list;
mod load;
mod man;
mod options;
mod output;
mod parse;
mod plan;
mod prune;
mod qualify;
mod request;
mod retest;
mod retester;
mod round;
mod rules;
mod schema;
mod show;
mod sweep;
mod sweeper;
mod traffic;
mod trend;
mod ui;
mod verify;
mod watch;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use exit::Exit;
use ui::Ui;

/// What every subcommand's file starts from.
mod prelude {
    pub(super) use std::path::PathBuf;
    pub(super) use std::time::Duration;

    pub(super) use clap::Args;
    pub(super) use evidence::Question;
    pub(super) use record::Record;
    pub(super) use runbooks::Runbooks;

    pub(super) use super::connection::ConnectionOptions;
    pub(super) use super::error::{Error, Result};
    pub(super) use super::exit::Exit;
    pub(super) use super::options::{self, OpeningOptions, OutputOptions, SiteOptions};
    pub(super) use super::ui::Ui;
    pub(super) use crate::report;
}

/// Find the failing layer behind a slow collective, from counters read twice.
///
/// It never clears a counter or bounces a port, and sends test traffic only with --traffic.
#[derive(Parser)]
#[command(name = "fabric-doctor", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: CliCommand,
}

const GIVE_A_VERDICT: [&str; 6] = ["investigate", "sweep", "watch", "qualify", "analyze", "retest"];

const AFTER_HELP: &str = "\
Examples:
  fabric-doctor demo
  fabric-doctor investigate --host gpu017

Exit status:
  0 no fault, or fixed    1 a fault, or not fixed    2 wrong usage
  3 inconclusive, or cannot tell yet    4 could not run";

#[derive(Subcommand)]
enum CliCommand {
    Investigate(Box<investigate::InvestigateArgs>),
    Sweep(Box<sweep::SweepArgs>),
    Watch(Box<watch::WatchArgs>),
    Qualify(Box<qualify::QualifyArgs>),
    Check(Box<check::CheckArgs>),
    Capture(capture::CaptureArgs),
    Demo(demo::DemoArgs),
    Analyze(Box<analyze::AnalyzeArgs>),
    Request(request::RequestArgs),
    Parse(parse::ParseArgs),
    Retest(Box<retest::RetestArgs>),
    Close(close::CloseArgs),
    Show(show::ShowArgs),
    List(list::ListArgs),
    Trend(Box<trend::TrendArgs>),
    Prune(prune::PruneArgs),
    Export(export::ExportArgs),
    Verify(verify::VerifyArgs),
    Schema(schema::SchemaArgs),
    Rules(rules::RulesArgs),
    Completions(completions::CompletionsArgs),
    Man(man::ManArgs),
}

/// Runs the command that the process was started with.
pub fn run() -> ExitCode {
    ExitCode::from(run_with(std::env::args_os()))
}

/// Runs a command line, the program's name first, and gives its exit status.
pub fn run_with(words: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let arguments = Cli::command().get_matches_from(words);
    let cli = Cli::from_arg_matches(&arguments).unwrap_or_else(|error| error.exit());
    let checked = arguments.subcommand().map_or(Ok(()), |(_, it)| output::check_arguments(it));
    let outcome = checked.and_then(|()| match cli.command {
        CliCommand::Investigate(command) => command.run(),
        CliCommand::Sweep(command) => command.run(),
        CliCommand::Watch(command) => command.run(),
        CliCommand::Qualify(command) => command.run(),
        CliCommand::Trend(command) => command.run(),
        CliCommand::Prune(command) => command.run(),
        CliCommand::Capture(command) => command.run(),
        CliCommand::Check(command) => command.run(),
        CliCommand::Demo(command) => command.run(),
        CliCommand::Analyze(command) => command.run(),
        CliCommand::Request(command) => command.run(),
        CliCommand::Parse(command) => command.run(),
        CliCommand::Retest(command) => command.run(),
        CliCommand::Close(command) => command.run(),
        CliCommand::Show(command) => command.run(),
        CliCommand::List(command) => command.run(),
        CliCommand::Export(command) => command.run(),
        CliCommand::Verify(command) => command.run(),
        CliCommand::Schema(command) => command.run(),
        CliCommand::Rules(command) => command.run(),
        CliCommand::Completions(command) => command.run(),
        CliCommand::Man(command) => command.run(),
    });
    let exit = outcome.unwrap_or_else(|error| {
        Ui::error(&error);
        if let Some((name, arguments)) =
            arguments.subcommand().filter(|_| error.kind == error::ErrorKind::Failed)
            && GIVE_A_VERDICT.contains(&name)
            && let Ok(output) = options::OutputOptions::from_arg_matches(arguments)
        {
            Ui::new(&output, true).failure(&error);
        }
        Exit::from(error.kind)
    });
    // Slurm ends a step, and the kernel a container, by killing all that its first process left.
    let is_a_step = std::env::var_os("SLURM_STEP_ID").is_some() && !std::io::stderr().is_terminal();
    if is_a_step || std::process::id() == 1 {
        transport::outwait_firmware_tools(|| {
            Ui::warn(
                "waiting for a hung mlxlink, since killing it can lock its adapter's firmware",
            );
        });
    }
    exit as u8
}

#[cfg(test)]
mod tests;
