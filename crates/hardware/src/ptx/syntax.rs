//! The syntax tree. It leaves out comments, debug sections and OpenCL's metadata.

use super::Refusal;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub(super) version: String,
    /// The architecture and its options.
    pub(super) target: Vec<String>,
    /// The names of source files, by their numbers.
    pub(super) files: BTreeMap<u32, String>,
    pub(super) items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Variable(Variable),
    Function(Function),
    /// Its tokens, without the semicolon.
    Directive(Vec<String>),
}

/// A declaration of a variable, a register or a parameter.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    /// What precedes the name, such as `.param .u64 .ptr .global .align 4`.
    pub qualifiers: Vec<String>,
    pub name: String,
    /// The tokens after the name: dimensions and an initial value.
    pub rest: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    /// Ends with `.entry` or `.func`.
    pub qualifiers: Vec<String>,
    pub results: Vec<Variable>,
    pub name: String,
    pub parameters: Vec<Variable>,
    /// The tokens of directives such as `.reqntid`.
    pub attributes: Vec<String>,
    /// `None` for a declaration.
    pub body: Option<Vec<Statement>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Open,
    Close,
    Label(String),
    /// The file's number and the line of the instructions that follow.
    Location(u32, u32),
    Variable(Variable),
    Directive(Vec<String>),
    Instruction(Instruction),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// In the text that was parsed.
    pub line: u32,
    /// Such as `!%p1`.
    pub guard: Option<String>,
    /// With its modifiers.
    pub opcode: String,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// The tokens of a register, a name, a number or a sum of those.
    Term(Vec<String>),
    /// An address, a vector or a call's arguments, with the bracket that opens it.
    List(char, Vec<Operand>),
}

impl Operand {
    pub fn word(word: impl ToString) -> Self {
        Self::Term(vec![word.to_string()])
    }

    pub fn address(word: impl ToString) -> Self {
        Self::List('[', vec![Self::word(word)])
    }

    pub fn tokens(&self) -> Vec<&str> {
        match self {
            Self::Term(tokens) => tokens.iter().map(String::as_str).collect(),
            Self::List(_, items) => items.iter().flat_map(Self::tokens).collect(),
        }
    }

    /// Its token, if it has only one.
    pub fn single(&self) -> Option<&str> {
        <[&str; 1]>::try_from(self.tokens()).ok().map(|[token]| token)
    }

    pub fn each_token(&mut self, visit: &mut impl FnMut(&mut String)) {
        match self {
            Self::Term(tokens) => tokens.iter_mut().for_each(visit),
            Self::List(_, items) => items.iter_mut().for_each(|item| item.each_token(visit)),
        }
    }
}

impl Instruction {
    /// The opcode without its modifiers.
    pub fn name(&self) -> &str {
        self.opcode.split('.').next().unwrap_or_default()
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.opcode.split('.').skip(1).any(|part| part == modifier)
    }

    /// The registers that it writes. An address in the first place is read, not written.
    pub fn results(&self) -> Vec<&str> {
        match self.operands.first() {
            None | Some(Operand::List('[', _)) => Vec::new(),
            Some(first) => first.tokens(),
        }
    }

    pub fn inputs(&self) -> impl Iterator<Item = &str> {
        let skipped = usize::from(!self.results().is_empty());
        let guard = self.guard.as_deref().map(|guard| guard.trim_start_matches('!'));
        self.operands.iter().skip(skipped).flat_map(Operand::tokens).chain(guard)
    }

    /// Another instruction in the same place, under the same guard.
    pub fn beside(&self, opcode: &str, operands: impl Into<Vec<Operand>>) -> Self {
        let (line, guard) = (self.line, self.guard.clone());
        Self { line, guard, opcode: opcode.into(), operands: operands.into() }
    }
}

impl Variable {
    pub fn new(qualifiers: &str, name: impl Into<String>) -> Self {
        let qualifiers = qualifiers.split(' ').map(String::from).collect();
        Self { qualifiers, name: name.into(), rest: Vec::new() }
    }

    pub fn is(&self, qualifier: &str) -> bool {
        self.qualifiers.iter().any(|own| own == qualifier)
    }

    /// For a pointer, that of what it points to.
    pub fn alignment(&self) -> Option<u64> {
        self.qualifiers.iter().skip_while(|word| *word != ".align").nth(1)?.parse().ok()
    }

    pub fn bytes(&self) -> Option<u64> {
        let bits = |word: &String| word.get(2..).filter(|_| word.starts_with('.'))?.parse().ok();
        let bits: u64 = self.qualifiers.iter().find_map(bits)?;
        let length = self.rest.get(1).map_or(Some(1), |length| length.parse().ok())?;
        (bits / 8).checked_mul(length)
    }
}

impl Function {
    pub fn is_kernel(&self) -> bool {
        self.qualifiers.last().is_some_and(|word| word == ".entry")
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.body.iter().flatten().filter_map(|statement| match statement {
            Statement::Instruction(instruction) => Some(instruction),
            _ => None,
        })
    }
}

impl Item {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Variable(Variable { name, .. }) | Self::Function(Function { name, .. }) => {
                Some(name)
            }
            Self::Directive(_) => None,
        }
    }

    fn references(&self) -> Vec<&str> {
        match self {
            Self::Variable(variable) => variable.rest.iter().map(String::as_str).collect(),
            Self::Function(function) => function
                .instructions()
                .flat_map(|it| &it.operands)
                .flat_map(Operand::tokens)
                .collect(),
            Self::Directive(_) => Vec::new(),
        }
    }
}

impl Module {
    pub(super) fn functions(&self) -> impl Iterator<Item = &Function> {
        self.items.iter().filter_map(|item| match item {
            Item::Function(function) => Some(function),
            _ => None,
        })
    }

    pub(super) fn functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.items.iter_mut().filter_map(|item| match item {
            Item::Function(function) => Some(function),
            _ => None,
        })
    }

    /// The module with only `kernel` and what that uses.
    pub fn only(&self, kernel: &str) -> Result<Self, Refusal> {
        if !self.functions().any(|it| it.is_kernel() && it.name == kernel && it.body.is_some()) {
            return Err(Refusal("its PTX does not define it".into()));
        }
        let mut named = BTreeMap::<_, Vec<_>>::new();
        self.items.iter().for_each(|item| named.entry(item.name()).or_default().push(item));
        let (mut used, mut open) = (BTreeSet::new(), vec![kernel]);
        while let Some(name) = open.pop() {
            if let Some(items) = named.get(&Some(name)).filter(|_| used.insert(name)) {
                open.extend(items.iter().flat_map(|item| item.references()));
            }
        }
        let is_used = |item: &&Item| item.name().is_none_or(|name| used.contains(name));
        Ok(Self {
            version: self.version.clone(),
            target: self.target.clone(),
            files: self.files.clone(),
            items: self.items.iter().filter(is_used).cloned().collect(),
        })
    }
}
