//! The socket under a built-in connection: TCP, or a tunnel through a proxy.

use std::io;
use std::net::{Shutdown, TcpStream};
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::event::{PollFd, PollFlags};

use crate::ConnectError;
use crate::link::TICK;
use crate::openssh::Tunnel;
use crate::process::wait_for;
use crate::resolver::look_up;
use crate::target::SshTarget;

pub(super) struct SshSocket {
    /// For a tunnel this is a Unix socket, on which only `poll` and `shutdown` are used.
    socket: Arc<TcpStream>,
    tunnel: Option<Tunnel>,
}

impl SshSocket {
    pub fn open(target: &SshTarget, tunnel: Option<Tunnel>) -> Result<Self, ConnectError> {
        let socket = match &tunnel {
            Some(tunnel) => tunnel.stream.try_clone().map(|stream| OwnedFd::from(stream).into()),
            None => dial(target),
        };
        match socket {
            Ok(socket) => Ok(Self { socket: Arc::new(socket), tunnel }),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(target.no_answer()),
            Err(error) => {
                let why = error.to_string();
                Err(target.unreachable(why.split(" (os error").next().unwrap_or(&why)))
            }
        }
    }

    pub fn socket(&self) -> Arc<TcpStream> {
        Arc::clone(&self.socket)
    }

    pub fn proxy_failure(&mut self, target: &SshTarget) -> Option<ConnectError> {
        self.tunnel.as_mut()?.failure(target)
    }

    /// Waits a tick at most for bytes to come, or for room to send.
    pub fn wait(&self, to_send: bool) {
        let flags = if to_send { PollFlags::OUT } else { PollFlags::IN };
        wait_for(&mut [PollFd::new(&self.socket, flags)], TICK);
    }

    /// Ends the connection at once, so that nothing in libssh2 waits for the server again.
    pub fn cut(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

fn dial(target: &SshTarget) -> io::Result<TcpStream> {
    let addresses = look_up(target.config.hostname(), target.config.port(), target.timeout)?;
    let share = target.timeout / u32::try_from(addresses.len()).unwrap_or(u32::MAX).max(1);
    let mut outcome = Err(io::Error::other("the name has no address"));
    for address in &addresses {
        outcome = outcome.or_else(|_| TcpStream::connect_timeout(address, share));
    }
    let socket = outcome?;
    // Without this, each command waits some 45 ms for a delayed acknowledgement.
    socket.set_nodelay(true)?;
    Ok(socket)
}
