//! PTX as a syntax tree, and the two ways in which clscope rewrites it.

pub mod cuda;
mod group_size;
mod lexer;
mod parser;
mod places;
mod print;
mod syntax;
#[cfg(test)]
mod tests;

pub use group_size::group_size_probe;
pub use places::Place;
pub use syntax::Module;

/// Why PTX cannot be read or rewritten, as the end of a sentence about its kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub String);
