//! What each argument of each kernel was last set to.

use crate::call::{Call, Given, HANDLE_BYTES, SetArgument};
use crate::{Argument, Model};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::{Class, Kind, Param};
use rustc_hash::FxHashMap;

/// A kernel argument as it was given. It is decoded only for a launch that is wanted.
#[derive(Clone, Default, BorshSerialize, BorshDeserialize)]
enum Kept {
    #[default]
    Unknown,
    Null,
    Local(u64),
    Pointer(u64),
    /// Bytes, and when they were set.
    Bytes(Vec<u8>, u64),
}

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct KernelArguments {
    /// By handle.
    kernels: FxHashMap<u64, Vec<Kept>>,
}

impl KernelArguments {
    #[inline(always)]
    pub fn apply(&mut self, call: &Call) {
        match call.known.class {
            _ if call.end_ns.is_none() || call.failed() => {}
            Class::SetArgument => self.set_argument(call),
            Class::Create => self.create(call),
            _ => {}
        }
    }

    fn set_argument(&mut self, call: &Call) {
        let Some(SetArgument { kernel, index, value }) = call.kernel_argument() else { return };
        let kept = self.kernels.entry(kernel).or_default();
        if kept.len() <= index {
            kept.resize(index + 1, Kept::Unknown);
        }
        kept[index] = match (value, &mut kept[index]) {
            (Given::Bytes(new), Kept::Bytes(bytes, set_ns)) => {
                *set_ns = call.raw.start_ns();
                return new.clone_into(bytes);
            }
            (Given::Bytes(bytes), _) => Kept::Bytes(bytes.into(), call.raw.start_ns()),
            (Given::Pointer(address), _) => Kept::Pointer(address),
            (Given::Null { size: HANDLE_BYTES }, _) => Kept::Null,
            (Given::Null { size }, _) => Kept::Local(size),
            (Given::Unknown, _) => Kept::Unknown,
        };
    }

    /// A new kernel may have the handle of an old one.
    fn create(&mut self, call: &Call) {
        call.each_made(|kind, handle| {
            if kind == Kind::Kernel {
                let source = call.word(Param::source_kernel).and_then(|id| self.kernels.get(&id));
                self.kernels.insert(handle, source.cloned().unwrap_or_default());
            }
        });
    }

    /// Those of the kernel that `call` launches.
    pub fn of(&self, model: &Model, call: &Call) -> Vec<Argument> {
        let decode = |kept: &Kept| match kept {
            Kept::Unknown => Argument::Unknown,
            Kept::Null => Argument::Null,
            Kept::Local(size) => Argument::Symbol(format!("{size} bytes of local memory")),
            Kept::Pointer(address) => Argument::of_address(model, *address),
            Kept::Bytes(bytes, set_ns) => Argument::of_bytes(model, bytes, *set_ns),
        };
        let kept = call.word(Param::kernel).and_then(|kernel| self.kernels.get(&kernel));
        kept.into_iter().flatten().map(decode).collect()
    }
}
