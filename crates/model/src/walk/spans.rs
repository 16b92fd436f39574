//! Finds the commands that a driver has given the start and end of their whole batch, as clvk can.

use borsh::{BorshDeserialize, BorshSerialize};
use clscope_trace::Completion;

/// With more batches, every later command is taken to be in one.
const MAX_SPANS: usize = 1 << 16;
/// Two commands can have equal times by chance, and a marker may copy those of the command before it.
const CERTAIN_RUN: u32 = 4;

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct SharedSpans {
    /// The start and end stamps, in order.
    spans: Vec<[u64; 2]>,
    /// So many commands share one span that it cannot be chance.
    pub is_certain: bool,
}

/// One device's commands, in the order in which they were seen to finish.
#[derive(Default)]
pub struct Spans {
    last: [u64; 2],
    run: u32,
    shared: SharedSpans,
}

fn span(completion: &Completion) -> [u64; 2] {
    [completion.stamps[2], completion.stamps[3]]
}

impl Spans {
    #[inline(always)]
    pub fn add(&mut self, completion: &Completion) {
        let span @ [start, end] = span(completion);
        if span != self.last || start == end {
            return (self.last, self.run) = (span, 1);
        }
        self.run = self.run.saturating_add(1);
        self.shared.is_certain |= self.run >= CERTAIN_RUN;
        if self.run == 2 && self.shared.spans.len() < MAX_SPANS {
            self.shared.spans.push(span);
        }
    }

    pub fn take_shared(&mut self) -> Option<SharedSpans> {
        self.shared.spans.sort_unstable();
        Some(std::mem::take(&mut self.shared)).filter(|it| !it.spans.is_empty())
    }
}

impl SharedSpans {
    pub fn contains(&self, completion: &Completion) -> bool {
        let found = self.spans.binary_search(&span(completion));
        found.is_ok() || found == Err(MAX_SPANS)
    }
}
