//! `clscope occupancy`, and NVIDIA's models against NVIDIA's own answers.

use super::{assert_models_agree, cuda};
use crate::support::{Case, Ran, source, tests_folder};
use clscope_hardware::{Model, Vendor};
use serde_json::{Value, json};
use std::fmt::Write;

fn calculate(line: &str) -> Ran {
    Case::on(&[""; 0])
        .clscope(&["occupancy"].into_iter().chain(line.split(' ')).collect::<Vec<_>>())
}

fn answer(line: &str) -> Value {
    serde_json::from_str(&calculate(&format!("{line} --json")).assert_status(0).stdout).unwrap()
}

#[test]
fn hawaii_has_rcps_limits_and_the_change_that_lifts_them() {
    let line =
        "--arch gfx701 --registers 42 --scalar-registers 68 --local-bytes 7040 --group-size 256";
    let answer = answer(line);
    assert_eq!(
        [&answer["occupancy"], &answer["groups_per_unit"], &answer["limited_by"]],
        [&json!(0.5), &json!(5), &json!(["registers"])]
    );
    assert_eq!(
        answer["limits"],
        json!({"registers": 20, "scalar_registers": 28, "local_memory": 36, "groups": 40, "waves": 40})
    );
    calculate(line)
        .assert_printed("50% occupancy")
        .assert_printed("40 registers instead of 42 would give 60%");
}

#[test]
fn two_limits_at_once_are_lifted_together() {
    let answer = answer("--arch sm_90 --registers 64 --local-bytes 48KiB --group-size 16x16");
    assert_eq!(answer["limited_by"], json!(["registers", "local_memory"]));
    let cut =
        answer["changes"].as_array().unwrap().iter().find(|change| change["group_size"] == 256);
    assert_eq!(
        [&cut.unwrap()["registers"], &cut.unwrap()["local_bytes"], &cut.unwrap()["occupancy"]],
        [&json!(48), &json!(45_568), &json!(0.625)]
    );
}

#[test]
fn what_cannot_launch_says_so_and_what_cannot_exist_is_refused() {
    calculate("--arch sm_86 --registers 255 --group-size 1024")
        .assert_printed("not even one work-group");
    for (line, cause) in [
        ("--arch sm_35 --registers 8 --group-size 64", "sm_50, sm_52"),
        ("--arch sm_90 --registers 256 --group-size 64", "at most 255 registers"),
        ("--arch sm_90 --registers 8 --group-size 0", "from 1 to 1024"),
        ("--arch sm_90 --registers 8 --group-size 65536x65536x2", "from 1 to 1024"),
        ("--arch sm_90 --registers 8 --group-size 64 --local-bytes 5GiB", "16KiB"),
        ("--arch gfx906 --registers 8 --group-size 64 --wave-size 32", "no waves of 32"),
        ("--arch gfx906 --registers 8 --group-size 64 --scalar-registers 500", "at most 112"),
        ("--arch gfx942 --registers 8 --group-size 64 --cu-mode", "RDNA"),
    ] {
        calculate(line).assert_status(2).assert_said(cause);
    }
}

#[test]
fn every_nvidia_model_equals_cudas_header() {
    let (case, include) = (Case::on(&[""; 0]), cuda().join("include"));
    let mut compiler = case.command("g++");
    compiler.args(["-std=c++17", "-o", "oracle"]).arg(source("occupancy_header.cpp"));
    Ran::of(compiler.arg("-I").arg(&include).arg("-I").arg(include.join("cccl"))).assert_status(0);
    let mut questions = String::new();
    let models: Vec<_> = Model::all().filter(|model| model.vendor == Vendor::Nvidia).collect();
    for (model, round) in
        models.iter().flat_map(|model| (0..4000u64).map(move |round| (model, round)))
    {
        let chance = xxhash_rust::xxh3::xxh3_64(format!("{}{round}", model.name).as_bytes());
        // Small values as often as large ones, so that every limit has its turn.
        let draw = |shift: u32, most: u64| {
            ((chance >> shift & 0x3_ffff) % most) >> (chance >> (shift + 18) & 3)
        };
        let local_bytes = draw(42, 240_000) >> (round % 3 * 3);
        let (group, registers) = (1 + draw(0, 1024), draw(21, 256));
        writeln!(questions, "{} {group} {registers} {local_bytes}", &model.name[3..]).unwrap();
    }
    let questions = std::fs::File::open(case.write("questions", questions)).unwrap();
    let answers = Ran::of(case.command(case.path("oracle")).stdin(questions));
    // The headers know 21 chips. A later one has a model before they know it.
    let agreed = assert_models_agree(&answers.assert_status(0).stdout);
    assert!(agreed >= 21 * 4000 && agreed.is_multiple_of(4000), "{agreed}");
}

#[test]
fn hoppers_model_equals_what_an_h100s_driver_answered() {
    let answers = std::fs::read_to_string(tests_folder().join("fixtures/h100-occupancy.txt"));
    assert_eq!(assert_models_agree(&answers.unwrap()), 1024);
}
