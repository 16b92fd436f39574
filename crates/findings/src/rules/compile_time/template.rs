//! Tells sources that differ only in their numbers.

use clscope_api::source::{Lexer, Token};
use std::hash::{DefaultHasher, Hash, Hasher};

/// Hashes of a source without its numbers, and of those numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Template {
    pub form: u64,
    numbers: u64,
}

fn is_number(token: &Token) -> bool {
    token.text.starts_with(|c: char| c.is_ascii_digit())
}

impl Template {
    pub fn of(text: &str) -> Self {
        /// Libraries end a name with a hash or a random number, to keep a driver's cache out of it.
        const RANDOM_DIGITS: usize = 16;
        let (mut form, mut numbers) = (DefaultHasher::new(), DefaultHasher::new());
        for token in Lexer::new(text) {
            let stem = token.text.trim_end_matches(|c: char| c.is_ascii_hexdigit());
            match token.text.len() - stem.len() {
                _ if is_number(&token) => token.text.hash(&mut numbers),
                RANDOM_DIGITS.. => stem.hash(&mut form),
                _ => token.text.hash(&mut form),
            }
        }
        Self { form: form.finish(), numbers: numbers.finish() }
    }
}

/// The text around the first number of `text` that `other` has another for.
pub fn difference(text: &str, other: &str) -> Option<String> {
    let numbers = |text| Lexer::new(text).filter(is_number);
    let (token, _) = numbers(text).zip(numbers(other)).find(|(a, b)| a.text != b.text)?;
    let line = text[..token.at + token.text.len()].lines().next_back()?;
    let words: Vec<_> =
        line.split_whitespace().rev().take(if line.contains("-D") { 1 } else { 3 }).collect();
    Some(Vec::from_iter(words.into_iter().rev()).join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_and_random_names_may_differ() {
        let source = |n, name| format!("#define N {n}\nkernel void {name}() {{}} int x_{n:032x};");
        let [a, b, c] = [source(1, "k"), source(20, "k"), source(1, "k2")];
        assert_eq!(
            [&b, &c].map(|it| Template::of(it).form == Template::of(&a).form),
            [true, false]
        );
        assert_eq!(difference(&b, &a).unwrap(), "#define N 20");
    }
}
