//! What a parent and its worker say to each other: lines of JSON on a socket.

use crate::{Check, Error, Observed, Tolerance, Trial, Variant};
use clscope_driver::{DeviceInfo, Limits};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

/// What a worker is started with, beside its capture.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Job {
    /// See [`crate::Capture::recall_source`].
    pub recalls_source: bool,
    /// An index among all devices. `None` is the one like the capture's.
    pub device: Option<usize>,
    pub tolerance: Tolerance,
    /// A driver to load in place of the loader.
    pub driver: Option<PathBuf>,
}

/// What the driver has made of a variant.
#[derive(Debug, Serialize, Deserialize)]
pub struct Code {
    pub limits: Limits,
    pub log: String,
    /// Only from a driver whose binaries are PTX.
    pub ptx: Option<String>,
}

/// Launches for an observer outside the worker, which then takes no requests.
#[derive(Debug, Serialize, Deserialize)]
pub struct Batch {
    pub variant: Variant,
    pub rounds: Rounds,
    /// The device is idle for this long before and after each.
    pub pause: Duration,
}

/// How often each variant is launched, after one launch that does not count.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rounds {
    pub least: usize,
    pub most: usize,
    /// No round beyond the least begins after this long.
    pub time: Duration,
}

impl Rounds {
    pub fn exactly(count: usize) -> Self {
        Self { least: count, most: count, time: Duration::ZERO }
    }

    /// Whether `round`, which counts from 1 and begins after `spent`, is the last.
    pub fn is_last(&self, round: usize, spent: Duration) -> bool {
        let next_is_late = spent + spent / (round as u32 - 1).max(1) >= self.time;
        round >= self.most || round >= self.least && next_is_late
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    /// One for each round.
    pub times_ns: Vec<u64>,
    /// The driver has no true times, so these are the host's and include its overhead.
    pub host_timed: bool,
    /// The group size that the launch was given.
    pub local: Option<Vec<u64>>,
    /// Of the first launch and the last. `None` if the capture has no output.
    pub check: Option<Check>,
    /// The extra buffer after the last launch.
    #[serde(skip)]
    pub extra: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Device,
    Build(Variant),
    /// For the worker's extension.
    Other(serde_json::Value),
    Run(Vec<Variant>, Rounds),
    Try(Trial),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The worker has begun a step, and will speak again after it.
    Began(Step),
    Device(Box<DeviceInfo>),
    Built(Code),
    Other(serde_json::Value),
    /// Each variant's extra buffer follows, as it is.
    Ran(Vec<Measurement>),
    Tried(Observed),
    Failed(Error),
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Step {
    Loading,
    Building,
    Launching,
    Checking,
}

pub fn send(mut line: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut text = serde_json::to_vec(message)?;
    text.push(b'\n');
    line.write_all(&text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_fill_their_time_within_their_bounds() {
        let rounds = Rounds { least: 2, most: 200, time: Duration::from_millis(300) };
        let count = |each_us: u64| {
            let spent = |round: usize| Duration::from_micros(each_us * (round as u64 - 1));
            (1..).find(|&round| rounds.is_last(round, spent(round)))
        };
        assert_eq!([1, 10_000, 1_000_000].map(count), [200, 30, 2].map(Some));
    }
}
