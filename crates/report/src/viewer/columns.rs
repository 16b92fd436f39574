//! A block as columns of small numbers, which compress well.

use super::to_json;
use crate::calls::Shown;
use clscope_analysis::timeline::{BlockId, CallDetail, Timeline};
use clscope_model::stacks::Stack;
use clscope_model::{Argument, Outcome};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::hash::Hash;

/// Longer text is cut; `clscope calls --json` has all of it.
const MAX_TEXT: usize = 4096;

#[derive(Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Slices {
    /// From the previous slice's end, or from the block's start.
    gap: Vec<i64>,
    ns: Vec<u64>,
    value: Vec<u64>,
    /// By relation.
    links: [Links; 4],
}

#[derive(Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Links {
    /// This and the last two are differences from the previous link's.
    own: Vec<i64>,
    track: Vec<u32>,
    index: Vec<i64>,
    /// The other end's time, less the start of the slice at this end.
    lead: Vec<i64>,
}

fn less(a: u64, b: u64) -> i64 {
    a.wrapping_sub(b) as i64
}

pub fn slices(timeline: &Timeline, id: BlockId) -> Option<Vec<u8>> {
    let block = timeline.block(id)?;
    let (slices, mut columns): (Vec<_>, _) = (timeline.slices(id)?, Slices::default());
    let mut end_ns = block.start_ns;
    for slice in &slices {
        columns.gap.push(less(slice.start_ns, std::mem::replace(&mut end_ns, slice.end_ns)));
        columns.ns.push(slice.end_ns - slice.start_ns);
        columns.value.push(slice.value);
    }
    let mut previous = [[0; 3]; 4];
    for link in timeline.links(id) {
        let lead = link.other_ns.wrapping_sub(slices[link.own as usize].start_ns);
        let now = [link.own.into(), link.other.index.into(), lead];
        let before = std::mem::replace(&mut previous[link.relation as usize], now);
        let links = &mut columns.links[link.relation as usize];
        links.own.push(less(now[0], before[0]));
        links.track.push(link.other.track);
        links.index.push(less(now[1], before[1]));
        links.lead.push(less(now[2], before[2]));
    }
    Some(to_json(&columns))
}

/// Distinct values, and which of them each call has.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ColumnOf{T}"))]
struct Column<T> {
    values: Vec<T>,
    of_call: Vec<usize>,
}

impl<T: Clone + Eq + Hash> FromIterator<T> for Column<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let (mut values, mut positions) = (Vec::new(), FxHashMap::default());
        let position = |item| {
            *positions.entry(item).or_insert_with_key(|item: &T| {
                values.push(item.clone());
                values.len() - 1
            })
        };
        let of_call = items.into_iter().map(position).collect();
        Self { values, of_call }
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct CallText<'a> {
    status: Option<String>,
    result: Option<String>,
    arguments: Vec<(&'a str, String)>,
    kernel_arguments: Vec<String>,
    bytes: Option<u64>,
    outcome: Option<&'static str>,
    command_status: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(crate) struct Details<'a> {
    text: Column<CallText<'a>>,
    stack: Column<Option<&'a Stack>>,
    /// For a timed command: from the call's start until it was queued, and then until submitted.
    queued: Vec<i64>,
    submitted: Vec<i64>,
}

fn shown(argument: &Argument) -> String {
    match argument {
        Argument::Text(text) => format!("\"{}\"", crate::units::plain(text, MAX_TEXT)),
        _ => Shown(argument).to_string(),
    }
}

fn text(call: &CallDetail) -> CallText<'_> {
    let arguments = call.arguments.iter().filter(|(name, _)| name != "errcode_ret");
    CallText {
        status: call.status.map(|status| status.to_string()),
        result: call.result.as_ref().map(shown),
        arguments: arguments.map(|(name, argument)| (name.as_str(), shown(argument))).collect(),
        kernel_arguments: call.kernel_arguments.iter().map(shown).collect(),
        bytes: call.bytes,
        outcome: call.outcome.map(Outcome::word),
        command_status: call.outcome.and_then(Outcome::error).map(|status| status.to_string()),
    }
}

pub fn details(calls: &[CallDetail]) -> Vec<u8> {
    let delays = calls.iter().map(|call| match call.outcome.and_then(Outcome::times) {
        Some(times) => {
            (less(times.queued_ns, call.start_ns), less(times.submit_ns, times.queued_ns))
        }
        None => (0, 0),
    });
    let (queued, submitted) = delays.unzip();
    to_json(&Details {
        text: calls.iter().map(text).collect(),
        stack: calls.iter().map(|call| call.stack.as_deref()).collect(),
        queued,
        submitted,
    })
}
