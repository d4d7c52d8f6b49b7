//! Interventions, each keyed by the event after which it is in force.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::{DelegateFactory, EventId, IntoValue, State};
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

impl Edit {
    /// The virtual register that it is about.
    pub fn reg(self) -> Option<VirtReg> {
        match self {
            Self::Force(reg, _) | Self::Spill(reg) | Self::Split(reg, _) | Self::Weight(reg, _) => Some(reg),
            _ => None,
        }
    }

    pub fn describe(self, state: &State) -> String {
        let function = &state.function;
        let at = |inst: Inst| inst.into_value(state).show(state).to_string();
        match self {
            Self::Force(reg, register) => format!("force {} into {}", function.show(reg), function.show(register)),
            Self::Spill(reg) => format!("spill {}", function.show(reg)),
            Self::Split(reg, inst) => format!("split {} before {}", function.show(reg), at(inst)),
            Self::Weight(reg, weight) => format!("give {} the weight {weight}", function.show(reg)),
            Self::Reserve(register) => format!("reserve {}", function.show(register)),
            Self::Greedy(greedy) => format!("go on with the {} allocator", if greedy { "greedy" } else { "basic" }),
            Self::Bundle(first, last) => format!("bundle from {} to {}", at(first), at(last)),
            Self::Unbundle(inst) => format!("unbundle {}", at(inst)),
        }
    }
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
