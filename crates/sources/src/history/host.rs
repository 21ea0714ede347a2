//! One host's samples with those of its switch ports, and the window of them that is judged.

use diagnose::{Assessment, Finding};
use evidence::{Evidence, Gap, GapKind, Ledger};
use fabric_doctor_parsers::Metric;
use runbooks::{Runbooks, WantedSign};

use super::scrapes::{self, Choice};
use super::series::{Span, time};
use super::track::Track;
use crate::judge::assess;

#[derive(Default)]
pub(super) struct HostSamples {
    pub name: String,
    /// The host first, then its switches.
    pub devices: Vec<(String, Vec<Track>)>,
    pub gaps: Vec<Gap>,
}

pub(super) fn is_given(
    sign: &WantedSign,
    family: fabric_doctor_parsers::Family,
    metric: Metric,
) -> bool {
    sign.any_of.contains(&metric) && sign.family.is_none_or(|wanted| wanted == family)
}

impl HostSamples {
    pub fn tracks(&self) -> impl Iterator<Item = &Track> {
        self.devices.iter().flat_map(|(_, tracks)| tracks)
    }

    pub fn has_any_in(&self, window: Span) -> bool {
        let is_near = |at| (window.from - super::directory::FEW_SCRAPES..=window.to).contains(&at);
        self.tracks().any(|track| !track.is_sparse && track.points.iter().any(|it| is_near(it.at)))
    }

    /// The signs that nothing recorded for this host, or the lack of any sample.
    pub fn lacks(&self, window: Span, runbooks: &Runbooks) -> Vec<Gap> {
        if !self.has_any_in(window) {
            let [from, to] = [window.from, window.to].map(|at| time(at).format("%F %T UTC"));
            return vec![Gap::worded(
                GapKind::Unreachable,
                &self.name,
                "no-series",
                &[("from", &from), ("to", &to)],
                runbooks,
            )];
        }
        let layers: Vec<_> = self
            .tracks()
            .filter(|it| it.is(Metric::LinkLayer))
            .filter_map(|it| it.value(it.first()))
            .collect();
        let applies = |sign: &&WantedSign| {
            sign.layer.as_deref().is_none_or(|layer| {
                layers.iter().any(|it| it.as_text() == Some(layer))
                    || layers.is_empty() && layer == "ethernet"
            })
        };
        let is_missing = |sign: &&WantedSign| {
            !self.tracks().any(|it| is_given(sign, it.key.family, it.key.metric))
        };
        let gap = |sign: &WantedSign| {
            Gap::worded(
                GapKind::NotOffered,
                &self.name,
                "unrecorded",
                &[("what", &sign.what), ("how", &sign.how)],
                runbooks,
            )
        };
        let mut gaps: Vec<Gap> =
            runbooks.exporters().sign.iter().filter(applies).filter(is_missing).map(gap).collect();
        gaps.sort_by(|a, b| a.what.cmp(&b.what));
        gaps
    }

    pub fn enter(&self, ledger: &mut Ledger, choice: Choice) {
        ledger.add_unsampled(self.gaps.iter().cloned());
        for (device, tracks) in &self.devices {
            for scrape in scrapes::choose(tracks, choice) {
                let capture = scrape.capture(device, choice.is_for_a_record);
                if choice.is_for_a_record {
                    ledger.add(capture);
                } else {
                    ledger.add_read(capture, Ok((scrape.family.format(), scrape.readings)));
                }
            }
        }
    }

    /// The whole window, unless that shows no fault and one of its episodes does.
    pub fn judge(
        &self,
        blank: &Evidence,
        whole: Choice,
        runbooks: &Runbooks,
    ) -> (Span, Ledger, Assessment) {
        let judge = |window| {
            let mut ledger = Ledger::new(blank.clone());
            self.enter(&mut ledger, Choice { window, is_for_a_record: false, ..whole });
            let assessment = assess(&ledger, runbooks);
            (window, ledger, assessment)
        };
        let has_a_fault = |(.., it): &(_, _, Assessment)| {
            it.findings.iter().any(|it: &Finding| it.is_fault() && it.ranks.is_empty())
        };
        let judged = judge(whole.window);
        if has_a_fault(&judged) {
            return judged;
        }
        scrapes::episodes(self.tracks(), whole)
            .into_iter()
            .map(judge)
            .find(has_a_fault)
            .unwrap_or(judged)
    }
}
