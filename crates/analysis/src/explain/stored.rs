//! The profiles that a trace holds.

use super::profile::Profile;
use clscope_trace::folder;
use clscope_trace::read::Trace;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Stored {
    /// The newest of each kernel on each device, with its file. The kernel with the most time is first.
    pub profiles: Vec<(PathBuf, Profile)>,
    /// Why each of the other files cannot be read.
    pub damage: Vec<String>,
}

impl Stored {
    pub fn is_in(trace: &Trace) -> bool {
        trace.files(folder::PROFILE).next().is_some()
    }

    pub fn of(trace: &Trace) -> Self {
        let (mut stored, mut seen) = (Self::default(), BTreeSet::new());
        let mut files: Vec<_> = trace.files(folder::PROFILE).collect();
        files.sort_by_cached_key(|file| Reverse(folder::stamp(file).map(|(_, time)| time)));
        for file in files {
            match Profile::read(file) {
                Ok(it) if seen.insert((it.kernel.clone(), it.device.clone())) => {
                    stored.profiles.push((file.into(), it))
                }
                Ok(_) => {}
                Err(why) => stored.damage.push(why),
            }
        }
        stored.profiles.sort_by_key(|(_, it)| (Reverse(it.usage.total_ns), it.kernel.clone()));
        stored
    }

    /// Whether the capture in this file has been measured on some device.
    pub fn has_capture(trace: &Trace, capture: &Path) -> bool {
        trace
            .files(folder::PROFILE)
            .any(|file| file.with_extension("").file_stem() == capture.file_stem())
    }
}
