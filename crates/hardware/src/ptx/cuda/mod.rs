//! Translates a kernel of NVIDIA's OpenCL into PTX that CUDA launches, and that assembles to nearly
//! the same machine code.
//!
//! | In OpenCL | In CUDA |
//! |---|---|
//! | `%envreg` registers, which describe the range | More parameters. Both are in the same constant bank |
//! | A `local` pointer | An offset into dynamic shared memory |
//! | `constant` memory | Read-only global memory, as OpenCL's assembler has it too |
//! | An image and a sampler | A texture object for each pair, or a surface object |

mod grid;
mod images;

pub use grid::{Grid, Part};
pub use images::{Addressing, Image, Sampler, SamplerSource};

use super::Refusal;
use super::syntax::{Function, Instruction, Item, Module, Operand, Statement, Variable};
use images::Images;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const DYNAMIC: &str = "clscope_dynamic";
/// The functions that CUDA provides, as OpenCL does.
const PROVIDED: [&str; 2] = ["vprintf", "__assertfail"];

/// What one parameter of the translated kernel must be given. An `index` is that of an argument of
/// the OpenCL kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Slot {
    /// A value or a pointer, as it is.
    Argument {
        index: usize,
        bytes: u64,
    },
    /// The offset of its memory in the launch's dynamic shared memory.
    Local {
        index: usize,
        alignment: u64,
    },
    /// An element of [`Part::environment`].
    Environment(usize),
    Texture {
        index: usize,
        sampler: SamplerSource,
    },
    Surface {
        index: usize,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Translated {
    pub kernel: String,
    pub ptx: String,
    pub slots: Vec<Slot>,
    pub grid: Grid,
}

/// The translated kernel's parameters.
#[derive(Default)]
struct Parameters(Vec<(Slot, Variable)>);

impl Parameters {
    /// The name of the parameter for `slot`, which is added if it is new.
    fn name_of(&mut self, slot: Slot) -> String {
        let known = self.0.iter().position(|(known, _)| *known == slot);
        let position = known.unwrap_or_else(|| {
            let qualifiers = match slot {
                Slot::Environment(_) => ".param .u32",
                _ => ".param .u64",
            };
            let name = format!("clscope_parameter_{}", self.0.len());
            self.0.push((slot, Variable::new(qualifiers, name)));
            self.0.len() - 1
        });
        self.0[position].1.name.clone()
    }

    /// Without images and samplers, which get theirs as they are used.
    fn of(kernel: &Function) -> Result<Self, Refusal> {
        let mut parameters = Self::default();
        for (index, parameter) in kernel.parameters.iter().enumerate() {
            if images::is_handle(parameter) {
                continue;
            }
            let unknown = || Refusal(format!("the size of its argument {index} is not known"));
            let slot = match parameter.is(".ptr") && parameter.is(".shared") {
                true => Slot::Local { index, alignment: parameter.alignment().unwrap_or(4).max(1) },
                false => Slot::Argument { index, bytes: parameter.bytes().ok_or_else(unknown)? },
            };
            let mut plain = parameter.clone();
            let pointer = plain.qualifiers.iter().position(|word| word == ".ptr");
            plain.qualifiers.truncate(pointer.unwrap_or(usize::MAX));
            parameters.0.push((slot, plain));
        }
        Ok(parameters)
    }

    fn is_local(&self, name: &str) -> bool {
        self.0.iter().any(|(slot, it)| matches!(slot, Slot::Local { .. }) && it.name == name)
    }
}

/// Instructions that take the place of one, and the registers that they need.
#[derive(Default)]
struct Expansion {
    registers: Vec<Variable>,
    instructions: Vec<Instruction>,
}

impl Expansion {
    fn register(&mut self, kind: &str) -> Operand {
        let name = format!("%clscope_{}", self.registers.len());
        self.registers.push(Variable::new(&format!(".reg .{kind}"), &name));
        Operand::word(name)
    }

    fn into_statements(self) -> impl Iterator<Item = Statement> {
        let is_block = !self.registers.is_empty();
        let registers = self.registers.into_iter().map(Statement::Variable);
        let instructions = self.instructions.into_iter().map(Statement::Instruction);
        let [open, close] = [Statement::Open, Statement::Close].map(|it| is_block.then_some(it));
        open.into_iter().chain(registers).chain(instructions).chain(close)
    }
}

fn make_global(variable: &mut Variable) {
    variable
        .qualifiers
        .iter_mut()
        .filter(|it| *it == ".const")
        .for_each(|it| *it = ".global".into());
}

struct Translator<'a> {
    parameters: Parameters,
    images: Images<'a>,
    grid: &'a Grid,
}

impl Translator<'_> {
    fn function(&mut self, function: &mut Function) -> Result<(), Refusal> {
        let is_kernel = function.is_kernel();
        let Some(body) = &mut function.body else { return Ok(()) };
        for statement in std::mem::take(body) {
            match statement {
                Statement::Instruction(instruction) => {
                    body.extend(self.instruction(instruction, is_kernel)?.into_statements());
                }
                Statement::Variable(mut variable) => {
                    make_global(&mut variable);
                    body.push(Statement::Variable(variable));
                }
                other => body.push(other),
            }
        }
        Ok(())
    }

    fn instruction(&mut self, mut own: Instruction, in_kernel: bool) -> Result<Expansion, Refusal> {
        if let Some(expansion) = self.images.translate(&own, in_kernel, &mut self.parameters)? {
            return Ok(expansion);
        }
        let mut expansion = Expansion::default();
        self.read_environment(&mut own, in_kernel, &mut expansion)?;
        let global = if own.name() == "ld" { "global.nc" } else { "global" };
        let parts = own.opcode.split('.').map(|part| if part == "const" { global } else { part });
        own.opcode = parts.collect::<Vec<_>>().join(".");
        expansion.instructions.push(own.clone());
        if in_kernel && own.inputs().any(|input| self.parameters.is_local(input)) {
            let kind = own.opcode.rsplit('.').next().and_then(|kind| kind.get(1..));
            let (Some(bits @ ("32" | "64")), "ld") = (kind, own.name()) else {
                return Err(Refusal("it takes the address of a `local` argument".into()));
            };
            let (result, base) = (own.operands[0].clone(), expansion.register(&format!("b{bits}")));
            expansion.instructions.extend([
                own.beside(&format!("mov.u{bits}"), [base.clone(), Operand::word(DYNAMIC)]),
                own.beside(&format!("add.u{bits}"), [result.clone(), result, base]),
            ]);
        }
        Ok(expansion)
    }

    /// Another function cannot read the kernel's parameters, so it gets the values themselves.
    fn read_environment(
        &mut self,
        own: &mut Instruction,
        in_kernel: bool,
        expansion: &mut Expansion,
    ) -> Result<(), Refusal> {
        let number = |input: &str| input.strip_prefix("%envreg")?.parse::<usize>().ok();
        for number in own.inputs().filter_map(number).collect::<Vec<_>>() {
            let (name, register) = (format!("%envreg{number}"), expansion.register("b32"));
            let unknown = || Refusal(format!("it reads {name}, whose value is not known"));
            let value = self.grid.first_environment().get(number).copied().ok_or_else(unknown)?;
            expansion.instructions.push(match in_kernel {
                true => {
                    let parameter = self.parameters.name_of(Slot::Environment(number));
                    own.beside("ld.param.u32", [register.clone(), Operand::address(parameter)])
                }
                false if self.grid.is_same_in_all_parts(number) => {
                    own.beside("mov.b32", [register.clone(), Operand::word(value)])
                }
                false => {
                    return Err(Refusal(
                        "it has over 65,535 work-groups in one dimension, and a function that is not \
                         inlined asks for its place among them"
                            .into(),
                    ));
                }
            });
            let replace = &mut |token: &mut String| {
                if *token == name {
                    *token = register.to_string();
                }
            };
            own.operands.iter_mut().for_each(|operand| operand.each_token(replace));
        }
        Ok(())
    }
}

fn check_calls(module: &Module) -> Result<(), Refusal> {
    let is_defined = |name: &str| {
        PROVIDED.contains(&name)
            || module.functions().any(|it| it.name == name && it.body.is_some())
    };
    module.functions().find(|function| !is_defined(&function.name)).map_or(Ok(()), |function| {
        Err(Refusal(format!(
            "it calls `{}`, which only OpenCL provides; a build without -cl-opt-disable inlines most \
             such functions",
            function.name
        )))
    })
}

/// `images` has the kernel's image arguments by their indexes. `locate` is as for
/// [`Module::relocate`].
pub fn translate(
    module: &Module,
    kernel: &str,
    grid: Grid,
    images: &BTreeMap<usize, Image>,
    locate: impl Fn(u32) -> Option<(String, u32)>,
) -> Result<Translated, Refusal> {
    let original = module.only(kernel)?;
    check_calls(&original)?;
    let mut kernels = original.functions().filter(|it| it.is_kernel() && it.body.is_some());
    let (Some(entry), None) = (kernels.next(), kernels.next()) else {
        return Err(Refusal("it calls or enqueues another kernel".into()));
    };
    let images = Images::of(&original, entry, images);
    let mut translator = Translator { parameters: Parameters::of(entry)?, images, grid: &grid };
    let mut module = original.clone();
    module.target.retain(|option| option != "texmode_independent");
    module.items.retain(|item| !matches!(item, Item::Variable(it) if images::is_handle(it)));
    for item in &mut module.items {
        match item {
            Item::Variable(variable) => make_global(variable),
            Item::Function(function) => translator.function(function)?,
            Item::Directive(_) => {}
        }
    }
    let (slots, parameters): (Vec<_>, Vec<_>) = translator.parameters.0.into_iter().unzip();
    for function in module.functions_mut() {
        if function.is_kernel() {
            function.parameters = parameters.clone();
        } else if PROVIDED.contains(&&*function.name) {
            function.qualifiers = vec![".extern".into(), ".func".into()];
        }
    }
    let alignments = slots.iter().filter_map(|slot| match slot {
        Slot::Local { alignment, .. } => Some(*alignment),
        _ => None,
    });
    if let Some(alignment) = alignments.max() {
        let mut array = Variable::new(&format!(".extern .shared .align {alignment} .b8"), DYNAMIC);
        array.rest = vec!["[".into(), "]".into()];
        module.items.insert(0, Item::Variable(array));
    }
    module.relocate(locate);
    Ok(Translated { kernel: kernel.into(), ptx: module.to_string(), slots, grid })
}
