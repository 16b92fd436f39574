//! Occupancy in words, for findings and reports.

use super::Estimate;
use clscope_hardware::{Change, Limit, Resource};
use clscope_model::units::count;

pub fn percent(occupancy: f64) -> String {
    format!("{}%", (occupancy * 100.0).round())
}

pub fn limit(limit: Limit) -> &'static str {
    match limit {
        Limit::Registers => "registers",
        Limit::ScalarRegisters => "scalar registers",
        Limit::LocalMemory => "local memory",
        Limit::Groups => "the number of work-groups",
        Limit::Waves => "the number of waves",
    }
}

/// What holds the occupancy down. `None` if it is full.
pub fn limits(estimate: &Estimate) -> Option<String> {
    let words: Vec<_> = estimate.occupancy.limited_by.iter().map(|&one| limit(one)).collect();
    (estimate.occupancy.occupancy < 1.0).then(|| words.join(" and "))
}

pub fn amount(resource: Resource, value: u32) -> String {
    let value = count(value.into());
    match resource {
        Resource::GroupSize => format!("work-groups of {value}"),
        Resource::Registers => format!("{value} registers"),
        Resource::ScalarRegisters => format!("{value} scalar registers"),
        Resource::LocalBytes => format!("{value} bytes of local memory"),
    }
}

/// `64 registers instead of 72 would give 50%`.
pub fn change(estimate: &Estimate, change: &Change) -> String {
    let part = |&part: &Resource| {
        format!(
            "{} instead of {}",
            amount(part, part.of(change.to)),
            count(part.of(estimate.demand).into())
        )
    };
    let parts: Vec<_> = change.of.iter().map(part).collect();
    format!("{} would give {}", parts.join(" and "), percent(change.occupancy))
}

/// All of them in one clause. `None` if nothing would help.
pub fn changes(estimate: &Estimate) -> Option<String> {
    let all: Vec<_> = estimate.changes.iter().map(|it| change(estimate, it)).collect();
    (!all.is_empty()).then(|| all.join("; "))
}
