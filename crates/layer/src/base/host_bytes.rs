//! The bytes that a call takes from the program's memory.

use super::call::Call;
use super::memory;
use clscope_api::{Class, Id, Param, Work, cl};
use xxhash_rust::xxh3::Xxh3;

/// Small enough to stay in the cache between its copy and its hash.
const PIECE: u64 = 128 << 10;

/// Slices of rows in the program's memory.
pub struct HostBytes {
    pub start: u64,
    pub row_bytes: u64,
    /// How many there are, and the bytes from one to the next.
    rows: (u64, u64),
    slices: (u64, u64),
}

impl HostBytes {
    /// The source of a write or a copy, or the contents of a new buffer. The call must have succeeded.
    pub fn of(call: &Call) -> Option<Self> {
        let triple = |name| <[u64; 3]>::try_from(memory::read_words(call.named(name), 3)?).ok();
        let pitch = |name, packed: Option<u64>| {
            Some(call.named(name)).filter(|&given| given != 0).or(packed)
        };
        match call.function.acts_as {
            Id::clEnqueueWriteBufferRect => {
                let ([x, y, z], [row_bytes, rows, slices]) =
                    (triple(Param::host_origin)?, triple(Param::region)?);
                let row_pitch = pitch(Param::host_row_pitch, Some(row_bytes))?;
                let slice_pitch = pitch(Param::host_slice_pitch, rows.checked_mul(row_pitch))?;
                let offsets = [x, y.checked_mul(row_pitch)?, z.checked_mul(slice_pitch)?];
                let start =
                    offsets.into_iter().try_fold(call.named(Param::ptr), u64::checked_add)?;
                Some(Self {
                    start,
                    row_bytes,
                    rows: (rows, row_pitch),
                    slices: (slices, slice_pitch),
                })
            }
            Id::clEnqueueWriteImage => {
                let ([width, rows, slices], image) =
                    (triple(Param::region)?, [call.named(Param::image)]);
                // SAFETY: the driver has just accepted the image.
                let ask = |id| unsafe { call.loader().query(id, &image) };
                let row_bytes =
                    width.checked_mul(ask(Id::clGetImageInfo).word(cl::CL_IMAGE_ELEMENT_SIZE)?)?;
                let row_pitch = pitch(Param::input_row_pitch, Some(row_bytes))?;
                let shape = ask(Id::clGetMemObjectInfo).int(cl::CL_MEM_TYPE)? as u32;
                // An array of lines counts them in its second dimension, a slice apart.
                let row_pitch = match shape {
                    cl::CL_MEM_OBJECT_IMAGE1D_ARRAY => {
                        pitch(Param::input_slice_pitch, Some(row_pitch))?
                    }
                    _ => row_pitch,
                };
                let slice_pitch = pitch(Param::input_slice_pitch, rows.checked_mul(row_pitch))?;
                Some(Self {
                    start: call.named(Param::ptr),
                    row_bytes,
                    rows: (rows, row_pitch),
                    slices: (slices, slice_pitch),
                })
            }
            _ => {
                let copies = call.named(Param::flags) & cl::CL_MEM_COPY_HOST_PTR != 0;
                let start = call.named(match call.function.class {
                    Class::Create => copies.then_some(Param::host_ptr)?,
                    Class::Command(Work::Memcpy) => Param::src_ptr,
                    _ => Param::ptr,
                });
                Some(Self {
                    start,
                    row_bytes: call.named(Param::size),
                    rows: (1, 0),
                    slices: (1, 0),
                })
            }
        }
    }

    /// The bytes are read through the kernel: a pointer that a driver accepts may be a device's.
    pub fn hash(mut self) -> Option<u64> {
        if self.rows.1 == self.row_bytes {
            (self.row_bytes, self.rows.0) = (self.row_bytes.checked_mul(self.rows.0)?, 1);
        }
        let (mut hasher, mut buffer) = (Xxh3::new(), vec![0; self.row_bytes.min(PIECE) as usize]);
        for (slice, row) in
            (0..self.slices.0).flat_map(|slice| (0..self.rows.0).map(move |row| (slice, row)))
        {
            let offset =
                slice.wrapping_mul(self.slices.1).wrapping_add(row.wrapping_mul(self.rows.1));
            for done in (0..self.row_bytes).step_by(PIECE as usize) {
                let piece = &mut buffer[..(self.row_bytes - done).min(PIECE) as usize];
                memory::read_into(self.start.wrapping_add(offset).wrapping_add(done), piece)
                    .then_some(())?;
                hasher.update(piece);
            }
        }
        Some(hasher.digest())
    }
}
