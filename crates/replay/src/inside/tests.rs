//! The figures of recordings whose truth is known.

use super::figures::{Figures, groups};
use super::picture::Picture;
use super::probe::{NVIDIA, POCL};
use super::spans::Recording;
use super::{Balance, Cause};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn buffer(slots: impl IntoIterator<Item = [u64; 4]>) -> Vec<u8> {
    slots.into_iter().flatten().flat_map(u64::to_le_bytes).collect()
}

/// Groups of two warps in a grid of 2 × 2, on units 0, 1, 1 and 7. The last has a slow warp.
fn uneven() -> Vec<[u64; 4]> {
    let warps = [(0, 2), (0, 2), (0, 2), (0, 2), (1, 3), (1, 3), (0, 2), (0, 10)];
    let slot = |(id, (start, end)): (usize, (u64, u64))| {
        [5024 + 32 * start, 5024 + 32 * end, [0, 1, 1, 7][id / 2], id as u64]
    };
    [[8, 8, 1, 0]].into_iter().chain(warps.into_iter().enumerate().map(slot)).collect()
}

#[test]
fn a_slow_warp_makes_the_tail_and_the_imbalance() {
    let recording = Recording::read(&buffer(uneven()), &NVIDIA, &[16, 16], 1.0).unwrap();
    let figures = Figures::of(&recording, &groups(&recording), Some(4));
    assert_eq!([figures.span_ns, figures.tail_ns, figures.clock_step_ns], [320, 256, 32]);
    let busy = figures.units.iter().map(|unit| (unit.number, unit.groups, unit.busy_ns));
    assert!(busy.eq([(0, Some(1), Some(64)), (1, Some(2), Some(96)), (7, Some(1), Some(320))]));
    assert_eq!([figures.imbalance, figures.idle_share], [Some(2.6667), Some(0.625)]);
    assert_eq!([&figures.slowest[0].id, &figures.last[1].id], [&[1, 1], &[0, 1]]);
    assert_eq!([figures.group_time.median_ns, figures.group_time.max_ns], [64, 320]);
    assert_eq!(figures.warps.unwrap().idle_share, 0.25);

    let on = |units| Figures::of(&recording, &groups(&recording), Some(units)).tail_ns;
    assert_eq!([on(3), on(6)], [224, 320]);
}

/// Groups of one warp, each with its unit, start and end.
fn on_two_units(spans: &[[u64; 3]]) -> Figures {
    let slots = (0..).zip(spans).map(|(id, &[unit, start, end])| [start + 1, end + 1, unit, id]);
    let buffer = buffer([[1, 1, 1, 0]].into_iter().chain(slots));
    let recording = Recording::read(&buffer, &NVIDIA, &[spans.len() as u64], 1.0).unwrap();
    Figures::of(&recording, &groups(&recording), Some(2))
}

#[test]
fn each_kind_of_balance_is_told_apart() {
    let kind = |spans: &[[u64; 3]]| match on_two_units(spans).balance() {
        Balance::TooFewGroups => "too few".into(),
        Balance::Even => "even".into(),
        Balance::Idle(share) => format!("idle {share}"),
        Balance::Tail(Cause::SlowGroup(group)) => format!("slow {:?}", group.id),
        Balance::Tail(Cause::LastGroups) => "last".into(),
        Balance::Tail(Cause::Unknown) => String::from("unknown"),
    };
    assert_eq!(kind(&[[0, 0, 10]]), "too few");
    assert_eq!(kind(&[[0, 0, 20], [1, 0, 19]]), "even");
    assert_eq!(kind(&[[0, 0, 20], [1, 10, 20]]), "idle 0.25");
    assert_eq!(kind(&[[0, 0, 10], [1, 0, 10], [1, 10, 40]]), "slow [2]");
    assert_eq!(kind(&[[0, 0, 10], [1, 0, 10], [1, 10, 20]]), "last");
    assert_eq!(kind(&[[0, 0, 10], [1, 0, 10], [1, 10, 20], [1, 20, 30], [1, 30, 40]]), "unknown");
}

#[test]
fn one_warps_time_is_not_taken_for_the_clocks_step() {
    let slots = [[32, 1, 1, 0], [5024, 5024 + 640, 0, 0]];
    assert_eq!(Recording::read(&buffer(slots), &NVIDIA, &[32], 1.0).unwrap().clock_step_ns, 32);
}

#[test]
fn records_that_cannot_be_true_are_refused() {
    for (slot, word, value, cause) in [
        (0, 0, 0, "first work-group"),
        (3, 1, 0, "some work-groups"),
        (3, 1, 4000, "backwards"),
        (3, 2, 1 << 40, "overwritten"),
        (3, 3, 8, "overwritten"),
    ] {
        let mut slots = uneven();
        slots[slot][word] = value;
        let read = Recording::read(&buffer(slots), &NVIDIA, &[16, 16], 1.0);
        assert!(read.is_err_and(|found| found.contains(cause)), "{cause}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(8), ..Default::default() })]

    #[test]
    fn the_picture_is_bounded_and_keeps_what_the_figures_name(
        work in prop::collection::vec((0..5usize, 0..50u64, 1..5000u64), 1..40_000),
    ) {
        let mut free = [1000; 5];
        let slots = (0..).zip(&work).map(|(id, &(thread, gap, ticks))| {
            free[thread] += gap + ticks;
            [free[thread] - ticks, free[thread], ((thread as u64) << 23) + id % 3 * 4096, id]
        });
        let buffer = buffer([[1, 1, 1, 0]].into_iter().chain(slots));
        let recording = Recording::read(&buffer, &POCL, &[work.len() as u64], 1.0).unwrap();
        let groups = groups(&recording);
        let figures = Figures::of(&recording, &groups, Some(5));
        let total: u64 = work.iter().map(|group| group.2).sum();
        prop_assert_eq!(figures.units.len(), free.iter().filter(|&&end| end > 1000).count());
        prop_assert_eq!(figures.units.iter().filter_map(|unit| unit.busy_ns).sum::<u64>(), total);

        let picture = Picture::of(&recording, &groups, figures.span_ns);
        prop_assert!(picture.groups.len() <= 20_000);
        for listed in figures.slowest.iter().chain(&figures.last) {
            prop_assert!(picture.groups.iter().any(|group| group.0 == listed.id[0]));
        }
        let mean = picture.running.iter().sum::<f64>() / picture.running.len() as f64;
        prop_assert!((mean - total as f64 / figures.span_ns as f64).abs() < 0.01);
    }
}
