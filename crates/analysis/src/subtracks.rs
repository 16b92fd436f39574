//! Spreads spans that may overlap over subtracks on which they do not.

/// Only so many subtracks are reused, which bounds the search. Any further span gets its own.
const REUSED: usize = 256;

#[derive(Default)]
pub struct Subtracks {
    free_from_ns: Vec<u64>,
    further: usize,
}

impl Subtracks {
    /// The first subtrack on which all earlier spans have ended by `start_ns`.
    pub fn take(&mut self, start_ns: u64, end_ns: u64) -> usize {
        let subtracks = &mut self.free_from_ns;
        match subtracks.iter().position(|&free_ns| free_ns <= start_ns) {
            Some(subtrack) => {
                subtracks[subtrack] = end_ns;
                subtrack
            }
            None if subtracks.len() < REUSED => {
                subtracks.push(end_ns);
                subtracks.len() - 1
            }
            None => {
                self.further += 1;
                REUSED + self.further - 1
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    #[test]
    fn spans_that_follow_each_other_share_a_subtrack() {
        let mut subtracks = Subtracks::default();
        let spans = [(0, 5), (5, 9), (8, 12), (12, 12), (12, 20)];
        assert_eq!(spans.map(|(start, end)| subtracks.take(start, end)), [0, 0, 1, 0, 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn each_subtrack_is_in_the_order_of_time(
            spans in prop::collection::vec((0..1000u64, 0..5000u64), 0..600),
        ) {
            let (mut subtracks, mut ends) = (Subtracks::default(), std::collections::HashMap::new());
            for (start, length) in spans {
                let previous = ends.insert(subtracks.take(start, start + length), start + length);
                prop_assert!(previous.is_none_or(|end| end <= start));
            }
        }
    }
}
