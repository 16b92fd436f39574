//! Each function's latest decoded arguments. A loop often makes the very same call again.

use clscope_model::Argument;
use clscope_model::argument::Decoder;
use clscope_model::call::Known;
use clscope_trace::read::Value;

#[derive(Default)]
struct Latest<'a> {
    /// All that the decoding depended on.
    key: Vec<u64>,
    arguments: Vec<(&'a str, Argument)>,
    id: u64,
}

#[derive(Default)]
pub struct RecentArguments<'a> {
    by_function: Vec<Latest<'a>>,
    key: Vec<u64>,
}

impl<'a> RecentArguments<'a> {
    /// The arguments of the call with this `number`, and the number of the call they were decoded for.
    pub fn of(
        &mut self,
        functions: &'a [Known],
        decoder: &Decoder,
        number: u64,
    ) -> (&[(&'a str, Argument)], u64) {
        let Decoder { call, model } = *decoder;
        let (key, params) = (&mut self.key, &functions[call.raw.function()].signature.params);
        key.clear();
        // A call that was in progress during a change may mean an object's previous generation.
        let moment = if call.raw.start_ns() < model.changed_ns { number } else { 0 };
        key.extend([
            model.changes,
            moment,
            call.status().map_or(u64::MAX, |it| it.0 as u32 as u64),
        ]);
        for position in 0..params.len() {
            match call.raw.value(position) {
                Value::Null => key.push(0),
                Value::Unknown => key.push(1),
                Value::Word(word) => key.extend([2, word]),
                Value::Words(words) => {
                    key.extend([3, words.len() as u64]);
                    key.extend(words);
                }
                Value::Bytes(bytes) => {
                    key.extend([4, bytes.len() as u64]);
                    key.extend(bytes.chunks(8).filter_map(clscope_model::call::number));
                }
            }
        }
        self.by_function.resize_with(functions.len(), Latest::default);
        let latest = &mut self.by_function[call.raw.function()];
        if latest.key != *key {
            std::mem::swap(&mut latest.key, key);
            latest.arguments.clear();
            latest
                .arguments
                .extend(params.iter().map(|param| param.0.as_str()).zip(decoder.arguments()));
            latest.id = number;
        }
        (&latest.arguments, latest.id)
    }
}
