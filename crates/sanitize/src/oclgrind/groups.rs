//! Runs some of a launch's work-groups, each with the ids that it had in the whole.
//!
//! The launch is a row of groups along its first dimension. A prelude redefines the functions that give
//! ids and sizes, and looks each group up in a table.

use clscope_api::work_items;
use rustc_hash::FxHashSet;
use std::fmt::Write;

/// Only the whole launch can have more groups than this.
const TABLE_LEN: u64 = 2048;

#[derive(Clone)]
pub struct Groups {
    pub local: [u64; 3],
    offset: [u64; 3],
    /// How many there are in each dimension.
    counts: [u64; 3],
    dimensions: usize,
    /// Their linear ids, in the order in which they are worth checking.
    table: Vec<u64>,
}

pub fn three(sizes: &[u64], rest: u64) -> [u64; 3] {
    [0, 1, 2].map(|at| sizes.get(at).copied().unwrap_or(rest))
}

/// The first, the last, the corners, their neighbours and the middles of the edges; then pairs from all over.
fn table(counts: [u64; 3]) -> Vec<u64> {
    let total = work_items(&counts);
    let among = |choose: fn(u64) -> Vec<u64>| {
        let [xs, ys, zs] = counts.map(choose);
        let rows = zs
            .into_iter()
            .flat_map(move |z| ys.clone().into_iter().map(move |y| z * counts[1] + y));
        rows.flat_map(move |row| xs.clone().into_iter().map(move |x| row * counts[0] + x))
    };
    let corners = among(|count| vec![0, count - 1]);
    let edges =
        among(|count| vec![0, 1.min(count - 1), count / 2, count.saturating_sub(2), count - 1]);
    // Steps of the golden ratio spread evenly, however many are taken.
    let spread = (1..TABLE_LEN).map(|step| {
        ((u128::from(step.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * u128::from(total)) >> 64) as u64
    });
    let pairs = spread.flat_map(|id| [id, (id + 1) % total]);
    let (all, mut seen) = (
        [0, total - 1].into_iter().chain(corners).chain(edges).chain(pairs).chain(0..total),
        FxHashSet::default(),
    );
    all.filter(|&id| seen.insert(id)).take(TABLE_LEN as usize).collect()
}

impl Groups {
    /// `None` unless the groups are all of one size.
    pub fn of(offset: Option<&[u64]>, global: &[u64], local: &[u64]) -> Option<Self> {
        let (dimensions, global, local) = (global.len(), three(global, 1), three(local, 1));
        let divides = (0..3)
            .all(|at| local[at] != 0 && global[at] != 0 && global[at].is_multiple_of(local[at]));
        let counts = (divides && work_items(&global) < 1 << 60)
            .then(|| [0, 1, 2].map(|at| global[at] / local[at]))?;
        Some(Self {
            local,
            offset: three(offset.unwrap_or_default(), 0),
            counts,
            dimensions,
            table: table(counts),
        })
    }

    pub fn total(&self) -> u64 {
        work_items(&self.counts)
    }

    /// The most groups that can be run, up to `wanted`.
    pub fn at_most(&self, wanted: u64) -> u64 {
        if wanted >= self.total() { self.total() } else { wanted.min(TABLE_LEN) }
    }

    /// The global size that runs `count` groups.
    pub fn global(&self, count: u64) -> Vec<u64> {
        [self.local[0] * count, self.local[1], self.local[2]][..self.dimensions].into()
    }

    /// The id in the whole launch of the group at `position` in a run of `count`.
    pub fn id(&self, position: u64, count: u64) -> Option<[u64; 3]> {
        let id =
            if count == self.total() { position } else { *self.table.get(position as usize)? };
        Some([
            id % self.counts[0],
            id / self.counts[0] % self.counts[1],
            id / self.counts[0] / self.counts[1],
        ])
    }

    pub fn prelude(&self) -> String {
        let (mut text, [x, y, _], total) = (String::new(), self.counts, self.total());
        let table = Vec::from_iter(self.table.iter().map(u64::to_string)).join(",");
        let _ = writeln!(
            text,
            "static constant ulong clscope_table[] = {{{table}}};\n\
             static size_t clscope_group_id(uint clscope_d) {{\n\
               ulong clscope_id = get_num_groups(0) == {total}ul ? get_group_id(0) : clscope_table[get_group_id(0)];\n\
               return clscope_d == 0 ? clscope_id % {x}ul : clscope_d == 1 ? clscope_id / {x}ul % {y}ul : clscope_d == 2 ? clscope_id / {x}ul / {y}ul : 0;\n\
             }}"
        );
        let global = [0, 1, 2].map(|at| self.counts[at] * self.local[at]);
        for (name, [x, y, z], rest) in [
            ("num_groups", self.counts, 1),
            ("global_size", global, 1),
            ("global_offset", self.offset, 0),
        ] {
            let _ = writeln!(
                text,
                "static size_t clscope_{name}(uint clscope_d) {{ return clscope_d == 0 ? {x}ul : clscope_d == 1 ? {y}ul : clscope_d == 2 ? {z}ul : {rest}; }}"
            );
        }
        text += "static size_t clscope_global_id(uint clscope_d) {\n\
                   return clscope_global_offset(clscope_d) + clscope_group_id(clscope_d) * get_local_size(clscope_d) + get_local_id(clscope_d);\n\
                 }\n\
                 #define clscope_from_start(d) (clscope_global_id(d) - clscope_global_offset(d))\n\
                 #define get_global_linear_id() ((clscope_from_start(2) * clscope_global_size(1) + clscope_from_start(1)) * clscope_global_size(0) + clscope_from_start(0))\n";
        for name in ["group_id", "num_groups", "global_size", "global_offset", "global_id"] {
            let _ = writeln!(text, "#define get_{name} clscope_{name}");
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_corners_come_first_and_no_group_comes_twice(counts in [1..200u64, 1..40u64, 1..4u64]) {
            let groups = Groups::of(None, &counts, &[1, 1, 1]).unwrap();
            let (total, table) = (groups.total(), &groups.table);
            prop_assert_eq!(FxHashSet::from_iter(table).len() as u64, total.min(TABLE_LEN));
            prop_assert!(table.iter().all(|&id| id < total) && table[0] == 0 && table[1.min(table.len() - 1)] == total - 1);
            let first = Vec::from_iter((0..8).filter_map(|at| groups.id(at, 0)));
            prop_assert!(first.contains(&[counts[0] - 1, 0, counts[2] - 1]));
        }
    }
}
