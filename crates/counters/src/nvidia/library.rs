//! Finds and loads CUPTI.

use clscope_sys::child;
use libloading::Library;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// The major versions of CUDA whose CUPTI may have PM sampling, which came with 12.6.
const MAJORS: [c_int; 2] = [13, 12];

/// Libraries stay loaded: NVIDIA's start threads and register exit handlers.
fn load(name: impl AsRef<OsStr>) -> Option<&'static Library> {
    // SAFETY: loading runs the library's constructors, which is what the user asked for.
    Some(Box::leak(Box::new(unsafe { Library::new(name.as_ref()) }.ok()?)))
}

fn toolkit_folders() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(std::env::var_os);
    let local = std::fs::read_dir("/usr/local").into_iter().flatten().flatten();
    let mut local: Vec<_> = local
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"cuda"))
        .map(|entry| entry.path())
        .collect();
    local.sort();
    let roots = named.map(PathBuf::from).chain(local).chain(["/opt/cuda".into()]);
    roots.flat_map(|root| ["lib64", "lib", "extras/CUPTI/lib64"].map(|it| root.join(it))).collect()
}

/// Where pip puts NVIDIA's wheels: beside our own, or in the Python that is on the path. `kind` is
/// `lib` or `bin`.
pub fn wheel_folders(kind: &str) -> Vec<PathBuf> {
    const SCRIPT: &str = "import sys; print(*filter(None, sys.path), sep='\\n')";
    const TIMEOUT: Duration = Duration::from_secs(30);
    let beside = std::env::current_exe().map(|program| program.with_file_name("python3"));
    let pythons = beside.into_iter().chain(["python3".into()]);
    // `-c` makes a Python import from its working folder, which need not be the user's own.
    let ask =
        |python| child::run(Command::new(python).args(["-c", SCRIPT]).current_dir("/"), TIMEOUT);
    let paths: String = pythons.flat_map(ask).map(|output| output.stdout).collect();
    let paths = paths.lines().map(Path::new);
    let inside =
        |path: &Path| ["cu13", "cuda_cupti"].map(|it| path.join(format!("nvidia/{it}/{kind}")));
    paths.filter(|path| path.is_absolute()).flat_map(inside).collect()
}

/// The first CUPTI with PM sampling that a driver for CUDA `major` can serve, and its file.
pub fn cupti(major: Option<c_int>) -> Result<(&'static Library, PathBuf), String> {
    let majors = MAJORS.into_iter().filter(|&own| major.is_none_or(|major| own <= major));
    let names: Vec<_> = majors.map(|major| format!("libcupti.so.{major}")).collect();
    let within = |folder: PathBuf| names.iter().map(move |name| folder.join(name));
    let folders = [toolkit_folders, || wheel_folders("lib")].into_iter().flat_map(|find| find());
    let files = names.iter().map(PathBuf::from).chain(folders.flat_map(within));
    let found = files.filter_map(load).find_map(|library| {
        // SAFETY: only the symbol's address is taken.
        let symbol = unsafe { library.get::<*const c_void>("cuptiProfilerHostInitialize") };
        Some((library, clscope_sys::library::holding(*symbol.ok()? as usize)?))
    });
    let wheel = if major == Some(12) { "nvidia-cuda-cupti-cu12" } else { "nvidia-cuda-cupti" };
    let (library, file) = found.ok_or_else(|| match major {
        Some(..12) => "NVIDIA's driver is too old for PM sampling; install 560 or later".into(),
        _ => format!(
            "CUPTI 12.6 or later was not found; run `pip install {wheel}`, or set CUDA_HOME to a \
             CUDA toolkit"
        ),
    })?;
    // CUPTI asks for these by name, and does not look beside itself.
    for companion in ["libnvperf_host.so", "libnvperf_target.so"] {
        load(file.with_file_name(companion));
    }
    Ok((library, file))
}

/// # Safety
/// `pointer` must be null or point to a terminated string.
pub unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller's contract.
    let text = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) });
    text.unwrap_or_default().to_string_lossy().into()
}
