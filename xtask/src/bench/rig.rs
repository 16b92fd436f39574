//! Runs a command bare or under a tracer.

use anyhow::{Context, Result, ensure};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

#[derive(Clone, Copy, PartialEq)]
pub enum Under {
    Bare,
    Floor,
    Clscope(&'static [&'static str]),
    /// Another build of clscope.
    Baseline,
    Peer(&'static [&'static str]),
}

#[derive(Clone, Copy, Default)]
pub struct Sample {
    pub wall_ns: f64,
    /// What the yardstick printed.
    pub operation_ns: f64,
    pub peak_bytes: f64,
    pub trace_bytes: f64,
}

pub struct Rig {
    pub clscope: PathBuf,
    pub baseline: Option<PathBuf>,
    pub peer: Option<PathBuf>,
    pub rounds: usize,
    pub scratch: tempfile::TempDir,
}

fn size_of(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| size_of(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |status| status.len()),
    }
}

impl Rig {
    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn compile(&self, name: &str, source: &str, flags: &[&str]) -> Result<()> {
        let file = self.path(&format!("{name}.c"));
        fs::write(&file, source)?;
        let status = Command::new("cc")
            .arg("-O2")
            .arg(file)
            .args(flags)
            .arg("-o")
            .arg(self.path(name))
            .status();
        ensure!(status.context("cannot run cc")?.success(), "{name} did not compile");
        Ok(())
    }

    pub fn yardstick(&self, mode: &str, count: u64, threads: u32) -> Vec<OsString> {
        vec![
            self.path("calls").into(),
            mode.into(),
            count.to_string().into(),
            threads.to_string().into(),
        ]
    }

    /// [`Self::run`] with a new trace.
    pub fn once(&self, under: Under, words: &[OsString]) -> Result<Option<Sample>> {
        let _ = fs::remove_dir_all(self.path("trace"));
        self.run(under, words)
    }

    /// `None` for the peer or the baseline, if there is none.
    pub fn run(&self, under: Under, words: &[OsString]) -> Result<Option<Sample>> {
        let trace = self.path("trace");
        let mut command = Command::new("env");
        match (under, &self.peer) {
            (Under::Bare, _) => &mut command,
            (Under::Floor, _) => command.env("OPENCL_LAYERS", self.path("floor")),
            (Under::Clscope(options), _) => {
                command.arg(&self.clscope).args(["run", "-o"]).arg(&trace).args(options).arg("--")
            }
            (Under::Baseline, _) => {
                let Some(baseline) = &self.baseline else { return Ok(None) };
                command.arg(baseline).args(["run", "--quiet", "-o"]).arg(&trace).arg("--")
            }
            (Under::Peer(options), Some(peer)) => {
                command.arg(peer).args(options).env("CLI_DumpDir", &trace)
            }
            (Under::Peer(_), None) => return Ok(None),
        };
        let began = Instant::now();
        let output = command.args(words).stdin(Stdio::null()).output()?;
        let wall_ns = began.elapsed().as_nanos() as f64;
        ensure!(
            output.status.success(),
            "{command:?} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        let stdout = String::from_utf8_lossy(&output.stdout);
        let mut printed = stdout
            .lines()
            .last()
            .unwrap_or_default()
            .split(' ')
            .map(|word| word.parse().unwrap_or(f64::NAN));
        let (operation_ns, peak_kib) =
            (printed.next().unwrap_or(f64::NAN), printed.next().unwrap_or(f64::NAN));
        Ok(Some(Sample {
            wall_ns,
            operation_ns,
            peak_bytes: peak_kib * 1024.0,
            trace_bytes: size_of(&trace) as f64,
        }))
    }

    /// The median of each figure over rounds that take the contenders in turn. NaN for one that is absent.
    pub fn compare<const N: usize>(
        &self,
        contenders: [(Under, &[OsString]); N],
    ) -> Result<[Sample; N]> {
        let mut samples = [const { Vec::new() }; N];
        for _ in 0..self.rounds {
            for ((under, words), samples) in contenders.iter().zip(&mut samples) {
                samples.extend(self.once(*under, words)?);
            }
        }
        Ok(samples.map(|samples| {
            let median = |figure: fn(&Sample) -> f64| {
                let mut values: Vec<_> = samples.iter().map(figure).collect();
                values.sort_by(f64::total_cmp);
                values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
            };
            Sample {
                wall_ns: median(|sample| sample.wall_ns),
                operation_ns: median(|sample| sample.operation_ns),
                peak_bytes: median(|sample| sample.peak_bytes),
                trace_bytes: median(|sample| sample.trace_bytes),
            }
        }))
    }

    /// Reads the last trace. Gives the report, the seconds that it took and its peak memory.
    pub fn report(&self) -> Result<(serde_json::Value, f64, f64)> {
        let (began, output) = (Instant::now(), self.path("report.json"));
        let mut child = Command::new(&self.clscope)
            .args(["report", "--json"])
            .arg(self.path("trace"))
            .stdout(fs::File::create(&output)?)
            .spawn()?;
        let mut peak_kib = 0f64;
        while child.try_wait()?.is_none() {
            let status =
                fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
            let peak = status.lines().find_map(|line| {
                line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse().ok()
            });
            peak_kib = peak_kib.max(peak.unwrap_or(0.0));
            std::thread::sleep(Duration::from_millis(5));
        }
        let seconds = began.elapsed().as_secs_f64();
        Ok((serde_json::from_slice(&fs::read(output)?)?, seconds, peak_kib * 1024.0))
    }
}

/// Builds the release binary.
pub fn release_binary() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    ensure!(
        Command::new(env!("CARGO"))
            .args(["build", "--release"])
            .current_dir(&root)
            .status()?
            .success(),
        "the build failed"
    );
    Ok(env::var_os("CARGO_TARGET_DIR")
        .map_or(root.join("target"), PathBuf::from)
        .join("release/clscope"))
}
