//! The local memory that kernels' arguments ask for.

use super::Model;
use crate::call::{Call, Given, HANDLE_BYTES, SetArgument, word};
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::Param;
use clscope_trace::read::Value;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The arguments of a launch that were given a size and no value.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    BorshSerialize,
    BorshDeserialize,
)]
pub struct LocalArguments {
    bytes: u32,
    count: u16,
    /// Those of a handle's size, which are in neither of the above.
    doubtful: u16,
}

impl LocalArguments {
    /// Their sum, given how many the kernel has if that is known. `None` if some were set unseen.
    pub fn bytes(self, declared: Option<u32>) -> Option<u64> {
        let missing = declared.map_or(0, |count| count.saturating_sub(self.count.into()));
        (missing <= self.doubtful.into())
            .then(|| u64::from(self.bytes) + u64::from(missing) * HANDLE_BYTES)
    }

    fn apply(&mut self, size: u64, sign: i16) {
        // Wrapping, so that taking away a size that was added always restores the sum.
        if size == HANDLE_BYTES {
            self.doubtful = self.doubtful.wrapping_add_signed(sign);
        } else {
            self.count = self.count.wrapping_add_signed(sign);
            self.bytes =
                self.bytes.wrapping_add((size.min(1 << 24) as u32).wrapping_mul(sign as u32));
        }
    }
}

/// By kernel handle: the sum, and each size by its argument's index.
#[derive(Default, BorshSerialize, BorshDeserialize)]
pub(super) struct LocalSizes(FxHashMap<u64, (LocalArguments, BTreeMap<usize, u64>)>);

impl LocalSizes {
    /// Only a null value matters, as an argument that is local once is local always.
    #[inline(always)]
    pub fn set(&mut self, call: &Call) {
        if call.known.signature.params.len() == 4 && matches!(call.raw.value(3), Value::Null) {
            self.set_null(call);
        }
    }

    #[inline(never)]
    fn set_null(&mut self, call: &Call) {
        if let Some(SetArgument { kernel, index, value: Given::Null { size } }) =
            call.kernel_argument()
            && !call.failed()
        {
            let (sum, sizes) = self.0.entry(kernel).or_default();
            sizes.insert(index, size).into_iter().for_each(|before| sum.apply(before, -1));
            sum.apply(size, 1);
        }
    }

    pub fn create(&mut self, kernel: u64, original: Option<u64>) {
        match original.and_then(|original| self.0.get(&original)) {
            Some(arguments) => self.0.insert(kernel, arguments.clone()),
            None => self.0.remove(&kernel),
        };
    }
}

impl Model {
    /// Those of the kernel that `call` launches.
    #[inline]
    pub fn local_arguments(&self, call: &Call) -> LocalArguments {
        let known = || Some(self.locals.0.get(&word(call.value(Param::kernel))?)?.0);
        if self.locals.0.is_empty() { None } else { known() }.unwrap_or_default()
    }
}
