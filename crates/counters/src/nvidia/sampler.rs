//! PM sampling of one GPU. The GPU writes raw counters to a ring by itself, so nothing comes
//! between the program's kernels; we decode the ring into an image, and evaluate that.

use super::chip::{Chip, Configuration};
use super::cupti::{self, Cupti, Failure, Object};
use super::metrics::Pass;
use crate::stream::Stream;
use clscope_sys::clock::{monotonic_ns, realtime_ns};
use clscope_trace::samples::{Counter, Kind, Remark, Unit};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// CUPTI takes 145 µs over a sample of all our counters, however many threads ask it.
pub const INTERVAL_NS: u64 = 500_000;
const RING_BYTES: usize = 256 << 20;
const KEEP_LATEST: u32 = 1;
const TRIGGER_CYCLES: u32 = 0;
const TRIGGER_NANOSECONDS: u32 = 1;
const IMAGE_FULL: u32 = 1;
const DECODE_EVERY: Duration = Duration::from_millis(200);
/// A batch loses its first sample, so it waits for this many.
const LEAST_BATCH: u64 = 32;
/// An image has room for this much time. Clearing it takes 40 µs for each sample of that room.
const IMAGE_NS: u64 = 500_000_000;
/// Memory traffic below this many bytes a nanosecond is the background.
const IDLE_RATE: f64 = 0.5;

pub struct Sampler<'a> {
    cupti: &'a Cupti,
    pass: &'a Pass,
    object: Object,
    configuration: Configuration<'a>,
    image: Vec<u8>,
    interval_ns: u64,
    /// CUPTI's times are near the wall clock's. The reader finds what remains of the difference.
    epoch_offset_ns: u64,
    has_overflowed: bool,
}

impl Drop for Sampler<'_> {
    fn drop(&mut self) {
        // SAFETY: the object is live, and not used again.
        let _ = unsafe { self.cupti.call(cupti::Disable { sampler: self.object }) };
    }
}

impl<'a> Sampler<'a> {
    pub fn start(
        chip: &'a Chip,
        device: usize,
        pass: &'a Pass,
        interval_ns: u64,
    ) -> Result<Self, Failure> {
        let cupti = &chip.cupti;
        let configuration = chip.configure(pass.iter().map(|(counter, _)| &counter.origin[..]))?;
        // SAFETY: the structure has no pointer to follow.
        let object = unsafe { cupti.call(cupti::Enable { device, ..Default::default() }) }?.sampler;
        let mut sampler = Self {
            cupti,
            pass,
            object,
            configuration,
            image: Vec::new(),
            interval_ns,
            epoch_offset_ns: realtime_ns().wrapping_sub(monotonic_ns()),
            has_overflowed: false,
        };
        let Configuration { names, image: config, .. } = &sampler.configuration;
        let configure = cupti::Configure {
            sampler: object,
            len: config.len(),
            config: config.as_ptr(),
            buffer_len: RING_BYTES,
            interval: interval_ns,
            // This chip has no timer for it, and takes about a nanosecond for a cycle.
            trigger: if chip.name == "GA100" { TRIGGER_CYCLES } else { TRIGGER_NANOSECONDS },
            append: KEEP_LATEST,
        };
        let image_len = cupti::ImageLen {
            sampler: object,
            names: names.pointers.as_ptr(),
            count: names.pointers.len(),
            samples: (IMAGE_NS / interval_ns).clamp(2 * LEAST_BATCH, 10_000) as u32,
            len: 0,
        };
        // SAFETY: the configuration and its names live as long as the sampler.
        unsafe {
            cupti.call(configure)?;
            sampler.image = vec![0; cupti.call(image_len)?.len];
            sampler.clear_image()?;
            cupti.call(cupti::Start { sampler: object })?;
        }
        Ok(sampler)
    }

    fn clear_image(&mut self) -> Result<(), Failure> {
        let (len, image) = (self.image.len(), self.image.as_mut_ptr());
        // SAFETY: the image has the length that CUPTI asked for.
        unsafe { self.cupti.call(cupti::ClearImage { sampler: self.object, len, image }) }.map(drop)
    }

    /// Samples until `stop`'s sender is dropped.
    pub fn run(mut self, mut stream: Stream, stop: Receiver<()>) {
        let outcome = (|| {
            let period = DECODE_EVERY.max(Duration::from_nanos(LEAST_BATCH * self.interval_ns));
            let mut pause = period;
            while stop.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let began = Instant::now();
                self.drain(&mut stream)?;
                pause = period.saturating_sub(began.elapsed());
            }
            // The interval in which the last kernel ended has to end too.
            std::thread::sleep(Duration::from_nanos(2 * self.interval_ns));
            // SAFETY: the object is live.
            unsafe { self.cupti.call(cupti::Stop { sampler: self.object }) }?;
            for _ in 0..1000 {
                if !self.drain(&mut stream)? {
                    break;
                }
            }
            Ok(())
        })();
        stream.finish(outcome);
    }

    /// Moves an image's worth from the ring to `stream`, and says whether the ring has more.
    fn drain(&mut self, stream: &mut Stream) -> Result<bool, String> {
        let (sampler, len, image) = (self.object, self.image.len(), self.image.as_mut_ptr());
        // SAFETY: CUPTI has initialised the image.
        let (decoded, info) = unsafe {
            let decoded =
                self.cupti.call(cupti::Decode { sampler, image, len, ..Default::default() });
            (decoded, self.cupti.call(cupti::ImageInfo { image, len, ..Default::default() }))
        };
        let (overflowed, is_full) = match decoded {
            Ok(decoded) => (decoded.overflow != 0, decoded.stop_reason == IMAGE_FULL),
            Err(failure) if failure.status == cupti::OUT_OF_MEMORY => (true, false),
            Err(failure) if failure.status == cupti::UNKNOWN => {
                return Err("CUPTI could not decode the samples, as happens when they come too fast; raise --counter-interval".into());
            }
            Err(failure) => return Err(failure.into()),
        };
        if overflowed && !std::mem::replace(&mut self.has_overflowed, true) {
            stream.remark(Remark::Overflow);
        }
        let completed = info?.completed;
        // The first lacks what went into the image before, or has no start at all.
        for sample in 1..completed {
            self.store(sample, stream)?;
        }
        // A sample that is not complete stays for as long as it can.
        if completed > 0 || is_full {
            self.clear_image()?;
        }
        Ok(is_full)
    }

    fn store(&mut self, sample: usize, stream: &mut Stream) -> Result<(), String> {
        let (sampler, len, image) = (self.object, self.image.len(), self.image.as_ptr());
        let fields = cupti::SampleInfo { sampler, image, len, sample, ..Default::default() };
        // SAFETY: the image holds that sample.
        let cupti::SampleInfo { start_ns, end_ns, .. } = unsafe { self.cupti.call(fields) }?;
        // The first sample after a loss reaches back over it.
        if !(1..=8 * self.interval_ns).contains(&end_ns.wrapping_sub(start_ns)) {
            return Ok(());
        }
        // SAFETY: as above.
        let values = unsafe { self.configuration.evaluate(&self.image, sample) }?.into_iter();
        let values: Vec<_> =
            values.zip(self.pass).map(|(value, (_, scale))| (value * scale) as f32).collect();
        let is_idle = is_idle(self.pass, &values, end_ns - start_ns);
        let [start_ns, end_ns] = [start_ns, end_ns].map(|ns| ns.wrapping_sub(self.epoch_offset_ns));
        stream.push((start_ns, end_ns), &values, is_idle)
    }
}

fn is_idle(pass: &Pass, values: &[f32], ns: u64) -> bool {
    let is_quiet =
        |(&value, (counter, _)): (&f32, &(Counter, f64))| match (counter.kind, counter.unit) {
            (Kind::Total, Unit::Bytes) => f64::from(value) < IDLE_RATE * ns as f64,
            (Kind::Activity, Unit::Share) => value < 0.002,
            _ => value == 0.0,
        };
    values[0] == 0.0 && values.iter().zip(pass).all(is_quiet)
}
