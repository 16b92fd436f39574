//! Tasks for the project's developers: `cargo xtask --help`.

#![forbid(unsafe_code)]

mod generate;

use clap::Parser;
use std::path::PathBuf;

#[derive(Parser)]
enum Task {
    /// Rewrite the API's constants and their names from the Khronos registry
    Generate {
        /// The registry: xml/cl.xml in KhronosGroup/OpenCL-Docs
        registry: PathBuf,
    },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Generate { registry } => generate::run(&registry),
    }
}
