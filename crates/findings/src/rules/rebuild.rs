//! A build is a repeat if its code, headers, options and devices are those of an earlier one.

use super::prelude::*;
use clscope_api::Param;
use clscope_model::Code;
use std::collections::VecDeque;

pub const SPEC: Spec = Spec {
    name: "rebuild",
    finds: "The same program built again and again",
    needs: Needs::Nothing,
    uses_times: false,
    new: on_calls::<Rebuild>,
};

#[derive(Clone, PartialEq, Eq, Hash)]
struct Recipe {
    function: usize,
    code: Vec<Code>,
    options: Option<String>,
    devices: Vec<Name>,
}

#[derive(Default)]
struct Rebuild {
    /// The first program that was built by each recipe.
    built: FxHashMap<Recipe, Name>,
    /// Programs whose constants may differ from those of another with the same code.
    specialised: rustc_hash::FxHashSet<ProgramId>,

    repeats: Tallies<Recipe, Name>,
    unpriced: VecDeque<(Site, Recipe)>,
}

impl Rebuild {
    fn build(&mut self, process_view: &ProcessView, event: &Event) -> Option<()> {
        let (call, model, catalog) = (event.call, process_view.model, process_view.catalog());
        let index: ProgramId = model.listed_arg(call, Param::program)?;
        let program = &catalog.programs[index];
        if program.code.is_empty() || self.specialised.contains(&index) {
            return None;
        }
        let mut code = program.code.clone();
        for &header in call.words(Param::input_headers) {
            code.extend_from_slice(
                &catalog.programs[model.objects.listed::<ProgramId>(header, NOW)?].code,
            );
        }
        let devices = match call.words(Param::device_list) {
            [] => catalog.contexts[program.context?].devices.clone(),
            list => list
                .iter()
                .filter_map(|&device| model.objects.name(Kind::Device, device, NOW))
                .collect(),
        };
        let options = program.builds.last()?.options.clone();
        let recipe = Recipe { function: event.site.function, code, options, devices };
        let Some(&original) = self.built.get(&recipe) else {
            self.built.insert(recipe, program.id);
            return None;
        };
        let first = || (Tally::on(program.id, event.site), original);
        self.repeats.count_with(recipe.clone(), first).0.add_cost(event.site.duration_ns());
        self.unpriced.push_back((event.site, recipe));
        Some(())
    }
}

impl Rule for Rebuild {
    fn wants(&self, function: &Known) -> bool {
        function.class == Class::Build
            || function.params().iter().any(|param| param.name == Param::spec_id)
    }

    fn call_outside(&mut self, process_view: &ProcessView, event: &Event) {
        let counted = (std::mem::take(&mut self.repeats), std::mem::take(&mut self.unpriced));
        self.call(process_view, event);
        (self.repeats, self.unpriced) = counted;
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let (call, model) = (event.call, process_view.model);
        match call.known.class {
            _ if !event.succeeded() => {}
            Class::Build => _ = self.build(process_view, event),
            _ => self.specialised.extend(model.listed_arg::<ProgramId>(call, Param::program)),
        }
    }

    /// While a device is at work, a build may well cost nothing.
    fn schedule(&mut self, _: &Lookup, schedule: &Schedule) {
        let due = self.unpriced.partition_point(|(build, _)| build.start_ns <= schedule.until_ns);
        if due == 0 {
            return;
        }
        let busy = schedule.busy_times();
        for (build, recipe) in self.unpriced.drain(..due) {
            let later = busy[busy.partition_point(|busy| busy.end <= build.start_ns)..].iter();
            let beside = later.take_while(|busy| busy.start < build.end_ns);
            let hidden = beside.map(|busy| {
                busy.end.min(build.end_ns).saturating_sub(busy.start.max(build.start_ns))
            });
            if let Some(tally) = self.repeats.get_mut(&recipe) {
                tally.add_saving(build.duration_ns().saturating_sub(hidden.sum()));
            }
        }
    }

    fn finish(self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        let mut kernels = FxHashMap::default();
        for (index, kernel) in process_view.catalog().kernels.iter().enumerate() {
            kernels.entry(kernel.program).or_insert(KernelId(index));
        }
        self.repeats.drafts(|_, mut tally, original| {
            tally.kernel = kernels.get(&Some(original)).copied();
            let kernel =
                tally.kernel.map(|kernel| format!(" (kernel {})", process_view.title(kernel)));
            let message = format!(
                "the code of {original}{} was built {} with the same options for the same devices",
                kernel.unwrap_or_default(),
                counted(tally.count, "more time", "more times")
            );
            let fix = "Build it once, and keep the program and its context";
            let at_least = process_view.weigh(tally.cost_ns?).map(|_| Severity::Note);
            Some(tally.draft(process_view.weigh(tally.saving_ns?).or(at_least)?, message, fix))
        })
    }
}
