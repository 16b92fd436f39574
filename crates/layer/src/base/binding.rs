//! The real function that a wrapper stands for.

use super::calling::Calling;
use super::loader::Loader;
use clscope_api::Function;

/// Where a wrapper leads.
pub struct Binding {
    pub real: usize,
    pub loader: &'static Loader,
    pub calling: Calling,
}

/// Gives the address of a wrapper for a real function. `None` if there is no wrapper left.
pub type Bind = fn(&Function, usize, &'static Loader) -> Option<usize>;
