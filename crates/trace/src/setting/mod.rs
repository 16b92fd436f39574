//! The settings, through which the launcher or a user directs the layer.

mod names;
mod partition;

pub use names::*;
pub use partition::Partition;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};
use std::borrow::Cow;
use std::ffi::OsString;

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

/// Undoes [`encode`] for one item.
pub fn decode(item: &[u8]) -> String {
    percent_decode(item).decode_utf8_lossy().trim().into()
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
    pub same_name_before: usize,
}

impl DeviceKey {
    pub fn items(&self) -> [String; 3] {
        [self.platform.clone(), self.name.clone(), self.same_name_before.to_string()]
    }

    pub fn of(items: Vec<String>) -> Option<Self> {
        let [platform, name, number] = items.try_into().ok()?;
        Some(Self { platform, name, same_name_before: number.parse().ok()? })
    }
}

/// A sentence for each of `variables` that looks like a setting and is none.
pub fn misspellings(variables: &[(OsString, OsString)]) -> Vec<String> {
    let set = variables.iter().filter(|(_, value)| !value.is_empty());
    let given = set.map(|(name, _)| name.to_string_lossy()).filter(|name| name.starts_with(PREFIX));
    let sentence = |name: Cow<str>| {
        let nearest =
            names().min_by_key(|known| strsim::levenshtein(known, &name)).unwrap_or(TRACE);
        format!("{name} is not a setting and is ignored; the nearest is {nearest}")
    };
    given.filter(|name| !names().any(|known| name == known)).map(sentence).collect()
}
