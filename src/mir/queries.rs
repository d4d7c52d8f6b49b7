//! Questions about an instruction or a block that need the target or the rest of the function.
//!
//! Asked of the first instruction of a bundle, a question about a property holds if it holds of any member.

use std::iter::successors;

use super::{
    AsmEffects, Block, Function, Inst, Instr, InstrFlags, MemoryFlags, Operand, Place, Reg, RegFlags, RegOperand,
    VirtReg, VirtRegName,
};
use crate::target::{FormOperand, Opcode, OpcodeFlags, OpcodeInfo, RegClass, Target};

impl Instr {
    /// An instruction with the ties, early-clobbers and implicit operands that its opcode asks for.
    pub fn build(target: &Target, opcode: Opcode, explicit: impl IntoIterator<Item = Operand>) -> Self {
        let info = target.opcode(opcode);
        let defs = info.implicit_defs.iter().map(|&reg| RegOperand::new(reg, RegFlags::IMPLICIT | RegFlags::DEF));
        let uses = info.implicit_uses.iter().map(|&reg| RegOperand::new(reg, RegFlags::IMPLICIT));
        let mut instr = Self::new(opcode, explicit.into_iter().chain(defs.chain(uses).map(Operand::Reg)));
        instr.apply_constraints(info);
        instr
    }

    /// Adds the ties and early-clobbers of an opcode to the explicit operands.
    pub fn apply_constraints(&mut self, info: &OpcodeInfo) {
        for (index, constraint) in info.operands.iter().enumerate().take(self.operands.len()) {
            let Some(operand) = self.operands[index].reg_mut().filter(|operand| !operand.is_implicit()) else {
                continue;
            };
            if constraint.early_clobber && operand.is_def() {
                operand.flags |= RegFlags::EARLY_CLOBBER;
            }
            if let Some(def) = constraint.tied_to.map(usize::from)
                && operand.is_use()
                && !operand.is_tied()
                && self.operands.get(def).and_then(Operand::reg).is_some_and(|def| def.is_def() && !def.is_tied())
            {
                self.tie(def, index);
            }
        }
    }
}

impl Function {
    pub fn info(&self, inst: Inst) -> &'static OpcodeInfo {
        self.target.opcode(self[inst].opcode)
    }

    /// Whether the opcode has any of the flags.
    pub fn has(&self, inst: Inst, flags: OpcodeFlags) -> bool {
        self.spoken_for(inst).any(|member| self.info(member).has(flags))
    }

    /// The instruction, and the rest of its bundle if it starts one.
    fn spoken_for(&self, inst: Inst) -> impl Iterator<Item = Inst> {
        let is_member = self[inst].is_bundled_with_previous();
        successors(Some(inst), move |&inst| if is_member { None } else { self.next_in_bundle(inst) })
    }

    pub fn is_terminator(&self, inst: Inst) -> bool {
        self.has(inst, OpcodeFlags::TERMINATOR)
    }

    pub fn is_call(&self, inst: Inst) -> bool {
        self.has(inst, OpcodeFlags::CALL)
    }

    pub fn is_branch(&self, inst: Inst) -> bool {
        self.has(inst, OpcodeFlags::BRANCH)
    }

    pub fn is_barrier(&self, inst: Inst) -> bool {
        self.has(inst, OpcodeFlags::BARRIER)
    }

    pub fn may_load(&self, inst: Inst) -> bool {
        self.has(inst, OpcodeFlags::MAY_LOAD) || self[inst].asm_effects().contains(AsmEffects::MAY_LOAD)
    }

    pub fn may_store(&self, inst: Inst) -> bool {
        self.has(inst, OpcodeFlags::MAY_STORE) || self[inst].asm_effects().contains(AsmEffects::MAY_STORE)
    }

    /// Whether it has effects that neither its operands nor its other flags tell.
    pub fn has_side_effects(&self, inst: Inst) -> bool {
        self.has(inst, OpcodeFlags::UNMODELED_SIDE_EFFECTS)
            || self[inst].asm_effects().contains(AsmEffects::SIDE_EFFECTS)
    }

    pub fn may_raise_fp_exception(&self, inst: Inst) -> bool {
        self.has(inst, OpcodeFlags::MAY_RAISE_FP_EXCEPTION) && !self[inst].flags.contains(InstrFlags::NO_FP_EXCEPT)
    }

    /// Whether it may make a volatile or atomic access. One that is not described may be either.
    pub fn has_ordered_memory(&self, inst: Inst) -> bool {
        let memory = &self[inst].memory;
        (self.may_store(inst) || self.may_load(inst) || self.is_call(inst) || self.has_side_effects(inst))
            && (memory.is_empty() || memory.iter().any(|access| access.flags.contains(MemoryFlags::ORDERED)))
    }

    /// Whether it loads only memory that is always there and never changes.
    pub fn is_invariant_load(&self, inst: Inst) -> bool {
        let memory = &self[inst].memory;
        self.may_load(inst)
            && !memory.is_empty()
            && memory.iter().all(|access| {
                !access.flags.intersects(MemoryFlags::ORDERED | MemoryFlags::STORE)
                    && (access.flags.contains(MemoryFlags::INVARIANT | MemoryFlags::DEREFERENCEABLE)
                        || access.flags.contains(MemoryFlags::CONSTANT)
                        || access.stack.is_some_and(|slot| self.frame.objects[slot].is_immutable))
            })
    }

    /// Whether a load cannot be moved past it.
    pub fn acts_as_store(&self, inst: Inst) -> bool {
        self.may_store(inst)
            || self.is_call(inst)
            || self[inst].is_phi()
            || (self.may_load(inst) && self.has_ordered_memory(inst))
    }

    /// Whether it can be moved or deleted. With `saw_store`, the move crosses something that
    /// [acts as a store](Self::acts_as_store).
    pub fn is_safe_to_move(&self, inst: Inst, saw_store: bool) -> bool {
        let instr = &self[inst];
        let is_pinned = instr.is_position()
            || instr.opcode.is_debug()
            || self.acts_as_store(inst)
            || self.is_terminator(inst)
            || self.may_raise_fp_exception(inst)
            || self.has_side_effects(inst);
        !is_pinned && (!saw_store || !self.may_load(inst) || self.is_invariant_load(inst))
    }

    /// Before the terminators that end the block.
    pub fn first_terminator(&self, block: Block) -> Place {
        let tail = self
            .insts_backward(block)
            .filter(|&inst| !self[inst].is_bundled_with_previous() && !self[inst].opcode.is_debug())
            .take_while(|&inst| self.is_terminator(inst));
        Place { block, before: tail.last() }
    }

    /// The first place at or below `place` that is not before a PHI, a label or a CFI instruction.
    pub fn skip_phis_and_labels(&self, place: Place) -> Place {
        self.skip_while(place, |instr| instr.is_phi() || instr.is_position())
    }

    fn skip_while(&self, place: Place, skips: impl Fn(&Instr) -> bool) -> Place {
        let before = successors(place.before, |&inst| self.next(inst)).find(|&inst| !skips(&self[inst]));
        Place { before, ..place }
    }

    /// The successors that llc assumes where a block lists none: those that its code names, then `next`
    /// if the code runs on.
    pub fn implied_successors(&self, block: Block, next: Option<Block>) -> Vec<Block> {
        let code = self.insts(block).filter(|&inst| !self[inst].is_phi());
        let named = code.flat_map(|inst| self[inst].operands.iter().filter_map(Operand::block));
        let last = self.insts_backward(block).find(|&inst| !self[inst].is_debug());
        let runs_on = last.is_none_or(|last| !self.is_barrier(self.bundle_start(last)));
        let mut found = Vec::new();
        for successor in named.chain(next.filter(|_| runs_on)) {
            if !found.contains(&successor) {
                found.push(successor);
            }
        }
        found
    }

    /// The class that the register of an operand must be in, if the instruction says.
    pub fn operand_class(&self, inst: Inst, index: usize) -> Option<RegClass> {
        let instr = &self[inst];
        if !instr.is_inline_asm() {
            return self.info(inst).operand_class(index);
        }
        let operand = instr.reg_at(index)?;
        let index = operand.tied_to().filter(|_| operand.is_use()).unwrap_or(index);
        let group = instr.asm_group_of(index)?;
        if group.is_memory() {
            return self.pointer_class();
        }
        let numbered = group.class()?;
        let class = self.document.asm_classes.get(&numbered).copied().unwrap_or(numbered);
        (usize::from(class.0) < self.target.class_count()).then_some(class)
    }

    /// The class of addresses: the first that the reload of a general register takes for its base.
    fn pointer_class(&self) -> Option<RegClass> {
        self.target.classes().filter(|&class| !self.subtarget.order(class).is_empty()).find_map(|class| {
            let form = self.subtarget.reload_form(class)?;
            let slot = form.operands.iter().position(|operand| *operand == FormOperand::Slot)?;
            self.target.opcode(form.opcode).operand_class(slot)
        })
    }

    /// The largest sub-class of `class` whose registers can stand in a register operand.
    pub fn narrow_for_operand(&self, inst: Inst, index: usize, class: RegClass) -> Option<RegClass> {
        let sub = self[inst].reg(index).sub;
        match self.operand_class(inst, index) {
            Some(needed) if sub.is_some() => self.target.matching_super_class(class, needed, sub),
            Some(needed) => self.target.common_sub_class(class, needed),
            None if sub.is_some() => self.target.sub_class_with_sub_reg(class, sub),
            None => Some(class),
        }
    }

    /// The largest sub-class of `class` that suits every mention of `reg` in the bundle of `inst`.
    pub fn narrow_for_reg(&self, inst: Inst, reg: VirtReg, mut class: RegClass) -> Option<RegClass> {
        for member in self.bundle(inst) {
            for (index, _) in self[member].regs().filter(|(_, operand)| operand.reg == Reg::Virt(reg)) {
                class = self.narrow_for_operand(member, index, class)?;
            }
        }
        Some(class)
    }

    /// The IR constant that `%const.id` stands for, such as `<4 x i32> zeroinitializer`.
    pub fn constant_value(&self, id: u32) -> Option<&str> {
        if let Some(&value) = self.document.constants.get(&id) {
            return Some(&self.texts[value]);
        }
        let start = format!("{{ id: {id},");
        let mut added = self.added_entries.iter().filter(|(key, _)| *key == "constants");
        added.find_map(|(_, entry)| entry.strip_prefix(&start)?.split('\'').nth(1))
    }

    /// The register that is written `%name`; the `%` is optional.
    pub fn virt_reg_by_name(&self, name: &str) -> Option<VirtReg> {
        let name = name.trim_prefix('%');
        match name.parse() {
            Ok(number) => self.virt_reg_by_number(number),
            Err(_) => self
                .virt_regs
                .keys()
                .find(|&reg| matches!(self[reg].name, VirtRegName::Named(text) if &self.texts[text] == name)),
        }
    }

    pub fn virt_reg_by_number(&self, number: u32) -> Option<VirtReg> {
        // Most registers are numbered by their position, from one end or the other.
        let from_end = (self.virt_regs.len() as u32).wrapping_sub(self.next_virt_number.wrapping_sub(number));
        let likely = [number, from_end].into_iter().filter(|&index| (index as usize) < self.virt_regs.len());
        let mut candidates = likely.map(VirtReg::from_u32).chain(self.virt_regs.keys());
        candidates.find(|&reg| self[reg].name == VirtRegName::Number(number))
    }

    /// The block that is written `bb.label`.
    pub fn block_by_label(&self, label: u32) -> Option<Block> {
        let likely = ((label as usize) < self.blocks.len()).then(|| Block::from_u32(label));
        likely.into_iter().chain(self.blocks.keys()).find(|&block| self[block].label == label)
    }
}
