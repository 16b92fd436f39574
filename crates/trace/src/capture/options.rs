//! A build's options, as a compiler takes them.

/// One option. `-D` and `-I` take their value with or without a space.
#[derive(Debug, PartialEq, Eq)]
pub struct BuildOption<'a> {
    /// As it was written.
    pub text: &'a str,
}

impl<'a> BuildOption<'a> {
    fn value(&self, flag: &str) -> Option<&'a str> {
        Some(self.text.strip_prefix(flag)?.trim_start().trim_matches('"'))
    }

    pub fn folder(&self) -> Option<&'a str> {
        self.value("-I")
    }

    /// The name and value of the macro that it defines.
    pub fn definition(&self) -> Option<(&'a str, &'a str)> {
        let definition = self.value("-D")?;
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        Some((name, value.trim_matches(['"', '\\'])))
    }
}

pub fn split(options: &str) -> impl Iterator<Item = BuildOption<'_>> {
    let mut rest = options;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let mut quoted = false;
        let mut ends = |(position, c): &(usize, char)| {
            quoted ^= *c == '"';
            c.is_whitespace() && !quoted && !matches!(rest[..*position].trim_end(), "-D" | "-I")
        };
        let end = rest.char_indices().find(&mut ends).map_or(rest.len(), |(position, _)| position);
        let text;
        (text, rest) = rest.split_at(end);
        (!text.is_empty()).then_some(BuildOption { text })
    })
}

/// `options` followed by `extra`, whose macros take the place of those of the same name.
pub fn extend(options: &str, extra: &str) -> String {
    if extra.trim().is_empty() {
        return options.into();
    }
    let names: Vec<_> = split(extra).filter_map(|option| Some(option.definition()?.0)).collect();
    let kept = split(options)
        .filter(|option| option.definition().is_none_or(|(name, _)| !names.contains(&name)));
    kept.chain(split(extra)).map(|option| option.text).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_follow_their_flags_with_or_without_a_space() {
        let options = " -I \"a b\" -Ic  -D N=4 -DFAST -D P=\"/x y\" -w -D";
        let folders: Vec<_> = split(options).filter_map(|option| option.folder()).collect();
        let macros: Vec<_> = split(options).filter_map(|option| option.definition()).collect();
        assert_eq!(folders, ["a b", "c"]);
        assert_eq!(macros[..3], [("N", "4"), ("FAST", "1"), ("P", "/x y")]);
    }

    #[test]
    fn a_new_value_replaces_the_old() {
        assert_eq!(extend("-D N=4 -w -DNN=2 -DN", "-DN=8"), "-w -DNN=2 -DN=8");
        assert_eq!(extend(" -w ", ""), " -w ");
    }
}
