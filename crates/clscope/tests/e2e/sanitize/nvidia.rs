//! On an NVIDIA GPU, chosen with `TEST_DRIVER`, with Compute Sanitizer installed.

use super::*;

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn compute_sanitizer_names_the_lines_and_passes_the_corrected_kernels() {
    let planted = [
        ("read_past_end", "out-of-bounds"),
        ("missing_barrier", "kernel-race"),
        ("in_a_helper", "out-of-bounds"),
    ];
    let (case, names) = (Case::portable(), planted.map(|it| it.0));
    let clean = sanitize_kernels(&case, "fixed", "1048576", &names);
    clean.assert_clean();
    for kernel in clean["kernels"].items() {
        let pass = kernel["checked"][0]["passes"].one("engine", "compute_sanitizer");
        assert_eq!((&pass["share"], pass["limits"].items()), (&1.0.into(), &[][..]));
    }
    // An access out of bounds can destroy the context, so each kernel has a run of its own.
    for (kernel, rule) in planted {
        let verdict = sanitize_kernels(&case, "faulty", "1048576", &[kernel]);
        let found = assert_planted(&verdict, kernel, rule);
        assert!(kernel != "read_past_end" || found["argument"] == "in", "{found:#}");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_lost_context_is_traced_to_its_launch() {
    let verdict = sanitize_kernels(&Case::portable(), "faulty", "256", &["wild"]);
    assert_planted(&verdict, "wild", "out-of-bounds");
    assert_says(verdict["findings"].one("rule", "crash"), "message", "destroyed the GPU's context");
}
