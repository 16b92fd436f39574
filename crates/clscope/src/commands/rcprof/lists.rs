//! rcprof's filter, kernel-list, counter, rule and environment files.

use crate::{output, typed};
use anyhow::{Context, anyhow};
use clscope_report::units::plain;
use std::path::Path;

const MAX_BYTES: u64 = 1 << 20;

/// RCP's rules, and ours that find the same.
const RULES: [(&str, &[&str]); 10] = [
    ("RefTracker", &["leak", "use-after-release"]),
    ("RetCodeAnalyzer", &["failed-call"]),
    ("BlockingWrite", &["blocking-write"]),
    ("BadWorkGroupSize", &["work-group-size"]),
    ("DataTransferAnalyzer", &["redundant-transfer", "small-transfers", "slow-transfer"]),
    ("SyncAnalyzer", &["needless-sync"]),
    ("DeprecatedFunctionAnalyzer", &["deprecated-call"]),
    ("CLAPIRules", &["blocking-write", "work-group-size"]),
    // CodeXL lists these in every rule file.
    ("HSARefTracker", &[]),
    ("HSARetCodeAnalyzer", &[]),
];

/// Gives `parse` each line that is not blank or a comment.
fn lines<T>(path: &Path, parse: impl Fn(&str) -> Result<T, String>) -> anyhow::Result<Vec<T>> {
    let text =
        typed::read(path, MAX_BYTES).with_context(|| format!("cannot read {}", path.display()))?;
    let lines = (1..).zip(text.lines().map(str::trim));
    lines
        .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        .map(|(number, line)| {
            parse(line).map_err(|cause| anyhow!("{}, line {number}: {cause}", path.display()))
        })
        .collect()
}

/// Drops a comment, and the quotes and empty cells that a spreadsheet adds.
fn bare(text: &str) -> &str {
    let text = text.split('#').next().unwrap_or_default();
    text.trim_matches(|c: char| c.is_whitespace() || "\"',;".contains(c))
}

/// Functions, kernels or counters, one a line, without repeats.
pub fn names(path: &Path) -> anyhow::Result<Vec<String>> {
    let mut names = lines(path, |line| {
        let name = bare(line);
        match name.chars().all(|c| c.is_alphanumeric() || "_.-:$".contains(c))
            && !name.contains('\u{fffd}')
        {
            true => Ok(name.to_owned()),
            false => Err(format!("`{}` is not a name; give one on each line", plain(line, 60))),
        }
    })?;
    let mut seen = std::collections::HashSet::new();
    names.retain(|name| !name.is_empty() && seen.insert(name.clone()));
    if names.is_empty() {
        output::tell(format_args!("{} has no names, so it is ignored", path.display()));
    }
    Ok(names)
}

pub fn variable(text: &str) -> Result<(String, String), String> {
    let is_name = |name: &str| {
        !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || "\"'".contains(c))
    };
    match text.split_once('=') {
        Some((name, value)) if is_name(name.trim()) => Ok((name.trim().into(), value.into())),
        _ => Err(format!("`{}` is not NAME=VALUE", plain(text, 60))),
    }
}

pub fn variables(path: &Path) -> anyhow::Result<Vec<(String, String)>> {
    lines(path, |line| {
        if line.contains('\u{fffd}') {
            return Err("it is not UTF-8; save the file as that".into());
        }
        let (name, value) = variable(line.strip_prefix("export ").unwrap_or(line))?;
        Ok((name, value.trim().into()))
    })
}

/// Our rules that the file switches off.
pub fn disabled_rules(path: &Path) -> anyhow::Result<Vec<&'static str>> {
    let settings = lines(path, |line| {
        if bare(line).is_empty() {
            return Ok(None);
        }
        let form = || format!("`{}` is not APITrace.APIRules.NAME=True or False", plain(line, 60));
        let (key, value) = bare(line).split_once('=').ok_or_else(form)?;
        let is_on = bare(value).to_lowercase().parse::<bool>().map_err(|_| form())?;
        let name = bare(key).rsplit('.').next().unwrap_or_default();
        let rule = RULES.iter().position(|(known, _)| known.eq_ignore_ascii_case(name));
        rule.map(|rule| Some((rule, is_on))).ok_or_else(|| {
            let known = RULES.map(|(name, _)| name).join(", ");
            format!("`{}` is not a rule; the rules are {known}", plain(name, 40))
        })
    })?;
    // The last line for a rule holds.
    let settings: std::collections::BTreeMap<_, _> = settings.into_iter().flatten().collect();
    let off = settings.into_iter().filter(|(_, is_on)| !is_on);
    Ok(off.flat_map(|(rule, _)| RULES[rule].1).copied().collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn rcps_rules_map_onto_rules_that_exist() {
        for ours in super::RULES.iter().flat_map(|(_, ours)| *ours) {
            assert!(clscope_findings::rules().any(|(name, _)| name == *ours), "{ours}");
        }
    }
}
