//! Builds test programs, runs them bare or recorded, and reads what clscope says.

mod build;
mod loaders;
mod recorded;

pub use build::{library, nvtx_headers, program, program_with, source};
pub use loaders::{fake_drivers, layerless_folder, system_loader};
pub use recorded::{Json, Ran, Recorded};

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs};

/// Debian's PoCL.
pub const POCL: &str = "libpocl.so.2";

/// A variable lets the suite run where it was not built.
fn located(variable: &str, built: &str) -> PathBuf {
    std::path::absolute(env::var_os(variable).unwrap_or_else(|| built.into())).unwrap()
}

/// For what tests share: built programs and caches.
pub fn scratch() -> PathBuf {
    located("TEST_SCRATCH", env!("CARGO_TARGET_TMPDIR"))
}

pub fn tests_folder() -> PathBuf {
    located("TEST_FOLDER", concat!(env!("CARGO_MANIFEST_DIR"), "/tests"))
}

pub fn binary() -> PathBuf {
    located("TEST_CLSCOPE", env!("CARGO_BIN_EXE_clscope"))
}

/// The Python that `scripts/test` sets up, with pyopencl's wheel.
pub fn python() -> PathBuf {
    let python = located(
        "TEST_PYTHON",
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/python/bin/python"),
    );
    assert!(python.exists(), "{} is missing: run scripts/test", python.display());
    python
}

/// Polls until `ready` gives something. The limit only keeps a failure from hanging.
pub fn eventually<T>(what: &str, mut ready: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(value) = ready() {
            return value;
        }
        assert!(began.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A folder to work in, and an environment with chosen drivers.
pub struct Case {
    folder: tempfile::TempDir,
    variables: Vec<(OsString, OsString)>,
    traces: AtomicUsize,
}

impl Case {
    /// On the driver under test.
    pub fn portable() -> Self {
        Self::on(&[env::var("TEST_DRIVER").unwrap_or_else(|_| POCL.into())])
    }

    pub fn on_pocl() -> Self {
        Self::on(&[POCL])
    }

    pub fn on(drivers: &[impl AsRef<OsStr>]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let vendors = folder.path().join("vendors/");
        fs::create_dir(&vendors).unwrap();
        for (index, driver) in drivers.iter().enumerate() {
            fs::write(
                vendors.join(format!("{index}.icd")),
                format!("{}\n", driver.as_ref().display()),
            )
            .unwrap();
        }
        let case = Self { folder, variables: Vec::new(), traces: AtomicUsize::new(0) };
        case.with("OCL_ICD_VENDORS", vendors).with("XDG_CACHE_HOME", scratch().join("cache"))
    }

    pub fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).stdin(Stdio::null()).env_remove("OCL_ICD_FILENAMES");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn bare(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Ran {
        Ran::of(self.command(program).args(args))
    }

    pub fn clscope(&self, args: &[&str]) -> Ran {
        self.bare(binary(), args)
    }

    /// The command that records `program` into a new trace, and that trace's path.
    pub fn recorder(
        &self,
        options: &[&str],
        program: impl AsRef<OsStr>,
        args: &[&str],
    ) -> (Command, PathBuf) {
        let trace = self.path(&format!("{}.trace", self.traces.fetch_add(1, Relaxed)));
        let mut command = self.command(binary());
        command.args(["run", "-o"]).arg(&trace).args(options).arg("--").arg(program).args(args);
        (command, trace)
    }

    /// Records a program that may end in any way.
    pub fn try_record(
        &self,
        options: &[&str],
        program: impl AsRef<OsStr>,
        args: &[&str],
    ) -> Recorded {
        let (mut command, trace) = self.recorder(options, program, args);
        Recorded { ran: Ran::of(&mut command), trace }
    }

    /// Records a program that must succeed.
    #[track_caller]
    pub fn record(&self, options: &[&str], program: impl AsRef<OsStr>, args: &[&str]) -> Recorded {
        let recorded = self.try_record(options, program, args);
        recorded.ran.assert_status(0);
        recorded
    }
}

/// `report --json` of any trace.
#[track_caller]
pub fn report(trace: &Path) -> serde_json::Value {
    let ran = Ran::of(Command::new(binary()).args(["report", "--json"]).arg(trace));
    serde_json::from_str(&ran.assert_status(0).stdout).unwrap()
}
