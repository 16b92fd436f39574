//! What a call does with objects and memory, whichever function of its class it is.

use super::{Call, words};
use crate::Direction;
use clscope_api::{Class, Kind, Param, Returns, Role, Scalar, Work};
use clscope_trace::read::Value;

/// Above any driver's limit, so that a damaged index allocates nothing.
const MAX_ARGUMENTS: u64 = 4096;

/// A null buffer is set with this size, and so looks like this much local memory.
pub const HANDLE_BYTES: u64 = 8;

pub struct SetArgument<'a> {
    /// The handle.
    pub kernel: u64,
    pub index: usize,
    pub value: Given<'a>,
}

#[derive(Clone, Copy)]
pub enum Given<'a> {
    Bytes(&'a [u8]),
    /// Into shared or unified memory.
    Pointer(u64),
    /// Local memory, or perhaps a null buffer.
    Null {
        size: u64,
    },
    Unknown,
}

impl<'a> Call<'a> {
    /// Gives `visit` each object that the program passed.
    #[inline]
    pub fn each_given(&self, mut visit: impl FnMut(Kind, u64)) {
        for &(position, kind) in &self.known.given {
            match self.raw.value(position) {
                Value::Word(handle) => visit(kind, handle),
                list => words(list).iter().for_each(|&handle| visit(kind, handle)),
            }
        }
    }

    /// Gives `visit` each object that the call made, or that a query lists.
    #[inline]
    pub fn each_made(&self, mut visit: impl FnMut(Kind, u64)) {
        if self.end_ns.is_none() {
            return;
        }
        // A link that fails can still make a program, to hold the log.
        if let Returns::Value(Scalar::Handle(kind)) = self.returns()
            && self.raw.result() != 0
        {
            visit(kind, self.raw.result());
        }
        if self.failed() {
            return;
        }
        for (position, param) in self.known.params().iter().enumerate() {
            let kind = match param.role {
                Role::EventOut => Kind::Event,
                Role::Out(Scalar::Handle(kind), _) => kind,
                _ => continue,
            };
            words(self.raw.value(position)).iter().for_each(|&handle| visit(kind, handle));
        }
    }

    /// The addresses of the shared or unified memory that it frees, if it succeeds.
    pub fn freed(&self) -> impl Iterator<Item = u64> + use<'a> {
        let (one, many) = match self.known.class {
            Class::Free => (self.word(Param::svm_pointer).or(self.word(Param::ptr)), &[][..]),
            // With a callback, the program frees the memory itself.
            Class::Command(Work::Free) if self.word(Param::pfn_free_func) == Some(0) => {
                (None, self.words(Param::svm_pointers))
            }
            _ => (None, &[][..]),
        };
        one.into_iter().chain(many.iter().copied())
    }

    /// The argument of a kernel that it sets. Every such function starts with the kernel and the
    /// index, and ends with the value.
    #[inline]
    pub fn kernel_argument(&self) -> Option<SetArgument<'a>> {
        if self.known.class != Class::SetArgument {
            return None;
        }
        let (Value::Word(kernel), Value::Word(index @ ..MAX_ARGUMENTS)) =
            (self.raw.value(0), self.raw.value(1))
        else {
            return None;
        };
        let value = match (self.raw.value(2), self.known.params().len()) {
            (Value::Word(address), 3) => Given::Pointer(address),
            (Value::Word(size), 4) => match self.raw.value(3) {
                Value::Bytes(bytes) => Given::Bytes(bytes),
                Value::Null => Given::Null { size },
                _ => Given::Unknown,
            },
            _ => Given::Unknown,
        };
        Some(SetArgument { kernel, index: index as usize, value })
    }

    /// Whether it asks for a program's binaries. A driver may compile them only then.
    #[inline]
    pub fn asks_for_binaries(&self) -> bool {
        use clscope_api::cl::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES};
        self.id() == Some(clscope_api::Id::clGetProgramInfo)
            && matches!(
                self.word(Param::param_name).map(|it| it as u32),
                Some(CL_PROGRAM_BINARIES | CL_PROGRAM_BINARY_SIZES)
            )
    }

    pub fn compiles(&self) -> bool {
        self.known.class == clscope_api::Class::Build || self.asks_for_binaries()
    }

    /// The memory object whose bytes a new image is laid over.
    pub fn image_base(&self) -> Option<u64> {
        const MEM_OBJECT: usize = 8;
        self.words(Param::image_desc).get(MEM_OBJECT).copied().filter(|&base| base != 0)
    }

    /// The host's end of a copy that goes in `direction`.
    pub fn host_address(&self, direction: Direction) -> Option<u64> {
        let side = match direction {
            Direction::HostToDevice => Param::src_ptr,
            Direction::DeviceToHost => Param::dst_ptr,
            Direction::DeviceToDevice => return None,
        };
        self.word(Param::ptr).or(self.word(side))
    }
}
