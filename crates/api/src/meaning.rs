//! The types of query results and of property values, which the registry does not state.

use crate::cl::*;
use crate::role::vocabulary as v;
use crate::{Bits, Scalar};

/// The type of what a query name or property key stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Text,
    One(Scalar),
    Many(Scalar),
    Properties,
    /// A plain number if it has the size of one.
    Unstated,
}

pub fn meaning(name: u32) -> Meaning {
    use Meaning::{Many, One};
    use Scalar::{Address, Bool, Execution, Flags, I32, ImageFormat, Symbol, U64};
    match name {
        CL_PLATFORM_PROFILE
        | CL_PLATFORM_VERSION
        | CL_PLATFORM_NAME
        | CL_PLATFORM_VENDOR
        | CL_PLATFORM_EXTENSIONS
        | CL_PLATFORM_ICD_SUFFIX_KHR
        | CL_DEVICE_NAME
        | CL_DEVICE_VENDOR
        | CL_DRIVER_VERSION
        | CL_DEVICE_PROFILE
        | CL_DEVICE_VERSION
        | CL_DEVICE_EXTENSIONS
        | CL_DEVICE_OPENCL_C_VERSION
        | CL_DEVICE_BUILT_IN_KERNELS
        | CL_DEVICE_IL_VERSION
        | CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED
        | CL_DEVICE_SPIR_VERSIONS
        | CL_DEVICE_BOARD_NAME_AMD
        | CL_PROGRAM_SOURCE
        | CL_PROGRAM_KERNEL_NAMES
        | CL_PROGRAM_BUILD_OPTIONS
        | CL_PROGRAM_BUILD_LOG
        | CL_KERNEL_FUNCTION_NAME
        | CL_KERNEL_ATTRIBUTES
        | CL_KERNEL_ARG_TYPE_NAME
        | CL_KERNEL_ARG_NAME => Meaning::Text,

        CL_DEVICE_PLATFORM | CL_CONTEXT_PLATFORM => One(v::PLATFORM),
        CL_DEVICE_PARENT_DEVICE | CL_QUEUE_DEVICE => One(v::DEVICE),
        CL_CONTEXT_DEVICES
        | CL_PROGRAM_DEVICES
        | CL_MEM_DEVICE_HANDLE_LIST_KHR
        | CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => Many(v::DEVICE),
        CL_QUEUE_CONTEXT | CL_MEM_CONTEXT | CL_SAMPLER_CONTEXT | CL_PROGRAM_CONTEXT
        | CL_KERNEL_CONTEXT | CL_EVENT_CONTEXT => One(v::CONTEXT),
        CL_EVENT_COMMAND_QUEUE | CL_QUEUE_DEVICE_DEFAULT => One(v::QUEUE),
        CL_MEM_ASSOCIATED_MEMOBJECT | CL_IMAGE_BUFFER => One(v::MEMORY),
        CL_KERNEL_PROGRAM => One(v::PROGRAM),

        CL_DEVICE_TYPE => One(Flags(Bits::DeviceType)),
        CL_DEVICE_SINGLE_FP_CONFIG | CL_DEVICE_DOUBLE_FP_CONFIG | CL_DEVICE_HALF_FP_CONFIG => {
            One(Flags(Bits::FloatingPoint))
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => One(Flags(Bits::Execution)),
        CL_QUEUE_PROPERTIES
        | CL_DEVICE_QUEUE_ON_HOST_PROPERTIES
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => One(Flags(Bits::Queue)),
        CL_DEVICE_SVM_CAPABILITIES => One(Flags(Bits::Svm)),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN | CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN => {
            One(Flags(Bits::AffinityDomain))
        }
        CL_MEM_FLAGS => One(Flags(Bits::Memory)),

        CL_DEVICE_IMAGE_SUPPORT
        | CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_ENDIAN_LITTLE
        | CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_HOST_UNIFIED_MEMORY
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC
        | CL_CONTEXT_INTEROP_USER_SYNC
        | CL_SAMPLER_NORMALIZED_COORDS
        | CL_MEM_USES_SVM_POINTER => One(Bool),
        CL_MEM_TYPE
        | CL_EVENT_COMMAND_TYPE
        | CL_SAMPLER_ADDRESSING_MODE
        | CL_SAMPLER_FILTER_MODE
        | CL_SAMPLER_MIP_FILTER_MODE_KHR
        | CL_KERNEL_ARG_ADDRESS_QUALIFIER
        | CL_KERNEL_ARG_ACCESS_QUALIFIER
        | CL_MEM_ALLOC_TYPE_INTEL => One(Symbol),
        CL_EVENT_COMMAND_EXECUTION_STATUS => One(Execution),
        CL_PROGRAM_BUILD_STATUS => One(I32),
        CL_IMAGE_FORMAT => One(ImageFormat),
        CL_MEM_HOST_PTR | CL_MEM_ALLOC_BASE_PTR_INTEL => One(Address),
        CL_PROGRAM_BINARIES | CL_KERNEL_EXEC_INFO_SVM_PTRS => Many(Address),
        CL_DEVICE_MAX_WORK_ITEM_SIZES
        | CL_PROGRAM_BINARY_SIZES
        | CL_KERNEL_GLOBAL_WORK_SIZE
        | CL_KERNEL_COMPILE_WORK_GROUP_SIZE
        | CL_DEVICE_SUB_GROUP_SIZES_INTEL
        | CL_DEVICE_PARTITION_PROPERTIES
        | CL_DEVICE_PARTITION_BY_COUNTS => Many(U64),
        CL_CONTEXT_PROPERTIES
        | CL_QUEUE_PROPERTIES_ARRAY
        | CL_MEM_PROPERTIES
        | CL_PIPE_PROPERTIES
        | CL_SAMPLER_PROPERTIES
        | CL_DEVICE_PARTITION_TYPE => Meaning::Properties,
        _ => Meaning::Unstated,
    }
}

/// What follows a key in a property list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PropertyShape {
    Value,
    /// Values up to this terminator.
    List(u64),
}

pub fn property_shape(key: u64) -> PropertyShape {
    match u32::try_from(key) {
        Ok(
            CL_DEVICE_PARTITION_BY_COUNTS
            | CL_DEVICE_PARTITION_BY_COUNTS_EXT
            | CL_MEM_DEVICE_HANDLE_LIST_KHR
            | CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR
            | CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR,
        ) => PropertyShape::List(0),
        Ok(CL_DEVICE_PARTITION_BY_NAMES_EXT) => PropertyShape::List(u64::MAX),
        _ => PropertyShape::Value,
    }
}

/// A key of a property list, with its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Property<'a> {
    pub key: u64,
    pub values: &'a [u64],
}

/// Splits a property list, which need not be terminated.
pub fn properties(mut words: &[u64]) -> impl Iterator<Item = Property<'_>> {
    std::iter::from_fn(move || {
        let (&key, rest) = words.split_first().filter(|(key, _)| **key != 0)?;
        let (count, terminator) = match property_shape(key) {
            PropertyShape::Value => (rest.len().min(1), 0),
            PropertyShape::List(end) => (rest.iter().take_while(|&&word| word != end).count(), 1),
        };
        words = rest.get(count + terminator..).unwrap_or_default();
        Some(Property { key, values: &rest[..count] })
    })
}
