//! What a retest that cannot tell would need.

use basics::Seconds;
use evidence::Place;

use super::say;
use crate::comparison::{Needs, RetestNeed};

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
