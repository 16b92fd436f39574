//! The piece `summary`.

use crate::summary::{failures, headline, notes, ranks};
use clscope_analysis::summary::Summary;

/// `report --json`, and the sentences of the text summary.
#[derive(serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Overview<'a> {
    #[serde(flatten)]
    summary: &'a Summary,
    headline: String,
    steady: Option<String>,
    no_kernels: String,
    incompleteness: Vec<String>,
    caveats: Vec<String>,
    /// With several ranks or hosts: how even they are, and how well their clocks agree.
    verdict: Option<String>,
    alignment: Option<String>,
}

pub fn json(summary: &Summary) -> Vec<u8> {
    let has_clocks = summary.imbalance.is_some() || summary.clocks.hosts.len() > 1;
    super::to_json(&Overview {
        summary,
        headline: summary
            .failures
            .first()
            .map_or_else(|| headline::of(summary), |it| failures::sentence(summary, it)),
        steady: headline::steady(summary),
        no_kernels: notes::no_kernels(summary),
        incompleteness: notes::incompleteness(summary),
        caveats: notes::caveats(summary),
        verdict: summary.imbalance.as_ref().map(ranks::verdict),
        alignment: has_clocks.then(|| ranks::alignment(&summary.clocks)),
    })
}
