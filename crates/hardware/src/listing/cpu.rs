//! A processor's machine code, as `objdump` and `llvm-objdump` print it.

use super::Instruction;
use std::collections::BTreeSet;

/// What [`parse`] needs the disassembler to be given.
pub const OPTIONS: [&str; 2] = ["--disassemble", "--no-show-raw-insn"];

/// The instructions of each function, by its name.
pub fn parse(listing: &str) -> Vec<(String, Vec<Instruction>)> {
    let mut functions = Vec::<(String, Vec<Instruction>)>::new();
    for text in listing.lines().map(str::trim) {
        if let Some((_, name)) = text.strip_suffix(">:").and_then(|it| it.split_once(" <")) {
            functions.push((name.into(), Vec::new()));
        } else if let Some((address, rest)) = text.split_once(':')
            && let Ok(address) = u64::from_str_radix(address, 16)
            && let Some((_, instructions)) = functions.last_mut()
        {
            let text = rest.split_whitespace().collect::<Vec<_>>().join(" ");
            instructions.push(Instruction { address, text, ..Instruction::default() });
        }
    }
    functions
}

fn mnemonic(instruction: &Instruction) -> &str {
    instruction.text.split(' ').next().unwrap_or_default()
}

/// The address that an instruction names, as in `jne 1a40 <name+0x20>`.
fn target(instruction: &Instruction) -> Option<u64> {
    let (before, _) =
        instruction.text.split_once(" <").filter(|(before, _)| !before.contains('#'))?;
    u64::from_str_radix(before.rsplit([' ', ',']).next()?.trim_start_matches("0x"), 16).ok()
}

/// The function at whose start it calls or jumps.
pub fn callee(instruction: &Instruction) -> Option<&str> {
    let name = instruction.text.split_once(" <")?.1.strip_suffix('>')?;
    target(instruction).filter(|_| !name.contains('+')).map(|_| name.trim_end_matches("@plt"))
}

/// For each instruction of a function, whether it can only follow the one before it.
pub fn follows_only_the_previous(function: &[Instruction]) -> Vec<bool> {
    let targets: BTreeSet<_> = function.iter().filter_map(target).collect();
    let is_call = |it: &Instruction| matches!(mnemonic(it), "call" | "callq" | "bl" | "blr");
    let follows = |pair: &[Instruction]| !targets.contains(&pair[1].address) && !is_call(&pair[0]);
    function.first().map(|_| false).into_iter().chain(function.windows(2).map(follows)).collect()
}

/// Whether it turns a `float` into a `double`, or back.
pub fn changes_precision(instruction: &Instruction) -> bool {
    let (name, text) = (mnemonic(instruction), &instruction.text);
    let x86 = ["cvtss2sd", "cvtsd2ss", "cvtps2pd", "cvtpd2ps"];
    x86.iter().any(|it| name.trim_start_matches('v').starts_with(it))
        || name == "fcvt" && text.contains(" d") && text.contains(" s")
        || matches!(name, "fcvtl" | "fcvtl2" | "fcvtn" | "fcvtn2") && text.contains(".2d")
}
