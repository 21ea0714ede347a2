//! NCCL copies a GPU's traffic through host memory.

use evidence::job::SettingKind;

use crate::rules::nccl_setup;
use crate::rules::prelude::*;

pub(crate) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    let (host, outcome) =
        nccl_setup::judge(fabric, SettingKind::NoGpudirect, "nccl.hosts_without_gpudirect")?;
    Some((host, outcome.at_most(Confidence::Medium)))
}
