//! Memory, modules and launches on one GPU.

use super::{ATTRIBUTE_MAJOR, ATTRIBUTE_MINOR, Cuda, ERROR_LOG, ERROR_LOG_SIZE, Error, text};
use super::{MAX_REGISTERS, OPTIMISATION};
use std::ffi::{CString, c_char, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::time::Duration;

const ATTRIBUTE_COMPUTE_UNITS: i32 = 16;
const LINE_INFO: u32 = 13;
const STATIC_SHARED_BYTES: i32 = 1;
const PRIVATE_BYTES: i32 = 3;
const REGISTERS: i32 = 4;
const MAX_DYNAMIC_SHARED_BYTES: i32 = 8;

pub(super) type Handle = *mut c_void;

/// A GPU's primary context, which is this thread's from now on. It and its memory last until the
/// process ends.
pub struct Context {
    pub(super) cuda: Cuda,
    pub handle: usize,
    /// The GPU's position in CUDA's order.
    pub ordinal: usize,
    /// Such as `sm_90`.
    pub architecture: String,
    pub compute_units: u32,
    thread: PhantomData<Handle>,
}

#[derive(Clone, Copy)]
pub struct Memory {
    pub(super) address: u64,
    pub(super) bytes: usize,
}

impl Memory {
    pub fn address(self) -> u64 {
        self.address
    }
}

/// A kernel, with its module.
pub struct Function<'a> {
    context: &'a Context,
    module: Handle,
    handle: Handle,
}

/// What a work-item or a work-group of a kernel takes.
pub struct Usage {
    pub registers: u32,
    pub static_shared_bytes: u32,
    pub private_bytes: u32,
}

impl Cuda {
    /// For the GPU whose UUID has these 32 hexadecimal digits.
    pub fn context(self, uuid: &str) -> Result<Context, Error> {
        let ordinal = self.gpus()?.iter().position(|gpu| gpu.uuid == uuid).ok_or(Error::Hidden)?;
        let (device, mut handle, mut values) = (self.devices()?[ordinal], null_mut(), [0; 3]);
        // SAFETY: the types are those of `cuda.h`, and each pointer is to a local of its type.
        unsafe {
            let names = [ATTRIBUTE_MAJOR, ATTRIBUTE_MINOR, ATTRIBUTE_COMPUTE_UNITS];
            for (value, name) in values.iter_mut().zip(names) {
                check!(self, cuDeviceGetAttribute(value => *mut i32, name => i32, device => i32));
            }
            check!(self, cuDevicePrimaryCtxRetain(&raw mut handle => *mut Handle, device => i32));
            check!(self, cuCtxSetCurrent(handle => Handle));
        }
        let [major, minor, compute_units] = values;
        Ok(Context {
            cuda: self,
            handle: handle as usize,
            ordinal,
            architecture: format!("sm_{major}{minor}"),
            compute_units: compute_units as u32,
            thread: PhantomData,
        })
    }
}

impl Context {
    pub fn major_version(&self) -> Result<i32, Error> {
        self.cuda.major_version()
    }

    pub fn allocate(&self, bytes: usize) -> Result<Memory, Error> {
        let mut address = 0;
        // SAFETY: the types are those of `cuda.h`, and the pointer is to a local of its type.
        unsafe {
            check!(self.cuda, cuMemAlloc_v2(&raw mut address => *mut u64, bytes.max(1) => usize))
        };
        Ok(Memory { address, bytes })
    }

    pub fn write(&self, to: Memory, from: &[u8]) -> Result<(), Error> {
        // SAFETY: the types are those of `cuda.h`, and both sides have that many bytes.
        unsafe {
            check!(self.cuda, cuMemcpyHtoD_v2(
                to.address => u64, from.as_ptr() => *const u8, to.bytes.min(from.len()) => usize
            ));
        }
        Ok(())
    }

    pub fn read(&self, from: Memory) -> Result<Vec<u8>, Error> {
        let mut to = vec![0; from.bytes];
        // SAFETY: the types are those of `cuda.h`, and both sides have that many bytes.
        unsafe {
            check!(self.cuda, cuMemcpyDtoH_v2(
                to.as_mut_ptr() => *mut u8, from.address => u64, from.bytes => usize
            ));
        }
        Ok(to)
    }

    pub fn copy(&self, to: Memory, from: Memory) -> Result<(), Error> {
        // SAFETY: the types are those of `cuda.h`, and both sides have that many bytes.
        unsafe {
            check!(self.cuda, cuMemcpyDtoD_v2(
                to.address => u64, from.address => u64, to.bytes.min(from.bytes) => usize
            ));
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<(), Error> {
        // SAFETY: the function takes nothing.
        unsafe { check!(self.cuda, cuCtxSynchronize()) };
        Ok(())
    }

    /// Assembles `ptx` with line information, and loads one of its kernels.
    pub fn load(
        &self,
        ptx: &str,
        kernel: &str,
        max_registers: Option<u32>,
        optimisation: Option<u32>,
    ) -> Result<Function<'_>, Error> {
        let [ptx, kernel] = [ptx, kernel].map(|text| CString::new(text).unwrap_or_default());
        let mut errors = [0u8; 4096];
        let given = [
            (ERROR_LOG, Some(errors.as_mut_ptr() as usize)),
            (ERROR_LOG_SIZE, Some(errors.len() - 1)),
            (LINE_INFO, Some(1)),
            (MAX_REGISTERS, max_registers.map(|count| count as usize)),
            (OPTIMISATION, optimisation.map(|level| level as usize)),
        ];
        let (mut names, mut values): (Vec<_>, Vec<_>) =
            given.into_iter().filter_map(|(name, value)| Some((name, value?))).unzip();
        let mut function = Function { context: self, module: null_mut(), handle: null_mut() };
        // SAFETY: the types are those of `cuda.h`, where a value is a number in a pointer's place.
        // The texts are terminated, the lists have one length, and the log has its stated size.
        unsafe {
            let status = call!(self.cuda, cuModuleLoadDataEx(
                &raw mut function.module => *mut Handle,
                ptx.as_ptr() => *const c_char,
                names.len() as u32 => u32,
                names.as_mut_ptr() => *mut u32,
                values.as_mut_ptr() => *mut usize
            ));
            if status != 0 {
                return Err(Error::Refused(status, text(&errors)));
            }
            check!(self.cuda, cuModuleGetFunction(
                &raw mut function.handle => *mut Handle,
                function.module => Handle,
                kernel.as_ptr() => *const c_char
            ));
        }
        Ok(function)
    }

    /// The GPU's time for what `enqueue` launches.
    pub fn time(&self, enqueue: impl FnOnce() -> Result<(), Error>) -> Result<u64, Error> {
        /// Holds the stream back until the launch is in it, so that the host's time does not count.
        extern "C" fn hold(_: Handle) {
            std::thread::sleep(Duration::from_micros(200));
        }
        let (cuda, stream) = (&self.cuda, null_mut());
        let (mut start, mut end, mut ms) = (null_mut(), null_mut(), 0f32);
        // SAFETY: the types are those of `cuda.h`, and each pointer is to a local of its type.
        unsafe {
            check!(cuda, cuEventCreate(&raw mut start => *mut Handle, 0 => u32));
            check!(cuda, cuEventCreate(&raw mut end => *mut Handle, 0 => u32));
            check!(cuda, cuLaunchHostFunc(stream => Handle, hold => extern "C" fn(Handle), null_mut() => Handle));
            check!(cuda, cuEventRecord(start => Handle, stream => Handle));
            enqueue()?;
            check!(cuda, cuEventRecord(end => Handle, stream => Handle));
            self.finish()?;
            check!(cuda, cuEventElapsedTime(&raw mut ms => *mut f32, start => Handle, end => Handle));
            check!(cuda, cuEventDestroy_v2(start => Handle));
            check!(cuda, cuEventDestroy_v2(end => Handle));
        }
        Ok((f64::from(ms) * 1e6) as u64)
    }
}

impl Function<'_> {
    pub fn usage(&self) -> Result<Usage, Error> {
        let mut values = [0; 3];
        for (value, name) in values.iter_mut().zip([REGISTERS, STATIC_SHARED_BYTES, PRIVATE_BYTES])
        {
            // SAFETY: the types are those of `cuda.h`, and the function is live.
            unsafe {
                check!(self.context.cuda, cuFuncGetAttribute(value => *mut i32, name => i32, self.handle => Handle));
            }
        }
        let [registers, static_shared_bytes, private_bytes] = values.map(|value| value as u32);
        Ok(Usage { registers, static_shared_bytes, private_bytes })
    }

    pub fn allow_shared_bytes(&self, bytes: u32) -> Result<(), Error> {
        // SAFETY: the types are those of `cuda.h`, and the function is live.
        unsafe {
            check!(self.context.cuda, cuFuncSetAttribute(
                self.handle => Handle, MAX_DYNAMIC_SHARED_BYTES => i32, bytes as i32 => i32
            ));
        }
        Ok(())
    }

    /// Enqueues a launch. `arguments` has the bytes of each parameter. If it lacks some, the launch is
    /// refused or reads zeros.
    pub fn launch(
        &self,
        [x, y, z]: [u32; 3],
        [width, height, depth]: [u32; 3],
        shared_bytes: u32,
        arguments: &[Vec<u8>],
    ) -> Result<(), Error> {
        /// No kernel's parameters take more in all.
        const MAX_BYTES: usize = 32 << 10;
        let mut bytes = arguments.concat();
        let end = bytes.len();
        bytes.resize(end + MAX_BYTES, 0);
        let starts =
            arguments.iter().scan(0, |next, it| Some(std::mem::replace(next, *next + it.len())));
        let starts = starts.chain(std::iter::repeat(end)).take(MAX_BYTES / 4);
        let pointers: Vec<_> = starts.map(|start| bytes[start..].as_ptr()).collect();
        // SAFETY: the types are those of `cuda.h`, and the function is live. There is a pointer for
        // each parameter that it can have, with as many bytes behind it as any can take.
        unsafe {
            check!(self.context.cuda, cuLaunchKernel(
                self.handle => Handle,
                x => u32, y => u32, z => u32,
                width => u32, height => u32, depth => u32,
                shared_bytes => u32,
                null_mut() => Handle,
                pointers.as_ptr() => *const *const u8,
                null_mut() => Handle
            ));
        }
        Ok(())
    }

    fn unload(&self) -> Result<(), Error> {
        // SAFETY: the type is that of `cuda.h`, and the module is ours.
        unsafe { check!(self.context.cuda, cuModuleUnload(self.module => Handle)) };
        Ok(())
    }
}

impl Drop for Function<'_> {
    fn drop(&mut self) {
        if !self.module.is_null() {
            let _ = self.unload();
        }
    }
}
