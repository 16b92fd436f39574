//! What each call does to the model.

use super::identity::label;
use super::memory::Storage;
use super::{Build, Code, Context, Detail, Device, Model, Name, Platform, Program, Queue};
use crate::Status;
use crate::call::{Call, words};
use clscope_api::{Class, Id, Kind, Returns, Role, Scalar, Work, cl, properties};
use clscope_trace::BlobId;
use clscope_trace::read::Value;

/// Later than any object's birth.
pub(super) const NOW: u64 = u64::MAX;

impl Model {
    /// Applies a call that has returned.
    #[inline(always)]
    pub fn apply(&mut self, call: &Call) {
        match call.known.class {
            Class::SetArgument => self.locals.set(call),
            Class::Wait | Class::Opaque => {}
            Class::Command(work) if work != Work::Free && call.event_out().is_empty() => {}
            _ => self.change(call),
        }
    }

    #[inline(never)]
    fn change(&mut self, call: &Call) {
        let Some(row) = call.known.row else { return };
        // A link that fails can still make a program, to hold the log.
        if let Returns::Value(Scalar::Handle(kind)) = row.returns
            && call.raw.result() != 0
        {
            self.create(call, kind, call.raw.result());
        }
        if row.class == Class::Build {
            self.build(call);
        }
        if call.failed() {
            return;
        }
        for (position, param) in row.params.iter().enumerate() {
            let kind = match param.role {
                Role::EventOut => Kind::Event,
                Role::Out(Scalar::Handle(kind), _) => kind,
                _ => continue,
            };
            for &handle in words(call.raw.value(position)) {
                if row.class == Class::Query {
                    self.discover(kind, handle);
                } else {
                    self.create(call, kind, handle);
                }
            }
        }
        match row.class {
            Class::Retain => self.count_reference(call, 1),
            Class::Release => self.count_reference(call, -1),
            Class::Allocate => {
                let label = if row.name.ends_with("INTEL") { "usm" } else { "svm" };
                let (name, bytes) = (self.objects.next_name(label), call.word("size").unwrap_or(0));
                self.memory.allocate_region(
                    call.raw.result(),
                    name,
                    bytes,
                    row.id != Id::clHostMemAllocINTEL,
                );
            }
            Class::Free => {
                self.memory.free_region(call.word("svm_pointer").or(call.word("ptr")).unwrap_or(0))
            }
            // With a callback, the program frees the memory itself.
            Class::Command(Work::Free) if call.word("pfn_free_func") == Some(0) => {
                call.words("svm_pointers")
                    .iter()
                    .for_each(|&address| self.memory.free_region(address));
            }
            Class::Record => self.record_launch(call),
            Class::Query if row.id == Id::clGetProgramBuildInfo => self.overhear_log(call),
            _ => {}
        }
    }

    /// Names an object that no recorded call made: a platform, a root device, or one inherited.
    pub fn discover(&mut self, kind: Kind, handle: u64) -> Option<Name> {
        if handle != 0 && self.objects.get(kind, handle, NOW).is_none() {
            let name = self.objects.next_name(label(kind));
            let detail = self.list(kind, name);
            self.objects.insert(kind, handle, name, 0, detail);
        }
        self.objects.name(kind, handle, NOW)
    }

    /// Adds a blank entry to the catalog, for the kinds that it lists.
    fn list(&mut self, kind: Kind, id: Name) -> Detail {
        fn push<T>(list: &mut Vec<T>, item: T) -> Detail {
            list.push(item);
            Detail::Listed(list.len() - 1)
        }
        let catalog = &mut self.catalog;
        match kind {
            Kind::Platform => push(
                &mut catalog.platforms,
                Platform { id, name: None, vendor: None, version: None },
            ),
            Kind::Device => {
                push(&mut catalog.devices, Device { id: Some(id), ..Device::default() })
            }
            Kind::Context => push(&mut catalog.contexts, Context { id, devices: Vec::new() }),
            Kind::Queue => {
                let (context, device, device_index) = (None, None, None);
                push(
                    &mut catalog.queues,
                    Queue {
                        id,
                        context,
                        device,
                        out_of_order: false,
                        profiling: false,
                        device_index,
                    },
                )
            }
            Kind::Program => push(
                &mut catalog.programs,
                Program {
                    id,
                    origin: None,
                    code: Vec::new(),
                    builds: Vec::new(),
                    code_devices: Vec::new(),
                    inputs: Vec::new(),
                },
            ),
            Kind::Kernel => Detail::Listed(catalog.kernel(None, id.to_string())),
            _ => Detail::None,
        }
    }

    /// The catalog position of the object in the parameter `param`.
    pub fn listed_arg(&self, call: &Call, kind: Kind, param: &str) -> Option<usize> {
        self.objects.listed(kind, call.word(param)?, call.raw.start_ns())
    }

    fn create(&mut self, call: &Call, kind: Kind, handle: u64) {
        let label = match kind {
            Kind::Memory => memory_label(call.name()),
            _ => label(kind),
        };
        let name = self.objects.next_name(label);
        let detail = match kind {
            Kind::Event => Detail::None,
            Kind::Memory => Detail::Memory(self.storage(call, name)),
            Kind::Kernel => {
                self.locals.create(handle, call.word("source_kernel"));
                self.kernel(call)
            }
            Kind::CommandBuffer => self.batch(call),
            _ => self.list(kind, name),
        };
        if let Detail::Listed(index) = detail {
            self.describe(call, kind, index);
        }
        self.objects.insert(kind, handle, name, call.end_ns.unwrap_or(0), detail);
    }

    fn describe(&mut self, call: &Call, kind: Kind, index: usize) {
        match kind {
            Kind::Device => {
                self.catalog.devices[index].parent =
                    call.word("in_device").and_then(|parent| self.discover(kind, parent));
            }
            Kind::Context => {
                let devices = call
                    .words("devices")
                    .iter()
                    .filter_map(|&device| self.discover(Kind::Device, device));
                self.catalog.contexts[index].devices = devices.collect();
            }
            Kind::Queue => {
                let mut list = properties(call.words("properties"));
                let listed =
                    list.find(|property| property.key == u64::from(cl::CL_QUEUE_PROPERTIES));
                let flags = call
                    .word("properties")
                    .or_else(|| listed?.values.first().copied())
                    .unwrap_or(0);
                self.catalog.queues[index] = Queue {
                    id: self.catalog.queues[index].id,
                    context: call
                        .word("context")
                        .and_then(|context| self.discover(Kind::Context, context)),
                    device: call
                        .word("device")
                        .and_then(|device| self.discover(Kind::Device, device)),
                    out_of_order: flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
                    profiling: flags & cl::CL_QUEUE_PROFILING_ENABLE != 0,
                    device_index: self.listed_arg(call, Kind::Device, "device"),
                };
            }
            Kind::Program => {
                let origins = [
                    ("strings", "source"),
                    ("binaries", "binary"),
                    ("il", "il"),
                    ("kernel_names", "built_in"),
                ];
                let given =
                    origins.into_iter().find(|(param, _)| call.value(param) != Value::Unknown);
                let names = |kind, param| {
                    let handles = call.words(param).iter();
                    handles.map(|&handle| self.objects.name(kind, handle, NOW)).collect::<Vec<_>>()
                };
                let program = &mut self.catalog.programs[index];
                program.code_devices = names(Kind::Device, "device_list");
                program.inputs =
                    names(Kind::Program, "input_programs").into_iter().flatten().collect();
                program.origin = given
                    .map(|given| given.1)
                    .or((call.known.class == Class::Build).then_some("linked"));
                program.code = BlobId::all_in(given.map_or(&[], |given| call.words(given.0)))
                    .map(Code::from)
                    .collect();
            }
            _ => {}
        }
    }

    fn storage(&mut self, call: &Call, name: Name) -> Storage {
        const PARENT_IN_DESCRIPTION: usize = 8;
        let described = call.words("image_desc").get(PARENT_IN_DESCRIPTION).copied();
        let bytes = match call.word("buffer").or(described).filter(|&parent| parent != 0) {
            Some(parent) => {
                match self.objects.get(Kind::Memory, parent, NOW).map(|parent| &parent.detail) {
                    Some(Detail::Memory(parent)) => parent.bytes.clone(),
                    _ => None,
                }
            }
            None if call
                .word("host_ptr")
                .is_some_and(|address| self.is_backed_by_region(call, address)) =>
            {
                None
            }
            None => call.word("size").map(|bytes| self.memory.allocate(name, bytes)),
        };
        Storage { bytes, element_size: None }
    }

    fn is_backed_by_region(&self, call: &Call, address: u64) -> bool {
        call.word("flags").is_some_and(|flags| flags & cl::CL_MEM_USE_HOST_PTR != 0)
            && self.memory.region(address).is_some_and(|(region, _)| region.on_device)
    }

    fn kernel(&mut self, call: &Call) -> Detail {
        let program = self.listed_arg(call, Kind::Program, "program");
        match (self.listed_arg(call, Kind::Kernel, "source_kernel"), call.text("kernel_name")) {
            (Some(original), _) => Detail::Listed(original),
            (None, Some(name)) => Detail::Listed(self.catalog.kernel(program, name)),
            (None, None) => Detail::UnnamedKernel(program),
        }
    }

    fn batch(&self, call: &Call) -> Detail {
        let queue = call
            .words("queues")
            .first()
            .and_then(|&queue| self.objects.listed(Kind::Queue, queue, NOW));
        let remapped = call
            .word("command_buffer")
            .and_then(|original| self.objects.get(Kind::CommandBuffer, original, NOW));
        let kernels = match remapped.map(|original| &original.detail) {
            Some(Detail::Batch { kernels, .. }) => kernels.clone(),
            _ => Vec::new(),
        };
        Detail::Batch { queue, kernels }
    }

    fn record_launch(&mut self, call: &Call) {
        let kernel = self.listed_arg(call, Kind::Kernel, "kernel");
        let batch = call
            .word("command_buffer")
            .and_then(|batch| self.objects.get_mut(Kind::CommandBuffer, batch, NOW));
        if let Some(Detail::Batch { kernels, .. }) = batch.map(|batch| &mut batch.detail) {
            kernels.extend(kernel);
        }
    }

    fn build(&mut self, call: &Call) {
        let linked = || self.objects.listed(Kind::Program, call.raw.result(), NOW);
        let Some(index) = self.listed_arg(call, Kind::Program, "program").or_else(linked) else {
            return;
        };
        self.catalog.programs[index].builds.push(Build {
            function: call.name().into(),
            options: call.text("options").filter(|options| !options.trim().is_empty()),
            status: Status(call.raw.status()),
            total_ns: call.end_ns.unwrap_or(0).saturating_sub(call.raw.start_ns()),
            callback: call.word("pfn_notify") != Some(0),
            logs: Vec::new(),
            binaries: Vec::new(),
        });
    }

    /// A build with a callback that fails has no log but the one that the program reads itself.
    fn overhear_log(&mut self, call: &Call) {
        if call.word("param_name") == Some(cl::CL_PROGRAM_BUILD_LOG.into())
            && let (Some(program), Value::Bytes(log)) =
                (self.listed_arg(call, Kind::Program, "program"), call.value("param_value"))
        {
            self.add_log(program, call.word("device").unwrap_or(0), log);
        }
    }

    fn count_reference(&mut self, call: &Call, change: i64) {
        let role = call.known.row.and_then(|row| row.params.first()).map(|param| param.role);
        if let (Some(Role::Value(Scalar::Handle(kind))), Value::Word(handle)) =
            (role, call.raw.value(0))
            && let Some(object) = self.objects.get_mut(kind, handle, call.raw.start_ns())
        {
            object.references += change;
            if let (0, Detail::Memory(storage)) = (object.references, &mut object.detail) {
                self.memory.release(storage);
            }
        }
    }
}

fn memory_label(function: &str) -> &'static str {
    match function {
        "clCreatePipe" => "pipe",
        _ if ["Image", "Texture", "Renderbuffer", "Surface"]
            .iter()
            .any(|part| function.contains(part)) =>
        {
            "image"
        }
        _ => "buffer",
    }
}
