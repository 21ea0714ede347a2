//! Holds the world and the log, and answers the fakes.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::protocol::{self, Message, Quarters, Request};
use super::semaphores::{Semaphores, semaphore_taken_by};
use crate::world::World;

/// Half the step of a real `/proc/uptime`.
const UPTIME_TICK: Duration = Duration::from_millis(5);
/// How soon a waiting thread notices that the lab has stopped.
const STOP_TICK: Duration = Duration::from_millis(50);

/// An entry in the lab's log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Received {
    pub device: String,
    pub elapsed: Duration,
    pub request: Request,
}

#[derive(Debug)]
pub(super) struct State {
    pub world: World,
    pub log: Vec<Received>,
    pub semaphores: Semaphores,
    pub started: Instant,
    /// Each device's name and files, by address.
    pub devices: BTreeMap<String, (String, Quarters)>,
    stopped: bool,
}

#[derive(Debug, Clone)]
struct Shared(Arc<Mutex<State>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn serve(&self, stream: &UnixStream) -> Result<()> {
        let Message { address, request } = protocol::receive(stream)?;
        let mut state = self.lock();
        let (device, quarters) = state.devices.get(&address).context("no such device")?.clone();
        let elapsed = state.started.elapsed();
        state.log.push(Received { device: device.clone(), elapsed, request: request.clone() });
        if let Request::Tool { argv } = &request {
            let answer = state.world.run(&device, argv, elapsed);
            let adapter = semaphore_taken_by(argv).map(|it| (device.clone(), it.to_owned()));
            if let Some(adapter) = &adapter {
                state.semaphores.take(adapter);
            }
            drop(state);
            let ran = self.let_pass(answer.latency, elapsed, stream);
            if let Some(adapter) = &adapter {
                self.lock().semaphores.leave(adapter, ran.is_err());
            }
            ran?;
            self.tick(&device, &quarters)?;
            return protocol::send(stream, &answer);
        }
        drop(state);
        self.tick(&device, &quarters)?;
        protocol::send(stream, &quarters)?;
        loop {
            wait(stream, UPTIME_TICK)?;
            self.tick(&device, &quarters)?;
        }
    }

    fn let_pass(&self, latency: Duration, from: Duration, stream: &UnixStream) -> Result<()> {
        while let Some(left) = latency.checked_sub(self.since(from)?) {
            wait(stream, left.min(STOP_TICK))?;
        }
        Ok(())
    }

    fn running(&self) -> Result<MutexGuard<'_, State>> {
        Some(self.lock()).filter(|state| !state.stopped).context("the lab has stopped")
    }

    fn since(&self, elapsed: Duration) -> Result<Duration> {
        Ok(self.running()?.started.elapsed().saturating_sub(elapsed))
    }

    /// Written under the lock, so that the time never runs backwards.
    fn tick(&self, device: &str, quarters: &Quarters) -> Result<()> {
        let state = self.running()?;
        quarters.set_uptime(state.world.uptime(device, state.started.elapsed()).unwrap_or_default())
    }
}

/// Sleeps, and fails as soon as the other side has gone.
fn wait(mut stream: &UnixStream, time: Duration) -> Result<()> {
    stream.set_read_timeout(Some(time.max(Duration::from_micros(1))))?;
    let waited = |error: std::io::Error| {
        matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
    };
    ensure!(stream.read(&mut [0]).is_err_and(waited), "the fake has gone");
    Ok(())
}

#[derive(Debug)]
pub(super) struct Server {
    shared: Shared,
    socket: PathBuf,
    listener: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(
        socket: PathBuf,
        world: World,
        devices: BTreeMap<String, (String, Quarters)>,
    ) -> Result<Self> {
        let listener = UnixListener::bind(&socket).with_context(|| {
            format!("cannot listen on {}; try a shorter TMPDIR", socket.display())
        })?;
        let state = State {
            world,
            log: Vec::new(),
            semaphores: Semaphores::default(),
            started: Instant::now(),
            devices,
            stopped: false,
        };
        let shared = Shared(Arc::new(Mutex::new(state)));
        let served = shared.clone();
        let listener = thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| served.running().is_ok()) {
                let served = served.clone();
                thread::spawn(move || served.serve(&stream));
            }
        });
        Ok(Self { shared, socket, listener: Some(listener) })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.shared.lock()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state().stopped = true;
        // A last connection wakes the listener.
        if let (Ok(_), Some(listener)) = (UnixStream::connect(&self.socket), self.listener.take()) {
            let _ = listener.join();
        }
    }
}
