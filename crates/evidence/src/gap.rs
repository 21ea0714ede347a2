//! Something that was not measured, why, and how to get it.

use std::fmt::Display;

use runbooks::Runbooks;

#[derive(Debug, Clone, PartialEq)]
pub struct Gap {
    pub kind: GapKind,
    pub device: String,
    /// Empty when the whole device is meant.
    pub ports: Vec<String>,
    pub what: String,
    pub why: String,
    pub how: String,
    /// The commands that would fill it.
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
    /// An in-band query has no way to its node.
    OutOfReach,
    UnknownFarEnd,
    /// Hops between the host and its peer were not read.
    UnreadPath,
    Reset,
    Saturated,
    NotRefreshed,
    /// The counters contradict the time that a paste or the operator gives.
    WrongClock,
    ReadOnce,
    Idle,
    /// The switch's OS does not give it.
    NotOffered,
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
        Self {
            kind,
            device: device.to_owned(),
            ports: Vec::new(),
            what,
            why,
            how,
            commands: Vec::new(),
        }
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
