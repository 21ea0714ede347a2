//! The RDMA counters of the NICs under test, which are read around every round.

use basics::Delta;
use evidence::Output;
use fabric_doctor_parsers::{Metric, parse};
use runbooks::Runbooks;

use super::{READ_DEADLINE, Traffic, for_port};
use crate::collect::{Fleet, ask};

/// For a port that counts only packets.
const USUAL_PACKET_BYTES: u64 = 1024;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Totals {
    bytes: Option<u64>,
    resent: Option<u64>,
    missed: Option<u64>,
}

pub(super) struct Rises {
    pub bytes: Option<Delta>,
    pub resent: Option<Delta>,
    pub missed: Option<Delta>,
}

impl Totals {
    fn of(output: &Output) -> Self {
        let readings = parse(&output.stdout, None).map(|it| it.readings).unwrap_or_default();
        let sum = |metrics: &[Metric]| {
            let own = readings.iter().filter(|it| metrics.contains(&it.metric));
            own.filter_map(|it| it.value.as_count()).reduce(u64::wrapping_add)
        };
        let by_packets =
            || Some(sum(&[Metric::RxPackets, Metric::TxPackets])?.wrapping_mul(USUAL_PACKET_BYTES));
        Self {
            bytes: sum(&[Metric::RxBytes, Metric::TxBytes])
                .or(sum(&[Metric::RdmaRxBytes, Metric::RdmaTxBytes]))
                .or_else(by_packets),
            resent: sum(&[Metric::RdmaSeqErrors]),
            missed: sum(&[Metric::RdmaOutOfSequence]),
        }
    }

    /// A counter that fell was cleared or wrapped, and says nothing.
    pub fn since(&self, earlier: &Self) -> Rises {
        let rise = |of: fn(&Self) -> Option<u64>| of(self)?.checked_sub(of(earlier)?).map(Delta);
        Rises {
            bytes: rise(|it| it.bytes),
            resent: rise(|it| it.resent),
            missed: rise(|it| it.missed),
        }
    }
}

impl Traffic<'_> {
    /// They line up with all the test's NICs, of which only `nics` are read.
    pub(super) fn read_counters(&self, nics: &[usize], fleet: &mut dyn Fleet) -> Vec<Totals> {
        let mut by_host = vec![Vec::new(); self.hosts.len()];
        for &nic in nics {
            by_host[self.ends[nic].host].push(nic);
        }
        let line =
            |nic: &usize| for_port(&Runbooks::traffic().counters, &self.test.nics[*nic].rdma, &[]);
        let outputs =
            ask(fleet, &self.hosts, READ_DEADLINE, |host| by_host[host].iter().map(line).collect());
        let mut totals = vec![Totals::default(); self.ends.len()];
        for (nic, output) in
            by_host.iter().zip(&outputs).flat_map(|(nics, outputs)| nics.iter().zip(outputs))
        {
            totals[*nic] = output.as_ref().map(Totals::of).unwrap_or_default();
        }
        totals
    }
}
