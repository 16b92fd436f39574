//! The recording clock, and all that is specific to a processor.
//!
//! Records carry ticks: the cycle counter where the kernel itself trusts it as its clock source,
//! and otherwise nanoseconds. Anchors tie ticks to `CLOCK_MONOTONIC`.

#![allow(unsafe_code)]

/// A tick is four cycles: finer than the counter can be read, and the time of a short call then
/// fits in a byte.
#[cfg(target_arch = "x86_64")]
const CYCLE_SHIFT: u32 = 2;

fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid for the write.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// The host's clock.
pub fn monotonic_ns() -> u64 {
    read(libc::CLOCK_MONOTONIC)
}

pub fn realtime_ns() -> u64 {
    read(libc::CLOCK_REALTIME)
}

/// The kernel's bound on the error of [`realtime_ns`], if a time service keeps it synchronised.
pub fn realtime_error_ns() -> Option<u64> {
    // SAFETY: zero is a valid `timex`, and with no mode set the call only reads.
    let (state, clock) = unsafe {
        let mut clock: libc::timex = std::mem::zeroed();
        (libc::adjtimex(&mut clock), clock)
    };
    let is_kept = (0..libc::TIME_ERROR).contains(&state) && clock.status & libc::STA_UNSYNC == 0;
    // A service that sets the bound to zero has not estimated it.
    u64::try_from(clock.maxerror).ok().filter(|&micros| is_kept && micros > 0)?.checked_mul(1000)
}

pub fn boottime_ns() -> u64 {
    read(libc::CLOCK_BOOTTIME)
}

/// The processor time of the calling thread.
pub fn thread_cpu_ns() -> u64 {
    read(libc::CLOCK_THREAD_CPUTIME_ID)
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Anchor {
    pub tick: u64,
    pub ns: u64,
}

#[derive(Clone, Copy)]
pub struct Clock {
    cycles: bool,
}

impl Clock {
    pub fn detect() -> Self {
        let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
        let tsc = std::fs::read(source).is_ok_and(|name| name == b"tsc\n");
        Self { cycles: cfg!(target_arch = "x86_64") && tsc }
    }

    /// Whether [`Self::counter_tick`] is this clock's tick.
    pub fn is_counter(self) -> bool {
        self.cycles
    }

    #[inline(always)]
    pub fn counter_tick() -> u64 {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has the instruction.
        return unsafe { std::arch::x86_64::_rdtsc() } >> CYCLE_SHIFT;
        #[cfg(not(target_arch = "x86_64"))]
        monotonic_ns()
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
