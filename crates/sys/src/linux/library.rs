//! The dynamic linker. No function here leaves an error for the program's `dlerror` to find.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::path::PathBuf;

/// The variable that lists the libraries to load into every program, and the bytes that separate them.
pub const PRELOAD_VARIABLE: (&str, &[u8]) = ("LD_PRELOAD", b": ");

/// The library that holds `address`, by the name that it was loaded with.
pub fn holding(address: usize) -> Option<PathBuf> {
    let mut info = MaybeUninit::uninit();
    // SAFETY: on success `dladdr` fills `info`, whose file name is a C string.
    let name = unsafe {
        (libc::dladdr(address as _, info.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(info.assume_init().dli_fname))
    };
    Some(super::os_string(name?.to_bytes()).into())
}

/// Where symbols are looked up.
#[derive(Clone, Copy)]
pub struct Symbols(*mut c_void);

impl Symbols {
    pub const GLOBAL: Self = Self(libc::RTLD_DEFAULT);

    /// Those of a library that is already loaded. It then stays loaded for good.
    pub fn pin(library: &std::path::Path) -> Option<Self> {
        let name = std::ffi::CString::new(library.as_os_str().as_encoded_bytes()).ok()?;
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        // SAFETY: with `RTLD_NOLOAD` no code runs.
        found(unsafe { libc::dlopen(name.as_ptr(), flags) }).map(Self)
    }

    pub fn address(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle is the default, or that of a library which stays loaded.
        found(unsafe { libc::dlsym(self.0, name.as_ptr()) }).map(|address| address as usize)
    }
}

fn found(result: *mut c_void) -> Option<*mut c_void> {
    if result.is_null() {
        // SAFETY: this call is always sound.
        unsafe { libc::dlerror() };
    }
    Some(result).filter(|result| !result.is_null())
}
