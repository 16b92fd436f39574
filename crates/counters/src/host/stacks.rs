//! Reads one process's stacks, with native and Python frames together.

use super::memory::Memory;
use super::modules::Modules;
use super::output::Output;
use super::python::Interpreter;
use super::unwind::Walk;
use clscope_api::modules::{is_drivers, is_runtime, is_tracers};
use clscope_sys::clock::monotonic_ns;
use clscope_sys::python::is_interpreter;
use clscope_sys::remote::{CAN_UNWIND, Registers};
use clscope_trace::host::Frame;
use framehop::x86_64::CacheX86_64;

/// A stack that seems to lead through a new module has the mappings read again after this long.
/// The pause doubles for as long as nothing is new, as code may have been made at run time.
const LEAST_PAUSE_NS: u64 = 2_000_000;
const LONGEST_PAUSE_NS: u64 = 1_000_000_000;

#[derive(Default)]
pub struct Stacks {
    modules: Modules,
    cache: CacheX86_64,
    /// Code has been mapped since the mappings were read.
    pub is_stale: bool,
    refreshed_ns: u64,
    pause_ns: u64,
    /// Where the modules start that may be an interpreter, and the one that is.
    pythons: Vec<u64>,
    interpreter: Option<Interpreter>,
}

#[derive(Default)]
pub struct Found {
    pub stack: Option<u32>,
    /// The thread was started by a driver or by clscope.
    pub is_foreign: bool,
}

impl Stacks {
    pub fn has_python(&self) -> bool {
        self.interpreter.is_some()
    }

    fn refresh(&mut self, tid: u32, memory: &mut Memory, output: &mut Output) {
        let has_changed = self.modules.refresh(tid);
        (self.is_stale, self.refreshed_ns) = (false, monotonic_ns());
        self.pause_ns =
            if has_changed { 0 } else { 2 * self.pause_ns }.clamp(LEAST_PAUSE_NS, LONGEST_PAUSE_NS);
        let pythons = self.modules.mapped().filter(|(_, it)| is_interpreter(it.name()));
        let (starts, files): (Vec<_>, Vec<_>) =
            pythons.map(|(start, it)| (start, it.file.clone())).unzip();
        if starts != self.pythons {
            self.interpreter = starts.iter().zip(files).find_map(|(&start, file)| {
                let bias = self.modules.holding(start, memory, output)?.bias;
                Interpreter::in_file(&file, bias, memory).unwrap_or_else(|()| {
                    let file = file.display();
                    output.lacks(format!("the frames of {file} cannot be read; the standard builds of CPython 3.9 to 3.15 can"));
                    None
                })
            });
            self.pythons = starts;
        }
    }

    /// Without `registers` there are only Python's frames. `copied` is the stack from their pointer up.
    pub fn read(
        &mut self,
        tid: u32,
        registers: Option<Registers>,
        copied: &[u8],
        output: &mut Output,
    ) -> Found {
        let (registers, memory) =
            (registers.filter(|_| CAN_UNWIND), &mut Memory::new(tid, (0, &[])));
        let may_refresh = monotonic_ns() - self.refreshed_ns >= self.pause_ns;
        let is_unknown =
            registers.map_or(self.interpreter.is_none(), |it| !self.modules.has_code_at(it.pc));
        let mut python = self.python_frames(tid, output);
        if self.is_stale || is_unknown && may_refresh {
            self.refresh(tid, memory, output);
            python = python.filter(|it| !it.is_empty()).or_else(|| self.python_frames(tid, output));
        }
        let Some(python) = python else { return Found::default() };
        let memory = &mut Memory::new(tid, (registers.map_or(0, |it| it.sp), copied));
        let (native, is_whole) = registers.map_or_else(Default::default, |registers| {
            let Self { modules, cache, .. } = self;
            Walk { modules, cache, memory, output, tries: 0 }.frames(registers)
        });
        self.is_stale |= registers.is_some() && !is_whole && may_refresh;

        let (mut frames, mut rest, mut is_foreign) = (Vec::new(), python.iter().peekable(), false);
        for frame in native {
            let Some(module) = self.modules.holding(frame.address, memory, output) else {
                continue;
            };
            let is_hidden = is_interpreter(&module.name);
            while let Some(inner) =
                rest.next_if(|it| it.anchor.map_or(is_hidden, |anchor| anchor < frame.sp))
            {
                frames.push(inner.number);
            }
            if python.is_empty() || !is_hidden {
                frames.push(
                    output.frame(Frame::Native(
                        module.number,
                        frame.address.wrapping_sub(module.bias),
                    )),
                );
            }
            let name = String::from_utf8_lossy(&module.name);
            if !is_runtime(&name) {
                is_foreign = is_drivers(&name) || is_tracers(&name);
            }
        }
        frames.extend(rest.map(|it| it.number));
        Found { stack: output.stack(&frames), is_foreign: is_foreign && is_whole }
    }

    fn python_frames(
        &mut self,
        tid: u32,
        output: &mut Output,
    ) -> Option<Vec<super::python::Frame>> {
        const TRIES: usize = 3;
        let Some(interpreter) = &mut self.interpreter else { return Some(Vec::new()) };
        (0..TRIES).find_map(|_| interpreter.frames(tid, &mut Memory::new(tid, (0, &[])), output))
    }
}
