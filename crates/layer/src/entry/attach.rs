//! The two ways in: the preload library hands over a loader, or a loader initialises the layer.

use super::wrappers;
use crate::base::call::write_answer;
use crate::base::guard::guarded;
use crate::base::loader::Loader;
use crate::base::process::HOOKS;
use crate::base::{features, memory, settings, thread};
use crate::pipeline;
use clscope_api::{DISPATCH_ENTRIES, FUNCTIONS, Function, cl};
use clscope_preload::{DRIVER_ENTRY, Lookup};
use clscope_sys::sanitizers;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::Once;

/// The layer has a heap of its own. In the program's heap, a leak checker would either report our
/// tables or follow the handles in them, and so miss the objects that the program leaks.
pub use dlmalloc::GlobalDlmalloc as Heap;

/// Comes first in every exported function.
pub fn prepare() {
    static FORK_HANDLERS: Once = Once::new();
    sanitizers::detect();
    // SAFETY: nothing has been allocated yet, and the layer is never unloaded.
    FORK_HANDLERS.call_once(|| unsafe { dlmalloc::enable_alloc_after_fork() });
    if sanitizers::are_present() {
        features::SANITIZER.turn_on();
    }
    HOOKS.get_or_init(|| pipeline::HOOKS);
}

/// `clGetLayerInfo`.
///
/// # Safety
/// The pointers are null or valid, as for any query.
pub unsafe fn layer_info(name: u32, size: usize, value: *mut u8, size_out: *mut usize) -> i32 {
    let answer: &[u8] = match name {
        cl::CL_LAYER_API_VERSION => &100u32.to_ne_bytes(),
        cl::CL_LAYER_NAME => b"clscope\0",
        _ => return cl::CL_INVALID_VALUE,
    };
    // SAFETY: the caller's contract.
    unsafe { write_answer(answer, size as u64, value as u64, size_out as u64) }
}

/// `clInitLayer` and `clInitLayerWithProperties`, for which no property is defined. Every loader
/// in a process calls it, and gets a table of its own unless its symbols already lead to us.
///
/// # Safety
/// `next` has `entries` function pointers, and the others are valid for writes.
pub unsafe fn init_layer(
    entries: u32,
    next: *const usize,
    entries_out: *mut u32,
    table_out: *mut *const usize,
) -> i32 {
    // SAFETY: the caller's contract.
    let next = unsafe { std::slice::from_raw_parts(next, DISPATCH_ENTRIES.min(entries as usize)) };
    let table = guarded(|| {
        mend_layer_list();
        // Another copy of clscope, from an outer run, is the one that was not asked for.
        if !settings::is_for_this_library() {
            return None;
        }
        // A loader starts its layers inside one of its calls.
        let caller = thread::local().calling.get().loader_index().and_then(Loader::at);
        if caller.is_some_and(Loader::is_covered) {
            return None;
        }
        let loader = Loader::adopt(next, false);
        let wrapper = |(function, &real)| wrappers::bind(function, real, loader).unwrap_or(0);
        Some(FUNCTIONS.iter().zip(next).map(wrapper).collect::<Vec<_>>().leak())
    });
    let Some(table) = table.flatten() else { return cl::CL_INVALID_OPERATION };
    // SAFETY: the caller's contract.
    unsafe {
        entries_out.write(table.len() as u32);
        table_out.write(table.as_ptr());
    }
    cl::CL_SUCCESS
}

/// ocl-icd cuts `OPENCL_LAYERS` in place at each `:`, which hides all layers but the first from
/// other loaders and from children. It has read up to this layer, so those cuts can be undone.
fn mend_layer_list() {
    let Some(whole) = settings::variable(settings::LAYER_LIST) else { return };
    let list = clscope_sys::process::address_of_variable(c"OPENCL_LAYERS");
    let cut: Vec<u8> =
        whole.iter().map(|&byte| if byte == b':' { 0 } else { byte }).chain([0]).collect();
    if whole.contains(&b':') && memory::read(list, cut.len()) == Some(cut) {
        // SAFETY: the loader has just written to these bytes.
        unsafe { (list as *mut u8).copy_from_nonoverlapping(whole.as_ptr(), whole.len()) };
    }
}

/// [`clscope_preload::Adopt`].
///
/// # Safety
/// `lookup` can be called with `loader`.
pub unsafe fn adopt(lookup: Lookup, loader: *const c_void) -> *const c_void {
    // SAFETY: the caller's contract.
    let is_driver = unsafe { lookup(loader, DRIVER_ENTRY.as_ptr()) } != 0;
    let address = |function: &Function| {
        // SAFETY: the caller's contract.
        CString::new(function.name).map_or(0, |name| unsafe { lookup(loader, name.as_ptr()) })
    };
    let adopted = guarded(|| {
        Loader::adopt(&Vec::from_iter(FUNCTIONS[..DISPATCH_ENTRIES].iter().map(address)), is_driver)
    });
    adopted.map_or(std::ptr::null(), |loader| std::ptr::from_ref(loader).cast())
}

/// [`clscope_preload::IsInCall`].
pub fn is_in_call() -> bool {
    thread::local().calling.get().loader_index().is_some()
}

/// [`clscope_preload::Cover`].
///
/// # Safety
/// `token` is from [`adopt`].
pub unsafe fn cover(token: *const c_void) {
    // SAFETY: the caller's contract.
    unsafe { token.cast::<Loader>().as_ref() }.into_iter().for_each(Loader::cover);
}

/// [`clscope_preload::Wrap`].
///
/// # Safety
/// `token` is from [`adopt`], and `name` is a C string.
pub unsafe fn wrap(token: *const c_void, name: *const c_char, real: usize) -> usize {
    // SAFETY: the caller's contract.
    let (loader, name) = unsafe { (token.cast::<Loader>().as_ref(), CStr::from_ptr(name)) };
    guarded(|| wrappers::bind(Function::find(name.to_str().ok()?, |_| None)?, real, loader?))
        .flatten()
        .unwrap_or(0)
}
