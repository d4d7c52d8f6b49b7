//! The instructions that carry a value into a product: a copy of its live lanes, or its def once more.

use std::cmp::Reverse;

use super::{Editor, Part, REMAINDER};
use crate::analysis::{Placement, Slot, ValueId};
use crate::mir::{Function, Inst, Instr, InstrFlags, Place, RegFlags, RegOperand, VirtReg};
use crate::passes::edit::{Position, Remat};
use crate::rules;
use crate::target::{LaneMask, Opcode, SubReg};
use crate::timeline::Kind;

impl Editor<'_> {
    /// Makes a product hold the `value` that the parent has at `point`, from `place` on. Returns the new def.
    pub(super) fn copy(&mut self, part: Part, value: ValueId, point: Slot, place: Place) -> Slot {
        let (into, original) = (self.products[part].0, self.rec.original(self.edit.parent()));
        // Interference may end at an instruction that has been erased, so the products that avoid it start late.
        let is_late = part != REMAINDER;
        let inst = match Remat::of(self.rec, original, point, true) {
            Ok(remat) if !self.would_narrow_class(remat.def, point) => {
                let position = if is_late { Position::Late(place) } else { Position::Early(place) };
                self.edit.rematerialize(self.rec, remat, value, into, position)
            }
            _ => {
                self.rec.event(Kind::SPLIT_COPY, into).fact("from", self.edit.parent());
                let placement = if is_late { Placement::Late } else { Placement::Early };
                let inst = self.copy_live_lanes(into, point, place, placement);
                self.rec.fact("instruction", inst);
                inst
            }
        };
        let is_early = self.rec.function[inst].reg(0).is_early_clobber();
        let def = self.rec.slots().of(inst).for_def(is_early);
        self.define(part, value, def);
        def
    }

    /// Whether a clone of `def` would keep its register from the larger class that a copy would allow.
    fn would_narrow_class(&self, def: Inst, point: Slot) -> bool {
        let function = &self.rec.function;
        let narrows = || {
            let (user, needed) = (self.rec.slots().inst_at(point)?, function.operand_class(def, 0)?);
            let largest = function.subtarget.largest_legal_super_class(function.class(self.edit.parent()));
            let allowed = function.narrow_for_reg(user, function[def].reg(0).virt()?, largest)?;
            Some(allowed != needed && function.target.has_sub_class_eq(allowed, needed))
        };
        narrows().unwrap_or(false)
    }

    /// Returns the first instruction of the bundle of copies.
    fn copy_live_lanes(&mut self, into: VirtReg, point: Slot, place: Place, placement: Placement) -> Inst {
        let (function, from) = (&self.rec.function, self.edit.parent());
        let original = self.rec.interval(self.rec.original(from));
        let lanes = if original.subs.is_empty() { LaneMask::ALL } else { original.lanes_live_at(point) };
        if lanes.is_empty() {
            let undefined = Instr::new(Opcode::IMPLICIT_DEF, [RegOperand::def(into).into()]);
            return self.rec.insert_placed(place, undefined, placement);
        }
        let (target, opcode) = (function.target, rules::allocation(function).split_copy_opcode(function, from));
        let mut first = None;
        for &sub in covering_indexes(function, from, lanes).as_deref().unwrap_or(&[SubReg::NONE]) {
            let flag = if first.is_none() { RegFlags::UNDEF } else { RegFlags::INTERNAL };
            let def = RegOperand::def(into).with_sub(sub).with_flag(flag, sub.is_some());
            let mut copy = Instr::build(target, opcode, [def.into(), RegOperand::read(from).with_sub(sub).into()]);
            copy.flags.set(InstrFlags::BUNDLED_WITH_PREVIOUS, first.is_some());
            first.get_or_insert(self.rec.insert_placed(place, copy, placement));
        }
        first.expect("some lane is copied")
    }
}

/// Few indexes that together name exactly `lanes` of a register. None if it is better, or only possible, to take
/// the whole register.
fn covering_indexes(function: &Function, reg: VirtReg, mut lanes: LaneMask) -> Option<Vec<SubReg>> {
    let (target, class) = (function.target, function.class(reg));
    if lanes.contains(target.class(class).lanes) {
        return None;
    }
    let mut chosen = Vec::new();
    while lanes.any() {
        let fits = |&sub: &SubReg| {
            lanes.contains(target.sub_reg_lanes(sub)) && target.sub_class_with_sub_reg(class, sub) == Some(class)
        };
        let widest =
            target.sub_reg_indexes().filter(fits).min_by_key(|&sub| Reverse(target.sub_reg_lanes(sub).count()))?;
        lanes &= !target.sub_reg_lanes(widest);
        chosen.push(widest);
    }
    Some(chosen)
}
