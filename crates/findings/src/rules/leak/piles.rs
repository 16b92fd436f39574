//! Events that are released in the end, but long after their last use, so that they grow with the run.

use crate::rules::prelude::*;

const MIN_PEAK: u64 = 1000;

#[derive(Default)]
struct Pile {
    live: u64,
    peak: u64,
    last_made_ns: u64,
    /// How many had been out of use since before the last was made, when they were released.
    idle: u64,
}

#[derive(Default)]
pub struct Piles(Tallies<Caller, Pile>);

impl Piles {
    pub fn add(&mut self, event: Tally) {
        let (_, pile) = self.0.count_with(event.first.caller(), || (event, Pile::default()));
        (pile.live, pile.last_made_ns) = (pile.live + 1, event.first.start_ns);
        if pile.live > pile.peak {
            (pile.peak, pile.idle) = (pile.live, 0);
        }
    }

    pub fn remove(&mut self, made: &Site, used_ns: u64) {
        if let Some(pile) = self.0.more_mut(&made.caller()) {
            pile.live = pile.live.saturating_sub(1);
            pile.idle += u64::from(used_ns <= pile.last_made_ns);
        }
    }

    pub fn drafts(self, process_view: &ProcessView) -> Vec<Draft> {
        self.0.drafts(|_, tally, Pile { live, peak, idle, .. }| {
            // A batch that is released before the next is made does not grow.
            let grows = peak >= MIN_PEAK.max(tally.count / 4 * 3) && idle >= peak / 4 * 3 && live < peak / 4;
            let message = format!(
                "the live events of {} grew to {}, as the program kept them unused until the end",
                process_view.function(&tally.first),
                count(peak)
            );
            let fix = "Release each event when the program has finished with it, or keep only the latest of an in-order queue";
            grows.then(|| Tally { count: peak, ..tally }.draft(Severity::Warning, message, fix))
        })
    }
}
