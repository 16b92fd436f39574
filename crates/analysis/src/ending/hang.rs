//! Decides which blocked calls are hung, and says why.

use super::chain::{Chain, Root};
use super::outstanding::{Awaited, Blocked, Unfinished};
use super::scene::Scene;
use super::{Failure, FailureKind, STALL_NS};
use clscope_api::Class;
use clscope_model::units::duration;

/// A launch that has run for less than this many times its kernel's longest is only slow.
const SLOW: u64 = 4;

pub const AFTER_FORK: &str = "Start OpenCL only in the child, or call exec after the fork. In Python, use the start method \"spawn\"";

pub fn all(scene: &Scene) -> Vec<Failure> {
    let state = scene.state;
    let polls = state
        .threads
        .values()
        .filter(|it| scene.end_ns.saturating_sub(it.last.start_ns) < STALL_NS);
    let mut blocked: Vec<_> =
        state.blocked.iter().chain(polls.filter_map(|it| it.polling.as_ref())).collect();
    blocked.sort_by_key(|it| (!it.blocks, it.call.start_ns));
    // The host may also wait by its own means, for a callback or a flag in shared memory.
    let unattended = state
        .commands
        .values()
        .find(|it| it.is_timed() && (it.command.kernel.is_some() || !it.callbacks.is_empty()));
    let unattended = unattended.filter(|_| blocked.is_empty()).map(|it| Blocked {
        call: it.call,
        queue: None,
        events: Some(vec![Awaited::Command(it.command.number)]),
        launch: None,
        blocks: false,
    });
    let (mut roots, mut failures) = (Vec::new(), Vec::new());
    for blocked in blocked.into_iter().chain(&unattended) {
        let (chain, root) = Chain::of(scene, blocked);
        if !roots.contains(&root) {
            let failure = Hang { scene, blocked, root }.failure(chain.links);
            roots.extend(failure.as_ref().map(|_| root));
            failures.extend(failure);
        }
    }
    failures
}

/// The process that started the driver, if this one is a copy of it in which nothing has ever run.
pub fn forked_from(scene: &Scene) -> Option<u32> {
    let has_run = scene.state.queues.values().any(|queue| queue.progress_ns > 0);
    scene.process.info.forked_from.filter(|_| !has_run).map(|(pid, _)| pid)
}

#[derive(Clone, Copy)]
struct Hang<'a> {
    scene: &'a Scene<'a>,
    blocked: &'a Blocked,
    root: Root,
}

impl Hang<'_> {
    fn running(&self) -> Option<&Unfinished> {
        if let Root::Running(number) = self.root {
            self.scene.state.commands.get(&number)
        } else {
            None
        }
    }

    /// No thread is in a call, and the chain starts at a command.
    fn is_unattended(&self) -> bool {
        self.blocked.call.end_ns.is_some() && !self.blocked.blocks
    }

    /// Since when nothing has moved. `None` if this is no hang.
    fn since_ns(&self) -> Option<u64> {
        let (Self { scene, blocked, .. }, state) = (self, self.scene.state);
        let progress = state.queues.values().map(|queue| queue.progress_ns);
        let others = state.threads.values().filter(|it| it.polling.is_none());
        let since_ns = match (self.root, self.running()) {
            (_, Some(it)) => {
                let own = it.command.queue.map(|queue| state.queues[&queue].progress_ns);
                let before = if it.wait_list.is_empty() { own } else { progress.max() };
                it.call.start_ns.max(before.unwrap_or(0))
            }
            (Root::Cycle(_), _) => blocked.call.start_ns,
            // Any thread that is still at work may yet set the event, or flush the queue.
            _ => others
                .map(|it| it.last.start_ns)
                .chain(progress)
                .fold(blocked.call.start_ns, u64::max),
        };
        let elapsed_ns = scene.end_ns.saturating_sub(since_ns);
        let kernel = self
            .running()
            .and_then(|it| it.command.kernel)
            .or(blocked.launch.as_ref().map(|it| it.0));
        let usual_ns = kernel
            .and_then(|kernel| state.longest_ns.get(&kernel))
            .map_or(0, |ns| ns.saturating_mul(SLOW));
        let is_build = scene.process.functions[blocked.call.function].class == Class::Build;
        let is_excused = is_build && forked_from(scene).is_none()
            || self.is_unattended() && matches!(self.root, Root::Unset(_))
            || self.running().is_some_and(|it| !it.is_timed() && !blocked.blocks);
        (elapsed_ns >= STALL_NS.max(usual_ns) && !is_excused).then_some(since_ns)
    }

    /// What it waits for in the end, and what to do.
    fn cause(&self) -> (String, String) {
        let Self { scene, blocked, root } = *self;
        if let (Some(pid), Root::Running(_) | Root::Driver) = (forked_from(scene), root) {
            let cause = format!(
                "a driver that was started before a fork. Process {} is a copy of process {pid}, which had \
                 already used OpenCL, and the driver's threads do not survive a fork",
                scene.process.info.pid
            );
            return (cause, AFTER_FORK.into());
        }
        match (root, self.running()) {
            (_, Some(it)) if it.command.kernel.is_some() => (
                format!("{}, which {} still running", scene.title(it), if scene.process.alive { "is" } else { "was" }),
                "Check its loops' conditions with these arguments, and that all work-items of a work-group reach \
                 each barrier. `clscope sanitize` checks the barriers"
                    .into(),
            ),
            (Root::Unflushed(queue), _) => (
                format!("a command in {}, which nothing flushed", scene.catalog().queues[queue].id),
                "Call clFlush on that queue before the wait. A driver need not start a command until then".into(),
            ),
            (Root::Unset(name), _) => (
                format!("{name}, a user event that nothing set"),
                "Call clSetUserEventStatus before the blocking call, or from another thread".into(),
            ),
            (Root::Cycle(name), _) => (
                format!("a cycle: {name} is a user event, to be set by the callback of a command that waits for it"),
                "Put the callback on a command that does not wait for this event, or move that command to another queue".into(),
            ),
            (_, it) => {
                let launch = blocked.launch.as_ref().map(|(kernel, _)| scene.kernel(*kernel));
                let what = it.map(|it| scene.title(it)).or(launch);
                (
                    what.map_or("the driver".into(), |what| format!("{what}, which the driver has not finished")),
                    "Attach a debugger and print all threads' stacks, and look for a GPU fault in the system's log".into(),
                )
            }
        }
    }

    /// A thread that first appears after a callback was set may be the driver's own.
    fn callback(&self) -> Option<String> {
        let (Self { scene, blocked, .. }, state) = (self, self.scene.state);
        let set = state
            .first_callback
            .filter(|_| blocked.blocks && blocked.call.tid != scene.process.info.pid)?;
        (state.threads.get(&blocked.call.tid)?.first_ns > set.start_ns).then(|| {
            format!(
                "thread {} may be the driver's, in the callback from {}; a callback must not block",
                blocked.call.tid,
                scene.call(&set)
            )
        })
    }

    fn failure(&self, mut links: Vec<String>) -> Option<Failure> {
        let (Self { scene, blocked, root }, since_ns) = (*self, self.since_ns()?);
        let (alive, elapsed_ns, (cause, fix)) =
            (scene.process.alive, scene.end_ns - since_ns, self.cause());
        let (time, call) = (duration(elapsed_ns), scene.cite(&blocked.call).function);
        let message = match (self.is_unattended(), alive) {
            (true, _) => format!("no command finished in the last {time}, because of {cause}"),
            (false, true) => {
                format!("the program is hanging: {call} has waited {time} for {cause}")
            }
            (false, false) => format!("the program hung: {call} had waited {time} for {cause}"),
        };
        links.drain(..links.len().min(self.is_unattended().into()));
        let is_fork = fix == AFTER_FORK;
        let launch = self.running().filter(|it| it.command.kernel.is_some() && !is_fork);
        links.extend(launch.map(|it| scene.launch(it)));
        let is_doubtful = launch.is_some_and(|it| !it.is_timed());
        links.extend(
            is_doubtful.then(|| {
                "this launch was not timed, so a later one may be the one that runs".into()
            }),
        );
        links.extend(self.callback());
        let kernel =
            launch.and_then(|it| it.command.kernel).or(blocked.launch.as_ref().map(|it| it.0));
        let is_final =
            !alive && elapsed_ns >= 2 * STALL_NS && root != Root::Driver && !self.is_unattended();
        Some(Failure {
            detail: links,
            kernel: kernel
                .filter(|_| !is_fork)
                .map(|kernel| scene.catalog().kernels[kernel].name.clone()),
            object: match root {
                Root::Unset(name) | Root::Cycle(name) => Some(name.to_string()),
                Root::Unflushed(queue) => Some(scene.catalog().queues[queue].id.to_string()),
                _ => None,
            },
            is_certain: is_final || is_fork || matches!(root, Root::Cycle(_)),
            stalled_ns: Some([since_ns, scene.end_ns]),
            ..scene.failure(FailureKind::Hang, Some(&blocked.call), message, fix)
        })
    }
}
