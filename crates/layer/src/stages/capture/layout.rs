//! Works out which memory a launch can reach, and where in it each argument is.

use super::lease::Lease;
use super::objects::{Allocation, Allocations, Kernel, Value};
use crate::base::loader::{Loader, Query};
use crate::base::memory;
use crate::base::tree_of;
use clscope_api::cl::*;
use clscope_api::{Id, Kind};
use clscope_trace::capture::{Argument, Home, Image, Memory, Region};
use std::collections::BTreeSet;
use std::ops::Range;

const SILENT: &str = "is an object that the driver does not describe";

/// Where a region is read from. The host may not read a `closed` object, but may copy it.
pub enum Origin {
    /// One after another. They are the arguments' own objects: Intel's driver takes no command for
    /// a buffer that only its sub-buffers keep alive.
    Buffers(Vec<Piece>),
    Image {
        handle: u64,
        extent: [u64; 3],
        closed: bool,
    },
    Pointer {
        address: u64,
        copy: Id,
        lease: Lease,
    },
}

pub struct Piece {
    pub handle: u64,
    pub offset: u64,
    pub size: u64,
    pub closed: bool,
}

/// The part of a buffer that an argument stands for.
struct Window {
    argument: usize,
    handle: u64,
    root: u64,
    span: Range<u64>,
    image: Option<Image>,
}

/// Every handle that reaches these methods is held by the program, or by an object that is.
pub struct Layout {
    loader: &'static Loader,
    /// Images can be asked for the buffer that they are made from.
    has_version_1_2: bool,
    allocations: Allocations,
    pub arguments: Vec<Argument>,
    pub regions: Vec<Region>,
    pub origins: Vec<Origin>,
}

impl Layout {
    /// The error says what cannot be captured.
    pub fn of(
        loader: &'static Loader,
        has_version_1_2: bool,
        kernel: &Kernel,
        allocations: Allocations,
    ) -> Result<Self, String> {
        let (arguments, regions, origins) = Default::default();
        let mut layout = Self { loader, has_version_1_2, allocations, arguments, regions, origins };
        let mut windows = Vec::new();
        for (index, value) in kernel.arguments.iter().enumerate() {
            let argument = layout.argument(index, value.as_ref(), &mut windows);
            layout.arguments.push(argument.map_err(|what| format!("argument {index} {what}"))?);
        }
        layout.add_buffers(windows);
        for (&name, bytes) in &kernel.declared {
            layout.add_declared(name, bytes);
        }
        Ok(layout)
    }

    pub fn bytes(&self) -> u64 {
        self.regions.iter().fold(0, |sum, region| sum.saturating_add(region.size))
    }

    fn query<'a>(&self, id: Id, object: &'a [u64; 1]) -> Query<'a> {
        // SAFETY: the object is live; see the type.
        unsafe { self.loader.query(id, object) }
    }

    fn argument(
        &mut self,
        index: usize,
        value: Option<&Value>,
        windows: &mut Vec<Window>,
    ) -> Result<Argument, &'static str> {
        match *value.ok_or("was set by a function that clscope does not know")? {
            Value::Bytes(ref bytes) => {
                self.add_pointees(bytes);
                Ok(Argument::Value { bytes: bytes.clone() })
            }
            Value::Size(size) => Ok(Argument::Local { size }),
            Value::Pointer(0) => Ok(Argument::Value { bytes: vec![0; 8] }),
            Value::Pointer(address) => {
                let start = self.allocations.holding(address);
                let start = start.ok_or("points to system memory, whose extent is unknown")?;
                Ok(Argument::Pointer {
                    region: self.add_allocation(start),
                    offset: address - start,
                })
            }
            Value::Object { kind: Kind::Memory, handle, .. } => self.memory(index, handle, windows),
            Value::Object { kind: Kind::Sampler, handle, .. } => self.sampler(handle).ok_or(SILENT),
            Value::Object { kind: Kind::Queue, .. } => Err("is a queue on the device"),
            Value::Object { .. } => Err("is a vendor's own kind of object"),
            Value::Released => Err("is an object that the program had already released"),
        }
    }

    fn sampler(&self, handle: u64) -> Option<Argument> {
        let ask =
            |name| self.query(Id::clGetSamplerInfo, &[handle]).int(name).map(|int| int as u32);
        Some(Argument::Sampler {
            normalized: ask(CL_SAMPLER_NORMALIZED_COORDS)? != 0,
            addressing: ask(CL_SAMPLER_ADDRESSING_MODE)?,
            filter: ask(CL_SAMPLER_FILTER_MODE)?,
        })
    }

    fn word(&self, memory: u64, name: u32) -> Option<u64> {
        self.query(Id::clGetMemObjectInfo, &[memory]).word(name)
    }

    fn shape(&self, memory: u64) -> Option<u32> {
        self.query(Id::clGetMemObjectInfo, &[memory]).int(CL_MEM_TYPE).map(|shape| shape as u32)
    }

    fn is_closed(&self, memory: u64) -> bool {
        let flags = self.word(memory, CL_MEM_FLAGS).unwrap_or(0);
        flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY) != 0
    }

    fn memory(
        &mut self,
        argument: usize,
        handle: u64,
        windows: &mut Vec<Window>,
    ) -> Result<Argument, &'static str> {
        let (buffer, image) = match self.shape(handle).ok_or(SILENT)? {
            CL_MEM_OBJECT_PIPE => return Err("is a pipe, which the host cannot read"),
            CL_MEM_OBJECT_BUFFER => (handle, None),
            shape => {
                let (image, object) = (self.image(handle, shape).ok_or(SILENT)?, [handle]);
                let later = self.has_version_1_2.then(|| self.query(Id::clGetImageInfo, &object));
                let several = |name| later.and_then(|query| query.int(name)) > Some(1);
                if several(CL_IMAGE_NUM_MIP_LEVELS) || several(CL_IMAGE_NUM_SAMPLES) {
                    return Err("is an image with several levels or samples");
                }
                let buffer = later.and_then(|query| query.word(CL_IMAGE_BUFFER)).unwrap_or(0);
                if buffer == 0 || self.shape(buffer) != Some(CL_MEM_OBJECT_BUFFER) {
                    return Ok(Argument::Image { region: self.add_image(handle, image) });
                }
                let pitched = later.filter(|_| shape != CL_MEM_OBJECT_IMAGE1D_BUFFER);
                let row_pitch = pitched.and_then(|query| query.word(CL_IMAGE_ROW_PITCH));
                (buffer, Some(Image { row_pitch: row_pitch.unwrap_or(0), ..image }))
            }
        };
        let (root, start) = match self.word(buffer, CL_MEM_ASSOCIATED_MEMOBJECT) {
            None | Some(0) => (buffer, 0),
            Some(parent) => (parent, self.word(buffer, CL_MEM_OFFSET).ok_or(SILENT)?),
        };
        let span = start..start + self.word(buffer, CL_MEM_SIZE).ok_or(SILENT)?;
        windows.push(Window { argument, handle: buffer, root, span, image });
        // It stands in until all windows are known.
        Ok(Argument::Local { size: 0 })
    }

    fn image(&self, handle: u64, shape: u32) -> Option<Image> {
        let ask = |name| self.query(Id::clGetImageInfo, &[handle]).word(name);
        let (rows, slices) = match shape {
            CL_MEM_OBJECT_IMAGE1D_ARRAY => (ask(CL_IMAGE_ARRAY_SIZE)?, 1),
            CL_MEM_OBJECT_IMAGE2D => (ask(CL_IMAGE_HEIGHT)?, 1),
            CL_MEM_OBJECT_IMAGE2D_ARRAY => (ask(CL_IMAGE_HEIGHT)?, ask(CL_IMAGE_ARRAY_SIZE)?),
            CL_MEM_OBJECT_IMAGE3D => (ask(CL_IMAGE_HEIGHT)?, ask(CL_IMAGE_DEPTH)?),
            _ => (1, 1),
        };
        let (format, flags) = (ask(CL_IMAGE_FORMAT)?, self.word(handle, CL_MEM_FLAGS)?);
        Some(Image {
            shape,
            order: format as u32,
            channel_type: (format >> 32) as u32,
            access: flags & (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY),
            pixel_bytes: ask(CL_IMAGE_ELEMENT_SIZE)?,
            extent: [ask(CL_IMAGE_WIDTH)?, rows, slices],
            row_pitch: 0,
        })
    }

    fn add(&mut self, memory: Memory, size: u64, origin: Origin) -> usize {
        self.regions.push(Region { memory, size, before: None, after: None });
        self.origins.push(origin);
        self.regions.len() - 1
    }

    fn add_image(&mut self, handle: u64, image: Image) -> usize {
        let is_it =
            |origin: &Origin| matches!(*origin, Origin::Image { handle: it, .. } if it == handle);
        self.origins.iter().position(is_it).unwrap_or_else(|| {
            let origin =
                Origin::Image { handle, extent: image.extent, closed: self.is_closed(handle) };
            let size = image.extent.iter().product::<u64>() * image.pixel_bytes;
            self.add(Memory::Image(image), size, origin)
        })
    }

    /// Windows that overlap share a region. The rest of their buffer may be in use elsewhere.
    fn add_buffers(&mut self, mut windows: Vec<Window>) {
        // See `tree_of` for what a stable sort would cost.
        windows.sort_unstable_by_key(|window| (window.root, window.span.start));
        let mut windows = windows.into_iter().peekable();
        while let Some(first) = windows.next() {
            let (root, mut span, mut group) = (first.root, first.span.clone(), vec![first]);
            while let Some(next) =
                windows.next_if(|next| next.root == root && next.span.start < span.end)
            {
                span.end = span.end.max(next.span.end);
                group.push(next);
            }
            let mut covered = span.start;
            let pieces = group.iter().filter_map(
                |&Window { handle, span: Range { start, end }, .. }| {
                    let size = end.checked_sub(covered).filter(|&size| size > 0)?;
                    let offset = std::mem::replace(&mut covered, end) - start;
                    Some(Piece { handle, offset, size, closed: self.is_closed(handle) })
                },
            );
            let origin = Origin::Buffers(pieces.collect());
            let region = self.add(Memory::Buffer, span.end - span.start, origin);
            for Window { argument, span: part, image, .. } in group {
                let (offset, size) = (part.start - span.start, part.end - part.start);
                self.arguments[argument] = Argument::Buffer { region, offset, size, image };
            }
        }
    }

    fn add_allocation(&mut self, start: u64) -> usize {
        let known = self.regions.iter().position(|region| region.memory.address() == Some(start));
        known.unwrap_or_else(|| {
            let Allocation { size, memory, copy, lease, .. } = self.allocations.0[&start].clone();
            self.add(memory, size, Origin::Pointer { address: start, copy, lease })
        })
    }

    /// The allocations that the aligned words of `bytes` point into.
    fn pointees(&self, bytes: &[u8]) -> BTreeSet<u64> {
        let all = &self.allocations.0;
        let Some(((&low, _), (&last, top))) = all.first_key_value().zip(all.last_key_value())
        else {
            return BTreeSet::new();
        };
        let words = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
        let near = words.filter(|word| (low..=last + top.size).contains(word));
        tree_of(near.filter_map(|word| self.allocations.holding(word)))
    }

    pub fn add_pointees(&mut self, bytes: &[u8]) {
        self.pointees(bytes).into_iter().for_each(|start| _ = self.add_allocation(start));
    }

    /// Lets the program free the allocations that are no regions. None may be added after this.
    pub fn release_others(&mut self) {
        self.allocations.0.values_mut().for_each(|allocation| allocation.lease = Lease::default());
    }

    /// Whether `bytes` point into an allocation that is no region.
    pub fn points_outside(&self, bytes: &[u8]) -> bool {
        let is_region = |start| self.regions.iter().any(|it| it.memory.address() == Some(start));
        !self.pointees(bytes).into_iter().all(is_region)
    }

    /// Adds what the kernel was said to reach through pointers in memory.
    fn add_declared(&mut self, name: u32, bytes: &[u8]) {
        let home = match name {
            CL_KERNEL_EXEC_INFO_SVM_PTRS
            | CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM
            | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => return self.add_pointees(bytes),
            _ if bytes.iter().all(|&byte| byte == 0) => return,
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => Some(Home::Host),
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => Some(Home::Device),
            CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => Some(Home::Shared),
            CL_KERNEL_EXEC_INFO_SVM_INDIRECT_ACCESS_KHR => None,
            _ => return,
        };
        let is_covered = |memory| match memory {
            Memory::Usm { home: its, .. } => home.is_none_or(|home| home == its),
            _ => home.is_none(),
        };
        let covered = self.allocations.0.iter().filter(|(_, it)| is_covered(it.memory));
        let starts: Vec<_> = covered.map(|(&start, _)| start).collect();
        self.add_pointees(&memory::bytes_of(&starts));
    }
}
