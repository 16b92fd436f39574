//! One call as a line of text, or of JSON.

use crate::units::{UNKNOWN, duration, hex, plain};
use clscope_analysis::Line;
use clscope_model::stacks::Frame;
use clscope_model::{Argument, Outcome, Status};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};
use std::fmt::{self, Display, Formatter};

/// Text is cut to these; JSON has everything.
const MAX_TEXT: usize = 120;
const MAX_ITEMS: usize = 16;

/// An argument as JSON. One that was not recorded is null.
pub(crate) struct Json<'a>(pub &'a Argument);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Argument::Null | Argument::Unknown => out.serialize_unit(),
            Argument::Unsigned(number) => number.serialize(out),
            Argument::Signed(number) => number.serialize(out),
            Argument::Bool(flag) => flag.serialize(out),
            Argument::Symbol(text) | Argument::Text(text) => text.serialize(out),
            Argument::Object(name, _) => name.serialize(out),
            Argument::Inside(..) | Argument::Address(_) => out.collect_str(&Shown(self.0)),
            Argument::Bytes(bytes) => match Argument::number_in(bytes) {
                Some(number) => number.serialize(out),
                None => hex(bytes).serialize(out),
            },
            Argument::Code(code) => code.serialize(out),
            Argument::List(items) => out.collect_seq(items.iter().map(Json)),
            // A property list may repeat a key, and JSON may not.
            Argument::Fields(fields) => {
                let fields = fields.iter().map(|(name, field)| (name.clone(), value(field)));
                fields.collect::<Map<_, _>>().serialize(out)
            }
        }
    }
}

pub(crate) fn value(argument: &Argument) -> Value {
    serde_json::to_value(Json(argument)).unwrap_or_default()
}

/// A line of `calls --json`.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CallJson<'a> {
    name: &'a str,
    pid: u32,
    tid: u32,
    start_ns: u64,
    end_ns: Option<u64>,
    status: Option<Status>,
    args: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<CommandJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack: Option<&'a [Frame]>,
    /// The position in `stack` of the user's own frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    site: Option<Option<usize>>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct CommandJson<'a> {
    queued_ns: Option<u64>,
    submit_ns: Option<u64>,
    start_ns: Option<u64>,
    end_ns: Option<u64>,
    state: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel: Option<&'a str>,
}

pub fn json<'a>(line: &'a Line) -> CallJson<'a> {
    let Line { name, pid, tid, start_ns, end_ns, status, .. } = *line;
    let command = |outcome: Outcome| CommandJson {
        queued_ns: outcome.times().map(|times| times.queued_ns),
        submit_ns: outcome.times().map(|times| times.submit_ns),
        start_ns: outcome.times().map(|times| times.start_ns),
        end_ns: outcome.times().map(|times| times.end_ns),
        state: outcome.word(),
        status: outcome.error(),
        kernel: line.kernel.as_deref(),
    };
    CallJson {
        name,
        pid,
        tid,
        start_ns,
        end_ns,
        status,
        args: line
            .arguments
            .iter()
            .map(|(name, argument)| (name.to_string(), value(argument)))
            .collect(),
        result: line.result.as_ref().map(value),
        command: line.command.map(command),
        hash: line.hash.map(|hash| format!("{hash:016x}")),
        stack: line.stack.as_ref().map(|stack| &stack.frames[..]),
        site: line.stack.as_ref().map(|stack| stack.site),
    }
}

pub(crate) struct Shown<'a>(pub &'a Argument);

fn separated<T>(
    f: &mut Formatter,
    items: &[T],
    show: impl Fn(&mut Formatter, &T) -> fmt::Result,
) -> fmt::Result {
    for (index, item) in items.iter().enumerate().take(MAX_ITEMS) {
        f.write_str(if index == 0 { "" } else { ", " })?;
        show(f, item)?;
    }
    if items.len() > MAX_ITEMS { write!(f, ", … {} in all", items.len()) } else { Ok(()) }
}

/// The API does not say what type bytes have, so they are shown as what they most likely are.
fn untyped(f: &mut Formatter, bytes: &[u8]) -> fmt::Result {
    let Some(number) = Argument::number_in(bytes) else {
        let more = if bytes.len() > 32 { "…" } else { "" };
        return write!(f, "<{}{more}>", hex(&bytes[..bytes.len().min(32)]));
    };
    let everyday = |value: f64| (1e-6..1e9).contains(&value.abs());
    match bytes.len() {
        4 if everyday(f32::from_bits(number as u32).into()) => {
            write!(f, "{number:#x} ({:?})", f32::from_bits(number as u32))
        }
        8 if everyday(f64::from_bits(number)) => {
            write!(f, "{number:#x} ({:?})", f64::from_bits(number))
        }
        4 if (number as i32) < 0 => write!(f, "{number:#x} ({})", number as i32),
        _ => number.fmt(f),
    }
}

impl Display for Shown<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.0 {
            Argument::Null => f.write_str("NULL"),
            Argument::Unknown => f.write_str(UNKNOWN),
            Argument::Unsigned(number) => number.fmt(f),
            Argument::Signed(number) => number.fmt(f),
            Argument::Bool(flag) => f.write_str(if *flag { "CL_TRUE" } else { "CL_FALSE" }),
            Argument::Symbol(name) => f.write_str(name),
            Argument::Object(name, Some(function)) => {
                write!(f, "{name}<{}>", plain(function, MAX_TEXT))
            }
            Argument::Object(name, None) | Argument::Inside(name, 0) => name.fmt(f),
            Argument::Inside(name, offset) => write!(f, "{name}+{offset}"),
            Argument::Address(address) => write!(f, "{address:#x}"),
            Argument::Text(text) => write!(f, "\"{}\"", plain(text, MAX_TEXT)),
            Argument::Bytes(bytes) => untyped(f, bytes),
            Argument::Code(code) => write!(f, "<{} bytes in blobs/{}>", code.bytes, code.blob),
            Argument::List(items) => {
                f.write_str("[")?;
                separated(f, items, |f, item| Shown(item).fmt(f))?;
                f.write_str("]")
            }
            Argument::Fields(fields) => {
                f.write_str("{")?;
                separated(f, fields, |f, (name, field)| write!(f, "{name}={}", Shown(field)))?;
                f.write_str("}")
            }
        }
    }
}

pub struct Text<'a>(pub &'a Line<'a>);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.call(f)?;
        let site = self.0.stack.as_ref().and_then(|stack| stack.frames.get(stack.site?));
        f.write_str(&crate::summary::sites::at(site))
    }
}

/// The frames of a call, each on a line of its own with its file in full.
pub struct Stack<'a>(pub &'a Line<'a>);

impl Display for Stack<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        for frame in self.0.stack.iter().flat_map(|stack| &stack.frames) {
            let place = match (&frame.file, frame.line) {
                (Some(file), Some(line)) => format!("{file}:{line}"),
                _ => frame.place(),
            };
            let function = frame.function.as_deref().unwrap_or(UNKNOWN);
            writeln!(f, "{:13}{} ({})", "", plain(function, MAX_TEXT), plain(&place, usize::MAX))?;
        }
        Ok(())
    }
}

impl Text<'_> {
    fn call(&self, f: &mut Formatter) -> fmt::Result {
        let line = self.0;
        let seconds = line.start_ns.saturating_sub(line.origin_ns) as f64 / 1e9;
        write!(f, "{seconds:10.6} [{}] {}(", line.tid, plain(line.name, MAX_TEXT))?;
        let arguments: Vec<_> =
            line.arguments.iter().filter(|(name, _)| *name != "errcode_ret").collect();
        separated(f, &arguments, |f, (name, argument)| {
            write!(f, "{}={}", plain(name, MAX_TEXT), Shown(argument))
        })?;
        let Some(end_ns) = line.end_ns else { return f.write_str(") has no recorded return") };
        match (&line.result, line.status) {
            (Some(result), Some(status)) if line.failed => {
                write!(f, ") = {}, {status}", Shown(result))
            }
            (Some(result), _) => write!(f, ") = {}", Shown(result)),
            (None, Some(status)) => write!(f, ") = {status}"),
            (None, None) => f.write_str(")"),
        }?;
        write!(f, " <{}>", duration(end_ns.saturating_sub(line.start_ns)))?;
        match line.command {
            None => Ok(()),
            Some(Outcome::Timed(times)) => {
                let delay = duration(times.start_ns.saturating_sub(line.start_ns));
                write!(f, " → ran for {}, {delay} after the call", duration(times.duration_ns()))
            }
            Some(Outcome::Failed(status)) => write!(f, " → failed with {status}"),
            Some(outcome) => write!(f, " → {}", outcome.word().replace('_', " ")),
        }
    }
}
