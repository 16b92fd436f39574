//! A context and a queue on one device: enough to build kernels and run them on buffers of floats.

use crate::Device;
use crate::library::{Library, Result};
use clscope_api::{Id, cl};

/// One reference to an object.
struct Owned {
    library: &'static Library,
    handle: u64,
    release: Id,
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        let _ = unsafe { self.library.run(self.release, &[self.handle]) };
    }
}

pub struct Buffer(Owned);
pub struct Kernel(Owned);

pub struct Session {
    queue: Owned,
    context: Owned,
}

/// # Safety
/// `args` must be valid for `constructor`.
unsafe fn own(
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
        let (library, devices) = (device.library, &raw const device.handle as u64);
        // SAFETY: the device is live, and then so is the context.
        unsafe {
            let context =
                own(library, Id::clCreateContext, &[0, 1, devices, 0, 0], Id::clReleaseContext)?;
            let queue = own(
                library,
                Id::clCreateCommandQueue,
                &[context.handle, device.handle, 0],
                Id::clReleaseCommandQueue,
            )?;
            Ok(Self { queue, context })
        }
    }

    pub fn buffer(&self, floats: usize) -> Result<Buffer> {
        let args = [self.context.handle, cl::CL_MEM_READ_WRITE, floats as u64 * 4, 0];
        // SAFETY: the context is live, and no host memory is given.
        unsafe { own(self.context.library, Id::clCreateBuffer, &args, Id::clReleaseMemObject) }
            .map(Buffer)
    }

    /// Builds `source`, which is trusted as any code of ours is, and makes one of its kernels.
    pub fn kernel(&self, source: &'static str, name: &std::ffi::CStr) -> Result<Kernel> {
        let (library, start, len) = (self.context.library, source.as_ptr(), source.len());
        let args = [self.context.handle, 1, &raw const start as u64, &raw const len as u64];
        // SAFETY: the pointers are to one string and its length, and to a C string.
        unsafe {
            let program = own(library, Id::clCreateProgramWithSource, &args, Id::clReleaseProgram)?;
            library.run(Id::clBuildProgram, &[program.handle, 0, 0, 0, 0, 0])?;
            own(
                library,
                Id::clCreateKernel,
                &[program.handle, name.as_ptr() as u64],
                Id::clReleaseKernel,
            )
            .map(Kernel)
        }
    }

    pub fn launch(
        &self,
        kernel: &Kernel,
        buffers: &[&Buffer],
        global: [usize; 2],
        local: Option<[usize; 2]>,
    ) -> Result<()> {
        let (library, kernel) = (self.queue.library, kernel.0.handle);
        let local = local.as_ref().map_or(0, |local| local.as_ptr() as u64);
        // SAFETY: the objects are live, and each pointer is to a handle or to two sizes.
        unsafe {
            for (index, buffer) in buffers.iter().enumerate() {
                library.run(
                    Id::clSetKernelArg,
                    &[kernel, index as u64, 8, &raw const buffer.0.handle as u64],
                )?;
            }
            library.run(
                Id::clEnqueueNDRangeKernel,
                &[self.queue.handle, kernel, 2, 0, global.as_ptr() as u64, local, 0, 0, 0],
            )
        }
    }

    /// Copies `data` to the buffer from the float at `offset` on, and waits.
    pub fn write(&self, buffer: &Buffer, offset: usize, data: &[f32]) -> Result<()> {
        // SAFETY: the driver only reads the slice.
        unsafe {
            self.copy(
                Id::clEnqueueWriteBuffer,
                buffer,
                offset,
                data.as_ptr().cast_mut(),
                data.len(),
            )
        }
    }

    pub fn read(&self, buffer: &Buffer, offset: usize, data: &mut [f32]) -> Result<()> {
        // SAFETY: the slice is writable, and any bits make a float.
        unsafe { self.copy(Id::clEnqueueReadBuffer, buffer, offset, data.as_mut_ptr(), data.len()) }
    }

    unsafe fn copy(
        &self,
        id: Id,
        buffer: &Buffer,
        offset: usize,
        host: *mut f32,
        len: usize,
    ) -> Result<()> {
        let args = [
            self.queue.handle,
            buffer.0.handle,
            1,
            offset as u64 * 4,
            len as u64 * 4,
            host as u64,
            0,
            0,
            0,
        ];
        // SAFETY: the caller vouches for the memory, and the call blocks until it is done with it.
        unsafe { self.queue.library.run(id, &args) }
    }
}
