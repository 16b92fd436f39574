//! Which commands are certain to finish before which, by queue order, wait lists, barriers, user
//! events and the host's waits.
//!
//! Commands are laid in chains, each of which runs in order, and a command's stamp says how far
//! along every other chain it is after. Whatever one thread has seen finish counts as known to all,
//! since the trace does not show how threads talk. Where order is in doubt it is assumed, so two
//! commands that this module calls unordered truly are.

use clscope_model::QueueId;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// An out-of-order queue with more commands side by side has some of them taken as ordered.
const MAX_CHAINS: usize = 16;
/// A stamp that is after more chains than this is taken to be after anything.
const MAX_AFTER: usize = 256;
/// How many commands of an out-of-order queue a barrier names as its predecessors.
const MAX_OPEN: usize = 4096;

/// When a user event was set, once it has been.
#[derive(Clone, Default)]
pub struct Gate(Arc<Mutex<Option<u64>>>);

impl Gate {
    fn moment(&self) -> MutexGuard<'_, Option<u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self) -> Option<u64> {
        *self.moment()
    }

    /// A copy that stays as the gate is now.
    pub fn frozen(&self) -> Self {
        Self(Arc::new(self.get().into()))
    }
}

/// What holds a command back, beside other commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Hold {
    #[default]
    None,
    /// The user event with this number, which the host sets when it likes.
    UserEvent(u64),
    Unknown,
}

impl Hold {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, hold) | (hold, Self::None) => hold,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Stamp {
    /// The command's number, which also rises along its chain.
    op: u64,
    chain: usize,
    /// For other chains, the last command that this one is after.
    after: Option<Rc<[(usize, u64)]>>,
    hold: Hold,
}

impl Stamp {
    fn entries(&self) -> impl Iterator<Item = (usize, u64)> {
        self.after.iter().flat_map(|after| after.iter().copied()).chain([(self.chain, self.op)])
    }

    fn follows(&self, earlier: &Self) -> bool {
        self.entries().any(|(chain, op)| chain == earlier.chain && op >= earlier.op)
    }

    /// Whether it waits for something whose place in the order is not known yet.
    pub fn is_held(&self) -> bool {
        self.hold != Hold::None
    }
}

#[derive(Default)]
struct Chain {
    last: Option<Stamp>,
    /// The last command that the host knows to have finished.
    known: Option<u64>,
    /// The last command whose end matters to the host or to another queue.
    exposed: Option<u64>,
    /// The queue, if it runs in order.
    in_order: Option<QueueId>,
}

#[derive(Default)]
struct Queue {
    chains: Vec<usize>,
    barrier: Option<Stamp>,
    /// Of an out-of-order queue, the commands since the last that waited for all.
    open: Vec<u64>,
}

enum Signal {
    Command(Stamp),
    User(u64, Gate),
}

pub struct Request<'a> {
    pub op: u64,
    pub queue: Option<QueueId>,
    pub out_of_order: bool,
    pub wait_list: &'a [u64],
    /// A marker or barrier, which without a wait list waits for the whole queue.
    pub gathers: bool,
    pub is_barrier: bool,
    /// It waits for something outside OpenCL's events, such as a semaphore.
    pub waits_elsewhere: bool,
}

/// The commands and the user event that a command waits for directly.
#[derive(Default)]
pub struct Predecessors {
    pub in_queue: Option<u64>,
    pub others: Vec<u64>,
    pub gates: Vec<Gate>,
}

/// A command of an in-order queue has finished.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Progress {
    pub queue: QueueId,
    pub op: u64,
}

/// What a wait told the host.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum News {
    #[default]
    None,
    /// Only this.
    Progress(Progress),
    More,
}

#[derive(Default)]
pub struct Order {
    chains: Vec<Chain>,
    /// One past their positions in the catalog. The first has the commands whose queue is unknown.
    queues: Vec<Queue>,
    events: FxHashMap<u64, Signal>,
    user_events: u64,
}

impl Order {
    /// Whether the host knows that the command has finished.
    pub fn is_done(&self, stamp: &Stamp) -> bool {
        self.chains[stamp.chain].known >= Some(stamp.op)
    }

    /// Whether `later`, which is being enqueued, is certain to start after `earlier` ends.
    pub fn is_ordered(&self, earlier: &Stamp, later: &Stamp) -> bool {
        self.is_done(earlier) || later.follows(earlier)
    }

    /// Whether nothing can keep the two apart.
    pub fn is_unordered(&self, earlier: &Stamp, later: &Stamp) -> bool {
        earlier.hold == later.hold
            && later.hold != Hold::Unknown
            && !self.is_ordered(earlier, later)
    }

    /// The usual case: a command that waits only for the one before it in an in-order queue.
    #[inline(always)]
    fn follow_on(&mut self, position: usize, request: &Request) -> Option<(Stamp, Predecessors)> {
        let Request {
            op,
            queue: Some(_),
            out_of_order: false,
            wait_list: [],
            is_barrier: false,
            waits_elsewhere: false,
            ..
        } = *request
        else {
            return None;
        };
        let Chain { last, known, .. } = &mut self.chains[*self.queues[position].chains.first()?];
        let last = last.as_mut()?;
        if *known >= Some(last.op) {
            (last.after, last.hold) = (None, Hold::None);
        }
        let in_queue = Some(std::mem::replace(&mut last.op, op));
        Some((last.clone(), Predecessors { in_queue, ..Predecessors::default() }))
    }

    #[inline]
    pub fn enqueue(&mut self, request: &Request) -> (Stamp, Predecessors) {
        let position = request.queue.map_or(0, |queue| queue.0 + 1);
        if self.queues.len() <= position {
            self.queues.resize_with(position + 1, Queue::default);
        }
        if let Some(next) = self.follow_on(position, request) {
            return next;
        }
        let mut queue = std::mem::take(&mut self.queues[position]);
        let (mut before, mut direct) = (Vec::new(), Predecessors::default());
        let is_unknown = request.waits_elsewhere || request.queue.is_none();
        let mut hold = if is_unknown { Hold::Unknown } else { Hold::None };
        for event in request.wait_list {
            match self.events.get(event) {
                Some(Signal::Command(stamp)) => {
                    direct.others.push(stamp.op);
                    before.push(stamp.clone());
                }
                Some(Signal::User(number, gate)) if gate.get().is_none() => {
                    hold = hold.and(Hold::UserEvent(*number));
                    direct.gates.push(gate.clone());
                }
                Some(Signal::User(..)) => {}
                None => hold = Hold::Unknown,
            }
        }
        if request.out_of_order {
            direct.in_queue = queue.barrier.as_ref().map(|barrier| barrier.op);
            before.extend(queue.barrier.clone());
            if request.gathers && request.wait_list.is_empty() {
                direct.others.append(&mut queue.open);
                before.extend(queue.chains.iter().flat_map(|&id| self.chains[id].last.clone()));
            }
            if queue.open.len() == MAX_OPEN {
                queue.open.drain(..MAX_OPEN / 2);
            }
            queue.open.push(request.op);
        }
        let chain = self.choose_chain(&mut queue, request, &before);
        let last = self.chains[chain].last.take();
        if !request.out_of_order {
            direct.in_queue = last.as_ref().map(|last| last.op);
        }
        let stamp = self.stamp(Stamp { op: request.op, chain, after: None, hold }, last, &before);
        self.chains[chain].last = Some(stamp.clone());
        if request.is_barrier {
            queue.barrier = Some(stamp.clone());
        }
        self.queues[position] = queue;
        (stamp, direct)
    }

    fn choose_chain(&mut self, queue: &mut Queue, request: &Request, before: &[Stamp]) -> usize {
        let last = |chain: usize| self.chains[chain].last.as_ref();
        let is_free = |&chain: &usize| {
            !request.out_of_order
                || last(chain).is_none_or(|last| {
                    self.is_done(last) || before.iter().any(|stamp| stamp.follows(last))
                })
        };
        let chains = || queue.chains.iter().copied();
        let oldest = || chains().min_by_key(|&chain| last(chain).map(|last| last.op));
        let found = chains().find(is_free);
        let found = found.or_else(|| oldest().filter(|_| queue.chains.len() >= MAX_CHAINS));
        found.unwrap_or_else(|| {
            let in_order = request.queue.filter(|_| !request.out_of_order);
            self.chains.push(Chain { in_order, ..Chain::default() });
            queue.chains.push(self.chains.len() - 1);
            self.chains.len() - 1
        })
    }

    /// Puts `stamp` after the last of its chain and after `before`.
    fn stamp(&self, mut stamp: Stamp, last: Option<Stamp>, before: &[Stamp]) -> Stamp {
        if let Some(last) = last.filter(|last| !self.is_done(last)) {
            (stamp.after, stamp.hold) = (last.after, stamp.hold.and(last.hold));
        }
        let mut entries = Vec::new();
        for other in before.iter().filter(|other| !self.is_done(other)) {
            stamp.hold = stamp.hold.and(other.hold);
            entries.extend(other.entries().filter(|entry| entry.0 != stamp.chain));
        }
        if !entries.is_empty() {
            entries.extend(stamp.after.iter().flat_map(|after| after.iter()));
            entries.retain(|&(chain, op)| self.chains[chain].known < Some(op));
            entries.sort_unstable_by(|a, b| b.cmp(a));
            entries.dedup_by_key(|entry| entry.0);
            if entries.len() > MAX_AFTER {
                entries.truncate(MAX_AFTER);
                stamp.hold = Hold::Unknown;
            }
            stamp.after = Some(entries.into());
        }
        stamp
    }

    /// The host, or another queue, may rely on a wait for this command.
    pub fn expose(&mut self, stamp: &Stamp) {
        self.chains[stamp.chain].exposed = Some(stamp.op);
    }

    pub fn name_event(&mut self, event: u64, stamp: &Stamp) {
        self.events.insert(event, Signal::Command(stamp.clone()));
    }

    pub fn create_user_event(&mut self, event: u64) {
        self.user_events += 1;
        self.events.insert(event, Signal::User(self.user_events, Gate::default()));
    }

    /// For an event that stands for something outside OpenCL.
    pub fn forget_event(&mut self, event: u64) {
        self.events.remove(&event);
    }

    /// Calls were missed, so a handle may now mean another event.
    pub fn forget_events(&mut self) {
        self.events.clear();
    }

    pub fn set_user_event(&mut self, event: u64, now_ns: u64) {
        if let Some(Signal::User(_, gate)) = self.events.get(&event) {
            *gate.moment() = Some(now_ns);
        }
    }

    /// What the host learns when it sees the command finish.
    pub fn news_of(&self, stamp: &Stamp) -> News {
        let mut fresh = stamp.entries().filter(|&(chain, op)| self.chains[chain].known < Some(op));
        let Some((chain, op)) = fresh.next() else { return News::None };
        let chain = &self.chains[chain];
        let is_all = fresh.next().is_none() && chain.exposed <= chain.known && !stamp.is_held();
        chain
            .in_order
            .filter(|_| is_all)
            .map_or(News::More, |queue| News::Progress(Progress { queue, op }))
    }

    /// The host has seen the command finish.
    pub fn observe(&mut self, stamp: &Stamp, news: &mut News) {
        *news = match (*news, self.news_of(stamp)) {
            (news, News::None) | (News::None, news) => news,
            (News::Progress(a), News::Progress(b)) if a.queue == b.queue => News::Progress(b),
            _ => News::More,
        };
        for (chain, op) in stamp.entries() {
            self.chains[chain].known = self.chains[chain].known.max(Some(op));
        }
    }

    /// Returns the event's command.
    pub fn observe_event(&mut self, event: u64, news: &mut News) -> Option<u64> {
        let Some(Signal::Command(stamp)) = self.events.get(&event) else {
            *news = News::More;
            return None;
        };
        let stamp = stamp.clone();
        self.observe(&stamp, news);
        Some(stamp.op)
    }

    /// Returns the queue's last commands.
    pub fn observe_queue(&mut self, queue: QueueId, news: &mut News) -> Vec<u64> {
        let chains = self.queues.get(queue.0 + 1).into_iter().flat_map(|queue| &queue.chains);
        let last: Vec<_> = chains.filter_map(|&chain| self.chains[chain].last.clone()).collect();
        last.iter().for_each(|stamp| self.observe(stamp, news));
        last.iter().map(|stamp| stamp.op).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use std::collections::BTreeSet;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// Queues 0 and 1 run in order, 2 and 3 do not. The oracle keeps every command's ancestors.
        #[test]
        fn agrees_with_the_whole_graph(
            steps in prop::collection::vec((0..4usize, 0..12u8, prop::collection::vec(any::<u64>(), 0..3)), 1..120),
        ) {
            let (mut order, mut done) = (Order::default(), BTreeSet::new());
            let mut commands = Vec::<(usize, bool, Stamp, BTreeSet<u64>)>::new();
            for (queue, action, picks) in steps {
                let op = commands.len() as u64;
                let wait_list: Vec<_> = picks.iter().filter_map(|pick| pick.checked_rem(op)).collect();
                let (gathers, is_barrier) = (action < 2, action == 0);
                let out_of_order = queue >= 2;
                let request = Request { op, queue: Some(QueueId(queue)), out_of_order, wait_list: &wait_list, gathers, is_barrier, waits_elsewhere: false };
                let stamp = order.enqueue(&request).0;
                order.name_event(op, &stamp);
                let mut ancestors = BTreeSet::from([op]);
                for (own, barrier, earlier, theirs) in &commands {
                    let by_queue = !out_of_order || *barrier || gathers && wait_list.is_empty();
                    if wait_list.contains(&earlier.op) || *own == queue && by_queue {
                        ancestors.extend(theirs);
                    }
                }
                let is_exact = order.queues.iter().all(|queue| queue.chains.len() < MAX_CHAINS);
                for (.., earlier, _) in &commands {
                    let ordered = ancestors.contains(&earlier.op) || done.contains(&earlier.op);
                    let unordered = order.is_unordered(earlier, &stamp);
                    prop_assert!(!(ordered && unordered));
                    prop_assert!(ordered || unordered || !is_exact);
                }
                if action == 2 {
                    order.observe_event(op, &mut News::None);
                    done.extend(ancestors.iter().copied());
                }
                commands.push((queue, is_barrier, stamp, ancestors));
                if action == 3 {
                    order.observe_queue(QueueId(queue), &mut News::None);
                    done.extend(commands.iter().filter(|command| command.0 == queue).flat_map(|command| command.3.clone()));
                }
            }
        }
    }
}
