//! Reads a `ProxyJump` value.

use crate::Address;

/// The last hop of `jumps` (`[user@]host[:port]` or an ssh URI), and the hops that lead to it.
pub(super) fn last_hop(jumps: &str) -> (Address, Option<&str>) {
    let (earlier, hop) =
        jumps.rsplit_once(',').map_or((None, jumps), |(rest, hop)| (Some(rest), hop));
    let hop = hop.strip_prefix("ssh://").unwrap_or(hop);
    let (user, host) = hop.rsplit_once('@').map_or((None, hop), |(user, host)| (Some(user), host));
    let with_port = host.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let address = Address {
        name: with_port.map_or(host, |(host, _)| host).trim_matches(['[', ']']).to_owned(),
        user: user.map(str::to_owned),
        port: with_port.map(|(_, port)| port),
        ..Address::default()
    };
    (address, earlier)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_hop_is_read() {
        let cases = [
            ("gate", ("gate", None, None, None)),
            ("a,b,ops@gate:2222", ("gate", Some("ops"), Some(2222), Some("a,b"))),
            ("ssh://ops@[fd00::1]:22", ("fd00::1", Some("ops"), Some(22), None)),
            ("[fd00::1]", ("fd00::1", None, None, None)),
        ];
        for (jumps, expected) in cases {
            let (hop, earlier) = last_hop(jumps);
            assert_eq!((&*hop.name, hop.user.as_deref(), hop.port, earlier), expected);
        }
    }
}
