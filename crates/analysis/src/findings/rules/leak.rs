//! Objects that the program still held when it exited. Those that it went on making while it no
//! longer used the earlier ones grow with the run; the others are only untidy.

use super::prelude::*;
use crate::call::words;
use crate::model::{Detail, Name};
use clscope_api::{Returns, Role, Scalar};
use std::collections::BTreeMap;

pub const SPEC: Spec = Spec {
    name: "leak",
    finds: "Objects that were never released",
    needs: Needs::Everything,
    uses_times: false,
    new: boxed::<Leak>,
};

/// How many abandoned objects of one origin make growth. A program may well keep some events.
const GROWTH: u64 = 8;
const GROWTH_OF_EVENTS: u64 = 64;

struct Live {
    name: Name,
    made: Site,
    used_ns: u64,
    bytes: u64,
    /// A kernel's own position, or for an event that of the kernel that it stands for.
    kernel: Option<usize>,
    /// The hash of a program's code.
    code: u64,
}

/// By kind and handle; shared virtual memory has no kind, and goes by its address.
#[derive(Default)]
struct Leak(FxHashMap<(Option<Kind>, u64), Live>);

impl Leak {
    fn made(&mut self, scene: &Scene, event: &Event, kind: Kind, handle: u64) {
        let Some(object) = scene.model.objects.get(kind, handle, u64::MAX) else { return };
        let kernel = match kind {
            Kind::Kernel => object.listed(),
            _ => event.enqueued.and_then(|enqueued| enqueued.op.command.kernel),
        };
        let code = match kind {
            Kind::Program => {
                ["strings", "binaries", "il"].map(|code| event.call.words(code)).concat()
            }
            _ => Vec::new(),
        };
        let (name, made, code) = (object.name, event.site, code.first().copied().unwrap_or(0));
        let live = Live { name, made, used_ns: made.end_ns, bytes: 0, kernel, code };
        self.0.insert((Some(kind), handle), live);
    }

    fn released(&mut self, scene: &Scene, event: &Event) {
        event.objects(|kind, handle| {
            let object = scene.model.objects.get(kind, handle, event.site.start_ns);
            let live = self.0.get(&(Some(kind), handle));
            if object
                .zip(live)
                .is_some_and(|(object, live)| object.references <= 0 && object.name == live.name)
            {
                self.0.remove(&(Some(kind), handle));
            }
        });
    }

    fn used(&mut self, kind: Option<Kind>, handle: u64, now_ns: u64) {
        if let Some(live) = self.0.get_mut(&(kind, handle)) {
            live.used_ns = now_ns;
        }
    }
}

impl Rule for Leak {
    fn wants(&self, function: &Known) -> bool {
        !matches!(function.class, Class::Query | Class::SetArgument | Class::Retain | Class::Wait)
    }

    fn call(&mut self, scene: &Scene, event: &Event) {
        let (call, now_ns) = (event.call, event.site.end_ns);
        let Some(row) = call.known.row.filter(|_| event.succeeded()) else { return };
        match row.class {
            Class::Release => return self.released(scene, event),
            Class::Free | Class::Command(Work::Free) => {
                let one = call.word("svm_pointer").or(call.word("ptr"));
                for &address in one.iter().chain(call.words("svm_pointers")) {
                    // Another thread may have been given the address again since.
                    let is_older = |live: &Live| live.made.end_ns <= event.site.start_ns;
                    if self.0.get(&(None, address)).is_some_and(is_older) {
                        self.0.remove(&(None, address));
                    }
                }
            }
            Class::Allocate => {
                if let Some((region, _)) = scene.model.memory.region(call.raw.result()) {
                    let (name, bytes) = (region.name, call.word("size").unwrap_or(0));
                    let live = Live {
                        name,
                        made: event.site,
                        used_ns: now_ns,
                        bytes,
                        kernel: None,
                        code: 0,
                    };
                    self.0.insert((None, call.raw.result()), live);
                }
            }
            _ => {}
        }
        event.objects(|kind, handle| self.used(Some(kind), handle, now_ns));
        for view in
            event.enqueued.iter().flat_map(|enqueued| enqueued.accesses).map(|access| &access.view)
        {
            self.used((!view.is_pointer).then_some(Kind::Memory), view.handle, now_ns);
        }
        if let Returns::Value(Scalar::Handle(kind)) = row.returns {
            self.made(scene, event, kind, call.raw.result());
        }
        for (position, param) in row.params.iter().enumerate() {
            let kind = match param.role {
                Role::EventOut => Kind::Event,
                Role::Out(Scalar::Handle(kind @ (Kind::Kernel | Kind::Device)), _) => kind,
                _ => continue,
            };
            words(call.raw.value(position))
                .iter()
                .for_each(|&handle| self.made(scene, event, kind, handle));
        }
    }

    fn finish(self: Box<Self>, scene: &Scene) -> Vec<Draft> {
        let mut origins = BTreeMap::<_, Vec<Live>>::new();
        for ((kind, handle), mut live) in self.0 {
            let object = kind.and_then(|kind| scene.model.objects.get(kind, handle, u64::MAX));
            if let Some(Detail::Memory(storage)) = object.map(|object| &object.detail)
                && scene.function(&live.made) != "clCreateSubBuffer"
            {
                live.bytes = storage.bytes.as_deref().copied().unwrap_or(0);
            }
            let kernel =
                live.kernel.filter(|_| kind == Some(Kind::Kernel)).map(|at| scene.kernel(at));
            let origin = (live.name.label, live.made.function, live.made.place, kernel, live.code);
            origins.entry(origin).or_default().push(live);
        }
        let (mut drafts, mut untidy) = (Vec::new(), Vec::new());
        for mut objects in origins.into_values() {
            objects.sort_by_key(|live| live.name);
            let (label, last_ns) =
                (objects[0].name.label, objects[objects.len() - 1].made.start_ns);
            let abandoned =
                objects.iter().filter(|live| live.used_ns <= last_ns).count() as u64 + 1;
            let grows = abandoned >= if label == "event" { GROWTH_OF_EVENTS } else { GROWTH };
            // Some of a set that was made up front may simply have gone unused.
            let grows = grows && abandoned >= objects.len() as u64 * 3 / 4;
            // One call that makes many, such as the parts of a device, is no loop.
            let grows = grows && objects[0].made.start_ns != last_ns;
            let tally = tally(&objects);
            let size =
                if tally.bytes > 0 { format!(" ({})", bytes(tally.bytes)) } else { String::new() };
            let (name, function) = (objects[0].name, scene.function(&tally.first));
            let what = match tally.count {
                1 => format!("{name}{size} from {function} was"),
                many => format!("{name} and {} more from {function}{size} were", count(many - 1)),
            };
            if grows {
                let message = format!(
                    "{what} never released, though the program had finished with {} while it made more",
                    count(abandoned - 1)
                );
                let fix = match label {
                    "event" => {
                        "Release each event when done with it, or pass NULL for an event that is not needed"
                    }
                    _ => "Release each one when done with it, or make one and use it again",
                };
                drafts.push(tally.draft(Severity::Warning, message, fix));
            } else if tally.bytes > 0 {
                drafts.push(tally.draft(Severity::Note, format!("{what} never released"), AT_EXIT));
            } else {
                untidy.extend(objects);
            }
        }
        drafts.extend(others(untidy));
        drafts
    }
}

const AT_EXIT: &str =
    "Release before exit; this matters once the code runs in a longer-lived process";

fn tally(objects: &[Live]) -> Tally {
    let Live { name, made, kernel, .. } = objects[0];
    let mut tally =
        Tally { object: Some(name), kernel, count: objects.len() as u64, ..Tally::at(made) };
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
