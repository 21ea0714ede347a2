//! Boils one device's assessment down to what a sweep keeps of it.

use std::collections::BTreeMap;

use evidence::{
    BriefFinding, Gap, GapKind, Irrelevance, Ledger, Open, Place, PortLeftOut, Stage,
    SurveyedDevice, SurveyedPort,
};
use runbooks::{Hypothesis, Role, RuleId, Runbooks};

use crate::fleet::fitness::unproven;
use crate::topology::{LeftOut, LinkRole, gpu_count};
use crate::view::end::firmware_version;
use crate::{Assessment, EndSummary, Finding, LinkSummary, Severity, Status};

impl Assessment {
    /// What each rule measured at an end. The checks are gathered once, for all ends.
    pub fn figures(&self) -> impl Fn(&EndSummary) -> BTreeMap<String, f64> {
        let mut by_place: BTreeMap<&Place, Vec<_>> = BTreeMap::new();
        for check in self.checks.iter().filter(|it| it.measure.value.is_finite()) {
            by_place.entry(&check.place).or_default().push(&check.measure);
        }
        move |end| {
            let place = Place { device: end.device.clone(), port: end.port.clone() };
            let measures = by_place.get(&place).into_iter().flatten();
            measures.map(|it| (it.metric.clone(), it.value)).collect()
        }
    }

    /// The ledger holds the one device that its question names.
    pub fn survey(self, ledger: &Ledger, runbooks: &Runbooks) -> SurveyedDevice {
        let question = &ledger.evidence().question;
        let role = if question.host.is_some() { Role::Host } else { Role::Switch };
        let name = question.host.clone().or_else(|| question.switch.clone()).unwrap_or_default();
        let required: &[_] =
            if question.qualify { &Hypothesis::OF_THE_NETWORK } else { &Hypothesis::COUNTED };
        let figures_at = self.figures();
        let summarise = move |link: &LinkSummary| port(link, figures_at(&link.near), required);
        let links = self.links.iter().filter(|link| link.part != LinkRole::Baseline);
        let ports: Vec<SurveyedPort> = links.map(summarise).collect();
        let gpus = gpu_count(ledger.entries().filter(|it| it.capture.device == name));
        let unproven =
            question.qualify.then(|| unproven(&self, gpus.is_some(), ledger.evidence(), runbooks));
        let mut gaps = self.gaps;
        gaps.retain(|gap| gap.device == name && gap.kind != GapKind::Idle);
        let has_a_window = ledger.entries().any(|it| {
            it.capture.stage == Stage::After
                && it.capture.device == name
                && !it.readings().is_empty()
        });
        let is_unread = role == Role::Host && (ports.is_empty() || !has_a_window)
            || gaps.first().is_some_and(|gap| gap.kind.is_of_the_whole_device());
        if is_unread && gaps.is_empty() {
            gaps.push(Gap::worded(GapKind::UnknownPort, &name, "no-nic", &[], runbooks));
        }
        SurveyedDevice {
            unread: gaps.first().filter(|_| is_unread).map(|gap| gap.why.clone()),
            signs: self.findings.iter().filter_map(Finding::sign).collect(),
            left_out: self
                .left_out
                .into_iter()
                .filter(|it| it.place.device == name)
                .map(in_brief)
                .collect(),
            tray: self.trays.into_iter().find(|tray| tray.host == name),
            unproven: unproven.unwrap_or_default(),
            name,
            role,
            ports,
            gpus,
            gaps,
        }
    }
}

/// Only a spare port is ever looked for by its address.
fn in_brief(LeftOut { place, reason, pci_address, .. }: LeftOut) -> PortLeftOut {
    let pci_address = pci_address.filter(|_| reason == Irrelevance::Unused);
    PortLeftOut { port: place.port, reason, pci_address }
}

/// A link's near end, without the rules' figures.
pub fn survey_port(link: &LinkSummary) -> SurveyedPort {
    port(link, BTreeMap::new(), &Hypothesis::COUNTED)
}

fn port(
    link: &LinkSummary,
    readings: BTreeMap<String, f64>,
    required: &[Hypothesis],
) -> SurveyedPort {
    let (near, optic) = (&link.near, link.near.optic.as_ref());
    let with =
        |status| link.hypotheses.iter().filter(move |(_, judgement)| judgement.status == status);
    let open = with(Status::Undecided).filter(|(hypothesis, _)| required.contains(hypothesis));
    let open = open.filter(|_| near.role == Some(Role::Host));
    SurveyedPort {
        port: near.port.clone(),
        netdev: near.netdev.clone(),
        pci_address: near.pci_address.clone(),
        far: link.far.as_ref().map(EndSummary::place),
        plane: link.plane.clone(),
        layer: near.layer.clone(),
        model: near.model.clone(),
        firmware: near.firmware.as_deref().and_then(firmware_version).map(str::to_owned),
        up: near.up,
        speed_gbps: near.speed_gbps,
        fec: near.fec,
        mtu: near.mtu,
        part_number: optic.and_then(|optic| optic.part_number.clone()),
        serial: optic.and_then(|optic| optic.serial.clone()),
        raw_ber: near.raw_ber.filter(|ber| ber.0.is_finite()),
        ber_bound: near.ber_bound,
        rx_load: near.rx_load,
        tx_load: near.tx_load,
        paused: near.paused,
        throttled: near.throttled,
        marked: near.marked,
        bursts: near.bursts,
        data_priority: near.data_priority,
        least_light: near.weakest_lane(),
        temperature_c: near.temperature_c,
        flaps: near.flaps.clone(),
        ruled_out: with(Status::RuledOut).map(|(hypothesis, _)| *hypothesis).collect(),
        open: open
            .map(|(&hypothesis, it)| Open {
                hypothesis,
                why: it.evidence.clone(),
                next: it.next.clone(),
            })
            .collect(),
        readings,
    }
}

impl Finding {
    /// None for a note, or for a mere effect.
    pub(crate) fn sign(&self) -> Option<BriefFinding> {
        let rail =
            self.figures.get(crate::view::rails::RAIL).filter(|_| self.rule == RuleId::RailMissing);
        let is_unplugged = self.figures.contains_key(crate::view::rails::UNPLUGGED);
        let port = rail.unwrap_or(&self.link.port);
        (self.severity > Severity::Note && self.explained_by.is_none()).then(|| BriefFinding {
            rule: if is_unplugged { RuleId::LinkDown } else { self.rule },
            hypothesis: if is_unplugged { Hypothesis::SignalIntegrity } else { self.hypothesis },
            severity: self.severity,
            link: Place { device: self.link.device.clone(), port: port.clone() },
            statement: self.statement.clone(),
            leaves_open: self.settled_by.is_some(),
        })
    }
}
