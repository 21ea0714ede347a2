//! Applies the rules for links to both ends of each, and names the signs that none of them weighed.

use super::{Applied, RULES, Rule, Scope};
use crate::diagnose::end::End;
use crate::diagnose::signs::{self, Signs, Weighing};
use crate::diagnose::subject::{Fabric, MeasuredLink};
use crate::diagnose::{Check, Finding};
use crate::runbook::RulePage;
use crate::topology::Part;

type Pages<'a> = [(&'a Rule, String, &'a RulePage)];

pub(super) fn apply<'a>(fabric: &'a Fabric<'a>) -> Applied {
    let page = |rule: &'a Rule| Some((rule, rule.id(), fabric.runbooks.rules.get(&rule.id())?));
    let pages: Vec<_> = RULES.iter().filter_map(page).collect();
    let mut all = Applied::default();
    for applied in fabric.links.iter().map(|link| to_one(link, &pages, fabric)) {
        all.findings.extend(applied.findings);
        all.checks.extend(applied.checks);
        all.harmless.extend(applied.harmless);
    }
    all
}

fn to_one<'a>(link: &'a MeasuredLink<'a>, pages: &Pages<'_>, fabric: &'a Fabric<'a>) -> Applied {
    let Applied { mut findings, mut checks, mut harmless } = Applied::default();
    let sides = link.sides(fabric).filter(|_| link.link.part != Part::Baseline);
    let sides: Vec<_> = sides.map(|side| (side, &side.end.place)).collect();
    let mut signs: Vec<Signs<'_>> = sides.iter().map(|(side, _)| Signs::at(side.end)).collect();
    for (rule, id, page) in pages {
        let in_scope = if rule.scope == Scope::End { sides.len() } else { 1 };
        for (own, (subject, place)) in sides.iter().enumerate().take(in_scope) {
            fabric.trail.clear();
            let Some(mut outcome) = (rule.check)(*subject) else { continue };
            let [here, far] = [&mut outcome.weighed, &mut outcome.weighed_far].map(std::mem::take);
            let measure = outcome.measure.clone();
            let finding = Finding::word(id, page, outcome, *subject);
            let by = Weighing { rule: id, measure: &measure, finding: finding.as_ref() };
            for (end, signs) in signs.iter_mut().enumerate() {
                signs.weigh(if end == own { &here } else { &far }, &by, fabric.runbooks);
                if end == own || rule.scope == Scope::Link {
                    signs.weigh(rule.weighs, &by, fabric.runbooks);
                }
            }
            findings.extend(finding);
            checks.push(Check { rule: id.clone(), place: (*place).clone(), measure });
        }
    }
    // A control is not in question, and a link that is down leaves every hypothesis open.
    let is_judged =
        link.link.part != Part::Control && !link.near_side(fabric).both_ends().any(End::is_down);
    for ((subject, _), signs) in sides.iter().zip(&signs).filter(|_| is_judged) {
        fabric.trail.clear();
        let is_open = |open| findings.iter().any(|it| it.hypothesis == open && it.is_trouble());
        let doubts = signs.unexplained(is_open).filter_map(|(hypothesis, outcome)| {
            let page = fabric.runbooks.rules.get(signs::UNEXPLAINED)?;
            Some(Finding {
                hypothesis,
                ..Finding::word(signs::UNEXPLAINED, page, outcome, *subject)?
            })
        });
        let doubts: Vec<Finding> = doubts.collect();
        findings.extend(doubts);
        harmless.extend(signs.harmless());
    }
    Applied { findings, checks, harmless }
}
