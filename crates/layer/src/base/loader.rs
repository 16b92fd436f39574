//! One loader's next table, and our own calls through it. They never show in a trace.

use super::calling::{Calling, invoke};
use super::{memory, thread};
use crate::base::lock;
use clscope_api::{DISPATCH_ENTRIES, Driver, Id, MAX_PARAMS, Quirk, Version, cl};
use clscope_sys::library::{self, Symbols};
use std::collections::BTreeSet;
use std::ffi::CString;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub struct Loader {
    pub index: u16,
    next: [usize; DISPATCH_ENTRIES],
    /// It is a driver that the program uses with no loader.
    is_driver: bool,
    /// The library that the next table leads into.
    library: Option<PathBuf>,
    pinned: AtomicBool,
    /// Every call of the loader comes to us through its symbols.
    covered: AtomicBool,
}

static LOADERS: Mutex<Vec<&Loader>> = Mutex::new(Vec::new());

impl Loader {
    /// The loader with this table. One that is closed and reopened in its old place is the same.
    pub fn adopt(table: &[usize], is_driver: bool) -> &'static Self {
        let mut next = [0; DISPATCH_ENTRIES];
        next[..table.len()].copy_from_slice(table);
        let library = library::holding(next[0]);
        let mut loaders = lock(&LOADERS);
        if let Some(known) =
            loaders.iter().find(|known| known.next == next && known.library == library)
        {
            return known;
        }
        let loader = Box::leak(Box::new(Self {
            index: loaders.len() as u16,
            next,
            is_driver,
            library,
            pinned: false.into(),
            covered: false.into(),
        }));
        loaders.push(loader);
        loader
    }

    pub fn at(index: u16) -> Option<&'static Self> {
        lock(&LOADERS).get(usize::from(index)).copied()
    }

    /// What a thread is calling while it is in the function `id`, which is at `real`.
    pub fn calling(&self, id: Id, real: usize) -> Calling {
        let is_by_name = self.next.get(id as usize).is_some_and(|&own| own != real);
        Calling::new(id, self.index).of_driver(self.is_driver).by_name(is_by_name)
    }

    /// # Safety
    /// `device` must be live.
    pub unsafe fn has_quirk(&self, device: u64, quirk: Quirk) -> bool {
        let device = [device];
        // SAFETY: the caller's contract, and a platform lives as long as its devices.
        unsafe {
            let device = self.query(Id::clGetDeviceInfo, &device);
            let name = |it| self.query(Id::clGetPlatformInfo, &[it]).text(cl::CL_PLATFORM_NAME);
            let platform = device.word(cl::CL_DEVICE_PLATFORM).and_then(name).unwrap_or_default();
            let vendor = device.text(cl::CL_DEVICE_VENDOR).unwrap_or_default();
            let kind = device.word(cl::CL_DEVICE_TYPE).unwrap_or(0);
            let is_cpu = kind & cl::CL_DEVICE_TYPE_CPU != 0;
            Driver { platform: &platform, vendor: &vendor, is_cpu }.has(quirk)
        }
    }

    pub fn cover(&self) {
        self.covered.store(true, Relaxed);
    }

    pub fn is_covered(&self) -> bool {
        self.covered.load(Relaxed)
    }

    pub fn is_closed(&self) -> bool {
        library::holding(self.next[0]) != self.library
    }

    /// Keeps the loader mapped for good, since we will hold objects that need it.
    #[inline]
    pub fn pin(&self) {
        if !self.pinned.load(Relaxed) && !self.pinned.swap(true, Relaxed) {
            self.keep_libraries();
        }
    }

    #[cold]
    fn keep_libraries(&self) {
        let functions = self.next.iter().filter(|&&address| address != 0);
        let libraries: BTreeSet<_> =
            super::tree_of(functions.filter_map(|&address| library::holding(address)));
        for library in libraries {
            Symbols::pin(&library);
        }
    }

    /// Calls a function of the dispatch table. `None` if the loader has none.
    ///
    /// # Safety
    /// The arguments must be valid for the function.
    #[inline]
    pub unsafe fn call(&self, id: Id, given: &[u64]) -> Option<u64> {
        let real = *self.next.get(id as usize).filter(|&&real| real != 0)?;
        // SAFETY: the caller's contract.
        Some(unsafe { self.call_at(real, id, given) })
    }

    /// The address of a function of the dispatch table, or of a platform's extension.
    ///
    /// # Safety
    /// `platform` must be live.
    pub unsafe fn address_on(&self, platform: u64, id: Id) -> Option<usize> {
        let of_extension = || {
            let name = CString::new(id.function().name).ok()?;
            let lookup = [platform, name.as_ptr() as u64];
            // SAFETY: the caller's contract.
            Some(unsafe { self.call(Id::clGetExtensionFunctionAddressForPlatform, &lookup) }?
                as usize)
        };
        self.next.get(id as usize).copied().or_else(of_extension).filter(|&real| real != 0)
    }

    /// Calls the function `id`, which is at `real`.
    ///
    /// # Safety
    /// As for [`Self::call`].
    #[inline]
    pub unsafe fn call_at(&self, real: usize, id: Id, given: &[u64]) -> u64 {
        let mut args = [0; MAX_PARAMS];
        args[..given.len()].copy_from_slice(given);
        let local = thread::local();
        let outer = local.calling.replace(Calling::own(id, self.index));
        // SAFETY: the caller's contract.
        let result = unsafe { invoke(real, given.len(), &args) };
        local.calling.set(outer);
        result
    }

    /// [`Self::call`] for a function that returns a status.
    ///
    /// # Safety
    /// As for [`Self::call`].
    #[inline]
    pub unsafe fn status(&self, id: Id, args: &[u64]) -> i32 {
        // SAFETY: the caller's contract.
        unsafe { self.call(id, args) }.map_or(cl::CL_INVALID_OPERATION, |status| status as i32)
    }

    /// A view of live objects, for queries.
    ///
    /// # Safety
    /// The handles must be as valid, while the view is used, as the query `id` needs them to be.
    #[inline]
    pub unsafe fn query<'a>(&'a self, id: Id, objects: &'a [u64]) -> Query<'a> {
        Query { loader: self, id, objects }
    }
}

/// A `clGet…Info` function with its leading arguments.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    loader: &'a Loader,
    id: Id,
    objects: &'a [u64],
}

impl Query<'_> {
    #[inline]
    fn ask(self, name: u32, value: *mut u8, size: usize, size_out: *mut u64) -> Option<()> {
        let mut args = [0; 6];
        let count = self.objects.len();
        args[..count].copy_from_slice(self.objects);
        args[count..count + 4].copy_from_slice(&[
            name.into(),
            size as u64,
            value as u64,
            size_out as u64,
        ]);
        // SAFETY: `Loader::query` vouches for the objects, and the callers below for the buffers.
        (unsafe { self.loader.status(self.id, &args[..count + 4]) } == cl::CL_SUCCESS).then_some(())
    }

    #[inline]
    pub fn word(self, name: u32) -> Option<u64> {
        let mut value = [0; 8];
        self.ask(name, value.as_mut_ptr(), 8, std::ptr::null_mut())
            .map(|()| u64::from_ne_bytes(value))
    }

    #[inline]
    pub fn int(self, name: u32) -> Option<i32> {
        let mut value = [0; 4];
        self.ask(name, value.as_mut_ptr(), 4, std::ptr::null_mut())
            .map(|()| i32::from_ne_bytes(value))
    }

    pub fn bytes(self, name: u32) -> Option<Vec<u8>> {
        let mut size = 0;
        self.ask(name, std::ptr::null_mut(), 0, &mut size)?;
        let mut value = vec![0; size as usize];
        if size > 0 {
            self.ask(name, value.as_mut_ptr(), value.len(), std::ptr::null_mut())?;
        }
        Some(value)
    }

    pub fn words(self, name: u32) -> Option<Vec<u64>> {
        self.bytes(name).map(|bytes| memory::words_of(&bytes))
    }

    pub fn text(self, name: u32) -> Option<String> {
        self.bytes(name).map(|bytes| String::from_utf8_lossy(&bytes).trim_end_matches('\0').into())
    }

    /// Whether the version string `name` says at least `major.minor`. Drivers hang or crash on
    /// queries from versions that they do not have.
    pub fn has_version(self, name: u32, major: u32, minor: u32) -> bool {
        self.text(name).and_then(|text| Version::parse(&text))
            >= Some(Version::new(major, minor, 0))
    }
}

/// The result of a function that fills a list of handles after the arguments `leading`.
///
/// # Safety
/// `leading` must be valid for the function.
pub unsafe fn list(loader: &Loader, id: Id, leading: &[u64]) -> Result<Vec<u64>, i32> {
    // SAFETY: the caller's contract; the list has the capacity that is passed.
    let call = |tail: [u64; 3]| match unsafe { loader.status(id, &[leading, &tail].concat()) } {
        cl::CL_SUCCESS => Ok(()),
        error => Err(error),
    };
    let mut count = 0u32;
    call([0, 0, &raw mut count as u64])?;
    let mut handles = vec![0; count as usize];
    call([count.into(), handles.as_mut_ptr() as u64, 0])?;
    Ok(handles)
}
