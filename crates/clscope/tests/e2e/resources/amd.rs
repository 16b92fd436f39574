//! AMD's models and code objects, against what clang makes and reports.

use super::{clang, found, kernels, launched, on_device, posing_as};
use crate::support::{Case, Json, Recorded, program};
use clscope_hardware::code::amd;
use clscope_hardware::{Demand, Model, Vendor};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

const PLATFORM: &str = "AMD Accelerated Parallel Processing";

/// By kernel, each figure that clang reports.
type Remarks = BTreeMap<String, BTreeMap<String, u64>>;

fn compile(file: impl AsRef<Path>, object: &Path, target: &str, flags: &[&str]) -> Remarks {
    let cpu = format!("-mcpu={target}");
    let own = ["-target", "amdgcn-amd-amdhsa", &cpu, "-Rpass-analysis=kernel-resource-usage"];
    let (said, mut remarks, mut kernel) =
        (clang(file, object, &[&own, flags].concat()), Remarks::new(), "");
    for line in said.stderr.lines() {
        let remark = line.split_once("remark: ").and_then(|(_, rest)| rest.split_once(" [-Rpass"));
        match remark.and_then(|(remark, _)| remark.trim().split_once(": ")) {
            Some(("Function Name", name)) => kernel = name,
            Some((name, value)) => {
                let figures = remarks.entry(kernel.into()).or_default();
                figures.extend(value.parse().map(|value| (name.into(), value)));
            }
            None => {}
        }
    }
    remarks
}

/// Kernels that claim chosen registers and local memory, and the size of each one's groups. clang
/// takes no account of whole groups or of local memory's granules, so neither is left ragged.
fn claims(model: &Model) -> (String, Vec<u32>) {
    let (mut text, mut sizes) = (String::new(), Vec::new());
    for n in 0..24u32 {
        let size = model.wave_size * model.simds;
        let vector = if n % 3 == 0 { n * 11 } else { 7 + n * 4 };
        let scalar = if n % 3 == 1 { 46 + n * 2 } else { 20 };
        let words = if n % 3 == 2 { 128 * (1 + n * n / 9) } else { 128 };
        let accumulation =
            if model.family.starts_with("CDNA") && n % 2 == 0 { ", \"a70\"" } else { "" };
        writeln!(
            text,
            "kernel __attribute__((reqd_work_group_size({size}, 1, 1))) void k{n}(global int *p, int i) {{
               local volatile int tile[{words}];
               __asm volatile(\"\" ::: \"v{vector}\", \"s{scalar}\"{accumulation});
               tile[i] = 1; *p = tile[i + 1];
             }}"
        )
        .unwrap();
        sizes.push(size);
    }
    (text, sizes)
}

#[test]
fn every_model_gives_the_occupancy_that_clang_reports() {
    let case = Case::on(&[""; 0]);
    let flags = ["-target", "amdgcn-amd-amdhsa", "-nogpulib", "-print-supported-cpus"];
    let chips = case.bare("clang-19", &flags).stderr;
    let is_known = |model: &Model| chips.split_whitespace().any(|chip| chip == model.name);
    let plain = Model::all().filter(|model| model.vendor == Vendor::Amd).filter(is_known);
    let mut variants: Vec<_> = plain.map(|model| (model, "-mno-cumode")).collect();
    assert!(variants.len() >= 45, "{chips}");
    for model in
        ["gfx1010", "gfx1030", "gfx1100", "gfx1201"].map(|name| Model::named(name).unwrap())
    {
        variants.push((model.with_wave_size(64).unwrap(), "-mwavefrontsize64"));
        variants.push((model.in_cu_mode().unwrap(), "-mcumode"));
    }
    for (model, flag) in variants {
        let ((text, sizes), object) = (claims(&model), case.path("claims.o"));
        let remarks = compile(case.write("claims.cl", text), &object, model.name, &["-c", flag]);
        let read = amd::read(&std::fs::read(object).unwrap()).unwrap();
        assert_eq!(read.target.as_deref().and_then(Model::named).unwrap().name, model.name);
        for (n, group_size) in sizes.into_iter().enumerate() {
            let (said, code) = (&remarks[&format!("k{n}")], &read.kernels[&format!("k{n}")]);
            let local_bytes = code.local_bytes.unwrap() as u32;
            let demand = Demand {
                group_size,
                registers: code.registers.unwrap(),
                scalar_registers: code.scalar_registers.unwrap(),
                // clang counts only half of GCN 1's local memory.
                local_bytes: if model.family == "GCN 1" { 2 * local_bytes } else { local_bytes },
            };
            assert_eq!(code.wave_size, Some(model.wave_size));
            assert!(!model.family.starts_with("RDNA") || code.cu_mode == (flag == "-mcumode"));
            if demand.local_bytes <= model.local_bytes.most {
                let waves = model.occupancy(demand).waves_per_unit / model.simds;
                assert_eq!(
                    u64::from(waves),
                    said["Occupancy [waves/SIMD]"],
                    "{} {flag} {demand:?}",
                    model.name
                );
            }
        }
    }
}

const LAUNCHES: [&str; 7] = [
    "light:256",
    "tiled:64",
    "lent:128:8",
    "lent:128:30000",
    "heavy:256",
    "heavy:0",
    "spilling:256",
];

/// Enough launches to matter in a run that a loaded machine draws out.
fn many() -> Vec<&'static str> {
    LAUNCHES.repeat(20)
}

fn on_vega(folder: &Case) -> (Case, Recorded, Remarks) {
    let object = folder.path("vega.hsaco");
    let remarks = compile(kernels(), &object, "gfx906", &["-cl-kernel-arg-info"]);
    let case = posing_as(PLATFORM, "gfx906:sramecc+:xnack-", &object);
    let recorded = launched(&case, "source", "-DGPU", &many());
    (case, recorded, remarks)
}

#[test]
fn a_run_has_the_code_objects_figures_findings_code_and_page() {
    let folder = Case::on(&[""; 0]);
    let (case, recorded, remarks) = on_vega(&folder);
    let report = recorded.report();
    for (name, said) in &remarks {
        let figures =
            ["registers", "scalar_registers", "local_bytes", "private_bytes", "spill_bytes"];
        let expected = ["VGPRs", "SGPRs", "LDS Size [bytes/block]", "ScratchSize [bytes/lane]"]
            .map(|key| said[key]);
        assert_eq!(
            figures.map(|key| on_device(&report, name)[key].number())[..],
            [&expected[..], &[4 * said["VGPRs Spill"]]].concat()
        );
    }
    assert_eq!(on_device(&report, "heavy")["arguments"], json!(["census", "data"]));
    let occupancy = |name| report.kernel(name)["occupancy"].clone();
    assert_eq!(["light", "tiled", "spilling"].map(occupancy), [1.0, 0.1, 0.1]);
    let launch = |name, key: &str, value: Value| {
        on_device(&report, name)["launches"]
            .items()
            .iter()
            .find(|launch| launch[key] == value)
            .unwrap()
    };
    // Eight bytes look like a null buffer, of which this kernel has one too.
    assert_eq!(
        launch("lent", "local_bytes", json!(8))["theoretical"]["limited_by"],
        json!(["groups"])
    );
    assert_eq!(launch("lent", "local_bytes", json!(30_000))["theoretical"]["groups_per_unit"], 2);
    let chosen = launch("heavy", "group_size", Value::Null);
    assert_eq!(
        [&chosen["theoretical"], &chosen["at_best"]["occupancy"]],
        [&Value::Null, &json!(0.1)]
    );
    recorded.read("report", &["--all"]).assert_printed("limited by");

    let low = found(&recorded, "low-occupancy");
    let names: Vec<_> = low.iter().map(|found| &found.0).collect();
    assert_eq!(names, ["heavy", "heavy", "lent", "spilling", "tiled"]);
    assert!(
        low[4].1.contains("limited by local memory")
            && low[4].1.contains("work-groups of 128 instead of 64 would give 20%"),
        "{low:?}"
    );
    let spills = found(&recorded, "register-spill");
    assert!(
        matches!(&spills[..], [(name, said)] if name == "spilling" && said.contains("its 256 registers"))
    );

    case.clscope(&["dump", "0.trace", "-o", "code"]).assert_status(0);
    let dumped = |name: &str| std::fs::read(case.path("code/program-1").join(name)).unwrap();
    assert_eq!(dumped("device-1.hsaco"), std::fs::read(folder.path("vega.hsaco")).unwrap());
    assert!(String::from_utf8(dumped("device-1.s")).unwrap().contains("s_endpgm"));
    crate::page::play_file(&case, &recorded, "occupancy", &[]);

    // Without the sizes of its arguments, a launch has no occupancy rather than a false one.
    let args = ["source", &kernels(), "", "lent:128:30000", "tiled:64"];
    let report =
        case.record(&["--skip-function", "clSetKernelArg"], program("resources"), &args).report();
    assert_eq!(
        ["lent", "tiled"].map(|name| report.kernel(name)["occupancy"].as_f64()),
        [None, Some(0.1)]
    );
}

#[test]
fn a_program_from_a_binary_has_the_waves_that_it_was_built_for() {
    let folder = Case::on(&[""; 0]);
    let object = folder.path("navi.hsaco");
    compile(kernels(), &object, "gfx1100", &["-UGPU", "-mwavefrontsize64", "-mcumode"]);
    let case = posing_as(PLATFORM, "Radeon", &object);
    let args = ["binary", object.to_str().unwrap(), "", "tiled:256"];
    let report = case.record(&[], program("resources"), &args).report();
    let tiled = on_device(&report, "tiled");
    let figures = ["waves_per_group", "groups_per_unit", "max_waves_per_unit"];
    assert_eq!(figures.map(|key| tiled["launches"][0]["theoretical"][key].number()), [4, 4, 32]);
    assert_eq!(tiled["architecture"], "gfx1100");

    // No damage to an object makes its reader panic.
    let mut bytes = std::fs::read(&object).unwrap();
    for at in 0..bytes.len() {
        for wrong in [0xff, 0xdd, 0] {
            let right = std::mem::replace(&mut bytes[at], wrong);
            amd::read(&bytes);
            bytes[at] = right;
        }
    }
}

#[test]
fn a_gpu_with_no_model_says_so() {
    let case = posing_as("Fake", "Fake Arc 4090", Path::new(&kernels()));
    let recorded = launched(&case, "source", "", &["light:64"]);
    recorded.ran.assert_said("Occupancy on Fake Arc 4090 is unknown: there is no occupancy model");
    assert_eq!(recorded.report().kernel("light")["occupancy"], Value::Null);
}
