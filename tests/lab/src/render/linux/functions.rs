//! Which of a host's PCI functions a login sees, and which of them counts the job's RDMA traffic.

use crate::model::Kind;
use crate::render::PortView;
use crate::scenario::{Absence, Login, VfPlace};

impl PortView<'_> {
    fn login(&self) -> Option<Login> {
        match &self.call.device.kind {
            Kind::Host(host) => Some(host.login),
            Kind::Switch(_) => None,
        }
    }

    fn is_the_jobs_vf(&self) -> bool {
        self.is_virtual() && self.physics.nic.job_on_vf.is_some()
    }

    pub(in crate::render) fn is_seen(&self) -> bool {
        let nic = &self.physics.nic;
        let is_elsewhere = self.is_virtual() && nic.job_on_vf == Some(VfPlace::Elsewhere);
        match self.login() {
            None => true,
            Some(Login::Guest) => self.is_the_jobs_vf(),
            Some(_) => !is_elsewhere && !nic.absent.is_some_and(Absence::is_off_the_bus),
        }
    }

    pub(super) fn has_netdev(&self) -> bool {
        self.login() != Some(Login::Pod) || self.is_the_jobs_vf()
    }

    pub(super) fn parent(&self) -> Option<Self> {
        self.call.slots().find(|port| Some(port.link.id) == self.link.parent)
    }

    /// The link whose traffic this function's own RDMA counters count, if the job runs on it.
    pub(super) fn counted_link(&self) -> Option<Self> {
        match self.physics.nic.job_on_vf {
            None => Some(*self),
            Some(_) => self.parent(),
        }
    }
}
