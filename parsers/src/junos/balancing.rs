//! The lines of `show configuration | display set` that switch on DLB and GLB.

use crate::Metric;
use crate::format::Format;
use crate::sheet::Sheet;
use crate::switch::{Outcome, switch_format};
use crate::text::{contains_any, word_after};

pub(super) const FORMAT: Format = switch_format!(
    "junos-balancing",
    ["show configuration"],
    |text| contains_any(text, &["enhanced-hash-key ecmp-dlb", "bgp global-load-balancing"]),
    read
);

#[expect(clippy::unnecessary_wraps, reason = "every switch format's reader has this type")]
fn read(text: &str, sheet: &mut Sheet) -> Outcome {
    let lines = || text.lines().map(str::trim).filter(|line| line.starts_with("set "));
    // A filter that matched nothing says nothing, unless the version shows that it had the whole.
    let off = lines().any(|line| line.starts_with("set version ")).then_some("off");
    let modes = lines().map(|line| word_after(line, "ecmp-dlb"));
    let mut modes = modes.filter(|mode| ["flowlet", "per-packet", "assigned-flow"].contains(mode));
    sheet.put(Metric::RoutingDlb, modes.next().or(off));
    let roles: Vec<&str> = lines()
        .filter(|line| line.starts_with("set protocols bgp global-load-balancing"))
        .map(|line| word_after(line, "global-load-balancing"))
        .collect();
    let single =
        roles.iter().copied().find(|role| ["helper-only", "load-balancer-only"].contains(role));
    sheet.put(Metric::RoutingGlb, single.or((!roles.is_empty()).then_some("both roles")).or(off));
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::testing::{read, read_from};

    #[test]
    fn a_mode_that_is_not_set_is_off_only_beside_the_version() {
        let dlb =
            "set forwarding-options enhanced-hash-key ecmp-dlb flowlet inactivity-interval 128\n";
        read("junos-balancing", dlb).has(&["routing.dlb = flowlet"]).lacks(&["routing.glb"]);
        read("junos-balancing", &format!("{dlb}set protocols bgp global-load-balancing\n"))
            .has(&["routing.glb = both roles"]);
        read_from(
            "junos-balancing",
            "show configuration | display set",
            "set version 24.4R1.8-EVO\n",
        )
        .has(&["routing.dlb = off", "routing.glb = off"]);
    }
}
