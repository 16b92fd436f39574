//! Runs a [`Trial`].

use super::Worker;
use super::memory::Memory;
use crate::protocol::Step;
use crate::{Error, Observed, ObservedRegion, Trial};
use clscope_trace::BlobId;
use std::ops::Range;

/// As a `float` this is a signalling NaN, which any arithmetic changes. As an integer it is large.
const POISON: [u8; 4] = 0x7fa5_a5a5_u32.to_le_bytes();

fn fill(bytes: &mut [u8], range: Range<usize>, is_poisoned: bool) {
    range.for_each(|at| bytes[at] = if is_poisoned { POISON[at % 4] } else { 0 });
}

impl Trial {
    /// As positions in the region with its margins.
    fn unwritten(&self, region: usize, len: usize) -> impl Iterator<Item = Range<usize>> {
        let at = move |offset: u64| (offset.saturating_add(self.layout.margin) as usize).min(len);
        self.layout
            .unwritten
            .get(region)
            .into_iter()
            .flatten()
            .map(move |range| at(range.start)..at(range.end))
    }

    fn prepare(&self, region: usize, margin: usize, bytes: &mut [u8]) {
        for range in [0..margin, bytes.len() - margin..bytes.len()] {
            fill(bytes, range, self.poisoned_margins.contains(&region));
        }
        for range in self.unwritten(region, bytes.len() - margin) {
            fill(bytes, range, self.poisoned_unwritten.contains(&region));
        }
    }

    fn observe(
        &self,
        region: usize,
        margin: usize,
        before: &[u8],
        after: &mut [u8],
    ) -> ObservedRegion {
        let end = before.len() - margin;
        let overrun = |position: &dyn Fn(usize) -> usize| {
            let mut changed = (0..margin)
                .filter(|&distance| before[position(distance)] != after[position(distance)]);
            changed
                .next()
                .map(|nearest| [nearest as u64, changed.next_back().unwrap_or(nearest) as u64])
        };
        let overruns =
            [overrun(&|distance| margin - 1 - distance), overrun(&|distance| end + distance)];
        let is_changed = before[margin..end] != after[margin..end];
        for at in self.unwritten(region, end).flatten() {
            after[at] = if after[at] == POISON[at % 4] { 0 } else { after[at] };
        }
        ObservedRegion { hash: BlobId::of(&after[margin..end]).hash, is_changed, overruns }
    }
}

impl Worker {
    pub(super) fn try_launch(&mut self, trial: &Trial) -> Result<Observed, Error> {
        // Memory comes before the program, so that a driver that numbers its buffers starts with the regions.
        self.begin(Step::Loading);
        if self.memory.is_none() {
            self.memory = Some(Memory::load(&self.session, &self.capture, &trial.layout)?);
        }
        let entrant = self.enter(&trial.variant)?;
        self.begin(Step::Loading);
        let (memory, session) = self.memory()?;
        memory.rewrite(session, |region, margin, bytes| trial.prepare(region, margin, bytes))?;
        memory.bind(session, &entrant.built.kernel)?;
        let ns = self.start(&entrant, trial.global.as_deref(), &mut |_| {})?.host_ns;
        let (memory, session) = self.memory()?;
        let regions = match trial.layout.margin {
            0 => Vec::new(),
            _ => memory.inspect(session, |region, margin, before, after| {
                trial.observe(region, margin, before, after)
            })?,
        };
        Ok(Observed { ns, regions })
    }
}
