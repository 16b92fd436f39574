//! What a parameter means, and so how far a pointer may be followed.

use crate::{Bits, coded};

coded! {
    /// A kind of OpenCL object. Traces store the discriminants.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
    #[repr(u8)]
    #[cfg_attr(feature = "borsh", derive(borsh::BorshSerialize, borsh::BorshDeserialize))]
    pub enum Kind {
        Platform,
        Device,
        Context,
        Queue,
        Memory,
        Sampler,
        Program,
        Kernel,
        Event,
        CommandBuffer,
        MutableCommand,
        Semaphore,
        Accelerator,
        File,
    }
}

/// One machine word, or one element of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Handle(Kind),
    U32,
    I32,
    U64,
    Bool,
    /// An error code.
    Status,
    /// A command's execution status, or an error code.
    Execution,
    /// A value of the registry's shared range of enumerators.
    Symbol,
    Flags(Bits),
    /// A `cl_image_format`: the channel order in the low half, the data type in the high half.
    ImageFormat,
    /// A pointer that is never followed: host memory, a callback, another API's object.
    Address,
}

impl Scalar {
    /// The size of the C type in bytes.
    #[inline(always)]
    pub const fn width(self) -> usize {
        use Scalar::*;
        match self {
            U32 | I32 | Bool | Status | Execution | Symbol => 4,
            Handle(_) | U64 | Flags(_) | ImageFormat | Address => 8,
        }
    }

    /// Clears the half of a register that a 32-bit argument leaves undefined.
    #[inline(always)]
    pub const fn defined_bits(self, word: u64) -> u64 {
        if self.width() == 4 { word as u32 as u64 } else { word }
    }
}

/// The length of an array. Each `u8` here and in [`Role`] is the position of another parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Len {
    Fixed(u8),
    Count(u8),
    /// The capacity, and the pointer through which the driver says how many there are.
    Filled(u8, u8),
}

/// What a parameter is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Value(Scalar),
    /// The flag that makes a command block its caller.
    Blocking,
    In(Scalar, Len),
    Out(Scalar, Len),
    /// Events to wait for, and their count.
    WaitList(u8),
    EventOut,
    StatusOut,
    /// Keys and values, up to a zero key.
    Properties,
    /// A `cl_image_desc`.
    ImageDescription,
    /// A fill colour: 16 bytes, or 4 for a depth image.
    Color,
    Text,
    /// Strings, and their count.
    Texts(u8),
    /// Bytes, and their size.
    Bytes(u8),
    /// A query's result: its capacity, and the pointer that receives its size.
    Answer(u8, u8),
    /// A program's source: the number of strings, and their lengths.
    Source(u8, u8),
    /// A program's intermediate language, and its size.
    Il(u8),
    /// A program's binaries: their number, and their sizes.
    Binaries(u8, u8),
}

impl Role {
    /// The type of a parameter that is passed by value.
    #[inline(always)]
    pub const fn by_value(self) -> Option<Scalar> {
        match self {
            Role::Value(scalar) => Some(scalar),
            Role::Blocking => Some(Scalar::Bool),
            _ => None,
        }
    }
}

/// The short names that rows of the table are written in.
pub(crate) mod vocabulary {
    use super::{Kind, Len, Scalar};
    pub(crate) use super::{Len::*, Role::*, Scalar::*};
    pub(crate) use crate::Bits;

    pub const ONE: Len = Fixed(1);
    pub const PLATFORM: Scalar = Handle(Kind::Platform);
    pub const DEVICE: Scalar = Handle(Kind::Device);
    pub const CONTEXT: Scalar = Handle(Kind::Context);
    pub const QUEUE: Scalar = Handle(Kind::Queue);
    pub const MEMORY: Scalar = Handle(Kind::Memory);
    pub const SAMPLER: Scalar = Handle(Kind::Sampler);
    pub const PROGRAM: Scalar = Handle(Kind::Program);
    pub const KERNEL: Scalar = Handle(Kind::Kernel);
    pub const EVENT: Scalar = Handle(Kind::Event);
    pub const COMMAND_BUFFER: Scalar = Handle(Kind::CommandBuffer);
    pub const MUTABLE_COMMAND: Scalar = Handle(Kind::MutableCommand);
    pub const SEMAPHORE: Scalar = Handle(Kind::Semaphore);
    pub const ACCELERATOR: Scalar = Handle(Kind::Accelerator);
    pub const FILE: Scalar = Handle(Kind::File);
}
