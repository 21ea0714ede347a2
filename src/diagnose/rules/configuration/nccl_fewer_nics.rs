//! NCCL found fewer RDMA devices on one host than on the others.

use crate::correlate::SettingKind;
use crate::diagnose::rules::nccl_setup;
use crate::diagnose::rules::prelude::*;
use crate::diagnose::subject::Fabric;

pub(in crate::diagnose) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let (host, outcome) =
        nccl_setup::judge(fabric, SettingKind::FewerNics, "nccl.hosts_short_of_nics")?;
    Some((host, outcome.at_most(Confidence::Medium)))
}
