//! Results go to stdout or a file; steps, progress and errors go to stderr.

use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use record::Record;
use serde::Serialize;
use sources::collect::LiveFleet;
use sources::sweep::OnDeviceDone;

use super::error::{Error, Result};
use super::exit::Exit;
use super::options::{Format, OutputOptions};
use super::output;
use crate::report::{self, Screen, printable, scripts, wrapping};

const STEP: anstyle::Style = anstyle::AnsiColor::Cyan.on_default().bold();
const ERROR: anstyle::Style = anstyle::AnsiColor::Red.on_default().bold();

/// The spinner on screen, which a password prompt from another thread must make way for.
pub(super) static SPINNER: LazyLock<Mutex<ProgressBar>> =
    LazyLock::new(|| Mutex::new(ProgressBar::hidden()));

pub(super) struct Ui<'a> {
    output: &'a OutputOptions,
    /// An operator is there to answer.
    pub may_prompt: bool,
    /// The five steps are shown as they run.
    pub narrates: bool,
}

impl<'a> Ui<'a> {
    pub fn new(output: &'a OutputOptions, non_interactive: bool) -> Self {
        let watched = io::stderr().is_terminal();
        if !matches!(
            anstream::AutoStream::choice(&io::stderr()),
            anstream::ColorChoice::Always | anstream::ColorChoice::AlwaysAnsi
        ) {
            dialoguer::console::set_colors_enabled_stderr(false);
        }
        Self {
            output,
            may_prompt: watched && io::stdin().is_terminal() && !non_interactive,
            narrates: watched,
        }
    }

    pub fn error(error: &Error) {
        let lines: Vec<_> = error.message.lines().map(printable).collect();
        say(&format!("{ERROR}error:{ERROR:#} {}", lines.join("\n")));
        for hint in &error.hints {
            say(&format!("hint: {}", printable(hint)));
        }
    }

    pub fn warn(text: &str) {
        say(&format!("warning: {}", printable(text)));
    }

    /// Says something that the operator must see, watched or not.
    pub fn tell(text: &str) {
        say(&printable(text));
    }

    pub fn step(&self, number: u8, title: &str) {
        if self.narrates {
            writeln!(anstream::stderr(), "\n{STEP}Step {number} of 5: {title}{STEP:#}").ok();
        }
    }

    /// Shows something along the way, to whoever is watching.
    pub fn narrate(&self, draw: impl FnOnce(&mut Screen)) {
        if self.narrates {
            Self::explain(draw);
        }
    }

    /// Runs `work` under a spinner.
    pub fn busy<T>(&self, message: &'static str, work: impl FnOnce() -> T) -> T {
        let spinner = if self.narrates {
            ProgressBar::new_spinner().with_message(message)
        } else {
            ProgressBar::hidden()
        };
        under(&spinner, |_| work())
    }

    /// Changes the words beside the spinner.
    pub fn status(message: &str) {
        SPINNER.lock().into_iter().for_each(|spinner| spinner.set_message(message.to_owned()));
    }

    pub fn beside_the_spinner(print: impl FnOnce()) {
        SPINNER
            .lock()
            .map_or_else(|_| ProgressBar::hidden(), |spinner| spinner.clone())
            .suspend(print);
    }

    /// Runs `work` under a bar of devices. It is given a function to call as each one is done.
    pub fn counting<T>(&self, message: String, work: impl FnOnce(OnDeviceDone<'_>) -> T) -> T {
        under(&self.device_bar(message), |bar| {
            work(&|all| {
                bar.set_length(all as u64);
                bar.inc(1);
            })
        })
    }

    /// Runs `work` under a bar of the devices that have answered the fleet's latest commands.
    pub fn exchanging(
        &self,
        message: String,
        fleet: &mut LiveFleet,
        work: impl FnOnce(&mut LiveFleet),
    ) {
        under(&self.device_bar(message), |bar| {
            let bar = bar.clone();
            fleet.on_reply = Box::new(move |answered, all| {
                bar.set_length(all as u64);
                bar.set_position(answered as u64);
            });
            work(fleet);
            fleet.on_reply = Box::new(|_, _| {});
        });
    }

    fn device_bar(&self, message: String) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len} {elapsed}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = if self.narrates { ProgressBar::new(0) } else { ProgressBar::hidden() };
        bar.with_style(style).with_message(message)
    }

    /// A bar that counts a window in milliseconds.
    pub fn window_bar(&self, window: Duration) -> ProgressBar {
        if !self.narrates {
            return ProgressBar::hidden();
        }
        // It keeps its own time, since nothing reports while the bursts are sampled.
        let passed = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
            let seconds = state.elapsed().as_secs();
            let _ = write!(out, "{seconds} s of {}", basics::Seconds::from(window));
        };
        let style = ProgressStyle::with_template("Window      {spinner} {passed}; {wide_msg}")
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let bar = ProgressBar::new_spinner().with_style(style.with_key("passed", passed));
        bar.enable_steady_tick(Duration::from_millis(120));
        bar
    }

    /// A bar that counts the bytes of logs.
    pub fn reading_bar(&self) -> ProgressBar {
        let style = ProgressStyle::with_template("Reading     {bar:40} {bytes} of {total_bytes}")
            .unwrap_or_else(|_| ProgressStyle::default_bar());
        if self.narrates {
            ProgressBar::no_length().with_style(style)
        } else {
            ProgressBar::hidden()
        }
    }

    /// Shows something that a script's log should hold too.
    pub fn explain(draw: impl FnOnce(&mut Screen)) {
        write!(anstream::stderr(), "{}", drawn(terminal_width(&io::stderr()), draw)).ok();
    }

    pub fn prints_text(&self) -> bool {
        matches!(self.output.format, None | Some(Format::Text)) && self.output.output.is_none()
    }

    /// Whether the result lands on the screen that the steps are shown on.
    pub fn prints_text_to_terminal(&self) -> bool {
        self.prints_text() && io::stdout().is_terminal()
    }

    /// Prints the record in the format asked for.
    pub fn record(&self, record: &Record, draw: impl FnOnce(&mut Screen)) -> Result<()> {
        let page = match self.output.format().unwrap_or(Format::Text) {
            Format::Text => return self.text(draw),
            Format::Json => return self.emit(|out| record.write_json(out)),
            Format::Csv => return self.emit(|out| report::csv(record, out)),
            Format::Summary => format!("{:#}\n", scripts::summary(record)),
            Format::Line => scripts::line(record),
            Format::Prometheus => scripts::prometheus(Some(record), Exit::of_record(record) as u8),
            Format::Markdown => report::markdown(record)?,
            Format::Html => report::html(record)?,
        };
        self.emit(|out| out.write_all(page.as_bytes()))
    }

    /// Tells a script, in the format that it asked for, why there is no record.
    pub fn failure(&self, error: &Error) {
        let status = Exit::CouldNotRun as u8;
        // A stale metric would pass for a fresh one. Any other file may be an earlier result.
        let is_taken = self.output.output.as_ref().is_some_and(|path| path.is_file());
        let page = match self.output.format() {
            Some(Format::Prometheus) => scripts::prometheus(None, status),
            _ if is_taken => return,
            Some(Format::Line) => {
                scripts::one_line(&format!("could not run: {}", error.message), "")
            }
            Some(Format::Json | Format::Summary) => {
                let error = serde_json::json!({"message": error.message, "hints": error.hints});
                format!("{:#}\n", serde_json::json!({"error": error, "exit_status": status}))
            }
            _ => return,
        };
        self.emit(|out| out.write_all(page.as_bytes())).ok();
    }

    /// Prints any other result, as text or JSON.
    pub fn result(&self, json: &impl Serialize, draw: impl FnOnce(&mut Screen)) -> Result<()> {
        match self.output.format() {
            Some(Format::Json) => self.emit(|out| {
                serde_json::to_writer_pretty(&mut *out, json)?;
                writeln!(out)
            }),
            Some(format) if format != Format::Text && self.output.format.is_some() => {
                Err(Error::usage("only a record comes in that format")
                    .hint("use --format text or json"))
            }
            _ => self.text(draw),
        }
    }

    fn text(&self, draw: impl FnOnce(&mut Screen)) -> Result<()> {
        let is_for_stdout = self.output.output.is_none();
        let text = drawn(terminal_width(&io::stdout()).filter(|_| is_for_stdout), draw);
        let coloured = is_for_stdout
            && anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        self.emit(|out| {
            if coloured {
                out.write_all(text.as_bytes())
            } else {
                write!(out, "{}", anstream::adapter::strip_str(&text))
            }
        })
    }

    pub fn emit(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        match &self.output.output {
            Some(path) => output::write(path, write),
            None => {
                Ok(output::stream(io::stdout().lock(), write).context("cannot write the result")?)
            }
        }
    }
}

/// A terminal would break a long line inside a word. A log gets it whole.
fn say(text: &str) {
    let width = terminal_width(&io::stderr());
    let wrapped = width.map(|width| textwrap::fill(text, wrapping(width).break_words(false)));
    writeln!(anstream::stderr(), "{}", wrapped.as_deref().unwrap_or(text)).ok();
}

fn under<T>(bar: &ProgressBar, work: impl FnOnce(&ProgressBar) -> T) -> T {
    bar.enable_steady_tick(Duration::from_millis(120));
    if let Ok(mut shown) = SPINNER.lock() {
        *shown = bar.clone();
    }
    let result = work(bar);
    bar.finish_and_clear();
    result
}

fn drawn(width: Option<usize>, draw: impl FnOnce(&mut Screen)) -> String {
    let mut screen = Screen::new(width);
    draw(&mut screen);
    screen.finish()
}

fn terminal_width(stream: &impl std::os::fd::AsFd) -> Option<usize> {
    rustix::termios::tcgetwinsize(stream)
        .ok()
        .map(|size| size.ws_col.into())
        .filter(|columns| *columns > 0)
}
