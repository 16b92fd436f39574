//! The functions of AMD's ActivityLogger, which the preload library passes here.

use crate::base::memory;
use crate::stages::scope;
use clscope_preload::LoggerCall;

const SUCCESS: i32 = 0;
const UNBALANCED_MARKER: i32 = -3;
const NULL_MARKER_NAME: i32 = -5;
const ALREADY_RESUMED: i32 = -10;
const ALREADY_PAUSED: i32 = -11;
/// The bit of a profiling mode that stands for tracing, as against counters.
const TRACE_MODE: usize = 1;
/// NVTX's domains take the numbers from 0 up.
const DOMAIN: usize = super::DOMAINS - 1;

/// [`clscope_preload::Logger`]. `argument` is a marker's name or a profiling mode.
pub fn serve(call: LoggerCall, argument: usize) -> i32 {
    let name = || memory::read_text(argument as u64).filter(|name| !name.is_empty());
    let set_stopped = |stopped, already| match super::with_lane(|_, _| scope::set_stopped(stopped))
    {
        Some(false) => already,
        _ => SUCCESS,
    };
    match call {
        LoggerCall::Begin => name().map_or(NULL_MARKER_NAME, |name| {
            super::push(DOMAIN, &name);
            SUCCESS
        }),
        LoggerCall::End => {
            let name = (argument != 0).then(name).flatten().unwrap_or_default();
            super::pop(DOMAIN, &name).map_or(UNBALANCED_MARKER, |_| SUCCESS)
        }
        LoggerCall::Stop | LoggerCall::Resume if argument & TRACE_MODE == 0 => SUCCESS,
        LoggerCall::Stop => set_stopped(true, ALREADY_PAUSED),
        LoggerCall::Resume => set_stopped(false, ALREADY_RESUMED),
    }
}
