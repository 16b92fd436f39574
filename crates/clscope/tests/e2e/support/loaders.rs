//! Loaders and drivers that stand in for ones that this machine lacks.

use super::{Ran, library, scratch};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

pub fn system_loader() -> PathBuf {
    let found = Ran::of(Command::new("cc").arg("-print-file-name=libOpenCL.so.1"));
    fs::canonicalize(found.stdout.trim()).unwrap()
}

/// A folder with a `libOpenCL.so.1` that ignores layers, as CUDA's does.
pub fn layerless_folder() -> &'static str {
    static FOLDER: OnceLock<String> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let mut bytes = fs::read(system_loader()).unwrap();
        let name = b"OPENCL_LAYERS\0";
        let position = bytes.windows(name.len()).position(|window| window == name).unwrap();
        bytes[position] = b'X';
        let folder = scratch().join("layerless");
        fs::create_dir_all(&folder).unwrap();
        let fresh = folder.join(std::process::id().to_string());
        fs::write(&fresh, bytes).unwrap();
        fs::rename(fresh, folder.join("libOpenCL.so.1")).unwrap();
        folder.to_str().unwrap().into()
    })
}

/// Two platforms of three GPUs each.
pub fn fake_drivers() -> [PathBuf; 2] {
    [["-DNAME=\"Fake A\"", "-DRETAINS=succeed"], ["-DNAME=\"Fake B\"", "-DRETAINS=unsupported"]]
        .map(|[name, retains]| library("fake_driver", &[name, retains, "-Wl,-Bsymbolic"]))
}
