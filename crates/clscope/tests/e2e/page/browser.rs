//! Real runs, explored in a browser by clicking.

use super::{play_file, play_served};
use crate::support::{
    Case, Json, Ran, Recorded, binary, eventually, nvtx_headers, program, program_with, python,
    source,
};
use rustix::process::{Pid, Signal, kill_process};
use std::path::PathBuf;
use std::process::Stdio;

fn scene(args: &[&str]) -> (Case, Recorded) {
    let case = Case::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "2");
    let recorded = case.record(&[], program("page"), args);
    (case, recorded)
}

fn confusing() -> PathBuf {
    program_with("viewer", &["-isystem", &nvtx_headers(), "-lOpenCL"])
}

#[test]
fn each_row_leads_to_its_own_slices_and_the_address_restores_each_view() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--stacks"], confusing(), &["alike"]);
    play_file(&case, &recorded, "identity,agreement,history,smallWindow,byKernel", &[]);
    play_served(&case, &recorded, "history");
}

#[test]
fn what_failed_or_never_finished_is_drawn_and_found() {
    let case = Case::on_pocl();
    play_file(&case, &case.record(&[], confusing(), &["fails"]), "failedCommand", &[]);
    play_file(&case, &case.try_record(&[], confusing(), &["killed"]), "unfinished", &[]);
}

#[test]
fn estimates_and_bounds_are_marked_as_in_the_text() {
    let case = Case::on_pocl();
    let recorded = case.record(&["--sample", "10", "--stacks"], confusing(), &["repeats"]);
    play_file(&case, &recorded, "sampled", &[]);
}

#[test]
fn a_pyopencl_programs_slowest_kernel_leads_to_its_launch_and_its_python_line() {
    let (case, script) = (Case::on_pocl(), source("page_heat.py"));
    let recorded = case.record(&["--stacks"], python(), &[script.to_str().unwrap(), "3", "200"]);
    play_file(&case, &recorded, "slowestKernel", &[]);
}

#[test]
fn slices_are_where_they_ran_and_lead_to_their_calls_and_waits() {
    let (case, recorded) = scene(&["graph"]);
    play_served(&case, &recorded, "slices");
}

#[test]
fn the_wheel_the_keys_and_the_map_move_the_view() {
    let (case, recorded) = scene(&["graph"]);
    play_file(&case, &recorded, "moving", &[]);
}

#[test]
fn tables_sort_and_lead_to_the_timeline_and_a_programs_text_stays_text() {
    let (case, recorded) = scene(&["graph", "</title><b>\""]);
    play_file(&case, &recorded, "tables,textStaysText", &[]);
}

#[test]
fn findings_and_the_critical_path_lead_to_the_timeline() {
    let (case, recorded) = scene(&["graph"]);
    play_served(&case, &recorded, "findings,longUptime");
}

#[test]
fn a_long_run_is_searched_and_summed_across_blocks_and_a_small_file_says_what_it_lacks() {
    let (case, recorded) = scene(&["many", "30000"]);
    play_served(&case, &recorded, "manyBlocks");
    play_file(&case, &recorded, "leftOut", &["--html-limit", "400kB"]);
}

#[test]
fn a_reused_event_handle_draws_no_false_arrow() {
    let (case, recorded) = scene(&["reused_events"]);
    play_file(&case, &recorded, "reusedEvents", &[]);
}

#[test]
fn a_killed_program_shows_the_call_that_it_was_in() {
    let case = Case::on_pocl();
    let (mut command, trace) = case.recorder(&[], program("page"), &["hang"]);
    let launcher = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let pid = eventually("the program waits", || {
        let ran = Ran::of(case.command(binary()).args(["report", "--json"]).arg(&trace));
        let report: serde_json::Value = serde_json::from_str(&ran.stdout).ok()?;
        let call = report["calls_in_flight"].items().first()?;
        (call["name"] == "clFinish").then(|| call["pid"].number())
    });
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
    let recorded = Recorded { ran: launcher.wait_with_output().unwrap().into(), trace };
    play_file(&case, &recorded, "killed", &[]);
}

#[test]
fn ranks_are_shown_with_their_imbalance() {
    let (case, page) = (Case::on_pocl(), program("page"));
    let job = "PMI_RANK=4 \"$1\" helper; for rank in 0 1 2 3 4 5; do PMI_RANK=$rank \"$0\" many $((rank + 1)); done";
    let recorded =
        case.record(&[], "sh", &["-c", job, page.to_str().unwrap(), confusing().to_str().unwrap()]);
    play_file(&case, &recorded, "ranks", &[]);
}

#[test]
fn every_view_of_an_empty_trace_opens() {
    let case = Case::on_pocl();
    play_file(&case, &case.record(&[], "true", &[]), "empty", &[]);
}
