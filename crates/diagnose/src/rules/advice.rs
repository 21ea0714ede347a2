//! Replaces steps that cannot be followed where the fault is: in a cloud, or on a rack's backplane.

use evidence::{Gap, GapKind};
use runbooks::Hypothesis;

use crate::Finding;
use crate::topology::Device;
use crate::view::subject::Fabric;

/// How NVOS names the ports toward a rack's compute trays.
pub(super) const ACCESS_PORT: &str = "acp";

pub(super) fn fit(findings: &mut [Finding], fabric: &Fabric<'_>) {
    for finding in findings {
        let (device, port) = (&finding.link.device, &finding.link.port);
        let say = |key: &str| {
            fabric.runbooks.say(&format!("advice.{key}"), &[("host", device), ("port", port)])
        };
        let can_be_mended =
            fabric.runbooks.rules.get(&finding.rule).is_some_and(|page| page.tenant_can_mend);
        let place = match () {
            () if !can_be_mended
                && fabric.topology.device(device).is_some_and(Device::is_a_guest) =>
            {
                "guest"
            }
            () if port.starts_with(ACCESS_PORT)
                && finding.hypothesis == Hypothesis::SignalIntegrity =>
            {
                "backplane"
            }
            () => continue,
        };
        let [next, later, refuted_if] =
            ["next", "later", "refuted-if"].map(|part| say(&format!("{place}-{part}")));
        finding.settled_by = finding.settled_by.as_ref().map(|_| say(&format!("{place}-settle")));
        (finding.steps, finding.refuted_if, finding.restore) =
            (vec![next, later], refuted_if, Vec::new());
        (finding.suspect, finding.reasoning) = (None, None);
    }
}

/// One gap says what a guest cannot see, in place of those that no tenant could fill.
pub(crate) fn add_guests(gaps: &mut Vec<Gap>, fabric: &Fabric<'_>) {
    for guest in fabric.topology.devices.iter().filter(|device| device.is_a_guest()) {
        let is_the_providers = |gap: &Gap| {
            matches!(
                gap.kind,
                GapKind::UnknownFarEnd
                    | GapKind::UnreadPath
                    | GapKind::OutOfReach
                    | GapKind::NotOffered
            )
        };
        gaps.retain(|gap| !(gap.device == guest.name && is_the_providers(gap)));
        gaps.push(Gap::worded(GapKind::NotOffered, &guest.name, "guest", &[], fabric.runbooks));
    }
}
