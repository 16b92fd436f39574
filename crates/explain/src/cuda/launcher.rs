//! A capture's memory and arguments in CUDA.

use super::images;
use clscope_driver::cuda::{self, Array, Context, Function, Pixels};
use clscope_hardware::ptx::cuda::{SamplerSource, Slot, Translated};
use clscope_replay::{Capture, Error, Relocation};
use clscope_trace::capture::{Argument, Launch, Memory};

#[derive(Clone, Copy)]
enum Store {
    Linear(cuda::Memory),
    Array(Array),
}

struct Resident {
    store: Store,
    before: Vec<u8>,
    /// A launch has been seen to change it.
    is_written: bool,
    /// A copy of `before` on the device, from which it is restored much sooner.
    spare: Option<cuda::Memory>,
}

pub struct Launcher {
    context: &'static Context,
    pub translated: Translated,
    residents: Vec<Resident>,
    /// One for each slot.
    arguments: Vec<Vec<u8>>,
    pub dynamic_shared_bytes: u32,
}

impl Store {
    fn address(self) -> Option<u64> {
        if let Self::Linear(memory) = self { Some(memory.address()) } else { None }
    }
}

impl Resident {
    fn restore(&self, context: &Context) -> Result<(), cuda::Error> {
        match (self.store, self.spare) {
            (Store::Linear(memory), Some(spare)) => context.copy(memory, spare),
            (Store::Linear(memory), None) => context.write(memory, &self.before),
            (Store::Array(array), _) => context.write_array(array, &self.before),
        }
    }
}

impl Launcher {
    pub fn new(
        context: &'static Context,
        capture: &Capture,
        translated: Translated,
    ) -> Result<Self, Error> {
        let regions = &capture.launch.regions;
        let stores = regions.iter().map(|region| match region.memory {
            Memory::Image(image) if !images::is_buffer(&image) => {
                images::array(context, &image).map(Store::Array)
            }
            _ => Ok(Store::Linear(context.allocate(region.size as usize)?)),
        });
        let stores = stores.collect::<Result<Vec<_>, _>>()?;
        let places = regions.iter().zip(&stores);
        let moves: Relocation = places
            .filter_map(|(region, store)| {
                Some((region.memory.address()?, region.size, store.address()))
            })
            .collect();
        let (residents, arguments) = Default::default();
        let mut launcher =
            Self { context, translated, residents, arguments, dynamic_shared_bytes: 0 };
        for (region, store) in regions.iter().zip(stores) {
            let before = moves.apply(capture.contents(region, region.before)?)?;
            let resident = Resident { store, before, is_written: false, spare: None };
            resident.restore(context)?;
            launcher.residents.push(resident);
        }
        for slot in launcher.translated.slots.clone() {
            let value = launcher.value(&slot, &capture.launch, &moves)?;
            let misfit =
                || Error::Refused("its captured arguments do not fit its parameters".into());
            launcher.arguments.push(value.ok_or_else(misfit)?);
        }
        Ok(launcher)
    }

    fn pixels(&self, launch: &Launch, index: usize) -> Result<Option<Pixels>, Error> {
        let Some(argument) = launch.arguments.get(index) else { return Ok(None) };
        let Some((image, region)) = images::of_argument(launch, argument).zip(argument.region())
        else {
            return Ok(None);
        };
        let offset = if let Argument::Buffer { offset, .. } = *argument { offset } else { 0 };
        let bytes = image.extent[0].saturating_mul(image.pixel_bytes);
        Ok(match self.residents[region].store {
            Store::Array(array) => Some(Pixels::Array(array)),
            Store::Linear(memory) => images::is_buffer(&image).then_some(Pixels::Linear(
                memory,
                offset,
                bytes,
                images::format(&image)?,
            )),
        })
    }

    fn value(
        &mut self,
        slot: &Slot,
        launch: &Launch,
        moves: &Relocation,
    ) -> Result<Option<Vec<u8>>, Error> {
        let argument = |index: usize| launch.arguments.get(index);
        let word = match *slot {
            Slot::Argument { index, bytes } => match argument(index) {
                Some(Argument::Value { bytes: value }) => {
                    return Ok(
                        Some(moves.apply(value.clone())?).filter(|it| it.len() as u64 >= bytes)
                    );
                }
                Some(
                    &(Argument::Buffer { region, offset, .. }
                    | Argument::Pointer { region, offset }),
                ) => self.residents[region].store.address().map(|address| address + offset),
                // A null buffer.
                Some(Argument::Local { .. }) => Some(0),
                _ => None,
            },
            Slot::Local { index, alignment } => {
                let Some(&Argument::Local { size }) = argument(index) else { return Ok(None) };
                let start = u64::from(self.dynamic_shared_bytes).next_multiple_of(alignment);
                self.dynamic_shared_bytes =
                    start.saturating_add(size).try_into().unwrap_or(u32::MAX);
                Some(start)
            }
            Slot::Environment(_) => Some(0),
            Slot::Texture { index, sampler } => {
                let sampler = match sampler {
                    SamplerSource::Argument(index) => argument(index).and_then(images::sampler),
                    SamplerSource::Constant(sampler) => Some(sampler),
                };
                let both = self.pixels(launch, index)?.zip(sampler);
                both.map(|(pixels, it)| {
                    self.context.texture(
                        pixels,
                        it.addressing as u32,
                        it.is_linear,
                        it.is_normalized,
                    )
                })
                .transpose()?
            }
            Slot::Surface { index } => {
                self.pixels(launch, index)?.map(|it| self.context.surface(it)).transpose()?
            }
        };
        Ok(word.map(|word| word.to_le_bytes().into()))
    }

    /// That of each region.
    pub fn addresses(&self) -> Vec<Option<u64>> {
        self.residents.iter().map(|resident| resident.store.address()).collect()
    }

    /// Undoes a launch.
    pub fn restore(&self) -> Result<(), cuda::Error> {
        self.residents
            .iter()
            .filter(|it| it.is_written)
            .try_for_each(|it| it.restore(self.context))?;
        self.context.finish()
    }

    pub fn enqueue(&self, function: &Function) -> Result<(), cuda::Error> {
        let (grid, mut arguments) = (self.translated.grid, self.arguments.clone());
        grid.parts().into_iter().try_for_each(|part| {
            for (slot, argument) in self.translated.slots.iter().zip(&mut arguments) {
                if let Slot::Environment(register) = *slot {
                    *argument = part.environment[register].to_le_bytes().into();
                }
            }
            function.launch(part.groups, grid.local, self.dynamic_shared_bytes, &arguments)
        })
    }

    /// What each region holds. This also learns which of them need restoring.
    pub fn output(&mut self) -> Result<Vec<Vec<u8>>, cuda::Error> {
        let context = self.context;
        let read = |resident: &mut Resident| {
            let found = match resident.store {
                Store::Linear(memory) => context.read(memory)?,
                Store::Array(array) => context.read_array(array)?,
            };
            resident.is_written = found != resident.before;
            if resident.is_written && resident.store.address().is_some() {
                let spare = context.allocate(found.len()).ok();
                resident.spare =
                    spare.filter(|&spare| context.write(spare, &resident.before).is_ok());
            }
            Ok(found)
        };
        self.residents.iter_mut().map(read).collect()
    }
}
