//! Every command that can be sent, for `--dry-run`.

use record::wire;
use runbooks::When;
use serde::Serialize;

use super::Screen;
use super::layout::BOLD;

/// What one device could be sent.
#[derive(Debug, Serialize)]
pub struct DeviceCommands {
    /// None for the switches that only LLDP or the inventory will name.
    pub device: Option<String>,
    pub role: wire::Role,
    pub probes: Vec<String>,
    pub platforms: Vec<PlatformCommands>,
}

#[derive(Debug, Serialize)]
pub struct PlatformCommands {
    pub platform: String,
    pub title: String,
    pub commands: Vec<CommandLine>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct CommandLine {
    pub stage: When,
    pub command: String,
}

pub fn dry_run(screen: &mut Screen, devices: &[DeviceCommands], traffic: &[&str]) {
    screen.paragraph(
        "Nothing was sent. A device gets probes until one names its OS, then that OS's commands \
         alone, for each port in question. A fallback goes only when the command before it fails. \
         Braces stand for a name that the device will give.",
    );
    for device in devices {
        let name = device.device.as_deref().unwrap_or("Each switch at a far end");
        screen.blank();
        screen.styled(BOLD, name);
        for probe in &device.probes {
            screen.command("probe", std::slice::from_ref(probe));
        }
        for platform in &device.platforms {
            screen.blank();
            screen.styled(BOLD, &format!("{name}: {}", platform.title));
            for line in &platform.commands {
                screen.command(&line.stage.to_string(), std::slice::from_ref(&line.command));
            }
        }
    }
    if !traffic.is_empty() {
        screen.blank();
        screen.styled(BOLD, "Test traffic, between the named hosts alone");
    }
    for line in traffic {
        screen.command("traffic", &[(*line).to_owned()]);
    }
}
