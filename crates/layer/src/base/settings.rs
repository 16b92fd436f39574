//! This process's settings, read from its environment.

use clscope_api::DEVICE_TYPES;
use clscope_sys::thread::keeping_errno;
use clscope_trace::capture::Tuning;
use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::OnceLock;

pub use clscope_trace::setting::*;

/// The most memory that a launch may use and be captured, unless the user says otherwise.
const DEFAULT_CAPTURE_LIMIT: u64 = 4 << 30;

/// Our variables. A program that has cleared its environment is asked for the one that it started with.
fn variables() -> &'static [(OsString, OsString)] {
    static VARIABLES: OnceLock<Vec<(OsString, OsString)>> = OnceLock::new();
    VARIABLES.get_or_init(|| {
        let mut all: Vec<_> = std::env::vars_os().collect();
        if !all.iter().any(|(name, _)| name == TRACE) {
            all.extend(clscope_sys::process::initial_environment());
        }
        all.retain(|(name, value)| {
            name.as_encoded_bytes().starts_with(PREFIX.as_bytes()) && !value.is_empty()
        });
        all
    })
}

pub fn variable(name: &str) -> Option<&'static [u8]> {
    variables().iter().find(|(found, _)| found == name).map(|(_, value)| value.as_encoded_bytes())
}

pub fn list(name: &str) -> Vec<String> {
    let items = variable(name).into_iter().flat_map(|value| value.split(|&byte| byte == b','));
    items.map(decode).collect()
}

pub fn text(name: &str) -> Option<String> {
    variable(name).map(decode)
}

fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(|value| clscope_sys::os_string(value).into())
}

/// Whether the settings name this library as the layer, or name none.
pub fn is_for_this_library() -> bool {
    let this = clscope_sys::library::holding(is_for_this_library as *const () as usize);
    match (path(LAYER).and_then(|layer| layer.canonicalize().ok()), this) {
        (Some(layer), Some(this)) => this.canonicalize().map_or(true, |this| this == layer),
        _ => true,
    }
}

pub struct Selection {
    pub device: DeviceKey,
    pub posed_type: Option<u64>,
    pub compute_units: Option<u32>,
    pub partition: Option<Partition>,
}

pub struct Settings {
    pub trace: Option<PathBuf>,
    pub max_size: Option<u64>,
    /// One launch in this many is timed.
    pub sample: u64,
    pub stacks: bool,
    pub hash_transfers: bool,
    pub sanitize: bool,
    pub selection: Option<Selection>,
    /// What selects a program, and the file to build in its place.
    pub replacements: Vec<(String, String)>,
    /// The numbers of the launches to capture.
    pub capture_launches: Vec<u64>,
    pub capture_limit: u64,
    /// With this, the layer chooses the launches.
    pub capture_budget: Option<u64>,
    pub tunings: Vec<Tuning>,
    pub delay_ns: Option<u64>,
    pub duration_ns: Option<u64>,
    pub max_calls: Option<u64>,
    pub start_paused: bool,
    /// What is wrong with the settings, for the user.
    pub complaints: Vec<String>,
}

/// Reads settings, and keeps a complaint about each that it cannot.
struct Reader(Vec<String>);

impl Reader {
    fn parse<T>(&mut self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let value = text(name)?;
        let parsed = parse(&value);
        if parsed.is_none() {
            self.0.push(format!(
                "{name}={value:?} is not valid and is ignored; `clscope env` writes valid settings"
            ));
        }
        parsed
    }

    fn value<T: FromStr>(&mut self, name: &str) -> Option<T> {
        self.parse(name, |value| value.parse().ok())
    }

    fn items<T>(&mut self, name: &str, parse: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
        self.parse(name, |_| list(name).iter().map(|item| parse(item)).collect())
    }

    fn selection(&mut self) -> Option<Selection> {
        if variable(DEVICE).is_none() {
            let idle = [POSE_AS, COMPUTE_UNITS, PARTITION]
                .into_iter()
                .filter(|name| variable(name).is_some());
            self.0.extend(idle.map(|name| format!("{name} is ignored without {DEVICE}")));
        }
        Some(Selection {
            device: self.parse(DEVICE, |_| DeviceKey::of(list(DEVICE)))?,
            posed_type: self.parse(POSE_AS, |value| {
                Some(DEVICE_TYPES.iter().find(|(word, _)| *word == value)?.1)
            }),
            compute_units: self.value(COMPUTE_UNITS),
            partition: self.value(PARTITION),
        })
    }
}

impl Settings {
    #[inline]
    pub fn get() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| keeping_errno(Self::read))
    }

    fn read() -> Self {
        let mut reader = Reader(misspellings(variables()));
        let pair = |item: &String| {
            item.split_once('=').map(|(selector, path)| (selector.into(), path.into()))
        };
        Self {
            trace: path(TRACE).and_then(|trace| std::path::absolute(trace).ok()),
            stacks: reader.value::<u8>(STACKS) > Some(0),
            hash_transfers: reader.value::<u8>(HASH_TRANSFERS) > Some(0),
            sanitize: reader.value::<u8>(SANITIZE) > Some(0),
            max_size: reader.value(MAX_SIZE),
            sample: reader.value(SAMPLE).unwrap_or(1),
            selection: reader.selection(),
            replacements: reader
                .parse(REPLACE_SOURCE, |_| list(REPLACE_SOURCE).iter().map(pair).collect())
                .unwrap_or_default(),
            capture_launches: reader
                .items(CAPTURE_LAUNCH, |item| item.parse().ok())
                .unwrap_or_else(|| vec![1]),
            capture_limit: reader.value(CAPTURE_LIMIT).unwrap_or(DEFAULT_CAPTURE_LIMIT),
            capture_budget: reader.value(CAPTURE_BUDGET),
            tunings: reader.items(TUNINGS, |item| Tuning::from_json(item).ok()).unwrap_or_default(),
            delay_ns: reader.value(DELAY_NS),
            duration_ns: reader.value(DURATION_NS),
            max_calls: reader.value(MAX_CALLS),
            start_paused: reader.value::<u8>(START_PAUSED) > Some(0),
            complaints: reader.0,
        }
    }
}
