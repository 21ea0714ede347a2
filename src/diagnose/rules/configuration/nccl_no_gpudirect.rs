//! NCCL copies a GPU's traffic through host memory.

use crate::correlate::SettingKind;
use crate::diagnose::rules::nccl_setup;
use crate::diagnose::rules::prelude::*;
use crate::diagnose::subject::Fabric;

pub(in crate::diagnose) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let (host, outcome) =
        nccl_setup::judge(fabric, SettingKind::NoGpudirect, "nccl.hosts_without_gpudirect")?;
    Some((host, outcome.at_most(Confidence::Medium)))
}
