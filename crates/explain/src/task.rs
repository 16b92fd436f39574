//! The measurement of one kernel, in three steps. Only the second needs the device to itself.

use crate::request::TIMING;
use crate::{cpu, cuda, stream};
use clscope_analysis::explain::profile::{LineLimit, Method, Profile, SCHEMA, obstacle};
use clscope_api::Quirk;
use clscope_replay::{Capture, Error, Lines, Replayer, Rounds, Setup, Spread, Variant};
use std::collections::BTreeMap;
use tempfile::TempDir;

/// Replays a variant, whose launch takes the given nanoseconds, under the whole device's counters.
pub type DeviceCounters<'a> =
    &'a (dyn Fn(&mut Replayer, &Variant, u64) -> Option<BTreeMap<String, f64>> + Sync);

enum Route {
    Cuda(Option<cuda::Measurements>),
    Cpu(Option<cpu::worker::Samples>),
    /// There will be no lines. The device's counters may still give a verdict.
    Blocked {
        has_counters: bool,
    },
}

pub(crate) struct Task {
    replayer: Replayer,
    variant: Variant,
    profile: Profile,
    route: Route,
    scratch: TempDir,
}

impl Task {
    /// Starts a worker, builds the kernel with line tables and launches it once.
    pub fn prepare(mut capture: Capture, setup: &Setup, edit: &Variant) -> Result<Self, Error> {
        let scratch = clscope_record::scratch_folder()
            .map_err(|error| Error::Refused(format!("{error:#}")))?;
        capture.recall_source();
        let mut replayer = Replayer::new(
            capture,
            Setup { environment: cpu::environment(scratch.path()), ..setup.clone() },
        );
        let (device, capture) = (replayer.device()?, &replayer.capture);
        if setup.job.device.is_none() && device.name != capture.launch.device.name {
            let name = &capture.launch.device.name;
            return Err(Error::Refused(format!(
                "{name} is not on this machine; choose another with --device"
            )));
        }
        let mut profile = Profile {
            schema: SCHEMA,
            launch: capture.number,
            pid: capture.pid,
            device: device.name.clone(),
            compute_units: device.compute_units,
            global: capture.launch.global.clone(),
            sources: edit.sources(capture)?,
            ..Profile::default()
        };
        profile.kernel.name = capture.kernel().into();
        let (variant, code, mut route);
        if device.has(Quirk::CudaPtx) {
            (variant, code, profile.line_limit) = cuda::build(&mut replayer, edit)?;
            profile.sources.retain(|_| profile.line_limit != Some(LineLimit::PtxOnly));
            route = Route::Cuda(None);
        } else if device.has(Quirk::HostLineTables) {
            (variant, route) =
                (edit.with_line_tables(cpu::LINE_TABLES, Lines::All), Route::Cpu(None));
            code = replayer.build(&variant)?;
        } else {
            let reason = format!(
                "with the driver {}, clscope cannot measure lines, stalls or achieved occupancy",
                device.platform
            );
            profile.obstacle = obstacle(reason, false);
            (variant, route) = (edit.clone(), Route::Blocked { has_counters: false });
            code = replayer.build(&variant)?;
        }
        let first = replayer.run_one(&variant, Rounds::exactly(1))?;
        let is_comparable = !edit.is_edited() && device.name == replayer.capture.launch.device.name;
        let check = first.check.filter(|check| is_comparable && !check.varies);
        (profile.local, profile.is_verified) =
            (first.local, check.as_ref().map(|check| check.matches()));
        match route {
            Route::Cuda(_) => {
                if let Err(error) = cuda::prepare(&mut replayer, &variant, code, &mut profile) {
                    profile.obstacle =
                        obstacle(format!("it cannot be launched through CUDA: {error}"), false);
                    route = Route::Blocked { has_counters: true };
                }
            }
            Route::Cpu(_) => {
                profile.vectorization = cpu::vectorization(&replayer, &device, &code.log)
            }
            Route::Blocked { .. } => {}
        }
        Ok(Self { replayer, variant, profile, route, scratch })
    }

    pub fn is_on_cpu(&self) -> bool {
        matches!(self.route, Route::Cpu(_))
    }

    pub fn measure(&mut self, device_counters: DeviceCounters) -> Result<(), Error> {
        let Self { replayer, variant, profile, scratch, .. } = self;
        let launch_ns = Spread::of(&replayer.run_one(variant, TIMING)?.times_ns).median_ns;
        profile.opencl_ns = Some(launch_ns);
        match &mut self.route {
            Route::Cuda(measurements) => {
                *measurements = cuda::measure(replayer, profile, scratch.path())?
            }
            Route::Cpu(samples) => {
                *samples = cpu::measure(replayer, variant, profile, scratch.path())?
            }
            Route::Blocked { has_counters } => {
                if let Some(counters) =
                    has_counters.then(|| device_counters(replayer, variant, launch_ns)).flatten()
                {
                    (profile.method, profile.counters) = (Method::DeviceCounters, counters);
                } else {
                    profile.stream = stream::measure(replayer, profile);
                }
            }
        }
        replayer.restart();
        Ok(())
    }

    /// Disassembles, and joins the measurements to the instructions.
    pub fn finish(mut self) -> Profile {
        match self.route {
            Route::Cuda(Some(measurements)) => {
                cuda::finish(measurements, &mut self.profile, self.scratch.path())
            }
            Route::Cpu(Some(samples)) => {
                cpu::finish(&samples, &mut self.profile, self.scratch.path())
            }
            _ => {}
        }
        self.profile
    }
}

/// Measures an edit of a captured kernel. The profile is not stored.
pub fn profile_edit(capture: Capture, setup: &Setup, edit: &Variant) -> Result<Profile, Error> {
    let mut task = Task::prepare(capture, setup, edit)?;
    task.measure(&|_, _, _| None)?;
    Ok(task.finish())
}
