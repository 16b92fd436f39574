//! Compares a replay's memory with the capture's.

mod element;

pub use element::Element;

use clscope_trace::capture::Image;
use serde::{Deserialize, Serialize};
use std::ops::Range;

const EXAMPLES: usize = 3;
/// Memory is first compared in blocks of this size, which every element divides.
const BLOCK: usize = 4096;

/// A real number is right if it is within `absolute + relative × |captured|`. Integers must be equal.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
    /// What memory holds where the kernel's parameters do not say.
    pub element: Option<Element>,
}

impl Tolerance {
    pub fn is_exact(&self) -> bool {
        self.relative == 0.0 && self.absolute == 0.0
    }

    fn allows(&self, captured: f64, found: f64) -> bool {
        let same = captured == found || captured.is_nan() && found.is_nan();
        let near = (found - captured).abs() <= self.absolute + self.relative * captured.abs();
        !self.is_exact() && (same || near && captured.is_finite())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub differences: Vec<Difference>,
    /// Two launches on the same input gave different outputs.
    pub varies: bool,
}

impl Check {
    pub fn matches(&self) -> bool {
        self.differences.iter().all(|difference| difference.wrong == 0)
    }

    /// The worse of two launches' checks.
    pub fn and(self, later: Self) -> Self {
        let varies = self.varies || later.varies || self.differences != later.differences;
        let first_is_worse = !self.matches() || later.differences.is_empty();
        Self { varies, ..if first_is_worse { self } else { later } }
    }
}

/// How one stretch of memory differs from the capture.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Difference {
    /// The parameters that lead to it.
    pub name: String,
    /// `None` if its type is unknown. It is then counted in bytes.
    pub element: Option<Element>,
    pub elements: u64,
    pub differing: u64,
    /// How many of those are beyond the tolerance.
    pub wrong: u64,
    /// The greatest errors among real numbers. `None` if one is infinite or not a number.
    pub max_absolute: Option<f64>,
    pub max_relative: Option<f64>,
    /// The first that are wrong.
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "DifferentElement"))]
pub struct Example {
    /// Such as `out[12]`.
    pub place: String,
    pub captured: String,
    pub found: String,
}

/// What one argument sees of a region.
pub(crate) struct View {
    pub name: String,
    pub span: Range<u64>,
    pub element: Option<Element>,
    pub image: Option<Image>,
}

impl View {
    fn place(&self, offset: u64, width: u64) -> String {
        let (name, offset) = (&self.name, offset.wrapping_sub(self.span.start));
        let Some(Image { pixel_bytes, extent, row_pitch, .. }) = self.image else {
            return format!("{name}[{}]", offset as i64 / width as i64);
        };
        let (pixel, rows) = (pixel_bytes.max(1), extent[1].max(1));
        let row_bytes = pixel.saturating_mul(extent[0]).max(row_pitch).max(1);
        let (row, within) = (offset / row_bytes, offset % row_bytes);
        let dimensions = extent.iter().rposition(|&size| size > 1).unwrap_or(0) + 1;
        let coordinates = [within / pixel, row % rows, row / rows].map(|index| index.to_string());
        format!("{name}({}).s{}", coordinates[..dimensions].join(", "), within % pixel / width)
    }
}

/// `None` if the two are the same. Of the views that hold a place, the first names it.
pub(crate) fn compare(
    captured: &[u8],
    found: &[u8],
    views: &[View],
    tolerance: &Tolerance,
) -> Option<Difference> {
    let first = views.first().filter(|_| captured != found)?;
    let stated = first.element.filter(|_| views.iter().all(|view| view.element == first.element));
    let element = stated.or(tolerance.element);
    let (reading, mut errors) = (element.unwrap_or(Element::Uchar), [0f64; 2]);
    let width = reading.bytes();
    let mut difference = Difference {
        name: views.iter().map(|view| &*view.name).collect::<Vec<_>>().join(", "),
        element,
        elements: captured.len().div_ceil(width) as u64,
        differing: 0,
        wrong: 0,
        max_absolute: None,
        max_relative: None,
        examples: Vec::new(),
    };
    for (block, (captured, found)) in differing(captured, found, BLOCK) {
        for (within, (captured, found)) in differing(captured, found, width) {
            difference.differing += 1;
            if let Some((captured, found)) = reading.real(captured).zip(reading.real(found)) {
                if captured != found && !(captured.is_nan() && found.is_nan()) {
                    let error = (found - captured).abs();
                    let these = [error, error / captured.abs()];
                    let these =
                        these.map(|error| if error.is_nan() { f64::INFINITY } else { error });
                    errors = [errors[0].max(these[0]), errors[1].max(these[1])];
                }
                if tolerance.allows(captured, found) {
                    continue;
                }
            }
            difference.wrong += 1;
            if difference.examples.len() < EXAMPLES {
                let offset = (block + within) as u64;
                let view = views.iter().find(|view| view.span.contains(&offset)).unwrap_or(first);
                let place = view.place(offset, width as u64);
                let [captured, found] = [captured, found].map(|bytes| reading.show(bytes));
                difference.examples.push(Example { place, captured, found });
            }
        }
    }
    [difference.max_absolute, difference.max_relative] =
        errors.map(|error| (reading.is_real() && error.is_finite()).then_some(error));
    Some(difference)
}

/// The pieces of this size that differ, with their offsets.
fn differing<'a>(
    one: &'a [u8],
    other: &'a [u8],
    size: usize,
) -> impl Iterator<Item = (usize, (&'a [u8], &'a [u8]))> {
    let pieces = (0..).step_by(size).zip(one.chunks(size).zip(other.chunks(size)));
    pieces.filter(|(_, (one, other))| one != other)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn view(element: Option<Element>) -> [View; 1] {
        [View { name: "out".into(), span: 0..u64::MAX, element, image: None }]
    }

    fn wrong(captured: f32, found: f32, relative: f64, absolute: f64) -> u64 {
        let tolerance = Tolerance { relative, absolute, element: None };
        let [captured, found] = [captured, found].map(f32::to_le_bytes);
        compare(&captured, &found, &view(Some(Element::Float)), &tolerance).map_or(0, |it| it.wrong)
    }

    #[test]
    fn a_tolerance_forgives_rounding_and_nothing_else() {
        assert_eq!([wrong(100.0, 100.01, 1e-3, 0.0), wrong(100.0, 100.2, 1e-3, 0.0)], [0, 1]);
        assert_eq!([wrong(0.0, 1e-9, 1e-3, 0.0), wrong(0.0, 1e-9, 0.0, 1e-6)], [1, 0]);
        assert_eq!([wrong(0.0, -0.0, 0.0, 0.0), wrong(0.0, -0.0, 1e-9, 0.0)], [1, 0]);
        assert_eq!([wrong(f32::NAN, -f32::NAN, 1e-9, 0.0), wrong(1.0, f32::NAN, 9.0, 9.0)], [0, 1]);
        assert_eq!(wrong(f32::INFINITY, 1.0, 0.5, 0.0), 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), cases: 64, ..Default::default() })]

        #[test]
        fn one_changed_integer_is_found_whatever_the_tolerance(len in 1..20_000usize, at: usize) {
            let (captured, at) = (vec![7u8; len], at % len);
            let mut found = captured.clone();
            found[at] ^= 1;
            let tolerance = Tolerance { relative: 1.0, absolute: 1e9, element: None };
            let difference = compare(&captured, &found, &view(Some(Element::Int)), &tolerance).unwrap();
            prop_assert_eq!([difference.differing, difference.wrong], [1, 1]);
            prop_assert_eq!(&difference.examples[0].place, &format!("out[{}]", at / 4));
        }
    }
}
