//! The verdicts on simulated runs, whose truth is known.

use super::series::{Durations, Size};
use super::*;
use clscope_model::Kernel;

struct Random(u64);

impl Random {
    fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    fn factor(&mut self, spread: f64) -> f64 {
        (spread * ((0..12).map(|_| self.uniform()).sum::<f64>() - 6.0)).exp()
    }
}

fn kernel(name: &str, options: &str, times: impl Iterator<Item = f64>) -> (Kernel, Series) {
    let mut durations = Durations::default();
    for ns in times {
        durations.count += 1;
        durations.add(Size::default(), Some(ns as u64));
    }
    let options = Some(options.into());
    (Kernel { name: name.into(), program: None, code: None, options }, durations.series())
}

fn steady(name: &str, options: &str, count: usize, ns: f64) -> (Kernel, Series) {
    kernel(name, options, std::iter::repeat_n(ns, count))
}

fn run(kernels: impl IntoIterator<Item = (Kernel, Series)>) -> Profile {
    Profile {
        path: String::new(),
        problems: Vec::new(),
        devices: BTreeSet::new(),
        wall: steady("", "", 1, 1e9).1,
        kernels: kernels.into_iter().collect(),
        transfers: BTreeMap::new(),
        calls: BTreeMap::new(),
    }
}

fn gate(before: &[Profile], after: &[Profile], limit: f64) -> Comparison {
    let settings = Settings { noise_percent: DEFAULT_NOISE, fail_above_percent: Some(limit) };
    Comparison::of(before, after, &settings)
}

/// How many of 200 comparisons fail. One large kernel and ten small ones each differ by `noise`
/// between runs, which their launches do not show, and one launch in ten is interrupted.
fn failures(runs: usize, noise: f64, slowdown: f64) -> usize {
    let mut random = Random(1);
    let mut side = |slowdown: f64| -> Vec<_> {
        let mut simulated = |index: usize| {
            let ns = if index == 0 { 1e6 * slowdown } else { 1e4 } * random.factor(noise);
            let launch =
                |_| ns * random.factor(0.005) * if random.uniform() < 0.1 { 2. } else { 1. };
            kernel(&index.to_string(), "", (0..30).map(launch))
        };
        (0..runs).map(|_| run((0..11).map(&mut simulated))).collect()
    };
    (0..200).filter(|_| gate(&side(1.0), &side(slowdown), 0.0).failed).count()
}

#[test]
fn identical_runs_fail_at_most_once_in_twenty_and_a_fifth_more_is_found() {
    for (runs, noise) in [(1, 0.02), (2, 0.025), (3, 0.025), (10, 0.06)] {
        let (false_alarms, found) = (failures(runs, noise, 1.0), failures(runs, noise, 1.2));
        assert!(false_alarms <= 10 && found >= 190, "{runs} runs: {false_alarms}, {found}");
    }
}

#[test]
fn several_runs_reveal_noise_far_above_the_assumed() {
    assert!(failures(1, 0.15, 1.0) > 100);
    assert!(failures(10, 0.15, 1.0) <= 10);
}

#[test]
fn each_way_of_getting_slower_is_found() {
    let before = [run([steady("k", "", 120, 1e6)])];
    let tail = (0..120).map(|index| if index % 4 == 0 { 9e6 } else { 1e6 });
    for (after, basis, percent) in [
        (steady("k", "", 120, 1.2e6), Basis::Typical, 20.0),
        (steady("k", "", 144, 1e6), Basis::Typical, 20.0),
        (steady("k", "", 96, 1.25e6), Basis::Each, 25.0),
        (kernel("k", "", tail), Basis::Total, 200.0),
    ] {
        let after = [run([after])];
        let comparison = gate(&before, &after, 10.0);
        let change = comparison.kernels[0].change.unwrap();
        assert_eq!((comparison.failed, change.basis, change.percent), (true, basis, percent));
        assert!(!gate(&before, &after, percent + 1.0).failed);
        assert_eq!(gate(&after, &before, 0.0).kernels[0].verdict, Verdict::Faster);
    }
}

#[test]
fn work_that_shrinks_through_a_run_is_not_noise() {
    let shrinking = |ns: f64| [run([kernel("k", "", (1..=100).map(|step| ns / f64::from(step)))])];
    assert!(gate(&shrinking(1e8), &shrinking(1.2e8), 10.0).failed);
}

#[test]
fn one_lucky_launch_hides_no_slow_down() {
    let side = |ns: f64, lucky_run| -> Vec<_> {
        let launch = |run, index| if run == lucky_run && index == 7 { ns / 2.0 } else { ns };
        (0..3).map(|own| run([kernel("k", "", (0..30).map(|index| launch(own, index)))])).collect()
    };
    let change = gate(&side(1e6, 9), &side(1.3e6, 1), 0.0).kernels[0].change.unwrap();
    assert!(change.is_slower() && change.percent > 20.0, "{change:?}");
}

#[test]
fn a_new_kernel_fails_through_the_sum() {
    let old = || steady("old", "", 10, 1e6);
    let comparison = gate(&[run([old()])], &[run([old(), steady("new", "", 10, 5e5)])], 10.0);
    assert_eq!(comparison.kernels[0].verdict, Verdict::Added);
    assert!(comparison.all_kernels.unwrap().fails_gate);
}

#[test]
fn kernels_of_one_name_stay_apart_only_if_both_sides_have_them() {
    let twins = |second, ns| [run([steady("k", "-DA", 10, 1e6), steady("k", second, 10, ns)])];
    let rows = |after: &[Profile]| -> Vec<_> {
        let kernels = gate(&twins("-DB", 1e6), after, 0.0).kernels.into_iter();
        kernels.map(|row| (row.options, row.change.unwrap().percent)).collect()
    };
    assert_eq!(rows(&twins("-DB", 2e6)), [(Some("-DB".into()), 100.0), (Some("-DA".into()), 0.0)]);
    assert_eq!(rows(&twins("-DC", 2e6)), [(None, 50.0)]);
}
