//! The recording clock.
//!
//! Records carry ticks: the cycle counter where the kernel itself trusts it as its clock source,
//! and otherwise nanoseconds. Anchors tie ticks to the host's monotonic clock.

use crate::frame::Anchor;
use clscope_sys::clock::{monotonic_ns, trusts_cycle_counter};

/// A tick is four cycles: finer than the counter can be read, and the time of a short call then
/// fits in a byte.
const CYCLE_SHIFT: u32 = 2;

#[derive(Clone, Copy)]
pub struct Clock {
    cycles: bool,
}

impl Clock {
    pub fn detect() -> Self {
        Self { cycles: trusts_cycle_counter() }
    }

    /// Whether [`Self::counter_tick`] is this clock's tick.
    pub fn is_counter(self) -> bool {
        self.cycles
    }

    #[inline(always)]
    pub fn counter_tick() -> u64 {
        clscope_sys::cpu::cycles() >> CYCLE_SHIFT
    }

    #[inline(always)]
    pub fn tick(self) -> u64 {
        if self.cycles { Self::counter_tick() } else { monotonic_ns() }
    }

    /// The tightest of a few readings, since any one may be interrupted.
    pub fn anchor(self) -> Anchor {
        let reading = |_| {
            let (before, ns, after) = (self.tick(), monotonic_ns(), self.tick());
            let width = after.saturating_sub(before);
            (width, Anchor { tick: if self.cycles { before + width / 2 } else { ns }, ns })
        };
        (0..3).map(reading).min().unwrap_or_default().1
    }
}
