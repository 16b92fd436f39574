//! A call as a line of the API trace section.

use crate::rcp::escaped;
use clscope_analysis::rows::CallRow;
use clscope_api::{Function, Role};
use clscope_model::{Argument, Name};
use std::fmt::Write;

/// RCP's parser ends an argument, the arguments or the line at any of these.
const SYNTAX: &str = ";()/*\"<>";
const MAX_TEXT: usize = 1000;

/// A damaged trace may name a function in any way.
pub fn name(call: &CallRow) -> String {
    escaped(call.name, " =;()/*<>", MAX_TEXT)
}

/// Gives each object a number in place of its handle, which drivers reuse.
#[derive(Default)]
pub struct Handles {
    pub process: u64,
    labels: Vec<&'static str>,
}

impl Handles {
    pub fn of(&mut self, name: Name) -> String {
        let kind = self.labels.iter().position(|label| *label == name.label).unwrap_or_else(|| {
            self.labels.push(name.label);
            self.labels.len() - 1
        });
        format!("0x{:04X}{kind:02X}{:010X}", self.process, name.number)
    }

    pub fn line(&mut self, call: &CallRow, function: Option<&Function>) -> String {
        let mut line = String::new();
        match (&call.result, call.status) {
            (Some(result), _) => self.write(&mut line, result),
            (None, Some(status)) => line += &status.to_string(),
            (None, None) => line += "UNKNOWN",
        }
        line.extend([" = ", &name(call), " ( "]);
        for (index, (name, argument)) in call.arguments.iter().enumerate() {
            line += if index == 0 { "" } else { ";" };
            let role = function.and_then(|row| {
                Some(row.params.iter().find(|param| param.name.as_str() == *name)?.role)
            });
            // What a pointer leads to stands in brackets.
            let is_pointee = role.is_some_and(|role| {
                role.by_value().is_none() && !matches!(role, Role::Text | Role::Properties)
            });
            let bracketed = is_pointee && !matches!(argument, Argument::Null | Argument::List(_));
            line += if bracketed { "[" } else { "" };
            self.write(&mut line, argument);
            line += if bracketed { "]" } else { "" };
        }
        line + " )"
    }

    fn write(&mut self, out: &mut String, argument: &Argument) {
        let _ = match argument {
            Argument::Null => out.write_str("NULL"),
            Argument::Unknown => out.write_str("UNKNOWN"),
            Argument::Unsigned(number) => write!(out, "{number}"),
            Argument::Signed(number) => write!(out, "{number}"),
            Argument::Bool(flag) => out.write_str(if *flag { "CL_TRUE" } else { "CL_FALSE" }),
            Argument::Symbol(name) => out.write_str(name),
            Argument::Object(name, _) | Argument::Inside(name, 0) => out.write_str(&self.of(*name)),
            Argument::Inside(name, offset) => write!(out, "{}+{offset}", self.of(*name)),
            Argument::Address(address) => write!(out, "0x{address:016X}"),
            Argument::Text(text) => write!(out, "\"{}\"", escaped(text, SYNTAX, MAX_TEXT)),
            Argument::Bytes(bytes) => match Argument::number_in(bytes) {
                Some(number) => write!(out, "{number:#X}"),
                None => bytes.iter().take(MAX_TEXT / 2).try_for_each(|b| write!(out, "{b:02X}")),
            },
            Argument::Code(code) => out.write_str(&code.blob),
            Argument::List(items) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.push_str(if index == 0 { "" } else { "," });
                    self.write(out, item);
                }
                out.write_str("]")
            }
            Argument::Fields(fields) => {
                out.push('{');
                for (index, (name, field)) in fields.iter().enumerate() {
                    out.extend([if index == 0 { "" } else { "," }, name, "="]);
                    self.write(out, field);
                }
                out.write_str("}")
            }
        };
    }
}
