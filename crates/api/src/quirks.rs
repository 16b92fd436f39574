//! How drivers differ from each other. Code asks for a [`Quirk`], and never for a driver's name.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// A built program's binary is ready at once. Other drivers may make it only on request: PoCL
    /// then compiles every kernel.
    ReadyBinaries,
    /// `CL_KERNEL_PRIVATE_MEM_SIZE` is the same number for every kernel.
    FakePrivateBytes,
    /// Timestamps add about [`TIMESTAMP_OVERHEAD_NS`] to each command. On other drivers they cost
    /// next to nothing.
    CostlyTimestamps,
    /// The build option `-cl-nv-maxrregcount` limits a kernel's registers.
    RegisterLimitOption,
    /// A buffer with `CL_MEM_ALLOC_HOST_PTR` moves to the device when a kernel uses it.
    MovesHostBuffers,
    /// CUPTI and NVML can watch the device.
    NvidiaCounters,
    /// A kernel can contain PTX, and so read the GPU's clock.
    InlinePtx,
    /// A kernel can contain the host's own instructions, and so read its cycle counter.
    InlineHostAssembly,
    /// A kernel's `local` variables are found by the kernel's name.
    FindsLocalsByName,
    /// A program's binary is PTX that CUDA can launch, and `-nv-line-info` adds lines to it.
    CudaPtx,
    /// Kernels run on threads of the process, and `-g` adds line tables without slowing them.
    HostLineTables,
    /// The compiler prints what it vectorized if `POCL_VECTORIZER_REMARKS` is set, and only when its
    /// cache in `POCL_CACHE_DIR` lacks the kernel. Other drivers may say it in the build log.
    PrintsVectorizerRemarks,
    /// A kernel is compiled again for each work-group size, between its first such launch's submission
    /// and its start. A launch cannot be stamped as ended while `clGetProgramInfo` is compiling.
    CompilesAtLaunch,
    /// What is built from source is kept on disk, so a second run builds quickly.
    CachesBuilds,
    /// A command starts as soon as it is enqueued. Other drivers may hold it until its queue is flushed.
    StartsWithoutFlush,
    /// Asking for an unfinished command's status flushes its queue, and on AMD also drains it. Asking
    /// for its end time does neither. See `Event::notifyCmdQueue` in AMD's clr, and `clGetEventInfo`
    /// in Intel's compute-runtime.
    StatusQueryFlushes,
    /// `CL_DEVICE_MAX_COMPUTE_UNITS` counts execution units, and a work-group spreads over the 8 or 16
    /// of a subslice. See `cl_device_caps.cpp` and `kernel_helpers.cpp` in Intel's compute-runtime.
    CountsExecutionUnits,
    /// A kernel's spills and private memory are given for a whole hardware thread, and older drivers
    /// count private arrays as spills. See `Kernel::getWorkGroupInfo` and `zeinfo_decoder.cpp` there.
    SizesPerThread,
    /// A device that the driver does not know has 1 compute unit. See `config.def` in clvk.
    GuessesComputeUnits,
    /// Without Vulkan's timestamps, each command of a batch gets the batch's start and end. See
    /// `queue.hpp` in clvk.
    TimesWholeBatches,
}

/// On an H100, a tiny launch takes 7 µs without timestamps and 14 µs with them.
pub const TIMESTAMP_OVERHEAD_NS: u64 = 7_000;

/// The status that NVIDIA's driver gives, beside the standard's, after a kernel's illegal access.
pub const NVIDIA_FAULT: i32 = -9999;

/// The bit of `CL_DEVICE_SCHEDULING_CONTROLS_CAPABILITIES_ARM` that says that warps can be counted.
pub const ARM_WARP_THROTTLING: u64 = 1 << 5;

/// Which devices a row is about. Each text is the start of a name.
enum Devices {
    OfPlatform(&'static str),
    CpusOfPlatform(&'static str),
    GpusOfPlatform(&'static str),
    /// Under any platform: PoCL also runs on NVIDIA's GPUs.
    OfVendor(&'static str),
}

use {Devices::*, Quirk::*};

const TABLE: [(Devices, &[Quirk]); 10] = [
    (OfPlatform("NVIDIA CUDA"), &[ReadyBinaries, InlinePtx, CudaPtx, CachesBuilds]),
    (
        OfVendor("NVIDIA"),
        &[CostlyTimestamps, RegisterLimitOption, MovesHostBuffers, NvidiaCounters],
    ),
    (OfPlatform("AMD Accelerated"), &[ReadyBinaries, StatusQueryFlushes]),
    (OfPlatform("Intel(R) OpenCL"), &[ReadyBinaries]),
    (CpusOfPlatform("Intel(R) OpenCL"), &[InlineHostAssembly, HostLineTables, StartsWithoutFlush]),
    (
        CpusOfPlatform("Portable Computing Language"),
        &[
            FakePrivateBytes,
            InlineHostAssembly,
            FindsLocalsByName,
            HostLineTables,
            PrintsVectorizerRemarks,
            CompilesAtLaunch,
            CachesBuilds,
            StartsWithoutFlush,
        ],
    ),
    (
        GpusOfPlatform("Intel(R) OpenCL"),
        &[StatusQueryFlushes, CountsExecutionUnits, SizesPerThread],
    ),
    (OfPlatform("clvk"), &[GuessesComputeUnits, TimesWholeBatches]),
    (OfPlatform("rusticl"), &[ReadyBinaries]),
    (OfPlatform("Oclgrind"), &[ReadyBinaries, FakePrivateBytes]),
];

/// What a device says about itself. A name that is not known is empty.
#[derive(Clone, Copy)]
pub struct Driver<'a> {
    /// `CL_PLATFORM_NAME`.
    pub platform: &'a str,
    /// `CL_DEVICE_VENDOR`.
    pub vendor: &'a str,
    pub is_cpu: bool,
}

impl Driver<'_> {
    pub fn has(self, quirk: Quirk) -> bool {
        TABLE.iter().filter(|row| row.1.contains(&quirk)).any(|row| match row.0 {
            OfPlatform(name) => self.platform.starts_with(name),
            CpusOfPlatform(name) => self.is_cpu && self.platform.starts_with(name),
            GpusOfPlatform(name) => !self.is_cpu && self.platform.starts_with(name),
            OfVendor(name) => self.vendor.starts_with(name),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quirk_follows_the_platform_the_device_type_or_the_vendor() {
        let platform = "Portable Computing Language";
        let cpu = Driver { platform, vendor: "AuthenticAMD", is_cpu: true };
        let gpu = Driver { platform, vendor: "NVIDIA Corporation", is_cpu: false };
        let quirks = [FakePrivateBytes, NvidiaCounters, InlinePtx, ReadyBinaries];
        assert_eq!(quirks.map(|quirk| cpu.has(quirk)), [true, false, false, false]);
        assert_eq!(quirks.map(|quirk| gpu.has(quirk)), [false, true, false, false]);
    }
}
