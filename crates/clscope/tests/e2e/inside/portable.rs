//! What holds on every driver that has a clock.

use super::{capture, inside};
use crate::support::Case;
use serde_json::json;

#[test]
fn macros_returns_barriers_and_calls_do_not_mislead() {
    let case = Case::portable().with("POCL_MAX_PTHREAD_COUNT", "4");
    let figures = &inside(&case, &capture(&case, &["tricky"]), &[])["inside"];
    assert_eq!([&figures["local"], &figures["grid"]], [&json!([8, 4, 2]), &json!([16, 8, 2])]);
    assert_eq!(figures["recorded_groups"], 256);
}
