//! The calling thread's native frames.

use super::modules::{Modules, Place};
use super::python::MAX_FRAMES;
use crate::base::thread::ThreadLane;
use clscope_sys::unwind;

/// Our own frames count too.
const MAX_STEPS: usize = MAX_FRAMES + 8;

pub struct Frame {
    pub place: Place,
    /// The stack pointer while this frame's callee runs.
    pub sp: u64,
}

/// Replaces `frames`, innermost first.
pub fn frames(modules: &mut Modules, lane: ThreadLane, frames: &mut Vec<Frame>) {
    frames.clear();
    let is_whole = unwind::by_rules(MAX_STEPS, |address, sp| {
        let place = modules.place(address, lane);
        frames.push(Frame { place, sp });
        place.rule
    });
    if !is_whole {
        frames.clear();
        let found = unwind::by_the_system(MAX_STEPS).into_iter();
        frames.extend(found.map(|(address, sp)| Frame { place: modules.place(address, lane), sp }));
    }
}
