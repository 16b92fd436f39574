//! A failed call is given the one cause that applies.

use super::{Found, Trial};

fn failures(args: &[&str]) -> Found {
    Trial { options: &["--stacks"], ..Trial::new("refused", "failed-call") }.run(args)
}

#[track_caller]
fn assert_causes(scene: &str, causes: &[&str]) {
    let found = failures(&[scene]);
    causes.iter().for_each(|cause| assert_eq!(found.one(cause)["severity"], "error"));
    assert_eq!(found.0.len(), causes.len(), "{found:#?}");
}

#[test]
fn an_argument_is_held_against_its_declaration() {
    assert_causes(
        "arguments_of_kernels",
        &[
            "argument 0 (out) takes a handle of 8 bytes, and was given 4096. Because of that, clEnqueueTask failed too",
            "argument 1 (tile) is local, so it takes a size and NULL",
            "argument 3 (b) is `float`, 4 bytes, and was given 8; argument 2 (a) is `small`, 2 bytes, and was given 4",
        ],
    );
}

#[test]
fn memory_is_held_against_its_flags_its_context_and_its_device() {
    assert_causes(
        "memory",
        &[
            "origin 12 is not a multiple of the device's base alignment of 128 bytes. Because of that, clEnqueueReadBuffer",
            "buffer#2 belongs to context#2, and queue#1 to context#1",
            "host_ptr is NULL",
            "more than one of CL_MEM_READ_WRITE",
            "64 bytes from offset 0 overlap those at 32",
            "a pattern of 8 bytes does not fit 64 bytes at offset 4",
            "buffer#3 was created with CL_MEM_HOST_NO_ACCESS",
            "the wait list is NULL, and its count is 2",
        ],
    );
}

#[test]
fn times_are_missing_for_one_of_two_reasons() {
    assert_causes(
        "times",
        &["was not complete", "queue#2 was created without CL_QUEUE_PROFILING_ENABLE"],
    );
}

#[test]
fn a_failed_build_is_an_error_unless_the_program_goes_on_without_it() {
    assert_causes(
        "failed_build",
        &["Because of that, clCreateKernel and clSetKernelArg failed too"],
    );
    assert_eq!(failures(&["failed_build", "fixed"]).one("clBuildProgram")["severity"], "note");
}
