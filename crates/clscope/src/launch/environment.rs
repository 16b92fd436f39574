//! The variables that attach the layer.

use super::libraries::{self, Libraries};
use super::options::Settings;
use anyhow::Context;
use clscope_layer::settings;
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;

pub struct Environment(pub Vec<(&'static str, OsString)>);

/// The list in the variable `name` with `ours` last, and without any other copy of clscope's.
fn with_ours_last(name: &str, separators: &[u8], ours: &Path) -> OsString {
    let list = env::var_os(name).unwrap_or_default();
    let entries = list.as_bytes().split(|byte| separators.contains(byte));
    let others = entries.filter(|entry| {
        !entry.is_empty() && !libraries::is_ours(Path::new(OsStr::from_bytes(entry)))
    });
    OsString::from_vec(others.chain([ours.as_os_str().as_bytes()]).collect::<Vec<_>>().join(&b':'))
}

impl Environment {
    pub fn new(trace: &Path, libraries: &Libraries, settings: Settings) -> anyhow::Result<Self> {
        let trace = std::path::absolute(trace)
            .with_context(|| format!("cannot locate {}", trace.display()))?;
        // The last layer is the nearest to the program, and so sees what the program does.
        let layers = with_ours_last("OPENCL_LAYERS", b":", &libraries.layer);
        let mut variables = vec![
            ("LD_PRELOAD", with_ours_last("LD_PRELOAD", b": ", &libraries.preload)),
            ("OPENCL_LAYERS", layers.clone()),
            (settings::LAYER_LIST, layers),
            (settings::LAYER, libraries.layer.clone().into()),
            (settings::TRACE, trace.into()),
        ];
        variables.extend(settings.into_iter().map(|(name, value)| (name, value.into())));
        Ok(Self(variables))
    }

    /// The settings of a run that this one is inside of do not carry over.
    pub fn apply(self, command: &mut Command) {
        settings::names().for_each(|name| _ = command.env_remove(name));
        command.envs(self.0);
    }
}
