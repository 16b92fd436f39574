//! What each call does to the model.

use super::identity::label;
use super::memory::{Region, Storage};
use super::{
    Build, Code, Context, Detail, Device, DeviceId, KernelId, Listed, Model, NOW, Name, Origin,
    Platform, Program, ProgramId, Queue, QueueId,
};
use crate::Status;
use crate::call::Call;
use clscope_api::{Class, Id, Kind, Param, Work, cl, properties};
use clscope_trace::BlobId;
use clscope_trace::read::Value;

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
        let class = call.known.class;
        (self.changes, self.changed_ns) = (self.changes + 1, call.end_ns.unwrap_or(0));
        call.each_made(|kind, handle| match class {
            Class::Query => _ = self.discover(kind, handle),
            _ => self.create(call, kind, handle),
        });
        match class {
            Class::Build => self.build(call),
            _ if call.failed() => {}
            Class::Retain => self.count_reference(call, 1),
            Class::Release => self.count_reference(call, -1),
            Class::Allocate => self.allocate(call),
            Class::Free | Class::Command(Work::Free) => call
                .freed()
                .for_each(|address| self.memory.free_region(address, call.raw.start_ns())),
            Class::Record => self.record_launch(call),
            Class::Query if call.id() == Some(Id::clGetProgramBuildInfo) => self.overhear_log(call),
            _ => {}
        }
    }

    fn allocate(&mut self, call: &Call) {
        let label = if call.name().ends_with("INTEL") { "usm" } else { "svm" };
        let on_device = call.id() != Some(Id::clHostMemAllocINTEL);
        let region = Region {
            name: self.objects.next_name(label),
            bytes: call.word(Param::size).unwrap_or(0),
            on_device,
            is_counted: on_device,
            born_ns: call.end_ns.unwrap_or(0),
        };
        self.memory.allocate_region(call.raw.result(), region);
    }

    /// Names an object that no recorded call made: a platform, a root device, or one inherited.
    pub fn discover(&mut self, kind: Kind, handle: u64) -> Option<Name> {
        if handle != 0 && self.objects.get(kind, handle, NOW).is_none() {
            self.changes += 1;
            let name = self.objects.next_name(label(kind));
            let detail = self.list(kind, name);
            self.objects.insert(kind, handle, name, 0, detail);
        }
        self.objects.name(kind, handle, NOW)
    }

    /// Adds a blank entry to the catalog, for the kinds that it lists.
    fn list(&mut self, kind: Kind, id: Name) -> Detail {
        fn push<T>(list: &mut Vec<T>, item: T) -> usize {
            list.push(item);
            list.len() - 1
        }
        let catalog = &mut self.catalog;
        let position = match kind {
            Kind::Platform => push(&mut catalog.platforms, Platform { id, ..Platform::default() }),
            Kind::Device => {
                push(&mut catalog.devices, Device { id: Some(id), ..Device::default() })
            }
            Kind::Context => push(&mut catalog.contexts, Context { id, ..Context::default() }),
            Kind::Queue => push(&mut catalog.queues, Queue { id, ..Queue::default() }),
            Kind::Program => push(&mut catalog.programs, Program { id, ..Program::default() }),
            Kind::Kernel => catalog.kernel(None, id.to_string()).0,
            _ => return Detail::None,
        };
        catalog.changes += 1;
        Detail::Listed(kind, position)
    }

    /// The object in the parameter `param`.
    pub fn listed_arg<I: Listed>(&self, call: &Call, param: Param) -> Option<I> {
        self.objects.listed(call.word(param)?, call.raw.start_ns())
    }

    /// The program that a call is given, or that it links.
    pub fn program_of(&self, call: &Call) -> Option<ProgramId> {
        let linked = || self.objects.listed(call.raw.result(), NOW);
        self.listed_arg(call, Param::program).or_else(linked)
    }

    /// The call's device, its queue's, or its context's first.
    pub fn device_of(&self, call: &Call) -> Option<DeviceId> {
        let queue = || self.listed_arg::<QueueId>(call, Param::command_queue);
        self.listed_arg(call, Param::device)
            .or_else(|| self.catalog.queues[queue()?].device_index)
            .or_else(|| self.catalog.devices_of(self.listed_arg(call, Param::context)?).next())
    }

    fn create(&mut self, call: &Call, kind: Kind, handle: u64) {
        // A device has one default queue, which a further creation only retains.
        if kind == Kind::Queue
            && queue_flags(call) & cl::CL_QUEUE_ON_DEVICE_DEFAULT != 0
            && let Some(queue) =
                self.objects.get_mut(kind, handle, NOW).filter(|it| it.references > 0)
        {
            return queue.references += 1;
        }
        let label = match kind {
            Kind::Memory => memory_label(call.name()),
            _ => label(kind),
        };
        let name = self.objects.next_name(label);
        let detail = match kind {
            Kind::Event => Detail::None,
            Kind::Memory => Detail::Memory(self.storage(call, name)),
            Kind::Kernel => {
                self.locals.create(handle, call.word(Param::source_kernel));
                self.kernel(call)
            }
            Kind::CommandBuffer => self.batch(call),
            _ => self.list(kind, name),
        };
        if let Detail::Listed(kind, index) = detail {
            self.describe(call, kind, index);
        }
        self.objects.insert(kind, handle, name, call.end_ns.unwrap_or(0), detail);
    }

    fn describe(&mut self, call: &Call, kind: Kind, index: usize) {
        match kind {
            Kind::Device => {
                self.catalog.devices[index].parent =
                    call.word(Param::in_device).and_then(|parent| self.discover(kind, parent));
            }
            Kind::Context => {
                let devices = call
                    .words(Param::devices)
                    .iter()
                    .filter_map(|&device| self.discover(Kind::Device, device));
                self.catalog.contexts[index].devices = devices.collect();
            }
            Kind::Queue => self.describe_queue(call, QueueId(index)),
            Kind::Program => self.describe_program(call, ProgramId(index)),
            _ => {}
        }
    }

    fn describe_queue(&mut self, call: &Call, index: QueueId) {
        let flags = queue_flags(call);
        self.catalog.queues[index] = Queue {
            id: self.catalog.queues[index].id,
            context: call
                .word(Param::context)
                .and_then(|context| self.discover(Kind::Context, context)),
            device: call.word(Param::device).and_then(|device| self.discover(Kind::Device, device)),
            out_of_order: flags & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
            profiling: flags & cl::CL_QUEUE_PROFILING_ENABLE != 0,
            device_index: self.listed_arg(call, Param::device),
        };
    }

    fn describe_program(&mut self, call: &Call, index: ProgramId) {
        let origins = [
            (Param::strings, Origin::Source),
            (Param::binaries, Origin::Binary),
            (Param::il, Origin::Il),
            (Param::kernel_names, Origin::BuiltIn),
        ];
        let given = origins.into_iter().find(|&(param, _)| call.value(param) != Value::Unknown);
        let names = |kind, param| {
            let objects = &self.objects;
            call.words(param).iter().map(move |&handle| objects.name(kind, handle, NOW))
        };
        let linked = (call.known.class == Class::Build).then_some(Origin::Linked);
        let code = given.map_or(&[][..], |(param, _)| call.words(param));
        let context = self.listed_arg(call, Param::context);
        let program = &mut self.catalog.programs[index];
        program.context = context;
        program.code_devices = names(Kind::Device, Param::device_list).collect();
        program.inputs = names(Kind::Program, Param::input_programs).flatten().collect();
        program.origin = given.map(|(_, origin)| origin).or(linked);

        program.code = BlobId::all_in(code).map(Code::from).collect();
    }

    fn storage(&mut self, call: &Call, name: Name) -> Storage {
        match call.word(Param::buffer).or(call.image_base()).or(call.word(Param::image)) {
            Some(parent) => {
                match self.objects.get(Kind::Memory, parent, NOW).map(|it| &it.detail) {
                    Some(Detail::Memory(parent)) => self.memory.share(parent),
                    _ => Storage::default(),
                }
            }
            None if self.is_backed_by_region(call) => Storage::default(),
            None => call
                .word(Param::size)
                .map(|bytes| self.memory.allocate(name, bytes))
                .unwrap_or_default(),
        }
    }

    fn is_backed_by_region(&self, call: &Call) -> bool {
        let region = || self.memory.region(call.word(Param::host_ptr)?);
        call.word(Param::flags).is_some_and(|flags| flags & cl::CL_MEM_USE_HOST_PTR != 0)
            && region().is_some_and(|(region, _)| region.on_device)
    }

    fn kernel(&mut self, call: &Call) -> Detail {
        let program = self.listed_arg(call, Param::program);
        match (
            self.listed_arg::<KernelId>(call, Param::source_kernel),
            call.text(Param::kernel_name),
        ) {
            (Some(original), _) => original.into(),
            (None, Some(name)) => self.catalog.kernel(program, name).into(),
            (None, None) => Detail::UnnamedKernel(program),
        }
    }

    fn batch(&self, call: &Call) -> Detail {
        let queue =
            call.words(Param::queues).first().and_then(|&queue| self.objects.listed(queue, NOW));
        let remapped = call
            .word(Param::command_buffer)
            .and_then(|original| self.objects.get(Kind::CommandBuffer, original, NOW));
        let kernels = match remapped.map(|original| &original.detail) {
            Some(Detail::Batch { kernels, .. }) => kernels.clone(),
            _ => Vec::new(),
        };
        Detail::Batch { queue, kernels }
    }

    fn record_launch(&mut self, call: &Call) {
        let kernel = self.listed_arg::<KernelId>(call, Param::kernel);
        let batch = call
            .word(Param::command_buffer)
            .and_then(|batch| self.objects.get_mut(Kind::CommandBuffer, batch, NOW));
        if let Some(Detail::Batch { kernels, .. }) = batch.map(|batch| &mut batch.detail) {
            kernels.extend(kernel);
        }
    }

    fn build(&mut self, call: &Call) {
        let Some(index) = self.program_of(call) else { return };
        self.catalog.changes += 1;
        self.catalog.programs[index].builds.push(Build {
            start_ns: call.raw.start_ns(),
            function: call.name().into(),
            options: call.text(Param::options).filter(|options| !options.trim().is_empty()),
            status: Status(call.raw.status()),
            total_ns: call.duration_ns().unwrap_or(0),
            callback: call.word(Param::pfn_notify) != Some(0),
            logs: Vec::new(),
            binaries: Vec::new(),
        });
    }

    /// A build with a callback that fails has no log but the one that the program reads itself.
    fn overhear_log(&mut self, call: &Call) {
        if call.question() == Some(cl::CL_PROGRAM_BUILD_LOG)
            && let Some((program, log)) = self.program_of(call).zip(call.answer())
        {
            self.add_log(program, call.word(Param::device).unwrap_or(0), log);
        }
    }

    fn count_reference(&mut self, call: &Call, change: i64) {
        call.each_given(|kind, handle| {
            let Some(object) = self.objects.get_mut(kind, handle, call.raw.start_ns()) else {
                return;
            };
            object.references += change;
            if let (0, Detail::Memory(storage)) = (object.references, &mut object.detail) {
                self.memory.release(storage);
            }
        });
    }
}

fn queue_flags(call: &Call) -> u64 {
    let mut list = properties(call.words(Param::properties));
    let listed = list.find(|property| property.key == u64::from(cl::CL_QUEUE_PROPERTIES));
    call.word(Param::properties).or_else(|| listed?.values.first().copied()).unwrap_or(0)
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
