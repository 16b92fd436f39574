//! What a parent and its worker say to each other: lines of JSON on a socket.

use crate::{Check, Error, Tolerance, Variant};
use clscope_driver::{DeviceInfo, Limits};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::time::Duration;

/// What a worker is started with, beside its capture.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    /// An index among all devices. `None` is the one like the capture's.
    pub device: Option<usize>,
    pub tolerance: Tolerance,
}

/// Launches for an observer outside the worker, which then takes no requests.
#[derive(Debug, Serialize, Deserialize)]
pub struct Batch {
    pub variant: Variant,
    pub launches: usize,
    /// The device is idle for this long before and after each.
    pub pause: Duration,
}

/// How often each variant is timed, after one launch that is not.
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
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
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
    Limits(Variant),
    Run(Vec<Variant>, Rounds),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    /// The worker has begun a step, and will speak again after it.
    Began(Step),
    Device(Box<DeviceInfo>),
    Limits(Limits),
    /// Each variant's extra buffer follows, as it is.
    Ran(Vec<Outcome>),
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
