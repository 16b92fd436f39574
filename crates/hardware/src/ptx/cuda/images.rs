//! Images and samplers. OpenCL names the two apart in each read; CUDA has one object for the pair.

use super::{Expansion, Parameters, Slot};
use crate::ptx::Refusal;
use crate::ptx::syntax::{Function, Instruction, Item, Module, Operand, Variable};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub struct Image {
    /// OpenCL's constants.
    pub order: u32,
    pub channel_type: u32,
    /// The channels in memory, from `r`, `g`, `b` and `a`, then `l` for luminance and `i` for
    /// intensity.
    pub channels: &'static str,
    /// The width, height and depth.
    pub extent: [u64; 3],
    pub layers: u64,
    /// It is an `image1d_buffer_t`.
    pub is_buffer: bool,
}

/// CUDA's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Addressing {
    Wrap = 0,
    Edge = 1,
    Mirror = 2,
    Border = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampler {
    pub addressing: Addressing,
    pub is_linear: bool,
    pub is_normalized: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SamplerSource {
    Argument(usize),
    Constant(Sampler),
}

impl Sampler {
    /// What the compiler declares for a read without a sampler, or with `CLK_ADDRESS_NONE`.
    const NONE: Self =
        Self { addressing: Addressing::Wrap, is_linear: false, is_normalized: false };

    fn declared(variable: &Variable) -> Self {
        let value = |name| variable.rest.iter().skip_while(|it| *it != name).nth(2).map(|it| &**it);
        Self {
            addressing: match value("addr_mode_0") {
                Some("clamp_to_edge" | "clamp_ogl") => Addressing::Edge,
                Some("clamp_to_border") => Addressing::Border,
                Some("mirror") => Addressing::Mirror,
                _ => Addressing::Wrap,
            },
            is_linear: value("filter_mode") == Some("linear"),
            is_normalized: value("force_unnormalized_coords") != Some("1"),
        }
    }
}

pub(super) fn is_handle(variable: &Variable) -> bool {
    [".texref", ".surfref", ".samplerref"].iter().any(|kind| variable.is(kind))
}

pub(super) struct Images<'a> {
    /// What each name stands for: a parameter, a constant sampler, or a register that only ever
    /// holds one of those. An image is always an `Argument`.
    handles: BTreeMap<&'a str, SamplerSource>,
    arguments: &'a BTreeMap<usize, Image>,
}

fn chosen_at_run_time() -> Refusal {
    Refusal(
        "it chooses an image or a sampler at run time, or passes one to a function that is not inlined"
            .into(),
    )
}

impl<'a> Images<'a> {
    pub fn of(
        module: &'a Module,
        kernel: &'a Function,
        arguments: &'a BTreeMap<usize, Image>,
    ) -> Self {
        let mut handles = BTreeMap::new();
        for item in &module.items {
            if let Item::Variable(variable) = item
                && is_handle(variable)
            {
                handles
                    .insert(&*variable.name, SamplerSource::Constant(Sampler::declared(variable)));
            }
        }
        let parameters = kernel.parameters.iter().enumerate().filter(|(_, it)| is_handle(it));
        handles.extend(parameters.map(|(index, it)| (&*it.name, SamplerSource::Argument(index))));
        let mut writes = BTreeMap::<_, usize>::new();
        for result in kernel.instructions().flat_map(Instruction::results) {
            *writes.entry(result).or_default() += 1;
        }
        for instruction in kernel.instructions().filter(|it| matches!(it.name(), "ld" | "mov")) {
            if let [to, from] = &instruction.operands[..]
                && let Some(to) = to.single().filter(|to| writes.get(to) == Some(&1))
                && let Some(&handle) = from.single().and_then(|from| handles.get(from))
            {
                handles.insert(to, handle);
            }
        }
        Self { handles, arguments }
    }

    fn handle(&self, operand: &Operand) -> Result<SamplerSource, Refusal> {
        operand
            .single()
            .and_then(|name| self.handles.get(name))
            .copied()
            .ok_or_else(chosen_at_run_time)
    }

    fn image(&self, operand: &Operand) -> Result<(usize, &Image), Refusal> {
        let SamplerSource::Argument(index) = self.handle(operand)? else {
            return Err(chosen_at_run_time());
        };
        let image = self.arguments.get(&index).map(|image| (index, image));
        image.ok_or_else(|| Refusal(format!("its argument {index} is not an image that CUDA has")))
    }

    /// `None` if the instruction has nothing to do with images.
    pub fn translate(
        &self,
        own: &Instruction,
        in_kernel: bool,
        parameters: &mut Parameters,
    ) -> Result<Option<Expansion>, Refusal> {
        let mut expansion = Expansion::default();
        let is_access =
            matches!(own.name(), "tex" | "tld4" | "txq" | "suq" | "suld" | "sust" | "sured");
        let names_handle = in_kernel && own.inputs().any(|input| self.handles.contains_key(input));
        match (own.name(), &own.operands[..]) {
            _ if !is_access && !names_handle => return Ok(None),
            _ if !in_kernel => return Err(chosen_at_run_time()),
            ("ld" | "mov", [copy, _]) => _ = self.handle(copy)?,
            ("txq" | "suq", [result, image]) => {
                let answer = Operand::word(query(own, self.image(image)?.1)?);
                expansion.instructions.push(own.beside("mov.b32", [result.clone(), answer]));
            }
            ("tex", _) => self.read(own, parameters, &mut expansion)?,
            ("suld" | "sust" | "sured", _) => self.surface(own, parameters, &mut expansion)?,
            ("tld4", _) => return Err(unknown(own)),
            _ => return Err(chosen_at_run_time()),
        }
        Ok(Some(expansion))
    }

    fn read(
        &self,
        own: &Instruction,
        parameters: &mut Parameters,
        expansion: &mut Expansion,
    ) -> Result<(), Refusal> {
        let [Operand::List('{', results), Operand::List('[', address)] = &own.operands[..] else {
            return Err(unknown(own));
        };
        let [image, sampler, Operand::List('{', coordinates)] = &address[..] else {
            return Err(unknown(own));
        };
        let ((index, image), sampler) = (self.image(image)?, self.handle(sampler)?);
        let object = load(own, parameters.name_of(Slot::Texture { index, sampler }), expansion);
        let (mut opcode, mut coordinates) = (own.opcode.clone(), coordinates.clone());
        // CUDA applies a sampler only to real coordinates. An array's index stays an integer.
        if let Some(start) = own.opcode.strip_suffix(".s32")
            && sampler != SamplerSource::Constant(Sampler::NONE)
        {
            opcode = format!("{start}.f32");
            let is_array = own.has("a1d") || own.has("a2d");
            for coordinate in coordinates.iter_mut().skip(is_array.into()) {
                let real = expansion.register("f32");
                let integer = std::mem::replace(coordinate, real.clone());
                expansion.instructions.push(own.beside("cvt.rn.f32.s32", [real, integer]));
            }
        }
        let stored: Vec<_> = (0..4).map(|_| expansion.register("b32")).collect();
        let address = Operand::List('[', vec![object, Operand::List('{', coordinates)]);
        expansion
            .instructions
            .push(own.beside(&opcode, [Operand::List('{', stored.clone()), address]));
        // CUDA knows nothing of the channels' order.
        let is_real = own.opcode.rsplit('.').nth(1) == Some("f32");
        for (result, colour) in results.iter().zip("rgba".chars()) {
            let has_it =
                |channel| channel == colour || channel == 'i' || channel == 'l' && colour != 'a';
            let value = match image.channels.find(has_it).and_then(|at| stored.get(at)) {
                Some(channel) => channel.clone(),
                None if colour != 'a' => Operand::word(0),
                None => Operand::word(if is_real { 1f32.to_bits() } else { 1 }),
            };
            expansion.instructions.push(own.beside("mov.b32", [result.clone(), value]));
        }
        Ok(())
    }

    /// The kernel's own code puts the channels in their order.
    fn surface(
        &self,
        own: &Instruction,
        parameters: &mut Parameters,
        expansion: &mut Expansion,
    ) -> Result<(), Refusal> {
        let mut access = own.clone();
        let handle = access.operands.iter_mut().find_map(|operand| match operand {
            Operand::List('[', address) => address.first_mut(),
            _ => None,
        });
        let handle = handle.ok_or_else(|| unknown(own))?;
        let (index, image) = self.image(handle)?;
        if image.is_buffer {
            return Err(Refusal("it writes to an image1d_buffer_t, which CUDA cannot do".into()));
        }
        *handle = load(own, parameters.name_of(Slot::Surface { index }), expansion);
        expansion.instructions.push(access);
        Ok(())
    }
}

fn unknown(instruction: &Instruction) -> Refusal {
    Refusal(format!("clscope cannot translate its instruction `{}`", instruction.opcode))
}

fn load(own: &Instruction, parameter: String, expansion: &mut Expansion) -> Operand {
    let object = expansion.register("b64");
    let operands = [object.clone(), Operand::address(parameter)];
    expansion.instructions.push(own.beside("ld.param.u64", operands));
    object
}

fn query(own: &Instruction, image: &Image) -> Result<u64, Refusal> {
    Ok(match own.opcode.split('.').nth(1) {
        Some("width") => image.extent[0],
        Some("height") => image.extent[1],
        Some("depth") => image.extent[2],
        Some("array_size") => image.layers,
        Some("channel_order") => image.order.into(),
        Some("channel_data_type") => image.channel_type.into(),
        _ => return Err(unknown(own)),
    })
}
