//! The flag words of inline assembly, which dumps and the MIR of LLVM 23 spell in words.

use cranelift_entity::EntityRef;

use super::Reader;
use super::cursor::Cursor;
use super::error::{Parsed, problem};
use crate::mir::{Instr, Operand, UnknownKind, Verbatim};
use crate::target::Opcode;

/// By bit.
const EFFECTS: [&str; 7] =
    ["sideeffect", "alignstack", "inteldialect", "mayload", "maystore", "isconvergent", "unwind"];

/// By number, from 1.
const KINDS: [&str; 7] = ["reguse", "regdef", "regdef-ec", "clobber", "imm", "mem", "func"];

impl Cursor<'_> {
    /// `regdef:GR32`, or a dump's `$0:[regdef:GR32]`.
    fn sees_asm_group(&self) -> bool {
        (self.peek() == b'$' && self.peek_at(1).is_ascii_digit()) || KINDS.contains(&self.peek_name())
    }
}

impl Reader<'_> {
    /// Reads an operand of inline assembly, unless it is written as any other instruction's would be.
    pub(super) fn worded_asm_operand(&mut self, opcode: Opcode) -> Parsed<bool> {
        let start = self.cursor.at;
        let word = match self.operands.len() {
            // A dump has no comma between the text and its effects.
            0 if self.is_dump && self.cursor.eat("&") => {
                if self.cursor.peek() == b'"' {
                    self.cursor.quoted()?
                } else {
                    self.cursor.dotted_name()
                };
                let text = self.text_since(start);
                self.operands.push(Operand::Verbatim(Verbatim::ExternalSymbol, text));
                self.asm_effects()?
            }
            1 if self.cursor.peek().is_ascii_lowercase() => self.asm_effects()?,
            2.. if self.cursor.sees_asm_group() => self.asm_group()?,
            _ => return Ok(false),
        };
        if !self.is_dump {
            self.keep_spelling(opcode, word.into(), start);
        }
        self.operands.push(Operand::Imm(word.into()));
        Ok(true)
    }

    fn asm_effects(&mut self) -> Parsed<u32> {
        let words = &self.cursor.text[self.cursor.balanced(b",")?];
        Ok(EFFECTS.iter().enumerate().map(|(bit, word)| u32::from(words.contains(word)) << bit).sum())
    }

    fn asm_group(&mut self) -> Parsed<u32> {
        let (start, is_bracketed) = (self.cursor.at, self.cursor.eat("$"));
        if is_bracketed {
            self.cursor.number::<u32>()?;
            self.cursor.expect(":[")?;
        }
        let name = self.cursor.name();
        let Some(kind) = KINDS.iter().position(|&kind| kind == name) else {
            return problem(start, "expected a kind of inline assembly operand, such as `regdef`");
        };
        let mut word = kind as u32 + 1;
        if self.cursor.eat(":") {
            let constraint = self.cursor.name();
            match self.function.target.class_by_name(&constraint.to_ascii_lowercase()) {
                _ if word > 3 => word |= u32::from(constraint == "m") << 18,
                Some(class) => word |= (u32::from(class.0) + 1) << 16,
                None => self.note_unknown(UnknownKind::Class, constraint),
            }
        }
        if self.cursor.eat(" tiedto:$") {
            word = word & 7 | 1 << 31 | u32::from(self.cursor.number::<u8>()?) << 16;
        }
        word |= u32::from(self.cursor.eat(" foldable")) << 30;
        if is_bracketed {
            self.cursor.expect("]")?;
        }
        Ok(word | self.asm_group_size()? << 3)
    }

    /// How many operands follow before the next group. Implicit ones that trail the last group are not its own.
    fn asm_group_size(&self) -> Parsed<u32> {
        let (mut ahead, mut size) = (self.cursor, 0);
        while size < 0x1fff && ahead.eat_token(",") {
            let is_trailing = ahead.sees("!") || ahead.sees("debug-") || (size > 0 && ahead.sees("implicit"));
            if ahead.sees_asm_group() || is_trailing {
                break;
            }
            ahead.balanced(b",")?;
            size += 1;
        }
        Ok(size)
    }

    /// A flag word numbers its class, and another LLVM's numbers differ. Its spelling has the name.
    pub(super) fn name_asm_classes(&mut self, instr: &Instr) {
        let target = self.function.target;
        for group in instr.asm_groups() {
            let Some(numbered) = group.class() else { continue };
            let spelling = self.document.spellings.get(&(instr.opcode, group.index, group.word.into()));
            let name =
                spelling.and_then(|&spelling| self.function.texts[spelling].split(':').nth(1)?.split(' ').next());
            let name = name.map(str::to_ascii_lowercase);
            match name.as_deref().map(|name| target.class_by_name(name)) {
                Some(Some(named)) => _ = self.document.asm_classes.insert(numbered, named),
                None if numbered.index() < target.class_count() => {}
                _ => self.note_unknown(UnknownKind::Class, &name.unwrap_or_else(|| numbered.0.to_string())),
            }
        }
    }
}
