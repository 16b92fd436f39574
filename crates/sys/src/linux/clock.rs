//! The system's clocks.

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

/// Whether the kernel itself uses the cycle counter as its clock, and so trusts it on every core.
pub fn trusts_cycle_counter() -> bool {
    let source = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    crate::cpu::HAS_CYCLE_COUNTER && std::fs::read(source).is_ok_and(|name| name == b"tsc\n")
}
