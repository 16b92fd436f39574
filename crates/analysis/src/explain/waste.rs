//! What each line wastes, from its exact counts.

use super::blame::{Cause, Charges};
use super::literals::has_stray_literal;
use super::problems::{Kind, Waste};
use super::profile::{Counts, Measured, Profile};
use super::source::Source;
use super::verdict::{NEAR_PEAK, Peak};
use clscope_hardware::listing::cpu;
use clscope_hardware::listing::sass::{Class, Decoded};
use clscope_model::units::{count, percent};
use clscope_trace::samples::name;

/// An array that only starts off a sector's border takes 1.25 times the sectors.
const LEAST_FACTOR: f64 = 1.5;
const SECTOR_BYTES: f64 = 32.0;
const ARITHMETIC: [&str; 6] = [
    name::ISSUE_USE,
    name::FMA_USE,
    name::MULTIPLY_USE,
    name::ALU_USE,
    name::FP64_USE,
    name::SFU_USE,
];

/// The part of an instruction that belongs to a line.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub measured: &'a Measured,
    /// In shares of the kernel's time.
    pub charges: &'a Charges,
    pub part: f64,
}

impl Part<'_> {
    fn decoded(&self) -> Decoded<'_> {
        Decoded::of(&self.measured.instruction)
    }

    fn has_run(&self) -> bool {
        self.measured.counts.is_some_and(|counts| counts.instructions > 0)
    }
}

pub fn counts<'a>(parts: impl IntoIterator<Item = &'a Part<'a>>) -> Counts {
    let mut sum = Counts::default();
    parts.into_iter().for_each(|it| sum.add(&it.measured.counts.unwrap_or_default(), it.part));
    sum
}

fn time<'a>(
    parts: impl IntoIterator<Item = &'a Part<'a>>,
    is_wanted: impl Fn(Cause) -> bool,
) -> f64 {
    let own = |it: &Part| {
        it.charges
            .iter()
            .filter(|(cause, _)| is_wanted(**cause))
            .map(|(_, share)| share)
            .sum::<f64>()
    };
    parts.into_iter().map(|it| own(it) * it.part).sum()
}

fn sectors(counts: Counts) -> (u64, u64) {
    (counts.sectors, counts.ideal_sectors)
}

fn ratio(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// What is true of the whole kernel.
pub struct Judge<'a> {
    profile: &'a Profile,
    source: &'a Source<'a>,
    peaks: &'a [Peak],
    totals: Counts,
    /// The work-items of a warp that has not diverged.
    full_lanes: f64,
    /// It loads or stores `double`s, and so means to compute with them.
    has_double_data: bool,
    changes_precision: bool,
    double_instructions: u64,
    /// Those of all accesses that are not coalesced.
    scattered_sectors: u64,
}

impl<'a> Judge<'a> {
    pub fn new(
        profile: &'a Profile,
        source: &'a Source<'a>,
        peaks: &'a [Peak],
        all: &[Part],
    ) -> Self {
        let entry = profile.code.first().and_then(|it| it.counts).unwrap_or_default();
        let moves_double = |it: &Part| {
            let opcode = source.ptx.get(&it.measured.instruction.line?)?.opcode;
            let is_data = ["ld.global", "st.global"].iter().any(|it| opcode.starts_with(it));
            // The math library's tables have no lines of their own.
            source.of_instruction(it.measured).map(|_| is_data && opcode.ends_with(".f64"))
        };
        Self {
            profile,
            source,
            peaks,
            totals: counts(all),
            scattered_sectors: Self::excess(all, Class::Global, sectors).map_or(0, |it| it.1.0),
            full_lanes: ratio(entry.active_lanes, entry.instructions),
            has_double_data: all.iter().any(|it| it.has_run() && moves_double(it) == Some(true)),
            changes_precision: all
                .iter()
                .any(|it| it.has_run() && it.decoded().changes_precision()),
            double_instructions: counts(all.iter().filter(|it| it.decoded().is_double_precision()))
                .instructions,
        }
    }

    pub fn on_gpu(&self, line: &[Part], text: &str) -> Vec<Waste> {
        let wastes = [
            self.uncoalesced(line),
            self.bank_conflict(line),
            self.divergence(line),
            self.double_precision(line, text),
            self.private_memory(line),
            self.contended_atomic(line),
            self.barrier_wait(line),
        ];
        wastes.into_iter().flatten().collect()
    }

    /// A CPU has no counts, so only what its code shows can be told.
    pub fn on_cpu(&self, line: &[Part], text: &str) -> Vec<Waste> {
        let converts = line.iter().any(|it| cpu::changes_precision(&it.measured.instruction));
        let waste = (converts && has_stray_literal(text)).then(|| Waste {
            kind: Kind::DoublePrecision,
            counts: None,
            message: "It converts between float and double, and has a literal of type double"
                .into(),
            fix: FLOAT_LITERALS,
            share: time(line, |_| true),
            relief: Vec::new(),
        });
        waste.into_iter().collect()
    }

    fn l1_cycles(&self) -> f64 {
        let Counts { sectors, private_sectors, wavefronts, .. } = self.totals;
        ((sectors as f64 + private_sectors as f64) / 4.0 + wavefronts as f64).max(1.0)
    }

    /// The part of L1's work that this many of its cycles are.
    fn of_l1(&self, cycles: f64) -> (&'static str, f64) {
        (name::L1_USE, cycles / self.l1_cycles())
    }

    /// What L2 and DRAM are spared if this many sectors go. They gain only where L1 did not already
    /// keep the waste from them.
    fn beyond_l1(&self, wasted: u64) -> [(&'static str, f64); 2] {
        let Counts { sectors, ideal_sectors, private_sectors, .. } = self.totals;
        let own =
            ratio(wasted, sectors.saturating_sub(ideal_sectors).saturating_add(private_sectors));
        let spared = |moved: Option<f64>| {
            moved.map_or(0.0, |it| own * (1.0 - ideal_sectors as f64 / it.max(1.0)))
        };
        let dram = self.profile.counter(name::DRAM_BYTES).map(|bytes| bytes / SECTOR_BYTES);
        [
            (name::L2_USE, spared(self.profile.counter(name::L1_MISSES))),
            (name::DRAM_USE, spared(dram)),
        ]
    }

    /// The instructions of a class that take far more than they need, with those two counts and the
    /// time that is charged to the excess.
    fn excess<'p>(
        line: &'p [Part<'p>],
        class: Class,
        measure: fn(Counts) -> (u64, u64),
    ) -> Option<(Vec<&'p Part<'p>>, (u64, u64), f64)> {
        let own = |it: &Part| measure(it.measured.counts.unwrap_or_default());
        let is_far = |it: &&Part| {
            it.decoded().class() == class && ratio(own(it).0, own(it).1) >= LEAST_FACTOR
        };
        let far: Vec<_> = line.iter().filter(is_far).collect();
        let (actual, ideal) = measure(counts(far.iter().copied()));
        let share =
            far.iter().map(|&it| time([it], |_| true) * (1.0 - ratio(own(it).1, own(it).0))).sum();
        (actual > ideal).then_some((far, (actual, ideal), share))
    }

    fn uncoalesced(&self, line: &[Part]) -> Option<Waste> {
        let (far, (actual, ideal), share) = Self::excess(line, Class::Global, sectors)?;
        let accesses = match far.iter().filter(|it| it.decoded().is_store()).count() {
            0 => "loads",
            stores if stores == far.len() => "stores",
            _ => "loads and stores",
        };
        // At worst each of these sectors is in another cache line, and takes L1 a whole cycle.
        let cycles = self.l1_cycles() + 0.75 * self.scattered_sectors as f64;
        let of_l1 = (name::L1_USE, (actual as f64 - ideal as f64 / 4.0) / cycles);
        let relief = [of_l1].into_iter().chain(self.beyond_l1(actual - ideal));
        Some(Waste {
            kind: Kind::Uncoalesced,
            counts: Some((actual, ideal)),
            message: format!(
                "Its {accesses} touch {:.1} times the 32-byte sectors that they need: {}, where {} would do",
                ratio(actual, ideal),
                count(actual),
                count(ideal)
            ),
            fix: "Have neighbouring work-items in dimension 0 access neighbouring addresses. If each needs \
                  several neighbouring elements, access them as one vector, or go through local memory",
            share,
            relief: relief.collect(),
        })
    }

    fn bank_conflict(&self, line: &[Part]) -> Option<Waste> {
        let (_, (actual, ideal), share) =
            Self::excess(line, Class::Shared, |it| (it.wavefronts, it.ideal_wavefronts))?;
        Some(Waste {
            kind: Kind::BankConflict,
            counts: Some((actual, ideal)),
            message: format!(
                "Its accesses to local memory take {:.1} times the passes that they need: {}, where {} would do",
                ratio(actual, ideal),
                count(actual),
                count(ideal)
            ),
            fix: "Have the work-items of a warp use different 4-byte banks of the 32. For a tile, pad each \
                  row by one element",
            share,
            relief: vec![self.of_l1((actual - ideal) as f64)],
        })
    }

    fn divergence(&self, line: &[Part]) -> Option<Waste> {
        let Counts { instructions, active_lanes, .. } = counts(line);
        let lanes = ratio(active_lanes, instructions);
        let idle =
            Some(1.0 - lanes / self.full_lanes).filter(|&idle| idle >= 0.5 && instructions > 0)?;
        let spared = idle * ratio(instructions, self.totals.instructions);
        Some(Waste {
            kind: Kind::Divergence,
            counts: Some((instructions, (instructions as f64 * (1.0 - idle)) as u64)),
            message: format!(
                "On average only {lanes:.1} of a warp's {:.0} work-items run it together",
                self.full_lanes
            ),
            fix: "Have neighbouring work-items take the same branch and loop equally often, for example by \
                  giving this work to the first work-items of each work-group",
            share: idle
                * time(line, |cause| {
                    matches!(cause, Cause::Instructions | Cause::SpecialFunctions)
                }),
            relief: ARITHMETIC.map(|unit| (unit, spared)).into(),
        })
    }

    fn double_precision(&self, line: &[Part], text: &str) -> Option<Waste> {
        let doubles: Vec<_> =
            line.iter().filter(|it| it.has_run() && it.decoded().is_double_precision()).collect();
        let converts = doubles.iter().any(|it| it.decoded().changes_precision());
        let is_literal = has_stray_literal(text);
        let is_needless =
            if self.has_double_data { converts && is_literal } else { self.changes_precision };
        let executed = Some(counts(doubles.iter().copied()).instructions)
            .filter(|&it| it > 0 && is_needless)?;
        // A math function in double precision has many integer instructions too.
        let spared = ratio(counts(line).instructions, self.totals.instructions);
        let of_doubles = ratio(executed, self.double_instructions);
        let relief = |unit| {
            (
                unit,
                if [name::FP64_USE, name::SFU_USE].contains(&unit) { of_doubles } else { spared },
            )
        };
        Some(Waste {
            kind: Kind::DoublePrecision,
            counts: Some((executed, 0)),
            message: format!(
                "It executes {} double-precision instructions on data that is float",
                count(executed)
            ),
            fix: if is_literal {
                FLOAT_LITERALS
            } else {
                "Use float, and float literals, if their precision is enough"
            },
            share: time(line, |cause| {
                matches!(
                    cause,
                    Cause::Instructions | Cause::SpecialFunctions | Cause::InstructionFetch
                )
            }),
            relief: ARITHMETIC.map(relief).into(),
        })
    }

    /// An access that the PTX has is to an array. The assembler adds the others.
    fn private_memory(&self, line: &[Part]) -> Option<Waste> {
        let accesses: Vec<_> = line
            .iter()
            .filter(|it| it.has_run() && it.decoded().class() == Class::Private)
            .collect();
        let is_in_ptx = |it: &&Part| {
            let statement =
                it.measured.instruction.line.and_then(|line| self.source.ptx.get(&line));
            statement.is_some_and(|it| it.opcode.contains(".local"))
        };
        let Counts { instructions, private_sectors, .. } = counts(accesses.iter().copied());
        let is_array =
            counts(accesses.iter().copied().filter(is_in_ptx)).instructions > instructions / 2;
        let relief = [
            self.of_l1(private_sectors as f64 / 4.0),
            (name::ISSUE_USE, ratio(instructions, self.totals.instructions)),
        ];
        let (kind, what, fix) = match is_array {
            true => (
                Kind::PrivateArray,
                "a private array that is kept in memory",
                "Index the array only with constants, by unrolling its loops, so that it stays in registers. \
                 Otherwise make it smaller, or put it in local memory",
            ),
            false => (
                Kind::Spill,
                "values that do not fit in registers",
                "Keep fewer values alive at once: unroll less, or use smaller tiles. Raise or remove -cl-nv-maxrregcount if it is set",
            ),
        };
        (instructions > 0).then(|| Waste {
            kind,
            counts: Some((instructions, 0)),
            message: format!("It makes {} loads and stores of {what}", count(instructions)),
            fix,
            share: time(accesses, |_| true),
            relief: relief.into_iter().chain(self.beyond_l1(private_sectors)).collect(),
        })
    }

    fn contended_atomic(&self, line: &[Part]) -> Option<Waste> {
        self.global_atomic(line).or_else(|| {
            let (_, (actual, ideal), share) =
                Self::excess(line, Class::SharedAtomic, |it| (it.wavefronts, it.instructions))?;
            Some(Waste {
                kind: Kind::ContendedAtomic,
                counts: Some((actual, ideal)),
                message: format!("Each of its atomics on local memory takes {:.1} passes", ratio(actual, ideal)),
                fix: "Combine values in a private variable first, or give each warp its own copy of the counters",
                share,
                relief: vec![self.of_l1((actual - ideal) as f64)],
            })
        })
    }

    /// Atomics that are spread over many addresses keep all slices of L2 equally busy.
    fn global_atomic(&self, line: &[Part]) -> Option<Waste> {
        const LEAST_IMBALANCE: f64 = 4.0;
        let atomics: Vec<_> =
            line.iter().filter(|it| it.decoded().class() == Class::GlobalAtomic).collect();
        let own = Some(counts(atomics.iter().copied()).sectors).filter(|&sectors| sectors > 0)?;
        let all = self
            .profile
            .code
            .iter()
            .filter(|it| Decoded::of(&it.instruction).class() == Class::GlobalAtomic);
        let all = all.filter_map(|it| it.counts).map(|it| it.sectors).fold(0, u64::saturating_add);
        let imbalance = self.profile.counter(name::ATOMIC_USE)?
            / self.profile.counter(name::MEAN_ATOMIC_USE)?;
        let spared = (1.0 - imbalance.recip()) * ratio(own, all);
        (imbalance >= LEAST_IMBALANCE && imbalance.is_finite()).then(|| Waste {
            kind: Kind::ContendedAtomic,
            counts: Some((own, (own as f64 / imbalance) as u64)),
            message: format!(
                "Its {} atomic requests go to a few addresses: one slice of L2 gets {imbalance:.0} times its share",
                count(own)
            ),
            fix: "Combine the values of a work-group in local memory, and make one atomic operation for the work-group",
            share: time(atomics, |_| true),
            relief: vec![(name::ATOMIC_USE, spared), (name::L2_USE, spared), (name::L1_USE, spared)],
        })
    }

    /// While some unit is near its peak, warps that wait at a barrier cost nothing.
    fn barrier_wait(&self, line: &[Part]) -> Option<Waste> {
        const LEAST_WAIT: f64 = 0.15;
        let share = time(line, |cause| cause == Cause::Barrier);
        (share >= LEAST_WAIT && self.peaks.first()?.share < NEAR_PEAK).then(|| Waste {
            kind: Kind::BarrierWait,
            counts: None,
            message: format!("Warps spend {} of their time here, waiting for the rest of their work-group", percent(share)),
            fix: "Spread the work before the barrier evenly over the work-group's warps, or use smaller work-groups \
                  or fewer barriers",
            share,
            relief: Vec::new(),
        })
    }
}

const FLOAT_LITERALS: &str =
    "Write its literals with an f, as in 0.5f, or build with -cl-single-precision-constant";
