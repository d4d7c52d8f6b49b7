//! What a session knows of the program's source, if its input has debug information.

use crate::debugger::Session;
use crate::llvm::debug_info::{self, Location, Variable};
use crate::mir::Inst;

impl Session {
    /// The line of the user's own code that an instruction at the cursor comes from.
    pub(crate) fn source_location(&self, inst: Inst) -> Option<Location> {
        debug_info::user_location(self.source().module()?, &self.state().function, inst)
    }

    /// The source variables, each with the registers that hold it at event 0.
    pub(crate) fn variables(&self) -> Vec<Variable> {
        self.source().module().map_or_default(|module| debug_info::variables(module, &self.input().function))
    }
}
