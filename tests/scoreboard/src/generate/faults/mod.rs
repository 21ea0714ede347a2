//! The defects that can be planted. A new kind is one more entry in its family's table.

mod configuration;
mod congestion;
mod gpu;
mod host;
mod signal;

use fabric_doctor_lab::scenario::{Direction, Nic};

use super::dice::Dice;
use super::sight::Sight;
use super::site::is_lossless;
use crate::truth::Class;

pub(super) struct Fault {
    pub name: &'static str,
    /// The class of the cause. A second is listed only where the defect is two causes in one.
    pub classes: &'static [Class],
    pub fits: fn(&Nic) -> bool,
    /// Draws a severity, from harmless to total.
    pub plant: fn(&mut Nic, &mut Dice),
    /// Whether what can be read tells this cause from the others.
    pub shows: fn(&Sight) -> bool,
}

pub(super) fn all() -> Vec<&'static Fault> {
    [signal::FAULTS, congestion::FAULTS, configuration::FAULTS, host::FAULTS, gpu::FAULTS]
        .into_iter()
        .flatten()
        .collect()
}

pub(super) use gpu::part_at_fault;

fn either_way<'a>(nic: &'a mut Nic, dice: &mut Dice) -> &'a mut Direction {
    if dice.chance(0.5) { &mut nic.to_host } else { &mut nic.to_switch }
}

/// More senders than one port can serve: from 0.3% too much traffic to 8 times.
fn overload(nic: &mut Nic, dice: &mut Dice) {
    let load = nic.load;
    // A lossless link that the job's own senders fill harms nothing.
    let direction = if is_lossless(nic) { &mut nic.to_switch } else { either_way(nic, dice) };
    direction.incast = (1.0 + dice.decades(0.003..7.0)) / load;
    // DCQCN often takes all of it, so that nothing is paused. A sender sees that as CNPs alone.
    nic.to_switch.absorbed = dice.pick(&[nic.to_switch.absorbed, 1.0]);
}
