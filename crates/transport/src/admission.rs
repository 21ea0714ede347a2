//! Bounds the logins that are under way, so that hundreds do not starve each other into timeouts.
//!
//! A dead host costs nothing while it is waited for. So a login that takes far longer than those
//! that succeeded is written off: it goes on, but its place is given to the next.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::link::TICK;
use super::lock;

const MOST_PLACES: u32 = 64;
/// A default sshd drops some logins once ten are under way (`MaxStartups 10:30:100`).
const PLACES_AT_A_BASTION: u32 = 8;
/// A key exchange may take 0.14 s of CPU, so this many a core end well within `TRIAL`.
const FIRST_PLACES_A_CORE: u32 = 4;
/// How long the first logins have to show what is usual, before any is written off.
const TRIAL: Duration = Duration::from_millis(1500);
const LEAST_PATIENCE: Duration = Duration::from_millis(500);

pub(super) struct Admission {
    state: Mutex<State>,
    freed: Condvar,
}

/// A login's claim on a place.
#[derive(Clone, Copy)]
pub(super) struct LoginSlot {
    admitted: Instant,
    number: u64,
}

#[derive(Default)]
struct State {
    timeout: Duration,
    is_for_a_bastion: bool,
    /// Starts low and grows, so that a login's usual time is known before the machine is loaded.
    places: u32,
    /// When each login that holds a place began, by number, and so oldest first.
    holders: BTreeMap<u64, Instant>,
    issued: u64,
    first_admitted: Option<Instant>,
    waiting: u32,
    most_waiting: u32,
    /// A moving mean of the logins that succeeded.
    usual: Option<Duration>,
}

impl Admission {
    pub fn new(timeout: Duration) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let places = u32::try_from(cores).unwrap_or(u32::MAX).saturating_mul(FIRST_PLACES_A_CORE);
        Self { state: Mutex::new(State::new(places, timeout)), freed: Condvar::new() }
    }

    /// For logins that may each log in to one bastion first.
    pub fn for_a_bastion(timeout: Duration) -> Self {
        let state = State { is_for_a_bastion: true, ..State::new(PLACES_AT_A_BASTION, timeout) };
        Self { state: Mutex::new(state), freed: Condvar::new() }
    }

    /// Waits for a place. `None` once `stop` is set.
    pub fn enter(&self, stop: &AtomicBool) -> Option<LoginSlot> {
        let mut state = lock(&self.state);
        state.waiting += 1;
        state.most_waiting = state.most_waiting.max(state.waiting);
        let mut ticket = None;
        while !stop.load(Ordering::Relaxed) {
            ticket = state.admit(Instant::now());
            if ticket.is_some() {
                break;
            }
            let pause = state.patience().min(TICK);
            state = self.freed.wait_timeout(state, pause).unwrap_or_else(PoisonError::into_inner).0;
        }
        state.waiting -= 1;
        if state.has_room() {
            self.freed.notify_one();
        }
        ticket
    }

    pub fn leave(&self, ticket: LoginSlot, succeeded: bool) {
        lock(&self.state).release(ticket, succeeded.then(|| ticket.admitted.elapsed()));
        self.freed.notify_one();
    }
}

impl State {
    fn new(places: u32, timeout: Duration) -> Self {
        Self { timeout, places: places.min(MOST_PLACES), ..Self::default() }
    }

    fn has_room(&self) -> bool {
        self.holders.len() < self.places as usize
    }

    /// How long a login keeps its place. A queue of dead hosts alone passes in half a timeout.
    fn patience(&self) -> Duration {
        // A login that is written off too soon may still hold its place at the bastion.
        if self.is_for_a_bastion {
            return self.usual.map_or(self.timeout / 2, |usual| LEAST_PATIENCE.max(usual * 3));
        }
        let rounds = self.most_waiting.div_ceil(MOST_PLACES) + MOST_PLACES.ilog2();
        let least = LEAST_PATIENCE.min(self.timeout / 2 / rounds);
        self.usual.map_or(least, |usual| least.max(usual * 3))
    }

    fn admit(&mut self, now: Instant) -> Option<LoginSlot> {
        let patience = self.patience();
        let since_first = now - *self.first_admitted.get_or_insert(now);
        let is_on_trial = self.usual.is_none() && since_first < TRIAL.min(self.timeout / 4);
        while !is_on_trial
            && let Some(oldest) = self.holders.first_entry()
            && now.saturating_duration_since(*oldest.get()) >= patience
        {
            oldest.remove();
            self.widen();
        }
        self.has_room().then(|| {
            self.issued += 1;
            self.holders.insert(self.issued, now);
            LoginSlot { admitted: now, number: self.issued }
        })
    }

    fn release(&mut self, ticket: LoginSlot, success_took: Option<Duration>) {
        if self.holders.remove(&ticket.number).is_some() {
            self.widen();
        }
        // Longer than the timeout is the operator's typing.
        if let Some(took) = success_took.filter(|took| *took <= self.timeout) {
            self.usual = Some(self.usual.map_or(took, |usual| (usual * 7 + took) / 8));
        }
    }

    fn widen(&mut self) {
        if !self.is_for_a_bastion {
            self.places = MOST_PLACES.min(self.places + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TIMEOUT: Duration = Duration::from_secs(10);
    const STEP: Duration = Duration::from_millis(10);

    fn queue_of(hosts: u32) -> State {
        State { most_waiting: hosts, ..State::new(8, TIMEOUT) }
    }

    #[test]
    fn any_number_of_dead_hosts_is_under_way_within_one_timeout() {
        for hosts in [70, 512, 16_384] {
            let (mut state, began) = (queue_of(hosts), Instant::now());
            let mut now = began;
            while state.issued < hosts.into() {
                if state.admit(now).is_none() {
                    now += STEP;
                }
            }
            assert!(now - began < TIMEOUT, "{hosts} hosts");
        }
    }

    /// Two cores share themselves among logins that each need `cost` of one.
    fn crowd_and_slowest(cost: Duration) -> (usize, Duration) {
        let (mut state, mut now) = (queue_of(512), Instant::now());
        let mut running: Vec<(LoginSlot, Duration)> = Vec::new();
        let (mut crowd, mut slowest) = (0, Duration::ZERO);
        while state.issued < 512 || !running.is_empty() {
            while let Some(ticket) = (state.issued < 512).then(|| state.admit(now)).flatten() {
                running.push((ticket, cost));
            }
            crowd = crowd.max(running.len());
            now += STEP;
            let share = STEP * 2 / u32::try_from(running.len()).unwrap().max(2);
            running.retain_mut(|(ticket, left)| {
                *left = left.saturating_sub(share);
                if left.is_zero() {
                    slowest = slowest.max(now - ticket.admitted);
                    state.release(*ticket, Some(now - ticket.admitted));
                }
                !left.is_zero()
            });
        }
        (crowd, slowest)
    }

    #[test]
    fn live_hosts_log_in_64_at_once() {
        assert_eq!(crowd_and_slowest(Duration::from_millis(20)).0, 64);
    }

    #[test]
    fn costly_logins_are_not_taken_for_dead_ones_until_they_time_out() {
        let (crowd, slowest) = crowd_and_slowest(Duration::from_millis(140));
        assert!(slowest < TIMEOUT, "{crowd} at once, and one took {slowest:?}");
    }
}
