//! Checks a whole launch on its own device, with no engine.
//!
//! Each buffer lies between two guard zones, and a store that misses it changes them. A load that
//! misses it, or that takes bytes which nothing wrote, shows if the output changes when those bytes do.

use crate::subject::Subject;
use crate::verdict::{FIX_BOUNDS, FIX_FLAGS, FIX_UNWRITTEN};
use crate::work::Work;
use clscope_analysis::sanitize::{Engine, Fault, FaultKind, Harm, Pass};
use clscope_api::cl::CL_MEM_READ_ONLY;
use clscope_model::units::count;
use clscope_replay::{Capture, Error, Layout, Observed, Replayer, Trial, Variant};

/// A multiple of every device's alignment of sub-buffers.
const MARGIN: u64 = 64 << 10;
/// How often both outputs must repeat before their difference is believed.
const PROOFS: usize = 3;

struct Guards<'a> {
    subject: &'a Subject,
    replayer: Replayer,
    plain: Trial,
    faults: Vec<Fault>,
}

fn output(observed: &Observed) -> Vec<u128> {
    observed.regions.iter().map(|region| region.hash).collect()
}

pub fn check(work: &Work, subject: &Subject) -> (Pass, Vec<Fault>) {
    let mut pass = Pass { engine: Engine::GuardZones, share: 0.0, limits: Vec::new() };
    let replayer = match Capture::open(&subject.capture.path) {
        Ok(capture) => work.replayer(capture, work.setup.clone()),
        Err(error) => return (Pass { limits: vec![error.to_string()], ..pass }, Vec::new()),
    };
    let layout = Layout { margin: MARGIN, ..subject.layout() };
    let plain = Trial { variant: Variant::undescribed(), layout, ..Trial::default() };
    let mut guards = Guards { subject, replayer, plain, faults: Vec::new() };
    match guards.run(&mut pass) {
        Err(Error::Crashed(how)) if pass.share == 0.0 && !subject.launch().finished => {
            let action =
                format!("crashes again when it is launched alone from its captured inputs: {how}");
            let fix = "Look for an index far outside a buffer, and for large private arrays";
            guards.faults.push(subject.fault(
                FaultKind::KernelError,
                Harm::Error,
                None,
                action,
                fix,
            ));
            pass.limits.push("the launch crashed".into());
        }
        Err(error) => pass.limits.push(error.to_string()),
        Ok(()) => {}
    }
    (pass, guards.faults)
}

impl Guards<'_> {
    fn launch(&mut self, trial: &Trial) -> Result<Vec<u128>, Error> {
        let observed = self.replayer.try_launch(trial)?;
        for (region, overruns) in observed.regions.iter().map(|it| it.overruns).enumerate() {
            let sides = overruns.into_iter().zip([false, true]);
            sides
                .filter_map(|(overrun, is_after)| Some((overrun?, is_after)))
                .for_each(|(it, is_after)| self.overrun(region, it[1], is_after));
        }
        let changed = observed.regions.iter().enumerate().filter(|(_, it)| it.is_changed);
        changed.for_each(|(region, _)| self.stored_to(region));
        Ok(output(&observed))
    }

    /// Only the replay counts. In the program, a buffer also changes when its neighbour is overrun.
    fn stored_to(&mut self, region: usize) {
        let subject = self.subject;
        let Some(index) = subject.arguments_in(region).next() else { return };
        if subject.access(region) == CL_MEM_READ_ONLY {
            let action = format!("stores to {}, which is CL_MEM_READ_ONLY", subject.title(index));
            let kind = FaultKind::AccessFlags;
            self.add(subject.fault(kind, Harm::Error, Some(index), action, FIX_FLAGS));
        }
    }

    fn add(&mut self, fault: Fault) {
        let is_same = |it: &Fault| it.kind == fault.kind && it.argument == fault.argument;
        if !self.faults.iter().any(is_same) {
            self.faults.push(fault);
        }
    }

    fn overrun(&mut self, region: usize, furthest: u64, is_after: bool) {
        let (subject, arguments) = (self.subject, self.subject.arguments_in(region));
        let span = |index: &usize| subject.span(*index).map(|it| (it.start, it.end));
        let index = if is_after {
            arguments.max_by_key(|it| span(it).map(|it| it.1))
        } else {
            arguments.min_by_key(span)
        };
        let name = index
            .map_or("shared memory that it reaches through a pointer".into(), |index| {
                subject.title(index)
            });
        let size = index
            .and_then(|index| subject.span(index))
            .map_or(subject.launch().regions[region].size, |it| it.end - it.start);
        let reach = if furthest + 64 >= MARGIN { "at least" } else { "up to" };
        let side = if is_after { "past the end" } else { "before the start" };
        let action = format!(
            "writes {reach} {} bytes {side} of {name}, which has {} bytes",
            count(furthest + 1),
            count(size)
        );
        self.add(subject.fault(FaultKind::OutOfBounds, Harm::Error, index, action, FIX_BOUNDS));
    }

    /// Whether the trial's poison changes the output, every time.
    fn matters(&mut self, trial: &Trial, expected: &[u128]) -> Result<bool, Error> {
        let (poisoned, plain) = (self.launch(trial)?, self.plain.clone());
        for _ in 0..PROOFS {
            if poisoned == expected
                || self.launch(&plain)? != expected
                || self.launch(trial)? != poisoned
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn run(&mut self, pass: &mut Pass) -> Result<(), Error> {
        let (subject, plain) = (self.subject, self.plain.clone());
        let (expected, regions) =
            (self.launch(&plain)?, Vec::from_iter(0..subject.launch().regions.len()));
        pass.share = 1.0;
        let all = Trial {
            poisoned_margins: regions.clone(),
            poisoned_unwritten: regions.clone(),
            ..plain.clone()
        };
        if self.launch(&all)? == expected {
            return Ok(());
        }
        if self.launch(&plain)? != expected {
            pass.limits.push(
                "its output varies from launch to launch, so only stores were checked".into(),
            );
            return Ok(());
        }
        for region in regions {
            let Some(index) = subject.arguments_in(region).next() else { continue };
            let name = subject.title(index);
            let is_overrun =
                |it: &Fault| it.kind == FaultKind::OutOfBounds && it.action.contains(&name);
            let is_known = self.faults.iter().any(is_overrun);
            if !is_known
                && self.matters(
                    &Trial { poisoned_margins: vec![region], ..plain.clone() },
                    &expected,
                )?
            {
                let size = count(subject.launch().regions[region].size);
                let action = format!(
                    "reads {name} beyond its {size} bytes: the output changes with the bytes around it"
                );
                self.faults.push(subject.fault(
                    FaultKind::OutOfBounds,
                    Harm::Error,
                    Some(index),
                    action,
                    FIX_BOUNDS,
                ));
            }
            let has_unwritten = !plain.layout.unwritten[region].is_empty();
            if has_unwritten
                && self.matters(
                    &Trial { poisoned_unwritten: vec![region], ..plain.clone() },
                    &expected,
                )?
            {
                let action = format!(
                    "reads bytes of {name} that are uninitialised: the output changes with them"
                );
                self.faults.push(subject.fault(
                    FaultKind::UninitializedValue,
                    Harm::Error,
                    Some(index),
                    action,
                    FIX_UNWRITTEN,
                ));
            }
        }
        Ok(())
    }
}
