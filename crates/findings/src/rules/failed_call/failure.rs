//! A call that failed, and what the trace knows about it.

use super::origins::Origins;
use crate::memory::Argument;
use crate::rules::prelude::*;
use clscope_analysis::parameters::Parameter;
use clscope_model::KernelLimits;
use clscope_model::call::Call;
use std::rc::Rc;

pub struct Failure<'a> {
    pub process_view: &'a ProcessView<'a>,
    pub call: &'a Call<'a>,
    pub origins: &'a Origins,
    pub kernel: Option<KernelId>,
    pub program: Option<ProgramId>,
    pub object: Option<Name>,
}

/// Why a call failed: what was expected and what was given.
pub struct Cause {
    pub text: String,
    /// Where the status alone would give a vaguer one.
    pub fix: Option<&'static str>,
}

impl From<String> for Cause {
    fn from(text: String) -> Self {
        Self { text, fix: None }
    }
}

pub fn cause(text: impl Into<String>, fix: &'static str) -> Option<Cause> {
    Some(Cause { text: text.into(), fix: Some(fix) })
}

impl Failure<'_> {
    pub fn device(&self) -> Option<&Device> {
        let of_parent = || {
            let context =
                self.origins.context(Kind::Memory, self.call.word(clscope_api::Param::buffer)?)?;
            self.process_view.catalog().devices_of(context).next()
        };
        self.process_view.device(self.process_view.model.device_of(self.call).or_else(of_parent))
    }

    pub fn limits(&self) -> KernelLimits {
        let known = self.kernel.zip(self.process_view.model.device_of(self.call));
        known.map_or_else(Default::default, |(kernel, device)| {
            self.process_view.catalog().limits_on(kernel, device)
        })
    }

    pub fn parameters(&self) -> Option<Rc<[Parameter]>> {
        self.process_view.memory.sources.parameters(self.process_view.model, self.kernel?)
    }

    /// `2 (scale)`.
    pub fn argument(&self, index: usize) -> String {
        match self.parameters().as_ref().and_then(|list| list.get(index)) {
            Some(parameter) => format!("{index} ({})", parameter.name),
            None => index.to_string(),
        }
    }

    pub fn arguments(&self) -> Option<&[Argument]> {
        let object = self.process_view.memory.kernel_of(self.call)?;
        // A filter may have left out the calls that set them.
        (!object.opaque && self.process_view.sees_every_call).then_some(&object.arguments)
    }
}
