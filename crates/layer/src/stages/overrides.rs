//! The stage that changes what a program builds: extra options, and sources from edited files.

use crate::base::call::Call;
use crate::base::memory::{self, keep};
use crate::base::message::tell;
use crate::base::settings::{self, Settings};
use crate::stages::{record, scope};
use clscope_api::{Id, Kind, Param};
use clscope_trace::BlobId;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The fewest digits of a blob's name that select it.
const MIN_HASH_DIGITS: usize = 8;

/// How many programs this process has made.
static PROGRAMS: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub fn before(call: &mut Call) {
    match call.function.acts_as {
        Id::clBuildProgram | Id::clCompileProgram => _ = call.aside(add_options),
        Id::clCreateProgramWithSource => _ = call.aside(replace_source),
        _ => {}
    }
}

#[inline(always)]
pub fn after(call: &Call) {
    if call.function.yields == Some(Kind::Program) && call.result != 0 {
        PROGRAMS.fetch_add(1, Relaxed);
    }
}

fn add_options(call: &mut Call) -> Option<()> {
    let (extra, position) =
        (settings::text(settings::BUILD_OPTIONS)?, call.function.position(Param::options)?);
    let mut options = if call.given[position] == 0 {
        Vec::new()
    } else {
        memory::read_text(call.given[position])?
    };
    if !options.is_empty() {
        options.push(b' ');
    }
    options.extend(extra.bytes());
    call.replace_arg(position, keep(options));
    Some(())
}

/// Whether `source` has a function called `name` that returns nothing, as a kernel does.
fn defines(source: &str, name: &str) -> bool {
    source.match_indices(name).any(|(start, _)| {
        let (before, after) = (&source[..start], &source[start + name.len()..]);
        // Attributes may stand between the type and the name.
        let lead = before.trim_end();
        let typed = lead.len() < before.len() && lead.ends_with("void")
            || lead.ends_with("))") && before.contains("__attribute__");
        typed && after.trim_start().starts_with('(')
    })
}

fn selects(selector: &str, source: &[u8]) -> bool {
    selector == format!("program#{}", PROGRAMS.load(Relaxed) + 1)
        || selector.len() >= MIN_HASH_DIGITS && BlobId::of(source).file_name().starts_with(selector)
        || defines(&String::from_utf8_lossy(source), selector)
}

fn replace_source(call: &mut Call) -> Option<()> {
    let replacements = Some(&Settings::get().replacements).filter(|list| !list.is_empty())?;
    let source = record::source(
        call.named(Param::strings),
        call.named(Param::count),
        call.named(Param::lengths),
    )?;
    let (selector, path) = replacements.iter().find(|(selector, _)| selects(selector, &source))?;
    let text = std::fs::read(path)
        .inspect_err(|error| {
            tell(&format!("{selector} is not replaced: cannot read {path}: {error}"))
        })
        .ok()?;
    scope::note_match(settings::REPLACE_SOURCE, &format!("{selector}={path}"));
    let text = keep(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).into());
    let strings = call.copy_list(&[text]);
    (1..).zip([1, strings, 0]).for_each(|(position, value)| call.replace_arg(position, value));
    Some(())
}
