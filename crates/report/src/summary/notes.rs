//! The sentences that say what the figures leave out.

use crate::units::{count, counted, duration, plain};
use clscope_analysis::summary::{Problem, Summary};
use clscope_api::Work;
use clscope_model::Window;

pub fn problem(problem: &Problem) -> String {
    format!("Incomplete: {}", problem.message)
}

/// Says which part of the run a report is of.
pub fn window(window: &Window) -> String {
    let parts = [
        window.from_ns.map(|ns| format!("from {}", duration(ns))),
        window.to_ns.map(|ns| format!("up to {}", duration(ns))),
        window.range.as_ref().map(|name| format!("inside the range {}", plain(name, 60))),
    ];
    format!(
        "This covers only the part of the run {}",
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    )
}

/// Why there are no kernels to show, if there are none.
pub fn no_kernels(summary: &Summary) -> String {
    let is_launch = |name: &str| ["clEnqueueNDRangeKernel", "clEnqueueTask"].contains(&name);
    let failure = |test: &dyn Fn(&str) -> bool| {
        let error = summary.errors.iter().find(|it| test(&it.name))?;
        Some(format!("{} failed with {}", error.name, error.status?))
    };
    if let Some(failure) = failure(&is_launch) {
        format!("No kernel ran, because {failure}")
    } else if summary.window.is_some() {
        "No kernel was launched in this part of the run".into()
    } else if summary.scope.narrowed {
        "No kernel launch was recorded. The recording was limited by its options, so some may have run".into()
    } else if let Some(failure) =
        failure(&|name| name.ends_with("Program") || name == "clCreateKernel")
    {
        format!("The program launched no kernel, and {failure}")
    } else if summary.processes.iter().all(|it| it.catalog.queues.is_empty()) {
        "The program launched no kernel, and created no command queue. It may have chosen not to use OpenCL".into()
    } else {
        "The program launched no kernel".into()
    }
}

/// What was lost or cut short.
pub fn incompleteness(summary: &Summary) -> Vec<String> {
    let mut notes: Vec<_> = summary.problems.iter().take(2).map(problem).collect();
    notes.extend(summary.calls_in_flight.iter().map(|call| {
        let (objects, elapsed) = (call.objects.join(", "), duration(call.elapsed_ns));
        let at = super::sites::at(&call.site);
        format!("In flight: {}({objects}){at} on thread {}, for {elapsed}", call.name, call.tid)
    }));
    notes.extend(summary.unfinished_commands.iter().map(|commands| {
        let what = commands
            .kernel
            .as_ref()
            .map_or(commands.name.clone(), |kernel| format!("kernel {kernel}"));
        format!("Unfinished when the recording ended: {} × {what}", count(commands.count))
    }));
    notes.extend(summary.problems.iter().skip(2).map(problem));
    notes
}

/// Why some figures are unknown or estimated.
pub fn caveats(summary: &Summary) -> Vec<String> {
    let commands = |number| counted(number, "command", "commands");
    let outcomes = &summary.commands;
    let scope = &summary.scope;
    let unmatched = scope.settings.iter().filter(|setting| setting.matched == Some(false));
    let mut notes: Vec<_> = unmatched
        .map(|setting| format!("--{} {} matched nothing", setting.option, setting.value))
        .collect();
    notes.splice(..0, summary.window.as_ref().map(window));
    if scope.narrowed {
        notes.push("Only part of the run was recorded, and the figures cover that part".into());
    }
    if scope.settings.iter().any(|setting| setting.option == "capture") {
        let note = "Each captured launch waited for the device, and that time shows as the program's own code";
        notes.push(note.into());
    }
    let changes = scope
        .settings
        .iter()
        .filter(|setting| setting.changes_program && setting.matched != Some(false));
    let changes: Vec<_> =
        changes.map(|setting| format!("--{} {}", setting.option, setting.value)).collect();
    if !changes.is_empty() {
        notes.push(format!("The program ran with {}", changes.join(" ")));
    }
    if outcomes.no_true_times > 0 {
        let batches = summary.other_commands.iter().find(|row| row.work == Work::Batch);
        let why = match batches {
            Some(batches) if batches.totals.count >= outcomes.no_true_times => {
                "drivers give no valid timestamps for command buffers"
            }
            _ if outcomes.has_batch_times => {
                "the driver gave every command of a batch the batch's own start and end. On clvk, set \
                 CLVK_QUEUE_PROFILING_USE_TIMESTAMP_QUERIES=1"
            }
            _ => "the driver's timestamps are missing or fake",
        };
        notes.push(format!("The times of {} are unknown: {why}", commands(outcomes.no_true_times)));
    }
    if outcomes.not_timeable > 0 {
        notes.push(format!(
            "{} could not be timed, for lack of an event or of a queue with profiling",
            commands(outcomes.not_timeable)
        ));
    }
    if outcomes.not_sampled > 0 {
        let launches = counted(outcomes.not_sampled, "launch was", "launches were");
        notes.push(format!(
            "{launches} counted but not timed; totals with ± are estimates, at 95% confidence"
        ));
    }
    if !summary.untraced_functions.is_empty() {
        notes.push(format!(
            "Calls of these extension functions are not recorded: {}",
            summary.untraced_functions.join(", ")
        ));
    }
    notes.extend(summary.host_profile.iter().flat_map(|it| it.lacks.iter().cloned()));
    notes.extend(super::sites::caveats(summary));
    notes.extend(crate::resources::caveats(summary));
    notes
}
