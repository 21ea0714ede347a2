//! Starts a scenario for a person. Under any other name this program is one of the lab's fakes.

use std::path::Path;
use std::process::ExitCode;
use std::sync::mpsc;
use std::thread;

use anyhow::{Result, bail};
use fabric_doctor_lab::{Lab, Received, Request, Scenario};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

const COMMANDS: &str = "Type mend, clear, drop, log or quit.";

fn main() -> ExitCode {
    fabric_doctor_lab::run_as_fake().unwrap_or_else(|| match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    })
}

fn serve() -> Result<()> {
    let names = Scenario::names().unwrap_or_default();
    let scenario = match std::env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [name] if names.contains(name) => Scenario::named(name)?,
        [path] if Path::new(path).is_file() => Scenario::load(Path::new(path))?,
        _ => bail!("give one scenario file, or one of these names:\n  {}", names.join("\n  ")),
    };
    let commands = commands()?;
    let lab = Lab::start(scenario.clone())?;
    introduce(&scenario, &lab)?;
    for command in commands {
        match command.trim() {
            "mend" => lab.mend(),
            "clear" => lab.clear_counters(),
            "drop" => lab.drop_connections(),
            "log" => lab.log().iter().for_each(print_entry),
            "quit" => break,
            _ => {
                println!("{COMMANDS}");
                continue;
            }
        }
        println!("Done.");
    }
    Ok(())
}

/// Lines from stdin, and `quit` for a signal. The end of stdin alone does not stop the lab.
fn commands() -> Result<mpsc::Receiver<String>> {
    let (typed, commands) = mpsc::channel();
    let signalled = typed.clone();
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    thread::spawn(move || signals.forever().next().map(|_| signalled.send("quit".to_owned())));
    thread::spawn(move || {
        std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| typed.send(line))
    });
    Ok(commands)
}

fn introduce(scenario: &Scenario, lab: &Lab) -> Result<()> {
    let (config, expect) = (lab.ssh_config().display().to_string(), &scenario.expect);
    let host = scenario.hosts.first().map_or("HOST", |host| &host.name);
    let window = format!("{}s", expect.window_s);
    let log = lab.job_log().map(|log| log.display().to_string());
    let [flag, subject] = log.as_ref().map_or(["--host", host], |log| ["--from", log]);
    let mut words = vec![
        "fabric-doctor",
        "investigate",
        flag,
        subject,
        "--ssh-config",
        &config,
        "--window",
        &window,
    ];
    words.extend(expect.symptom.iter().flat_map(|symptom| ["--symptom", symptom]));
    println!("{}\n", scenario.title);
    println!("SSH config:         {config}");
    println!("Through a bastion:  {}\n", lab.jump_ssh_config().display());
    println!("  {}\n\n{COMMANDS}", shlex::try_join(words)?);
    Ok(())
}

fn print_entry(Received { device, elapsed, request }: &Received) {
    let what = match request {
        Request::Exec { command, .. } => format!("ssh: {command}"),
        Request::Tool { argv } => format!("  {}", argv.join(" ")),
    };
    println!("{:8.2} {device:<10} {what}", elapsed.as_secs_f64());
}
