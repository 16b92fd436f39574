//! Chooses the launches that `--sample` times.

use crate::base::call::Call;
use crate::base::handle_map::HandleMap;
use crate::base::settings::Settings;
use crate::base::thread;
use clscope_api::Id;
use clscope_trace::Timing;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// A kernel's first launches are all timed: they are often unlike the rest, and a kernel that is
/// rarely launched would otherwise have no time at all.
const CERTAIN_LAUNCHES: u32 = 10;

static LAUNCHES: HandleMap<AtomicU32> = HandleMap::new();

#[inline(always)]
pub fn decide(kernel: u64) -> Timing {
    match Settings::get().sample {
        0 | 1 => Timing::Always,
        one_in => draw(kernel, one_in),
    }
}

/// Each launch is drawn independently, so no period in the program can line up with the sample.
fn draw(kernel: u64, one_in: u64) -> Timing {
    let launches = LAUNCHES.entry(kernel);
    if launches.load(Relaxed) < CERTAIN_LAUNCHES {
        launches.fetch_add(1, Relaxed);
        return Timing::Always;
    }
    let state = &thread::local().random;
    let seed = if state.get() == 0 { clscope_sys::clock::monotonic_ns() } else { state.get() };
    // Knuth's linear congruential generator, whose high bits are good.
    state.set(seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407));
    if (u128::from(state.get()) * u128::from(one_in)) >> 64 == 0 {
        Timing::Sampled
    } else {
        Timing::Skipped
    }
}

/// A reused handle is a new kernel.
#[inline(always)]
pub fn after(call: &Call) {
    if call.function.acts_as == Id::clReleaseKernel
        && let Some(launches) = LAUNCHES.get(call.given[0])
    {
        launches.store(0, Relaxed);
    }
}
