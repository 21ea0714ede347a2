//! Takes conversations forward, each at its own pace.
//!
//! A batch has a thread while it runs, since it only waits. Choosing the next step takes CPU and
//! memory, so a thread a core does that. The calling thread hands out both, and keeps the time.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use super::idle::IdleSessions;
use super::serve::serve;
use super::{POLL_EVERY, SshFleet};
use crate::collect::{Batch, Conversation, Reply, Step};
use crate::transport::{ConnectError, Connector, Session};

/// Each event names a conversation by its position.
enum Event {
    Chose(usize, Step),
    Served(usize, String, Box<(Option<Session>, Reply)>),
}

/// A panic travels too, or its conversation would be waited for for ever.
type Events = Sender<thread::Result<Event>>;
type Question = (usize, Option<Reply>);

pub(super) fn converse(fleet: &mut SshFleet, conversations: &mut [&mut dyn Conversation]) {
    let SshFleet { idle, connector, stop, made } = fleet;
    let (made, count) = (*made, conversations.len());
    let conversations: Vec<_> = conversations.iter_mut().map(Mutex::new).collect();
    let (events, inbox) = mpsc::channel();
    let (questions, asked) = mpsc::channel::<Question>();
    let asked = Mutex::new(asked);
    let next_question = || asked.lock().ok()?.recv().ok();
    let choose_steps = || {
        while let Some((position, reply)) = next_question() {
            report(&events, || {
                let mut conversation =
                    conversations[position].lock().unwrap_or_else(PoisonError::into_inner);
                Event::Chose(position, conversation.next(reply, made.elapsed()))
            });
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(count) {
            scope.spawn(choose_steps);
        }
        let mut switchboard = Switchboard {
            scope,
            idle,
            connector,
            stop,
            made,
            events: &events,
            questions,
            busy: 0,
            waiting: BTreeSet::new(),
        };
        (0..count).for_each(|position| switchboard.ask(position, None));
        switchboard.work(&inbox);
    });
}

fn report(events: &Events, task: impl FnOnce() -> Event) {
    let _ = events.send(catch_unwind(AssertUnwindSafe(task)));
}

struct Switchboard<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    idle: &'scope mut IdleSessions,
    connector: &'scope Connector,
    stop: &'scope AtomicBool,
    made: Instant,
    events: &'scope Events,
    questions: Sender<Question>,
    /// How many events are due.
    busy: usize,
    waiting: BTreeSet<(Duration, usize)>,
}

impl Switchboard<'_, '_> {
    /// Once stopped it starts nothing, but every reply still reaches its conversation.
    fn work(&mut self, inbox: &Receiver<thread::Result<Event>>) {
        while self.busy > 0 || !(self.waiting.is_empty() || self.is_stopped()) {
            let soonest = self.waiting.first().filter(|_| !self.is_stopped());
            let left = soonest.map(|(time, _)| time.saturating_sub(self.made.elapsed()));
            if left == Some(Duration::ZERO)
                && let Some((_, position)) = self.waiting.pop_first()
            {
                self.ask(position, None);
            } else if let Ok(event) = inbox.recv_timeout(POLL_EVERY.min(left.unwrap_or(POLL_EVERY)))
            {
                self.busy -= 1;
                self.handle(event.unwrap_or_else(|panic| resume_unwind(panic)));
            }
            self.idle.keep_alive();
        }
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Served(position, device, served) => {
                let (session, reply) = *served;
                self.idle.put(device, session);
                self.ask(position, Some(reply));
            }
            Event::Chose(position, Step::Run(batch)) if !self.is_stopped() => {
                self.start(position, batch);
            }
            Event::Chose(position, Step::WaitUntil(time)) => {
                self.waiting.insert((time, position));
            }
            Event::Chose(_, Step::Run(_) | Step::Done) => {}
        }
    }

    fn ask(&mut self, position: usize, reply: Option<Reply>) {
        self.busy += usize::from(self.questions.send((position, reply)).is_ok());
    }

    fn start(&mut self, position: usize, batch: Batch) {
        let (connector, stop, events) = (self.connector, self.stop, self.events);
        let (device, session) = (batch.device.clone(), self.idle.take(&batch.device));
        let started = thread::Builder::new().spawn_scoped(self.scope, move || {
            report(events, || {
                let served = serve(&batch, session, connector, stop);
                Event::Served(position, batch.device, served.into())
            });
        });
        match started {
            Ok(_) => self.busy += 1,
            Err(error) => {
                let failure = Some(ConnectError::no_thread(&device, &error));
                self.ask(position, Some(Reply { failure, ..Reply::default() }));
            }
        }
    }
}
