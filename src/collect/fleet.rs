//! The devices and the clock, as the collector sees them: real, recorded or simulated.

use std::time::Duration;

use crate::transport::{Address, ConnectError, Job, Output, Route};

pub trait Fleet {
    /// Runs the batches side by side. The replies line up with them.
    fn run(&mut self, batches: &[Batch]) -> Vec<Reply>;

    /// Time since the fleet was made, on a clock that never steps.
    fn elapsed(&self) -> Duration;

    /// Lets time pass, and keeps connections open.
    fn wait(&mut self, time: Duration);

    fn is_interrupted(&self) -> bool {
        false
    }

    /// Takes every conversation to its end. A real fleet does so at each device's own pace.
    fn converse(&mut self, conversations: &mut [&mut dyn Conversation]) {
        let now = self.elapsed();
        let mut steps: Vec<Step> =
            conversations.iter_mut().map(|conversation| conversation.next(None, now)).collect();
        while !self.is_interrupted() {
            let (mut positions, mut batches, mut waits) = (Vec::new(), Vec::new(), Vec::new());
            for (position, step) in steps.iter().enumerate() {
                match step {
                    Step::Run(batch) => {
                        positions.push(position);
                        batches.push(batch.clone());
                    }
                    Step::WaitUntil(time) => waits.push((position, *time)),
                    Step::Done => {}
                }
            }
            if batches.is_empty() {
                let Some(last) = waits.iter().map(|(_, time)| *time).max() else { return };
                self.wait(last.saturating_sub(self.elapsed()));
                for (position, _) in waits {
                    steps[position] = conversations[position].next(None, self.elapsed());
                }
            }
            for (position, reply) in positions.into_iter().zip(self.run(&batches)) {
                steps[position] = conversations[position].next(Some(reply), self.elapsed());
            }
        }
    }
}

/// All that is said to one device in a sweep, where no device waits for another.
pub trait Conversation: Send {
    /// `reply` answers the last step, if that was a batch. `now` is the fleet's time.
    fn next(&mut self, reply: Option<Reply>, now: Duration) -> Step;
}

#[derive(Debug, Clone)]
pub enum Step {
    Run(Batch),
    /// On the fleet's clock. The connection stays open.
    WaitUntil(Duration),
    Done,
}

/// The commands for one device.
#[derive(Debug, Clone)]
pub struct Batch {
    pub device: String,
    /// The ways to reach it, best first.
    pub addresses: Vec<Address>,
    pub jobs: Vec<Job>,
    /// The jobs go in a shell script, which times them on the device.
    pub scripted: bool,
    /// One job at a time, and none after one that hangs: a switch's CPU is small and busy.
    pub gentle: bool,
    /// One of hundreds: the jobs run in turn, at the least cost, and none after one that hangs.
    pub lean: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Reply {
    /// Lines up with the jobs. `None` is a job that never started.
    pub outputs: Vec<Option<Output>>,
    pub route: Option<Route>,
    pub failure: Option<ConnectError>,
}
