//! A capture's memory and arguments on the device.

use super::partial;
use crate::check::{self, Difference, Element, View};
use crate::{Capture, Error, Layout, Relocation, Tolerance};
use clscope_driver::{
    self as driver, Allocation, Buffer, ImageShape, Kernel, Limits, Parameter, Pool, Sampler,
    Session,
};
use clscope_trace::capture::{self, Argument, Home, Region};
use std::ops::Range;

enum Store {
    Buffer(Buffer),
    Image(driver::Image),
    Allocation(Allocation),
}

impl Store {
    fn address(&self) -> Option<u64> {
        if let Self::Allocation(allocation) = self { Some(allocation.address()) } else { None }
    }
}

struct Resident {
    store: Store,
    before: Vec<u8>,
    /// `None` if the launch left it as it was, or never finished.
    after: Option<Vec<u8>>,
    /// Some launch has been seen to change it.
    is_written: bool,
    /// How many bytes at each end of `before` are not the region's.
    margin: u64,
    /// The bytes that the driver is never given.
    withheld: Vec<Range<u64>>,
}

/// An argument's value, where a region alone is not it.
enum Value {
    Region(usize, u64),
    Bytes(Vec<u8>),
    Local(u64),
    Part(Buffer),
    Image(driver::Image, Option<Buffer>),
    Sampler(Sampler),
}

pub struct Memory {
    arguments: Vec<Argument>,
    regions: Vec<Region>,
    values: Vec<Value>,
    residents: Vec<Resident>,
    /// Room to read a region into.
    scratch: Vec<u8>,
}

fn shape(image: &capture::Image) -> ImageShape {
    let capture::Image { shape: kind, order, channel_type, extent, row_pitch, .. } = *image;
    ImageShape { kind, order, channel_type, extent, row_pitch }
}

/// The nearest thing that the device has to the region's kind of memory.
fn allocate(session: &Session, region: &Region, access: u64) -> Result<Store, driver::Error> {
    let pools = match region.memory {
        capture::Memory::Buffer => vec![],
        capture::Memory::Image(image) => {
            // The program had let go of such an image's buffer. The new image keeps its own alive.
            let is_flat = image.shape == clscope_api::cl::CL_MEM_OBJECT_IMAGE1D_BUFFER;
            let from = is_flat.then(|| session.buffer_of(region.size)).transpose()?;
            return session.image(&shape(&image), image.access, from.as_ref()).map(Store::Image);
        }
        capture::Memory::Svm { flags, .. } => vec![Pool::Svm(flags), Pool::UsmDevice],
        capture::Memory::Usm { home: Home::Host, .. } => vec![Pool::UsmHost, Pool::Svm(0)],
        capture::Memory::Usm { home: Home::Device, .. } => vec![Pool::UsmDevice, Pool::Svm(0)],
        capture::Memory::Usm { home: Home::Shared, .. } => vec![Pool::UsmShared, Pool::Svm(0)],
    };
    match pools.into_iter().find(|&pool| session.has_pool(pool)) {
        Some(pool) => session.allocate(pool, region.size).map(Store::Allocation),
        None => session.buffer_with(access, region.size).map(Store::Buffer),
    }
}

impl Memory {
    pub fn load(session: &Session, capture: &Capture, layout: &Layout) -> Result<Self, Error> {
        let (launch, device) = (&capture.launch, &session.device.info);
        let lacks = |what: String, cause: &dyn std::fmt::Display| {
            Error::Refused(format!("{} cannot hold {what}: {cause}", device.name))
        };
        if let Some(room) = device.global_memory_bytes.filter(|&room| room < capture.bytes()) {
            return Err(lacks(format!("{} bytes", capture.bytes()), &format!("it has {room}")));
        }
        let margin = |region: &Region| {
            if matches!(region.memory, capture::Memory::Image(_)) { 0 } else { layout.margin }
        };
        let widen = |region: &Region| Region {
            size: region.size.saturating_add(2 * margin(region)),
            ..region.clone()
        };
        let regions: Vec<_> = launch.regions.iter().map(widen).collect();
        let allocate = |(index, region)| {
            let access =
                layout.access.get(index).copied().unwrap_or(clscope_api::cl::CL_MEM_READ_WRITE);
            allocate(session, region, access)
                .map_err(|error| lacks("the launch's memory".into(), &error))
        };
        let stores = regions.iter().enumerate().map(allocate).collect::<Result<Vec<_>, _>>()?;
        let moves = launch.regions.iter().zip(&stores).filter_map(|(region, store)| {
            Some((
                region.memory.address()?,
                region.size,
                store.address().map(|it| it + margin(region)),
            ))
        });
        let moves: Relocation = moves.collect();
        let mut arguments = launch.arguments.clone();
        for argument in &mut arguments {
            if let Argument::Buffer { offset, .. } | Argument::Pointer { offset, .. } = argument {
                *offset += layout.margin;
            }
        }
        let (values, residents, scratch) = Default::default();
        let mut memory = Self { arguments: arguments.clone(), regions, values, residents, scratch };
        for (index, (region, store)) in launch.regions.iter().zip(stores).enumerate() {
            let (margin, zeros) = (margin(region), vec![0; margin(region) as usize]);
            let contents = |id| {
                let mut bytes = moves.apply(capture.contents(region, id)?)?;
                bytes.splice(..0, zeros.iter().copied());
                bytes.extend(&zeros);
                Ok::<_, Error>(bytes)
            };
            let changed = launch.finished && region.after != region.before;
            let after = changed.then(|| contents(region.after)).transpose()?;
            let withheld = layout
                .unwritten
                .get(index)
                .filter(|_| layout.leaves_unwritten)
                .cloned()
                .unwrap_or_default();
            let resident = Resident {
                store,
                before: contents(region.before)?,
                after,
                is_written: changed,
                margin,
                withheld,
            };
            // A trial writes the memory itself.
            if layout.access.is_empty() {
                resident.restore(session)?;
            }
            memory.residents.push(resident);
        }
        for (index, argument) in arguments.iter().enumerate() {
            let value = match argument {
                Argument::Value { bytes } => Ok(Value::Bytes(moves.apply(bytes.clone())?)),
                _ => memory.value(session, argument),
            };
            memory.values.push(value.map_err(|error| lacks(format!("argument {index}"), &error))?);
        }
        Ok(memory)
    }

    fn value(&self, session: &Session, argument: &Argument) -> Result<Value, driver::Error> {
        let (region, offset, size, image) = match *argument {
            Argument::Value { ref bytes } => return Ok(Value::Bytes(bytes.clone())),
            Argument::Local { size } => return Ok(Value::Local(size)),
            Argument::Sampler { normalized, addressing, filter } => {
                return session.sampler(normalized, addressing, filter).map(Value::Sampler);
            }
            Argument::Image { region } => return Ok(Value::Region(region, 0)),
            Argument::Pointer { region, offset } => {
                (region, offset, self.regions[region].size - offset, None)
            }
            Argument::Buffer { region, offset, size, image } => (region, offset, size, image),
        };
        let Store::Buffer(whole) = &self.residents[region].store else {
            return Ok(Value::Region(region, offset));
        };
        let is_part = size < self.regions[region].size;
        let part = is_part.then(|| session.sub_buffer(whole, offset, size)).transpose()?;
        let Some(image) = image else {
            return Ok(part.map_or(Value::Region(region, 0), Value::Part));
        };
        let made =
            session.image(&shape(&image), image.access, Some(part.as_ref().unwrap_or(whole)))?;
        Ok(Value::Image(made, part))
    }

    pub fn bind(&self, session: &Session, kernel: &Kernel) -> Result<(), Error> {
        use driver::Argument::*;
        for (index, value) in self.values.iter().enumerate() {
            let argument = match value {
                Value::Bytes(bytes) => Bytes(bytes),
                Value::Local(size) => Local(*size),
                Value::Part(buffer) => Buffer(buffer),
                Value::Image(image, _buffer) => Image(image),
                Value::Sampler(sampler) => Sampler(sampler),
                Value::Region(region, offset) => match &self.residents[*region].store {
                    Store::Buffer(buffer) => Buffer(buffer),
                    Store::Image(image) => Image(image),
                    Store::Allocation(allocation) => Pointer(allocation, *offset),
                },
            };
            session.set(kernel, index, argument).map_err(|error| {
                Error::Refused(format!(
                    "the kernel does not take the captured argument {index}: {error}"
                ))
            })?;
        }
        let allocations = self.residents.iter().filter_map(|resident| match &resident.store {
            Store::Allocation(allocation) => Some(allocation),
            _ => None,
        });
        // A driver that refuses this may not need it, and the comparison tells if it did.
        let _ = session.declare(kernel, &allocations.collect::<Vec<_>>());
        Ok(())
    }

    pub fn restore(&self, session: &Session) -> Result<(), Error> {
        let mut written = self.residents.iter().filter(|resident| resident.is_written);
        Ok(written.try_for_each(|resident| resident.restore(session))?)
    }

    /// Lets `change` alter what each region starts with, given its index and margin, and writes them all.
    pub fn rewrite(
        &mut self,
        session: &Session,
        change: impl Fn(usize, usize, &mut [u8]),
    ) -> Result<(), Error> {
        for (index, resident) in self.residents.iter_mut().enumerate() {
            change(index, resident.margin as usize, &mut resident.before);
            resident.restore(session)?;
        }
        Ok(())
    }

    /// Gives `look` each region's index and margin, what it started with, and what it holds now.
    pub fn inspect<T>(
        &mut self,
        session: &Session,
        look: impl Fn(usize, usize, &[u8], &mut [u8]) -> T,
    ) -> Result<Vec<T>, Error> {
        let look = |(index, resident): (usize, &mut Resident)| {
            resident.read(session, &mut self.scratch)?;
            Ok(look(index, resident.margin as usize, &resident.before, &mut self.scratch))
        };
        self.residents.iter_mut().enumerate().map(look).collect()
    }

    /// Reads every region, so that a stray write is found, and undone by the next [`Self::restore`].
    pub fn compare(
        &mut self,
        session: &Session,
        limits: &Limits,
        tolerance: &Tolerance,
    ) -> Result<Vec<Difference>, Error> {
        let mut differences = Vec::new();
        for region in 0..self.residents.len() {
            let (views, resident) = (self.views(region, limits), &mut self.residents[region]);
            let found = &mut self.scratch;
            resident.read(session, found)?;
            let captured = resident.after.as_ref().unwrap_or(&resident.before);
            differences.extend(check::compare(captured, found, &views, tolerance));
        }
        Ok(differences)
    }

    /// What each region holds now, with its pointers moved to these addresses of the regions.
    pub fn contents(
        &mut self,
        session: &Session,
        addresses: &[Option<u64>],
    ) -> Result<Vec<Vec<u8>>, Error> {
        let places = self.residents.iter().zip(addresses);
        let moves: Relocation = places
            .filter_map(|(it, &to)| Some((it.store.address()?, it.before.len() as u64, to)))
            .collect();
        let contents = |resident: &mut Resident| {
            let mut found = Vec::new();
            resident.read(session, &mut found).and_then(|()| moves.apply(found))
        };
        self.residents.iter_mut().map(contents).collect()
    }

    /// The arguments that lead to a region, with those that can be written first.
    fn views(&self, region: usize, limits: &Limits) -> Vec<View> {
        let Region { memory, size: whole, .. } = self.regions[region];
        let parameter = |index: usize| limits.parameters.as_ref().and_then(|all| all.get(index));
        let arguments = self.arguments.iter().enumerate();
        let mut arguments: Vec<_> =
            arguments.filter(|(_, it)| it.region() == Some(region)).collect();
        arguments
            .sort_by_key(|&(index, _)| parameter(index).is_some_and(|it| it.is(Parameter::CONST)));
        let view = |(index, argument): (usize, &Argument)| {
            let (span, image) = match (argument, memory) {
                (&Argument::Buffer { offset, size, image, .. }, _) => {
                    (offset..offset + size, image)
                }
                (&Argument::Pointer { offset, .. }, _) => (offset..whole, None),
                (_, capture::Memory::Image(image)) => (0..whole, Some(image)),
                _ => (0..whole, None),
            };
            let element = match image {
                Some(image) => Element::of_channel(image.channel_type),
                None => parameter(index).and_then(|it| Element::of_type(&it.type_name)),
            };
            let name = parameter(index).map(|it| it.name.clone()).filter(|name| !name.is_empty());
            View { name: name.unwrap_or_else(|| format!("argument {index}")), span, element, image }
        };
        let mut views: Vec<_> = arguments.into_iter().map(view).collect();
        if views.is_empty() {
            let name = format!("memory at {:#x}", memory.address().unwrap_or(0));
            views.push(View { name, span: 0..whole, element: None, image: None });
        }
        views
    }
}

impl Resident {
    fn read(&mut self, session: &Session, found: &mut Vec<u8>) -> Result<(), Error> {
        found.resize(self.before.len(), 0);
        match &self.store {
            Store::Buffer(buffer) => session.read(buffer, 0, found),
            Store::Image(image) => session.read_image(image, found),
            Store::Allocation(allocation) => session.read_allocation(allocation, found),
        }
        .map_err(|error| Error::Crashed(error.to_string()))?;
        self.is_written = self.is_written || *found != self.before;
        Ok(())
    }

    fn restore(&self, session: &Session) -> Result<(), driver::Error> {
        match &self.store {
            Store::Buffer(buffer) if !self.withheld.is_empty() => {
                partial::write_except(session, buffer, &self.before, &self.withheld)
            }
            Store::Buffer(buffer) => session.write(buffer, 0, &self.before),
            Store::Image(image) => session.write_image(image, &self.before),
            Store::Allocation(allocation) => session.write_allocation(allocation, &self.before),
        }
    }
}
