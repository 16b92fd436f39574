//! `run --tuned`: a tuning holds only for its own code, options, device and original group size.

use super::programs::{Recipe, Unit};
use crate::base::calling::Args;
use crate::base::features::TUNING;
use crate::base::guard::guarded;
use crate::base::handle_map::HandleMap;
use crate::base::loader::Loader;
use crate::base::settings::{self, Settings};
use crate::base::{lock, memory};
use crate::stages::{scope, timing};
use clscope_api::cl::*;
use clscope_api::{Function, Id};
use clscope_sys::thread::keeping_errno;
use clscope_trace::capture::Tuning;
use std::sync::Mutex;

const DIMENSIONS: usize = 2;
const GLOBAL: usize = 4;
const LOCAL: usize = 5;

static KERNELS: HandleMap<Mutex<Option<Tuned>>> = HandleMap::new();

struct Tuned {
    tuning: &'static Tuning,
    devices: Vec<u64>,
    /// The trace has been told that the tuning was applied.
    noted: bool,
}

fn is_for(tuning: &Tuning, unit: &Unit, options: &str) -> bool {
    unit.options == options && unit.codes.iter().any(|code| code.id == tuning.code)
}

/// Those of a live program's devices that have the tuned device's name.
fn devices(loader: &Loader, program: u64, tuning: &Tuning) -> Vec<u64> {
    // SAFETY: the program is as valid as the caller's own call needs, and keeps its devices.
    unsafe {
        let all = loader.query(Id::clGetProgramInfo, &[program]).words(CL_PROGRAM_DEVICES);
        let is_named = |&device: &u64| {
            let name = loader.query(Id::clGetDeviceInfo, &[device]).text(CL_DEVICE_NAME);
            name.is_some_and(|name| name.trim() == tuning.device)
        };
        all.into_iter().flatten().filter(is_named).collect()
    }
}

/// The options to build `unit` with in place of its own.
pub(super) fn options(loader: &Loader, program: u64, unit: &Unit) -> Option<&'static str> {
    let applies = |tuning: &&Tuning| {
        tuning.tuned.options != tuning.original.options
            && is_for(tuning, unit, &tuning.original.options)
            && !devices(loader, program, tuning).is_empty()
    };
    Settings::get().tunings.iter().find(applies).map(|tuning| &*tuning.tuned.options)
}

/// Decides whether a new kernel is a tuned one.
pub(super) fn adopt(
    loader: &Loader,
    kernel: u64,
    name: &str,
    program: u64,
    recipe: Option<&Recipe>,
) {
    let units = recipe.map_or(&[][..], |recipe| &recipe.units);
    let tuned = Settings::get().tunings.iter().find_map(|tuning| {
        let same = units.iter().any(|unit| is_for(tuning, unit, &tuning.tuned.options));
        let devices = (same && tuning.kernel == name).then(|| devices(loader, program, tuning))?;
        (!devices.is_empty()).then_some(Tuned { tuning, devices, noted: false })
    });
    if tuned.is_some() || KERNELS.get(kernel).is_some() {
        *lock(KERNELS.entry(kernel)) = tuned;
    }
}

/// A launch's arguments with the tuned group size. Every stage takes them for the program's, so
/// the trace has the size that the driver got.
#[inline(always)]
pub fn resize(function: &Function, given: &Args) -> Option<Args> {
    #[cold]
    #[inline(never)]
    fn resized(mut args: Args) -> Option<Args> {
        args[LOCAL] = guarded(|| keeping_errno(|| tuned_size(&args)))??;
        Some(args)
    }
    if function.acts_as == Id::clEnqueueNDRangeKernel && TUNING.is_on() {
        resized(*given)
    } else {
        None
    }
}

/// The address of the size, which is 0 for the driver's choice.
fn tuned_size(args: &Args) -> Option<u64> {
    let mut entry = lock(KERNELS.get(args[1])?);
    let Tuned { tuning, devices, noted } = entry.as_mut()?;
    let (tuning, device): (&'static Tuning, _) = (tuning, timing::device_of(args[0])?);
    let read = |position: usize| memory::read_words(args[position], tuning.dimensions as u64);
    if args[DIMENSIONS] as u32 as usize != tuning.dimensions || !devices.contains(&device) {
        return None;
    }
    let local = if args[LOCAL] == 0 { None } else { Some(read(LOCAL)?) };
    let mut pairs = read(GLOBAL)?.into_iter().zip(tuning.tuned.local.iter().flatten());
    if local != tuning.original.local || !pairs.all(|(global, local)| global % local == 0) {
        return None;
    }
    if !std::mem::replace(noted, true) {
        scope::note_match(settings::TUNED, &tuning.kernel);
    }
    Some(tuning.tuned.local.as_ref().map_or(0, |local| local.as_ptr() as u64))
}
