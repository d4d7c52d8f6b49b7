//! The splitter's lines.

use super::replay::{Replay, Rule};
use super::words;
use crate::analysis::{Placement, last_split_place};
use crate::mir::{Block, Inst, Place};
use crate::timeline::{Fact, Kind};

pub const RULES: &[Rule] = &[
    ("rewr ", |replay, rest| replay.rewrite_operand(rest)),
    ("blit ", |replay, rest| replay.name_products(rest)),
    ("enterIntvBefore ", |replay, rest| replay.copy_beside(rest, Side::Before, Placement::Late)),
    ("enterIntvAfter ", |replay, rest| replay.copy_beside(rest, Side::After, Placement::Late)),
    ("leaveIntvBefore ", |replay, rest| replay.copy_beside(rest, Side::Before, Placement::Early)),
    ("leaveIntvAfter ", |replay, rest| replay.copy_beside(rest, Side::AfterRead, Placement::Early)),
    ("enterIntvAtEnd ", |replay, rest| replay.copy_at_end(rest)),
    ("leaveIntvAtTop ", |replay, rest| replay.copy_at_top(rest)),
    ("Split for ", |replay, rest| replay.begin_region_split(rest)),
    ("Split around ", |replay, _| replay.begin_split("instruction")),
    ("Best local split range: ", |replay, _| replay.begin_split("local")),
    ("Removing ", |replay, rest| replay.remove_back_copy(rest)),
    ("$", |replay, rest| replay.candidate(rest)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Before,
    After,
    /// After, unless the split favours spilling and the instruction only reads the register.
    AfterRead,
}

impl Replay<'_, '_> {
    /// `rdx\tstatic = 0.625, v=0, total = 0.625 with bundles EB#1.`
    fn candidate(&mut self, rest: &str) -> Option<()> {
        let (name, rest) = rest.split_once('\t')?;
        let register = self.rec.function.target.reg_by_name(name)?;
        let cost = |key| {
            words::after(rest, key)?.split([',', ' ']).next()?.parse::<f64>().ok().filter(|cost| cost.is_finite())
        };
        let verdict = match (cost("total = "), cost("static = ").filter(|_| rest.contains("worse than"))) {
            (Some(cost), _) => Fact::new("cost", cost, self.rec),
            (None, Some(least)) => Fact::new("at_least", least, self.rec),
            (None, None) => Fact::new("dropped", rest.to_owned(), self.rec),
        };
        self.candidates.push(vec![Fact::new("register", register, self.rec), verdict]);
        Some(())
    }

    fn begin_region_split(&mut self, rest: &str) -> Option<()> {
        // A split during the search for a free register is around the hint alone, or avoids a callee-saved one.
        let early = if self.candidates.len() == 1 { "hint" } else { "callee-saved" };
        self.begin_split(if self.is_staged { "region" } else { early })?;
        if let Some((register, _)) = self.physical(rest) {
            self.rec.fact_on(self.step?, "winner", register);
        }
        Some(())
    }

    /// Does nothing within a split. Only a block split has no line of its own to begin with.
    fn begin_split(&mut self, method: &'static str) -> Option<()> {
        let reg = self.selected?;
        if self.step.is_none_or(|step| self.rec.events()[step.index()].kind != Kind::SPLIT) {
            self.end_step();
            let event = self.rec.event(Kind::SPLIT, reg).fact("method", method).nest();
            self.attach_candidates(event);
            (self.step, self.parent, self.favours_spilling) = (Some(event), Some(reg), method != "local");
        }
        Some(())
    }

    /// `416r: valno 0`, or `416r: not live`.
    fn copy_beside(&mut self, rest: &str, side: Side, placement: Placement) -> Option<()> {
        self.begin_split("block")?;
        let (number, rest) = words::slot(rest)?;
        if rest.ends_with("not live") {
            return Some(());
        }
        let (slot, function) = (self.rec.slots().find(number)?, &self.rec.function);
        let only_reads = |inst: Inst| {
            let parent = self.parent?;
            let defined = self.rec.interval(parent).main.query(slot).value_defined();
            Some(self.favours_spilling && defined.is_none() && function[inst].reads_writes(parent).0)
        };
        let inst = self.rec.slots().inst_at(slot)?;
        let is_before = side == Side::Before || (side == Side::AfterRead && only_reads(inst)?);
        self.reserve_entry(if is_before { function.before(inst) } else { function.after(inst) }, placement, is_before)
    }

    /// `%bb.23, 4304d: valno 2`.
    fn copy_at_end(&mut self, rest: &str) -> Option<()> {
        let Some(block) = self.live_block(rest)? else { return Some(()) };
        let place =
            last_split_place(&self.rec.function, self.rec.slots(), &self.rec.interval(self.parent?).main, block);
        self.reserve_entry(place, Placement::Late, true)
    }

    fn copy_at_top(&mut self, rest: &str) -> Option<()> {
        let Some(block) = self.live_block(rest)? else { return Some(()) };
        let function = &self.rec.function;
        let place = crate::rules::allocation(function).block_top(function, block, Some(self.parent?));
        self.reserve_entry(place, Placement::Early, false)
    }

    /// The block that a line names, unless it says that the register is not live there.
    fn live_block(&mut self, rest: &str) -> Option<Option<Block>> {
        self.begin_split("block")?;
        let block = self.rec.function.block_by_label(words::number(rest.strip_prefix("%bb.")?)?.0)?;
        Some((!rest.ends_with("not live")).then_some(block))
    }

    /// Makes the entry of a copy or a clone, which only a later line shows, if any does.
    /// It hugs the instruction below the place or, if not `hugs_below`, the one above.
    fn reserve_entry(&mut self, place: Place, placement: Placement, hugs_below: bool) -> Option<()> {
        let (function, slots) = (&self.rec.function, self.rec.slots());
        let (start, end) = slots.block_range(place.block);
        let below =
            std::iter::successors(place.before, |&inst| function.next(inst)).find_map(|inst| slots.try_of(inst));
        let above = std::iter::successors(function.above(place), |&inst| function.previous(inst))
            .find_map(|inst| slots.try_of(inst));
        let (above, below) = (above.unwrap_or(start), below.unwrap_or(end));
        // Reserved entries hold instructions too.
        let reserved = self.reserved.range(above..below.max(above)).copied();
        let after = match (placement, hugs_below) {
            (Placement::Early, true) => reserved.max().unwrap_or(above),
            (Placement::Early, false) => above,
            (Placement::Late, true) => slots.previous_entry(below),
            (Placement::Late, false) => slots.previous_entry(reserved.min().unwrap_or(below)),
        };
        let entry = self.rec.add_entry(after);
        self.reserved.insert(entry);
        Some(())
    }

    /// `3784r\t%108:gr64 = COPY %11:gr64`, which has not been shown before.
    fn remove_back_copy(&mut self, rest: &str) -> Option<()> {
        if !rest.ends_with("back-copies.") {
            self.reserved.remove(&self.rec.slots().find(words::slot(rest)?.0)?.base());
        }
        Some(())
    }

    fn name_products(&mut self, rest: &str) -> Option<()> {
        self.begin_split("block")?;
        self.declare(rest);
        Some(())
    }

    /// `%bb.3\t448r:1\t%37:gr32 = ADD32rr ...`
    fn rewrite_operand(&mut self, rest: &str) -> Option<()> {
        let (number, instr) = self.numbered_instr(words::after(rest, "\t")?)?;
        if self.user_of_parent(number)?.is_some() {
            return self.update(number, instr).map(drop);
        }
        let event =
            self.rec.event(Kind::SPLIT_COPY, instr.reg_at(0).map(|def| def.reg)).fact("from", self.parent).now();
        let inst = self.update(number, instr)?;
        self.reserved.remove(&self.rec.slots().of(inst));
        self.rec.fact_on(event, "instruction", inst);
        Some(())
    }
}
