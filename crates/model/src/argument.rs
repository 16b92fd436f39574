//! Decodes recorded arguments by their roles.

use crate::Status;
use crate::call::{Call, handle, number, text};
use crate::objects::{Code, KernelId, Model, Name};
use clscope_api::{
    Class, Kind, Meaning, Returns, Role, Scalar, execution_name, flag_names, meaning, properties,
    symbol_name,
};
use clscope_trace::BlobId;
use clscope_trace::read::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Null,
    /// Unreadable, not written by the driver, or of a call that has not returned.
    Unknown,
    Unsigned(u64),
    Signed(i64),
    Bool(bool),
    /// A constant's name, or several joined by `|`.
    Symbol(String),
    /// An object, and for a kernel its function's name.
    Object(Name, Option<String>),
    /// A place in shared or unified memory.
    Inside(Name, u64),
    Address(u64),
    Text(String),
    /// Bytes of a type that the API does not tell.
    Bytes(Vec<u8>),
    Code(Code),
    List(Vec<Argument>),
    Fields(Vec<(String, Argument)>),
}

impl Argument {
    /// The number that untyped bytes stand for, if they have the size of one.
    pub fn number_in(bytes: &[u8]) -> Option<u64> {
        number(bytes).filter(|_| bytes.len().is_power_of_two())
    }

    /// A kernel's argument, set at `time_ns`. It is an object if it has the bits of one's handle.
    pub fn of_bytes(model: &Model, bytes: &[u8], time_ns: u64) -> Self {
        let kinds = [Kind::Memory, Kind::Sampler, Kind::Queue].into_iter();
        let objects = kinds.filter_map(|kind| model.objects.get(kind, handle(bytes)?, time_ns));
        match objects.max_by_key(|object| object.references > 0) {
            Some(object) => Self::Object(object.name, None),
            None => Self::Bytes(bytes.into()),
        }
    }

    pub fn of_address(model: &Model, address: u64) -> Self {
        match model.memory.region(address) {
            Some((region, offset)) => Self::Inside(region.name, offset),
            None => Self::Address(address),
        }
    }
}

pub struct Decoder<'a> {
    pub call: &'a Call<'a>,
    pub model: &'a Model,
}

impl<'a> Decoder<'a> {
    /// The arguments, each with its parameter's name.
    pub fn named(&self) -> impl Iterator<Item = (&'a str, Argument)> {
        let names = self.call.known.signature.params.iter().map(|param| param.0.as_str());
        names.zip(self.arguments())
    }

    pub fn arguments(&self) -> impl Iterator<Item = Argument> {
        (0..self.call.known.signature.params.len()).map(|position| {
            let role = self.call.known.row.map(|row| row.params[position].role);
            match (role, self.call.raw.value(position)) {
                (Some(Role::StatusOut), _) => self
                    .call
                    .status()
                    .map_or(Argument::Unknown, |status| Argument::Symbol(status.to_string())),
                (_, Value::Null) => Argument::Null,
                (_, Value::Unknown) => Argument::Unknown,
                (_, Value::Word(word)) => self.scalar(
                    role.and_then(Role::by_value).unwrap_or(Scalar::U64),
                    word,
                    self.start_ns(),
                ),
                (_, Value::Words(words)) => self.words(role, words),
                (_, Value::Bytes(bytes)) => self.bytes(role, bytes),
            }
        })
    }

    /// What the call returned beside its status.
    pub fn result(&self) -> Option<Argument> {
        match (self.call.returns(), self.call.end_ns) {
            (Returns::Value(scalar), Some(end_ns)) => {
                Some(self.scalar(scalar, self.call.raw.result(), end_ns))
            }
            _ => None,
        }
    }

    fn start_ns(&self) -> u64 {
        self.call.raw.start_ns()
    }

    fn scalar(&self, scalar: Scalar, word: u64, time_ns: u64) -> Argument {
        let named = |name: Option<&str>, or| name.map_or(or, |name| Argument::Symbol(name.into()));
        match scalar {
            Scalar::Handle(_) | Scalar::Address if word == 0 => Argument::Null,
            Scalar::Handle(kind) => {
                self.object(kind, word, time_ns).unwrap_or(Argument::Address(word))
            }
            Scalar::Address => Argument::of_address(self.model, word),
            Scalar::U32 | Scalar::U64 => Argument::Unsigned(word),
            Scalar::I32 => Argument::Signed((word as i32).into()),
            Scalar::Bool => Argument::Bool(word != 0),
            Scalar::Status => Argument::Symbol(Status(word as i32).to_string()),
            Scalar::Execution => {
                named(execution_name(word as i32), Argument::Signed((word as i32).into()))
            }
            Scalar::Symbol => {
                named(u32::try_from(word).ok().and_then(symbol_name), Argument::Unsigned(word))
            }
            Scalar::Flags(bits) => match flag_names(bits, word) {
                (names, _) if names.is_empty() => Argument::Unsigned(word),
                (names, 0) => Argument::Symbol(names.join("|")),
                (names, rest) => Argument::Symbol(format!("{}|{rest:#x}", names.join("|"))),
            },
            Scalar::ImageFormat => self.fields([
                ("image_channel_order", Scalar::Symbol, word & 0xffff_ffff),
                ("image_channel_data_type", Scalar::Symbol, word >> 32),
            ]),
        }
    }

    fn object(&self, kind: Kind, handle: u64, time_ns: u64) -> Option<Argument> {
        let object = self.model.objects.get(kind, handle, time_ns)?;
        let function =
            object.listed::<KernelId>().map(|index| self.model.catalog.kernels[index].name.clone());
        Some(Argument::Object(object.name, function))
    }

    fn fields<const N: usize>(&self, fields: [(&str, Scalar, u64); N]) -> Argument {
        Argument::Fields(
            fields
                .map(|(name, scalar, word)| {
                    (name.into(), self.scalar(scalar, word, self.start_ns()))
                })
                .into(),
        )
    }

    fn list(&self, scalar: Scalar, words: &[u64], time_ns: u64) -> Argument {
        Argument::List(words.iter().map(|&word| self.scalar(scalar, word, time_ns)).collect())
    }

    fn words(&self, role: Option<Role>, words: &[u64]) -> Argument {
        let (start_ns, end_ns, event) =
            (self.start_ns(), self.call.end_ns.unwrap_or(0), Scalar::Handle(Kind::Event));
        let one = clscope_api::Len::Fixed(1);
        let mut code = BlobId::all_in(words).map(|id| Argument::Code(id.into()));
        match (role, words) {
            (Some(Role::In(scalar, len)), &[word]) if len == one => {
                self.scalar(scalar, word, start_ns)
            }
            (Some(Role::Out(scalar, len)), &[word]) if len == one => {
                self.scalar(scalar, word, end_ns)
            }
            (Some(Role::In(scalar, _)), _) => self.list(scalar, words, start_ns),
            (Some(Role::Out(scalar, _)), _) => self.list(scalar, words, end_ns),
            (Some(Role::WaitList(_)), _) => self.list(event, words, start_ns),
            (Some(Role::EventOut), &[word]) => self.scalar(event, word, end_ns),
            (Some(Role::Properties), _) => self.properties(words),
            (Some(Role::Source(..) | Role::Il(_)), _) => code.next().unwrap_or(Argument::Unknown),
            (Some(Role::Binaries(..)), _) => Argument::List(code.collect()),
            (
                Some(Role::ImageDescription),
                &[shape, width, height, depth, layers, row, slice, counts, memory],
            ) => self.fields([
                ("image_type", Scalar::Symbol, shape),
                ("image_width", Scalar::U64, width),
                ("image_height", Scalar::U64, height),
                ("image_depth", Scalar::U64, depth),
                ("image_array_size", Scalar::U64, layers),
                ("image_row_pitch", Scalar::U64, row),
                ("image_slice_pitch", Scalar::U64, slice),
                ("num_mip_levels", Scalar::U32, counts & 0xffff_ffff),
                ("num_samples", Scalar::U32, counts >> 32),
                ("mem_object", Scalar::Handle(Kind::Memory), memory),
            ]),
            _ => self.list(Scalar::U64, words, start_ns),
        }
    }

    fn properties(&self, words: &[u64]) -> Argument {
        let field = |property: clscope_api::Property| {
            let key = u32::try_from(property.key).ok();
            let value = match (key.map_or(Meaning::Unstated, meaning), property.values) {
                (Meaning::One(scalar), &[word]) => self.scalar(scalar, word, self.start_ns()),
                (Meaning::Many(scalar), values) => self.list(scalar, values, self.start_ns()),
                (_, &[word]) => Argument::Unsigned(word),
                (_, values) => self.list(Scalar::U64, values, 0),
            };
            (
                key.and_then(symbol_name)
                    .map_or_else(|| format!("{:#x}", property.key), String::from),
                value,
            )
        };
        Argument::Fields(properties(words).map(field).collect())
    }

    fn bytes(&self, role: Option<Role>, bytes: &[u8]) -> Argument {
        match (role, self.call.question()) {
            (Some(Role::Text), _) => Argument::Text(text(bytes)),
            (Some(Role::Texts(_)), _) => Argument::List(
                bytes.split(|&byte| byte == 0).map(|name| Argument::Text(text(name))).collect(),
            ),
            (Some(Role::Answer(..)), Some(name)) => self.answer(meaning(name), bytes),
            _ if self.call.known.class == Class::SetArgument => {
                Argument::of_bytes(self.model, bytes, self.start_ns())
            }
            _ => Argument::Bytes(bytes.into()),
        }
    }

    fn answer(&self, meaning: Meaning, bytes: &[u8]) -> Argument {
        let words = |width| bytes.chunks_exact(width).filter_map(number).collect::<Vec<_>>();
        let is_text = bytes.split_last().is_some_and(|(&last, rest)| {
            last == 0 && rest.iter().all(|byte| (b' '..=b'~').contains(byte))
        });
        match (meaning, Argument::number_in(bytes)) {
            (Meaning::Text, _) => Argument::Text(text(bytes)),
            (Meaning::One(scalar), Some(word)) => self.scalar(scalar, word, self.start_ns()),
            (Meaning::Many(scalar), _) => {
                self.list(scalar, &words(scalar.width()), self.start_ns())
            }
            (Meaning::Properties, _) => self.properties(&words(8)),
            (_, Some(word)) if bytes.len() >= 4 => Argument::Unsigned(word),
            _ if is_text => Argument::Text(text(bytes)),
            _ => Argument::Bytes(bytes.into()),
        }
    }
}
