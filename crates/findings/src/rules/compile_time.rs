//! Time that goes to compiling: in builds, in asking for their binaries, and at first launches.

mod template;

use super::prelude::*;
use clscope_api::Quirk;
use clscope_model::{Code, Origin};
use std::ops::Range;
use template::Template;

pub const SPEC: Spec = Spec {
    name: "compile-time",
    finds: "Time lost to compiling, wherever the driver does it",
    needs: Needs::Nothing,
    uses_times: false,
    new: on_calls::<CompileTime>,
};

/// Fewer variants of one source or kernel are a choice, not a habit.
const MIN_VARIANTS: u64 = 4;
/// Every program compiles for a moment, and the first build also starts the compiler.
const MIN_TOTAL_NS: u64 = 1_000_000_000;
const MIN_LONE_NS: u64 = 3_000_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Build,
    Query,
    Launch(KernelId),
}

struct Compilation {
    way: Way,
    site: Site,
    times: Range<u64>,
    program: Option<Name>,
}

#[derive(Default)]
struct CompileTime {
    all: Vec<Compilation>,
    /// A program that reads its launches' times may be tuning, and then needs its variants.
    reads_times: bool,
}

/// The time in which any of them went on.
fn total_ns<'a>(all: impl IntoIterator<Item = &'a Compilation>) -> u64 {
    let mut times: Vec<_> = all.into_iter().map(|it| (it.times.start, it.times.end)).collect();
    times.sort_unstable();
    let add = |(ns, until_ns): (u64, u64), (start, end): (u64, u64)| {
        (ns + end.saturating_sub(start.max(until_ns)), until_ns.max(end))
    };
    times.into_iter().fold((0, 0), add).0
}

fn tally(all: &[&Compilation], count: usize, saving_ns: Option<u64>) -> Tally {
    let (object, cost_ns) = (all[0].program, Some(total_ns(all.iter().copied())));
    Tally { object, count: count as u64, saving_ns, cost_ns, ..Tally::at(all[0].site) }
}

impl CompileTime {
    /// One source that was built several times with other numbers in it or in its options.
    fn respecialised(&self, process_view: &ProcessView) -> Vec<Draft> {
        let catalog = process_view.catalog();
        let text = |code: &Code, options: &str| {
            Some(format!("{}\n{options}", process_view.memory.sources.text(code)?))
        };
        let (mut seen, mut families) =
            (rustc_hash::FxHashSet::default(), FxHashMap::<_, Vec<_>>::default());
        let built: rustc_hash::FxHashSet<_> = self.all.iter().filter_map(|it| it.program).collect();
        for program in catalog
            .programs
            .iter()
            .filter(|it| it.origin == Some(Origin::Source) && built.contains(&it.id))
        {
            for (build, code) in program
                .builds
                .iter()
                .filter(|it| it.status.0 == 0)
                .zip(program.code.first().into_iter().cycle())
            {
                let options = build.options.as_deref().unwrap_or_default();
                if let Some(template) =
                    text(code, options).map(|it| Template::of(&it)).filter(|it| seen.insert(*it))
                {
                    families.entry(template.form).or_default().push((
                        program.id,
                        build.start_ns,
                        code,
                        options,
                    ));
                }
            }
        }
        let draft = |variants: Vec<(Name, u64, &Code, &str)>| {
            let [first, second, ..] = variants[..] else { return None };
            let is_own =
                |it: &&Compilation| variants.iter().any(|variant| Some(variant.0) == it.program);
            let all: Vec<_> = self.all.iter().filter(is_own).collect();
            let saving_ns = total_ns(all.iter().copied().filter(|it| it.times.start >= second.1));
            let mut tally =
                tally(&all, variants.len(), Some(saving_ns).filter(|_| !self.reads_times));
            tally.kernel =
                catalog.kernels.iter().position(|it| it.program == Some(first.0)).map(KernelId);
            let kernel = tally.kernel.map(|it| format!(" (kernel {})", process_view.title(it)));
            let message = format!(
                "the source of {}{} was compiled {} times with different constants, such as in `{}`, which took {}",
                first.0,
                kernel.unwrap_or_default(),
                count(tally.count),
                template::difference(&text(first.2, first.3)?, &text(second.2, second.3)?)?,
                duration(tally.cost_ns?)
            );
            let (severity, fix) = match (process_view.weigh(saving_ns)?, self.reads_times) {
                (_, true) => (
                    Severity::Note,
                    "If the program is tuning, store the result. If not, pass the constants as arguments",
                ),
                (severity, false) => (
                    severity,
                    "Pass the values that change as arguments of the kernel, and build it once",
                ),
            };
            Some(tally.draft(severity, message, fix))
        };
        families
            .into_values()
            .filter(|it| it.len() as u64 >= MIN_VARIANTS)
            .filter_map(draft)
            .collect()
    }

    /// One kernel that the driver compiled at several launches.
    fn relaunched(&self, process_view: &ProcessView) -> Vec<Draft> {
        let mut by_kernel = FxHashMap::<_, Vec<_>>::default();
        for it in &self.all {
            if let Way::Launch(kernel) = it.way {
                by_kernel.entry(kernel).or_default().push(it);
            }
        }
        let draft = |(kernel, all): (KernelId, Vec<&Compilation>)| {
            let saving_ns = total_ns(all[1..].iter().copied());
            let tally = Tally { kernel: Some(kernel), ..tally(&all, all.len(), Some(saving_ns)) };
            let message = format!(
                "the driver compiled kernel {} at {} launches, once for each work-group size, which took {}",
                process_view.title(kernel),
                count(tally.count),
                duration(tally.cost_ns?)
            );
            Some(tally.draft(
                process_view.weigh(saving_ns)?,
                message,
                "Launch it with one local size, where its code allows that",
            ))
        };
        by_kernel
            .into_iter()
            .filter(|it| it.1.len() as u64 >= MIN_VARIANTS)
            .filter_map(draft)
            .collect()
    }

    /// A run that is mostly compiling, apart from the time that other findings explain.
    fn mostly(&self, process_view: &ProcessView, explained_ns: u64) -> Option<Draft> {
        let (all, ns) = (Vec::from_iter(&self.all), total_ns(&self.all));
        let is_lone =
            self.all.iter().all(|it| it.program == self.all[0].program && it.way != Way::Query);
        let least_ns = if is_lone { MIN_LONE_NS } else { MIN_TOTAL_NS };
        (ns.saturating_sub(explained_ns) >= least_ns.max(process_view.wall_ns / 2)).then_some(())?;
        let those = |way: fn(Way) -> bool| self.all.iter().filter(move |it| way(it.way));
        let builds = those(|it| it == Way::Build).count();
        let ways = [
            (
                total_ns(those(|it| it == Way::Build)),
                format!("in {}", counted(builds as u64, "build", "builds")),
            ),
            (total_ns(those(|it| it == Way::Query)), "in clGetProgramInfo, for binaries".into()),
            (total_ns(those(|it| matches!(it, Way::Launch(_)))), "at first launches".into()),
        ];
        let ways = ways
            .iter()
            .filter(|it| it.0 > ns / 20)
            .map(|(ns, way)| format!("{} {way}", duration(*ns)));
        let percent = (ns as f64 * 100.0 / process_view.wall_ns.max(ns) as f64).round();
        let message = format!(
            "compiling took {}, {percent}% of the run: {}",
            duration(ns),
            Vec::from_iter(ways).join(", ")
        );
        let catalog = process_view.catalog();
        let mut used = catalog.queues.iter().filter_map(|it| process_view.device(it.device_index));
        let has_cache = used.any(|it| catalog.has_quirk(it, Quirk::CachesBuilds));
        let (severity, fix) = match those(|it| it == Way::Query).next() {
            Some(_) => (
                Severity::Note,
                "The program asks for its binaries. Check that it stores them, and loads them in the next run",
            ),
            None if has_cache => (
                Severity::Note,
                "This driver caches its builds, so run the program again. If that is as slow, store CL_PROGRAM_BINARIES and load them with clCreateProgramWithBinary",
            ),
            None => (
                Severity::Warning,
                "Store each program's CL_PROGRAM_BINARIES, and load them in the next run with clCreateProgramWithBinary",
            ),
        };
        Some(
            Tally { object: None, ..tally(&all, builds.max(1), None) }
                .draft(severity, message, fix),
        )
    }
}

impl Rule for CompileTime {
    fn wants(&self, function: &Known) -> bool {
        function.class == Class::Build
            || matches!(function.id(), Some(Id::clGetProgramInfo | Id::clGetEventProfilingInfo))
    }

    fn call(&mut self, process_view: &ProcessView, event: &Event) {
        let (call, site) = (event.call, event.site);
        self.reads_times |= call.id() == Some(Id::clGetEventProfilingInfo);
        if call.compiles() {
            let way = if call.asks_for_binaries() { Way::Query } else { Way::Build };
            let program = process_view
                .model
                .program_of(call)
                .map(|it| process_view.catalog().programs[it].id);
            self.all.push(Compilation { way, site, times: site.start_ns..site.end_ns, program });
        }
    }

    fn schedule(&mut self, lookup: &Lookup, schedule: &Schedule) {
        for op in schedule.ops {
            if let Some((times, kernel)) =
                op.times().filter(|it| it.compile_ns > 0).zip(op.command.kernel)
            {
                let program = lookup.catalog().kernels[kernel].program;
                self.all.push(Compilation {
                    way: Way::Launch(kernel),
                    site: op.call,
                    times: times.compiling(),
                    program,
                });
            }
        }
    }

    fn finish(mut self: Box<Self>, process_view: &ProcessView) -> Vec<Draft> {
        self.all.sort_by_key(|it| it.times.start);
        let mut drafts = self.respecialised(process_view);
        drafts.extend(self.relaunched(process_view));
        let explained_ns = drafts.iter().filter_map(|it| it.tally.saving_ns).sum();
        drafts.extend(self.mostly(process_view, explained_ns));
        drafts
    }
}
