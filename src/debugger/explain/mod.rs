//! Answers to "why".

use super::Command;

pub const COMMANDS: &[Command] = &[];
