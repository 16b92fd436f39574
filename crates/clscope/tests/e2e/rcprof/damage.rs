//! No file of RCP's makes its reader panic, whatever stands in its fields.

use clscope_report::rcp::atp::read::Digest;
use clscope_report::rcp::occupancy::Entry;
use clscope_report::rcp::{display, summary};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const ATP: &str = "TraceFileVersion=3.2\n=====ocl API Trace Output=====\n7\n2\n\
    NULL = clCreateBuffer ( 0x1;0;[CL_INVALID_VALUE] )\nCL_SUCCESS = clEnqueueTask ( 0x2 )\n\
    =====ocl Timestamp Output=====\n7\n2\n13 clCreateBuffer 1 2\n\
    67 clEnqueueTask 3 4 4593 CL_COMMAND_TASK 3 4 5 9 0 0x2 0 0x1 Fiji 0x3 blur {1} {1}\n";
const PARAMETERS: &str = "KernelName= blur\nDeviceName= Fiji\nUsedVGPRs= 42\nUsedSGPRs= 68\n\
    UsedLDS= 7040\nWavefrontSize= 64\nWorkGroupSize= 256\nMaxWorkGroupSize= 256\nOccupancy= 50\n";
const WORDS: [&str; 9] =
    ["", "0", "1", "-1", "16777215", "4294967295", "18446744073709551615", "NaN", "=====é("];

fn damaged(text: &str, edits: &[(Index, &str)]) -> String {
    let mut words: Vec<_> = text.split_inclusive([' ', '\n']).map(String::from).collect();
    for (index, word) in edits {
        let old = index.get_mut(&mut words);
        *old = format!("{word}{}", &old[old.len() - 1..]);
    }
    words.concat()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_file_gives_a_page_or_an_error(
        edits in prop::collection::vec((any::<Index>(), select(&WORDS[..])), 0..3),
    ) {
        let digest = Digest::read(damaged(ATP, &edits).as_bytes());
        let entry = Entry::parse(&damaged(PARAMETERS, &edits), None);
        let pages = [digest.ok().map(|it| summary::page(&it)), entry.ok().map(|it| display::page(&it))];
        for page in pages {
            prop_assert!(!edits.is_empty() || page.is_some_and(|page| page.contains("blur")));
        }
    }
}
