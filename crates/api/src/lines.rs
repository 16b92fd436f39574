//! The files and lines of a source whose headers have been pasted in, with `#line` directives.
//!
//! To learn which line an instruction is from, a source is built without those directives. Its
//! positions then mean the same to every compiler, whatever `#if` leaves out.

use crate::source::Lexer;
use std::ops::Range;

/// What a program's own text is called, as against its headers.
pub const MAIN_FILE: &str = "<source>";
const UNIT_PREFIX: &str = "clscope_unit_";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub file: &'a str,
    pub number: u32,
    pub text: &'a str,
}

struct Directive<'a> {
    span: Range<usize>,
    number: u32,
    file: Option<&'a str>,
}

fn directives(text: &str) -> Vec<Directive<'_>> {
    let starts = Lexer::new(text).filter(|token| token.starts_line && token.text == "#");
    let directive = |at: usize| {
        let line = text[at..].split('\n').next()?;
        let mut tokens =
            Lexer::new(line).skip(1).skip_while(|token| token.text == "line").peekable();
        let number = tokens.next()?;
        let file = tokens.next_if(|token| token.text.starts_with('"'));
        // A preprocessor's output has flags after the name.
        let flags = tokens.take_while(|token| token.text.parse::<u8>().is_ok()).last();
        let last = flags.as_ref().or(file.as_ref()).unwrap_or(&number);
        Some(Directive {
            span: at..at + last.at + last.text.len(),
            number: number.text.parse().ok()?,
            file: file.as_ref().map(|token| token.text.trim_matches('"')),
        })
    };
    starts.filter_map(|token| directive(token.at)).collect()
}

/// One for each line of `text`, and `None` for a directive.
pub fn numbered(text: &str) -> Vec<Option<Line<'_>>> {
    let mut directives = directives(text).into_iter().peekable();
    let (mut file, mut number, mut end) = (MAIN_FILE, 1, 0);
    let lines = text.split('\n').map(|line| {
        end += line.len() + 1;
        if let Some(directive) = directives.next_if(|directive| directive.span.start < end) {
            (file, number) = (directive.file.unwrap_or(file), directive.number);
            return None;
        }
        let own = number;
        number = number.saturating_add(1);
        Some(Line { file, number: own, text: line.trim_end() })
    });
    lines.collect()
}

/// The text to build as the program's `unit`th source. A line in the compiler's tables is then a
/// position in [`numbered`], from 1.
pub fn for_line_tables(text: &str, unit: usize) -> String {
    let (mut plain, mut done) = (format!("#line 1 \"{}\"\n", unit_file(unit)), 0);
    for Directive { span, .. } in directives(text) {
        plain += &text[done..span.start];
        done = span.end;
    }
    plain + &text[done..]
}

/// Which functions keep their lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kept<'a> {
    /// This kernel, and all functions that are not kernels.
    KernelAndHelpers(&'a str),
    Kernel(&'a str),
}

/// Tells the compiler to give no lines to the other functions. No line moves.
pub fn keep_lines_of(text: &str, kept: Kept) -> String {
    let (mut tokens, mut is_directive, mut is_continued) = (Vec::new(), false, false);
    for token in Lexer::new(text) {
        if token.starts_line && !is_continued {
            is_directive = token.text == "#";
        }
        is_continued = token.text == "\\";
        tokens.extend((!is_directive).then_some(token));
    }
    let (mut marked, mut done) = (String::new(), 0);
    let (mut braces, mut parentheses, mut name, mut is_kernel) = (0u32, 0u32, None, false);
    for (at, token) in tokens.iter().enumerate() {
        match (token.text, braces, parentheses) {
            ("(", 0, 0) if at > 0 && tokens[at - 1].text != "__attribute__" => {
                name = Some(&tokens[at - 1])
            }
            ("kernel" | "__kernel", 0, 0) => is_kernel = true,
            (";" | "=" | "{", 0, 0) => {
                let loses_lines = |name: &str| match kept {
                    Kept::KernelAndHelpers(kernel) => is_kernel && name != kernel,
                    Kept::Kernel(kernel) => name != kernel,
                };
                if let Some(name) =
                    name.take().filter(|it| token.text == "{" && loses_lines(it.text))
                {
                    marked += &text[std::mem::replace(&mut done, name.at)..name.at];
                    marked += "__attribute__((nodebug)) ";
                }
                is_kernel = false;
            }
            _ => {}
        }
        match token.text {
            "{" => braces += 1,
            "}" => braces = braces.saturating_sub(1),
            "(" => parentheses += 1,
            ")" => parentheses = parentheses.saturating_sub(1),
            _ => {}
        }
    }
    marked + &text[done..]
}

/// What a unit is called in the compiler's tables.
pub fn unit_file(unit: usize) -> String {
    format!("{UNIT_PREFIX}{unit}.cl")
}

/// The unit that a file in the compiler's tables stands for, if it is not one of the driver's own.
pub fn unit_of(file: &str) -> Option<usize> {
    file.rsplit_once(UNIT_PREFIX)?.1.strip_suffix(".cl")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_definitions_of_other_functions_lose_their_lines() {
        let text = "#define F(x) \\\n {x}\nint g(int);\nconstant int A[] = {F(1)};\nint $g(int x) { if (x) { } }\n\
                    kernel __attribute__((a(1))) void @other() {}\n__kernel void k() { g(1); }";
        let (plain, mark) = (text.replace(['$', '@'], ""), "__attribute__((nodebug)) ");
        assert_eq!(keep_lines_of(&plain, Kept::Kernel("k")), text.replace(['$', '@'], mark));
        assert_eq!(
            keep_lines_of(&plain, Kept::KernelAndHelpers("k")),
            text.replace('$', "").replace('@', mark)
        );
    }

    #[test]
    fn a_header_has_its_own_lines_and_the_rest_keeps_its_numbers() {
        let text = "a\r\n#line 1 \"h.h\"\nb\n/*\n#line 9 */\n # 3 \"<source>\" 2 /* x\n*/ c\n#line 70\nd\n#if 1";
        let lines: Vec<_> =
            numbered(text).iter().map(|it| it.map(|it| (it.file, it.number))).collect();
        let (own, header) = (|line| Some((MAIN_FILE, line)), |line| Some(("h.h", line)));
        assert_eq!(
            lines,
            [own(1), None, header(1), header(2), header(3), None, own(3), None, own(70), own(71)]
        );
        let built = for_line_tables(text, 2);
        assert_eq!(
            built.split_once('\n').unwrap().1,
            "a\r\n\nb\n/*\n#line 9 */\n  /* x\n*/ c\n\nd\n#if 1"
        );
        assert_eq!(unit_of(built.split('"').nth(1).unwrap()), Some(2));
    }
}
