//! Applies the proposals of the folding rules.

use smallvec::SmallVec;

use super::Spill;
use crate::analysis::operands::PhysAccess;
use crate::mir::{Inst, Instr, MemoryOperand, Operand, Place, StackSlot, Verbatim, VirtReg};
use crate::rules::{self, Declined, Folded, PoolConstant, SlotUse};
use crate::target::Opcode;
use crate::timeline::{Change, Kind, Recorder};

/// The operand number by which a debug reference means the memory that an instruction writes.
const DEBUG_MEMORY_OPERAND: u32 = 1_000_000;

/// The memory that is to stand in for a register.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Slot(StackSlot),
    /// Whatever this instruction loads.
    Load(Inst),
}

impl Spill<'_> {
    /// Makes an instruction work on memory in place of these operands of `reg`, or says why it cannot.
    pub(super) fn fold(
        &mut self,
        reg: VirtReg,
        operands: &[(Inst, usize)],
        source: Source,
    ) -> Result<Inst, &'static str> {
        let (function, old) = (&self.rec.function, operands[0].0);
        let offered = self.offered_operands(operands, source)?;
        let proposal = match source {
            Source::Slot(slot) => rules::fold_stack(function, old, &offered, slot),
            Source::Load(load) => rules::fold_load(function, old, &offered, load),
        };
        let is_copy = rules::allocation(function).copy_operands(function, old).is_some();
        let mut folded = proposal.map_err(|declined| {
            leave_traces(self.rec, old, declined);
            declined.reason
        })?;
        for index in (0..folded.instr.operands.len()).rev() {
            if folded.instr.reg_at(index).is_some_and(|operand| operand.is_implicit() && operand.reg == reg) {
                folded.instr.remove_operand(index);
            }
        }
        let is_store = is_copy && operands[0].1 == 0;
        match source {
            Source::Slot(slot) if is_copy => {
                let kind = if is_store { Kind::STORE } else { Kind::RELOAD };
                self.rec.event(kind, reg).fact("slot", slot).fact("how", "in place of a copy")
            }
            Source::Slot(slot) => self.rec.event(Kind::FOLD, reg).fact("slot", slot),
            Source::Load(load) => self.rec.event(Kind::FOLD, reg).fact("load", load),
        };
        let new = apply(self.rec.fact("user", old), old, folded);
        self.rec.fact("instruction", new);
        self.explain_reload(old);
        if is_store {
            self.spiller.stores.add(self.rec, self.original, new);
        }
        Ok(new)
    }

    /// The operands that the target is asked about. A tied pair is offered as its def.
    fn offered_operands(&self, operands: &[(Inst, usize)], source: Source) -> Result<SmallVec<usize, 4>, &'static str> {
        let (function, inst) = (&self.rec.function, operands[0].0);
        let instr = &function[inst];
        if function.is_bundled(inst) {
            return Err("the instruction is in a bundle");
        }
        let takes_parts = function.subtarget.subreg_foldable() || rules::first_variable_operand(instr).is_some();
        let mut offered = SmallVec::new();
        for &(_, index) in operands {
            let operand = instr.reg(index);
            if operand.is_implicit() || (operand.is_use() && !operand.reads() && !operand.is_tied()) {
                continue;
            }
            if operand.sub.is_some() && !takes_parts {
                return Err(Declined::SUB_REGISTER.reason);
            }
            if operand.is_def() && matches!(source, Source::Load(_)) {
                return Err("the instruction also writes the register");
            }
            if operand.is_def() || !operand.is_tied() || instr.opcode == Opcode::STATEPOINT {
                offered.push(index);
            }
        }
        if offered.is_empty() { Err("the operand is implicit or undefined") } else { Ok(offered) }
    }
}

/// Puts a folded instruction in the place and the slot of `old`, with its debug number.
pub fn apply(rec: &mut Recorder, old: Inst, folded: Folded) -> Inst {
    let (debug_number, stores) = (rec.function[old].debug_number, folded.slot_use.is_some_and(|access| access.stores));
    let instr = Instr { debug_number, ..realize(rec, folded) };
    let new = rec.replace(old, instr);
    if debug_number != 0 && stores {
        let entry = format!(
            "{{ srcinst: {debug_number}, srcop: 0, dstinst: {debug_number}, dstop: {DEBUG_MEMORY_OPERAND}, subreg: 0 }}"
        );
        rec.apply(Change::HeaderEntry(Some(Box::new(("debugValueSubstitutions", entry)))));
    }
    let function = &rec.function;
    let clobbers = function[old].regs().filter(|(_, operand)| operand.is_def()).filter_map(|(_, def)| def.phys());
    let spared: SmallVec<_, 2> = clobbers.filter(|&reg| !PhysAccess::of(function, new, reg).fully_defined).collect();
    let target = function.target;
    for &unit in spared.into_iter().flat_map(|reg| target.units(reg)) {
        rec.remove_fixed_def(unit, rec.slots().of(new).register());
    }
    new
}

/// Inserts a proposed instruction, and names it in the newest event.
pub(super) fn insert(rec: &mut Recorder, place: Place, proposal: Folded) -> Inst {
    let instr = realize(rec, proposal);
    let inst = rec.insert(place, instr);
    rec.fact("instruction", inst);
    inst
}

/// Makes the changes that a declined fold leaves behind, as they steer later decisions.
pub fn leave_traces(rec: &mut Recorder, inst: Inst, declined: Declined) {
    if let Some((first, second)) = declined.commuted.filter(|&(a, b)| {
        let instr = &rec.function[inst];
        instr.reg(a).reg != instr.reg(b).reg
    }) {
        rec.rejoin(inst, first);
        rec.rejoin(inst, second);
    }
    if let Some((reg, class)) = declined.narrowing {
        rec.constrain_class(reg, class);
    }
}

/// Makes everything that a proposed instruction needs, and returns it ready to be placed.
fn realize(rec: &mut Recorder, folded: Folded) -> Instr {
    let mut instr = folded.instr;
    for (reg, class) in folded.narrowings {
        rec.constrain_class(reg, class);
    }
    instr.memory.extend(folded.slot_use.map(|access| memory_operand(rec, access)));
    if let Some(constant) = folded.constant {
        let name = format!("%const.{}", pool_entry(rec, constant));
        instr.operands[constant.operand] = Operand::Verbatim(Verbatim::ConstantPool, rec.add_text(&name));
    }
    instr
}

fn memory_operand(rec: &mut Recorder, access: SlotUse) -> MemoryOperand {
    let (verb, preposition) = match (access.loads, access.stores) {
        (true, true) => ("load store", "on"),
        (true, false) => ("load", "from"),
        (false, _) => ("store", "into"),
    };
    let (bits, slot) = (access.bytes * 8, rec.function.show(access.slot));
    let size = if access.is_scalable { format_args!("<vscale x 1 x s{bits}>") } else { format_args!("s{bits}") };
    let align = rec.function.frame.objects[access.slot].align;
    let suffix = if u64::from(align) == access.bytes { format_args!("") } else { format_args!(", align {align}") };
    let text = format!("({verb} ({size}) {preposition} {slot}{suffix})");
    MemoryOperand { text: rec.add_text(&text), flags: access.flags(), stack: Some(access.slot) }
}

/// The number of the constant in the pool, to which it is added if it is not there.
fn pool_entry(rec: &mut Recorder, PoolConstant { value, align, .. }: PoolConstant) -> u32 {
    let function = &rec.function;
    let added = function.added_entries.iter().filter(|(key, _)| *key == "constants").count();
    let count = function.constant_count + added as u32;
    (0..count).find(|&id| function.constant_value(id) == Some(value)).unwrap_or_else(|| {
        let entry = format!("{{ id: {count}, value: '{value}', alignment: {align}, isTargetSpecific: false }}");
        rec.apply(Change::HeaderEntry(Some(Box::new(("constants", entry)))));
        count
    })
}
