//! Finds a module's file and its debug information, and asks them about addresses.

use crate::table::Symbols;
use addr2line::Loader;
use clscope_model::stacks::{Location, Module};
use clscope_model::units::hex;
use clscope_sys::os_string;
use clscope_trace::folder;
use object::{Object, ReadCache};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// The module's own file, unless it has been replaced.
fn own_file(module: &Module) -> Option<Elf> {
    let path = PathBuf::from(os_string(&*module.path));
    let file = Elf::open(&path).filter(|file| file.build_id == module.build_id)?;
    let status = fs::metadata(&path).ok()?;
    let is_same = [status.len(), clscope_sys::fs::changed_ns(&status)] == module.stamp;
    (is_same || !module.build_id.is_empty()).then_some(file)
}

/// What a file says about where its debug information is.
struct Elf {
    path: PathBuf,
    build_id: Vec<u8>,
    has_dwarf: bool,
    /// A separate file's name and checksum.
    link: Option<(PathBuf, u32)>,
    /// The name and build id of a file that several share, as `dwz` makes it.
    supplement: Option<(PathBuf, Vec<u8>)>,
}

impl Elf {
    fn open(path: &Path) -> Option<Self> {
        let cache = ReadCache::new(folder::open_plain(path).ok()?);
        let file = object::File::parse(&cache).ok()?;
        let named = |name: &[u8]| PathBuf::from(os_string(name));
        Some(Self {
            path: fs::canonicalize(path).ok()?,
            build_id: file.build_id().ok().flatten().unwrap_or_default().into(),
            has_dwarf: file.has_debug_symbols(),
            link: file.gnu_debuglink().ok().flatten().map(|(name, sum)| (named(name), sum)),
            supplement: file
                .gnu_debugaltlink()
                .ok()
                .flatten()
                .map(|(name, id)| (named(name), id.into())),
        })
    }

    fn with_build_id(id: &[u8]) -> Option<Self> {
        let (first, rest) = id.split_at_checked(1)?;
        let path = format!("{DEBUG_FOLDER}/.build-id/{}/{}.debug", hex(first), hex(rest));
        Self::open(path.as_ref()).filter(|file| file.build_id == id)
    }

    /// Looks where GDB does.
    fn linked(&self) -> Option<Self> {
        let ((name, sum), folder) = (self.link.as_ref()?, self.path.parent()?);
        let global = Path::new(DEBUG_FOLDER).join(folder.strip_prefix("/").ok()?);
        let folders = [folder.into(), folder.join(".debug"), global];
        folders.iter().filter_map(|folder| Self::open(&folder.join(name))).find(|file| {
            file.has_dwarf
                && file.build_id == self.build_id
                && (!self.build_id.is_empty() || checksum(&file.path) == Some(*sum))
        })
    }

    fn load(&self) -> Option<Loader> {
        let supplement = self.supplement.as_ref().and_then(|(name, id)| {
            let named = Self::open(&self.path.parent()?.join(name));
            named.filter(|file| file.build_id == *id).or_else(|| Self::with_build_id(id))
        });
        Loader::new_with_sup(&self.path, supplement.map(|file| file.path)).ok()
    }
}

fn checksum(path: &Path) -> Option<u32> {
    let (mut file, mut sum) = (File::open(path).ok()?, crc32fast::Hasher::new());
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer).ok()? {
            0 => return Some(sum.finalize()),
            len => sum.update(&buffer[..len]),
        }
    }
}

pub struct Binary {
    loader: Loader,
    symbols: Symbols,
}

impl Binary {
    pub(crate) fn new(path: &Path, loader: Loader) -> Self {
        Self { loader, symbols: Symbols::of(path) }
    }

    /// `None` if neither the module nor its debug information is here as it was.
    pub fn open(module: &Module) -> Option<Self> {
        let own = own_file(module);
        let separate = match &own {
            Some(own) if own.has_dwarf => None,
            _ => Elf::with_build_id(&module.build_id).or_else(|| own.as_ref()?.linked()),
        };
        separate.into_iter().chain(own).find_map(|file| Some(Self::new(&file.path, file.load()?)))
    }

    /// The function, file and line of an address, then those of each call that it is inlined in.
    pub fn frames(&self, address: u64) -> Vec<Location> {
        let mut frames = Vec::new();
        if let Ok(mut found) = self.loader.find_frames(address) {
            while let Ok(Some(frame)) = found.next() {
                let name = frame.function.as_ref().and_then(|name| name.raw_name().ok());
                frames.push(Location {
                    function: name.map(|name| demangle(&name)),
                    file: frame.location.as_ref().and_then(|place| place.file).map(tidy),
                    line: frame.location.and_then(|place| place.line).filter(|&line| line != 0),
                });
            }
        }
        if frames.is_empty() {
            frames.push(Location::default());
        }
        if let Some(outermost) = frames.last_mut().filter(|frame| frame.function.is_none()) {
            outermost.function = self.symbols.at(address).map(demangle);
        }
        frames
    }
}

/// Without the `.` that build systems leave between folders.
fn tidy(path: &str) -> String {
    Path::new(path).components().collect::<PathBuf>().to_string_lossy().into_owned()
}

/// A C++ or Rust name as its source has it, without parameters or hash.
fn demangle(name: &str) -> String {
    // Compilers name the parts and copies of a function `name.cold`, `name.isra.0` and the like.
    let whole = name.split('.').next().unwrap_or(name);
    if !name.starts_with("_Z") && !name.starts_with("_R") {
        let is_part = [".cold", ".isra.", ".part.", ".constprop.", ".lto_priv."]
            .iter()
            .any(|suffix| name.contains(suffix));
        return if is_part { whole } else { name }.into();
    }
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let rust = rustc_demangle::try_demangle(name).ok().map(|name| format!("{name:#}"));
    let cpp = || cpp_demangle::Symbol::new(whole).ok()?.demangle_with_options(&options).ok();
    rust.or_else(cpp).unwrap_or_else(|| name.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_in_their_source() {
        for (mangled, plain) in [
            ("_ZN6physic6Solver4stepEid", "physic::Solver::step"),
            ("_ZN6physic6Solver4stepEid.cold", "physic::Solver::step"),
            ("_Z5twiceIiET_S0_", "twice<int>"),
            ("_ZN3app6solver4step17h0123456789abcdefE", "app::solver::step"),
            ("_RNvNtCs1234_3app6solver4step", "app::solver::step"),
            ("launch.constprop.0", "launch"),
            ("main.launch", "main.launch"),
            ("_Znot a name", "_Znot a name"),
        ] {
            assert_eq!(demangle(mangled), plain);
        }
    }
}
