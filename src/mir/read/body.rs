//! Blocks, their successors and live-ins, and bundles.

use cranelift_entity::EntityRef;
use fixedbitset::FixedBitSet;

use super::Reader;
use super::cursor::Cursor;
use super::error::{Parsed, problem};
use super::names::check_number;
use crate::mir::{Block, BlockData, InstrFlags, Place, Probability, Properties, Reg};
use crate::target::LaneMask;

/// Each line takes a slot entry, of which there may be four million, and passes need room for theirs.
const MAX_LINES: u32 = 2_000_000;

/// The `48B` with which a dump starts a line.
fn slot_number(cursor: &mut Cursor) -> Option<u32> {
    if !cursor.peek().is_ascii_digit() {
        return None;
    }
    let mut ahead = *cursor;
    let number = ahead.number().ok().filter(|_| ahead.eat_token("B"))?;
    *cursor = ahead;
    Some(number)
}

impl<'a> Reader<'a> {
    /// Makes the blocks, so that the code can refer to later ones.
    pub(super) fn define_blocks(&mut self, mut cursor: Cursor<'a>) -> Parsed<()> {
        let mut lines = 0;
        while !cursor.is_done() {
            cursor.skip_blanks();
            slot_number(&mut cursor);
            let start = cursor.at;
            if cursor.eat("bb.") {
                let label = check_number(start, cursor.number()?)?;
                let heading = cursor.balanced(b":")?;
                cursor.expect(":")?;
                let attributes = cursor.text[heading.clone()].rsplit('"').next().unwrap_or_default();
                let has = |word| attributes.split(['(', ')', ',', ' ']).skip(1).any(|attribute| attribute == word);
                let block = self.function.blocks.push(BlockData {
                    label,
                    heading: self.text(heading),
                    is_landing_pad: has("landing-pad"),
                    is_funclet_entry: has("ehfunclet-entry"),
                    is_asm_goto_target: has("inlineasm-br-indirect-target"),
                    ..BlockData::default()
                });
                self.function.layout.push(block);
                if self.names.blocks.insert(label, block).is_some() {
                    return problem(start, format!("bb.{label} is defined twice"));
                }
            }
            cursor.line();
            lines += 1;
            if lines > MAX_LINES {
                return problem(start, format!("the code of a function may have at most {MAX_LINES} lines"));
            }
        }
        self.function.instrs.reserve(lines as usize);
        Ok(())
    }

    /// Gives blocks the compiler's own order, in which those that split an edge come late. It breaks ties.
    pub(super) fn number_blocks_in_order(&mut self) {
        let written = std::mem::take(&mut self.function.blocks);
        let mut sorted: Vec<_> = written.iter().collect();
        sorted.sort_by_key(|(_, data)| data.label);
        for (position, data) in sorted {
            let block = self.function.blocks.push(data.clone());
            self.function.layout[position.index()] = block;
            self.names.blocks.insert(data.label, block);
        }
    }

    pub(super) fn body(&mut self, cursor: Cursor<'a>) -> Parsed<()> {
        self.cursor = cursor;
        self.document.inferred_blocks.grow(self.function.blocks.len());
        // A dump lists every edge, so there a block without the list ends in a call that never returns.
        self.document.inferred_blocks.set_range(.., !self.is_dump);
        let (mut current, mut position) = (None, 0);
        // Where the `{` of the bundle being read stands.
        let mut open_bundle: Option<usize> = None;
        while !self.cursor.is_done() {
            self.cursor.skip_blanks();
            let slot = slot_number(&mut self.cursor);
            if self.cursor.sees("bb.") && open_bundle.is_none() {
                let block = self.function.layout[position];
                position += 1;
                if let Some(slot) = slot {
                    self.function.given_slots.get_or_insert_default().blocks[block] = slot;
                }
                current = Some(block);
                self.cursor.balanced(b":")?;
                self.cursor.expect(":")?;
            }
            self.block_line(current, slot, &mut open_bundle)?;
            self.cursor.line();
        }
        if let Some(at) = open_bundle {
            return problem(at, "this bundle has no `}`");
        }
        self.connect_blocks();
        self.work_out_properties();
        Ok(())
    }

    /// Reads up to the end of the line, or to its comment.
    fn block_line(&mut self, block: Option<Block>, slot: Option<u32>, open_bundle: &mut Option<usize>) -> Parsed<()> {
        loop {
            self.cursor.skip_space();
            if self.cursor.ends_line() || self.cursor.peek() == b'#' {
                return Ok(());
            }
            let (start, Some(block)) = (self.cursor.at, block) else {
                return self.cursor.expected("a block such as `bb.0:`");
            };
            if self.cursor.eat_token("successors:") {
                self.document.inferred_blocks.remove(block.index());
                return self.list(|reader| reader.successor(block));
            }
            if self.cursor.eat_token("liveins:") {
                return self.list(|reader| reader.live_in(block));
            }
            if self.cursor.eat("}") {
                open_bundle.take().map_or_else(|| problem(start, "this `}` closes no bundle"), Ok)?;
                continue;
            }
            if let Some(at) = open_bundle.filter(|_| self.cursor.sees("bb.")) {
                return problem(at, "this bundle has no `}`");
            }

            let mut instr = self.instr()?;
            instr.flags.set(InstrFlags::BUNDLED_WITH_PREVIOUS, open_bundle.is_some());
            let inst = self.function.instrs.push(instr);
            self.function.place(inst, Place::end_of(block));
            if let Some(slot) = slot {
                self.function.given_slots.get_or_insert_default().insts[inst] = slot;
            }
            // A dump puts the brace after the comment that tells the source line.
            let brace = self.cursor.at;
            let opens = self.cursor.eat("{") || (self.is_dump && { self.cursor }.line().ends_with(" {"));
            if opens && open_bundle.replace(brace).is_some() {
                return problem(brace, "bundles do not nest");
            }
            if !opens && !self.cursor.ends_line() {
                return self.cursor.expected("`,` or the end of the line");
            }
        }
    }

    /// Items between commas, to the end of the line.
    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<()>) -> Parsed<()> {
        while !self.cursor.ends_line() {
            item(self)?;
            self.cursor.skip_space();
            if !self.cursor.ends_line() {
                self.cursor.expect(",")?;
            }
        }
        Ok(())
    }

    fn successor(&mut self, block: Block) -> Parsed<()> {
        let successor = self.block_reference()?;
        let mut weight = 0;
        self.cursor.skip_space();
        if self.cursor.eat_token("(") {
            weight = self.cursor.unsigned()?;
            self.cursor.expect(")")?;
        }
        let data = &mut self.function.blocks[block];
        data.successors.push(successor);
        data.probabilities.push(Probability(weight));
        Ok(())
    }

    fn live_in(&mut self, block: Block) -> Parsed<()> {
        if self.cursor.peek() != b'$' {
            return self.cursor.expected("a physical register");
        }
        let (start, reg) = (self.cursor.at, self.reg()?);
        let lanes = if self.cursor.eat_token(":") { LaneMask(self.cursor.unsigned()?) } else { LaneMask::ALL };
        let written = self.text_since(start);
        let data = &mut self.function.blocks[block];
        match reg {
            Some(Reg::Phys(reg)) => data.live_ins.push((reg, lanes)),
            _ => data.unknown_live_ins.push(written),
        }
        Ok(())
    }

    fn connect_blocks(&mut self) {
        let function = &mut *self.function;
        for (position, block) in function.layout.clone().into_iter().enumerate() {
            if self.document.inferred_blocks.contains(block.index()) {
                let successors = function.implied_successors(block, function.layout.get(position + 1).copied());
                function.blocks[block].probabilities = Probability::shares(successors.len()).into();
                function.blocks[block].successors = successors.into();
            } else if function[block].probabilities.iter().all(|probability| probability.0 == 0) {
                let count = function[block].probabilities.len() as u32;
                function.blocks[block].probabilities.fill_with(|| Probability::of(1, count));
            }
            for index in 0..function[block].successors.len() {
                let successor = function[block].successors[index];
                function.blocks[successor].predecessors.push(block);
            }
        }
    }

    fn work_out_properties(&mut self) {
        let function = &mut *self.function;
        let mut defined = FixedBitSet::with_capacity(function.virt_regs.len());
        let (mut is_ssa, mut has_phis) = (true, false);
        for instr in function.instrs.values() {
            has_phis |= instr.is_phi();
            if is_ssa {
                let mut defs = instr.regs().filter(|(_, operand)| operand.is_def());
                is_ssa =
                    defs.all(|(_, def)| def.virt().is_none_or(|reg| def.sub.is_none() && !defined.put(reg.index())));
            }
        }
        function.properties.set(Properties::SSA, is_ssa);
        function.properties.set(Properties::NO_PHIS, !has_phis);
        function.properties.set(Properties::NO_VIRT_REGS, function.virt_regs.is_empty());
    }
}
