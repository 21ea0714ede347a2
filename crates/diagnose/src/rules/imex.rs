//! IMEX lets a rack's trays share GPU memory. Any one tray reports on them all.

use fabric_doctor_parsers::Value;

use super::prelude::*;

struct Domain<'a> {
    host: Unit<'a>,
    own: Option<u16>,
}

impl<'a> Domain<'a> {
    fn of(host: Unit<'a>) -> Option<Self> {
        let own = host.end.port.facts.value(Metric::ImexOwnNode).and_then(Value::as_count);
        let domain = Self { host, own: own.and_then(|own| own.try_into().ok()) };
        (!domain.all(Metric::ImexNode).is_empty()).then_some(domain)
    }

    fn all(&self, metric: Metric) -> Vec<(u16, String)> {
        self.host
            .end
            .values(metric)
            .into_iter()
            .map(|(node, value)| (node, value.to_string()))
            .collect()
    }

    fn of_node(&self, metric: Metric, node: u16) -> Option<String> {
        self.host.end.values(metric).get(&node).map(ToString::to_string)
    }

    fn names(&self, nodes: &[(u16, String)]) -> String {
        let known = self.host.end.values(Metric::ImexNode);
        let name = |(node, _): &(u16, String)| {
            known.get(node).map_or_else(|| format!("node {node}"), ToString::to_string)
        };
        basics::first_of(&nodes.iter().map(name).collect::<Vec<_>>(), 4)
    }

    /// Fills `{nodes}`, `{kind}` and `{versions}`.
    fn mismatch(&self, odd: &[(u16, String)]) -> Option<Outcome> {
        let (node, kind) = odd.first()?;
        let own = self.of_node(Metric::ImexVersion, *node);
        let other = self
            .all(Metric::ImexVersion)
            .into_iter()
            .find(|(_, version)| Some(version) != own.as_ref());
        let versions = own
            .zip(other)
            .map(|(own, (_, other))| format!(" It runs {own}, and they run {other}."));
        let outcome = Outcome::clear(Measure::holds(
            Metric::ImexMismatch,
            false,
            format!("its {kind} differs"),
        ));
        Some(
            outcome
                .with("nodes", self.names(odd))
                .with("kind", kind)
                .with("versions", versions.unwrap_or_default()),
        )
    }
}

fn agrees() -> Outcome {
    Outcome::clear(Measure::holds(Metric::ImexMismatch, true, "no mismatch"))
}

/// The tray that was asked is the odd one. So is another that a paste names, since it cannot be asked.
pub(super) fn imex_mismatch(host: Unit<'_>) -> Option<Outcome> {
    let domain = Domain::of(host)?;
    let mut odd = domain.all(Metric::ImexMismatch);
    odd.sort_by_key(|(node, _)| Some(*node) != domain.own);
    let is_own = odd.first().is_some_and(|(node, _)| Some(*node) == domain.own);
    let is_alone = host.host.fabric.evidence.named_hosts().count() <= 1
        && !host.host.fabric.evidence.coverage.is_brief();
    Some(match domain.mismatch(&odd) {
        Some(outcome) if is_own => outcome.fault(Reason::Alone),
        Some(outcome) if is_alone => Outcome {
            host: domain.of_node(Metric::ImexNode, odd[0].0),
            ..outcome.fault(Reason::Alone)
        }
        .at_most(Confidence::Medium),
        _ => agrees(),
    })
}

/// What it says of the other trays.
pub(super) fn imex_peers(host: Unit<'_>) -> Option<Outcome> {
    let domain = Domain::of(host)?;
    if let Some(outcome) = domain.mismatch(&domain.all(Metric::ImexMismatch)) {
        return Some(outcome.doubt(Reason::Elsewhere));
    }
    let mut absent = domain.all(Metric::ImexNodeState);
    absent.retain(|(_, state)| state != "ready");
    let state = host.end.text(Metric::ImexDomain).unwrap_or("of an unknown state");
    let is_whole = absent.is_empty() && !["degraded", "down"].contains(&state);
    let outcome = Outcome::clear(Measure::holds(Metric::ImexDomain, is_whole, state));
    let nodes =
        if absent.is_empty() { "some connections".to_owned() } else { domain.names(&absent) };
    Some(match () {
        () if is_whole => outcome,
        // A tray's daemon often starts with its job.
        () if host.host.has_symptom => outcome.with("nodes", nodes).doubt(Reason::Degraded),
        () => outcome.with("nodes", nodes).note(Reason::Degraded),
    })
}
