//! Why an instruction is there: who put it there, and why nothing took it away.

use super::cost::is_vanishing;
use super::inquiry::Inquiry;
use crate::mir::{Inst, Reg};
use crate::timeline::{Change, EventId, Kind};

impl Inquiry<'_> {
    /// The events that put an instruction in its place.
    pub fn makers(&self, inst: Inst) -> Vec<EventId> {
        // Placing and taking out alternate, and a change holds a place while its instruction is out.
        let cursor = self.timeline.cursor();
        let places = |id: EventId| {
            let is_placing = |change: &Change| matches!(change, Change::Place(other, place) if *other == inst && place.is_some() == (id > cursor));
            self.timeline.changes(id).iter().any(is_placing)
        };
        self.timeline.iter().map(|(id, _)| id).filter(|&id| places(id)).collect()
    }

    /// Answers `why SLOT`.
    pub fn why_instruction(&mut self, first: Inst) {
        let members: Vec<_> = self.state().function.bundle(first).collect();
        let (text, is_copy) = (self.state().function.show(first), self.state().function[first].is_copy_like());
        for maker in members.iter().flat_map(|&inst| self.makers(inst)).collect::<std::collections::BTreeSet<_>>() {
            self.tell(maker);
            let around =
                self.timeline[maker].parent.and_then(|parent| self.enclosing(parent, &[Kind::SPLIT, Kind::SPILL]));
            if let Some(around) = around {
                self.enclosing(around, &[Kind::SELECT]).into_iter().for_each(|select| self.obstacles(select));
                self.tell(around);
            }
        }
        if self.is_silent() {
            self.say("input", None, format!("`{text}` is part of the input."));
        }
        if is_copy {
            let attempt = self.about(first, &[Kind::COALESCE]).pop();
            attempt.into_iter().for_each(|attempt| self.tell(attempt));
            self.fate_of_copy(first);
        }
    }

    /// What allocation makes of a copy that is still there when the rewriter reaches it.
    fn fate_of_copy(&mut self, copy: Inst) {
        let Some(&rewrite) = self.about(copy, &[Kind::REWRITE]).first() else { return };
        self.timeline.goto(EventId(rewrite.0 - 1));
        let (state, instr) = (self.timeline.state(), &self.timeline.state().function[copy]);
        if !instr.is_copy() {
            return;
        }
        let (destination, source) = (instr.reg(0), instr.reg(1));
        let (Some(to), Some(from)) = (state.resolve(destination.reg), state.resolve(source.reg)) else { return };
        if is_vanishing(state, destination, source) {
            let text = format!("Both ends get {}, so the rewriter removes the copy.", self.name(to));
            self.say("vanishes", rewrite, text).with("register", to);
            return;
        }
        let end = |reg: Reg, register| {
            if reg.phys().is_some() { self.name(reg) } else { format!("{} in {}", self.name(reg), self.name(register)) }
        };
        let text =
            format!("The copy stays to the end, from {} to {}.", end(source.reg, from), end(destination.reg, to));
        // Whichever end was placed last is the one that could have matched the other.
        let turn = |reg: Reg| reg.virt().and_then(|reg| self.about(reg, &[Kind::SELECT]).pop());
        let (late, wanted) =
            if turn(destination.reg) > turn(source.reg) { (destination.reg, from) } else { (source.reg, to) };
        self.say("stays", rewrite, text).with("from", from).with("to", to);
        late.virt().into_iter().for_each(|late| self.why_not(late, wanted));
    }
}
