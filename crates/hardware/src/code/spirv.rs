//! SPIR-V, in the byte order of the machines that clscope runs on.

use std::collections::BTreeMap;

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const NAME: u16 = 5;
const ENTRY_POINT: u16 = 15;
const FUNCTION: u16 = 54;
const PARAMETER: u16 = 55;

fn text(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).into_owned()
}

/// The names of the arguments of each kernel that has all of them. Drivers give them only under
/// `-cl-kernel-arg-info`.
pub fn argument_names(bytes: &[u8]) -> BTreeMap<String, Vec<String>> {
    let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let mut rest = words.get(HEADER_WORDS..).filter(|_| words[0] == MAGIC).unwrap_or_default();
    let (mut names, mut kernels, mut functions) = (BTreeMap::new(), Vec::new(), BTreeMap::new());
    let mut function = 0;
    while let Some(([head, operands @ ..], after)) =
        rest.first().and_then(|head| rest.split_at_checked((head >> 16) as usize))
    {
        match (*head as u16, operands) {
            (NAME, [id, name @ ..]) => _ = names.insert(*id, text(name)),
            (ENTRY_POINT, [_, id, name @ ..]) => kernels.push((text(name), *id)),
            (FUNCTION, [_, id, ..]) => {
                function = *id;
                functions.insert(function, Vec::new());
            }
            (PARAMETER, [_, id]) => functions.entry(function).or_default().push(*id),
            _ => {}
        }
        rest = after;
    }
    // Each is taken, so that a module whose ids repeat cannot multiply its size.
    let named = kernels.into_iter().filter_map(|(kernel, id)| {
        let parameters = functions.remove(&id)?.into_iter().map(|id| names.remove(&id));
        Some((kernel, parameters.collect::<Option<_>>()?))
    });
    named.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    fn module(body: impl IntoIterator<Item = u32>) -> Vec<u8> {
        [MAGIC, 0x1_0000, 0, 9, 0].into_iter().chain(body).flat_map(u32::to_le_bytes).collect()
    }

    #[test]
    fn a_kernel_has_names_only_if_every_argument_has_one() {
        let entry = [4 << 16 | 15, 6, 1, u32::from(b'k'), 3 << 16 | 5, 2, u32::from(b'x')];
        let function = [5 << 16 | 54, 7, 1, 0, 8, 3 << 16 | 55, 7, 2];
        let whole = || entry.into_iter().chain(function);
        assert_eq!(argument_names(&module(whole()))["k"], ["x"]);
        assert!(argument_names(&module(whole().chain([3 << 16 | 55, 7, 3]))).is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn any_instructions_are_read_to_an_end(
            heads in prop::collection::vec((0..5u32, prop::sample::select(vec![0, 5, 15, 54, 55])), 0..60),
        ) {
            let kernels = argument_names(&module(heads.iter().map(|(len, code)| len << 16 | code)));
            prop_assert!(kernels.len() <= heads.iter().filter(|head| head.1 == 15).count());
        }
    }
}
