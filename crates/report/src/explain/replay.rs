//! What `replay` and `tune` say of a kernel's lines, and of a launch through CUDA.

use super::kernel::code;
use crate::replay::message;
use crate::table::{Table, WARNING};
use crate::units::{duration, percent, plain};
use clscope_analysis::explain::{Change, CudaReplay, Kernel};
use std::fmt::{self, Display, Formatter};

/// A problem that can gain less does not explain why tuning gained nothing.
const LEAST_GAIN: f64 = 0.05;

/// For each of the three outcomes.
const ROWS: usize = 4;

pub struct ChangeText<'a>(pub &'a Change);

impl Display for ChangeText<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Change { gone, remaining, new, summary } = self.0;
        let all = [("gone", gone), ("remains", remaining), ("new", new)];
        let rows = all.into_iter().flat_map(|(state, problems)| {
            let more = problems.len().checked_sub(ROWS).filter(|&more| more > 0);
            let more = more.map(|more| {
                vec![
                    format!("and {more} more"),
                    state.into(),
                    String::new(),
                    String::new(),
                    String::new(),
                ]
            });
            let rows = problems.iter().take(ROWS).map(move |it| {
                let (title, share) = (it.problem.kind.title().into(), percent(it.problem.share));
                vec![title, state.into(), it.line.to_string(), share, code(&it.text, 50)]
            });
            rows.chain(more)
        });
        writeln!(f)?;
        Table::new(&["Problem", "now", ">line", ">time", "source"], rows, usize::MAX).fmt(f)?;
        let state = if remaining.is_empty() && new.is_empty() {
            "No line of the edit has a problem. "
        } else {
            ""
        };
        writeln!(f, "{state}{}.", plain(summary, usize::MAX))
    }
}

pub struct CudaText<'a>(pub &'a CudaReplay);

impl Display for CudaText<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let CudaReplay { matches, median_ns, failure, .. } = self.0;
        let why = failure.as_ref().map(|it| message(it)).unwrap_or_default();
        match (median_ns.map(duration), matches) {
            (None, _) => writeln!(f, "{WARNING}The launch through CUDA failed:{WARNING:#} {why}"),
            (Some(time), Some(true)) => {
                writeln!(f, "Through CUDA it takes {time}, with the same output as through OpenCL.")
            }
            (Some(time), Some(false)) => {
                writeln!(f, "{WARNING}Through CUDA it takes {time}, but {why}.{WARNING:#}")
            }
            (Some(time), None) => writeln!(
                f,
                "Through CUDA it takes {time}. The output through OpenCL varies, so it cannot be checked."
            ),
        }
    }
}

/// Where to look when no work-group size and no option helps. `kernel` is the stored explanation.
pub fn advice_for_tune(kernel: Option<&Kernel>, trace: &str, name: &str) -> String {
    let command = format!("`clscope explain {trace} --kernel {name}`");
    let Some(kernel) = kernel else {
        return format!(
            "Any further gain is in the kernel's code: {command} shows which lines cost the most"
        );
    };
    let hottest = kernel.lines.iter().max_by(|a, b| a.share.total_cmp(&b.share));
    let cause =
        match (kernel.leading_problems().first().filter(|it| it.max_gain >= LEAST_GAIN), hottest) {
            (Some(it), _) => format!("it has {} on {}", it.problem.kind.title(), it.place()),
            (None, Some(line)) => {
                format!("{} takes {} of the time", line.place(), percent(line.share))
            }
            (None, None) => return format!("{}. {command} has more", kernel.summary),
        };
    format!("The problem is in the code, not in the work-group size: {cause}. {command} has more")
}
