//! SASS metrics: exact counts for each instruction, from a patched copy of the kernel.

use super::calls::{self, Chosen, Metric, Record};
use super::{Place, Profiler};
use crate::nvidia::chip::Names;
use crate::nvidia::library::text;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub enum Count {
    Executions,
    ActiveLanes,
    Sectors,
    IdealSectors,
    Wavefronts,
    IdealWavefronts,
    PrivateSectors,
}

/// By how their names end. Chips differ in the middle.
const METRICS: [(&str, Count); 7] = [
    ("__sass_inst_executed", Count::Executions),
    ("__sass_thread_inst_executed", Count::ActiveLanes),
    ("_sectors_mem_global", Count::Sectors),
    ("_sectors_mem_global_ideal", Count::IdealSectors),
    ("_wavefronts_mem_shared", Count::Wavefronts),
    ("_wavefronts_mem_shared_ideal", Count::IdealWavefronts),
    ("_sectors_mem_local", Count::PrivateSectors),
];

impl Profiler {
    /// Counts in `launch`, which must load its module itself. This can be done only once.
    pub fn count(
        self,
        launch: impl FnOnce() -> Result<(), String>,
        mut each: impl FnMut(Place, Count, u64),
    ) -> Result<(), String> {
        let (cupti, context) = (&self.chip.cupti, self.context);
        let names = Names::new([self.chip.name.as_str()]);
        let chip = names.pointers[0];
        // SAFETY: the context is live, the name is terminated, and each list has the room that CUPTI
        // asked for. The texts that it gives are its own.
        unsafe {
            let count = cupti.call(calls::MetricCount { chip, count: 0 })?.count;
            let mut metrics = vec![Metric::default(); count];
            cupti.call(calls::Metrics { chip, count, metrics: metrics.as_mut_ptr() })?;
            let wanted = |(ending, count): (&str, Count)| {
                Some((metrics.iter().find(|it| text(it.name).ends_with(ending))?.id, count))
            };
            let wanted: BTreeMap<_, _> = METRICS.into_iter().filter_map(wanted).collect();
            let mut chosen: Vec<_> =
                wanted.keys().map(|&id| Chosen { id, granularity: 0 }).collect();
            let (count, device) = (chosen.len(), self.ordinal as u32);
            cupti.call(calls::ConfigureCounting { count, chosen: chosen.as_mut_ptr(), device })?;
            cupti.call(calls::EnableCounting { context, is_lazy: 1 })?;
            launch()?;
            let calls::RecordCount { records, instances, .. } =
                cupti.call(calls::RecordCount { context, ..Default::default() })?;
            let mut values = vec![vec![[0; 2]; instances]; records];
            let record =
                |room: &mut Vec<_>| Record { values: room.as_mut_ptr(), ..Record::default() };
            let mut data: Vec<_> = values.iter_mut().map(record).collect();
            cupti.call(calls::TakeRecords {
                context,
                records,
                instances,
                data: data.as_mut_ptr(),
            })?;
            for (record, values) in data.iter().zip(values) {
                for [id, value] in values {
                    let place = (text(record.function), record.offset.into());
                    wanted
                        .get(&id)
                        .into_iter()
                        .for_each(|&count| each(place.clone(), count, value));
                }
            }
        }
        Ok(())
    }
}
