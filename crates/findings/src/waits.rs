//! What the host does between commands: how it waits for them, and which of its calls take time.

use super::order::{News, Order, Progress};
use super::places::Site;
use super::schedule::{Activity, Span};
use crate::backlog::Backlog;
use clscope_api::{Class, Id, Kind, Param, Returns, Scalar, cl};
use clscope_model::Model;
use clscope_model::call::{Call, number};
use rustc_hash::FxHashMap;

/// A shorter call that does not enqueue, wait or flush counts with the program's own code.
const BRIEF_NS: u64 = 20_000;

/// The host waited for commands: in a wait, in a blocking command, or by polling.
#[derive(Clone, Copy)]
pub struct Wait {
    /// For polling, from the first poll on.
    pub site: Site,
    pub polls: u64,
    /// All that the wait achieved, if nothing came of it that the host or another queue could use.
    pub only_for: Option<Progress>,
}

/// How a call waited: what the host learnt, and of which commands.
pub struct Waited {
    pub news: News,
    pub awaited: Vec<u64>,
}

/// The execution status that the call gave, if it asked an event for that.
fn polled_status(call: &Call) -> Option<i32> {
    let is_poll = call.id() == Some(Id::clGetEventInfo)
        && call.question() == Some(cl::CL_EVENT_COMMAND_EXECUTION_STATUS);
    is_poll.then(|| Some(number(call.answer()?)? as i32))?
}

/// Applies to the order a call that is no command. A wait that fails has still waited.
#[inline]
pub fn synchronise(order: &mut Order, model: &Model, call: &Call) -> Option<Waited> {
    let mut news = News::None;
    let awaited = match call.id()? {
        Id::clWaitForEvents => {
            let events = call.words(Param::event_list).iter();
            events.filter_map(|&event| order.observe_event(event, &mut news)).collect()
        }
        _ if call.failed() => return None,
        Id::clFinish => {
            order.observe_queue(model.listed_arg(call, Param::command_queue)?, &mut news)
        }
        Id::clGetEventInfo if polled_status(call)? <= cl::CL_COMPLETE => {
            order.observe_event(call.word(Param::event)?, &mut news).into_iter().collect()
        }
        _ => {
            order_without_waiting(order, model, call);
            return None;
        }
    };
    Some(Waited { news, awaited })
}

#[inline]
fn order_without_waiting(order: &mut Order, model: &Model, call: &Call) -> Option<()> {
    match call.id()? {
        // Times can be had only of a finished command, and a callback tells the host unseen.
        Id::clGetEventProfilingInfo | Id::clSetEventCallback => {
            order.observe_event(call.word(Param::event)?, &mut News::None);
        }
        // Many drivers finish a queue that is released, and programs rely on it.
        Id::clReleaseCommandQueue => {
            let queue = model.objects.get(
                Kind::Queue,
                call.word(Param::command_queue)?,
                call.raw.start_ns(),
            )?;
            order.observe_queue(queue.listed().filter(|_| queue.references <= 0)?, &mut News::None);
        }
        Id::clCreateUserEvent => order.create_user_event(call.raw.result()),
        Id::clSetUserEventStatus => {
            order.set_user_event(call.word(Param::event)?, call.raw.start_ns())
        }
        _ if call.returns() == Returns::Value(Scalar::Handle(Kind::Event)) => {
            order.forget_event(call.raw.result())
        }
        _ => {}
    }
    Some(())
}

/// A thread has done nothing but find an event unfinished.
#[derive(Clone, Copy)]
struct Polling {
    since_ns: u64,
    polls: u64,
}

#[derive(Default)]
pub struct Host {
    /// By thread.
    polling: FxHashMap<u32, Polling>,
    brief_ns: u64,
}

impl Host {
    /// The time in calls too brief to be a [`Span`], since this was last asked.
    pub fn take_brief_ns(&mut self) -> u64 {
        std::mem::take(&mut self.brief_ns)
    }

    /// Files the call's time, and returns its wait.
    #[inline]
    pub fn account(
        &mut self,
        call: &Call,
        mut site: Site,
        waited: Option<Waited>,
        backlog: &mut Backlog,
    ) -> Option<Wait> {
        let (is_poll, fresh) =
            (polled_status(call).is_some(), Polling { since_ns: site.start_ns, polls: 0 });
        if is_poll && waited.is_none() {
            self.polling.entry(site.tid).or_insert(fresh).polls += 1;
            return None;
        }
        let polling = if self.polling.is_empty() { None } else { self.polling.remove(&site.tid) };
        let Polling { since_ns, polls } = polling.filter(|_| is_poll).unwrap_or(fresh);
        site.start_ns = since_ns;
        // A single look that finds an event finished has not waited for it.
        let waited = waited.filter(|_| !is_poll || polls > 0);
        let activity = match call.known.class {
            Class::Build => Activity::Compiling,
            Class::Query if call.asks_for_binaries() => Activity::Compiling,
            Class::Command(_) if waited.is_some() => Activity::Transferring,
            Class::Wait => Activity::Waiting,
            _ if waited.is_some() => Activity::Waiting,
            _ if call.id() == Some(Id::clFlush) => Activity::Flushing,
            Class::Command(_) => Activity::Other,
            _ if site.duration_ns() >= BRIEF_NS => Activity::Other,
            _ => {
                self.brief_ns += site.duration_ns();
                return None;
            }
        };
        let wait = waited.as_ref().map(|waited| match waited.news {
            News::Progress(progress) => Wait { site, polls, only_for: Some(progress) },
            _ => Wait { site, polls, only_for: None },
        });
        let awaited = waited.map(|waited| waited.awaited).unwrap_or_default();
        backlog.add_span(Span { call: site, activity, awaited });
        wait
    }
}
