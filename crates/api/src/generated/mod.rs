//! Facts from the Khronos registry.

#[rustfmt::skip]
#[allow(non_upper_case_globals)]
pub mod constants;
#[rustfmt::skip]
pub mod names;
