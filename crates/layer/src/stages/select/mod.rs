//! The device-selection stage: the program finds one platform, with only the chosen device or its
//! parts, and takes each for a root device.

mod view;

pub use view::View;

use crate::base::call::{Call, PROPERTY_WORDS};
use crate::base::settings::Settings;
use crate::base::{lock, memory};
use clscope_api::cl::*;
use clscope_api::{Id, Kind, Meaning, Param, Scalar, meaning};

#[inline(always)]
fn is_selecting() -> bool {
    Settings::get().selection.is_some()
}

fn view_for(call: &Call) -> &'static View {
    let is_given_an_object = call.function.subject().is_some() && call.given[0] != 0;
    if is_given_an_object { View::for_objects(call.loader()) } else { View::of(call.loader()) }
}

#[inline(always)]
pub fn before(call: &mut Call) {
    use Id::*;
    let stage: fn(&mut Call, &View) = match call.function.acts_as {
        clGetPlatformIDs => list_platforms,
        clGetDeviceIDs => list_devices,
        clGetPlatformInfo | clUnloadPlatformCompiler | clGetExtensionFunctionAddressForPlatform => {
            default_platform
        }
        clCreateContextFromType => context_from_type,
        clGetContextInfo => context_devices,
        clGetDeviceInfo => as_root_if_asked_for_lineage,
        clRetainDevice | clReleaseDevice => as_root,
        _ => return,
    };
    if is_selecting() {
        call.aside(move |call| stage(call, view_for(call)));
    }
}

#[inline(always)]
pub fn after(call: &mut Call) {
    use Id::*;
    let stage: fn(&mut Call, &View) = match call.function.acts_as {
        clCreateContext => remember_context,
        clGetDeviceInfo | clGetProgramInfo | clGetCommandQueueInfo | clGetGLContextInfoKHR => {
            amend_answer
        }
        _ => return,
    };
    if call.succeeded() && is_selecting() {
        call.aside(move |call| stage(call, view_for(call)));
    }
}

/// Answers a function whose last arguments are a capacity, an array and a count.
fn answer_list(call: &mut Call, handles: &[u64], if_none: i32) {
    let last = call.function.params.len() - 1;
    let (capacity, array, count) =
        (call.arg(last - 2) as usize, call.driver_arg(last - 1), call.driver_arg(last));
    if array != 0 && capacity == 0 || array == 0 && count == 0 {
        return call.answer(CL_INVALID_VALUE, 0);
    }
    // SAFETY: the driver would write through the same pointers.
    unsafe {
        if array != 0 {
            (array as *mut u8)
                .copy_from_nonoverlapping(handles.as_ptr().cast(), 8 * handles.len().min(capacity));
        }
        if count != 0 {
            (count as *mut u32).write_unaligned(handles.len() as u32);
        }
    }
    call.answer(if handles.is_empty() { if_none } else { CL_SUCCESS }, 0);
}

fn list_platforms(call: &mut Call, view: &View) {
    answer_list(call, view.platform.as_slice(), CL_PLATFORM_NOT_FOUND_KHR);
}

fn list_devices(call: &mut Call, view: &View) {
    let ours = call.given[0] == 0 || view.platform == Some(call.given[0]);
    match view.of_type(call.named(Param::device_type)) {
        None => call.answer(CL_INVALID_DEVICE_TYPE, 0),
        Some(_) if !ours => call.answer(CL_INVALID_PLATFORM, 0),
        Some(devices) => answer_list(call, devices, CL_DEVICE_NOT_FOUND),
    }
}

fn default_platform(call: &mut Call, view: &View) {
    if call.given[0] == 0 {
        call.replace_arg(0, view.platform.unwrap_or(0));
    }
}

fn context_from_type(call: &mut Call, view: &View) {
    let devices = match view.of_type(call.named(Param::device_type)) {
        None => return call.answer(CL_INVALID_DEVICE_TYPE, 0),
        Some([]) => return call.answer(CL_DEVICE_NOT_FOUND, 0),
        Some(devices) => devices,
    };
    // Some loaders pick the platform by the properties alone, and would take their default.
    let mut properties = call.given[0];
    if let Some(mut list) =
        memory::read_properties(properties).filter(|list| list.len() < PROPERTY_WORDS)
    {
        for pair in
            list.chunks_exact_mut(2).filter(|pair| **pair == [CL_CONTEXT_PLATFORM.into(), 0])
        {
            pair[1] = view.platform.unwrap_or(0);
        }
        properties = call.copy_list(&list);
    }
    let mut status = CL_INVALID_OPERATION;
    let args = [
        properties,
        devices.len() as u64,
        devices.as_ptr() as u64,
        call.given[2],
        call.given[3],
        &raw mut status as u64,
    ];
    // SAFETY: the devices are live, and the other arguments are the program's.
    let context = unsafe { call.loader().call(Id::clCreateContext, &args) }.unwrap_or(0);
    lock(&view.contexts).insert(context, devices.into());
    call.answer(status, context);
}

fn remember_context(call: &mut Call, view: &View) {
    let mut devices =
        memory::read_words(call.named(Param::devices), call.named(Param::num_devices))
            .unwrap_or_default();
    let mut seen = std::collections::BTreeSet::new();
    devices.retain(|&device| seen.insert(device));
    lock(&view.contexts).insert(call.result, devices);
}

/// Some drivers answer with the parent of the sub-devices that a context was made with.
fn context_devices(call: &mut Call, view: &View) {
    let devices = lock(&view.contexts).get(&call.given[0]).cloned();
    match (devices.filter(|_| view.is_divided() && call.given[0] != 0), call.query_name()) {
        (Some(devices), CL_CONTEXT_DEVICES) => call.answer_query(&memory::bytes_of(&devices)),
        (Some(devices), CL_CONTEXT_NUM_DEVICES) => {
            call.answer_query(&(devices.len() as u32).to_ne_bytes())
        }
        _ => {}
    }
}

/// The real root answers for a part, so the part has whatever this driver's roots have.
fn as_root(call: &mut Call, view: &View) {
    if view.devices.contains(&call.given[0]) {
        call.replace_arg(0, view.root);
    }
}

fn as_root_if_asked_for_lineage(call: &mut Call, view: &View) {
    if let CL_DEVICE_PARENT_DEVICE
    | CL_DEVICE_PARTITION_TYPE
    | CL_DEVICE_REFERENCE_COUNT
    | CL_DEVICE_PARENT_DEVICE_EXT
    | CL_DEVICE_PARTITION_STYLE_EXT
    | CL_DEVICE_REFERENCE_COUNT_EXT = call.query_name()
    {
        as_root(call, view);
    }
}

fn amend_answer(call: &mut Call, view: &View) {
    let last = call.function.params.len() - 1;
    let (name, value) = (call.query_name(), call.driver_arg(last - 1));
    if !call.succeeded() || value == 0 {
        return;
    }
    // SAFETY: the query has succeeded, and its last parameter points to a size.
    let Some(size) = (unsafe { call.count_at(last as u8, 8) }) else { return };
    let amend = |amend: &dyn Fn(u64) -> u64| {
        for word in (0..size.min(call.driver_arg(last - 2)) / 8)
            .map(|index| (value + 8 * index) as *mut u64)
        {
            // SAFETY: the driver has just written there.
            unsafe { word.write_unaligned(amend(word.read_unaligned())) };
        }
    };
    let names_devices = matches!(
        meaning(name),
        Meaning::One(Scalar::Handle(Kind::Device)) | Meaning::Many(Scalar::Handle(Kind::Device))
    );
    match view.posed_type {
        Some(posed) if name == CL_DEVICE_TYPE => amend(&|_| posed),
        _ if names_devices || name == CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => {
            amend(&|device| if device == view.root { view.devices[0] } else { device });
        }
        _ => {}
    }
}
