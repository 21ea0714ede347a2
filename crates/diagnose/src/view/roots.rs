//! Finds the egresses where congestion begins, and which of them hold the job back.

use std::collections::BTreeSet;

use basics::Share;
use fabric_doctor_parsers::{Metric, Value};
use runbooks::LimitName;

use crate::topology::LinkRole;
use crate::view::flows::{Flow, FlowId, Flows};
use crate::view::subject::{Fabric, Subject};
use crate::view::traffic::Direction;

/// Two loads differ by more than the edges of their windows can make them.
pub(crate) const CLEARLY_MORE: f64 = 1.1;

/// What a switch's egress shows of a queue behind it, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Queue {
    /// It would have marked, and did not.
    Absent,
    Unseen,
    /// Its peak is deep, and may be older than the window.
    WasDeep,
    /// It marks, or is deep now.
    Stands,
    /// It drops, or marks heavily.
    Overflows,
}

impl Queue {
    pub fn at(egress: Subject<'_>) -> Self {
        let (end, marked) = (egress.end, egress.marked_share());
        let is_over = |value: f64, name| egress.limit(name).is_some_and(|it| value >= it.value);
        let dropped = [Metric::QueueDrops, Metric::QueueWredDrops].into_iter();
        let dropped = dropped.filter_map(|it| end.rise(it)).reduce(crate::window::Rise::plus);
        let drops = dropped.filter(|rise| is_over(rise.count.as_f64(), LimitName::Drops));
        let is_deep = |metric| {
            let by_queue = end.values(metric).into_values().chain(end.value(metric));
            by_queue.filter_map(Value::as_number).any(|it| is_over(it, LimitName::DeepQueueBytes))
        };
        let costly = drops.filter(|it| !egress.loses_little_to(*it, Direction::Tx));
        match () {
            () if !egress.is_loaded() => Self::Unseen,
            () if costly.is_some() || egress.reaches(marked, LimitName::MarkedShare) => {
                Self::Overflows
            }
            () if drops.is_some()
                || egress.reaches(marked, LimitName::QuietCnpShare)
                || is_deep(Metric::QueueOccupancyBytes) =>
            {
                Self::Stands
            }
            () if marked.is_some() && egress.has_ecn() == Some(true) => Self::Absent,
            () if is_deep(Metric::QueueWatermarkBytes) => Self::WasDeep,
            () => Self::Unseen,
        }
    }
}

/// The roots, as they are found.
#[derive(Debug, Default)]
pub(crate) struct Roots {
    pub all: BTreeSet<FlowId>,
    /// Those that the job waits for.
    pub of_the_job: BTreeSet<FlowId>,
    /// Links between switches that are busy enough to be the job's bottleneck, and show no queue.
    pub busy: BTreeSet<FlowId>,
}

pub(super) struct Search<'s> {
    pub flows: &'s Flows,
    pub fabric: &'s Fabric<'s>,
}

impl<'s> Search<'s> {
    fn is_as_full_as(&self, flow: &Flow, name: LimitName) -> bool {
        self.fullness(flow)
            .zip(self.fabric.limit_value(name))
            .is_some_and(|(own, least)| own.0 >= least)
    }

    fn fullness(&self, flow: &Flow) -> Option<Share> {
        Some(self.fabric.pace.while_communicating(flow.load?))
    }

    /// A bottleneck is nearly full. One between switches is fuller than the NICs that wait for it.
    fn may_be_a_bottleneck(&self, flow: &Flow) -> bool {
        let (pace, is_full) =
            (&self.fabric.pace, self.is_as_full_as(flow, LimitName::SaturatedLoad));
        let Some((busiest, load)) = pace.busiest.zip(flow.load) else { return is_full };
        let stands_out = load.0 >= busiest.0 * CLEARLY_MORE || (is_full && pace.is_measured);
        self.is_as_full_as(flow, LimitName::SustainedLoad) && (flow.to_host || stands_out)
    }

    fn free(&self, switch: &str) -> impl Iterator<Item = &'s Flow> + Clone + use<'s> {
        self.flows.leaving(switch).filter(|flow| !flow.from_host && !flow.is_blocked)
    }

    /// Those whose counters show a queue.
    fn queued_on(&self, switch: &str) -> Vec<&'s Flow> {
        let pauses_others = self.flows.entering(switch).any(|flow| flow.is_blocked);
        let is_explained = self.flows.leaving(switch).any(|flow| flow.held.is_some());
        let load = |flow: &Flow| flow.load.map_or(0.0, |load| load.0);
        let fullest = self.free(switch).map(load).fold(0.0, f64::max);
        // Senders that are told of marks wait for a queue that marks.
        let quiet = self.fabric.limit_value(LimitName::QuietCnpShare).map(Share);
        let marks =
            self.flows.entering(switch).filter(|it| it.is_blocked).all(|it| it.throttled > quiet);
        let has_a_queue = |flow: &Flow| {
            let makes_it_pause = pauses_others
                && !(marks && flow.marked == Some(Share(0.0)))
                && load(flow) * CLEARLY_MORE >= fullest
                && (!is_explained || self.is_as_full_as(flow, LimitName::SaturatedLoad));
            makes_it_pause
                || flow.queue >= Queue::Stands
                || (flow.queue == Queue::WasDeep && !flow.to_host && self.fabric.pace.is_measured)
        };
        let is_a_root = |flow: &&Flow| {
            flow.queue == Queue::Overflows || (self.may_be_a_bottleneck(flow) && has_a_queue(flow))
        };
        let mut roots: Vec<&Flow> = self.free(switch).filter(is_a_root).collect();
        // Something makes the switch pause, though it may be full only for moments.
        if roots.is_empty() && pauses_others && !is_explained {
            let marks = |flow: &&Flow| flow.marked.map_or(0.0, |share| share.0);
            let queued = self.free(switch).filter(|flow| flow.queue == Queue::Stands);
            roots.extend(queued.max_by(|a, b| marks(a).total_cmp(&marks(b))));
        }
        roots
    }

    /// Senders with a fixed window keep a queue that neither marks nor pauses. Only its load shows it.
    pub fn roots(&self) -> [BTreeSet<FlowId>; 2] {
        let (pace, switches) = (&self.fabric.pace, || self.flows.switches());
        let queued: Vec<&Flow> = switches().flat_map(|switch| self.queued_on(switch)).collect();
        let is_unexplained = pace.slowest.is_some() && queued.iter().all(|root| root.to_host);
        let others = switches().flat_map(|switch| self.free(switch)).filter(|flow| {
            is_unexplained
                && self.may_be_a_bottleneck(flow)
                && queued.iter().all(|it| it.id != flow.id)
        });
        let (full, busy): (Vec<&Flow>, Vec<&Flow>) =
            others.partition(|flow| self.is_as_full_as(flow, LimitName::SaturatedLoad));
        let is_crowded = |flow: &&Flow| {
            !flow.to_host
                || flow
                    .load
                    .zip(pace.busiest)
                    .is_some_and(|(own, most)| own.0 >= most.0 * CLEARLY_MORE)
        };
        let all: BTreeSet<_> =
            full.into_iter().filter(is_crowded).chain(queued).map(|it| it.id).collect();
        let busy = busy.into_iter().filter(|flow| !flow.to_host && flow.queue != Queue::Absent);
        [all, busy.map(|flow| flow.id).collect()]
    }

    /// Whether the job is slow, and this root is on its way.
    pub fn holds_the_job(&self, root: &'s Flow) -> bool {
        let (fabric, pace) = (self.fabric, &self.fabric.pace);
        let is_asked_about = |flow: &Flow| {
            let link = fabric.link(&flow.link);
            link.is_some_and(|link| link.link.part == LinkRole::Subject)
                || (flow.from_host && fabric.is_in_job(&flow.from.device) == Some(true))
                || (flow.to_host && fabric.is_in_job(&flow.to.device) == Some(true))
        };
        if is_asked_about(root) || fabric.subjects().all(|subject| !subject.end.is_host()) {
            return true;
        }
        let held: Vec<&Flow> = self.flows.upstream(root).into_iter().map(|it| it.0).collect();
        let serves_the_job =
            |switch: &str| self.flows.entering(switch).any(|it| it.from_host && is_asked_about(it));
        // A job whose traffic is light can wait behind a paused uplink, and never be paused itself.
        let blocks_its_uplink = held
            .iter()
            .any(|flow| flow.is_blocked && !flow.from_host && serves_the_job(&flow.from.device));
        let is_slow = pace.slowest.is_some() || (!pace.is_measured && fabric.has_symptom());
        let is_anothers_host = root.to_host && fabric.is_in_job(&root.to.device) == Some(false);
        // A queue that marks the job's packets would show at one of its NICs, if all were read.
        let would_show =
            root.marked.is_some_and(|share| share.0 > 0.0) && fabric.evidence.survey().is_some();
        let keeps_its_time =
            self.fullness(root).is_some_and(|own| own.0 <= CLEARLY_MORE * CLEARLY_MORE);
        !pace.is_at_speed
            && (held.iter().any(|flow| is_asked_about(flow))
                || (blocks_its_uplink && is_slow)
                || (!is_anothers_host && pace.meets_a_queue)
                || (!root.to_host && pace.slowest.is_some() && !would_show && keeps_its_time))
    }
}

impl Fabric<'_> {
    /// Every switch that the job's traffic can cross was read, and none holds a queue for it.
    pub fn path_is_clear(&self) -> bool {
        let (topology, flows) = (self.topology, &self.flows);
        let is_followed =
            |switch: &String| topology.followed.iter().any(|it| evidence::same_device(it, switch));
        let is_read = |switch: &String| {
            is_followed(switch) || topology.device(switch).is_some_and(|it| it.guid.is_some())
        };
        let mut leaves = self.job_links().into_iter().filter(|(_, port)| port.up != Some(false));
        let crossed =
            || flows.switches().flat_map(|it| flows.leaving(it)).filter(|it| !it.from_host);
        let is_own =
            |flow: &Flow| self.link(&flow.link).is_some_and(|it| it.link.part != LinkRole::Path);
        let is_quiet = |flow: &Flow| {
            flow.load.is_some()
                && (flow.to_host || is_read(&flow.to.device))
                && (flow.held.is_none() && flow.queue < Queue::Stands
                    || flow.to_host && self.is_in_job(&flow.to.device) == Some(false))
        };
        topology.beyond_reach.is_empty()
            && !self.pace.meets_a_queue
            && flows.found.of_the_job.is_empty()
            && flows.found.busy.is_empty()
            && leaves.all(|(_, port)| port.far.as_ref().is_some_and(|far| is_read(&far.device)))
            // A switch that shows only this host's links has not shown where its traffic goes.
            && crossed().any(|flow| !is_own(flow) || self.evidence.question.swept.len() > 1)
            && crossed().all(is_quiet)
    }
}
