//! Programs, kernels and their arguments.

use crate::device::{number, text};
use crate::library::{Result, check};
use crate::session::{Owned, own};
use crate::{Allocation, Buffer, Image, Sampler, Session};
use clscope_api::{Id, cl::*};
use serde::{Deserialize, Serialize};
use std::ffi::{CStr, CString};

pub struct Program(Owned);
pub struct Kernel(pub(crate) Owned);

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Bytes(&'a [u8]),
    /// A size with no value.
    Local(u64),
    Buffer(&'a Buffer),
    Image(&'a Image),
    Sampler(&'a Sampler),
    Pointer(&'a Allocation, u64),
}

/// The answers of `clGetKernelArgInfo`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub type_name: String,
    pub address: u32,
    pub access: u32,
    pub qualifiers: u64,
}

impl Parameter {
    /// The bits of `cl_kernel_arg_type_qualifier`.
    pub const CONST: u64 = 1;
    pub const RESTRICT: u64 = 2;
    pub const VOLATILE: u64 = 4;

    pub fn is(&self, qualifier: u64) -> bool {
        self.qualifiers & qualifier != 0
    }
}

/// What a kernel takes, and which work-groups it can have on its device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub max_group_size: u64,
    pub max_item_sizes: Vec<u64>,
    pub group_multiple: u64,
    /// From `reqd_work_group_size`.
    pub required_size: Option<Vec<u64>>,
    pub local_bytes: u64,
    pub parameter_count: u64,
    /// `None` if the driver does not have them.
    pub parameters: Option<Vec<Parameter>>,
}

impl Limits {
    /// The size that the kernel requires, for a launch with this many dimensions.
    pub fn required_size_in(&self, dimensions: usize) -> Option<Vec<u64>> {
        Some(self.required_size.as_ref()?.get(..dimensions)?.into())
    }
}

const RELEASE: Id = Id::clReleaseProgram;

/// C would end the text at a zero too.
fn c_string(text: &str) -> CString {
    CString::new(text.split('\0').next().unwrap_or(text)).unwrap_or_default()
}

fn words(answer: &[u8]) -> Vec<u64> {
    answer.chunks(8).filter_map(number).collect()
}

impl Session {
    /// Builds `source`, and makes one of its kernels.
    pub fn kernel(&self, source: &str, name: &CStr) -> Result<Kernel> {
        let program = self.program_from_source(source)?;
        self.build(&program, None)?;
        self.kernel_of(&program, &name.to_string_lossy())
    }

    pub fn program_from_source(&self, source: &str) -> Result<Program> {
        let source = c_string(source);
        let start = source.as_ptr();
        // SAFETY: the pointer is to one C string.
        unsafe {
            self.make(Id::clCreateProgramWithSource, &[1, &raw const start as u64, 0], RELEASE)
        }
        .map(Program)
    }

    pub fn program_from_binary(&self, binary: &[u8]) -> Result<Program> {
        let (device, len, start) = (self.device.handle, binary.len(), binary.as_ptr());
        let args = [1, &raw const device as u64, &raw const len as u64, &raw const start as u64, 0];
        // SAFETY: the pointers are to one device, one length and that many bytes.
        unsafe { self.make(Id::clCreateProgramWithBinary, &args, RELEASE) }.map(Program)
    }

    pub fn takes_il(&self) -> bool {
        let info = &self.device.info;
        (info.has_version(2, 1) || info.has_extension("cl_khr_il_program"))
            && !text(&self.device_answer(CL_DEVICE_IL_VERSION)).is_empty()
    }

    /// `constants` has the ids and values of specialization constants.
    pub fn program_from_il(&self, il: &[u8], constants: &[(u32, Vec<u8>)]) -> Result<Program> {
        let (library, mut status) = (self.device.library, CL_SUCCESS);
        let is_extension = !self.device.info.has_version(2, 1);
        let id =
            if is_extension { Id::clCreateProgramWithILKHR } else { Id::clCreateProgramWithIL };
        let args =
            [self.context.handle, il.as_ptr() as u64, il.len() as u64, &raw mut status as u64];
        // SAFETY: each pointer is to as many bytes as are stated, or to the status.
        unsafe {
            let handle = self.call_for(is_extension, id, &args)?;
            check(id, status)?;
            let program = Program(Owned { library, handle, release: RELEASE });
            for (constant, value) in constants {
                let args = [handle, (*constant).into(), value.len() as u64, value.as_ptr() as u64];
                library.run(Id::clSetProgramSpecializationConstant, &args)?;
            }
            Ok(program)
        }
    }

    pub fn build(&self, program: &Program, options: Option<&str>) -> Result<()> {
        let options = options.map(c_string);
        let options = options.as_ref().map_or(0, |options| options.as_ptr() as u64);
        // SAFETY: the program is live, and the options are null or a C string.
        unsafe {
            self.device.library.run(Id::clBuildProgram, &[program.0.handle, 0, 0, options, 0, 0])
        }
    }

    pub fn compile(&self, program: &Program, options: &str) -> Result<()> {
        let options = c_string(options);
        let args = [program.0.handle, 0, 0, options.as_ptr() as u64, 0, 0, 0, 0, 0];
        // SAFETY: the program is live, and the options are a C string.
        unsafe { self.device.library.run(Id::clCompileProgram, &args) }
    }

    pub fn link(&self, inputs: &[Program], options: &str) -> Result<Program> {
        let (options, device) = (c_string(options), self.device.handle);
        let inputs: Vec<_> = inputs.iter().map(|input| input.0.handle).collect();
        let (count, inputs) = (inputs.len() as u64, inputs.as_ptr() as u64);
        // PoCL describes a linked kernel's parameters for null options, and not for empty ones.
        let options = if options.is_empty() { 0 } else { options.as_ptr() as u64 };
        let args = [1, &raw const device as u64, options, count, inputs, 0, 0];
        // SAFETY: the pointers are to one device, a C string if any, and that many live programs.
        unsafe { self.make(Id::clLinkProgram, &args, RELEASE) }.map(Program)
    }

    pub fn log(&self, program: &Program) -> String {
        let device = [self.device.handle];
        // SAFETY: the query is of a program and a device.
        let log =
            unsafe { program.0.ask(Id::clGetProgramBuildInfo, &device, CL_PROGRAM_BUILD_LOG) };
        text(&log.unwrap_or_default())
    }

    /// That of a program that is built for the session's one device.
    pub fn binary(&self, program: &Program) -> Result<Vec<u8>> {
        // SAFETY: the query is of a program.
        let sizes = unsafe { program.0.ask(Id::clGetProgramInfo, &[], CL_PROGRAM_BINARY_SIZES) };
        let mut binary = vec![0u8; sizes.and_then(|sizes| number(&sizes)).unwrap_or(0) as usize];
        let place = binary.as_mut_ptr();
        let args = [program.0.handle, CL_PROGRAM_BINARIES.into(), 8, &raw const place as u64, 0];
        if !binary.is_empty() {
            // SAFETY: the program has one binary, and the place has the size that the driver gave.
            unsafe { self.device.library.run(Id::clGetProgramInfo, &args) }?;
        }
        Ok(binary)
    }

    pub fn kernel_of(&self, program: &Program, name: &str) -> Result<Kernel> {
        let name = c_string(name);
        let args = [program.0.handle, name.as_ptr() as u64];
        // SAFETY: the program is live, and the name is a C string.
        unsafe { own(self.device.library, Id::clCreateKernel, &args, Id::clReleaseKernel) }
            .map(Kernel)
    }

    fn parameter(&self, kernel: &Kernel, index: u64) -> Option<Parameter> {
        // SAFETY: the query is of a kernel and one of its parameters.
        let ask = |name| unsafe { kernel.0.ask(Id::clGetKernelArgInfo, &[index], name) };
        self.device.info.has_version(1, 2).then_some(())?;
        Some(Parameter {
            name: text(&ask(CL_KERNEL_ARG_NAME)?),
            type_name: text(&ask(CL_KERNEL_ARG_TYPE_NAME)?),
            address: number(&ask(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?)? as u32,
            access: number(&ask(CL_KERNEL_ARG_ACCESS_QUALIFIER)?)? as u32,
            qualifiers: number(&ask(CL_KERNEL_ARG_TYPE_QUALIFIER)?)?,
        })
    }

    pub fn limits(&self, kernel: &Kernel) -> Limits {
        let ask = |name| {
            // SAFETY: the query is of a kernel and a device.
            unsafe { kernel.0.ask(Id::clGetKernelWorkGroupInfo, &[self.device.handle], name) }
                .unwrap_or_default()
        };
        let required = words(&ask(CL_KERNEL_COMPILE_WORK_GROUP_SIZE));
        // SAFETY: the query is of a kernel.
        let count = unsafe { kernel.0.ask(Id::clGetKernelInfo, &[], CL_KERNEL_NUM_ARGS) };
        let parameter_count = count.and_then(|count| number(&count)).unwrap_or(0);
        Limits {
            parameter_count,
            parameters: (0..parameter_count).map(|index| self.parameter(kernel, index)).collect(),
            max_group_size: number(&ask(CL_KERNEL_WORK_GROUP_SIZE)).unwrap_or(1),
            max_item_sizes: words(&self.device_answer(CL_DEVICE_MAX_WORK_ITEM_SIZES)),
            group_multiple: number(&ask(CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE)).unwrap_or(1),
            required_size: Some(required).filter(|sizes| sizes.first() > Some(&0)),
            local_bytes: number(&ask(CL_KERNEL_LOCAL_MEM_SIZE)).unwrap_or(0),
        }
    }

    pub fn set(&self, kernel: &Kernel, index: usize, argument: Argument) -> Result<()> {
        let (kernel, index) = (kernel.0.handle, index as u64);
        let object = |object: &Owned| (8, &raw const object.handle as u64);
        let (size, value) = match argument {
            Argument::Bytes(bytes) => (bytes.len() as u64, bytes.as_ptr() as u64),
            Argument::Local(size) => (size, 0),
            Argument::Buffer(buffer) => object(&buffer.0),
            Argument::Image(image) => object(&image.object),
            Argument::Sampler(sampler) => object(&sampler.0),
            Argument::Pointer(&Allocation { address, is_usm, .. }, offset) => {
                let id = if is_usm {
                    Id::clSetKernelArgMemPointerINTEL
                } else {
                    Id::clSetKernelArgSVMPointer
                };
                let args = [kernel, index, address.wrapping_add(offset)];
                // SAFETY: the kernel is live, and only it follows the pointer.
                return check(id, unsafe { self.call_for(is_usm, id, &args) }? as i32);
            }
        };
        // SAFETY: the kernel is live, and the value is null or has that size.
        unsafe { self.device.library.run(Id::clSetKernelArg, &[kernel, index, size, value]) }
    }

    /// Lets the kernel reach these allocations through pointers in memory.
    pub fn declare(&self, kernel: &Kernel, allocations: &[&Allocation]) -> Result<()> {
        // Intel's CPU driver refuses a launch that has the list without these.
        let kinds = [
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
            CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL,
        ];
        for kind in kinds.into_iter().filter(|_| allocations.iter().any(|it| it.is_usm)) {
            let allowed = 1u32;
            let args = [kernel.0.handle, kind.into(), 4, &raw const allowed as u64];
            // SAFETY: the kernel is live, and the value is a `cl_bool`.
            unsafe { self.device.library.run(Id::clSetKernelExecInfo, &args) }?;
        }
        for (is_usm, name) in
            [(false, CL_KERNEL_EXEC_INFO_SVM_PTRS), (true, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL)]
        {
            let these = allocations.iter().filter(|allocation| allocation.is_usm == is_usm);
            let addresses: Vec<_> = these.map(|allocation| allocation.address).collect();
            let (size, value) = (addresses.len() as u64 * 8, addresses.as_ptr() as u64);
            if size > 0 {
                let args = [kernel.0.handle, name.into(), size, value];
                // SAFETY: the kernel is live, and the value has that size.
                unsafe { self.device.library.run(Id::clSetKernelExecInfo, &args) }?;
            }
        }
        Ok(())
    }
}
