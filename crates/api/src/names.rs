//! The registry's names for numbers. A number that has none is `None`, for the caller to keep.

use crate::generated::names;
use crate::{Bits, cl};

fn find<K: Ord + Copy>(sorted: &[(K, &'static str)], key: K) -> Option<&'static str> {
    let index = sorted.binary_search_by_key(&key, |entry| entry.0).ok()?;
    Some(sorted[index].1)
}

pub fn status_name(status: i32) -> Option<&'static str> {
    find(names::STATUSES, status)
}

pub fn symbol_name(symbol: u32) -> Option<&'static str> {
    find(names::SYMBOLS, symbol)
}

pub fn execution_name(status: i32) -> Option<&'static str> {
    find(names::EXECUTION_STATUSES, status).or_else(|| status_name(status))
}

/// The names of the bits set in `flags`, and the bits that have no name.
pub fn flag_names(bits: Bits, mut flags: u64) -> (Vec<&'static str>, u64) {
    if bits == Bits::DeviceType && flags == cl::CL_DEVICE_TYPE_ALL {
        return (vec!["CL_DEVICE_TYPE_ALL"], 0);
    }
    let mut set = Vec::new();
    for &(bit, name) in names::of_bits(bits) {
        if flags & bit != 0 {
            set.push(name);
            flags &= !bit;
        }
    }
    (set, flags)
}

/// Our words for the types of device.
pub const DEVICE_TYPES: [(&str, u64); 4] = [
    ("gpu", cl::CL_DEVICE_TYPE_GPU),
    ("cpu", cl::CL_DEVICE_TYPE_CPU),
    ("accelerator", cl::CL_DEVICE_TYPE_ACCELERATOR),
    ("custom", cl::CL_DEVICE_TYPE_CUSTOM),
];

pub fn device_type_word(flags: u64) -> &'static str {
    DEVICE_TYPES.iter().find(|(_, bit)| flags & bit != 0).map_or("other", |(word, _)| word)
}
