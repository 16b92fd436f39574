//! What the pipeline needs to know of the wrapper that calls it.

use crate::base::binding::{Bind, Binding};
use crate::base::calling::Args;
use clscope_api::Function;

/// Says which function is being called. Where the type alone does, each closure of the pipeline is
/// compiled for that function, and is small enough to inline.
pub trait Row: Copy {
    /// Wraps a function that the program has looked up by name.
    const BIND: Bind;

    fn function(self) -> &'static Function;

    /// Handles the call with the copy of the pipeline that all functions share.
    ///
    /// # Safety
    /// `args` must be what the program passed to the function that `binding` leads to.
    unsafe fn interpret(self, binding: &Binding, args: &Args) -> u64;
}
