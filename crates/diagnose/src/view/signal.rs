//! Errors before and after FEC at one receiver, from whichever counters it offers.

use std::collections::BTreeMap;

use basics::{Ber, Delta, Fec, Seconds};
use fabric_doctor_parsers::Metric;
use runbooks::LimitName;

use crate::view::end::End;
use crate::view::statistics::poisson_bounds;
use crate::view::subject::Subject;
use crate::window::{Doubt, Rise};

const NOISY_LANE_ERRORS: u64 = 1000;

/// What FEC, and link-level retry where there is any, let through.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Uncorrected {
    pub metric: Metric,
    pub rise: Rise,
    /// The fewest separate events that could have made the count.
    pub events: Delta,
}

/// A receiver's BER before FEC over the window.
#[derive(Debug, Clone)]
pub(crate) struct RawBer {
    pub ber: Ber,
    /// The count behind it. None for a figure that the device worked out itself.
    pub counted: Option<Counted>,
    pub by_lane: BTreeMap<u16, Ber>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Counted {
    pub errors: Delta,
    pub bits: f64,
    pub over: Option<Seconds>,
}

/// A receiver's raw BER as it is compared with its siblings'.
#[derive(Debug, Clone)]
pub(crate) struct BerSample {
    /// Speed, FEC, medium and module. Only within one kind can BERs be compared.
    pub kind: String,
    pub decades: f64,
}

impl Counted {
    pub fn bounds(self) -> (Ber, Ber) {
        let (lower, upper) = poisson_bounds(self.errors);
        (Ber(lower / self.bits), Ber(upper / self.bits))
    }
}

impl Uncorrected {
    pub fn unit(self) -> &'static str {
        match (self.metric, self.rise.count.0) {
            (Metric::FecUncorrectable | Metric::FecUncorrectableChanges, 1) => "codeword",
            (Metric::FecUncorrectable | Metric::FecUncorrectableChanges, _) => "codewords",
            (_, 1) => "bit",
            _ => "bits",
        }
    }
}

impl<'a> Subject<'a> {
    pub fn ber_sample(self) -> Option<&'a BerSample> {
        let sample = || {
            let Counted { errors, bits, .. } = self.raw_ber()?.counted?;
            let module = self.end.text(Metric::OpticPartNumber);
            Some(BerSample {
                kind: format!("{:?} {} {module:?}", self.line().mode(), self.is_copper()),
                // Half an error is added so that a port with none has a logarithm.
                decades: ((errors.as_f64() + 0.5) / bits).log10(),
            })
        };
        self.end.memo.ber_sample.get_or_init(sample).as_ref()
    }

    /// With link-level retry a lost codeword is sent again, so only symbol errors are losses.
    pub fn retries_on_the_link(self) -> bool {
        let is_hdr_or_later = self.is_infiniband()
            && self.line().fec.is_some_and(|fec| matches!(fec, Fec::Rs544 | Fec::Rs272));
        self.both_ends().find_map(|end| end.flag(Metric::LinkRetry)).unwrap_or(is_hdr_or_later)
    }

    pub fn uncorrected(self) -> Option<Uncorrected> {
        let in_one_codeword = self.limit(LimitName::BitsInOneCodeword)?.value;
        let measure = |metric| {
            let rise = self.end.rise(metric)?;
            let counts_codewords =
                matches!(metric, Metric::FecUncorrectable | Metric::FecUncorrectableChanges);
            #[expect(
                clippy::cast_possible_truncation,
                clippy::cast_sign_loss,
                reason = "a small positive limit"
            )]
            let events = if counts_codewords {
                rise.count.0
            } else {
                rise.count.0.div_ceil((in_one_codeword as u64).max(1))
            };
            Some(Uncorrected { metric, rise, events: Delta(events) })
        };
        if self.retries_on_the_link()
            && let Some(symbols) = measure(Metric::PhySymbolErrors)
        {
            return Some(symbols);
        }
        // Devices print zeros for FEC counters when FEC is off.
        let has_fec = self.line().fec != Some(Fec::None);
        let codewords = [Metric::FecUncorrectable, Metric::FecUncorrectableChanges]
            .into_iter()
            .filter(|_| has_fec);
        let mut counts: Vec<_> = codewords
            .chain([Metric::PhyEffectiveErrors, Metric::PhySymbolErrors])
            .filter_map(measure)
            .collect();
        // A count of codewords says how many events there were; bits can only bound that.
        let first_that = |wanted: fn(&Uncorrected) -> bool| counts.iter().position(wanted);
        let chosen = first_that(|count| count.rise.happened())
            .or_else(|| {
                first_that(|count| {
                    count.rise.doubt.is_some_and(|doubt| doubt <= Doubt::Inconsistent)
                })
            })
            .or_else(|| first_that(|count| count.rise.interval().is_some()))
            .unwrap_or(0);
        (chosen < counts.len()).then(|| counts.swap_remove(chosen))
    }

    pub fn raw_ber(self) -> Option<RawBer> {
        self.fabric.trail.recall(&self.end.memo.raw_ber, || self.find_raw_ber()).clone()
    }

    fn find_raw_ber(self) -> Option<RawBer> {
        let lanes = self.lane_errors();
        let share_read =
            self.line().width.map_or(1.0, |width| (lanes.len() as f64 / f64::from(width)).min(1.0));
        let from_lanes = || Some((lanes.values().copied().reduce(Rise::plus)?, share_read));
        // Each of these is a lower bound: a symbol error is at least one bit, and so is a codeword.
        let from_histogram = || {
            let bins = self.end.rises(Metric::FecHistogram).into_iter();
            bins.map(|(bin, rise)| rise.map(|count| count.saturating_mul(bin.into())))
                .reduce(Rise::plus)
        };
        let whole_port = [self.end.rise(Metric::PhyCorrectedBits), from_histogram()]
            .into_iter()
            .flatten()
            .map(|rise| (rise, 1.0));
        let counted = from_lanes().into_iter().chain(whole_port).find_map(|(rise, share)| {
            Some(Counted {
                errors: rise.exact()?,
                bits: self.bits_received(rise)? * share,
                over: rise.interval(),
            })
        });
        let Some(counted) = counted else {
            return self.device_ber().or_else(|| self.ber_from_codewords());
        };
        let per_lane = |rise: &Rise| {
            Some(Ber(rise.exact()?.as_f64() * lanes.len() as f64
                / (self.bits_received(*rise)? * share_read)))
        };
        let by_lane =
            lanes.iter().filter_map(|(&lane, rise)| Some((lane, per_lane(rise)?))).collect();
        Some(RawBer {
            ber: Ber(counted.errors.as_f64() / counted.bits),
            counted: Some(counted),
            by_lane,
        })
    }

    /// Raw errors of the lanes in use: some tools print four or eight whatever the width.
    pub fn lane_errors(self) -> BTreeMap<u16, Rise> {
        let mut lanes = self.end.rises(Metric::PhyRawErrors);
        lanes.retain(|lane, _| self.line().width.is_none_or(|width| *lane < width));
        // With no width to go by, the last lanes are unused if they count nothing beside noisy ones.
        let is_noisy = |rise: &Rise| rise.count.0 >= NOISY_LANE_ERRORS;
        let last_used = lanes.iter().rfind(|(_, rise)| rise.happened());
        let last_used = last_used.filter(|(_, rise)| self.line().width.is_none() && is_noisy(rise));
        if let Some((&last, _)) = last_used {
            lanes.retain(|lane, _| u32::from(*lane) < (u32::from(last) + 1).next_power_of_two());
        }
        lanes
    }

    /// The bits that reached this receiver while `rise` was counted.
    pub fn bits_received(self, rise: Rise) -> Option<f64> {
        let by_the_clock = || self.line().bits_in(rise.interval()?);
        let by_the_device = || self.end.rise(Metric::PhyReceivedBits)?.exact().map(Delta::as_f64);
        by_the_clock().or_else(by_the_device).filter(|bits| *bits > 0.0 && rise.doubt.is_none())
    }

    fn device_ber(self) -> Option<RawBer> {
        let is_live = !self.both_ends().any(End::is_down);
        let sample =
            self.end.sample(Metric::PhyRawBer).filter(|it| it.source.ber_is_current && is_live)?;
        // Pure noise gets half the bits right, so a higher figure is a placeholder.
        let ber = sample.reading.value.as_number().filter(|ber| *ber < 0.5)?;
        Some(RawBer { ber: Ber(ber), counted: None, by_lane: BTreeMap::new() })
    }

    /// With random errors, the share of codewords left untouched is exp(-BER x codeword bits).
    fn ber_from_codewords(self) -> Option<RawBer> {
        let codeword_bits = match self.line().fec? {
            Fec::Rs544 => 5440.0,
            Fec::Rs528 => 5280.0,
            _ => return None,
        };
        let rise = self.end.rise(Metric::FecCorrected)?;
        let touched = rise.exact()?.as_f64() * codeword_bits / self.bits_received(rise)?;
        // Near 1 the clock's error swamps the estimate.
        (touched < 0.95).then(|| RawBer {
            ber: Ber(-(-touched).ln_1p() / codeword_bits),
            counted: None,
            by_lane: BTreeMap::new(),
        })
    }

    /// Damaged frames that no earlier hop had marked. InfiniBand counts them as receive errors.
    pub fn damaged_frames(self) -> Option<Rise> {
        let damaged = if self.is_infiniband() {
            self.end.rise(Metric::RxErrors)
        } else {
            self.end.rise(Metric::RxCrcErrors)
        }?;
        let stomped = self.end.rise(Metric::RxStompedCrc).map_or(0, |rise| rise.count.0);
        Some(damaged.map(|count| count.saturating_sub(stomped)))
    }

    /// Times that the link went down, as this end counted them.
    pub fn flaps(self) -> Option<Rise> {
        let halved = self.end.rise(Metric::LinkTransitions).map(|it| it.map(|n| n.div_ceil(2)));
        let counts = halved.into_iter().chain(self.end.rise(Metric::LinkDownCount));
        counts.max_by_key(|rise| (rise.happened(), rise.is_known()))
    }

    /// Times that the link went down, by whichever end counted or showed more.
    pub fn link_flaps(self) -> Option<Rise> {
        let counts = self.both_sides().filter_map(Subject::flaps);
        let shown =
            self.both_ends().map(|end| Rise::at_least(Delta(end.lapses(Metric::LinkUp) as u64)));
        shown.chain(counts).filter(|flaps| flaps.is_known()).max_by_key(|flaps| flaps.count)
    }

    /// This receiver lost data or its link inside the window.
    pub fn shows_losses(self) -> bool {
        let counts =
            [self.uncorrected().map(|lost| lost.rise), self.damaged_frames(), self.flaps()];
        counts.into_iter().flatten().any(Rise::happened)
    }

    /// The link is up, and this receiver lost nothing over a measured window.
    pub fn receives_cleanly(self) -> bool {
        let is_clean = |uncorrected: Uncorrected| {
            uncorrected.rise.interval().is_some() && !uncorrected.rise.happened()
        };
        !self.end.is_down()
            && self.uncorrected().is_some_and(is_clean)
            && !self.flaps().is_some_and(Rise::happened)
    }
}
