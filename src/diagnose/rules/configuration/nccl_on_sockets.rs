//! NCCL fell back to TCP sockets, so the job does not use RDMA at all.

use crate::correlate::SettingKind;
use crate::diagnose::rules::nccl_setup;
use crate::diagnose::rules::prelude::*;
use crate::diagnose::subject::Fabric;

pub(in crate::diagnose) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    nccl_setup::judge(fabric, SettingKind::SocketFallback, "nccl.hosts_on_sockets")
}
