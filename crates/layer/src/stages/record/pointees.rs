//! What a call's pointers lead to.
//!
//! They are followed only after the call. If it succeeded, the driver has followed them too and
//! they are read in place. Otherwise any of them may be wild, and is read through the kernel.

use crate::base::call::Call;
use crate::base::memory;
use crate::base::process::Process;
use clscope_api::{Function, Len, MAX_PARAMS, Role, Scalar, cl, for_each_param};
use clscope_trace::write::Field;

/// The most that is read for a call that failed, whose counts may be wild too.
const MAX_AFTER_FAILURE: u64 = 4096;
const IMAGE_DESCRIPTION_WORDS: u64 = 9;

/// Whether all of the function's pointers lead to data of a known length, kept as it is.
#[inline(always)]
pub fn are_direct(function: &Function) -> bool {
    use Role::*;
    let mut direct = true;
    for_each_param!(function, |_position, role| {
        direct &= !matches!(
            role,
            Properties
                | ImageDescription
                | Color
                | Text
                | Texts(_)
                | Source(..)
                | Il(_)
                | Binaries(..)
        );
    });
    direct
}

/// How many bytes a pointer with a direct role leads to. Outputs need a call that succeeded.
#[inline(always)]
fn length(call: &Call, role: Role) -> Option<u64> {
    let filled = |count, width| {
        // SAFETY: the call has succeeded, and the role says how wide the number is.
        call.succeeded().then(|| unsafe { call.count_at(count, width) })?
    };
    match role {
        Role::In(scalar, len) | Role::Out(scalar, len) => {
            let count = match len {
                Len::Fixed(count) => count.into(),
                Len::Count(count) => call.arg(count),
                Len::Filled(capacity, count) => filled(count, 4)?.min(call.arg(capacity)),
            };
            count.checked_mul(scalar.width() as u64)
        }
        Role::WaitList(count) => Some(call.arg(count) * 8),
        Role::Bytes(size) => Some(call.arg(size)),
        Role::Answer(capacity, size) => Some(filled(size, 8)?.min(call.arg(capacity))),
        _ => None,
    }
}

#[inline(always)]
pub fn event_bytes(call: &Call) -> Option<[u8; 8]> {
    matches!(call.function.class, clscope_api::Class::Command(_))
        .then(|| call.event().map(u64::to_ne_bytes))?
}

/// # Safety
/// The call must have succeeded.
#[inline(always)]
pub unsafe fn direct<'a>(
    call: &Call,
    position: usize,
    role: Role,
    event: &'a Option<[u8; 8]>,
) -> Field<'a> {
    let address = call.given[position];
    match role {
        Role::Value(_) | Role::Blocking | Role::StatusOut => Field::Null,
        _ if address == 0 => Field::Null,
        Role::EventOut => event.as_ref().map_or(Field::Unknown, |event| Field::Data(event)),
        _ => match length(call, role) {
            // SAFETY: the driver has read or written these bytes.
            Some(len) => Field::Data(unsafe {
                std::slice::from_raw_parts(address as *const u8, len as usize)
            }),
            None => Field::Unknown,
        },
    }
}

/// Calls `write` with copies of all that can be read.
pub fn with_copies(call: &Call, write: impl FnOnce(&[Field; MAX_PARAMS])) {
    let mut copies = [const { None }; MAX_PARAMS];
    let mut fields = [Field::Null; MAX_PARAMS];
    for (position, (param, copy)) in call.function.params.iter().zip(&mut copies).enumerate() {
        // Where the user has overridden what is built, the trace has what the driver got.
        let overridable = matches!(param.role, Role::Text | Role::Source(..));
        let address = if overridable { call.driver_arg(position) } else { call.given[position] };
        if address != 0 && param.role.by_value().is_none() {
            *copy = read(call, address, param.role);
            fields[position] = copy.as_deref().map_or(Field::Unknown, Field::Data);
        }
    }
    write(&fields);
}

fn read(call: &Call, address: u64, role: Role) -> Option<Vec<u8>> {
    let succeeded = call.succeeded();
    // A driver that rejects a program's code has read it.
    let accepted = succeeded || call.status == cl::CL_INVALID_BINARY;
    let pointers = |count: u8| memory::read_words(address, call.arg(count));
    match role {
        Role::EventOut if succeeded => event_bytes(call).map(Vec::from),
        Role::Out(Scalar::Status, _) if accepted => {
            memory::read(address, length(call, role)? as usize)
        }
        Role::Out(..) | Role::Answer(..) if !succeeded => None,
        Role::Properties => memory::read_properties(address).map(|words| memory::bytes_of(&words)),
        Role::ImageDescription => {
            let mut words = memory::read_words(address, IMAGE_DESCRIPTION_WORDS)?;
            // Padding follows the image's type.
            words[0] = Scalar::Symbol.defined_bits(words[0]);
            Some(memory::bytes_of(&words))
        }
        Role::Color => memory::read(address, 16).or_else(|| memory::read(address, 4)),
        Role::Text => memory::read_text(address),
        Role::Texts(count) => {
            let texts: Option<Vec<_>> =
                pointers(count)?.into_iter().map(memory::read_text).collect();
            Some(texts?.join(&0))
        }
        Role::Source(count, lengths) if accepted => store([source(
            address,
            Scalar::U32.defined_bits(call.driver_arg(count as usize)),
            call.driver_arg(lengths as usize),
        )?]),
        Role::Il(size) if accepted => store([memory::read(address, call.arg(size) as usize)?]),
        Role::Binaries(count, lengths) if accepted => {
            let lengths = memory::read_words(call.arg(lengths), call.arg(count))?;
            let binaries = pointers(count)?.into_iter().zip(lengths);
            store(
                binaries
                    .map(|(binary, len)| memory::read(binary, len as usize))
                    .collect::<Option<Vec<_>>>()?,
            )
        }
        _ => {
            let len = length(call, role).filter(|&len| succeeded || len <= MAX_AFTER_FAILURE)?;
            memory::read(address, len as usize)
        }
    }
}

/// The source that the arguments of `clCreateProgramWithSource` make up.
pub fn source(strings: u64, count: u64, lengths: u64) -> Option<Vec<u8>> {
    let strings = memory::read_words(strings, count)?;
    let lengths =
        if lengths == 0 { vec![0; strings.len()] } else { memory::read_words(lengths, count)? };
    let piece = |(string, len)| {
        if len == 0 { memory::read_text(string) } else { memory::read(string, len as usize) }
    };
    Some(strings.into_iter().zip(lengths).map(piece).collect::<Option<Vec<_>>>()?.concat())
}

/// Stores blobs in the trace, and gives the array that names them.
fn store(blobs: impl IntoIterator<Item = Vec<u8>>) -> Option<Vec<u8>> {
    let (process, began) = (Process::started()?, clscope_sys::clock::monotonic_ns());
    let words: Vec<_> =
        blobs.into_iter().flat_map(|blob| process.recorder.store_blob(blob).to_words()).collect();
    process.charge_since(began);
    Some(memory::bytes_of(&words))
}
