//! Jobs of many ranks that share one trace.

mod generated;
mod launchers;

use crate::support::program_with;
use std::path::PathBuf;

fn ranked() -> PathBuf {
    program_with("ranked", &["-lOpenCL", "-l:libmpi.so.40"])
}
