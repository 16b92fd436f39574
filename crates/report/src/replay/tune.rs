//! The result of `tune` as text and as JSON.

use super::{caveats, comparison, group, heading, output};
use crate::table::{BOLD, DIM, Table};
use crate::units::{count, counted, duration, or_unknown, plain, sizes};
use clscope_replay::Verdict;
use clscope_replay::tune::{TrialResult, Tune};
use clscope_trace::capture::Choice;
use clscope_trace::capture::options::split;
use serde::Serialize;
use std::fmt::{self, Display, Formatter};

const ROWS: usize = 8;
const REJECTIONS: [(TrialResult, &str); 5] = [
    (TrialResult::Wrong, "gave a wrong output"),
    (TrialResult::NotBuilt, "did not build"),
    (TrialResult::Refused, "could not be launched"),
    (TrialResult::Crashed, "crashed"),
    (TrialResult::Hung, "took too long"),
];

fn groups(local: &Option<Vec<u64>>) -> String {
    match local {
        None => "the driver's choice of work-groups".into(),
        Some(sides) => format!("work-groups of {}", sizes(sides)),
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "TuneReport"))]
pub struct Report<'a> {
    #[serde(flatten)]
    pub tune: &'a Tune,
    /// The file that has the gain.
    pub file: Option<&'a str>,
    /// Where to look next, if nothing beats the original.
    pub advice: Option<String>,
}

impl Report<'_> {
    /// Those of `options` that the original does not have.
    fn added(&self, options: &str) -> String {
        let original: Vec<_> = split(&self.tune.original_options).collect();
        let added = split(options).filter(|option| !original.contains(option));
        plain(&added.map(|option| option.text).collect::<Vec<_>>().join(" "), 100)
    }

    fn describe(&self, choice: &Choice) -> String {
        let groups = groups(&choice.local);
        match self.added(&choice.options) {
            added if added.is_empty() => groups,
            added => format!("{groups} and {added}"),
        }
    }

    fn search(&self, f: &mut Formatter) -> fmt::Result {
        let Tune { trials, untried, .. } = self.tune;
        let mut right: Vec<_> =
            trials.iter().filter(|trial| trial.fate == TrialResult::Right).collect();
        right.sort_by_key(|trial| trial.median_ns);
        let rows = right.iter().map(|trial| {
            let time = or_unknown(trial.median_ns, duration);
            vec![group(&trial.choice.local), time, self.added(&trial.choice.options)]
        });
        let has_options = rows.clone().any(|row| !row[2].is_empty());
        Table::new(
            &["Group", ">first timing", if has_options { "options" } else { "" }],
            rows,
            ROWS,
        )
        .fmt(f)?;
        match (trials.len(), *untried) {
            (0, _) => writeln!(
                f,
                "There is no other work-group size to try; list options with --define or --option."
            ),
            (tried, 0) => writeln!(f, "Tried {}.", counted(tried as u64, "variant", "variants")),
            (tried, left) => writeln!(
                f,
                "Tried {} of {} variants within the --budget.",
                count(tried as u64),
                count((tried + left) as u64)
            ),
        }?;
        for (fate, what) in REJECTIONS {
            let rejected: Vec<_> = trials.iter().filter(|trial| trial.fate == fate).collect();
            if let Some(first) = rejected.first() {
                let such = if rejected.len() > 1 { ", such as that" } else { "" };
                writeln!(
                    f,
                    "  {} {what}{such} with {}",
                    count(rejected.len() as u64),
                    self.describe(&first.choice)
                )?;
            }
        }
        Ok(())
    }
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Tune { subject, original, best, improved, .. } = self.tune;
        heading(f, subject)?;
        if original.matches != Some(true) {
            output(f, "The original", original, &subject.tolerance)?;
            writeln!(
                f,
                "Tuning was skipped: the original kernel does not reproduce the captured output, so variants cannot be checked."
            )?;
            return caveats(f, subject, original);
        }
        self.search(f)?;
        let before = format!(
            "{} with {}",
            or_unknown(original.median_ns, duration),
            groups(&original.local)
        );
        match best {
            Some(best) if *improved => {
                writeln!(
                    f,
                    "\n{BOLD}With {} it is {}.{BOLD:#}",
                    self.describe(&best.choice),
                    comparison(&best.speedup)
                )?;
                writeln!(
                    f,
                    "Timed again side by side, it takes {}, and the original takes {before}.",
                    duration(best.median_ns)
                )?;
            }
            _ => writeln!(f, "\n{BOLD}Nothing beats the original{BOLD:#}, which takes {before}.")?,
        }
        if let Some(best) = best.as_ref().filter(|_| !improved) {
            let how = match best.speedup.verdict {
                Verdict::Faster => "faster in some processes and not in others".into(),
                _ => comparison(&best.speedup),
            };
            writeln!(f, "The best variant, with {}, is {how}.", self.describe(&best.choice))?;
        }
        if let Some(advice) = &self.advice {
            writeln!(f, "{}.", plain(advice, usize::MAX))?;
        }
        if let Some(saved) = self.file {
            let saved = plain(saved, usize::MAX);
            writeln!(
                f,
                "{DIM}Try it in the program with `clscope run --tuned {saved} -- PROGRAM`.{DIM:#}"
            )?;
        }
        caveats(f, subject, original)
    }
}
