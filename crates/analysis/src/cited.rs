//! A call that a result points at.

use clscope_model::call::{Call, Known, StackId};
use clscope_model::stacks::Frame;
use clscope_model::walk::World;
use serde::{Deserialize, Serialize};

/// Small enough to keep for every command.
#[derive(Clone, Copy, Debug)]
pub struct CallRef {
    pub function: usize,
    pub tid: u32,
    pub start_ns: u64,
    /// `None` if it never returned.
    pub end_ns: Option<u64>,
    stack: Option<StackId>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CitedCall {
    pub function: String,
    pub tid: u32,
    pub start_ns: u64,
    pub end_ns: u64,
    /// Known under `--stacks`.
    pub source: Option<Frame>,
}

impl CallRef {
    pub fn of(call: &Call) -> Self {
        let (function, tid, start_ns) = (call.raw.function(), call.raw.tid, call.raw.start_ns());
        Self { function, tid, start_ns, end_ns: call.end_ns, stack: call.stack() }
    }

    /// A call that never returned lasts until `last_ns`.
    pub fn cite(&self, world: &World, functions: &[Known], last_ns: u64) -> CitedCall {
        CitedCall {
            function: functions[self.function].signature.name.clone(),
            tid: self.tid,
            start_ns: self.start_ns,
            end_ns: self.end_ns.unwrap_or(last_ns),
            source: self.stack.and_then(|stack| world.stacks.site(stack).cloned()),
        }
    }
}

impl CitedCall {
    /// ` at app.c:41`, or nothing.
    pub fn at(&self) -> String {
        self.source.as_ref().map_or_else(String::new, |frame| format!(" at {}", frame.place()))
    }
}
