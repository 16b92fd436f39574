//! Why a memory object was not created, or a command on it was refused.

use super::failure::{Cause, Failure, cause};
use crate::rules::prelude::*;
use clscope_api::Param;
use clscope_api::cl::*;

impl Failure<'_> {
    pub fn memory_cause(&self, status: i32) -> Option<Cause> {
        let call = self.call;
        match status {
            CL_INVALID_BUFFER_SIZE | CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES => self.too_large().map(Cause::from),
            CL_MISALIGNED_SUB_BUFFER_OFFSET => {
                let view = || Some(self.process_view.memory.view(call.word(Param::buffer)?)?.range.start);
                let origin = call.words(Param::buffer_create_info).first().copied().or_else(view)?;
                let alignment = self.device()?.base_alignment_bytes;
                let alignment = alignment.map(|it| format!(" of {it} bytes")).unwrap_or_default();
                let text = format!("origin {origin} is not a multiple of the device's base alignment{alignment}");
                cause(text, "Round the origin to a multiple of CL_DEVICE_MEM_BASE_ADDR_ALIGN / 8, or pass an offset to the kernel")
            }
            CL_INVALID_HOST_PTR => Some(String::from(match call.word(Param::host_ptr)? {
                0 => "the flags use or copy a host pointer, and host_ptr is NULL",
                _ => "host_ptr is set, and the flags have neither CL_MEM_USE_HOST_PTR nor CL_MEM_COPY_HOST_PTR",
            }).into()),
            CL_MEM_COPY_OVERLAP => {
                let [size, from, to] = [Param::size, Param::src_offset, Param::dst_offset].map(|it| call.word(it).map(count));
                Some(format!("{} bytes from offset {} overlap those at {}", size?, from?, to?).into())
            }
            CL_INVALID_IMAGE_SIZE => {
                let size = call.words(Param::image_desc).get(1..4)?.iter().copied().filter(|&it| it > 0);
                cause(format!("the image is {}", sizes(&Vec::from_iter(size))), "Keep each side between 1 and the device's limit, such as CL_DEVICE_IMAGE2D_MAX_WIDTH")
            }
            CL_INVALID_OPERATION if self.creates_image() => Some(String::from("no device of the context supports images").into()),
            CL_INVALID_OPERATION => self.host_access(),
            CL_INVALID_VALUE => self.bounds().map(Cause::from).or_else(|| self.bad_value()),
            _ => None,
        }
    }

    pub fn creates_image(&self) -> bool {
        self.call.name().starts_with("clCreateImage")
    }

    fn too_large(&self) -> Option<String> {
        let device = self.device()?;
        let size = self.call.word(Param::size).filter(|_| self.call.work().is_none());
        if let Some((size, most)) =
            size.zip(device.max_allocation_bytes).filter(|&(size, most)| size == 0 || size > most)
        {
            return Some(format!(
                "the size is {}, and the device allows 1 B to {}",
                bytes(size),
                bytes(most)
            ));
        }
        let held =
            self.process_view.model.memory.usage.unreleased_bytes.saturating_add(size.unwrap_or(0));
        let most = device.global_memory_bytes.filter(|&most| held > most)?;
        Some(format!(
            "the program's memory objects need {}, and the device has {}",
            bytes(held),
            bytes(most)
        ))
    }

    fn host_access(&self) -> Option<Cause> {
        let view = self
            .process_view
            .memory
            .view(self.call.word(Param::buffer).or(self.call.word(Param::image))?)?;
        let reads = match self.call.work()? {
            Work::Map => self.call.word(Param::map_flags)? == CL_MAP_READ,
            work => work == Work::Read,
        };
        let one_way = if reads {
            (CL_MEM_HOST_WRITE_ONLY, "CL_MEM_HOST_WRITE_ONLY")
        } else {
            (CL_MEM_HOST_READ_ONLY, "CL_MEM_HOST_READ_ONLY")
        };
        let (_, flag) = [(CL_MEM_HOST_NO_ACCESS, "CL_MEM_HOST_NO_ACCESS"), one_way]
            .into_iter()
            .find(|it| view.flags & it.0 != 0)?;
        cause(format!("{} was created with {flag}", view.name), "Create it without that flag")
    }

    fn bad_value(&self) -> Option<Cause> {
        const EXCLUSIVE: [(u64, &str); 4] = [
            (
                CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY,
                "CL_MEM_READ_WRITE, CL_MEM_READ_ONLY and CL_MEM_WRITE_ONLY",
            ),
            (
                CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
                "CL_MEM_USE_HOST_PTR and CL_MEM_COPY_HOST_PTR",
            ),
            (
                CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
                "CL_MEM_USE_HOST_PTR and CL_MEM_ALLOC_HOST_PTR",
            ),
            (
                CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY,
                "the CL_MEM_HOST_ flags",
            ),
        ];
        let call = self.call;
        let flags =
            call.word(Param::flags).filter(|_| call.known.class == Class::Create).unwrap_or(0);
        if let Some((_, names)) = EXCLUSIVE.iter().find(|it| (flags & it.0).count_ones() > 1) {
            return cause(
                format!("the flags have more than one of {names}"),
                "Keep one of those flags",
            );
        }
        if let Some((pattern, size)) = call.word(Param::pattern_size).zip(call.word(Param::size)) {
            let offset = call.word(Param::offset).unwrap_or(0);
            let fits = pattern.is_power_of_two()
                && pattern <= 128
                && (size | offset).is_multiple_of(pattern);
            let text = format!(
                "a pattern of {pattern} bytes does not fit {size} bytes at offset {offset}"
            );
            return cause(
                text,
                "Use a pattern of 1, 2, 4, … 128 bytes that divides the offset and the size",
            )
            .filter(|_| !fits);
        }
        if let Some(mapped) = call.word(Param::mapped_ptr) {
            let view = self.process_view.memory.view(call.word(Param::memobj)?)?;
            let is_mapped = view.store.mappings.borrow().iter().any(|it| it.address == mapped);
            let text = format!("{mapped:#x} is not a mapping of {}", view.name);
            return cause(text, "Unmap the pointer that the map returned, and only once")
                .filter(|_| !is_mapped && self.process_view.sees_every_call);
        }
        match call.work().map(|_| [Param::ptr, Param::size].map(|it| call.word(it)))? {
            [Some(0), _] => cause("ptr is NULL", "Pass a pointer to the host's memory"),
            [_, Some(0)] => cause("the size is 0", "Skip the command when there is no data"),
            _ => None,
        }
    }

    fn bounds(&self) -> Option<String> {
        let region = self.call.words(Param::buffer_create_info);
        let size = self.call.word(Param::size).or(region.get(1).copied())?;
        let sides = [
            (Param::buffer, Param::offset),
            (Param::src_buffer, Param::src_offset),
            (Param::dst_buffer, Param::dst_offset),
        ];
        sides.into_iter().find_map(|(object, start)| {
            let (view, offset) = (
                self.process_view.memory.view(self.call.word(object)?)?,
                self.call.word(start).or(region.first().copied())?,
            );
            let has = view.range.end - view.range.start;
            (offset.saturating_add(size) > has).then(|| {
                let (size, offset, has) = (count(size), count(offset), count(has));
                format!(
                    "{size} bytes at offset {offset} pass the end of {}, which has {has}",
                    view.name
                )
            })
        })
    }
}
