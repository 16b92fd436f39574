//! What commands print with `--json` fits docs/schema.json.

use crate::support::{Case, Ran, program, python, source, tests_folder};

#[test]
fn real_output_fits_the_schema() {
    let case = Case::on_pocl();
    case.record(&["--stacks", "--capture", "bump"], program("page"), &["many", "3"]);
    let fixture =
        |name: &str| tests_folder().join("fixtures").join(name).to_str().unwrap().to_owned();
    let (counters, resources) = (fixture("counters-gpu.trace"), fixture("h100-resources.trace"));
    let explained = fixture("explain-gpu.trace");
    case.bare("cp", &["-r", &counters, &resources, &explained, "."]).assert_status(0);
    for (key, line) in [
        ("calls", "calls 0.trace"),
        ("check", "check 0.trace"),
        ("counters", "counters counters-gpu.trace"),
        ("counters (no trace)", "counters"),
        ("devices", "devices"),
        ("diff", "diff 0.trace h100-resources.trace"),
        ("doctor", "doctor"),
        ("explain", "explain explain-gpu.trace"),
        ("occupancy", "occupancy --arch sm_90 --group-size 256 --registers 64"),
        ("replay", "replay 0.trace --kernel bump"),
        ("report", "report 0.trace --from 1ms"),
        ("report", "report counters-gpu.trace"),
        ("report", "report h100-resources.trace"),
    ] {
        let args: Vec<_> = line.split(' ').chain(["--json"]).collect();
        let output = case.write("output.json", &case.clscope(&args).assert_status(0).stdout);
        let mut validator = case.command(python());
        validator.arg(source("validate.py")).arg(tests_folder().join("../../../docs/schema.json"));
        Ran::of(validator.arg(key).stdin(std::fs::File::open(output).unwrap())).assert_status(0);
    }
}
