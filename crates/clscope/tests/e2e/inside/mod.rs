//! `replay --inside`.

mod nvidia;
mod page;
mod pocl;
mod portable;

use crate::support::{Case, Json, Ran, Recorded, program};
use serde_json::{Value, json};

/// 2,048 groups of 64. Half of group 1,500 has 100,000 times the work.
const UNEVEN: [&str; 6] = ["uneven", "2048", "64", "1500", "2000000", "20"];

#[track_caller]
fn capture(case: &Case, scene: &[&str]) -> Recorded {
    case.record(&["--capture", "work"], program("inside"), scene)
}

fn replay(case: &Case, recorded: &Recorded, options: &[&str]) -> Ran {
    let trace = recorded.trace.to_str().unwrap();
    case.clscope(&[&["replay", trace, "--inside", "--runs", "2"], options].concat())
}

/// The JSON of a launch that must match its capture.
#[track_caller]
fn inside(case: &Case, recorded: &Recorded, options: &[&str]) -> Value {
    let ran = replay(case, recorded, &[&["--json"], options].concat());
    let result: Value = serde_json::from_str(&ran.assert_status(0).stdout).unwrap();
    assert!(result["matches"] == true && result["time_change_percent"].is_f64(), "{result:#}");
    result
}

fn shows_a_planted_tail(case: &Case) -> Value {
    let result = inside(case, &capture(case, &UNEVEN), &[]);
    let figures = &result["inside"];
    assert_eq!(figures["slowest"][0]["id"], json!([1500]), "{figures:#}");
    assert!(figures["tail_share"].as_f64() > Some(0.5), "{figures:#}");
    assert!(figures["imbalance"].as_f64() > Some(1.5), "{figures:#}");
    let ran: u64 = figures["units"].items().iter().map(|unit| unit["groups"].number()).sum();
    assert_eq!([ran, figures["groups"].number(), figures["recorded_groups"].number()], [2048; 3]);
    result
}

fn learns_the_drivers_choice_of_groups(case: &Case) {
    let recorded = capture(case, &["plain"]);
    let figures = &inside(case, &recorded, &[])["inside"];
    let items = |axis: usize| figures["local"][axis].number() * figures["grid"][axis].number();
    assert_eq!([items(0), items(1)], [96, 200]);
    assert_eq!(figures["recorded_groups"], figures["groups"]);
    assert_eq!(inside(case, &recorded, &["--local", "12x5"])["inside"]["grid"], json!([8, 40]));
}

fn keeps_the_tail_of_a_grid_too_large_to_record(case: &Case, slow_rounds: &str) {
    let recorded = capture(case, &["uneven", "1500000", "1", "1499999", slow_rounds, "0"]);
    let result = inside(case, &recorded, &[]);
    let figures = &result["inside"];
    assert!((600_000..800_000).contains(&figures["recorded_groups"].number()), "{figures:#}");
    assert_eq!([&figures["slowest"][0]["id"], &figures["last"][0]["id"]], [&json!([1_499_999]); 2]);
    assert!(figures["imbalance"].is_null() && figures["tail_ns"].number() > 0, "{figures:#}");
    assert!(std::fs::metadata(result["file"].as_str().unwrap()).unwrap().len() < 3 << 20);
}
