//! On an NVIDIA GPU, chosen with `TEST_DRIVER`.

use super::{capture, inside};
use crate::support::{Case, Json};

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_planted_uneven_kernel_shows_its_tail_and_its_slow_warp() {
    let result = super::shows_a_planted_tail(&Case::portable());
    let (figures, warps) = (&result["inside"], &result["inside"]["warps"]);
    assert_eq!(warps["per_group"], 2);
    assert!(warps["max_ns"].number() > 100 * warps["p95_ns"].number(), "{warps:#}");
    assert!(figures["units"].items().len() > 1, "{figures:#}");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn an_even_kernel_has_little_tail() {
    let case = Case::portable();
    let recorded = capture(&case, &["uneven", "30000", "128", "-1", "0", "2000"]);
    let figures = &inside(&case, &recorded, &[])["inside"];
    assert!(figures["tail_share"].as_f64() < Some(0.1), "{figures:#}");
    assert!(figures["imbalance"].as_f64() < Some(1.1), "{figures:#}");
    assert_eq!(figures["compute_units"], figures["units"].items().len());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn the_group_size_may_be_the_drivers_or_the_users() {
    super::learns_the_drivers_choice_of_groups(&Case::portable());
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_huge_grid_is_sampled_and_keeps_its_tail() {
    super::keeps_the_tail_of_a_grid_too_large_to_record(&Case::portable(), "1000000");
}
