//! An OpenCL range as CUDA launches.

use crate::ptx::Refusal;
use serde::{Deserialize, Serialize};

/// The most work-groups that one launch can have in each dimension. NVIDIA's OpenCL splits a larger
/// range, and so do we.
const MAX_GROUPS: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const MAX_PARTS: u64 = 64;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Grid {
    offset: [u32; 3],
    groups: [u32; 3],
    pub local: [u32; 3],
    dimensions: u32,
}

/// One launch.
#[derive(Debug, PartialEq, Eq)]
pub struct Part {
    pub groups: [u32; 3],
    /// The values of `%envreg0` to `9`: the first work-group's id and the first work-item's, the
    /// number of work-groups in the whole range, and the number of dimensions.
    pub environment: [u32; 10],
}

impl Grid {
    /// All have one length, from 1 to 3.
    pub fn new(offset: Option<&[u64]>, global: &[u64], local: &[u64]) -> Result<Self, Refusal> {
        let dimensions = global.len() as u32;
        let mut grid = Self { offset: [0; 3], groups: [1; 3], local: [1; 3], dimensions };
        let too_large = || Refusal("its range is too large for CUDA".into());
        for (axis, (&global, &local)) in global.iter().zip(local).enumerate().take(3) {
            if global == 0 || local == 0 || global % local != 0 {
                return Err(Refusal("its range is not a whole number of work-groups".into()));
            }
            grid.groups[axis] = (global / local).try_into().map_err(|_| too_large())?;
            grid.local[axis] = local.try_into().map_err(|_| too_large())?;
            // The driver keeps only the low bits too.
            grid.offset[axis] = offset.and_then(|it| it.get(axis)).map_or(0, |&it| it as u32);
        }
        let parts = (0..3).map(|axis| u64::from(grid.groups[axis].div_ceil(MAX_GROUPS[axis])));
        if parts.product::<u64>() > MAX_PARTS { Err(too_large()) } else { Ok(grid) }
    }

    fn part(&self, first: [u32; 3]) -> Part {
        let mut part = Part { groups: [0; 3], environment: [self.dimensions; 10] };
        for axis in 0..3 {
            part.groups[axis] = (self.groups[axis] - first[axis]).min(MAX_GROUPS[axis]);
            part.environment[axis] = first[axis];
            part.environment[3 + axis] =
                self.offset[axis].wrapping_add(first[axis].wrapping_mul(self.local[axis]));
            part.environment[6 + axis] = self.groups[axis];
        }
        part
    }

    pub fn parts(&self) -> Vec<Part> {
        let firsts = |axis: usize| (0..self.groups[axis]).step_by(MAX_GROUPS[axis] as usize);
        let rows = firsts(2).flat_map(|z| firsts(1).map(move |y| (y, z)));
        rows.flat_map(|(y, z)| firsts(0).map(move |x| self.part([x, y, z]))).collect()
    }

    pub(super) fn first_environment(&self) -> [u32; 10] {
        self.part([0; 3]).environment
    }

    pub(super) fn is_same_in_all_parts(&self, register: usize) -> bool {
        register >= 6 || self.groups[register % 3] <= MAX_GROUPS[register % 3]
    }
}
