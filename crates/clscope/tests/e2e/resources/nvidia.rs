//! On NVIDIA's GPU: the driver's own answers, and groups counted while they run.

use super::{assert_models_agree, launched, on_device};
use crate::support::{Case, Json, program, source};
use clscope_hardware::code::ptx;
use serde_json::{Value, json};

#[test]
#[ignore = "needs NVIDIA's GPU"]
fn the_model_equals_the_drivers_occupancy() {
    let answers =
        Case::portable().bare("python3", &[source("occupancy_driver.py").to_str().unwrap()]);
    assert!(assert_models_agree(&answers.assert_status(0).stdout) >= 500);
}

/// Each launch of `resources.c` under `-DCENSUS` had as many groups on a unit as its occupancy says.
#[track_caller]
pub fn assert_census_agrees(report: &Value, printed: &str) -> usize {
    let check = |line: &str| {
        let (launch, figures) = line.split_once(' ')?;
        let parts: Vec<_> = launch.split(':').collect();
        let (group, added) = (
            parts.get(1)?.parse::<u64>().ok()?,
            parts.get(2).map_or(0, |bytes| bytes.parse().unwrap()),
        );
        let on = on_device(report, parts[0]);
        let is_it = |one: &&Value| {
            one["group_size"] == group && one["local_bytes"] == on["local_bytes"].number() + added
        };
        let expected = &on["launches"].items().iter().find(is_it).unwrap()["theoretical"];
        assert_eq!(
            expected["groups_per_unit"].to_string(),
            figures.rsplit(' ').next()?,
            "{line}: {expected}"
        );
        Some(())
    };
    printed.lines().filter_map(check).count()
}

#[test]
#[ignore = "needs NVIDIA's GPU"]
fn cached_builds_and_binaries_have_the_verbose_logs_registers_and_the_groups_that_run() {
    let (case, options) = (Case::portable().with("TAKE_CENSUS", "1"), "-DGPU -DCENSUS");
    let launches =
        ["light:32", "light:256", "tiled:64", "lent:128:30000", "heavy:64", "spilling:128"];
    let uncached = Case::portable().with("CUDA_CACHE_DISABLE", "1");
    let args = ["source", &super::kernels(), &format!("{options} -cl-nv-verbose")];
    let logged = ptx::read_log(&uncached.bare(program("resources"), &args).stdout);
    assert_eq!(logged.len(), 5);
    for route in ["source", "round_trip"] {
        let recorded = launched(&case, route, options, &launches);
        let report = recorded.report();
        for (name, code) in &logged {
            let on = on_device(&report, name);
            assert_eq!(
                [&on["registers"], &on["spill_bytes"]],
                [&json!(code.registers), &json!(code.spill_bytes)]
            );
        }
        assert_eq!(assert_census_agrees(&report, &recorded.ran.stdout), launches.len());
    }
}
