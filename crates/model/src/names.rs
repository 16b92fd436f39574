//! Kernels' names, as people read them.

use std::borrow::Cow;

/// SYCL names a kernel after a C++ type, which it mangles. That type is given without its namespaces.
pub fn readable(name: &str) -> Cow<'_, str> {
    let demangled = || cpp_demangle::Symbol::new(name).ok()?.demangle().ok();
    let Some(text) = name.starts_with("_Z").then(demangled).flatten() else { return name.into() };
    let text = text.trim_start_matches("typeinfo name for ").replace("(anonymous namespace)::", "");
    let mut short = String::new();
    for (position, part) in text.split("::").enumerate() {
        // What a function's parameters or a template's arguments qualify is kept whole.
        let qualifier =
            short.len() - short.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len();
        short.truncate(short.len() - qualifier);
        short += if position > 0 && qualifier == 0 { "::" } else { "" };
        short += part;
    }
    // SYCL wraps a kernel whose range it has rounded up.
    match short.strip_prefix("__pf_kernel_wrapper<").and_then(|it| it.strip_suffix('>')) {
        Some(inner) => format!("{} (rounded range)", inner.trim_end()).into(),
        None => short.into(),
    }
}

/// Shortens each name to `width` characters. Where that makes two alike, their common part goes.
pub fn shortened(names: &[impl AsRef<str>], width: usize) -> Vec<String> {
    /// So many characters stay before the first that differs.
    const CONTEXT: usize = 4;
    let names: Vec<Vec<char>> = names.iter().map(|it| it.as_ref().chars().collect()).collect();
    let cut = |chars: &[char], width: usize| match chars.len() > width {
        true => chars[..width.saturating_sub(1)].iter().chain(&['…']).collect(),
        false => String::from_iter(chars),
    };
    let shorten = |name: &Vec<char>| {
        let common = |other: &Vec<char>| name.iter().zip(other).take_while(|(a, b)| a == b).count();
        let shared = names.iter().filter(|other| *other != name).map(common).max().unwrap_or(0);
        if name.len() <= width || shared + 1 < width {
            return cut(name, width);
        }
        let head = width / 2;
        let from = (shared.saturating_sub(CONTEXT)).min(name.len() - (width - head));
        cut(name, head) + &cut(&name[from..], width - head)
    };
    names.iter().map(shorten).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sycl_name_is_demangled_without_its_namespaces() {
        assert_eq!(
            readable("_ZTSN5dpctl6tensor7kernels3add17add_contig_kernelIdSt7complexIfELh4EEE"),
            "add_contig_kernel<double, complex<float>, (unsigned char)4>"
        );
        assert_eq!(readable("_ZTSZ4mainE3Add"), "Add");
        assert_eq!([readable("blur"), readable("_Znonsense")], ["blur", "_Znonsense"]);
    }

    #[test]
    fn what_differs_stays_visible() {
        let names = [
            "reduce_over_rows<float, add>",
            "reduce_over_rows<float, max>",
            "something_else_entirely",
            "k",
        ];
        assert_eq!(
            shortened(&names, 16),
            ["reduce_…at, add>", "reduce_…at, max>", "something_else_…", "k"]
        );
    }
}
