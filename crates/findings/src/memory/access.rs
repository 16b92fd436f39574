//! Which bytes each command touches.

use super::{Argument, KernelObject, Mapping, Memory, View};
use clscope_analysis::parameters::Mode;
use clscope_api::{Kind, Param, Role, Scalar, Work, cl};
use clscope_model::call::Call;
use clscope_model::command::Command;
use clscope_model::{Detail, Model, NOW};
use clscope_trace::read::Value;
use std::ops::Range;
use std::rc::Rc;

const MAX_MAPPINGS: usize = 64;

pub struct Access {
    pub view: Rc<View>,
    /// Bytes of the store, outside which it touches none.
    pub range: Range<u64>,
    /// It touches every byte of the range.
    pub exact: bool,
    pub mode: Mode,
}

impl Access {
    /// The map that this is the access of cannot run yet.
    pub fn hold_mapping(&self) {
        self.view
            .store
            .mappings
            .borrow_mut()
            .last_mut()
            .into_iter()
            .for_each(|it| it.is_held = true);
    }
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

pub fn covers(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

impl Memory<'_> {
    /// Marks all memory that the call names, as what it does with it cannot be followed.
    pub(super) fn give_up(&self, call: &Call) {
        let share = |view: &Rc<View>| view.store.shared.set(true);
        call.each_given(|kind, handle| match kind {
            Kind::Memory => self.view(handle).into_iter().for_each(share),
            Kind::Kernel => {
                self.kernels.get(&handle).into_iter().flat_map(KernelObject::views).for_each(share)
            }
            _ => {}
        });
    }

    /// Lists what a command touches, sources first. Returns whether that may not be all.
    pub fn touch(
        &mut self,
        model: &Model,
        call: &Call,
        command: &Command,
        accesses: &mut Vec<Access>,
    ) -> bool {
        accesses.clear();
        let is_whole = match command.work {
            Work::Marker | Work::Barrier | Work::Migrate => true,
            Work::Kernel if command.shape.global().contains(&0) => true,
            Work::Kernel => self.launch(model, call, command, accesses),
            Work::Unmap => self.unmap(call, accesses).is_some(),
            Work::Read | Work::Write | Work::Copy | Work::Fill | Work::Memcpy | Work::Map => {
                self.transfer(model, call, command, accesses)
            }
            _ => {
                self.free(model, call);
                self.give_up(call);
                false
            }
        };
        for store in accesses.iter().map(|access| &access.view.store) {
            if store.queue.replace(command.queue).is_some_and(|last| Some(last) != command.queue) {
                store.crosses_queues.set(true);
            }
        }
        !is_whole
    }

    fn launch(&self, model: &Model, call: &Call, command: &Command, out: &mut Vec<Access>) -> bool {
        let Some(kernel) = self.kernel_of(call) else {
            return false;
        };
        let parameters = command.kernel.and_then(|kernel| self.sources.parameters(model, kernel));
        for (index, argument) in kernel.arguments.iter().enumerate() {
            let Argument::Memory(view, range) = argument else { continue };
            let mode = match parameters.as_ref().and_then(|list| Some(list.get(index)?.mode)) {
                Some(mode @ (Mode::Read | Mode::Write)) => mode,
                _ if view.flags & cl::CL_MEM_READ_ONLY != 0 => Mode::Read,
                Some(Mode::LikelyRead) => Mode::LikelyRead,
                _ if view.flags & cl::CL_MEM_WRITE_ONLY != 0 => Mode::Write,
                _ => Mode::MayWrite,
            };
            out.push(Access { view: view.clone(), range: range.clone(), exact: false, mode });
        }
        !kernel.opaque
    }

    fn transfer(
        &mut self,
        model: &Model,
        call: &Call,
        command: &Command,
        out: &mut Vec<Access>,
    ) -> bool {
        let map_flags = call.word(Param::map_flags).unwrap_or(0);
        let own_mode = match command.work {
            Work::Read => Mode::Read,
            Work::Map if map_flags == cl::CL_MAP_READ => Mode::Read,
            _ => Mode::Write,
        };
        let mut is_whole = true;
        for (position, param) in call.known.params().iter().enumerate() {
            let Value::Word(word) = call.raw.value(position) else { continue };
            let (start, mode) = match param.name {
                Param::src_buffer | Param::src_image | Param::src_ptr => {
                    (Param::src_offset, Mode::Read)
                }
                Param::dst_buffer | Param::dst_image | Param::dst_ptr => {
                    (Param::dst_offset, Mode::Write)
                }
                Param::buffer | Param::image => (Param::offset, own_mode),
                Param::svm_ptr if command.work == Work::Fill => (Param::offset, own_mode),
                _ => continue,
            };
            let (view, offset) = match param.role {
                Role::Value(Scalar::Address) => match self.region(model, word) {
                    Some((view, offset)) => (view, Some(offset)),
                    None => continue,
                },
                _ => match self.view(word) {
                    Some(view) => (view.clone(), call.word(start)),
                    None => {
                        is_whole = false;
                        continue;
                    }
                },
            };
            let (range, exact) = match (offset, command.bytes) {
                (Some(offset), Some(bytes)) => {
                    let start = view.range.start.saturating_add(offset);
                    (start..start.saturating_add(bytes), true)
                }
                // A rectangle or a part of an image is not followed, unless it is the whole.
                (_, bytes) => {
                    let is_all = bytes.is_some() && bytes == size_of(model, &view);
                    (view.range.clone(), is_all)
                }
            };
            let mut mappings = view.store.mappings.borrow_mut();
            if command.work == Work::Map && mappings.len() < MAX_MAPPINGS {
                let (address, writes) = (call.raw.result(), mode == Mode::Write);
                mappings.push(Mapping {
                    address,
                    range: range.clone(),
                    exact,
                    writes,
                    is_held: false,
                });
            }
            drop(mappings);
            out.push(Access { view, range, exact, mode });
        }
        is_whole
    }

    fn unmap(&self, call: &Call, out: &mut Vec<Access>) -> Option<()> {
        let (view, address) =
            (self.view(call.word(Param::memobj)?)?, call.word(Param::mapped_ptr)?);
        let mut mappings = view.store.mappings.borrow_mut();
        let position = mappings.iter().position(|mapping| mapping.address == address)?;
        let Mapping { range, exact, writes, .. } = mappings.remove(position);
        // Programs leave the end of a mapping for reading unordered, and nothing comes of it.
        out.extend(writes.then(|| Access { view: view.clone(), range, exact, mode: Mode::Write }));
        Some(())
    }
}

fn size_of(model: &Model, view: &View) -> Option<u64> {
    match &model.objects.get(Kind::Memory, view.handle, NOW)?.detail {
        _ if view.range.end != u64::MAX => Some(view.range.end - view.range.start),
        Detail::Memory(storage) => storage.bytes,
        _ => None,
    }
}
