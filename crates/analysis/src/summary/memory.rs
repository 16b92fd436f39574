//! The device memory that a process held during a window.

use clscope_model::MemoryUse;

#[derive(Default)]
pub struct WindowMemory {
    inside: MemoryUse,
    /// How many allocations the process had made when it was last looked at.
    seen: u64,
}

impl WindowMemory {
    /// Passes over the allocations that were made since the last look.
    pub fn skip(&mut self, now: &MemoryUse) {
        self.seen = now.allocations;
    }

    pub fn after_call(&mut self, now: &MemoryUse) {
        let inside = &mut self.inside;
        inside.allocations += now.allocations - std::mem::replace(&mut self.seen, now.allocations);
        (inside.unreleased_bytes, inside.unreleased_count) =
            (now.unreleased_bytes, now.unreleased_count);
        if now.unreleased_bytes > inside.peak_bytes {
            (inside.peak_bytes, inside.peak_count) = (now.unreleased_bytes, now.unreleased_count);
        }
    }

    /// An allocation that is larger than the window's peak was not alive in it.
    pub fn finish(self, mut all: MemoryUse) -> MemoryUse {
        all.largest.retain(|allocation| allocation.bytes <= self.inside.peak_bytes);
        MemoryUse { largest: all.largest, ..self.inside }
    }
}
