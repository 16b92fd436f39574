//! Interprets a launch in Oclgrind, or as many of its groups as there is time for.

mod groups;
pub mod log;

use crate::report::{Event, Report, Space, Use};
use crate::subject::Subject;
use crate::verdict::{self, Judge};
use crate::work::Work;
use clscope_analysis::explain::Source;
use clscope_analysis::parameters::depends_on_groups;
use clscope_analysis::sanitize::{Engine, Fault, FaultKind, Harm, Pass, Place};
use clscope_api::work_items;
use clscope_model::units::bytes;
use clscope_replay::{Error, Group, Job, Layout, Replayer, Rewrite, Setup, Trial, Variant};
use clscope_trace::capture::Memory;
use clscope_trace::folder;
use groups::Groups;
use std::path::Path;
use std::time::Instant;

/// Looking for races takes about 64 bytes for each byte of the launch's memory.
const MAX_RACE_BYTES: u64 = 24 << 20;
const MAX_BYTES: u64 = 1 << 30;
/// A buffer that is written in part is filled by an interpreted kernel.
const MAX_PARTIAL_BYTES: u64 = 1 << 20;
const MAX_MESSAGES: u64 = 20_000;
const MAX_LOG_BYTES: u64 = 64 << 20;
/// The size of a group, at most, where the program left it to the driver.
const GROUP_ITEMS: u64 = 64;
/// Inlining leaves calls of `llvm.experimental.noalias.scope.decl`, which Oclgrind does not have.
const NO_INLINING: &str = "#define always_inline\n#define __always_inline__\n";
const FULL_FENCES: &str =
    "#define barrier(flags) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)\n";

/// What one run looks for, and how.
#[derive(Clone)]
struct Plan {
    races: bool,
    uninitialized: bool,
    full_fences: bool,
    standard: Option<String>,
    layout: Layout,
}

#[derive(Default)]
struct Run {
    reports: Vec<Report>,
    /// How many groups the largest launch that ended had.
    count: u64,
    error: Option<Error>,
}

struct Interpreter<'a> {
    work: &'a Work<'a>,
    library: &'a Path,
    local: Vec<u64>,
    /// `None` if the launch can only run whole.
    groups: Option<Groups>,
}

pub fn check(work: &Work, library: &Path, subject: &mut Subject) -> (Pass, Vec<Fault>) {
    let mut pass = Pass { engine: Engine::Oclgrind, share: 0.0, limits: Vec::new() };
    let (launch, size) = (subject.launch(), subject.capture.bytes());
    if subject.sources.contains(&None) {
        pass.limits.push(
            "its source is not known; run the program once with its own cache of binaries cleared"
                .into(),
        );
    } else if size > MAX_BYTES {
        pass.limits.push(format!("its memory is over {}", bytes(MAX_BYTES)));
    } else if !launch.caveats.is_empty() || holds_pointers(subject) {
        pass.limits.push(
            launch
                .caveats
                .first()
                .cloned()
                .unwrap_or("it follows pointers in shared memory, which Oclgrind lacks".into()),
        );
    }
    if !pass.limits.is_empty() {
        return (pass, Vec::new());
    }
    let chosen = || {
        let width = (1..=GROUP_ITEMS)
            .rev()
            .find(|&width| launch.global[0].is_multiple_of(width))
            .unwrap_or(1);
        [width, 1, 1][..launch.global.len()].to_vec()
    };
    let local = launch.local.clone().unwrap_or_else(chosen);
    let groups = Groups::of(launch.offset.as_deref(), &launch.global, &local);
    let faults = Interpreter { work, library, local, groups }.check(subject, &mut pass);
    (pass, faults)
}

fn holds_pointers(subject: &Subject) -> bool {
    (0..subject.launch().regions.len()).any(|region| subject.arguments_in(region).next().is_none())
}

fn first_plan(subject: &Subject, pass: &mut Pass) -> Plan {
    let (regions, mut layout) =
        (&subject.launch().regions, Layout { leaves_unwritten: true, ..subject.layout() });
    for (region, unwritten) in layout.unwritten.iter_mut().enumerate() {
        let size = regions[region].size;
        let is_partial = !unwritten.is_empty() && !unwritten.contains(&(0..size));
        unwritten.retain(|_| !is_partial || size <= MAX_PARTIAL_BYTES);
        if !is_partial || unwritten.is_empty() {
            layout.access[region] = subject.access(region);
        }
    }
    // Oclgrind takes what a kernel reads from an image as uninitialised.
    let has_images = (0..subject.launch().arguments.len())
        .any(|index| crate::images::channel_type(subject, index).is_some())
        || regions.iter().any(|region| matches!(region.memory, Memory::Image(_)));
    let races = subject.capture.bytes() <= MAX_RACE_BYTES;
    pass.limits.extend(
        has_images.then(|| "uninitialised values were not checked, because it uses images".into()),
    );
    pass.limits.extend((!races).then(|| {
        format!("races were not checked, because its memory is over {}", bytes(MAX_RACE_BYTES))
    }));
    layout.leaves_unwritten = !has_images;
    Plan { races, uninitialized: !has_images, full_fences: false, standard: None, layout }
}

impl Run {
    /// Why the engine itself failed, if it did.
    fn failure(&self) -> Option<String> {
        let logged = self.reports.iter().find_map(|it| {
            if let Event::Failure(why) = &it.event { Some(why.clone()) } else { None }
        });
        logged.or_else(|| match &self.error {
            Some(error @ (Error::Crashed(_) | Error::Driver(_))) => Some(error.to_string()),
            _ => None,
        })
    }
}

impl Interpreter<'_> {
    fn total(&self) -> u64 {
        self.groups.as_ref().map_or(1, Groups::total)
    }

    fn check(&self, subject: &mut Subject, pass: &mut Pass) -> Vec<Fault> {
        let mut plan = first_plan(subject, pass);
        let mut run = self.run(subject, &plan, None);
        if matches!(run.error, Some(Error::Build { .. })) {
            // Other compilers take the features of later versions without being asked.
            plan.standard = Some("-cl-std=CL2.0".into());
            let second = self.run(subject, &plan, None);
            run = if matches!(second.error, Some(Error::Build { .. })) { run } else { second };
        }
        if run.failure().is_some() && plan.uninitialized {
            (plan.uninitialized, plan.layout.leaves_unwritten) = (false, false);
            pass.limits.push(
                "uninitialised values were not checked, because Oclgrind failed in that check"
                    .into(),
            );
            run = self.run(subject, &plan, None);
        }
        pass.share = run.count as f64 / self.total() as f64;
        if let Some(failure) = run.failure() {
            // What it says after it has failed in one work-item cannot be trusted.
            run.reports.retain(|it| matches!(it.event, Event::Image { .. }));
            pass.share = 0.0;
            pass.limits = vec![format!("Oclgrind failed: {failure}")];
        } else if let Some(error) =
            run.error.as_ref().filter(|it| run.count == 0 || !matches!(it, Error::OutOfTime))
        {
            pass.limits = vec![match error {
                Error::Build { log } => {
                    let first = log
                        .lines()
                        .find_map(|line| line.split_once("error: "))
                        .map_or(&**log, |it| it.1);
                    format!("Oclgrind's compiler rejects it: {first}")
                }
                Error::OutOfTime => {
                    "no work-group ended within its share of the --time-budget".into()
                }
                error => error.to_string(),
            }];
        }
        let mut faults = self.judge(subject, &run.reports);
        self.find_fences(subject, &plan, &run, &mut faults);
        self.find_unwritten(subject, &plan, &run, &mut faults);
        faults
    }

    fn judge(&self, subject: &Subject, reports: &[Report]) -> Vec<Fault> {
        let source = Source::of(&subject.sources, None);
        let locate = |file: &str, position| {
            source.of_position(file, position).map(|(file, line)| Place { file, line })
        };
        let mut faults = Judge { subject, local: groups::three(&self.local, 1), locate: &locate }
            .faults(reports);
        if subject.launch().local.is_none() && subject.may(depends_on_groups) {
            for fault in &mut faults {
                fault.harm = fault.harm.min(Harm::Warning);
                fault.action += &format!(
                    ". That is with work-groups of {}, and the program leaves their size to the driver",
                    work_items(&self.local)
                );
            }
        }
        faults
    }

    /// The faults of the same groups under another plan. `None` if that is not known.
    fn rerun(&self, subject: &mut Subject, plan: &Plan, first: &Run) -> Option<Vec<Fault>> {
        let run = self.run(subject, plan, Some(first.count.max(1)));
        (run.error.is_none() && run.failure().is_none()).then(|| self.judge(subject, &run.reports))
    }

    /// A race that goes when every barrier has both fences comes from a barrier with the wrong flag.
    fn find_fences(&self, subject: &mut Subject, plan: &Plan, run: &Run, faults: &mut [Fault]) {
        let has_barrier = subject.sources.iter().flatten().any(|text| text.contains("barrier"));
        if !has_barrier || faults.iter().all(|it| it.kind != FaultKind::KernelRace) {
            return;
        }
        let fenced = Plan { full_fences: true, uninitialized: false, ..plan.clone() };
        let Some(left) = self.rerun(subject, &fenced, run) else { return };
        for fault in faults.iter_mut().filter(|it| it.kind == FaultKind::KernelRace) {
            if left.iter().all(|it| (it.kind, &it.argument) != (fault.kind, &fault.argument)) {
                fault.harm = fault.harm.min(Harm::Warning);
                fault.action +=
                    ". A barrier is between them, but its flags do not cover that memory";
                fault.fix =
                    "Give that barrier both CLK_LOCAL_MEM_FENCE and CLK_GLOBAL_MEM_FENCE".into();
            }
        }
    }

    /// An uninitialised value that goes when a buffer is written came from that buffer.
    fn find_unwritten(&self, subject: &mut Subject, plan: &Plan, run: &Run, faults: &mut [Fault]) {
        let is_open =
            |it: &Fault| it.kind == FaultKind::UninitializedValue && it.argument.is_none();
        for region in
            (0..plan.layout.unwritten.len()).filter(|&it| !plan.layout.unwritten[it].is_empty())
        {
            let mut written = Plan { races: false, ..plan.clone() };
            written.layout.unwritten[region].clear();
            let Some(left) =
                faults.iter().any(is_open).then(|| self.rerun(subject, &written, run)).flatten()
            else {
                return;
            };
            for fault in faults.iter_mut().filter(|it| is_open(it)) {
                if left.iter().all(|it| (it.kind, &it.places) != (fault.kind, &fault.places)) {
                    subject
                        .arguments_in(region)
                        .take(1)
                        .for_each(|index| verdict::blame_unwritten(subject, index, fault));
                }
            }
        }
    }

    fn replayer(&self, subject: &Subject, plan: &Plan, log: &Path) -> Result<Replayer, Error> {
        let settings = [
            ("DATA_RACES", u64::from(plan.races)),
            ("UNINITIALIZED", plan.uninitialized.into()),
            ("MAX_ERRORS", MAX_MESSAGES),
            ("NUM_THREADS", 1),
            ("MAX_WGSIZE", work_items(&self.local).max(1024)),
            ("LOCAL_MEM_SIZE", 64 << 20),
            ("GLOBAL_MEM_SIZE", 2 * MAX_BYTES - 1),
            ("CONSTANT_MEM_SIZE", MAX_BYTES),
            ("QUICK", 0),
            ("INTERACTIVE", 0),
        ];
        let settings = settings
            .map(|(name, value)| (format!("OCLGRIND_{name}").into(), value.to_string().into()));
        let environment =
            settings.into_iter().chain([("OCLGRIND_LOG".into(), log.into())]).collect();
        let job = Job { driver: Some(self.library.into()), ..Job::default() };
        Ok(self.work.replayer(
            Subject::recalled(&subject.capture.path)?,
            Setup { job, environment, ..self.work.setup.clone() },
        ))
    }

    /// Runs `count` groups. Without one, it runs more and more for as long as there is time and no fault.
    fn run(&self, subject: &mut Subject, plan: &Plan, count: Option<u64>) -> Run {
        let mut run = Run::default();
        run.error = self.try_run(subject, plan, count, &mut run).err();
        run
    }

    fn try_run(
        &self,
        subject: &mut Subject,
        plan: &Plan,
        fixed: Option<u64>,
        run: &mut Run,
    ) -> Result<(), Error> {
        let scratch = self.work.scratch()?;
        let path = scratch.path().join("log");
        let mut replayer = self.replayer(subject, plan, &path)?;
        let prelude = self.groups.as_ref().map(Groups::prelude).unwrap_or_default()
            + NO_INLINING
            + if plan.full_fences { FULL_FENCES } else { "" };
        // Optimising would remove some faults, and mix up the lines of others.
        let variant = Variant::rewritten(
            Rewrite { prelude, standard: plan.standard.clone() },
            "-cl-opt-disable",
            Group::Of(self.local.clone()),
        );
        let (mut count, mut read, mut last) = (fixed.unwrap_or(2).min(self.total()), 0, (0, 0));
        loop {
            let global = self.groups.as_ref().map(|groups| groups.global(count));
            let launched = replayer.try_launch(&Trial {
                variant: variant.clone(),
                layout: plan.layout.clone(),
                global,
                ..Trial::default()
            });
            let text = folder::read_start(&path, MAX_LOG_BYTES).unwrap_or_default();
            let mut reports = log::parse(
                &String::from_utf8_lossy(text.get(read..).unwrap_or_default()),
                subject.capture.kernel(),
            );
            for (groups, access) in self
                .groups
                .iter()
                .flat_map(std::iter::repeat)
                .zip(reports.iter_mut().flat_map(|it| &mut it.accesses))
            {
                access.group_id = access.group_id.and_then(|id| groups.id(id[0], count));
            }
            // Moving an uninitialised value to local memory is no use of it.
            reports.retain(|it| it.event != Event::Uninitialized(Use::Store(Space::Local)));
            run.reports.append(&mut reports);
            let ns = launched?.ns;
            if subject.names.is_empty() {
                let parameters = replayer.build(&variant)?.limits.parameters.unwrap_or_default();
                subject.names = parameters.into_iter().map(|it| it.name).collect();
            }
            (read, run.count) = (text.len(), count);
            let is_full = run.reports.len() as u64 >= MAX_MESSAGES / 2;
            let next = self
                .next_count(last, (count, ns))
                .filter(|_| fixed.is_none() && !is_full && run.failure().is_none());
            let Some(next) = next else { return Ok(()) };
            (last, count) = ((count, ns), next);
        }
    }

    /// How many groups fit in the time that is left, given the counts and times of the last two launches.
    fn next_count(&self, before: (u64, u64), (count, ns): (u64, u64)) -> Option<u64> {
        let left_ns =
            self.work.share_end.saturating_duration_since(Instant::now()).as_nanos() as u64;
        // A launch has a fixed cost too.
        let each_ns = (ns.saturating_sub(before.1) / (count - before.0)).max(ns / count / 8).max(1);
        let fitting = count + left_ns.checked_sub(ns)? / each_ns;
        let groups = self.groups.as_ref()?;
        Some(groups.at_most(fitting.min(count * 32)))
            .filter(|&next| next >= 2 * count || next > count && next == groups.total())
    }
}
