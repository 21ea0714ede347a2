//! Draws a scenario, what the operator asks about it, and its truth. It knows nothing of the rules.

pub(crate) mod dice;
mod faults;
mod fleet;
mod sight;
mod site;
mod traps;

use std::time::Duration;

use dice::Dice;
use evidence::{Inventory, Question};
use fabric_doctor_lab::scenario::Nic;
use fabric_doctor_lab::{Harm, Scenario, World};
use faults::Fault;
pub use fleet::{fleet_scenario, idle_fleet};
use sight::Sight;
use site::Site;
use traps::TRAPS;

use crate::truth::{Band, Cause, Truth};

const HEALTHY: f64 = 0.45;
const TWO_FAULTS: f64 = 0.2;
/// A faulty host is usually looked at because of a ticket, a healthy one by routine.
const TICKET_IF_FAULTY: f64 = 0.8;
const TICKET_IF_HEALTHY: f64 = 0.25;
/// Harm is that done to the job, not only in the window.
const JOB: Duration = Duration::from_hours(1);

#[derive(Debug, Clone)]
pub struct Case {
    pub scenario: Scenario,
    pub question: Question,
    pub inventory: Inventory,
    pub truth: Truth,
    /// The job runs in the window.
    pub is_loaded: bool,
}

/// A defect, its rail, and the dice that give its severity.
type Planting = (&'static Fault, usize, Dice);

impl Case {
    pub fn draw(seed: u64, number: u64) -> anyhow::Result<Self> {
        let dice = &mut Dice::new(seed, number);
        let first = (!dice.chance(HEALTHY)).then(|| dice.pick(&faults::all()));
        let (sound, traps) = loop {
            let count = if first.is_some() { dice.pick(&[0, 1, 2]) } else { dice.pick(&[1, 2, 3]) };
            let (site, traps) = trapped_site(count, dice);
            if first.is_none_or(|fault| site.rails().all(fault.fits)) {
                break (site, traps);
            }
        };
        let plantings = first.map(|first| plantings(first, &sound, dice)).unwrap_or_default();
        let ticket =
            dice.chance(if first.is_some() { TICKET_IF_FAULTY } else { TICKET_IF_HEALTHY });
        let site = Site { ticket, ..planted(&sound, &plantings) };
        let truth = Truth {
            causes: causes(&sound, &site, &plantings)?,
            background: background(&sound)?,
            traps,
        };

        let window_s = site.window_s.into();
        let mut scenario = site.in_window();
        scenario.expect.window_s = window_s;
        scenario.expect.symptom = ticket.then(|| "all-reduce is slow".to_owned());
        let question = crate::question_for(&scenario);
        Ok(Self {
            scenario,
            question,
            inventory: sound.inventory()?,
            truth,
            is_loaded: !sound.idle,
        })
    }
}

/// Names only the traps that this hardware could take.
fn trapped_site(count: usize, dice: &mut Dice) -> (Site, Vec<&'static str>) {
    let mut site = Site::draw(dice);
    let chosen: std::collections::BTreeSet<usize> =
        (0..count).map(|_| dice.below(TRAPS.len())).collect();
    let mut names = Vec::new();
    for (name, set) in chosen.into_iter().map(|index| TRAPS[index]) {
        let before = (site.at_work(), site.idle);
        set(&mut site, dice);
        names.extend((before != (site.at_work(), site.idle)).then_some(name));
    }
    (site, names)
}

fn plantings(first: &'static Fault, site: &Site, dice: &mut Dice) -> Vec<Planting> {
    let mut chosen = vec![first];
    if dice.chance(TWO_FAULTS) {
        let mut others = faults::all();
        others.retain(|other| other.name != first.name && site.rails().all(other.fits));
        chosen.push(dice.pick(&others));
    }
    chosen.into_iter().map(|fault| (fault, dice.below(site.rails().count()), dice.fork())).collect()
}

fn planted(sound: &Site, plantings: &[Planting]) -> Site {
    let mut site = sound.clone();
    for (fault, rail, dice) in plantings {
        (fault.plant)(&mut site.host.nics[*rail], &mut dice.clone());
    }
    site
}

/// Each defect's harm is measured with no other planted.
fn causes(sound: &Site, site: &Site, plantings: &[Planting]) -> anyhow::Result<Vec<Cause>> {
    let mut causes = Vec::new();
    for planting @ (fault, rail, _) in plantings {
        let nic = &site.host.nics[*rail];
        let alone = planted(sound, std::slice::from_ref(planting));
        let [before, after] = [sound, &alone].map(|site| &site.host.nics[*rail].gpu);
        causes.push(Cause {
            name: fault.name,
            classes: fault.classes,
            port: faults::part_at_fault(before, after, *rail)
                .unwrap_or_else(|| port(nic).to_owned()),
            is_behind_the_nic: before != after,
            harm: harm(&alone, nic)?,
            shown: (fault.shows)(&Sight { site, nic }),
        });
    }
    // A defect that stops a link's traffic hides another on that link.
    if let [first, second] = &mut causes[..]
        && first.port == second.port
    {
        let stops = |cause: &Cause| cause.harm.lost_goodput > 0.99;
        let (first_stops, second_stops) = (stops(first), stops(second));
        let both_shown = first_stops && second_stops && first.shown && second.shown;
        first.shown &= !second_stops || both_shown;
        second.shown &= !first_stops || both_shown;
    }
    Ok(causes)
}

/// The worst that the traps alone do to any rail.
fn background(sound: &Site) -> anyhow::Result<Band> {
    let world = World::new(sound.at_work())?;
    sound.rails().try_fold(Band::Harmless, |worst, nic| {
        Ok(worst.max(Band::of(world.harm(&sound.host.name, port(nic), JOB)?)))
    })
}

fn harm(site: &Site, nic: &Nic) -> anyhow::Result<Harm> {
    let (world, host) = (World::new(site.at_work())?, &site.host.name);
    let (link, gpu) = (world.harm(host, port(nic), JOB)?, world.gpu_harm(host, port(nic))?);
    // Either one holds up the whole job.
    Ok(Harm { lost_goodput: link.lost_goodput.max(gpu.lost_goodput), ..link })
}

fn port(nic: &Nic) -> &str {
    nic.rdma.as_deref().unwrap_or_default()
}
