//! Attribution and alignment, on a made-up GPU whose truth is known.

use super::align::{Aligner, Cover};
use super::attribute::Attribution;
use super::*;
use proptest::prelude::*;

const INTERVAL_NS: u64 = 100_000;
const BEGIN_NS: u64 = 1_000_000_000;
/// Bytes a nanosecond, by kernel.
const RATES: [f64; 2] = [2000.0, 30.0];

fn header() -> Header {
    let counter = |name: &str, kind, unit| Counter {
        name: name.into(),
        title: name.into(),
        kind,
        unit,
        side: None,
        origin: name.into(),
    };
    let counters = vec![
        counter(name::BUSY, Kind::Activity, Unit::Share),
        counter(name::DRAM_READ, Kind::Total, Unit::Bytes),
    ];
    let (host, source, interval_ns) = (String::new(), Source::Cupti, INTERVAL_NS);
    Header { host, launcher: 1, rank: None, source, gpu: None, interval_ns, counters }
}

fn launch(kernel: usize, start_ns: u64, ns: u64) -> Span {
    Span {
        start_ns,
        end_ns: start_ns + ns,
        what: What::Launch { kernel, items: 1, pid: 1, call_ns: start_ns },
    }
}

/// Launches one after another, each given by its kernel, the pause before it and its length.
fn in_turn(launches: impl IntoIterator<Item = (usize, u64, u64)>) -> Vec<Span> {
    let next = |now_ns: &mut u64, (kernel, pause_ns, ns)| {
        *now_ns += pause_ns + ns;
        Some(launch(kernel, *now_ns - ns, ns))
    };
    launches.into_iter().scan(BEGIN_NS + 3 * INTERVAL_NS, next).collect()
}

/// What a sampler would see, whose clock is behind by `offset_ns`.
fn sample(spans: &[Span], offset_ns: i64) -> Samples {
    let (mut samples, busy) = (Samples::default(), Cover::of(spans));
    let last_ns = spans.iter().map(|span| span.end_ns).max().unwrap() + 3 * INTERVAL_NS;
    for start_ns in (BEGIN_NS..last_ns).step_by(INTERVAL_NS as usize) {
        let end_ns = start_ns + INTERVAL_NS;
        let bytes = |span: &Span| {
            RATES[kernel_of(span).unwrap()] * Cover::of([span]).within(start_ns, end_ns) as f64
        };
        let share = busy.within(start_ns, end_ns) as f32 / INTERVAL_NS as f32;
        let [from, to] = [start_ns, end_ns].map(|ns| ns.saturating_add_signed(-offset_ns));
        samples.push(from, to, &[share, spans.iter().map(bytes).sum::<f64>() as f32]);
    }
    samples
}

/// By kernel, its coverage and its bytes a nanosecond.
fn attribute(spans: &[Span], samples: &Samples) -> [(Coverage, Option<f64>); 2] {
    let header = header();
    let mut seen = Attribution::new(&header, spans, kernel_of);
    seen.add(samples);
    [0, 1].map(|kernel| {
        let tally = seen.tallies.remove(&kernel).unwrap_or_default();
        (tally.coverage, tally.sums(Source::Cupti).and_then(|sums| sums[1].per_ns()))
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_kernels_figure_is_its_own_or_unknown(
        launches in prop::collection::vec((0..2usize, 0..200_000u64, 2_000..500_000u64), 1..40),
    ) {
        let spans = in_turn(launches);
        for (rate, (_, found)) in RATES.iter().zip(attribute(&spans, &sample(&spans, 0))) {
            prop_assert!(found.is_none_or(|found| (found / rate - 1.0).abs() < 1e-4), "{found:?}");
        }
    }

    #[test]
    fn the_offset_between_the_clocks_is_found(
        launches in prop::collection::vec((0..2usize, 5_000..900_000u64, 150_000..900_000u64), 4..30),
        offset_ns in prop_oneof![-300_000..300_000i64, -200_000_000..200_000_000i64],
    ) {
        let spans = in_turn(launches);
        let found = Aligner::new(&spans).offset_ns(&sample(&spans, offset_ns), 0);
        prop_assert!(found.abs_diff(offset_ns) <= 1_000, "{found} for {offset_ns}");
    }
}

#[test]
fn short_launches_of_one_kernel_are_measured_and_of_two_in_turn_are_not() {
    let alone = in_turn((0..200).map(|_| (0, 4_000, 6_000)));
    let [(coverage, rate), _] = attribute(&alone, &sample(&alone, 0));
    assert_eq!((coverage.measured_ns, rate.unwrap().round()), (200 * 6_000, RATES[0]));

    let mixed = in_turn((0..200).map(|index| (index % 2, 4_000, 6_000)));
    for (coverage, rate) in attribute(&mixed, &sample(&mixed, 0)) {
        assert_eq!((coverage.crowded_ns, rate), (100 * 6_000, None));
    }
}

#[test]
fn on_a_cpu_a_stalled_launch_does_not_speak_for_brief_ones() {
    let mut header = Header { source: Source::Perf, ..header() };
    header.counters[0].name = "not the busy time".into();
    let has_figures = |spans: Vec<Span>| {
        let mut seen = Attribution::new(&header, &spans, kernel_of);
        seen.add(&sample(&spans, 0));
        seen.tallies[&0].sums(Source::Perf).is_some()
    };
    let stalled = [(0, 300_000, 500_000)];
    assert!(!has_figures(in_turn([(0, 300_000, 25_000); 80].into_iter().chain(stalled))));
    assert!(has_figures(in_turn([(0, 1_000, 25_000); 80])), "together they fill samples");
    assert!(has_figures(in_turn([(0, 307_000, 120_000); 80])), "any of them may fill one");
}

#[test]
fn kernels_side_by_side_are_said_to_overlap() {
    let spans = [0, 1].map(|kernel| launch(kernel, BEGIN_NS + INTERVAL_NS, 9 * INTERVAL_NS));
    for (coverage, rate) in attribute(&spans, &sample(&spans, 0)) {
        assert_eq!((coverage.overlapped_ns, rate), (9 * INTERVAL_NS, None));
    }
}

#[test]
fn work_that_is_not_in_the_trace_is_not_put_on_a_kernel() {
    let all = in_turn((0..100).flat_map(|_| [(0, 5_000, 25_000), (1, 5_000, 15_000)]));
    let traced: Vec<_> = all.iter().copied().filter(|span| kernel_of(span) == Some(1)).collect();
    let [_, (coverage, rate)] = attribute(&traced, &sample(&all, 0));
    assert_eq!((coverage.foreign_ns, rate), (100 * 15_000, None));
}

#[test]
fn a_launch_that_is_mostly_launching_keeps_its_own_counts() {
    let seen = in_turn((0..200).map(|_| (0, 611_000, 12_000)));
    let ran: Vec<_> = seen.iter().map(|span| launch(0, span.end_ns - 2_000, 300)).collect();
    for offset_ns in [0, 40_000, -130_000] {
        let mut samples = sample(&ran, offset_ns);
        let found = Aligner::new(&seen).offset_ns(&samples, 0);
        assert!(found.abs_diff(offset_ns) <= 16_000, "{found} for {offset_ns}");
        let moved = |ns: u64| ns.saturating_add_signed(found);
        samples.times.iter_mut().for_each(|times| *times = (moved(times.0), moved(times.1)));
        let rate = attribute(&seen, &samples)[0].1.unwrap();
        assert!((rate * 12_000.0 / (300.0 * RATES[0]) - 1.0).abs() < 0.05, "{rate} at {offset_ns}");
    }
}
