//! Tasks for the project's developers: `cargo xtask --help`.

#![forbid(unsafe_code)]

mod bench;
mod generate;

use clap::Parser;
use std::path::PathBuf;

#[derive(Parser)]
enum Task {
    /// Measure what recording costs, on the first OpenCL device
    Bench(bench::Args),
    /// Rewrite the API's constants and their names from the Khronos registry
    Generate {
        /// The registry: xml/cl.xml in KhronosGroup/OpenCL-Docs
        registry: PathBuf,
    },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(args) => bench::run(args),
        Task::Generate { registry } => generate::run(&registry),
    }
}
