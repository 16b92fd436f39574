//! What can be read with certainty from a kernel's own text, without running or preprocessing it.

use crate::parameters::{self, enclosed};
use clscope_api::source::{Lexer, STORES, is_word_char};

/// After one of these, code may not run for every work-item.
const CONDITIONS: [&str; 10] =
    ["if", "?", "for", "while", "switch", "return", "goto", "&&", "|", "#"];
const GLOBAL_ID: [&str; 4] = ["get_global_id", "(", "0", ")"];

pub struct Body<'a> {
    source: &'a str,
    parameters: Vec<&'a str>,
    tokens: Vec<&'a str>,
    /// Where each token is in the source.
    positions: Vec<usize>,
}

/// A call of `read_image…` or `write_image…`.
pub struct ImageCall<'a> {
    pub function: &'a str,
    pub image: &'a str,
    /// The line in the text, from 1, whatever `#line` says.
    pub position: u32,
    /// Every work-item makes it.
    pub is_certain: bool,
}

impl<'a> Body<'a> {
    /// `None` unless the source defines the kernel just once.
    pub fn of(source: &'a str, kernel: &str) -> Option<Self> {
        let (tokens, positions): (Vec<_>, Vec<_>) =
            Lexer::new(source).map(|it| (it.text, it.at)).unzip();
        let heads = tokens.windows(3).enumerate();
        let heads =
            heads.filter(|(_, head)| matches!(head, ["void" | ")", name, "("] if *name == kernel));
        let mut definitions = heads.filter_map(|(at, _)| {
            let (list, rest) = enclosed(&tokens[at + 3..])?;
            let (body, start) = (enclosed(rest.strip_prefix(&["{"])?)?.0, at + list.len() + 5);
            let positions = positions[start..][..body.len()].into();
            Some(Self { source, parameters: list.into(), tokens: body.into(), positions })
        });
        definitions.next().filter(|_| definitions.next().is_none())
    }

    fn unconditional(&self) -> &[&'a str] {
        let end = self.tokens.iter().position(|token| CONDITIONS.contains(token));
        // A condition can also govern what stands before it in its statement.
        let last = |end| self.tokens[..end].iter().rposition(|&token| token == ";").unwrap_or(0);
        &self.tokens[..end.map_or(self.tokens.len(), last)]
    }

    fn stores_to(&self, name: &str) -> usize {
        let stores = |pair: &&[&str]| {
            pair[0] == name && STORES.contains(&pair[1])
                || matches!(pair[0], "++" | "--" | "&") && pair[1] == name
        };
        self.tokens.windows(2).filter(stores).count()
    }

    /// The type and bytes of an element of `pointer`, if every work-item touches the one at its global id.
    pub fn indexed_by_global_id(&self, pointer: &str) -> Option<(String, u64)> {
        let code = self.unconditional();
        let is_id = |index: &[&str]| match *index {
            [name] => {
                let defines = |it: &[&str]| {
                    it[..2] == [name, "="] && it[2..6] == GLOBAL_ID && matches!(it[6], ";" | ",")
                };
                code.windows(7).any(defines) && self.stores_to(name) == 1
            }
            _ => index == GLOBAL_ID,
        };
        let is_use =
            |at: usize| !code[..at].ends_with(&["&"]) && code[at..].starts_with(&[pointer, "["]);
        let mut uses = (0..code.len()).filter(|&at| is_use(at));
        let is_indexed =
            uses.any(|at| enclosed(&code[at + 2..]).is_some_and(|(index, _)| is_id(index)));
        (is_indexed && self.stores_to(pointer) == 0).then_some(())?;
        let declaration =
            self.parameters.split(|&it| it == ",").find(|it| it.last() == Some(&pointer))?;
        let words = declaration.split(|&it| it == "*").next()?.iter().copied();
        let qualifiers = ["global", "constant", "const", "volatile"];
        let element =
            Vec::from_iter(words.filter(|it| !qualifiers.contains(&it.trim_start_matches('_'))))
                .join(" ");
        parameters::size_of(self.source, &element).map(|bytes| (element, bytes))
    }

    fn statements(&self) -> impl Iterator<Item = &[&'a str]> {
        self.tokens.split(|token| matches!(*token, ";" | "{" | "}"))
    }

    /// The bytes of the private arrays whose sizes are plain numbers.
    pub fn private_array_bytes(&self) -> u64 {
        let bytes = |statement: &[&str]| {
            let statement = statement
                .strip_prefix(&["private"])
                .or(statement.strip_prefix(&["__private"]))
                .unwrap_or(statement);
            let [element, _, sizes @ ..] = statement else { return None };
            let sides = sizes
                .chunks(3)
                .map_while(|it| if let ["[", side, "]"] = it { side.parse().ok() } else { None });
            Some(
                sides
                    .reduce(u64::saturating_mul)?
                    .saturating_mul(parameters::size_of(self.source, element)?),
            )
        };
        self.statements().filter_map(bytes).fold(0, u64::saturating_add)
    }

    pub fn has_barrier(&self) -> bool {
        self.tokens.iter().any(|token| token.ends_with("barrier"))
    }

    /// The variables that the kernel declares in local memory, and its parameters that point there.
    pub fn local_names(&self) -> Vec<&'a str> {
        let is_local =
            |it: &&[&str]| it.iter().take(3).any(|word| matches!(*word, "local" | "__local"));
        let variables =
            self.statements().filter(is_local).filter(|it| !it.contains(&"*") || it.contains(&"["));
        let names = variables.flat_map(|it| it.split(|&token| token == ","));
        let names =
            names.filter_map(|it| it.split(|&token| matches!(token, "[" | "=")).next()?.last());
        let parameters =
            self.parameters.split(|&it| it == ",").filter(is_local).filter_map(<[_]>::last);
        parameters.chain(names).copied().filter(|it| it.starts_with(is_word_char)).collect()
    }

    pub fn image_calls(&self) -> Vec<ImageCall<'a>> {
        let certain = self.unconditional().len();
        let calls = self.tokens.windows(4).enumerate().filter_map(|(at, call)| {
            let &[function, "(", image, ","] = call else { return None };
            (function.starts_with("read_image") || function.starts_with("write_image")).then(|| {
                let position = self.source[..self.positions[at]].matches('\n').count() as u32 + 1;
                ImageCall { function, image, position, is_certain: at < certain }
            })
        });
        calls.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unguarded_use_of_the_global_id_counts() {
        let bytes = |body: &str| {
            let source = format!("kernel void k(__global const float4 *v, int n) {{ {body} }}");
            Body::of(&source, "k").unwrap().indexed_by_global_id("v").map(|it| it.1)
        };
        assert_eq!(bytes("int i = get_global_id(0); f(v[i]); if (n) {}"), Some(16));
        assert_eq!(bytes("f(v[get_global_id(0)]);"), Some(16));
        for body in [
            "int i = get_global_id(0); if (i >= n) return; f(v[i]);",
            "int i = get_global_id(0); f(i < n ? v[i] : 0);",
            "int i = get_global_id(0) / 2; f(v[i]);",
            "int i = get_global_id(0); i %= n; f(v[i]);",
            "int i = get_global_id(0); f(&v[i]);",
        ] {
            assert_eq!(bytes(body), None, "{body}");
        }
    }

    #[test]
    fn declarations_are_read() {
        let source = "kernel void k(local int *tile) {\n float a[8][4]; local int b[9], c; a[1][2] = 0;\n\
                      if (c) read_imagef(picture, 0); }";
        let body = Body::of(source, "k").unwrap();
        assert_eq!((body.private_array_bytes(), body.local_names()), (128, vec!["tile", "b", "c"]));
        let call = &body.image_calls()[0];
        assert_eq!((call.image, call.position, call.is_certain), ("picture", 3, false));
    }
}
