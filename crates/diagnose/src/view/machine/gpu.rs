//! A GPU as each reading caught it. Its flags and gauges are instants, so they are judged together.

use basics::Share;
use evidence::Entry;
use fabric_doctor_parsers::{Metric, Value};
use runbooks::LimitName;

use super::{Host, Unit};
use crate::topology::ComponentKind;

/// What one run of nvidia-smi said of one GPU.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    gpu: Unit<'a>,
    entry: Entry<'a>,
}

impl<'a> Unit<'a> {
    /// The readings that hold this metric, oldest first.
    pub fn samples(self, metric: Metric) -> Vec<Sample<'a>> {
        let samples = self.end.history(metric).iter();
        samples.map(|seen| Sample { gpu: self, entry: seen.entry }).collect()
    }

    /// Those of them in which the GPU had work.
    pub fn busy_samples(self, metric: Metric) -> Vec<Sample<'a>> {
        self.samples(metric).into_iter().filter(|sample| sample.is_busy()).collect()
    }

    /// The host's other GPUs of the same model.
    pub fn siblings(self) -> impl Iterator<Item = Self> {
        let model = |gpu: Self| gpu.end.port.facts.text(Metric::DeviceModel);
        self.host.of_kind(ComponentKind::Gpu).filter(move |other| {
            !other.is(self) && model(*other).zip(model(self)).is_none_or(|(a, b)| a == b)
        })
    }

    /// It is known to have had no work at any reading.
    pub fn is_idle(self) -> bool {
        self.utilisation().is_some_and(|share| share.0 <= 0.0)
    }

    /// The mean over its readings.
    pub fn utilisation(self) -> Option<Share> {
        let samples = self.samples(Metric::GpuUtilizationPct);
        let percents = samples.iter().filter_map(|it| it.number(Metric::GpuUtilizationPct));
        (!samples.is_empty()).then(|| Share(percents.sum::<f64>() / samples.len() as f64 / 100.0))
    }
}

impl<'a> Host<'a> {
    /// That of each GPU, leaving out those that the job does not seem to use.
    pub fn utilisations(&'a self) -> impl Iterator<Item = f64> {
        let shares = self.of_kind(ComponentKind::Gpu).filter_map(Unit::utilisation);
        shares.map(|share| share.0).filter(|share| *share > 0.0)
    }

    /// It has GPUs, and none had work.
    pub fn is_idle(&'a self) -> bool {
        let gpus = || self.of_kind(ComponentKind::Gpu);
        gpus().next().is_some() && gpus().all(Unit::is_idle)
    }

    pub fn least_utilisation(&'a self) -> Option<Share> {
        self.utilisations().reduce(f64::min).map(Share)
    }
}

impl<'a> Sample<'a> {
    fn value(self, metric: Metric) -> Option<&'a Value> {
        Some(&self.gpu.end.port.facts.in_capture(metric, self.entry).first()?.reading.value)
    }

    pub fn number(self, metric: Metric) -> Option<f64> {
        self.value(metric)?.as_number()
    }

    pub fn flag(self, flag: Metric) -> Option<bool> {
        self.value(flag)?.as_flag()
    }

    pub fn is_set(self, flag: Metric) -> bool {
        self.flag(flag) == Some(true)
    }

    pub fn is_busy(self) -> bool {
        let used = self.number(Metric::GpuUtilizationPct).zip(self.gpu.limit(LimitName::GpuBusy));
        used.is_some_and(|(percent, limit)| percent / 100.0 >= limit.value)
            && !self.is_set(Metric::GpuIdle)
    }

    /// The SM clock as a share of its maximum.
    pub fn clock_share(self) -> Option<Share> {
        let most = self.number(Metric::GpuMaxSmClockMhz).filter(|most| *most > 0.0)?;
        Some(Share(self.number(Metric::GpuSmClockMhz)? / most))
    }
}
