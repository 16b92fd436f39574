//! The captures that a trace holds.

use crate::Error;
use crate::capture::read_manifest;
use clscope_trace::capture::Manifest;
use clscope_trace::folder;
use clscope_trace::read::Trace;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Every attempt at a capture in a trace, by kernel, launch and process.
pub struct Catalog {
    manifests: Vec<(PathBuf, Manifest)>,
    damaged: Vec<Error>,
}

fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl Catalog {
    pub fn of(trace: &Trace) -> Self {
        let mut catalog = Self { manifests: Vec::new(), damaged: Vec::new() };
        for path in trace.files(folder::CAPTURE) {
            match read_manifest(path) {
                Ok(manifest) => catalog.manifests.push((path.into(), manifest)),
                Err(error) => catalog.damaged.push(error),
            }
        }
        catalog.manifests.sort_by_key(|(_, it)| (it.kernel.clone(), it.number, it.pid));
        catalog
    }

    pub fn manifests(&self) -> impl Iterator<Item = (&Path, &Manifest)> {
        self.manifests.iter().map(|(path, manifest)| (&**path, manifest))
    }

    /// Why each of the other files cannot be read.
    pub fn damage(&self) -> impl Iterator<Item = &Error> {
        self.damaged.iter()
    }

    fn all(&self) -> impl Iterator<Item = &Manifest> {
        self.manifests.iter().map(|(_, manifest)| manifest)
    }

    /// The kernels that can be replayed.
    pub fn kernels(&self) -> BTreeSet<&str> {
        self.all().filter(|it| it.problem().is_none()).map(|it| &*it.kernel).collect()
    }

    /// Each kernel that could not be captured, and why.
    pub fn problems(&self) -> BTreeSet<(&str, &str)> {
        self.all().filter_map(|it| Some((&*it.kernel, it.problem()?))).collect()
    }

    /// Whether the launch with this number came, of any kernel whose name `is_wanted`.
    pub fn has_attempt(&self, is_wanted: impl Fn(&str) -> bool, number: u64) -> bool {
        // A kernel in a command buffer has no number.
        self.all().any(|it| [number, 0].contains(&it.number) && is_wanted(&it.kernel))
    }

    /// The files that fit what the user gave, of which the first is the one to replay.
    pub fn choose(
        &self,
        kernel: Option<&str>,
        number: Option<u64>,
        pid: Option<u32>,
    ) -> Result<Vec<&Path>, Error> {
        // What is missing may be what is damaged.
        let refuse =
            |message| Err(self.damaged.first().cloned().unwrap_or(Error::Refused(message)));
        let names: BTreeSet<_> = self.all().map(|it| &*it.kernel).collect();
        let kernel = match (kernel.map(str::trim), names.first()) {
            (kernel, None) => {
                let kernel = kernel.unwrap_or("KERNEL");
                return refuse(format!(
                    "the trace has no captured launch; record one with `clscope run --capture {kernel}`"
                ));
            }
            (Some(kernel), _) if names.contains(kernel) => kernel,
            (None, Some(only)) if names.len() == 1 => only,
            (Some(kernel), _) => {
                return refuse(format!(
                    "{kernel} was not captured; the trace has {}",
                    listed(names)
                ));
            }
            (None, _) => {
                let names = listed(names);
                return Err(Error::Refused(format!("choose a kernel with --kernel: {names}")));
            }
        };
        let named = || self.manifests.iter().filter(|(_, it)| it.kernel == kernel);
        let fits = |it: &Manifest| {
            number.is_none_or(|number| it.number == number) && pid.is_none_or(|pid| it.pid == pid)
        };
        let mut found: Vec<_> = named().filter(|(_, it)| fits(it)).collect();
        if found.is_empty() {
            let all = named().map(|(_, it)| format!("launch {} in process {}", it.number, it.pid));
            return refuse(format!(
                "that launch of {kernel} was not captured; the trace has {}",
                listed(all)
            ));
        }
        let is_whole = |(_, it): &&(_, Manifest)| it.problem().is_none();
        if found.iter().any(is_whole) {
            found.retain(is_whole);
        }
        Ok(found.into_iter().map(|(path, _)| &**path).collect())
    }
}
