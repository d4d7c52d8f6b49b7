//! One selection links the panes: choosing something in any of them moves the others to it.

use std::cmp::Reverse;

use super::listing::Row;
use super::look::{Look, holds};
use super::panes::events::{self, Query};
use super::screen::Screen;
use super::view::{Pane, Subject};
use crate::debugger::{Result, Session};
use crate::mir::{Function, Inst, VirtReg};
use crate::target::{Opcode, PhysReg, RegClass};
use crate::timeline::{EventId, Value};

/// The class with the most registers to hand out among those that hold this one.
fn widest_class(function: &Function, reg: PhysReg) -> Option<RegClass> {
    let holding = function.target.classes().filter(|&class| function.subtarget.order(class).contains(&reg));
    holding.min_by_key(|&class| Reverse(function.subtarget.order(class).len()))
}

/// The class to show for code that has only physical registers: the largest among its first results.
pub fn first_class(session: &Session) -> Option<RegClass> {
    const SAMPLE: usize = 16;
    let function = &session.state().function;
    let results = function
        .all_insts()
        .filter(|&inst| function[inst].opcode != Opcode::BUNDLE)
        .filter_map(|inst| function[inst].reg_at(0));
    let results = results.filter(|operand| operand.is_def() && !operand.is_implicit()).take(SAMPLE);
    let classes = results.filter_map(|operand| widest_class(function, operand.phys()?));
    classes.max_by_key(|&class| function.subtarget.order(class).len())
}

impl Screen {
    /// Selects what the event is about, and shows the place in the code.
    pub fn select_event(&mut self, session: &Session, id: EventId) {
        let (timeline, function) = (session.timeline(), &session.state().function);
        let values = |id: EventId| events::values(&timeline[id]);
        let mut subjects = timeline.ancestors(id).filter_map(|id| timeline[id].subject.virt());
        if let Some(reg) = subjects.find(|&reg| function.virt_regs.contains(reg)) {
            if self.marks.selection.virt != Some(reg) {
                self.reveal(session, reg);
            }
            self.mark_range(session, reg);
        }
        self.mark_register(session, values(id).find_map(Value::phys));
        let changed = self.scene.listing.first_change.filter(|_| id == session.cursor());
        let mut named = timeline.ancestors(id).flat_map(values).filter_map(Value::inst);
        if let Some(row) = changed.or_else(|| named.find_map(|at| self.scene.listing.row_of(function, at.inst))) {
            self.mark_row(row);
        }
        (self.marks.selection.event, self.marks.selection.subject) = (id, Subject::Event);
    }

    pub fn mark_range(&mut self, session: &Session, reg: VirtReg) {
        let selection = &mut self.marks.selection;
        selection.virt = Some(reg);
        selection.class = session.state().function.try_class(reg).or(selection.class);
        if let Some(row) = self.scene.queue.iter().position(|&other| other == reg) {
            self.marks.scrolls[Pane::Queue].row = row;
        }
    }

    fn mark_register(&mut self, session: &Session, reg: Option<PhysReg>) {
        self.marks.selection.phys = reg;
        let look = Look::new(session, self);
        let find = |is_it: &dyn Fn(PhysReg) -> bool| look.registers().iter().position(|&other| is_it(other));
        let row = match reg.or_else(|| session.state().assigned(look.selection.virt?)) {
            Some(reg) => {
                find(&|other| other == reg).or_else(|| find(&|other| look.function.target.overlap(other, reg)))
            }
            None => look.first_possible_register(),
        };
        let scroll = &mut self.marks.scrolls[Pane::Registers];
        scroll.row = row.unwrap_or(scroll.row);
    }

    pub fn mark_row(&mut self, row: usize) {
        self.marks.scrolls[Pane::Code].row = row;
        self.marks.selection.inst = self.scene.listing.rows.get(row).and_then(|row| row.inst());
    }

    /// Moves the code pane to the most often run instruction that names a range, and of several to the nearest.
    fn reveal(&mut self, session: &Session, reg: VirtReg) {
        let (listing, here) = (&self.scene.listing, self.marks.scrolls[Pane::Code].row);
        let slots = session.uses().insts(reg).filter_map(|inst| Some((session.liveness().slots.try_of(inst)?, inst)));
        let frequency = |inst| session.flow().frequency(session.state().function.block_of(inst));
        let nearest = slots.min_by_key(|&(slot, inst)| (Reverse(frequency(inst)), listing.row_at(slot).abs_diff(here)));
        if let Some(row) = nearest.and_then(|(_, inst)| listing.row_of(&session.state().function, inst)) {
            self.mark_row(row);
        }
    }

    pub fn select_range(&mut self, session: &Session, reg: VirtReg) {
        self.mark_range(session, reg);
        self.mark_register(session, None);
        self.choose(Subject::Virtual);
        let (live, listing) = (session.liveness(), &self.scene.listing);
        let is_here = |row: &Row| {
            live.interval(reg).is_some_and(|interval| interval.main.overlaps(row.slot.base(), row.slot.dead()))
        };
        if !listing.rows.get(self.marks.scrolls[Pane::Code].row).is_some_and(is_here) {
            self.reveal(session, reg);
        }
    }

    pub fn select_register(&mut self, session: &Session, reg: PhysReg) {
        let look = Look::new(session, self);
        if !look.registers().iter().any(|&other| look.function.target.overlap(other, reg)) {
            self.marks.selection.class = widest_class(look.function, reg).or(look.selection.class);
        }
        self.mark_register(session, Some(reg));
        self.choose(Subject::Physical);
    }

    /// Selects a register, a block or a slot by its name.
    pub fn select_word(&mut self, session: &Session, word: &str) -> Result<()> {
        if let Some(label) = word.trim_start_matches('%').strip_prefix("bb.") {
            let block = label.parse().ok().and_then(|label| session.state().function.block_by_label(label));
            let start = session.liveness().slots.block_start(block.ok_or(format!("there is no block {word}"))?);
            self.select_row(session, Pane::Code, self.scene.listing.row_at(start));
        } else if word.starts_with('%') {
            self.select_range(session, session.parse_virtual(word)?);
        } else if word.starts_with('$') {
            self.select_register(session, session.parse_physical(word)?);
        } else {
            self.select_row(session, Pane::Code, self.scene.listing.row_at(session.parse_slot(word)?));
        }
        Ok(())
    }

    /// Makes a row its pane's current one, and selects what it shows.
    pub fn select_row(&mut self, session: &Session, pane: Pane, row: usize) {
        let Some(last) = Look::new(session, self).length(pane).checked_sub(1) else { return };
        let row = row.min(last);
        match pane {
            Pane::Code => {
                self.mark_row(row);
                self.choose(Subject::Instruction);
            }
            Pane::Events => {
                self.select_event(session, self.tree[row]);
                self.choose(Subject::Event);
            }
            Pane::Registers => self.select_register(session, Look::new(session, self).registers()[row]),
            Pane::Pressure => self.marks.selection.class = Some(self.scene.pressure.pools[row].class),
            Pane::Spills if session.state().function.virt_regs.contains(self.scene.spills[row].reg) => {
                self.select_range(session, self.scene.spills[row].reg);
            }
            Pane::Queue => self.select_range(session, self.scene.queue[row]),
            Pane::Why | Pane::Spills | Pane::Delegates => {}
        }
        self.marks.scrolls[pane].row = row;
    }

    /// Selects the next or the previous register of an instruction.
    pub fn select_operand(&mut self, session: &Session, inst: Inst, is_forward: bool) {
        let mut regs: Vec<_> = Vec::new();
        for (_, operand) in session.state().function[inst].regs() {
            let is_worth_it = operand.virt().is_some() || (operand.phys().is_some() && !operand.is_implicit());
            regs.extend(Some(operand.reg).filter(|reg| is_worth_it && !regs.contains(reg)));
        }
        if !is_forward {
            regs.reverse();
        }
        let selection = self.marks.selection;
        let current = regs.iter().position(|reg| match selection.subject {
            Subject::Virtual => reg.virt() == selection.virt,
            Subject::Physical => reg.phys() == selection.phys,
            Subject::Event | Subject::Instruction => false,
        });
        match regs.get(current.map_or(0, |index| index + 1)).map(|reg| (reg.virt(), reg.phys())) {
            Some((Some(reg), _)) => {
                self.mark_range(session, reg);
                self.mark_register(session, None);
                self.choose(Subject::Virtual);
            }
            Some((_, Some(reg))) => self.select_register(session, reg),
            _ => self.choose(Subject::Instruction),
        }
    }

    /// Selects the next row of the focused pane that holds the search text, going round at the end. Among the events,
    /// closed ones count too.
    pub fn search(&mut self, session: &Session, is_forward: bool) {
        let (pane, wanted, look) = (self.view.focus, &self.view.search, Look::new(session, self));
        if wanted.is_empty() {
            return self.complain("press / to search first");
        }
        let round = |from: usize, length: usize| {
            (1..=length).map(move |step| if is_forward { from + step } else { from + length - step } % length)
        };
        if pane == Pane::Events && self.view.filter.is_empty() {
            let query = Query::new(session, wanted);
            let mut ids = round(self.marks.selection.event.index(), session.timeline().events().len())
                .map(|index| EventId(index as u32));
            if let Some(id) = ids.find(|&id| query.matches(id)) {
                self.select_event(session, id);
                return self.choose(Subject::Event);
            }
        } else if let Some(row) = round(self.marks.scrolls[pane].row, look.length(pane))
            .find(|&row| holds(&look.searched_text(pane, row), wanted))
        {
            return self.select_row(session, pane, row);
        }
        self.complain(format!("`{wanted}` is not in the {} pane", pane.name()));
    }
}
