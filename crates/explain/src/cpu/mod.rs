//! Samples a kernel that a CPU driver runs. This is the parent's side.

mod lines;
pub mod worker;

use crate::request::{CpuPlan, Request};
use clscope_analysis::explain::profile::{Method, Profile, Vectorization, obstacle};
use clscope_api::Quirk;
use clscope_driver::DeviceInfo;
use clscope_replay::{Error, Replayer, Variant};
use clscope_trace::samples::name;
use std::ffi::OsString;
use std::path::Path;
use worker::Samples;

pub const LINE_TABLES: &str = "-g";
const UNKNOWN_CODE: &str = "code that is in no file";
const MAX_REMARK_BYTES: u64 = 256 << 20;

/// Has PoCL compile into `scratch`, and say what it vectorizes. Other drivers ignore this.
pub fn environment(scratch: &Path) -> Vec<(OsString, OsString)> {
    let all = [
        ("POCL_CACHE_DIR", scratch.as_os_str()),
        ("POCL_KERNEL_CACHE", "1".as_ref()),
        ("POCL_VECTORIZER_REMARKS", "1".as_ref()),
    ];
    all.map(|(name, value)| (name.into(), value.into())).into()
}

fn number_after(text: &str, lead: &str) -> impl Iterator<Item = u32> {
    text.split(lead)
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
}

pub fn vectorization(replayer: &Replayer, device: &DeviceInfo, log: &str) -> Option<Vectorization> {
    if device.has(Quirk::PrintsVectorizerRemarks) {
        let remarks = replayer.messages(MAX_REMARK_BYTES).filter(|it| it.contains("vectoriz"))?;
        let width =
            number_after(&remarks, "vectorized loop (vectorization width: ").max().unwrap_or(1);
        return Some(Vectorization { width, is_of_whole_kernel: false });
    }
    let subject = format!("Kernel \"{}\" was", replayer.capture.kernel());
    let said = log.lines().find_map(|line| line.strip_prefix(&subject))?;
    let width = number_after(said, "vectorized (")
        .next()
        .or(said.contains("not vectorized").then_some(1))?;
    Some(Vectorization { width, is_of_whole_kernel: true })
}

pub fn measure(
    replayer: &mut Replayer,
    variant: &Variant,
    profile: &mut Profile,
    scratch: &Path,
) -> Result<Option<Samples>, Error> {
    let plan = CpuPlan {
        variant: variant.clone(),
        launch_ns: profile.opencl_ns.unwrap_or(0),
        folder: scratch.into(),
    };
    let samples: Result<Samples, String> =
        replayer.ask_extension(&Request::SampleCpu(plan.into()))?;
    Ok(samples.map_err(|why| profile.obstacle = obstacle(why, true)).ok())
}

pub fn finish(samples: &Samples, profile: &mut Profile, scratch: &Path) {
    profile.method = Method::Sampling;
    let available_ns = samples.launches_ns as f64 * profile.compute_units.unwrap_or(1) as f64;
    profile
        .counters
        .insert(name::UNITS_ACTIVE.into(), samples.running_ns as f64 / available_ns.max(1.0));
    let scratch = scratch.canonicalize().unwrap_or_else(|_| scratch.into());
    for module in &samples.modules {
        if module.file.canonicalize().is_ok_and(|file| file.starts_with(&scratch)) {
            lines::add(module, profile);
        } else {
            let library =
                format!("the library {}", module.file.file_name().unwrap_or_default().display());
            *profile.elsewhere.entry(library).or_default() += module.samples.values().sum::<u64>();
        }
    }
    *profile.elsewhere.entry(UNKNOWN_CODE.into()).or_default() += samples.stray;
    profile.elsewhere.retain(|_, count| *count > 0);
    if profile.code.iter().all(|it| it.instruction.line.is_none()) {
        let has_source = profile.sources.iter().any(Option::is_some);
        let ran_long =
            profile.elsewhere.keys().any(|it| it.starts_with("the function") || it == UNKNOWN_CODE);
        profile.obstacle = match (has_source, ran_long) {
            (false, _) => {
                obstacle("its source is not known, and its binary has no line tables", true)
            }
            (_, true) => obstacle(
                "this driver gives no line tables for the code that it runs; PoCL 7 and Intel's CPU driver do",
                false,
            ),
            (_, false) => obstacle("it is so short that no sample fell in its code", false),
        };
    }
}
