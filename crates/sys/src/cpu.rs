//! The processor's cycle counter.

/// Whether [`cycles`] works on this processor.
pub const HAS_CYCLE_COUNTER: bool = cfg!(target_arch = "x86_64");

/// The counter's value, or 0 on a processor without one.
#[inline(always)]
pub fn cycles() -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(target_arch = "x86_64"))]
    0
}
