//! Recording part of a run, markers, and building something else.

use crate::support::{Case, Json, Recorded, library, nvtx_headers, program, program_with};
use serde_json::{Value, json};
use std::path::PathBuf;

fn launches(recorded: &Recorded) -> Value {
    let report = recorded.report();
    let mut counts: Vec<_> = report["kernels"]
        .items()
        .iter()
        .map(|kernel| (kernel["name"].as_str().unwrap(), kernel["timed"].clone()))
        .collect();
    counts.sort_by_key(|count| count.0);
    counts.into_iter().collect()
}

#[test]
fn kernels_and_functions_are_chosen_by_pattern() {
    let case = Case::on_pocl();
    let record = |options: &[&str]| case.record(options, program("scoped"), &["both_kernels"]);
    assert_eq!(launches(&record(&["--kernel", "s?i*"])), json!({"spin": 5}));
    assert_eq!(launches(&record(&["--kernel", "*", "--skip-kernel", "spin"])), json!({"bump": 10}));
    assert_eq!(launches(&record(&["--skip-function", "clEnqueue*"])), json!({}));

    let recorded = record(&["--function", "clEnqueueND*,clFinish"]);
    assert_eq!(recorded.report()["calls"].items().len(), 2);
    let last = &recorded.calls(&[])[14];
    assert_eq!(
        [&last["args"]["command_queue"], &last["args"]["kernel"], &last["command"]["kernel"]],
        ["queue#1", "kernel#2", "spin"]
    );
    assert!(!recorded.ran.assert_said("Only part of the run").stderr.contains("matched nothing"));
    let missed =
        record(&["--kernel", "bump,bmup", "--skip-function", "clFlush", "--range", "*"]).ran;
    missed
        .assert_said("--kernel bmup matched nothing")
        .assert_said("--skip-function clFlush matched nothing");
    assert!(!missed.assert_said("--range * matched nothing").stderr.contains("bump matched"));
}

#[test]
fn lists_are_read_as_people_save_them() {
    let case = Case::on_pocl();
    let wide: Vec<u8> = "\u{feff}spin\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in
        [&b"\xef\xbb\xbfspin \r\n\r\n  # not bump\r\n"[..], b"\n\tspin # the slow one", &wide]
    {
        case.write("list", text);
        assert_eq!(
            launches(&case.record(&["--kernel", "@list"], program("scoped"), &["both_kernels"])),
            json!({"spin": 5})
        );
    }
    case.write("blank", "\n# nothing\n");
    for (list, said) in [
        ("@missing", "cannot read the list missing"),
        ("@blank", "has no names"),
        ("@/dev/zero", "longer than"),
    ] {
        case.try_record(&["--kernel", list], "true", &[]).ran.assert_status(125).assert_said(said);
    }
}

#[test]
fn a_limit_on_calls_is_exact() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--max-calls", "20"], program("scoped"), &["both_kernels"]);
    assert_eq!(recorded.calls(&[]).len(), 20);
    assert_eq!(launches(&recorded), json!({"bump": 7}));
    assert_eq!(recorded.report()["complete"], true);
}

#[test]
fn delay_and_duration_make_a_window_in_which_objects_have_names() {
    const MS: u64 = 1_000_000;
    let case = Case::on_pocl();
    let recorded =
        case.record(&["--delay", "600ms", "--duration", "0.3"], program("scoped"), &["steady"]);
    let began = &recorded.ran.numbers("began")[0];
    let calls = recorded.calls(&["-f", "clEnqueueNDRangeKernel"]);
    let tried = recorded.ran.numbers("launch").concat();
    // A launch was made between the time printed for it and the next.
    let between =
        |from, to| tried.windows(2).filter(|pair| pair[0] >= from && pair[1] < to).count();
    let touching =
        |from, to| tried.windows(2).filter(|pair| pair[1] >= from && pair[0] < to).count();
    let expected = between(began[1] + 600 * MS, began[0] + 900 * MS)
        ..=touching(began[0] + 600 * MS, began[1] + 900 * MS);
    assert!(expected.contains(&calls.len()), "{} is not in {expected:?}", calls.len());
    assert!(calls.iter().all(|call| call["command"]["kernel"] == "bump"
        && call["start_ns"].number() >= began[0] + 600 * MS));
    assert!(recorded.report()["host_time"]["not_recorded_ns"].number() >= 600 * MS);
}

/// The program, and the ActivityLogger library that it links.
fn marked() -> (PathBuf, String) {
    let headers = nvtx_headers();
    let logger = library("activity_logger", &[]).to_str().unwrap().to_owned();
    (program_with("marked", &["-isystem", &headers, &logger, "-lOpenCL"]), logger)
}

#[test]
fn nvtx_ranges_have_their_host_time_and_their_commands_device_time() {
    let case = Case::on_pocl();
    let recorded = case.record(&[], marked().0, &["nvtx"]);
    let report = recorded.report();
    for (name, count, commands) in [
        ("set-up", 1, 0),
        ("frame", 3, 9),
        ("inner é", 3, 6),
        ("registered", 1, 4),
        ("across threads", 1, 8),
    ] {
        let range = report["ranges"].one("name", name);
        assert_eq!(
            [&range["count"], &range["commands"], &range["timed"]],
            [count, commands, commands],
            "{name}"
        );
    }
    let duration =
        |call: &Value| call["command"]["end_ns"].number() - call["command"]["start_ns"].number();
    let in_frames: u64 = recorded.calls(&["-f", "clEnqueue*"])[16..25].iter().map(duration).sum();
    let frames = report["ranges"].one("name", "frame");
    assert_eq!(frames["device_ns"], in_frames);
    assert!(frames["host_ns"].number() >= 30_000_000);
    assert_eq!(report["marks"], json!([{"name": "tick", "count": 3}]));
    recorded.ran.assert_said("Ranges");
}

#[test]
fn a_named_range_switches_recording_on() {
    let case = Case::on_pocl();
    assert_eq!(
        launches(&case.record(&["--range", "frame"], marked().0, &["nvtx"])),
        json!({"bump": 3, "spin": 6})
    );
    assert_eq!(
        launches(&case.record(&["--range", "across*"], marked().0, &["nvtx"])),
        json!({"spin": 8})
    );
}

#[test]
fn activity_logger_marks_stops_and_resumes() {
    let (case, (program, logger)) = (Case::on_pocl(), marked());
    let recorded = case.record(&[], &program, &["logger", &logger]);
    assert_eq!(launches(&recorded), json!({"bump": 1, "spin": 2}));
    let report = recorded.report();
    assert_eq!(
        [
            &report["ranges"].one("name", "solve")["timed"],
            &report["ranges"].one("name", "renamed")["timed"]
        ],
        [2; 2]
    );
    assert_eq!(
        launches(&case.record(&["--start-paused"], &program, &["logger", &logger])),
        json!({"spin": 2})
    );
}

#[test]
fn options_are_added_and_sources_replaced() {
    let case = Case::on_pocl();
    let record = |options: &[&str]| case.record(options, program("scoped"), &["prints_result"]);
    let with_options = record(&["--build-options", "-DEXTRA=(10,20) -w"]);
    assert_eq!(with_options.ran.stdout, "21\n");
    let built = with_options.report()["processes"][0]["programs"][1].clone();
    assert_eq!(built["builds"][0]["options"], "-DOWN=1 -DEXTRA=(10,20) -w");

    let edited =
        "kernel void answer(global int *data, int by) {\r\n  data[0] = OWN + 500;\r\n}\r\n";
    case.write("my edit,1.cl", format!("\u{feff}{edited}"));
    for which in ["answer", "program#2", &built["code"][0]["blob"].as_str().unwrap()[..8]] {
        let recorded = record(&["--replace-source", &format!("{which}=my edit,1.cl")]);
        assert_eq!(recorded.ran.stdout, "501\n", "{which}");
        assert_eq!(
            recorded.report()["processes"][0]["programs"][1]["code"][0]["bytes"],
            edited.len()
        );
        assert!(!recorded.ran.stderr.contains("matched nothing"));
    }
    assert_eq!(
        record(&["--replace-source", "swer=my edit,1.cl"])
            .ran
            .assert_said("matched nothing")
            .stdout,
        "1\n"
    );
    case.try_record(&["--replace-source", "answer=missing.cl"], "true", &[])
        .ran
        .assert_status(125)
        .assert_said("missing.cl");
}
