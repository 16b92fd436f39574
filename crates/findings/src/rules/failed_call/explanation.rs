//! Explains a failure from the arguments of its call and the limits of its device.

use crate::memory::Argument;
use crate::rules::prelude::*;
use clscope_api::cl::*;
use clscope_api::{Param, Role, Scalar, symbol_name};
use clscope_model::KernelLimits;
use clscope_model::call::Call;

pub struct Explanation {
    pub severity: Severity,
    pub message: String,
    pub fix: &'static str,
    /// The program whose build log tells more.
    pub program: Option<ProgramId>,
}

pub struct Failure<'a> {
    pub process_view: &'a ProcessView<'a>,
    pub call: &'a Call<'a>,
    pub kernel: Option<KernelId>,
    pub program: Option<ProgramId>,
    pub object: Option<Name>,
}

impl Failure<'_> {
    pub fn explain(&self) -> Explanation {
        let (call, status) = (self.call, self.call.raw.status());
        let subject = match (self.kernel, self.object) {
            (Some(kernel), _) => format!("({})", self.process_view.kernel(kernel)),
            (None, Some(object)) => format!("({object})"),
            (None, None) => {
                let asked = call.question().and_then(symbol_name);
                asked.map_or_else(String::new, |name| format!("({name})"))
            }
        };
        let outcome = call.status().map_or("returned null".into(), |s| format!("failed with {s}"));
        let cause = self.cause(status).map_or_else(String::new, |cause| format!(": {cause}"));
        let has_log = matches!(
            status,
            CL_BUILD_PROGRAM_FAILURE
                | CL_COMPILE_PROGRAM_FAILURE
                | CL_LINK_PROGRAM_FAILURE
                | CL_INVALID_PROGRAM_EXECUTABLE
        );
        let (severity, fix) = match self.is_probe(status) {
            true => (Severity::Note, "Nothing, if the program only asks what the driver offers"),
            false => (Severity::Error, fix(status)),
        };
        let message = format!("{}{subject} {outcome}{cause}", call.name());
        Explanation { severity, message, fix, program: self.program.filter(|_| has_log) }
    }

    /// Whether the failure is an ordinary answer to the question of what there is.
    fn is_probe(&self, status: i32) -> bool {
        match status {
            CL_DEVICE_NOT_FOUND
            | CL_DEVICE_NOT_AVAILABLE
            | CL_PLATFORM_NOT_FOUND_KHR
            | CL_DEVICE_PARTITION_FAILED
            | CL_IMAGE_FORMAT_NOT_SUPPORTED
            | CL_KERNEL_ARG_INFO_NOT_AVAILABLE => true,
            CL_INVALID_VALUE | CL_INVALID_OPERATION | CL_INVALID_DEVICE_TYPE => {
                self.call.known.class == Class::Query
                    || self.call.known.row.is_some_and(|row| row.yields == Some(Kind::Device))
            }
            _ => false,
        }
    }

    fn device(&self) -> Option<&Device> {
        self.process_view.device(self.process_view.model.device_of(self.call))
    }

    fn limits(&self) -> KernelLimits {
        let known = self.kernel.zip(self.process_view.model.device_of(self.call));
        known.map_or_else(Default::default, |(kernel, device)| {
            self.process_view.catalog().limits_on(kernel, device)
        })
    }

    fn cause(&self, status: i32) -> Option<String> {
        let call = self.call;
        match status {
            CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => Some(self.group_size()),
            CL_INVALID_KERNEL_ARGS => self.unset_arguments(),
            CL_OUT_OF_RESOURCES => self.local_memory(),
            CL_INVALID_KERNEL_NAME => {
                Some(format!("the program has no kernel {}", call.text(Param::kernel_name)?))
            }
            CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS | CL_INVALID_LINKER_OPTIONS => {
                Some(format!("the options are `{}`", call.text(Param::options)?))
            }
            CL_INVALID_WORK_DIMENSION => {
                Some(format!("work_dim is {}", call.word(Param::work_dim)?))
            }
            CL_INVALID_ARG_INDEX => {
                let count = *self.process_view.catalog().argument_counts.get(&self.kernel?)?;
                let (index, has) =
                    (call.word(Param::arg_index)?, counted(count, "argument", "arguments"));
                Some(format!("the index is {index}, and the kernel has {has}"))
            }
            CL_INVALID_ARG_SIZE | CL_INVALID_ARG_VALUE => {
                let (index, size) = (call.word(Param::arg_index)?, call.word(Param::arg_size)?);
                Some(format!("argument {} was given {size} bytes", self.argument(index as usize)))
            }
            CL_INVALID_BUFFER_SIZE | CL_MEM_OBJECT_ALLOCATION_FAILURE => {
                let (size, most) = (call.word(Param::size)?, self.device()?.max_allocation_bytes?);
                (size == 0 || size > most).then(|| {
                    format!(
                        "the size is {}, and the device allows 1 B to {}",
                        bytes(size),
                        bytes(most)
                    )
                })
            }
            CL_INVALID_VALUE => self.bounds(),
            CL_INVALID_DEVICE => self.null(Kind::Device),
            CL_INVALID_CONTEXT => self.null(Kind::Context),
            CL_INVALID_COMMAND_QUEUE => self.null(Kind::Queue),
            CL_INVALID_MEM_OBJECT => self.null(Kind::Memory),
            CL_INVALID_SAMPLER => self.null(Kind::Sampler),
            CL_INVALID_PROGRAM => self.null(Kind::Program),
            CL_INVALID_KERNEL => self.null(Kind::Kernel),
            CL_INVALID_EVENT => self.null(Kind::Event),
            _ => None,
        }
    }

    /// Names a parameter that should have been an object of this kind.
    fn null(&self, kind: Kind) -> Option<String> {
        let mut params = self.call.known.params().iter();
        let null = params.find(|param| {
            param.role == Role::Value(Scalar::Handle(kind)) && self.call.word(param.name) == Some(0)
        })?;
        Some(format!("{} is NULL", null.name.as_str()))
    }

    fn group_size(&self) -> String {
        let (global, local) =
            (self.call.words(Param::global_work_size), self.call.words(Param::local_work_size));
        let (limits, device) = (self.limits(), self.device());
        let items = work_items(local);
        let required = limits
            .required_group
            .filter(|required| !required.starts_with(local) || local.is_empty());
        let most = [
            (device.and_then(|device| device.max_work_group_size), "device"),
            (limits.max_group, "kernel"),
        ];
        let exceeded = most
            .into_iter()
            .filter_map(|(most, of)| Some((most?, of)))
            .filter(|most| items > most.0);
        let per_dimension = device.map_or(&[][..], |device| &device.max_work_item_sizes);
        let reason = if let Some(required) = required {
            format!("is not the {} that the kernel requires", sizes(&required))
        } else if let Some((most, of)) = exceeded.min_by_key(|most| most.0) {
            format!("has {items} work-items, above the {of}'s limit of {most}")
        } else if local.iter().zip(per_dimension).any(|(size, most)| size > most) {
            format!("is above the device's limit of {}", sizes(per_dimension))
        } else if global.iter().zip(local).any(|(global, &local)| !global.is_multiple_of(local)) {
            return format!(
                "local size {} does not divide global size {}",
                sizes(local),
                sizes(global)
            );
        } else {
            "was refused".into()
        };
        let local = if local.is_empty() { "NULL".into() } else { sizes(local) };
        format!("local size {local} {reason} (global size {})", sizes(global))
    }

    /// `2 (scale)`.
    fn argument(&self, index: usize) -> String {
        let list = self.kernel.and_then(|kernel| {
            self.process_view.memory.sources.parameters(self.process_view.model, kernel)
        });
        match list.as_ref().and_then(|list| list.get(index)) {
            Some(parameter) => format!("{index} ({})", parameter.name),
            None => index.to_string(),
        }
    }

    fn arguments(&self) -> Option<&[Argument]> {
        let object = self.process_view.memory.kernel_of(self.call)?;
        // A filter may have left out the calls that set them.
        (!object.opaque && self.process_view.sees_every_call).then_some(&object.arguments)
    }

    fn unset_arguments(&self) -> Option<String> {
        const MAX_NAMED: usize = 8;
        let (arguments, kernel) = (self.arguments()?, self.kernel?);
        let declared =
            self.process_view.catalog().argument_counts.get(&kernel).map(|&count| count as usize);
        let parsed = || {
            Some(
                self.process_view.memory.sources.parameters(self.process_view.model, kernel)?.len(),
            )
        };
        let count = declared.or_else(parsed).unwrap_or(arguments.len());
        let unset = (0..count)
            .filter(|&index| matches!(arguments.get(index), None | Some(Argument::Unset)));
        let unset: Vec<_> = unset.take(MAX_NAMED).map(|index| self.argument(index)).collect();
        match &unset[..] {
            [] => None,
            [one] => Some(format!("argument {one} is not set")),
            several => Some(format!("arguments {} are not set", several.join(", "))),
        }
    }

    fn local_memory(&self) -> Option<String> {
        let given = self.arguments()?.iter().map(|argument| match argument {
            Argument::Local(bytes) => *bytes,
            _ => 0,
        });
        let needed = given.fold(self.limits().local_bytes.unwrap_or(0), u64::saturating_add);
        let most = self.device()?.local_memory_bytes.filter(|&most| needed > most)?;
        Some(format!(
            "it needs {} of local memory, and the device has {}",
            bytes(needed),
            bytes(most)
        ))
    }

    fn bounds(&self) -> Option<String> {
        let size = self.call.word(Param::size)?;
        let sides = [
            (Param::buffer, Param::offset),
            (Param::src_buffer, Param::src_offset),
            (Param::dst_buffer, Param::dst_offset),
        ];
        sides.into_iter().find_map(|(object, start)| {
            let (view, offset) =
                (self.process_view.memory.view(self.call.word(object)?)?, self.call.word(start)?);
            let has = view.range.end - view.range.start;
            (offset.saturating_add(size) > has).then(|| {
                let (size, offset, has) = (count(size), count(offset), count(has));
                format!(
                    "{size} bytes at offset {offset} pass the end of {}, which has {has}",
                    view.name
                )
            })
        })
    }
}

fn fix(status: i32) -> &'static str {
    match status {
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => {
            "Pass a local size that divides the global size and keeps to the kernel's limits, or NULL"
        }
        CL_INVALID_KERNEL_ARGS => "Set every argument with clSetKernelArg before the launch",
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE => {
            "Correct what the build log names"
        }
        CL_INVALID_PROGRAM_EXECUTABLE => {
            "Build the program for this device first, and check that it built"
        }
        CL_INVALID_BUILD_OPTIONS | CL_INVALID_COMPILER_OPTIONS | CL_INVALID_LINKER_OPTIONS => {
            "Remove the option that this driver does not know"
        }
        CL_INVALID_BINARY => "Build from source when the driver refuses a stored binary",
        CL_INVALID_KERNEL_NAME => "Use the name of a function that the source marks as `kernel`",
        CL_INVALID_ARG_INDEX | CL_INVALID_ARG_SIZE | CL_INVALID_ARG_VALUE => {
            "Match the index and size to the kernel's declaration; a buffer has sizeof(cl_mem)"
        }
        CL_INVALID_BUFFER_SIZE => "Keep a buffer between 1 byte and CL_DEVICE_MAX_MEM_ALLOC_SIZE",
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => {
            "Release memory that is no longer needed, or work in smaller pieces"
        }
        CL_OUT_OF_RESOURCES => {
            "Use less local memory or smaller groups, and look for a kernel that reaches outside its memory"
        }
        CL_PROFILING_INFO_NOT_AVAILABLE => {
            "Create the queue with CL_QUEUE_PROFILING_ENABLE, and wait for the command first"
        }
        CL_MISALIGNED_SUB_BUFFER_OFFSET => {
            "Start a sub-buffer at a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN bits"
        }
        CL_MEM_COPY_OVERLAP => {
            "Copy between ranges that do not overlap, through a second buffer if need be"
        }
        CL_INVALID_HOST_PTR => "Give a host pointer exactly when the flags use or copy one",
        CL_INVALID_EVENT_WAIT_LIST => {
            "Give a wait list of live events with their count, or NULL and 0"
        }
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => {
            "Find the command or user event that failed before it"
        }
        CL_INVALID_PLATFORM
        | CL_INVALID_DEVICE
        | CL_INVALID_CONTEXT
        | CL_INVALID_COMMAND_QUEUE
        | CL_INVALID_MEM_OBJECT
        | CL_INVALID_SAMPLER
        | CL_INVALID_PROGRAM
        | CL_INVALID_KERNEL
        | CL_INVALID_EVENT => {
            "Pass an object that was made without error, is not released, and is of the same context"
        }
        _ => {
            "See its arguments with `clscope calls --failed`, and correct the one that the status names"
        }
    }
}
