//! Checking the state at the cursor.

use super::Command;
use crate::check;
use crate::timeline::State;

pub const COMMANDS: &[Command] = &[];

pub fn faults_of(state: &State) -> Vec<String> {
    check::structure(&state.function).iter().map(|fault| fault.describe(&state.function)).collect()
}
