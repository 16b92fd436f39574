//! Wraps the pointers that programs look up by name, which would bypass the layer.

use crate::base::binding::Bind;
use crate::base::call::Call;
use crate::base::loader::{self, Loader};
use crate::base::memory;
use crate::stages::untraced;
use clscope_api::{Function, Id, Param, Version, cl};

#[inline(always)]
pub fn wrap_result(call: &mut Call, bind: Bind) {
    if let Id::clGetExtensionFunctionAddress | Id::clGetExtensionFunctionAddressForPlatform =
        call.function.id
        && call.result != 0
    {
        call.aside(|call| wrap(call, bind));
    }
}

fn wrap(call: &mut Call, bind: Bind) {
    let Some(name) = memory::read_text(call.named(Param::func_name)) else { return };
    let (loader, real) = (call.loader(), call.result as usize);
    let platform =
        call.function.position(Param::platform).map_or(0, |position| call.driver_arg(position));
    let function = Function::find(&String::from_utf8_lossy(&name), |extension| {
        version(loader, platform, extension)
    });
    match function.and_then(|function| bind(function, real, loader)) {
        Some(wrapper) => call.result = wrapper as u64,
        None => call.result = untraced::watch(real, name) as u64,
    }
}

/// The version of `extension` on the platform's devices.
fn version(loader: &Loader, platform: u64, extension: &str) -> Option<Version> {
    /// A `cl_name_version`.
    const ENTRY_LEN: usize = 4 + 64;
    if platform == 0 {
        return None;
    }
    // SAFETY: the driver has just accepted the platform, and root devices live as long as it.
    let devices =
        unsafe { loader::list(loader, Id::clGetDeviceIDs, &[platform, cl::CL_DEVICE_TYPE_ALL]) }
            .ok()?;
    devices.chunks(1).find_map(|device| {
        // SAFETY: as above.
        let device = unsafe { loader.query(Id::clGetDeviceInfo, device) };
        let listed = device.has_version(cl::CL_DEVICE_VERSION, 3, 0)
            || device.text(cl::CL_DEVICE_EXTENSIONS)?.contains("cl_khr_extended_versioning");
        let entries = listed.then(|| device.bytes(cl::CL_DEVICE_EXTENSIONS_WITH_VERSION))??;
        entries.as_chunks::<ENTRY_LEN>().0.iter().find_map(|entry| {
            let (version, name) = entry.split_first_chunk()?;
            let found = name.split(|&byte| byte == 0).next() == Some(extension.as_bytes());
            found.then(|| Version(u32::from_ne_bytes(*version)))
        })
    })
}
