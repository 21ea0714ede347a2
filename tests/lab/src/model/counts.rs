//! Everything that is counted in one direction of a link.

use std::ops::{Index, IndexMut};

pub(crate) const BINS: usize = 16;
pub(crate) const MAX_LANES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Count {
    Bytes,
    Packets,
    LineBits,
    Uncorrectable,
    /// Bits that FEC left wrong.
    EffectiveErrors,
    CrcErrors,
    Oversize,
    /// Frames of a VLAN that the receiver does not carry.
    Filtered,
    /// Dropped from the sender's queue, before the wire.
    QueueDrops,
    /// Dropped by the receiver for want of buffer.
    BufferDrops,
    /// Sent by the receiver, to slow this direction.
    Pauses,
    PausedUs,
    Storms,
    EcnMarks,
    Cnps,
    /// Gaps in the packet sequence; each costs a retransmission.
    Gaps,
    Timeouts,
    /// Seconds in which PCIe was stalled more than 30% of the time.
    StalledSeconds,
    PcieErrors,
    /// The part of the bytes and packets that is not RDMA.
    StorageBytes,
    StoragePackets,
    /// Packets that an earlier hop had marked.
    EarlierMarks,
}

impl Count {
    const ALL: usize = Self::EarlierMarks as usize + 1;

    /// Whether it counts chance events rather than following the clock.
    pub fn is_random(self) -> bool {
        use Count::{Bytes, Cnps, LineBits, Packets, PausedUs, Pauses, StalledSeconds, Storms};
        let of_storage = matches!(self, Self::StorageBytes | Self::StoragePackets);
        !of_storage
            && !matches!(
                self,
                Bytes | Packets | LineBits | Pauses | PausedUs | Cnps | Storms | StalledSeconds
            )
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Counts {
    named: [u64; Count::ALL],
    /// Codewords by the number of symbols corrected.
    pub bins: [u64; BINS],
    /// Bit errors before FEC.
    pub lanes: [u64; MAX_LANES],
}

impl Counts {
    pub fn plus(self, other: &Self) -> Self {
        self.combine(other, u64::wrapping_add)
    }

    pub fn minus(self, other: &Self) -> Self {
        self.combine(other, u64::wrapping_sub)
    }

    fn combine(mut self, other: &Self, operation: fn(u64, u64) -> u64) -> Self {
        let ours = self.named.iter_mut().chain(&mut self.bins).chain(&mut self.lanes);
        let theirs = other.named.iter().chain(&other.bins).chain(&other.lanes);
        for (our, their) in ours.zip(theirs) {
            *our = operation(*our, *their);
        }
        self
    }

    /// Without the storage traffic.
    pub fn of_rdma(mut self) -> Self {
        self[Count::Bytes] = self[Count::Bytes].wrapping_sub(self[Count::StorageBytes]);
        self[Count::Packets] = self[Count::Packets].wrapping_sub(self[Count::StoragePackets]);
        self
    }

    /// The bytes and packets of one priority or queue: that of RoCE, that of storage, both or neither.
    pub fn of_class(&self, has_roce: bool, has_storage: bool) -> [u64; 2] {
        [(Count::Bytes, Count::StorageBytes), (Count::Packets, Count::StoragePackets)].map(
            |(all, storage)| {
                let roce = self[all].wrapping_sub(self[storage]) * u64::from(has_roce);
                roce.wrapping_add(self[storage] * u64::from(has_storage))
            },
        )
    }

    pub fn raw_errors(&self) -> u64 {
        wrapping_sum(&self.lanes)
    }

    pub fn corrected_codewords(&self) -> u64 {
        wrapping_sum(&self.bins[1..])
    }

    pub fn corrected_bits(&self) -> u64 {
        let bits = (0..).zip(self.bins).map(|(symbols, count)| count.wrapping_mul(symbols));
        bits.fold(0, u64::wrapping_add)
    }
}

fn wrapping_sum(values: &[u64]) -> u64 {
    values.iter().copied().fold(0, u64::wrapping_add)
}

impl Index<Count> for Counts {
    type Output = u64;

    fn index(&self, count: Count) -> &u64 {
        &self.named[count as usize]
    }
}

impl IndexMut<Count> for Counts {
    fn index_mut(&mut self, count: Count) -> &mut u64 {
        &mut self.named[count as usize]
    }
}
