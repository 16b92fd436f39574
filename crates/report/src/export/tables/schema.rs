//! Every table and column, stated once: its name, type, meaning and value.
//!
//! Released names stay for good. The manual's list is generated from this one.

use super::{Cell, Column, Store, Table, Type};
use crate::calls::value;
use clscope_analysis::rows::{CallRow, CommandRow, ProcessRow, Row, TraceRow};
use clscope_analysis::summary::ProcessEnd;
use clscope_model::{Direction, Name, Origin, Status};
use std::io;

pub fn tables() -> impl Iterator<Item = &'static Table> {
    of_process::TABLES.iter().chain(of_trace::TABLES)
}

/// The types of columns, as types, so that a value of another type does not compile.
enum Integer {}
enum Boolean {}
enum Text {}

trait Fits<'a, T> {
    fn cell(self) -> Cell<'a>;
}

macro_rules! fits {
    ($($from:ty => $type:ty, |$value:ident| $cell:expr;)*) => {$(
        impl<'a> Fits<'a, $type> for $from {
            fn cell(self) -> Cell<'a> {
                let $value = self;
                $cell
            }
        }
    )*};
}

fits! {
    u64 => Integer, |number| number.try_into().map_or(Cell::Null, Cell::Integer);
    u32 => Integer, |number| Cell::Integer(number.into());
    i32 => Integer, |number| Cell::Integer(number.into());
    bool => Boolean, |flag| Cell::Boolean(flag);
    &'a str => Text, |text| Cell::Text(text.into());
    &'a String => Text, |text| Cell::Text(text.into());
    String => Text, |text| Cell::Text(text.into());
    Name => Text, |name| Cell::Name(name);
    Status => Text, |status| Cell::Text(status.word());
}

impl<'a, T, V: Fits<'a, T>> Fits<'a, T> for Option<V> {
    fn cell(self) -> Cell<'a> {
        self.map_or(Cell::Null, V::cell)
    }
}

/// A module with `TABLES`, and `append`, which gives a store the row that its pattern matches.
macro_rules! tables {
    (mod $module:ident for $input:ty;
     $($pattern:pat => $table:ident $about:literal {
        $($column:ident: $type:ident = $value:expr, $meaning:literal;)*
     })*) => {
        pub mod $module {
            use super::*;

            pub const TABLES: &[Table] = &[$(Table {
                name: stringify!($table),
                about: $about,
                columns: &[$(
                    Column { name: stringify!($column), r#type: Type::$type, about: $meaning }
                ),*],
            }),*];

            #[allow(non_camel_case_types)]
            enum Position { $($table),* }

            /// `first` is the position of this module's first table among all.
            pub fn append(store: &mut impl Store, first: usize, input: &$input) -> io::Result<()> {
                match *input {$(
                    $pattern => store.append(
                        first + Position::$table as usize,
                        &[$(Fits::<$type>::cell($value)),*],
                    ),
                )*}
            }
        }
    };
}

tables! {
    mod of_process for (&ProcessRow, &Row, &str);

    (p, Row::Process, _) => processes "A process that called OpenCL. After `exec` it has another row." {
        process: Integer = p.number, "Its number in this export, from 1";
        pid: Integer = p.summary.pid, "Its id on its host";
        parent_pid: Integer = p.summary.parent, "Its parent's id";
        host: Text = &p.summary.host, "The host's name";
        rank: Integer = p.summary.rank, "Its rank in an MPI or Slurm job";
        command: Text = p.summary.command.join(" "), "Its command line";
        start_ns: Integer = p.summary.start_ns, "When it started";
        end_ns: Integer = p.summary.end_ns, "When it was last known to live";
        ending: Text = ending(p).0, "`exited`, `killed`, `replaced`, `vanished` or `running`";
        exit_status: Integer = ending(p).1, "As a shell reports it, where the launcher saw it";
        epoch_offset_ns: Integer = p.epoch_offset_ns,
            "Added to any of its times, gives the time since the Unix epoch";
    }

    (p, &Row::Thread { tid, name }, _) => threads "A thread that called OpenCL or set a marker." {
        process: Integer = p.number, "Its process";
        tid: Integer = tid, "Its id on its host";
        name: Text = Some(name).filter(|name| !name.is_empty()), "Its name at its first call";
    }

    (p, &Row::Device(d), _) => devices "A device or sub-device that a process knew of." {
        process: Integer = p.number, "The process";
        device: Text = d.id, "Its name in that process, such as `device#1`";
        name: Text = d.name.as_ref(), "The driver's name for it";
        vendor: Text = d.vendor.as_ref(), "Its vendor";
        device_type: Text = d.r#type, "Its type, as `clscope devices` gives it";
        driver_version: Text = d.driver_version.as_ref(), "The driver's version";
        parent: Text = d.parent, "The `device` that it is a part of";
        compute_units: Integer = d.compute_units, "Its compute units";
        global_memory_bytes: Integer = d.global_memory_bytes, "Its global memory";
    }

    (p, &Row::Queue(q), _) => queues "A command queue." {
        process: Integer = p.number, "Its process";
        queue: Text = q.id, "Its name in that process, such as `queue#1`";
        device: Text = q.device, "Its device";
        context: Text = q.context, "Its context";
        out_of_order: Boolean = q.out_of_order, "Whether it may reorder commands";
        profiling: Boolean = q.profiling, "Whether the program itself asked for profiling";
    }

    (p, &Row::Program(g), _) => programs "An OpenCL program." {
        process: Integer = p.number, "Its process";
        program: Text = g.id, "Its name in that process, such as `program#1`";
        origin: Text = g.origin.map(Origin::word), "`source`, `binary`, `il`, `built_in` or `linked`";
        code_file: Text = g.code.first().map(|code| format!("blobs/{}", code.blob)),
            "The file in the trace with its source, IL or first binary, named by its hash";
        code_bytes: Integer = g.code.first().map(|code| code.bytes), "That file's size";
    }

    (p, &Row::Build { program, build: b }, _) => builds "A build, compilation or link of a program." {
        process: Integer = p.number, "Its process";
        program: Text = program, "The program";
        name: Text = &b.function, "The OpenCL function";
        options: Text = b.options.as_ref(), "Its options";
        status: Text = b.status, "`CL_SUCCESS`, or the error";
        duration_ns: Integer = b.total_ns, "How long the call took";
        log: Text = b.logs.iter().map(|log| log.text.clone()).reduce(|all, log| all + "\n" + &log),
            "The compiler's messages, for all devices";
    }

    (p, &Row::Call(c), arguments) => calls "A call of an OpenCL function." {
        call: Integer = c.number, "Its number in this export, from 1";
        process: Integer = p.number, "Its process";
        rank: Integer = p.summary.rank, "That process's rank";
        pid: Integer = p.summary.pid, "That process's id";
        tid: Integer = c.tid, "Its thread";
        name: Text = c.name, "The function";
        start_ns: Integer = c.start_ns, "When it began";
        end_ns: Integer = c.end_ns, "When it returned, if it did";
        duration_ns: Integer = c.end_ns.map(|ns| ns.saturating_sub(c.start_ns)), "How long it took";
        status: Text = c.status, "`CL_SUCCESS`, or the error";
        failed: Boolean = c.failed, "Whether it failed, with a status or by returning null";
        result: Text = result(c), "What it returned beside its status, such as `buffer#3`";
        args: Text = arguments, "A JSON object of its arguments, as in `clscope calls --json`";
        stack: Integer = c.stack, "Its stack, under `run --stacks`";
    }

    (p, &Row::Command(c), _) => commands "What a call put on a queue. Only a `timed` one has times." {
        call: Integer = c.call, "The call that enqueued it";
        process: Integer = p.number, "Its process";
        rank: Integer = p.summary.rank, "That process's rank";
        name: Text = c.name(), "The kernel that it launches, or else the OpenCL function";
        kind: Text = c.kind,
            "`kernel`, `read`, `write`, `copy`, `fill`, `map`, `unmap`, `migrate`, `marker`, \
             `barrier`, `free`, `native_kernel`, `command_buffer` or `other`";
        kernel: Text = c.kernel.map(|kernel| &kernel.name), "The kernel that it launches";
        program: Text = c.kernel.and_then(|kernel| kernel.program), "That kernel's program";
        queue: Text = c.queue, "Its queue";
        device: Text = c.device.and_then(|device| device.id), "That queue's device";
        state: Text = c.outcome.word(),
            "`timed`, `failed`, `unfinished`, `not_sampled`, `not_timeable` or `no_true_times`";
        error: Text = c.outcome.error(), "Why it failed";
        queued_ns: Integer = c.outcome.times().map(|t| t.queued_ns), "When the driver queued it";
        submit_ns: Integer = c.outcome.times().map(|t| t.submit_ns), "When it went to the device";
        start_ns: Integer = c.outcome.times().map(|t| t.start_ns), "When it began to run";
        end_ns: Integer = c.outcome.times().map(|t| t.end_ns), "When it ended";
        duration_ns: Integer = c.outcome.duration_ns(), "How long it ran";
        direction: Text = c.direction.map(Direction::word),
            "`host_to_device`, `device_to_host` or `device_to_device`";
        bytes: Integer = c.bytes, "How much it moves, fills or maps";
        global_x: Integer = global(c, 0), "A launch's global size";
        global_y: Integer = global(c, 1), "The same, in a second dimension";
        global_z: Integer = global(c, 2), "The same, in a third";
        local_x: Integer = local(c, 0), "A launch's work-group size, unless the driver chose it";
        local_y: Integer = local(c, 1), "The same, in a second dimension";
        local_z: Integer = local(c, 2), "The same, in a third";
        stack: Integer = c.stack, "Its call's stack, under `run --stacks`";
    }

    (p, &Row::Dependency { waiting, awaited }, _) => dependencies
        "An entry of a wait list, or an event given to `clWaitForEvents`." {
        process: Integer = p.number, "Its process";
        call: Integer = waiting.call, "The call that waits, or whose command does";
        awaited_call: Integer = awaited.call, "The call that created the event";
    }

    (p, &Row::Memory { time_ns, bytes, objects }, _) => memory
        "A change in the device memory that a process holds." {
        process: Integer = p.number, "The process";
        time_ns: Integer = time_ns, "When it changed";
        bytes: Integer = bytes, "The bytes held from then on";
        objects: Integer = objects, "The allocations that make them up";
    }

    (p, &Row::Range(r), _) => ranges "A span of time that the program named with markers." {
        process: Integer = p.number, "Its process";
        tid: Integer = r.tid, "The thread that began it";
        name: Text = r.name, "Its name";
        start_ns: Integer = r.start_ns, "When it began";
        end_ns: Integer = r.ended.then_some(r.end_ns), "When it ended, if it did";
        duration_ns: Integer = r.ended.then(|| r.end_ns.saturating_sub(r.start_ns)),
            "How long it lasted";
        depth: Integer = r.depth, "For a pushed range, how many others it is inside";
    }

    (p, &Row::Mark { name, tid, time_ns }, _) => marks "An instant that the program named." {
        process: Integer = p.number, "Its process";
        tid: Integer = tid, "Its thread";
        name: Text = name, "Its name";
        time_ns: Integer = time_ns, "When it was";
    }

    (p, &Row::Frame { stack, depth, frame: f, is_site }, _) => stacks
        "A frame of a call stack, under `run --stacks`." {
        process: Integer = p.number, "Its process";
        stack: Integer = stack, "The stack's number in that process";
        depth: Integer = depth, "0 for the innermost frame";
        is_site: Boolean = is_site, "Whether it is the user's own frame, and not a binding's";
        function_name: Text = f.function.as_ref(), "Its function";
        file: Text = f.file.as_ref(), "Its source file";
        line: Integer = f.line, "Its line";
        module: Text = f.module.as_ref(), "Its executable or library; null for Python";
        address: Integer = f.address, "Its address in that module, where it has no line";
    }
}

tables! {
    mod of_trace for TraceRow;

    TraceRow::Kernel(k) => kernels "A kernel's launches in all processes, as in `clscope report`." {
        name: Text = &k.name, "The kernel";
        program: Text = k.program, "Its program";
        options: Text = k.options.as_ref(), "That program's build options";
        count: Integer = k.count, "Its launches";
        timed: Integer = k.timed, "Those that were timed";
        total_ns: Integer = k.total_ns, "Their time";
        estimated: Boolean = k.estimated, "Whether that is an estimate for all, under `--sample`";
        min_ns: Integer = k.min_ns, "The shortest";
        median_ns: Integer = k.median_ns, "The median";
        p95_ns: Integer = k.p95_ns, "The 95th percentile";
        max_ns: Integer = k.max_ns, "The longest";
    }

    TraceRow::Problem(p) => problems "A reason why the trace is incomplete. A complete trace has none." {
        kind: Text = p.kind.word(),
            "`running`, `killed`, `vanished`, `stopped`, `damaged` or `not_attached`";
        pid: Integer = p.pid, "The process concerned";
        message: Text = &p.message, "What happened";
    }
}

fn ending(process: &ProcessRow) -> (&'static str, Option<i32>) {
    match process.summary.ending {
        ProcessEnd::Running => ("running", None),
        ProcessEnd::Exited { status } => ("exited", status),
        ProcessEnd::Killed { signal } => ("killed", signal.checked_add(128)),
        ProcessEnd::Replaced => ("replaced", None),
        ProcessEnd::Vanished => ("vanished", None),
    }
}

fn result(call: &CallRow) -> Option<String> {
    match value(call.result.as_ref()?) {
        serde_json::Value::Null => None,
        serde_json::Value::String(text) => Some(text),
        other => Some(other.to_string()),
    }
}

fn global(command: &CommandRow, dimension: usize) -> Option<u64> {
    command.shape?.global().get(dimension).copied()
}

fn local(command: &CommandRow, dimension: usize) -> Option<u64> {
    command.shape?.local()?.get(dimension).copied()
}
