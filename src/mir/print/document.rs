//! A function's whole MIR document.

use std::fmt::Write;

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;

use super::Printer;
use crate::mir::document::{ListEnd, Piece};
use crate::mir::{Block, Function, Inst, Probability, Properties, RegKind, StackObject, Text, VirtReg, VirtRegName};
use crate::target::LaneMask;

/// llc breaks a flow list or mapping at the first comma past this column.
const WRAP_COLUMN: usize = 70;

impl Function {
    /// Appends the function's document, from `---` on. What llc wrote comes back byte for byte.
    pub fn print(&self, out: &mut String) {
        let start = out.len();
        let mut printer = Printer { function: self, out };
        let (listed, annotated) = self.class_placement();
        for &piece in &self.document.pieces {
            match piece {
                Piece::Carried(text) => _ = printer.text(text),
                Piece::Property(property) => _ = write!(printer.out, "{}", self.properties.contains(property)),
                Piece::MaxAlignment(written) => {
                    printer.number(self.new_objects().map(|object| object.align.into()).fold(written, u64::max));
                }
                Piece::CallSite { call, is_by_label, around } => printer.call_site(call, is_by_label, around),
                Piece::Registers { was_written: false } if listed.is_empty() => {}
                Piece::Registers { .. } => printer.indented(|printer| printer.registers(&listed)),
                Piece::LiveIns => printer.indented(Printer::live_ins),
                Piece::JumpTables => printer.indented(Printer::jump_tables),
                Piece::Body => printer.indented(|printer| printer.body(&annotated)),
                Piece::Additions(key, end) => printer.additions(key, end),
            }
        }
        if !out[start..].ends_with('\n') {
            out.push('\n');
        }
    }

    /// The registers to list under `registers:`, and those whose class is spelled on every operand.
    fn class_placement(&self) -> (Vec<VirtReg>, FixedBitSet) {
        let count = self.virt_regs.len();
        let [mut defined, mut shown, mut is_listed] = [(); 3].map(|()| FixedBitSet::with_capacity(count));
        let mut has_virt_regs = false;
        for inst in self.all_insts() {
            let mut is_result = true;
            for operand in &self[inst].operands {
                is_result &= operand.reg().is_some_and(|operand| operand.is_def() && !operand.is_implicit());
                let Some(reg) = operand.virt() else { continue };
                has_virt_regs = true;
                if operand.reg().is_some_and(|operand| operand.is_def()) {
                    defined.grow_and_insert(reg.index());
                }
                if is_result {
                    shown.grow_and_insert(reg.index());
                }
            }
        }
        if self.properties.contains(Properties::NO_VIRT_REGS) && !has_virt_regs {
            return (Vec::new(), FixedBitSet::new());
        }

        let mut listed = self.document.listed_regs.clone();
        is_listed.extend(listed.iter().map(|reg| reg.index()));
        let is_numbered = |&reg: &VirtReg| matches!(self[reg].name, VirtRegName::Number(_));
        let unlisted: Vec<VirtReg> = is_listed.zeroes().map(VirtReg::new).filter(is_numbered).collect();
        // Listing only the new registers would give them the lowest numbers when the file is next read.
        if count > self.document.loaded_regs || unlisted.iter().any(|&reg| !self[reg].hints.is_empty()) {
            listed.extend(unlisted.into_iter().filter(|&reg| self[reg].kind != RegKind::UNSTATED));
            is_listed.extend(listed.iter().map(|reg| reg.index()));
        }
        is_listed.intersect_with(&defined);
        shown.union_with(&is_listed);
        shown.toggle_range(..);
        (listed, shown)
    }

    /// The stack objects that the carried text does not list.
    fn new_objects(&self) -> impl Iterator<Item = &StackObject> {
        self.frame.objects.iter().skip(self.document.listed_objects).map(|(_, object)| object)
    }
}

impl Printer<'_> {
    /// Writes whole lines, as far in as the document's other keys.
    fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        let (start, indent) = (self.out.len(), self.function.document.indent);
        write(self);
        if indent > 0 {
            for line in self.out.split_off(start).lines() {
                _ = writeln!(self.out, "{:indent$}{line}", "");
            }
        }
    }

    /// A comma, and a new line that starts at `indent` if this one is full.
    fn comma(&mut self, indent: usize) -> &mut Self {
        self.push(", ");
        if self.out.bytes().rev().take(WRAP_COLUMN + 1).all(|byte| byte != b'\n') {
            _ = write!(self.out, "\n{:indent$}", "");
        }
        self
    }

    fn registers(&mut self, listed: &[VirtReg]) {
        self.push(if listed.is_empty() { "registers:       []\n" } else { "registers:\n" });
        for &reg in listed {
            let data = &self.function[reg];
            let VirtRegName::Number(number) = data.name else { continue };
            self.push("  - { id: ").number(number).push(", class: ").kind(reg).comma(6).push("preferred-register: '");
            if let Some(&hint) = data.hints.first() {
                self.reg(hint);
            }
            self.push("'");
            if !data.carried.is_empty() {
                self.comma(6).text(data.carried);
            }
            self.push(" }\n");
        }
    }

    fn live_ins(&mut self) {
        let function = self.function;
        self.push(if function.live_ins.is_empty() { "liveins:         []\n" } else { "liveins:\n" });
        for &(reg, copy) in &function.live_ins {
            self.push("  - { reg: '").reg(reg.into()).push("'").comma(6).push("virtual-reg: '");
            if let Some(copy) = copy.filter(|_| !function.properties.contains(Properties::NO_VIRT_REGS)) {
                self.reg(copy.into());
            }
            self.push("' }\n");
        }
    }

    fn jump_tables(&mut self) {
        let function = self.function;
        self.push("jumpTable:\n  kind:            ").text(function.document.jump_table_kind).push("\n  entries:\n");
        for (index, blocks) in function.jump_tables.iter().enumerate() {
            self.push("    - id:              ").number(index).push("\n      blocks:          [ ");
            for (position, &block) in blocks.iter().enumerate() {
                if position > 0 {
                    self.comma(25);
                }
                self.push("'").block_reference(block).push("'");
            }
            self.push(" ]\n");
        }
    }

    fn call_site(&mut self, call: Inst, is_by_label: bool, [before, between, after]: [Text; 3]) {
        let function = self.function;
        if function.is_placed(call) {
            let block = function.block_of(call);
            let position = || function.layout.iter().take_while(|&&other| other != block).count() as u32;
            let number = if is_by_label { function[block].label } else { position() };
            let offset = function.insts(block).take_while(|&other| other != call).count();
            self.text(before).number(number).text(between).number(offset).text(after);
        }
    }

    fn additions(&mut self, key: &str, end: ListEnd) {
        let function = self.function;
        let objects =
            function.new_objects().filter(|object| key == if object.is_fixed { "fixedStack" } else { "stack" });
        let entries = function.added_entries.iter().filter(|(list, _)| *list == key).map(|(_, entry)| entry.clone());
        let entries: Vec<String> = objects.map(|object| self.stack_entry(object)).chain(entries).collect();
        let lines = |printer: &mut Self, indent: usize| {
            for entry in &entries {
                let entry = entry.replace('\n', &format!("\n{:indent$}    ", ""));
                _ = writeln!(printer.out, "{:indent$}- {entry}", "");
            }
        };
        match end {
            ListEnd::Empty(text) if entries.is_empty() => _ = self.text(text),
            ListEnd::Empty(_) => self.indented(|printer| lines(printer.push(key).push(":\n"), 2)),
            ListEnd::Block(indent) => {
                if !entries.is_empty() && !self.out.ends_with('\n') {
                    self.push("\n");
                }
                self.indented(|printer| lines(printer, indent));
            }
            ListEnd::Flow => entries.iter().for_each(|entry| _ = self.push(", ").push(&entry.replace('\n', ""))),
        }
    }

    fn stack_entry(&self, object: &StackObject) -> String {
        let StackObject { number, offset, size, align, .. } = object;
        if *size == 0 && !object.is_fixed {
            return format!("{{ id: {number}, type: variable-sized, alignment: {align} }}");
        }
        let name = if object.is_fixed { "" } else { "name: '', " };
        let kind = if object.is_spill_slot { "spill-slot" } else { "default" };
        let stack_id = if object.stack_id.is_empty() { "default" } else { &self.function.texts[object.stack_id] };
        format!(
            "{{ id: {number}, {name}type: {kind}, offset: {offset}, size: {size}, alignment: {align}, \n\
             stack-id: {stack_id}, callee-saved-register: '', callee-saved-restored: true, \n\
             debug-info-variable: '', debug-info-expression: '', debug-info-location: '' }}"
        )
    }

    fn body(&mut self, annotated: &FixedBitSet) {
        self.push("body:             |\n").blocks(annotated);
    }

    fn blocks(&mut self, annotated: &FixedBitSet) {
        let function = self.function;
        for (position, &block) in function.layout.iter().enumerate() {
            self.push(if position == 0 { "  " } else { "  \n  " });
            self.block_name(block).text(function[block].heading).push(":\n");
            let start = self.out.len();
            self.successors(block, function.layout.get(position + 1).copied());
            self.block_live_ins(block);
            if self.out.len() > start && function.first(block).is_some() {
                self.push("  \n");
            }
            for inst in function.insts(block) {
                let is_member = function[inst].is_bundled_with_previous();
                self.push(if is_member { "      " } else { "    " }).instr(&function[inst], annotated);
                self.push(match (is_member, function.next_in_bundle(inst).is_some()) {
                    (false, true) => " {\n",
                    (true, false) => "\n    }\n",
                    _ => "\n",
                });
            }
        }
    }

    fn successors(&mut self, block: Block, next: Option<Block>) {
        let function = self.function;
        let data = &function[block];
        // Written out, even shares would be rounded differently when they are read back.
        let may_be_implied = data.successors.is_empty()
            || (function.document.inferred_blocks.contains(block.index())
                && data.probabilities[..] == Probability::shares(data.successors.len()));
        if may_be_implied && function.implied_successors(block, next) == data.successors[..] {
            return;
        }
        self.push("    successors:");
        for (position, (&successor, probability)) in data.successors.iter().zip(&data.probabilities).enumerate() {
            self.push(if position == 0 { " " } else { ", " }).block_reference(successor).push("(0x");
            let digits = (0..8).rev().filter_map(|place| char::from_digit(probability.0 >> (4 * place) & 15, 16));
            self.out.extend(digits);
            self.push(")");
        }
        self.push("\n");
    }

    fn block_live_ins(&mut self, block: Block) {
        let data = &self.function[block];
        let mut separator = "    liveins: ";
        for &(reg, lanes) in &data.live_ins {
            self.push(std::mem::replace(&mut separator, ", ")).reg(reg.into());
            if lanes != LaneMask::ALL {
                _ = write!(self.out, ":0x{lanes}");
            }
        }
        for &written in &data.unknown_live_ins {
            self.push(std::mem::replace(&mut separator, ", ")).text(written);
        }
        if separator == ", " {
            self.push("\n");
        }
    }
}
