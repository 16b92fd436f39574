//! The `#include` lines of OpenCL C.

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
    let (mut found, mut at, mut starts_line) = (Vec::new(), 0, true);
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        let line = || &rest[..rest.find('\n').unwrap_or(rest.len())];
        if let Some(comment) = rest.strip_prefix("/*") {
            at += comment.find("*/").map_or(rest.len(), |end| end + 4);
            continue;
        }
        let len = match c {
            '/' if rest.starts_with("//") => line().len(),
            '"' | '\'' => literal_len(rest, c),
            '#' if starts_line => include(line()).map_or(1, |(operand, len)| {
                found.push(Directive { span: at..at + len, operand });
                len
            }),
            _ => c.len_utf8(),
        };
        starts_line = c == '\n' || starts_line && (c.is_whitespace() || c == '\u{feff}');
        at += len;
    }
    found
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
    c.is_ascii_alphanumeric() || c == '_'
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
