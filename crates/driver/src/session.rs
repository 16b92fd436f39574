//! A context and an in-order queue on one device.

use crate::device::number;
use crate::library::{Error, Library, Result, check};
use crate::{Argument, Buffer, Device, Kernel};
use clscope_api::{Id, cl::*};
use std::time::Instant;

/// One reference to an object.
pub(crate) struct Owned {
    pub library: &'static Library,
    pub handle: u64,
    pub release: Id,
}

impl Owned {
    /// The answer to a query of the object, which `id` must be for. `about` follows the handle.
    pub unsafe fn ask(&self, id: Id, about: &[u64], name: u32) -> Option<Vec<u8>> {
        // SAFETY: the object is live, and the caller vouches for the rest.
        unsafe { self.library.fill(id, &[&[self.handle], about, &[name.into()]].concat()) }.ok()
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        let _ = unsafe { self.library.run(self.release, &[self.handle]) };
    }
}

pub struct Session {
    pub(crate) queue: Owned,
    pub(crate) context: Owned,
    pub device: Device,
}

/// The work-items of a launch. All three have the same length.
pub struct Grid<'a> {
    pub offset: Option<&'a [u64]>,
    pub global: &'a [u64],
    pub local: Option<&'a [u64]>,
}

/// How long a launch took.
pub struct Timed {
    /// `None` if the driver gives no true time.
    pub device_ns: Option<u64>,
    /// From before the call until after the wait.
    pub host_ns: u64,
}

/// # Safety
/// `args` must be valid for `constructor`.
pub(crate) unsafe fn own(
    library: &'static Library,
    constructor: Id,
    args: &[u64],
    release: Id,
) -> Result<Owned> {
    // SAFETY: the caller's contract.
    Ok(Owned { library, handle: unsafe { library.create(constructor, args) }?, release })
}

impl Session {
    pub fn new(device: &Device) -> Result<Self> {
        Self::with_flags(device, 0)
    }

    /// A session whose launches can be timed.
    pub fn profiling(device: &Device) -> Result<Self> {
        Self::with_flags(device, CL_QUEUE_PROFILING_ENABLE)
    }

    fn with_flags(device: &Device, flags: u64) -> Result<Self> {
        let (library, devices) = (device.library, &raw const device.handle as u64);
        // SAFETY: the device is live, and then so is the context.
        unsafe {
            let context =
                own(library, Id::clCreateContext, &[0, 1, devices, 0, 0], Id::clReleaseContext)?;
            let queue = own(
                library,
                Id::clCreateCommandQueue,
                &[context.handle, device.handle, flags],
                Id::clReleaseCommandQueue,
            )?;
            Ok(Self { queue, context, device: device.clone() })
        }
    }

    /// # Safety
    /// `args` must be valid for `constructor` after its context.
    pub(crate) unsafe fn make(&self, constructor: Id, args: &[u64], release: Id) -> Result<Owned> {
        let args = [&[self.context.handle], args].concat();
        // SAFETY: the caller's contract.
        unsafe { own(self.device.library, constructor, &args, release) }
    }

    /// # Safety
    /// `args` must be valid for the command between its queue and its wait list.
    pub(crate) unsafe fn enqueue(&self, id: Id, args: &[u64]) -> Result<()> {
        // SAFETY: the caller's contract.
        unsafe { self.device.library.run(id, &[&[self.queue.handle], args, &[0; 3]].concat()) }
    }

    pub(crate) fn device_answer(&self, name: u32) -> Vec<u8> {
        let args = [self.device.handle, name.into()];
        // SAFETY: the device is live.
        unsafe { self.device.library.fill(Id::clGetDeviceInfo, &args) }.unwrap_or_default()
    }

    /// As 32 hexadecimal digits. The device must have `cl_khr_device_uuid`.
    pub fn device_uuid(&self) -> Option<String> {
        let bytes = self.device_answer(CL_DEVICE_UUID_KHR).try_into().ok()?;
        Some(format!("{:032x}", u128::from_be_bytes(bytes)))
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { self.device.library.run(Id::clFinish, &[self.queue.handle]) }
    }

    /// Enqueues a kernel on buffers alone.
    pub fn launch(
        &self,
        kernel: &Kernel,
        buffers: &[&Buffer],
        global: [usize; 2],
        local: Option<[usize; 2]>,
    ) -> Result<()> {
        for (index, buffer) in buffers.iter().enumerate() {
            self.set(kernel, index, Argument::Buffer(buffer))?;
        }
        let local = local.as_ref().map_or(0, |local| local.as_ptr() as u64);
        let args = [kernel.0.handle, 2, 0, global.as_ptr() as u64, local];
        // SAFETY: the kernel is live, and each pointer is to two sizes.
        unsafe { self.enqueue(Id::clEnqueueNDRangeKernel, &args) }
    }

    /// Launches a kernel, and waits for it.
    pub fn time(&self, kernel: &Kernel, grid: &Grid) -> Result<Timed> {
        const LAUNCH: Id = Id::clEnqueueNDRangeKernel;
        let (library, dimensions) = (self.device.library, grid.global.len());
        let address = |sizes: Option<&[u64]>| match sizes {
            Some(sizes) if sizes.len() != dimensions => {
                Err(Error::Call(LAUNCH, CL_INVALID_WORK_DIMENSION))
            }
            _ => Ok(sizes.map_or(0, |sizes| sizes.as_ptr() as u64)),
        };
        let sizes = [address(grid.offset)?, address(Some(grid.global))?, address(grid.local)?];
        let mut handle = 0;
        let head = [self.queue.handle, kernel.0.handle, dimensions as u64];
        let args = [head, sizes, [0, 0, &raw mut handle as u64]].concat();
        let began = Instant::now();
        // SAFETY: the objects are live, the sizes are as many as stated, and the event is ours.
        unsafe {
            library.run(LAUNCH, &args)?;
            let event = Owned { library, handle, release: Id::clReleaseEvent };
            library.run(Id::clWaitForEvents, &[1, &raw const event.handle as u64])?;
            let host_ns = began.elapsed().as_nanos() as u64;
            let ask = |id, name| number(&event.ask(id, &[], name)?);
            let status = ask(Id::clGetEventInfo, CL_EVENT_COMMAND_EXECUTION_STATUS);
            check(
                Id::clWaitForEvents,
                status.map_or(CL_SUCCESS, |status| (status as i32).min(CL_SUCCESS)),
            )?;
            let [start, end] = [CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END]
                .map(|name| ask(Id::clGetEventProfilingInfo, name));
            // Rusticl numbers its four stamps from 0.
            let device_ns = start.zip(end).filter(|&(start, _)| start > 3);
            Ok(Timed {
                device_ns: device_ns.and_then(|(start, end)| end.checked_sub(start)),
                host_ns,
            })
        }
    }
}
