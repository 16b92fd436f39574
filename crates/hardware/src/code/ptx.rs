//! NVIDIA's binaries, which are PTX text, and the log of the assembler that allots their registers.

use super::{KernelCode, Kernels};

/// The PTX in a program's binary.
pub fn text(bytes: &[u8]) -> Option<&str> {
    let text = str::from_utf8(bytes.split(|&byte| byte == 0).next()?).ok()?;
    let mut lines = text.lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with("//"))?;
    first.starts_with(".version").then_some(text)
}

/// How many arguments of each kernel point to local memory.
pub fn local_arguments(text: &str) -> impl Iterator<Item = (&str, u32)> {
    text.split(".entry ").skip(1).filter_map(|entry| {
        let (name, parameters) = entry.split_once(')')?.0.split_once('(')?;
        Some((name.trim(), parameters.matches(".shared").count() as u32))
    })
}

/// The definition of one kernel, or all of `text` if that is not found.
pub fn kernel<'a>(text: &'a str, name: &str) -> &'a str {
    let start = text.find(&format!(".entry {name}("));
    let Some(rest) = start.map(|start| &text[start..]) else { return text };
    let next = [".entry ", ".func "].iter().filter_map(|word| rest[1..].find(word)).min();
    let rest = &rest[..next.map_or(rest.len(), |at| at + 1)];
    &rest[..rest.rfind("\n}").map_or(rest.len(), |at| at + 2)]
}

/// The build options that reach the assembler, and so are not yet in the PTX.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AssemblerOptions {
    pub max_registers: Option<u32>,
    pub optimisation: Option<u32>,
}

impl AssemblerOptions {
    pub fn of(build_options: &str) -> Self {
        let words: Vec<_> = build_options.split([' ', '\t', '\r', '\n', '=']).collect();
        let value = |option| {
            let after = &words[words.iter().rposition(|word| *word == option)? + 1..];
            after.iter().find(|word| !word.is_empty())?.parse().ok()
        };
        let disabled = words.contains(&"-cl-opt-disable").then_some(0);
        Self {
            max_registers: value("-cl-nv-maxrregcount"),
            optimisation: value("-cl-nv-opt-level").or(disabled),
        }
    }
}

/// The number before `unit` in a line such as `Used 8 registers, 7040 bytes smem`.
fn amount(line: &str, unit: &str) -> Option<u64> {
    line.split_once(unit)?.0.split_whitespace().next_back()?.parse().ok()
}

/// Reads what `ptxas -v`, the driver's compiler or `-cl-nv-verbose` logged.
pub fn read_log(log: &str) -> Kernels {
    let mut kernels = Kernels::new();
    for entry in log.split("Compiling entry function '").skip(1) {
        let Some((name, lines)) = entry.split_once('\'') else { continue };
        let mut kernel = KernelCode { wave_size: Some(32), ..KernelCode::default() };
        // The functions that a kernel calls follow it, and their spills are its own.
        for line in lines.lines() {
            if let Some(bytes) = amount(line, " bytes spill stores") {
                kernel.spill_bytes = Some(kernel.spill_bytes.unwrap_or(0).saturating_add(bytes));
            }
            let stack = amount(line, " bytes cumulative stack");
            kernel.private_bytes =
                kernel.private_bytes.max(stack).max(amount(line, " bytes stack frame"));
            if let Some(registers) = amount(line, " registers").filter(|_| line.contains("Used ")) {
                kernel.registers = registers.try_into().ok();
                kernel.local_bytes = Some(amount(line, " bytes smem").unwrap_or(0));
            }
        }
        if kernel.registers.is_some() {
            kernels.insert(name.into(), kernel);
        }
    }
    kernels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_gives_each_kernels_figures() {
        let kernels = read_log(
            "ptxas info    : 0 bytes gmem\n\
             ptxas info    : Compiling entry function 'tiled' for 'sm_90'\n\
             ptxas info    : Function properties for tiled\n\
             ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n\
             ptxas info    : Used 8 registers, used 1 barriers, 7040 bytes smem\n\
             ptxas info    : Compiling entry function 'deep' for 'sm_90'\n\
             ptxas info    : Function properties for deep\n\
                 200 bytes stack frame, 16 bytes spill stores, 20 bytes spill loads\n\
             ptxas info    : Used 32 registers, 240 bytes cumulative stack size\n\
             ptxas info    : Function properties for helper\n\
                 40 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads\n",
        );
        let figures = |k: &KernelCode| (k.registers, k.local_bytes, k.private_bytes, k.spill_bytes);
        assert_eq!(figures(&kernels["tiled"]), (Some(8), Some(7040), Some(0), Some(0)));
        assert_eq!(figures(&kernels["deep"]), (Some(32), Some(0), Some(240), Some(24)));
    }

    #[test]
    fn the_last_option_counts_however_it_is_spelt() {
        let options =
            AssemblerOptions::of("-cl-nv-maxrregcount=64 -cl-opt-disable -cl-nv-maxrregcount  32");
        assert_eq!((options.max_registers, options.optimisation), (Some(32), Some(0)));
        assert_eq!(AssemblerOptions::of("-DN=4 -cl-nv-maxrregcount"), AssemblerOptions::default());
    }
}
