//! On the drivers that have line tables: PoCL 7, Intel's CPU driver and NVIDIA's.

use super::*;

const HEADER: &str = "float churn(float x, uint rounds) {
  for (uint round = 0; round < rounds; round++) x = x / (x * x + 1.5f) + 0.25f; /* costly */
  return x;
}
";
const KERNELS: &str = "#include \"churn.h\"
kernel void work(global const float *in, global float *out, uint mask) {
  out[get_global_id(0)] = churn(in[get_global_id(0)], mask & 255);
}
";

#[track_caller]
fn assert_blames_the_header(results: &Value) {
    let kernel = results.kernel("work");
    let line = hottest(kernel);
    assert!(line["file"].as_str().unwrap().ends_with("churn.h"), "{kernel:#}");
    assert_eq!(line["line"], line_in(HEADER, "costly"), "{kernel:#}");
    assert!(share(line) > 0.5, "{kernel:#}");
    assert_shares_add_up(kernel);
}

#[test]
#[ignore = "needs a TEST_DRIVER with line tables; .ci/run gives it two"]
fn current_drivers_charge_an_inlined_function_to_its_line_in_a_header() {
    let case = Case::portable();
    case.write("churn.h", HEADER);
    case.write("work.cl", KERNELS);
    let recorded = explain(&case, "k.trace", &[], &["kernels", "work.cl", "-I.", "65536", "work"]);
    recorded.ran.assert_said("Explained 1 kernel").assert_said("x / (x * x + 1.5f)");
    let results = results(&case, &recorded);
    assert_blames_the_header(&results);
    let kernel = results.kernel("work");
    assert_eq!(kernel["vectorization"].is_object(), kernel["method"] == "sampling", "{kernel:#}");
}

#[test]
#[ignore = "needs a TEST_DRIVER with line tables; .ci/run gives it two"]
fn current_drivers_give_lines_of_source_to_a_program_that_caches_its_binary() {
    let cache = tempfile::tempdir().unwrap();
    let case = Case::portable().with("XDG_CACHE_HOME", cache.path());
    let text = KERNELS.replace("#include \"churn.h\"\n", HEADER);
    case.write("work.cl", &text);
    let scene = ["cached", "work.cl", "work.bin", "65536", "work"];
    case.record(&[], program("explained"), &scene);
    let cached = fs::read(case.path("work.bin")).unwrap();
    fs::remove_file(case.path("work.cl")).unwrap();

    let results = results(&case, &explain(&case, "warm.trace", &[], &scene));
    let kernel = results.kernel("work");
    assert_eq!(kernel["has_source"], true);
    assert_eq!(hottest(kernel)["line"], line_in(&text, "costly"), "{kernel:#}");
    assert_eq!(fs::read(case.path("work.bin")).unwrap(), cached);
}

#[test]
#[ignore = "needs a TEST_DRIVER with line tables; .ci/run gives it two"]
fn current_drivers_show_a_double_literal_as_a_finding_and_then_as_gone() {
    let (case, path) = (Case::portable(), kernels_path());
    let recorded = explain(&case, "k.trace", &[], &["kernels", &path, "", "262144", "literals"]);
    let planted = (line_of("double-precision"), "double-precision");
    assert_eq!(problems(results(&case, &recorded).kernel("literals")), [planted].into());

    let edited = format!("#define FIXED\n{}", fs::read_to_string(&path).unwrap());
    case.write("edited.cl", edited);
    let edit = [
        "replay",
        "k.trace",
        "--source",
        "edited.cl",
        "--tolerance",
        "1e-4",
        "--runs",
        "2",
        "--json",
    ];
    let change = &json(case.clscope(&edit))["problems"];
    assert_eq!(change["gone"].one("kind", planted.1)["line"], planted.0);
    assert_eq!(change["remaining"].items().len() + change["new"].items().len(), 0, "{change:#}");
}
