//! On what an NVIDIA GPU measured of `line_problems.cl`. No driver is needed.

use super::*;
use crate::support::tests_folder;

/// A copy of the recording, and a case without drivers.
fn fixture(name: &str) -> (Case, Recorded) {
    let (case, path) = (Case::on(&[""; 0]), tests_folder().join("fixtures").join(name));
    let ran = case.bare("cp", &["-r", path.to_str().unwrap(), "k.trace"]);
    let trace = case.path("k.trace");
    (case, Recorded { ran, trace })
}

fn line<'a>(kernel: &'a Value, problem: &str) -> &'a Value {
    kernel["lines"].items().iter().find(|it| it["line"] == line_of(problem)).unwrap()
}

#[test]
fn each_planted_problem_is_on_its_line_with_its_exact_count() {
    let (case, recorded) = fixture("explain-gpu.trace");
    let results = results(&case, &recorded);
    assert_eq!(results["kernels"].items().len(), 7);
    assert_finds_what_was_planted(&results);
    let counts = |kernel, kind| {
        let problem = line(results.kernel(kernel), kind)["problems"].one("kind", kind);
        [&problem["actual"], &problem["ideal"]].map(Json::number)
    };
    // Each of the work-items reads a sector of its own, and 32 times a bank that its whole warp reads.
    let items = 1 << 22;
    assert_eq!(counts("gather", "uncoalesced"), [items, items / 8]);
    assert_eq!(counts("columns", "bank-conflict"), [items * 32, items]);
    let verdicts =
        ["columns", "literals", "uneven"].map(|it| results.kernel(it)["verdict"].clone());
    assert_eq!(verdicts, ["memory", "compute", "latency"]);
}

#[test]
fn a_wait_is_charged_to_the_line_that_caused_it() {
    let (case, recorded) = fixture("explain-gpu.trace");
    let results = results(&case, &recorded);
    // The samples fall on the line that uses the load, after the barrier, and at the kernel's end.
    for (kernel, kind) in [
        ("gather", "uncoalesced"),
        ("uneven", "barrier-wait"),
        ("total", "contended-atomic"),
        ("few_lanes", "divergence"),
    ] {
        assert_eq!(hottest(results.kernel(kernel))["line"], line_of(kind), "{kernel}");
    }
}

#[test]
fn spills_on_several_lines_are_weighed_together() {
    let (case, recorded) = fixture("explain-spill.trace");
    let results = results(&case, &recorded);
    assert_finds_what_was_planted(&results);
    let kernel = results.kernel("crowded");
    let (all, own) =
        (kernel["combined_problems"].one("kind", "spill"), &line(kernel, "spill")["problems"][0]);
    assert!(
        all["lines"].number() > 1 && all["max_gain"].as_f64() > own["max_gain"].as_f64(),
        "{all}"
    );
    let expected = format!("crowded, line {} and", line_of("spill"));
    case.clscope(&["explain", "k.trace"]).assert_printed(&expected);
}

#[test]
fn the_costliest_problems_are_findings_with_their_lines() {
    let (_case, recorded) = fixture("explain-gpu.trace");
    let check = json(recorded.read("check", &["--json"]));
    let (costly, others): (Vec<_>, Vec<_>) =
        check["findings"].items().iter().partition(|it| it["rule"] == "costly-line");
    let finding = costly.iter().find(|it| it["kernel"] == "columns").unwrap();
    assert_eq!(finding["kernel_source"]["line"], line_of("bank-conflict"));
    assert!(others.iter().all(|it| it["kernel_source"].is_null()));
}

#[test]
fn a_damaged_profile_is_named_and_costs_only_its_kernel() {
    let (case, recorded) = fixture("explain-gpu.trace");
    let files = fs::read_dir(&recorded.trace).unwrap().map(|it| it.unwrap().path());
    let profile =
        files.filter(|it| it.extension().is_some_and(|it| it == "profile")).min().unwrap();
    fs::write(&profile, "{").unwrap();
    let ran = case.clscope(&["explain", "k.trace", "--json"]);
    ran.assert_said(profile.file_name().unwrap().to_str().unwrap());
    let results = json(ran);
    assert_eq!([&results["kernels"], &results["unexplained"]].map(|it| it.items().len()), [6, 1]);
}

#[test]
fn the_viewer_leads_from_a_finding_to_its_line_and_its_machine_code() {
    let (case, recorded) = fixture("explain-gpu.trace");
    crate::page::play_file(&case, &recorded, "explainedLines", &[]);
}
