//! Looks a name up as `ssh` would.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::process::Command;
use std::sync::mpsc;
use std::time::Duration;

use crate::link::StopCause;
use crate::process::{ask, find_program};

const NO_ANSWER: &str = "DNS did not answer";

/// A static binary cannot load the system's NSS modules, such as sssd's or mDNS, so `getent` is
/// asked. A system without it has no such modules.
pub fn look_up(host: &str, port: u16, patience: Duration) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = host.trim_matches(['[', ']']).parse() {
        return Ok(vec![SocketAddr::new(address, port)]);
    }
    // A link-local address with its zone needs no module, and getent would drop the zone.
    let Some(getent) = find_program("getent").filter(|_| !host.contains('%')) else {
        return with_libc(host, port, patience);
    };
    match ask(Command::new(getent).args(["ahosts", "--", host]), patience)? {
        (StopCause::Exited(0), listing, _) => Ok(addresses_in(&listing, port)),
        (StopCause::Exited(2), ..) => Err(io::Error::other("Name or service not known")),
        (StopCause::Deadline, ..) => Err(io::Error::other(NO_ANSWER)),
        _ => with_libc(host, port, patience),
    }
}

fn addresses_in(listing: &str, port: u16) -> Vec<SocketAddr> {
    let addresses =
        listing.lines().filter_map(|line| line.split(' ').next()?.parse::<IpAddr>().ok());
    let mut addresses: Vec<_> = addresses.map(|address| SocketAddr::new(address, port)).collect();
    addresses.dedup();
    addresses
}

/// It takes no deadline, so it runs on a thread that can be left behind.
fn with_libc(host: &str, port: u16, patience: Duration) -> io::Result<Vec<SocketAddr>> {
    let (place, (sender, receiver)) = ((host.to_owned(), port), mpsc::channel());
    std::thread::Builder::new()
        .spawn(move || sender.send(place.to_socket_addrs().map(Vec::from_iter)))?;
    receiver.recv_timeout(patience).map_err(|_| io::Error::other(NO_ANSWER))?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_is_listed_once_in_the_systems_order() {
        let listing = "fd00::7   STREAM gpu7\nfd00::7   DGRAM\n10.0.0.7  STREAM\n10.0.0.7  RAW\n";
        let found = addresses_in(listing, 22).iter().map(ToString::to_string).collect::<Vec<_>>();
        assert_eq!(found, ["[fd00::7]:22", "10.0.0.7:22"]);
    }

    #[test]
    fn both_ways_find_this_machine() {
        for way in [look_up, with_libc] {
            let found = way("localhost", 22, Duration::from_secs(30)).unwrap();
            assert!(!found.is_empty() && found.iter().all(|it| it.ip().is_loopback()), "{found:?}");
        }
    }
}
