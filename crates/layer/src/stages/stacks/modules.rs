//! Which executable or library holds an address, remembered until any is unloaded.

use super::python;
use crate::base::thread::ThreadLane;
use clscope_sys::modules::{self, Loaded};
use clscope_sys::unwind::Rule;
use clscope_trace::NoteKind;
use rustc_hash::FxHashMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// What is known of one address of code.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// The module's number in the trace; 0 for our own code, and for code outside any module.
    pub module: u32,
    pub is_interpreter: bool,
    /// As the module's file counts it.
    pub address: u64,
    pub rule: Rule,
}

#[derive(Default)]
pub struct Modules {
    /// How many modules the process had unloaded when these were filled.
    unloads: u64,
    places: FxHashMap<u64, Place>,
    /// By the address of a module's headers: what all its places share.
    modules: FxHashMap<usize, Place>,
    /// Numbers by description, so that a module keeps its number when the others are forgotten.
    numbers: FxHashMap<(Vec<u8>, [u64; 2]), u32>,
}

impl Modules {
    /// Forgets all addresses if a module has been unloaded: another may now be in its place.
    pub fn refresh(&mut self) {
        let unloads = modules::unload_count();
        if std::mem::replace(&mut self.unloads, unloads) != unloads {
            self.places.clear();
            self.modules.clear();
        }
    }

    /// `address` must be in an instruction that the calling thread is executing or will return from.
    #[inline]
    pub fn place(&mut self, address: u64, lane: ThreadLane) -> Place {
        self.places.get(&address).copied().unwrap_or_else(|| self.learn(address, lane))
    }

    #[cold]
    fn learn(&mut self, address: u64, lane: ThreadLane) -> Place {
        // SAFETY: code that this thread is in the middle of stays loaded.
        let Some(loaded) = (unsafe { Loaded::holding(address) }) else { return Place::default() };
        let key = loaded.key();
        let module =
            self.modules.get(&key).copied().unwrap_or_else(|| self.describe(loaded, address, lane));
        self.modules.insert(key, module);
        let place = Place {
            address: address.wrapping_sub(loaded.bias),
            rule: Rule::at(loaded, address),
            ..module
        };
        self.places.insert(address, place);
        place
    }

    fn describe(&mut self, loaded: Loaded, address: u64, lane: ThreadLane) -> Place {
        static NUMBERED: AtomicU32 = AtomicU32::new(0);
        if loaded.is_own() {
            return Place::default();
        }
        let path = loaded.path(address);
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_library = name.starts_with(b"libpython");
        let is_interpreter = clscope_sys::python::is_interpreter(name);
        if is_library {
            python::look_in(Some(&loaded.name()));
        }
        let build_id = loaded.build_id().unwrap_or_default();
        let file = build_id.is_empty().then(|| std::fs::metadata(&path).ok());
        let [len, changed] =
            file.flatten().map_or([0; 2], |file| [file.len(), clscope_sys::fs::changed_ns(&file)]);
        let bytes = [path.as_os_str().as_encoded_bytes(), &[0], build_id].concat();
        let module =
            *self.numbers.entry((bytes, [len, changed])).or_insert_with_key(|(bytes, _)| {
                let number = NUMBERED.fetch_add(1, Relaxed) + 1;
                lane.annotate(NoteKind::Module, &[number.into(), len, changed], bytes);
                number
            });
        Place { module, is_interpreter, ..Place::default() }
    }
}
