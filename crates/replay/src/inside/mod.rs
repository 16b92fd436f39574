//! Looks inside a launch: when, and on which compute unit, each work-group and warp ran.

mod balance;
mod figures;
mod picture;
mod probe;
mod spans;
mod stored;
#[cfg(test)]
mod tests;
mod wrapper;

pub use balance::{Balance, Cause};
pub use figures::{Durations, Figures, Listed};
pub use stored::Stored;

use crate::replay::SCHEMA;
use crate::{Error, Measurement, Replay, Replayer, Rounds, Speedup, Spread, Subject, Variant};
use clscope_trace::capture::options;
use picture::Picture;
use probe::{Moment, Probe};
use spans::Recording;
use std::time::{Duration, Instant};
use wrapper::Wrapper;

/// Other work on the machine only adds time, so a launch that was slower than most is tried again:
/// this often, and for this long.
const RETRIES: usize = 6;
const RETRY_TIME: Duration = Duration::from_secs(1);
/// How much longer than its launch a recording may be, as two clocks measure them.
const SLACK_FACTOR: f64 = 1.05;
const SLACK_NS: u64 = 10_000;

pub struct Inside {
    /// The instrumented kernel, beside the plain one as its original.
    pub replay: Replay,
    pub stored: Stored,
}

/// Whether the added kernel requires the launch's group size, which bounds its registers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Size {
    Free,
    Required,
}

/// The text that [`Inside::of`] builds first.
pub fn source(replayer: &mut Replayer, edit: &Variant) -> Result<String, Error> {
    Ok(instrument(replayer, edit, Size::Free)?.source.unwrap_or_default())
}

/// `edit` with its kernel wrapped.
fn instrument(replayer: &mut Replayer, edit: &Variant, size: Size) -> Result<Variant, Error> {
    let source =
        edit.source.clone().map_or_else(|| replayer.capture.source(), |it| Ok(Some(it)))?;
    let source = source.ok_or_else(|| {
        Error::Refused(
            "the program was given to the driver compiled, and --inside needs its source; give that \
             with --source, or capture it again with the program's own cache of binaries cleared"
                .into(),
        )
    })?;
    let (probe, limits) = (Probe::of(&replayer.device()?)?, replayer.limits(edit)?);
    let capture = &replayer.capture;
    let parameters = limits.parameters.as_deref().ok_or_else(|| {
        Error::Refused(
            "the driver does not say what the kernel's parameters are, which --inside needs; try \
             another with --device"
                .into(),
        )
    })?;
    let local = edit.group.local(capture, &limits);
    let slots = spans::slots(&probe, &capture.launch.global, local.as_deref());
    let pinned = local.as_deref().filter(|_| size == Size::Required);
    let wrapper = Wrapper {
        probe: &probe,
        source: &source,
        kernel: capture.kernel(),
        parameters,
        required_size: limits.required_size.as_deref().or(pinned),
        has_locals: limits.local_bytes > 0,
        slots,
    };
    Ok(Variant {
        source: Some(wrapper.text()),
        // A program that is built with -Werror must not fail for what is added to it.
        options: Some(options::extend(edit.options.as_deref().unwrap_or(capture.options()), "-w")),
        kernel: Some(wrapper::KERNEL.into()),
        group: edit.group.clone(),
        extra_bytes: Some(spans::bytes(slots)),
        ..Variant::default()
    })
}

/// Times `edit` and its instrumented form in turn.
fn time_both(
    replayer: &mut Replayer,
    edit: &Variant,
    size: Size,
    rounds: Rounds,
) -> Result<(Variant, [Measurement; 2]), Error> {
    let variant = instrument(replayer, edit, size)?;
    replayer.limits(&variant).map_err(|error| match error {
        Error::Build { log } => Error::Refused(format!(
            "the kernel builds, but not with what --inside adds, which --inside --print-source \
             shows:\n{log}"
        )),
        error => error,
    })?;
    let mut outcomes = replayer.run(&[edit.clone(), variant.clone()], rounds)?;
    Ok((variant, [outcomes.remove(0), outcomes.remove(0)]))
}

/// The time and the records of a launch that was no slower than most, or else of the quickest tried.
fn undisturbed(
    replayer: &mut Replayer,
    variant: &Variant,
    timed: &mut Measurement,
) -> Result<(u64, Vec<u8>), Error> {
    let last = |outcome: &mut Measurement| {
        (outcome.times_ns.last().copied().unwrap_or(0), std::mem::take(&mut outcome.extra))
    };
    let (mut best, began) = (last(timed), Instant::now());
    for _ in 0..RETRIES {
        if best.0 <= Spread::of(&timed.times_ns).median_ns || began.elapsed() > RETRY_TIME {
            break;
        }
        let again = last(&mut replayer.run_one(variant, Rounds::exactly(1))?);
        best = std::cmp::min_by_key(best, again, |launch| launch.0);
    }
    Ok(best)
}

impl Inside {
    /// `edit` is the default variant if nothing is edited.
    pub fn of(replayer: &mut Replayer, edit: &Variant, rounds: Rounds) -> Result<Self, Error> {
        let (began, was_busy) = (Moment::now(), probe::is_host_busy());
        let (variant, [plain, mut timed]) = match time_both(replayer, edit, Size::Free, rounds) {
            // With a few more registers, a full group may no longer fit its compute unit.
            Err(Error::Launch(_)) => time_both(replayer, edit, Size::Required, rounds),
            timed => timed,
        }?;
        let (launch_ns, buffer) = undisturbed(replayer, &variant, &mut timed)?;
        let (device, subject) = (replayer.device()?, Subject::of(replayer)?);
        let probe = Probe::of(&device)?;
        let untrue = |cause: &str| {
            Error::Refused(format!(
                "the launch cannot be shown, as {cause}; if the kernel writes out of bounds, fix that, and otherwise try another --device"
            ))
        };
        let ns_per_tick = if probe.is_host { began.ns_per_cycle() } else { 1.0 };
        let recording =
            Recording::read(&buffer, &probe, &subject.global, ns_per_tick).map_err(untrue)?;
        drop(buffer);
        let groups = figures::groups(&recording);
        let figures = Figures::of(&recording, &groups, device.compute_units);
        if figures.span_ns > (launch_ns as f64 * SLACK_FACTOR) as u64 + SLACK_NS {
            return Err(untrue("the clocks of its compute units disagree"));
        }
        let speedup = Speedup::of(&plain.times_ns, &timed.times_ns);
        let change = |ratio: f64| ((1.0 / ratio - 1.0) * 1e4).round() / 100.0;
        let stored = Stored {
            schema: stored::SCHEMA,
            kernel: subject.kernel.clone(),
            launch: subject.launch,
            pid: subject.pid,
            device: device.name,
            edited: edit.is_edited(),
            contended: probe.is_host && was_busy && probe::is_host_busy(),
            matches: timed.check.as_ref().map(|check| check.matches()),
            plain_ns: Spread::of(&plain.times_ns).median_ns,
            instrumented_ns: Spread::of(&timed.times_ns).median_ns,
            time_change_percent: change(speedup.ratio),
            time_change_interval: speedup.high.zip(speedup.low).map(|it| [it.0, it.1].map(change)),
            picture: Picture::of(&recording, &groups, figures.span_ns),
            figures,
        };
        let (measured, original, speedup) = (timed.into(), Some(plain.into()), Some(speedup));
        Ok(Self { replay: Replay { schema: SCHEMA, subject, measured, original, speedup }, stored })
    }
}
