//! The functions that programs call in place of the real ones.
//!
//! Every OpenCL parameter is an integer or a pointer, which on Linux for x86-64 and AArch64 takes
//! one register or one 8-byte stack slot. So a wrapper needs only its function's arity. Each
//! function has several wrappers, since the real one differs between loaders and platforms.

use crate::base::binding::{Bind, Binding};
use crate::base::calling::{Args, arity};
use crate::base::loader::Loader;
use crate::pipeline::{self, Row, quick};
use clscope_api::{Class, FUNCTIONS, Function, Id, MAX_PARAMS, Parameter, Role};
use seq_macro::seq;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering::*};

/// How many real functions of one name a process can have at a time.
const SLOTS: usize = 8;
const ROWS: usize = FUNCTIONS.len();

static BINDINGS: [[AtomicPtr<Binding>; SLOTS]; ROWS] =
    [const { [const { AtomicPtr::new(null_mut()) }; _] }; _];

/// The address of a wrapper for `real`. `None` if there is no such function or no wrapper left.
pub fn bind(function: &Function, real: usize, loader: &'static Loader) -> Option<usize> {
    if real == 0 {
        return None;
    }
    let row = function.id as usize;
    let wrappers = WRAPPERS[row].map(|wrapper| wrapper as usize);
    if wrappers.contains(&real) {
        return Some(real);
    }
    // Slots fill in order, so every binding has been looked at before a free slot is taken.
    for reclaim in [false, true] {
        for (slot, wrapper) in BINDINGS[row].iter().zip(wrappers) {
            let seen = slot.load(Acquire);
            // SAFETY: bindings are leaked.
            match unsafe { seen.as_ref() } {
                Some(bound) if bound.real == real && std::ptr::eq(bound.loader, loader) => {
                    return Some(wrapper);
                }
                Some(bound) if !(reclaim && bound.loader.is_closed()) => {}
                _ => {
                    let calling = loader.calling(function.id, real);
                    let binding = Box::into_raw(Box::new(Binding { real, loader, calling }));
                    if slot.compare_exchange(seen, binding, AcqRel, Acquire).is_ok() {
                        return Some(wrapper);
                    }
                }
            }
        }
    }
    None
}

/// The functions that programs call millions of times. Each gets code of its own, with the walk
/// over its parameters folded away; all others share one copy that interprets their rows.
const fn is_hot(id: Id) -> bool {
    use Id::*;
    matches!(
        id,
        clSetKernelArg
            | clSetKernelArgSVMPointer
            | clSetKernelArgMemPointerINTEL
            | clEnqueueNDRangeKernel
            | clRetainEvent
            | clReleaseEvent
            | clGetEventInfo
            | clGetEventProfilingInfo
    )
}

impl Row for &'static Function {
    const BIND: Bind = bind;

    #[inline(always)]
    fn function(self) -> Self {
        self
    }

    unsafe fn interpret(self, binding: &Binding, args: &Args) -> u64 {
        // SAFETY: the caller's contract.
        unsafe { interpreted(self.id as usize, binding, args) }
    }
}

#[derive(Clone, Copy)]
struct Hot<const ROW: usize>;

/// A copy of the row, since the optimiser does not look into another crate's static.
impl<const ROW: usize> Hot<ROW> {
    const PARAMS: &[Parameter; MAX_PARAMS] = &{
        let given = FUNCTIONS[ROW].params;
        let mut params =
            [Parameter { name: clscope_api::Param::event, role: Role::Blocking }; MAX_PARAMS];
        params.split_at_mut(given.len()).0.copy_from_slice(given);
        params
    };
    const FUNCTION: &Function = &Function {
        params: Self::PARAMS.split_at(FUNCTIONS[ROW].params.len()).0,
        ..FUNCTIONS[ROW]
    };
}

impl<const ROW: usize> Row for Hot<ROW> {
    const BIND: Bind = bind;

    #[inline(always)]
    unsafe fn interpret(self, binding: &Binding, args: &Args) -> u64 {
        // SAFETY: the caller's contract.
        unsafe { interpreted(ROW, binding, args) }
    }

    #[inline(always)]
    fn function(self) -> &'static Function {
        Self::FUNCTION
    }
}

#[inline(never)]
unsafe fn interpreted(row: usize, binding: &Binding, args: &Args) -> u64 {
    // SAFETY: the caller's contract.
    unsafe { pipeline::handle(&FUNCTIONS[row], binding, args) }
}

/// Defines `wrapper`, which picks by arity. Arguments in registers can be read whether or not the
/// caller set them, so short functions share one shape; those on the stack must match exactly.
macro_rules! wrappers {
    ($($name:ident $count:literal)*) => {
        $(seq!(N in 0..$count {
            unsafe extern "C-unwind" fn $name<const ROW: usize, const SLOT: usize>(#(a~N: u64,)*) -> u64 {
                /// One copy for all slots, with the arguments still in their registers.
                #[inline(never)]
                #[allow(clippy::too_many_arguments)]
                unsafe fn shared<const ROW: usize>(#(a~N: u64,)* binding: &Binding) -> u64 {
                    let mut args = [0; MAX_PARAMS];
                    #(args[N] = a~N;)*
                    // SAFETY: the program has called an OpenCL function with these arguments.
                    unsafe {
                        if const { is_hot(FUNCTIONS[ROW].id) && matches!(FUNCTIONS[ROW].class, Class::SetArgument) } {
                            quick::set_argument(Hot::<ROW>, binding, [args[0], args[1], args[2], args[3]])
                        } else if const { is_hot(FUNCTIONS[ROW].id) } {
                            pipeline::handle(Hot::<ROW>, binding, &args)
                        } else {
                            interpreted(ROW, binding, &args)
                        }
                    }
                }
                // SAFETY: a wrapper is handed out only once its slot is bound.
                unsafe { shared::<ROW>(#(a~N,)* &*BINDINGS[ROW][SLOT].load(Acquire)) }
            }
        });)*

        const fn wrapper<const ROW: usize, const SLOT: usize>() -> *const () {
            let arity = arity(&FUNCTIONS[ROW]);
            $(if arity <= $count { return $name::<ROW, SLOT> as *const () })*
            panic!("a function has more than MAX_PARAMS parameters")
        }
    };
}

wrappers!(of4 4 of6 6 of7 7 of8 8 of9 9 of10 10 of11 11 of12 12 of13 13 of14 14 of15 15 of16 16);

const fn row<const ROW: usize>() -> [*const (); SLOTS] {
    seq!(SLOT in 0..8 { [#(wrapper::<ROW, SLOT>(),)*] })
}

/// Rows past the table's end repeat its last, which adds no code.
const fn within(row: usize) -> usize {
    if row < ROWS { row } else { ROWS - 1 }
}

struct Wrappers([[*const (); SLOTS]; 384]);

// SAFETY: the pointers are to functions.
unsafe impl Sync for Wrappers {}

impl std::ops::Index<usize> for Wrappers {
    type Output = [*const (); SLOTS];

    fn index(&self, row: usize) -> &Self::Output {
        const { assert!(ROWS <= 384) };
        &self.0[row]
    }
}

static WRAPPERS: Wrappers = Wrappers(seq!(ROW in 0..384 { [#(row::<{ within(ROW) }>(),)*] }));
