//! Applies the answers to the layer's own queries.

use super::{
    Allocation, Binary, BuildLog, Code, ContextId, Detail, Device, DeviceId, KernelId,
    KernelLimits, Model, NOW, PlatformId, ProgramId,
};
use crate::call::{Call, number, text};
use clscope_api::{Class, Kind, cl::*, device_type_word};
use clscope_trace::BlobId;

impl Model {
    /// The name and size of a live memory object, if its size is known.
    pub fn allocation(&self, handle: u64) -> Option<Allocation> {
        let object = self.objects.get(Kind::Memory, handle, NOW)?;
        let Detail::Memory(storage) = &object.detail else { return None };
        Some(Allocation { id: object.name, bytes: storage.bytes? })
    }

    /// Whether a call has created a memory object whose size is yet to come.
    pub fn awaits_size(&self, call: &Call) -> bool {
        call.known.class == Class::Create
            && self.objects.get(Kind::Memory, call.raw.result(), NOW).is_some()
            && self.allocation(call.raw.result()).is_none()
    }

    pub fn learn(&mut self, words: &[u64], bytes: &[u8]) -> Option<()> {
        let &[kind, handle, name, device] = words.first_chunk()?;
        let (kind, name) = (Kind::from_code(kind)?, name as u32);
        self.changes += 1;
        self.catalog.changes += u64::from(kind != Kind::Memory);
        self.discover(kind, handle);
        let object = self.objects.get(kind, handle, NOW)?;
        let (platform, own_device, context, program, kernel) = (
            object.listed::<PlatformId>(),
            object.listed::<DeviceId>(),
            object.listed::<ContextId>(),
            object.listed::<ProgramId>(),
            object.listed::<KernelId>(),
        );
        match kind {
            Kind::Platform => {
                let platform = &mut self.catalog.platforms[platform?];
                *match name {
                    CL_PLATFORM_NAME => &mut platform.name,
                    CL_PLATFORM_VENDOR => &mut platform.vendor,
                    CL_PLATFORM_VERSION => &mut platform.version,
                    _ => return None,
                } = Some(text(bytes));
            }
            Kind::Device if name == CL_DEVICE_PLATFORM => {
                self.catalog.devices[own_device?].platform =
                    self.discover(Kind::Platform, number(bytes)?);
            }
            Kind::Device if name == CL_DEVICE_PARENT_DEVICE => {
                let parent = self.discover(kind, number(bytes)?)?;
                self.catalog.devices[own_device?].parent.get_or_insert(parent);
            }
            Kind::Device => learn_device(&mut self.catalog.devices[own_device?], name, bytes),
            Kind::Context if self.catalog.contexts[context?].devices.is_empty() => {
                let devices = bytes
                    .chunks(8)
                    .filter_map(|device| self.discover(Kind::Device, number(device)?));
                self.catalog.contexts[context?].devices = devices.collect();
            }
            Kind::Program if name == CL_PROGRAM_BUILD_LOG => self.add_log(program?, device, bytes),
            Kind::Program if name == CL_PROGRAM_BINARIES => {
                let (device, words) = (self.objects.name(Kind::Device, device, NOW), sizes(bytes));
                let mut blobs = BlobId::all_in(&words).map(Code::from);
                let binary = Binary { device, code: blobs.next()?, assembly: blobs.next() };
                let binaries = &mut self.catalog.programs[program?].builds.last_mut()?.binaries;
                binaries.retain(|binary| binary.device != device);
                binaries.push(binary);
            }
            Kind::Kernel if name == CL_KERNEL_ARG_NAME => {
                let names = Vec::from_iter(text(bytes).split_whitespace().map(String::from));
                // Intel's driver makes these up where its binary has no names.
                if names.is_empty()
                    || names.iter().zip(0..).any(|(it, at)| *it != format!("arg{at}"))
                {
                    self.catalog.argument_names.insert(kernel?, names);
                }
            }
            Kind::Kernel if name == CL_KERNEL_NUM_ARGS => {
                self.catalog.argument_counts.insert(kernel?, number(bytes)?);
            }
            Kind::Kernel if device != 0 => {
                let key = (kernel?, self.objects.listed(device, NOW)?);
                let program = self.catalog.kernels[key.0].program;
                let builds = program.and_then(|id| Some(self.catalog.program(id)?.builds.len()));
                let limits = self.catalog.limits.entry(key).or_default();
                limits.build = builds.and_then(|count| count.checked_sub(1));
                learn_limit(limits, name, bytes);
            }
            Kind::Kernel | Kind::Memory => {
                let object = self.objects.get_mut(kind, handle, NOW)?;
                match (&mut object.detail, name) {
                    (&mut Detail::UnnamedKernel(program), CL_KERNEL_FUNCTION_NAME) => {
                        object.detail = self.catalog.kernel(program, text(bytes)).into();
                    }
                    (Detail::Memory(storage), CL_MEM_SIZE) if storage.bytes.is_none() => {
                        let element_size = storage.element_size;
                        *storage = self.memory.allocate(object.name, number(bytes)?);
                        storage.element_size = element_size;
                    }
                    (Detail::Memory(storage), CL_IMAGE_ELEMENT_SIZE) => {
                        storage.element_size = number(bytes)
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        Some(())
    }

    pub(super) fn add_log(&mut self, program: ProgramId, device: u64, log: &[u8]) {
        let (device, text) = (self.objects.name(Kind::Device, device, NOW), text(log));
        if let Some(build) = self.catalog.programs[program].builds.last_mut()
            && !text.trim().is_empty()
        {
            build.logs.retain(|log| log.device != device);
            build.logs.push(BuildLog { device, text });
            self.catalog.changes += 1;
        }
    }
}

fn sizes(bytes: &[u8]) -> Vec<u64> {
    bytes.chunks(8).filter_map(number).collect()
}

fn learn_limit(limits: &mut KernelLimits, name: u32, bytes: &[u8]) {
    let positive = number(bytes).filter(|&number| number > 0);
    match name {
        CL_KERNEL_WORK_GROUP_SIZE => limits.max_group = positive,
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => limits.preferred_multiple = positive,
        CL_KERNEL_LOCAL_MEM_SIZE => limits.local_bytes = number(bytes),
        CL_KERNEL_PRIVATE_MEM_SIZE => limits.private_bytes = number(bytes),
        CL_KERNEL_SPILL_MEM_SIZE_INTEL => limits.spill_bytes = number(bytes),
        CL_KERNEL_MAX_WARP_COUNT_ARM => limits.max_waves = positive,
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            limits.required_group = sizes(bytes).try_into().ok().filter(|&sizes| sizes != [0; 3])
        }
        _ => {}
    }
}

fn learn_device(device: &mut Device, name: u32, bytes: &[u8]) {
    let words = || Some(text(bytes).trim().to_owned());
    match name {
        CL_DEVICE_NAME => device.name = words(),
        CL_DEVICE_BOARD_NAME_AMD => device.board_name = words().filter(|it| !it.is_empty()),
        CL_DEVICE_IP_VERSION_INTEL => device.intel_version = number(bytes),
        CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL => device.units_per_subslice = number(bytes),
        CL_DEVICE_MAX_WARP_COUNT_ARM => device.max_waves = number(bytes).filter(|&it| it > 0),
        CL_DEVICE_VENDOR => device.vendor = words(),
        CL_DEVICE_VERSION => device.version = words(),
        CL_DRIVER_VERSION => device.driver_version = words(),
        CL_DEVICE_TYPE => device.r#type = number(bytes).map(device_type_word),
        CL_DEVICE_MAX_COMPUTE_UNITS => device.compute_units = number(bytes),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => device.clock_mhz = number(bytes).filter(|&mhz| mhz > 0),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => device.max_work_group_size = number(bytes),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => device.max_work_item_sizes = sizes(bytes),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => device.max_allocation_bytes = number(bytes),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => {
            device.base_alignment_bytes = number(bytes).map(|bits| bits / 8)
        }
        CL_DEVICE_GLOBAL_MEM_SIZE => device.global_memory_bytes = number(bytes),
        CL_DEVICE_LOCAL_MEM_SIZE => device.local_memory_bytes = number(bytes),
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV => device.compute_capability[0] = number(bytes),
        CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV => device.compute_capability[1] = number(bytes),
        CL_DEVICE_UUID_KHR => {
            device.uuid =
                bytes.try_into().ok().map(|id| format!("{:032x}", u128::from_be_bytes(id)))
        }
        CL_DEVICE_HOST_UNIFIED_MEMORY => {
            device.unified_memory = number(bytes).map(|flag| flag != 0)
        }
        _ => {}
    }
}
