//! All of clscope that runs inside the profiled process.
//!
//! It has four levels, and each imports only from those below it:
//!
//! - `entry`: what the program, its loader and the preload library call.
//! - `pipeline`: takes one call through the stages, to the driver and back.
//! - `stages`: what is done with a call. Each stage keeps its own state.
//! - `base`: the call, the loader, the thread and the process. It knows no stage.
//!
//! Internal to clscope; nothing here is a stable interface.

#![cfg(feature = "code")]
#![allow(unsafe_code)]

mod base;
mod entry;
mod pipeline;
mod stages;

#[doc(hidden)]
pub use entry::{attach, markers};

/// Defines the layer's exports, in the `cdylib` that wraps this crate.
#[macro_export]
macro_rules! export {
    ($($name:ident => $($path:ident)::+($($arg:ident),*) -> $result:ty;)+) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe)]
        unsafe extern "C" fn $name($($arg: usize),*) -> $result {
            $crate::attach::prepare();
            // SAFETY: the caller keeps the contract of the exported function.
            unsafe { $crate::$($path)::+($(core::mem::transmute_copy(&$arg)),*) as $result }
        }
    )+};
    () => {
        #[global_allocator]
        static HEAP: $crate::attach::Heap = $crate::attach::Heap;

        $crate::export! {
            clGetLayerInfo => attach::layer_info(name, size, value, size_out) -> i32;
            clInitLayer => attach::init_layer(entries, next, entries_out, table_out) -> i32;
            clInitLayerWithProperties => attach::init_layer(entries, next, entries_out, table_out) -> i32;
            clscope_adopt => attach::adopt(lookup, loader) -> usize;
            clscope_cover => attach::cover(token) -> ();
            clscope_is_in_call => attach::is_in_call() -> bool;
            clscope_logger => markers::activity_logger::serve(call, argument) -> i32;
            InitializeInjectionNvtx2 => markers::nvtx::inject(export_table) -> i32;
            clscope_wrap => attach::wrap(token, name, real) -> usize;
        }
    };
}
