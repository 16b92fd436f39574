//! The command's statuses, budgets and stored results.

use super::*;
use crate::support::tests_folder;

#[test]
fn a_stored_result_needs_no_driver_and_is_a_finding_of_check() {
    let (case, path) = (Case::on(&[""; 0]), tests_folder().join("fixtures/sanitize-1.trace"));
    case.bare("cp", &["-r", path.to_str().unwrap(), "k.trace"]);
    let ran = case.clscope(&["sanitize", "k.trace"]);
    ran.assert_status(1).assert_printed("kernel read_past_end reads `in`");
    ran.assert_printed("Checked 2 of 2 launches");
    case.clscope(&["check", "k.trace"]).assert_printed("error kernel-race");
}

#[test]
fn a_damaged_result_is_named_and_made_again() {
    let case = Case::on_pocl();
    let verdict = sanitize_kernels(&case, "faulty", "256", &["read_past_end"]);
    let mut files =
        std::fs::read_dir(&verdict.recorded.trace).unwrap().map(|it| it.unwrap().path());
    let stored = files.find(|it| it.extension().is_some_and(|it| it == "checked")).unwrap();
    std::fs::write(stored, "{").unwrap();
    case.clscope(&["check", "bugs.trace"]).assert_printed("is damaged");
    let again = case.clscope(&[&["sanitize", "bugs.trace"], &AMPLE[..]].concat());
    again.assert_status(1).assert_printed("error out-of-bounds");
}

#[test]
fn what_the_budget_or_a_filter_leaves_out_is_reported() {
    let (case, path) = (Case::on_pocl(), source("kernel_bugs.cl"));
    let scene = ["kernels", "fixed", path.to_str().unwrap(), "256", "unset_sum", "in_place"];
    let verdict = sanitize_with(&case, &["--time-budget", "1us", "--kernel", "unset*"], &scene);
    verdict.assert_clean();
    let [kernel] = verdict["kernels"].items() else { panic!("{:#}", verdict.json) };
    assert_eq!(kernel["unchecked"]["the --time-budget of 1µs was used up"], 1, "{kernel:#}");
    case.clscope(&["sanitize", "bugs.trace", "--kernel", "none"])
        .assert_status(2)
        .assert_said("has no launch of none");
}

#[test]
fn a_trace_without_captures_and_a_program_without_opencl_do_not_pass() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], program("bugs"), &["null_buffer", "fixed"]);
    recorded.read("sanitize", &[]).assert_status(2).assert_said("has no captured launch");
    let ran = case.clscope(&["sanitize", "--", "true"]);
    assert_ne!(ran.assert_said("there is nothing to check").status, 0);
}
