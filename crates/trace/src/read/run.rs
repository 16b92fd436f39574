//! What the launcher and the preload library leave in a trace.

use crate::folder;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};
use std::path::Path;

/// How the launched program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
}

/// One launcher's account of its program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub host: String,
    pub pid: u32,
    pub command: Vec<String>,
    pub start_ns: u64,
    /// `None` while the program runs, and if the launcher was killed.
    pub end_ns: Option<u64>,
    pub ending: Option<Ending>,
    /// Why the preload library cannot enter the program, if the launcher can tell.
    pub obstacle: Option<String>,
    #[serde(default)]
    pub strays: Vec<Stray>,
}

/// A process of a run that the launcher saw without the preload library or its variables.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stray {
    pub pid: u32,
    /// The name of its program.
    pub name: String,
    /// The OpenCL loader or driver that it had loaded, if one was seen.
    pub library: Option<String>,
}

impl Run {
    /// Writes the run's file, in place: the space is taken before the disk can fill.
    pub fn save(&self, trace: &Path) -> io::Result<()> {
        let name = format!("{}.{}", folder::stem(&self.host, self.pid), folder::RUN);
        let mut text = serde_json::to_vec(self)?;
        text.push(b'\n');
        if self.ending.is_none() {
            text.extend([b' '; 64]);
        }
        let mut file = folder::private_file().open(trace.join(name))?;
        file.write_all(&text)?;
        file.set_len(text.len() as u64)
    }
}

/// What the preload library saw of a loader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Attachment {
    /// It was left to load the layer itself.
    Layer,
    /// Its symbols were redirected.
    Symbols,
    /// It told the program that there is no platform.
    NoPlatform,
    /// It served the program without the layer.
    Failed,
    /// Not a loader: the path is the trace of a `clscope run` inside this one.
    Nested,
}

#[derive(Clone, Debug, Serialize)]
pub struct LoaderNote {
    pub attachment: Attachment,
    pub path: String,
}

impl LoaderNote {
    /// Tells the trace `outer` that what it would have recorded is in the trace `inner`.
    pub fn leave_nested(outer: &Path, inner: &Path) -> io::Result<()> {
        let path = outer.join(format!("nested-{}.{}", std::process::id(), folder::LOADER));
        folder::private_file()
            .open(path)?
            .write_all(format!("nested {}", inner.display()).as_bytes())
    }

    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let (word, path) = text.split_once(' ')?;
        let attachment = match word {
            "layer" => Attachment::Layer,
            "symbols" => Attachment::Symbols,
            "no-platform" => Attachment::NoPlatform,
            "failed" => Attachment::Failed,
            "nested" => Attachment::Nested,
            _ => return None,
        };
        Some(Self { attachment, path: path.into() })
    }
}
