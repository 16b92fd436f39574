//! The drivers that are registered, and the GPUs that have none.

use super::{Check, Topic, ask};
use crate::device_list::Listing;
use clscope_driver::DeviceInfo;
use clscope_record::child::own_command;
use clscope_sys::machine::gpu_vendors;
use std::path::{Path, PathBuf};
use std::{env, fs};

const VENDORS: &str = "/etc/OpenCL/vendors";
const NVIDIA: &str = "libnvidia-opencl.so.1";

/// By PCI vendor: how its devices spell their vendor, and where its driver comes from.
const GPUS: [(&str, &[&str], &str); 3] = [
    ("0x10de", &["NVIDIA"], "install NVIDIA's driver; a container needs its `compute` capability"),
    (
        "0x1002",
        &["AMD", "Advanced Micro Devices"],
        "install ROCm's OpenCL runtime, or mesa-opencl-icd; join the `render` group",
    ),
    ("0x8086", &["Intel"], "install intel-opencl-icd; join the `render` group"),
];

/// The libraries that the loader is told of, each with what names it.
fn registered() -> Vec<(String, String)> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let listed = variable("OCL_ICD_FILENAMES").unwrap_or_default();
    let listed = listed.split(':').filter(|library| !library.is_empty());
    let mut found: Vec<_> =
        listed.map(|library| (library.into(), "OCL_ICD_FILENAMES".into())).collect();
    let folder = PathBuf::from(variable("OPENCL_VENDOR_PATH").unwrap_or_else(|| VENDORS.into()));
    let chosen = variable("OCL_ICD_VENDORS");
    let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let mut files: Vec<_> = match chosen.as_deref().map(Path::new) {
        // ocl-icd also takes the name of one file, or of a library.
        Some(file) if is_icd(file) => {
            vec![Some(folder.join(file)).filter(|path| path.exists()).unwrap_or(file.into())]
        }
        Some(library) if library.to_string_lossy().contains(".so") && !library.is_dir() => {
            found.push((library.display().to_string(), "OCL_ICD_VENDORS".into()));
            Vec::new()
        }
        chosen => {
            let entries = fs::read_dir(chosen.unwrap_or(&folder)).into_iter().flatten().flatten();
            entries.map(|entry| entry.path()).filter(|path| is_icd(path)).collect()
        }
    };
    files.sort();
    found.extend(files.iter().map(|file| {
        let text = crate::typed::read(file, 1 << 16).unwrap_or_default();
        (text.lines().next().unwrap_or_default().trim().into(), file.display().to_string())
    }));
    found
}

/// A container may name one library both in a variable and in a file.
fn each_once(registered: Vec<(String, String)>) -> Vec<(String, String)> {
    let mut once: Vec<(String, String)> = Vec::new();
    for (library, origin) in registered {
        match once.iter_mut().find(|known| known.0 == library && !library.is_empty()) {
            Some((_, origins)) => *origins = format!("{origins} and {origin}"),
            None => once.push((library, origin)),
        }
    }
    once
}

/// Why the dynamic linker cannot load `library`. This is how `ldd` asks, and it runs no code.
fn obstacle(library: &str) -> anyhow::Result<Option<String>> {
    let mut command = own_command()?;
    command.env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_PRELOAD", library);
    let said = ask(&mut command)?;
    let missing: Vec<_> =
        said.stdout.lines().filter_map(|line| line.trim().strip_suffix(" => not found")).collect();
    Ok(match said.stderr.lines().next() {
        _ if !missing.is_empty() => Some(format!("it needs {}, not found", missing.join(", "))),
        Some(line) if line.contains("cannot open shared object") => Some("not found".into()),
        line => line.map(String::from),
    })
}

fn driver(scratch: &Path, library: &str, origin: &str) -> anyhow::Result<Check> {
    if library.is_empty() {
        return Ok(Topic::Driver
            .failed(origin, "it cannot be read, or names no library")
            .advising("reinstall the driver, or remove the file"));
    }
    let vendors = scratch.join("vendors/");
    fs::create_dir_all(&vendors)?;
    fs::write(vendors.join("only.icd"), format!("{library}\n"))?;
    let mut command = own_command()?;
    command.args(Listing::ASK).env("OCL_ICD_VENDORS", vendors);
    let said = ask(command.env_remove("OCL_ICD_FILENAMES"))?;
    let devices = Listing::read(&said.stdout).unwrap_or_default();
    Ok(if let Some(first) = devices.first() {
        let count = clscope_report::units::counted(devices.len() as u64, "device", "devices");
        Topic::Driver
            .passed(library, format!("{} {}, {count}", first.platform, first.driver_version))
    } else if let Some(cause) = said.failure.or(obstacle(library)?) {
        Topic::Driver
            .failed(library, cause)
            .advising(format!("reinstall the driver, or remove {origin}"))
    } else {
        Topic::Driver.failed(library, "it offers no device").advising(
            match library.contains("Rusticl") {
                true => "set RUSTICL_ENABLE to your GPU's driver, such as radeonsi or iris",
                false => "if you have its hardware, check that you have permission to open /dev/dri or /dev/nvidia0",
            },
        )
    })
}

pub fn check(scratch: &Path, devices: &[DeviceInfo]) -> anyhow::Result<Vec<Check>> {
    let registered = each_once(registered());
    let mut checks = Vec::new();
    for (library, origin) in &registered {
        checks.push(driver(scratch, library, origin)?);
    }
    let has_gpu = |names: &[&str]| {
        let mut gpus = devices.iter().filter(|device| device.r#type == "gpu");
        gpus.any(|gpu| names.iter().any(|name| gpu.vendor.contains(name)))
    };
    // Containers are given NVIDIA's library, and not the file that registers it.
    let is_unregistered = !has_gpu(&["NVIDIA"])
        && !registered.iter().any(|(library, _)| library.contains("libnvidia-opencl"))
        && obstacle(NVIDIA)?.is_none();
    if is_unregistered {
        checks.push(
            Topic::Driver.failed(NVIDIA, "it is installed, but no .icd file names it").advising(
                format!("echo {NVIDIA} > {VENDORS}/nvidia.icd, and unset OCL_ICD_VENDORS"),
            ),
        );
    }
    let vendors = gpu_vendors();
    for (id, names, advice) in GPUS {
        let is_explained = is_unregistered && names[0] == "NVIDIA";
        if vendors.iter().any(|vendor| vendor == id) && !has_gpu(names) && !is_explained {
            let gpu = format!("this machine's {} GPU", names[0]);
            checks.push(Topic::Driver.failed(gpu, "no driver offers it").advising(advice));
        }
    }
    if registered.is_empty() && devices.is_empty() {
        checks.push(Topic::Driver.failed("none", "no .icd file names one").advising(
            "install your GPU's driver or, for the CPU, pocl-opencl-icd (Debian, Ubuntu) or pocl",
        ));
    }
    Ok(checks)
}
