//! Writes the syntax tree as text.

use super::lexer::is_word_char;
use super::syntax::{Function, Instruction, Item, Module, Operand, Statement, Variable};
use std::fmt::{self, Display, Formatter};

/// Tokens, with a space only where two words meet.
struct Tokens<'a>(&'a [String]);

impl Display for Tokens<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut follows_word = false;
        for token in self.0 {
            let is_word = token.starts_with(|c| is_word_char(c) || c == '"');
            write!(f, "{}{token}", if is_word && follows_word { " " } else { "" })?;
            follows_word = is_word;
        }
        Ok(())
    }
}

fn listed<T: Display>(items: &[T]) -> String {
    items.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Term(tokens) => Tokens(tokens).fmt(f),
            Self::List('[', items) => write!(f, "[{}]", listed(items)),
            Self::List('{', items) => write!(f, "{{{}}}", listed(items)),
            Self::List(_, items) => write!(f, "({})", listed(items)),
        }
    }
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.guard.iter().try_for_each(|guard| write!(f, "@{guard} "))?;
        let space = if self.operands.is_empty() { "" } else { " " };
        write!(f, "{}{space}{};", self.opcode, listed(&self.operands))
    }
}

impl Display for Variable {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} {}{}", Tokens(&self.qualifiers), self.name, Tokens(&self.rest))
    }
}

impl Display for Function {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} ", Tokens(&self.qualifiers))?;
        if !self.results.is_empty() {
            write!(f, "({}) ", listed(&self.results))?;
        }
        writeln!(f, "{}({})", self.name, listed(&self.parameters))?;
        writeln!(f, "{}", Tokens(&self.attributes))?;
        let Some(body) = &self.body else { return writeln!(f, ";") };
        writeln!(f, "{{")?;
        for statement in body {
            match statement {
                Statement::Open => writeln!(f, "\t{{"),
                Statement::Close => writeln!(f, "\t}}"),
                Statement::Label(label) => writeln!(f, "{label}:"),
                Statement::Location(file, line) => writeln!(f, "\t.loc {file} {line} 0"),
                Statement::Variable(variable) => writeln!(f, "\t{variable};"),
                Statement::Directive(tokens) => writeln!(f, "\t{};", Tokens(tokens)),
                Statement::Instruction(instruction) => writeln!(f, "\t{instruction}"),
            }?;
        }
        writeln!(f, "}}")
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        writeln!(f, "//\n// Rewritten by clscope\n//")?;
        writeln!(
            f,
            ".version {}\n.target {}\n.address_size 64",
            self.version,
            listed(&self.target)
        )?;
        for item in &self.items {
            match item {
                Item::Variable(variable) => writeln!(f, "{variable};"),
                Item::Function(function) => function.fmt(f),
                Item::Directive(tokens) => writeln!(f, "{};", Tokens(tokens)),
            }?;
        }
        self.files.iter().try_for_each(|(number, name)| writeln!(f, ".file {number} \"{name}\""))
    }
}
