//! A hang or a crash, which comes before all else in a summary.

use crate::table::{BOLD, paragraph};
use crate::units::plain;
use anstyle::Style;
use clscope_analysis::ending::Failure;
use clscope_analysis::summary::Summary;
use std::fmt::{self, Formatter};

const MAX_LINES: usize = 8;

/// Its message as a sentence. With several processes, it names its own.
pub fn sentence(summary: &Summary, failure: &Failure) -> String {
    let message = plain(&failure.message, 600);
    match message.split_at_checked(1) {
        _ if summary.processes.len() > 1 => format!("In process {}, {message}.", failure.pid),
        Some((first, rest)) if !message.starts_with("cl") => {
            format!("{}{rest}.", first.to_uppercase())
        }
        _ => format!("{message}."),
    }
}

pub fn write(f: &mut Formatter, summary: &Summary, all: bool) -> fmt::Result {
    let limit = |most| if all { usize::MAX } else { most };
    for failure in summary.failures.iter().take(limit(2)) {
        paragraph(f, 0, BOLD, &sentence(summary, failure))?;
        for line in failure.detail.iter().take(limit(MAX_LINES)) {
            writeln!(f, "  | {}", plain(line, limit(300)))?;
        }
        paragraph(f, 2, Style::new(), &format!("Fix: {}.", plain(&failure.fix, usize::MAX)))?;
    }
    Ok(())
}
