//! Plots what a rail sent and received while its byte counters were sampled.

use diagnose::window::bursts::Step;
use diagnose::{EndSummary, sampled_steps};
use evidence::Stage;
use record::{Record, Round, link_named};
use serde::Serialize;

use super::chart::{BOTTOM, LEFT, RIGHT, TOP};

const MOST_PLOTS: usize = 4;

#[derive(Serialize)]
pub(super) struct Plot {
    title: String,
    caption: String,
    /// The points of each line, sent first.
    lines: [String; 2],
    ticks: Vec<(f64, String)>,
    labels: Vec<(f64, String)>,
}

/// The rail that the verdict names, or else the slowest few. A retest's come beside them.
pub(super) fn of(record: &Record) -> Vec<Plot> {
    let Some(diagnosis) = record.latest_diagnosis() else { return Vec::new() };
    let named =
        link_named(&record.verdict, &record.links).filter(|link| link.near.bursts.is_some());
    let links = diagnosis.assessment.links.iter().map(|link| &link.near);
    let mut rails: Vec<&EndSummary> =
        links.filter(|rail| named.is_none_or(|link| link.near.place() == rail.place())).collect();
    let rate =
        |rail: &EndSummary| rail.bursts.and_then(|it| it.tx.or(it.rx)).map_or(2.0, |it| it.rate.0);
    rails.sort_by(|a, b| rate(a).total_cmp(&rate(b)));
    let plots = rails.into_iter().flat_map(|rail| {
        let again = record.latest_retest().and_then(|(_, retest)| {
            let mut rails = retest.assessment.links.iter().map(|link| &link.near);
            plot(retest, rails.find(|same| same.place() == rail.place())?, ", after the change")
        });
        plot(diagnosis, rail, "").into_iter().chain(again)
    });
    plots.take(MOST_PLOTS).collect()
}

fn plot(round: &Round, rail: &EndSummary, when: &str) -> Option<Plot> {
    let (bursts, rdma) = (rail.bursts?, rail.rdma_device.as_deref()?);
    let samples =
        round.captures().find(|it| it.stage == Stage::During && it.device == rail.device)?;
    let (doing, seen) =
        bursts.tx.map(|it| ("sending", it)).or(bursts.rx.map(|it| ("receiving", it)))?;
    let x = |time_s: f64| LEFT + (RIGHT - LEFT) * time_s / bursts.sampled.0;
    let y = |share: f64| BOTTOM - (BOTTOM - TOP) * share.min(1.05);
    let level = |step: &Step| {
        let (from, to, y) = (x(step.start.0), x(step.start.0 + step.length.0), y(step.rate.0));
        format!("{from:.1},{y:.1} {to:.1},{y:.1} ")
    };
    let at_least = if seen.resolved { "" } else { "at least " };
    let period = seen.period.map(|it| format!(", in a burst every {it}")).unwrap_or_default();
    let quarters = || [0.0, 0.25, 0.5, 0.75, 1.0].into_iter();
    Some(Plot {
        title: format!("Bursts at {}{when}", rail.place()),
        caption: format!("While {doing}, it runs at {at_least}{} of its speed{period}.", seen.rate),
        lines: sampled_steps(&samples.stdout, &[rdma], rail.speed_gbps?)
            .map(|it| it.iter().map(level).collect()),
        ticks: quarters().map(|share| (y(share), format!("{}%", share * 100.0))).collect(),
        labels: quarters()
            .take(4)
            .map(|it| it * bursts.sampled.0)
            .map(|it| (x(it).round(), format!("{it:.1} s")))
            .collect(),
    })
}
