//! Where rcprof puts its files.

use super::Args;
use crate::output;
use crate::save::Destination;
use anyhow::{Context, ensure};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 4] = ["atp", "csv", "occupancy", "html"];

pub struct Outputs {
    /// Absolute, as the working folder changes.
    named: PathBuf,
    /// The kind of file that gets the very name.
    first: &'static str,
    /// Absolute too.
    inputs: Vec<PathBuf>,
}

impl Outputs {
    pub fn of(args: &Args) -> anyhow::Result<Self> {
        let first = match args {
            Args { apitrace: true, .. } => "atp",
            Args { perfcounter: true, .. } => "csv",
            _ => "",
        };
        let named = match &args.outputfile {
            Some(path) => match path.to_str() {
                Some(text) => text.replace("___PID___", &unique()).into(),
                None => path.clone(),
            },
            None => {
                let home = std::env::home_dir().context("there is no home folder; give -o")?;
                home.join(if args.apitrace { "apitrace.atp" } else { "Session1.csv" })
            }
        };
        Self::named(&named, first, args)
    }

    pub fn named(path: &Path, first: &'static str, args: &Args) -> anyhow::Result<Self> {
        let is_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        ensure!(!is_folder, "--outputfile {} is a folder; name a file in it", path.display());
        let mut outputs = Self { named: std::path::absolute(path)?, first, inputs: Vec::new() };
        outputs.protect(args.inputs());
        Ok(outputs)
    }

    /// No output will replace any of these files.
    pub fn protect(&mut self, files: impl IntoIterator<Item = impl AsRef<Path>>) {
        self.inputs.extend(files.into_iter().flat_map(std::path::absolute));
    }

    pub fn destination(&self, extension: &str) -> anyhow::Result<Destination> {
        let inputs: Vec<_> = self.inputs.iter().map(PathBuf::as_path).collect();
        Destination::new(&self.path(extension), &inputs)
    }

    pub fn folder(&self) -> &Path {
        self.named.parent().unwrap_or(&self.named)
    }

    /// `app.atp` gives `app.occupancy`, and `app.v2` gives `app.v2.occupancy`.
    pub fn path(&self, extension: &str) -> PathBuf {
        let is_rcps = EXTENSIONS.iter().any(|known| self.named.extension() == Some(known.as_ref()));
        if is_rcps {
            self.named.with_extension(extension)
        } else if extension == self.first {
            self.named.clone()
        } else {
            let mut name = OsString::from(&self.named);
            name.extend([".", extension].map(OsString::from));
            name.into()
        }
    }

    pub fn write(
        &self,
        extension: &str,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let destination = self.destination(extension)?;
        destination.stream(write)?;
        output::tell(format_args!("wrote {}", destination.path().display()));
        Ok(())
    }
}

fn unique() -> String {
    format!("{}_{}", std::process::id(), clscope_sys::clock::realtime_ns() / 1000)
}
