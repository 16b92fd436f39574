//! Comparing real runs. How often noise misleads is measured by a benchmark, not here: these
//! changes are too large for any load on the machine to hide.

use crate::support::{Case, Json, Ran, program};
use serde_json::{Value, json};

/// Records `spin` with these rounds, launched this often, into `name`.
fn record(case: &Case, name: &str, rounds: u32, steps: u32) {
    let (program, rounds, steps) = (program("compared"), rounds.to_string(), steps.to_string());
    let program = program.to_str().unwrap();
    case.clscope(&["run", "-q", "-o", name, "--", program, "steps", &rounds, &steps])
        .assert_status(0);
}

#[track_caller]
fn diff(case: &Case, args: &[&str], status: i32) -> Value {
    let ran = case.clscope(&[&["diff", "--json"], args].concat());
    serde_json::from_str(&ran.assert_status(status).stdout).unwrap()
}

#[test]
fn a_slower_kernel_is_named_and_fails_the_gate() {
    let case = Case::on_pocl();
    record(&case, "old", 200, 200);
    record(&case, "new", 4000, 200);

    let comparison = diff(&case, &["old", "new", "--fail-above", "10%"], 1);
    let spin = comparison.kernel("spin");
    assert_eq!([&comparison["failed"], &spin["fails_gate"]], [true; 2]);
    assert_eq!(spin["verdict"], "slower");
    let ends = ["low_percent", "percent", "high_percent"].map(|key| spin["change"][key].as_f64());
    assert!(ends.is_sorted() && ends[0] > Some(0.0), "{spin}");
    for (side, trace) in [("before", "old"), ("after", "new")] {
        let report = crate::support::report(&case.path(trace));
        assert_eq!(spin[side]["total_ns"], report.kernel("spin")["total_ns"]);
        assert_eq!(comparison["calls"].one("name", "clEnqueueNDRangeKernel")[side]["count"], 400);
        assert_eq!(comparison["transfers"].one("name", "host_to_device")[side]["count"], 200);
    }
    // One run a side cannot tell a slow build from a cold cache.
    for row in [&comparison["wall"], comparison["calls"].one("name", "clBuildProgram")] {
        assert_eq!(
            [&row["verdict"], &row["change"]["low_percent"]],
            [&json!("unknown"), &json!(null)]
        );
    }

    let text = case.clscope(&["diff", "old", "new", "--fail-above", "10"]);
    text.assert_status(1)
        .assert_printed("Slower: spin changed by")
        .assert_printed("10% fails: spin");
    case.clscope(&["diff", "old", "new"]).assert_status(0);
    diff(&case, &["old", "new", "--fail-above", "1000000"], 0);
    assert_eq!(diff(&case, &["new", "old"], 0).kernel("spin")["verdict"], "faster");
    let same = diff(&case, &["old", "old", "--fail-above", "0"], 0);
    assert_eq!(same.kernel("spin")["verdict"], "within_noise");
    assert_eq!(same.kernel("spin")["change"]["percent"], 0.0);

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut unread = case.command(crate::support::binary());
    Ran::of(unread.args(["diff", "old", "new", "--fail-above", "10"]).stdout(writer))
        .assert_status(1);
}

#[test]
fn a_side_is_a_folder_or_a_list_of_traces() {
    let case = Case::on_pocl();
    for run in ["1", "2"] {
        record(&case, &format!("old/{run}"), 1000, 30);
        record(&case, &format!("new/{run}"), 1000, 900);
    }
    case.write("old/notes.txt", "not a trace");
    let folders = diff(&case, &["old", "new", "--fail-above", "10"], 1);
    assert_eq!(folders["before"]["traces"], json!(["old/1", "old/2"]));
    let spin = folders.kernel("spin");
    assert_eq!([&spin["before"]["count"], &spin["after"]["count"]], [30, 900]);
    assert!(folders["wall"]["change"]["low_percent"].is_number());
    let lists = ["--before", "old/1", "old/2", "--after", "new/1", "new/2", "--fail-above", "10"];
    assert_eq!(diff(&case, &lists, 1), folders);
}

#[test]
fn kernels_are_matched_by_name_and_those_of_one_name_stay_apart() {
    let case = Case::on_pocl();
    case.record(&[], program("work"), &["same_name"]);
    case.record(&[], program("work"), &["same_name"]);
    case.record(&[], program("work"), &["launches", "3"]);
    let rows = |after, keys: [&str; 2]| {
        let comparison = diff(&case, &["0.trace", after], 0);
        let row = |row: &Value| keys.map(|key| row.pointer(key).unwrap().to_string()).join(" ");
        let mut rows: Vec<_> = comparison["kernels"].items().iter().map(row).collect();
        rows.sort();
        rows
    };
    assert_eq!(
        rows("1.trace", ["/options", "/after/count"]),
        [r#""-DFACTOR=2" 3"#, r#""-DFACTOR=3" 6"#]
    );
    assert_eq!(
        rows("2.trace", ["/name", "/verdict"]),
        [r#""bump" "added""#, r#""twin" "removed""#]
    );
}

#[test]
fn the_gate_never_passes_what_it_cannot_judge() {
    let case = Case::on_pocl();
    record(&case, "good", 10, 10);
    case.try_record(&[], program("exported"), &["killed"]);
    case.record(&[], "true", &[]);
    case.record(&[], program("work"), &["memory"]);
    for (trace, why) in [
        ("0.trace", "killed by SIGKILL"),
        ("1.trace", "nothing was recorded"),
        ("2.trace", "valid timestamps"),
    ] {
        case.clscope(&["diff", "good", trace, "--fail-above", "5"])
            .assert_status(2)
            .assert_said(why);
        case.clscope(&["diff", "good", trace]).assert_status(0).assert_printed(why);
    }
    for (args, message) in [
        (&["good", "missing"][..], "cannot read missing"),
        (&["good", "vendors"], "vendors is not a trace, and holds none"),
        (&["good"], "<AFTER>"),
        (&["--before", "good", "./good", "--after", "good"], "given twice"),
        (&["good", "good", "--fail-above", "NaN"], "expected a percentage"),
        (&["good", "good", "--fail-above=-5"], "expected a percentage"),
    ] {
        case.clscope(&[&["diff"], args].concat()).assert_status(2).assert_said(message);
    }
}
