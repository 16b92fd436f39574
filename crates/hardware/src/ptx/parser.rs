//! Reads tokens into the syntax tree.

use super::Refusal;
use super::lexer::{Token, is_word_char, tokens};
use super::syntax::{Function, Instruction, Item, Module, Operand, Statement, Variable};

const LINKAGES: [&str; 4] = [".extern", ".visible", ".weak", ".common"];
const SPACES: [&str; 7] = [".reg", ".param", ".local", ".shared", ".const", ".global", ".tex"];
/// An image's coordinates, which are a vector in an address, need two.
const MAX_NESTING: usize = 8;

type Result<T> = std::result::Result<T, Refusal>;

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
}

fn is_opening(token: &str) -> bool {
    matches!(token, "(" | "[" | "{")
}

fn is_closing(token: &str) -> bool {
    matches!(token, ")" | "]" | "}")
}

impl Module {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut parser, mut module) = (Parser { tokens: tokens(text), next: 0 }, Self::default());
        while parser.next < parser.tokens.len() {
            parser.item(&mut module)?;
        }
        Ok(module)
    }
}

impl<'a> Parser<'a> {
    /// Empty at the end.
    fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.next + ahead).map_or("", |token| token.text)
    }

    fn line(&self) -> u32 {
        self.tokens.get(self.next).or(self.tokens.last()).map_or(1, |token| token.line)
    }

    fn expected(&self, what: &str) -> Refusal {
        Refusal(format!("line {} of its PTX cannot be read, where {what} is expected", self.line()))
    }

    fn take(&mut self) -> Result<&'a str> {
        let token = self.tokens.get(self.next).ok_or_else(|| self.expected("more text"))?;
        self.next += 1;
        Ok(token.text)
    }

    fn skip(&mut self, token: &str) -> bool {
        let is_next = self.peek(0) == token;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.skip(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn name(&mut self) -> Result<String> {
        match self.peek(0).starts_with(|c| is_word_char(c) && c != '.') {
            true => self.take().map(String::from),
            false => Err(self.expected("a name")),
        }
    }

    fn number(&mut self) -> Result<u32> {
        let number = self.peek(0).parse().map_err(|_| self.expected("a number"))?;
        self.take().map(|_| number)
    }

    /// A few directives end with their line, and have no semicolon.
    fn rest_of_line(&mut self) -> Vec<String> {
        let line = self.tokens[self.next - 1].line;
        let rest = self.tokens[self.next..].iter().take_while(|token| token.line == line);
        let rest: Vec<_> = rest.map(|token| token.text.into()).collect();
        self.next += rest.len();
        rest
    }

    /// The tokens before one of `ends` that is outside all brackets.
    fn until(&mut self, ends: &[&str]) -> Result<Vec<String>> {
        let (mut taken, mut depth) = (Vec::new(), 0usize);
        while depth > 0 || !ends.contains(&self.peek(0)) {
            let token = self.take()?;
            depth = (depth + usize::from(is_opening(token)))
                .checked_sub(is_closing(token).into())
                .ok_or_else(|| self.expected(&format!("`{}`", ends[0])))?;
            taken.push(token.into());
        }
        Ok(taken)
    }

    fn directive(&mut self) -> Result<Vec<String>> {
        let tokens = self.until(&[";"])?;
        self.expect(";").map(|()| tokens)
    }

    fn item(&mut self, module: &mut Module) -> Result<()> {
        let linkage = (0..).take_while(|&ahead| LINKAGES.contains(&self.peek(ahead))).count();
        match self.peek(linkage) {
            ".entry" | ".func" => module.items.push(Item::Function(self.function(linkage)?)),
            space if SPACES.contains(&space) => {
                module.items.push(Item::Variable(self.variable(&[";"])?));
                self.expect(";")?;
            }
            ".pragma" | ".alias" => module.items.push(Item::Directive(self.directive()?)),
            _ => match self.take()? {
                ".version" => module.version = self.take()?.into(),
                ".target" => {
                    module.target.push(self.name()?);
                    while self.skip(",") {
                        module.target.push(self.name()?);
                    }
                }
                ".address_size" => self.expect("64")?,
                ".file" => {
                    module.files.insert(self.number()?, self.take()?.trim_matches('"').into());
                    self.rest_of_line();
                }
                ".section" | ".metadata_section" => {
                    self.until(&["{"])?;
                    self.expect("{")?;
                    self.until(&["}"])?;
                    self.expect("}")?;
                }
                _ => {
                    self.next -= 1;
                    return Err(self.expected("a declaration"));
                }
            },
        }
        Ok(())
    }

    fn variable(&mut self, ends: &[&str]) -> Result<Variable> {
        let mut qualifiers = Vec::new();
        while self.peek(0).starts_with(|c: char| c == '.' || c.is_ascii_digit()) {
            qualifiers.push(self.take()?.into());
        }
        Ok(Variable { qualifiers, name: self.name()?, rest: self.until(ends)? })
    }

    fn parameters(&mut self) -> Result<Vec<Variable>> {
        let mut parameters = Vec::new();
        if self.skip("(") {
            while !self.skip(")") {
                parameters.push(self.variable(&[")", ","])?);
                self.skip(",");
            }
        }
        Ok(parameters)
    }

    fn function(&mut self, linkage: usize) -> Result<Function> {
        Ok(Function {
            qualifiers: (0..=linkage)
                .map(|_| self.take().map(String::from))
                .collect::<Result<_>>()?,
            results: self.parameters()?,
            name: self.name()?,
            parameters: self.parameters()?,
            attributes: self.attributes()?,
            body: if self.skip(";") { None } else { Some(self.body()?) },
        })
    }

    fn attributes(&mut self) -> Result<Vec<String>> {
        let mut tokens = self.until(&["{", ";"])?;
        // A pragma's semicolon does not end the function.
        while tokens.iter().rev().nth(1).is_some_and(|word| word == ".pragma") {
            tokens.push(self.take()?.into());
            tokens.extend(self.until(&["{", ";"])?);
        }
        Ok(tokens)
    }

    fn body(&mut self) -> Result<Vec<Statement>> {
        self.expect("{")?;
        let (mut statements, mut depth) = (Vec::new(), 0usize);
        loop {
            let statement = match (self.peek(0), self.peek(1)) {
                ("}", _) if depth == 0 => return self.take().map(|_| statements),
                ("{", _) => {
                    (self.next, depth) = (self.next + 1, depth + 1);
                    Statement::Open
                }
                ("}", _) => {
                    (self.next, depth) = (self.next + 1, depth - 1);
                    Statement::Close
                }
                (".loc", _) => {
                    self.next += 1;
                    let location = Statement::Location(self.number()?, self.number()?);
                    self.rest_of_line();
                    location
                }
                (_, ":") => {
                    let label = self.name()?;
                    self.next += 1;
                    Statement::Label(label)
                }
                (word, _) if SPACES.contains(&word) => {
                    let variable = self.variable(&[";"])?;
                    self.next += 1;
                    Statement::Variable(variable)
                }
                (word, _) if word.starts_with('.') => Statement::Directive(self.directive()?),
                _ => Statement::Instruction(self.instruction()?),
            };
            statements.push(statement);
        }
    }

    fn instruction(&mut self) -> Result<Instruction> {
        let line = self.line();
        let guard = match self.skip("@") {
            true => Some(if self.skip("!") { "!" } else { "" }.to_owned() + &self.name()?),
            false => None,
        };
        let mut opcode = self.name()?;
        while self.peek(0).starts_with('.') {
            opcode += self.take()?;
        }
        Ok(Instruction { line, guard, opcode, operands: self.operands(";", 0)? })
    }

    /// Takes `end` too.
    fn operands(&mut self, end: &str, depth: usize) -> Result<Vec<Operand>> {
        let mut operands = Vec::new();
        while !self.skip(end) {
            let bracket = [("(", ")"), ("[", "]"), ("{", "}")];
            operands.push(match bracket.into_iter().find(|(open, _)| *open == self.peek(0)) {
                Some(_) if depth == MAX_NESTING => return Err(self.expected("an operand")),
                Some((open, close)) => {
                    self.next += 1;
                    Operand::List(open.as_bytes()[0].into(), self.operands(close, depth + 1)?)
                }
                None => Operand::Term(self.until(&[end, ","])?),
            });
            if self.peek(0) != end {
                self.expect(",")?;
            }
        }
        Ok(operands)
    }
}
