//! Why an instruction is there: who put it there, and why nothing took it away.

use super::cost::is_vanishing;
use super::family::Family;
use super::inquiry::Inquiry;
use crate::mir::{Inst, Reg};
use crate::timeline::{Change, EventId, Kind, Value};

impl Inquiry<'_> {
    /// The events that put an instruction in its place.
    pub fn makers(&self, inst: Inst) -> Vec<EventId> {
        // Placing and taking out alternate, and a change holds a place while its instruction is out.
        let cursor = self.timeline.cursor();
        let places = |id: EventId| {
            let is_placing = |change: &Change| matches!(change, Change::Place(other, place) if *other == inst && place.is_some() == (id > cursor));
            self.timeline.changes(id).iter().any(is_placing)
        };
        let stretch = self.stretch();
        self.timeline.iter().map(|(id, _)| id).filter(|&id| stretch.contains(&id) && places(id)).collect()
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
            let origin =
                if self.stretch().start == EventId(0) { "the input" } else { "what the compiler's own passes left" };
            self.say("input", None, format!("`{text}` is part of {origin}."));
        }
        if is_copy {
            let attempt = self.own_events(first, Kind::COALESCE).last().or_else(|| self.earlier_attempt(first));
            attempt.into_iter().for_each(|attempt| self.tell(attempt));
            self.fate_of_copy(first);
        } else {
            let (stretch, user) = (self.stretch(), self.value(first));
            let folds = self.timeline.iter().filter(|(id, event)| event.kind == Kind::FOLD && stretch.contains(id));
            let fold = folds.filter(|(_, event)| event.get("user").mentions(&user)).map(|(id, _)| id).next();
            fold.into_iter().for_each(|fold| self.tell(fold));
        }
    }

    fn own_events(&self, inst: Inst, kind: Kind) -> impl Iterator<Item = EventId> + use<> {
        let stretch = self.stretch();
        self.about(inst, &[kind]).into_iter().filter(move |id| stretch.contains(id))
    }

    /// The coalescer's last attempt on a copy that has since gone through an opaque step, known by its registers.
    fn earlier_attempt(&mut self, copy: Inst) -> Option<EventId> {
        let start = self.stretch().start;
        self.timeline.goto(start);
        let function = &self.state().function;
        let ends = function
            .is_placed(copy)
            .then(|| [1, 0].map(|index| function[copy].operands[index].reg().map(|operand| operand.reg)))?;
        let family = Family::of(self.timeline);
        let is_same = |end: &Value, reg: Option<Reg>| match end.virt() {
            Some(end) => reg == Some(family.survivor(end).into()),
            None => reg == end.phys().map(Reg::Phys),
        };
        let mut attempts =
            self.timeline.iter().take(start.index()).filter(|(_, event)| event.get("outcome").text() == Some("stays"));
        attempts
            .rfind(|(_, event)| is_same(event.get("source"), ends[0]) && is_same(event.get("destination"), ends[1]))
            .map(|(id, _)| id)
    }

    /// What allocation makes of a copy that is still there when the rewriter reaches it.
    fn fate_of_copy(&mut self, copy: Inst) {
        let Some(rewrite) = self.own_events(copy, Kind::REWRITE).next() else { return };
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
