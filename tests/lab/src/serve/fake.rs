//! The programs that run inside an SSH session: the dispatcher, and every fake tool.
//!
//! They hold no state. Each asks the lab's process, so all see one world and one clock.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};

use super::locale::translated;
use super::protocol::{self, DISPATCHER, Message, Quarters, Request, SOCKET};
use super::quarters::real_program;
use super::semaphores::semaphore_taken_by;
use crate::render::Answer;

const SOCKET_VARIABLE: &str = "FABRIC_DOCTOR_LAB_SOCKET";
/// Put before `/sys`, it keeps the shell from expanding a glob against this machine's own files.
const NOWHERE: &str = "/nonexistent-lab-root";
/// Tools that scripts also use on their own files and pipes.
const FILE_TOOLS: [&str; 3] = ["cat", "grep", "ls"];

/// Acts as the dispatcher or a tool if this program was started under such a name.
pub fn run_as_fake() -> Option<ExitCode> {
    let mut argv: Vec<String> =
        std::env::args_os().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let name = Path::new(argv.first()?).file_name()?.to_str()?.to_owned();
    let outcome = if name == DISPATCHER {
        dispatch(&Path::new(&argv[0]).with_file_name(SOCKET))
    } else if name == super::kubectl::NAME {
        super::kubectl::run(&argv)
    } else {
        let socket = std::env::var_os(SOCKET_VARIABLE)?;
        argv[0] = name;
        tool(Path::new(&socket), &argv)
    };
    Some(match outcome {
        Ok(status) => ExitCode::from(u8::try_from(status).unwrap_or(u8::MAX)),
        Err(error) => {
            eprintln!("lab: {error:#}");
            ExitCode::from(125)
        }
    })
}

fn ask(socket: &Path, request: Request) -> Result<UnixStream> {
    let connection = std::env::var("SSH_CONNECTION").context("not in an SSH session")?;
    let address = connection.split(' ').nth(2).unwrap_or_default().to_owned();
    let stream = UnixStream::connect(socket).context("the lab has stopped")?;
    protocol::send(&stream, &Message { address, request })?;
    Ok(stream)
}

/// Runs what the client asked for in a real shell that can reach only the device's own tools.
fn dispatch(socket: &Path) -> Result<i32> {
    let command = std::env::var("SSH_ORIGINAL_COMMAND").unwrap_or_default();
    let script = command.ends_with("sh -s").then(|| io::read_to_string(io::stdin())).transpose()?;
    // The lab keeps the device's uptime file fresh for as long as this stays open.
    let stream = ask(socket, Request::Exec { command: command.clone(), script: script.clone() })?;
    let quarters: Quarters = protocol::receive(&stream)?;
    if !quarters.has_shell {
        return answer(socket, command.split_whitespace().map(str::to_owned).collect());
    }

    let mut shell = Command::new(&quarters.shell);
    shell.arg0(quarters.shell.file_name().unwrap_or_default()).current_dir(&quarters.home);
    if !quarters.greeting.is_empty() {
        io::stdout().write_all(quarters.greeting.as_bytes())?;
        io::stdout().flush()?;
        io::stderr().write_all(quarters.greeting.as_bytes())?;
        shell.env("LANG", "de_DE.UTF-8").env("LANGUAGE", "de");
    }
    shell.env("PATH", &quarters.bin).env("HOME", &quarters.home).env(SOCKET_VARIABLE, socket);
    if !command.is_empty() {
        shell.arg("-c").arg(confine(&command, &quarters));
    }
    if script.is_some() {
        shell.stdin(Stdio::piped());
    }
    let mut child = shell.spawn()?;
    if let Some((mut stdin, script)) = child.stdin.take().zip(script) {
        // A script may exit before its end is read.
        let _ = stdin.write_all(confine(&script, &quarters).as_bytes());
    }
    Ok(child.wait()?.code().unwrap_or(255))
}

/// The shell itself expands globs, opens redirections and searches PATH, so no fake can catch these.
fn confine(script: &str, quarters: &Quarters) -> String {
    script
        .replace(" /sys/", &format!(" {NOWHERE}/sys/"))
        .replace("'/sys/bus/pci/devices/", &format!("'{}/", quarters.pci.display()))
        .replace("< /proc/uptime", "</proc/uptime")
        .replace("</proc/uptime", &format!("<'{}'", quarters.uptime.display()))
        .replace("PATH=", "IGNORED_PATH=")
}

fn tool(socket: &Path, argv: &[String]) -> Result<i32> {
    let argv: Vec<String> = argv.iter().map(|arg| arg.replace(NOWHERE, "")).collect();
    let is_virtual =
        |arg: &String| ["/sys/", "/proc/", "/etc/"].iter().any(|root| arg.starts_with(root));
    if let Some((name, args)) = argv.split_first()
        && FILE_TOOLS.contains(&name.as_str())
        && !args.iter().any(is_virtual)
    {
        let real = real_program(name).with_context(|| format!("{name} is not installed"))?;
        return Err(Command::new(real).arg0(name).args(args).exec().into());
    }
    if semaphore_taken_by(&argv).is_some() {
        // The real tool's handler only sets a flag.
        for signal in [SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::flag::register(signal, std::sync::Arc::default())?;
        }
    }
    answer(socket, argv)
}

fn answer(socket: &Path, argv: Vec<String>) -> Result<i32> {
    let answer: Answer = protocol::receive(&ask(socket, Request::Tool { argv })?)?;
    io::stdout().write_all(answer.stdout.as_bytes())?;
    io::stderr().write_all(translated(answer.stderr).as_bytes())?;
    Ok(answer.status)
}
