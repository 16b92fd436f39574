//! CUDA's arrays, and the texture and surface objects that lead to them.

use super::Error;
use super::context::{Context, Handle, Memory};
use clscope_api::cl::*;
use std::ptr::null_mut;

const LAYERED: u32 = 1;
const FOR_SURFACES: u32 = 2;
const READ_AS_INTEGER: u32 = 1;
const NORMALIZED_COORDINATES: u32 = 2;

/// How the pixels of an image are stored.
#[derive(Clone, Copy)]
pub struct Format {
    code: u32,
    channels: u32,
    pixel_bytes: usize,
    is_integer: bool,
}

impl Format {
    /// For a `cl_channel_type`, if CUDA has the like.
    pub fn of(channel_type: u32, channels: usize) -> Option<Self> {
        // A normalized format has a code for each number of channels.
        let step = [1, 2, 4].iter().position(|&count| count == channels)? as u32;
        let (code, bytes) = match channel_type {
            CL_UNSIGNED_INT8 => (0x01, 1),
            CL_UNSIGNED_INT16 => (0x02, 2),
            CL_UNSIGNED_INT32 => (0x03, 4),
            CL_SIGNED_INT8 => (0x08, 1),
            CL_SIGNED_INT16 => (0x09, 2),
            CL_SIGNED_INT32 => (0x0a, 4),
            CL_HALF_FLOAT => (0x10, 2),
            CL_FLOAT => (0x20, 4),
            CL_UNORM_INT8 => (0xc0 + step, 1),
            CL_UNORM_INT16 => (0xc3 + step, 2),
            CL_SNORM_INT8 => (0xc6 + step, 1),
            CL_SNORM_INT16 => (0xc9 + step, 2),
            _ => return None,
        };
        let (channels, pixel_bytes) = (channels as u32, channels * bytes);
        Some(Self { code, channels, pixel_bytes, is_integer: code < 0x10 })
    }
}

#[derive(Clone, Copy)]
pub struct Array {
    handle: Handle,
    format: Format,
    /// The width, the height, and the depth or the number of layers. None is 0.
    extent: [usize; 3],
}

impl Array {
    fn bytes(self) -> usize {
        self.extent.iter().product::<usize>() * self.format.pixel_bytes
    }
}

#[derive(Clone, Copy)]
pub enum Pixels {
    Array(Array),
    /// This many bytes of memory, from an offset.
    Linear(Memory, u64, u64, Format),
}

/// `CUDA_RESOURCE_DESC`.
#[repr(C)]
#[derive(Default)]
struct Resource {
    kind: u32,
    handle: u64,
    format: u32,
    channels: u32,
    bytes: u64,
    zeros: [u64; 14],
}

impl Pixels {
    fn describe(self) -> (Resource, Format) {
        match self {
            Self::Array(Array { handle, format, .. }) => {
                (Resource { handle: handle as u64, ..Resource::default() }, format)
            }
            Self::Linear(memory, offset, bytes, format @ Format { code, channels, .. }) => {
                let handle = memory.address.wrapping_add(offset);
                (
                    Resource {
                        kind: 2,
                        handle,
                        format: code,
                        channels,
                        bytes,
                        ..Resource::default()
                    },
                    format,
                )
            }
        }
    }
}

/// One side of a `CUDA_MEMCPY3D`.
#[repr(C)]
#[derive(Default)]
struct Side {
    origin: [usize; 4],
    kind: u32,
    host: Handle,
    device: u64,
    array: Handle,
    reserved: usize,
    pitch: usize,
    height: usize,
}

impl Context {
    /// `extent` has 0 for a dimension that the image lacks. With `is_layered`, its last is layers.
    pub fn array(
        &self,
        format: Format,
        extent: [usize; 3],
        is_layered: bool,
    ) -> Result<Array, Error> {
        #[repr(C)]
        struct Description([usize; 3], u32, u32, u32);
        let flags = FOR_SURFACES | if is_layered { LAYERED } else { 0 };
        let (description, mut handle) =
            (Description(extent, format.code, format.channels, flags), null_mut());
        // SAFETY: the types are those of `cuda.h`, and each pointer is to a local of its type.
        unsafe {
            check!(self.cuda, cuArray3DCreate_v2(
                &raw mut handle => *mut Handle, &raw const description => *const Description
            ));
        }
        Ok(Array { handle, format, extent: extent.map(|side| side.max(1)) })
    }

    /// # Safety
    /// `host` must have the array's size, and be writable unless the copy is `to_array`.
    unsafe fn copy_array(&self, array: Array, host: *mut u8, to_array: bool) -> Result<(), Error> {
        #[repr(C)]
        struct Transfer([Side; 2], [usize; 3]);
        let [width, height, depth] = array.extent;
        let pitch = width * array.format.pixel_bytes;
        let host = Side { kind: 1, host: host.cast(), pitch, height, ..Side::default() };
        let device = Side { kind: 3, array: array.handle, ..Side::default() };
        let copy = Transfer(
            if to_array { [host, device] } else { [device, host] },
            [pitch, height, depth],
        );
        // SAFETY: the type is that of `cuda.h`, and the caller vouches for the host's side.
        unsafe { check!(self.cuda, cuMemcpy3D_v2(&raw const copy => *const Transfer)) };
        Ok(())
    }

    pub fn write_array(&self, to: Array, from: &[u8]) -> Result<(), Error> {
        const INVALID_VALUE: i32 = 1;
        if from.len() < to.bytes() {
            return Err(Error::Call("cuMemcpy3D_v2", INVALID_VALUE));
        }
        // SAFETY: the slice is large enough, and is only read.
        unsafe { self.copy_array(to, from.as_ptr().cast_mut(), true) }
    }

    pub fn read_array(&self, from: Array) -> Result<Vec<u8>, Error> {
        let mut to = vec![0; from.bytes()];
        // SAFETY: the vector has the array's size.
        unsafe { self.copy_array(from, to.as_mut_ptr(), false) }.map(|()| to)
    }

    /// `addressing` is a `CUaddress_mode`.
    pub fn texture(
        &self,
        pixels: Pixels,
        addressing: u32,
        is_linear: bool,
        is_normalized: bool,
    ) -> Result<u64, Error> {
        /// `CUDA_TEXTURE_DESC`.
        #[repr(C)]
        struct Description([u32; 3], u32, u32, [u32; 21]);
        let ((resource, format), mut object) = (pixels.describe(), 0);
        let flags = if format.is_integer { READ_AS_INTEGER } else { 0 }
            | if is_normalized { NORMALIZED_COORDINATES } else { 0 };
        let description = Description([addressing; 3], is_linear.into(), flags, [0; 21]);
        // SAFETY: the types are those of `cuda.h`, and each pointer is null or to a local of its type.
        unsafe {
            check!(self.cuda, cuTexObjectCreate(
                &raw mut object => *mut u64,
                &raw const resource => *const Resource,
                &raw const description => *const Description,
                null_mut() => Handle
            ));
        }
        Ok(object)
    }

    pub fn surface(&self, pixels: Pixels) -> Result<u64, Error> {
        let ((resource, _), mut object) = (pixels.describe(), 0);
        // SAFETY: the types are those of `cuda.h`, and each pointer is to a local of its type.
        unsafe {
            check!(self.cuda, cuSurfObjectCreate(
                &raw mut object => *mut u64, &raw const resource => *const Resource
            ));
        }
        Ok(object)
    }
}
