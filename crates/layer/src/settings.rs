//! The environment variables through which the launcher, or a user, directs the layer.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::OnceLock;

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

/// The settings that a trace keeps, as they decide what is in it.
pub const RECORDED: [&str; 4] = [MAX_SIZE, SAMPLE, STACKS, HASH_TRANSFERS];
const PLUMBING: [&str; 3] = [TRACE, LAYER, LAYER_LIST];

/// Every setting's name.
pub fn names() -> impl Iterator<Item = &'static str> {
    PLUMBING.into_iter().chain(RECORDED)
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

pub(crate) fn text(name: &str) -> Option<String> {
    variable(name).map(|value| String::from_utf8_lossy(value).into_owned())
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

pub(crate) struct Settings {
    pub trace: Option<PathBuf>,
    pub max_size: Option<u64>,
    /// One launch in this many is timed.
    pub sample: u64,
    pub stacks: bool,
    pub hash_transfers: bool,
    /// What is wrong with the settings, for the user.
    pub complaints: Vec<String>,
}

impl Settings {
    pub fn get() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(Self::read)
    }

    fn read() -> Self {
        let unknown = variables().iter().filter(|(name, _)| !names().any(|known| name == known));
        let mut complaints: Vec<_> =
            unknown.map(|(name, _)| misspelling(&name.to_string_lossy())).collect();
        let mut number = |name: &str| {
            let value = text(name)?;
            let parsed = value.trim().parse().ok();
            if parsed.is_none() {
                complaints.push(format!("{name}={value:?} is ignored: it must be a whole number"));
            }
            parsed
        };
        Self {
            trace: path(TRACE).and_then(|trace| std::path::absolute(trace).ok()),
            max_size: number(MAX_SIZE),
            sample: number(SAMPLE).unwrap_or(1),
            stacks: number(STACKS) > Some(0),
            hash_transfers: number(HASH_TRANSFERS) > Some(0),
            complaints,
        }
    }
}

fn misspelling(name: &str) -> String {
    let nearest = names().min_by_key(|known| strsim::levenshtein(known, name)).unwrap_or(TRACE);
    format!("{name} is not a setting and is ignored; the nearest is {nearest}")
}
