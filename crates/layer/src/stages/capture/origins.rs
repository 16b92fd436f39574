//! Notes which source a binary was built from, whenever the program asks for its binaries.
//!
//! A program that caches binaries creates its kernels from those, in this run or a later one. So
//! this is done in every recording, and not only in one that captures.

use super::programs::{Programs, Recipe};
use crate::base::call::Call;
use crate::base::memory;
use clscope_api::cl::*;
use clscope_api::{Id, Param};
use clscope_trace::capture::{Form, Origin};
use clscope_trace::write::Recorder;
use clscope_trace::{BlobId, folder};
use std::sync::Arc;

pub fn has_given_binaries(call: &Call) -> bool {
    call.succeeded()
        && call.named(Param::param_name) == u64::from(CL_PROGRAM_BINARIES)
        && call.named(Param::param_value) != 0
}

/// The driver knows the source of a program that was not linked.
fn ask_for_recipe(call: &Call, program: u64, device: u64) -> Option<Arc<Recipe>> {
    let (own, build) = ([program], [program, device]);
    // SAFETY: the program's own query has just succeeded, and the device is one of the program's.
    let (own, build) = unsafe {
        (
            call.loader().query(Id::clGetProgramInfo, &own),
            call.loader().query(Id::clGetProgramBuildInfo, &build),
        )
    };
    let mut source = own.bytes(CL_PROGRAM_SOURCE)?;
    source.truncate(source.iter().position(|&byte| byte == 0).unwrap_or(source.len()));
    let source = Some(source).filter(|source| !source.is_empty())?;
    Some(Recipe::of_source(source, build.text(CL_PROGRAM_BUILD_OPTIONS)?).into())
}

/// `serial` gives a number that none of the process's files has.
pub fn note(
    call: &Call,
    known: &Programs,
    serial: impl Fn() -> u64,
    recorder: &Recorder,
) -> Option<()> {
    let program = [call.named(Param::program)];
    // SAFETY: the program's own query has just succeeded.
    let query = unsafe { call.loader().query(Id::clGetProgramInfo, &program) };
    let (devices, sizes) =
        (query.words(CL_PROGRAM_DEVICES)?, query.words(CL_PROGRAM_BINARY_SIZES)?);
    let places = memory::read_words(call.named(Param::param_value), sizes.len() as u64)?;
    for ((device, size), place) in devices.into_iter().zip(sizes).zip(places) {
        let Some(binary) = memory::read(place, size as usize).filter(|it| !it.is_empty()) else {
            continue;
        };
        let recipe =
            known.recipe(program[0]).or_else(|| ask_for_recipe(call, program[0], device))?;
        if recipe.units.iter().all(|unit| unit.form == Form::Source) {
            let origin =
                Origin { binary: BlobId::of(&binary), program: recipe.store(device, recorder)? };
            recorder
                .replace_file(format!("{}.{}", serial(), folder::ORIGIN), Some(origin.to_json()));
        }
    }
    Some(())
}
