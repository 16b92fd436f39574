//! Turns an engine's reports into faults: which argument each is about, how grave it is, and what to do.

use crate::images;
use crate::report::{Access, Event, Report, Space, Target, Use};
use crate::subject::Subject;
use clscope_analysis::sanitize::{Fault, FaultKind, Harm, Place};
use clscope_api::cl::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
use clscope_api::source::Lexer;
use clscope_model::units::count;
use std::collections::{BTreeMap, HashSet};

pub const FIX_BOUNDS: &str = "Check the index against the buffer's size. A global size that is rounded up needs a bounds check in the kernel";
pub const FIX_FLAGS: &str = "Create the buffer with CL_MEM_READ_WRITE, or with the flag that fits. The flags say what kernels do, not the host";
pub const FIX_UNWRITTEN: &str = "Write or fill the buffer before the launch, or do not read those bytes. Multiplying by 0 does not remove a NaN";

/// Work-items this close run in step on most GPUs, and some code relies on that.
const WARP: u64 = 32;
/// Of reports with the same lines, only this many are weighed.
const MAX_ALIKE: usize = 256;

pub struct Judge<'a> {
    pub subject: &'a Subject,
    pub local: [u64; 3],
    /// The source's line for one of the engine's.
    pub locate: &'a dyn Fn(&str, u32) -> Option<Place>,
}

/// What an access is to.
#[derive(Default)]
struct Object {
    index: Option<usize>,
    /// A variable of the kernel.
    variable: Option<String>,
    offset: Option<i64>,
}

/// Says that a fault's uninitialised value came from this argument.
pub fn blame_unwritten(subject: &Subject, index: usize, fault: &mut Fault) {
    let action = format!(
        "reads bytes of {} that are uninitialised, since nothing had written them, and {}",
        subject.title(index),
        fault.action
    );
    let new = subject.fault(
        fault.kind,
        fault.harm,
        Some(index),
        action.replace("an uninitialised value", "the value"),
        FIX_UNWRITTEN,
    );
    *fault = Fault {
        places: std::mem::take(&mut fault.places),
        work_item: fault.work_item.take(),
        ..new
    };
}

fn id_text(id: &[u64]) -> String {
    let all = Vec::from_iter(id.iter().map(u64::to_string)).join(", ");
    if id.len() == 1 { all } else { format!("({all})") }
}

impl Judge<'_> {
    pub fn faults(&self, reports: &[Report]) -> Vec<Fault> {
        let has = |wanted: fn(&Event) -> bool| reports.iter().any(|it| wanted(&it.event));
        // After one of these, an engine's idea of what is initialised is wrong.
        let is_spoilt = has(|it| {
            matches!(
                it,
                Event::OutOfBounds { .. }
                    | Event::Race { .. }
                    | Event::Divergence(_)
                    | Event::Other(_)
            )
        });
        let diverges = has(|it| matches!(it, Event::Divergence(_)));
        let is_missed = |it: &&Report| matches!(it.event, Event::OutOfBounds { .. });
        let missed: HashSet<_> = reports
            .iter()
            .filter(is_missed)
            .flat_map(|it| &it.accesses)
            .map(|it| &it.position)
            .collect();
        let (mut faults, mut seen) = (BTreeMap::<_, Fault>::new(), BTreeMap::<_, usize>::new());
        // Of two faults on one line, the store is the one to tell of.
        let (stores, others): (Vec<_>, Vec<_>) =
            reports.iter().partition(|it| it.accesses.iter().all(|it| it.writes));
        for report in stores.into_iter().chain(others) {
            let positions =
                Vec::from_iter(report.accesses.iter().map(|it| (&it.position, it.column)));
            let is_effect = match report.event {
                Event::Uninitialized(_) => is_spoilt,
                Event::Index { .. } => positions.iter().any(|it| missed.contains(it.0)),
                Event::Race { .. } => diverges,
                _ => false,
            };
            let alike = *seen.entry(positions).and_modify(|count| *count += 1).or_default();
            let is_new = alike < MAX_ALIKE
                || matches!(report.event, Event::Race { .. }) && alike.is_multiple_of(16);
            let Some(fault) = (is_new && !is_effect).then(|| self.fault(report)).flatten() else {
                continue;
            };
            let known = faults
                .entry((fault.kind, fault.places.clone(), fault.argument.clone()))
                .or_insert(fault.clone());
            if fault.harm > known.harm {
                *known = fault;
            }
        }
        faults.into_values().collect()
    }

    fn place(&self, access: &Access) -> Option<Place> {
        access.position.as_ref().and_then(|(file, line)| (self.locate)(file, *line))
    }

    fn global_id(&self, access: &Access) -> Option<Vec<u64>> {
        let (launch, local, group) = (self.subject.launch(), access.local_id?, access.group_id?);
        let offset = |at: usize| launch.offset.as_ref().map_or(0, |offset| offset[at]);
        let id = |at: usize| {
            offset(at).wrapping_add(group[at].wrapping_mul(self.local[at])).wrapping_add(local[at])
        };
        Some((0..launch.global.len()).map(id).collect())
    }

    /// `work-item 3`.
    fn who(&self, access: &Access) -> String {
        self.global_id(access)
            .map_or("a work-item".into(), |id| format!("work-item {}", id_text(&id)))
    }

    /// ` on line 5`, or nothing.
    fn on_line(&self, access: &Access) -> String {
        self.place(access).map_or_else(String::new, |place| format!(" on line {}", place.line))
    }

    /// The one of these arguments that the access's line names, or the only one.
    fn among(&self, candidates: impl Iterator<Item = usize>, access: &Access) -> Option<usize> {
        let (all, names) = (Vec::from_iter(candidates), &self.subject.names);
        let known =
            Vec::from_iter(all.iter().filter_map(|&index| Some(names.get(index)?.as_str())));
        let named = self.subject.named_at(
            &known,
            self.place(access).as_ref(),
            access.column,
            access.writes,
        );
        named
            .and_then(|name| names.iter().position(|it| it == name))
            .or(all.first().copied().filter(|_| all.len() == 1))
    }

    fn in_global(&self, target: Target, access: &Access) -> Object {
        let (subject, launch) = (self.subject, self.subject.launch());
        let region_of = |index: &usize| launch.arguments[*index].region();
        let all = (0..launch.arguments.len()).filter(|index| region_of(index).is_some());
        let (index, offset) = match target {
            Target::Numbered(number, offset) => {
                let region = (number as usize).checked_sub(1);
                (self.among(all.filter(|it| region_of(it) == region), access), Some(offset))
            }
            Target::Sized(size, offset) => {
                // The nearest allocation need not be the one that the kernel meant.
                let index = self.among(all, access);
                let fits = index
                    .as_ref()
                    .and_then(region_of)
                    .is_some_and(|region| launch.regions[region].size == size);
                (index, fits.then_some(offset))
            }
            Target::Unknown => (self.among(all, access), None),
        };
        let start = index.and_then(|index| subject.span(index)).map_or(0, |span| span.start as i64);
        Object { index, variable: None, offset: offset.map(|offset| offset.wrapping_sub(start)) }
    }

    fn object(&self, space: Space, target: Target, access: &Access) -> Object {
        if space == Space::Global {
            return self.in_global(target, access);
        }
        let (subject, place) = (self.subject, self.place(access));
        let locals = subject.body().map(|(_, body)| body.local_names()).unwrap_or_default();
        let tokens: Vec<_> = place
            .as_ref()
            .and_then(|it| subject.text(it))
            .into_iter()
            .flat_map(Lexer::new)
            .collect();
        let indexed = tokens
            .windows(2)
            .filter(|pair| pair[0].text != "]" && pair[1].text == "[")
            .map(|pair| pair[0].text);
        let others =
            Vec::from_iter(indexed.filter(|name| {
                !locals.contains(name) && subject.names.iter().all(|it| it != name)
            }));
        let named = |names: &[&str]| {
            subject.named_at(names, place.as_ref(), access.column, access.writes).map(String::from)
        };
        let variable = if space == Space::Local {
            named(&locals).or_else(|| named(&others))
        } else {
            named(&others)
        };
        let offset = if let Target::Numbered(_, offset) = target { Some(offset) } else { None };
        Object {
            index: subject.names.iter().position(|it| Some(it) == variable.as_ref()),
            variable,
            offset,
        }
    }

    fn title(&self, object: &Object, space: Space) -> String {
        match (object.index, &object.variable) {
            (Some(index), None) => self.subject.title(index),
            (_, Some(name)) => format!("{} `{name}`", space.word()),
            _ => format!("{} memory", space.word()),
        }
    }

    fn about(
        &self,
        object: Object,
        kind: FaultKind,
        harm: Harm,
        action: String,
        fix: &str,
    ) -> Fault {
        let fault = self.subject.fault(kind, harm, object.index, action, fix);
        Fault { argument: fault.argument.clone().or(object.variable), ..fault }
    }

    fn out_of_bounds(&self, space: Space, bytes: u64, target: Target, access: &Access) -> Fault {
        let (who, line, verb) = (
            self.who(access),
            self.on_line(access),
            if access.writes { "writes" } else { "reads" },
        );
        if matches!(target, Target::Numbered(0, _)) {
            let action = format!("{verb} through a null pointer{line}, in {who}");
            return self.subject.fault(
                FaultKind::OutOfBounds,
                Harm::Error,
                None,
                action,
                "Give the argument a buffer, or test it for NULL",
            );
        }
        let object = self.object(space, target, access);
        let size = object
            .index
            .and_then(|index| self.subject.span(index))
            .map(|span| count(span.end - span.start));
        let side = match (object.offset, size) {
            (Some(..0), _) => "before its start".into(),
            (Some(_), Some(size)) => format!("beyond its {size} bytes"),
            (None, Some(size)) => format!("outside its {size} bytes"),
            _ => "out of bounds".into(),
        };
        let offset =
            object.offset.map_or_else(String::new, |offset| format!(" at offset {offset}"));
        let action = format!(
            "{verb} {} {side}{line}: {who} {verb} {bytes} bytes{offset}",
            self.title(&object, space)
        );
        let fix = match (space, object.index) {
            (Space::Global, _) => FIX_BOUNDS,
            (_, Some(_)) => {
                "Give clSetKernelArg the size that the kernel uses, in bytes, or correct the index"
            }
            _ => "Check the index against the array's size",
        };
        self.about(object, FaultKind::OutOfBounds, Harm::Error, action, fix)
    }

    fn race(&self, space: Space, target: Target, a: &Access, b: &Access) -> Fault {
        let object = self.object(space, target, if b.writes { b } else { a });
        let act = |it: &Access| {
            let verb = if it.is_atomic {
                "updates it atomically"
            } else if it.writes {
                "writes it"
            } else {
                "reads it"
            };
            format!("{} {verb}{}", self.who(it), self.on_line(it))
        };
        let warp = |it: &Access| {
            it.local_id.map(|[x, y, z]| {
                z.wrapping_mul(self.local[1])
                    .wrapping_add(y)
                    .wrapping_mul(self.local[0])
                    .wrapping_add(x)
                    / WARP
            })
        };
        let is_one_group = a.group_id == b.group_id;
        let is_in_step = is_one_group && self.subject.facts.is_on_gpu && warp(a) == warp(b);
        let (harm, fix) = match () {
            _ if a.is_atomic != b.is_atomic && a.writes != b.writes => {
                (Harm::Note, "If the value must be current, read it with an atomic function too")
            }
            _ if a.is_volatile && b.is_volatile && (is_in_step || !is_one_group) => (
                Harm::Note,
                "Use atomic functions or a barrier. `volatile` orders nothing between work-items",
            ),
            _ if is_in_step => (
                Harm::Warning,
                "Put a barrier between the two. They are in one warp, but not every GPU runs a warp in lockstep",
            ),
            _ if is_one_group => {
                (Harm::Error, "Put a barrier between the two, or use atomic functions")
            }
            _ => (
                Harm::Error,
                "A barrier cannot order different work-groups. Use atomic functions, a second buffer for the output, or a second launch",
            ),
        };
        let between =
            if is_one_group { "with no barrier between them" } else { "in another work-group" };
        let action = format!(
            "has a data race on {}: {}, and {}, {between}",
            self.title(&object, space),
            act(a),
            act(b)
        );
        self.about(object, FaultKind::KernelRace, harm, action, fix)
    }

    fn fault(&self, report: &Report) -> Option<Fault> {
        let (subject, mut accesses) = (self.subject, Vec::from_iter(&report.accesses));
        if matches!(report.event, Event::Race { .. }) {
            accesses.sort_by_key(|it| (self.place(it), it.writes));
        }
        let unknown = Access::default();
        let access = accesses.first().copied().unwrap_or(&unknown);
        let (who, line) = (self.who(access), self.on_line(access));
        let plain = |kind, harm, action, fix| subject.fault(kind, harm, None, action, fix);
        let all = 0..subject.launch().arguments.len();
        let fault = match report.event {
            Event::OutOfBounds { space, bytes, target } => {
                self.out_of_bounds(space, bytes, target, access)
            }
            Event::Race { space, target } => self.race(space, target, access, accesses.get(1)?),
            // The address just past an array may be taken.
            Event::Index { index, size } if index as u64 == size => return None,
            Event::Index { index, size } => {
                let action = format!("uses index {index} in an array of {size}{line}, in {who}");
                plain(
                    FaultKind::OutOfBounds,
                    Harm::Note,
                    action,
                    "Check the index. It did not leave the variable, but it may be in the wrong row or member",
                )
            }
            Event::Divergence(counts) => {
                let group = access.group_id.map_or("a work-group".into(), |id| {
                    format!("work-group {}", id_text(&id[..subject.launch().global.len()]))
                });
                let action = match (counts, accesses.get(1)) {
                    (Some([came, all]), _) => format!(
                        "has a barrier{line} that only {came} of the {all} work-items of {group} reach"
                    ),
                    (_, Some(other)) => format!(
                        "has {who} wait at the barrier{line}, and others of {group} at the barrier{}",
                        self.on_line(other)
                    ),
                    _ => format!("has a barrier{line} that not all work-items of {group} reach"),
                };
                plain(
                    FaultKind::BarrierDivergence,
                    Harm::Error,
                    action,
                    "Move the barrier out of the condition, and do not return before it. Guard the work instead",
                )
            }
            Event::Uninitialized(how) => {
                let action = match how {
                    Use::Branch => format!("branches on an uninitialised value{line}, in {who}"),
                    Use::Address => {
                        format!("computes an address from an uninitialised value{line}, in {who}")
                    }
                    Use::Copy => format!(
                        "stores a struct or array that is partly uninitialised{line}, in {who}"
                    ),
                    Use::Store(_) => format!(
                        "stores a result that depends on an uninitialised value{line}, in {who}"
                    ),
                };
                plain(
                    FaultKind::UninitializedValue,
                    if how == Use::Copy { Harm::Note } else { Harm::Error },
                    action,
                    "Set the variable first. Private and local memory do not start as zeros",
                )
            }
            Event::Flags => {
                let (flag, verb, name) = if access.writes {
                    (CL_MEM_READ_ONLY, "stores to", "READ")
                } else {
                    (CL_MEM_WRITE_ONLY, "loads from", "WRITE")
                };
                let index = self.among(
                    all.filter(|&index| {
                        subject.facts_of(index).is_some_and(|it| it.flags & flag != 0)
                    }),
                    access,
                );
                let buffer = index.map_or("a buffer".into(), |index| subject.title(index));
                subject.fault(
                    FaultKind::AccessFlags,
                    Harm::Error,
                    index,
                    format!("{verb} {buffer}{line}, which is CL_MEM_{name}_ONLY"),
                    FIX_FLAGS,
                )
            }
            Event::Image { ref function, channel_type } => {
                let index = self.among(
                    all.filter(|&index| images::channel_type(subject, index) == Some(channel_type)),
                    access,
                );
                images::misfit(subject, index, function, channel_type, Harm::Error)?
            }
            Event::Other(ref title) if title.to_lowercase().contains("aligned") => {
                let action = format!(
                    "accesses memory through a pointer that is not aligned for its type{line}, in {who}"
                );
                plain(
                    FaultKind::KernelError,
                    Harm::Error,
                    action,
                    "Use vloadn and vstoren, which need only the alignment of one element",
                )
            }
            Event::Other(ref title) => {
                let action = format!("has undefined behaviour{line}, in {who}: {title}");
                plain(
                    FaultKind::KernelError,
                    Harm::Error,
                    action,
                    "Check the line against the OpenCL C specification",
                )
            }
            Event::Failure(_) => return None,
        };
        let mut places = Vec::from_iter(accesses.iter().filter_map(|it| self.place(it)));
        places.dedup();
        Some(Fault { places, work_item: self.global_id(access), ..fault })
    }
}
