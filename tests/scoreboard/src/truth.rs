//! The label of a scenario, from the harm that the lab's physics gives. No rule's limit enters it.

use fabric_doctor_lab::Harm;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Signal,
    Congestion,
    Configuration,
    Host,
}

/// By the share of goodput lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Band {
    /// Under one part in a million.
    Harmless,
    /// Under 1%.
    Slight,
    /// Under 5%. Any time down is at least this, since it stalls every rank.
    Mild,
    /// Under 25%.
    Moderate,
    Severe,
}

impl Band {
    pub fn of(harm: Harm) -> Self {
        match harm.lost_goodput.max(harm.down_share) {
            0.25.. => Self::Severe,
            0.05.. => Self::Moderate,
            0.01.. => Self::Mild,
            _ if harm.down_share > 0.0 => Self::Mild,
            1e-6.. => Self::Slight,
            _ => Self::Harmless,
        }
    }
}

/// A planted defect.
#[derive(Debug, Clone)]
pub struct Cause {
    pub name: &'static str,
    pub classes: &'static [Class],
    /// The RDMA device at the link's host end, or the part of the host.
    pub port: String,
    /// It leaves every link clean, so that elimination rightly ends at the host.
    pub is_behind_the_nic: bool,
    pub harm: Harm,
    /// The ends and tools that can be read, in this window and at this load, show it.
    pub shown: bool,
}

impl Cause {
    pub fn band(&self) -> Band {
        Band::of(self.harm)
    }
}

#[derive(Debug, Clone)]
pub struct Truth {
    pub causes: Vec<Cause>,
    pub traps: Vec<&'static str>,
    /// What the traps alone cost.
    pub background: Band,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// No defect, and no harm.
    Healthy,
    /// A defect or a trap that costs under 1%. Neither a fault nor a pass is wrong.
    Grey,
    /// Harmed, and the evidence shows the cause.
    Shown,
    /// Harmed, and the evidence cannot show the cause.
    Hidden,
}

impl Truth {
    /// The cause that the scenario is filed under: a harmful one that shows, then the most harmful.
    pub fn main_cause(&self) -> Option<&Cause> {
        self.causes.iter().max_by_key(|it| (it.shown && it.band() >= Band::Mild, it.band()))
    }

    pub fn band(&self) -> Band {
        self.main_cause().map_or(self.background, Cause::band)
    }

    pub fn group(&self) -> Group {
        match self.main_cause() {
            None if self.background == Band::Harmless => Group::Healthy,
            Some(cause) if cause.band() >= Band::Mild && cause.shown => Group::Shown,
            Some(cause) if cause.band() >= Band::Mild => Group::Hidden,
            _ => Group::Grey,
        }
    }

    /// The causes that a verdict may name. A harmless one that shows is right too, but not ahead of
    /// a harmful one that shows.
    pub fn real_causes(&self) -> impl Iterator<Item = &Cause> {
        let least = self.band().min(Band::Slight);
        let is_hidden = self.group() == Group::Hidden;
        self.causes.iter().filter(move |cause| cause.band() >= least || is_hidden && cause.shown)
    }
}
