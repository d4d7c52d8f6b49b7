//! Why a command could not be carried out.

use std::fmt::Display;

use crate::mir::ReadError;
use crate::target::TargetError;
use crate::timeline::DelegateError;

/// Why a command could not be carried out. It displays as a message for the user.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommandError {
    /// The request or its input is at fault.
    #[error("{0}")]
    Bad(String),
    /// The request was sound and the answer is no: a failed expectation or pass, a wrong allocation, a divergence.
    #[error("{0}")]
    Failed(String),
}

pub type Result<T, E = CommandError> = std::result::Result<T, E>;

impl CommandError {
    pub(crate) fn bad(cause: impl Display) -> Self {
        Self::Bad(cause.to_string())
    }

    /// The same error, said to be at a place such as a script's line.
    pub(crate) fn within(self, place: &str) -> Self {
        match self {
            Self::Bad(cause) => Self::Bad(format!("{place}: {cause}")),
            Self::Failed(cause) => Self::Failed(format!("{place}: {cause}")),
        }
    }

    /// The program's exit status for it.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Failed(_) => 1,
            Self::Bad(_) => 2,
        }
    }
}

macro_rules! bad_input {
    ($($cause:ty),*) => {
        $(impl From<$cause> for CommandError {
            fn from(cause: $cause) -> Self {
                Self::bad(cause)
            }
        })*
    };
}
bad_input!(String, &str, ReadError, TargetError, DelegateError);
