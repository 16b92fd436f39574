//! The device time of some commands, and an estimate of it where only a sample was timed.

use clscope_model::Outcome;
use clscope_trace::Timing;

#[derive(Clone, Copy, Debug, Default)]
struct Sum {
    count: u64,
    total: u64,
    squares: f64,
}

impl Sum {
    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.total = self.total.saturating_add(other.total);
        self.squares += other.squares;
    }

    fn mean(&self) -> f64 {
        self.total as f64 / self.count as f64
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct DeviceTime {
    pub commands: u64,
    /// Timed whatever the sample, and timed as part of it.
    certain: Sum,
    sampled: Sum,
    passed_over: u64,
}

impl DeviceTime {
    #[inline]
    pub fn add(&mut self, timing: Timing, outcome: Outcome) {
        self.commands += 1;
        self.passed_over += u64::from(outcome == Outcome::NotSampled);
        if let Some(ns) = outcome.duration_ns() {
            let sum = if timing == Timing::Sampled { &mut self.sampled } else { &mut self.certain };
            sum.add(Sum { count: 1, total: ns, squares: ns as f64 * ns as f64 });
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.commands += other.commands;
        self.passed_over += other.passed_over;
        self.certain.add(other.certain);
        self.sampled.add(other.sampled);
    }

    pub fn timed(&self) -> u64 {
        self.certain.count + self.sampled.count
    }

    pub fn is_estimated(&self) -> bool {
        self.passed_over > 0 && self.timed() > 0
    }

    /// Of the timed commands, and of those that the sample passed over.
    pub fn total_ns(&self) -> Option<u64> {
        let mut timed = self.certain;
        timed.add(self.sampled);
        let basis = if self.sampled.count >= 2 { self.sampled } else { timed };
        let unseen = basis.mean() * self.passed_over as f64;
        (timed.count > 0).then(|| timed.total.saturating_add(unseen as u64))
    }

    /// Half the width of the total's 95% confidence interval, if the sample is large enough.
    pub fn error_ns(&self) -> Option<u64> {
        let sample = self.sampled;
        (self.passed_over > 0 && sample.count >= 2).then(|| {
            let (size, missing, mean) =
                (sample.count as f64, self.passed_over as f64, sample.mean());
            let freedom = size - 1.0;
            let variance = (sample.squares - size * mean * mean).max(0.0) / freedom;
            let t = clscope_model::statistics::students_t(0.025, freedom);
            (t * (variance * missing * (missing + size) / size).sqrt()) as u64
        })
    }
}
