//! Programs that are easily disturbed end as they do without clscope.

use crate::support::{Case, Json, Ran, fake_drivers, library, program, program_with};
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

const FEATURES: [&[&str]; 3] =
    [&[], &["--stacks", "--hash-transfers"], &["--capture", "bump", "--sample", "2"]];

/// The statuses of the scenes, which are the same with each feature as without clscope.
#[track_caller]
fn statuses_under<const N: usize>(sanitizer: &str, scenes: [&str; N]) -> [i32; N] {
    // PoCL's compiler leaks, so the kernels must be in its cache.
    let case = Case::on_pocl().with("TSAN_OPTIONS", "atexit_sleep_ms=0");
    case.bare(program("untouched"), &["tidy"]).assert_status(0);
    let sanitized = program_with("untouched", &["-lOpenCL", &format!("-fsanitize={sanitizer}")]);
    scenes.map(|scene| {
        let status = case.bare(&sanitized, &[scene]).status;
        for options in FEATURES {
            let recorded = case.try_record(&[options, &["-q"]].concat(), &sanitized, &[scene]);
            recorded.ran.assert_status(status);
            assert!(recorded.report().count_of("clGetPlatformIDs") > 0);
        }
        status
    })
}

#[test]
fn address_sanitizer_finds_the_programs_leaks_and_none_of_ours() {
    assert_eq!(statuses_under("address", ["tidy", "leaky"]), [0, 1]);
}

#[test]
fn thread_sanitizer_finds_the_programs_races_and_none_of_ours() {
    assert_eq!(statuses_under("thread", ["tidy", "racy"]), [0, 66]);
}

#[test]
fn a_stack_of_16_kib_is_enough() {
    let (real, scripted) = (Case::on_pocl(), Case::on(&fake_drivers()));
    for options in FEATURES {
        let report = real.record(options, program("untouched"), &["small_stack"]).report();
        assert_eq!(
            (&report["complete"], report.kernel("bump")["count"].number()),
            (&true.into(), 260)
        );
        let report =
            scripted.record(options, program("untouched"), &["all_on_small_stack"]).report();
        assert_eq!(report.kernel("bump")["timed"], 3);
    }
}

#[test]
fn the_driver_is_polled_in_proportion_to_a_backlog() {
    const COMMANDS: u64 = 4000;
    let case = Case::on_pocl().with("OPENCL_LAYERS", library("counting", &[]));
    for queues in [&[][..], &["one queue each"]] {
        let args = [&["backlog", "4000"], queues].concat();
        let recorded = case.record(&["-q"], program("untouched"), &args);
        // Asking about every command at every call would take 24 million.
        assert!(recorded.ran.numbers("polls")[0][0] < 200 * COMMANDS, "{}", recorded.ran.stdout);
        assert_eq!(recorded.report().kernel("bump")["timed"], COMMANDS);
    }
}

#[test]
fn memory_that_a_capture_reads_is_freed_only_afterwards() {
    let case = Case::on_pocl();
    for args in [&["free_behind_launch"][..], &["free_behind_launch", "enqueued"]] {
        let recorded = case.record(&["--capture", "tag"], program("untouched"), args);
        recorded.ran.assert_said("captured tag");
    }
}

#[test]
#[ignore = "needs a TEST_DRIVER with unified shared memory; .ci/run gives it two"]
fn current_drivers_let_a_thread_free_memory_during_captures() {
    let (case, options) = (Case::portable(), ["--capture", "bump", "--capture-launch", "1-100"]);
    let recorded = case.record(&options, program("untouched"), &["free_beside_launches"]);
    assert_eq!(recorded.report().kernel("bump")["timed"], 100);
}

#[test]
fn an_interrupt_that_kills_the_program_kills_clscope_after_its_summary() {
    let case = Case::on_pocl();
    for (script, signal) in [("", Some(libc::SIGINT)), ("trap 'exit 130' INT;", None)] {
        let script = format!("{script} echo ready; while :; do sleep 0.01; done");
        let (recorder, _) = case.recorder(&[], "sh", &["-c", &script]);
        // A test runner in the background of a shell ignores the signal.
        let mut command = case.command("env");
        command.arg("--default-signal=INT").arg(recorder.get_program()).args(recorder.get_args());
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut launcher = command.spawn().unwrap();
        BufReader::new(launcher.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        case.bare("sh", &["-c", &format!("kill -INT -{}", launcher.id())]).assert_status(0);
        let output = launcher.wait_with_output().unwrap();
        assert_eq!(output.status.signal(), signal);
        Ran::from(output).assert_status(130).assert_said("Nothing was recorded");
    }
}
