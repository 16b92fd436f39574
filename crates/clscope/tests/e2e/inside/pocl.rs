//! On Debian's PoCL.

use super::{UNEVEN, capture, inside, replay};
use crate::support::{Case, Json};

pub fn case() -> Case {
    Case::on_pocl().with("POCL_MAX_PTHREAD_COUNT", "4")
}

#[test]
fn a_planted_uneven_kernel_shows_its_tail() {
    let result = super::shows_a_planted_tail(&case());
    let figures = &result["inside"];
    assert!(figures["warps"].is_null() && figures["compute_units"] == 4, "{figures:#}");
    // The kernel's own clock against the driver's: the launch is nearly all one group.
    let (slowest_ns, spread) = (figures["slowest"][0]["ns"].number(), &result["spread"]);
    assert!(slowest_ns <= spread["max_ns"].number() && slowest_ns > 1_000_000, "{result:#}");
}

#[test]
fn the_text_names_the_group_and_the_cost_of_looking() {
    let case = case();
    replay(&case, &capture(&case, &UNEVEN), &[])
        .assert_status(0)
        .assert_printed("The tail is ")
        .assert_printed("Work-group 1500 ran into the tail")
        .assert_printed("Instrumenting changed the kernel's time by")
        .assert_printed("output matches the capture exactly")
        .assert_said("clscope view");
}

#[test]
fn the_group_size_may_be_the_drivers_or_the_users() {
    super::learns_the_drivers_choice_of_groups(&case());
}

#[test]
fn a_huge_grid_is_sampled_and_keeps_its_tail() {
    super::keeps_the_tail_of_a_grid_too_large_to_record(&case(), "100000000");
}

#[test]
fn a_linked_program_is_instrumented() {
    let case = case();
    let figures = &inside(&case, &capture(&case, &["plain", "linked"]), &[])["inside"];
    assert_eq!(figures["recorded_groups"], figures["groups"]);
}

#[test]
fn a_binary_needs_its_source_and_a_wrong_one_is_told() {
    let case = case();
    let cache = case.path("cache");
    let case = case.with("XDG_CACHE_HOME", &cache);
    // The first run makes the binary, so its trace has the source, and the cache remembers it.
    inside(&case, &capture(&case, &["plain", "binary"]), &[]);
    std::fs::remove_dir_all(cache.join("clscope/sources")).unwrap();
    let recorded = capture(&case, &["plain", "binary"]);
    replay(&case, &recorded, &[]).assert_status(2).assert_said("needs its source");
    let right = "\u{feff}kernel void work(global int *data, int by) {\r\n\
                 data[get_global_id(1) * 96 + get_global_id(0)] += by; }";
    case.write("right.cl", right);
    case.write("wrong.cl", right.replace("+=", "-="));
    inside(&case, &recorded, &["--source", "right.cl"]);
    replay(&case, &recorded, &["--source", "wrong.cl"])
        .assert_status(1)
        .assert_printed("The instrumented kernel's output differs")
        .assert_printed("data[0] is -5, not 5");
}

#[test]
fn a_device_without_a_known_clock_is_refused() {
    let case = case();
    let recorded = capture(&case, &["plain"]);
    let other = Case::on(&["libRusticlOpenCL.so.1"]).with("RUSTICL_ENABLE", "llvmpipe");
    replay(&other, &recorded, &[]).assert_status(2).assert_said("knows no clock");
    replay(&case, &recorded, &["--print-source"])
        .assert_status(0)
        .assert_printed("  work(data, by);");
}
