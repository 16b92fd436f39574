//! Records what a driver made of a program: its binary, and what each kernel takes and uses.

use super::writer::Writer;
use crate::base::process::Process;
use crate::base::{lock, memory, settings};
use clscope_api::cl::*;
use clscope_api::{ARM_WARP_THROTTLING, Id, Kind, Quirk};
use clscope_trace::{AssemblyJob, BlobId, NoteKind};

const BUILD_SUCCESS: i32 = 0;
/// A larger binary is kept only on request.
const MAX_BINARY_BYTES: u64 = 64 << 20;

impl Writer<'_> {
    /// Describes a kernel, unless another object has stood for it since its program was built.
    pub(super) fn kernel(&self, kernel: u64, program: u64, name: Vec<u8>) {
        let mut described = lock(&self.described.kernels);
        let names = described.entry(program).or_default();
        let (is_first, is_new) = (names.is_empty(), names.insert(name));
        drop(described);
        if !is_new {
            return;
        }
        let devices = self.devices_of(program);
        let built: Vec<_> =
            devices.iter().copied().filter(|&device| self.is_built(program, device)).collect();
        let count = self.fact(Kind::Kernel, Id::clGetKernelInfo, &[kernel], CL_KERNEL_NUM_ARGS);
        built.iter().for_each(|&device| self.limits(kernel, device));
        let (Some(&device), Some(&count)) = (built.first(), count.first_chunk()) else { return };
        if self.is_at_least(device, 1, 2) && self.may_fail_unheard(program) {
            self.argument_names(kernel, u32::from_ne_bytes(count));
        }
        // Only now is it certain that a build with a callback is over.
        if is_first && (binaries_are_wanted() || self.has_ready_binaries(device)) {
            self.binaries(program);
        }
    }

    pub(super) fn devices_of(&self, program: u64) -> Vec<u64> {
        self.query(Id::clGetProgramInfo, &[program]).words(CL_PROGRAM_DEVICES).unwrap_or_default()
    }

    fn is_built(&self, program: u64, device: u64) -> bool {
        self.query(Id::clGetProgramBuildInfo, &[program, device]).int(CL_PROGRAM_BUILD_STATUS)
            == Some(BUILD_SUCCESS)
    }

    fn is_at_least(&self, device: u64, major: u32, minor: u32) -> bool {
        self.query(Id::clGetDeviceInfo, &[device]).has_version(CL_DEVICE_VERSION, major, minor)
    }

    pub(super) fn has_extension(&self, device: u64, name: &str) -> bool {
        let list = self.query(Id::clGetDeviceInfo, &[device]).text(CL_DEVICE_EXTENSIONS);
        list.is_some_and(|list| list.split(' ').any(|extension| extension == name))
    }

    fn has_ready_binaries(&self, device: u64) -> bool {
        // SAFETY: a program keeps its devices alive.
        unsafe { self.loader.has_quirk(device, Quirk::ReadyBinaries) }
    }

    pub(super) fn counts_warps(&self, device: u64) -> bool {
        let objects = [device];
        let controls = || {
            self.query(Id::clGetDeviceInfo, &objects)
                .word(CL_DEVICE_SCHEDULING_CONTROLS_CAPABILITIES_ARM)
        };
        self.has_extension(device, "cl_arm_scheduling_controls")
            && controls().is_some_and(|controls| controls & ARM_WARP_THROTTLING != 0)
    }

    /// Whether the program's context is known to have no callback for errors.
    fn may_fail_unheard(&self, program: u64) -> bool {
        let context = self.query(Id::clGetProgramInfo, &[program]).word(CL_PROGRAM_CONTEXT);
        context.is_some_and(|context| lock(&self.described.quiet_contexts).contains(&context))
    }

    fn limits(&self, kernel: u64, device: u64) {
        let fact = |name| {
            self.fact(Kind::Kernel, Id::clGetKernelWorkGroupInfo, &[kernel, device], name);
        };
        [CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE]
            .into_iter()
            .for_each(fact);
        if self.is_at_least(device, 1, 1) {
            fact(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
            fact(CL_KERNEL_PRIVATE_MEM_SIZE);
        }
        let kind = self.query(Id::clGetDeviceInfo, &[device]).word(CL_DEVICE_TYPE);
        if kind.is_some_and(|kind| kind & CL_DEVICE_TYPE_GPU != 0)
            && self.has_extension(device, "cl_intel_required_subgroup_size")
        {
            fact(CL_KERNEL_SPILL_MEM_SIZE_INTEL);
        }
        let (name, objects) = (CL_KERNEL_MAX_WARP_COUNT_ARM, [kernel]);
        let warps = || self.query(Id::clGetKernelInfo, &objects).bytes(name);
        if let Some(warps) = self.counts_warps(device).then(warps).flatten() {
            self.lane.note(
                NoteKind::Fact,
                &[Kind::Kernel as u64, kernel, name.into(), device],
                &warps,
            );
        }
    }

    /// A driver need not know them, and the only way to tell is to ask.
    fn argument_names(&self, kernel: u64, count: u32) {
        let name = |index: u32| {
            let objects = [kernel, index.into()];
            self.query(Id::clGetKernelArgInfo, &objects).text(CL_KERNEL_ARG_NAME)
        };
        if let Some(names) = (0..count).map(name).collect::<Option<Vec<_>>>() {
            let words = [Kind::Kernel as u64, kernel, CL_KERNEL_ARG_NAME.into(), 0];
            self.lane.note(NoteKind::Fact, &words, names.join(" ").as_bytes());
        }
    }

    /// Stores the program's binary for each device that it is built for.
    pub(super) fn binaries(&self, program: u64) -> Option<()> {
        let (devices, recorder) = (self.devices_of(program), &Process::started()?.recorder);
        let sizes = self.query(Id::clGetProgramInfo, &[program]).words(CL_PROGRAM_BINARY_SIZES)?;
        let is_large = sizes.iter().any(|&size| size > MAX_BINARY_BYTES);
        if sizes.len() != devices.len() || is_large && !binaries_are_wanted() {
            return None;
        }
        // Not every driver skips a null pointer, so an empty binary gets a place too.
        let mut binaries: Vec<_> = sizes.iter().map(|&size| vec![0; size as usize + 1]).collect();
        let mut places: Vec<_> = binaries.iter_mut().map(|binary| binary.as_mut_ptr()).collect();
        let (len, list) = (size_of_val(&places[..]) as u64, places.as_mut_ptr() as u64);
        let args = [program, CL_PROGRAM_BINARIES.into(), len, list, 0];
        // SAFETY: the program is live, and each place has the size that the driver asked for.
        if unsafe { self.loader.status(Id::clGetProgramInfo, &args) } != CL_SUCCESS {
            return None;
        }
        for (device, mut binary) in devices.into_iter().zip(binaries) {
            binary.pop();
            if binary.is_empty() || !self.is_built(program, device) {
                continue;
            }
            let binary = recorder.store_blob(binary);
            let job = self.assembly(program, device, binary).map(|job| recorder.store_blob(job));
            let blobs: Vec<_> =
                [binary].into_iter().chain(job).flat_map(BlobId::to_words).collect();
            let words = [Kind::Program as u64, program, CL_PROGRAM_BINARIES.into(), device];
            self.lane.note(NoteKind::Fact, &words, &memory::bytes_of(&blobs));
        }
        Some(())
    }

    /// NVIDIA's binary has no registers allotted yet, so the launcher assembles it again.
    fn assembly(&self, program: u64, device: u64, binary: BlobId) -> Option<Vec<u8>> {
        let objects = [device];
        let query = Some(self.query(Id::clGetDeviceInfo, &objects))
            .filter(|_| self.has_extension(device, "cl_nv_device_attribute_query"))?;
        let major = query.int(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV)?;
        let minor = query.int(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV)?;
        let job = AssemblyJob {
            binary,
            architecture: format!("sm_{major}{minor}"),
            driver: query.text(CL_DRIVER_VERSION)?.trim().into(),
            options: self
                .query(Id::clGetProgramBuildInfo, &[program, device])
                .text(CL_PROGRAM_BUILD_OPTIONS)?,
        };
        Some(job.encode())
    }
}

fn binaries_are_wanted() -> bool {
    settings::variable(settings::BINARIES).is_some()
}
