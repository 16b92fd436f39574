//! Follows what a blocked call waits for, to its root.

use super::outstanding::{Awaited, Blocked, Unfinished};
use super::scene::Scene;
use clscope_api::{Class, Id, Quirk, Work};
use clscope_model::units::counted;
use clscope_model::{Name, QueueId};

/// How many callbacks are tried for one that may set a user event.
const MAX_CALLBACKS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Root {
    /// This command waits for nothing that the trace shows.
    Running(u64),
    Unflushed(QueueId),
    Unset(Name),
    /// Only the callback of a command that waits for this event would set it.
    Cycle(Name),
    /// The call waits for no command or event.
    Driver,
}

#[derive(Clone)]
pub struct Chain<'a> {
    scene: &'a Scene<'a>,
    /// One sentence for each link.
    pub links: Vec<String>,
    user_events: Vec<Name>,
    /// It has passed through a callback that is only presumed to set a user event.
    is_presumed: bool,
}

impl<'a> Chain<'a> {
    pub fn of(scene: &'a Scene<'a>, blocked: &Blocked) -> (Self, Root) {
        let mut chain =
            Self { scene, links: Vec::new(), user_events: Vec::new(), is_presumed: false };
        let subject = format!("{} on thread {}", scene.call(&blocked.call), blocked.call.tid);
        let root =
            chain.first_link(blocked).map_or(Root::Driver, |link| chain.follow(subject, link));
        (chain, root)
    }

    fn open_in(
        &self,
        queue: Option<QueueId>,
        before: u64,
    ) -> impl Iterator<Item = &'a Unfinished> + use<'a> {
        let state = self.scene.state;
        let open = queue.and_then(|queue| state.queues.get(&queue)).into_iter();
        open.flat_map(move |it| it.open.range(..before)).map(|number| &state.commands[number])
    }

    /// The earlier command of its queue that holds back the command with this number.
    fn in_queue(
        &self,
        queue: Option<QueueId>,
        number: u64,
        gathers: bool,
    ) -> Option<(Awaited, String)> {
        let entry = &self.scene.catalog().queues[queue?];
        let holds =
            |it: &&Unfinished| !entry.out_of_order || gathers || it.command.work == Work::Barrier;
        let mut earlier = self.open_in(queue, number).filter(holds);
        let first = Awaited::Command(earlier.next()?.command.number);
        Some(match earlier.count() as u64 {
            0 => (first, format!(", which is ahead in {}", entry.id)),
            more => (
                first,
                format!(
                    ", the first of {} in {}",
                    counted(more + 1, "", "unfinished commands"),
                    entry.id
                ),
            ),
        })
    }

    fn listed(&self, events: &[Awaited]) -> Option<(Awaited, String)> {
        events.iter().find(|it| self.scene.state.is_open(it)).map(|&it| (it, String::new()))
    }

    fn first_link(&self, blocked: &Blocked) -> Option<(Awaited, String)> {
        let (state, known) =
            (self.scene.state, &self.scene.process.functions[blocked.call.function]);
        let is_command = matches!(known.class, Class::Command(_));
        let named = self.in_queue(blocked.queue, u64::MAX, !is_command);
        let named = named.or_else(|| self.listed(blocked.events.as_deref()?));
        // Without the events, the oldest thing that is open is the best guess.
        let guess = || {
            let is_vague =
                blocked.events.is_none() && blocked.queue.is_none() && known.class != Class::Build;
            let oldest = state.user_events.iter().min_by_key(|(_, call)| call.start_ns);
            let user = oldest
                .filter(|_| known.id() == Some(Id::clWaitForEvents))
                .map(|(&name, _)| Awaited::UserEvent(name));
            let command = state.commands.keys().next().map(|&number| Awaited::Command(number));
            Some((command.or(user).filter(|_| is_vague)?, ", it seems".into()))
        };
        named.or_else(guess)
    }

    fn follow(&mut self, mut subject: String, mut link: (Awaited, String)) -> Root {
        let (scene, state) = (self.scene, self.scene.state);
        // Each step leads to an earlier command, so this ends.
        loop {
            let (awaited, how) = link;
            let it = match awaited {
                Awaited::Command(number) => &state.commands[&number],
                Awaited::UserEvent(name) => {
                    let made = scene.cite(&state.user_events[&name]).source;
                    let made = made.map_or_else(String::new, |frame| {
                        format!(" (created at {})", frame.place())
                    });
                    self.links.push(format!("{subject} waits for {name}, a user event{made}{how}"));
                    return self.follow_user_event(name);
                }
            };
            self.links.push(format!("{subject} waits for {}{how}", scene.command(it)));
            let (queue, number) = (it.command.queue, it.command.number);
            let gathers =
                matches!(it.command.work, Work::Marker | Work::Barrier) && it.wait_list.is_empty();
            match self.in_queue(queue, number, gathers).or_else(|| self.listed(&it.wait_list)) {
                Some(next) => (subject, link) = (scene.title(it), next),
                None => return self.root_of(it),
            }
        }
    }

    fn root_of(&self, it: &Unfinished) -> Root {
        let (scene, number) = (self.scene, it.command.number);
        let starts_anyway = |device| scene.catalog().has_quirk(device, Quirk::StartsWithoutFlush);
        let is_held = |queue: &QueueId| {
            scene.state.queues[queue].flushed <= number
                && !scene.device(Some(*queue)).is_some_and(starts_anyway)
        };
        it.command.queue.filter(is_held).map_or(Root::Running(number), Root::Unflushed)
    }

    fn follow_user_event(&mut self, name: Name) -> Root {
        if self.user_events.contains(&name) {
            return Root::Cycle(name);
        }
        self.user_events.push(name);
        let commands = self.scene.state.commands.values();
        let callbacks = || {
            commands.clone().flat_map(|it| it.callbacks.iter().map(move |callback| (it, callback)))
        };
        let through = |chain: &mut Self, it: &Unfinished, call, verb: &str| {
            let subject =
                format!("the callback that {verb} set it, from {},", chain.scene.call(call));
            chain.follow(subject, (Awaited::Command(it.command.number), String::new()))
        };
        if let Some((it, (call, _))) = callbacks().find(|(_, (_, given))| *given == Some(name)) {
            return through(self, it, call, "is to");
        }
        for (it, (call, _)) in callbacks().take(if self.is_presumed { 0 } else { MAX_CALLBACKS }) {
            let mut trial = Self { is_presumed: true, ..self.clone() };
            if let root @ (Root::Running(_) | Root::Unflushed(_)) =
                through(&mut trial, it, call, "may")
            {
                *self = trial;
                return root;
            }
        }
        Root::Unset(name)
    }
}
