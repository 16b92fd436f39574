//! What to do about a status, where the cause has no fix of its own.

use clscope_api::cl::*;

pub fn fix(status: i32) -> &'static str {
    match status {
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => {
            "Pass a local size that divides the global size and is within the kernel's limits"
        }
        CL_INVALID_KERNEL_ARGS => "Set every argument with clSetKernelArg before the launch",
        CL_BUILD_PROGRAM_FAILURE | CL_COMPILE_PROGRAM_FAILURE | CL_LINK_PROGRAM_FAILURE => {
            "Correct the errors in the build log"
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
            "Use less local memory or smaller work-groups, and look for a kernel that accesses memory out of bounds"
        }
        CL_PROFILING_INFO_NOT_AVAILABLE => {
            "Create the queue with CL_QUEUE_PROFILING_ENABLE, and wait for the command first"
        }
        CL_MISALIGNED_SUB_BUFFER_OFFSET => {
            "Start a sub-buffer at a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN bits"
        }
        CL_MEM_COPY_OVERLAP => {
            "Copy between ranges that do not overlap, or copy through a second buffer"
        }
        CL_INVALID_HOST_PTR => {
            "Pass a host pointer only with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and always with those flags"
        }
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
            "Pass an object that was created without error, is not released, and belongs to the same context"
        }
        _ => {
            "See its arguments with `clscope calls --failed`, and correct the one that the status names"
        }
    }
}
