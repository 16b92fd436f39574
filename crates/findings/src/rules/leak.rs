//! Objects that the program still held when it ended. Those that it went on making while it no
//! longer used the earlier ones grow with the run; the others are only untidy, and only if it exited.

mod piles;

use super::prelude::*;
use clscope_model::Detail;
use piles::Piles;
use std::collections::BTreeMap;

pub const SPEC: Spec = Spec {
    name: "leak",
    finds: "Objects that were never released, and events that pile up",
    needs: Needs::Everything,
    uses_times: false,
    new: on_calls::<Leak>,
};

/// How many abandoned objects of one origin make growth. A program may well keep some events.
const GROWTH: u64 = 8;
const GROWTH_OF_EVENTS: u64 = 64;

struct Live {
    name: Name,
    made: Site,
    used_ns: u64,
    /// When the host last waited for it or asked about it.
    asked_ns: u64,
    bytes: u64,
    /// A kernel's own position, or for an event that of the kernel that it stands for.
    kernel: Option<KernelId>,
    /// The hash of a program's code.
    code: Option<String>,
}

impl Live {
    fn new(name: Name, made: Site) -> Self {
        Self { name, made, used_ns: made.end_ns, asked_ns: 0, bytes: 0, kernel: None, code: None }
    }
}

/// By kind and handle; shared virtual memory has no kind, and goes by its address.
#[derive(Default)]
struct Leak {
    live: FxHashMap<(Option<Kind>, u64), Live>,
    piles: Piles,
}

impl Leak {
    fn made(&mut self, process_view: &ProcessView, event: &Event, kind: Kind, handle: u64) {
        let Some(object) = process_view.model.objects.get(kind, handle, NOW) else { return };
        let kernel = match kind {
            Kind::Kernel => object.listed(),
            _ => event.enqueued.and_then(|enqueued| enqueued.op.command.kernel),
        };
        let program = object.listed::<ProgramId>();
        let code = program.and_then(|program| {
            Some(process_view.catalog().programs[program].code.first()?.blob.clone())
        });
        let live = Live { kernel, code, ..Live::new(object.name, event.site) };
        if kind == Kind::Event {
            self.piles.add(Tally { kernel, ..Tally::on(live.name, live.made) });
        }
        self.live.insert((Some(kind), handle), live);
    }

    fn released(&mut self, process_view: &ProcessView, event: &Event) {
        event.call.each_given(|kind, handle| {
            let object = process_view.model.objects.get(kind, handle, event.site.start_ns);
            let live = self.live.get(&(Some(kind), handle));
            if object
                .zip(live)
                .is_some_and(|(object, live)| object.references <= 0 && object.name == live.name)
            {
                let live = self.live.remove(&(Some(kind), handle)).filter(|_| kind == Kind::Event);
                live.into_iter()
                    .for_each(|it| self.piles.remove(&it.made, it.used_ns.max(it.asked_ns)));
            }
        });
    }

    fn used(&mut self, kind: Option<Kind>, handle: u64, now_ns: u64) {
        if let Some(live) = self.live.get_mut(&(kind, handle)) {
            live.used_ns = now_ns;
        }
    }
}

impl Rule for Leak {
    fn wants(&self, function: &Known) -> bool {
        !matches!(function.class, Class::Query | Class::SetArgument | Class::Retain)
            || matches!(function.id(), Some(Id::clGetEventInfo | Id::clGetEventProfilingInfo))
    }

    fn call_outside(&mut self, process_view: &ProcessView, event: &Event) {
        self.call(process_view, event);
        event.call.each_made(|kind, handle| _ = self.live.remove(&(Some(kind), handle)));
        if event.call.known.class == Class::Allocate {
            self.live.remove(&(None, event.call.raw.result()));
        }
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let (call, now_ns) = (event.call, event.site.end_ns);
        let Some(row) = call.known.row.filter(|_| event.succeeded()) else { return };
        match row.class {
            Class::Release => return self.released(process_view, event),
            Class::Query | Class::Wait => {
                return call.each_given(|kind, handle| {
                    self.live.entry((Some(kind), handle)).and_modify(|it| it.asked_ns = now_ns);
                });
            }
            Class::Free | Class::Command(Work::Free) => {
                // Another thread may have been given the address again since.
                let gone = call
                    .freed()
                    .filter(|&address| process_view.model.memory.region(address).is_none());
                gone.for_each(|address| _ = self.live.remove(&(None, address)));
            }
            Class::Allocate => {
                if let Some((region, _)) = process_view.model.memory.region(call.raw.result()) {
                    let live = Live { bytes: region.bytes, ..Live::new(region.name, event.site) };
                    self.live.insert((None, call.raw.result()), live);
                }
            }
            _ => {}
        }
        event.call.each_given(|kind, handle| self.used(Some(kind), handle, now_ns));
        for view in
            event.enqueued.iter().flat_map(|enqueued| enqueued.accesses).map(|access| &access.view)
        {
            self.used((!view.is_pointer).then_some(Kind::Memory), view.handle, now_ns);
        }
        call.each_made(|kind, handle| {
            // It belongs to its command buffer, and has no release.
            if kind != Kind::MutableCommand {
                self.made(process_view, event, kind, handle);
            }
        });
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        let mut origins = BTreeMap::<_, Vec<Live>>::new();
        for ((kind, handle), mut live) in self.live {
            let object = kind.and_then(|kind| process_view.model.objects.get(kind, handle, NOW));
            if let Some(Detail::Memory(storage)) = object.map(|object| &object.detail)
                && process_view.functions[live.made.function].id() != Some(Id::clCreateSubBuffer)
            {
                live.bytes = storage.bytes.unwrap_or(0);
            }
            let kernel = live
                .kernel
                .filter(|_| kind == Some(Kind::Kernel))
                .map(|at| process_view.kernel(at));
            let origin = (kind, live.name.label, live.made.caller(), kernel, live.code.take());
            origins.entry(origin).or_default().push(live);
        }
        let (mut drafts, mut untidy) = (Vec::new(), Vec::new());
        for ((kind, ..), mut objects) in origins {
            objects.sort_by_key(|live| live.name);
            match judge(process_view, kind, &objects) {
                Some(draft) => drafts.push(draft),
                None => untidy.extend(objects),
            }
        }
        drafts.extend(others(untidy).filter(|_| process_view.has_exited));
        drafts.extend(self.piles.drafts(process_view));
        drafts
    }
}

/// How many objects of one origin had fallen out of use when the last was made, if that is growth.
fn growth(objects: &[Live], least: u64) -> Option<u64> {
    let (first_ns, last_ns) = (objects.first()?.made.start_ns, objects.last()?.made.start_ns);
    let abandoned = objects.iter().filter(|live| live.used_ns <= last_ns).count() as u64;
    // Some of a set that was made up front may simply have gone unused.
    let least = least.max(objects.len() as u64 * 3 / 4);
    // One call that makes many, such as the parts of a device, is no loop. The last one counts too.
    (first_ns != last_ns && abandoned + 1 >= least).then_some(abandoned)
}

/// The finding of the objects of one origin, if they grow or hold memory.
fn judge(process_view: &ProcessView, kind: Option<Kind>, objects: &[Live]) -> Option<Draft> {
    let (least, fix) = match kind {
        Some(Kind::Event) => (
            GROWTH_OF_EVENTS,
            "Release each event when the program has finished with it, or pass NULL for an event that is not needed",
        ),
        _ => (
            GROWTH,
            "Release each one when the program has finished with it, or create one and reuse it",
        ),
    };
    let tally = tally(objects);
    let size = if tally.bytes > 0 { format!(" ({})", bytes(tally.bytes)) } else { String::new() };
    let (name, function) = (objects[0].name, process_view.function(&tally.first));
    let what = match tally.count {
        1 => format!("{name}{size} from {function} was"),
        many => format!("{name} and {} more from {function}{size} were", count(many - 1)),
    };
    let Some(abandoned) = growth(objects, least).map(count) else {
        let message = format!("{what} never released");
        return (tally.bytes > 0 && process_view.has_exited)
            .then(|| tally.draft(Severity::Note, message, AT_EXIT));
    };
    let never = if process_view.has_exited { "never released" } else { "still held at the end" };
    let message = format!(
        "{what} {never}, though the program had finished with {abandoned} while it created more"
    );
    Some(tally.draft(Severity::Warning, message, fix))
}

const AT_EXIT: &str =
    "Release objects before exit. This matters only if the code will run in a longer-lived process";

fn tally(objects: &[Live]) -> Tally {
    let Live { name, made, kernel, .. } = objects[0];
    let mut tally = Tally { kernel, count: objects.len() as u64, ..Tally::on(name, made) };
    objects.iter().for_each(|live| tally.add_bytes(live.bytes));
    tally
}

/// One note for all that holds no memory of its own.
fn others(mut objects: Vec<Live>) -> Option<Draft> {
    const MAX_NAMED: usize = 6;
    objects.sort_by_key(|live| (live.made.start_ns, live.name));
    let names: Vec<_> = objects.iter().take(MAX_NAMED).map(|live| live.name.to_string()).collect();
    let more = match objects.len().checked_sub(1)? {
        last @ MAX_NAMED.. => format!(" and {} more", count((last + 1 - MAX_NAMED) as u64)),
        _ => String::new(),
    };
    let verb = if objects.len() == 1 { "was" } else { "were" };
    let message = format!("{}{more} {verb} never released", names.join(", "));
    Some(tally(&objects).draft(Severity::Note, message, AT_EXIT))
}
