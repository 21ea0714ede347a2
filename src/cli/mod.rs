//! The command line: one file a subcommand.

mod analyze;
mod capture;
mod check;
mod close;
mod commands;
mod completions;
mod demo;
mod dialogue;
mod dry_run;
mod exit;
mod export;
mod investigate;
mod job;
mod list;
mod load;
mod man;
mod options;
mod output;
mod parse;
mod plan;
mod request;
mod retest;
mod retester;
mod round;
mod rules;
mod schema;
mod show;
mod sweep;
mod sweeper;
mod ui;
mod verify;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use exit::Exit;
use ui::Ui;

/// Find the failing layer behind a slow collective, from counters read twice.
///
/// It only reads: it never clears a counter, bounces a port or starts traffic.
#[derive(Parser)]
#[command(name = "fabric-doctor", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Examples:
  fabric-doctor demo
  fabric-doctor investigate --host gpu017

Exit status:
  0 no fault, or fixed    1 a fault, or not fixed    2 wrong usage
  3 inconclusive, or cannot tell yet    4 could not run";

#[derive(Subcommand)]
enum Command {
    Investigate(Box<investigate::Investigate>),
    Sweep(Box<sweep::Sweep>),
    Check(Box<check::Check>),
    Capture(capture::Capture),
    Demo(demo::Demo),
    Analyze(Box<analyze::Analyze>),
    Request(request::Request),
    Parse(parse::Parse),
    Retest(Box<retest::Retest>),
    Close(close::Close),
    Show(show::Show),
    List(list::List),
    Export(export::Export),
    Verify(verify::Verify),
    Schema(schema::Schema),
    Rules(rules::Rules),
    Completions(completions::Completions),
    Man(man::Man),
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
        Command::Investigate(command) => command.run(),
        Command::Sweep(command) => command.run(),
        Command::Capture(command) => command.run(),
        Command::Check(command) => command.run(),
        Command::Demo(command) => command.run(),
        Command::Analyze(command) => command.run(),
        Command::Request(command) => command.run(),
        Command::Parse(command) => command.run(),
        Command::Retest(command) => command.run(),
        Command::Close(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::List(command) => command.run(),
        Command::Export(command) => command.run(),
        Command::Verify(command) => command.run(),
        Command::Schema(command) => command.run(),
        Command::Rules(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man(command) => command.run(),
    });
    let exit = outcome.unwrap_or_else(|error| {
        Ui::error(&error);
        Exit::of_error(&error)
    });
    // Slurm ends a step, and the kernel a container, by killing all that its first process left.
    let is_a_step = std::env::var_os("SLURM_STEP_ID").is_some() && !std::io::stderr().is_terminal();
    if is_a_step || std::process::id() == 1 {
        crate::transport::outwait_firmware_tools(|| {
            Ui::warn(
                "waiting for a hung mlxlink, since killing it can lock its adapter's firmware",
            );
        });
    }
    exit as u8
}

#[cfg(test)]
mod tests;
