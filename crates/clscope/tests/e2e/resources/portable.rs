//! On any driver, by any route: the kernel's resources are known, and the program sees no change.

use super::{kernels, launched, on_device};
use crate::support::{Case, Json, program};
use serde_json::json;

const LAUNCHES: [&str; 2] = ["tiled:16", "lent:8:2048"];

#[test]
fn every_route_has_the_drivers_limits_and_the_arguments_names_and_sees_no_change() {
    let (case, file) = (Case::portable(), kernels());
    for route in ["source", "round_trip", "linked", "callbacks"] {
        let args = [&[route, &file, "-DPORTABLE"][..], &LAUNCHES].concat();
        // The first build fills the driver's cache, which may change its log.
        case.bare(program("resources"), &args).assert_status(0);
        let bare = case.bare(program("resources"), &args);
        let recorded = launched(&case, route, "-DPORTABLE", &LAUNCHES);
        assert_eq!(recorded.ran.stdout, bare.stdout, "{route}");

        let report = recorded.report();
        let (tiled, lent) = (on_device(&report, "tiled"), on_device(&report, "lent"));
        // PoCL 7 gives a preferred multiple of 0 for a binary, which is shown as unknown.
        let figures = ["max_group_size", "preferred_multiple", "local_bytes"];
        assert_eq!(
            figures.map(|key| tiled[key].as_u64().unwrap_or(0)),
            bare.numbers(LAUNCHES[0])[0][..3],
            "{route}"
        );
        assert_eq!(lent["arguments"], json!(["census", "data", "scratch"]), "{route}");
        let launch = &lent["launches"][0];
        assert_eq!(launch["local_bytes"].number() - lent["local_bytes"].number(), 2048);
        assert_eq!(launch["group_size"], 8);
    }
}
