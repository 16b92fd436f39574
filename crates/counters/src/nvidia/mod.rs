//! NVIDIA's GPUs. This loads their driver, so it belongs in a process of its own.

#![allow(unsafe_code)]

mod board;
mod chip;
mod cupti;
pub mod kernel;
mod library;
mod metrics;
mod sampler;

pub(crate) use board::READINGS;
pub use chip::Metric;
pub use library::wheel_folders;
pub(crate) use metrics::METRICS;
pub use sampler::INTERVAL_NS;

use crate::{Choice, Destination};
use chip::Chip;
use clscope_driver::cuda::{self, Cuda};
use clscope_trace::samples::{Gpu, Remark, Source};
use cupti::Cupti;
use metrics::PassPlan;
use sampler::Sampler;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::Scope;

/// What one run is to sample.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub choice: Choice,
    pub interval_ns: Option<u64>,
    /// Which of several passes this is; `None` if it is the only run.
    pub pass: Option<usize>,
}

/// What a chip can sample.
pub(crate) struct Offer {
    pub chip: String,
    pub library: PathBuf,
    pub plan: PassPlan,
    pub metrics: Vec<Metric>,
}

impl Offer {
    fn of(chip: &Chip, choice: &Choice) -> Result<Self, String> {
        let (plan, metrics) = (PassPlan::of(chip, choice)?, chip.metrics()?);
        Ok(Self { chip: chip.name.clone(), library: chip.cupti.file.clone(), plan, metrics })
    }

    /// For a chip such as `GH100`, whether or not this machine has one.
    pub fn of_chip(name: &str, choice: &Choice) -> Result<Self, String> {
        Self::of(&Chip::named(Cupti::open(None)?, name)?, choice)
    }
}

/// This machine's GPUs, each with its chip or why that cannot be sampled.
pub struct Gpus(Each<Chip>);

/// Something for each GPU, or why it or the whole driver has none.
type Each<T> = Result<Vec<(Gpu, Result<T, String>)>, String>;

impl Gpus {
    pub fn open() -> Self {
        let chips = |driver: Cuda| {
            let cupti = Cupti::open(Some(driver.major_version()?));
            let with_chip = |(index, cuda::Gpu { name, uuid })| {
                (Gpu { name, uuid }, cupti.clone().and_then(|cupti| Ok(Chip::of(cupti, index)?)))
            };
            Ok(driver.gpus()?.into_iter().enumerate().map(with_chip).collect())
        };
        Self(match Cuda::open().and_then(chips) {
            Err(cuda::Error::NoDriver) => Ok(Vec::new()),
            found => found.map_err(|error| error.to_string()),
        })
    }

    pub(crate) fn offers(&self, choice: &Choice) -> Each<Offer> {
        let offer = |chip: &Result<Chip, String>| Offer::of(chip.as_ref()?, choice);
        Ok(self.0.as_ref()?.iter().map(|(gpu, chip)| (gpu.clone(), offer(chip))).collect())
    }

    /// The names of the counters that the board of `gpu` has.
    pub(crate) fn readings(gpu: &Gpu) -> Result<Vec<&'static str>, String> {
        Ok(board::find(&board::open(), gpu)?.1.iter().map(|reading| reading.name).collect())
    }

    /// Fails if the order names a counter that a chip cannot sample.
    pub fn plan(self, order: Order) -> Result<Session, String> {
        let plan = |(gpu, chip): (Gpu, Result<Chip, String>)| match chip {
            Ok(chip) => Ok((gpu, PassPlan::of(&chip, &order.choice).map(|plan| Ok((chip, plan)))?)),
            Err(why) => Ok::<_, String>((gpu, Err(why))),
        };
        let gpus = match self.0 {
            Ok(gpus) => Ok(gpus.into_iter().map(plan).collect::<Result<_, _>>()?),
            Err(why) => Err(why),
        };
        Ok(Session { order, gpus })
    }
}

pub struct Session {
    order: Order,
    gpus: Each<(Chip, PassPlan)>,
}

impl Session {
    /// How many runs it takes to sample all that was ordered.
    pub fn passes(&self) -> usize {
        let planned = self.gpus.iter().flatten().flat_map(|(_, planned)| planned);
        planned.map(|(_, plan)| plan.passes.len()).max().unwrap_or(0).max(1)
    }

    /// Samples for as long as `meanwhile` takes. What fails is told in the trace.
    pub fn sample(&self, to: &Destination, meanwhile: impl FnOnce()) {
        let gpus = match &self.gpus {
            Ok(gpus) => &gpus[..],
            Err(why) => {
                to.excuse(Source::Cupti, None, why.clone());
                &[]
            }
        };
        let choice = &self.order.choice;
        let nvml = (board::is_wanted(choice) && !gpus.is_empty()).then(board::open);
        std::thread::scope(|scope| {
            let mut crew = Crew { scope, stops: Vec::new() };
            let gpus = || gpus.iter().enumerate();
            crew.start(
                gpus().filter(|_| metrics::is_wanted(choice)),
                |(index, it), started, stop| {
                    self.sample_chip((index, &it.0), &it.1, to, started, stop)
                },
            );
            // The chips take a while to start, and that time's energy is not the program's.
            crew.start(
                nvml.iter().flat_map(|nvml| gpus().map(move |it| (nvml, it))),
                |(nvml, (index, it)), started, stop| {
                    board::sample(nvml, (index, &it.0), choice, to, started, stop)
                },
            );
            meanwhile();
        });
    }

    fn sample_chip(
        &self,
        (index, gpu): (usize, &Gpu),
        planned: &Result<(Chip, PassPlan), String>,
        to: &Destination,
        started: Sender<()>,
        stop: Receiver<()>,
    ) {
        let gpu = Some((index, gpu.clone()));
        let (chip, plan) = match planned {
            Ok(planned) => planned,
            Err(why) => return to.excuse(Source::Cupti, gpu, why.clone()),
        };
        let mut lacks = plan.lacks(&chip.name, self.order.pass.is_none());
        let Some(pass) = plan.passes.get(self.order.pass.unwrap_or(0)) else {
            if let Some(lack) = lacks.next() {
                to.excuse(Source::Cupti, gpu, lack);
            }
            return;
        };
        let interval_ns = self.order.interval_ns.unwrap_or(sampler::INTERVAL_NS);
        let counters = pass.iter().map(|(counter, _)| counter.clone()).collect();
        let Ok(mut stream) = to.open(Source::Cupti, gpu, interval_ns, counters) else { return };
        match Sampler::start(chip, index, pass, interval_ns) {
            Ok(sampler) => {
                lacks.for_each(|lack| stream.remark(Remark::Lacks(lack)));
                drop(started);
                sampler.run(stream, stop);
            }
            Err(failure) => stream.finish(Err(failure.into())),
        }
    }
}

/// Threads that sample until this is dropped. Nothing is ever sent on their channels: each side
/// learns of the other by a sender being dropped.
struct Crew<'scope, 'env> {
    scope: &'scope Scope<'scope, 'env>,
    stops: Vec<Sender<()>>,
}

impl<'scope> Crew<'scope, '_> {
    /// Starts a thread for each job, and waits until each has dropped its sender.
    fn start<Job: Send + 'scope>(
        &mut self,
        jobs: impl Iterator<Item = Job>,
        work: impl Fn(Job, Sender<()>, Receiver<()>) + Copy + Send + 'scope,
    ) {
        let (starting, all_started) = channel();
        for job in jobs {
            let ((sender, stop), started) = (channel(), starting.clone());
            self.stops.push(sender);
            self.scope.spawn(move || work(job, started, stop));
        }
        drop(starting);
        let _ = all_started.recv();
    }
}
