//! A process's commands, and the arrows that join them to their calls and to each other.

use super::track::{BLOCK, Lanes, Place, Role, Slice, Track};
use crate::call::Call;
use crate::command::Command;
use crate::model::Model;
use crate::{Fate, Times};
use clscope_api::Kind;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::ops::Range;

const NOWHERE: Place = Place { track: u32::MAX, index: 0 };

pub struct Entry {
    pub label: u32,
    queue: u32,
    pub call: Place,
    call_ns: u64,
    /// [`NOWHERE`] for a command whose times are unknown.
    pub place: Place,
    pub start_ns: u64,
    pub end_ns: u64,
}

impl Entry {
    pub fn is_timed(&self) -> bool {
        self.place != NOWHERE
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Relation {
    EnqueuedBy,
    Enqueues,
    WaitsFor,
    AwaitedBy,
}

/// One end's view of an arrow.
pub struct Link {
    pub relation: Relation,
    /// The position in the block of the slice at this end.
    pub own: u32,
    pub other: Place,
    /// Where the arrow meets the other slice.
    pub other_ns: u64,
}

/// Commands as their calls and their fates go by.
#[derive(Default)]
pub struct Collector {
    /// By the command's number.
    entries: Vec<Entry>,
    /// By handle: the event's number, since handles are reused, and its command.
    events: FxHashMap<u64, (u64, u32)>,
    waits: Vec<(u32, u32)>,
}

impl Collector {
    pub fn enqueued(
        &mut self,
        model: &Model,
        call: &Call,
        command: &Command,
        at: Place,
        label: u32,
    ) {
        let position = self.entries.len() as u32;
        let number = |handle, ns| Some(model.objects.name(Kind::Event, handle, ns)?.number);
        for &handle in call.wait_list() {
            let known = self.events.get(&handle);
            let known = known.filter(|known| Some(known.0) == number(handle, command.id.start_ns));
            self.waits.extend(known.map(|&(_, earlier)| (position, earlier)));
        }
        for &handle in call.event_out() {
            self.events.extend(number(handle, u64::MAX).map(|number| (handle, (number, position))));
        }
        self.entries.push(Entry {
            label,
            queue: command.queue.map_or(u32::MAX, |queue| queue.0 as u32),
            call: at,
            call_ns: command.id.start_ns,
            place: NOWHERE,
            start_ns: 0,
            end_ns: 0,
        });
    }

    pub fn settled(&mut self, command: &Command, fate: Fate) {
        if let Fate::Timed(Times { start_ns, end_ns, .. }) = fate {
            let entry = &mut self.entries[command.number as usize];
            (entry.start_ns, entry.end_ns, entry.place.track) = (start_ns, end_ns, 0);
        }
    }

    /// Adds each queue's lanes to `tracks`.
    pub fn lay_out(self, tracks: &mut Vec<Track>) -> Commands {
        let Self { mut entries, waits, .. } = self;
        let (mut queues, mut untimed) = (FxHashMap::<_, Vec<u32>>::default(), FxHashMap::default());
        for (position, entry) in entries.iter().enumerate() {
            match entry.is_timed() {
                true => queues.entry(entry.queue).or_default().push(position as u32),
                false => *untimed.entry(entry.queue).or_default() += 1,
            }
        }
        let mut queues: Vec<_> = queues.into_iter().collect();
        queues.sort_unstable_by_key(|&(queue, _)| queue);
        for (queue, mut positions) in queues {
            positions.sort_by_key(|&position| entries[position as usize].start_ns);
            let mut lanes = Lanes::default();
            for position in positions {
                let entry = &mut entries[position as usize];
                let (start_ns, end_ns, value) = (entry.start_ns, entry.end_ns, entry.label.into());
                let role = |lane| Role::Commands { queue, lane };
                entry.place = lanes.push(tracks, role, Slice { start_ns, end_ns, value });
            }
        }
        let mut spans = vec![Vec::new(); tracks.len()];
        for (position, entry) in (0..).zip(&entries).filter(|(_, entry)| entry.is_timed()) {
            for place in [entry.call, entry.place] {
                let (spans, block) =
                    (&mut spans[place.track as usize], (place.index / BLOCK) as usize);
                if spans.len() <= block {
                    spans.resize(block + 1, 0..0);
                }
                let span: &mut Range<u32> = &mut spans[block];
                *span = if span.end == 0 { position } else { span.start }..position + 1;
            }
        }
        let mut awaited: Vec<_> = waits.iter().map(|&(later, earlier)| (earlier, later)).collect();
        awaited.sort_unstable();
        Commands { entries, untimed, spans, waits, awaited }
    }
}

pub struct Commands {
    /// In the order of their calls.
    pub entries: Vec<Entry>,
    /// By queue, how many commands have no times.
    pub untimed: FxHashMap<u32, u64>,
    /// By track and block, the entries among which are those that touch it.
    spans: Vec<Vec<Range<u32>>>,
    /// Pairs of entries, in order: who waits and for whom, and the reverse.
    waits: Vec<(u32, u32)>,
    awaited: Vec<(u32, u32)>,
}

impl Commands {
    /// The arrows that touch a block, in order.
    pub fn links(&self, track: u32, block: u32) -> Vec<Link> {
        let span = self.spans.get(track as usize).and_then(|spans| spans.get(block as usize));
        let here = |place: Place| place.track == track && place.index / BLOCK == block;
        let mut links = Vec::new();
        for position in span.cloned().unwrap_or_default() {
            let entry = &self.entries[position as usize];
            let mut link = |relation, own: Place, other, other_ns| {
                links.push(Link { relation, own: own.index % BLOCK, other, other_ns })
            };
            if entry.is_timed() && here(entry.call) {
                link(Relation::Enqueues, entry.call, entry.place, entry.start_ns);
            }
            if here(entry.place) {
                link(Relation::EnqueuedBy, entry.place, entry.call, entry.call_ns);
                for earlier in self.partners(&self.waits, position) {
                    link(Relation::WaitsFor, entry.place, earlier.place, earlier.end_ns);
                }
                for later in self.partners(&self.awaited, position) {
                    link(Relation::AwaitedBy, entry.place, later.place, later.start_ns);
                }
            }
        }
        links.sort_by_key(|link| (link.relation, link.own));
        links
    }

    fn partners(&self, pairs: &[(u32, u32)], position: u32) -> impl Iterator<Item = &Entry> {
        let own = pairs[pairs.partition_point(|pair| pair.0 < position)..].iter();
        let own = own.take_while(move |pair| pair.0 == position);
        own.map(|pair| &self.entries[pair.1 as usize]).filter(|entry| entry.is_timed())
    }
}
