//! One kernel's explanation, drawn from its profile.

use super::blame::{self, Cause, Charges};
use super::code::Code;
use super::identity::Usage;
use super::problems::{self, Combined, Problem};
use super::profile::{Counts, LineLimit, Method, Profile, Vectorization};
use super::source::{PTX_FILE, Place, Source};
use super::verdict::{self, Bound, Evidence, Occupancy, Peak};
use super::waste::{self, Judge, Part};
use clscope_api::lines::MAIN_FILE;
use clscope_hardware::ptx::Module;
use clscope_model::units::counted;
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ExplainedKernel"))]
pub struct Kernel {
    pub name: String,
    #[serde(flatten)]
    pub usage: Usage,
    /// The launch that was measured.
    pub launch: u64,
    pub pid: u32,
    pub device: String,
    pub global: Vec<u64>,
    pub local: Option<Vec<u64>>,
    pub method: Method,
    /// The medians of the replay through each.
    pub opencl_ns: Option<u64>,
    pub cuda_ns: Option<u64>,
    /// Whether the measured launch gave the right output. Null if the output varies, or is not known.
    pub verified: Option<bool>,
    pub verdict: Bound,
    /// The verdict as a sentence, and what to do about it in general.
    pub summary: String,
    pub advice: Option<String>,
    /// The advice is to launch it with other sizes.
    pub advises_other_sizes: bool,
    /// The nearest first.
    pub peaks: Vec<Peak>,
    pub occupancy: Occupancy,
    pub registers: Option<u32>,
    /// These three are given where the device has no counters.
    pub wave_size: Option<u32>,
    pub spill_bytes: Option<u64>,
    pub local_bytes: Option<u64>,
    pub vectorization: Option<Vectorization>,
    /// Without it, the lines are those of the PTX.
    pub has_source: bool,
    pub line_limit: Option<LineLimit>,
    /// Why there are no lines.
    pub obstacle: Option<String>,
    pub samples: u64,
    /// Those that have machine code, by file and line.
    pub lines: Vec<Line>,
    /// The lines' problems by kind, the largest gain first.
    pub combined_problems: Vec<Combined>,
    /// The time that belongs to no line, the largest first.
    pub unattributed: Vec<Unattributed>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ExplainedLine"))]
pub struct Line {
    pub file: String,
    /// Counts from 1.
    pub line: u32,
    pub text: String,
    /// Of the kernel's time, from 0 to 1.
    pub share: f64,
    /// What that share was spent on, the largest first. Empty on a CPU.
    pub causes: Vec<CauseShare>,
    pub counts: Option<Counts>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct CauseShare {
    pub cause: Cause,
    pub title: &'static str,
    pub share: f64,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Unattributed {
    pub place: String,
    pub share: f64,
}

impl Line {
    /// Such as `line 5`, or `line 12 of util.h`.
    pub fn place(&self) -> String {
        match &*self.file {
            MAIN_FILE => format!("line {}", self.line),
            PTX_FILE => format!("line {} of its PTX", self.line),
            file => format!("line {} of {file}", self.line),
        }
    }
}

/// The worst line with a kind of problem.
#[derive(Clone, Copy)]
pub struct Leading<'a> {
    pub line: &'a Line,
    pub problem: &'a Problem,
    pub other_lines: u32,
    /// Of mending all the lines.
    pub max_gain: f64,
}

impl Leading<'_> {
    /// Such as `line 5`, or `line 5 and 3 more lines`.
    pub fn place(&self) -> String {
        match self.other_lines {
            0 => self.line.place(),
            more => format!(
                "{} and {}",
                self.line.place(),
                counted(more.into(), "more line", "more lines")
            ),
        }
    }
}

const NO_LINE: &str = "the kernel's code that has no line";

fn causes(parts: &[Part]) -> Vec<CauseShare> {
    let mut sums = Charges::new();
    for Part { charges, part, .. } in parts {
        charges.iter().for_each(|(&cause, share)| *sums.entry(cause).or_default() += share * part);
    }
    let sums = sums.into_iter().filter(|(_, share)| *share > 0.0);
    let mut all: Vec<_> =
        sums.map(|(cause, share)| CauseShare { cause, title: cause.title(), share }).collect();
    all.sort_by(|a, b| b.share.total_cmp(&a.share));
    all
}

fn total(causes: &[CauseShare]) -> f64 {
    causes.iter().fold(0.0, |sum, it| sum + it.share).min(1.0)
}

impl Kernel {
    pub fn of(profile: &Profile) -> Self {
        Self::draw(profile, |_, _| ()).0
    }

    pub fn with_code(profile: &Profile) -> (Self, Code) {
        Self::draw(profile, |source, shares| Code::of(profile, source, shares))
    }

    /// `more` is also given each instruction's share of the time.
    fn draw<T>(profile: &Profile, more: impl FnOnce(&Source, &[f64]) -> T) -> (Self, T) {
        let module = profile
            .ptx
            .as_deref()
            .and_then(|text| Module::parse(text).ok()?.only(&profile.kernel.name).ok());
        let (source, is_gpu) =
            (Source::of(&profile.sources, module.as_ref()), profile.method == Method::Cuda);
        let counted = profile
            .code
            .iter()
            .flat_map(|it| it.samples.values())
            .chain(profile.elsewhere.values());
        let samples = counted.fold(0u64, |sum, &count| sum.saturating_add(count));
        let share = |count: f64| count / samples.max(1) as f64;
        let mut charges =
            if is_gpu { blame::on_gpu(&profile.code) } else { blame::on_cpu(&profile.code) };
        charges.iter_mut().flat_map(Charges::values_mut).for_each(|it| *it = share(*it));
        let all: Vec<_> = profile
            .code
            .iter()
            .zip(&charges)
            .map(|(measured, charges)| Part { measured, charges, part: 1.0 })
            .collect();
        let (mut by_line, mut lineless) = (BTreeMap::<Place, Vec<_>>::new(), Vec::new());
        for (&whole, owners) in all.iter().zip(source.owners(profile)) {
            lineless.push(Part {
                part: 1.0 - owners.iter().map(|it| it.1).sum::<f64>().min(1.0),
                ..whole
            });
            owners.into_iter().for_each(|(place, part)| {
                by_line.entry(place).or_default().push(Part { part, ..whole })
            });
        }

        let (peaks, occupancy, texts) =
            (verdict::peaks(profile), Occupancy::of(profile), source.texts());
        let judge = Judge::new(profile, &source, &peaks, &all);
        let text_of = |place: &Place| texts.get(place).copied().unwrap_or_default();
        let find = if is_gpu { Judge::on_gpu } else { Judge::on_cpu };
        let wastes: Vec<_> =
            by_line.iter().map(|(place, parts)| find(&judge, parts, text_of(place))).collect();
        let (problems, combined_problems) = problems::weigh(&wastes, profile, &peaks);
        let line = |((place, parts), problems): ((Place, Vec<Part>), _)| {
            let (text, causes) = (text_of(&place), causes(&parts));
            Line {
                file: place.0,
                line: place.1,
                text: text.into(),
                share: total(&causes),
                causes: if is_gpu { causes } else { Vec::new() },
                counts: is_gpu.then(|| waste::counts(&parts)),
                problems,
            }
        };
        let lines = by_line.into_iter().zip(problems).map(line).collect();
        let elsewhere =
            profile.elsewhere.iter().map(|(place, &count)| (&**place, share(count as f64)));
        let places = elsewhere
            .chain([(NO_LINE, total(&causes(&lineless)))])
            .filter(|(_, share)| *share > 1e-9);
        let mut unattributed: Vec<_> =
            places.map(|(place, share)| Unattributed { place: place.into(), share }).collect();
        unattributed.sort_by(|a, b| b.share.total_cmp(&a.share));
        let main_cause = causes(&all).first().map(|it| it.cause).filter(|_| is_gpu);
        let verdict =
            Evidence { profile, peaks: &peaks, occupancy: &occupancy, main_cause }.verdict();
        let compiled = profile.compiled.clone().unwrap_or_default();
        let kernel = Self {
            name: profile.kernel.name.clone(),
            usage: profile.usage,
            launch: profile.launch,
            pid: profile.pid,
            device: profile.device.clone(),
            global: profile.global.clone(),
            local: profile.local.clone(),
            method: profile.method,
            opencl_ns: profile.opencl_ns,
            cuda_ns: profile.cuda_ns,
            verified: profile.is_verified,
            verdict: verdict.bound,
            summary: verdict.summary,
            advice: verdict.advice,
            advises_other_sizes: verdict.is_about_sizes,
            peaks,
            occupancy,
            registers: profile.resources.as_ref().map(|it| it.registers).or(compiled.registers),
            wave_size: compiled.wave_size,
            spill_bytes: compiled.spill_bytes,
            local_bytes: compiled.local_bytes,
            vectorization: profile.vectorization,
            has_source: source.has_text(),
            line_limit: profile.line_limit,
            obstacle: profile.obstacle.as_ref().map(|it| it.reason.clone()),
            samples,
            lines,
            combined_problems,
            unattributed,
        };
        let shares: Vec<_> =
            charges.iter().map(|it| it.values().fold(0.0, |sum, share| sum + share)).collect();
        (kernel, more(&source, &shares))
    }

    /// The largest gain first.
    pub fn problems(&self) -> Vec<(&Line, &Problem)> {
        let mut all: Vec<_> = self
            .lines
            .iter()
            .flat_map(|line| line.problems.iter().map(move |it| (line, it)))
            .collect();
        all.sort_by(|a, b| {
            b.1.max_gain.total_cmp(&a.1.max_gain).then(b.1.share.total_cmp(&a.1.share))
        });
        all
    }

    /// One for each kind of problem, the largest gain first.
    pub fn leading_problems(&self) -> Vec<Leading<'_>> {
        let all = self.problems();
        let leading = |combined: &Combined| {
            let &(line, problem) = all.iter().find(|it| it.1.kind == combined.kind)?;
            Some(Leading {
                line,
                problem,
                other_lines: combined.lines - 1,
                max_gain: combined.max_gain,
            })
        };
        self.combined_problems.iter().filter_map(leading).collect()
    }

    /// The most that `gain` saves in `launches` that took `total_ns`. A recorded launch also has the
    /// cost of its timestamps, which no edit of the kernel changes.
    pub fn saving_ns(&self, gain: f64, launches: u64, total_ns: u64) -> u64 {
        let replayed_ns = self.cuda_ns.or(self.opencl_ns).map(|ns| ns.saturating_mul(launches));
        (gain * replayed_ns.map_or(total_ns, |ns| ns.min(total_ns)) as f64) as u64
    }
}
