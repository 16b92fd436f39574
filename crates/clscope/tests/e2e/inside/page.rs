//! The view of a launch, in a browser.

use super::{UNEVEN, capture, pocl};
use crate::page::{play_file, play_served};
use crate::support::{Case, Recorded, tests_folder};
use std::fs;

#[test]
fn the_tail_leads_to_its_group() {
    let case = pocl::case();
    let recorded = capture(&case, &UNEVEN);
    recorded.read("replay", &["--inside", "--runs", "9"]).assert_status(0);
    play_file(&case, &recorded, "insideTail", &[]);
}

/// What an H100 gave for `uneven 528 64 400 20000 500`, with one more file, which is cut short.
fn with_fixture(case: &Case) -> Recorded {
    let recorded = case.record(&[], "true", &[]);
    let stored = fs::read(tests_folder().join("fixtures/warps.inside")).unwrap();
    fs::write(recorded.trace.join("a.inside"), &stored).unwrap();
    fs::write(recorded.trace.join("b.inside"), &stored[..100]).unwrap();
    recorded
}

#[test]
fn a_stored_result_shows_its_warps_and_a_damaged_one_is_named() {
    let case = Case::on_pocl();
    play_served(&case, &with_fixture(&case), "insideWarps");
}
