//! Keeps a register's identity from one reading of a function to the next.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Function, Operand, Reg, RegKind, Text, VirtReg, VirtRegData, VirtRegName};

impl Function {
    /// Puts the registers of these numbers first, in this order. Those that the function lacks get no class.
    pub fn order_regs(&mut self, numbers: impl IntoIterator<Item = u32>) {
        let (old, mut by_number) = (std::mem::take(&mut self.virt_regs), FxHashMap::default());
        for number in numbers {
            let (name, kind, text) = (VirtRegName::Number(number), RegKind::UNSTATED, Text::default());
            let blank = VirtRegData { name, kind, low_level_type: text, hints: SmallVec::new(), carried: text };
            by_number.insert(number, self.virt_regs.push(blank));
            self.next_virt_number = self.next_virt_number.max(number + 1);
        }
        let place = |(_, data): (VirtReg, &VirtRegData)| match data.name {
            VirtRegName::Number(number) if by_number.contains_key(&number) => by_number[&number],
            _ => self.virt_regs.push(data.clone()),
        };
        let new: Vec<VirtReg> = old.iter().map(place).collect();
        let renamed = |reg: Reg| reg.virt().map_or(reg, |reg| new[reg.index()].into());
        for (reg, data) in old.iter() {
            let hints = data.hints.iter().copied().map(renamed).collect();
            self.virt_regs[new[reg.index()]] = VirtRegData { hints, ..data.clone() };
        }
        for operand in self.instrs.values_mut().flat_map(|instr| &mut instr.operands).filter_map(Operand::reg_mut) {
            operand.reg = renamed(operand.reg);
        }
        self.live_ins.iter_mut().for_each(|(_, copy)| *copy = copy.map(|reg| new[reg.index()]));
    }
}
