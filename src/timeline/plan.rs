//! Interventions, each keyed by the event after which it is in force.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{DelegateFactory, EventId};
use crate::mir::{Inst, VirtReg};
use crate::target::PhysReg;

/// When identical PHIs may share a temporary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PhiReuse {
    #[default]
    Always,
    Never,
    SameClass,
}

/// A hand edit. It applies at the next top-level decision of a pass that can take it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Force(VirtReg, PhysReg),
    Spill(VirtReg),
    /// Split a range directly before an instruction.
    Split(VirtReg, Inst),
    Weight(VirtReg, f32),
    Reserve(PhysReg),
    /// Go on with the greedy allocator or, if false, the basic one.
    Greedy(bool),
    /// Bundle the first instruction, the second, and all between them.
    Bundle(Inst, Inst),
    Unbundle(Inst),
}

#[derive(Clone)]
pub enum Intervention {
    Attach(String, DelegateFactory),
    Detach(String),
    PhiReuse(PhiReuse),
    Edit(Edit),
}

/// Everything besides the input and the passes that decides how a run goes.
#[derive(Clone)]
pub struct Plan {
    /// Those with one key apply in the order given.
    pub interventions: Vec<(EventId, Intervention)>,
    /// A run that records more events than this ends in a failure.
    pub event_budget: u32,
    /// Ends the run at its next event, once set.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Plan {
    fn default() -> Self {
        Self { interventions: Vec::new(), event_budget: 20_000_000, interrupt: Arc::default() }
    }
}
