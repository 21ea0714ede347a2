//! Brings ssh's prompts to this process and takes answers back, through two named pipes.
//!
//! So the password is in no argument, environment or file, and each use of it is seen here.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;

use rustix::fs::{CWD, Mode, OFlags, mkfifoat};

/// ssh also runs its askpass program to show notices, such as "touch your security key".
const SCRIPT: &str = r#"#!/bin/sh
[ "$SSH_ASKPASS_PROMPT" = none ] && exit
printf '%s %.1000s\n' "$PPID" "$1" >"$0.prompt"
IFS= read -r answer <"$0.answer" && printf '%s\n' "$answer"
"#;

pub(super) struct Askpass {
    prompts: File,
    answers: File,
}

pub(super) struct PasswordPrompt {
    /// The process that asks, which may be one that a `ProxyCommand` started.
    pub asker: Option<u32>,
    pub text: String,
}

impl Askpass {
    /// Sets `ssh` up to ask here, with the files that this takes in `dir`.
    pub fn attach(ssh: &mut Command, dir: &Path) -> io::Result<Self> {
        let script = dir.join("askpass");
        let mut options = fs::File::options();
        options
            .write(true)
            .create_new(true)
            .mode(0o700)
            .open(&script)?
            .write_all(SCRIPT.as_bytes())?;
        ssh.env("SSH_ASKPASS", &script).env("SSH_ASKPASS_REQUIRE", "force");
        // Before OpenSSH 8.4, askpass is used only with a display and no terminal.
        if std::env::var_os("DISPLAY").is_none() {
            ssh.env("DISPLAY", "none");
        }
        let pipe = |extension| -> io::Result<File> {
            let path = script.with_extension(extension);
            mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR)?;
            let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
            Ok(rustix::fs::open(&path, flags, Mode::empty())?.into())
        };
        Ok(Self { prompts: pipe("prompt")?, answers: pipe("answer")? })
    }

    /// The prompt that is waiting, if any.
    pub fn prompt(&mut self) -> Option<PasswordPrompt> {
        let mut buffer = [0; 4096];
        let count = self.prompts.read(&mut buffer).ok()?;
        let line = String::from_utf8_lossy(buffer.get(..count)?);
        let (asker, text) = line.split_once(' ')?;
        Some(PasswordPrompt { asker: asker.parse().ok(), text: text.to_owned() })
    }

    /// An answer that cannot be written shows as a login that times out.
    pub fn answer(&mut self, text: &str) {
        let _ = writeln!(self.answers, "{}", text.lines().next().unwrap_or_default());
    }
}
