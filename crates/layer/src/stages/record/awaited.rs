//! The events that a call is about to wait for. Its exit has them too, but a call that hangs has none.

use crate::base::call::Call;
use crate::base::memory;
use crate::base::thread::ThreadLane;
use clscope_api::{Class, Role, for_each_param};
use clscope_sys::memory::PAGE;
use clscope_trace::NoteKind;

const MAX_EVENTS: u64 = 64;

#[inline(always)]
pub fn note(lane: ThreadLane, call: &Call) {
    let is_wait = matches!(call.function.class, Class::Wait);
    if !is_wait && !matches!(call.function.class, Class::Command(_)) {
        return;
    }
    let (mut blocks, mut address, mut count) = (is_wait, 0, 0);
    for_each_param!(call.function, |position, role| {
        match role {
            Role::Blocking => blocks = call.arg(position) != 0,
            Role::WaitList(length) => (address, count) = (call.given[position], call.arg(length)),
            _ => {}
        }
    });
    if blocks && address != 0 && count != 0 {
        call.inspect(move |_| write(lane, address, count.min(MAX_EVENTS), is_wait));
    }
}

fn write(lane: ThreadLane, address: u64, count: u64, is_wait: bool) {
    if is_wait && address.is_multiple_of(8) && address % PAGE + count * 8 <= PAGE {
        // SAFETY: the loader reads the first event of a wait to find its driver, and the rest are in
        // the same page.
        let events = unsafe { std::slice::from_raw_parts(address as *const u64, count as usize) };
        lane.annotate(NoteKind::Awaited, events, &[]);
    } else if let Some(events) = memory::read_words(address, count) {
        lane.annotate(NoteKind::Awaited, &events, &[]);
    }
}
