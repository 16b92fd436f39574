//! Splits PTX into tokens.

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    /// A word, a string with its quotes, or one other character.
    pub text: &'a str,
    /// Counts from 1.
    pub line: u32,
}

pub fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '%' | '.')
}

/// An opcode is one word with all its modifiers, such as `ld.global.L2::128B.f32`. Each directive is
/// a word of its own.
fn word_len(text: &str) -> usize {
    let (is_directive, mut len) = (text.starts_with('.'), 1);
    loop {
        match &text[len..] {
            rest if rest.starts_with("::") => len += 2,
            rest if rest.starts_with('.') && is_directive => return len,
            rest if rest.starts_with(is_word_char) => len += 1,
            _ => return len,
        }
    }
}

fn string_len(text: &str) -> usize {
    let mut is_escaped = false;
    let mut ends = |&(_, c): &(usize, char)| {
        let ends = c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    };
    text.char_indices().skip(1).find(&mut ends).map_or(text.len(), |(at, _)| at + 1)
}

pub fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut line) = (Vec::new(), 1u32);
    while let Some(first) = text.chars().next() {
        let (len, is_token) = match first {
            '/' if text.starts_with("//") => (text.find('\n').unwrap_or(text.len()), false),
            '/' if text.starts_with("/*") => {
                (text[2..].find("*/").map_or(text.len(), |end| end + 4), false)
            }
            '"' => (string_len(text), true),
            _ if is_word_char(first) => (word_len(text), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        let taken;
        (taken, text) = text.split_at(len);
        tokens.extend(is_token.then_some(Token { text: taken, line }));
        line = line.saturating_add(taken.matches('\n').count() as u32);
    }
    tokens
}
