//! The worker's side: launches the translated kernel, checks its output and measures it.

use super::launcher::Launcher;
use crate::request::CudaPlan;
use clscope_analysis::explain::profile::{Counts, Resources};
use clscope_counters::nvidia::kernel::{Count, Place, Profiler};
use clscope_driver::cuda::{self, Context, Cuda, Function};
use clscope_hardware::ptx::cuda::Translated;
use clscope_replay::worker::Worker;
use clscope_replay::{Error, Rounds, Step, Variant};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

/// How often OpenCL must give the same output before a different one is blamed on the translation.
const PROOFS: usize = 6;
/// Sampling ends with this many samples, or after this long.
const ENOUGH_SAMPLES: u64 = 20_000;
const SAMPLING: Duration = Duration::from_millis(150);
/// About how many samples one launch may give.
const SAMPLES_PER_LAUNCH: u64 = 200_000;

/// The output through CUDA, against that through OpenCL.
#[derive(Serialize, Deserialize)]
pub enum Output {
    Same,
    Differs(String),
    /// OpenCL's varies from launch to launch, or there is none.
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub struct Check {
    pub output: Output,
    pub first_ns: u64,
    pub resources: Resources,
}

#[derive(Serialize, Deserialize)]
pub struct Measurements {
    pub counters: BTreeMap<String, f64>,
    pub samples: Vec<(Place, BTreeMap<String, u64>)>,
    pub counts: Vec<(Place, Counts)>,
}

/// What it takes to load the kernel anew, which each kind of measurement needs.
struct Assembler {
    context: &'static Context,
    launcher: Launcher,
    max_registers: Option<u32>,
    optimisation: Option<u32>,
}

pub struct Loaded {
    assembler: Assembler,
    function: Function<'static>,
    first_ns: u64,
}

impl Assembler {
    fn load(&self, worker: &Worker) -> Result<Function<'static>, cuda::Error> {
        worker.begin(Step::Building);
        let Translated { ptx, kernel, .. } = &self.launcher.translated;
        let function = self.context.load(ptx, kernel, self.max_registers, self.optimisation)?;
        function.allow_shared_bytes(self.launcher.dynamic_shared_bytes)?;
        Ok(function)
    }

    fn launch(&self, worker: &Worker, function: &Function) -> Result<(), cuda::Error> {
        worker.begin(Step::Launching);
        self.launcher.enqueue(function).and_then(|()| self.context.finish())
    }

    fn time(&self, worker: &Worker, function: &Function) -> Result<u64, cuda::Error> {
        self.launcher.restore()?;
        worker.begin(Step::Launching);
        let ns = self.context.time(|| self.launcher.enqueue(function));
        worker.begin(Step::Checking);
        ns
    }
}

fn compare(
    worker: &mut Worker,
    reference: &Variant,
    found: &[Vec<u8>],
    addresses: &[Option<u64>],
) -> Result<Output, Error> {
    let expected = worker.output(reference, addresses)?;
    let is_same = expected == found;
    for _ in 0..if is_same { 1 } else { PROOFS } {
        if worker.output(reference, addresses)? != expected {
            return Ok(Output::Unknown);
        }
    }
    let pairs = expected.iter().zip(found).flat_map(|(expected, found)| expected.iter().zip(found));
    Ok(match is_same {
        true => Output::Same,
        false => {
            let bytes = pairs.filter(|(expected, found)| expected != found).count();
            Output::Differs(format!("its output differs from OpenCL's in {bytes} bytes"))
        }
    })
}

impl Loaded {
    pub fn new(worker: &mut Worker, plan: CudaPlan) -> Result<(Self, Check), Error> {
        let CudaPlan { translated, max_registers, optimisation, reference } = plan;
        worker.begin(Step::Loading);
        let uuid = worker.session.device_uuid();
        let uuid = uuid
            .ok_or(Error::Refused("the driver does not give the GPU's UUID; update it".into()))?;
        let context = Box::leak(Box::new(Cuda::open()?.context(&uuid)?));
        let launcher = Launcher::new(context, &worker.capture, translated)?;
        let mut assembler = Assembler { context, launcher, max_registers, optimisation };
        let function = assembler.load(worker)?;
        let first_ns = assembler.time(worker, &function)?;
        let (found, addresses) = (assembler.launcher.output()?, assembler.launcher.addresses());
        let output =
            reference.map_or(Ok(Output::Unknown), |it| compare(worker, &it, &found, &addresses))?;
        let usage = function.usage()?;
        let resources = Resources {
            architecture: assembler.context.architecture.clone(),
            registers: usage.registers,
            local_bytes: usage
                .static_shared_bytes
                .saturating_add(assembler.launcher.dynamic_shared_bytes),
            private_bytes: usage.private_bytes,
        };
        Ok((Self { assembler, function, first_ns }, Check { output, first_ns, resources }))
    }

    pub fn time(&self, worker: &Worker, rounds: Rounds) -> Result<Vec<u64>, Error> {
        let (began, mut times_ns) = (Instant::now(), Vec::new());
        loop {
            let is_last = rounds.is_last(times_ns.len() + 1, began.elapsed());
            times_ns.push(self.assembler.time(worker, &self.function)?);
            if is_last {
                return Ok(times_ns);
            }
        }
    }

    /// Writes the machine code to `cubin`. CUPTI needs its three measurements in this order.
    pub fn profile(self, worker: &Worker, cubin: &Path) -> Result<Measurements, String> {
        let Self { assembler, function, first_ns } = self;
        let (context, launcher) = (assembler.context, &assembler.launcher);
        let text = |error: cuda::Error| error.to_string();
        let restore = || launcher.restore().map_err(text);
        worker.begin(Step::Loading);
        let profiler = Profiler::new(context)?;

        // A GPU has about two cycles in a nanosecond.
        let cycles = first_ns.saturating_mul(2 * u64::from(context.compute_units));
        let mut sampling =
            profiler.sample((cycles / SAMPLES_PER_LAUNCH).max(1).ilog2().clamp(6, 30))?;
        drop(function);
        let (function, began) = (assembler.load(worker).map_err(text)?, Instant::now());
        let launch = || assembler.launch(worker, &function).map_err(text);
        loop {
            restore().and_then(|()| launch()).and_then(|()| sampling.collect())?;
            if sampling.total >= ENOUGH_SAMPLES || began.elapsed() >= SAMPLING {
                break;
            }
        }
        let samples = sampling.finish()?.into_iter().collect();
        let code = profiler
            .machine_code(&launcher.translated.kernel)
            .ok_or("CUPTI did not give the machine code")?;
        std::fs::write(cubin, code)
            .map_err(|error| format!("cannot write a temporary file: {error}"))?;

        let counters = profiler.totals(launcher.translated.grid.parts().len(), restore, launch)?;

        restore()?;
        let (mut counts, mut patched) = (BTreeMap::<_, Counts>::new(), None);
        let launch_patched = || {
            drop(function);
            assembler
                .launch(worker, patched.insert(assembler.load(worker).map_err(text)?))
                .map_err(text)
        };
        profiler.count(launch_patched, |place, count, value| {
            let counts = counts.entry(place).or_default();
            *match count {
                Count::Executions => &mut counts.instructions,
                Count::ActiveLanes => &mut counts.active_lanes,
                Count::Sectors => &mut counts.sectors,
                Count::IdealSectors => &mut counts.ideal_sectors,
                Count::Wavefronts => &mut counts.wavefronts,
                Count::IdealWavefronts => &mut counts.ideal_wavefronts,
                Count::PrivateSectors => &mut counts.private_sectors,
            } += value;
        })?;
        // CUPTI still holds the patched module, and the process is about to end.
        std::mem::forget(patched);
        Ok(Measurements { counters, samples, counts: counts.into_iter().collect() })
    }
}
