//! Keeps the JSON Schemas in step with the types. `UPDATE_SCHEMA=1 cargo test schema` writes them.

use crate::commands::doctor::Diagnosis;
use crate::device_list::Listing;
use crate::output::WithCounters;
use clscope_analysis::compare::Comparison;
use clscope_analysis::counters::Counters;
use clscope_analysis::scaling::Scaling;
use clscope_analysis::summary::Summary;
use clscope_report::{calls, inside, replay, resources, viewer};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use std::path::Path;

/// What each command prints with `--json`. Later releases may add keys.
#[derive(JsonSchema)]
#[schemars(title = "clscope --json")]
#[expect(dead_code, reason = "only its schema is used")]
struct Outputs<'a> {
    /// Each line.
    calls: calls::CallJson<'a>,
    check: clscope_findings::Findings,
    counters: Counters,
    #[serde(rename = "counters (no trace)")]
    counters_list: clscope_counters::Inventory,
    devices: Listing,
    diff: Comparison,
    doctor: Diagnosis<'a>,
    explain: clscope_analysis::explain::Explanation,
    occupancy: resources::CalculationJson<'a>,
    replay: crate::commands::replay::Output,
    #[serde(rename = "replay --inside")]
    replay_inside: inside::InsideJson<'a>,
    report: WithCounters<Summary>,
    sanitize: clscope_report::sanitize::Sanitized,
    scale: Scaling,
    tune: replay::tune::Report<'a>,
}

fn keep_current<T: JsonSchema>(file: &str) {
    let settings = SchemaSettings::draft07().for_serialize();
    let schema = settings.into_generator().into_root_schema_for::<T>();
    let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, &text).unwrap();
    }
    let is_current = std::fs::read_to_string(&path).unwrap() == text;
    assert!(is_current, "{file} is out of date: run `UPDATE_SCHEMA=1 cargo test schema`");
}

#[test]
fn the_schema_of_json_output_is_current() {
    keep_current::<Outputs>("docs/schema.json");
}

#[test]
fn the_schema_of_the_viewer_is_current() {
    keep_current::<viewer::Pieces>("web/schema.json");
}
