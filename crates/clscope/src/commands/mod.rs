//! One module for each command. Each `main` gives the exit status.

pub mod calls;
pub mod check;
pub mod completions;
pub mod counters;
pub mod demo;
pub mod devices;
pub mod diff;
pub mod doctor;
pub mod dump;
pub mod env;
pub mod export;
pub mod man;
pub mod occupancy;
pub mod rcprof;
pub mod replay;
mod replay_counters;
pub mod replay_worker;
pub mod report;
pub mod run;
pub mod scale;
pub mod tune;
pub mod view;

use std::time::Duration;

/// Reads a time such as `250ms` or `1.5s`. A bare number is seconds.
pub fn parse_time(text: &str) -> Result<u64, String> {
    let time = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text.trim()).ok(),
    };
    time.and_then(|time| time.as_nanos().try_into().ok())
        .ok_or_else(|| "expected a time such as 250ms, 1.5s or 2m".into())
}
