//! Samples counters while the program runs: the CPU's here, and NVIDIA's in a child.

use anyhow::Context;
use clscope_counters::nvidia::{Gpus, Order};
use clscope_counters::{Destination, cpu};
use clscope_sys::channel::{self, Channel};
use clscope_trace::samples::Source;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

/// The longest that the child may take over a step.
const TIMEOUT: Duration = Duration::from_secs(120);

/// JSON values, a line each, between the launcher and its child.
struct Line(BufReader<Channel>);

impl Line {
    fn send(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.0.get_mut().write_all(&[serde_json::to_vec(value)?, vec![b'\n']].concat())
    }

    fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }
}

/// The child that samples NVIDIA's GPUs. It ends with its line, so also when the launcher is killed.
struct Sampler {
    child: Child,
    line: Line,
}

impl Sampler {
    fn spawn() -> anyhow::Result<Self> {
        let mut command = crate::child::own_command()?;
        command.args(["counters", "--serve"]).stdout(Stdio::null()).stderr(Stdio::null());
        // Ctrl-C is for the program; the last samples are still wanted after it.
        clscope_sys::child::shield_from_terminal(&mut command);
        let (child, ours) = channel::spawn(command)?;
        ours.set_read_timeout(Some(TIMEOUT))?;
        Ok(Self { child, line: Line(BufReader::new(ours)) })
    }

    fn ask<T: DeserializeOwned>(&mut self, question: &impl Serialize) -> Result<T, String> {
        self.line.send(question).and_then(|()| self.line.receive()).map_err(|_| {
            let _ = self.child.kill();
            let status = self.child.wait().map_or("an error".into(), |status| status.to_string());
            format!("NVIDIA's libraries crashed or hung ({status}); see `clscope doctor`")
        })
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        let _ = self.line.0.get_ref().shutdown(Shutdown::Write);
        let _ = self.line.receive::<()>();
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The child's side.
pub fn serve() -> anyhow::Result<u8> {
    let mut line = Line(BufReader::new(channel::to_parent()?));
    let session = Gpus::open().plan(line.receive().context("this is for clscope's own use")?);
    line.send(&session.as_ref().map(|session| session.passes()))?;
    if let (Ok(session), Ok(destination)) = (session, line.receive()) {
        session.sample(&destination, || _ = line.send(&()).and_then(|()| line.receive::<()>()));
    }
    Ok(0)
}

/// Counters that have been checked, and are not yet sampled.
pub struct Prepared {
    order: Order,
    nvidia: Result<Sampler, String>,
    /// How many runs it takes to sample them all.
    pub passes: usize,
}

/// Samples the GPUs until it is dropped.
pub struct Started {
    interval_ns: Option<u64>,
    destination: Destination,
    cpu: Option<cpu::Armed>,
    _nvidia: Option<Sampler>,
}

impl Prepared {
    /// Fails only for a counter that the user named and the GPU does not have.
    pub fn new(order: Order) -> anyhow::Result<Self> {
        let spawned = Sampler::spawn().map_err(|error| format!("cannot start a process: {error}"));
        let asked = spawned.and_then(|mut it| Ok((it.ask::<Result<usize, String>>(&order)?, it)));
        let (passes, nvidia) = match asked {
            Ok((passes, sampler)) => (passes.map_err(anyhow::Error::msg)?, Ok(sampler)),
            Err(why) => (1, Err(why)),
        };
        Ok(Self { order, nvidia, passes })
    }

    /// The next program that this thread starts is the one whose CPU counters are sampled.
    pub fn start(self, trace: &Path, max_size: Option<u64>) -> Started {
        let (launcher, rank) = (std::process::id(), clscope_trace::setting::rank());
        let destination = Destination { trace: trace.into(), launcher, rank, max_size };
        let nvidia = self.nvidia.and_then(|mut it| it.ask::<()>(&destination).map(|()| it));
        let nvidia = nvidia.map_err(|why| destination.excuse(Source::Cupti, None, why)).ok();
        let cpu = Some(cpu::Armed::new(&self.order.choice));
        Started { interval_ns: self.order.interval_ns, destination, cpu, _nvidia: nvidia }
    }
}

impl Started {
    /// Samples the program, which has been started, until the result is dropped.
    pub fn follow(&mut self) -> Option<cpu::Sampling> {
        Some(self.cpu.take()?.start(&self.destination, self.interval_ns))
    }
}
