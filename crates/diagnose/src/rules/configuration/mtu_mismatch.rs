//! The MTU, across the two ends, the plan and the siblings.

use evidence::are_named_alike;

use crate::rules::prelude::*;

/// RoCE's payload sizes, and the most that its headers add inside the IP MTU (Linux `ib_addr.h`).
const RDMA_MTUS: [u32; 5] = [4096, 2048, 1024, 512, 256];
const ROCE_HEADERS: u32 = 96;

pub(crate) fn check(subject: Subject<'_>) -> Option<Outcome> {
    let own = subject.end.mtu().filter(|_| !subject.is_infiniband() && !subject.end.is_down())?;
    let against = |other: u32| {
        Outcome::clear(Measure::holds("link.mtu_agrees", false, format!("{own} against {other}")))
            .with("own", own)
            .with("other", other)
    };
    let far = subject.other.and_then(End::mtu);
    // A switch port is usually set above its host on purpose.
    let far_is_wrong = |far: &u32| {
        if subject.end.is_host() && !subject.faces_a_host() {
            *far < own
        } else {
            rdma_mtu(*far) != rdma_mtu(own)
        }
    };
    if let Some(far) = far.filter(far_is_wrong) {
        return Some(if rdma_mtu(far) == rdma_mtu(own) {
            against(far).fault(Reason::Ends).at_most(Confidence::Medium)
        } else {
            against(far).fault(Reason::Ends)
        });
    }
    if let Some(planned) =
        subject.link.link.expected.mtu.filter(|planned| *planned != own && subject.end.is_host())
    {
        return Some(against(planned).fault(Reason::Plan));
    }
    let larger = subject
        .peers()
        .filter(|peer| may_share_a_network(subject.end, peer.end))
        .filter_map(|peer| peer.end.mtu())
        .max()
        .filter(|largest| rdma_mtu(*largest) > rdma_mtu(own));
    Some(match (larger, far) {
        (Some(larger), _) if subject.end.is_host() => {
            against(larger).fault(Reason::Siblings).at_most(Confidence::Medium)
        }
        (_, Some(far)) if rdma_mtu(far) > rdma_mtu(own) => against(far).warning(Reason::Small),
        _ => Outcome::clear(Measure::holds("link.mtu_agrees", true, own)),
    })
}

/// A listing of interfaces holds the management NIC too.
fn may_share_a_network(own: &End<'_>, other: &End<'_>) -> bool {
    own.port.rdma.is_some() || are_named_alike(own.port.name(), other.port.name())
}

fn rdma_mtu(ip_mtu: u32) -> Option<u32> {
    RDMA_MTUS.into_iter().find(|payload| payload + ROCE_HEADERS <= ip_mtu)
}
