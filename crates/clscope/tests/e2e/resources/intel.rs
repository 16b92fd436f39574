//! Intel's real runtime in its mode without a GPU, where no kernel runs, and binaries from `ocloc`.

use super::{kernels, launched, on_device, posing_as};
use crate::support::{Case, Json, program};
use serde_json::{Value, json};

fn runtime(product: &str, device_id: &str, layout: &str) -> Case {
    let driver =
        std::fs::read_to_string("/etc/OpenCL/vendors/intel.icd").expect("run scripts/test");
    let case = Case::on(&[driver.trim()])
        .with("NEOReadDebugKeys", "1")
        .with("SetCommandStreamReceiver", "1");
    case.with("ProductFamilyOverride", product)
        .with("ForceDeviceId", device_id)
        .with("HardwareInfoOverride", layout)
}

fn theory<'a>(report: &'a Value, kernel: &str) -> &'a Value {
    &on_device(report, kernel)["launches"][0]["theoretical"]
}

#[test]
fn the_real_runtime_gives_each_generations_resources_and_occupancy() {
    // With the threads of a subslice, and how many groups with 16 KiB its local memory holds.
    for (case, architecture, threads, groups) in [
        (runtime("skl", "1912", "1x3x8"), "gen9", 56, 4),
        (runtime("tgllp", "9a49", "1x6x16"), "xe-lp", 112, 4),
        (runtime("dg2", "56a0", "8x4x16"), "xe-hpg", 128, 8),
    ] {
        let report = launched(&case, "source", "", &["light:64", "tiled:64"]).report();
        let (light, tiled) = (on_device(&report, "light"), on_device(&report, "tiled"));
        let figures =
            ["architecture", "registers", "wave_size", "spill_bytes"].map(|key| &light[key]);
        assert_eq!(json!(figures), json!([architecture, 128, 32, 0]));
        assert_eq!(theory(&report, "light")["waves_per_unit"], threads);
        assert_eq!(tiled["local_bytes"], 16384);
        let limit = ["groups_per_unit", "limited_by"].map(|key| &theory(&report, "tiled")[key]);
        assert_eq!(json!(limit), json!([groups, ["local_memory"]]));
        case.clscope(&["dump", "0.trace", "-o", "code"]).assert_status(0);
        let listing = std::fs::read_to_string(case.path("code/program-1/device-1.s")).unwrap();
        assert!(listing.contains("tiled:\n") && listing.contains("send"), "{listing}");
    }
}

#[test]
fn both_forms_of_binary_give_the_same_figures() {
    let figures = |form| {
        let folder = Case::on_pocl();
        let options = [
            "-device",
            "tgllp",
            "-options",
            "-DGPU",
            "-output",
            "k",
            "-output_no_suffix",
            "--format",
            form,
        ];
        folder
            .bare("ocloc", &[&["compile", "-file", &kernels()], &options[..]].concat())
            .assert_status(0);
        let case = posing_as("Intel(R) OpenCL Graphics", "Fake Xe", &folder.path("k"))
            .with("FAKE_EXTENSIONS", "cl_intel_device_attribute_query")
            .with("FAKE_NUMBERS", "4250=0x03000000");
        let report =
            launched(&case, "source", "", &["tiled:32", "lent:64:1024", "spilling:64"]).report();
        case.clscope(&["dump", "0.trace", "-o", "code"]).assert_status(0);
        assert!(
            std::fs::read_to_string(case.path("code/program-1/device-1.s"))
                .unwrap()
                .contains("lent:\n")
        );
        let keys = ["wave_size", "spill_bytes", "private_bytes", "local_bytes"];
        let own = |kernel| json!(keys.map(|key| &on_device(&report, kernel)[key]));
        (own("tiled"), own("spilling"), theory(&report, "lent")["limited_by"].clone())
    };
    let all @ (tiled, spilling, limit) = &figures("zebin");
    assert_eq!((tiled, limit), (&json!([32, 0, 0, 16384]), &json!(["groups"])));
    // This compiler does not tell spills from private arrays.
    assert!(spilling[1].is_null() && spilling[2].number() > 0, "{spilling}");
    assert_eq!(all, &figures("patchtokens"));
}

#[test]
fn the_calculator_agrees_with_intels_rules() {
    for (options, groups) in [
        ("xe-hpc --registers 256 --wave-size 16 --group-size 256", 2),
        ("xe2 --registers 128 --wave-size 32 --group-size 256 --local-bytes 50KiB", 2),
        ("xe-hpg --registers 128 --wave-size 32 --group-size 64 --barrier", 32),
        ("xe3 --registers 96 --wave-size 16 --group-size 160", 8),
        ("xe3 --registers 160 --wave-size 16 --group-size 128", 6),
    ] {
        let words =
            Vec::from_iter(["occupancy", "--json", "--arch"].into_iter().chain(options.split(' ')));
        let answer: Value = serde_json::from_str(&Case::on_pocl().clscope(&words).stdout).unwrap();
        assert_eq!(answer["groups_per_unit"], groups, "{options}");
    }
}

#[test]
fn explain_gives_resources_and_says_what_it_cannot_measure() {
    let (case, program) = (runtime("tgllp", "9a49", "1x6x16"), program("resources"));
    let command = [
        "explain",
        "--json",
        "--",
        program.to_str().unwrap(),
        "source",
        &kernels(),
        "",
        "tiled:64",
    ];
    let ran = case.clscope(&command);
    let printed = &ran.assert_status(0).stdout;
    let explained: Value = serde_json::from_str(&printed[printed.find('{').unwrap()..]).unwrap();
    let kernel = explained.kernel("tiled");
    assert_eq!(json!([&kernel["registers"], &kernel["local_bytes"]]), json!([128, 16384]));
    assert_eq!(kernel["occupancy"]["limited_by"], json!(["local_memory"]));
    assert!(
        kernel["obstacle"].as_str().unwrap().contains("cannot measure lines, stalls"),
        "{kernel:#}"
    );
}
