//! Ranges and marks that the program sets through other tools' interfaces.

pub mod activity_logger;
pub mod nvtx;

use crate::base::guard::guarded;
use crate::base::thread::{self, ThreadLane};
use crate::stages::scope::{self, Scope};
use clscope_sys::thread::keeping_errno;
use clscope_trace::NoteKind;
use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Each domain has its own stack of ranges on each thread. Further domains share these.
const DOMAINS: usize = 16;

#[derive(Clone, Copy)]
struct Stack {
    depth: u32,
    /// Which of the 64 outermost ranges switch recording on.
    triggers: u64,
}

thread_local! {
    static STACKS: [Cell<Stack>; DOMAINS] = const { [const { Cell::new(Stack { depth: 0, triggers: 0 }) }; _] };
}

/// Runs `work` while something is being recorded, and keeps the scope up to date around it.
fn with_lane<T>(work: impl FnOnce(ThreadLane, &Scope) -> T) -> Option<T> {
    keeping_errno(|| {
        guarded(|| {
            let (lane, scope) = (thread::local().lane()?, scope::SCOPE.get()?);
            scope.refresh(lane);
            let value = work(lane, scope);
            scope.refresh(lane);
            Some(value)
        })?
    })
}

/// Whether the range called `name` switches recording on, which it then has.
fn triggers(scope: &Scope, name: &[u8]) -> bool {
    let triggers = scope.ranges.matches(&String::from_utf8_lossy(name));
    scope::count_trigger(triggers.into());
    triggers
}

fn mark(name: &[u8]) {
    with_lane(|lane, _| lane.note(NoteKind::Mark, &[], name));
}

/// Opens a range on the thread's stack, and gives its depth.
fn push(domain: usize, name: &[u8]) -> u32 {
    let domain = domain % DOMAINS;
    let Stack { depth, triggers: outer } = STACKS.with(|stacks| stacks[domain].get());
    let triggered = with_lane(|lane, scope| {
        lane.note(NoteKind::RangeStart, &[0, domain as u64], name);
        depth < u64::BITS && triggers(scope, name)
    });
    let triggers = if triggered == Some(true) { outer | 1 << depth } else { outer };
    STACKS.with(|stacks| stacks[domain].set(Stack { depth: depth + 1, triggers }));
    depth
}

/// Closes the innermost range, and gives its depth. `None` if none is open.
fn pop(domain: usize, new_name: &[u8]) -> Option<u32> {
    let domain = domain % DOMAINS;
    let Stack { depth, triggers } = STACKS.with(|stacks| stacks[domain].get());
    let depth = depth.checked_sub(1)?;
    let trigger = triggers & 1u64.checked_shl(depth).unwrap_or(0);
    STACKS.with(|stacks| stacks[domain].set(Stack { depth, triggers: triggers ^ trigger }));
    with_lane(|lane, _| {
        lane.note(NoteKind::RangeEnd, &[0, domain as u64], new_name);
        scope::count_trigger(-i64::from(trigger != 0));
    });
    Some(depth)
}

/// Opens a range that any thread may close. Its id is odd if it switches recording on.
fn start(name: &[u8]) -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    let even = LAST.fetch_add(2, Relaxed) + 2;
    let id = with_lane(|lane, scope| {
        let id = even | u64::from(triggers(scope, name));
        lane.note(NoteKind::RangeStart, &[id, 0], name);
        id
    });
    id.unwrap_or(even)
}

fn end(id: u64) {
    if id != 0 {
        with_lane(|lane, _| {
            lane.note(NoteKind::RangeEnd, &[id, 0], &[]);
            scope::count_trigger(-(id as i64 & 1));
        });
    }
}
