//! The application trace, and its summary.

use super::{as_saved, rcprof, read, section};
use crate::support::{Case, Json, library, program, python, report, source};
use std::fs;

#[test]
fn an_export_has_every_call_with_its_times() {
    let case = Case::on_pocl();
    let script = format!("{0} transfers; {0} set_arguments 2000", program("work").display());
    let recorded = case.record(&[], "sh", &["-c", &script]);
    let atp = recorded.read("export", &["--format", "atp", "-o", "-"]).stdout;
    assert!(atp.starts_with("TraceFileVersion=3.2\nProfilerVersion=5.6.0\nApplication=sh\n"));
    let (texts, times) = (section(&atp, "ocl API Trace"), section(&atp, "ocl Timestamp"));
    let calls = recorded.calls(&[]);
    assert_eq!((texts.len(), times.len()), (2, 2));
    let mut sizes = Vec::new();
    for ((thread, texts), (_, times)) in texts.iter().zip(&times) {
        let calls: Vec<_> = calls.iter().filter(|call| call["tid"] == *thread).collect();
        assert_eq!([texts.len(), times.len()], [calls.len(); 2]);
        for ((text, time), call) in texts.iter().zip(times).zip(calls) {
            let (name, words) = (&call["name"], time.split_whitespace().collect::<Vec<_>>());
            assert!(text.contains(&format!(" = {} ( ", name.as_str().unwrap())), "{text}");
            assert_eq!(text.split(';').count(), call["args"].as_object().unwrap().len());
            assert_eq!(words[1], name);
            assert_eq!(words[2..4], ["start_ns", "end_ns"].map(|key| call[key].to_string()));
            if let Some(command) = call.get("command") {
                let keys = ["queued_ns", "submit_ns", "start_ns", "end_ns"];
                assert_eq!(words[6..10], keys.map(|key| command[key].to_string()));
                sizes.push([&words[..1], &words[4..6], &words[15..]].concat().join(" "));
            }
        }
    }
    assert_eq!(sizes[0], "54 4596 CL_COMMAND_WRITE_BUFFER 65536");
    assert_eq!(sizes[6], "65 4605 CL_COMMAND_UNMAP_MEM_OBJECT");
    assert_eq!(sizes[7], "59 4599 CL_COMMAND_WRITE_IMAGE 512");
    assert!(sizes[8].starts_with("66 4592 CL_COMMAND_NDRANGE_KERNEL 0x"), "{}", sizes[8]);
    assert!(sizes[8].ends_with(" bump {64} {NULL}"), "{}", sizes[8]);
}

#[test]
fn a_killed_program_leaves_a_whole_file_with_its_source_lines() {
    let case = Case::on_pocl();
    rcprof(&case, &["-t", "--sym", "-o", "app.atp"], "exported", &["killed"]).assert_status(137);
    let atp = read(&case, "app.atp");
    assert!(section(&atp, "ocl API Trace")[0].1.last().unwrap().starts_with("UNKNOWN = clBuildP"));
    let (times, sites) =
        (&section(&atp, "ocl Timestamp")[0].1, &section(&atp, "ocl Stack Trace")[0].1);
    let launch = times.iter().position(|line| line.contains("NDRange")).unwrap();
    assert_eq!(times[launch].split_whitespace().count(), 4, "it never ran, so it has no times");
    assert!(sites[launch].starts_with("clEnqueueNDRangeKernel\tlaunch_after\t"), "{sites:?}");
}

#[test]
fn ranges_become_markers() {
    let (case, script) = (Case::on_pocl(), source("arrays.py"));
    let words = [python(), script].map(|path| path.to_str().unwrap().to_owned());
    case.clscope(&["rcprof", "-t", "-o", "app", &words[0], &words[1]]).assert_status(0);
    let atp = read(&case, "app");
    let markers = &section(&atp, "Perfmarker")[0].1;
    assert_eq!(markers.len(), 10);
    for pair in markers.chunks(2) {
        assert!(pair[0].starts_with("clBeginPerfMarker step ") && pair[1].starts_with("clEndPerf"));
    }
}

#[test]
fn a_programs_text_is_no_syntax() {
    let case = Case::on_pocl().with("OPENCL_LAYERS", library("any_name", &[]));
    let texts = ["named", "a; b) /* c\n=====", "=1+1,=2", "<script>"];
    rcprof(&case, &["-tpO", "-o", "app.atp"], "exported", &texts).assert_status(0);
    let atp = read(&case, "app.atp");
    let builds = section(&atp, "ocl API Trace").remove(0).1;
    assert!(builds.iter().any(|line| line.contains(r#";"a%3B b%29 %2F%2A c%0A=====";"#)));
    let times = section(&atp, "ocl Timestamp").remove(0).1;
    for launch in times.iter().filter(|line| line.contains("NDRANGE")) {
        assert_eq!(launch.split_whitespace().count(), 19, "{launch}");
    }
    for file in ["app.csv", "app.occupancy"] {
        let text = read(&case, file);
        assert!(text.split([',', '\n']).all(|cell| !cell.trim().starts_with('=')), "{text}");
    }
    fs::remove_dir_all(case.path("app.rcprof.trace")).unwrap();
    case.write("app.atp", atp.replace("%3Cscript%3E", "<script>"));
    case.clscope(&["rcprof", "-T", "-a", "app.atp"]).assert_status(0);
    let page = read(&case, "app.html");
    assert!(page.contains("<td>&lt;script&gt;") && !page.contains("<script"));
}

#[test]
fn a_summary_obeys_the_rule_file_and_needs_no_trace() {
    let case = Case::on_pocl();
    rcprof(&case, &["-t", "-T", "-o", "app.atp"], "work", &["mistakes"])
        .assert_status(0)
        .assert_said("failed-call");
    assert!(read(&case, "app.html").contains("id=\"findings\""));
    let rules = "APITrace.APIRules.RefTracker=True\nAPITrace.APIRules.RetCodeAnalyzer=False\n";
    let again = || case.clscope(&["rcprof", "-a", "app.atp", "-T", "-R", "rules"]);
    for saved in as_saved(rules) {
        case.write("rules", saved);
        assert!(!again().assert_status(0).assert_said("Host time").stderr.contains("failed-call"));
    }
    case.write("rules", "\nAPITrace.APIRules.RefTracker=Maybe");
    again().assert_status(2).assert_said("rules, line 2");

    // Another run takes the trace's place, and the old file must not be summed up from it.
    let old = read(&case, "app.atp");
    rcprof(&case, &["-t", "-o", "app.atp"], "work", &["launches", "3"]).assert_status(0);
    assert_eq!(report(&case.path("app.rcprof.trace")).kernel("bump")["count"], 3);
    case.write("old.atp", old.replace("=====ocl", "=====CodeXL ocl").replace('\n', "\r\n"));
    case.clscope(&["rcprof", "-T", "-a", "old.atp"])
        .assert_status(0)
        .assert_said("without a trace");
    let page = read(&case, "old.html");
    assert!(page.contains("<td>clCreateBuffer</td><td>CL_INVALID_") && !page.contains("bump"));
    case.write("cut.atp", &old[..old.rfind("\n31 ").unwrap()]);
    case.clscope(&["rcprof", "-T", "-a", "cut.atp"]).assert_status(2).assert_said("ends within");
    case.clscope(&["rcprof", "-T", "-a", "rules"]).assert_status(2).assert_said("not an .atp");
}
