//! A fuzz target for each parser that is written in this project. No input may make one panic,
//! hang or take memory without bound. `scripts/fuzz` searches for such inputs.
//!
//! Internal to clscope; nothing here is a stable interface.

mod code;
mod traces;

use std::fs;
use std::path::{Path, PathBuf};

pub struct Target {
    pub name: &'static str,
    /// Says whether the parser made anything of the input.
    pub run: fn(&[u8]) -> bool,
    /// Valid inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 15] = [
    traces::FRAMES,
    traces::LOG,
    traces::POOL,
    traces::COUNTERS,
    traces::CAPTURE,
    traces::HOST,
    code::CODE_OBJECT,
    code::INTEL_BINARY,
    code::PTX,
    code::PTX_MODULE,
    code::LISTING,
    traces::PROFILE,
    code::SPIRV,
    code::OPENCL_C,
    code::ENGINE_LOG,
];

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The contents of the files in `folder` whose names end with `end`, in the order of their names.
fn files(folder: &Path, end: &str) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths.iter().filter(|path| path.to_string_lossy().ends_with(end)).flat_map(fs::read).collect()
}

fn fixture(name: &str) -> PathBuf {
    in_repository("crates/clscope/tests/fixtures").join(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_target_parses_its_seeds_and_survives_the_inputs_that_once_broke_it() {
        for target in TARGETS {
            let seeds = (target.seeds)();
            assert!(
                !seeds.is_empty() && seeds.iter().all(|seed| (target.run)(seed)),
                "{}",
                target.name
            );
            for input in files(&in_repository("fuzz/regressions").join(target.name), "") {
                let outcome = std::panic::catch_unwind(|| (target.run)(&input));
                assert!(outcome.is_ok(), "{}: {}", target.name, input.escape_ascii());
            }
        }
    }
}
