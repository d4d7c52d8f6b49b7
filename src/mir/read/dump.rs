//! The text of `-print-before` and `-print-after`, which is nearly MIR and has the real slot numbers.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use memchr::memmem;
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::error::Parsed;
use super::module::Part;
use super::{Reader, new_function, yaml};
use crate::mir::document::{ListEnd, Piece};
use crate::mir::{Function, Inst, Mask, Properties, Reg, StackObject, Text, UnknownKind};
use crate::target::{FunctionFacts, PhysReg, RegMask};

pub const DUMP_START: &str = "# Machine code for function ";
pub const DUMP_END: &str = "# End machine code for function ";
/// The distance between two slot numbers, before anything is inserted.
pub const SLOT_SPACING: u32 = 16;

const PROPERTY_WORDS: [(&str, Properties); 5] = [
    ("IsSSA", Properties::SSA),
    ("NoPHIs", Properties::NO_PHIS),
    ("NoVRegs", Properties::NO_VIRT_REGS),
    ("TracksLiveness", Properties::TRACKS_LIVENESS),
    ("TiedOpsRewritten", Properties::TIES_REWRITTEN),
];

/// One for each dump in the text. A dump that was cut off runs to the next one.
pub(super) fn parts(text: &str) -> Vec<Part> {
    let mut starts: Vec<usize> = memmem::find_iter(text.as_bytes(), DUMP_START).collect();
    starts.push(text.len());
    let part = |pair: &[usize]| {
        let mut cursor = Cursor::over(text, pair[0]..pair[1]);
        let title = &cursor.line()[DUMP_START.len()..];
        let name = title.rsplit_once(':').map_or(title, |(name, _)| name).into();
        if let Some(end) = memmem::find(cursor.rest(), DUMP_END.as_bytes()) {
            cursor.at += end;
            cursor.line();
        } else {
            cursor.at = pair[1];
        }
        Part { name, range: pair[0]..cursor.at, content: pair[0] }
    };
    starts.windows(2).map(part).collect()
}

pub(super) fn read(file: &Arc<String>, part: &Part, mut facts: FunctionFacts) -> Parsed<Function> {
    let mut code = Cursor::over(file, part.range.clone());
    let title = code.line();
    let mut heading = Vec::new();
    while !code.is_done() && !starts_block(code) {
        code.skip_blanks();
        let start = code.at;
        heading.push(Cursor::over(file, start..start + code.line().trim_end().len()));
    }
    let objects = stack_objects(&heading)?;
    facts.frame.has_stack_objects = !objects.is_empty();
    for (_, object) in objects.iter().filter(|(_, object)| !object.is_fixed) {
        facts.frame.has_dynamic_allocas |= object.size == 0;
        facts.frame.max_align = facts.frame.max_align.max(object.align.into());
    }
    facts.frame.has_calls = memmem::find(code.rest(), b"<regmask").is_some();
    facts.frame.adjusts_stack = facts.frame.has_calls;

    let mut function = new_function(file, part, &facts)?;
    let mut reader = Reader::new(&mut function, file);
    objects.into_iter().try_for_each(|(at, object)| reader.define_stack_object(at, object))?;
    reader.number_regs_in_order(code)?;
    reader.define_blocks(code)?;
    reader.number_blocks_in_order();
    heading.into_iter().try_for_each(|line| reader.heading_line(line))?;
    reader.is_dump = true;
    reader.body(code)?;
    reader.order_predecessors(code);
    for (word, property) in PROPERTY_WORDS {
        let is_stated = title.rsplit(':').next().is_some_and(|words| words.split(',').any(|w| w.trim() == word));
        reader.function.properties.set(property, is_stated);
    }
    reader.function.properties.insert(Properties::AS_COMPILED);
    reader.settle_slots();
    reader.lay_out_as_mir();
    reader.finish();
    Ok(function)
}

fn starts_block(mut line: Cursor) -> bool {
    line.take_while(|byte| matches!(byte, b' ' | b'\t' | b'0'..=b'9' | b'B'));
    line.sees("bb.")
}

/// From lines such as `fi#-1: size=8, align=16, fixed, at location [SP+8]`.
fn stack_objects(heading: &[Cursor]) -> Parsed<Vec<(usize, StackObject)>> {
    let mut objects = Vec::new();
    for mut line in heading.iter().copied().filter(|line| line.sees("fi#") && !line.rest().ends_with(b"dead")) {
        let (at, is_fixed) = (line.at, line.sees("fi#-"));
        line.eat("fi#");
        let number = if is_fixed { objects.len() as u32 } else { line.number()? };
        let field = |key: &str| {
            let start = memmem::find(line.rest(), key.as_bytes()).map(|distance| line.at + distance + key.len());
            start.map_or(Ok(0), |at| Cursor { at, ..line }.number::<u32>())
        };
        let (size, align) = (field("size=")?.into(), field("align=")?.max(1));
        let offset = if is_fixed { i64::from(field("[SP+")?) - i64::from(field("[SP-")?) } else { 0 };
        objects.push((at, StackObject { number, is_fixed, offset, size, align, ..StackObject::default() }));
    }
    Ok(objects)
}

impl<'a> Reader<'a> {
    /// A dump shows the compiler's own numbers, so those are the order that breaks ties.
    fn number_regs_in_order(&mut self, code: Cursor<'a>) -> Parsed<()> {
        let mut numbers = std::collections::BTreeMap::new();
        for distance in memchr::memchr_iter(b'%', code.rest()) {
            let mut cursor = Cursor { at: code.at + distance + 1, ..code };
            if cursor.peek().is_ascii_digit()
                && let Ok(number) = cursor.number::<u32>()
                && matches!(cursor.peek(), b':' | b'.')
            {
                numbers.insert(number, cursor.at);
            }
        }
        numbers.into_iter().try_for_each(|(number, at)| self.numbered_reg(at, number).map(drop))
    }

    /// The order of a block's predecessors decides that of its merges, and only a comment tells it.
    fn order_predecessors(&mut self, mut code: Cursor<'a>) {
        let mut block = None;
        let label = |text: &str| text.split(|it: char| !it.is_ascii_digit()).next()?.parse::<u32>().ok();
        while !code.is_done() {
            let (is_heading, line) = (starts_block(code), code.line());
            let mut named = line.split("bb.").skip(1).filter_map(|rest| self.names.blocks.get(&label(rest)?).copied());
            if is_heading {
                block = named.next();
            } else if let Some(block) = block.filter(|_| line.trim_start().starts_with("; predecessors:")) {
                let positions: FxHashMap<_, _> = named.zip(0..).collect();
                self.function.blocks[block].predecessors.sort_by_key(|it| positions.get(it).copied());
            }
        }
    }

    fn heading_line(&mut self, line: Cursor<'a>) -> Parsed<()> {
        self.cursor = line;
        if self.cursor.eat("%jump-table.") {
            let (id, mut blocks) = (self.cursor.number()?, Vec::new());
            self.cursor.expect(":")?;
            while !self.cursor.is_done() {
                blocks.push(self.block_reference()?);
                self.cursor.skip_blanks();
            }
            self.define_jump_table(line.at, id, blocks)?;
        } else if self.cursor.eat("cp#") {
            let id: u32 = self.cursor.number()?;
            self.cursor.expect(":")?;
            let value = self.cursor.balanced(b",")?;
            self.document.constants.insert(id, self.text(value));
            self.function.constant_count = id.saturating_add(1);
        } else if self.cursor.eat_token("Function Live Ins:") {
            while !self.cursor.is_done() {
                let reg = self.reg()?.and_then(Reg::phys);
                let copy = if self.cursor.eat_token(" in ") { self.reg()?.and_then(Reg::virt) } else { None };
                self.function.live_ins.extend(reg.map(|reg| (reg, copy)));
                self.cursor.eat_token(",");
            }
        }
        Ok(())
    }

    /// Keeps the slot numbers only if every line that needs one has one, in rising order.
    fn settle_slots(&mut self) {
        let function = &mut *self.function;
        let Some(mut slots) = function.given_slots.take() else { return };
        let has_slot = |&inst: &Inst| !function[inst].is_debug() && !function[inst].is_bundled_with_previous();
        let numbers: Vec<u32> = (function.layout.iter())
            .flat_map(|&block| {
                let insts = function.insts(block).filter(has_slot);
                [slots.blocks[block]].into_iter().chain(insts.map(|inst| slots.insts[inst]))
            })
            .collect();
        let is_valid = |&number: &u32| number % 4 == 0 && number <= crate::mir::GivenSlots::MAX;
        if numbers.is_sorted_by(|a, b| a < b) && numbers.iter().all(is_valid) {
            slots.end = numbers.last().map_or(0, |last| last + SLOT_SPACING);
            function.given_slots = Some(slots);
        }
    }

    fn lay_out_as_mir(&mut self) {
        let texts = &mut self.function.texts;
        let mut pieces =
            vec![Piece::Carried(texts.add(&format!("---\nname:            {}\n", yaml::quote(&self.function.name))))];
        for (key, property) in [
            ("tracksRegLiveness: ", Properties::TRACKS_LIVENESS),
            ("noPhis:          ", Properties::NO_PHIS),
            ("isSSA:           ", Properties::SSA),
        ] {
            pieces.extend([Piece::Carried(texts.add(key)), Piece::Property(property), Piece::Carried(texts.add("\n"))]);
        }
        pieces.extend([Piece::Registers { was_written: true }, Piece::LiveIns]);
        pieces.extend(["fixedStack", "stack"].map(|key| Piece::Additions(key, ListEnd::Empty(Text::EMPTY))));
        if !self.function.jump_tables.is_empty() {
            self.document.jump_table_kind = texts.add("block-address");
            pieces.push(Piece::JumpTables);
        }
        pieces.extend([Piece::Body, Piece::Carried(texts.add("...\n"))]);
        self.document.pieces = pieces;
    }

    /// After `<regmask`: the first of the preserved registers, and how many more there are.
    pub(super) fn dumped_mask(&mut self) -> Parsed<Option<Mask>> {
        let (start, mut listed) = (self.cursor.at, Vec::new());
        while self.cursor.peek() == b'$' {
            listed.extend(self.reg()?.and_then(Reg::phys));
            self.cursor.skip_blanks();
        }
        let more: usize = if self.cursor.eat("and ") { self.cursor.number()? } else { 0 };
        self.cursor.take_while(|byte| !matches!(byte, b'>' | b'\n'));
        self.cursor.expect(">")?;
        let written = &self.cursor.text[start..self.cursor.at];
        if let Some(&mask) = self.names.dumped_masks.get(written) {
            return Ok(mask);
        }

        let target = self.function.target;
        let preserved = |mask: RegMask| target.regs().filter(move |&reg| !target.mask_clobbers(mask, reg));
        let mut fitting = target.masks().filter(|&mask| {
            preserved(mask).take(listed.len()).eq(listed.iter().copied())
                && preserved(mask).skip(listed.len()).count() == more
        });
        let mask = match fitting.next() {
            Some(first) if fitting.all(|other| preserved(other).eq(preserved(first))) => Some(Mask::Named(first)),
            None if more == 0 => Some(self.add_mask(listed.iter().copied().map(PhysReg::index).collect())),
            _ => {
                self.note_unknown(UnknownKind::DumpedMask, "<regmask ...>");
                None
            }
        };
        self.names.dumped_masks.insert(written, mask);
        Ok(mask)
    }
}
