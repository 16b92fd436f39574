//! PC sampling: which instruction a warp is at, and why it does not issue.

use super::calls::{self, Attribute, Batch, Sampled};
use super::{Place, Profiler};
use crate::nvidia::library::text;
use std::collections::BTreeMap;

const PERIOD: u32 = 1;
const REASONS: u32 = 2;
const HARDWARE_BUFFER_BYTES: u32 = 4;
const MODE: u32 = 5;
const BUFFER: u32 = 8;
const LAUNCH_BY_LAUNCH: usize = 2;
const NAME_BYTES: usize = 128;
const BATCH_INSTRUCTIONS: usize = 8192;

/// Room for CUPTI to write to. It is never freed, as CUPTI keeps the first one.
fn new_batch(reasons: usize) -> *mut Batch {
    let room = vec![[0u32; 2]; reasons * BATCH_INSTRUCTIONS].leak().chunks_mut(reasons.max(1));
    let instructions =
        room.map(|room| Sampled { reasons: room.as_mut_ptr(), ..Sampled::default() });
    let instructions = instructions.collect::<Vec<_>>().leak();
    Box::leak(Box::new(Batch {
        size: size_of::<Batch>(),
        room: instructions.len(),
        instructions: instructions.as_mut_ptr(),
        ..Batch::default()
    }))
}

pub struct Sampling<'a> {
    profiler: &'a Profiler,
    /// Such as `long_scoreboard`, by CUPTI's number.
    reasons: BTreeMap<u32, String>,
    batch: *mut Batch,
    samples: BTreeMap<Place, BTreeMap<String, u64>>,
    pub total: u64,
}

impl Profiler {
    /// Samples the modules that are loaded from now on. Each SM takes a sample every `2^period` cycles.
    pub fn sample(&self, period: u32) -> Result<Sampling<'_>, String> {
        let (cupti, context, mut count) = (&self.chip.cupti, self.context, 0);
        // SAFETY: the context is live, and each list has the room that CUPTI asked for.
        unsafe {
            cupti.call(calls::EnableSampling { context })?;
            cupti.call(calls::ReasonCount { context, count: &raw mut count })?;
            let (ids, mut names) = (vec![0; count].leak(), vec![[0u8; NAME_BYTES + 1]; count]);
            let mut places: Vec<_> = names.iter_mut().map(|name| name.as_mut_ptr()).collect();
            let reasons = calls::Reasons {
                context,
                count,
                ids: ids.as_mut_ptr(),
                names: places.as_mut_ptr(),
            };
            cupti.call(reasons)?;
            let mut attributes = [
                (REASONS, [count, ids.as_ptr() as usize, 0]),
                (BUFFER, [new_batch(count) as usize, 0, 0]),
                (MODE, [LAUNCH_BY_LAUNCH, 0, 0]),
                (PERIOD, [period as usize, 0, 0]),
                (HARDWARE_BUFFER_BYTES, [32 << 20, 0, 0]),
            ]
            .map(|(name, value)| Attribute { name, status: 0, value });
            let (len, attributes) = (attributes.len(), attributes.as_mut_ptr());
            cupti.call(calls::ConfigureSampling { context, count: len, attributes })?;
            // Each reason has a twin that counts some of the same samples.
            let reasons = ids.iter().zip(&names).filter_map(|(&id, name)| {
                let name = text(name.as_ptr().cast());
                let (_, reason) = name.split_once("stalled_")?;
                (!reason.ends_with("_not_issued")).then(|| (id, reason.into()))
            });
            let (reasons, batch) = (reasons.collect(), new_batch(count));
            Ok(Sampling { profiler: self, reasons, batch, samples: BTreeMap::new(), total: 0 })
        }
    }
}

impl Sampling<'_> {
    /// Takes in the samples of the launches that have finished.
    pub fn collect(&mut self) -> Result<(), String> {
        let Profiler { chip, context, .. } = self.profiler;
        loop {
            // SAFETY: the batch has the room that it states, and CUPTI fills as much as it then says.
            unsafe {
                chip.cupti.call(calls::TakeSamples { context: *context, batch: self.batch })?;
                let batch = &*self.batch;
                if batch.len == 0 {
                    return Ok(());
                }
                for sampled in std::slice::from_raw_parts(batch.instructions, batch.len) {
                    let own =
                        self.samples.entry((text(sampled.function), sampled.offset)).or_default();
                    for &[id, samples] in std::slice::from_raw_parts(sampled.reasons, sampled.len) {
                        let Some(reason) = self.reasons.get(&id).filter(|_| samples > 0) else {
                            continue;
                        };
                        *own.entry(reason.clone()).or_default() += u64::from(samples);
                        self.total += u64::from(samples);
                    }
                }
            }
        }
    }

    /// Each instruction's samples, by reason.
    pub fn finish(self) -> Result<BTreeMap<Place, BTreeMap<String, u64>>, String> {
        let Profiler { chip, context, .. } = self.profiler;
        // SAFETY: the context is live.
        unsafe { chip.cupti.call(calls::DisableSampling { context: *context }) }?;
        Ok(self.samples)
    }
}
