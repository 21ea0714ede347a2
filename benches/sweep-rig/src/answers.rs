//! Learns what the product asks of a host, and renders the answers of every host ahead of time.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use fabric_doctor_lab::scenario::{Host, Nic, Port};
use fabric_doctor_lab::{Lab, Request, Scenario, World};

use crate::{host_address, host_name, run};

const RAILS: usize = 8;
const HOSTS_A_LEAF: u16 = 32;
/// The times of the readings. A busy machine stretches the window, and the load should still show.
const GAPS_S: [u64; 6] = [0, 1, 2, 4, 8, 16];

/// One command that a host is sent.
pub struct Call {
    words: Vec<String>,
    is_repeated: bool,
}

/// Rail-optimised: each NIC of a host is on another leaf, which only LLDP shows.
fn scenario(hosts: u16) -> Scenario {
    let host = |number: u16| {
        let (group, cage) = ((number - 1) / HOSTS_A_LEAF, (number - 1) % HOSTS_A_LEAF + 1);
        let nic = |rail| {
            let (switch, name) = (format!("leaf-g{group:03}-r{rail}"), format!("swp{cage}"));
            let port = Port { switch: Some(switch), name: Some(name), ..Port::default() };
            Nic { port, ..Nic::default() }
        };
        Host { name: host_name(number), nics: (0..RAILS).map(nic).collect(), ..Host::default() }
    };
    Scenario { hosts: (1..=hosts).map(host).collect(), ..Scenario::default() }
}

pub fn rehearse(line: &str) -> Result<Vec<Call>> {
    let lab = Lab::start(scenario(1))?;
    // Its exit status is a verdict.
    let output =
        Command::new("sh").args(["-c", line]).env("SSH_CONFIG", lab.ssh_config()).output()?;
    let mut calls: Vec<Call> = Vec::new();
    for entry in lab.log().into_iter().filter(|entry| entry.device == host_name(1)) {
        let Request::Tool { argv } = entry.request else { continue };
        match calls.iter_mut().find(|call| call.words == argv) {
            Some(call) => call.is_repeated = true,
            None => calls.push(Call { words: argv, is_repeated: false }),
        }
    }
    ensure!(
        calls.iter().any(|call| call.is_repeated),
        "the rehearsal read nothing twice: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(calls)
}

pub fn install(folder: &Path, hosts: u16, calls: &[Call]) -> Result<()> {
    fs::create_dir(folder.join("seen"))?;
    fs::write(folder.join("misses"), "")?;
    install_tools(folder, calls)?;
    let mut world = World::new(scenario(hosts))?;
    let (mut first_pass, mut second_pass) = (String::new(), String::new());
    for call in calls {
        let line = shlex::try_join(call.words.iter().map(String::as_str))?;
        first_pass.extend([&line, "\n"]);
        if call.is_repeated {
            second_pass.extend([&line, "\n"]);
        }
        for number in 1..=hosts {
            let answers = folder.join("answers").join(host_address(number).to_string());
            fs::create_dir_all(&answers)?;
            for &gap in if call.is_repeated { &GAPS_S[..] } else { &GAPS_S[..1] } {
                let answer = world.answer(&host_name(number), &line, Duration::from_secs(gap));
                let (errors, output) = (answer.stderr.as_bytes(), answer.stdout.as_bytes());
                let bytes = [&[u8::try_from(answer.status)?], errors, b"\0", output].concat();
                fs::write(answers.join(format!("{:016x}.{gap}", hash(&call.words))), bytes)?;
            }
        }
    }
    fs::write(folder.join("pass1"), first_pass)?;
    Ok(fs::write(folder.join("pass2"), second_pass)?)
}

/// Linked statically, so that the server spends its time as sshd and not as a loader.
fn install_tools(folder: &Path, calls: &[Call]) -> Result<()> {
    let (source, replay, bin) =
        (folder.join("replay.c"), folder.join("replay"), folder.join("bin"));
    fs::write(&source, include_str!("replay.c"))?;
    run(Command::new("cc")
        .args(["-O2", "-static", "-o"])
        .args([&replay, &source])
        .arg(format!("-DFLEET=\"{}\"", folder.display()))
        .arg(format!("-DGAPS={}", GAPS_S.map(|gap| gap.to_string()).join(","))))?;
    fs::create_dir(&bin)?;
    symlink("/bin/sh", bin.join("sh"))?;
    symlink("/usr/bin/timeout", bin.join("timeout"))?;
    symlink("/usr/bin/head", bin.join("head"))?;
    for tool in calls.iter().map(|call| bin.join(&call.words[0])) {
        if !tool.exists() {
            symlink(&replay, tool)?;
        }
    }
    Ok(())
}

/// FNV-1a over the words with their closing NULs, as in `replay.c`.
fn hash(words: &[String]) -> u64 {
    let bytes = words.iter().flat_map(|word| word.bytes().chain([0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |sum, byte| {
        (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
