//! Reads the values of options.

use std::time::Duration;

/// Nanoseconds, from a time such as `250ms` or `1.5s`. A bare number is seconds.
pub fn time(text: &str) -> Result<u64, String> {
    let time = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text.trim()).ok(),
    };
    time.and_then(|time| time.as_nanos().try_into().ok())
        .ok_or_else(|| "expected a time such as 250ms, 1.5s or 2m".into())
}

/// Bytes, from a size such as `500MB` or `2GiB`.
pub fn size(text: &str) -> Result<u64, String> {
    parse_size::parse_size(text.trim()).map_err(|_| "expected a size such as 500MB or 2GiB".into())
}

/// The sides of a work-group, from `64` or `16x16`. None is 0.
pub fn sides(text: &str) -> Option<Vec<u64>> {
    let side = |side: &str| side.trim().parse::<u32>().ok().filter(|&side| side > 0).map(u64::from);
    text.split(['x', 'X', '×']).map(side).collect()
}
