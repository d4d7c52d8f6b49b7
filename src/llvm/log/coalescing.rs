//! The coalescer's lines.

use super::replay::{Replay, Rule};
use super::words;
use crate::analysis::{Move, SlotNumber};
use crate::mir::{Inst, Reg, VirtReg};
use crate::timeline::Kind;

pub const RULES: &[Rule] = &[
    ("updated: ", |replay, rest| replay.updated(rest)),
    ("erased:", |replay, rest| replay.erased(rest)),
    ("Considering merging ", |replay, rest| replay.consider(rest)),
    ("Success: ", |replay, _| replay.joined()),
    ("Result = ", |replay, rest| replay.result(rest)),
    ("interference at ", |replay, rest| replay.overlap(rest)),
    ("Remat: ", |replay, rest| replay.rematerialized(rest)),
    ("Can only merge into reserved registers.", |replay, _| replay.stays("unreserved")),
    ("Cannot join complex intervals into reserved register.", |replay, _| replay.stays("several-values")),
    ("Subtarget bailed on coalescing.", |replay, _| replay.stays("veto")),
    ("Not coalescable.", |replay, _| replay.stays("not-coalescable")),
    ("Interference: ", |replay, _| replay.stays("reserved-in-use")),
    ("Interference!", |replay, _| replay.stays("overlap")),
    ("Copy is dead.", |replay, _| replay.ends_as("dead")),
    ("Copy already coalesced: ", |replay, rest| replay.goes("identity").and_then(|()| replay.result(rest))),
    ("removeCopyByCommutingDef: ", |replay, _| replay.ends_as("commuted")),
    ("Extending: ", |replay, _| replay.ends_as("extended")),
    ("removePartialRedundancy: ", |replay, _| replay.goes("hoisted")),
    ("extended: ", |replay, rest| replay.result(rest)),
    ("trimmed:  ", |replay, rest| replay.result(rest)),
    ("Trivial!", |replay, _| replay.erase_copy()),
    ("Trying to inflate ", |replay, _| replay.begin_phase()),
    ("", |replay, line| replay.inflated(line)),
    ("", |replay, line| replay.begin_attempt(line)),
];

/// The copy that is being tried.
#[derive(Clone, Copy)]
pub struct Copy {
    inst: Inst,
    number: SlotNumber,
    /// The register that would disappear, and the one that would stay.
    pair: Option<(VirtReg, Reg)>,
    outcome: Option<&'static str>,
    has_reason: bool,
    /// It has been found to clash, so a change that follows is no join.
    has_clashed: bool,
}

impl Replay<'_, '_> {
    fn begin_attempt(&mut self, line: &str) -> Option<()> {
        // The name of each block's IR block heads its copies.
        if line.ends_with(':') && !line.contains(' ') {
            return Some(());
        }
        let (number, instr) = self.numbered_instr(line)?;
        let ends = Move::of(self.rec.function.target, &instr);
        self.end_decision();
        let inst = self.update(number, instr)?;
        self.rec.event(Kind::COALESCE, inst).fact("source", ends.map(|ends| ends.from.reg));
        self.decision = Some(self.rec.fact("destination", ends.map(|ends| ends.to.reg)).nest());
        self.copy = Some(Copy { inst, number, pair: None, outcome: None, has_reason: false, has_clashed: false });
        Some(())
    }

    pub(super) fn end_attempt(&mut self) {
        if let (Some(copy), Some(event)) = (self.copy.take(), self.decision) {
            self.rec.fact_on(event, "outcome", copy.outcome.or(copy.has_reason.then_some("stays")));
        }
    }

    /// `to GR32 with %5 in %35`, or `%4 with $edi`.
    fn consider(&mut self, rest: &str) -> Option<()> {
        let mut regs = words::virtual_regs(rest).map(|(reg, _)| reg);
        let absorbed = regs.next()?;
        let physical = || self.physical(words::after(rest, " with ")?).map(|(reg, _)| reg.into());
        let survivor = regs.next().map(Reg::Virt).or_else(physical)?;
        self.copy.as_mut()?.pair = Some((absorbed, survivor));
        Some(())
    }

    /// A join is announced by its first change.
    fn begin_join(&mut self) {
        if let (None, Some(Copy { pair: Some((absorbed, survivor)), has_reason: false, has_clashed: false, .. })) =
            (self.step, self.copy)
        {
            self.step = Some(self.rec.event(Kind::JOIN, absorbed).fact("into", survivor).nest());
        }
    }

    fn erased(&mut self, rest: &str) -> Option<()> {
        self.begin_join();
        let inst = self.inst_at(words::slot(rest.trim_start())?.0)?;
        self.rec.erase(inst);
        Some(())
    }

    fn updated(&mut self, rest: &str) -> Option<()> {
        let copy = self.copy?;
        if copy.pair.is_some_and(|(_, survivor)| survivor.phys().is_some()) {
            self.begin_join();
        }
        let (number, instr) = self.numbered_instr(rest)?;
        // A clone that is about to take the copy's place is announced by a line of its own.
        if number == copy.number && self.step.is_none() { Some(()) } else { self.update(number, instr).map(drop) }
    }

    fn joined(&mut self) -> Option<()> {
        self.begin_join();
        let (absorbed, survivor) = self.copy?.pair?;
        self.goes("joined")?;
        // Debug instructions are renamed without a line that has a slot.
        for at in self.rec.uses().debug_uses(absorbed).to_vec() {
            self.rec.set_reg(at.inst, at.index(), survivor);
        }
        self.rec.remove_interval(absorbed);
        Some(())
    }

    fn result(&mut self, rest: &str) -> Option<()> {
        match words::virtual_reg(rest) {
            Some((reg, rest)) => self.take_interval(reg, rest),
            None => self.physical(rest).map(drop),
        }
    }

    /// `%35:1@880r`, the value that is written while one of the other register is live.
    fn overlap(&mut self, rest: &str) -> Option<()> {
        let (writer, rest) = words::virtual_reg(rest)?;
        let written_at = self.slot(words::slot(words::after(rest, "@")?)?.0)?;
        let (event, (absorbed, survivor)) = (self.decision?, self.copy?.pair?);
        let holder = if writer == absorbed { survivor.virt()? } else { absorbed };
        self.stays("overlap")?;
        self.copy.as_mut()?.has_clashed = true;
        let range = &self.rec.interval(holder).main;
        let there = range.query(written_at);
        let held_from = there.value_in.or(there.value_out_or_dead).map(|value| range.def(value));
        self.rec.fact_on(event, "writer", writer).fact_on(event, "written_at", written_at);
        self.rec.fact_on(event, "holder", holder).fact_on(event, "held_from", held_from);
        self.rec.fact_on(event, "held_until", there.end);
        Some(())
    }

    fn rematerialized(&mut self, rest: &str) -> Option<()> {
        let (number, instr) = (self.copy?.number, self.instr(rest)?);
        self.ends_as("rematerialized")?;
        self.rec.event(Kind::REMAT, instr.reg_at(0).map(|def| def.reg));
        let inst = self.replace(number, instr)?;
        self.rec.fact("instruction", inst);
        Some(())
    }

    /// `%187 inflated to GR32`.
    fn inflated(&mut self, rest: &str) -> Option<()> {
        let (reg, rest) = words::virtual_reg(rest)?;
        self.inflate(reg, rest.strip_prefix(" inflated to ")?)
    }

    pub(super) fn inflate(&mut self, reg: VirtReg, class: &str) -> Option<()> {
        let (from, class) = (self.rec.function.try_class(reg), self.class(class)?);
        self.rec.event(Kind::INFLATE, reg).fact("from", from).fact("class", class).set_class(reg, class);
        Some(())
    }

    fn stays(&mut self, reason: &'static str) -> Option<()> {
        if !std::mem::replace(&mut self.copy.as_mut()?.has_reason, true) {
            self.rec.fact_on(self.decision?, "reason", reason);
        }
        Some(())
    }

    fn ends_as(&mut self, outcome: &'static str) -> Option<()> {
        self.copy.as_mut()?.outcome = Some(outcome);
        Some(())
    }

    fn goes(&mut self, outcome: &'static str) -> Option<()> {
        self.ends_as(outcome)?;
        self.erase_copy()
    }

    fn erase_copy(&mut self) -> Option<()> {
        let inst = self.copy?.inst;
        if self.rec.function.is_placed(inst) {
            self.rec.erase(inst);
        }
        Some(())
    }
}
