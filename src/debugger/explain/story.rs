//! A register's story across joins, splits and clones, from the input to where it ended up.

use super::cost::Cost;
use super::family::Family;
use super::inquiry::{Inquiry, list};
use crate::analysis::Flow;
use crate::debugger::text::counted;
use crate::llvm::debug_info::Variable;
use crate::mir::{Reg, VirtReg};
use crate::timeline::{EventId, Fact, Kind};

impl Inquiry<'_> {
    /// Answers `why %5`.
    pub fn story(&mut self, asked: VirtReg, variables: &[Variable]) {
        let family = Family::of(self.timeline);
        self.contents(&family, asked, variables);
        self.origin(&family, asked);
        let reg = self.follow_joins(&family, asked);
        let absorbed: Vec<_> = self
            .timeline
            .iter()
            .filter(|(_, event)| event.kind == Kind::JOIN && event.get("into").virt() == Some(reg))
            .collect();
        if let (Some(&(first, _)), true) = (absorbed.first(), reg == asked) {
            let text = format!(
                "The coalescer joins {} into it.",
                self.names(absorbed.iter().map(|(_, event)| event.subject.clone()))
            );
            self.say("absorbs", first, text);
        }
        let selects = self.about(reg, &[Kind::SELECT]);
        selects.first().into_iter().for_each(|&first| self.weight(reg, first));
        self.career(reg, &selects);
        self.ending(&family, reg);
    }

    /// Names the source variables that a register holds, if any.
    fn contents(&mut self, family: &Family, reg: VirtReg, variables: &[Variable]) {
        let held = family.variables_by_root(variables)[family.root(family.survivor(reg))].clone();
        if !held.is_empty() {
            self.say("holds", None, format!("{} holds {}.", self.name(reg), list(held))).with("subject", reg);
        }
    }

    /// Answers `why count`, for the few ranges of the variable that were cut up most.
    pub fn variable(&mut self, name: &str, regs: Vec<VirtReg>) {
        let family = Family::of(self.timeline);
        let mut ranges: Vec<_> = regs.into_iter().map(|reg| family.survivor(reg)).collect();
        ranges.sort_by_cached_key(|&reg| (std::cmp::Reverse(family.with_descendants(reg).len()), reg));
        ranges.dedup();
        let facts: Vec<_> = ranges.iter().map(|&reg| Fact::new("register", reg, self.state())).collect();
        self.say("variable", None, format!("`{name}` lives in {}.", self.names(ranges.iter().copied())))
            .with_all(&facts);
        ranges.into_iter().take(3).for_each(|reg| self.story(reg, &[]));
    }

    fn origin(&mut self, family: &Family, reg: VirtReg) {
        let root = family.root(reg);
        let class = self.state().function.virt_regs.get(reg).and_then(|_| self.state().function.try_class(reg));
        let name = class.map_or_else(|| self.name(reg), |class| format!("{} ({})", self.name(reg), self.name(class)));
        let Some((birth, parent)) = family.birth(reg) else {
            self.say("input", None, format!("{name} is a register of the input."))
                .with("subject", reg)
                .with("class", class);
            return;
        };
        let maker = self.enclosing(birth, &[Kind::SPLIT, Kind::SPILL, Kind::LOWER_PHI, Kind::PASS]);
        let template = match maker.map(|maker| self.timeline[maker].kind) {
            Some(Kind::SPLIT) => "is a product of the {method} split of {subject}",
            Some(Kind::SPILL) => "is made in the spill of {subject}",
            Some(Kind::LOWER_PHI) => "is the temporary for the PHI of {subject}",
            _ => "is made by {subject}",
        };
        let descent = if parent.is_some_and(|parent| parent != root) {
            format!(", which descends from {}", self.name(root))
        } else {
            String::new()
        };
        let text = format!("{name} {}{descent}.", maker.map_or("is new".into(), |maker| self.fill(maker, template)));
        self.say("origin", maker.filter(|&maker| self.timeline[maker].kind != Kind::PASS).unwrap_or(birth), text);
        self.with("subject", reg).with("parent", parent).with("original", root);
    }

    /// The name under which a register goes on after the coalescer.
    pub fn follow_joins(&mut self, family: &Family, asked: VirtReg) -> VirtReg {
        let joins: Vec<_> = family.joins(asked).collect();
        if let Some(((last, survivor), earlier)) = joins.split_last() {
            let through = self.names(earlier.iter().map(|join| join.1));
            let through = if earlier.is_empty() { String::new() } else { format!(", by way of {through}") };
            let text = format!("The coalescer joins {} into {}{through}.", self.name(asked), self.name(*survivor));
            self.say("join", *last, text).with("subject", asked).with("into", *survivor);
        }
        family.survivor(asked)
    }

    /// Each turn that the range had, and each loss of a register between them.
    fn career(&mut self, reg: VirtReg, selects: &[EventId]) {
        const SHOWN: usize = 6;
        let is_refused = |&&select: &&EventId| {
            self.timeline
                .children(select)
                .any(|child| matches!(self.timeline[child].kind, Kind::NO_EVICTION | Kind::EVICT))
        };
        let hardest = selects.iter().rfind(is_refused).or(selects.last()).copied();
        let mut steps = self.about(reg, &[Kind::SELECT, Kind::UNASSIGN, Kind::HINT_RECOLOR, Kind::WHAT_IF]);
        let is_asked_for = |&id: &EventId| {
            self.enclosing(id, &[Kind::SELECT, Kind::WHAT_IF]).is_some_and(|id| self.timeline[id].kind == Kind::WHAT_IF)
        };
        steps.retain(|id| {
            self.timeline[*id].kind != Kind::UNASSIGN
                || !is_asked_for(id)
                || self.timeline[*id].parent.is_none_or(|parent| self.timeline[parent].subject.virt() != Some(reg))
        });
        if steps.len() > SHOWN {
            let skipped = steps.drain(..steps.len() - SHOWN).count();
            self.say(
                "earlier",
                None,
                format!("It goes through {} first; `history {}` lists them.", counted(skipped, "turn"), self.name(reg)),
            );
        }
        for id in steps {
            match self.timeline[id].kind {
                Kind::SELECT => self.decision(id, Some(id) == hardest),
                Kind::WHAT_IF => {
                    self.tell(id);
                    self.decision(id, false);
                }
                _ => self.tell(id),
            }
        }
    }

    /// Where the pieces are at the end, and what that costs.
    fn ending(&mut self, family: &Family, reg: VirtReg) {
        self.timeline.goto(self.timeline.last());
        let members = family.with_descendants(reg);
        let is_member =
            |id: &EventId| self.timeline[*id].subject.virt().is_some_and(|piece| members.binary_search(&piece).is_ok());
        let spills: Vec<_> = self
            .timeline
            .iter()
            .filter(|(_, event)| event.kind == Kind::SPILL)
            .map(|(id, _)| id)
            .filter(is_member)
            .collect();
        let is_for_one_instruction = |piece: VirtReg| {
            family.birth(piece).is_some_and(|birth| piece != reg && self.enclosing(birth.0, &[Kind::SPILL]).is_some())
        };
        let state = self.timeline.state();
        let homes = members
            .iter()
            .filter(|&&piece| !is_for_one_instruction(piece))
            .filter_map(|&piece| Some((piece, state.assigned(piece)?)));
        let homes: Vec<_> =
            homes.map(|(piece, register)| format!("{} in {}", self.name(piece), self.name(register))).collect();
        let spilled = self.names(spills.iter().map(|&id| self.timeline[id].subject.clone()));
        match (state.assigned(reg), spills.first()) {
            (Some(register), _) => {
                _ = self
                    .say("ends", None, format!("It ends in {}.", self.name(register)))
                    .with("register", Reg::Phys(register))
            }
            (None, None) if homes.is_empty() => {}
            (None, None) => _ = self.say("ends", None, format!("It ends as {}.", list(homes))),
            (None, Some(&first)) if self.timeline[first].subject.virt() != Some(reg) => {
                let kept = if homes.is_empty() { String::new() } else { format!("{}, with ", list(homes)) };
                self.say("ends", first, format!("It ends as {kept}{spilled} spilled."));
                self.enclosing(first, &[Kind::SELECT]).into_iter().for_each(|select| self.obstacles(select));
            }
            (None, Some(_)) => {}
        }
        if !spills.is_empty() {
            self.price(family.root(reg));
        }
    }

    fn price(&mut self, original: VirtReg) {
        self.timeline.goto(self.timeline.last());
        let state = self.timeline.state();
        let flow = Flow::compute(&state.function);
        let cost = Cost::at_cursor(self.timeline, &flow);
        let tally = cost.tally(|item| item.reg == Some(original));
        let own = cost.items.iter().filter(|item| item.reg == Some(original));
        let Some(worst) = own.rev().max_by(|a, b| a.cost.total_cmp(&b.cost)) else { return };
        let text = format!(
            "In the final code {} costs {} of the function's {}: {}. The costliest is {} in {}, which runs {} times a call.",
            self.name(original),
            self.name(tally.cost),
            self.name(cost.total().cost),
            tally.counts(),
            self.name(worst.inst),
            self.name(worst.block),
            self.name(flow.relative(worst.block)),
        );
        let (inst, made) = (worst.inst, self.makers(worst.inst).last().copied());
        self.say("cost", made, text)
            .with("cost", tally.cost)
            .with("loads", tally.loads)
            .with("stores", tally.stores)
            .with("costliest", inst);
    }
}
