//! What there is to see at one point of a timeline.

use std::rc::Rc;

use cranelift_entity::SecondaryMap;

use crate::analysis::{Interval, Liveness, Slots};
use crate::mir::{Function, Reg, Show, StackSlot, VirtReg};
use crate::target::PhysReg;

/// How far the greedy allocator has gone with a range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    #[default]
    New,
    Assign,
    Split,
    Split2,
    Spill,
    Done,
}

impl Stage {
    pub const ALL: [Self; 6] = [Self::New, Self::Assign, Self::Split, Self::Split2, Self::Spill, Self::Done];

    pub fn name(self) -> &'static str {
        ["new", "assign", "split", "split2", "spill", "done"][self as usize]
    }
}

/// What the allocator knows and has decided about one virtual register.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Allocation {
    pub assigned: Option<PhysReg>,
    pub stack: Option<StackSlot>,
    /// The input register it descends from, unless it is one itself.
    pub original: Option<VirtReg>,
    /// Infinite if it cannot be spilled.
    pub weight: f32,
    pub stage: Stage,
    pub cascade: u32,
    /// Its key while it waits in the queue. The largest is served first.
    pub queued: Option<u32>,
}

#[derive(Clone)]
pub struct State {
    pub function: Function,
    /// Empty until a pass computes it; see [`State::has_liveness`].
    pub live: Liveness,
    pub allocations: SecondaryMap<VirtReg, Allocation>,
    /// Registers that the user took away from the allocator.
    pub withheld: Vec<PhysReg>,
    pub(crate) no_interval: Rc<Interval>,
}

impl State {
    pub fn new(function: Function) -> Self {
        let mut allocations = SecondaryMap::new();
        allocations.resize(function.virt_regs.len());
        Self { function, live: Liveness::default(), allocations, withheld: Vec::new(), no_interval: Rc::default() }
    }

    /// Whether slots and intervals are being kept up to date. Passes before the coalescer keep none.
    pub fn has_liveness(&self) -> bool {
        self.live.slots.end() != crate::analysis::Slot::NONE
    }

    /// A register or an instruction as MIR spells it.
    pub fn show(&self, part: impl Show) -> String {
        self.function.show(part)
    }

    pub fn slots(&self) -> &Slots {
        &self.live.slots
    }

    pub fn has_interval(&self, reg: VirtReg) -> bool {
        self.live.intervals[reg].is_some()
    }

    /// An empty one if the register has none. Clone the `Rc` to keep reading it across changes.
    pub fn interval(&self, reg: VirtReg) -> &Rc<Interval> {
        self.live.intervals[reg].as_ref().unwrap_or(&self.no_interval)
    }

    pub fn assigned(&self, reg: VirtReg) -> Option<PhysReg> {
        self.allocations[reg].assigned
    }

    /// The physical register that an operand stands for now.
    pub fn resolve(&self, reg: Reg) -> Option<PhysReg> {
        reg.phys().or_else(|| self.assigned(reg.virt()?))
    }

    /// Several rules look at this hint and no other.
    pub fn first_hint(&self, reg: VirtReg) -> Option<Reg> {
        self.function[reg].hints.first().copied()
    }

    pub fn is_withheld(&self, register: PhysReg) -> bool {
        self.withheld.iter().any(|&withheld| self.function.target.overlap(withheld, register))
    }

    pub fn original(&self, reg: VirtReg) -> VirtReg {
        self.allocations[reg].original.unwrap_or(reg)
    }

    pub fn is_spillable(&self, reg: VirtReg) -> bool {
        self.allocations[reg].weight != f32::INFINITY
    }
}
