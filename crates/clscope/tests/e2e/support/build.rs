//! Compiles the C files in `tests/programs`, each once.

use super::{scratch, tests_folder};
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

pub fn source(file: &str) -> PathBuf {
    tests_folder().join("programs").join(file)
}

/// `name.c`, linked with the system's loader.
pub fn program(name: &str) -> PathBuf {
    program_with(name, &["-lOpenCL"])
}

pub fn library(name: &str, flags: &[&str]) -> PathBuf {
    program_with(name, &[&["-shared", "-fPIC"], flags].concat())
}

pub fn program_with(name: &str, flags: &[&str]) -> PathBuf {
    static BUILT: Mutex<BTreeMap<PathBuf, Arc<OnceLock<()>>>> = Mutex::new(BTreeMap::new());
    let folder = scratch()
        .join(format!("programs/{:x}", xxhash_rust::xxh3::xxh3_64(flags.join(" ").as_bytes())));
    let path = folder.join(name);
    let once = BUILT.lock().unwrap().entry(path.clone()).or_default().clone();
    once.get_or_init(|| {
        fs::create_dir_all(&folder).unwrap();
        // Another test process may be running the program.
        let fresh = folder.join(format!("{name}.{}", std::process::id()));
        let mut compiler = Command::new("cc");
        compiler
            .args(["-g", "-O1", "-Wall", "-Werror", "-pthread"])
            .arg(source(&format!("{name}.c")));
        let output = compiler.args(flags).arg("-o").arg(&fresh).output().unwrap();
        assert!(output.status.success(), "{name}.c: {}", String::from_utf8_lossy(&output.stderr));
        fs::rename(fresh, &path).unwrap();
    });
    path
}

/// The folder of NVTX's headers, which come as a wheel.
pub fn nvtx_headers() -> String {
    let find =
        "import sysconfig; print(sysconfig.get_path('purelib') + '/nvidia/cu13/include', end='')";
    super::Case::on_pocl().bare(super::python(), &["-c", find]).stdout
}
