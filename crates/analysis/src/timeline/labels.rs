//! What slices are called. The processes of a trace share one table.

use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::Class;
use clscope_model::call::Known;
use clscope_model::command::Command;
use clscope_model::{Direction, Kernel};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::sync::{Mutex, PoisonError};

/// A program that numbers its ranges would otherwise make the table as large as the trace.
const MOST_RANGE_NAMES: usize = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "LabelKind"))]
pub enum Kind {
    Build,
    Wait,
    TransferCall,
    Enqueue,
    Call,
    Failed,
    /// A call that never returned.
    Unfinished,
    Kernel,
    HostToDevice,
    DeviceToHost,
    DeviceToDevice,
    Command,
    Range,
    Mark,
    /// A function of the host, by whether its thread was running or waiting.
    Running,
    Waiting,
}

impl Kind {
    pub fn of_function(known: &Known) -> Self {
        match known.class {
            Class::Build => Self::Build,
            Class::Wait => Self::Wait,
            Class::Command(work) if work.moves_data() => Self::TransferCall,
            Class::Command(_) => Self::Enqueue,
            _ => Self::Call,
        }
    }

    pub fn of_command(command: &Command) -> Self {
        match command.direction {
            Some(Direction::HostToDevice) => Self::HostToDevice,
            Some(Direction::DeviceToHost) => Self::DeviceToHost,
            Some(Direction::DeviceToDevice) => Self::DeviceToDevice,
            None => Self::Command,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(with = "(String, Kind, Option<(Option<String>, Option<String>)>)")
)]
pub struct Label {
    pub text: String,
    pub kind: Kind,
    pub kernel: Option<Kernel>,
}

impl Serialize for Label {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kernel = self.kernel.as_ref().map(|kernel| (kernel.program, &kernel.options));
        Serialize::serialize(&(&self.text, self.kind, kernel), serializer)
    }
}

#[derive(Default)]
pub struct Labels(Mutex<FxHashMap<Label, u32>>);

impl Labels {
    pub fn of(&self, text: &str, kind: Kind) -> u32 {
        self.number(Label { text: text.into(), kind, kernel: None })
    }

    pub fn of_kernel(&self, kernel: &Kernel) -> u32 {
        let text = kernel.name.clone();
        self.number(Label { text, kind: Kind::Kernel, kernel: Some(kernel.clone()) })
    }

    fn number(&self, mut label: Label) -> u32 {
        let mut numbers = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let next = numbers.len();
        let is_marker = matches!(label.kind, Kind::Range | Kind::Mark);
        if is_marker && next >= MOST_RANGE_NAMES && !numbers.contains_key(&label) {
            label.text = "(too many names to keep)".into();
        }
        *numbers.entry(label).or_insert(next as u32)
    }

    pub fn into_list(self) -> Vec<Label> {
        let numbers = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut labels: Vec<_> = numbers.into_iter().collect();
        labels.sort_unstable_by_key(|&(_, number)| number);
        labels.into_iter().map(|(label, _)| label).collect()
    }
}
