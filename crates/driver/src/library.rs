//! The loader, and calls by their row in the API table.

use clscope_api::{Id, cl, status_name};

const LOADER: &str = "libOpenCL.so.1";
const MAX_ARGS: usize = 9;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no OpenCL loader ({LOADER}); install one, such as Debian's ocl-icd-libopencl1"
    )]
    NoLoader(#[source] libloading::Error),
    #[error("{} failed with {}", .0.function().name, status_name(*.1).map_or_else(|| .1.to_string(), String::from))]
    Call(Id, i32),
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Library(libloading::Library);

impl Library {
    /// Opens the loader for good: drivers do not survive being unloaded.
    pub fn open() -> Result<&'static Self> {
        // SAFETY: the library of this name is an OpenCL loader.
        let library = unsafe { libloading::Library::new(LOADER) }.map_err(Error::NoLoader)?;
        Ok(Box::leak(Box::new(Self(library))))
    }

    /// Every parameter takes one word, and the caller removes any surplus.
    unsafe fn call(&self, id: Id, given: &[u64]) -> Result<u64> {
        type Function = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;
        assert_eq!(given.len(), id.function().params.len());
        let mut args = [0; MAX_ARGS];
        args[..given.len()].copy_from_slice(given);
        let [a, b, c, d, e, f, g, h, i] = args;
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            let function = self.0.get::<Function>(id.function().name);
            Ok(function.map_err(|_| Error::Call(id, cl::CL_INVALID_OPERATION))?(
                a, b, c, d, e, f, g, h, i,
            ))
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

fn check(id: Id, status: i32) -> Result<()> {
    if status == cl::CL_SUCCESS { Ok(()) } else { Err(Error::Call(id, status)) }
}
