//! Joins what the driver said of a kernel with what its compiled code shows.

use super::{Assembled, Built, Resources};
use crate::parameters;
use clscope_api::Quirk;
use clscope_hardware::code::{Format, KernelCode, Kernels, amd, intel, ptx, spirv};
use clscope_hardware::{Model, Vendor};
use clscope_model::{Binary, Catalog, Code, Device, DeviceId, KernelId, Name, Origin, Trace};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::Hash;
use std::rc::Rc;

const NO_MODEL: &str = "there is no occupancy model for this device";
const NOT_ASSEMBLED: &str = "registers are not counted yet; `clscope report` does that, where \
    NVIDIA's driver or ptxas is installed";
const NO_REGISTERS: &str = "the trace has no binary that gives the kernel's registers";

/// What one binary tells.
#[derive(Default)]
struct Compiled {
    target: Option<String>,
    kernels: Kernels,
    counted_by: Option<String>,
    approximate: bool,
    awaits_assembler: bool,
}

struct Memo<K, V>(RefCell<FxHashMap<K, Rc<V>>>);

impl<K: Hash + Eq, V> Memo<K, V> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    fn get(&self, key: K, make: impl FnOnce() -> V) -> Rc<V> {
        self.0.borrow_mut().entry(key).or_insert_with(|| make().into()).clone()
    }
}

/// Reads each blob of a trace at most once.
pub struct Resolver<'t> {
    pub trace: &'t Trace,
    /// By binary and assembly.
    compiled: Memo<(Code, Option<Code>), Compiled>,
    logs: Memo<String, Kernels>,
    names: Memo<Code, BTreeMap<String, Vec<String>>>,
}

/// The model that a device's own description leads to.
pub fn model_of(device: &Device) -> Option<Model> {
    if let Some(version) = device.intel_version.filter(|_| device.is_gpu()) {
        return Model::of_intel_version(version as u32);
    }
    match device.compute_capability {
        [Some(major), Some(minor)] => Model::named(&format!("sm_{major}{minor}")),
        _ => Model::of_amd_device(device.name.as_deref().filter(|_| !device.is_cpu())?),
    }
}

impl<'t> Resolver<'t> {
    pub fn new(trace: &'t Trace) -> Self {
        Self { trace, compiled: Memo::new(), logs: Memo::new(), names: Memo::new() }
    }

    pub fn of(&self, catalog: &Catalog, kernel: KernelId, device: DeviceId) -> Resources {
        let (entry, limits) = (&catalog.kernels[kernel], catalog.limits_on(kernel, device));
        let device = &catalog.devices[device];
        let is_ours = |id: Option<Name>| id.is_some() && [device.id, device.parent].contains(&id);
        let program = entry.program.and_then(|id| catalog.program(id));
        let build = program.and_then(|program| program.builds.get(limits.build?));
        let made = build.and_then(|build| build.binaries.iter().find(|made| is_ours(made.device)));
        let given =
            program.filter(|program| program.origin == Some(Origin::Binary)).and_then(|program| {
                let mut given = program.code.iter().zip(&program.code_devices);
                let (code, &device) = given.find(|&(_, &device)| is_ours(device))?;
                Some(Binary { device, code: code.clone(), assembly: None })
            });
        let binary = made.cloned().or(given);
        let readable = binary.as_ref().filter(|_| !device.is_cpu());
        let compiled = readable.map(|binary| self.compiled(binary)).unwrap_or_default();

        let mut code = compiled.kernels.get(&entry.name).cloned().unwrap_or_default();
        let (mut counted_by, mut approximate) = (compiled.counted_by.clone(), compiled.approximate);
        let log = build.and_then(|build| build.logs.iter().find(|log| is_ours(log.device)));
        let logged = log.map(|log| self.logs.get(log.text.clone(), || ptx::read_log(&log.text)));
        if let Some(logged) = logged.as_ref().and_then(|kernels| kernels.get(&entry.name)) {
            code = KernelCode { local_arguments: code.local_arguments, ..logged.clone() };
            (counted_by, approximate) = (Some("the build log".into()), false);
        }

        let model = compiled.target.as_deref().and_then(Model::named).or_else(|| model_of(device));
        let model = model
            .map(|model| {
                code.wave_size.and_then(|size| model.with_wave_size(size)).unwrap_or(model)
            })
            .map(|model| model.in_cu_mode().filter(|_| code.cu_mode).unwrap_or(model))
            .map(|model| model.with_barrier().filter(|_| code.has_barrier).unwrap_or(model));
        let origin = program.and_then(|program| program.origin);
        let built = Built {
            is_from_source: origin == Some(Origin::Source),
            sources: entry.program.iter().flat_map(|&id| catalog.sources_of(id)).cloned().collect(),
            il: entry.code.clone().filter(|_| origin == Some(Origin::Il)),
            log: log.map(|log| log.text.clone()),
            binary: binary.map(|binary| binary.code),
        };
        // Of a size for a whole thread, only 0 says something about a work-item.
        let is_per_item =
            |&bytes: &u64| bytes == 0 || !catalog.has_quirk(device, Quirk::SizesPerThread);
        let told_private = limits.private_bytes.filter(is_per_item);
        let told_private =
            told_private.filter(|_| !catalog.has_quirk(device, Quirk::FakePrivateBytes));
        let waves = limits.max_waves.zip(device.max_waves).filter(|(own, all)| own <= all);
        Resources {
            architecture: model.map(|model| model.name),
            registers: code.registers,
            scalar_registers: code.scalar_registers,
            spill_bytes: code.spill_bytes.or(limits.spill_bytes.filter(is_per_item)),
            wave_size: code
                .wave_size
                .or(model.filter(|it| it.vendor == Vendor::Nvidia).map(|it| it.wave_size)),
            driver_occupancy: waves.map(|(own, all)| own as f64 / all as f64),
            spilled_scalar_registers: code.spilled_scalar_registers,
            // The driver's figure has what it adds for itself.
            local_bytes: limits.local_bytes.max(code.local_bytes),
            private_bytes: code.private_bytes.or(told_private),
            max_group_size: limits.max_group,
            preferred_multiple: limits.preferred_multiple,
            required_group_size: limits.required_group,
            arguments: (catalog.argument_names.get(&kernel).cloned())
                .or(code.argument_names)
                .or_else(|| self.names_in(&built, catalog, kernel)),
            counted_by: counted_by.filter(|_| code.registers.is_some()),
            approximate: approximate && code.registers.is_some(),
            no_occupancy: match (model, code.registers) {
                (None, _) if waves.is_some() => None,
                (None, _) => Some(NO_MODEL),
                (_, None) if compiled.awaits_assembler => Some(NOT_ASSEMBLED),
                (_, None) => Some(NO_REGISTERS),
                _ => None,
            },
            model,
            built,
            local_arguments: code.local_arguments,
        }
    }

    /// Each kernel of the catalog on each device that it was made for, launched or not.
    pub fn all(&self, catalog: &Catalog) -> Vec<(KernelId, DeviceId, Resources)> {
        let mut pairs: Vec<_> = catalog.limits.keys().copied().collect();
        pairs.sort_unstable();
        let resolve = |(kernel, device)| (kernel, device, self.of(catalog, kernel, device));
        pairs.into_iter().map(resolve).collect()
    }

    fn compiled(&self, binary: &Binary) -> Rc<Compiled> {
        let read = || {
            let bytes = binary.code.read(self.trace)?;
            if let Some(kernels) = intel::read(&bytes) {
                let counted_by = Some("the binary".into());
                return Some(Compiled { kernels, counted_by, ..Compiled::default() });
            }
            let Some(text) = ptx::text(&bytes) else {
                let amd::CodeObject { target, kernels } = amd::read(&bytes)?;
                let counted_by = Some("the code object".into());
                return Some(Compiled { target, kernels, counted_by, ..Compiled::default() });
            };
            let assembly = binary.assembly.as_ref();
            let assembled = assembly.and_then(|job| Assembled::of(self.trace, &job.blob));
            let mut kernels = ptx::read_log(assembled.as_ref().map_or("", |done| &done.log));
            for (name, count) in ptx::local_arguments(text) {
                kernels.entry(name.into()).or_default().local_arguments = Some(count);
            }
            Some(Compiled {
                target: None,
                kernels,
                approximate: assembled.as_ref().is_some_and(|done| !done.exact),
                awaits_assembler: assembly.is_some() && assembled.is_none(),
                counted_by: assembled.map(|done| done.assembler),
            })
        };
        let key = (binary.code.clone(), binary.assembly.clone());
        self.compiled.get(key, || read().unwrap_or_default())
    }

    fn names_in(&self, built: &Built, catalog: &Catalog, kernel: KernelId) -> Option<Vec<String>> {
        let (entry, count) = (&catalog.kernels[kernel], catalog.argument_counts.get(&kernel));
        built.sources.iter().chain(&built.il).find_map(|source| {
            let read = || match source.read(self.trace).unwrap_or_default() {
                il if Format::of(&il) == Format::SpirV => spirv::argument_names(&il),
                text => parameters::names(&String::from_utf8_lossy(&text)),
            };
            let names = self.names.get(source.clone(), read).get(&entry.name).cloned();
            names.filter(|names| count.is_none_or(|&count| count == names.len() as u64))
        })
    }
}
