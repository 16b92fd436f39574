//! Counters on an NVIDIA GPU, and on what one recorded.

use super::{counters, figure};
use crate::support::{Case, Json, program};
use serde_json::Value;

/// Of the scene `gpu` of `bounds.c`.
fn assert_each_kernel_is_explained(counters: &Value) {
    let verdicts = ["copy", "madd", "chase", "tiny"].map(|name| &counters.kernel(name)["verdict"]);
    assert_eq!(verdicts, ["memory", "compute", "latency", "launch"], "{counters:#}");
    for counter in ["dram_read", "dram_write"] {
        let ratio = figure(counters, "copy", counter, "value") / f64::from(1 << 30);
        assert!((0.97..1.03).contains(&ratio), "{counter} is {ratio} of what was copied");
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn each_kernel_gets_its_verdict() {
    let case = Case::portable();
    let recorded = case.record(&["--counters"], program("bounds"), &["gpu"]);
    assert_each_kernel_is_explained(&counters(&recorded));
}
