//! Shared and unified memory, and objects other than buffers. One is made again if one that the same
//! function made from the same arguments was released before.

use super::MIN_REPEATS;
use crate::rules::prelude::*;
use clscope_api::{Param, Role};
use clscope_trace::read::Value;
use std::hash::{Hash, Hasher};

/// So many repeats are worth a note even if the calls are quick, since a binding adds its own work.
const MANY: u64 = 100;
/// A longer free or release has waited for the device.
const MAX_RELEASE_NS: u64 = 200_000;

/// The function, and a hash of its arguments.
type Recipe = (usize, u64);

struct Live {
    recipe: Recipe,
    /// Its tally, if it is a repeat. Allocations of all sizes share one.
    repeat: Option<Recipe>,
    /// When it was made, until its first launch.
    made_ns: Option<u64>,
}

#[derive(Default)]
pub struct Objects {
    /// By kind and handle. Shared memory has no kind, and goes by its address.
    live: FxHashMap<(Option<Kind>, u64), Live>,
    spare: FxHashMap<Recipe, u64>,
    /// With the time from the creation of each kernel to its first launch.
    repeats: Tallies<Recipe, u64>,
}

fn recipe(event: &Event, kernel: Option<KernelId>) -> Recipe {
    let mut hasher = rustc_hash::FxHasher::default();
    kernel.hash(&mut hasher);
    for (position, param) in event.call.known.params().iter().enumerate() {
        match event.call.raw.value(position) {
            _ if param.name == Param::host_ptr || matches!(param.role, Role::Out(..)) => {}
            Value::Word(word) => word.hash(&mut hasher),
            other => clscope_model::call::words(other).hash(&mut hasher),
        }
    }
    (event.site.function, hasher.finish())
}

impl Objects {
    fn made(&mut self, event: &Event, key: (Option<Kind>, u64), first: Tally) {
        let recipe = recipe(event, first.kernel);
        let is_repeat =
            self.spare.get_mut(&recipe).filter(|it| **it > 0).map(|it| *it -= 1).is_some();
        let repeat = is_repeat.then_some((recipe.0, key.0.map_or(0, |_| recipe.1)));
        self.live.insert(key, Live { recipe, repeat, made_ns: Some(event.site.start_ns) });
        if let Some(repeat) = repeat {
            let (tally, _) = self.repeats.count_with(repeat, || (first, 0));
            tally.add_cost(event.site.duration_ns());
            tally.bytes = tally.bytes.max(first.bytes);
        }
    }

    fn released(&mut self, event: &Event, key: (Option<Kind>, u64)) {
        let Some(Live { recipe, repeat, .. }) = self.live.remove(&key) else { return };
        *self.spare.entry(recipe).or_default() += 1;
        if let Some(tally) = repeat.and_then(|it| self.repeats.get_mut(&it)) {
            tally.add_cost(event.site.duration_ns().min(MAX_RELEASE_NS));
        }
    }

    fn launched(&mut self, event: &Event) -> Option<()> {
        let live = self.live.get_mut(&(Some(Kind::Kernel), event.call.word(Param::kernel)?))?;
        let made_ns = live.made_ns.take()?;
        *self.repeats.more_mut(&live.repeat?)? += event.site.start_ns.saturating_sub(made_ns);
        Some(())
    }

    pub fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let (call, model) = (event.call, process_view.model);
        match call.known.class {
            _ if !event.succeeded() => {}
            Class::Command(Work::Kernel) if !self.repeats.is_empty() => _ = self.launched(event),
            Class::Allocate => {
                if let Some((region, _)) = model.memory.region(call.raw.result()) {
                    let first = Tally { bytes: region.bytes, ..Tally::on(region.name, event.site) };
                    self.made(event, (None, call.raw.result()), first);
                }
            }
            Class::Free | Class::Command(Work::Free) => {
                call.freed().for_each(|it| self.released(event, (None, it)))
            }
            // An event serves once, and `rebuild` sees to programs.
            Class::Create => call.each_made(|kind, handle| {
                let object = model.objects.get(kind, handle, NOW);
                if let Some(object) =
                    object.filter(|_| !matches!(kind, Kind::Event | Kind::Program))
                {
                    let first =
                        Tally { kernel: object.listed(), ..Tally::on(object.name, event.site) };
                    self.made(event, (Some(kind), handle), first);
                }
            }),
            Class::Release => call.each_given(|kind, handle| {
                if model
                    .objects
                    .get(kind, handle, event.site.start_ns)
                    .is_some_and(|it| it.references == 0)
                {
                    self.released(event, (Some(kind), handle));
                }
            }),
            _ => {}
        }
    }

    pub fn drafts(self, process_view: &ProcessView) -> Vec<Draft> {
        self.repeats.drafts(|_, mut tally, unlaunched_ns| {
            tally.saving_ns = tally
                .cost_ns
                .filter(|_| tally.kernel.is_none() && tally.bytes < super::PAGED_BYTES);
            // Not all of the time before a launch goes to making the kernel.
            let weight = process_view.weigh(tally.cost_ns?.max(unlaunched_ns / 4));
            let severity = weight
                .or((tally.count >= MANY).then_some(Severity::Note))
                .filter(|_| tally.count >= MIN_REPEATS)?;
            let (times, function) = (count(tally.count + 1), process_view.function(&tally.first));
            let made = |what| format!("{function} created {what} {times} times, each time after the previous one was released");
            let message = match (tally.kernel, tally.bytes) {
                (Some(kernel), _) => made(format!("kernel {}", process_view.title(kernel))),
                (None, 0) => made(format!("the same {}", tally.object?.label)),
                (None, most) => format!(
                    "{} allocations of up to {} by {function} each came after an allocation of the same size was freed",
                    count(tally.count),
                    bytes(most)
                ),
            };
            Some(tally.draft(severity, message, "Create it once and reuse it, or keep a pool"))
        })
    }
}
