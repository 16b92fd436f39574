//! The readers of kernels' code, and of what compilers say about it.

use crate::{Target, files, fixture, in_repository};
use clscope_analysis::parameters;
use clscope_api::{lines, source};
use clscope_hardware::code::{Format, amd, elf, intel, ptx, spirv};
use clscope_hardware::listing::{self, sass};
use clscope_hardware::ptx::cuda::{Grid, translate};
use clscope_hardware::ptx::{Module, group_size_probe};
use clscope_trace::capture::options;
use std::process::Command;

const SOURCE: &str = "crates/clscope/tests/programs/resources.cl";

/// What a shell command prints. It gets the tests' kernels as `$0`.
fn compiled(command: &str) -> Vec<Vec<u8>> {
    let output =
        Command::new("sh").args(["-c", command]).arg(in_repository(SOURCE)).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    vec![output.stdout]
}

pub const CODE_OBJECT: Target = Target {
    name: "code-object",
    run: |input| {
        for file in elf::cpu_files(input) {
            elf::is_pocls_for(file, "k");
        }
        let object = amd::read(input);
        assert!(object.is_none() || Format::of(input) == Format::AmdCodeObject);
        object.is_some_and(|object| !object.kernels.is_empty())
    },
    seeds: || {
        compiled(
            "echo 'kernel void k(global int *p, local int *q) { *p = *q; }' | clang-19 -x cl -O2 -c -nogpulib -target amdgcn-amd-amdhsa -mcpu=gfx1030 - -o -",
        )
    },
};

pub const INTEL_BINARY: Target = Target {
    name: "intel-binary",
    run: |input| intel::read(input).is_some_and(|kernels| !kernels.is_empty()),
    seeds: || {
        let build = "cd $(mktemp -d) && echo 'kernel void k(global int *p) { *p = 1; }' >k.cl && \
                     ocloc compile -q -file k.cl -device tgllp -output k -output_no_suffix";
        ["zebin", "patchtokens"]
            .map(|form| compiled(&format!("{build} --format {form} && cat k && rm -r $PWD")))
            .concat()
    },
};

pub const PTX: Target = Target {
    name: "ptx",
    run: |input| {
        let entries = ptx::text(input).map_or(0, |text| {
            ptx::local_arguments(text)
                .map(|(name, _)| ptx::kernel(text, name))
                .collect::<Vec<_>>()
                .len()
        });
        let text = String::from_utf8_lossy(input);
        ptx::AssemblerOptions::of(&text);
        entries + ptx::read_log(&text).len() > 0
    },
    seeds: || {
        let trace = fixture("counters-gpu.trace");
        let log = |json: Vec<u8>| {
            let assembled: serde_json::Value = serde_json::from_slice(&json).unwrap();
            assembled["log"].as_str().unwrap().as_bytes().to_vec()
        };
        let blobs = files(&trace.join("blobs"), "").into_iter();
        let code = blobs.filter(|blob| Format::of(blob) == Format::Ptx);
        code.chain(files(&trace, ".resources").into_iter().map(log)).collect()
    },
};

pub const PTX_MODULE: Target = Target {
    name: "ptx-module",
    run: |input| {
        let Ok(module) = Module::parse(&String::from_utf8_lossy(input)) else { return false };
        let grid = Grid::new(None, &[64], &[8]).unwrap();
        for kernel in ["locals", "constants", "by_value", "read_images", "prints"] {
            let _ = translate(&module, kernel, grid, &Default::default(), |_| None);
            let _ = group_size_probe(&module, kernel);
        }
        !module.places().is_empty()
    },
    seeds: || files(&fixture(""), ".ptx"),
};

pub const LISTING: Target = Target {
    name: "listing",
    run: |input| {
        let text = String::from_utf8_lossy(input);
        let (gpu, cpu) = (sass::parse(&text), listing::cpu::parse(&text));
        for (_, instructions) in &gpu {
            let instructions: Vec<_> = instructions.iter().collect();
            let flow = sass::Flow::of(&instructions);
            (0..instructions.len()).for_each(|at| _ = flow.awaited_by(at));
        }
        cpu.iter().for_each(|(_, it)| _ = listing::cpu::follows_only_the_previous(it));
        gpu.len() + cpu.len() > 0
    },
    seeds: || {
        let gpu = ".text.k:\n//## File \"k.ptx\", line 3\n.L_x_0:\n/*0010*/ LDG.E R2, [R2.64] ; /* 0x0 */\n\
                   /* 0x000ea2000c1e1900 */\n/*0020*/ @P0 BRA `(.L_x_0) ; /* 0x0 */\n/* 0x004fea000383ffff */\n";
        let cpu = "0000000000001100 <k>:\n    1100:\tcall   1030 <sinf@plt>\n    1105:\tjne    1100 <k>\n";
        vec![gpu.into(), cpu.into()]
    },
};

pub const SPIRV: Target = Target {
    name: "spirv",
    run: |input| !spirv::argument_names(input).is_empty(),
    seeds: || {
        compiled(
            "clang-15 -x cl -O0 -cl-kernel-arg-info -c -emit-llvm -Xclang -no-opaque-pointers -target spir64 $0 -o - | llvm-spirv-15 -o -",
        )
    },
};

pub const OPENCL_C: Target = Target {
    name: "opencl-c",
    run: |input| {
        let text = String::from_utf8_lossy(input);
        for directive in source::includes(&text) {
            assert!(text[directive.span].ends_with(directive.operand));
        }
        let lines = lines::numbered(&text).len();
        let marked = lines::keep_lines_of(&text, lines::Kept::Kernel("k"));
        assert_eq!(marked.split('\n').count(), lines);
        let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
        options::extend(first, rest);
        let names = parameters::names(&text);
        names.keys().filter(|name| parameters::of(&text, name).is_some()).count() > 0
    },
    seeds: || {
        let source = std::fs::read(in_repository(SOURCE)).unwrap();
        vec![
            [
                b"// -D N=4 -I \"a b\"\n#include \"a.h\"\n# include <b.h>\n#include M(c)\n",
                &source[..],
            ]
            .concat(),
        ]
    },
};

pub const ENGINE_LOG: Target = Target {
    name: "engine-log",
    run: |input| clscope_sanitize::count_reports(&String::from_utf8_lossy(input)) != [0, 0],
    seeds: || files(&fixture(""), ".engine-log"),
};
