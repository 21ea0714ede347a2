//! NCCL found fewer RDMA devices on one host than on the others.

use evidence::job::SettingKind;

use crate::rules::nccl_setup;
use crate::rules::prelude::*;

pub(crate) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let (host, outcome) =
        nccl_setup::judge(fabric, SettingKind::FewerNics, "nccl.hosts_short_of_nics")?;
    Some((host, outcome.at_most(Confidence::Medium)))
}
