//! The variants that can be tried, and the order to try them in.

use super::Choices;
use crate::{Capture, Error};
use clscope_api::cl::CL_KERNEL_ARG_ADDRESS_LOCAL;
use clscope_driver::Limits;
use clscope_trace::capture::{Argument, Choice, Form, options};

/// The most combinations of options.
const MAX_BUILDS: usize = 4096;
/// Of more group sizes than this, the least promising are left out.
const MAX_SIZES: usize = 256;
/// A size that most devices run well.
const USUAL_ITEMS: f64 = 128.0;
/// Drivers count a few bytes of local memory for a kernel that uses none.
const NO_LOCAL_BYTES: u64 = 16;

/// A group size, and a position on each axis of options.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Point {
    size: usize,
    build: usize,
}

pub struct Space {
    /// The original, and then the most promising first.
    sizes: Vec<Option<Vec<u64>>>,
    options: String,
    /// The options that stand in for each other. The first of each is none.
    axes: Vec<Vec<String>>,
    untried: Vec<Point>,
    cap: Option<Cap>,
}

/// The original's group size, for which its local memory may be sized. A larger group would run
/// off the end of that, which the output need not show.
struct Cap {
    size: Vec<u64>,
    /// What the kernel declares, where a macro may raise it. An argument's size never changes.
    local_bytes: Option<u64>,
}

impl Cap {
    fn of(capture: &Capture, limits: &Limits, plan: &Choices) -> Option<Self> {
        let is_local = |(index, argument): (usize, &Argument)| {
            let declared = limits.parameters.as_ref().and_then(|all| all.get(index));
            matches!(argument, Argument::Local { .. })
                && declared.is_none_or(|it| it.address == CL_KERNEL_ARG_ADDRESS_LOCAL)
        };
        let takes_local = capture.launch.arguments.iter().enumerate().any(is_local);
        let uses_local = takes_local || limits.local_bytes > NO_LOCAL_BYTES;
        let is_ours_to_choose = plan.sizes.is_empty() && limits.required_size.is_none();
        Some(Self {
            size: capture.launch.local.clone().filter(|_| uses_local && is_ours_to_choose)?,
            local_bytes: (!takes_local && !plan.defines.is_empty()).then_some(limits.local_bytes),
        })
    }

    /// Whether a build with this much local memory may have groups of `size`.
    fn allows(&self, size: Option<&[u64]>, local_bytes: u64) -> bool {
        size.is_some_and(|size| size.iter().zip(&self.size).all(|(side, most)| side <= most))
            || self.local_bytes.is_some_and(|original| local_bytes > original)
    }
}

/// Every size that divides `global` within the limits.
fn divisors(global: &[u64], limits: &Limits) -> Vec<Vec<u64>> {
    let extend = |sizes: Vec<Vec<u64>>, (&global, &most): (&u64, &u64)| {
        let longer = |size: Vec<u64>| {
            let room = limits.max_group_size / size.iter().product::<u64>();
            let sides =
                (1..=most.min(room).min(global)).filter(move |&side| global.is_multiple_of(side));
            sides.map(move |side| [&size[..], &[side]].concat())
        };
        sizes.into_iter().flat_map(longer).collect()
    };
    global.iter().zip(&limits.max_item_sizes).fold(vec![vec![]], extend)
}

fn log(number: u64) -> f64 {
    (number.max(1) as f64).log2()
}

/// Lower is more likely to be fast: a usual number of items, whole warps, and long rows.
fn prejudice(size: &[u64], multiple: u64) -> f64 {
    let items: u64 = size.iter().product();
    let ragged = if items.is_multiple_of(multiple.max(1)) { 0.0 } else { 2.0 };
    (log(items) - USUAL_ITEMS.log2()).abs() + ragged + (log(32) - log(size[0])).max(0.0)
}

impl Space {
    pub fn new(capture: &Capture, limits: &Limits, plan: &Choices) -> Result<Self, Error> {
        let axes = Self::axes(capture, plan)?;
        let (launch, original) = (&capture.launch, capture.launch.local.as_ref());
        let cap = Cap::of(capture, limits, plan);
        let mut sizes: Vec<_> = plan.sizes.iter().map(|size| size.local(capture, limits)).collect();
        if sizes.is_empty() && limits.required_size.is_none() {
            let mut all = divisors(&launch.global, limits);
            let prejudice = |size: &[u64]| prejudice(size, limits.group_multiple);
            all.sort_by(|one, other| prejudice(one).total_cmp(&prejudice(other)));
            // Each build is judged again once its local memory is known.
            let may_fit = |size: &Option<Vec<u64>>| {
                cap.as_ref().is_none_or(|cap| cap.allows(size.as_deref(), u64::MAX))
            };
            let own = all.into_iter().map(Some).filter(may_fit).take(MAX_SIZES);
            sizes.extend([None].into_iter().filter(may_fit).chain(own));
        }
        sizes.retain(|size| size.as_ref() != original);
        sizes.insert(0, original.cloned());
        let builds = axes.iter().map(Vec::len).product();
        let points =
            (0..builds).flat_map(|build| (0..sizes.len()).map(move |size| Point { size, build }));
        let (untried, options) = (points.skip(1).collect(), capture.options().into());
        Ok(Self { sizes, options, axes, untried, cap })
    }

    fn axes(capture: &Capture, plan: &Choices) -> Result<Vec<Vec<String>>, Error> {
        let refuse = |message: String| Err(Error::Refused(message));
        let defines = plan.defines.iter().map(|(name, values)| {
            let is_new = |&value: &&String| {
                let mut given = options::split(capture.options()).filter_map(|it| it.definition());
                !given.any(|given| given == (name, value))
            };
            values
                .iter()
                .filter(is_new)
                .map(|value| format!("-D{name}={value}"))
                .collect::<Vec<_>>()
        });
        let alternatives = defines.chain(plan.options.iter().map(|option| vec![option.clone()]));
        let axes: Vec<_> = alternatives.map(|some| [vec![String::new()], some].concat()).collect();
        let builds = axes.iter().fold(1usize, |product, axis| product.saturating_mul(axis.len()));
        if builds > MAX_BUILDS {
            return refuse(format!("the options make over {MAX_BUILDS} combinations; list fewer"));
        }
        if !axes.is_empty() && capture.unit().form == Form::Binary {
            return refuse(
                "the program was built from a binary, which options do not change; capture it again \
                 with the program's own cache of binaries cleared"
                    .into(),
            );
        }
        let source = capture.source()?.unwrap_or_default();
        let is_unused =
            |name: &&String| !source.contains(&**name) && !capture.options().contains(&**name);
        match plan.defines.iter().map(|(name, _)| name).find(is_unused) {
            Some(name) => {
                refuse(format!("the source does not use {name}, so --define cannot change it"))
            }
            None => Ok(axes),
        }
    }

    pub const ORIGINAL: Point = Point { size: 0, build: 0 };

    /// What is left out for the sake of local memory.
    pub fn caveat(&self) -> Option<String> {
        let or = if self.cap.as_ref()?.local_bytes.is_some() {
            ", or a macro gives it more"
        } else {
            ""
        };
        Some(format!(
            "The kernel uses local memory, so larger work-groups are tried only if --local lists them{or}"
        ))
    }

    /// Whether the groups of `point` are safe in its build, which has `limits`.
    pub fn fits(&self, point: Point, limits: &Limits) -> bool {
        let size = self.sizes[point.size].as_deref();
        self.cap.as_ref().is_none_or(|cap| cap.allows(size, limits.local_bytes))
    }

    pub fn untried(&self) -> usize {
        self.untried.len()
    }

    fn positions(&self, mut build: usize) -> impl Iterator<Item = usize> {
        self.axes.iter().map(move |axis| {
            let position = build % axis.len();
            build /= axis.len();
            position
        })
    }

    pub fn choice(&self, point: Point) -> Choice {
        let extra =
            self.positions(point.build).zip(&self.axes).map(|(position, axis)| &*axis[position]);
        let options = options::extend(&self.options, &extra.collect::<Vec<_>>().join(" "));
        Choice { local: self.sizes[point.size].clone(), options }
    }

    fn distance(&self, one: Point, other: Point) -> f64 {
        let changed =
            self.positions(one.build).zip(self.positions(other.build)).filter(|(a, b)| a != b);
        let resized = match (&self.sizes[one.size], &self.sizes[other.size]) {
            _ if one.size == other.size => 0.0,
            (Some(one), Some(other)) => {
                one.iter().zip(other).map(|(&a, &b)| (log(a) - log(b)).abs()).sum()
            }
            _ => 1.5,
        };
        // The user has asked for the options, so they come before neighbouring sizes.
        resized + 0.9 * changed.count() as f64
    }

    /// Takes the next to try: a few sizes that are often good, and then the nearest to the best.
    pub fn next(&mut self, best: Point) -> Option<Point> {
        const OPENING_SIZES: usize = 4;
        let cost = |point: Point| match point {
            Point { build: 0, size } if size <= OPENING_SIZES => -1.0,
            _ => self.distance(point, best),
        };
        let costs = self.untried.iter().map(|&point| cost(point)).enumerate();
        let (index, _) = costs.min_by(|one, other| one.1.total_cmp(&other.1))?;
        Some(self.untried.remove(index))
    }

    /// Leaves out the other sizes of a build that fails, or that allows only one.
    pub fn close_build(&mut self, point: Point) {
        self.untried.retain(|other| other.build != point.build);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_divide_the_range_within_the_limits() {
        let limits = Limits {
            max_group_size: 6,
            max_item_sizes: vec![6, 2, 2],
            group_multiple: 1,
            required_size: None,
            local_bytes: 0,
            parameter_count: 0,
            parameters: None,
        };
        assert_eq!(
            divisors(&[6, 8], &limits),
            [[1, 1], [1, 2], [2, 1], [2, 2], [3, 1], [3, 2], [6, 1]]
        );
        assert_eq!(divisors(&[7], &limits), [[1]]);
    }
}
