//! One captured launch, with its program and its memory.

use crate::{Error, includes};
use clscope_api::source::is_word_char;
use clscope_trace::capture::{
    self, Argument, Content, Form, Launch, Manifest, Memory, Origin, Program, Region, Unit,
};
use clscope_trace::read::Trace;
use clscope_trace::{BlobId, folder};
use std::path::{Path, PathBuf};

pub fn read_manifest(path: &Path) -> Result<Manifest, Error> {
    folder::read_json(path, capture::MAX_FILE_BYTES)
        .map_err(|cause| Error::Damaged(format!("{}: {cause}", path.display())))
}

pub struct Capture {
    pub trace: Trace,
    pub path: PathBuf,
    kernel: String,
    pub number: u64,
    pub pid: u32,
    pub launch: Launch,
    /// Its binaries have been replaced by their sources.
    pub(crate) is_recalled: bool,
    /// The unit that defines the kernel.
    main: usize,
}

impl Capture {
    /// Opens a `*.capture` file in its trace.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let Manifest { kernel, number, pid, outcome } = read_manifest(path)?;
        let launch = match outcome {
            Content::Launch(launch) => *launch,
            Content::Problem(problem) => {
                return Err(Error::Refused(format!("{kernel} could not be captured: {problem}")));
            }
        };
        is_sound(&launch).map_err(|what| Error::Damaged(format!("{}: {what}", path.display())))?;
        let trace = Trace::open(path.parent().unwrap_or(path));
        let trace = trace.map_err(|error| Error::Refused(error.to_string()))?;
        let mut capture = Self {
            trace,
            path: path.into(),
            kernel,
            number,
            pid,
            launch,
            is_recalled: false,
            main: 0,
        };
        capture.main = capture.find_main();
        Ok(capture)
    }

    /// Puts in each binary's place the source that it was built from, if the trace has them all.
    pub fn recall_source(&mut self) {
        let (origins, program) = (Origin::all_in(&self.trace), &self.launch.program);
        let origin = |unit: &Unit| match unit.form {
            Form::Binary => Some(origins.iter().find(|it| it.binary == unit.code)?.program.clone()),
            _ => Some(Program { units: vec![unit.clone()], link_options: None }),
        };
        let Some(parts) = program.units.iter().map(origin).collect::<Option<Vec<_>>>() else {
            return;
        };
        let link_options = program.link_options.clone().or(parts[0].link_options.clone());
        let units = parts.into_iter().flat_map(|part| part.units).collect();
        let launch = Launch { program: Program { units, link_options }, ..self.launch.clone() };
        if is_sound(&launch).is_ok() {
            (self.launch, self.is_recalled) = (launch, true);
            self.main = self.find_main();
        }
    }

    /// The first unit that names the kernel. Binaries and IL hold the name as text too.
    fn find_main(&self) -> usize {
        let names_it = |unit: &Unit| {
            let code = self.blob(unit.code).unwrap_or_default();
            String::from_utf8_lossy(&code)
                .split(|c| !is_word_char(c))
                .any(|word| word == self.kernel)
        };
        let units = &self.launch.program.units;
        (units.len() > 1).then(|| units.iter().position(names_it)).flatten().unwrap_or(0)
    }

    pub fn kernel(&self) -> &str {
        &self.kernel
    }

    /// The unit that defines the kernel.
    pub fn unit(&self) -> &Unit {
        &self.launch.program.units[self.main]
    }

    pub(crate) fn dimensions(&self) -> usize {
        self.launch.global.len()
    }

    pub(crate) fn options(&self) -> &str {
        &self.unit().options
    }

    /// The text that defines the kernel, with its headers pasted in. `None` for a binary or IL.
    pub fn source(&self) -> Result<Option<String>, Error> {
        (self.unit().form == Form::Source)
            .then(|| includes::captured(self, self.unit()))
            .transpose()
    }

    /// `text`, from the file at `path`, with the headers beside that file or in the capture pasted in.
    pub fn edited_source(&self, text: &str, path: &Path) -> Result<String, Error> {
        includes::edited(self, text, path)
    }

    /// If the launch changed nothing, then neither need a wrong kernel.
    pub fn changes_memory(&self) -> bool {
        self.launch.regions.iter().any(|region| region.before != region.after)
    }

    pub fn bytes(&self) -> u64 {
        self.launch.regions.iter().fold(0, |sum, region| sum.saturating_add(region.size))
    }

    pub(crate) fn blob(&self, id: BlobId) -> Result<Vec<u8>, Error> {
        let lost = || format!("{}/{} is missing or altered", folder::BLOBS, id.file_name());
        self.trace.blob(id).ok_or_else(|| Error::Damaged(lost()))
    }

    pub fn contents(&self, region: &Region, id: Option<BlobId>) -> Result<Vec<u8>, Error> {
        let packed = id.map(|id| self.blob(id)).transpose()?;
        let unreadable = || format!("{} bytes of memory cannot be unpacked", region.size);
        packed
            .and_then(|packed| capture::unpack(&packed, region.size))
            .ok_or_else(|| Error::Damaged(unreadable()))
    }
}

/// Checks what the rest of this crate takes for granted.
fn is_sound(launch: &Launch) -> Result<(), &'static str> {
    let dimensions = launch.global.len();
    let same = |sizes: &Vec<u64>| sizes.len() == dimensions;
    let holds = |argument: &Argument| {
        let Some(region) = argument.region() else { return true };
        launch.regions.get(region).is_some_and(|region| match (argument, region.memory) {
            (&Argument::Buffer { offset, size, .. }, Memory::Buffer) => {
                offset.checked_add(size).is_some_and(|end| end <= region.size)
            }
            (Argument::Image { .. }, Memory::Image(_)) => true,
            (&Argument::Pointer { offset, .. }, memory) => {
                memory.address().is_some() && offset <= region.size
            }
            _ => false,
        })
    };
    let is_closed = |unit: &Unit| {
        let includes = unit.headers.iter().map(|header| &header.includes).chain([&unit.includes]);
        includes.flat_map(|includes| includes.values()).all(|&index| index < unit.headers.len())
    };
    let units = &launch.program.units;
    let all = [
        ((1..=3).contains(&dimensions), "its dimensions are not 1 to 3"),
        (launch.offset.iter().chain(&launch.local).all(same), "its sizes differ in length"),
        (launch.arguments.iter().all(holds), "an argument is outside its memory"),
        (!units.is_empty() && units.iter().all(is_closed), "a part of its program is missing"),
    ];
    all.into_iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, what)| Err(what))
}
