//! Charges each sample to the instruction that caused it.
//!
//! A GPU's sample lands on the instruction that waits to issue. What it waits for depends on the
//! reason that the hardware gives:
//!
//! | Reason | Charged to |
//! |---|---|
//! | A scoreboard | The instructions that may hold it, by how much work each gave the memory system |
//! | A full queue, or stores that drain | All instructions that fill that queue, likewise |
//! | The scheduler chose another warp | All instructions, by how often each ran |
//! | A busy arithmetic unit | Likewise, those of the same precision |
//! | A barrier | That barrier |
//! | A fixed latency, or a branch | The instruction before |
//! | Any other | The instruction itself |

use super::profile::{Counts, Measured};
use clscope_hardware::listing::sass::{Class, Decoded, Flow};
use serde::Serialize;
use std::collections::BTreeMap;

/// What time was spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Instructions,
    SpecialFunctions,
    GlobalMemory,
    LocalMemory,
    PrivateMemory,
    Images,
    Atomics,
    Barrier,
    /// The first reads of a launch's arguments miss their cache.
    Arguments,
    InstructionFetch,
}

impl Cause {
    pub fn title(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::SpecialFunctions => "special functions and conversions",
            Self::GlobalMemory => "global memory",
            Self::LocalMemory => "local memory",
            Self::PrivateMemory => "private memory",
            Self::Images => "images",
            Self::Atomics => "atomics",
            Self::Barrier => "waiting at a barrier",
            Self::Arguments => "reading arguments",
            Self::InstructionFetch => "fetching instructions",
        }
    }

    fn of(class: Class) -> Self {
        match class {
            Class::Global => Self::GlobalMemory,
            Class::GlobalAtomic | Class::SharedAtomic => Self::Atomics,
            Class::Shared => Self::LocalMemory,
            Class::Private => Self::PrivateMemory,
            Class::Image => Self::Images,
            Class::Special => Self::SpecialFunctions,
            Class::Barrier => Self::Barrier,
            Class::Other => Self::Instructions,
        }
    }
}

/// Numbers of samples.
pub type Charges = BTreeMap<Cause, f64>;

fn leaves_the_sm(class: Class) -> bool {
    matches!(class, Class::Global | Class::GlobalAtomic | Class::Private | Class::Image)
}

/// About how many cycles an instruction keeps its unit busy, in all.
fn load(class: Class, counts: Counts) -> f64 {
    let Counts { instructions, sectors, wavefronts, private_sectors, active_lanes, .. } = counts;
    let cycles = match class {
        // L1 delivers four sectors a cycle, and L2 does one atomic on an address.
        Class::Global | Class::Private => sectors.saturating_add(private_sectors) / 4,
        Class::GlobalAtomic => sectors,
        Class::Shared | Class::SharedAtomic => wavefronts,
        Class::Image => active_lanes / 4,
        Class::Special => instructions.saturating_mul(2),
        Class::Barrier | Class::Other => 0,
    };
    cycles.max(instructions) as f64
}

struct Blame<'a> {
    code: &'a [Measured],
    classes: Vec<Class>,
    charges: Vec<Charges>,
}

impl Blame<'_> {
    /// Shares the samples among those of `causes` that ran. False if none did.
    fn share(&mut self, samples: f64, causes: &[usize], cause: Option<Cause>) -> bool {
        let weight = |at: usize| {
            let class = if cause.is_some() { Class::Other } else { self.classes[at] };
            self.code[at].counts.map_or(0.0, |counts| load(class, counts))
        };
        let weights: Vec<_> = causes.iter().map(|&at| weight(at)).collect();
        let whole: f64 = weights.iter().sum();
        for (&at, weight) in causes.iter().zip(weights).filter(|(_, weight)| *weight > 0.0) {
            let cause = cause.unwrap_or(Cause::of(self.classes[at]));
            *self.charges[at].entry(cause).or_default() += samples * weight / whole;
        }
        whole > 0.0
    }

    /// The instructions that fill the queue for which a warp waits, if `reason` is such a wait.
    fn queue(&self, reason: &str) -> Option<Vec<usize>> {
        let fills: fn(Decoded) -> bool = match reason {
            "lg_throttle" => |it| leaves_the_sm(it.class()) && it.class() != Class::Image,
            "tex_throttle" => |it| it.class() == Class::Image,
            "mio_throttle" => |it| !matches!(it.class(), Class::Barrier | Class::Other),
            "drain" => |it| it.is_store() || it.class() == Class::GlobalAtomic,
            _ => return None,
        };
        Some(
            (0..self.code.len())
                .filter(|&at| fills(Decoded::of(&self.code[at].instruction)))
                .collect(),
        )
    }
}

/// For each instruction of NVIDIA's machine code.
pub fn on_gpu(code: &[Measured]) -> Vec<Charges> {
    let instructions: Vec<_> = code.iter().map(|it| &it.instruction).collect();
    let classes: Vec<_> = instructions.iter().map(|it| Decoded::of(it).class()).collect();
    let flow = Flow::of(&instructions);
    let mut blame =
        Blame { code, classes: classes.clone(), charges: vec![Charges::new(); code.len()] };
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for (at, measured) in code.iter().enumerate() {
        for (reason, &samples) in &measured.samples {
            by_reason.entry(&**reason).or_default().push((at, samples as f64));
        }
    }
    for (reason, mut sampled) in by_reason {
        let all = sampled.iter().map(|(_, samples)| samples).sum();
        if blame.queue(reason).is_some_and(|queue| blame.share(all, &queue, None)) {
            continue;
        }
        if matches!(reason, "not_selected" | "math_pipe_throttle") {
            let kind = |at: usize| {
                reason != "not_selected" && Decoded::of(instructions[at]).is_double_precision()
            };
            for is_double in [false, true] {
                let own = sampled.iter().filter(|it| kind(it.0) == is_double).map(|it| it.1).sum();
                let causes: Vec<_> = (0..code.len()).filter(|&at| kind(at) == is_double).collect();
                if blame.share(own, &causes, Some(Cause::Instructions)) {
                    sampled.retain(|it| kind(it.0) != is_double);
                }
            }
        }
        for (at, samples) in sampled {
            let is_barrier = |other: usize| classes[other] == Class::Barrier;
            let (causes, own) = match reason {
                "long_scoreboard" | "short_scoreboard" => {
                    let (mut causes, is_long) = (flow.awaited_by(at), reason == "long_scoreboard");
                    if causes.iter().any(|&it| leaves_the_sm(classes[it]) == is_long) {
                        causes.retain(|&it| leaves_the_sm(classes[it]) == is_long);
                    }
                    (causes, if is_long { Cause::GlobalMemory } else { Cause::Instructions })
                }
                "barrier" => (
                    flow.before(at, is_barrier).into_iter().filter(|&it| is_barrier(it)).collect(),
                    Cause::Barrier,
                ),
                "wait" | "branch_resolving" => (flow.predecessors(at).into(), Cause::Instructions),
                "imc_miss" => (Vec::new(), Cause::Arguments),
                "no_instructions" => (Vec::new(), Cause::InstructionFetch),
                "membar" => (Vec::new(), Cause::Barrier),
                _ => (Vec::new(), Cause::Instructions),
            };
            if !blame.share(samples, &causes, Some(own).filter(|_| !reason.ends_with("scoreboard")))
            {
                *blame.charges[at].entry(own).or_default() += samples;
            }
        }
    }
    blame.charges
}

/// A CPU's samples have been moved to their causes as they were taken.
pub fn on_cpu(code: &[Measured]) -> Vec<Charges> {
    let samples = |it: &Measured| it.samples.values().map(|&count| count as f64).sum::<f64>();
    code.iter().map(|it| Charges::from([(Cause::Instructions, samples(it))])).collect()
}
