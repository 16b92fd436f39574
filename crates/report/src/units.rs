//! Figures and a program's text, as people read them.

use clscope_model::Name;
use clscope_model::names::{readable, shortened};
pub use clscope_model::units::{
    bandwidth, bytes, count, counted, duration, hex, percent, share, sizes,
};

use std::collections::HashMap;

pub const UNKNOWN: &str = "?";

pub fn or_unknown<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| UNKNOWN.into(), show)
}

/// A program's text on one line of at most `width` characters, unable to steer the terminal.
pub fn plain(text: &str, width: usize) -> String {
    let mut shown = String::new();
    for c in text.chars().take(width.saturating_add(1)) {
        if c.is_control() { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    if shown.chars().count() > width {
        return shown.chars().take(width.saturating_sub(1)).chain(['…']).collect();
    }
    shown
}

/// `blur (program#2)`. The program is given where it tells a kernel from another of the same name.
pub(crate) fn kernel_label(name: &str, program: Option<Name>, width: usize) -> String {
    let name = plain(&readable(name), width);
    match program {
        Some(program) => format!("{name} ({program})"),
        None => name,
    }
}

/// The names of a table's kernels, each cut so that it still differs from the others.
pub(crate) fn kernel_names<'a>(
    names: impl Iterator<Item = &'a String>,
    width: usize,
) -> HashMap<&'a str, String> {
    /// Comparing each name with every other takes long beyond this.
    const MOST: usize = 1000;
    let names: Vec<_> = names.map(String::as_str).collect();
    let plain: Vec<_> = names.iter().map(|name| plain(&readable(name), usize::MAX)).collect();
    names.iter().copied().zip(plain.chunks(MOST).flat_map(|some| shortened(some, width))).collect()
}

/// What stands before a figure that covers only the `timed` of so many commands.
pub(crate) fn at_least(timed: u64, commands: u64) -> &'static str {
    if timed < commands { "≥ " } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_across_units() {
        assert_eq!(
            [0, 999, 1_000, 9_996, 999_600, 7_200_000_000_000].map(duration),
            ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "1.00 ms", "7200 s"]
        );
        assert_eq!([12, 4096, 64 << 20].map(bytes), ["12 B", "4.00 KiB", "64.0 MiB"]);
        assert_eq!([7, 1000, 1_234_567].map(count), ["7", "1,000", "1,234,567"]);
        assert_eq!(
            [0, 1, 500, 9_999].map(|part| share(part, 10_000)),
            ["0%", "<0.1%", "5.0%", "100%"]
        );
    }

    #[test]
    fn a_programs_text_cannot_steer_the_terminal() {
        assert_eq!(plain("a\x1b[2J\nb", 80), "a\\u{1b}[2J\\nb");
        assert_eq!(plain("äbcdef", 4), "äbc…");
    }
}
