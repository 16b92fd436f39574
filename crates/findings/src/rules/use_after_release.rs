//! An object is released once the program holds no reference, though the driver may keep it alive
//! for longer and so hide the fault.

use super::prelude::*;
use crate::memory::{KernelObject, View};
use clscope_api::{Meaning, Param, Scalar, meaning};
use clscope_model::call::{Given, SetArgument, handle};

pub const SPEC: Spec = Spec {
    name: "use-after-release",
    finds: "An object used after its last release, or released too often",
    needs: Needs::Beginning,
    uses_times: false,
    new: on_calls::<UseAfterRelease>,
};

#[derive(Default)]
struct UseAfterRelease {
    /// By handle: the object, and when its last release returned.
    released: FxHashMap<(Kind, u64), (Name, u64)>,
    /// Objects that the driver lends to the program, in a callback or as the answer to a query.
    borrowed: FxHashMap<(Kind, u64), Name>,
    faults: Tallies<(Caller, &'static str), Kind>,
    /// Uses of released programs. A link that has yet to return may have given the handle to its callback.
    suspects: Vec<(u64, Site, Name)>,
}

const MAX_SUSPECTS: usize = 1024;

impl UseAfterRelease {
    fn report(&mut self, site: Site, kind: Kind, name: Name, kernel: Option<KernelId>) {
        let first = || (Tally { kernel, ..Tally::on(name, site) }, kind);
        self.faults.count_with((site.caller(), name.label), first);
    }

    fn lend(&mut self, process_view: &ProcessView, kind: Kind, handle: u64) {
        if let Some(name) = process_view.model.objects.name(kind, handle, NOW) {
            self.borrowed.insert((kind, handle), name);
        }
    }

    fn check(&mut self, process_view: &ProcessView, event: &Event, kind: Kind, handle: u64) {
        let (key, start_ns) = ((kind, handle), event.site.start_ns);
        let Some(&(name, released_ns)) = self.released.get(&key) else { return };
        let Some(object) = process_view.model.objects.get(kind, handle, start_ns) else { return };
        let is_fault = match event.call.known.class {
            Class::Release if object.references < 0 || !event.succeeded() => true,
            _ => self.borrowed.get(&key) != Some(&name),
        };
        if is_fault && object.name == name && released_ns <= start_ns {
            match kind == Kind::Program && self.suspects.len() < MAX_SUSPECTS {
                true => self.suspects.push((handle, event.site, name)),
                false => self.report(event.site, kind, name, object.listed()),
            }
        }
    }

    /// A kernel holds no reference to its arguments.
    fn check_argument(
        &mut self,
        event: &Event,
        view: &View,
        kernel: impl FnOnce() -> Option<KernelId>,
    ) {
        if view.released_ns.get().is_some_and(|ns| ns <= event.site.start_ns)
            && self.borrowed.get(&(Kind::Memory, view.handle)) != Some(&view.name)
        {
            self.report(event.site, Kind::Memory, view.name, kernel());
        }
    }
}

impl Rule for UseAfterRelease {
    fn wants(&self, _: &Known) -> bool {
        true
    }

    fn call_outside(&mut self, process_view: &ProcessView, event: &Event) {
        let faults = (std::mem::take(&mut self.faults), std::mem::take(&mut self.suspects));
        self.call(process_view, event);
        (self.faults, self.suspects) = faults;
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let call = event.call;
        if !self.released.is_empty() {
            event.call.each_given(|kind, handle| self.check(process_view, event, kind, handle));
        }
        let launched = || process_view.model.listed_arg(call, Param::kernel);
        match call.known.class {
            Class::Release if event.succeeded() => event.call.each_given(|kind, handle| {
                // A device can be borrowed in too many ways, and an inherited object's count is not known.
                if let Some(object) =
                    process_view.model.objects.get(kind, handle, event.site.start_ns)
                    && object.references == 0
                    && object.is_own()
                    && kind != Kind::Device
                {
                    self.released.insert((kind, handle), (object.name, event.site.end_ns));
                }
            }),
            Class::SetArgument if !self.released.is_empty() => {
                if let Some(SetArgument { value: Given::Bytes(bytes), .. }) = call.kernel_argument()
                    && let Some(view) =
                        handle(bytes).and_then(|handle| process_view.memory.view(handle))
                {
                    self.check_argument(event, view, launched);
                }
            }
            Class::Command(Work::Kernel) => {
                // The launch may have failed or crashed for it, and so be no command.
                for view in
                    process_view.memory.kernel_of(call).into_iter().flat_map(KernelObject::views)
                {
                    self.check_argument(event, view, launched);
                }
            }
            Class::Query => {
                if let Some(Meaning::One(Scalar::Handle(kind))) = call.question().map(meaning)
                    && let Some(handle) = call.answer().and_then(handle)
                {
                    self.lend(process_view, kind, handle);
                }
            }
            Class::Other | Class::Build if call.word(Param::pfn_notify).is_some_and(|f| f != 0) => {
                event.call.each_given(|kind, handle| self.lend(process_view, kind, handle));
                event.call.each_made(|kind, made| {
                    self.suspects.retain(|(handle, site, _)| {
                        *handle != made || site.start_ns < event.site.start_ns
                    });
                    self.lend(process_view, kind, made);
                });
            }
            _ => {}
        }
    }

    fn finish(mut self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        for (_, site, name) in std::mem::take(&mut self.suspects) {
            self.report(site, Kind::Program, name, None);
        }
        self.faults.drafts(|_, tally, kind| {
            let (name, call) = (tally.object_name(), process_view.function(&tally.first));
            let (message, fix) = match process_view.functions[tally.first.function].class {
                Class::Release => (
                    format!("{call} released {name} once more than it was created and retained"),
                    "Remove this release, or retain the object where it gains a second owner",
                ),
                Class::Command(Work::Kernel) if kind == Kind::Memory => (
                    format!("{} was launched with {name} as an argument after its last release", process_view.command(&tally.first, tally.kernel)),
                    "Release it after the last launch is enqueued: a kernel does not retain its arguments",
                ),
                _ => (
                    format!("{call} was given {name} after its last release"),
                    "Release it after its last use, or retain it for as long as it is needed",
                ),
            };
            Some(tally.draft(Severity::Error, message, fix))
        })
    }
}
