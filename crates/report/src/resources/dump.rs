//! Writes each program of a trace to a folder: what went into its builds, and what came out.

use clscope_analysis::resources::{Resolver, Resources, model_of};
use clscope_analysis::summary::Summary;
use clscope_analysis::{Disassembly, Finalizer};
use clscope_hardware::code::{Format, ptx};
use clscope_model::{Build, Catalog, Code, Name, Origin, Program, Trace};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Source,
    Options,
    Log,
    Il,
    /// On NVIDIA, that is PTX.
    Binary,
    MachineCode,
    Resources,
}

impl Kind {
    pub const ALL: [(&str, Self); 7] = [
        ("source", Self::Source),
        ("options", Self::Options),
        ("log", Self::Log),
        ("il", Self::Il),
        ("binary", Self::Binary),
        ("machine-code", Self::MachineCode),
        ("resources", Self::Resources),
    ];
}

#[derive(Default)]
pub struct Written {
    pub programs: u64,
    pub files: Vec<PathBuf>,
    /// What is left out, and why. They may hold a program's text.
    pub notes: BTreeSet<String>,
}

#[derive(serde::Serialize)]
struct KernelRow<'a> {
    name: &'a str,
    options: Option<&'a str>,
    device: Option<Name>,
    device_name: Option<&'a str>,
    #[serde(flatten)]
    resources: Resources,
}

/// A binary, the architecture and the build options.
type ListingKey = (Code, Option<&'static str>, Option<String>);

struct Writer<'a> {
    trace: &'a Trace,
    finalizer: &'a dyn Finalizer,
    kinds: &'a [Kind],
    /// The ranks of a job share their binaries.
    listings: FxHashMap<ListingKey, Option<PathBuf>>,
    written: Written,
}

/// Every file's name is made here: none comes from the trace.
pub fn write(
    trace: &Trace,
    summary: &Summary,
    finalizer: &dyn Finalizer,
    folder: &Path,
    kinds: &[Kind],
) -> io::Result<Written> {
    let (listings, written) = Default::default();
    let (mut writer, resolver) =
        (Writer { trace, finalizer, kinds, listings, written }, Resolver::new(trace));
    for (number, process) in (1..).zip(&summary.processes) {
        let (catalog, own) = (&process.catalog, format!("process-{number}-pid-{}", process.pid));
        let folder = if summary.processes.len() > 1 { &folder.join(own) } else { folder };
        let mut kernels = FxHashMap::<_, Vec<_>>::default();
        for (kernel, device, resources) in resolver.all(catalog) {
            let (kernel, device) = (&catalog.kernels[kernel], &catalog.devices[device]);
            kernels.entry(kernel.program).or_default().push(KernelRow {
                name: &kernel.name,
                options: kernel.options.as_deref(),
                device: device.id,
                device_name: device.name.as_deref(),
                resources,
            });
        }
        for program in &catalog.programs {
            let (folder, rows) =
                (folder.join(stem(Some(program.id))), kernels.get(&Some(program.id)));
            writer.program(catalog, program, &folder, rows.is_some())?;
            if let Some(rows) = rows {
                let json = serde_json::to_string_pretty(rows)? + "\n";
                writer.file(Kind::Resources, folder.join("kernels.json"), json)?;
            }
        }
    }
    Ok(writer.written)
}

fn stem(name: Option<Name>) -> String {
    name.map_or("device".into(), |name| format!("{}-{}", name.label, name.number))
}

impl Writer<'_> {
    fn file(&mut self, kind: Kind, path: PathBuf, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        if self.kinds.contains(&kind) {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(&path, bytes)?;
            self.written.files.push(path);
        }
        Ok(())
    }

    fn blob(&mut self, code: &Code) -> Option<Vec<u8>> {
        let bytes = code.read(self.trace);
        let lost = bytes.is_none().then(|| format!("blobs/{} is missing or damaged", code.blob));
        self.written.notes.extend(lost);
        bytes
    }

    fn program(
        &mut self,
        catalog: &Catalog,
        program: &Program,
        folder: &Path,
        has_kernels: bool,
    ) -> io::Result<()> {
        self.written.programs += 1;
        let last = program.builds.last();
        for (position, code) in program.code.iter().enumerate() {
            let Some(bytes) = self.blob(code) else { continue };
            match program.origin {
                Some(Origin::Source) => self.file(Kind::Source, folder.join("source.cl"), bytes)?,
                Some(Origin::Il) => self.il(&bytes, folder)?,
                _ => {
                    let device = program.code_devices.get(position).copied().flatten();
                    let made = last.and_then(|build| build.binary_for(device));
                    // The driver may hand back something other than what it was given.
                    if made.is_none_or(|made| made.code != *code) {
                        let name =
                            if made.is_some() { "given-" } else { "" }.to_owned() + &stem(device);
                        self.binary(catalog, (code, device), last, &folder.join(name))?;
                    }
                }
            }
        }
        if !program.inputs.is_empty() {
            let lines: String = program.inputs.iter().map(|&id| stem(Some(id)) + "\n").collect();
            self.file(Kind::Source, folder.join("linked-from.txt"), lines)?;
        }
        for (number, build) in (1..).zip(&program.builds) {
            let is_last = number == program.builds.len();
            let earlier = folder.join(format!("build-{number}"));
            self.build(catalog, build, if is_last { folder } else { &earlier })?;
        }
        let wanted = [Kind::Binary, Kind::MachineCode].iter().any(|kind| self.kinds.contains(kind));
        let is_kept = program.builds.iter().any(|build| !build.binaries.is_empty());
        if wanted && has_kernels && !is_kept && program.origin != Some(Origin::Binary) {
            let note = "some binaries are not in the trace: record with --binaries to keep them";
            self.written.notes.insert(note.into());
        }
        Ok(())
    }

    fn il(&mut self, bytes: &[u8], folder: &Path) -> io::Result<()> {
        if Format::of(bytes) != Format::SpirV {
            return self.file(Kind::Il, folder.join("program.il"), bytes);
        }
        self.file(Kind::Il, folder.join("program.spv"), bytes)?;
        let subject = Disassembly { bytes, architecture: None, options: None, kernel: None };
        self.listing(Kind::Il, &subject, folder.join("program.spvasm")).map(drop)
    }

    fn build(&mut self, catalog: &Catalog, build: &Build, folder: &Path) -> io::Result<()> {
        let options = build.options.as_ref().map(|options| format!("{options}\n"));
        self.file(Kind::Options, folder.join("options.txt"), options.unwrap_or_default())?;
        let logs = build.logs.iter().map(|log| match build.logs.len() {
            1 => log.text.clone(),
            _ => format!("== {} ==\n{}\n", stem(log.device), log.text.trim_end()),
        });
        self.file(Kind::Log, folder.join("build.log"), logs.collect::<String>())?;
        build.binaries.iter().try_for_each(|binary| {
            let path = folder.join(stem(binary.device));
            self.binary(catalog, (&binary.code, binary.device), Some(build), &path)
        })
    }

    /// `path` lacks its extension.
    fn binary(
        &mut self,
        catalog: &Catalog,
        (code, device): (&Code, Option<Name>),
        build: Option<&Build>,
        path: &Path,
    ) -> io::Result<()> {
        let Some(bytes) = self.blob(code) else { return Ok(()) };
        let (extension, contents) = match Format::of(&bytes) {
            Format::Ptx => ("ptx", ptx::text(&bytes).unwrap_or_default().as_bytes()),
            Format::IntelBinary => ("bin", &bytes[..]),
            Format::AmdCodeObject => ("hsaco", &bytes[..]),
            Format::SpirV => ("spv", &bytes[..]),
            Format::Other => ("bin", &bytes[..]),
        };
        self.file(Kind::Binary, path.with_extension(extension), contents)?;
        let device = catalog.devices.iter().find(|known| known.id == device);
        let architecture = device.and_then(model_of).map(|model| model.name);
        let options = build.and_then(|build| build.options.as_deref());
        let (key, path) =
            ((code.clone(), architecture, options.map(Into::into)), path.with_extension("s"));
        match self.listings.get(&key) {
            Some(Some(earlier)) => self.file(Kind::MachineCode, path, fs::read(earlier)?)?,
            Some(None) => {}
            None => {
                let subject = Disassembly { bytes: &bytes, architecture, options, kernel: None };
                let listed = self.listing(Kind::MachineCode, &subject, path)?;
                self.listings.insert(key, listed);
            }
        }
        Ok(())
    }

    /// Returns `path` if it was written.
    fn listing(
        &mut self,
        kind: Kind,
        subject: &Disassembly,
        path: PathBuf,
    ) -> io::Result<Option<PathBuf>> {
        match self.kinds.contains(&kind).then(|| self.finalizer.disassemble(self.trace, subject)) {
            Some(Ok(text)) => return self.file(kind, path.clone(), text).map(|()| Some(path)),
            Some(Err(why)) => _ = self.written.notes.insert(format!("no disassembly: {why}")),
            None => {}
        }
        Ok(None)
    }
}
