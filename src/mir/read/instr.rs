//! Instructions and their operands.

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;

use super::Reader;
use super::cursor::{Cursor, is_name_byte};
use super::error::{Parsed, problem};
use crate::mir::{
    Instr, InstrFlags, Mask, MemoryFlags, MemoryOperand, Operand, Reg, RegFlags, RegOperand, UnknownKind, Verbatim,
};
use crate::target::{Opcode, OpcodeFlags, SubReg};

/// So that the index of a tied operand fits 16 bits.
const MAX_OPERANDS: usize = 65_000;

/// Where an operand that is not interpreted ends.
const OPERAND_ENDS: &[u8] = b",:{";

fn reg_flag(word: &str) -> Option<RegFlags> {
    Some(match word {
        "implicit" => RegFlags::IMPLICIT,
        "implicit-def" => RegFlags::IMPLICIT | RegFlags::DEF,
        "def" => RegFlags::DEF,
        "dead" => RegFlags::DEAD,
        "killed" => RegFlags::KILL,
        "undef" => RegFlags::UNDEF,
        "internal" => RegFlags::INTERNAL,
        "early-clobber" => RegFlags::EARLY_CLOBBER,
        "debug-use" => RegFlags::DEBUG,
        "renamable" => RegFlags::RENAMABLE,
        _ => return None,
    })
}

/// Whether the word starts something that follows the operands.
fn is_attachment(word: &str) -> bool {
    matches!(
        word,
        "debug-location"
            | "debug-instr-number"
            | "pre-instr-symbol"
            | "post-instr-symbol"
            | "heap-alloc-marker"
            | "pcsections"
            | "mmra"
            | "cfi-type"
            | "deactivation-symbol"
    )
}

impl Cursor<'_> {
    fn ends_operands(&self) -> bool {
        self.ends_line() || matches!(self.peek(), b'{' | b':')
    }

    fn sees_reg_operand(&self) -> bool {
        match self.peek() {
            b'$' => !self.peek_at(1).is_ascii_digit(),
            b'_' => !is_name_byte(self.peek_at(1)),
            b'%' if self.peek_at(1).is_ascii_digit() => true,
            b'%' => {
                let mut ahead = Cursor { at: self.at + 1, ..*self };
                let others = ["bb", "stack", "fixed-stack", "const", "jump-table", "subreg", "ir", "ir-block"];
                !(others.contains(&ahead.name()) && ahead.peek() == b'.')
            }
            b'd' | b'e' | b'i' | b'k' | b'r' | b'u' => reg_flag(self.peek_name()).is_some(),
            _ => false,
        }
    }
}

impl Reader<'_> {
    /// Stops at the end of the line, at a comment or at the `{` of a bundle.
    pub(super) fn instr(&mut self) -> Parsed<Instr> {
        let start = self.cursor.at;
        self.operands.clear();
        if self.cursor.sees_reg_operand() {
            loop {
                let result = self.reg_operand(RegFlags::DEF)?;
                self.operands.push(result);
                if !self.cursor.eat_token(",") {
                    break;
                }
            }
            self.cursor.expect("=")?;
        }
        let mut instr = self.flags_and_opcode()?;
        while !self.cursor.ends_operands() {
            if self.cursor.sees_reg_operand() {
                let operand = self.reg_operand(RegFlags::empty())?;
                self.operands.push(operand);
            } else if self.cursor.peek().is_ascii_lowercase() && is_attachment(self.cursor.peek_name()) {
                self.attachment(&mut instr)?;
            } else if !(instr.is_inline_asm() && self.worded_asm_operand(instr.opcode)?) {
                let operand = self.other_operand(instr.opcode)?;
                self.operands.push(operand);
            }
            self.cursor.skip_space();
            if !self.cursor.eat_token(",") {
                break;
            }
        }
        if self.cursor.eat_token("::") {
            loop {
                instr.memory.push(self.memory_operand()?);
                self.cursor.skip_space();
                if !self.cursor.eat_token(",") {
                    break;
                }
            }
        }
        if self.operands.len() > MAX_OPERANDS {
            return problem(start, format!("an instruction may have at most {MAX_OPERANDS} operands"));
        }
        instr.operands = self.operands.clone();
        self.complete(start, &mut instr)?;
        Ok(instr)
    }

    fn flags_and_opcode(&mut self) -> Parsed<Instr> {
        let mut instr = Instr::new(Opcode::UNKNOWN, []);
        let first = self.cursor.at;
        loop {
            let (start, word) = (self.cursor.at, self.cursor.dotted_name());
            if !word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
                self.cursor.at = start;
                return self.cursor.expected("an instruction");
            }
            let end = self.cursor.at;
            self.cursor.skip_space();
            if let Some(opcode) = self.function.target.opcode_by_name(word).filter(|&found| found != Opcode::UNKNOWN) {
                instr.opcode = opcode;
                return Ok(instr);
            }
            match word {
                "frame-setup" => instr.flags |= InstrFlags::FRAME_SETUP,
                "frame-destroy" => instr.flags |= InstrFlags::FRAME_DESTROY,
                "nofpexcept" => instr.flags |= InstrFlags::NO_FP_EXCEPT,
                // Any other flag, of this LLVM or a later one, is in lower case and has a word after it.
                _ if word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
                    && self.cursor.peek().is_ascii_alphabetic()
                    && !self.cursor.sees_reg_operand() => {}
                _ => {
                    self.note_unknown(UnknownKind::Opcode, word);
                    instr.unknown_opcode = self.text(start..end);
                    return Ok(instr);
                }
            }
            if !instr.carried_flags.is_empty() || !(word.starts_with("frame-") || word == "nofpexcept") {
                instr.carried_flags = self.text(first..end);
            }
        }
    }

    /// Leaves the cursor after any space.
    fn reg_operand(&mut self, mut flags: RegFlags) -> Parsed<Operand> {
        let (start, is_result) = (self.cursor.at, flags.contains(RegFlags::DEF));
        while self.cursor.peek().is_ascii_lowercase() {
            let Some(flag) = reg_flag(self.cursor.peek_name()) else { return self.cursor.expected("a register") };
            flags |= flag;
            self.cursor.name();
            self.cursor.skip_space();
        }
        let reg = self.reg()?;
        let mut is_known = reg.is_some();
        let mut operand = RegOperand::new(reg.unwrap_or_default(), flags);
        if self.cursor.eat(".") {
            let (at, name) = (self.cursor.at, self.cursor.name());
            if name.is_empty() || (is_known && operand.virt().is_none()) {
                return problem(at, "a sub-register index is a name after a virtual register");
            }
            match self.function.target.sub_reg_by_name(name) {
                Some(index) => operand.sub = index,
                None => {
                    self.note_unknown(UnknownKind::SubRegIndex, name);
                    is_known = false;
                }
            }
        }
        let mut end = self.cursor.at;
        self.cursor.skip_space();
        if self.cursor.peek() == b':' && self.cursor.peek_at(1) != b':' {
            let Some(reg) = operand.virt() else {
                return problem(self.cursor.at, "only a virtual register has a class");
            };
            self.cursor.eat_token(":");
            self.class_or_bank(reg)?;
            end = self.cursor.at;
            self.cursor.skip_space();
        }
        if self.cursor.peek() != b'(' {
            operand.flags |= RegFlags::TYPE_OMITTED;
        }
        while self.cursor.peek() == b'(' {
            self.tie_or_type(&mut operand)?;
            end = self.cursor.at;
            self.cursor.skip_space();
        }
        let kind = if is_result { Verbatim::UnknownResult } else { Verbatim::Other };
        Ok(if is_known { operand.into() } else { Operand::Verbatim(kind, self.text(start..end)) })
    }

    fn tie_or_type(&mut self, operand: &mut RegOperand) -> Parsed<()> {
        let inside = self.cursor.parenthesised()?;
        let mut cursor = Cursor::over(self.cursor.text, inside.clone());
        if cursor.eat_token("tied-def") {
            let def: usize = cursor.number()?;
            if operand.is_def() || def > MAX_OPERANDS {
                return problem(inside.start, "only a use can be tied, and only to a def of its instruction");
            }
            operand.set_tied_to(Some(def));
        } else if let Some(reg) = operand.virt() {
            if self.is_loading {
                self.function.virt_regs[reg].low_level_type = self.text(inside);
            }
        } else {
            return problem(inside.start, "only a virtual register has a type");
        }
        Ok(())
    }

    fn other_operand(&mut self, opcode: Opcode) -> Parsed<Operand> {
        let start = self.cursor.at;
        if opcode != Opcode::CFI_INSTRUCTION
            && let Some(operand) = self.interpreted_operand(opcode)?
        {
            return Ok(operand);
        }
        self.cursor.at = start;
        let mut range = self.cursor.balanced(OPERAND_ENDS)?;
        // A CFI directive is one operand, commas and all.
        while opcode == Opcode::CFI_INSTRUCTION
            && let mut ahead = self.cursor
            && ahead.eat_token(",")
            && !is_attachment(ahead.peek_name())
        {
            range.end = ahead.balanced(OPERAND_ENDS)?.end;
            self.cursor = ahead;
        }
        let written = &self.cursor.text[range.clone()];
        let flagged = written.strip_prefix("target-flags(").and_then(|rest| rest.split_once(')'));
        let kind = match flagged.map_or(written, |(_, rest)| rest.trim_start()).as_bytes() {
            [] => return self.cursor.expected("an operand"),
            [b'@', ..] => Verbatim::Global,
            [b'&', ..] => Verbatim::ExternalSymbol,
            [b'!', ..] => Verbatim::Metadata,
            rest if rest.starts_with(b"%const.") => Verbatim::ConstantPool,
            _ => Verbatim::Other,
        };
        // A register hidden in carried text would escape every pass.
        if kind != Verbatim::Metadata && opcode != Opcode::CFI_INSTRUCTION {
            self.reject_stray_register(range.clone())?;
        }
        let text = self.text(range);
        Ok(Operand::Verbatim(kind, *self.names.verbatim.entry(written).or_insert(text)))
    }

    fn reject_stray_register(&self, range: std::ops::Range<usize>) -> Parsed<()> {
        let mut cursor = Cursor::over(self.cursor.text, range);
        while !cursor.is_done() {
            cursor.balanced(b" ")?;
            cursor.skip_blanks();
            if matches!(cursor.peek(), b'%' | b'$') && cursor.sees_reg_operand() {
                return problem(cursor.at, "expected `,` or a register flag before this register");
            }
        }
        Ok(())
    }

    fn interpreted_operand(&mut self, opcode: Opcode) -> Parsed<Option<Operand>> {
        let target = self.function.target;
        Ok(match self.cursor.peek() {
            b'0'..=b'9' | b'-' => self.immediate(opcode)?,
            b'%' if self.cursor.sees("%bb.") => Some(Operand::Block(self.block_reference()?)),
            b'%' if self.cursor.eat("%jump-table.") => Some(Operand::JumpTable(self.jump_table_index()?)),
            b'%' if self.cursor.eat("%subreg.") => {
                let name = self.cursor.name();
                let index = target.sub_reg_by_name(name);
                if index.is_none() {
                    self.note_unknown(UnknownKind::SubRegIndex, name);
                }
                index.map(Operand::SubRegIndex)
            }
            b'%' => self.stack_reference()?.map(Operand::Stack),
            b'<' if self.cursor.eat_token("<regmask") => self.dumped_mask()?.map(Operand::Mask),
            b'C' if self.cursor.eat("CustomRegMask(") => self.custom_mask()?.map(Operand::Mask),
            b'a'..=b'z' | b'A'..=b'Z' => {
                let name = self.cursor.name();
                self.cursor.skip_space();
                if !self.cursor.ends_operands() && self.cursor.peek() != b',' {
                    return Ok(None);
                }
                // Nothing but a mask is a bare word.
                let mask = target.mask_by_name(name);
                if mask.is_none() {
                    self.note_unknown(UnknownKind::Mask, name);
                }
                mask.map(|mask| Operand::Mask(Mask::Named(mask)))
            }
            _ => None,
        })
    }

    fn immediate(&mut self, opcode: Opcode) -> Parsed<Option<Operand>> {
        let (start, written) = (self.cursor.at, self.cursor.dotted_name());
        let Ok(value) = written.parse().or_else(|_| written.parse().map(u64::cast_signed)) else {
            return problem(start, format!("`{written}` is not a 64-bit decimal number"));
        };
        self.cursor.skip_blanks();
        if self.cursor.block_comment().is_some() {
            self.keep_spelling(opcode, value, start);
        }
        Ok(Some(Operand::Imm(value)))
    }

    /// Has the next operand's like printed as it is written from `start` to here.
    pub(super) fn keep_spelling(&mut self, opcode: Opcode, value: i64, start: usize) {
        let spelling = self.text_since(start);
        self.document.spellings.insert((opcode, self.operands.len(), value), spelling);
    }

    fn custom_mask(&mut self) -> Parsed<Option<Mask>> {
        let mut preserved = FixedBitSet::with_capacity(self.function.target.reg_count());
        self.cursor.skip_space();
        while !self.cursor.eat(")") {
            let Some(Reg::Phys(reg)) = self.reg()? else {
                self.note_unknown(UnknownKind::Mask, "CustomRegMask");
                return Ok(None);
            };
            preserved.insert(reg.index());
            self.cursor.skip_space();
            self.cursor.eat_token(",");
        }
        Ok(Some(self.add_mask(preserved)))
    }

    pub(super) fn add_mask(&mut self, preserved: FixedBitSet) -> Mask {
        let masks = &mut self.function.custom_masks;
        let index = masks.iter().position(|mask| *mask == preserved).unwrap_or_else(|| {
            masks.push(preserved);
            masks.len() - 1
        });
        Mask::Custom(index as u32)
    }

    fn attachment(&mut self, instr: &mut Instr) -> Parsed<()> {
        let (start, word) = (self.cursor.at, self.cursor.name());
        self.cursor.skip_space();
        if word == "debug-instr-number" {
            instr.debug_number = self.cursor.number()?;
            return Ok(());
        }
        let value = self.cursor.balanced(OPERAND_ENDS)?;
        if value.is_empty() {
            return self.cursor.expected(&format!("the value of `{word}`"));
        }
        if word == "debug-location" {
            instr.debug_location = self.text(value);
        } else if instr.carried_attachments.is_empty() {
            instr.carried_attachments = self.text(start..value.end);
        } else {
            let earlier = &self.function.texts[instr.carried_attachments];
            let joined = format!("{earlier}, {}", &self.cursor.text[start..value.end]);
            instr.carried_attachments = self.function.texts.add(&joined);
        }
        Ok(())
    }

    fn memory_operand(&mut self) -> Parsed<MemoryOperand> {
        let (start, inside) = (self.cursor.at, self.cursor.parenthesised()?);
        let mut access = MemoryOperand { text: self.text_since(start), flags: MemoryFlags::empty(), stack: None };
        let after = self.cursor;
        self.cursor = Cursor::over(after.text, inside);
        while !self.cursor.is_done() && self.cursor.peek() != b',' {
            match self.cursor.name() {
                "load" => access.flags |= MemoryFlags::LOAD,
                "store" => access.flags |= MemoryFlags::STORE,
                "invariant" => access.flags |= MemoryFlags::INVARIANT,
                "dereferenceable" => access.flags |= MemoryFlags::DEREFERENCEABLE,
                "volatile" | "monotonic" | "acquire" | "release" | "acq_rel" | "seq_cst" => {
                    access.flags |= MemoryFlags::ORDERED;
                }
                "from" | "into" | "on" => {
                    self.cursor.skip_space();
                    access.stack = self.stack_reference()?;
                    if matches!(self.cursor.name(), "constant-pool" | "got" | "jump-table") {
                        access.flags |= MemoryFlags::CONSTANT;
                    }
                    break;
                }
                "" if self.cursor.peek() == b'"' => _ = self.cursor.quoted()?,
                "" => self.cursor.at += 1,
                _ => {}
            }
        }
        self.cursor = after;
        if !access.flags.intersects(MemoryFlags::LOAD | MemoryFlags::STORE) {
            return problem(start, "a memory operand says `load` or `store`");
        }
        Ok(access)
    }

    /// Adds what the text leaves to the opcode, and completes the ties that it states.
    fn complete(&mut self, start: usize, instr: &mut Instr) -> Parsed<()> {
        let info = self.function.target.opcode(instr.opcode);
        let is_implicit = |operand: &Operand| operand.reg().is_some_and(RegOperand::is_implicit);
        if !instr.is_inline_asm() && instr.operands.iter().take(info.operands.len()).any(is_implicit) {
            instr.operands.sort_by_key(is_implicit);
        }
        for index in 0..instr.operands.len() {
            let Some(operand) = instr.operands[index].reg_mut() else { continue };
            if !info.has(OpcodeFlags::PRE_ISEL) {
                operand.flags.remove(RegFlags::TYPE_OMITTED);
            }
            if operand.is_def() {
                continue;
            }
            if instr.opcode.is_debug() {
                operand.flags |= RegFlags::DEBUG;
            }
            let Some(def) = operand.tied_to() else { continue };
            match instr.operands.get(def) {
                Some(Operand::Reg(other)) if other.is_def() && !other.is_tied() => instr.tie(def, index),
                Some(Operand::Verbatim(..)) if !self.document.unknown.is_empty() => {}
                _ => return problem(start, format!("operand {index} is tied to operand {def}, which is no free def")),
            }
        }
        instr.apply_constraints(info);
        self.name_sub_reg_indexes(instr);
        if instr.is_inline_asm() {
            self.name_asm_classes(instr);
        }
        Ok(())
    }

    /// Old tests give these indexes by number.
    fn name_sub_reg_indexes(&self, instr: &mut Instr) {
        let (first, step) = match instr.opcode {
            Opcode::REG_SEQUENCE | Opcode::EXTRACT_SUBREG => (2, 2),
            Opcode::INSERT_SUBREG | Opcode::SUBREG_TO_REG => (3, 1),
            _ => return,
        };
        for operand in instr.operands.iter_mut().skip(first).step_by(step) {
            let is_meant = |index: &SubReg| operand.imm() == Some(index.0.into());
            if let Some(index) = operand.imm().and_then(|_| self.function.target.sub_reg_indexes().find(is_meant)) {
                *operand = Operand::SubRegIndex(index);
            }
        }
    }
}
