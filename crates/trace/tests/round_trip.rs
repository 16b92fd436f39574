//! Whatever is written is read back, through the pool, the log and fragments.

use clscope_api::{FUNCTIONS, Role};
use clscope_trace::read::{Record, Trace, Value};
use clscope_trace::write::{CallResult, Field, Lane, Options, Recorder};
use clscope_trace::{ProcessInfo, Timing, Wire};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Debug)]
struct Written {
    lane: usize,
    function: usize,
    status: i32,
    args: [u64; 16],
    data: Vec<u8>,
}

fn call() -> impl Strategy<Value = Written> {
    let word = prop_oneof![0..4u64, any::<u64>(), Just(u64::MAX)];
    let len =
        prop_oneof![20 => Just(4), 20 => Just(8), 20 => 0..100usize, 1 => 10_000..40_000usize];
    let function = prop_oneof![0..FUNCTIONS.len(), 36..40usize];
    (0..3usize, function, prop_oneof![Just(0), any::<i32>()], prop::array::uniform16(word), len)
        .prop_map(|(lane, function, status, args, len)| {
            let data = (0..len).map(|index| (args[index % 16] >> (index % 57)) as u8).collect();
            Written { lane, function, status, args, data }
        })
}

fn expected(call: &Written, position: usize, role: Role) -> String {
    let width =
        if let Role::In(scalar, _) | Role::Out(scalar, _) = role { scalar.width() } else { 8 };
    let element = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
    let words: Vec<_> = call.data.chunks_exact(width).map(element).collect();
    let value = match (Wire::of(role), call.args[position]) {
        (Wire::Word, word) => Value::Word(role.by_value().unwrap().defined_bits(word)),
        (Wire::Omitted, _) | (_, 1) => Value::Unknown,
        (_, 0) => Value::Null,
        (Wire::Bytes, _) => Value::Bytes(&call.data),
        (Wire::Words, _) => Value::Words(&words),
    };
    format!("{value:?}")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn calls_come_back_as_they_were_written(calls in prop::collection::vec(call(), 1..1500)) {
        let folder = tempfile::tempdir().unwrap();
        let process = ProcessInfo { host: "host".into(), pid: 7, command: vec!["a b".into()], ..ProcessInfo::default() };
        let recorder = Recorder::start(Options { folder: folder.path().into(), max_size: None, process: process.clone() }).unwrap();
        let mut lanes: Vec<_> = (0..3).map(|_| Lane::for_calls(recorder)).collect();
        for call in &calls {
            let (lane, function) = (&mut lanes[call.lane], &FUNCTIONS[call.function]);
            let fields = call.args.map(|word| *[Field::Null, Field::Unknown].get(word as usize).unwrap_or(&Field::Data(&call.data)));
            lane.now();
            prop_assert!(lane.enter(function, &call.args));
            lane.now();
            let outcome = CallResult { status: call.status, result: 0, timing: Timing::Off };
            prop_assert!(lane.exit(function, outcome, &fields));
        }

        let trace = Trace::open(folder.path()).unwrap();
        let read = trace.process(&trace.logs()[0]).unwrap();
        prop_assert_eq!(&read.info, &process);
        let mut remaining = [0, 1, 2].map(|lane| calls.iter().filter(move |call| call.lane == lane));
        let damage = read.records().visit_all(|_, record| {
            if let Record::Exit(found) = record {
                let call = remaining[found.lane as usize - 1].next().unwrap();
                assert_eq!((found.function(), found.status()), (call.function, call.status));
                for (position, param) in FUNCTIONS[call.function].params.iter().enumerate() {
                    assert_eq!(format!("{:?}", found.value(position)), expected(call, position, param.role));
                }
            }
        });
        prop_assert!(damage.is_none() && remaining.iter_mut().all(|calls| calls.next().is_none()));

        // A cursor that is saved and made anew after every few records gives the same records.
        let describe = |time: u64, record: Record| match record {
            Record::Exit(call) => {
                let values = (0..FUNCTIONS[call.function()].params.len()).map(|at| call.value(at));
                format!("{time} {} {:?}", call.function(), values.collect::<Vec<_>>())
            },
            _ => time.to_string(),
        };
        let (mut whole, mut in_parts) = (Vec::new(), Vec::new());
        read.records().visit_all(|time, record| whole.push(describe(time, record)));
        let mut cursor = read.records();
        while !cursor.is_at_end() {
            cursor.visit(u64::MAX, |time, record| {
                in_parts.push(describe(time, record));
                in_parts.len() % 97 != 0
            });
            let saved = borsh::to_vec(&cursor.position()).unwrap();
            cursor = read.records().seek(borsh::from_slice(&saved).unwrap()).unwrap();
        }
        prop_assert_eq!(in_parts, whole);
    }
}
