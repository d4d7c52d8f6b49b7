//! What allocation asks of a target. The defaults are correct for a target that has no rules of its own.

mod fold;
mod remat;
mod stack;
mod stack_map;

use smallvec::SmallVec;

pub use fold::{Declined, FoldResult, Folded, PoolConstant, fold_load, fold_stack};
pub use remat::{is_constant_reg, is_plainly_rematerializable, retarget};
pub use stack::{SlotAccess, SlotUse, reload, spill};
pub use stack_map::first_variable_operand;

use crate::analysis::UseLists;
use crate::mir::{Block, Function, Inst, Instr, Operand, Place, Reg, RegOperand, StackSlot, VirtReg};
use crate::target::{Opcode, OpcodeFlags, PhysReg, RegClass, SubReg};

pub trait AllocationRules: Sync {
    /// The destination and the source of a `COPY`, or of a move of the target's own.
    fn copy_operands(&self, function: &Function, inst: Inst) -> Option<(RegOperand, RegOperand)> {
        let instr = &function[inst];
        let source = if instr.is_copy() { 1 } else { self.move_source(function, inst)? };
        Some((instr.reg_at(0)?, instr.reg_at(source)?))
    }

    /// The operand that an instruction of the target's own moves unchanged to operand 0.
    fn move_source(&self, _: &Function, _: Inst) -> Option<usize> {
        None
    }

    /// Whether a clone computes the same value anywhere that its virtual inputs still hold theirs.
    fn is_rematerializable(&self, function: &Function, inst: Inst) -> bool {
        let instr = &function[inst];
        let is_undefined = instr.opcode == Opcode::IMPLICIT_DEF && instr.operands.len() == 1;
        // A clone of a def that keeps other lanes would lose them.
        let keeps_lanes =
            |def: RegOperand| def.sub.is_some() && def.virt().is_some_and(|reg| instr.reads_writes(reg).0);
        (is_undefined || function.info(inst).has(OpcodeFlags::REMATERIALIZABLE))
            && instr.reg_at(0).is_some_and(|def| !keeps_lanes(def))
            && !function.is_bundled(inst)
            && (is_undefined || self.can_recompute(function, inst))
    }

    /// The same question, of an instruction whose opcode has the flag.
    fn can_recompute(&self, function: &Function, inst: Inst) -> bool {
        is_plainly_rematerializable(self, function, inst)
    }

    fn is_cheap_as_move(&self, function: &Function, inst: Inst) -> bool {
        function.info(inst).has(OpcodeFlags::CHEAP_AS_A_MOVE)
    }

    /// Whether a physical register reads the same all through the function.
    fn is_constant_reg(&self, function: &Function, reg: PhysReg) -> bool {
        is_constant_reg(function, reg)
    }

    /// Whether a physical input, such as an execution mask, does not bind the instruction to its place.
    fn is_ignorable_use(&self, _: &Function, _: Inst, _operand: usize) -> bool {
        false
    }

    /// An instruction for `place` that computes what `def` does, into the part `sub` of `destination`.
    fn rematerialize(&self, function: &Function, def: Inst, _place: Place, destination: Reg, sub: SubReg) -> Instr {
        retarget(function, function[def].clone(), destination, sub)
    }

    /// The register and the slot of a plain load from the stack or store to it.
    fn stack_access(&self, function: &Function, inst: Inst) -> Option<SlotAccess> {
        stack::access(function, inst)
    }

    /// The operands that address a slot, where inline assembly takes memory in place of a register.
    fn slot_address(&self, _: StackSlot) -> Option<SmallVec<Operand, 5>> {
        None
    }

    /// The target's share of [`fold_stack`].
    fn fold_slot(&self, _: &Function, _: Inst, _operands: &[usize], _: StackSlot) -> FoldResult {
        Err(Declined::NO_MEMORY_FORM)
    }

    /// The target's share of [`fold_load`].
    fn fold_address(&self, _: &Function, _: Inst, _operands: &[usize], _load: Inst) -> FoldResult {
        Err(Declined::NO_MEMORY_FORM)
    }

    /// Appends to the resolved copy hints of `reg`. Returns whether no other register may be tried.
    fn target_hints(
        &self,
        _: &Function,
        _: &UseLists,
        _reg: VirtReg,
        _order: &[PhysReg],
        _resolve: &dyn Fn(Reg) -> Option<PhysReg>,
        _hints: &mut SmallVec<PhysReg, 8>,
    ) -> bool {
        false
    }

    /// Whether [`Self::is_block_prologue`] ever holds. Spill code can become a prologue during allocation.
    fn has_block_prologues(&self) -> bool {
        false
    }

    /// Whether the instruction must stay at the top of its block, above any new code for `reg`.
    fn is_block_prologue(&self, _: &Function, _: Inst, _reg: Option<VirtReg>) -> bool {
        false
    }

    /// The opcode of the copies that splitting `reg` inserts.
    fn split_copy_opcode(&self, _: &Function, _reg: VirtReg) -> Opcode {
        Opcode::COPY
    }

    /// The names that [`Self::class_filter`] knows.
    fn class_filters(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether `greedy<name>` allocates a class; none if the target has no such filter.
    fn class_filter(&self, _: &Function, _name: &str, _: RegClass) -> Option<bool> {
        None
    }

    /// The first place in a block at which new code for `reg`, or for any register, may go.
    fn block_top(&self, function: &Function, block: Block, reg: Option<VirtReg>) -> Place {
        let is_fixed = |inst: Inst| {
            let instr = &function[inst];
            instr.is_phi() || instr.is_position() || instr.is_debug() || self.is_block_prologue(function, inst, reg)
        };
        Place { block, before: function.insts(block).find(|&inst| !is_fixed(inst)) }
    }
}
