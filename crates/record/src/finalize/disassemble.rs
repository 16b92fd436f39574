//! Turns a program's binary or IL into text, with the tools that are installed.

use super::tools::{Workspace, find};
use clscope_analysis::Disassembly;
use clscope_hardware::code::{Format, elf, intel, ptx};
use std::time::{Duration, Instant};

/// The listing, or why there is none.
pub fn disassemble(code: &Disassembly, timeout: Duration) -> Result<String, String> {
    let (bytes, bench) = (code.bytes, Workspace::until(Instant::now() + timeout)?);
    match Format::of(bytes) {
        Format::Ptx => nvidia(code, &bench),
        Format::AmdCodeObject => {
            bench.put("program.hsaco", bytes)?;
            let only = code.kernel.map(|name| format!("--disassemble-symbols={name}"));
            bench.run("llvm-objdump", &[only.as_deref().unwrap_or("-d"), "program.hsaco"])
        }
        Format::IntelBinary => intel(code, &bench),
        Format::SpirV => {
            bench.put("program.spv", bytes)?;
            bench.run("spirv-dis", &["--no-color", "program.spv"])
        }
        Format::Other => cpu(code, &bench),
    }
}

fn nvidia(code: &Disassembly, bench: &Workspace) -> Result<String, String> {
    let architecture = code.architecture.ok_or("the device's architecture is not known")?;
    let options = ptx::AssemblerOptions::of(code.options.unwrap_or_default());
    let text = ptx::text(code.bytes).unwrap_or_default();
    find("nvdisasm")?;
    bench.ptxas(text, architecture, options, code.kernel)?;
    Ok(format!(
        "// Assembled again by {}. A driver of another version may have made other code.\n{}",
        bench.ptxas_version()?,
        bench.run("nvdisasm", &["--print-code", "program.cubin"])?
    ))
}

/// `ocloc` writes a file for each kernel, named by the binary's form.
fn intel(code: &Disassembly, bench: &Workspace) -> Result<String, String> {
    bench.put("program.bin", code.bytes)?;
    bench.run("ocloc", &["disasm", "-file", "program.bin", "-dump", "."])?;
    let mut listing = String::new();
    for name in intel::read(code.bytes).unwrap_or_default().keys() {
        // A name comes from the trace, and must not lead out of the folder.
        if code.kernel.is_none_or(|wanted| wanted == name) && !name.contains('/') {
            let text = bench
                .get(&format!(".text.{name}.asm"))
                .or(bench.get(&format!("{name}_KernelHeap.asm")));
            listing.extend(text.map(|text| format!("{name}:\n{text}\n")));
        }
    }
    Some(listing).filter(|it| !it.is_empty()).ok_or_else(|| {
        "ocloc wrote no machine code. It needs libiga64.so, which Debian has in libigc-dev".into()
    })
}

fn cpu(code: &Disassembly, bench: &Workspace) -> Result<String, String> {
    let mut files = elf::cpu_files(code.bytes);
    let defines = |file: &&[u8]| code.kernel.is_some_and(|name| elf::is_pocls_for(file, name));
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
