//! Launches an OpenCL kernel's own PTX through CUDA, where NVIDIA's profiling works. This is the
//! parent's side.

mod images;
mod launcher;
mod source_files;
pub mod worker;

pub use worker::Measurements;

use crate::request::{CudaPlan, Request, TIMING};
use clscope_analysis::explain::profile::{LineLimit, Measured, Method, Profile, obstacle};
use clscope_analysis::explain::{CudaReplay, Source};
use clscope_api::Quirk;
use clscope_hardware::code::ptx::AssemblerOptions;
use clscope_hardware::listing::sass;
use clscope_hardware::ptx::cuda::{Grid, translate};
use clscope_hardware::ptx::{Module, Refusal, group_size_probe};
use clscope_record::finalize::tools;
use clscope_replay::{Code, Error, Lines, Replayer, Rounds, Spread, Variant};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};
use worker::{Check, Output};

const LINE_TABLES: &str = "-nv-line-info";
const PTX: &str = "kernel.ptx";
const CUBIN: &str = "kernel.cubin";

fn refused(Refusal(reason): Refusal) -> Error {
    Error::Refused(reason)
}

/// NVIDIA's compiler fails on some loops of inlined functions when it keeps lines, and takes the whole
/// program with it. So this asks for fewer and fewer lines until the program builds.
pub fn build(
    replayer: &mut Replayer,
    edit: &Variant,
) -> Result<(Variant, Code, Option<LineLimit>), Error> {
    let steps = [
        (Lines::All, None),
        (Lines::KernelAndHelpers, None),
        (Lines::Kernel, Some(LineLimit::KernelOnly)),
    ];
    for (lines, limit) in steps {
        let variant = edit.with_line_tables(LINE_TABLES, lines);
        match replayer.build(&variant) {
            Err(Error::Build { .. }) => {}
            code => return Ok((variant, code?, limit)),
        }
    }
    Ok((edit.clone(), replayer.build(edit)?, Some(LineLimit::PtxOnly)))
}

fn parse(code: &Code) -> Result<Module, Error> {
    let text =
        code.ptx.as_deref().and_then(|text| clscope_hardware::code::ptx::text(text.as_bytes()));
    Module::parse(text.ok_or(Error::Refused("its binary is not PTX".into()))?).map_err(refused)
}

/// The size that the launch is given, or else the one that the driver chooses.
fn group_size(
    replayer: &mut Replayer,
    variant: &Variant,
    code: &Code,
    module: &Module,
) -> Result<Vec<u64>, Error> {
    if let Some(local) = variant.local(&replayer.capture, &code.limits) {
        return Ok(local);
    }
    let probe = group_size_probe(module, replayer.capture.kernel()).map_err(refused)?;
    let written = replayer.run_one(&variant.with_ptx(probe, 12), Rounds::exactly(1))?.extra;
    let sides = written.as_chunks().0.iter().map(|&side| u32::from_le_bytes(side).into());
    Ok(sides.take(replayer.capture.launch.global.len()).collect())
}

/// Translates the kernel and launches it once. `locate` is as for [`Module::relocate`].
fn load(
    replayer: &mut Replayer,
    variant: &Variant,
    (module, local): (&Module, &[u64]),
    runs_in_opencl: bool,
    locate: impl Fn(u32) -> Option<(String, u32)>,
) -> Result<Check, Error> {
    let (capture, launch) = (&replayer.capture, &replayer.capture.launch);
    let grid = Grid::new(launch.offset.as_deref(), &launch.global, local).map_err(refused)?;
    let translated = translate(module, capture.kernel(), grid, &images::describe(launch)?, locate);
    let AssemblerOptions { max_registers, optimisation } =
        AssemblerOptions::of(variant.options(capture));
    let reference = runs_in_opencl.then(|| variant.clone());
    let plan = CudaPlan {
        translated: translated.map_err(refused)?,
        max_registers,
        optimisation,
        reference,
    };
    replayer.ask_extension(&Request::LoadCuda(plan.into()))
}

/// Each instruction's line in the tables is its line of the PTX, which leads to the source.
pub fn prepare(
    replayer: &mut Replayer,
    variant: &Variant,
    code: Code,
    profile: &mut Profile,
) -> Result<(), Error> {
    let module = parse(&code)?;
    let local = profile.local.insert(group_size(replayer, variant, &code, &module)?);
    let check = load(replayer, variant, (&module, local), true, |line| Some((PTX.into(), line)))?;
    profile.resources = Some(check.resources);
    profile.is_verified = match check.output {
        Output::Same => Some(true),
        // The replay differs from the program's own launch, so OpenCL's runs differ too.
        Output::Differs(_) if profile.is_verified == Some(false) => None,
        Output::Differs(how) => return Err(Error::Refused(how)),
        Output::Unknown => None,
    };
    profile.ptx = code.ptx;
    Ok(())
}

fn time(replayer: &mut Replayer, rounds: Rounds) -> Result<u64, Error> {
    let times_ns: Vec<u64> = replayer.ask_extension(&Request::TimeCuda(rounds))?;
    Ok(Spread::of(&times_ns).median_ns)
}

pub fn measure(
    replayer: &mut Replayer,
    profile: &mut Profile,
    scratch: &Path,
) -> Result<Option<Measurements>, Error> {
    profile.cuda_ns = Some(time(replayer, TIMING)?);
    let measured: Result<Measurements, String> =
        replayer.ask_extension(&Request::ProfileCuda(scratch.join(CUBIN)))?;
    Ok(measured.map_err(|why| profile.obstacle = obstacle(why, true)).ok())
}

fn disassemble(cubin: &Path) -> Result<String, String> {
    let mut command = std::process::Command::new(tools::find_nvidias("nvdisasm")?);
    tools::run(command.args(sass::OPTIONS).arg(cubin), Instant::now() + Duration::from_secs(120))
}

pub fn finish(measurements: Measurements, profile: &mut Profile, scratch: &Path) {
    (profile.method, profile.counters) = (Method::Cuda, measurements.counters);
    let mut sections = match disassemble(&scratch.join(CUBIN)) {
        Ok(listing) => sass::parse(&listing),
        Err(why) => return profile.obstacle = obstacle(why, true),
    };
    sections.sort_by_key(|(name, _)| *name != profile.kernel.name);
    // CUPTI counts an offset from the start of the function that it names.
    let mut positions = BTreeMap::new();
    for (name, instructions) in sections {
        let mut function = (name.clone(), 0);
        for instruction in instructions {
            if let Some(label) = instruction.labels.iter().rfind(|it| !sass::is_local_label(it)) {
                function = (label.clone(), instruction.address);
            }
            positions.insert((name.clone(), instruction.address), profile.code.len());
            positions.insert(
                (function.0.clone(), instruction.address.wrapping_sub(function.1)),
                profile.code.len(),
            );
            profile.code.push(Measured { instruction, ..Measured::default() });
        }
    }
    for (place, counts) in measurements.counts {
        positions.get(&place).into_iter().for_each(|&at| profile.code[at].counts = Some(counts));
    }
    for (place, samples) in measurements.samples {
        match positions.get(&place) {
            Some(&at) => profile.code[at].samples = samples,
            None => *profile.elsewhere.entry(place.0).or_default() += samples.values().sum::<u64>(),
        }
    }
}

/// `replay --cuda`. The launch has the source's own lines, for a tool that watches it. A kernel that
/// crashes in OpenCL is launched all the same, as that is what such a tool is for.
pub fn replay(
    replayer: &mut Replayer,
    edit: &Variant,
    runs_in_opencl: bool,
    runs: usize,
) -> Result<CudaReplay, Error> {
    let device = replayer.device()?;
    if !device.has(Quirk::CudaPtx) {
        let name = device.name;
        return Err(Error::Refused(format!(
            "--cuda needs NVIDIA's OpenCL driver, and the replay is on {name}; choose with --device"
        )));
    }
    let cannot = |error: Error| {
        Error::Refused(format!("the kernel cannot be launched through CUDA: {error}"))
    };
    let (variant, code, _) = build(replayer, edit)?;
    let (module, sources) = (parse(&code).map_err(cannot)?, edit.sources(&replayer.capture)?);
    let source = Source::of(&sources, Some(&module));
    let files = source_files::write(&source, replayer.capture.trace.path());
    let locate = |line| {
        source.of_ptx(line).map(|(file, line)| (files.get(&file).cloned().unwrap_or(file), line))
    };
    let local = group_size(replayer, &variant, &code, &module).map_err(cannot)?;
    let launched =
        load(replayer, &variant, (&module, &local), runs_in_opencl, locate).and_then(|check| {
            let median_ns =
                if runs > 1 { time(replayer, Rounds::exactly(runs - 1))? } else { check.first_ns };
            Ok((check.output, median_ns))
        });
    let (matches, median_ns, failure) = match launched {
        Ok((Output::Same, ns)) => (Some(true), Some(ns), None),
        Ok((Output::Unknown, ns)) => (None, Some(ns), None),
        Ok((Output::Differs(how), ns)) => (Some(false), Some(ns), Some(how)),
        Err(error) if error.is_the_kernels() => (Some(false), None, Some(error.to_string())),
        Err(error) => return Err(cannot(error)),
    };
    Ok(CudaReplay { matches, median_ns, failure, local })
}

/// A launch that a tool has watched. The lines in the tool's log are those of the PTX.
pub struct Watched {
    /// The file and line of source for each.
    pub places: BTreeMap<u32, (String, u32)>,
    pub local: Vec<u64>,
    /// Why it did not run to its end.
    pub failure: Option<Error>,
}

/// Launches the captured kernel once, and only through CUDA.
pub fn launch_watched(replayer: &mut Replayer) -> Result<Watched, Error> {
    let edit = Variant::default();
    let (variant, code, limit) = build(replayer, &edit)?;
    let (module, sources) = (parse(&code)?, edit.sources(&replayer.capture)?);
    let source = Source::of(&sources, Some(&module));
    let lines =
        source.ptx.keys().filter(|_| source.has_text() && limit != Some(LineLimit::PtxOnly));
    let places = lines.filter_map(|&line| Some((line, source.of_ptx(line)?))).collect();
    let local = group_size(replayer, &variant, &code, &module)?;
    let launched =
        load(replayer, &variant, (&module, &local), false, |line| Some((PTX.into(), line)));
    Ok(Watched { places, local, failure: launched.err() })
}
