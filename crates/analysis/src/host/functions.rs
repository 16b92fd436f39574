//! Each function's own time, and its time with all that it calls.

use super::{Key, key, leaf};
use clscope_model::stacks::Frame;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "HostFunction"))]
pub struct Function {
    /// Null for all the code of a module that has no symbols.
    pub function: Option<String>,
    pub file: Option<String>,
    /// The line with the most time.
    pub line: Option<u32>,
    pub module: Option<String>,
    /// With its calls of the C library and of code without names, and without those of OpenCL.
    pub self_ns: u64,
    pub total_ns: u64,
}

#[derive(Default)]
struct Sums {
    self_ns: u64,
    total_ns: u64,
    /// The same two by line.
    lines: BTreeMap<u32, (u64, u64)>,
}

#[derive(Default)]
pub struct Functions(BTreeMap<Key, Sums>);

impl Functions {
    /// `is_own` is false for a stack that was in a call of OpenCL.
    pub fn add(&mut self, frames: &[&Frame], ns: u64, is_own: bool) {
        let (Some(leaf), mut seen) = (leaf(frames), BTreeSet::new()) else { return };
        let callers = frames
            .iter()
            .enumerate()
            .skip(leaf)
            .filter(|(at, it)| *at == leaf || it.function.is_some());
        for (at, frame) in
            callers.filter(|(_, it)| seen.insert((&it.function, &it.file, &it.module)))
        {
            let (sums, self_ns) =
                (self.0.entry(key(frame)).or_default(), if at == leaf && is_own { ns } else { 0 });
            sums.add(self_ns, ns, frame.line.map(|line| (line, (self_ns, ns))));
        }
    }

    pub fn merge(&mut self, other: Self) {
        for (key, Sums { self_ns, total_ns, lines }) in other.0 {
            self.0.entry(key).or_default().add(self_ns, total_ns, lines);
        }
    }

    pub fn finish(self) -> Vec<Function> {
        let function = |((function, file, module), Sums { self_ns, total_ns, lines })| {
            let line = lines.into_iter().max_by_key(|it| it.1).map(|it| it.0);
            Function { function, file, line, module, self_ns, total_ns }
        };
        let mut all: Vec<_> = self.0.into_iter().map(function).collect();
        all.sort_by_key(|it| std::cmp::Reverse((it.self_ns, it.total_ns)));
        all
    }
}

impl Sums {
    fn add(
        &mut self,
        self_ns: u64,
        total_ns: u64,
        lines: impl IntoIterator<Item = (u32, (u64, u64))>,
    ) {
        self.self_ns += self_ns;
        self.total_ns += total_ns;
        for (line, (self_ns, total_ns)) in lines {
            let sums = self.lines.entry(line).or_default();
            *sums = (sums.0 + self_ns, sums.1 + total_ns);
        }
    }
}
