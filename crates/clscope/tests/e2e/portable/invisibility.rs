//! The program sees what it sees bare.

use crate::support::{Case, Json, program};

#[track_caller]
fn assert_same_bare_and_traced(args: &[&str]) {
    let (case, observer) = (Case::portable(), program("observer"));
    let (bare, traced) = (case.bare(&observer, args), case.record(&["--quiet"], &observer, args));
    bare.assert_status(0);
    for (number, (bare, traced)) in bare.stdout.lines().zip(traced.ran.stdout.lines()).enumerate() {
        assert_eq!(bare, traced, "{args:?}, line {}", number + 1);
    }
    assert_eq!(bare.stdout.len(), traced.ran.stdout.len());
    let report = traced.report();
    assert_eq!(report["complete"], true);
    assert!(report.count_of("clBuildProgram") > 0);
    // Some drivers give markers no times; all else has them.
    assert!(
        report["devices"].items().iter().all(|device| device["commands"] == device["timed"]),
        "{}",
        report["devices"]
    );
}

#[test]
fn queues_have_the_properties_that_the_program_gave() {
    assert_same_bare_and_traced(&["queue_properties"]);
}

#[test]
fn reference_counts_destructors_and_options_are_unchanged() {
    assert_same_bare_and_traced(&["references"]);
}

#[test]
fn invalid_calls_fail_as_they_do_bare() {
    assert_same_bare_and_traced(&["wild_pointers"]);
}

#[test]
fn errno_descriptors_and_signals_are_untouched() {
    assert_same_bare_and_traced(&["process_state"]);
}

#[test]
fn random_calls_give_the_same_results() {
    for seed in 1..=8 {
        assert_same_bare_and_traced(&["random_calls", &seed.to_string()]);
    }
}
