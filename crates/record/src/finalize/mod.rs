//! Finalizing: all the work that adds to a trace after its program has recorded it.
//!
//! It resolves call stacks, assembles NVIDIA's PTX to count registers, disassembles, and makes
//! indexes. The launcher does what it can when the program ends, and each command does what is still
//! missing before it reads. Results are kept in the trace. If that is read-only or its disk is full,
//! they go to the user's cache.

mod disassemble;
mod index;
mod registers;
pub mod tools;

pub use registers::assemble_with_driver;

use crate::cache::{cache_folder, private, scratch_folder};
use clscope_analysis::resources::Assembly;
use clscope_analysis::{Disassembly, Finalizer};
use clscope_model::host::SampleFile;
use clscope_model::index::Store;
use clscope_model::stacks::KeptSymbols;
use clscope_model::{Process, Trace};
use clscope_trace::read::Run;
use clscope_trace::{BlobId, folder, setting};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What a command needs beyond the names in call stacks, which it always gets.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub registers: bool,
    /// It will seek.
    pub index: bool,
}

/// The launcher's part. Results that it keeps now outlive the program's own files.
pub(crate) fn after_run(path: &Path, run: &Run) {
    let Ok(trace) = &Trace::open(path) else { return };
    clscope_trace::finalize::fold_pools(trace, &run.host);
    registers::keep(trace, run);
    let _ = crate::sources::remember(trace);
    crate::sources::recall(trace);
    let own = format!("{}.{}", folder::stem(&run.host, std::process::id()), folder::HOST);
    let _ = resolve_samples(trace, trace.files(folder::HOST).filter(|it| it.ends_with(&own)), path);
    // Other ranks' launchers see to their own.
    let others = trace.runs.iter().filter(|other| other.host == run.host && other.pid != run.pid);
    let others: Vec<_> = others.map(|other| other.pid).collect();
    let logs = trace.logs_on(&run.host).filter(|(pid, _)| !others.contains(pid));
    for process in logs.filter_map(|(_, log)| trace.process(log).ok()) {
        if !others.contains(&process.info.parent) {
            let _ = resolve_stacks(&process, path);
        }
    }
}

fn resolve_stacks(process: &Process, results: &Path) -> io::Result<()> {
    if !process.info.settings.iter().any(|(name, _)| name == setting::STACKS)
        && !process.damage.preamble
    {
        return Ok(());
    }
    // With an index, later commands learn that nothing is left to resolve without reading the log.
    index::keep_for(process);
    process.addresses().by_module.iter().try_for_each(|(module, addresses)| {
        let lacking = process.unresolved(module, addresses);
        if lacking.is_empty() {
            Ok(())
        } else {
            clscope_symbols::resolve(module, &lacking, results)
        }
    })
}

fn resolve_samples<'a>(
    trace: &Trace,
    mut files: impl Iterator<Item = &'a Path>,
    results: &Path,
) -> io::Result<()> {
    files.try_for_each(|path| {
        let file = SampleFile::read(path);
        let pids: Vec<_> = trace.logs_on(&file.host).map(|(pid, _)| pid).collect();
        file.addresses(&pids).into_iter().try_for_each(|(module, mut addresses)| {
            let kept =
                KeptSymbols::read(trace.result_folders().map(|it| it.join(module.file_name())));
            addresses.retain(|&address| kept.get(address).is_none());
            if addresses.is_empty() {
                Ok(())
            } else {
                clscope_symbols::resolve(module, &addresses, results)
            }
        })
    })
}

/// Gives the trace a folder for the results that it cannot take itself.
fn add_spare_folder(trace: &mut Trace) -> anyhow::Result<PathBuf> {
    let name =
        BlobId::of(std::path::absolute(trace.path())?.as_os_str().as_encoded_bytes()).file_name();
    let folder: Box<dyn AsRef<Path> + Send + Sync> =
        match cache_folder().and_then(|cache| private(cache.join("results").join(name))) {
            Ok(kept) => Box::new(kept),
            Err(_) => Box::new(scratch_folder()?),
        };
    let path = (*folder).as_ref().to_owned();
    trace.set_spare_folder(folder);
    Ok(path)
}

/// Does what is missing. The error says why registers could not be counted; the rest is done anyway.
pub fn finalize(trace: &mut Trace, needs: Needs) -> anyhow::Result<()> {
    let resolve_all = |trace: &Trace, results: &Path| {
        let each = |_, process: &Process| {
            needs.index.then(|| index::keep_for(process));
            resolve_stacks(process, results)
        };
        trace.each_process(each).into_iter().flatten().all(|resolved| resolved.is_ok())
            && resolve_samples(trace, trace.files(folder::HOST), results).is_ok()
    };
    let mut results = trace.path().to_owned();
    let is_resolved = resolve_all(trace, &results);
    let has_jobs = needs.registers && !Assembly::pending(trace).is_empty();
    if !is_resolved || has_jobs && clscope_sys::fs::check_writable(&results).is_err() {
        results = add_spare_folder(trace)?;
        resolve_all(trace, &results);
    }
    if has_jobs { registers::complete(trace, &results) } else { Ok(()) }
}

/// Makes the indexes that a trace lacks, while other threads read it.
pub fn make_indexes(trace: &Trace) {
    trace.each_process(|_, process| index::keep_for(process));
}

/// Finalizes for a reader, when that asks.
pub struct OnDemand {
    /// For one assembler and disassembler.
    pub timeout: Duration,
}

impl Finalizer for OnDemand {
    fn disassemble(&self, trace: &Trace, code: &Disassembly) -> Result<String, String> {
        const MAX_LISTING_BYTES: u64 = 256 << 20;
        let Disassembly { bytes, architecture, options, kernel } = code;
        let key = format!("{:?}", (BlobId::of(bytes), architecture, options, kernel));
        let name = Path::new(folder::DERIVED)
            .join(BlobId::of(key.as_bytes()).file_name())
            .with_extension(folder::LISTING);
        let paths = || trace.result_folders().map(|folder| folder.join(&name));
        if let Some(kept) =
            paths().find_map(|path| folder::read_json(&path, MAX_LISTING_BYTES).ok())
        {
            return Ok(kept);
        }
        let listing = disassemble::disassemble(code, self.timeout)?;
        let keep = |path: PathBuf| {
            index::prepare_folder(&path)
                .and_then(|()| folder::write_whole(&path, &serde_json::to_vec(&listing)?))
        };
        paths().find_map(|path| keep(path).ok());
        Ok(listing)
    }

    fn keep_index(&self, trace: &Trace, path: &Path, fill: &mut dyn FnMut(Store) -> bool) {
        index::keep(trace, path, fill);
    }
}
