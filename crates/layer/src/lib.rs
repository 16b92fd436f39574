//! All of clscope that runs inside the profiled process.
//!
//! A loader's calls arrive at an `entry`, and `call` takes each through the stages.
//!
//! Internal to clscope; nothing here is a stable interface.

#![allow(unsafe_code)]

#[doc(hidden)]
pub mod attach;
mod call;
mod entry;
mod extension;
mod guard;
mod handle_map;
mod loader;
mod memory;
mod process;
mod record;
pub mod settings;
mod stacks;
mod thread;
mod timing;

/// Defines the layer's exports, in the `cdylib` that wraps this crate.
#[macro_export]
macro_rules! export {
    ($($name:ident => $module:ident::$function:ident($($arg:ident),*) -> $result:ty;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($arg: usize),*) -> $result {
            // SAFETY: the caller keeps the contract of the exported function.
            unsafe { $crate::$module::$function($(core::mem::transmute_copy(&$arg)),*) as $result }
        }
    )+};
    () => {
        $crate::export! {
            clGetLayerInfo => attach::layer_info(name, size, value, size_out) -> i32;
            clInitLayer => attach::init_layer(entries, next, entries_out, table_out) -> i32;
            clInitLayerWithProperties => attach::init_layer(entries, next, entries_out, table_out) -> i32;
            clscope_adopt => attach::adopt(lookup, loader) -> usize;
            clscope_wrap => attach::wrap(token, name, real) -> usize;
        }
    };
}
