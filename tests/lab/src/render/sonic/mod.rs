//! A SONiC switch: `show`, the scripts behind it, and the database that they read.

mod counters;
mod database;
mod ports;
mod transceiver;

use super::files::Tree;
use super::{Answer, Call, Effect, PortView, Tool};
use crate::model::Kind;
use crate::scenario::{Sonic, Sudo, sonic_alias};

pub(super) const TOOLS: &[(&str, Tool)] = &[
    ("ip", super::switch::ip),
    ("env", env),
    ("show", |call, args| show(call, args, settings(call).alias_mode)),
    ("sonic-clear", |call, _| call.clear(&[])),
    ("config", |call, _| call.change(Effect::Setting, "Root privileges are required")),
    ("sonic-db-cli", database::cli),
    ("intfutil", ports::intfutil),
    ("counterpoll", counterpoll),
    ("portstat", counters::portstat),
    ("pfcstat", counters::pfcstat),
    ("queuestat", counters::queuestat),
    ("wredstat", counters::wredstat),
    ("pg-drop", counters::pg_drop),
    ("watermarkstat", counters::watermarkstat),
];

pub(super) const DESCRIPTION: &str = "SONiC Software Version: SONiC.202505.1-lab";

pub(super) fn reads_counters(argv: &[&str]) -> bool {
    matches!(argv, ["sonic-db-cli", "COUNTERS_DB", "HGETALL", key] if key.starts_with("COUNTERS:"))
        || argv == ["portstat", "-r"]
}

pub(super) fn files(tree: &mut Tree) {
    tree.file("/etc", "os-release", "NAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"\nID=debian");
}

fn settings(call: &Call) -> Sonic {
    match &call.device.kind {
        Kind::Switch(switch) => switch.sonic,
        Kind::Host(_) => Sonic::default(),
    }
}

/// Simulated, so that `show` can see the naming mode.
fn env(call: &Call, args: &[&str]) -> Answer {
    match args {
        ["SONIC_CLI_IFACE_MODE=default", "show", rest @ ..] => show(call, rest, false),
        [setting, rest @ ..] if setting.contains('=') => env(call, rest),
        _ => super::run(call, args),
    }
}

/// A port, and the name by which `show` takes and prints it.
type Named<'a> = (String, PortView<'a>);

fn named<'a>(call: &Call<'a>, by_alias: bool) -> Vec<Named<'a>> {
    let name = |port: &PortView| {
        if by_alias { sonic_alias(port.name()) } else { port.name().to_owned() }
    };
    call.ports().map(|port| (name(&port), port)).collect()
}

fn show(call: &Call, args: &[&str], by_alias: bool) -> Answer {
    let no_such_command = || {
        let word = args.last().unwrap_or(&"");
        Answer::failure(2, &format!("Usage: show [OPTIONS]\n\nError: No such command \"{word}\"."))
    };
    if call.refusal(&[&["show"], args].concat()).is_some() {
        return no_such_command();
    }
    let all = named(call, by_alias);
    let of_one = |name: &str, print: fn(&Named) -> String| match all.iter().find(|it| it.0 == name)
    {
        Some(port) => Answer::success(print(port)),
        None => Answer::failure(2, &format!("Error: Invalid interface name {name}")),
    };
    let may_sudo = call.root || call.device.system().sudo == Sudo::Allowed;
    let sudo_refusal = Answer::failure(1, "sudo: a password is required");
    Answer::success(match args {
        // The header is printed before the list of containers, which needs sudo.
        ["version"] if !may_sudo => return Answer { stdout: version(), ..sudo_refusal },
        ["version"] => version(),
        ["lldp", "table"] if !may_sudo => return sudo_refusal,
        ["lldp", "table"] => ports::lldp(&all),
        ["interfaces", "status"] => ports::status(&all),
        ["interfaces", "flap"] if settings(call).release >= 202_411 => ports::flaps(&all),
        ["pfc", "priority"] => ports::lossless(&all),
        ["pfcwd", "stats"] => counters::watchdog(&all),
        ["interfaces", "counters", "fec-histogram", name] => {
            return of_one(name, counters::histogram);
        }
        ["interfaces", "transceiver", "eeprom", "--dom", name] => {
            return of_one(name, transceiver::eeprom);
        }
        _ => return no_such_command(),
    })
}

fn version() -> String {
    format!(
        "\n{DESCRIPTION}\nDistribution: Debian 12.11\nKernel: 6.1.0-29-2-amd64\n\n\
         Platform: x86_64-nvidia_sn5600-r0\nHwSKU: ACS-SN5600\nASIC: mellanox\nASIC Count: 1\n\n"
    )
}

fn counterpoll(call: &Call, args: &[&str]) -> Answer {
    if args != ["show"] {
        return Answer::default().with_effect(Effect::Setting);
    }
    let settings = settings(call);
    let rows = [
        ("QUEUE_STAT", settings.queue_poll_s, settings.queue_poll),
        ("PORT_STAT", settings.port_poll_s, true),
        ("QUEUE_WATERMARK_STAT", counters::WATERMARK_POLL_S, true),
        ("PG_DROP_STAT", settings.queue_poll_s, true),
        ("WRED_ECN_QUEUE_STAT", settings.queue_poll_s, settings.ecn_poll),
    ];
    let rows = rows.map(|(group, period_s, on)| {
        cells![group, period_s * 1000.0, if on { "enable" } else { "disable" }]
    });
    Answer::success(table(Align::Left, cells!["Type", "Interval (in ms)", "Status"], rows))
}

macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
use cells;

#[derive(Clone, Copy)]
enum Align {
    Left,
    Right,
}

/// As Python's `tabulate` draws it.
fn table(align: Align, header: Vec<String>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut rows: Vec<Vec<String>> = rows.into_iter().collect();
    let width = |(column, heading): (usize, &String)| {
        rows.iter().map(|row| row[column].len()).fold(heading.len() + 2, usize::max)
    };
    let widths: Vec<usize> = header.iter().enumerate().map(width).collect();
    rows.splice(..0, [header, widths.iter().map(|width| "-".repeat(*width)).collect()]);
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| match align {
            Align::Left => format!("{cell:<width$}"),
            Align::Right => format!("{cell:>width$}"),
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

fn usage(script: &str, args: &[&str]) -> Answer {
    Answer::failure(2, &format!("{script}: error: unrecognized arguments: {}", args.join(" ")))
}
