//! `run --counters`: on the CPU, on a stand-in for the GPU, and on what an H100 recorded.

mod cpu;
mod nvidia;
mod sampling;

use crate::support::{Json, Recorded};
use serde_json::Value;

fn counters(recorded: &Recorded) -> Value {
    recorded.report()["counters"].take()
}

/// The `field` of a kernel's counter.
#[track_caller]
fn figure(counters: &Value, kernel: &str, counter: &str, field: &str) -> f64 {
    counters.kernel(kernel)["counters"].one("name", counter)[field].as_f64().unwrap()
}
