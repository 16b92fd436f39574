//! The capture stage: stores all that a chosen launch needs, and applies what `tune` found.
//!
//! It runs outside the recorded span of a call, so its time counts as ours and not the driver's.
//! No lock of this stage is held across a call into the driver.

mod copies;
mod flight;
mod gates;
mod headers;
mod layout;
mod lease;
mod objects;
mod programs;
pub mod tuning;

use crate::call::Call;
use crate::guard::lock;
use crate::process::Process;
use crate::scope::{NARROWED, Patterns};
use crate::settings::{self, Settings};
use clscope_api::{Class, Id};
use clscope_trace::clock::monotonic_ns;
use clscope_trace::write::Recorder;
use flight::Flight;
use gates::{Detour, Gates};
use objects::Objects;
use programs::Programs;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

static ON: AtomicBool = AtomicBool::new(false);

pub struct Stage {
    wanted: Patterns,
    objects: Mutex<Objects>,
    programs: Programs,
    /// How often the wanted kernels have been launched, by name.
    launched: Mutex<BTreeMap<String, u64>>,
    files: AtomicU64,
    /// Captures whose copies have not all arrived.
    flights: Mutex<Vec<Flight>>,
    gates: Gates,
}

/// What the stage holds across the real call.
#[derive(Default)]
struct Held {
    /// The kernel whose launch has been counted.
    counted: Option<String>,
    flight: Option<Flight>,
    detour: Detour,
}

/// A boxed [`Held`], or null. It has no destructor for other calls to pay for.
#[derive(Clone, Copy)]
pub struct Plan(*mut Held);

#[inline(always)]
pub fn before(call: &mut Call) -> Plan {
    let held = if ON.load(Relaxed) { call.aside(prepare) } else { None };
    Plan(held.map_or(std::ptr::null_mut(), Box::into_raw))
}

/// Comes before the timing stage gives up the command's event.
#[inline(always)]
pub fn after(call: &Call, plan: Plan) {
    if !plan.0.is_null() {
        // SAFETY: `before` made the box, and each plan comes here once.
        call.inspect(move |call| follow(call, *unsafe { Box::from_raw(plan.0) }));
    }
}

/// Comes just before a build or a compilation, whose options are then final but for tuning.
pub fn building(call: &mut Call) {
    if let Some(process) = Process::started().filter(|_| ON.load(Relaxed)) {
        let began = monotonic_ns();
        process.capture.programs.building(call);
        process.charge_since(began);
    }
}

fn prepare(call: &mut Call) -> Option<Box<Held>> {
    let (process, began) = (Process::started()?, monotonic_ns());
    let (stage, mut held) = (&process.capture, Box::<Held>::default());
    if call.function.class != Class::SetArgument {
        stage.land(process.recorder);
        let mut freed = lock(&stage.objects).forget(call);
        if call.function.class != Class::Free {
            lease::postpone_enqueued(call, freed);
        } else if let Some(freed) = freed.pop() {
            freed.postpone(call, || stage.land(process.recorder));
        }
        held.detour = stage.gates.hold_back(call);
    }
    if let Id::clEnqueueNDRangeKernel | Id::clEnqueueTask = call.function.acts_as {
        stage.consider(call, &mut held, process.recorder);
    }
    process.charge_since(began);
    Some(held)
}

fn follow(call: &Call, held: Held) -> Option<()> {
    let (process, began) = (Process::started()?, monotonic_ns());
    let (stage, recorder) = (&process.capture, process.recorder);
    stage.programs.learn(call);
    if call.succeeded() {
        objects::learn(stage, call);
        stage.gates.await_if_seen_finished(call);
        stage.refuse_if_batched(call, recorder);
    } else if let Some(name) = held.counted {
        lock(&stage.launched).entry(name).and_modify(|count| *count -= 1);
    }
    held.detour.end(call);
    if let Some(flight) = held.flight.and_then(|flight| flight.launched(call, recorder)) {
        stage.gates.add(&flight);
        lock(&stage.flights).push(flight);
    }
    if call.function.class != Class::SetArgument {
        stage.land(recorder);
    }
    process.charge_since(began);
    Some(())
}

impl Stage {
    pub fn new(settings: &Settings) -> Self {
        if settings::variable(settings::CAPTURE).is_some() {
            NARROWED.store(true, Relaxed);
            ON.store(true, Relaxed);
        }
        if !settings.tunings.is_empty() {
            tuning::turn_on();
            ON.store(true, Relaxed);
        }
        Self {
            wanted: Patterns::new(settings::CAPTURE),
            objects: Mutex::default(),
            programs: Programs::default(),
            launched: Mutex::default(),
            files: 0.into(),
            flights: Mutex::default(),
            gates: Gates::default(),
        }
    }

    /// Counts a launch of a wanted kernel, and starts to capture it if its turn has come.
    fn consider(&self, call: &mut Call, held: &mut Held, recorder: &Recorder) -> Option<()> {
        let (queue, kernel) = (call.given[0], call.given[1]);
        let name = lock(&self.objects).launchable(queue, kernel)?.name.clone();
        let number = *lock(&self.launched).entry(name.clone()).and_modify(|n| *n += 1).or_insert(1);
        held.counted = Some(name);
        if Settings::get().capture_launches.contains(&number) {
            let scene = lock(&self.objects).scene(kernel)?;
            let file = self.files.fetch_add(1, Relaxed);
            held.flight = Some(Flight::start(call, scene, number, file, recorder));
        }
        Some(())
    }

    /// Nothing can be put between the commands of a command buffer. Each kernel is named once.
    fn refuse_if_batched(&self, call: &Call, recorder: &Recorder) {
        if call.function.acts_as == Id::clCommandNDRangeKernelKHR {
            let name = lock(&self.objects).first_batched(call.named("kernel"));
            if let Some(name) = name {
                let problem = "it is launched from a command buffer".into();
                flight::File::new(name, 0, self.files.fetch_add(1, Relaxed))
                    .refuse(problem, recorder);
            }
        }
    }

    /// Stores the copies that have arrived, and lets go of their events.
    pub fn land(&self, recorder: &Recorder) {
        if !ON.load(Relaxed) {
            return;
        }
        let mut flights = std::mem::take(&mut *lock(&self.flights));
        flights.retain_mut(|flight| !flight.advance(recorder));
        lock(&self.flights).append(&mut flights);
    }
}
