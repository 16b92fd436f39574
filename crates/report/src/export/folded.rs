//! Device time by call stack, in the folded format that flame graph tools read.

use super::{Format, Source, Writer};
use crate::summary::Folded;
use std::io::{self, Write};

pub const FORMAT: Format = Format {
    name: "folded",
    about: "Device time by call stack, for flame graphs; needs `run --stacks`",
    writer: Writer::Stream(write),
};

fn write(source: &Source, out: &mut dyn Write) -> io::Result<()> {
    if source.summary.device_stacks.is_empty() {
        return Err(io::Error::other("no command has a stack; record with `clscope run --stacks`"));
    }
    out.write_all(Folded(source.summary).to_string().as_bytes())
}
