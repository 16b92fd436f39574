//! A process at its end, and the words for what was in it.

use super::outstanding::{Outstanding, Unfinished};
use super::{Failure, FailureKind};
use crate::parameters::{self, Takes};
use crate::{CallRef, CitedCall};
use clscope_model::names::{readable, shortened};
use clscope_model::units::{bytes, hex, sizes};
use clscope_model::walk::World;
use clscope_model::{Argument, Catalog, Device, KernelId, Process, QueueId, Trace};

pub struct Scene<'a> {
    pub trace: &'a Trace,
    pub process: &'a Process,
    pub world: &'a World,
    pub state: &'a Outstanding,
    /// The last moment at which the process is known to have lived.
    pub end_ns: u64,
}

impl Scene<'_> {
    pub fn catalog(&self) -> &Catalog {
        &self.world.model.catalog
    }

    pub fn cite(&self, call: &CallRef) -> CitedCall {
        call.cite(self.world, &self.process.functions, self.end_ns)
    }

    /// `clFinish at app.c:41`.
    pub fn call(&self, call: &CallRef) -> String {
        let cited = self.cite(call);
        format!("{}{}", cited.function, cited.at())
    }

    pub fn kernel(&self, kernel: KernelId) -> String {
        format!(
            "kernel {}",
            shortened(&[readable(&self.catalog().kernels[kernel].name)], 100).concat()
        )
    }

    /// `kernel blur`, or the function of another command.
    pub fn title(&self, it: &Unfinished) -> String {
        it.command.kernel.map_or_else(|| self.cite(&it.call).function, |kernel| self.kernel(kernel))
    }

    /// The title, and where it was enqueued if that is known.
    pub fn command(&self, it: &Unfinished) -> String {
        let source = self.cite(&it.call).source;
        self.title(it)
            + &source.map_or_else(String::new, |frame| format!(" (enqueued at {})", frame.place()))
    }

    pub fn device(&self, queue: Option<QueueId>) -> Option<&Device> {
        Some(&self.catalog().devices[self.catalog().queues[queue?].device_index?])
    }

    pub fn source(&self, kernel: KernelId) -> Option<String> {
        let sources = self.catalog().sources_of(self.catalog().kernels[kernel].program?);
        let text = |code: &clscope_model::Code| {
            Some(String::from_utf8_lossy(&code.read(self.trace)?).into_owned())
        };
        sources.into_iter().map(text).collect()
    }

    /// The name and type of each parameter, as far as they are known.
    pub fn parameters(&self, kernel: KernelId, count: usize) -> Vec<(String, Takes)> {
        let listed = self
            .source(kernel)
            .and_then(|text| parameters::of(&text, &self.catalog().kernels[kernel].name));
        let parameter = |index: usize| match listed.as_ref().and_then(|all| all.get(index)) {
            Some(parameter) => (parameter.name.clone(), parameter.takes.clone()),
            None => {
                let name =
                    self.catalog().argument_names.get(&kernel).and_then(|all| all.get(index));
                (name.cloned().unwrap_or_else(|| format!("argument {index}")), Takes::Unknown)
            }
        };
        (0..count).map(parameter).collect()
    }

    fn value(&self, argument: &Argument, takes: &Takes) -> String {
        let kind = if let Takes::Value(kind) = takes { kind.as_str() } else { "" };
        match argument {
            Argument::Object(name, _) => match self.state.buffer_bytes.get(name) {
                Some(&size) => format!("{name} ({})", bytes(size)),
                None => name.to_string(),
            },
            Argument::Inside(name, offset) => format!("{name} + {offset}"),
            Argument::Address(address) => format!("{address:#x}"),
            Argument::Symbol(text) => text.clone(),
            Argument::Null => "NULL".into(),
            Argument::Bytes(value) => match (Argument::number_in(value), kind) {
                (Some(0), _) if *takes == Takes::Memory => "NULL".into(),
                (Some(bits), "float") => f32::from_bits(bits as u32).to_string(),
                (Some(bits), "double") => f64::from_bits(bits).to_string(),
                (Some(bits), "int") => (bits as i32).to_string(),
                (Some(bits), "long") => (bits as i64).to_string(),
                (Some(bits), _) => bits.to_string(),
                (None, _) => format!("bytes {}", hex(&value[..value.len().min(32)])),
            },
            _ => "unknown".into(),
        }
    }

    pub fn arguments(&self, kernel: KernelId, arguments: &[Argument]) -> String {
        let parameters = self.parameters(kernel, arguments.len());
        let pairs = parameters.iter().zip(arguments);
        let all = pairs
            .map(|((name, takes), argument)| format!("{name} = {}", self.value(argument, takes)));
        Vec::from_iter(all).join(", ")
    }

    /// A launch with its sizes and arguments.
    pub fn launch(&self, it: &Unfinished) -> String {
        let Some(kernel) = it.command.kernel else { return self.command(it) };
        let (global, local) = (sizes(it.command.shape.global()), it.command.shape.local());
        let local = local.map_or("left to the driver".into(), sizes);
        let arguments = self.arguments(kernel, &it.arguments);
        let arguments = if arguments.is_empty() { arguments } else { format!("; {arguments}") };
        format!("{}: global size {global}, local size {local}{arguments}", self.command(it))
    }

    pub fn failure(
        &self,
        kind: FailureKind,
        call: Option<&CallRef>,
        message: String,
        fix: impl Into<String>,
    ) -> Failure {
        Failure {
            kind,
            pid: self.process.info.pid,
            message,
            detail: Vec::new(),
            fix: fix.into(),
            kernel: None,
            object: None,
            call: call.map(|call| self.cite(call)).unwrap_or_default(),
            is_certain: true,
            stalled_ns: None,
        }
    }
}
