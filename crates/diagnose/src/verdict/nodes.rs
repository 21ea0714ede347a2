//! A qualification's verdict, where no kept host shows a fault: that of its worst node.

use std::fmt::Display;

use evidence::BriefFinding;

use super::{Decision, Location, Signature, Verdict};
use crate::{Confidence, Fitness, Node};

impl Decision<'_, '_> {
    pub(super) fn of_the_worst(
        &self,
        node: &Node,
        sign: Option<&BriefFinding>,
        all: usize,
    ) -> Verdict {
        let (signature, confidence, key) = match (node.fitness, sign) {
            (Fitness::Fit, _) => (Signature::NoFaultFound, Confidence::High, "fit"),
            (Fitness::Unfit, Some(sign)) => (sign.hypothesis.into(), Confidence::Medium, "unfit"),
            _ => (Signature::Inconclusive, Confidence::Low, "unproven"),
        };
        let (nodes, which) = match all {
            1 => (format!("{} is", node.host), "it"),
            _ => (format!("All {all} nodes are"), "them"),
        };
        let why = format!("{}.", node.why.trim_end_matches('.'));
        let figures: [(&str, &dyn Display); 4] =
            [("host", &node.host), ("why", &why), ("nodes", &nodes), ("which", &which)];
        let verdict = self.worded(signature, confidence, key, None, &figures);
        let link = sign.map(|it| &it.link).filter(|it| self.fabric.link(it).is_some());
        Verdict {
            location: Location {
                device: Some(node.host.clone())
                    .filter(|_| node.fitness != Fitness::Fit || all == 1),
                port: link.map(|it| it.port.clone()),
                ..Location::default()
            },
            next: node.next.clone().unwrap_or(verdict.next),
            ..verdict
        }
    }
}
