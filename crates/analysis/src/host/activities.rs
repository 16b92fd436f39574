//! Sums up a part of the host's time by the user's own code, and names what that code was calling.

use super::{key, leaf};
use clscope_model::host::{Inside, Sample, SampleFile, SampledStack, State};
use clscope_model::stacks::{Frame, Stack};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "HostActivity"))]
pub struct Activity {
    /// The user's own frame. Null where there is no stack.
    pub site: Option<Frame>,
    /// The innermost function of a library that has most of this time.
    pub callee: Option<Frame>,
    pub state: State,
    pub wall_ns: u64,
}

pub fn state_words(state: State) -> &'static str {
    match state {
        State::Running => "running",
        State::Sleeping => "sleeping",
        State::Io => "waiting for I/O",
        State::Lock => "waiting for a lock or a thread",
        State::Child => "waiting for a child process",
    }
}

impl Activity {
    /// Such as `prepare (app.c:41)`, or `app.py:7` outside any function.
    pub fn place(&self) -> String {
        match &self.site {
            Some(site) if site.function.as_deref() == Some("<module>") => site.place(),
            Some(site) if site.function.is_none() => {
                format!("code without symbols in {}", site.name())
            }
            Some(site) => brief(site),
            None => "unknown code".into(),
        }
    }

    pub fn callee_place(&self) -> Option<String> {
        self.callee.as_ref().map(brief)
    }

    /// Such as `running in fft (fft.py), called from step (app.py:7)`.
    pub fn phrase(&self) -> String {
        let callee =
            self.callee_place().map(|callee| format!("{callee}, called from ")).unwrap_or_default();
        format!("{} in {callee}{}", state_words(self.state), self.place())
    }
}

/// An address says nothing about a whole function.
fn brief(frame: &Frame) -> String {
    let file =
        frame.file.as_deref().or(frame.module.as_deref()).and_then(|path| path.rsplit('/').next());
    let place = frame.line.map(|_| frame.place()).or(file.map(String::from)).unwrap_or_default();
    format!("{} ({place})", frame.name())
}

/// Wall time by stack and state.
#[derive(Clone, Default)]
pub struct Activities(BTreeMap<(Option<SampledStack>, State), u64>);

#[derive(Default)]
struct Group<'a> {
    wall_ns: u64,
    sites: BTreeMap<&'a Frame, u64>,
    /// For each function below the site: its time, and that time multiplied by its depth.
    callees: BTreeMap<super::Key, (u64, u64)>,
}

fn is_function(frame: &Frame) -> bool {
    frame.function.as_deref().is_some_and(|name| !name.starts_with('<'))
}

/// In a stack that is all the runtime's, the outermost frame that says what it is doing.
fn task(frames: &[&Frame]) -> Option<usize> {
    const ENTRIES: [&str; 8] = [
        "_start",
        "main",
        "__libc_start",
        "Py_BytesMain",
        "Py_RunMain",
        "pymain_",
        "start_thread",
        "__clone",
    ];
    let is_task = |name: &str| !ENTRIES.iter().any(|entry| name.starts_with(entry));
    frames.iter().rposition(|it| it.function.as_deref().is_some_and(is_task))
}

/// The functions below a site that are worth naming, the outermost first.
fn callees(below: &[&Frame]) -> Vec<super::Key> {
    let functions = || below.iter().rev().filter(|it| is_function(it));
    let is_import =
        |it: &&&Frame| it.file.as_deref().is_some_and(|it| it.starts_with("<frozen importlib"));
    if functions().next().is_some_and(|it| is_import(&it)) {
        return vec![(Some("import".into()), Some("importlib".into()), None)];
    }
    let has_own = functions().any(|it| !it.is_plumbing());
    functions().filter(|it| !has_own || !it.is_plumbing()).map(|it| key(it)).collect()
}

impl Activities {
    pub fn add<'a>(&mut self, samples: impl IntoIterator<Item = &'a Sample>) {
        for sample in
            samples.into_iter().filter(|it| it.wall_ns > 0 && it.inside == Inside::Program)
        {
            *self.0.entry((sample.stack, sample.state)).or_default() += sample.wall_ns;
        }
    }

    /// The largest first.
    pub fn finish(self, file: &SampleFile) -> Vec<Activity> {
        let mut groups = BTreeMap::<_, Group>::new();
        for ((stack, state), ns) in self.0 {
            let Stack { frames, site } = file.stack(stack);
            let site = site
                .map(|at| if frames[at].is_runtime() { task(&frames).unwrap_or(at) } else { at });
            let below = &frames[leaf(&frames).min(site).unwrap_or(0)..site.unwrap_or(0)];
            let (site, mut seen) = (site.map(|at| frames[at]), BTreeSet::new());
            // A function that works by itself is one row. Each line that calls a library is another.
            let is_caller = below.iter().any(|it| is_function(it))
                || site.is_some_and(|it| it.name() == "<module>");
            let group = groups
                .entry((site.map(key), site.and_then(|it| it.line).filter(|_| is_caller), state))
                .or_default();
            group.wall_ns += ns;
            site.into_iter().for_each(|site| *group.sites.entry(site).or_default() += ns);
            for (depth, callee) in (1..).zip(callees(below)) {
                if seen.insert(callee.clone()) {
                    let sums = group.callees.entry(callee).or_default();
                    *sums = (sums.0 + ns, sums.1.saturating_add(ns.saturating_mul(depth)));
                }
            }
        }
        let activity =
            |((.., state), Group { wall_ns, sites, callees }): ((_, _, State), Group)| {
                let leading =
                    callees.into_iter().filter(|(_, (ns, _)): &(_, (u64, u64))| *ns > wall_ns / 2);
                let callee = leading.max_by_key(|(_, (ns, depths))| depths.saturating_mul(16) / ns);
                let callee = callee.map(|((function, file, module), _)| Frame {
                    function,
                    file,
                    module,
                    ..Frame::default()
                });
                Activity {
                    site: sites.into_iter().max_by_key(|it| it.1).map(|it| it.0.clone()),
                    callee,
                    state,
                    wall_ns,
                }
            };
        merged(groups.into_iter().map(activity).collect())
    }
}

/// Adds up those that several processes have, and puts the largest first.
pub(super) fn merged(mut all: Vec<Activity>) -> Vec<Activity> {
    all.sort_by_cached_key(|it| (it.site.clone(), it.state, Reverse(it.wall_ns)));
    all.dedup_by(|next, kept| {
        let is_same = (&next.site, next.state) == (&kept.site, kept.state);
        kept.wall_ns += if is_same { next.wall_ns } else { 0 };
        is_same
    });
    all.sort_by_key(|it| Reverse(it.wall_ns));
    all
}
