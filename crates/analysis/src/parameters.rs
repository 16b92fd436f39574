//! Reads from a kernel's source what it does with each parameter. Drivers tell only under a build
//! option, and then only whether it is const.
//!
//! The source is not preprocessed. Where macros or conditions could change the list, there is none.

use clscope_api::source::{Lexer, STORES, is_word_char};
use std::collections::BTreeMap;

/// What a command does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mode {
    Read,
    /// Not const, but the kernel only loads from it, unless a macro hides a store.
    LikelyRead,
    MayWrite,
    Write,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub mode: Mode,
    pub takes: Takes,
}

/// What `clSetKernelArg` must be given for a parameter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Takes {
    Memory,
    Local,
    Sampler,
    /// Of this type.
    Value(String),
    Unknown,
}

const READ_ONLY: [&str; 5] = ["const", "constant", "__constant", "read_only", "__read_only"];

/// Words and operators.
fn tokens(source: &str) -> Vec<&str> {
    Lexer::new(source)
        .map(|token| token.text)
        .filter(|text| !text.starts_with(['"', '\'']))
        .collect()
}

/// Splits what follows an opening bracket at the one that closes it.
pub(crate) fn enclosed<'a, 't>(tokens: &'a [&'t str]) -> Option<(&'a [&'t str], &'a [&'t str])> {
    let mut depth = 1;
    let end = tokens.iter().position(|&token| {
        depth += i32::from(matches!(token, "(" | "[" | "{"));
        depth -= i32::from(matches!(token, ")" | "]" | "}"));
        depth == 0
    })?;
    Some((&tokens[..end], &tokens[end + 1..]))
}

/// What one mention of a pointer does, given the tokens on either side.
fn mention(before: &[&str], mut after: &[&str]) -> Mode {
    let stores = |token: Option<&&str>| token.is_some_and(|token| STORES.contains(token));
    match (before.last(), after.first()) {
        (Some(&"&"), _) => return Mode::MayWrite,
        (_, Some(&("[" | "->"))) => {}
        (Some(&"*"), Some(&next)) if stores(Some(&next)) && !matches!(next, "++" | "--") => {
            return Mode::Write;
        }
        _ => return Mode::MayWrite,
    }
    let mut has_member = false;
    loop {
        after = match after {
            ["[", rest @ ..] => enclosed(rest).map_or(&[], |(_, rest)| rest),
            ["." | "->", _, rest @ ..] => {
                has_member = true;
                rest
            }
            _ => break,
        };
    }
    match after.first() {
        next if stores(next) || matches!(before.last(), Some(&("++" | "--"))) => Mode::Write,
        // A member that is an array passes as a pointer.
        Some(&("," | ")")) if has_member => Mode::MayWrite,
        _ => Mode::LikelyRead,
    }
}

fn parameter(declaration: &[&str], body: &[&str]) -> Option<Parameter> {
    // A lone word or a call is a macro, which may stand for any number of parameters.
    let (&name, kind) = declaration.split_last().filter(|(_, kind)| !kind.is_empty())?;
    if declaration.iter().any(|&token| token != "*" && !token.starts_with(is_word_char)) {
        return None;
    }
    let pointee = kind.split(|&token| token == "*").next().unwrap_or_default();
    let has = |words: &[&str]| pointee.iter().any(|token| words.contains(token));
    let is_image = kind.iter().any(|token| token.starts_with("image") && token.ends_with("_t"));
    let mode = if pointee.len() == kind.len() {
        match is_image {
            true if has(&["write_only", "__write_only"]) => Mode::Write,
            true if kind.len() == 1 || has(&READ_ONLY[3..]) => Mode::Read,
            _ => Mode::MayWrite,
        }
    } else if has(&READ_ONLY) {
        Mode::Read
    } else {
        let mentions = (0..body.len()).filter(|&at| body[at] == name);
        // Without a mention, a macro may still use it.
        mentions.map(|at| mention(&body[..at], &body[at + 1..])).max().unwrap_or(Mode::MayWrite)
    };
    let takes = match pointee.len() < kind.len() {
        true if has(&["local", "__local"]) => Takes::Local,
        true if has(&["global", "__global", "constant", "__constant"]) => Takes::Memory,
        true => Takes::Unknown,
        false if is_image => Takes::Memory,
        false if has(&["sampler_t"]) => Takes::Sampler,
        false => {
            let words = kind.iter().filter(|it| !matches!(**it, "const" | "private" | "__private"));
            Takes::Value(Vec::from_iter(words.copied()).join(" "))
        }
    };
    Some(Parameter { name: name.into(), mode, takes })
}

/// The bytes of a scalar or vector type, also through a `typedef` that the source has just once.
pub fn size_of(source: &str, name: &str) -> Option<u64> {
    let built_in = |name: &str| {
        let name = if name == "unsigned" { "int" } else { name.trim_start_matches("unsigned ") };
        let name = name.strip_prefix('u').unwrap_or(name);
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let bytes = match scalar {
            "char" => 1,
            "short" | "half" => 2,
            "int" | "float" => 4,
            "long" | "double" => 8,
            _ => return None,
        };
        let lanes =
            ["", "2", "3", "4", "8", "16"].iter().position(|it| *it == &name[scalar.len()..])?;
        Some(bytes * [1, 2, 4, 4, 8, 16][lanes])
    };
    built_in(name).or_else(|| {
        let tokens = tokens(source);
        let mut definitions = tokens.split(|&token| token == ";").filter_map(|statement| {
            let at = statement.iter().rposition(|&token| token == "typedef")?;
            statement[at + 1..].strip_suffix(&[name])
        });
        built_in(&definitions.next().filter(|_| definitions.next().is_none())?.join(" "))
    })
}

/// Whether `kernel` may compute something else with another work-group size. All code outside other
/// kernels counts as its own.
pub fn depends_on_groups(source: &str, kernel: &str) -> bool {
    const PARTS: [&str; 7] =
        ["get_local_", "local_size", "_group", "barrier", "__local", "get_num_groups", "include"];
    mentions(source, kernel, &PARTS)
}

/// Whether `kernel` may use local memory or a barrier, itself or through a work-group function.
pub fn cooperates(source: &str, kernel: &str) -> bool {
    mentions(source, kernel, &["work_group_", "sub_group_", "barrier", "__local", "include"])
}

/// Whether the code outside other kernels has `local`, or a name that holds one of `parts`.
fn mentions(source: &str, kernel: &str, parts: &[&str]) -> bool {
    let tokens = tokens(source);
    let mut rest = &tokens[..];
    while let Some((&token, after)) = rest.split_first() {
        if token == "local" || parts.iter().any(|part| token.contains(part)) {
            return true;
        }
        let head = || after.iter().position(|&it| matches!(it, "{" | "#" | ";"));
        let other = matches!(token, "kernel" | "__kernel").then(head).flatten();
        let other = other.filter(|&at| after[at] == "{" && !after[..at].contains(&kernel));
        rest = other.and_then(|at| enclosed(&after[at + 1..])).map_or(after, |(_, rest)| rest);
    }
    false
}

/// The parameters of `kernel`, if the source defines it just once and plainly.
pub fn of(source: &str, kernel: &str) -> Option<Vec<Parameter>> {
    let tokens = tokens(source);
    let heads = tokens.windows(2).enumerate().filter(|(_, pair)| *pair == [kernel, "("]);
    let mut definitions = heads.filter_map(|(at, _)| {
        // An attribute may stand between `void` and the name.
        let (list, rest) = enclosed(&tokens[at + 2..])?;
        let is_declared = matches!(tokens[..at].last(), Some(&("void" | ")")));
        let body = rest.strip_prefix(&["{"]).filter(|_| is_declared)?;
        Some((list, enclosed(body).map(|(body, _)| body)))
    });
    let (list, body) = definitions.next()?;
    if definitions.next().is_some() {
        return None;
    }
    if matches!(list, [] | ["void"]) {
        return Some(Vec::new());
    }
    let declarations = list.split(|&token| token == ",");
    declarations.map(|declaration| parameter(declaration, body.unwrap_or_default())).collect()
}

/// The names of the parameters of each function that the source defines just once and plainly.
pub fn names(source: &str) -> BTreeMap<String, Vec<String>> {
    let (tokens, mut found) = (tokens(source), BTreeMap::new());
    let mut rest = &tokens[..];
    while let Some(at) = rest.windows(3).position(|head| matches!(head, ["void" | ")", _, "("])) {
        let Some((list, after)) = enclosed(&rest[at + 3..]) else { break };
        if after.first() == Some(&"{") {
            let declarations = list.split(|&token| token == ",");
            let names: Option<Vec<_>> = match list {
                [] | ["void"] => Some(Vec::new()),
                _ => declarations
                    .map(|declaration| Some(parameter(declaration, &[])?.name))
                    .collect(),
            };
            found.entry(rest[at + 1]).and_modify(|known| *known = None).or_insert(names);
        }
        // The closing bracket may end an attribute that stands before the name.
        rest = &rest[at + 3 + list.len()..];
    }
    found.into_iter().filter_map(|(name, list)| Some((name.into(), list?))).collect()
}

#[cfg(test)]
mod tests {
    use super::Mode::*;
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn modes(source: &str) -> Option<Vec<Mode>> {
        Some(of(source, "k")?.iter().map(|parameter| parameter.mode).collect())
    }

    #[test]
    fn qualifiers_and_stores_decide() {
        let source = "// void k(global int *wrong) {}
            kernel void k(global const int *a, constant int *b, global int *const c, /* , */
                          global int2 *d, global int *e, global int *f, write_only image2d_t g,
                          image2d_t h, global int *i) {
                c[a[0]] += e[b[0]] == 1; d[0].x = e[1]; helper(f); *i = 1;
            }";
        let expected = [Read, Read, Write, Write, LikelyRead, MayWrite, Write, Read, Write];
        assert_eq!(modes(source), Some(expected.into()));
    }

    #[test]
    fn a_quote_or_a_bracket_inside_a_literal_hides_no_store() {
        for literal in [r#""a\"b""#, r#"'"'"#, "'}'", r"'\\'"] {
            let source = format!("void k(global int *a) {{ f(a[0], {literal}); a[1] = 2; }}");
            assert_eq!(modes(&source), Some(vec![Write]), "{source}");
        }
    }

    #[test]
    fn macros_and_conditions_give_no_list() {
        for source in [
            "kernel void k(ARGUMENTS) {}",
            "kernel void k(ARGUMENTS(a), global int *b) {}",
            "kernel void k(global int *a\n#if B\n, global int *b\n#endif\n) {}",
            "#if A\nkernel void k(global int *a) {}\n#else\nkernel void k(int a) {}\n#endif",
            "kernel void other(global int *a) { k(a); }",
        ] {
            assert_eq!(modes(source), None, "{source}");
            assert_eq!(names(source).get("k"), None, "{source}");
        }
    }

    #[test]
    fn sizes_are_known_through_one_typedef() {
        let source =
            "typedef unsigned short id; #if A\ntypedef float real;\n#else\ntypedef double real;";
        let sizes =
            ["uint", "float3", "unsigned", "id", "real", "int5"].map(|it| size_of(source, it));
        assert_eq!(sizes, [Some(4), Some(16), Some(4), Some(2), None, None]);
    }

    #[test]
    fn a_kernel_depends_on_groups_by_its_own_code_or_shared_code() {
        let kernels = "kernel void a(global int *v) { v[get_global_id(0)] = 1; }
                       kernel void b(local int *v) { v[0] = 1; }";
        assert_eq!(["a", "b"].map(|name| depends_on_groups(kernels, name)), [false, true]);
        assert!(depends_on_groups(&format!("#define ID get_local_id(0)\n{kernels}"), "a"));
    }

    #[test]
    fn ids_alone_do_not_make_work_items_cooperate() {
        let kernels = "kernel void a(global int *v) { v[get_group_id(0)] = get_local_id(0); }
                       kernel void b(global int *v) { barrier(CLK_GLOBAL_MEM_FENCE); }
                       kernel void c(global int *v) { __local int tile[8]; }";
        assert_eq!(["a", "b", "c"].map(|name| cooperates(kernels, name)), [false, true, true]);
    }

    #[test]
    fn names_are_found_past_attributes() {
        let all =
            names("kernel void __attribute__((a(1))) k(local int *p, int n) {} void none() {}");
        assert_eq!((&all["k"][..], all["none"].len()), (&["p".to_owned(), "n".into()][..], 0));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_const_pointer_is_read_whatever_the_body(body in r#"[pk(){}\[\]*/"=+é., \n]{0,40}"#) {
            let source = format!("void k(global const int *a, global int *p) {{ {body}");
            prop_assert!(modes(&source).is_none_or(|modes| modes[0] == Read && modes.len() == 2));
        }
    }
}
