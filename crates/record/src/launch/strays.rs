//! Finds the processes of a run that clscope is not in, such as one whose wrapper has cleared the
//! environment. Nothing of ours runs inside them, so the launcher asks the system about them.

use crate::libraries;
use clscope_sys::processes::{self, Image};
use clscope_trace::read::Stray;
use clscope_trace::setting;
use object::{Object, ObjectSymbol, ReadCache};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// A build script may start thousands, and a few tell the user all there is to know.
const MAX_STRAYS: usize = 32;

#[derive(Default)]
pub struct Search {
    strays: BTreeMap<u32, Stray>,
    /// The processes that we are in, each with what tells its present program from its next.
    entered: BTreeMap<u32, Image>,
    /// Whether each library that a stray has loaded is a loader or a driver.
    libraries: BTreeMap<PathBuf, bool>,
}

/// Every loader and every driver exports this function.
fn is_opencl(library: &Path) -> bool {
    let Ok(file) = File::open(library) else { return false };
    object::File::parse(&ReadCache::new(file)).is_ok_and(|file| {
        let mut defined = file.dynamic_symbols().filter(|symbol| symbol.is_definition());
        defined.any(|symbol| symbol.name() == Ok("clGetExtensionFunctionAddress"))
    })
}

impl Search {
    /// Looks once at `root` and all its descendants.
    pub fn look(&mut self, root: u32) {
        let before = std::mem::take(&mut self.entered);
        for pid in processes::descendants(root) {
            let Some(image) = Image::of(pid) else { continue };
            if before.get(&pid) == Some(&image) || self.examine(pid, &image) == Some(true) {
                self.entered.insert(pid, image);
            }
        }
    }

    /// Whether we are in the process. `None` if that cannot be told yet.
    fn examine(&mut self, pid: u32, image: &Image) -> Option<bool> {
        if self.strays.get(&pid).is_some_and(|stray| stray.library.is_some()) {
            return Some(false);
        }
        let name = image.name.clone();
        let files = match processes::code_files(pid) {
            Ok(files) => BTreeSet::from_iter(files),
            // It has become another user, as under `sudo`.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.add(Stray { pid, name, library: None });
                return Some(false);
            }
            Err(_) => return None,
        };
        files.iter().find(|file| processes::is_c_library(file))?;
        let environment = processes::initial_environment(pid).ok()?;
        let has = |name: &str| environment.iter().any(|variable| variable.0 == name);
        let is_entered = [setting::TRACE, setting::LAYER].into_iter().all(has)
            && files.iter().any(|file| libraries::is_ours(file));
        // What was read may be partly of the program that it has gone on to.
        Image::of(pid).filter(|now| now == image)?;
        if !is_entered {
            let library = files.into_iter().find(|file| {
                *self.libraries.entry(file.clone()).or_insert_with(|| is_opencl(file))
            });
            self.add(Stray { pid, name, library: library.map(|it| it.to_string_lossy().into()) });
        }
        Some(is_entered)
    }

    fn add(&mut self, stray: Stray) {
        self.strays.insert(stray.pid, stray);
        if self.strays.len() > MAX_STRAYS {
            let least = self.strays.values().min_by_key(|stray| stray.library.is_some());
            least.map(|stray| stray.pid).map(|pid| self.strays.remove(&pid));
        }
    }

    pub fn into_strays(self) -> Vec<Stray> {
        self.strays.into_values().collect()
    }
}
