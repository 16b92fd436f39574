//! The variables that attach the layer.

use super::libraries::{self, Libraries};
use anyhow::Context;
use clscope_sys::library::PRELOAD_VARIABLE as PRELOAD;
use clscope_sys::os_string;
use clscope_trace::setting;
use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

/// The layer's settings, by name.
#[derive(Clone, Default)]
pub struct Settings(pub Vec<(&'static str, String)>);

impl Settings {
    /// Sets `name` to a value or a list, unless there is none.
    pub fn set<T: ToString>(&mut self, name: &'static str, items: impl IntoIterator<Item = T>) {
        let value = setting::encode(items.into_iter().map(|item| item.to_string()));
        self.0.extend((!value.is_empty()).then_some((name, value)));
    }
}

pub struct Environment(pub Vec<(&'static str, OsString)>);

const LAYERS: (&str, &[u8]) = ("OPENCL_LAYERS", b":");
const NVTX: (&str, &[u8]) = ("NVTX_INJECTION64_PATH", b"");

/// A variable's list without any clscope's libraries, and then with `ours`.
fn list((name, separators): (&str, &[u8]), ours: Option<&Path>) -> OsString {
    let list = env::var_os(name).unwrap_or_default();
    let entries = list.as_encoded_bytes().split(|byte| separators.contains(byte));
    let others = entries
        .filter(|&entry| !entry.is_empty() && !libraries::is_ours(os_string(entry).as_ref()));
    os_string(
        others
            .chain(ours.map(|ours| ours.as_os_str().as_encoded_bytes()))
            .collect::<Vec<_>>()
            .join(&b':'),
    )
}

impl Environment {
    pub fn new(trace: &Path, libraries: &Libraries, settings: Settings) -> anyhow::Result<Self> {
        let trace = std::path::absolute(trace)
            .with_context(|| format!("cannot locate {}", trace.display()))?;
        // The last layer is the nearest to the program, and so sees what the program does.
        let layers = list(LAYERS, Some(&libraries.layer));
        let mut variables = vec![
            (PRELOAD.0, list(PRELOAD, Some(&libraries.preload))),
            (LAYERS.0, layers.clone()),
            (setting::LAYER_LIST, layers),
            (setting::LAYER, libraries.layer.clone().into()),
            (setting::TRACE, trace.into()),
        ];
        // NVTX takes one tool, and the user may have chosen another.
        if list(NVTX, None).is_empty() {
            variables.push((NVTX.0, libraries.layer.clone().into()));
        }
        variables.extend(settings.0.into_iter().map(|(name, value)| (name, value.into())));
        Ok(Self(variables))
    }

    /// Takes `command` out of a run that this one is inside of.
    pub fn detach(command: &mut Command) -> &mut Command {
        setting::names().for_each(|name| _ = command.env_remove(name));
        for variable in [PRELOAD, LAYERS, NVTX] {
            match list(variable, None) {
                others if others.is_empty() => command.env_remove(variable.0),
                others => command.env(variable.0, others),
            };
        }
        command
    }

    pub fn apply(self, command: &mut Command) {
        Self::detach(command).envs(self.0);
    }
}
