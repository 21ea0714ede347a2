//! NCCL fell back to TCP sockets, so the job does not use RDMA at all.

use evidence::job::SettingKind;

use crate::rules::nccl_setup;
use crate::rules::prelude::*;

pub(crate) fn check(fabric: &Fabric<'_>) -> Option<(String, Outcome)> {
    nccl_setup::judge(fabric, SettingKind::SocketFallback, "nccl.hosts_on_sockets")
}
