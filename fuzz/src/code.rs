//! The readers of kernels' code, and of what compilers say about it.

use crate::{Target, files, fixture, in_repository};
use clscope_analysis::parameters;
use clscope_api::source;
use clscope_hardware::code::{Format, amd, elf, ptx, spirv};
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

pub const PTX: Target = Target {
    name: "ptx",
    run: |input| {
        let entries = ptx::text(input).map_or(0, |text| {
            ptx::local_arguments(text).map(|(name, _)| ptx::kernel(text, name)).count()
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
