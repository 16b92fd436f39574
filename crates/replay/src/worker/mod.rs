//! The child's side: loads a capture on a device, and launches variants of it.

mod kernels;
mod memory;
mod partial;
mod trial;

use crate::protocol::{self, Reply, Request, Step};
use crate::{
    Batch, Capture, Check, Code, Error, Job, Layout, Measurement, Rounds, Tolerance, Variant,
};
use clscope_api::{Id, NVIDIA_FAULT, Quirk, cl};
use clscope_driver::{Argument, Buffer, Device, Grid, Library, Session, Timed};
use clscope_sys::channel::{self, Channel};
use kernels::{Built, Kernels};
use memory::Memory;
use serde_json::Value;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Answers the requests of [`crate::Replayer::ask_extension`].
pub type Extension<'a> = &'a mut dyn FnMut(&mut Worker, Value) -> Result<Value, Error>;

/// Is told `true` just before a launch, and `false` once that has finished.
pub type Watcher<'a> = &'a mut dyn FnMut(bool);

/// Takes the words of its command line. Runs the batch in that file, or serves the socket on stdin
/// until it is closed.
pub fn main(
    capture: &Path,
    job: &str,
    batch: Option<&Path>,
    extension: Extension,
) -> Result<(), Error> {
    // A kernel that hangs must not outlive its parent, nor one that crashes fill the disk.
    let _ = clscope_sys::process::become_disposable();
    let unheard = |cause: io::Error| Error::Refused(format!("cannot read what to replay: {cause}"));
    let job: Job = serde_json::from_str(job).map_err(|cause| unheard(cause.into()))?;
    let mut capture = Capture::open(capture)?;
    if job.recalls_source {
        capture.recall_source();
    }
    let Some(batch) = batch else { return serve(capture, &job, extension).map_err(unheard) };
    let batch = std::fs::read(batch).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    Worker::new(capture, &job, None)?.run_batch(&batch.map_err(unheard)?)
}

fn serve(capture: Capture, job: &Job, extension: Extension) -> io::Result<()> {
    let line = channel::to_parent()?;
    channel::exit_when_closed(line.try_clone()?)?;
    let mut bench = Worker::new(capture, job, Some(line.try_clone()?));
    for request in BufReader::new(&line).lines() {
        let request = serde_json::from_str(&request?)?;
        let reply = bench
            .as_mut()
            .map_err(|error| error.clone())
            .and_then(|it| it.answer(request, extension));
        let reply = reply.unwrap_or_else(Reply::Failed);
        protocol::send(&line, &reply)?;
        if let Reply::Ran(outcomes) = reply {
            outcomes.iter().try_for_each(|outcome| (&line).write_all(&outcome.extra))?;
        }
    }
    Ok(())
}

/// The job's device; or else the capture's own, or the only one.
fn choose_device(capture: &Capture, job: &Job) -> Result<Device, Error> {
    let library = job.driver.as_deref().map_or_else(Library::open, Library::open_driver)?;
    let (devices, captured) = (library.devices()?, &capture.launch.device);
    let named = || devices.iter().filter(|device| device.info.name == captured.name);
    let found = match job.device {
        Some(index) => devices.get(index),
        None => (named().find(|device| device.info.platform == captured.platform))
            .or_else(|| named().next())
            .or_else(|| devices.first().filter(|_| devices.len() == 1)),
    };
    found.cloned().ok_or_else(|| {
        Error::Refused(match devices.len() {
            0 => "there is no OpenCL device to replay on; install a driver".into(),
            _ => format!(
                "{} is not on this machine; choose another with --device (see `clscope devices`)",
                captured.name
            ),
        })
    })
}

pub struct Worker {
    pub capture: Capture,
    tolerance: Tolerance,
    kernels: Kernels,
    /// Loaded for the first launch.
    memory: Option<Memory>,
    pub session: Session,
    line: Option<Channel>,
}

/// A variant that is ready to launch.
struct Entrant {
    built: Rc<Built>,
    extra: Option<Buffer>,
    outcome: Measurement,
}

impl Worker {
    fn new(capture: Capture, job: &Job, line: Option<Channel>) -> Result<Self, Error> {
        let session = Session::profiling(&choose_device(&capture, job)?)?;
        let kernels = Kernels::default();
        Ok(Self { capture, tolerance: job.tolerance, kernels, memory: None, session, line })
    }

    /// The parent allows each step its own time.
    pub fn begin(&self, step: Step) {
        // If the parent has gone, the next reply finds out.
        self.line.iter().for_each(|line| _ = protocol::send(line, &Reply::Began(step)));
    }

    fn answer(&mut self, request: Request, extension: Extension) -> Result<Reply, Error> {
        Ok(match request {
            Request::Device => Reply::Device(self.session.device.info.clone().into()),
            Request::Build(variant) => Reply::Built(self.code(&variant)?),
            Request::Other(request) => Reply::Other(extension(self, request)?),
            Request::Run(variants, rounds) => Reply::Ran(self.run(&variants, rounds)?),
            Request::Try(trial) => Reply::Tried(self.try_launch(&trial)?),
        })
    }

    fn build(&mut self, variant: &Variant) -> Result<Rc<Built>, Error> {
        self.begin(Step::Building);
        self.kernels.build(&self.session, &self.capture, variant)
    }

    fn code(&mut self, variant: &Variant) -> Result<Code, Error> {
        let built = self.build(variant)?;
        let has_ptx = self.session.device.info.has(Quirk::CudaPtx);
        let binary = has_ptx.then(|| self.session.binary(&built.program)).transpose()?;
        Ok(Code {
            limits: built.limits.clone(),
            log: self.session.log(&built.program),
            ptx: binary
                .map(|binary| String::from_utf8_lossy(&binary).trim_end_matches('\0').into()),
        })
    }

    /// Launches once, on the captured memory.
    pub fn launch_watched(&mut self, variant: &Variant, watcher: Watcher) -> Result<Timed, Error> {
        let entrant = self.enter(variant)?;
        self.launch_with(&entrant, Duration::ZERO, watcher)
    }

    /// Launches once, and gives what each region then holds. Pointers in it are those that the
    /// regions would have at `addresses`.
    pub fn output(
        &mut self,
        variant: &Variant,
        addresses: &[Option<u64>],
    ) -> Result<Vec<Vec<u8>>, Error> {
        self.launch_watched(variant, &mut |_| {})?;
        let (memory, session) = self.memory()?;
        memory.contents(session, addresses)
    }

    fn enter(&mut self, variant: &Variant) -> Result<Entrant, Error> {
        let built = self.build(variant)?;
        let launch = &self.capture.launch;
        let given = launch.arguments.len() as u64 + u64::from(variant.extra_bytes.is_some());
        if built.limits.parameter_count != given {
            return Err(Error::Refused(format!(
                "the kernel takes {} arguments, and the capture has {given}; keep its parameters as they were",
                built.limits.parameter_count
            )));
        }
        let local = variant.group.local(&self.capture, &built.limits);
        let extra = variant.extra_bytes.map(|bytes| self.session.buffer_of(bytes)).transpose()?;
        let zeros = vec![0; variant.extra_bytes.unwrap_or(0) as usize];
        Ok(Entrant {
            built,
            extra,
            outcome: Measurement { local, extra: zeros, ..Measurement::default() },
        })
    }

    fn memory(&mut self) -> Result<(&mut Memory, &Session), Error> {
        let memory = match self.memory.take() {
            Some(memory) => memory,
            None => {
                self.begin(Step::Loading);
                Memory::load(&self.session, &self.capture, &Layout::default())?
            }
        };
        Ok((self.memory.insert(memory), &self.session))
    }

    fn launch(&mut self, entrant: &Entrant, pause: Duration) -> Result<Timed, Error> {
        self.launch_with(entrant, pause, &mut |_| {})
    }

    /// Launches on memory as it was before the captured launch. The device idles for `pause` first.
    fn launch_with(
        &mut self,
        entrant: &Entrant,
        pause: Duration,
        watcher: Watcher,
    ) -> Result<Timed, Error> {
        let (kernel, count) = (&entrant.built.kernel, self.capture.launch.arguments.len());
        let (memory, session) = self.memory()?;
        memory.restore(session)?;
        memory.bind(session, kernel)?;
        if let Some(extra) = &entrant.extra {
            session.write(extra, 0, &entrant.outcome.extra)?;
            session.set(kernel, count, Argument::Buffer(extra))?;
        }
        // A blocking write may return while the device is still taking the data.
        session.finish()?;
        std::thread::sleep(pause);
        self.start(entrant, None, watcher)
    }

    /// Launches on memory as it is. `global` takes the place of the captured size and offset.
    fn start(
        &self,
        entrant: &Entrant,
        global: Option<&[u64]>,
        watcher: Watcher,
    ) -> Result<Timed, Error> {
        self.begin(Step::Launching);
        let (launch, local) = (&self.capture.launch, entrant.outcome.local.as_deref());
        let offset = launch.offset.as_deref().filter(|_| global.is_none());
        let grid = Grid { offset, global: global.unwrap_or(&launch.global), local };
        watcher(true);
        let timed = self.session.time(&entrant.built.kernel, &grid);
        watcher(false);
        let timed = timed.map_err(|error| match error {
            clscope_driver::Error::Call(Id::clEnqueueNDRangeKernel, status) => {
                let sized = [cl::CL_INVALID_WORK_GROUP_SIZE, cl::CL_INVALID_WORK_ITEM_SIZE];
                let most = entrant.built.limits.max_group_size;
                let advice = format!(
                    "; its work-groups can have {most} work-items here, and --local sets them"
                );
                Error::Launch(format!(
                    "{error}{}",
                    if sized.contains(&status) { &advice } else { "" }
                ))
            }
            clscope_driver::Error::Call(_, NVIDIA_FAULT) => {
                Error::Crashed(format!("{error}, as NVIDIA's driver does after an illegal access"))
            }
            _ => Error::Crashed(error.to_string()),
        });
        self.begin(Step::Checking);
        timed
    }

    fn check(&mut self, entrant: &mut Entrant) -> Result<(), Error> {
        let (tolerance, finished) = (self.tolerance, self.capture.launch.finished);
        let (memory, session) = self.memory()?;
        let differences = memory.compare(session, &entrant.built.limits, &tolerance)?;
        let check = Check { differences, varies: false };
        let earlier = entrant.outcome.check.take();
        entrant.outcome.check =
            finished.then(|| earlier.into_iter().fold(check, |it, first| first.and(it)));
        Ok(())
    }

    fn run(&mut self, variants: &[Variant], rounds: Rounds) -> Result<Vec<Measurement>, Error> {
        let mut entrants =
            variants.iter().map(|it| self.enter(it)).collect::<Result<Vec<_>, _>>()?;
        for entrant in &mut entrants {
            self.launch(entrant, Duration::ZERO)?;
            self.check(entrant)?;
        }
        let (began, count) = (Instant::now(), entrants.len());
        for round in 1usize.. {
            let is_last = rounds.is_last(round, began.elapsed());
            // Each goes first as often as the others.
            for turn in 0..count {
                let entrant = &mut entrants[(round + turn) % count];
                let Timed { device_ns, host_ns } = self.launch(entrant, Duration::ZERO)?;
                entrant.outcome.times_ns.push(device_ns.unwrap_or(host_ns));
                entrant.outcome.host_timed |= device_ns.is_none();
                if is_last {
                    self.check(entrant)?;
                    if let Some(extra) = &entrant.extra {
                        self.session.read(extra, 0, &mut entrant.outcome.extra)?;
                    }
                }
            }
            if is_last {
                break;
            }
        }
        Ok(entrants.into_iter().map(|entrant| entrant.outcome).collect())
    }

    fn run_batch(&mut self, batch: &Batch) -> Result<(), Error> {
        let mut entrant = self.enter(&batch.variant)?;
        self.launch(&entrant, batch.pause)?;
        std::thread::sleep(batch.pause);
        // This also learns which memory needs restoring.
        self.check(&mut entrant)?;
        let began = Instant::now();
        for round in 1.. {
            let is_last = batch.rounds.is_last(round, began.elapsed());
            self.launch(&entrant, batch.pause)?;
            std::thread::sleep(batch.pause);
            if is_last {
                break;
            }
        }
        Ok(())
    }
}
