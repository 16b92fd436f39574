//! All of clscope that runs inside the profiled process.
//!
//! A loader's calls arrive at an `entry`, and `call` takes each through the stages.
//!
//! Internal to clscope; nothing here is a stable interface.

#![allow(unsafe_code)]

#[doc(hidden)]
pub mod attach;
mod call;
mod capture;
mod entry;
mod extension;
mod guard;
mod handle_map;
mod loader;
#[doc(hidden)]
pub mod markers;
mod memory;
mod overrides;
mod process;
mod quick;
mod record;
mod scope;
mod select;
pub mod settings;
mod stacks;
mod thread;
mod timing;
mod untraced;

pub use select::Partition;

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
            clscope_logger => markers::activity_logger::serve(call, argument) -> i32;
            InitializeInjectionNvtx2 => markers::nvtx::inject(export_table) -> i32;
            clscope_wrap => attach::wrap(token, name, real) -> usize;
        }
    };
}
