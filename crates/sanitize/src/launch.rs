//! Takes one launch through the engines, and keeps the best account of each fault.

use crate::subject::Subject;
use crate::work::Work;
use crate::{compute_sanitizer, guards, images, oclgrind};
use clscope_analysis::sanitize::{Checked, Fault, FaultKind, Harm, SCHEMA};
use clscope_api::{Driver, Quirk};
use std::time::Instant;

/// A kernel that has one fault often has it on many lines.
const PER_KIND: usize = 8;

pub fn is_on_nvidia(platform: &str) -> bool {
    Driver { platform, vendor: "", is_cpu: false }.has(Quirk::CudaPtx)
}

pub fn check(work: &Work, mut subject: Subject, log: String) -> Checked {
    let mut results = Vec::new();
    let guard = |subject: &Subject| guards::check(work, subject);
    // A launch that never ended may use up all the time on its own device, so that comes last, and
    // the engines leave it a third.
    let has_ended = subject.launch().finished;
    results.extend(has_ended.then(|| guard(&subject)));
    let kept = work.deadline.saturating_duration_since(Instant::now()) / 3;
    let engine =
        &Work { deadline: if has_ended { work.deadline } else { work.deadline - kept }, ..*work };
    if let Some(program) = work
        .engines
        .compute_sanitizer
        .as_ref()
        .ok()
        .filter(|_| is_on_nvidia(&subject.launch().device.platform))
    {
        results.push(compute_sanitizer::check(engine, program, &subject));
    }
    results.extend(
        work.engines.oclgrind.iter().map(|library| oclgrind::check(engine, library, &mut subject)),
    );
    results.extend((!has_ended).then(|| guard(&subject)));
    let (mut passes, faults): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    passes.sort_by_key(|pass| pass.engine);
    let faults = best([faults.concat(), images::check(&subject)].concat());
    let Subject { capture, facts, mut files, .. } = subject;
    files
        .retain(|file, _| faults.iter().flat_map(|it| &it.places).any(|place| place.file == *file));
    let (kernel, pid, number) = (capture.kernel().into(), capture.pid, capture.number);
    Checked { schema: SCHEMA, kernel, pid, number, log, call: facts.call, passes, faults, files }
}

fn best(mut faults: Vec<Fault>) -> Vec<Fault> {
    faults.sort_by_key(|it| {
        (it.places.is_empty(), std::cmp::Reverse(it.harm), it.argument.is_none())
    });
    let mut kept = Vec::<Fault>::new();
    for fault in faults {
        let is_same = |known: &Fault| match fault.places.is_empty() {
            // A crash is explained by any error that has a line.
            true if fault.kind == FaultKind::KernelError => known.harm == Harm::Error,
            true => {
                known.kind == fault.kind
                    && known.harm >= fault.harm
                    && (known.argument.is_none()
                        || known.argument == fault.argument
                        || fault.argument.as_ref().is_some_and(|it| it.starts_with("argument ")))
            }
            false => {
                (known.kind, &known.places) == (fault.kind, &fault.places)
                    && (fault.argument.is_none() || known.argument == fault.argument)
            }
        };
        if let Some(known) = kept.iter().position(is_same) {
            name_argument(&mut kept[known], fault);
        } else if kept.iter().filter(|it| it.kind == fault.kind).count() < PER_KIND {
            kept.push(fault);
        }
    }
    kept
}

/// An engine may know the line of a stray store, and only the guard zones its buffer.
fn name_argument(known: &mut Fault, other: Fault) {
    let lacks_argument = known.argument.is_none() && known.action.contains("global memory");
    if lacks_argument && other.places.is_empty() && known.is_stray_store() && other.is_stray_store()
    {
        known.action += &format!(". In all, it {}", other.action);
        (known.argument, known.object) = (other.argument, other.object);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use clscope_analysis::sanitize::Place;

    #[test]
    fn a_store_takes_its_line_from_an_engine_and_its_argument_from_the_guard_zones() {
        let guarded = Fault {
            kind: FaultKind::OutOfBounds,
            harm: Harm::Error,
            action: "writes up to 12 bytes past the end of `out`".into(),
            fix: String::new(),
            places: Vec::new(),
            work_item: None,
            argument: Some("out".into()),
            object: None,
        };
        for (verb, argument) in [("writes", Some("out")), ("reads", None)] {
            let located = Fault {
                action: format!("{verb} global memory out of bounds on line 21"),
                places: vec![Place { file: "<source>".into(), line: 21 }],
                argument: None,
                ..guarded.clone()
            };
            let [fault] = &best(vec![guarded.clone(), located])[..] else { panic!("not one") };
            assert_eq!((fault.argument.as_deref(), fault.places[0].line), (argument, 21));
            assert_eq!(fault.action.contains("`out`"), argument.is_some());
        }
    }
}
