//! Lines a GPU's samples up with its kernels. The two come through different clocks, which differ
//! and drift; the samples say when the GPU was busy, and that is matched with when kernels ran.

use super::work::{Span, What};
use clscope_trace::samples::Samples;

/// The clocks are not believed to differ by more.
const MAX_OFFSET_NS: u64 = 250_000_000;
/// How many starts of kernels are tried for a start of activity.
const CANDIDATES: usize = 24;
const STEPS_NS: [i64; 4] = [64_000, 16_000, 4_000, 1_000];

/// The union of some spans.
pub struct Cover {
    /// Each stretch, and the length of those before it.
    stretches: Vec<(u64, u64, u64)>,
}

impl Cover {
    /// `spans` must be in the order of their starts.
    pub fn of<'a>(spans: impl IntoIterator<Item = &'a Span>) -> Self {
        let mut stretches = Vec::<(u64, u64, u64)>::new();
        for span in spans {
            match stretches.last_mut() {
                Some((_, end_ns, _)) if span.start_ns <= *end_ns => {
                    *end_ns = span.end_ns.max(*end_ns)
                }
                last => {
                    let before = last.map_or(0, |(start, end, before)| *before + *end - *start);
                    stretches.push((span.start_ns, span.end_ns, before));
                }
            }
        }
        Self { stretches }
    }

    fn until(&self, ns: u64) -> u64 {
        let begun = self.stretches.partition_point(|&(start_ns, ..)| start_ns < ns);
        self.stretches[..begun]
            .last()
            .map_or(0, |&(start, end, before)| before + ns.min(end) - start)
    }

    pub fn within(&self, start_ns: u64, end_ns: u64) -> u64 {
        self.until(end_ns) - self.until(start_ns)
    }
}

pub struct Aligner {
    kernels: Cover,
    /// Other commands may or may not keep the GPU's compute units busy.
    commands: Cover,
    offset_ns: i64,
}

/// A sample's times, and for how long the GPU was busy in it.
type Busy = (u64, u64, f64);

/// The time that a `share` of a sample is.
pub fn busy_ns(share: f32, ns: u64) -> f64 {
    if share.is_nan() { 0.0 } else { f64::from(share.clamp(0.0, 1.0)) * ns as f64 }
}

impl Aligner {
    pub fn new(spans: &[Span]) -> Self {
        let launches = spans.iter().filter(|span| matches!(span.what, What::Launch { .. }));
        Self { kernels: Cover::of(launches), commands: Cover::of(spans), offset_ns: 0 }
    }

    /// The busy time that no command explains, and how badly the samples fit in all.
    fn misfit(&self, samples: &[Busy], offset_ns: i64) -> (f64, f64) {
        let (mut unexplained, mut unseen) = (0.0, 0.0);
        for &(start_ns, end_ns, busy_ns) in samples {
            let [from, to] = [start_ns, end_ns].map(|ns| ns.saturating_add_signed(offset_ns));
            unexplained += (busy_ns - self.commands.within(from, to) as f64).max(0.0);
            unseen += (self.kernels.within(from, to) as f64 - busy_ns).max(0.0);
        }
        // A kernel's times take in some of its launch, so a little of it is always unseen.
        (unexplained, unexplained + unseen / 4.0)
    }

    /// The best offset that small steps reach, and its misfit.
    fn refine(&self, samples: &[Busy], mut offset_ns: i64) -> (i64, (f64, f64)) {
        let mut best = self.misfit(samples, offset_ns);
        for step in STEPS_NS.into_iter().flat_map(|step| [step, -step]) {
            for _ in 0..8 {
                let tried = self.misfit(samples, offset_ns + step);
                if tried.1 + step.abs() as f64 / 8.0 > best.1 {
                    break;
                }
                (offset_ns, best) = (offset_ns + step, tried);
            }
        }
        (offset_ns, best)
    }

    /// The offsets that put the first start of activity at the start of a kernel, nearest first.
    fn candidates(&self, samples: &[Busy]) -> Vec<i64> {
        let rises = |pair: &&[Busy]| pair[0].2 == 0.0 && pair[1].2 > 0.0;
        let Some(&[_, (_, end_ns, busy_ns)]) = samples.windows(2).find(rises) else {
            return Vec::new();
        };
        let (edge_ns, stretches) = (end_ns as i64 - busy_ns as i64, &self.kernels.stretches);
        let near = stretches.partition_point(|it| (it.0 as i64) < edge_ns + self.offset_ns);
        let nearby = stretches.iter().skip(near.saturating_sub(CANDIDATES / 2)).take(CANDIDATES);
        let starts = nearby.chain(stretches.first()).map(|&(start_ns, ..)| start_ns as i64);
        let mut offsets: Vec<_> = starts.map(|start_ns| start_ns - edge_ns).collect();
        offsets.retain(|offset_ns| offset_ns.unsigned_abs() <= MAX_OFFSET_NS);
        offsets.sort_by_key(|offset_ns| offset_ns.abs_diff(self.offset_ns));
        offsets
    }

    /// What to add to the times of these samples, which follow those of the last call. `busy` is the
    /// position of the counter of that name.
    pub fn offset_ns(&mut self, samples: &Samples, busy: usize) -> i64 {
        let of_row = |(start_ns, end_ns, row): (u64, u64, &[f32])| {
            (start_ns, end_ns, busy_ns(row[busy], end_ns - start_ns))
        };
        let samples: Vec<_> = samples.rows().map(of_row).collect();
        let all_ns: f64 = samples.iter().map(|sample| sample.2).sum();
        if all_ns == 0.0 {
            return self.offset_ns;
        }
        let (near_ns, (unexplained, misfit)) = self.refine(&samples, self.offset_ns);
        let mut best = (near_ns, misfit);
        if unexplained > all_ns / 500.0 {
            let tried = self.candidates(&samples).into_iter();
            let tried = tried.map(|offset_ns| (offset_ns, self.misfit(&samples, offset_ns).1));
            let far = tried.min_by(|a, b| a.1.total_cmp(&b.1));
            let far = far.map(|(offset_ns, _)| self.refine(&samples, offset_ns));
            // Activity that is not the program's fits somewhere by chance, but hardly this well.
            if let Some((offset_ns, (_, misfit))) = far.filter(|far| far.1.1 < misfit / 4.0) {
                best = (offset_ns, misfit);
            }
        }
        if best.0.unsigned_abs() <= MAX_OFFSET_NS {
            self.offset_ns = best.0;
        }
        self.offset_ns
    }
}
