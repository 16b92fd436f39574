//! On an NVIDIA GPU, chosen with `TEST_DRIVER`.

use super::*;

const ITEMS: &str = "4194304";

fn measure(case: &Case, options: &str, kernels: &[(&str, &str)]) -> (Recorded, Value) {
    let (path, names) = (kernels_path(), kernels.iter().map(|it| it.0));
    let scene: Vec<_> = ["kernels", &path, options, ITEMS].into_iter().chain(names).collect();
    let recorded = explain(case, "k.trace", &["--kernel", "*"], &scene);
    let results = results(case, &recorded);
    assert_eq!(results["kernels"].items().len(), kernels.len(), "{}", recorded.ran.stderr);
    (recorded, results)
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn each_planted_problem_is_on_its_line() {
    assert_finds_what_was_planted(&measure(&Case::portable(), "", &PLANTED[..7]).1);
    let few_registers = "-cl-nv-maxrregcount=24";
    assert_finds_what_was_planted(&measure(&Case::portable(), few_registers, &PLANTED[7..]).1);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_corrected_kernels_have_no_problem() {
    for kernel in measure(&Case::portable(), "-DFIXED", &PLANTED).1["kernels"].items() {
        assert_eq!(problems(kernel), BTreeSet::new(), "{}", kernel["name"]);
        assert_shares_add_up(kernel);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn every_kind_of_argument_and_range_gives_the_same_output_through_cuda() {
    let (case, path) = (Case::portable(), source("argument_kinds.cl"));
    let recorded =
        explain(&case, "k.trace", &["--kernel", "*"], &["kinds", path.to_str().unwrap()]);
    let results = results(&case, &recorded);
    assert_eq!(results["kernels"].items().len(), 13, "{}", recorded.ran.stderr);
    for kernel in results["kernels"].items() {
        let verified = if kernel["name"] == "arrival_order" { Value::Null } else { true.into() };
        assert_eq!(
            (&kernel["verified"], &kernel["method"]),
            (&verified, &"cuda".into()),
            "{kernel:#}"
        );
        assert_shares_add_up(kernel);
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_kernel_that_cuda_cannot_launch_is_named_and_gets_the_devices_counters() {
    let (case, path) = (Case::portable(), source("argument_kinds.cl"));
    let recorded = explain(&case, "k.trace", &[], &["too_tall", path.to_str().unwrap()]);
    let results = results(&case, &recorded);
    recorded.ran.assert_said("cannot be launched through CUDA");
    let kernel = results.kernel("tall_range");
    assert_eq!(kernel["method"], "device_counters");
    assert_ne!(kernel["verdict"], "unknown");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_replay_goes_through_cuda_and_an_edit_shows_the_problem_gone() {
    let case = Case::portable();
    measure(&case, "", &PLANTED[1..2]);
    let replay = json(case.clscope(&["replay", "k.trace", "--cuda", "--json"]));
    assert_eq!(replay["cuda"]["matches"], true);
    let replay = json(case.clscope(&["replay", "k.trace", "--build-options=-DFIXED", "--json"]));
    assert_eq!(
        replay["problems"]["gone"].one("kind", "bank-conflict")["line"],
        line_of("bank-conflict")
    );
    assert_eq!(replay["problems"]["remaining"].items().len(), 0);
}
