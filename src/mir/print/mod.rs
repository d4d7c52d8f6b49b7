//! The printer: MIR text from the model, as llc writes it.

mod document;
mod fixed_objects;
mod instr;

use fixedbitset::FixedBitSet;

use super::read::is_name_byte;
use super::{Block, Function, Inst, Instr, Operand, Reg, RegOperand, StackSlot, Text, VirtReg, VirtRegName};
use crate::target::{Opcode, PhysReg, RegClass, SubReg};

/// A part of a function that has a MIR spelling.
pub trait Show {
    fn write(self, function: &Function, out: &mut String);
}

impl Function {
    /// `%5`, `$rax`, `bb.2`, `%stack.0`, `gr32`, an operand or an instruction, as MIR spells it.
    /// A register, block or slot that this function never had is shown by its bare id.
    pub fn show(&self, part: impl Show) -> String {
        let mut out = String::new();
        part.write(self, &mut out);
        out
    }

    /// Also for an opcode that the target description lacks.
    pub fn opcode_name(&self, instr: &Instr) -> &str {
        match instr.opcode {
            Opcode::UNKNOWN => &self.texts[instr.unknown_opcode],
            opcode => self.target.opcode_name(opcode),
        }
    }
}

macro_rules! show {
    ($($part:ty => |$printer:ident, $value:ident| $body:expr;)*) => {$(
        impl Show for $part {
            fn write(self, function: &Function, out: &mut String) {
                let ($printer, $value) = (&mut Printer { function, out }, self);
                $body;
            }
        }
    )*};
}

show! {
    Reg => |printer, reg| printer.reg(reg);
    VirtReg => |printer, reg| printer.reg(reg.into());
    PhysReg => |printer, reg| printer.reg(reg.into());
    RegClass => |printer, class| printer.push(printer.function.target.class_name(class));
    SubReg => |printer, index| printer.push(printer.function.target.sub_reg_name(index));
    Block => |printer, block| printer.block_name(block);
    StackSlot => |printer, slot| printer.stack_slot(slot);
    Operand => |printer, operand| printer.bare_operand(operand);
    RegOperand => |printer, operand| printer.bare_operand(operand.into());
    Inst => |printer, inst| printer.instr(&printer.function[inst], &FixedBitSet::new());
    &Instr => |printer, instr| printer.instr(instr, &FixedBitSet::new());
}

struct Printer<'a> {
    function: &'a Function,
    out: &'a mut String,
}

impl Printer<'_> {
    #[inline]
    fn push(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    fn text(&mut self, text: Text) -> &mut Self {
        self.push(&self.function.texts[text])
    }

    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.push(itoa::Buffer::new().format(number))
    }

    fn reg(&mut self, reg: Reg) -> &mut Self {
        let target = self.function.target;
        match reg {
            Reg::None => self.push("$noreg"),
            Reg::Phys(reg) => self.push("$").push(target.reg_name(reg)),
            Reg::Virt(reg) => match self.function.virt_regs.get(reg).map(|data| data.name) {
                Some(VirtRegName::Number(number)) => self.push("%").number(number),
                Some(VirtRegName::Named(name)) => self.push("%").text(name),
                None => self.push("%").number(reg.as_u32()),
            },
        }
    }

    fn block_reference(&mut self, block: Block) -> &mut Self {
        self.push("%").block_name(block)
    }

    fn block_name(&mut self, block: Block) -> &mut Self {
        let label = self.function.blocks.get(block).map_or(block.as_u32(), |data| data.label);
        self.push("bb.").number(label)
    }

    fn stack_slot(&mut self, slot: StackSlot) -> &mut Self {
        let Some(object) = self.function.frame.objects.get(slot) else {
            return self.push("%stack.").number(slot.as_u32());
        };
        self.push(if object.is_fixed { "%fixed-stack." } else { "%stack." }).number(object.number);
        // The name is optional here, and there is no way to quote an odd one.
        let name = &self.function.texts[object.name];
        let is_plain = !name.is_empty() && name.bytes().all(|byte| is_name_byte(byte) || byte == b'.');
        if is_plain { self.push(".").push(name) } else { self }
    }
}
