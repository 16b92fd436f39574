//! Finds the processes of a run that clscope is not in, such as one whose wrapper has cleared the
//! environment. Nothing of ours runs inside them, so the launcher looks through `/proc`.

use super::libraries;
use clscope_layer::settings;
use clscope_trace::read::Stray;
use object::{Object, ObjectSymbol, ReadCache};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// A build script may start thousands, and a few tell the user all there is to know.
const MAX_STRAYS: usize = 32;

#[derive(Default)]
pub struct Search {
    strays: BTreeMap<u32, Stray>,
    /// The processes that we are in, each with what tells its present program from its next.
    entered: BTreeMap<u32, String>,
    /// Whether each library that a stray has loaded is a loader or a driver.
    libraries: BTreeMap<PathBuf, bool>,
}

fn descendants(root: u32) -> Vec<u32> {
    let (mut all, mut next) = (vec![root], 0);
    while let Some(pid) = all.get(next) {
        for thread in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
            all.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        next += 1;
    }
    all
}

/// A running process's name, and its start time and the addresses of its code and stack.
fn identify(pid: u32) -> Option<(String, String)> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    let (name, fields) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<_> = fields.split(' ').collect();
    // A process that is exiting has no memory.
    let has_memory = *fields.get(20)? != "0";
    has_memory
        .then(|| Some((name.into(), [&fields[19..20], fields.get(23..26)?].concat().join(" "))))?
}

/// Every loader and every driver exports this function.
fn is_opencl(library: &Path) -> bool {
    let Ok(file) = File::open(library) else { return false };
    object::File::parse(&ReadCache::new(file)).is_ok_and(|file| {
        let mut defined = file.dynamic_symbols().filter(|symbol| symbol.is_definition());
        defined.any(|symbol| symbol.name() == Ok("clGetExtensionFunctionAddress"))
    })
}

/// The files that a process has mapped as code.
fn code_files(maps: &str) -> BTreeSet<&Path> {
    let code =
        maps.lines().filter(|line| line.split(' ').nth(1).is_some_and(|it| it.contains('x')));
    code.filter_map(|line| Some(Path::new(&line[line.find('/')?..]))).collect()
}

impl Search {
    /// Looks once at `root` and all its descendants.
    pub fn look(&mut self, root: u32) {
        let before = std::mem::take(&mut self.entered);
        for pid in descendants(root) {
            let Some((name, program)) = identify(pid) else { continue };
            if before.get(&pid) == Some(&program) || self.examine(pid, name, &program) == Some(true)
            {
                self.entered.insert(pid, program);
            }
        }
    }

    /// Whether we are in the process. `None` if that cannot be told yet.
    fn examine(&mut self, pid: u32, name: String, program: &str) -> Option<bool> {
        if self.strays.get(&pid).is_some_and(|stray| stray.library.is_some()) {
            return Some(false);
        }
        let maps = match fs::read(format!("/proc/{pid}/maps")) {
            Ok(maps) => String::from_utf8_lossy(&maps).into_owned(),
            // It has become another user, as under `sudo`.
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                self.add(Stray { pid, name, library: None });
                return Some(false);
            }
            Err(_) => return None,
        };
        let files = code_files(&maps);
        // The dynamic linker maps the preloaded libraries before libc.
        let is_libc = |file: &&Path| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with("libc.so") || name.starts_with("libc-")
        };
        files.iter().copied().find(is_libc)?;
        let environment = fs::read(format!("/proc/{pid}/environ")).ok()?;
        let has = |name: &str| {
            let mut entries = environment.split(|&byte| byte == 0);
            entries.any(|entry| {
                entry.strip_prefix(name.as_bytes()).is_some_and(|it| it.starts_with(b"="))
            })
        };
        let is_entered = [settings::TRACE, settings::LAYER].into_iter().all(has)
            && files.iter().any(|file| libraries::is_ours(file));
        // What was read may be partly of the program that it has gone on to.
        identify(pid).filter(|now| now.1 == program)?;
        if !is_entered {
            let library = files.into_iter().find(|&file| {
                *self.libraries.entry(file.into()).or_insert_with(|| is_opencl(file))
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
