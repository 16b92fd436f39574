//! `--hash-transfers`: a hash of the bytes that a write or a new buffer takes from the host.

use crate::base::call::Call;
use crate::base::process::Process;
use crate::base::thread::ThreadLane;
use crate::base::{features, memory};
use clscope_api::{Class, Function, Id, Param, Work, cl};
use clscope_sys::clock::monotonic_ns;
use clscope_trace::NoteKind;
use xxhash_rust::xxh3::Xxh3;

/// Small enough to stay in the cache between its copy and its hash.
const PIECE: u64 = 128 << 10;

#[inline(always)]
pub fn are_wanted(function: &Function) -> bool {
    use Id::*;
    let makes_buffer = matches!(function.acts_as, clCreateBuffer | clCreateBufferWithProperties);
    (makes_buffer || matches!(function.class, Class::Command(Work::Write | Work::Memcpy)))
        && features::HASH_TRANSFERS.is_on()
}

/// Notes the hash for a call whose exit is still to be written.
pub fn note(lane: ThreadLane, call: &Call) {
    let began = monotonic_ns();
    if let Some(hash) = call.succeeded().then(|| Source::of(call)?.hash()).flatten() {
        lane.annotate(NoteKind::TransferHash, &[hash], &[]);
    }
    Process::started().inspect(|process| process.charge_since(began));
}

/// Slices of rows in the program's memory.
struct Source {
    start: u64,
    row_bytes: u64,
    /// How many there are, and the bytes from one to the next.
    rows: (u64, u64),
    slices: (u64, u64),
}

impl Source {
    fn of(call: &Call) -> Option<Self> {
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
    fn hash(mut self) -> Option<u64> {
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
