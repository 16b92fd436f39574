//! The folded format that flame graph tools read. A line has a stack's frames from the outermost,
//! the command, and nanoseconds of device time.

use super::{Format, Source, Writer};
use crate::units::plain;
use clscope_model::stacks::Frame;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

pub const FORMAT: Format = Format {
    name: "folded",
    about: "Device time by call stack, for flame graphs; needs `run --stacks`",
    writer: Writer::Stream(write),
};

fn write(source: &Source, out: &mut dyn Write) -> io::Result<()> {
    if source.summary.device_stacks.is_empty() {
        return Err(io::Error::other("no command has a stack; record with `clscope run --stacks`"));
    }
    let mut lines = BTreeMap::<String, u64>::new();
    for row in &source.summary.device_stacks {
        let names = row.stack.iter().rev().map(Frame::to_string).chain([row.name.clone()]);
        let names: Vec<_> = names.map(|name| plain(&name, usize::MAX).replace(';', ",")).collect();
        let total = lines.entry(names.join(";")).or_default();
        *total = total.saturating_add(row.total_ns);
    }
    let mut out = BufWriter::new(out);
    lines.iter().try_for_each(|(line, ns)| writeln!(out, "{line} {ns}"))?;
    out.flush()
}
