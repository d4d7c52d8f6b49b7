//! Computing a value again where it is needed.

use super::RangeEdit;
use crate::analysis::{Placement, Slot, ValueId};
use crate::mir::{Inst, Place, Reg, RegFlags, RegOperand, VirtReg};
use crate::rules;
use crate::target::SubReg;
use crate::timeline::{Kind, Recorder, State};

/// An instruction that can be cloned at some point.
#[derive(Clone, Copy, Debug)]
pub struct Remat {
    pub def: Inst,
}

/// Why a value cannot be computed again at a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RematRefusal {
    /// It is a merge, or its def has been erased.
    NoDef,
    NotCheap,
    NotRematerializable,
    InputsChanged,
}

impl RematRefusal {
    /// The word for it in events.
    pub fn name(self) -> &'static str {
        match self {
            Self::NoDef => "no-single-def",
            Self::NotCheap => "not-cheap",
            Self::NotRematerializable => "not-rematerializable",
            Self::InputsChanged => "inputs-changed",
        }
    }
}

/// Where a clone goes.
#[derive(Clone, Copy, Debug)]
pub enum Position {
    /// Among empty slot entries, next to the instruction above.
    Early(Place),
    /// Among empty slot entries, next to the instruction below.
    Late(Place),
    /// Into the place and the slot of this instruction, which is erased.
    InPlaceOf(Inst),
}

impl Remat {
    /// Judges the value that `reg` has at `at`. The allocators ask about a register's original.
    pub fn of(state: &State, reg: VirtReg, at: Slot, cheap_only: bool) -> Result<Self, RematRefusal> {
        let range = &state.interval(reg).main;
        let value = range.value_at(at).filter(|&value| !range.is_phi(value));
        let def = value.and_then(|value| state.slots().inst_at(range.def(value))).ok_or(RematRefusal::NoDef)?;
        Self::of_def(state, def, at, cheap_only)
    }

    /// Judges a clone of `def` at `at`.
    pub fn of_def(state: &State, def: Inst, at: Slot, cheap_only: bool) -> Result<Self, RematRefusal> {
        let function = &state.function;
        let rules = rules::allocation(function);
        if !rules.is_rematerializable(function, def) {
            Err(RematRefusal::NotRematerializable)
        } else if cheap_only && !rules.is_cheap_as_move(function, def) {
            Err(RematRefusal::NotCheap)
        } else if !inputs_available(state, def, state.slots().of(def), at) {
            Err(RematRefusal::InputsChanged)
        } else {
            Ok(Self { def })
        }
    }

    /// Inserts a clone that defines part `sub` of `into`, as an event of its own. Liveness is the caller's to update.
    pub fn insert(self, rec: &mut Recorder, into: Reg, sub: SubReg, position: Position) -> Inst {
        let place = match position {
            Position::Early(place) | Position::Late(place) => place,
            Position::InPlaceOf(old) => rec.function.before(old),
        };
        let mut clone = rules::allocation(&rec.function).rematerialize(&rec.function, self.def, place, into, sub);
        // The original may be a parked one, whose def is dead.
        for operand in clone.operands.iter_mut().filter_map(|operand| operand.reg_mut()) {
            if operand.is_def() && operand.reg == into {
                operand.flags.remove(RegFlags::DEAD);
            }
        }
        rec.event(Kind::REMAT, into).fact("original", self.def);
        let inst = match position {
            Position::Early(_) => rec.insert_placed(place, clone, Placement::Early),
            Position::Late(_) => rec.insert_placed(place, clone, Placement::Late),
            Position::InPlaceOf(old) => rec.replace(old, clone),
        };
        rec.fact("instruction", inst);
        inst
    }
}

impl RangeEdit {
    /// Computes `value` of the parent again in `into`, and remembers that. Returns the clone.
    pub fn rematerialize(
        &mut self,
        rec: &mut Recorder,
        remat: Remat,
        value: ValueId,
        into: VirtReg,
        position: Position,
    ) -> Inst {
        self.mark_rematerialized(value);
        remat.insert(rec, into.into(), SubReg::NONE, position)
    }

    /// Remembers a value of the parent that was computed again by other means, such as folding.
    pub fn mark_rematerialized(&mut self, value: ValueId) {
        if !self.did_rematerialize(value) {
            self.rematerialized.push(value);
        }
    }

    pub fn did_rematerialize(&self, value: ValueId) -> bool {
        self.rematerialized.contains(&value)
    }
}

/// Whether everything that `def` reads at `def_slot` holds the same value at `at`.
pub fn inputs_available(state: &State, def: Inst, def_slot: Slot, at: Slot) -> bool {
    let function = &state.function;
    let (def_slot, at) = (def_slot.early(), at.max(at.early()));
    let rules = rules::allocation(function);
    let is_available = |index, operand: RegOperand| match operand.reg {
        Reg::None => true,
        Reg::Phys(reg) => rules.is_constant_reg(function, reg) || rules.is_ignorable_use(function, def, index),
        Reg::Virt(reg) => {
            let interval = state.interval(reg);
            let lanes = function.target.sub_reg_lanes(operand.sub);
            interval.main.value_at(def_slot).is_none_or(|value| {
                !def_slot.same_instr(at)
                    && interval.main.value_at(at) == Some(value)
                    && interval.subs.iter().all(|sub| !sub.lanes.intersects(lanes) || sub.range.live_at(at))
            })
        }
    };
    function[def].regs().all(|(index, operand)| !operand.reads() || is_available(index, operand))
}
