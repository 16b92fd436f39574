//! The stage that changes what a program builds: extra options, and sources from edited files.

use crate::call::Call;
use crate::guard::{lock, tell};
use crate::settings::{self, Settings};
use crate::{capture, memory, record, scope};
use clscope_api::{Id, Kind};
use clscope_trace::BlobId;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The fewest digits of a blob's name that select it.
const MIN_HASH_DIGITS: usize = 8;

/// How many programs this process has made.
static PROGRAMS: AtomicU64 = AtomicU64::new(0);

#[inline(always)]
pub fn before(call: &mut Call) {
    match call.function.acts_as {
        Id::clBuildProgram | Id::clCompileProgram => call.aside(|call| {
            add_options(call);
            capture::building(call);
        }),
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

/// The address of a terminated copy of `text` that is kept for good: a build can outlast its call.
pub fn keep(mut text: Vec<u8>) -> u64 {
    static KEPT: Mutex<BTreeSet<&[u8]>> = Mutex::new(BTreeSet::new());
    text.push(0);
    let mut kept = lock(&KEPT);
    let copy = kept.get(&text[..]).copied().unwrap_or_else(|| text.leak());
    kept.insert(copy);
    copy.as_ptr() as u64
}

fn add_options(call: &mut Call) -> Option<()> {
    let (extra, position) =
        (settings::text(settings::BUILD_OPTIONS)?, call.function.position("options")?);
    let mut options = if call.given[position] == 0 {
        Vec::new()
    } else {
        memory::read_text(call.given[position])?
    };
    if !options.is_empty() {
        options.push(b' ');
    }
    options.extend(extra.bytes());
    call.args[position] = keep(options);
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
    let source = record::source(call.named("strings"), call.named("count"), call.named("lengths"))?;
    let (selector, path) = replacements.iter().find(|(selector, _)| selects(selector, &source))?;
    let text = std::fs::read(path)
        .inspect_err(|error| {
            tell(&format!("{selector} is not replaced: cannot read {path}: {error}"))
        })
        .ok()?;
    scope::note_match(settings::REPLACE_SOURCE, &format!("{selector}={path}"));
    let text = keep(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).into());
    let strings = call.lend_words(&[text]);
    call.args[1..4].copy_from_slice(&[1, strings, 0]);
    Some(())
}
