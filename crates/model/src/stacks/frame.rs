//! One frame of a stack, and how it is named.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Frame {
    /// Demangled.
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The path of the executable or library; `None` for a Python frame.
    pub module: Option<String>,
    /// The call's address as the module's file counts it, where the line is unknown.
    pub address: Option<u64>,
}

pub(super) fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Frame {
    /// The function, or else the file name of the module.
    pub fn name(&self) -> &str {
        self.function.as_deref().or(self.module.as_deref().map(base_name)).unwrap_or("unknown")
    }

    /// Whether it is in the C library, whose time is better charged to its caller.
    pub fn is_in_c_library(&self) -> bool {
        self.module.as_deref().map(base_name).is_some_and(clscope_api::modules::is_c_library)
    }

    /// `solver.py:41`, or `app+0x11a4` where there is no line.
    pub fn place(&self) -> String {
        match (&self.file, self.line, &self.module, self.address) {
            (Some(file), Some(line), ..) => format!("{}:{line}", base_name(file)),
            (.., Some(module), Some(address)) => format!("{}+{address:#x}", base_name(module)),
            (Some(file), ..) => base_name(file).into(),
            _ => "unknown".into(),
        }
    }
}

/// `step (solver.py:41)`.
impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.function {
            Some(function) => write!(f, "{function} ({})", self.place()),
            None => f.write_str(&self.place()),
        }
    }
}
