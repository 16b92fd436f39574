//! Ids for the formats that know threads and no processes.

use super::ProcessRow;
use rustc_hash::{FxHashMap, FxHashSet};

/// Linux has no process or thread with an id this high.
pub const FIRST_SPARE_ID: u32 = 1 << 22;

/// A thread keeps its id, unless an earlier process had that.
#[derive(Default)]
pub struct ThreadIds {
    given: FxHashMap<(u64, u32), u64>,
    taken: FxHashSet<u32>,
}

impl ThreadIds {
    pub fn of(&mut self, process: &ProcessRow, tid: u32) -> u64 {
        let spare = u64::from(FIRST_SPARE_ID) * process.number + u64::from(tid);
        let fresh = || if self.taken.insert(tid) { tid.into() } else { spare };
        *self.given.entry((process.number, tid)).or_insert_with(fresh)
    }
}
