//! `--hash-transfers`.

use crate::support::{Case, program};
use serde_json::Value;
use std::ops::Range;

fn bytes(range: Range<usize>) -> Vec<u8> {
    range.map(|index| (index * 7 + index / 251) as u8).collect()
}

fn hash(bytes: &[u8]) -> Value {
    format!("{:016x}", xxhash_rust::xxh3::xxh3_64(bytes)).into()
}

fn rows(starts: &[usize], len: usize) -> Value {
    hash(&starts.iter().flat_map(|&start| bytes(start..start + len)).collect::<Vec<_>>())
}

fn hashes(options: &[&str], scene: &str, functions: &str) -> Vec<Value> {
    let case = Case::on_pocl();
    let calls = case.record(options, program("hashes"), &[scene]).calls(&["-f", functions]);
    calls.iter().map(|call| call["hash"].clone()).collect()
}

#[test]
fn each_kind_of_write_has_the_hash_of_just_its_bytes() {
    const FUNCTIONS: &str = "clCreateBuffer,clEnqueue*";
    let expected = [
        hash(&[0; 4096]),
        rows(&[0], 300_001),
        Value::Null,
        rows(&[0], 300_001),
        rows(&[3], 50),
        rows(&[98, 114, 130, 178, 194, 210], 8),
        rows(&[0, 32, 64], 20),
        rows(&[0], 64),
        Value::Null,
        Value::Null,
    ];
    assert_eq!(hashes(&["--hash-transfers"], "shapes", FUNCTIONS), expected);
    assert_eq!(hashes(&[], "shapes", FUNCTIONS), [const { Value::Null }; 10]);
}

#[test]
fn bytes_that_a_read_has_yet_to_fetch_have_no_hash() {
    let expected = [Value::Null, rows(&[64], 64), hash(&[0; 64])];
    assert_eq!(hashes(&["--hash-transfers"], "relay", "clEnqueueWriteBuffer"), expected);
}
