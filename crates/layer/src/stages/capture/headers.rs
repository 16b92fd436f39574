//! Finds the files that a source includes, as its compiler will.
//!
//! Conditions are not evaluated, so a header that cannot be found is no error: it may not be needed.

use crate::base::tree_of;
use clscope_api::source::{includes, is_word_char};
use clscope_trace::capture::{Includes, options};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const MAX_FILES: usize = 4096;
const MAX_FILE_BYTES: u64 = 64 << 20;

pub struct File {
    pub name: String,
    pub text: Vec<u8>,
    pub includes: Includes,
}

#[derive(Default)]
pub struct Headers {
    /// Those of the source itself.
    pub includes: Includes,
    pub files: Vec<File>,
}

struct Search<'a> {
    embedded: &'a [(String, Vec<u8>)],
    folders: Vec<PathBuf>,
    macros: BTreeMap<String, String>,
    files: Vec<File>,
}

/// `embedded` has the names and texts of headers that come before any file.
pub fn gather(source: &[u8], options: &str, embedded: &[(String, Vec<u8>)]) -> Headers {
    let folders = options::split(options).filter_map(|option| option.folder()).chain(["."]);
    let macros = options::split(options).filter_map(|option| option.definition());
    let mut search = Search {
        embedded,
        folders: folders.map(PathBuf::from).collect(),
        macros: tree_of(macros.map(|(name, value)| (name.into(), value.into()))),
        files: Vec::new(),
    };
    let includes = search.resolve(source, None);
    let mut next = 0;
    while let Some(File { name, text, .. }) = search.files.get(next) {
        let (name, text) = (PathBuf::from(name), text.clone());
        search.files[next].includes = search.resolve(&text, name.parent());
        next += 1;
    }
    Headers { includes, files: search.files }
}

impl Search<'_> {
    fn resolve(&mut self, text: &[u8], beside: Option<&Path>) -> Includes {
        let text = String::from_utf8_lossy(text);
        self.learn_macros(&text);
        let found = includes(&text).into_iter().filter_map(|directive| {
            let beside = beside.filter(|_| !directive.operand.starts_with('<'));
            let index = self.find(&self.name_in(directive.operand), beside)?;
            Some((directive.operand.into(), index))
        });
        tree_of(found)
    }

    /// Notes the macros that stand for a quoted name.
    fn learn_macros(&mut self, text: &str) {
        for line in text.lines().filter_map(|line| line.trim().strip_prefix("#define")) {
            if let Some((name, value)) = line.trim_start().split_once(char::is_whitespace)
                && let Some((value, _)) =
                    value.trim_start().strip_prefix('"').and_then(|value| value.split_once('"'))
            {
                self.macros.entry(name.into()).or_insert_with(|| value.into());
            }
        }
    }

    /// The file that an operand names. In `STRING(FOLDER/name.h)`, the outer macro is taken to quote.
    fn name_in(&self, operand: &str) -> String {
        if operand.starts_with(['"', '<']) {
            return operand[1..operand.len() - 1].into();
        }
        let inner = operand.rsplit('(').next().unwrap_or(operand).trim_end_matches(')').trim();
        let expand = |piece: &str| {
            let word = piece.trim_end_matches(|c| !is_word_char(c));
            self.macros.get(word).map_or(word, |value| value).to_owned() + &piece[word.len()..]
        };
        inner.split_inclusive(|c| !is_word_char(c)).map(expand).collect()
    }

    fn find(&mut self, name: &str, beside: Option<&Path>) -> Option<usize> {
        let near = beside.map(|folder| folder.join(name));
        let mut names = near.iter().map(PathBuf::as_path).chain([Path::new(name)]);
        let given =
            names.find_map(|name| self.embedded.iter().find(|(given, _)| name == Path::new(given)));
        if let Some((name, text)) = given {
            return self.add(name, || Some(text.clone()));
        }
        let mut paths =
            near.clone().into_iter().chain(self.folders.iter().map(|folder| folder.join(name)));
        let is_header = |path: &PathBuf| {
            path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)
        };
        let path = paths.find(is_header)?.canonicalize().ok()?;
        self.add(&path.to_string_lossy(), || std::fs::read(&path).ok())
    }

    fn add(&mut self, name: &str, read: impl FnOnce() -> Option<Vec<u8>>) -> Option<usize> {
        self.files.iter().position(|file| file.name == name).or_else(|| {
            let text = (self.files.len() < MAX_FILES).then(read)??;
            self.files.push(File { name: name.into(), text, includes: Includes::new() });
            Some(self.files.len() - 1)
        })
    }
}
