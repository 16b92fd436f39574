//! Samples counters while the program runs: the CPU's here, and NVIDIA's in a child.

use anyhow::Context;
use clscope_counters::nvidia::{Gpus, Order};
use clscope_counters::{Choice, Destination, cpu};
use clscope_trace::samples::Source;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::Duration;

/// The longest that the child may take over a step.
const PATIENCE: Duration = Duration::from_secs(120);

/// For where each launch needs samples of its own. At much less, a GPU's samples would come faster
/// than they can be evaluated.
pub const FINE_INTERVAL_NS: u64 = 200_000;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Counters")]
pub struct CounterOptions {
    /// Sample hardware counters: all, memory, compute, power, or names from `clscope counters`
    #[arg(long, value_name = "LIST", num_args = 0..=1, default_missing_value = "all")]
    pub counters: Option<Choice>,
    /// The time between samples [default: 500us on a GPU, 1ms on a CPU]
    #[arg(long, value_name = "TIME", requires = "counters", value_parser = interval)]
    pub counter_interval: Option<u64>,
    /// Which of several runs this is, that together sample all the counters.
    #[arg(skip)]
    pub pass: Option<usize>,
}

fn interval(text: &str) -> Result<u64, String> {
    Some(crate::values::time(text)?)
        .filter(|ns| (50_000..=1_000_000_000).contains(ns))
        .ok_or_else(|| "expected a time from 50us to 1s".into())
}

/// JSON values, a line each, between the launcher and its child.
struct Line(BufReader<UnixStream>);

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
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let mut command = super::own_command()?;
        command.args(["counters", "--serve"]);
        // Ctrl-C is for the program; the last samples are still wanted after it.
        command.process_group(0).stdin(OwnedFd::from(theirs));
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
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
    let mut line = Line(BufReader::new(io::stdin().as_fd().try_clone_to_owned()?.into()));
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

impl CounterOptions {
    /// Fails only for a counter that the user named and the GPU does not have.
    pub fn prepare(&self) -> anyhow::Result<Option<Prepared>> {
        let Some(choice) = self.counters.clone() else { return Ok(None) };
        let order = Order { choice, interval_ns: self.counter_interval, pass: self.pass };
        let spawned = Sampler::spawn().map_err(|error| format!("cannot start a process: {error}"));
        let asked = spawned.and_then(|mut it| Ok((it.ask::<Result<usize, String>>(&order)?, it)));
        let (passes, nvidia) = match asked {
            Ok((passes, sampler)) => (passes.map_err(anyhow::Error::msg)?, Ok(sampler)),
            Err(why) => (1, Err(why)),
        };
        Ok(Some(Prepared { order, nvidia, passes }))
    }
}

impl Prepared {
    /// The next program that this thread starts is the one whose CPU counters are sampled.
    pub fn start(self, trace: &Path, max_size: Option<u64>) -> Started {
        let (launcher, rank) = (std::process::id(), clscope_layer::settings::rank());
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
