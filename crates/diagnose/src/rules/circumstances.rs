//! Findings that sound hosts show too.

use runbooks::{Hypothesis, RuleId};

use crate::view::subject::Fabric;
use crate::{Confidence, Finding, Severity, Status, hypotheses};

/// A busy host or a BIOS setting is a fault only as the best account of a symptom. It yields to
/// any other fault and, unless something bears it out, to a fabric that is not known to be clean.
pub(super) fn weigh<'a>(findings: &mut [Finding], fabric: &'a Fabric<'a>) {
    let is_circumstantial = |finding: &Finding| {
        fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.circumstantial)
    };
    // What the ranks did is the symptom, and no rival.
    let (candidates, others): (Vec<_>, Vec<_>) = findings
        .iter_mut()
        .filter(|it| !super::job::is_of_ranks(it, fabric))
        .partition(|it| it.is_fault() && is_circumstantial(it));
    if candidates.is_empty() {
        return;
    }
    let has_no_other_cause = !others.iter().any(|it| it.is_fault() || it.fault_on_control);
    let is_unexplained = fabric.has_symptom() && has_no_other_cause;
    // A rail that runs far under its speed is a symptom too, of what lies on that rail.
    let slow = others.iter().filter(|it| it.rule == RuleId::SlowBursts && has_no_other_cause);
    let slow: Vec<_> = slow.map(|finding| finding.link.clone()).collect();
    let is_in_doubt = others
        .iter()
        .any(|finding| finding.settled_by.is_some() && finding.hypothesis != Hypothesis::Host);
    let is_all_that_is_left = is_unexplained && !is_in_doubt && is_clean(fabric);
    let retest_of = fabric.evidence.question.retest_of.as_ref();
    for finding in candidates {
        let has_a_symptom = is_unexplained
            || slow.contains(&finding.link)
            || has_no_other_cause && starves_alone(finding, fabric);
        let is_likely =
            is_all_that_is_left || has_a_symptom && finding.confidence > Confidence::Low;
        // In a retest the symptom may be gone, so only what was blamed for it can still be at fault.
        let stands = retest_of.map_or(is_likely, |rules| rules.contains(&finding.rule));
        if !stands {
            finding.severity = Severity::Warning;
        }
    }
}

/// A checkpoint keeps every host's GPUs waiting. Where only a few hosts' wait, the job waits for those.
fn starves_alone(finding: &Finding, fabric: &Fabric<'_>) -> bool {
    let pressures = [RuleId::IoPressure, RuleId::MemoryPressure, RuleId::CpuPressure];
    let Some(survey) = fabric.evidence.survey().filter(|_| pressures.contains(&finding.rule))
    else {
        return false;
    };
    let read = || survey.hosts().filter(|host| host.unread.is_none());
    let alike = read().filter(|host| host.signs.iter().any(|sign| sign.rule == finding.rule));
    alike.count().max(1) * 4 <= read().count()
}

/// Lost packets and CNPs show at the host whichever hop causes them, so an unread switch is no bar.
fn is_clean<'a>(fabric: &'a Fabric<'a>) -> bool {
    fabric.subjects().filter(|subject| subject.is_near()).all(|near| {
        let is_settled = |(hypothesis, judgement): (Hypothesis, crate::Judgement)| {
            let is_seen_end_to_end = near.end.is_host() && hypothesis != Hypothesis::Congestion;
            hypothesis == Hypothesis::Host
                || is_seen_end_to_end
                || judgement.status == Status::RuledOut
        };
        hypotheses::of_link(near, &[]).into_iter().all(is_settled)
            && (!near.end.is_host()
                || matches!(hypotheses::end_to_end_sign(near), crate::hypotheses::EndToEnd::Quiet))
    })
}
