//! Keeps a join from making a variable show another variable's value.

use cranelift_entity::SecondaryMap;

use super::values::{Fate, Verdicts};
use crate::analysis::{LiveRange, Slot};
use crate::mir::{Inst, Operand, Reg, VirtReg};
use crate::target::{Opcode, SubReg};
use crate::timeline::{Recorder, State};

/// The debug values of each input register, each with the slot of the code that follows it.
#[derive(Default)]
pub struct DebugValues(SecondaryMap<VirtReg, Vec<(Slot, Inst)>>);

impl DebugValues {
    pub fn find(state: &State) -> Self {
        let (function, mut found) = (&state.function, Self::default());
        for &block in &function.layout {
            let mut slot = state.slots().block_end(block);
            for inst in function.insts_backward(block) {
                if matches!(function[inst].opcode, Opcode::DBG_VALUE | Opcode::DBG_VALUE_LIST) {
                    let regs = function[inst].operands.iter().filter_map(Operand::virt);
                    regs.for_each(|reg| found.0[reg].push((slot, inst)));
                }
                slot = state.slots().try_of(inst).unwrap_or(slot);
            }
        }
        found
    }

    /// Blanks the debug values of either register that lie where the other one's value will be the joined one.
    pub fn blank_changed(&self, rec: &mut Recorder, regs: [VirtReg; 2], ranges: [&LiveRange; 2], verdicts: &Verdicts) {
        for (side, reg) in regs.into_iter().enumerate() {
            for &(slot, inst) in self.0[reg].iter().filter(|&&(slot, _)| ranges[1 - side].live_at(slot)) {
                let next = ranges[side].segments.get(ranges[side].find(slot));
                let fate = next.map(|segment| verdicts.sides[side][segment.value.index()].fate);
                let still_names_it = rec.function[inst].operands.iter().any(|operand| operand.virt() == Some(reg));
                if still_names_it && !matches!(fate, Some(Fate::Keep | Fate::Erase)) {
                    rec.edit_instr(inst, |instr| {
                        for operand in instr.operands.iter_mut().filter_map(Operand::reg_mut) {
                            (operand.reg, operand.sub) = (Reg::None, SubReg::NONE);
                        }
                    });
                }
            }
        }
    }
}
