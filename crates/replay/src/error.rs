//! Why a kernel could not be replayed. An error crosses from the worker to its parent.

use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
pub enum Error {
    /// The request cannot be met; the text has the cause and the way out.
    #[error("{0}")]
    Refused(String),
    #[error("the capture is damaged: {0}; capture the kernel again")]
    Damaged(String),
    #[error("the program does not build{}{log}", if log.is_empty() { "" } else { ":\n" })]
    Build { log: String },
    /// The driver would not start the launch.
    #[error("the launch was refused: {0}")]
    Launch(String),
    #[error("{0}")]
    Driver(String),
    #[error("the kernel crashed: {0}")]
    Crashed(String),
    #[error("the kernel had not finished after {0:?} and was stopped; --timeout allows it longer")]
    Hung(Duration),
    #[error("its share of the --time-budget was used up")]
    OutOfTime,
}

impl Error {
    /// Whether the kernel ran and failed, as against not getting to run.
    pub fn is_the_kernels(&self) -> bool {
        matches!(self, Self::Crashed(_) | Self::Hung(_))
    }
}

impl From<clscope_driver::Error> for Error {
    fn from(error: clscope_driver::Error) -> Self {
        Self::Driver(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Driver(format!("a message to or from the replay's process cannot be read: {error}"))
    }
}

impl From<clscope_driver::cuda::Error> for Error {
    fn from(error: clscope_driver::cuda::Error) -> Self {
        match error {
            clscope_driver::cuda::Error::Fault(_) => Self::Crashed(error.to_string()),
            _ => Self::Refused(error.to_string()),
        }
    }
}
