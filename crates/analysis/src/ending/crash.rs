//! What was running when a process died of a signal or lost its GPU context, and the likely cause.

use super::hang::{AFTER_FORK, forked_from};
use super::outstanding::{Awaited, Loss, Unfinished};
use super::scene::Scene;
use super::{Failure, FailureKind, STALL_NS, signal_name};
use crate::CallRef;
use crate::body::Body;
use crate::parameters::Takes;
use clscope_api::{Class, Quirk, Work, work_items};
use clscope_model::units::{bytes, counted};
use clscope_model::{Argument, Device, KernelId, QueueId, Shape};
use rustc_hash::FxHashSet;

/// Linux gives a thread 8 MiB of stack, and Intel's driver gives its workers that much.
const STACK_BYTES: u64 = 8 << 20;
/// How many launches are listed, and how many are searched for a cause.
const MAX_LISTED: usize = 8;
const MAX_SEARCHED: usize = 256;

const SANITIZE: &str = "Run `clscope sanitize` on the program. It checks each launch from a copy of its inputs, and names the line";
const DEBUG: &str = "Run the program under a debugger, or build it with -fsanitize=address";

struct Cause {
    what: String,
    fix: String,
}

fn cause(scene: &Scene, it: &Unfinished) -> Option<Cause> {
    cause_of(scene, it.command.kernel?, &it.command.shape, &it.arguments, it.command.queue)
}

fn cause_of(
    scene: &Scene,
    id: KernelId,
    shape: &Shape,
    arguments: &[Argument],
    queue: Option<QueueId>,
) -> Option<Cause> {
    let source = scene.source(id)?;
    let body = Body::of(&source, &scene.catalog().kernels[id].name)?;
    let items = shape.global().first().copied().unwrap_or(0);
    for ((name, takes), argument) in scene.parameters(id, arguments.len()).iter().zip(arguments) {
        let Some((element, size)) = body.indexed_by_global_id(name) else { continue };
        let (object, available) = match argument {
            Argument::Object(object, _) => (object, scene.state.buffer_bytes.get(object)),
            Argument::Null => return Some(null(name)),
            Argument::Bytes(value)
                if *takes == Takes::Memory && value.iter().all(|&byte| byte == 0) =>
            {
                return Some(null(name));
            }
            _ => continue,
        };
        if let Some(&available) = available.filter(|&&it| it < items.saturating_mul(size)) {
            let (needed, has) = (bytes(items.saturating_mul(size)), bytes(available));
            return Some(Cause {
                what: format!(
                    "each work-item takes one {element} of `{name}`, and the global size {items} × {size} bytes is {needed}, which exceeds the {has} of {object}"
                ),
                fix: format!(
                    "Launch at most {} work-items, or make {object} larger",
                    available / size
                ),
            });
        }
    }
    let device = scene.device(queue).filter(|device| device.is_cpu())?;
    let told =
        scene.catalog().limits_on(id, scene.catalog().queues[queue?].device_index?).private_bytes;
    let told = told.filter(|_| !scene.catalog().has_quirk(device, Quirk::FakePrivateBytes));
    let private = body.private_array_bytes().max(told.unwrap_or(0));
    // A CPU keeps one copy for each work-item only of what lives across a barrier.
    let group = shape.local().filter(|_| body.has_barrier()).map_or(1, work_items);
    let whole = private.saturating_mul(group);
    (whole >= STACK_BYTES / 2).then(|| Cause {
        what: format!(
            "{} of private memory × a work-group of {} is {}, too much for the stack of the driver's thread",
            bytes(private),
            counted(group, "work-item", "work-items"),
            bytes(whole)
        ),
        fix: match STACK_BYTES / 8 / private {
            0 => "Move the private arrays to a buffer".into(),
            most => format!("Use smaller work-groups, of at most {most} work-items, or move the private arrays to a buffer"),
        },
    })
}

fn null(name: &str) -> Cause {
    Cause {
        what: format!("it uses `{name}`, which is NULL"),
        fix: format!("Give `{name}` a buffer"),
    }
}

/// `lead` says what happened, and is continued with the launches.
fn blame(
    scene: &Scene,
    kind: FailureKind,
    lead: String,
    suspects: &[&Unfinished],
) -> Option<Failure> {
    let mut seen = FxHashSet::default();
    let distinct: Vec<_> =
        suspects.iter().filter(|it| seen.insert((it.command.kernel, it.command.shape))).collect();
    let found = distinct.iter().take(MAX_SEARCHED).find_map(|&&it| Some((it, cause(scene, it)?)));
    let first = found.as_ref().map_or(*suspects.first()?, |found| found.0);
    let is_alone = distinct.iter().all(|it| it.command.kernel == first.command.kernel);
    let title = scene.title(first);
    let (subject, fix) = match &found {
        Some((_, Cause { what, fix })) => {
            (format!("{title}. The likely cause: {what}"), fix.as_str())
        }
        None if is_alone => (title, SANITIZE),
        None => {
            (format!("one of {} launches, of which {title} is the first", suspects.len()), SANITIZE)
        }
    };
    let mut detail: Vec<_> = match found {
        Some(_) => vec![scene.launch(first)],
        None => distinct.iter().take(MAX_LISTED).map(|it| scene.launch(it)).collect(),
    };
    detail.extend(
        (found.is_none() && distinct.len() > MAX_LISTED)
            .then(|| format!("and {} more", distinct.len() - MAX_LISTED)),
    );
    let kernel = first.command.kernel.filter(|_| is_alone || found.is_some());
    let kernel = kernel.map(|kernel| scene.catalog().kernels[kernel].name.clone());
    Some(Failure {
        detail,
        kernel,
        ..scene.failure(kind, Some(&first.call), format!("{lead} {subject}"), fix)
    })
}

pub fn lost_context(scene: &Scene) -> Option<Failure> {
    let Loss { call, status, suspects } = scene.state.loss.as_ref()?;
    let on_gpu =
        suspects.iter().filter(|it| scene.device(it.command.queue).is_some_and(Device::is_gpu));
    let lead = format!(
        "{} failed with {status}, which usually means that an illegal access has destroyed the GPU's context. That happened in",
        scene.cite(call).function
    );
    let mut failure = blame(scene, FailureKind::LostContext, lead, &Vec::from_iter(on_gpu))?;
    failure.detail.push(format!("the first call to fail was {}", scene.call(call)));
    Some(failure)
}

pub fn by_signal(scene: &Scene, signal: i32) -> Failure {
    let (state, died) = (scene.state, format!("the program died of {}", signal_name(signal)));
    let in_flight = state
        .blocked
        .iter()
        .map(|it| format!("thread {} was in {}", it.call.tid, scene.call(&it.call)));
    let last = state.threads.values().map(|it| it.last).max_by_key(|it| it.start_ns);
    let recent = state.last_failure.filter(|(call, _)| {
        last.is_some_and(|last| last.start_ns.saturating_sub(call.start_ns) < STALL_NS)
    });
    let recent = recent.map(|(call, status)| {
        format!("shortly before, {} failed with {status}", scene.call(&call))
    });
    let in_any_kernel = in_new_launch(scene, &died).or_else(|| in_kernel(scene, &died));
    let mut failure = in_any_kernel.unwrap_or_else(|| on_host(scene, &died, last));
    failure.detail.extend(in_flight.chain(recent));
    if let Some(pid) = forked_from(scene) {
        failure.message += &format!(
            ". It is a copy of process {pid}, which had started the driver before the fork"
        );
        (failure.fix, failure.kernel) = (AFTER_FORK.into(), None);
    }
    failure
}

/// A CPU's driver can start a kernel before the call that enqueues it returns. Its sizes are then not
/// in the trace, but its arguments are.
fn in_new_launch(scene: &Scene, died: &str) -> Option<Failure> {
    let mut on_cpu =
        scene.state.blocked.iter().filter(|it| scene.device(it.queue).is_some_and(Device::is_cpu));
    on_cpu.find_map(|it| {
        let (kernel, arguments) = it.launch.as_ref()?;
        let Cause { what, fix } = cause_of(scene, *kernel, &Shape::default(), arguments, it.queue)?;
        let message =
            format!("{died} while it ran {}. The likely cause: {what}", scene.kernel(*kernel));
        Some(Failure {
            detail: vec![format!(
                "{}: {}",
                scene.kernel(*kernel),
                scene.arguments(*kernel, arguments)
            )],
            kernel: Some(scene.catalog().kernels[*kernel].name.clone()),
            ..scene.failure(FailureKind::Crash, Some(&it.call), message, fix)
        })
    })
}

/// Only a kernel on a CPU runs in the process.
fn in_kernel(scene: &Scene, died: &str) -> Option<Failure> {
    let (state, is_on_cpu) = (scene.state, |queue| scene.device(queue).is_some_and(Device::is_cpu));
    let may_run = |it: &&Unfinished| {
        let is_held =
            |awaited: &Awaited| matches!(awaited, Awaited::UserEvent(_)) && state.is_open(awaited);
        is_on_cpu(it.command.queue) && !it.wait_list.iter().any(is_held)
    };
    let launches: Vec<_> = state.launches().filter(may_run).collect();
    let mut failure = blame(scene, FailureKind::Crash, format!("{died} while it ran"), &launches)?;
    if failure.fix == SANITIZE && !state.blocked.iter().any(|it| it.blocks) {
        failure.detail.push(
            "no thread was waiting for it, so the fault may also be in the host's code".into(),
        );
    }
    Some(failure)
}

fn on_host(scene: &Scene, died: &str, last: Option<CallRef>) -> Failure {
    let state = scene.state;
    let class = |call: &CallRef| scene.process.functions[call.function].class;
    let transfer = state
        .commands
        .values()
        .find(|it| matches!(it.command.work, Work::Read | Work::Write | Work::Memcpy));
    let sizes = "Check that the host's memory is as large as the transfer, and lives until that has finished";
    let (call, message, fix) = match (
        state.blocked.iter().max_by_key(|it| (!it.blocks, it.call.start_ns)),
        transfer,
    ) {
        (Some(it), _) if !it.blocks || transfer.is_none() => {
            let launch = it.launch.as_ref().map(|(kernel, arguments)| {
                format!(
                    ", launching {} with {}",
                    scene.kernel(*kernel),
                    scene.arguments(*kernel, arguments)
                )
            });
            let fix = match class(&it.call) {
                Class::Command(Work::Kernel) => SANITIZE,
                Class::Command(Work::Read | Work::Write | Work::Memcpy) => sizes,
                Class::Build => {
                    "The driver's compiler crashed. `clscope dump` writes the source, so that you can reduce it and report the bug"
                }
                _ => {
                    "Check the call's handles and pointers with `clscope calls`. If they are right, a kernel may have damaged the heap: run `clscope sanitize`"
                }
            };
            (
                Some(it.call),
                format!(
                    "{died} in {}{}",
                    scene.cite(&it.call).function,
                    launch.unwrap_or_default()
                ),
                fix,
            )
        }
        (_, Some(it)) => {
            (Some(it.call), format!("{died} while {} was unfinished", scene.title(it)), sizes)
        }
        _ => {
            let after = last
                .map_or_else(String::new, |call| format!(", after {}", scene.cite(&call).function));
            let has_run_here = state
                .queues
                .keys()
                .any(|&queue| scene.device(Some(queue)).is_some_and(Device::is_cpu));
            let fix = if has_run_here {
                "Run the program under a debugger. A kernel on a CPU can also damage the host's memory, which `clscope sanitize` finds"
            } else {
                DEBUG
            };
            (last, format!("{died} outside OpenCL{after}"), fix)
        }
    };
    let launched = state.blocked.iter().find_map(|it| it.launch.as_ref());
    Failure {
        kernel: launched.map(|(kernel, _)| scene.catalog().kernels[*kernel].name.clone()),
        ..scene.failure(FailureKind::Crash, call.as_ref(), message, fix)
    }
}
