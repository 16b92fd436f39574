//! How each program was made: its code, options and headers, and what it was linked from.

use super::headers::{self, Headers};
use crate::base::call::Call;
use crate::base::loader::Loader;
use crate::base::{lock, memory};
use crate::stages::record;
use clscope_api::{Id, Kind, Param, Scalar, cl};
use clscope_trace::BlobId;
use clscope_trace::capture::{self, Form, Header};
use clscope_trace::write::Recorder;
use rustc_hash::FxBuildHasher;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

pub struct Code {
    /// The one that a binary is for.
    device: Option<u64>,
    pub id: BlobId,
    bytes: Vec<u8>,
}

#[derive(Clone)]
pub struct Unit {
    pub form: Form,
    pub codes: Arc<[Code]>,
    pub options: String,
    headers: Arc<Headers>,
    constants: BTreeMap<u32, Vec<u8>>,
}

#[derive(Clone)]
pub struct Recipe {
    pub units: Vec<Unit>,
    link_options: Option<String>,
}

#[derive(Default)]
pub struct Programs {
    /// A new program overwrites the entry of a dead one.
    recipes: Mutex<BTreeMap<u64, Arc<Recipe>>>,
    /// What each was before its last build, which the driver may refuse to begin.
    earlier: Mutex<BTreeMap<u64, Arc<Recipe>>>,
}

fn text(address: u64) -> String {
    String::from_utf8_lossy(&memory::read_text(address).unwrap_or_default()).into_owned()
}

impl Programs {
    pub fn recipe(&self, program: u64) -> Option<Arc<Recipe>> {
        lock(&self.recipes).get(&program).cloned()
    }

    pub fn learn(&self, call: &Call) -> Option<()> {
        let program = call.given[0];
        match call.function.acts_as {
            Id::clBuildProgram | Id::clCompileProgram => {
                let earlier = lock(&self.earlier).remove(&program)?;
                if call.status == cl::CL_INVALID_OPERATION {
                    lock(&self.recipes).insert(program, earlier);
                }
            }
            Id::clSetProgramSpecializationConstant if call.succeeded() => {
                let value = memory::read(call.given[3], call.given[2] as usize)?;
                let mut recipes = lock(&self.recipes);
                let unit = Arc::make_mut(recipes.get_mut(&program)?).units.first_mut()?;
                unit.constants.insert(call.named(Param::spec_id) as u32, value);
            }
            _ if call.function.yields == Some(Kind::Program) => {
                lock(&self.recipes).remove(&call.result);
                let recipe = call.succeeded().then(|| self.made_by(call))??;
                lock(&self.recipes).insert(call.result, Arc::new(recipe));
            }
            _ => {}
        }
        Some(())
    }

    fn made_by(&self, call: &Call) -> Option<Recipe> {
        let code = |device, bytes: Vec<u8>| Code { device, id: BlobId::of(&bytes), bytes };
        let (form, codes) = match call.function.acts_as {
            Id::clCreateProgramWithSource => {
                let count = Scalar::U32.defined_bits(call.driver_arg(1));
                (
                    Form::Source,
                    vec![code(
                        None,
                        record::source(call.driver_arg(2), count, call.driver_arg(3))?,
                    )],
                )
            }
            Id::clCreateProgramWithIL => (
                Form::Il,
                vec![code(None, memory::read(call.driver_arg(1), call.driver_arg(2) as usize)?)],
            ),
            Id::clCreateProgramWithBinary => {
                let list =
                    |name| memory::read_words(call.named(name), call.named(Param::num_devices));
                let places = list(Param::binaries)?.into_iter().zip(list(Param::lengths)?);
                let binaries =
                    places.zip(list(Param::device_list)?).map(|((address, len), device)| {
                        Some(code(Some(device), memory::read(address, len as usize)?))
                    });
                (Form::Binary, binaries.collect::<Option<_>>()?)
            }
            Id::clLinkProgram => {
                let count = call.named(Param::num_input_programs);
                let mut units = Vec::new();
                for input in memory::read_words(call.named(Param::input_programs), count)? {
                    units.extend_from_slice(&self.recipe(input)?.units);
                }
                return Some(Recipe {
                    units,
                    link_options: Some(text(call.named(Param::options))),
                });
            }
            _ => return None,
        };
        let (options, headers, constants) = Default::default();
        let unit = Unit { form, codes: codes.into(), options, headers, constants };
        Some(Recipe { units: vec![unit], link_options: None })
    }

    /// This cannot wait for the call's end: its callback may make kernels, or delete the headers.
    /// `tuned` gives the options to build a unit of a program with, in place of its own.
    pub fn building(
        &self,
        call: &mut Call,
        tuned: fn(&Loader, u64, &Unit) -> Option<&'static str>,
    ) -> Option<()> {
        let (program, position) = (call.given[0], call.function.position(Param::options)?);
        let earlier = self.recipe(program).filter(|recipe| recipe.link_options.is_none())?;
        let mut unit = earlier.units.first()?.clone();
        unit.options = text(call.driver_arg(position));
        if let Some(tuned) = tuned(call.loader(), program, &unit) {
            unit.options = tuned.into();
            call.replace_arg(position, memory::keep(tuned.into()));
        }
        if unit.form == Form::Source {
            let embedded = self.embedded_headers(call).unwrap_or_default();
            unit.headers = headers::gather(&unit.codes[0].bytes, &unit.options, &embedded).into();
        }
        lock(&self.recipes)
            .insert(program, Recipe { units: vec![unit], link_options: None }.into());
        lock(&self.earlier).insert(program, earlier);
        Some(())
    }

    /// The names and texts of the headers that are given to `clCompileProgram`.
    fn embedded_headers(&self, call: &Call) -> Option<Vec<(String, Vec<u8>)>> {
        let list =
            |name| memory::read_words(call.named(name), call.named(Param::num_input_headers));
        let headers =
            list(Param::header_include_names)?.into_iter().zip(list(Param::input_headers)?);
        let header = |(name, program)| {
            Some((text(name), self.recipe(program)?.units.first()?.codes.first()?.bytes.clone()))
        };
        Some(headers.filter_map(header).collect())
    }
}

impl Recipe {
    /// That of a source which has been built with `options`.
    pub fn of_source(bytes: Vec<u8>, options: String) -> Self {
        let headers = headers::gather(&bytes, &options, &[]).into();
        let codes = [Code { device: None, id: BlobId::of(&bytes), bytes }].into();
        let unit = Unit { form: Form::Source, codes, options, headers, constants: BTreeMap::new() };
        Self { units: vec![unit], link_options: None }
    }

    /// It is the same for programs of the same code and options.
    pub fn fingerprint(&self) -> u64 {
        let parts =
            self.units.iter().map(|unit| (unit.codes.first().map(|it| it.id), &unit.options));
        FxBuildHasher.hash_one(parts.collect::<Vec<_>>())
    }

    /// Puts the code for `device` in the trace.
    pub fn store(&self, device: u64, recorder: &Recorder) -> Option<capture::Program> {
        let store = |unit: &Unit| {
            // A sub-device runs its parent's binary.
            let code = unit.codes.iter().find(|code| code.device == Some(device));
            let header = |file: &headers::File| Header {
                name: file.name.clone(),
                code: recorder.store_blob(file.text.clone()),
                includes: file.includes.clone(),
            };
            Some(capture::Unit {
                form: unit.form,
                code: recorder.store_blob(code.or(unit.codes.first())?.bytes.clone()),
                options: unit.options.clone(),
                includes: unit.headers.includes.clone(),
                headers: unit.headers.files.iter().map(header).collect(),
                constants: unit.constants.clone().into_iter().collect(),
            })
        };
        let units = self.units.iter().map(store).collect::<Option<_>>()?;
        Some(capture::Program { units, link_options: self.link_options.clone() })
    }
}
