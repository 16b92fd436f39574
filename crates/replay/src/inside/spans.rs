//! Reads what an instrumented launch stored.
//!
//! The buffer is a header and then slots, each of four words. The header is the group's size in
//! three dimensions and a shift. A slot is a start, an end, a unit and the number of a warp.
//!
//! While every warp has a slot, the shift is 0. Beyond that, the first half holds one group out of
//! each 2^shift, and the other groups overwrite each other in the second half. What is left there
//! are those that finished last, which are the tail.

use super::probe::Probe;
use clscope_api::work_items;
use std::collections::BTreeSet;

/// 32 MiB of them.
pub const MOST_SLOTS: u64 = 1 << 20;
const SLOT_BYTES: usize = 32;
/// Addresses further apart than this are on the stacks of different threads.
const STACK_GAP: u64 = 512 << 10;

/// Times are from the first start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub group: u64,
    pub warp: u32,
    pub unit: u32,
    pub start_ns: u64,
    pub end_ns: u64,
    /// It is one of all, or of the even sample.
    pub is_typical: bool,
}

pub struct Recording {
    pub local: Vec<u64>,
    /// The groups along each dimension.
    pub grid: Vec<u64>,
    pub warps_per_group: Option<u64>,
    pub is_whole: bool,
    pub clock_step_ns: u64,
    /// In the order of their groups and warps. Never empty.
    pub spans: Vec<Span>,
}

fn grid(global: &[u64], local: &[u64]) -> Vec<u64> {
    global.iter().zip(local).map(|(all, &own)| all.div_ceil(own.max(1))).collect()
}

fn warps(probe: &Probe, local: &[u64]) -> Option<u64> {
    probe.warp_size.map(|size| work_items(local).div_ceil(size))
}

/// Enough for every warp, up to the limit. Where the driver chooses, a group may be one work-item.
pub fn slots(probe: &Probe, global: &[u64], local: Option<&[u64]>) -> u64 {
    let local = local.unwrap_or(&[1; 3]);
    let all = work_items(&grid(global, local)).saturating_mul(warps(probe, local).unwrap_or(1));
    all.clamp(4, MOST_SLOTS)
}

pub fn bytes(slots: u64) -> u64 {
    (1 + slots) * SLOT_BYTES as u64
}

fn words(slot: &[u8; SLOT_BYTES]) -> [u64; 4] {
    std::array::from_fn(|index| u64::from_le_bytes(slot.as_chunks().0[index]))
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The lowest address of each stack.
fn stacks(addresses: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut known = BTreeSet::new();
    addresses.for_each(|address| _ = known.insert(address));
    let known = Vec::from_iter(known);
    known.chunk_by(|low, high| high - low <= STACK_GAP).map(|stack| stack[0]).collect()
}

impl Recording {
    /// Says what is wrong with a buffer that cannot be a true record.
    pub fn read(
        buffer: &[u8],
        probe: &Probe,
        global: &[u64],
        ns_per_tick: f64,
    ) -> Result<Self, &'static str> {
        const OVERWRITTEN: &str = "its records were overwritten";
        let (header, slots) = buffer.as_chunks().0.split_first().ok_or(OVERWRITTEN)?;
        let [x, y, z, shift] = words(header);
        let local: Vec<_> = [x, y, z].into_iter().take(global.len()).collect();
        if !(1..=u32::MAX.into()).contains(&work_items(&local)) {
            return Err("its first work-group left no record");
        }
        let (grid, warps_per_group) = (grid(global, &local), warps(probe, &local));
        let (groups, warps, is_whole) =
            (work_items(&grid), warps_per_group.unwrap_or(1), shift == 0);
        let filled = || slots.iter().map(words).enumerate().filter(|(_, [_, end, ..])| *end != 0);
        let first = filled().map(|(_, [start, ..])| start).min().ok_or("its clock stayed at 0")?;
        let stacks = probe.is_host.then(|| stacks(filled().map(|(_, [_, _, unit, _])| unit)));
        let ns = |tick: u64| ((tick - first) as f64 * ns_per_tick) as u64;
        let span = |(slot, [start, end, unit, id]): (usize, [u64; 4])| {
            let stack = stacks.as_ref().map(|all| all.partition_point(|&low| low <= unit) - 1);
            let unit = u16::try_from(stack.map_or(unit, |stack| stack as u64));
            if end < start {
                return Err("its clock ran backwards");
            }
            Ok(Span {
                group: Some(id / warps).filter(|&group| group < groups).ok_or(OVERWRITTEN)?,
                warp: (id % warps) as u32,
                unit: unit.map_err(|_| OVERWRITTEN)?.into(),
                start_ns: ns(start),
                end_ns: ns(end),
                is_typical: is_whole || slot < slots.len() / 2,
            })
        };
        let mut spans = filled().map(span).collect::<Result<Vec<_>, _>>()?;
        if is_whole && spans.len() as u64 != groups.saturating_mul(warps) {
            return Err("some work-groups left no record");
        }
        spans.sort_by_key(|span| (span.group, span.warp));
        // Of the readings themselves, as a few differences have large divisors by chance.
        let step = filled().fold(0, |step, (_, [start, end, ..])| gcd(start, gcd(end, step)));
        let clock_step_ns = if probe.is_host { 1 } else { step };
        Ok(Self { local, grid, warps_per_group, is_whole, clock_step_ns, spans })
    }
}
