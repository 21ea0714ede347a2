//! What the fakes and the lab say to each other: a line of JSON each way on a Unix socket.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Names of files in the lab's directory.
pub(super) const SOCKET: &str = "socket";
pub(super) const DISPATCHER: &str = "lab-dispatch";

/// Something that a device was asked to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// An SSH exec request, and the script if it feeds one to a shell. A login has no command.
    Exec { command: String, script: Option<String> },
    /// One call of a simulated tool. Globs in paths are not expanded.
    Tool { argv: Vec<String> },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Message {
    /// The address that the client dialled, which tells the devices apart.
    pub address: String,
    pub request: Request,
}

/// A device's own files.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Quarters {
    /// Without one, the whole command goes to the switch's own CLI.
    pub has_shell: bool,
    pub bin: PathBuf,
    pub home: PathBuf,
    /// An empty folder for each PCI function, which a script can lock.
    pub pci: PathBuf,
    pub uptime: PathBuf,
    pub shell: PathBuf,
    pub greeting: String,
}

pub(super) fn send(mut stream: &UnixStream, message: &impl Serialize) -> Result<()> {
    Ok(stream.write_all((serde_json::to_string(message)? + "\n").as_bytes())?)
}

pub(super) fn receive<T: DeserializeOwned>(stream: &UnixStream) -> Result<T> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    serde_json::from_str(&line).context("the lab has stopped")
}
