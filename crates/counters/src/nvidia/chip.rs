//! What CUPTI knows of a chip: its metrics, and which can be sampled together. It needs no GPU.

use super::cupti::{self, Cupti, Failure, Object, Text};
use super::library::text;
use serde::Serialize;
use std::ffi::CString;

const RANGE_PROFILING: u32 = 0;
const PM_SAMPLING: u32 = 1;
pub const OF_PEAK: &str = ".avg.pct_of_peak_sustained_elapsed";
/// By CUPTI's number for a kind of metric: what completes its name, unless the user does.
const USUAL_ENDINGS: [&str; 3] = [".sum", ".ratio", OF_PEAK];

pub struct Chip {
    pub cupti: Cupti,
    pub name: String,
    /// Which counters one GPU has; empty for a chip in general.
    availability: Vec<u8>,
    /// Which of the two ways to read counters its metrics are for.
    profiler: u32,
}

#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Metric {
    pub name: String,
    pub unit: String,
    pub description: String,
    #[serde(skip)]
    pub usual_ending: &'static str,
}

/// Names as CUPTI takes them. It may keep the pointers.
pub struct Names {
    _strings: Vec<CString>,
    pub pointers: Vec<Text>,
}

impl Names {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let strings: Vec<_> =
            names.into_iter().map(|name| CString::new(name).unwrap_or_default()).collect();
        Self { pointers: strings.iter().map(|name| name.as_ptr()).collect(), _strings: strings }
    }
}

/// CUPTI's host object, which turns a chip's raw counters into metrics.
struct Host<'a> {
    cupti: &'a Cupti,
    object: Object,
}

impl Drop for Host<'_> {
    fn drop(&mut self) {
        // SAFETY: the object is live, and not used again.
        let _ = unsafe { self.cupti.call(cupti::CloseHost { host: self.object }) };
    }
}

/// A choice of metrics, as the hardware is told of it.
pub struct Configuration<'a> {
    host: Host<'a>,
    pub names: Names,
    pub image: Vec<u8>,
    pub passes: usize,
}

impl Configuration<'_> {
    /// The value of each metric in a sample.
    ///
    /// # Safety
    /// CUPTI must have decoded that sample into `image`, for these metrics.
    pub unsafe fn evaluate(&self, image: &[u8], sample: usize) -> Result<Vec<f64>, Failure> {
        let mut values = vec![0.0; self.names.pointers.len()];
        let fields = cupti::Evaluate {
            host: self.host.object,
            image: image.as_ptr(),
            len: image.len(),
            sample,
            names: self.names.pointers.as_ptr(),
            count: values.len(),
            values: values.as_mut_ptr(),
        };
        // SAFETY: there is room for a value for each name, and the caller vouches for the rest.
        unsafe { self.host.cupti.call(fields) }?;
        Ok(values)
    }
}

impl Chip {
    pub fn named(cupti: Cupti, name: &str) -> Result<Self, String> {
        // SAFETY: CUPTI fills in a list of that many strings.
        let known: Vec<_> = unsafe {
            let chips = cupti.call(cupti::Chips::default())?;
            (0..chips.count).map(|index| text(*chips.names.add(index))).collect()
        };
        match known.iter().find(|known| known.eq_ignore_ascii_case(name.trim())) {
            Some(name) => Ok(Self {
                cupti,
                name: name.clone(),
                availability: Vec::new(),
                profiler: PM_SAMPLING,
            }),
            None => Err(format!("there is no chip {name:?}; CUPTI knows {}", known.join(", "))),
        }
    }

    /// The chip of the GPU at position `device`, for counting whole launches.
    pub fn for_kernels(cupti: Cupti, device: usize) -> Result<Self, Failure> {
        // SAFETY: the name is CUPTI's own.
        let name = unsafe {
            cupti.call(cupti::Initialize {})?;
            text(cupti.call(cupti::ChipName { device, ..Default::default() })?.name)
        };
        Ok(Self { cupti, name, availability: Vec::new(), profiler: RANGE_PROFILING })
    }

    /// The chip of the GPU at position `device`, for sampling.
    pub fn of(cupti: Cupti, device: usize) -> Result<Self, Failure> {
        let Self { cupti, name, .. } = Self::for_kernels(cupti, device)?;
        // SAFETY: the image has the length that CUPTI asked for.
        unsafe {
            let len = cupti.call(cupti::Availability { device, ..Default::default() })?.len;
            let mut availability = vec![0; len];
            cupti.call(cupti::Availability { device, len, image: availability.as_mut_ptr() })?;
            Ok(Self { cupti, name, availability, profiler: PM_SAMPLING })
        }
    }

    fn host(&self) -> Result<Host<'_>, Failure> {
        let chip = Names::new([self.name.as_str()]);
        let fields = cupti::OpenHost {
            profiler: self.profiler,
            chip: chip.pointers[0],
            availability: self
                .availability
                .first()
                .map_or(std::ptr::null(), |_| self.availability.as_ptr()),
            host: Object::default(),
        };
        // SAFETY: the name is terminated, and the image is CUPTI's own and outlives the host.
        Ok(Host { cupti: &self.cupti, object: unsafe { self.cupti.call(fields) }?.host })
    }

    pub fn metrics(&self) -> Result<Vec<Metric>, Failure> {
        let (open, mut metrics) = (self.host()?, Vec::new());
        let host = open.object;
        for (kind, usual_ending) in (0..).zip(USUAL_ENDINGS) {
            // SAFETY: CUPTI fills in a list of that many strings, which live as long as the host.
            unsafe {
                let all =
                    self.cupti.call(cupti::BaseMetrics { host, kind, ..Default::default() })?;
                let names: Vec<_> = (0..all.count).map(|index| *all.names.add(index)).collect();
                for name in names {
                    let fields = cupti::Properties { host, name, ..Default::default() };
                    let about = self.cupti.call(fields).unwrap_or_default();
                    let [name, unit, description] =
                        [name, about.unit, about.description].map(|pointer| text(pointer));
                    metrics.push(Metric { name, unit, description, usual_ending });
                }
            }
        }
        Ok(metrics)
    }

    pub fn configure<'a>(
        &self,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Configuration<'_>, Failure> {
        let (open, names, cupti) = (self.host()?, Names::new(names), &self.cupti);
        let (host, count) = (open.object, names.pointers.len());
        // SAFETY: the names outlive the host, and the image has the length that CUPTI asked for.
        unsafe {
            cupti.call(cupti::AddMetrics { host, names: names.pointers.as_ptr(), count })?;
            let len = cupti.call(cupti::ConfigLen { host, len: 0 })?.len;
            let mut image = vec![0; len];
            cupti.call(cupti::Config { host, len, image: image.as_mut_ptr() })?;
            let passes = cupti.call(cupti::Passes { len, image: image.as_mut_ptr(), passes: 0 })?;
            Ok(Configuration { host: open, names, image, passes: passes.passes })
        }
    }
}
