//! A trace as the readers see it: its files, the results that are kept for it, and its window.

use crate::call::Known;
use crate::host::{Joiner, SampleFile, Samples};
use crate::life::{self, Origins};
use crate::process::{Process, Shared};
use crate::{Error, Spans, Window};
use clscope_trace::{ProcessInfo, folder, read};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use wildmatch::WildMatch;

type SharedByLog = FxHashMap<(PathBuf, u64), Arc<Shared>>;

/// A clone shares all that has been read, and can have a window of its own.
#[derive(Clone)]
pub struct Trace {
    files: Arc<read::Trace>,
    /// Where results are kept that the trace's own folder could not take.
    spare_folder: Option<Arc<dyn AsRef<Path> + Send + Sync>>,
    window: Option<(Window, Origins)>,
    /// By the log's fingerprint.
    shared: Arc<Mutex<SharedByLog>>,
    /// Each running process as it was when first opened. So a reader sees no more of it than
    /// finalizing did.
    running: Arc<Mutex<FxHashMap<PathBuf, Arc<read::Process>>>>,
    sample_files: Arc<OnceLock<Vec<Arc<SampleFile>>>>,
}

impl std::ops::Deref for Trace {
    type Target = read::Trace;

    fn deref(&self) -> &read::Trace {
        &self.files
    }
}

/// No range of the trace matches the window's.
pub struct NoSuchRange {
    /// Some of the names that there are.
    pub names: BTreeSet<String>,
}

impl Trace {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let files = Arc::new(read::Trace::open(path)?);
        Ok(Self {
            files,
            spare_folder: None,
            window: None,
            shared: Arc::default(),
            running: Arc::default(),
            sample_files: Arc::default(),
        })
    }

    pub fn set_spare_folder(&mut self, folder: Box<dyn AsRef<Path> + Send + Sync>) {
        self.spare_folder = Some(folder.into());
    }

    /// The folders in which to look for symbols, register counts and disassembly.
    pub fn result_folders(&self) -> impl Iterator<Item = &Path> {
        [self.path()].into_iter().chain(self.spare_folder.as_deref().map(AsRef::as_ref))
    }

    /// From now on, every walk is of `window`.
    pub fn restrict(&mut self, window: Window) -> Result<(), NoSuchRange> {
        const MAX_NAMES: usize = 20;
        let pattern = window.range.as_deref().map(WildMatch::new);
        let read = |_, process: &Process| {
            let (mut is_found, mut names) = (false, BTreeSet::new());
            if let Some(pattern) = &pattern {
                process.index().each_range(|name, _| {
                    is_found = is_found || pattern.matches(name);
                    names.extend((!is_found && names.len() < MAX_NAMES).then(|| name.to_owned()));
                });
            }
            (process.info.host.clone(), process.info.started_ns, is_found, names)
        };
        let all: Vec<_> = self.each_process(read).into_iter().flatten().collect();
        if pattern.is_some() && !all.iter().any(|process| process.2) {
            return Err(NoSuchRange {
                names: all.into_iter().flat_map(|it| it.3).take(MAX_NAMES).collect(),
            });
        }
        self.window = Some((window, Origins::of(self, all.iter().map(|it| (&it.0, it.1)))));
        Ok(())
    }

    pub fn window(&self) -> Option<&Window> {
        self.window.as_ref().map(|(window, _)| window)
    }

    /// What the window's times allow on `host`, whatever its range.
    pub fn times_on(&self, host: &str) -> Range<u64> {
        let times =
            |(window, origins): &(Window, Origins)| window.times(origins.on(host).unwrap_or(0));
        self.window.as_ref().map_or(0..u64::MAX, times)
    }

    pub fn process(&self, log: &Path) -> Result<Process, Error> {
        let running = || self.running.lock().unwrap_or_else(PoisonError::into_inner);
        let known = running().get(log).cloned();
        let mut raw = known.map_or_else(|| self.files.process(log).map(Arc::new), Ok)?;
        if raw.alive {
            raw = running().entry(log.into()).or_insert(raw).clone();
        }
        let mut all = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
        let key = raw.fingerprint.or(raw.alive.then_some(0));
        let shared = key.map(|key| all.entry((log.into(), key)).or_default().clone());
        drop(all);
        let name = Path::new(log.file_name().unwrap_or_default()).with_extension(folder::INDEX);
        let mut process = Process {
            functions: raw.signatures.iter().map(Known::new).collect(),
            raw,
            window: None,
            index_path: self.path().join(folder::DERIVED).join(name),
            result_folders: self.result_folders().map(Path::to_owned).collect(),
            shared: shared.unwrap_or_default(),
        };
        process.shared.inherited.get_or_init(|| self.inheritance(&process.info));
        process.window = self.window().map(|window| {
            let mut spans = Vec::new();
            match window.range.as_deref().map(WildMatch::new) {
                Some(pattern) => process
                    .index()
                    .each_range(|name, times| spans.extend(pattern.matches(name).then_some(times))),
                None => spans.push(0..u64::MAX),
            }
            Spans::from_iter(spans).within(self.times_on(&process.info.host))
        });
        Ok(process)
    }

    /// The objects that a forked child's parent had at the fork.
    fn inheritance(&self, child: &ProcessInfo) -> Option<Vec<u8>> {
        let (pid, fork_ns) = child.forked_from?;
        let images = self.logs_on(&child.host).filter(|&(found, _)| found == pid);
        // Each ancestor was forked earlier, so damage cannot lead in a circle.
        let is_ancestor =
            |raw: read::Process| raw.info.forked_from.is_none_or(|(_, ns)| ns < fork_ns);
        let logs = images.filter(|(_, log)| self.files.process(log).is_ok_and(is_ancestor));
        let worlds =
            logs.filter_map(|(_, log)| Some(self.process(log).ok()?.seek(fork_ns).0.world));
        let world = worlds.max_by_key(|world| world.model.changed_ns)?;
        borsh::to_vec(&world.model.into_inherited()).ok()
    }

    /// The files of `--host-profile`. Symbols that are resolved after the first call are not seen.
    pub fn sample_files(&self) -> &[Arc<SampleFile>] {
        self.sample_files.get_or_init(|| {
            let folders: Vec<_> = self.result_folders().map(Path::to_owned).collect();
            self.files(folder::HOST)
                .map(|path| Arc::new(SampleFile::read(path).named(&folders)))
                .collect()
        })
    }

    /// The host's samples of all of a process, whatever the window.
    pub fn samples<'p>(&self, process: &'p Process) -> Option<&'p Samples> {
        let (host, pid) = (&process.info.host, process.info.pid);
        let file =
            self.sample_files().iter().find(|it| it.host == *host && Joiner::has(it, pid))?;
        Some(process.shared.samples.get_or_init(|| {
            let mut joiner = Joiner::new(file.clone(), pid, life::last_alive_ns(self, process));
            let mut walk = process.start();
            walk.finish(&mut joiner);
            let is_last = life::is_last_image(self, process);
            let start_ns = joiner.first_ns.filter(|_| process.image > 0).unwrap_or(0);
            joiner.finish(start_ns..if is_last { u64::MAX } else { walk.world.now_ns })
        }))
    }

    /// Gives `read` each log and its process, several at a time. The results are in the logs' order.
    pub fn each_process<'t, T: Send>(
        &'t self,
        read: impl Fn(&'t Path, &Process) -> T + Sync,
    ) -> Vec<Result<T, Error>> {
        let results = Mutex::new(Vec::new());
        self.each_log(&|log| {
            let result = self.process(log).map(|process| read(log, &process));
            results.lock().unwrap_or_else(PoisonError::into_inner).push((log, result));
        });
        let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
        results.sort_unstable_by_key(|&(log, _)| log);
        results.into_iter().map(|(_, result)| result).collect()
    }

    fn each_log<'t>(&'t self, read: &(dyn Fn(&'t Path) + Sync)) {
        let (logs, next) = (self.logs(), AtomicUsize::new(0));
        let work = || {
            std::iter::from_fn(|| logs.get(next.fetch_add(1, Relaxed))).for_each(|log| read(log))
        };
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(logs.len());
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| _ = scope.spawn(work));
            work();
        });
    }
}
