//! Faults inside kernels, with Oclgrind and with no engine.

use super::*;

/// Kernel, rule, argument, and words of the message.
type Planted = (&'static str, &'static str, Option<&'static str>, &'static str);

#[track_caller]
fn assert_found(planted: &[Planted]) {
    let (case, names) = (Case::on_pocl(), Vec::from_iter(planted.iter().map(|it| it.0)));
    sanitize_kernels(&case, "fixed", "256", &names).assert_clean();
    let verdict = sanitize_kernels(&case, "faulty", "256", &names);
    verdict.recorded.ran.assert_status(1);
    for &(kernel, rule, argument, words) in planted {
        let found = assert_planted(&verdict, kernel, rule);
        assert_eq!(found["argument"].as_str(), argument, "{found:#}");
        assert_says(found, "message", words);
    }
}

#[test]
fn accesses_outside_global_local_and_private_memory() {
    const RULE: &str = "out-of-bounds";
    assert_found(&[
        ("read_past_end", RULE, Some("in"), "work-item 255 reads 4 bytes at offset 1024"),
        ("write_before_start", RULE, Some("out"), "work-item 0 writes 4 bytes at offset -4"),
        ("in_a_helper", RULE, Some("out"), "beyond its 1,024 bytes"),
        ("forced_inline", RULE, Some("out"), "beyond its 1,024 bytes"),
        ("local_argument", RULE, Some("tile"), "beyond its 256 bytes"),
        ("local_array", RULE, Some("halo"), "writes local `halo`"),
        ("private_array", RULE, Some("taps"), "work-item 4 reads"),
    ]);
}

#[test]
fn races_in_a_group_and_between_groups() {
    assert_found(&[
        ("missing_barrier", "kernel-race", Some("tile"), "with no barrier between them"),
        ("wrong_fence", "kernel-race", Some("out"), "its flags do not cover that memory"),
        ("sum_without_atomics", "kernel-race", Some("out"), "in another work-group"),
    ]);
}

#[test]
fn barriers_that_not_all_work_items_reach() {
    assert_found(&[
        (
            "early_return",
            "barrier-divergence",
            None,
            "only 54 of the 64 work-items of work-group 3",
        ),
        ("uneven_loop", "barrier-divergence", None, "only 36 of the 64"),
    ]);
}

#[test]
fn uninitialised_values_flags_and_alignment() {
    assert_found(&[
        ("unset_sum", "uninitialized-value", None, "depends on an uninitialised value"),
        ("unset_tile", "uninitialized-value", None, "branches on an uninitialised value"),
        ("in_place", "access-flags", Some("in"), "CL_MEM_READ_ONLY"),
        ("misaligned", "kernel-error", None, "not aligned"),
    ]);
}

#[test]
fn copying_a_struct_with_an_unset_member_is_no_fault() {
    sanitize_kernels(&Case::on_pocl(), "fixed", "256", &["unused_member"]).assert_clean();
}

#[test]
fn a_kernel_that_kills_its_program_is_checked_and_named_as_the_cause() {
    let verdict = sanitize_kernels(&Case::on_pocl(), "faulty", "256", &["wild"]);
    assert_planted(&verdict, "wild", "out-of-bounds");
    let crash = verdict["findings"].one("rule", "crash");
    assert_says(crash, "message", "The likely cause: kernel wild writes `out`");
    assert_eq!(crash["kernel_source"]["line"], marked("kernel_bugs.cl", "wild")[0]);
}

#[test]
fn the_trace_says_which_bytes_nothing_wrote() {
    let verdict = against_twin("half_written");
    let found = verdict.only("uninitialized-value");
    assert!(found["argument"] == "in" && found["work_item"][0].number() >= 512, "{found:#}");
}

#[test]
fn an_overrun_is_not_blamed_on_the_flags_of_the_buffer_that_it_hits() {
    assert_eq!(against_twin("overruns_into_a_neighbour").only("out-of-bounds")["argument"], "out");
}

#[test]
fn the_trace_gives_each_buffers_flags() {
    let verdict = against_twin("adds_to_write_only");
    assert_says(verdict.only("access-flags"), "message", "loads from `data`");
}

#[test]
fn an_image_function_must_fit_the_channel_type() {
    let verdict = against_twin("floats_to_an_integer_image");
    let found = verdict.only("image-format");
    assert_eq!(found["argument"], "canvas");
    assert_says(found, "fix", "write_imageui");
}

/// No machine interprets a million groups in this time.
#[test]
fn of_a_large_launch_the_last_group_is_checked_and_the_report_says_that_it_is_a_part() {
    let (case, path) = (Case::on_pocl(), source("kernel_bugs.cl"));
    let scene = ["kernels", "faulty", path.to_str().unwrap(), "16777216", "early_return"];
    let verdict = sanitize_with(&case, &["--time-budget", "100s"], &scene);
    assert_says(
        assert_planted(&verdict, "early_return", "barrier-divergence"),
        "message",
        "262143",
    );
    let passes = &verdict.kernel("early_return")["checked"][0]["passes"];
    assert!(passes.one("engine", "oclgrind")["share"].as_f64() < Some(1.0), "{passes}");
    case.clscope(&["sanitize", "bugs.trace"]).assert_printed("1 in part (");
}

#[test]
fn with_no_engine_guard_zones_find_accesses_past_either_end() {
    let case = Case::on_pocl();
    // PoCL needs a linker, and nothing else on the PATH.
    std::fs::create_dir(case.path("bin")).unwrap();
    std::os::unix::fs::symlink("/usr/bin/ld", case.path("bin/ld")).unwrap();
    let (path, names) = (case.path("bin"), ["write_before_start", "in_a_helper", "read_past_end"]);
    let case = case.with("PATH", path);
    sanitize_kernels(&case, "fixed", "256", &names).assert_clean();
    let verdict = sanitize_kernels(&case, "faulty", "256", &names);
    let of = |kernel| verdict["findings"].one("kernel", kernel);
    assert_says(of(names[0]), "message", "writes up to 4 bytes before the start of `out`");
    assert_says(of(names[1]), "message", "writes up to 12 bytes past the end of `out`");
    assert_says(of(names[2]), "message", "reads `in`");
    assert!(verdict["missing_engines"][0].as_str().unwrap().contains("apt install oclgrind"));
}

#[test]
fn the_viewer_shows_each_finding_on_its_line() {
    let case = Case::on_pocl();
    let verdict = sanitize_kernels(&case, "faulty", "256", &["read_past_end", "missing_barrier"]);
    crate::page::play_file(&case, &verdict.recorded, "faultsOnTheirLines", &[]);
}
