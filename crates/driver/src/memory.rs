//! Buffers, images, samplers, and shared and unified memory. Every copy blocks.

use crate::Session;
use crate::device::number;
use crate::library::{Error, Result, check};
use crate::session::{Owned, own};
use clscope_api::{Id, cl::*};

pub struct Buffer(pub(crate) Owned);
pub struct Sampler(pub(crate) Owned);

pub struct Image {
    pub(crate) object: Owned,
    extent: [u64; 3],
    bytes: u64,
}

pub struct ImageShape {
    /// A `cl_mem_object_type`.
    pub kind: u32,
    pub order: u32,
    pub channel_type: u32,
    /// As in the region of a copy.
    pub extent: [u64; 3],
    pub row_pitch: u64,
}

/// Where memory that kernels reach by pointer comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pool {
    /// With these flags, as far as the device has them.
    Svm(u64),
    UsmHost,
    UsmDevice,
    UsmShared,
}

/// Shared or unified memory. It lasts as long as the process.
pub struct Allocation {
    pub(crate) address: u64,
    pub(crate) is_usm: bool,
    size: u64,
}

impl Allocation {
    pub fn address(&self) -> u64 {
        self.address
    }
}

const ACCESS: u64 = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
const RELEASE: Id = Id::clReleaseMemObject;

impl Session {
    pub fn buffer(&self, floats: usize) -> Result<Buffer> {
        self.buffer_of(floats as u64 * 4)
    }

    pub fn buffer_of(&self, bytes: u64) -> Result<Buffer> {
        self.buffer_with(CL_MEM_READ_WRITE, bytes)
    }

    /// `access` has the flags that say how kernels may use it.
    pub fn buffer_with(&self, access: u64, bytes: u64) -> Result<Buffer> {
        // SAFETY: no host memory is given.
        unsafe { self.make(Id::clCreateBuffer, &[access & ACCESS, bytes, 0], RELEASE) }.map(Buffer)
    }

    pub fn sub_buffer(&self, buffer: &Buffer, offset: u64, size: u64) -> Result<Buffer> {
        let region = [offset, size];
        let args =
            [buffer.0.handle, 0, CL_BUFFER_CREATE_TYPE_REGION.into(), region.as_ptr() as u64];
        // SAFETY: the buffer is live, and the pointer is to a `cl_buffer_region`.
        unsafe { own(self.device.library, Id::clCreateSubBuffer, &args, RELEASE) }.map(Buffer)
    }

    /// Copies `data` to the buffer from the item at `offset` on.
    pub fn write<T: Plain>(&self, buffer: &Buffer, offset: usize, data: &[T]) -> Result<()> {
        // SAFETY: the driver only reads the slice, and is done with it on return.
        unsafe { self.copy(Id::clEnqueueWriteBuffer, buffer, offset, data) }
    }

    pub fn read<T: Plain>(&self, buffer: &Buffer, offset: usize, data: &mut [T]) -> Result<()> {
        // SAFETY: the slice is writable, any bits make a `T`, and the driver is done on return.
        unsafe { self.copy(Id::clEnqueueReadBuffer, buffer, offset, &raw mut *data) }
    }

    unsafe fn copy<T>(
        &self,
        id: Id,
        buffer: &Buffer,
        offset: usize,
        host: *const [T],
    ) -> Result<()> {
        let [offset, size] = [offset, host.len()].map(|items| (items * size_of::<T>()) as u64);
        // SAFETY: the caller vouches for the memory.
        unsafe { self.enqueue(id, &[buffer.0.handle, 1, offset, size, host.cast::<T>() as u64]) }
    }

    /// `access` has the flags that say how kernels may use it.
    pub fn image(&self, shape: &ImageShape, access: u64, from: Option<&Buffer>) -> Result<Image> {
        let [width, second, third] = shape.extent;
        let (height, depth, layers) = match shape.kind {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => (0, 0, second),
            CL_MEM_OBJECT_IMAGE2D => (second, 0, 0),
            CL_MEM_OBJECT_IMAGE2D_ARRAY => (second, 0, third),
            CL_MEM_OBJECT_IMAGE3D => (second, third, 0),
            _ => (0, 0, 0),
        };
        let (format, from) = ([shape.order, shape.channel_type], from.map_or(0, |it| it.0.handle));
        let description =
            [shape.kind.into(), width, height, depth, layers, shape.row_pitch, 0, 0, from];
        let flags = access & ACCESS;
        let args = [flags, format.as_ptr() as u64, description.as_ptr() as u64, 0];
        // SAFETY: the pointers are to a `cl_image_format` and a `cl_image_desc`.
        unsafe {
            let object = self.make(Id::clCreateImage, &args, RELEASE)?;
            let pixel = object.ask(Id::clGetImageInfo, &[], CL_IMAGE_ELEMENT_SIZE);
            let pixel = pixel.and_then(|answer| number(&answer)).unwrap_or(0);
            let bytes = shape.extent.into_iter().fold(pixel, u64::saturating_mul);
            Ok(Image { object, extent: shape.extent, bytes })
        }
    }

    pub fn write_image(&self, image: &Image, data: &[u8]) -> Result<()> {
        // SAFETY: the driver only reads the slice.
        unsafe { self.copy_image(Id::clEnqueueWriteImage, image, data) }
    }

    pub fn read_image(&self, image: &Image, data: &mut [u8]) -> Result<()> {
        // SAFETY: the slice is writable.
        unsafe { self.copy_image(Id::clEnqueueReadImage, image, &raw mut *data) }
    }

    unsafe fn copy_image(&self, id: Id, image: &Image, host: *const [u8]) -> Result<()> {
        check(id, if host.len() as u64 == image.bytes { CL_SUCCESS } else { CL_INVALID_VALUE })?;
        let corner = [0u64; 3];
        let (corner, extent) = (corner.as_ptr() as u64, image.extent.as_ptr() as u64);
        let args = [image.object.handle, 1, corner, extent, 0, 0, host.cast::<u8>() as u64];
        // SAFETY: the caller vouches for the memory, which is as large as the image.
        unsafe { self.enqueue(id, &args) }
    }

    pub fn sampler(&self, normalized: bool, addressing: u32, filter: u32) -> Result<Sampler> {
        let args = [normalized.into(), addressing.into(), filter.into()];
        // SAFETY: the arguments are plain numbers.
        unsafe { self.make(Id::clCreateSampler, &args, Id::clReleaseSampler) }.map(Sampler)
    }

    fn svm_capabilities(&self) -> u64 {
        let asked = self.device.info.has_version(2, 0);
        asked
            .then(|| number(&self.device_answer(CL_DEVICE_SVM_CAPABILITIES)))
            .flatten()
            .unwrap_or(0)
    }

    pub fn has_pool(&self, pool: Pool) -> bool {
        let capabilities = match pool {
            Pool::Svm(_) => return self.svm_capabilities() != 0,
            Pool::UsmHost => CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
            Pool::UsmDevice => CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL,
            Pool::UsmShared => CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
        };
        self.device.info.has_extension("cl_intel_unified_shared_memory")
            && number(&self.device_answer(capabilities)) > Some(0)
    }

    /// Allocates from a pool that the device has.
    pub fn allocate(&self, pool: Pool, size: u64) -> Result<Allocation> {
        let (context, device) = (self.context.handle, self.device.handle);
        let (id, args) = match pool {
            Pool::Svm(wanted) => {
                let offered = [
                    (CL_DEVICE_SVM_FINE_GRAIN_BUFFER, CL_MEM_SVM_FINE_GRAIN_BUFFER),
                    (CL_DEVICE_SVM_ATOMICS, CL_MEM_SVM_ATOMICS),
                ];
                let offered =
                    offered.iter().take_while(|(it, _)| self.svm_capabilities() & it != 0);
                let flags = offered.fold(CL_MEM_READ_WRITE, |flags, (_, it)| flags | wanted & it);
                (Id::clSVMAlloc, vec![context, flags, size, 0])
            }
            Pool::UsmHost => (Id::clHostMemAllocINTEL, vec![context, 0, size, 0, 0]),
            Pool::UsmDevice => (Id::clDeviceMemAllocINTEL, vec![context, device, 0, size, 0, 0]),
            Pool::UsmShared => (Id::clSharedMemAllocINTEL, vec![context, device, 0, size, 0, 0]),
        };
        let is_usm = id != Id::clSVMAlloc;
        // SAFETY: the objects are live, and the rest are plain numbers or null.
        match unsafe { self.call_for(is_usm, id, &args) }? {
            0 => Err(Error::Call(id, CL_MEM_OBJECT_ALLOCATION_FAILURE)),
            address => Ok(Allocation { address, is_usm, size }),
        }
    }

    /// Calls a function of the loader, or of an extension such as unified memory.
    pub(crate) unsafe fn call_for(&self, is_extension: bool, id: Id, args: &[u64]) -> Result<u64> {
        let library = self.device.library;
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            if is_extension {
                library.call_extension(self.device.platform, id, args)
            } else {
                library.call(id, args)
            }
        }
    }

    pub fn write_allocation(&self, to: &Allocation, data: &[u8]) -> Result<()> {
        // SAFETY: the slice is readable.
        unsafe { self.memcpy(to, [to.address, data.as_ptr() as u64], data.len()) }
    }

    pub fn read_allocation(&self, from: &Allocation, data: &mut [u8]) -> Result<()> {
        // SAFETY: the slice is writable.
        unsafe { self.memcpy(from, [data.as_mut_ptr() as u64, from.address], data.len()) }
    }

    unsafe fn memcpy(&self, side: &Allocation, [to, from]: [u64; 2], len: usize) -> Result<()> {
        let id = if side.is_usm { Id::clEnqueueMemcpyINTEL } else { Id::clEnqueueSVMMemcpy };
        check(id, if len as u64 <= side.size { CL_SUCCESS } else { CL_INVALID_VALUE })?;
        let args = [self.queue.handle, 1, to, from, len as u64, 0, 0, 0];
        // SAFETY: the caller vouches for the host's side, and the allocation is large enough.
        check(id, unsafe { self.call_for(side.is_usm, id, &args) }? as i32)
    }
}

mod sealed {
    /// A type that any bits make a value of.
    pub trait Plain {}
    impl Plain for u8 {}
    impl Plain for f32 {}
}

use sealed::Plain;
