//! CUPTI's functions for PC sampling, SASS metrics and range profiling, and what they point to.

use crate::nvidia::cupti::{Call, Object, Text, calls};

calls! {
    EnableSampling = cuptiPCSamplingEnable { context: Object }
    DisableSampling = cuptiPCSamplingDisable { context: Object }
    ReasonCount = cuptiPCSamplingGetNumStallReasons { context: Object, count: *mut usize }
    Reasons = cuptiPCSamplingGetStallReasons {
        context: Object, count: usize, ids: *mut u32, names: *mut *mut u8
    }
    ConfigureSampling = cuptiPCSamplingSetConfigurationAttribute {
        context: Object, count: usize, attributes: *mut Attribute
    }
    TakeSamples = cuptiPCSamplingGetData { context: Object, batch: *mut Batch }

    MetricCount = cuptiSassMetricsGetNumOfMetrics { chip: Text, count: usize }
    Metrics = cuptiSassMetricsGetMetrics { chip: Text, count: usize, metrics: *mut Metric }
    ConfigureCounting = cuptiSassMetricsSetConfig { count: usize, chosen: *mut Chosen, device: u32 }
    EnableCounting = cuptiSassMetricsEnable { context: Object, is_lazy: u8 }
    RecordCount = cuptiSassMetricsGetDataProperties { context: Object, records: usize, instances: usize }
    TakeRecords = cuptiSassMetricsFlushData {
        context: Object, records: usize, instances: usize; data: *mut Record
    }

    EnableRanges = cuptiRangeProfilerEnable { context: Object, profiler: Object }
    DisableRanges = cuptiRangeProfilerDisable { profiler: Object }
    ImageLen = cuptiRangeProfilerGetCounterDataSize {
        profiler: Object, names: *const Text, count: usize, ranges: usize, nodes: u32, len: usize
    }
    ClearImage = cuptiRangeProfilerCounterDataImageInitialize {
        profiler: Object, len: usize, image: *mut u8
    }
    ConfigureRanges = cuptiRangeProfilerSetConfig {
        profiler: Object, config_len: usize, config: *const u8, len: usize, image: *mut u8,
        range: u32, replay: u32, ranges: usize, levels: u16, least_level: u16, pass: usize, level: u16
    }
    StartPass = cuptiRangeProfilerStart { profiler: Object }
    StopPass = cuptiRangeProfilerStop { profiler: Object, pass: usize, level: usize, is_last: u8 }
    DecodeRanges = cuptiRangeProfilerDecodeData { profiler: Object, dropped: usize }
}

/// `CUpti_PCSamplingConfigurationInfo`. Its value is a union.
#[repr(C)]
pub struct Attribute {
    pub name: u32,
    pub status: i32,
    pub value: [usize; 3],
}

/// `CUpti_PCSamplingData`.
#[repr(C)]
#[derive(Default)]
pub struct Batch {
    pub size: usize,
    pub room: usize,
    pub samples: u64,
    pub dropped: u64,
    pub len: usize,
    pub remaining: usize,
    pub range: u64,
    pub instructions: *mut Sampled,
    pub foreign_samples: u64,
    pub has_overflowed: u8,
}

/// `CUpti_PCSamplingPCData`.
#[repr(C)]
#[derive(Default)]
pub struct Sampled {
    pub size: usize,
    pub module: u64,
    pub offset: u64,
    pub function_index: u32,
    pub padding: u32,
    pub function: Text,
    pub len: usize,
    /// Pairs of a reason's id and its samples.
    pub reasons: *mut [u32; 2],
    pub launch: u32,
}

#[repr(C)]
#[derive(Clone, Default)]
pub struct Metric {
    pub id: u64,
    pub name: Text,
    pub description: Text,
}

#[repr(C)]
pub struct Chosen {
    pub id: u64,
    pub granularity: u8,
}

/// `CUpti_SassMetrics_Data`.
#[repr(C)]
#[derive(Default)]
pub struct Record {
    pub size: usize,
    pub private: Object,
    pub module: u32,
    pub function_index: u32,
    pub function: Text,
    pub offset: u32,
    /// Pairs of a metric's id and its value.
    pub values: *mut [u64; 2],
}
