//! Findings from other analyses: a process's hang or crash, and the faults that `sanitize` found in its
//! launches. Where one is the cause of another, the finding says so.

use crate::checker::Checked;
use crate::{Cited, CriticalPath, Example, Finding, KernelSource, Part, Severity, Step, StepKind};
use clscope_analysis::CitedCall;
use clscope_analysis::ending::{Failure, FailureKind};
use clscope_analysis::sanitize::{self, Fault, FaultKind, Harm, Place};
use clscope_model::Process;
use clscope_model::names::{readable, shortened};
use clscope_trace::ProcessInfo;
use std::collections::BTreeMap;

pub fn add<'a>(
    checked: &mut Checked,
    process: &Process,
    launches: impl Iterator<Item = &'a sanitize::Checked>,
) {
    let Checked { info, found, failures, .. } = checked;
    let is_inside = |it: &&sanitize::Checked| {
        let call = it.call.as_ref().map(|call| call.start_ns..call.start_ns + 1);
        process.window.as_ref().zip(call).is_none_or(|(window, call)| window.meets(call))
    };
    let launches = Vec::from_iter(launches.filter(is_inside));
    // A stray store can change the host's memory under a buffer, and the host is then not to blame.
    let strays = launches.iter().filter(|it| it.faults.iter().any(Fault::is_stray_store));
    for call in strays.filter_map(|it| it.call.as_ref()) {
        found.findings.retain(|it| {
            (it.rule, it.severity, it.first.start_ns)
                != ("host-memory", Severity::Warning, call.start_ns)
        });
    }
    let mut faults = of_launches(info, launches.into_iter());
    // A launch with another thread's arguments shows nothing about its kernel.
    let misused = || {
        found
            .findings
            .iter()
            .filter(|it| it.rule == "shared-kernel" && it.severity == Severity::Error)
    };
    faults.retain(|fault| misused().all(|it| it.kernel != fault.kernel));
    found.findings.append(&mut faults);
    for failure in failures.iter() {
        let finding = of_failure(info, failure, &found.findings);
        if failure.kind == FailureKind::LostContext {
            // One cause is one finding.
            let is_effect = |it: &Finding| {
                it.rule == "failed-call"
                    && it.first.start_ns >= failure.call.start_ns
                    && [
                        "CL_OUT_OF_RESOURCES",
                        "-9999",
                        "CL_EXEC_STATUS",
                        "CL_INVALID_COMMAND_QUEUE",
                        "CL_INVALID_EVENT",
                    ]
                    .iter()
                    .any(|status| it.message.contains(status))
            };
            found.findings.retain(|it| !is_effect(it));
        }
        found.findings.push(finding);
    }
    if let Some((path, hang)) =
        found.critical_path.as_mut().zip(failures.iter().find(|it| it.kind == FailureKind::Hang))
    {
        extend(path, hang, process.window.as_ref().map_or(u64::MAX, |window| window.hull().end));
    }
}

fn finding(
    info: &ProcessInfo,
    rule: &'static str,
    severity: Severity,
    call: &CitedCall,
    message: String,
    fix: &str,
) -> Finding {
    let CitedCall { function, tid, start_ns, end_ns, source } = call.clone();
    let (pid, rank) = (info.pid, info.rank);
    Finding {
        rule,
        severity,
        message,
        fix: fix.into(),
        detail: None,
        count: 1,
        processes: 1,
        saving_ns: None,
        cost_ns: None,
        object: None,
        kernel: None,
        kernel_source: None,
        other_kernel_source: None,
        work_item: None,
        argument: None,
        source_text: None,
        first: Example {
            function,
            pid,
            rank,
            tid,
            start_ns,
            end_ns,
            offset_ns: 0,
            source,
            cited_as: Cited::First,
        },
    }
}

fn of_failure(info: &ProcessInfo, failure: &Failure, others: &[Finding]) -> Finding {
    let rule = if failure.kind == FailureKind::Hang { "hang" } else { "crash" };
    let severity = if failure.is_certain { Severity::Error } else { Severity::Warning };
    let mut finding = Finding {
        detail: Some(failure.detail.join("\n")).filter(|it| !it.is_empty()),
        kernel: failure.kernel.clone(),
        object: failure.object.clone(),
        cost_ns: failure.stalled_ns.map(|[since_ns, end_ns]| end_ns - since_ns),
        ..finding(info, rule, severity, &failure.call, failure.message.clone(), &failure.fix)
    };
    let errors = || others.iter().filter(|it| it.severity == Severity::Error);
    let of_host =
        errors().find(|it| rule == "crash" && ["host-memory", "shared-kernel"].contains(&it.rule));
    let kinds = if rule == "hang" { FaultKind::BarrierDivergence } else { FaultKind::OutOfBounds };
    let of_kernel = errors().find(|it| {
        it.rule == kinds.rule()
            && (rule == "crash" && failure.kernel.is_none() || it.kernel == failure.kernel)
    });
    if let Some(cause) = of_host.or(of_kernel) {
        if !finding.message.contains("The likely cause") {
            finding.message += &format!(". The likely cause: {}", cause.message);
            finding.fix.clone_from(&cause.fix);
        }
        finding.kernel = cause.kernel.clone().filter(|_| of_host.is_none());
        finding.kernel_source.clone_from(&cause.kernel_source);
        finding.source_text.clone_from(&cause.source_text);
    }
    finding
}

fn source(place: &Place) -> KernelSource {
    KernelSource { file: place.file.clone(), line: place.line }
}

fn of_fault(info: &ProcessInfo, launch: &sanitize::Checked, fault: &Fault) -> Finding {
    let severity = match fault.harm {
        Harm::Note => Severity::Note,
        Harm::Warning => Severity::Warning,
        Harm::Error => Severity::Error,
    };
    let unknown = CitedCall { function: "clEnqueueNDRangeKernel".into(), ..CitedCall::default() };
    let message =
        format!("kernel {} {}", shortened(&[readable(&launch.kernel)], 100).concat(), fault.action);
    let lines = fault.places.iter().map(|it| {
        format!("{}:{}: {}", it.file, it.line, launch.text_of(it).unwrap_or_default().trim())
    });
    Finding {
        detail: Some(Vec::from_iter(lines).join("\n")).filter(|it| !it.is_empty()),
        kernel: Some(launch.kernel.clone()),
        object: fault.object.clone(),
        kernel_source: fault.places.first().map(source),
        other_kernel_source: fault.places.get(1).map(source),
        work_item: fault.work_item.clone(),
        argument: fault.argument.clone(),
        source_text: fault.places.first().and_then(|it| launch.files.get(&it.file).cloned()),
        ..finding(
            info,
            fault.kind.rule(),
            severity,
            launch.call.as_ref().unwrap_or(&unknown),
            message,
            &fault.fix,
        )
    }
}

/// A fault that several launches have is one finding, of the first and gravest.
fn of_launches<'a>(
    info: &ProcessInfo,
    launches: impl Iterator<Item = &'a sanitize::Checked>,
) -> Vec<Finding> {
    let mut faults: Vec<_> = launches
        .flat_map(|launch| launch.faults.iter().map(move |fault| (launch, fault)))
        .collect();
    faults.sort_by_key(|(launch, fault)| (std::cmp::Reverse(fault.harm), launch.number));
    let mut findings = BTreeMap::<_, Finding>::new();
    for &(launch, fault) in &faults {
        // One that has a line says more than one that has none.
        let is_better = |&(other_launch, other): &(&sanitize::Checked, &Fault)| {
            (&other_launch.kernel, other.kind, &other.argument)
                == (&launch.kernel, fault.kind, &fault.argument)
                && !other.places.is_empty()
        };
        if !(fault.places.is_empty() && faults.iter().any(is_better)) {
            let entry =
                findings.entry((&launch.kernel, fault.kind, &fault.places, &fault.argument));
            entry
                .and_modify(|finding| finding.count += 1)
                .or_insert_with(|| of_fault(info, launch, fault));
        }
    }
    findings.into_values().collect()
}

/// The path ends with the last record, and a hang goes on after it.
fn extend(path: &mut CriticalPath, hang: &Failure, limit_ns: u64) {
    let Some(end_ns) =
        hang.stalled_ns.map(|[_, ns]| ns.min(limit_ns)).filter(|&ns| ns > path.end_ns)
    else {
        return;
    };
    let (kind, name) = match &hang.kernel {
        Some(kernel) => (StepKind::Kernel, kernel.clone()),
        None => (StepKind::Call, hang.call.function.clone()),
    };
    let start_ns = std::mem::replace(&mut path.end_ns, end_ns);
    let known = path
        .parts
        .iter()
        .position(|it| (it.kind, &it.name) == (kind, &name))
        .map(|at| path.parts.remove(at));
    let (count, total_ns) = known.map_or((0, 0), |it| (it.count, it.total_ns));
    path.parts.push(Part {
        kind,
        name: name.clone(),
        count: count + 1,
        total_ns: total_ns + end_ns - start_ns,
    });
    path.parts.sort_by_key(|part| std::cmp::Reverse(part.total_ns));
    path.steps.push(Step { kind, name, start_ns, end_ns });
}
