//! Power, clocks and energy, through NVML.

use crate::choice::{Definition, POWER};
use crate::{Choice, Destination};
use clscope_trace::samples::{Gpu, Kind, Source, Unit, name};
use nvml_wrapper::enum_wrappers::device::Clock;
use nvml_wrapper::enums::device::SampleValue;
use nvml_wrapper::structs::device::FieldId;
use nvml_wrapper::sys_exports::field_id::NVML_FI_DEV_POWER_INSTANT;
use nvml_wrapper::{Device, Nvml};
use std::sync::mpsc::{Receiver, Sender};

/// The board's sensors change no more often.
const INTERVAL_NS: u64 = 100_000_000;

type Read = fn(&Device) -> Option<f64>;

const CLOCK: (Kind, Unit) = (Kind::Level, Unit::Hertz);

pub static READINGS: [Definition<Read>; 4] = [
    Definition::new(POWER, "power", "Power", (Kind::Level, Unit::Watts), watts),
    Definition::new(POWER, name::ENERGY, "Energy", (Kind::Total, Unit::Joules), |device| {
        Some(device.total_energy_consumption().ok()? as f64 / 1e3)
    }),
    Definition::new(POWER, "sm_clock", "SM clock", CLOCK, |device| hertz(device, Clock::SM)),
    Definition::new(POWER, "memory_clock", "Memory clock", CLOCK, |it| hertz(it, Clock::Memory)),
];

/// The plain query is a mean over the last second.
fn watts(device: &Device) -> Option<f64> {
    let fields = device.field_values_for(&[FieldId(NVML_FI_DEV_POWER_INSTANT)]).ok()?;
    match fields.into_iter().next()?.ok()?.value.ok()? {
        SampleValue::U32(milliwatts) => Some(f64::from(milliwatts) / 1e3),
        SampleValue::U64(milliwatts) => Some(milliwatts as f64 / 1e3),
        _ => None,
    }
}

fn hertz(device: &Device, clock: Clock) -> Option<f64> {
    Some(f64::from(device.clock_info(clock).ok()?) * 1e6)
}

pub fn is_wanted(choice: &Choice) -> bool {
    READINGS.iter().any(|reading| choice.wants(reading))
}

pub fn open() -> Result<Nvml, String> {
    Nvml::builder().lib_path("libnvidia-ml.so.1".as_ref()).init().map_err(|error| {
        format!("NVML did not start ({error}); it comes with the driver, as libnvidia-ml.so.1")
    })
}

/// The GPU, and what its board can be asked.
pub fn find<'a>(
    nvml: &'a Result<Nvml, String>,
    gpu: &Gpu,
) -> Result<(Device<'a>, Vec<&'static Definition<Read>>), String> {
    let parts = [0..8, 8..12, 12..16, 16..20, 20..32].map(|digits| &gpu.uuid[digits]);
    let device = nvml.as_ref()?.device_by_uuid(format!("GPU-{}", parts.join("-")));
    let device = device.map_err(|error| format!("NVML does not find the GPU: {error}"))?;
    let readings = READINGS.iter().filter(|reading| (reading.how)(&device).is_some()).collect();
    Ok((device, readings))
}

/// Drops `started` once it samples, and samples until `stop`'s sender is dropped.
pub fn sample(
    nvml: &Result<Nvml, String>,
    (index, gpu): (usize, &Gpu),
    choice: &Choice,
    to: &Destination,
    started: Sender<()>,
    stop: Receiver<()>,
) {
    let (device, mut readings) = match find(nvml, gpu) {
        Ok(found) => found,
        Err(why) => return to.excuse(Source::Nvml, Some((index, gpu.clone())), why),
    };
    readings.retain(|reading| choice.wants(reading));
    let counters = readings.iter().map(|reading| reading.counter("NVML")).collect();
    let read = || readings.iter().map(|it| (it.how)(&device).unwrap_or(f64::NAN)).collect();
    if let Ok(stream) = to.open(Source::Nvml, Some((index, gpu.clone())), INTERVAL_NS, counters) {
        drop(started);
        stream.poll(INTERVAL_NS, stop, read, |_| false);
    }
}
