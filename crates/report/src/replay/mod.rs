//! The results of capturing, replaying and tuning, as text.

pub mod captures;
pub mod tune;

use crate::table::{BOLD, DIM, Table, WARNING};
use crate::units::{bytes, count, counted, duration, plain, sizes};
use clscope_replay::{Difference, Measured, Replay, Speedup, Subject, Tolerance, Verdict};
use clscope_trace::capture::Form;
use std::fmt::{self, Display, Formatter};

const MAX_LOG_LINES: usize = 60;

/// Text of several lines from a driver or a program, unable to steer the terminal.
pub fn message(text: &dyn Display) -> String {
    let text = text.to_string();
    let mut lines: Vec<_> =
        text.lines().map(|line| plain(&line.replace('\t', " "), 1000)).collect();
    if lines.len() > MAX_LOG_LINES {
        let more = lines.split_off(MAX_LOG_LINES).len();
        lines.push(format!("and {} more", counted(more as u64, "line", "lines")));
    }
    lines.join("\n")
}

fn group(local: &Option<Vec<u64>>) -> String {
    local.as_deref().map_or("auto".into(), sizes)
}

pub(crate) fn heading(f: &mut Formatter, subject: &Subject) -> fmt::Result {
    let Subject { kernel, launch, device, captured_on, .. } = subject;
    writeln!(f, "{BOLD}{}{BOLD:#}, launch {launch}, on {}", plain(kernel, 80), plain(device, 80))?;
    let form = match subject.form {
        Form::Source => "source",
        Form::Il => "IL",
        Form::Binary => "a binary",
    };
    let (items, memory) = (sizes(&subject.global), bytes(subject.memory_bytes));
    write!(f, "{DIM}Global size {items}, {memory} of memory, built from {form}")?;
    if captured_on != device {
        write!(f, ", captured on {}", plain(captured_on, 80))?;
    }
    writeln!(f, "{DIM:#}\n")
}

pub(crate) fn caveats(f: &mut Formatter, subject: &Subject, measured: &Measured) -> fmt::Result {
    let own = [
        (
            measured.host_timed,
            "The driver has no valid timestamps, so these times are measured on the host and include the driver's overhead",
        ),
        (
            measured.varies,
            "The output differs from one launch to the next: the kernel has a race, or depends on the order of its atomics",
        ),
    ];
    let own = own.into_iter().filter(|(holds, _)| *holds).map(|(_, text)| text);
    own.chain(subject.caveats.iter().map(String::as_str))
        .try_for_each(|caveat| writeln!(f, "{WARNING}{}.{WARNING:#}", plain(caveat, 400)))
}

fn allowed(tolerance: &Tolerance) -> String {
    let parts = [(tolerance.relative, "relative"), (tolerance.absolute, "absolute")];
    let given = parts.iter().filter(|(error, _)| *error > 0.0);
    given.map(|(error, kind)| format!("{error:e} {kind}")).collect::<Vec<_>>().join(" plus ")
}

fn errors(difference: &Difference) -> String {
    let parts = [(difference.max_relative, "relative"), (difference.max_absolute, "absolute")];
    let known = parts.iter().filter_map(|(error, kind)| Some(format!("{:.1e} {kind}", (*error)?)));
    match known.collect::<Vec<_>>().join(", ") {
        errors if errors.is_empty() => errors,
        errors => format!("; the greatest error is {errors}"),
    }
}

/// Whether the output is right, and where it is not.
pub(crate) fn output(
    f: &mut Formatter,
    whose: &str,
    measured: &Measured,
    tolerance: &Tolerance,
) -> fmt::Result {
    let (differences, allowed) = (&measured.differences, allowed(tolerance));
    match (&measured.failure, measured.matches) {
        (Some(failure), _) => {
            writeln!(f, "{WARNING}{whose} failed:{WARNING:#} {}", message(failure))
        }
        (_, None) => return Ok(()),
        _ if differences.is_empty() => writeln!(f, "{whose}'s output matches the capture exactly."),
        (_, Some(true)) => writeln!(f, "{whose}'s output matches the capture within {allowed}."),
        _ if tolerance.is_exact() => {
            writeln!(f, "{WARNING}{whose}'s output differs from the capture.{WARNING:#}")
        }
        _ => writeln!(
            f,
            "{WARNING}{whose}'s output differs from the capture by more than {allowed}.{WARNING:#}"
        ),
    }?;
    for difference in differences {
        let noun = difference.element.map_or("bytes".into(), |element| element.name() + " values");
        let (name, all) = (plain(&difference.name, 80), count(difference.elements));
        let (number, how) = match difference.wrong {
            0 => (difference.differing, "not exact"),
            wrong => (wrong, "wrong"),
        };
        let verb = if number == 1 { "is" } else { "are" };
        writeln!(
            f,
            "  {name}: {} of {all} {noun} {verb} {how}{}",
            count(number),
            errors(difference)
        )?;
        for example in &difference.examples {
            let place = plain(&example.place, 80);
            writeln!(f, "    {place} is {}, not {}", example.found, example.captured)?;
        }
    }
    let mut wrong = differences.iter().filter(|difference| difference.wrong > 0);
    if wrong.clone().any(|difference| difference.element.is_none()) {
        writeln!(f, "{DIM}If those bytes are numbers, give their type, as in --as float.{DIM:#}")?;
    } else if tolerance.is_exact() && wrong.any(|difference| difference.max_absolute.is_some()) {
        writeln!(
            f,
            "{DIM}If that is only rounding, allow it with --tolerance or --abs-tolerance.{DIM:#}"
        )?;
    }
    Ok(())
}

/// Such as `2.10× as fast as the original (2.02 to 2.15, at 99% confidence)`.
fn comparison(speedup: &Speedup) -> String {
    let Speedup { ratio, verdict, .. } = *speedup;
    match (speedup.low.zip(speedup.high), verdict) {
        (None, _) => format!("{ratio:.2}× as fast as the original, in too few runs to be sure"),
        (Some((low, high)), Verdict::Faster) => {
            format!(
                "{ratio:.2}× as fast as the original ({low:.2} to {high:.2}, at 99% confidence)"
            )
        }
        (Some((low, high)), Verdict::Slower) => {
            let [ratio, low, high] = [ratio, high, low].map(f64::recip);
            format!(
                "{ratio:.2}× as slow as the original ({low:.2} to {high:.2}, at 99% confidence)"
            )
        }
        (Some((low, high)), Verdict::Unclear) => {
            format!(
                "not clearly faster or slower than the original ({low:.2}× to {high:.2}×, at 99% confidence)"
            )
        }
    }
}

pub struct Text<'a>(pub &'a Replay);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let Replay { subject, measured, original, speedup, .. } = self.0;
        heading(f, subject)?;
        let all = match original {
            Some(original) => vec![("original", original), ("edit", measured)],
            None => vec![("replay", measured)],
        };
        let rows = all.iter().filter_map(|(name, measured)| {
            let spread = measured.spread?;
            let range = |low, high| format!("{} – {}", duration(low), duration(high));
            Some(vec![
                name.to_string(),
                group(&measured.local),
                count(spread.runs as u64),
                duration(spread.median_ns),
                range(spread.p25_ns, spread.p75_ns),
                range(spread.min_ns, spread.max_ns),
            ])
        });
        let columns = ["Time", ">group", ">runs", ">median", ">middle half", ">all"];
        Table::new(&columns, rows, usize::MAX).fmt(f)?;
        if let Some(original) = original.as_ref().filter(|it| it.matches != Some(true)) {
            output(f, "The original", original, &subject.tolerance)?;
        }
        output(
            f,
            if original.is_some() { "The edit" } else { "The replay" },
            measured,
            &subject.tolerance,
        )?;
        let is_faithful = original.is_none() && subject.device == subject.captured_on;
        if is_faithful
            && measured.matches == Some(false)
            && measured.failure.is_none()
            && !measured.varies
        {
            let causes = "a race, or a read of memory that is uninitialised or out of bounds";
            writeln!(f, "{DIM}On the capture's own device, that points to {causes}.{DIM:#}")?;
        }
        if let Some(speedup) = speedup {
            writeln!(f, "The edit is {}.", comparison(speedup))?;
        }
        caveats(f, subject, measured)
    }
}
