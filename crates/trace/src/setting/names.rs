//! The names of the settings. They are environment variables, which a trace keeps.

pub const PREFIX: &str = "CLSCOPE_";
pub const TRACE: &str = "CLSCOPE_TRACE";
/// The path of the layer's library.
pub const LAYER: &str = "CLSCOPE_LAYER";
/// A copy of `OPENCL_LAYERS` that no loader cuts.
pub const LAYER_LIST: &str = "CLSCOPE_LAYER_LIST";
pub const MAX_SIZE: &str = "CLSCOPE_MAX_SIZE";
pub const SAMPLE: &str = "CLSCOPE_SAMPLE";
pub const STACKS: &str = "CLSCOPE_STACKS";
pub const HASH_TRANSFERS: &str = "CLSCOPE_HASH_TRANSFERS";
/// Keep programs' binaries even where the driver is slow to give them.
pub const BINARIES: &str = "CLSCOPE_BINARIES";

/// A platform's name, a device's, and how many devices of the same name come before it.
pub const DEVICE: &str = "CLSCOPE_DEVICE";
pub const POSE_AS: &str = "CLSCOPE_POSE_AS";
pub const COMPUTE_UNITS: &str = "CLSCOPE_COMPUTE_UNITS";
pub const PARTITION: &str = "CLSCOPE_PARTITION";
pub const BUILD_OPTIONS: &str = "CLSCOPE_BUILD_OPTIONS";
pub const REPLACE_SOURCE: &str = "CLSCOPE_REPLACE_SOURCE";

/// Patterns of kernels' names.
pub const CAPTURE: &str = "CLSCOPE_CAPTURE";
pub const CAPTURE_LAUNCH: &str = "CLSCOPE_CAPTURE_LAUNCH";
pub const CAPTURE_LIMIT: &str = "CLSCOPE_CAPTURE_LIMIT";
/// The layer chooses the launches to capture, and they may take this many bytes in all.
pub const CAPTURE_BUDGET: &str = "CLSCOPE_CAPTURE_BUDGET";
/// The layer watches the host memory that commands use, and captures more launches.
pub const SANITIZE: &str = "CLSCOPE_SANITIZE";
/// The names of the tuned kernels, and the JSON of each one's tuning.
pub const TUNED: &str = "CLSCOPE_TUNED";
pub const TUNINGS: &str = "CLSCOPE_TUNINGS";

pub const FUNCTIONS: &str = "CLSCOPE_FUNCTIONS";
pub const SKIP_FUNCTIONS: &str = "CLSCOPE_SKIP_FUNCTIONS";
pub const KERNELS: &str = "CLSCOPE_KERNELS";
pub const SKIP_KERNELS: &str = "CLSCOPE_SKIP_KERNELS";
pub const RANGES: &str = "CLSCOPE_RANGES";
pub const DELAY_NS: &str = "CLSCOPE_DELAY_NS";
pub const DURATION_NS: &str = "CLSCOPE_DURATION_NS";
pub const MAX_CALLS: &str = "CLSCOPE_MAX_CALLS";
pub const START_PAUSED: &str = "CLSCOPE_START_PAUSED";

/// Patterns that leave calls out at any time.
pub const FILTERS: [&str; 4] = [FUNCTIONS, SKIP_FUNCTIONS, KERNELS, SKIP_KERNELS];
/// The settings that pause recording.
const PAUSES: [&str; 5] = [RANGES, DELAY_NS, DURATION_NS, MAX_CALLS, START_PAUSED];
/// The settings that change what the program's device is like, or what it builds or launches.
pub const CHANGES: [&str; 6] =
    [POSE_AS, COMPUTE_UNITS, PARTITION, BUILD_OPTIONS, REPLACE_SOURCE, TUNED];
const RECORDED: [&str; 10] = [
    MAX_SIZE,
    SAMPLE,
    STACKS,
    HASH_TRANSFERS,
    BINARIES,
    CAPTURE,
    CAPTURE_LAUNCH,
    CAPTURE_LIMIT,
    CAPTURE_BUDGET,
    SANITIZE,
];
const PLUMBING: [&str; 4] = [TRACE, LAYER, LAYER_LIST, TUNINGS];

/// The settings that leave calls out.
pub fn scope() -> impl Iterator<Item = &'static str> {
    FILTERS.into_iter().chain(PAUSES)
}

/// The settings that a trace keeps, as they decide what is in it.
pub fn recorded() -> impl Iterator<Item = &'static str> {
    RECORDED.into_iter().chain([DEVICE]).chain(CHANGES).chain(scope())
}

/// Every setting's name.
pub fn names() -> impl Iterator<Item = &'static str> {
    PLUMBING.into_iter().chain(recorded())
}
