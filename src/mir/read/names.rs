//! References to registers, blocks, stack objects and jump tables.

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Reader;
use super::cursor::Cursor;
use super::error::{Parsed, problem};
use crate::mir::{
    Block, Mask, Reg, RegKind, StackObject, StackSlot, Text, UnknownKind, VirtReg, VirtRegData, VirtRegName,
};

/// The highest number that a file may give anything, which leaves room for those that passes make.
const MAX_NUMBER: u32 = 1 << 30;

#[derive(Default)]
pub(super) struct Names<'a> {
    /// Only the registers whose number is not their position.
    numbered_regs: FxHashMap<u32, VirtReg>,
    named_regs: FxHashMap<&'a str, VirtReg>,
    pub blocks: FxHashMap<u32, Block>,
    /// By whether it is fixed, and its number.
    stack: FxHashMap<(bool, u32), StackSlot>,
    jump_tables: FxHashMap<u32, u32>,
    /// So that equal operands are equal values.
    pub verbatim: FxHashMap<&'a str, Text>,
    pub dumped_masks: FxHashMap<&'a str, Option<Mask>>,
    pub unknown: FxHashSet<(UnknownKind, String)>,
}

pub(super) fn check_number(at: usize, number: u32) -> Parsed<u32> {
    if number > MAX_NUMBER { problem(at, format!("numbers in names may be at most {MAX_NUMBER}")) } else { Ok(number) }
}

impl<'a> Reader<'a> {
    /// `$name`, `%name`, `%5` or `_`; none for a physical register that the description lacks.
    #[inline]
    pub(super) fn reg(&mut self) -> Parsed<Option<Reg>> {
        let start = self.cursor.at;
        if self.cursor.eat("%") {
            let reg = if self.cursor.peek().is_ascii_digit() {
                let number = self.cursor.number()?;
                self.numbered_reg(start, number)?
            } else {
                self.named_reg()?
            };
            return Ok(Some(Reg::Virt(reg)));
        }
        if self.cursor.eat("_") {
            return Ok(Some(Reg::None));
        }
        if !self.cursor.eat("$") {
            return self.cursor.expected("a register");
        }
        match self.cursor.name() {
            "" => self.cursor.expected("the name of a register"),
            "noreg" => Ok(Some(Reg::None)),
            name => {
                let reg = self.function.target.reg_by_name(name);
                if reg.is_none() {
                    self.note_unknown(UnknownKind::Register, name);
                }
                Ok(reg.map(Reg::Phys))
            }
        }
    }

    /// A register that is all of a YAML scalar.
    pub(super) fn lone_reg(&mut self, cursor: Cursor<'a>) -> Parsed<Option<Reg>> {
        self.cursor = cursor;
        let reg = self.reg()?;
        if self.cursor.is_done() { Ok(reg) } else { self.cursor.expected("nothing after the register") }
    }

    #[inline]
    pub(super) fn numbered_reg(&mut self, at: usize, number: u32) -> Parsed<VirtReg> {
        let name = VirtRegName::Number(check_number(at, number)?);
        let in_place = VirtReg::from_u32(number);
        if self.function.virt_regs.contains(in_place) && self.function[in_place].name == name {
            return Ok(in_place);
        }
        if let Some(&reg) = self.names.numbered_regs.get(&number) {
            return Ok(reg);
        }
        if !self.is_loading {
            let reg = self.function.virt_reg_by_number(number);
            return reg.map_or_else(|| problem(at, format!("there is no register %{number}")), Ok);
        }
        let reg = self.new_reg(name);
        if reg != in_place {
            self.names.numbered_regs.insert(number, reg);
        }
        self.function.next_virt_number = self.function.next_virt_number.max(number + 1);
        Ok(reg)
    }

    fn named_reg(&mut self) -> Parsed<VirtReg> {
        let (start, name) = (self.cursor.at, self.cursor.name());
        if name.is_empty() {
            return self.cursor.expected("the name or number of a register");
        }
        if let Some(&reg) = self.names.named_regs.get(name) {
            return Ok(reg);
        }
        if !self.is_loading {
            let reg = self.function.virt_reg_by_name(name);
            return reg.map_or_else(|| problem(start, format!("there is no register %{name}")), Ok);
        }
        let reg = self.new_reg(VirtRegName::Named(self.text_since(start)));
        self.names.named_regs.insert(name, reg);
        Ok(reg)
    }

    fn new_reg(&mut self, name: VirtRegName) -> VirtReg {
        let reg = self.function.virt_regs.push(VirtRegData {
            name,
            kind: RegKind::UNSTATED,
            low_level_type: Text::EMPTY,
            hints: SmallVec::new(),
            carried: Text::EMPTY,
        });
        self.function.next_virt_number = self.function.next_virt_number.max(reg.index() as u32 + 1);
        reg
    }

    /// Reads the name of a class or a bank, or `_`, and gives it to the register.
    pub(super) fn class_or_bank(&mut self, reg: VirtReg) -> Parsed<()> {
        let (start, name) = (self.cursor.at, self.cursor.name());
        let (function, text) = (&*self.function, self.text_since(start));
        let known = match function[reg].kind {
            RegKind::Class(class) => function.target.class_name(class),
            RegKind::Generic { bank } if bank.is_empty() => "_",
            RegKind::Generic { bank: name } | RegKind::Unknown(name) => &function.texts[name],
        };
        if name.is_empty() {
            return self.cursor.expected("a register class");
        }
        if name == known || !self.is_loading {
            return Ok(());
        }
        if !known.is_empty() {
            return problem(start, format!("{} already has the class `{known}`", function.show(reg)));
        }
        self.function.virt_regs[reg].kind = match function.target.class_by_name(name) {
            Some(class) => RegKind::Class(class),
            None if name == "_" => RegKind::Generic { bank: Text::EMPTY },
            None => RegKind::Unknown(text),
        };
        Ok(())
    }

    /// `%bb.3` or `%bb.3.name`.
    pub(super) fn block_reference(&mut self) -> Parsed<Block> {
        let start = self.cursor.at;
        if !self.cursor.eat("%bb.") {
            return self.cursor.expected("a block such as `%bb.1`");
        }
        let label = self.numbered_name()?;
        let block = self.names.blocks.get(&label).copied().or_else(|| self.function.block_by_label(label));
        block.map_or_else(|| problem(start, format!("there is no block bb.{label}")), Ok)
    }

    /// A number, and the name that may follow it after a dot.
    fn numbered_name(&mut self) -> Parsed<u32> {
        let number = self.cursor.number()?;
        if self.cursor.eat(".") {
            self.cursor.dotted_name();
        }
        Ok(number)
    }

    /// `%stack.1` or `%fixed-stack.0`, if the cursor is at one.
    pub(super) fn stack_reference(&mut self) -> Parsed<Option<StackSlot>> {
        let (start, is_fixed) = (self.cursor.at, self.cursor.eat("%fixed-stack."));
        if !is_fixed && !self.cursor.eat("%stack.") {
            return Ok(None);
        }
        let key = (is_fixed, self.numbered_name()?);
        let mut objects = self.function.frame.objects.iter();
        let search = || objects.rfind(|(_, object)| (object.is_fixed, object.number) == key).map(|(slot, _)| slot);
        match self.names.stack.get(&key).copied().or_else(search) {
            None => problem(start, format!("there is no stack object `{}`", &self.cursor.text[start..self.cursor.at])),
            found => Ok(found),
        }
    }

    pub(super) fn define_stack_object(&mut self, at: usize, object: StackObject) -> Parsed<()> {
        let key = (object.is_fixed, check_number(at, object.number)?);
        let frame = &mut self.function.frame;
        if !object.is_fixed {
            frame.next_number = frame.next_number.max(object.number + 1);
        }
        match self.names.stack.insert(key, frame.objects.push(object)) {
            Some(_) => problem(at, format!("the stack object {} is listed twice", key.1)),
            None => Ok(()),
        }
    }

    /// The number after `%jump-table.`, as an index.
    pub(super) fn jump_table_index(&mut self) -> Parsed<u32> {
        let (start, id) = (self.cursor.at, self.cursor.number::<u32>()?);
        let in_place = (!self.is_loading && (id as usize) < self.function.jump_tables.len()).then_some(id);
        let index = self.names.jump_tables.get(&id).copied().or(in_place);
        index.map_or_else(|| problem(start, format!("there is no jump table {id}")), Ok)
    }

    pub(super) fn define_jump_table(&mut self, at: usize, id: u32, blocks: Vec<Block>) -> Parsed<()> {
        if self.names.jump_tables.insert(id, self.function.jump_tables.len() as u32).is_some() {
            return problem(at, format!("the jump table {id} is listed twice"));
        }
        self.function.jump_tables.push(blocks);
        Ok(())
    }
}
