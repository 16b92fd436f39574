//! OpenCL C as tokens, and its `#include` lines. The source is not preprocessed.

use std::ops::Range;

#[derive(Debug, PartialEq, Eq)]
pub struct Directive<'a> {
    /// From the `#` to the end of the operand.
    pub span: Range<usize>,
    /// With its quotes or brackets.
    pub operand: &'a str,
}

/// Every `#include` outside comments, whatever conditions it stands under.
pub fn includes(text: &str) -> Vec<Directive<'_>> {
    let (mut found, mut lexer) = (Vec::new(), Lexer::new(text));
    while let Some(Token { text: first, at, starts_line }) = lexer.next() {
        let line = || text[at..].split('\n').next().unwrap_or_default();
        if let Some((operand, len)) =
            (starts_line && first == "#").then(|| include(line())).flatten()
        {
            found.push(Directive { span: at..at + len, operand });
            lexer.at = at + len;
        }
    }
    found
}

/// The operators that store to their operand.
pub const STORES: [&str; 13] =
    ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"];
const OTHER_OPERATORS: [&str; 4] = ["==", "->", "&&", "!="];

/// A word, an operator, or a string or character with its quotes.
pub struct Token<'a> {
    pub text: &'a str,
    pub at: usize,
    pub starts_line: bool,
}

/// Gives the tokens of a text, without its comments.
pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0 }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let mut starts_line = self.at == 0;
        loop {
            let (at, rest) = (self.at, &self.text[self.at..]);
            let first = rest.chars().next()?;
            let (len, is_token) = match first {
                '/' if rest.starts_with("//") => (rest.find('\n').unwrap_or(rest.len()), false),
                '/' if rest.starts_with("/*") => {
                    (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), false)
                }
                '"' | '\'' => (literal_len(rest, first), true),
                _ if first.is_whitespace() || first == '\u{feff}' => (first.len_utf8(), false),
                _ if is_word_char(first) => {
                    (rest.find(|c| !is_word_char(c)).unwrap_or(rest.len()), true)
                }
                _ => {
                    let known = OTHER_OPERATORS.iter().chain(&STORES);
                    let longest =
                        known.filter(|op| rest.starts_with(**op)).map(|op| op.len()).max();
                    (longest.unwrap_or(first.len_utf8()), true)
                }
            };
            self.at += len;
            if is_token {
                return Some(Token { text: &rest[..len], at, starts_line });
            }
            starts_line |= first == '\n';
        }
    }
}

/// A literal that is not closed ends with its line.
fn literal_len(text: &str, quote: char) -> usize {
    let mut escaped = false;
    for (position, c) in text.char_indices().skip(1) {
        match c {
            '\n' => return position,
            _ if c == quote && !escaped => return position + 1,
            _ => escaped = c == '\\' && !escaped,
        }
    }
    text.len()
}

/// The operand of a line that starts with `#`, and where it ends.
fn include(line: &str) -> Option<(&str, usize)> {
    let after = line[1..].trim_start().strip_prefix("include")?;
    let rest = after.trim_start();
    let len = match rest.chars().next()? {
        '"' => rest[1..].find('"')? + 2,
        '<' => rest.find('>')? + 1,
        _ if rest.len() == after.len() => return None,
        _ => {
            let comment = ["/*", "//"].into_iter().filter_map(|start| rest.find(start)).min();
            rest[..comment.unwrap_or(rest.len())].trim_end().len()
        }
    };
    Some((&rest[..len], line.len() - rest.len() + len))
}

pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_directives_are_found() {
        let text = "\u{feff}#include \"a.h\" /* x\n#include \"no\" */\n  # include<b/c.h>\r\n\
                    // #include \"no\"\nchar *s = \"/*\", c = '\"';\n#include M(P/d.h) // y\n#included\n#include";
        let found = includes(text);
        let operands: Vec<_> = found.iter().map(|directive| directive.operand).collect();
        assert_eq!(operands, ["\"a.h\"", "<b/c.h>", "M(P/d.h)"]);
        assert_eq!(&text[found[1].span.clone()], "# include<b/c.h>");
    }
}
