//! Something that was not measured, why, and how to get it.

use std::fmt::Display;

use runbooks::Runbooks;

#[derive(Debug, Clone, PartialEq)]
pub struct Gap {
    pub kind: GapKind,
    pub device: String,
    pub ports: Vec<String>,
    pub what: String,
    pub why: String,
    pub how: String,
    pub commands: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapKind {
    Unreachable,
    UnknownPlatform,
    UnsafeName,
    UnknownPort,
    TimedOut,
    NotPermitted,
    ToolMissing,
    Unreadable,
    NotRun,
    OutOfReach,
    UnknownFarEnd,
    UnreadPath,
    Reset,
    Saturated,
    NotRefreshed,
    WrongClock,
    ReadOnce,
    Idle,
    NotOffered,
}

impl GapKind {
    pub fn is_of_the_whole_device(self) -> bool {
        matches!(self, Self::Unreachable | Self::UnknownPlatform)
    }
}

impl Gap {
    /// A gap worded by the phrases `KEY-what`, `KEY-why` and `KEY-how` of the section `gap`.
    pub fn worded(
        kind: GapKind,
        device: &str,
        key: &str,
        figures: &[(&str, &dyn Display)],
        runbooks: &Runbooks,
    ) -> Self {
        let figures = [figures, &[("device", &device)]].concat();
        let [what, why, how] =
            ["what", "why", "how"].map(|part| runbooks.say(&format!("gap.{key}-{part}"), &figures));
        let (device, (ports, commands)) = (device.to_owned(), Default::default());
        Self { kind, device, ports, what, why, how, commands }
    }

    pub fn on(mut self, port: &str) -> Self {
        self.ports.push(port.to_owned());
        self
    }

    /// Adds it to the list, as one entry with any that differs only in its port.
    pub fn join(self, gaps: &mut Vec<Self>) {
        let alike = |known: &&mut Self| {
            (known.kind, &known.device, &known.what) == (self.kind, &self.device, &self.what)
        };
        let Some(known) = gaps.iter_mut().rfind(alike) else { return gaps.push(self) };
        for (list, additions) in
            [(&mut known.ports, self.ports), (&mut known.commands, self.commands)]
        {
            for addition in additions {
                if !list.contains(&addition) {
                    list.push(addition);
                }
            }
        }
    }
}
