//! Gives the instructions of a kernel's compiled code their lines and their samples.

use super::worker::Module;
use clscope_analysis::explain::profile::{Measured, Profile};
use clscope_api::lines::unit_of;
use clscope_hardware::listing::{Instruction, cpu};
use clscope_record::finalize::tools;
use clscope_symbols::code::LineTable;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

const RUNNING: &str = "running";
/// Functions that call each other deeper than this are not followed.
const MAX_DEPTH: usize = 8;

/// A unit of the program, and a line of it.
type Place = (usize, u32);

struct Function {
    name: String,
    instructions: Vec<Instruction>,
    places: Vec<Option<Place>>,
}

/// Without a disassembler there are only the sampled addresses.
fn listing(module: &Module) -> Option<Vec<(String, Vec<Instruction>)>> {
    let mut command = std::process::Command::new(
        tools::find("objdump").or_else(|_| tools::find("llvm-objdump")).ok()?,
    );
    let text = tools::run(
        command.args(cpu::OPTIONS).arg(&module.file),
        Instant::now() + Duration::from_secs(60),
    );
    Some(cpu::parse(&text.ok()?))
}

/// For each function without lines, the one line from which all calls of it come, if there is one.
fn callers(functions: &[Function]) -> BTreeMap<String, Place> {
    let mut lines = BTreeMap::<&str, BTreeSet<Place>>::new();
    for _ in 0..MAX_DEPTH {
        for Function { name, instructions, places } in functions {
            let inherited = lines.get(&**name).cloned().unwrap_or_default();
            let has_lines = places.iter().any(Option::is_some);
            for (callee, place) in instructions
                .iter()
                .zip(places)
                .filter_map(|(it, place)| Some((cpu::callee(it)?, place)))
            {
                // Line 0 stands for a call from somewhere in the kernel.
                let own = place.or(has_lines.then_some((0, 0)));
                lines.entry(callee).or_default().extend(
                    own.into_iter().chain(inherited.iter().copied().filter(|_| !has_lines)),
                );
            }
        }
    }
    let only = |(name, places): (&str, BTreeSet<Place>)| {
        places
            .first()
            .filter(|place| places.len() == 1 && place.1 > 0)
            .map(|&place| (name.into(), place))
    };
    lines.into_iter().filter_map(only).collect()
}

/// A processor lets a slow instruction finish before it takes the interrupt, so a sample is of the
/// instruction before the one that it names. Where jumps meet, it is not known which that is.
fn charge(function: &Function, samples: &mut BTreeMap<u64, u64>) -> Vec<u64> {
    let mut charged = vec![0; function.instructions.len()];
    let follows = cpu::follows_only_the_previous(&function.instructions);
    for (at, instruction) in function.instructions.iter().enumerate() {
        let is_listed = !instruction.text.is_empty();
        charged[at - usize::from(follows[at] && is_listed)] +=
            samples.remove(&instruction.address).unwrap_or(0);
    }
    charged
}

pub fn add(module: &Module, profile: &mut Profile) {
    let table = LineTable::open(&module.file);
    let frames = |address: u64| {
        table.iter().flat_map(move |it| it.frames(address.wrapping_sub(module.table_bias)))
    };
    let place = |instruction: &Instruction| {
        frames(instruction.address).find_map(|frame| Some((unit_of(&frame.file?)?, frame.line?)))
    };
    let bare = |&address: &u64| Instruction { address, ..Instruction::default() };
    let listed = listing(module)
        .unwrap_or_else(|| vec![(String::new(), module.samples.keys().map(bare).collect())]);
    let function = |(name, instructions): (_, Vec<_>)| Function {
        name,
        places: instructions.iter().map(place).collect(),
        instructions,
    };
    let functions: Vec<_> = listed.into_iter().map(function).collect();
    let (callers, mut samples) = (callers(&functions), module.samples.clone());
    for function in functions {
        let charged = charge(&function, &mut samples);
        let (total, has_lines) =
            (charged.iter().sum::<u64>(), function.places.iter().any(Option::is_some));
        let caller =
            callers.get(function.name.trim_end_matches("@plt")).copied().filter(|_| !has_lines);
        if total > 0 && !has_lines && caller.is_none() {
            let name = frames(function.instructions[0].address)
                .last()
                .and_then(|it| it.function)
                .unwrap_or(function.name);
            *profile.elsewhere.entry(format!("the function {name}")).or_default() += total;
        } else if total > 0 {
            let mut labels = Vec::from_iter(Some(function.name).filter(|name| !name.is_empty()));
            for ((instruction, place), count) in
                function.instructions.into_iter().zip(function.places).zip(charged)
            {
                let (unit, line) = place.or(caller).unzip();
                let instruction =
                    Instruction { line, labels: std::mem::take(&mut labels), ..instruction };
                let samples = (count > 0).then(|| (RUNNING.into(), count)).into_iter().collect();
                profile.code.push(Measured { instruction, unit, counts: None, samples });
            }
        }
    }
    *profile.elsewhere.entry(super::UNKNOWN_CODE.into()).or_default() +=
        samples.values().sum::<u64>();
}
