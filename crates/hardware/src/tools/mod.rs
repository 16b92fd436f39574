//! Finds and runs the assemblers and disassemblers that the user has installed.

mod disassemble;

pub use disassemble::{Subject, disassemble};

use crate::code::ptx::AssemblerOptions;
use std::ffi::OsStr;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

/// What is read of a tool's output.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// Where toolkits keep their programs: under a variable's folder, and by default.
const TOOLKITS: [(&str, &str, &str); 3] = [
    ("CUDA_HOME", "/usr/local/cuda", "bin"),
    ("CUDA_PATH", "/opt/cuda", "bin"),
    ("ROCM_PATH", "/opt/rocm", "llvm/bin"),
];

/// The program `name`. Debian numbers LLVM's, and only the newer ones know the newer chips.
fn find(name: &str) -> Result<PathBuf, String> {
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

/// Runs `command` and returns all that it printed, or why it failed. It is ended at `deadline`.
pub fn run(command: &mut Command, deadline: Instant) -> Result<String, String> {
    let name =
        Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let mut attempt = || -> io::Result<_> {
        let mut output = tempfile::tempfile()?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
        let mut child = command.spawn()?;
        let status = loop {
            match child.try_wait()? {
                Some(status) => break status,
                None if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(2)),
                None => {
                    child.kill()?;
                    child.wait()?;
                    return Err(io::Error::other("it took too long"));
                }
            }
        };
        let mut bytes = Vec::new();
        output.rewind()?;
        output.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
        Ok((status, String::from_utf8_lossy(&bytes).into_owned()))
    };
    match attempt().map_err(|error| format!("cannot run {name}: {error}"))? {
        (status, text) if status.success() => Ok(text),
        (status, text) => Err(match text.lines().find(|line| !line.trim().is_empty()) {
            Some(line) => line.trim().into(),
            None => format!("{name} ended with {status}"),
        }),
    }
}

/// A folder in which tools are run, so that their output has no path of this machine.
pub struct Bench {
    folder: tempfile::TempDir,
    deadline: Instant,
}

impl Bench {
    pub fn until(deadline: Instant) -> Result<Self, String> {
        let folder =
            tempfile::tempdir().map_err(|error| format!("cannot make a folder: {error}"))?;
        Ok(Self { folder, deadline })
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<(), String> {
        fs::write(self.folder.path().join(name), bytes)
            .map_err(|error| format!("cannot write a temporary file: {error}"))
    }

    fn run(&self, tool: &str, args: &[impl AsRef<OsStr>]) -> Result<String, String> {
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
