//! Which readings are signs of trouble. An all-clear has to account for each one that was read.

use crate::Value;

/// Where the trouble would lie.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Signal,
    Congestion,
    Configuration,
    Host,
}

/// A counter is a sign when it rises, and a state or an event when it has a bad value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sign {
    pub area: Area,
    /// The values, as printed, that are no trouble.
    pub good: &'static [&'static str],
}

impl Sign {
    pub fn is_bad(self, value: &Value) -> bool {
        !self.good.contains(&value.to_string().as_str())
    }
}

/// Traffic, names, settings, normal repair, and levels that only a limit can judge.
pub(crate) const PLAIN: Option<Sign> = None;

pub(crate) const fn sign(area: Area) -> Option<Sign> {
    unless(area, &[])
}

#[expect(clippy::unnecessary_wraps, reason = "it stands in one column with `PLAIN`")]
pub(crate) const fn unless(area: Area, good: &'static [&'static str]) -> Option<Sign> {
    Some(Sign { area, good })
}
