//! Keeps a program from changing or freeing a launch's memory before we have read it.
//!
//! Later commands of the launch's queue follow our copies anyway. All else learns of the launch's
//! end through its event, so whatever waits for that event is made to wait for our last copy too.
//! If the handle has been reused the launch is over, and such a wait is short and harmless.

use super::copies::Event;
use crate::base::call::Call;
use crate::base::loader::Loader;
use crate::base::{lock, memory};
use clscope_api::cl::*;
use clscope_api::{Class, Id, Role};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

struct Gate {
    launch: u64,
    copies: Weak<Event>,
    timeout: Duration,
}

#[derive(Default)]
pub struct Gates(Mutex<Vec<Gate>>);

/// What a call has been given in place of the program's arguments.
#[derive(Default)]
pub struct Redirect {
    _events: Vec<Arc<Event>>,
    _waits: Vec<u64>,
    callback: Option<*mut Callback>,
}

/// The positions of a function's wait list and of its length.
fn positions(call: &Call) -> Option<(usize, usize)> {
    call.function.params.iter().enumerate().find_map(|(list, param)| match param.role {
        Role::WaitList(count) => Some((list, count.into())),
        _ => None,
    })
}

/// The events that the driver is to get.
pub fn wait_list(call: &Call) -> Option<Vec<u64>> {
    let (list, count) = positions(call)?;
    memory::read_words(call.driver_arg(list), (call.driver_arg(count) as u32).into())
}

/// Lengthens a wait list, unless it is one that the driver must refuse. Gives the new one, to keep.
pub fn also_wait_for(call: &mut Call, ours: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let (Some((list, count)), Some(mut events)) = (positions(call), wait_list(call)) else {
        return Vec::new();
    };
    if events.is_empty() == (call.driver_arg(list) == 0) {
        events.extend(ours);
        call.replace_arg(list, events.as_ptr() as u64);
        call.replace_arg(count, events.len() as u64);
    }
    events
}

impl Gates {
    /// Makes what waits for the event `launch` wait for `copies` too.
    pub fn add(&self, launch: u64, copies: &Arc<Event>, timeout: Duration) {
        lock(&self.0).push(Gate { launch, copies: Arc::downgrade(copies), timeout });
    }

    /// Our copies behind any of the events that `named` gives.
    fn behind(&self, named: impl FnOnce() -> Option<Vec<u64>>) -> Vec<(Arc<Event>, Duration)> {
        let mut gates = lock(&self.0);
        gates.retain(|gate| gate.copies.strong_count() > 0);
        let events = if gates.is_empty() { None } else { named() }.unwrap_or_default();
        let closed = gates.iter().filter(|gate| events.contains(&gate.launch));
        closed.filter_map(|gate| Some((gate.copies.upgrade()?, gate.timeout))).collect()
    }

    pub fn hold_back(&self, call: &mut Call) -> Redirect {
        let on_completion = call.function.acts_as == Id::clSetEventCallback
            && call.given[1] as i32 == CL_COMPLETE
            && call.given[2] != 0;
        let behind = self.behind(|| match call.function.class {
            Class::Command(_) => wait_list(call),
            _ => on_completion.then(|| vec![call.given[0]]),
        });
        let events: Vec<_> = behind.into_iter().map(|(event, _)| event).collect();
        let (mut waits, mut callback) = (Vec::new(), None);
        match events.last() {
            Some(copies) if on_completion => callback = Some(Callback::defer(call, copies)),
            Some(_) => waits = also_wait_for(call, events.iter().map(|event| event.handle)),
            None => {}
        }
        Redirect { _events: events, _waits: waits, callback }
    }

    /// Follows a call that has succeeded.
    pub fn await_if_seen_finished(&self, call: &Call) {
        let behind = self.behind(|| match call.function.acts_as {
            Id::clWaitForEvents => wait_list(call),
            Id::clGetEventInfo if call.query_name() == CL_EVENT_COMMAND_EXECUTION_STATUS => {
                (memory::read(call.given[3], 4)? == [0; 4]).then(|| vec![call.given[0]])
            }
            _ => None,
        });
        behind.into_iter().for_each(|(copies, timeout)| copies.wait(timeout));
    }
}

impl Redirect {
    pub fn end(self, call: &Call) {
        if let Some(callback) = self.callback.filter(|_| !call.succeeded()) {
            // SAFETY: the driver has refused the callback, so the box is still ours.
            drop(unsafe { Box::from_raw(callback) });
        }
    }
}

/// A callback of the program's, which runs when our copies have ended.
struct Callback {
    loader: &'static Loader,
    /// We hold a reference to it.
    event: u64,
    function: u64,
    data: u64,
}

impl Callback {
    fn defer(call: &mut Call, copies: &Event) -> *mut Self {
        let (loader, event) = (call.loader(), call.given[0]);
        // SAFETY: the event is as valid as the program's own call needs it to be.
        unsafe { loader.status(Id::clRetainEvent, &[event]) };
        let callback = Self { loader, event, function: call.given[2], data: call.given[3] };
        let callback = Box::into_raw(Box::new(callback));
        call.replace_arg(0, copies.handle);
        call.replace_arg(2, Self::run as *const () as u64);
        call.replace_arg(3, callback as u64);
        callback
    }

    unsafe extern "C" fn run(_: u64, status: i32, callback: *mut Self) {
        // SAFETY: the driver passes the box once, and the program gave a function of this type.
        unsafe {
            let callback = Box::from_raw(callback);
            let function: unsafe extern "C" fn(u64, i32, u64) =
                std::mem::transmute(callback.function);
            function(callback.event, status, callback.data);
        }
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        unsafe { self.loader.status(Id::clReleaseEvent, &[self.event]) };
    }
}
