//! The capture stage: stores all that a chosen launch needs, and applies what `tune` found.
//!
//! It runs outside the recorded span of a call, so its time counts as ours and not the driver's.
//! No lock of this stage is held across a call into the driver.

mod choice;
mod copies;
mod gates;
mod headers;
mod layout;
mod lease;
mod objects;
mod origins;
mod pending;
mod programs;
mod queue;
pub mod tuning;

use crate::base::call::Call;
use crate::base::features::{CAPTURE, Features, TUNING};
use crate::base::lock;
use crate::base::process::{PerProcess, Process};
use crate::base::settings::{self, Settings};
use crate::stages::scope::Patterns;
use choice::{Choice, Chooser};
use clscope_api::{Class, Id, Param};
use clscope_sys::clock::monotonic_ns;
use clscope_sys::sanitizers::showing_locks;
use clscope_trace::write::Recorder;
use gates::{Gates, Redirect};
use objects::Objects;
use pending::{File, PendingCapture, Storage};
use programs::Programs;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

static STAGE: PerProcess<Stage> = PerProcess::new();
/// Tuning needs to know programs and kernels too.
const ON: Features = CAPTURE.or(TUNING);

struct Stage {
    wanted: Patterns,
    objects: Mutex<Objects>,
    programs: Programs,
    /// How often the wanted kernels have been launched, by name.
    launched: Mutex<BTreeMap<String, u64>>,
    /// Without one, the settings name the launches.
    chooser: Option<Mutex<Chooser>>,
    files: AtomicU64,
    /// Captures whose copies have not all arrived.
    captures: Mutex<Vec<PendingCapture>>,
    gates: Gates,
}

/// What the stage holds across the real call.
#[derive(Default)]
struct Held {
    /// The kernel whose launch has been counted.
    counted: Option<String>,
    capture: Option<PendingCapture>,
    redirect: Redirect,
}

/// It has no destructor for other calls to pay for, so [`after`] must get it.
pub struct Capturing(Option<ManuallyDrop<Box<Held>>>);

#[inline(always)]
pub fn before(call: &mut Call) -> Capturing {
    let held = if ON.is_on() {
        call.aside(|call| in_view(call.function.class, || prepare(call)))
    } else {
        None
    };
    Capturing(held.map(ManuallyDrop::new))
}

/// Comes before the timing stage gives up the command's event.
#[inline(always)]
pub fn after(call: &Call, capturing: Capturing) {
    if let Some(held) = capturing.0 {
        call.inspect(move |call| {
            in_view(call.function.class, || follow(call, *ManuallyDrop::into_inner(held)))
        });
    }
}

#[inline(always)]
pub fn after_query(call: &Call) {
    if call.function.acts_as == Id::clGetProgramInfo && origins::has_given_binaries(call) {
        call.inspect(|call| {
            let (process, stage, began) = (Process::started()?, STAGE.get()?, monotonic_ns());
            origins::note(
                call,
                &stage.programs,
                || stage.files.fetch_add(1, Relaxed),
                process.recorder,
            );
            process.charge_since(began);
            Some(())
        });
    }
}

/// Comes last before a build or a compilation, whose options are then final but for tuning.
#[inline(always)]
pub fn before_build(call: &mut Call) {
    if matches!(call.function.acts_as, Id::clBuildProgram | Id::clCompileProgram) && ON.is_on() {
        call.aside(|call| {
            let (process, began) = (Process::started()?, monotonic_ns());
            STAGE.get()?.programs.building(call, tuning::options);
            process.charge_since(began);
            Some(())
        });
    }
}

pub fn start() {
    if settings::variable(settings::CAPTURE).is_some() {
        CAPTURE.turn_on();
    }
    if !Settings::get().tunings.is_empty() {
        TUNING.turn_on();
    }
    STAGE.set_new(Stage::new());
}

/// Stores what has arrived by the program's exit.
pub fn finish(recorder: &Recorder) {
    if let Some(stage) = STAGE.get().filter(|_| ON.is_on()) {
        stage.poll(recorder);
    }
}

/// Only a command makes us enqueue anything. Locks that ThreadSanitizer saw in other calls would
/// order the program's threads, and so hide its races.
fn in_view<T>(class: Class, work: impl FnOnce() -> T) -> T {
    if matches!(class, Class::Command(_)) { showing_locks(work) } else { work() }
}

fn prepare(call: &mut Call) -> Option<Box<Held>> {
    let (process, began) = (Process::started()?, monotonic_ns());
    let (stage, mut held) = (STAGE.get()?, Box::<Held>::default());
    if call.function.class != Class::SetArgument {
        stage.poll(process.recorder);
        let mut freed = lock(&stage.objects).forget(call);
        if call.function.class != Class::Free {
            lease::postpone_enqueued(call, freed);
        } else if let Some(freed) = freed.pop() {
            freed.postpone(call, || stage.poll(process.recorder));
        }
        held.redirect = stage.gates.hold_back(call);
    }
    if let Id::clEnqueueNDRangeKernel | Id::clEnqueueTask = call.function.acts_as {
        stage.consider(call, &mut held, process.recorder);
    }
    if held.capture.is_some() {
        stage.add_time_since(began);
    }
    process.charge_since(began);
    Some(held)
}

fn follow(call: &Call, held: Held) -> Option<()> {
    let (process, began) = (Process::started()?, monotonic_ns());
    let (stage, recorder) = (STAGE.get()?, process.recorder);
    stage.programs.learn(call);
    if call.succeeded() {
        objects::learn(&stage.objects, &stage.programs, &stage.wanted, call);
        stage.gates.await_if_seen_finished(call);
        stage.refuse_if_batched(call, recorder);
    } else if let Some(name) = held.counted {
        lock(&stage.launched).entry(name).and_modify(|count| *count -= 1);
    }
    held.redirect.end(call);
    let launched = held.capture.and_then(|capture| {
        let pending = capture.launched(call, stage.storage(recorder));
        stage.add_time_since(began);
        pending
    });
    if let Some(capture) = launched {
        capture
            .gate()
            .into_iter()
            .for_each(|(launch, copies, timeout)| stage.gates.add(launch, copies, timeout));
        lock(&stage.captures).push(capture);
    }
    if call.function.class != Class::SetArgument {
        stage.poll(recorder);
    }
    process.charge_since(began);
    Some(())
}

impl Stage {
    fn new() -> Self {
        let Settings { trace, capture_budget, .. } = Settings::get();
        let budget = trace.as_ref().zip(*capture_budget);
        Self {
            chooser: budget.map(|(trace, bytes)| Chooser::new(trace, bytes).into()),
            wanted: Patterns::new(settings::CAPTURE),
            objects: Mutex::default(),
            programs: Programs::default(),
            launched: Mutex::default(),
            files: 0.into(),
            captures: Mutex::default(),
            gates: Gates::default(),
        }
    }

    fn storage<'a>(&'a self, recorder: &'a Recorder) -> Storage<'a> {
        Storage { recorder, chooser: self.chooser.as_ref() }
    }

    fn add_time_since(&self, began: u64) {
        self.chooser.iter().for_each(|chooser| lock(chooser).add_time(monotonic_ns() - began));
    }

    fn file(&self, kernel: String, number: u64) -> File {
        File::new(kernel, number, self.files.fetch_add(1, Relaxed))
    }

    /// Counts a launch of a wanted kernel, and starts to capture it if its turn has come.
    fn consider(&self, call: &mut Call, held: &mut Held, recorder: &Recorder) -> Option<()> {
        let (queue, kernel) = (call.given[0], call.given[1]);
        let identity = |kernel: &objects::Kernel| (kernel.name.clone(), kernel.fingerprint);
        let (name, fingerprint) = lock(&self.objects).launchable(queue, kernel).map(identity)?;
        let number = *lock(&self.launched).entry(name.clone()).and_modify(|n| *n += 1).or_insert(1);
        let name = held.counted.insert(name);
        let start = |call: &mut Call, room| {
            let (launch_state, storage) =
                (lock(&self.objects).launch_state(kernel)?, self.storage(recorder));
            Some(PendingCapture::start(
                call,
                launch_state,
                self.file(name.clone(), number),
                room,
                storage,
            ))
        };
        let Some(chooser) = &self.chooser else {
            Settings::get().capture_launches.contains(&number).then_some(())?;
            held.capture = start(call, None);
            return Some(());
        };
        let (_, sizes) = pending::sizes(call)?;
        let variant = Settings::get().sanitize.then(|| lock(&self.objects).variant(kernel));
        let choice = lock(chooser).choose(fingerprint, &sizes, variant);
        match choice {
            Choice::Capture(room) => held.capture = start(call, Some(room)),
            Choice::TooLate => {
                let problem = "capturing earlier kernels had taken all the time that it is allowed";
                self.file(name.clone(), number).refuse(problem.into(), recorder);
            }
            Choice::Skip => {}
        }
        held.capture
            .as_ref()
            .filter(|it| !it.has_failed())
            .map(|_| lock(chooser).captured(fingerprint, &sizes))
    }

    /// Nothing can be put between the commands of a command buffer. Each kernel is named once.
    fn refuse_if_batched(&self, call: &Call, recorder: &Recorder) {
        if call.function.acts_as == Id::clCommandNDRangeKernelKHR {
            let name = lock(&self.objects).first_batched(call.named(Param::kernel));
            if let Some(name) = name {
                let problem = "it is launched from a command buffer".into();
                self.file(name, 0).refuse(problem, recorder);
            }
        }
    }

    /// Stores the copies that have arrived, and lets go of their events.
    fn poll(&self, recorder: &Recorder) {
        let mut captures = std::mem::take(&mut *lock(&self.captures));
        captures.retain_mut(|capture| !capture.advance(self.storage(recorder)));
        lock(&self.captures).append(&mut captures);
    }
}
