//! Finds and runs the assemblers and disassemblers that the user has installed.

use clscope_counters::nvidia::wheel_folders;
use clscope_hardware::code::ptx::AssemblerOptions;
use clscope_sys::child::{self, Output};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

/// Where toolkits keep their programs: under a variable's folder, and by default.
const TOOLKITS: [(&str, &str, &str); 3] = [
    ("CUDA_HOME", "/usr/local/cuda", "bin"),
    ("CUDA_PATH", "/opt/cuda", "bin"),
    ("ROCM_PATH", "/opt/rocm", "llvm/bin"),
];

/// The program `name`. Debian numbers LLVM's, and only the newer ones know the newer chips.
pub fn find(name: &str) -> Result<PathBuf, String> {
    let toolkits = TOOLKITS.map(|(variable, default, inside)| {
        PathBuf::from(env::var_os(variable).unwrap_or(default.into())).join(inside)
    });
    let path = env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = env::split_paths(&path).chain(toolkits).collect();
    let among = |name: String| {
        let folders = folders.iter().filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(&name)).find(|file| file.is_file())
    };
    let versions = if name.starts_with("llvm-") { 17..40 } else { 0..0 };
    let mut names = versions.rev().map(|version| format!("{name}-{version}")).chain([name.into()]);
    names.find_map(among).ok_or_else(|| format!("{name} is not installed, or not on the PATH"))
}

/// One of NVIDIA's, which pip can install too. The error says how.
pub fn find_nvidias(name: &str) -> Result<PathBuf, String> {
    let in_wheel =
        || wheel_folders("bin").into_iter().map(|it| it.join(name)).find(|it| it.is_file());
    find(name).ok().or_else(in_wheel).ok_or_else(|| {
        format!("{name} was not found; run `pip install nvidia-cuda-{name}`, or set CUDA_HOME to a CUDA toolkit")
    })
}

/// Runs `command` and returns all that it printed, or why it failed. It is ended at `deadline`.
pub fn run(command: &mut Command, deadline: Instant) -> Result<String, String> {
    let name =
        Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let output = child::run(command, deadline.saturating_duration_since(Instant::now()));
    let Output { status, stdout, stderr } =
        output.map_err(|error| format!("cannot run {name}: {error}"))?;
    let text = stderr + &stdout;
    match status.ok_or_else(|| format!("cannot run {name}: it took too long"))? {
        status if status.success() => Ok(text),
        status => Err(match text.lines().find(|line| !line.trim().is_empty()) {
            Some(line) => line.trim().into(),
            None => format!("{name} ended with {status}"),
        }),
    }
}

/// A folder in which tools are run, so that their output has no path of this machine.
pub struct Workspace {
    folder: tempfile::TempDir,
    deadline: Instant,
}

impl Workspace {
    pub fn until(deadline: Instant) -> Result<Self, String> {
        let folder =
            tempfile::tempdir().map_err(|error| format!("cannot make a folder: {error}"))?;
        Ok(Self { folder, deadline })
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<(), String> {
        fs::write(self.folder.path().join(name), bytes)
            .map_err(|error| format!("cannot write a temporary file: {error}"))
    }

    pub fn get(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.folder.path().join(name)).ok()
    }

    pub fn run(&self, tool: &str, args: &[impl AsRef<OsStr>]) -> Result<String, String> {
        run(Command::new(find(tool)?).args(args).current_dir(&self.folder), self.deadline)
    }

    /// Such as `ptxas 13.0`.
    pub fn ptxas_version(&self) -> Result<String, String> {
        let text = self.run("ptxas", &["--version"])?;
        let release = text.split_once("release ").and_then(|(_, rest)| rest.split(',').next());
        Ok(release.map_or("ptxas".into(), |release| format!("ptxas {release}")))
    }

    /// Assembles all of `ptx`, or one kernel, into `program.cubin`, and returns the log.
    pub fn ptxas(
        &self,
        ptx: &str,
        architecture: &str,
        options: AssemblerOptions,
        kernel: Option<&str>,
    ) -> Result<String, String> {
        self.put("program.ptx", ptx)?;
        let mut args: Vec<_> =
            ["-v", "program.ptx", "-o", "program.cubin"].map(String::from).into();
        // Code for `sm_90a` can be assembled for nothing else.
        let suffix = if ptx.contains(&format!(".target {architecture}a")) { "a" } else { "" };
        args.push(format!("--gpu-name={architecture}{suffix}"));
        args.extend(options.max_registers.map(|count| format!("--maxrregcount={count}")));
        args.extend(options.optimisation.map(|level| format!("--opt-level={level}")));
        args.extend(kernel.map(|name| format!("--entry={name}")));
        self.run("ptxas", &args)
    }
}
