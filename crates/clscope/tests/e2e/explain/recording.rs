//! What `explain` does around the measurements, on a driver without line tables.

use super::*;

fn scene<'a>(path: &'a str, kernels: &[&'a str]) -> Vec<&'a str> {
    [&["kernels", path, "", "65536"], kernels].concat()
}

#[test]
fn a_driver_without_line_tables_is_named_as_the_reason() {
    let (case, path) = (Case::on_pocl(), kernels_path());
    let recorded = explain(&case, "k.trace", &[], &scene(&path, &["literals"]));
    recorded.ran.assert_said("this driver gives no line tables").assert_said("kernel 1 of 1");
    let results = results(&case, &recorded);
    let kernel = results.kernel("literals");
    assert_eq!((kernel["lines"].items().len(), &results["explained_share"]), (0, &0.0.into()));
    assert_shares_add_up(kernel);
    assert_eq!(recorded.report().kernel("literals")["count"], 3);
}

#[test]
fn a_kernel_past_a_budget_is_named_with_that_budget() {
    let (case, path) = (Case::on_pocl(), kernels_path());
    for (option, value) in [("--time-budget", "1ns"), ("--disk-budget", "1KiB")] {
        let options = [option, value, "--json", "--force"];
        let results = json(explain(&case, "k.trace", &options, &scene(&path, &["literals"])).ran);
        let reason = results["unexplained"].one("name", "literals")["reason"].as_str().unwrap();
        assert!(reason.contains(option), "{reason}");
    }
}

#[test]
fn the_program_runs_once_and_keeps_its_output_and_its_status() {
    let case = Case::on_pocl();
    let script = format!(
        "{} kernels {} '' 256 gather; echo ran; exit 7",
        program("explained").display(),
        kernels_path()
    );
    let ran = case.clscope(&["explain", "--", "sh", "-c", &script]);
    assert_eq!(ran.assert_status(7).assert_said("gather").stdout, "ran\n");
}

#[test]
fn a_trace_is_explained_from_any_capture_and_refused_without_one() {
    let (case, path) = (Case::on_pocl(), kernels_path());
    let both = scene(&path, &["literals", "few_lanes"]);
    let plain = case.record(&[], program("explained"), &both);
    case.clscope(&["explain", plain.trace.to_str().unwrap()])
        .assert_status(2)
        .assert_said("has no captured launch");

    let captured = case.record(&["--capture", "few_lanes"], program("explained"), &both);
    let first = results(&case, &captured);
    assert_eq!(first.kernel("few_lanes")["launch"], 1);
    assert!(
        first["unexplained"].one("name", "literals")["reason"]
            .as_str()
            .unwrap()
            .contains("not captured")
    );
    // The results are stored, so no driver is needed to show them again.
    assert_eq!(results(&Case::on(&[""; 0]), &captured), first);
    let unknown = ["explain", captured.trace.to_str().unwrap(), "--kernel", "other"];
    case.clscope(&unknown).assert_status(2).assert_said("has no launch of other");
}
