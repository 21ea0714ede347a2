//! The share of its time that a finding costs a job which waits for its collectives.

use std::fmt::{self, Display};

use basics::Share;
use runbooks::Runbooks;

#[derive(Debug, Clone, PartialEq)]
pub struct Cost {
    pub range: Option<CostRange>,
    pub basis: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CostRange {
    pub least: Share,
    pub most: Share,
}

impl Cost {
    pub(crate) fn between(
        [least, most]: [f64; 2],
        basis: &str,
        figures: &[(&str, &dyn Display)],
        runbooks: &Runbooks,
    ) -> Self {
        let [least, most] = [least.min(most), most].map(|share| Share(share.clamp(0.0, 1.0)));
        let basis = runbooks.say(&format!("cost.{basis}"), figures);
        Self { range: Some(CostRange { least, most }), basis }
    }

    pub(crate) fn unknown(why: &str, runbooks: &Runbooks) -> Self {
        Self { range: None, basis: runbooks.say(&format!("cost.{why}"), &[]) }
    }

    /// The middle of the range, by which findings are ranked.
    pub(crate) fn likely(&self) -> Option<f64> {
        self.range.map(|range| range.least.0.midpoint(range.most.0))
    }
}

impl Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(CostRange { least, most }) = self.range else {
            return write!(f, "cannot be estimated: {}", self.basis);
        };
        match [least, most].map(|share| share.to_string()) {
            _ if most.0 == 0.0 => write!(f, "nothing: {}", self.basis),
            [least, most] if least == most => write!(f, "{most} of the job's time: {}", self.basis),
            [least, most] if least == "0%" || least.starts_with("under") => {
                write!(
                    f,
                    "up to {} of the job's time: {}",
                    most.trim_start_matches("under "),
                    self.basis
                )
            }
            [least, most] => write!(f, "{least} to {most} of the job's time: {}", self.basis),
        }
    }
}
