//! Turns a program's binary or IL into text, with the tools that are installed.

use super::{Bench, find};
use crate::code::{Format, elf, ptx};
use std::time::{Duration, Instant};

pub struct Subject<'a> {
    pub bytes: &'a [u8],
    /// These two matter to PTX, which has yet to be assembled.
    pub architecture: Option<&'a str>,
    pub options: Option<&'a str>,
    /// Only this kernel is wanted, where the code can be told apart.
    pub kernel: Option<&'a str>,
}

/// The listing, or why there is none.
pub fn disassemble(subject: &Subject, patience: Duration) -> Result<String, String> {
    let (bytes, bench) = (subject.bytes, Bench::until(Instant::now() + patience)?);
    match Format::of(bytes) {
        Format::Ptx => nvidia(subject, &bench),
        Format::AmdCodeObject => {
            bench.put("program.hsaco", bytes)?;
            let only = subject.kernel.map(|name| format!("--disassemble-symbols={name}"));
            bench.run("llvm-objdump", &[only.as_deref().unwrap_or("-d"), "program.hsaco"])
        }
        Format::SpirV => {
            bench.put("program.spv", bytes)?;
            bench.run("spirv-dis", &["--no-color", "program.spv"])
        }
        Format::Other => cpu(subject, &bench),
    }
}

fn nvidia(subject: &Subject, bench: &Bench) -> Result<String, String> {
    let architecture = subject.architecture.ok_or("the device's architecture is not known")?;
    let options = ptx::AssemblerOptions::of(subject.options.unwrap_or_default());
    let text = ptx::text(subject.bytes).unwrap_or_default();
    find("nvdisasm")?;
    bench.ptxas(text, architecture, options, subject.kernel)?;
    Ok(format!(
        "// Assembled again by {}. A driver of another version may have made other code.\n{}",
        bench.ptxas_version()?,
        bench.run("nvdisasm", &["--print-code", "program.cubin"])?
    ))
}

fn cpu(subject: &Subject, bench: &Bench) -> Result<String, String> {
    let mut files = elf::cpu_files(subject.bytes);
    let defines = |file: &&[u8]| subject.kernel.is_some_and(|name| elf::is_pocls_for(file, name));
    if files.iter().any(defines) {
        files.retain(defines);
    }
    if files.is_empty() {
        return Err("this driver's binary has no machine code that clscope can find".into());
    }
    let tool = if find("objdump").is_ok() { "objdump" } else { "llvm-objdump" };
    let listing = |file| {
        bench.put("program.o", file)?;
        bench.run(tool, &["-d", "--no-show-raw-insn", "program.o"])
    };
    files.into_iter().map(listing).collect()
}
