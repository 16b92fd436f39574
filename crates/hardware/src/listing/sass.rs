//! NVIDIA's machine code from Volta on: what an instruction is, and which others it waits for.
//!
//! An instruction whose latency varies holds one of six scoreboards until its result is ready, and
//! maybe another until it has read its operands. Each instruction has a mask of the scoreboards that
//! it waits for. These are bits 105 to 125 of the 128, which `nvdisasm` prints but does not decode.

use super::Instruction;
use std::collections::BTreeMap;

/// What [`parse`] needs `nvdisasm` to be given.
pub const OPTIONS: [&str; 3] =
    ["--print-code", "--print-line-info", "--print-instruction-encoding"];
const SCOREBOARDS: u32 = 6;

/// The instructions of each section, by the name of its function. A section also has the subroutines
/// that the function calls.
pub fn parse(listing: &str) -> Vec<(String, Vec<Instruction>)> {
    let mut sections = Vec::<(String, Vec<Instruction>)>::new();
    let (mut labels, mut line) = (Vec::new(), None);
    for text in listing.lines().map(str::trim) {
        if let Some(name) = text.strip_prefix(".text.").and_then(|it| it.strip_suffix(':')) {
            sections.push((name.into(), Vec::new()));
            (labels, line) = (Vec::new(), None);
        }
        let Some((_, instructions)) = sections.last_mut() else { continue };
        if let Some(place) = text.strip_prefix("//## File ") {
            line = place.rsplit_once(", line ").and_then(|(_, number)| number.parse().ok());
        } else if let Some(high) = text.strip_prefix("/* 0x").and_then(|it| it.strip_suffix(" */"))
        {
            let control =
                u64::from_str_radix(high, 16).ok().map(|it| (it >> 41) as u32 & 0x1f_ffff);
            instructions.last_mut().into_iter().for_each(|last| last.control = control);
        } else if let Some((address, rest)) =
            text.strip_prefix("/*").and_then(|it| it.split_once("*/"))
            && let Ok(address) = u64::from_str_radix(address, 16)
        {
            let words: Vec<_> = rest.split(';').next().unwrap_or(rest).split_whitespace().collect();
            let labels = std::mem::take(&mut labels);
            instructions.push(Instruction {
                address,
                text: words.join(" "),
                labels,
                control: None,
                line,
            });
        } else if let Some(label) = text.strip_suffix(':').filter(|it| !it.starts_with(".text.")) {
            // The assembler's own subroutines have no lines.
            line = line.filter(|_| is_local_label(label));
            labels.push(label.into());
        }
    }
    sections
}

/// Any other label starts a function.
pub fn is_local_label(label: &str) -> bool {
    label.starts_with(".L")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A load or a store of global memory, or of memory whose kind is known only at run time.
    Global,
    GlobalAtomic,
    /// What OpenCL calls local memory.
    Shared,
    SharedAtomic,
    /// What OpenCL calls private memory.
    Private,
    Image,
    /// A special function, a conversion, or another instruction that queues for a shared unit.
    Special,
    Barrier,
    Other,
}

/// An instruction's text, in parts.
#[derive(Clone, Copy)]
pub struct Decoded<'a> {
    is_guarded: bool,
    opcode: &'a str,
    modifiers: &'a str,
    operands: &'a str,
}

impl<'a> Decoded<'a> {
    pub fn of(instruction: &'a Instruction) -> Self {
        let text = &*instruction.text;
        let guarded = text.strip_prefix('@').and_then(|it| it.split_once(' '));
        let text = guarded.map_or(text, |(_, rest)| rest);
        let (word, operands) = text.split_once(' ').unwrap_or((text, ""));
        let (opcode, modifiers) = word.split_once('.').unwrap_or((word, ""));
        Self { is_guarded: guarded.is_some(), opcode, modifiers, operands }
    }

    fn has(self, modifier: &str) -> bool {
        self.modifiers.split('.').any(|own| own == modifier)
    }

    pub fn class(self) -> Class {
        match self.opcode {
            "LDG" | "STG" | "LD" | "ST" | "LDGSTS" => Class::Global,
            "ATOM" | "ATOMG" | "RED" | "REDG" => Class::GlobalAtomic,
            "LDS" | "STS" | "LDSM" | "STSM" => Class::Shared,
            "ATOMS" => Class::SharedAtomic,
            "LDL" | "STL" => Class::Private,
            "TEX" | "TLD" | "TLD4" | "TXD" | "TXQ" | "SULD" | "SUST" | "SUATOM" | "SURED" => {
                Class::Image
            }
            "MUFU" | "F2F" | "F2I" | "I2F" | "FRND" | "POPC" | "FLO" | "BREV" | "SHFL"
            | "MATCH" => Class::Special,
            "BAR" => Class::Barrier,
            _ => Class::Other,
        }
    }

    pub fn is_store(self) -> bool {
        matches!(self.opcode, "STG" | "ST" | "STL" | "SUST" | "RED" | "REDG")
    }

    pub fn is_double_precision(self) -> bool {
        matches!(self.opcode, "DADD" | "DMUL" | "DFMA" | "DSETP" | "DMNMX")
            || ["F64", "RCP64H", "RSQ64H"].iter().any(|modifier| self.has(modifier))
    }

    /// Whether it turns a `float` into a `double`, or back.
    pub fn changes_precision(self) -> bool {
        self.opcode == "F2F" && self.has("F64") && self.has("F32")
    }

    fn label(self) -> Option<&'a str> {
        Some(self.operands.split_once("`(")?.1.split_once(')')?.0)
    }

    /// The label of the function that it calls.
    pub fn callee(self) -> Option<&'a str> {
        self.label().filter(|label| self.opcode == "CALL" && !is_local_label(label))
    }

    fn falls_through(self) -> bool {
        // A branch may have a second condition, before its label.
        let is_conditional = self.is_guarded || self.opcode == "BRA" && self.operands.contains(',');
        is_conditional || !matches!(self.opcode, "BRA" | "BRX" | "JMP" | "EXIT" | "RET")
    }

    /// The scoreboard that a `DEPBAR` waits on, until only a few instructions still hold it.
    fn partial_wait(self) -> Option<u32> {
        let number = self.operands.strip_prefix("SB").filter(|_| self.opcode == "DEPBAR")?;
        number.get(..1)?.parse().ok()
    }
}

fn holds(instruction: &Instruction, scoreboard: u32) -> bool {
    instruction.control.is_some_and(|bits| [bits >> 5 & 7, bits >> 8 & 7].contains(&scoreboard))
}

fn waits_for(instruction: &Instruction, scoreboard: u32) -> bool {
    instruction.control.is_some_and(|bits| bits >> 11 >> scoreboard & 1 == 1)
}

/// The control flow among instructions, which are known by their positions.
pub struct Flow<'a> {
    instructions: &'a [&'a Instruction],
    predecessors: Vec<Vec<usize>>,
}

impl<'a> Flow<'a> {
    pub fn of(instructions: &'a [&'a Instruction]) -> Self {
        let labelled = instructions.iter().enumerate();
        let positions: BTreeMap<_, _> = labelled
            .flat_map(|(at, it)| it.labels.iter().map(move |label| (&**label, at)))
            .collect();
        let mut predecessors = vec![Vec::new(); instructions.len()];
        for (at, decoded) in instructions.iter().map(|it| Decoded::of(it)).enumerate() {
            let next = (decoded.falls_through() && at + 1 < instructions.len()).then_some(at + 1);
            let target =
                decoded.label().filter(|_| matches!(decoded.opcode, "BRA" | "JMP" | "CALL"));
            for successor in
                next.into_iter().chain(target.and_then(|it| positions.get(it).copied()))
            {
                predecessors[successor].push(at);
            }
        }
        Self { instructions, predecessors }
    }

    pub fn predecessors(&self, at: usize) -> &[usize] {
        &self.predecessors[at]
    }

    /// The instructions on the paths that lead to `at`, back to and including those where `stops`.
    pub fn before(&self, at: usize, stops: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut is_seen = vec![false; self.instructions.len()];
        let (mut found, mut open) = (Vec::new(), self.predecessors[at].clone());
        while let Some(next) = open.pop() {
            if !std::mem::replace(&mut is_seen[next], true) {
                found.push(next);
                open.extend(self.predecessors[next].iter().filter(|_| !stops(next)));
            }
        }
        found
    }

    /// The instructions that may still hold a scoreboard for which the one `at` waits.
    pub fn awaited_by(&self, at: usize) -> Vec<usize> {
        let (all, own) = (self.instructions, self.instructions[at]);
        let is_awaited =
            |&it: &u32| waits_for(own, it) || Decoded::of(own).partial_wait() == Some(it);
        let holders = |scoreboard| {
            let since_last_wait = self.before(at, |other| waits_for(all[other], scoreboard));
            since_last_wait.into_iter().filter(move |&other| holds(all[other], scoreboard))
        };
        let mut found: Vec<_> = (0..SCOREBOARDS).filter(is_awaited).flat_map(holders).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}
