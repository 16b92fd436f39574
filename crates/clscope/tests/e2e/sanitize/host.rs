//! Faults of the host's code, for which no kernel may be blamed.

use super::*;

#[track_caller]
fn assert_host_memory(scene: &str, words: &str) -> Value {
    let found = against_twin(scene).only("host-memory").clone();
    assert_says(&found, "message", words);
    found
}

#[test]
fn the_source_of_a_write_is_changed_or_goes_out_of_scope() {
    let found = assert_host_memory("reuses_the_source", "write of 256 B to buffer#1 was changed");
    assert_eq!(found["count"], 2);
    assert_host_memory("source_out_of_scope", "went out of scope");
}

#[test]
fn the_memory_under_a_buffer_is_used_for_something_else() {
    assert_host_memory("reuses_under_a_buffer", "CL_MEM_USE_HOST_PTR, was changed or freed");
}

#[test]
fn nothing_waits_for_a_read() {
    assert_host_memory("never_waits", "nothing waits for a non-blocking read");
}

#[test]
fn shared_memory_is_freed_before_its_launch_is_known_to_have_ended() {
    let found = assert_host_memory("frees_svm_early", "clSVMFree, which does not wait");
    assert_eq!(found["first"]["source"]["line"], marked("bugs.c", "free")[0]);
}

#[test]
fn a_launch_takes_another_threads_argument() {
    let verdict = against_twin("shares_a_kernel");
    assert_says(verdict.only("shared-kernel"), "message", "argument 1 (`by`)");
}

#[test]
fn a_wait_for_a_callback_needs_a_flush() {
    let verdict = against_twin("unflushed_callback");
    assert_says(verdict.only("hang"), "message", "queue#1 was not flushed");
}
