//! A trace's folder.

use super::process::name_parts;
use super::{Contents, LoaderNote, Process, Run};
use crate::folder::{self, read_json, read_start};
use crate::{BlobId, FORMAT_VERSION};
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is not a trace: give the folder that `clscope run` wrote", .0.display())]
    NotATrace(PathBuf),
    #[error(
        "{} is in trace format {version}, and this clscope reads up to format {FORMAT_VERSION}: \
         upgrade clscope",
        path.display()
    )]
    Newer { path: PathBuf, version: u64 },
}

impl Error {
    pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

fn with_extension<'a>(files: &'a [PathBuf], extension: &str) -> impl Iterator<Item = &'a Path> {
    let files = files.iter().map(PathBuf::as_path);
    files.filter(move |file| file.extension().is_some_and(|found| found == extension))
}

pub struct Trace {
    path: PathBuf,
    files: Vec<PathBuf>,
    logs: Vec<PathBuf>,
    /// What each launcher saw. There is none for a trace recorded through `clscope env`.
    pub runs: Vec<Run>,
    pub loaders: Vec<LoaderNote>,
    /// Files that should be readable and are not.
    pub unreadable: Vec<PathBuf>,
}

impl Trace {
    pub fn open(path: &Path) -> Result<Self, Error> {
        if !fs::metadata(path).map_err(Error::at(path))?.is_dir() {
            return Err(Error::NotATrace(path.into()));
        }
        let contents = Contents::of(path).map_err(Error::at(path))?;
        let files: Vec<_> = contents.readable().cloned().collect();
        let with = |extension| with_extension(&files, extension);
        let mut trace = Self {
            path: path.into(),
            files: Vec::new(),
            logs: with(folder::LOG).map(Path::to_owned).collect(),
            runs: Vec::new(),
            loaders: Vec::new(),
            unreadable: Vec::new(),
        };
        match Self::version(path) {
            Some(version) if version > FORMAT_VERSION.into() => {
                return Err(Error::Newer { path: path.into(), version });
            }
            Some(_) => {}
            None if trace.logs.iter().any(|log| super::log::starts_with_frame(log)) => {}
            None => return Err(Error::NotATrace(path.into())),
        }
        for file in with(folder::RUN) {
            match read_json(file, 8 << 20) {
                Ok(run) => trace.runs.push(run),
                Err(_) => trace.unreadable.push(file.into()),
            }
        }
        let notes = with(folder::LOADER).filter_map(|file| read_start(file, 8 << 10).ok());
        trace.loaders = notes.filter_map(|bytes| LoaderNote::parse(&bytes)).collect();
        Ok(Self { files, ..trace })
    }

    /// The format version in the marker of `path`, if that is a trace.
    pub fn version(path: &Path) -> Option<u64> {
        let marker = read_start(&path.join(folder::MARKER), 256).ok()?;
        let line = str::from_utf8(&marker).ok()?.lines().next()?;
        line.strip_prefix(folder::MARKER_PREFIX)?.trim().parse().ok()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The bytes in the trace's files, without those that are derived.
    pub fn size(&self) -> u64 {
        let files = [self.path.clone(), self.path.join(folder::BLOBS)]
            .into_iter()
            .flat_map(fs::read_dir)
            .flatten();
        files
            .flatten()
            .flat_map(|entry| entry.metadata())
            .filter(fs::Metadata::is_file)
            .map(|file| file.len())
            .sum()
    }

    /// The logs: one for each process image that called OpenCL.
    pub fn logs(&self) -> &[PathBuf] {
        &self.logs
    }

    /// Whether a running process is writing to the trace.
    pub fn is_being_written(&self) -> bool {
        self.files(folder::POOL)
            .flat_map(folder::open_plain)
            .any(|pool| super::pool::is_locked(&pool))
    }

    /// The logs of one host, each with its process's id. None is opened.
    pub fn logs_on(&self, host: &str) -> impl Iterator<Item = (u32, &Path)> {
        self.logs.iter().filter_map(move |log| {
            let (named, pid, _image) = name_parts(log)?;
            (folder::stem(named, pid) == folder::stem(host, pid)).then_some((pid, log.as_path()))
        })
    }

    /// The recorded files that had this extension when the trace was opened, sorted.
    pub fn files(&self, extension: &str) -> impl Iterator<Item = &Path> {
        with_extension(&self.files, extension)
    }

    /// It changes whenever a file that a reader may use does.
    pub fn fingerprint(&self) -> u64 {
        let files = self.files.iter().map(|file| (file.file_name(), folder::stamp(file)));
        let all = (files.collect::<Vec<_>>(), self.size());
        xxhash_rust::xxh3::xxh3_64(format!("{all:?}").as_bytes())
    }

    pub fn process(&self, log: &Path) -> Result<Process, Error> {
        Process::open(log)
    }

    /// A stored source, IL or binary, if it is there and intact.
    pub fn blob(&self, id: BlobId) -> Option<Vec<u8>> {
        let bytes = read_start(&self.path.join(folder::BLOBS).join(id.file_name()), id.len).ok()?;
        (BlobId::of(&bytes) == id).then_some(bytes)
    }
}
