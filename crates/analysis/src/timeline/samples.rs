//! A track of the host's samples for each thread.

use super::labels::{Kind, Labels};
use super::track::{Role, Slice, Track};
use crate::host::{Stretch, state_words, stretches};
use clscope_model::Spans;
use clscope_model::host::{Samples, State};
use clscope_model::index::Store;

pub fn lay_out(
    samples: &Samples,
    window: Option<&Spans>,
    labels: &Labels,
    store: &Store,
) -> Vec<Track> {
    let slice = |Stretch { span, state, frames }: Stretch| {
        let name = frames.last().map_or("unknown code", |it| it.name());
        let label = match state {
            State::Running => labels.of(name, Kind::Running),
            _ => labels.of(&format!("{name}, {}", state_words(state)), Kind::Waiting),
        };
        Slice { start_ns: span.start, end_ns: span.end, value: label.into() }
    };
    let track = |(tid, stretches): (u32, Vec<Stretch>)| {
        let mut slices: Vec<_> = stretches.into_iter().map(slice).collect();
        slices.dedup_by(|next, last| {
            let continues = (last.end_ns, last.value) == (next.start_ns, next.value);
            last.end_ns = if continues { next.end_ns } else { last.end_ns };
            continues
        });
        let mut track = Track::new(Role::Samples { tid });
        slices.into_iter().for_each(|slice| _ = track.push(slice, store));
        track
    };
    stretches(samples, window).into_iter().map(track).collect()
}
