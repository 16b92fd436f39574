//! Turns a thread's samples into nested slices, one for each stretch of each frame.

use clscope_analysis::host::{Stretch, state_words};
use clscope_model::host::State;
use std::ops::Range;

pub struct Nested<'a> {
    pub name: &'a str,
    pub file: Option<&'a str>,
    pub span: Range<u64>,
}

/// A caller comes before what it calls.
pub fn nest<'a>(stretches: &[Stretch<'a>]) -> Vec<Nested<'a>> {
    let (mut all, mut open) = (Vec::<Nested>::new(), Vec::<usize>::new());
    for Stretch { span, state, frames } in stretches {
        let waiting = (*state != State::Running).then(|| (state_words(*state), None));
        let path = frames.iter().map(|it| (it.name(), it.file.as_deref())).chain(waiting);
        let mut depth = 0;
        for (name, file) in path {
            let goes_on = |&at: &usize| {
                (all[at].name, all[at].file, all[at].span.end) == (name, file, span.start)
            };
            match open.get(depth).copied().filter(goes_on) {
                Some(at) => all[at].span.end = span.end,
                None => {
                    open.truncate(depth);
                    open.push(all.len());
                    all.push(Nested { name, file, span: span.clone() });
                }
            }
            depth += 1;
        }
        open.truncate(depth);
    }
    all
}
