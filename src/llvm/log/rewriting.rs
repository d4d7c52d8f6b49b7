//! The rewriter's lines. They show all of the code, so they also mend whatever earlier lines left out.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::code::overwrite;
use super::replay::{Replay, Rule};
use super::words;
use crate::analysis::SlotChange;
use crate::mir::{Block, Inst, Instr, InstrFlags, Place};
use crate::timeline::{Change, Kind};

pub const RULES: &[Rule] = &[
    ("> ", |replay, rest| replay.rewritten_instr(rest)),
    ("deleted.", |replay, _| replay.printed.rewritten.last_mut().map(|last| last.is_deleted = true)),
    ("replace by: ", |replay, rest| replay.printed.rewritten.last_mut().map(|last| last.text = rest)),
    ("[", |replay, rest| replay.map_entry(rest)),
    ("successors:", |_, _| Some(())),
    ("liveins:", |_, _| Some(())),
    ("; predecessors:", |_, _| Some(())),
    ("", |replay, line| replay.printed_line(line)),
];

/// A block is printed as it is, and then each instruction as it is rewritten.
#[derive(Default)]
pub struct PrintedBlock<'l> {
    block: Option<Block>,
    /// Of each instruction: its slot number if it has one, and whether it is bundled with the one before.
    places: Vec<(Option<u32>, bool)>,
    is_in_bundle: bool,
    rewritten: Vec<Rewritten<'l>>,
}

struct Rewritten<'l> {
    text: &'l str,
    is_deleted: bool,
}

impl<'l> Replay<'_, 'l> {
    /// `%8 -> $rdi] GR64` or `%11 -> fi#1] GR64`. Spill hoisting makes assignments that only this map shows.
    fn map_entry(&mut self, rest: &str) -> Option<()> {
        let (reg, rest) = words::virtual_reg(rest)?;
        let (home, class) = rest.strip_prefix(" -> ")?.split_once("] ")?;
        if self.rec.function.try_class(reg).is_none() {
            self.introduce(reg, self.class(class), None);
        }
        let mut allocation = self.rec.allocations[reg];
        match home.strip_prefix("fi#") {
            Some(index) => allocation.stack = Some(self.stack_slot(words::number(index)?.0, self.class(class))?),
            None => allocation.assigned = Some(self.physical(home)?.0),
        }
        if allocation.assigned != self.rec.assigned(reg) {
            self.rec.event(Kind::ASSIGN, reg).fact("register", allocation.assigned).fact("how", "register map");
        } else if allocation.stack != self.rec.allocations[reg].stack {
            self.rec.event(Kind::SPILL, reg).fact("slot", allocation.stack).fact("how", "register map");
        }
        self.rec.edit_allocation(reg, |old| *old = allocation);
        Some(())
    }

    fn printed_line(&mut self, line: &str) -> Option<()> {
        let numbered = words::slot(line).map(|(number, rest)| (number.0, rest.trim_start()));
        if let Some((number, label)) = numbered.and_then(|(number, rest)| Some((number, rest.strip_prefix("bb.")?))) {
            self.finish_block();
            let block = self.rec.function.block_by_label(words::number(label)?.0)?;
            self.final_numbers.push((self.rec.slots().block_start(block), number));
            self.printed.block = Some(block);
            return Some(());
        }
        let printed = &mut self.printed;
        let is_code =
            numbered.is_some() || printed.is_in_bundle || line.starts_with("DBG_") || line.starts_with("PSEUDO_PROBE");
        printed.block.filter(|_| is_code && printed.rewritten.is_empty())?;
        if line != "}" {
            printed.places.push((numbered.map(|(number, _)| number), printed.is_in_bundle));
        }
        printed.is_in_bundle = line.ends_with('{') || (printed.is_in_bundle && line != "}");
        Some(())
    }

    fn rewritten_instr(&mut self, text: &'l str) -> Option<()> {
        self.printed.block?;
        self.printed.rewritten.push(Rewritten { text, is_deleted: false });
        Some(())
    }

    fn finish_block(&mut self) {
        let PrintedBlock { block: Some(block), places, rewritten, .. } = std::mem::take(&mut self.printed) else {
            return;
        };
        let instrs: Option<Vec<Instr>> = rewritten.iter().map(|line| self.instr(line.text)).collect();
        self.rec.event(Kind::REWRITE, block);
        let Some(instrs) = instrs.filter(|instrs| instrs.len() == places.len()) else {
            return rewritten.iter().for_each(|line| _ = self.rec.fact("log", format!("> {}", line.text)));
        };
        let insts = self.match_code(block, instrs, &places);
        for ((inst, (number, _)), line) in insts.into_iter().zip(places).zip(rewritten) {
            self.final_numbers.extend(self.rec.slots().try_of(inst).zip(number));
            if line.is_deleted {
                self.rec.fact("deleted", inst).erase(inst);
            }
        }
    }

    /// Makes a block consist of `instrs`. Instructions that it has already keep their identity.
    fn match_code(&mut self, block: Block, instrs: Vec<Instr>, places: &[(Option<u32>, bool)]) -> Vec<Inst> {
        let function = &self.rec.function;
        let old: Vec<Inst> = function.insts(block).collect();
        let old_keys: Vec<_> =
            old.iter().map(|&inst| (function[inst].opcode, function.is_bundled(inst).then_some(inst))).collect();
        let new_keys: Vec<_> = instrs.iter().map(|instr| (instr.opcode, None)).collect();
        let mut kept = vec![None; instrs.len()];
        for (tag, old_range, new_range) in
            capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys).iter().map(|op| op.as_tag_tuple())
        {
            if tag == DiffTag::Equal {
                old[old_range].iter().zip(new_range).for_each(|(&inst, position)| kept[position] = Some(inst));
            } else {
                old[old_range].iter().for_each(|&inst| self.rec.erase(inst));
            }
        }
        let mut insts: Vec<Inst> = Vec::with_capacity(instrs.len());
        for ((mut instr, kept), &(_, is_member)) in instrs.into_iter().zip(kept).zip(places) {
            let is_member = is_member && !insts.is_empty();
            let before = insts.last().map_or(self.rec.function.first(block), |&last| self.rec.function.next(last));
            insts.push(match kept {
                Some(inst) => {
                    overwrite(self.rec, inst, instr);
                    self.rec.set_bundled(inst, is_member);
                    inst
                }
                None => {
                    instr.flags.set(InstrFlags::BUNDLED_WITH_PREVIOUS, is_member);
                    self.rec.insert(Place { block, before }, instr)
                }
            });
        }
        insts
    }

    /// Gives every entry the number that was printed for it, and fits the empty ones in between.
    pub(super) fn finish_rewriting(&mut self) {
        self.finish_block();
        let mut printed = std::mem::take(&mut self.final_numbers);
        printed.sort_unstable();
        let (Some(&(first, _)), true) = (printed.first(), printed.is_sorted_by(|a, b| a.1 < b.1)) else { return };
        let (mut printed, mut floor) = (printed.into_iter().peekable(), 0);
        for entry in self.rec.slots().entries_from(first).collect::<Vec<_>>() {
            let own = self.rec.slots().number(entry).0;
            let number = match printed.next_if(|&(slot, _)| slot == entry) {
                Some((_, number)) => number,
                None => {
                    printed.peek().map_or(own.max(floor + 4), |&(_, next)| own.min(next.saturating_sub(4)).max(floor))
                }
            };
            if number != own {
                self.rec.apply(Change::Slots(SlotChange::Number { entry, number }));
            }
            floor = number;
        }
    }
}
