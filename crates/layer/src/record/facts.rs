//! Asks the driver what a call's arguments do not say about an object, and records the answers.
//!
//! Only queries that cannot fail are made: a failure could reach the program's error callback.

use crate::call::Call;
use crate::loader::{Loader, Query};
use crate::memory;
use crate::process::Process;
use crate::thread::ThreadLane;
use clscope_api::{Class, Function, Id, Kind, Len, Returns, Role, Scalar, cl::*};
use clscope_trace::NoteKind;
use clscope_trace::clock::monotonic_ns;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

const BUILD_SUCCESS: i32 = 0;
const PLATFORM_FACTS: [u32; 3] = [CL_PLATFORM_NAME, CL_PLATFORM_VENDOR, CL_PLATFORM_VERSION];
const DEVICE_FACTS: [u32; 13] = [
    CL_DEVICE_NAME,
    CL_DEVICE_VENDOR,
    CL_DEVICE_TYPE,
    CL_DEVICE_VERSION,
    CL_DRIVER_VERSION,
    CL_DEVICE_PLATFORM,
    CL_DEVICE_MAX_COMPUTE_UNITS,
    CL_DEVICE_MAX_CLOCK_FREQUENCY,
    CL_DEVICE_MAX_WORK_GROUP_SIZE,
    CL_DEVICE_MAX_WORK_ITEM_SIZES,
    CL_DEVICE_GLOBAL_MEM_SIZE,
    CL_DEVICE_LOCAL_MEM_SIZE,
    CL_DEVICE_MAX_MEM_ALLOC_SIZE,
];

/// What this process's log has been told.
#[derive(Default)]
pub struct Described {
    /// Platforms and devices.
    handles: Mutex<BTreeSet<u64>>,
    /// Programs whose build may have gone on after the call, so that its log is still owed.
    unlogged: Mutex<BTreeSet<u64>>,
    /// Each program's kernels, by name, whose limits are recorded since its last build.
    kernels: Mutex<BTreeMap<u64, BTreeSet<Vec<u8>>>>,
}

fn lock<T>(set: &Mutex<T>) -> MutexGuard<'_, T> {
    set.lock().unwrap_or_else(PoisonError::into_inner)
}

#[inline(always)]
pub fn are_wanted(function: &Function) -> bool {
    match function.id {
        Id::clGetPlatformIDs | Id::clGetDeviceIDs => true,
        Id::clCreateBuffer | Id::clCreateSubBuffer | Id::clCreateUserEvent => false,
        _ => matches!(function.class, Class::Create | Class::Build),
    }
}

pub fn describe(lane: ThreadLane, call: &Call) {
    let Some(process) = Process::started() else { return };
    let began = monotonic_ns();
    let writer = Writer { lane, loader: call.loader(), described: &process.described };
    if call.function.class == Class::Build {
        writer.build(call);
    } else if call.succeeded() {
        writer.created(call);
    }
    process.charge_since(began);
}

/// The handles that a call which succeeded wrote to an array, and their kind.
pub fn handles_out(call: &Call) -> Option<(Kind, Vec<u64>)> {
    call.function.params.iter().zip(call.given).find_map(|(param, &address)| match param.role {
        Role::Out(Scalar::Handle(kind), Len::Filled(capacity, count)) if address != 0 => Some((
            kind,
            memory::read_words(address, call.count_at(count, 4)?.min(call.arg(capacity)))?,
        )),
        _ => None,
    })
}

/// Every handle that reaches these methods has just been accepted or returned by the driver.
struct Writer<'a> {
    lane: ThreadLane,
    loader: &'a Loader,
    described: &'a Described,
}

impl Writer<'_> {
    fn query<'a>(&'a self, id: Id, objects: &'a [u64]) -> Query<'a> {
        // SAFETY: the objects are live; see the type.
        unsafe { self.loader.query(id, objects) }
    }

    /// Records and returns one answer. `objects` is a handle and, for some queries, a device.
    fn fact(&self, kind: Kind, id: Id, objects: &[u64], name: u32) -> Vec<u8> {
        let Some(bytes) = self.query(id, objects).bytes(name) else { return Vec::new() };
        let device = objects.get(1).copied().unwrap_or(0);
        self.lane.note(NoteKind::Fact, &[kind as u64, objects[0], name.into(), device], &bytes);
        bytes
    }

    fn created(&self, call: &Call) {
        let (kind, handles) = match call.function.returns {
            Returns::Value(Scalar::Handle(kind)) if call.result != 0 => (kind, vec![call.result]),
            _ => handles_out(call).unwrap_or((Kind::Event, Vec::new())),
        };
        for handle in handles {
            match kind {
                Kind::Platform => self.platform(handle),
                Kind::Device => {
                    if call.function.class == Class::Create {
                        lock(&self.described.handles).remove(&handle);
                    }
                    self.device(handle);
                }
                Kind::Context => {
                    let devices =
                        self.fact(kind, Id::clGetContextInfo, &[handle], CL_CONTEXT_DEVICES);
                    memory::words_of(&devices).into_iter().for_each(|device| self.device(device));
                }
                Kind::Queue => self.device(call.named("device")),
                Kind::Memory => self.memory(call.function, handle),
                Kind::Kernel => {
                    let name = match call.function.id {
                        Id::clCreateKernel => {
                            memory::read_text(call.named("kernel_name")).unwrap_or_default()
                        }
                        _ => {
                            self.fact(kind, Id::clGetKernelInfo, &[handle], CL_KERNEL_FUNCTION_NAME)
                        }
                    };
                    let program = call.named("program");
                    if program != 0
                        && lock(&self.described.kernels).entry(program).or_default().insert(name)
                    {
                        self.kernel(handle, program);
                    }
                    if lock(&self.described.unlogged).remove(&program) {
                        self.logs(program, None);
                    }
                }
                Kind::Program => _ = lock(&self.described.kernels).remove(&handle),
                _ => {}
            }
        }
    }

    /// The kernel's limits on each device that its program is built for.
    fn kernel(&self, kernel: u64, program: u64) {
        self.fact(Kind::Kernel, Id::clGetKernelInfo, &[kernel], CL_KERNEL_NUM_ARGS);
        let devices = self.query(Id::clGetProgramInfo, &[program]).words(CL_PROGRAM_DEVICES);
        for device in devices.unwrap_or_default() {
            let status = self
                .query(Id::clGetProgramBuildInfo, &[program, device])
                .int(CL_PROGRAM_BUILD_STATUS);
            if status != Some(BUILD_SUCCESS) {
                continue;
            }
            let fact = |name| {
                self.fact(Kind::Kernel, Id::clGetKernelWorkGroupInfo, &[kernel, device], name)
            };
            let limits = [
                CL_KERNEL_WORK_GROUP_SIZE,
                CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                CL_KERNEL_LOCAL_MEM_SIZE,
            ];
            limits.into_iter().for_each(|name| drop(fact(name)));
            if self.query(Id::clGetDeviceInfo, &[device]).has_version(CL_DEVICE_VERSION, 1, 1) {
                fact(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
            }
        }
    }

    fn platform(&self, platform: u64) {
        if lock(&self.described.handles).insert(platform) {
            for name in PLATFORM_FACTS {
                self.fact(Kind::Platform, Id::clGetPlatformInfo, &[platform], name);
            }
        }
    }

    fn device(&self, device: u64) {
        if !lock(&self.described.handles).insert(device) {
            return;
        }
        let objects = [device];
        let fact = |name| self.fact(Kind::Device, Id::clGetDeviceInfo, &objects, name);
        let query = self.query(Id::clGetDeviceInfo, &objects);
        query.word(CL_DEVICE_PLATFORM).inspect(|&platform| self.platform(platform));
        DEVICE_FACTS.into_iter().for_each(|name| drop(fact(name)));
        if query.has_version(CL_DEVICE_VERSION, 1, 2) {
            fact(CL_DEVICE_HOST_UNIFIED_MEMORY);
            let parents = memory::words_of(&fact(CL_DEVICE_PARENT_DEVICE));
            parents
                .into_iter()
                .filter(|&parent| parent != 0)
                .for_each(|parent| self.device(parent));
        }
    }

    fn memory(&self, function: &Function, memory: u64) {
        if function.position("size").is_some() {
            return;
        }
        let fact = |id, name| self.fact(Kind::Memory, id, &[memory], name);
        fact(Id::clGetMemObjectInfo, CL_MEM_SIZE);
        let shape = fact(Id::clGetMemObjectInfo, CL_MEM_TYPE)
            .first_chunk()
            .copied()
            .map(u32::from_ne_bytes);
        if shape.is_some_and(|shape| shape != CL_MEM_OBJECT_BUFFER && shape != CL_MEM_OBJECT_PIPE) {
            fact(Id::clGetImageInfo, CL_IMAGE_ELEMENT_SIZE);
        }
    }

    fn build(&self, call: &Call) {
        let program =
            if call.function.id == Id::clLinkProgram { call.result } else { call.named("program") };
        let compiled = matches!(
            call.status,
            CL_SUCCESS
                | CL_BUILD_PROGRAM_FAILURE
                | CL_COMPILE_PROGRAM_FAILURE
                | CL_LINK_PROGRAM_FAILURE
        );
        if program == 0 || !compiled {
            return;
        }
        lock(&self.described.kernels).remove(&program);
        if call.named("pfn_notify") != 0 {
            // The build may be running, or its callback may have released the program.
            lock(&self.described.unlogged).insert(program);
        } else {
            let devices = memory::read_words(call.named("device_list"), call.named("num_devices"));
            self.logs(program, devices.filter(|devices| !devices.is_empty()));
        }
    }

    fn logs(&self, program: u64, devices: Option<Vec<u64>>) {
        let devices = devices
            .or_else(|| self.query(Id::clGetProgramInfo, &[program]).words(CL_PROGRAM_DEVICES));
        for device in devices.unwrap_or_default() {
            self.fact(
                Kind::Program,
                Id::clGetProgramBuildInfo,
                &[program, device],
                CL_PROGRAM_BUILD_LOG,
            );
        }
    }
}
