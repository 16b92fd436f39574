//! Asks the driver what a call's arguments do not say about an object, and records the answers.
//!
//! A query that can fail is made only where the program has no error callback for it to reach.

use super::writer::{DESCRIBED, Writer};
use crate::base::call::Call;
use crate::base::process::Process;
use crate::base::thread::ThreadLane;
use crate::base::{lock, memory};
use clscope_api::cl::*;
use clscope_api::{Class, Function, Id, Kind, Param};
use clscope_sys::clock::monotonic_ns;

const PLATFORM_FACTS: [u32; 3] = [CL_PLATFORM_NAME, CL_PLATFORM_VENDOR, CL_PLATFORM_VERSION];
const DEVICE_FACTS: [u32; 14] = [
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
    CL_DEVICE_MEM_BASE_ADDR_ALIGN,
];

#[inline(always)]
pub fn are_wanted(function: &Function) -> bool {
    match function.acts_as {
        Id::clGetPlatformIDs | Id::clGetDeviceIDs | Id::clGetProgramInfo => true,
        Id::clCreateBuffer | Id::clCreateSubBuffer | Id::clCreateUserEvent => false,
        _ => matches!(function.class, Class::Create | Class::Build),
    }
}

pub fn describe(lane: ThreadLane, call: &Call) {
    let Some((process, described)) = Process::started().zip(DESCRIBED.get()) else { return };
    let began = monotonic_ns();
    let writer = Writer { lane, loader: call.loader(), described };
    if call.function.class == Class::Build {
        writer.build(call);
    } else if call.function.acts_as == Id::clGetProgramInfo {
        // Once the program has had the binaries itself, any driver has them ready.
        if call.succeeded()
            && call.named(Param::param_name) == u64::from(CL_PROGRAM_BINARIES)
            && call.named(Param::param_value) != 0
        {
            writer.binaries(call.named(Param::program));
        }
    } else if call.succeeded() {
        writer.created(call);
    }
    process.charge_since(began);
}

impl Writer<'_> {
    fn created(&self, call: &Call) {
        let Some(kind) = call.function.yields else { return };
        for handle in call.yielded() {
            match kind {
                Kind::Platform => self.platform(handle),
                Kind::Device => {
                    if call.function.class == Class::Create {
                        lock(&self.described.handles).remove(&handle);
                    }
                    self.device(handle);
                }
                Kind::Context => {
                    let mut quiet = lock(&self.described.quiet_contexts);
                    match call.named(Param::pfn_notify) {
                        0 => quiet.insert(handle),
                        _ => quiet.remove(&handle),
                    };
                    drop(quiet);
                    let devices =
                        self.fact(kind, Id::clGetContextInfo, &[handle], CL_CONTEXT_DEVICES);
                    memory::words_of(&devices).into_iter().for_each(|device| self.device(device));
                }
                Kind::Queue => self.device(call.named(Param::device)),
                Kind::Memory => self.memory(call.function, handle),
                Kind::Kernel => {
                    let name = match call.function.acts_as {
                        Id::clCreateKernel => {
                            memory::read_text(call.named(Param::kernel_name)).unwrap_or_default()
                        }
                        _ => {
                            self.fact(kind, Id::clGetKernelInfo, &[handle], CL_KERNEL_FUNCTION_NAME)
                        }
                    };
                    let program = call.named(Param::program);
                    if program != 0 {
                        self.kernel(handle, program, name);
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
        if self.has_extension(device, "cl_khr_device_uuid") {
            fact(CL_DEVICE_UUID_KHR);
        }
        if self.has_extension(device, "cl_nv_device_attribute_query") {
            fact(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV);
            fact(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
        }
        if self.has_extension(device, "cl_amd_device_attribute_query") {
            fact(CL_DEVICE_BOARD_NAME_AMD);
        }
        if self.has_extension(device, "cl_intel_device_attribute_query") {
            fact(CL_DEVICE_IP_VERSION_INTEL);
            fact(CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL);
        }
        if self.counts_warps(device) {
            fact(CL_DEVICE_MAX_WARP_COUNT_ARM);
        }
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
        if function.position(Param::size).is_some() {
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
        let program = if call.function.acts_as == Id::clLinkProgram {
            call.result
        } else {
            call.named(Param::program)
        };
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
        if call.named(Param::pfn_notify) != 0 {
            // The build may be running, or its callback may have released the program.
            lock(&self.described.unlogged).insert(program);
        } else {
            let devices =
                memory::read_words(call.named(Param::device_list), call.named(Param::num_devices));
            self.logs(program, devices.filter(|devices| !devices.is_empty()));
        }
    }

    fn logs(&self, program: u64, devices: Option<Vec<u64>>) {
        for device in devices.unwrap_or_else(|| self.devices_of(program)) {
            self.fact(
                Kind::Program,
                Id::clGetProgramBuildInfo,
                &[program, device],
                CL_PROGRAM_BUILD_LOG,
            );
        }
    }
}
