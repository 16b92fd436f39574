//! Collects a process's commands during the walk, and then lays them out on their queues' tracks.

use super::commands::Commands;
use super::entries::{Entry, OpenPages, PAGE, read_page};
use super::track::{BLOCK, Role, Slice, Stacker, Track};
use clscope_api::Kind;
use clscope_model::call::Call;
use clscope_model::command::Command;
use clscope_model::index::Store;
use clscope_model::threads::Place;
use clscope_model::{Model, Times};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

pub struct Collector<'a> {
    scratch: &'a Store,
    /// By position: the commands in the order of their numbers.
    pages: OpenPages<'a>,
    count: u32,
    /// A window leaves commands out. This has the number and position at which each stretch of
    /// consecutive commands starts.
    stretches: Vec<(u64, u32)>,
    /// By page, the earliest start of a command in it.
    earliest_ns: Vec<u64>,
    /// By handle: the event's number, since handles are reused, and its command.
    events: FxHashMap<u64, (u64, u32)>,
    waits: Vec<(u32, u32)>,
    /// By queue.
    progress: FxHashMap<u32, Progress>,
}

#[derive(Default)]
struct Progress {
    /// When a command last ended.
    end_ns: u64,
    unfinished: u32,
}

/// How many unfinished commands of an out-of-order queue are drawn as spans.
const MAX_OPEN_SPANS: u32 = 8;

/// By track and block, the entries among which are those that touch it.
type Touching = Vec<Vec<Range<u32>>>;

#[inline]
fn touch(touching: &mut Touching, place: Place, position: u32) {
    let (track, block) = (place.track as usize, (place.index / BLOCK) as usize);
    if touching.len() <= track {
        touching.resize(track + 1, Vec::new());
    }
    if touching[track].len() <= block {
        touching[track].resize(block + 1, 0..0);
    }
    let span = &mut touching[track][block];
    *span =
        if span.end == 0 { position } else { span.start.min(position) }..span.end.max(position + 1);
}

#[derive(Default)]
struct QueueTracks {
    stacker: Stacker,
    tracks: Vec<Track>,
    touching: Touching,
}

impl<'a> Collector<'a> {
    /// `scratch` holds the commands until they are laid out.
    pub fn new(scratch: &'a Store) -> Self {
        let (count, stretches, earliest_ns, events, waits, progress) = Default::default();
        Self {
            scratch,
            pages: OpenPages::new(scratch),
            count,
            stretches,
            earliest_ns,
            events,
            waits,
            progress,
        }
    }

    #[inline]
    fn position(&self, command: &Command) -> Option<u32> {
        let after = self.stretches.partition_point(|&(number, _)| number <= command.number);
        let &(number, position) = self.stretches[..after].last()?;
        Some(position + (command.number - number) as u32)
    }

    #[inline]
    pub fn enqueued(
        &mut self,
        model: &Model,
        call: &Call,
        command: &Command,
        at: Place,
        label: u32,
    ) {
        let position = self.count;
        self.count += 1;
        if self.position(command) != Some(position) {
            self.stretches.push((command.number, position));
        }
        let number = |handle, ns| Some(model.objects.name(Kind::Event, handle, ns)?.number);
        for &handle in call.wait_list() {
            let known = self.events.get(&handle);
            let known = known.filter(|known| Some(known.0) == number(handle, command.id.start_ns));
            self.waits.extend(known.map(|&(_, earlier)| (position, earlier)));
        }
        for &handle in call.event_out() {
            self.events.extend(number(handle, u64::MAX).map(|number| (handle, (number, position))));
        }
        if position.is_multiple_of(PAGE) {
            self.pages.add(Vec::new(), PAGE);
            self.earliest_ns.push(u64::MAX);
        }
        let queue = command.queue.map_or(u32::MAX, |queue| queue.0 as u32);
        let entry =
            Entry { label, queue, call: at, call_ns: command.id.start_ns, ..Entry::default() };
        self.pages.page(position).push(entry);
    }

    #[inline]
    pub fn completed(&mut self, command: &Command, times: Option<Times>) {
        let Some(position) = self.position(command) else { return };
        let Some(Times { start_ns, end_ns, .. }) = times else { return self.pages.done(position) };
        let progress = self.progress.entry(self.pages.entry(position).queue).or_default();
        progress.end_ns = end_ns.max(progress.end_ns);
        self.draw(position, start_ns, end_ns);
    }

    /// A failed command has no times, so it is an instant at its call. Returns the place of that call.
    pub fn failed(&mut self, command: &Command, label: u32) -> Option<Place> {
        let position = self.position(command)?;
        let entry = self.pages.entry(position);
        entry.label = label;
        let Entry { call, call_ns, .. } = *entry;
        self.draw(position, call_ns, call_ns);
        Some(call)
    }

    /// An unfinished command spans the time in which it can have run, up to `end_ns`. One that was
    /// still behind another is an instant at its call.
    pub fn unfinished(&mut self, command: &Command, label: u32, is_in_order: bool, end_ns: u64) {
        let Some(position) = self.position(command) else { return };
        let entry = self.pages.entry(position);
        entry.label = label;
        let (progress, call_ns) = (self.progress.entry(entry.queue).or_default(), entry.call_ns);
        progress.unfinished += 1;
        let span = match (is_in_order, progress.unfinished) {
            (true, 1) => (call_ns.max(progress.end_ns), end_ns),
            (false, ..=MAX_OPEN_SPANS) => (call_ns, end_ns),
            _ => (call_ns, call_ns),
        };
        self.draw(position, span.0, span.1.max(span.0));
    }

    #[inline]
    fn draw(&mut self, position: u32, start_ns: u64, end_ns: u64) {
        let entry = self.pages.entry(position);
        (entry.start_ns, entry.end_ns, entry.is_drawn) = (start_ns, end_ns, true);
        let earliest_ns = &mut self.earliest_ns[(position / PAGE) as usize];
        *earliest_ns = start_ns.min(*earliest_ns);
        self.pages.done(position);
    }

    /// Adds each queue's tracks to `tracks`. A command is placed as soon as no later page can have
    /// one that starts earlier, so few are in memory at a time.
    pub fn lay_out(self, tracks: &mut Vec<Track>, store: &Store) -> Commands {
        let Self { scratch, pages, earliest_ns: mut later_ns, waits, .. } = self;
        later_ns
            .iter_mut()
            .rev()
            .fold(u64::MAX, |after_ns, own_ns| std::mem::replace(own_ns, after_ns).min(after_ns));
        let (mut placed, mut due) = (OpenPages::new(store), BinaryHeap::new());
        let (mut queues, mut untimed) = (BTreeMap::<u32, QueueTracks>::new(), FxHashMap::default());
        let (mut touching, mut batch) = (Touching::new(), Vec::new());
        for ((page, section), later_ns) in (0..).zip(pages.finish()).zip(later_ns) {
            let (entries, mut drawn) = (read_page(section, scratch), 0);
            for (position, entry) in (page * PAGE..).zip(&entries) {
                if !entry.is_drawn {
                    *untimed.entry(entry.queue).or_default() += 1;
                    continue;
                }
                drawn += 1;
                touch(&mut touching, entry.call, position);
                match entry.start_ns <= later_ns {
                    true => batch.push((entry.start_ns, position)),
                    false => due.push(Reverse((entry.start_ns, position))),
                }
            }
            placed.add(entries, drawn);
            while let Some(&Reverse(next)) = due.peek().filter(|next| next.0.0 <= later_ns) {
                batch.push(next);
                due.pop();
            }
            batch.sort();
            for (_, position) in batch.drain(..) {
                let entry = placed.entry(position);
                let Entry { queue, start_ns, end_ns, label, .. } = *entry;
                let own = queues.entry(queue).or_default();
                let slice = Slice { start_ns, end_ns, value: label.into() };
                entry.place = own.stacker.push(
                    &mut own.tracks,
                    |subtrack| Role::Commands { queue, subtrack },
                    slice,
                    store,
                );
                touch(&mut own.touching, entry.place, position);
                placed.done(position);
            }
        }
        let mut first_tracks = BTreeMap::new();
        for (queue, own) in queues {
            touching.resize(tracks.len(), Vec::new());
            first_tracks.insert(queue, tracks.len() as u32);
            tracks.extend(own.tracks);
            touching.extend(own.touching);
        }
        let mut awaited: Vec<_> = waits.iter().map(|&(later, earlier)| (earlier, later)).collect();
        awaited.sort_unstable();
        Commands { pages: placed.finish(), first_tracks, untimed, touching, waits, awaited }
    }
}
