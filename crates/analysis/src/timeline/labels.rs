//! What slices are called. The processes of a trace share one table.

use crate::summary::Summary;
use borsh::{BorshDeserialize, BorshSerialize};
use clscope_api::Class;
use clscope_model::call::Known;
use clscope_model::command::Command;
use clscope_model::stacks::Frame;
use clscope_model::{Direction, Kernel, Status};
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

/// How a call, a command or a range ended, if not well.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Trouble {
    Failed,
    /// A call that succeeded, and whose command then failed.
    CommandFailed,
    /// It had not ended when the recording did.
    Unfinished,
}

/// What some slices have in common. A row of any table stands for a set of labels.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, BorshSerialize, BorshDeserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Label {
    pub text: String,
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<Trouble>,
    /// Of a failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<String>,
    /// The `kind` of its row in the summary's `other_commands`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<String>,
    /// Its positions in the summary's `kernels` and `call_sites`.
    #[serde(skip_serializing_if = "Option::is_none")]
    kernel_row: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    site_row: Option<usize>,
    /// Of a launch, or of a call that has a site and launches it.
    #[serde(skip)]
    pub kernel: Option<Kernel>,
    #[serde(skip)]
    #[borsh(skip)]
    pub site: Option<Frame>,
}

impl Label {
    pub fn new(text: &str, kind: Kind) -> Self {
        let (trouble, status, other, kernel_row, site_row, kernel, site) = Default::default();
        Self { text: text.into(), kind, trouble, status, other, kernel_row, site_row, kernel, site }
    }

    pub fn with_trouble(self, trouble: Trouble, status: Option<Status>) -> Self {
        Self { trouble: Some(trouble), status: status.map(|it| it.to_string()), ..self }
    }
}

#[derive(Default)]
pub struct Labels(Mutex<(Vec<Label>, FxHashMap<Label, u32>)>);

impl Labels {
    pub fn of(&self, text: &str, kind: Kind) -> u32 {
        self.number(Label::new(text, kind))
    }

    pub fn number(&self, mut label: Label) -> u32 {
        let (list, numbers) = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_marker = matches!(label.kind, Kind::Range | Kind::Mark);
        if is_marker && list.len() >= MOST_RANGE_NAMES && !numbers.contains_key(&label) {
            label.text = "(too many names to keep)".into();
        }
        *numbers.entry(label).or_insert_with_key(|label| {
            list.push(label.clone());
            list.len() as u32 - 1
        })
    }

    /// The label that is like another, but for its trouble.
    pub fn with_trouble(&self, number: u32, trouble: Trouble, status: Option<Status>) -> u32 {
        let label =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).0[number as usize].clone();
        self.number(label.with_trouble(trouble, status))
    }

    /// Ties each label to its rows in `summary`.
    pub fn into_list(self, summary: Option<&Summary>) -> Vec<Label> {
        let (mut labels, _) = self.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        let Some(Summary { kernels, call_sites, .. }) = summary else { return labels };
        let kernels: FxHashMap<_, _> = kernels.iter().map(|it| &it.kernel).zip(0..).collect();
        let sites = call_sites.iter().map(|it| (&it.site, &it.name, it.kernel));
        let sites: FxHashMap<_, _> = sites.zip(0..).collect();
        for label in &mut labels {
            let kernel = label.kernel.as_ref().and_then(|it| kernels.get(it).copied());
            let name = label.kernel.as_ref().map_or(&label.text, |it| &it.name);
            label.site_row =
                label.site.as_ref().and_then(|it| sites.get(&(it, name, kernel)).copied());
            label.kernel_row = kernel.filter(|_| label.kind == Kind::Kernel);
        }
        labels
    }
}
