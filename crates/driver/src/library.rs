//! The loader, and calls by their row in the API table.

use clscope_api::{Id, cl, status_name};
use std::ffi::CString;
use std::path::{Path, PathBuf};

const LOADER: &str = "libOpenCL.so.1";
const MAX_ARGS: usize = 11;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no OpenCL loader ({LOADER}); install one, such as Debian's ocl-icd-libopencl1"
    )]
    NoLoader(#[source] libloading::Error),
    #[error("cannot load {}: {}", .0.display(), .1)]
    NoDriver(PathBuf, libloading::Error),
    #[error("{} failed with {}", .0.function().name, status_name(*.1).map_or_else(|| .1.to_string(), String::from))]
    Call(Id, i32),
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Library(libloading::Library);

impl Library {
    /// Opens the loader for good: drivers do not survive being unloaded.
    pub fn open() -> Result<&'static Self> {
        Self::load(LOADER.as_ref()).map_err(Error::NoLoader)
    }

    /// Opens a driver that exports OpenCL's functions itself, in place of the loader.
    pub fn open_driver(path: &Path) -> Result<&'static Self> {
        Self::load(path).map_err(|error| Error::NoDriver(path.into(), error))
    }

    fn load(path: &Path) -> std::result::Result<&'static Self, libloading::Error> {
        // SAFETY: the library implements OpenCL.
        Ok(Box::leak(Box::new(Self(unsafe { libloading::Library::new(path) }?))))
    }

    /// Calls a function that the loader exports.
    pub(crate) unsafe fn call(&self, id: Id, args: &[u64]) -> Result<u64> {
        // SAFETY: only the symbol's address is taken.
        let address = unsafe { self.0.get::<usize>(id.function().name) }.map_or(0, |found| *found);
        // SAFETY: the caller vouches for the arguments.
        unsafe { call_at(address, id, args) }
    }

    /// Calls a function of one of the platform's extensions.
    pub(crate) unsafe fn call_extension(&self, platform: u64, id: Id, args: &[u64]) -> Result<u64> {
        let name = CString::new(id.function().name).unwrap_or_default();
        let lookup = [platform, name.as_ptr() as u64];
        // SAFETY: the caller vouches for the platform and the arguments.
        unsafe {
            call_at(
                self.call(Id::clGetExtensionFunctionAddressForPlatform, &lookup)? as _,
                id,
                args,
            )
        }
    }

    /// Calls a function that returns a status.
    ///
    /// # Safety
    /// The arguments must be valid for it, here and in the methods below.
    pub(crate) unsafe fn run(&self, id: Id, args: &[u64]) -> Result<()> {
        // SAFETY: the caller's contract.
        check(id, unsafe { self.call(id, args) }? as i32)
    }

    /// Calls a constructor, without its last argument.
    pub(crate) unsafe fn create(&self, id: Id, args: &[u64]) -> Result<u64> {
        let mut status = 0;
        // SAFETY: the caller's contract; `status` is valid for the write.
        let handle = unsafe { self.call(id, &[args, &[&raw mut status as u64]].concat()) }?;
        check(id, status).map(|()| handle)
    }

    /// Calls a function that fills an array, without its last three arguments: once for the
    /// length, and once for the elements.
    pub(crate) unsafe fn fill<T: Clone + Default>(&self, id: Id, args: &[u64]) -> Result<Vec<T>> {
        // Both targets are little-endian, so this serves for a 32-bit count too.
        let mut len = 0u64;
        // SAFETY: the caller's contract; the array has the length that is passed.
        unsafe {
            self.run(id, &[args, &[0, 0, &raw mut len as u64]].concat())?;
            let mut items = vec![T::default(); len as usize];
            if len > 0 {
                self.run(id, &[args, &[len, items.as_mut_ptr() as u64, 0]].concat())?;
            }
            Ok(items)
        }
    }
}

/// Every parameter takes one word, and the caller removes any surplus.
unsafe fn call_at(address: usize, id: Id, given: &[u64]) -> Result<u64> {
    type Function =
        unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;
    assert_eq!(given.len(), id.function().params.len());
    let mut args = [0; MAX_ARGS];
    args[..given.len()].copy_from_slice(given);
    let [a, b, c, d, e, f, g, h, i, j, k] = args;
    // SAFETY: the caller vouches for the address, unless it is null, and for the arguments.
    unsafe {
        let function = std::mem::transmute::<usize, Option<Function>>(address);
        Ok(function.ok_or(Error::Call(id, cl::CL_INVALID_OPERATION))?(
            a, b, c, d, e, f, g, h, i, j, k,
        ))
    }
}

pub(crate) fn check(id: Id, status: i32) -> Result<()> {
    if status == cl::CL_SUCCESS { Ok(()) } else { Err(Error::Call(id, status)) }
}
