//! How a real function is called.

use clscope_api::{Class, Function, Id, MAX_PARAMS};
use seq_macro::seq;

pub type Args = [u64; MAX_PARAMS];

/// The function that a thread is calling on the next table, and for which loader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Calling(u32);

impl Calling {
    pub const NOTHING: Self = Self(u32::MAX);
    /// Marks a call that we make ourselves.
    const OWN: u32 = 1 << 31;
    /// Marks a function of a driver that the program can call with no loader.
    const OF_DRIVER: u32 = 1 << 30;
    /// Marks a function that was looked up by name. It may lead to the loader's own, and so back to us.
    const BY_NAME: u32 = 1 << 29;

    #[inline(always)]
    pub fn new(id: Id, loader_index: u16) -> Self {
        Self(u32::from(loader_index) << 16 | id as u32)
    }

    #[inline(always)]
    pub fn own(id: Id, loader_index: u16) -> Self {
        Self(Self::new(id, loader_index).0 | Self::OWN)
    }

    pub fn of_driver(self, is_so: bool) -> Self {
        Self(self.0 | if is_so { Self::OF_DRIVER } else { 0 })
    }

    pub fn by_name(self, is_so: bool) -> Self {
        Self(self.0 | if is_so { Self::BY_NAME } else { 0 })
    }

    #[inline(always)]
    pub fn loader_index(self) -> Option<u16> {
        (self != Self::NOTHING).then_some(((self.0 % Self::BY_NAME) >> 16) as u16)
    }

    /// Whether `inner` is this same call, passed on by a library that wraps another loader; or is a
    /// loader's call of its driver.
    #[inline(always)]
    pub fn is_forwarded_as(self, inner: Self) -> bool {
        let is_of_driver = inner.0 & Self::OF_DRIVER != 0;
        self != Self::NOTHING
            && (self.0 as u16 == inner.0 as u16 && self != inner
                || is_of_driver && self.loader_index() != inner.loader_index())
    }
}

/// How many arguments a wrapper passes on.
#[inline(always)]
pub const fn arity(function: &Function) -> usize {
    if matches!(function.class, Class::Opaque) { MAX_PARAMS } else { function.params.len() }
}

/// Calls `real`. Surplus arguments are harmless, as the caller removes them.
///
/// # Safety
/// `real` must be an OpenCL function, and the first `arity` of `args` valid for it.
#[inline(always)]
pub unsafe fn invoke(real: usize, arity: usize, args: &Args) -> u64 {
    macro_rules! with {
        ($count:literal) => {
            seq!(N in 0..$count {
                std::mem::transmute::<usize, unsafe extern "C-unwind" fn(#(u64,)*) -> u64>(real)(#(args[N],)*)
            })
        };
    }
    // SAFETY: the caller's contract.
    unsafe {
        match arity {
            0..=4 => with!(4),
            5..=6 => with!(6),
            7..=9 => with!(9),
            _ => with!(16),
        }
    }
}
