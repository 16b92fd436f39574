//! A processor for which only the system's unwinder knows the rules.

use crate::linux::modules::Loaded;

#[derive(Clone, Copy, Default)]
pub struct Rule;

impl Rule {
    pub fn at(_: Loaded, _address: u64) -> Self {
        Self
    }
}

/// Every frame is unusual.
pub fn by_rules(_max_frames: usize, _frame: impl FnMut(u64, u64) -> Rule) -> bool {
    false
}
