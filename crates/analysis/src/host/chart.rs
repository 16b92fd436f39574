//! Joins a thread's consecutive samples, for a timeline.

use super::leaf;
use clscope_model::Spans;
use clscope_model::host::{Inside, Samples, State};
use clscope_model::stacks::Frame;
use std::collections::BTreeMap;
use std::ops::Range;

/// A time outside OpenCL in which a thread's samples had one stack and state.
pub struct Stretch<'a> {
    pub span: Range<u64>,
    pub state: State,
    /// Those with names, the outermost first. The last is the one that the time is charged to.
    pub frames: Vec<&'a Frame>,
}

/// By thread, in the order of time.
pub fn stretches<'a>(
    samples: &'a Samples,
    window: Option<&'a Spans>,
) -> BTreeMap<u32, Vec<Stretch<'a>>> {
    let (mut threads, mut stacks) = (BTreeMap::<u32, Vec<Stretch>>::new(), BTreeMap::new());
    for sample in samples.within(window).filter(|it| it.inside == Inside::Program) {
        let (own, previous) =
            (threads.entry(sample.tid).or_default(), stacks.insert(sample.tid, sample.stack));
        match own
            .last_mut()
            .filter(|last| (last.span.end, last.state) == (sample.span.start, sample.state))
        {
            Some(last) if previous == Some(sample.stack) => last.span.end = sample.span.end,
            _ => own.push(Stretch {
                span: sample.span.clone(),
                state: sample.state,
                frames: shown(samples.file.stack(sample.stack).frames),
            }),
        }
    }
    threads
}

/// The frames that a chart shows, the outermost first.
pub fn shown(frames: Vec<&Frame>) -> Vec<&Frame> {
    let leaf = leaf(&frames).unwrap_or(frames.len());
    let kept = frames
        .into_iter()
        .enumerate()
        .skip(leaf)
        .filter(|(at, it)| *at == leaf || it.function.is_some());
    kept.map(|(_, frame)| frame).rev().collect()
}
