//! The options that capture a launch, or apply what `tune` found.

use crate::{output, typed, values};
use anyhow::{Context, anyhow, ensure};
use clscope_analysis::summary::Summary;
use clscope_model::Trace;
use clscope_record::Settings;
use clscope_replay::Catalog;
use clscope_report::replay::captures::{Expected, notes};
use clscope_trace::capture::Tuning;
use clscope_trace::{folder, setting};
use std::path::{Path, PathBuf};

const MAX_LAUNCHES: u64 = 1000;
/// Linux takes 128 KiB in one variable, and encoding may triple the text.
const MAX_TUNING_BYTES: u64 = 40 << 10;

#[derive(clap::Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Replay")]
pub struct CaptureOptions {
    /// Store a launch of this kernel, with its memory, for `replay` and `tune`; * is a wildcard
    #[arg(long, value_name = "KERNEL", value_delimiter = ',', value_parser = parse_kernel)]
    capture: Vec<String>,
    /// Which of each kernel's launches to capture, such as 3 or 1,10-12 [default: 1]
    #[arg(long, value_name = "N", requires = "capture", value_delimiter = ',', value_parser = parse_launches)]
    capture_launch: Vec<(u64, u64)>,
    /// Capture no launch that uses more memory than this [default: 4GiB]
    #[arg(long, value_name = "SIZE", requires = "capture", value_parser = values::size)]
    capture_limit: Option<u64>,
    /// Apply what `tune` found: a .tuned file, or the trace that holds some
    #[arg(long, value_name = "PATH")]
    tuned: Vec<PathBuf>,
    /// The layer chooses the launches, and stores at most this many bytes of them.
    #[arg(skip)]
    budget: Option<u64>,
}

fn parse_kernel(text: &str) -> Result<String, &'static str> {
    Some(text.trim().into())
        .filter(|name: &String| !name.is_empty())
        .ok_or("expected a kernel's name")
}

fn parse_launches(text: &str) -> Result<(u64, u64), String> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    match (first.trim().parse(), last.trim().parse()) {
        (Ok(first @ 1..), Ok(last)) if first <= last => Ok((first, last)),
        _ => Err("expected a number from 1, or a range such as 10-12".into()),
    }
}

/// The file at `path`, or the tunings in the folder there.
fn tuning_files(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let Ok(entries) = path.read_dir() else { return Ok(vec![path.into()]) };
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == folder::TUNED));
    files.sort();
    ensure!(
        !files.is_empty(),
        "{} holds no tuning; `clscope tune` writes one if it finds a faster variant",
        path.display()
    );
    Ok(files)
}

fn read_tuning(path: &Path) -> anyhow::Result<Tuning> {
    let text = typed::read(path, MAX_TUNING_BYTES)
        .with_context(|| format!("cannot read {}", path.display()))?;
    Tuning::from_json(&text)
        .map_err(|cause| anyhow!("{} is not what `clscope tune` writes: {cause}", path.display()))
}

impl CaptureOptions {
    /// Captures what `explain` needs of these kernels, or of all if none is named. Launches that the
    /// user has chosen stay as they are.
    pub fn choose_automatically(&mut self, kernels: &[String], budget: u64) {
        if self.capture.is_empty() {
            self.capture = if kernels.is_empty() { vec!["*".into()] } else { kernels.into() };
        }
        self.budget = self.capture_launch.is_empty().then_some(budget);
    }

    fn launches(&self) -> impl Iterator<Item = u64> {
        self.capture_launch.iter().flat_map(|&(first, last)| first..=last)
    }

    pub fn add_to(&self, all: &mut Settings) -> anyhow::Result<()> {
        ensure!(
            self.launches().nth(MAX_LAUNCHES as usize).is_none(),
            "--capture-launch names over {MAX_LAUNCHES} launches; choose fewer"
        );
        all.set(setting::CAPTURE, &self.capture);
        all.set(setting::CAPTURE_LAUNCH, self.launches());
        all.set(setting::CAPTURE_LIMIT, self.capture_limit);
        all.set(setting::CAPTURE_BUDGET, self.budget);
        let (mut kernels, mut texts) = (Vec::new(), Vec::new());
        for path in &self.tuned {
            for file in tuning_files(path)? {
                let tuning = read_tuning(&file)?;
                texts.push(serde_json::to_string(&tuning)?);
                kernels.push(tuning.kernel);
            }
        }
        ensure!(
            texts.iter().map(String::len).sum::<usize>() as u64 <= MAX_TUNING_BYTES,
            "the tunings are over {} KiB in all; give fewer",
            MAX_TUNING_BYTES >> 10
        );
        all.set(setting::TUNED, kernels);
        all.set(setting::TUNINGS, texts);
        Ok(())
    }

    /// Says what was captured, and what was not. Of a job's launchers, the last to end does.
    pub fn finish(&self, path: &Path) {
        let opened = (!self.capture.is_empty() && self.budget.is_none())
            .then(|| Trace::open(path).ok())
            .flatten();
        let Some(trace) =
            opened.as_ref().filter(|it| it.runs.iter().all(|run| run.ending.is_some()))
        else {
            return;
        };
        let launches: Vec<_> = self.launches().collect();
        let expected = Expected {
            patterns: &self.capture,
            launches: if launches.is_empty() { &[1] } else { &launches },
            matches: |pattern, name| wildmatch::WildMatch::new(pattern).matches(name),
        };
        let summary = || Summary::of(trace).ok();
        notes(&Catalog::of(trace), &expected, trace.path(), summary)
            .into_iter()
            .for_each(output::tell);
    }
}
