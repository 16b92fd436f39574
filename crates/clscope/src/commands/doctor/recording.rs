//! Records programs of our own, to see that the layer attaches and that devices give times.

use super::{Check, MOVE_CACHE, Topic, ask};
use crate::device_list::{Listing, NO_DEVICE};
use anyhow::{Context, ensure};
use clscope_analysis::summary::Summary;
use clscope_driver::{DeviceInfo, Library, Session};
use clscope_model::{Attachment, Trace};
use clscope_record::child::{ChildOutput, own_command, own_program};
use std::path::Path;

const KERNEL: &str = "kernel void twice(global float *x) { x[get_global_id(0)] *= 2; }";
const ITEMS: usize = 1024;

pub fn workload(index: usize) -> anyhow::Result<u8> {
    let devices = Library::open()?.devices()?;
    let session = Session::new(devices.get(index).context(NO_DEVICE)?)?;
    let (buffer, mut values) = (session.buffer(ITEMS)?, [21.0; ITEMS]);
    session.write(&buffer, 0, &values)?;
    session.launch(&session.kernel(KERNEL, c"twice")?, &[&buffer], [ITEMS, 1], None)?;
    session.read(&buffer, 0, &mut values)?;
    ensure!(values == [42.0; ITEMS], "it computed a wrong result");
    Ok(0)
}

fn record(
    scratch: &Path,
    name: &str,
    words: &[&str],
) -> anyhow::Result<(ChildOutput, Option<Trace>)> {
    let (trace, mut command) = (scratch.join(name), own_command()?);
    command.args(["run", "--quiet", "-o"]).arg(&trace).arg("--").arg(own_program()?).args(words);
    Ok((ask(&mut command)?, Trace::open(&trace).ok()))
}

/// The check, and the devices if there is a loader to ask.
pub fn loader(scratch: &Path) -> anyhow::Result<(Check, Option<Vec<DeviceInfo>>)> {
    let (said, trace) = record(scratch, "loader", &Listing::ASK)?;
    let notes = trace.map(|trace| trace.loaders.clone()).unwrap_or_default();
    let noted = |wanted| notes.iter().find(|note| note.attachment == wanted).map(|note| &note.path);
    let check = if let Some(path) = noted(Attachment::Failed) {
        Topic::Loader.failed(path, "it did not load clscope's layer").advising(MOVE_CACHE)
    } else if let Some(path) = noted(Attachment::Layer) {
        Topic::Loader.passed(path, "it supports layers")
    } else if let Some(path) = noted(Attachment::Symbols) {
        Topic::Loader.passed(path, "clscope attaches to it by its symbols")
    } else {
        let cause = said.failure.as_deref().unwrap_or("clscope could not see it load");
        if cause.starts_with("there is no OpenCL loader") {
            let check = Topic::Loader.failed("libOpenCL.so.1", "not found").advising(
                "install ocl-icd-libopencl1 (Debian, Ubuntu) or ocl-icd (Fedora, conda-forge); \
                 a program that brings its own, as pyopencl does, can be recorded without it",
            );
            return Ok((check, None));
        }
        Topic::Loader.failed("the system's", cause)
    };
    Ok((check, Some(Listing::read(&said.stdout).unwrap_or_default())))
}

/// The check, and whether the device's calls were recorded.
pub fn device(scratch: &Path, device: &DeviceInfo) -> anyhow::Result<(Check, bool)> {
    let index = device.index.to_string();
    let (said, trace) = record(scratch, &index, &["doctor-workload", &index])?;
    let summary = trace.and_then(|trace| Summary::of(&trace).ok());
    let timed = summary.as_ref().and_then(|summary| Some(summary.kernels.first()?.timed));
    let name = format!("{index} {} ({})", device.name, device.r#type);
    let check = match (&said.failure, timed) {
        (Some(cause), _) => Topic::Device
            .failed(name, format!("a test kernel failed: {cause}"))
            .advising("check that another OpenCL program, such as clinfo or clpeak, works on it"),
        (None, None) => {
            let empty = summary.and_then(|summary| summary.empty);
            let cause = empty.map_or_else(|| "nothing was recorded".into(), |empty| empty.message);
            Topic::Device.failed(name, cause)
        }
        (None, Some(0)) => Topic::Device
            .failed(name, "recorded, but the driver's timestamps are not valid")
            .advising("calls and most findings work; for kernels' times, try a newer driver"),
        (None, Some(_)) => Topic::Device.passed(name, "a kernel was recorded and timed"),
    };
    Ok((check, said.failure.is_none() && timed.is_some()))
}
