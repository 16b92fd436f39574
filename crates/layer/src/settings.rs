//! The environment variables through which the launcher, or a user, directs the layer.

use crate::select::Partition;
use clscope_api::DEVICE_TYPES;
use clscope_trace::capture::Tuning;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use std::borrow::Cow;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::OnceLock;

pub use clscope_trace::setting::*;

/// The most memory that a launch may use and be captured, unless the user says otherwise.
const DEFAULT_CAPTURE_LIMIT: u64 = 4 << 30;

/// A setting's value is its items, percent-encoded and joined by commas. It then needs no quotes,
/// on whose meaning shells, service files and container files disagree.
pub fn encode<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'_')
        .remove(b'-')
        .remove(b'.')
        .remove(b'/')
        .remove(b':')
        .remove(b'=')
        .remove(b'*');
    let items: Vec<_> = items
        .into_iter()
        .map(|item| utf8_percent_encode(item.as_ref(), KEPT).to_string())
        .collect();
    items.join(",")
}

/// This process's rank in its job, if it is in one.
pub fn rank() -> Option<u32> {
    // A launcher comes before the resource managers that it may run under.
    const VARIABLES: [&str; 6] = [
        "OMPI_COMM_WORLD_RANK",
        "PMIX_RANK",
        "PMI_RANK",
        "PALS_RANKID",
        "FLUX_TASK_RANK",
        "SLURM_PROCID",
    ];
    VARIABLES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
}

/// Names a device in a way that holds under any loader.
pub struct DeviceKey {
    pub platform: String,
    pub name: String,
    /// How many devices with the same two names come before it.
    pub namesakes_before: usize,
}

impl DeviceKey {
    pub fn items(&self) -> [String; 3] {
        [self.platform.clone(), self.name.clone(), self.namesakes_before.to_string()]
    }

    fn of(items: Vec<String>) -> Option<Self> {
        let [platform, name, number] = items.try_into().ok()?;
        Some(Self { platform, name, namesakes_before: number.parse().ok()? })
    }
}

/// Our variables. A program that has cleared its environment still has the first one in `/proc`.
fn variables() -> &'static [(OsString, OsString)] {
    static VARIABLES: OnceLock<Vec<(OsString, OsString)>> = OnceLock::new();
    VARIABLES.get_or_init(|| {
        let mut all: Vec<_> = std::env::vars_os().collect();
        if !all.iter().any(|(name, _)| name == TRACE) {
            let initial = std::fs::read("/proc/self/environ").unwrap_or_default();
            all.extend(initial.split(|&byte| byte == 0).filter_map(|entry| {
                let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
                Some((OsString::from_vec(name.into()), OsString::from_vec(value[1..].into())))
            }));
        }
        all.retain(|(name, value)| {
            name.as_bytes().starts_with(PREFIX.as_bytes()) && !value.is_empty()
        });
        all
    })
}

pub(crate) fn variable(name: &str) -> Option<&'static [u8]> {
    variables().iter().find(|(found, _)| found == name).map(|(_, value)| value.as_bytes())
}

pub(crate) fn list(name: &str) -> Vec<String> {
    let items = variable(name).into_iter().flat_map(|value| value.split(|&byte| byte == b','));
    items.map(|item| percent_decode(item).decode_utf8_lossy().trim().into()).collect()
}

pub(crate) fn text(name: &str) -> Option<String> {
    variable(name).map(|value| percent_decode(value).decode_utf8_lossy().trim().into())
}

fn path(name: &str) -> Option<PathBuf> {
    variable(name).map(|value| OsString::from_vec(value.into()).into())
}

/// Whether the settings name this library as the layer, or name none.
pub(crate) fn is_for_this_library() -> bool {
    let this = crate::loader::library_of(is_for_this_library as *const () as usize);
    match (path(LAYER).and_then(|layer| layer.canonicalize().ok()), this) {
        (Some(layer), Some(this)) => PathBuf::from(OsString::from_vec(this.into_bytes()))
            .canonicalize()
            .map_or(true, |this| this == layer),
        _ => true,
    }
}

pub(crate) struct Selection {
    pub device: DeviceKey,
    pub posed_type: Option<u64>,
    pub compute_units: Option<u32>,
    pub partition: Option<Partition>,
}

pub(crate) struct Settings {
    pub trace: Option<PathBuf>,
    pub max_size: Option<u64>,
    /// One launch in this many is timed.
    pub sample: u64,
    pub stacks: bool,
    pub hash_transfers: bool,
    pub selection: Option<Selection>,
    /// What selects a program, and the file to build in its place.
    pub replacements: Vec<(String, String)>,
    /// The numbers of the launches to capture.
    pub capture_launches: Vec<u64>,
    pub capture_limit: u64,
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
        SETTINGS.get_or_init(|| crate::guard::keeping_errno(Self::read))
    }

    fn read() -> Self {
        let mut reader = Reader(misspellings());
        let pair = |item: &String| {
            item.split_once('=').map(|(selector, path)| (selector.into(), path.into()))
        };
        Self {
            trace: path(TRACE).and_then(|trace| std::path::absolute(trace).ok()),
            stacks: reader.value::<u8>(STACKS) > Some(0),
            hash_transfers: reader.value::<u8>(HASH_TRANSFERS) > Some(0),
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
            tunings: reader.items(TUNINGS, |item| Tuning::from_json(item).ok()).unwrap_or_default(),
            delay_ns: reader.value(DELAY_NS),
            duration_ns: reader.value(DURATION_NS),
            max_calls: reader.value(MAX_CALLS),
            start_paused: reader.value::<u8>(START_PAUSED) > Some(0),
            complaints: reader.0,
        }
    }
}

/// A sentence for each variable of the environment that looks like a setting and is none.
pub fn misspellings() -> Vec<String> {
    let given = variables().iter().map(|(name, _)| name.to_string_lossy());
    let sentence = |name: Cow<str>| {
        let nearest =
            names().min_by_key(|known| strsim::levenshtein(known, &name)).unwrap_or(TRACE);
        format!("{name} is not a setting and is ignored; the nearest is {nearest}")
    };
    given.filter(|name| !names().any(|known| name == known)).map(sentence).collect()
}
