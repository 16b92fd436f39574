//! Kernels' resources, their occupancy, and their code.

mod amd;
mod calculator;
mod drivers;
mod dump;
mod intel;
mod nvidia;
mod portable;
mod ptx;

use crate::support::{Case, Json, Ran, Recorded, library, program, source, tests_folder};
use clscope_hardware::{Demand, Model};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What `scripts/test` installs of CUDA.
fn cuda() -> PathBuf {
    let folder = tests_folder().join("../../../target/cuda/nvidia/cu13");
    folder
        .canonicalize()
        .unwrap_or_else(|_| panic!("{} is missing: run scripts/test", folder.display()))
}

pub fn kernels() -> String {
    source("resources.cl").display().to_string()
}

/// Compiles `file` for a GPU, and gives what clang said.
#[track_caller]
pub fn clang(file: impl AsRef<Path>, output: &Path, flags: &[&str]) -> Ran {
    let mut clang = Command::new("clang-19");
    clang.args(["-O2", "-nogpulib", "-DGPU"]).args(flags).arg(file.as_ref()).arg("-o").arg(output);
    let ran = Ran::of(&mut clang);
    ran.assert_status(0);
    ran
}

/// The scripted driver as a vendor's platform, whose every build gives `binary`.
pub fn posing_as(platform: &str, device: &str, binary: &Path) -> Case {
    let name = format!("-DNAME=\"{platform}\"");
    let driver = library("fake_driver", &[&name, "-DRETAINS=succeed", "-Wl,-Bsymbolic"]);
    let case = Case::on(&[driver]).with("FAKE_BINARY", binary).with("FAKE_DEVICE", device);
    let cache = case.path("cache");
    case.with("XDG_CACHE_HOME", cache)
}

/// Records `resources.c` on `resources.cl`.
#[track_caller]
fn launched(case: &Case, route: &str, options: &str, launches: &[&str]) -> Recorded {
    case.record(&[], program("resources"), &[&[route, &kernels(), options], launches].concat())
}

/// In a report, a kernel on its only device.
#[track_caller]
fn on_device<'a>(report: &'a Value, kernel: &str) -> &'a Value {
    match report.kernel(kernel)["resources"].items() {
        [only] => only,
        all => panic!("{kernel} is not on one device: {all:#?}"),
    }
}

/// The kernels that a rule names, sorted, each with its message and its fix.
#[track_caller]
fn found(recorded: &Recorded, rule: &str) -> Vec<(String, String)> {
    let check: Value = serde_json::from_str(&recorded.read("check", &["--json"]).stdout).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let own = check["findings"].items().iter().filter(|finding| finding["rule"] == rule);
    let mut all: Vec<_> = own
        .map(|one| (text(&one["kernel"]), text(&one["message"]) + ". " + &text(&one["fix"])))
        .collect();
    all.sort();
    all
}

/// Checks the models against lines of `SM GROUP REGISTERS LOCAL_BYTES GROUPS`, and counts those.
#[track_caller]
fn assert_models_agree(answers: &str) -> usize {
    let models: Vec<_> = Model::all().collect();
    let check = |line: &str| {
        let numbers: Vec<u32> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        let [sm, group_size, registers, local_bytes, groups] = numbers.try_into().unwrap();
        let name = format!("sm_{sm}");
        let model = models.iter().find(|model| model.name == name).unwrap();
        let demand = Demand { group_size, registers, scalar_registers: 0, local_bytes };
        assert_eq!(model.occupancy(demand).groups_per_unit, groups, "{line}");
    };
    answers.lines().filter(|line| !line.starts_with('#')).map(check).count()
}
