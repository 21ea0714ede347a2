//! What a retest that cannot tell would need.

use std::collections::BTreeSet;

use basics::units::{Seconds, Share};
use evidence::Place;

use super::say;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Needs {
    /// The least share of the line rate.
    pub load: Option<Share>,
    pub window: Option<Seconds>,
    /// In place of that window: how much longer the flap counter must stand still.
    pub wait: Option<Seconds>,
    pub benchmark: bool,
    /// A host's part can be judged only while the job runs, or from its new logs.
    pub job: bool,
    /// A link that is down counts no errors, which shows nothing mended.
    pub link: bool,
    /// The ports where a criterion could not be measured.
    pub readings: Vec<Place>,
    pub also: BTreeSet<RetestNeed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum RetestNeed {
    /// The port or GPU is gone, though another may have its name.
    SameHardware,
    /// The link runs slower than it did.
    FullSpeed,
    /// Something that shows which hardware a name stands for.
    Identity,
    /// Two readings, both from after the fault.
    NewReadings,
    /// Those of a job that ran on the host in question.
    HostsLogs,
    /// A figure was outside its bound, or the link went down between retests.
    Steadier,
    /// The operator's load failed.
    SoundLoad,
    /// A new sign of trouble is unexplained.
    NoSign,
}

impl Needs {
    /// Something that was measured speaks against a fix, though it proves no fault.
    pub(super) fn show_trouble(&self) -> bool {
        let troubles = [
            RetestNeed::SameHardware,
            RetestNeed::FullSpeed,
            RetestNeed::Steadier,
            RetestNeed::NoSign,
        ];
        self.link || troubles.iter().any(|need| self.also.contains(need))
    }

    pub(super) fn in_words(&self) -> String {
        let places: Vec<String> = self.readings.iter().map(Place::to_string).collect();
        let time = self.window.map(Seconds::as_flag).map(|window| match self.wait {
            Some(wait) => say("needs-wait", &[("wait", &wait.as_flag()), ("window", &window)]),
            None => say("needs-window", &[("window", &window)]),
        });
        let also = self.also.iter().filter(|need| **need != RetestNeed::Steadier);
        let needs = [
            self.link.then(|| say("needs-link", &[])),
            (!places.is_empty()).then(|| say("needs-reading", &[("place", &places.join(" and "))])),
            self.load.map(|load| say("needs-load", &[("load", &load)])),
            self.job.then(|| say("needs-job", &[])),
            self.benchmark.then(|| say("needs-benchmark", &[])),
            time,
        ];
        let also = also.map(|need| say(&format!("needs-{need}"), &[]));
        let needs: Vec<String> = also.chain(needs.into_iter().flatten()).collect();
        if needs.is_empty() { say("needs-steadier", &[]) } else { needs.join(", and ") }
    }
}
