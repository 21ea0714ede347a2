//! A GPU that was gone when the driver loaded leaves no complaint, only a shorter list.

use evidence::{Evidence, Place, Survey, SurveyedDevice};
use runbooks::Runbooks;

use crate::rules::prelude::*;
use crate::topology::{Device, gpu_count};

pub(crate) fn check(host: Unit<'_>) -> Option<Outcome> {
    let (fabric, device) = (host.host.fabric, host.end.device);
    let evidence = Some(fabric.evidence).filter(|it| it.question.qualify)?;
    let count = |device: &Device<'_>| gpu_count(device.entries.iter().copied());
    let own = count(device);
    let baseline = evidence
        .question
        .baseline_hosts
        .iter()
        .find_map(|it| Some((count(fabric.topology.device(it)?)?, it)));
    let of_the_fleet = || {
        let survey = evidence.survey()?;
        usual(survey, survey.hosts().find(|it| it.name == device.name)?)
    };
    device
        .entries
        .iter()
        .filter(|it| gpu_count([**it].into_iter()).is_some())
        .for_each(|it| _ = host.end.cite(*it));
    if let Some(planned) = evidence.inventory.expect.gpus {
        return Some(against(own, planned, Reason::Planned));
    }
    if let Some((expected, other)) = baseline.or_else(of_the_fleet) {
        return Some(against(own, expected, Reason::Fewer).with("other", other));
    }
    let (own, rails) = (own?, device.roll.as_ref()?.up);
    let outcome = measured(own, rails);
    Some(if own + 1 == rails && own > 2 && own % 2 == 1 {
        outcome.doubt(Reason::Uneven)
    } else {
        measured(own, own)
    })
}

pub(crate) fn in_the_fleet(
    survey: &Survey,
    evidence: &Evidence,
    _: &Runbooks,
) -> Vec<(Place, Outcome)> {
    let question = &evidence.question;
    let has_no_other_standard =
        evidence.inventory.expect.gpus.is_none() && question.baseline_hosts.is_empty();
    let hosts = survey
        .hosts()
        .filter(|it| question.qualify && has_no_other_standard && it.unread.is_none());
    let most = hosts.clone().filter_map(|it| it.gpus).max();
    let short = hosts.filter(|it| it.gpus < most).filter_map(|host| {
        let (expected, other) = usual(survey, host)?;
        let place = Place { device: host.name.clone(), port: crate::HostPart::whole().name };
        Some((place, against(host.gpus, expected, Reason::Fewer).with("other", other)))
    });
    short.collect()
}

/// What most of the other hosts with as many rails have, and one of them.
fn usual<'s>(survey: &'s Survey, host: &SurveyedDevice) -> Option<(usize, &'s String)> {
    let mut alike =
        survey.hosts().filter(|it| it.name != host.name && it.ports.len() == host.ports.len());
    let counts: Vec<Option<usize>> = alike.clone().map(|it| it.gpus).collect();
    let count =
        majority(&counts).or_else(|| counts.first().copied().filter(|_| counts.len() == 1))??;
    Some((count, &alike.find(|it| it.gpus == Some(count))?.name))
}

fn measured(own: usize, expected: usize) -> Outcome {
    let measure =
        Measure::at_least("gpu.count", own as f64, basics::counted(own, "GPU"), expected as f64);
    Outcome::clear(measure).with("expected", expected)
}

/// Where none was read, the tool may be all that is missing.
fn against(own: Option<usize>, expected: usize, reason: Reason) -> Outcome {
    let outcome = measured(own.unwrap_or_default(), expected);
    match own {
        None if expected > 0 => outcome.doubt(reason),
        Some(own) if own < expected => outcome.fault(reason),
        _ => outcome,
    }
}
