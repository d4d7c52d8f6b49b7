//! Keeps the code and its slots in step with the instructions and intervals that lines show.
//!
//! A log names instructions by slot number, and does not say when numbers shift to make room. So each insertion
//! that it hints at is repeated here, and an instruction is changed only if it is the one that a line describes.

use super::replay::Replay;
use super::words;
use crate::analysis::{Interval, LiveRange, Segment, Slot, SlotChange, SlotNumber, SubRange, ValueId};
use crate::mir::{Function, Inst, Instr, Place, StackObject, StackSlot, VirtReg};
use crate::target::{LaneMask, PhysReg, RegClass};
use crate::timeline::{Change, Kind, Recorder};

/// No line names a stack slot that is further than this beyond the known ones.
const MOST_SKIPPED_STACK_SLOTS: u32 = 4096;

impl Replay<'_, '_> {
    pub(super) fn physical<'t>(&self, text: &'t str) -> Option<(PhysReg, &'t str)> {
        let (name, rest) = words::name(text.strip_prefix('$')?);
        Some((self.rec.function.target.reg_by_name(name)?, rest))
    }

    pub(super) fn class(&self, name: &str) -> Option<RegClass> {
        words::class(self.rec.function.target, name)
    }

    /// Announces the registers that a text is the first to name, and takes over the classes that it gives.
    pub(super) fn declare(&mut self, text: &str) {
        for (reg, class) in words::virtual_regs(text) {
            let class = class.and_then(|name| self.class(name));
            match (self.rec.function.try_class(reg), class) {
                (None, _) => self.introduce(reg, class, self.parent),
                (Some(old), Some(class)) if old != class => self.rec.set_class(reg, class),
                _ => {}
            }
        }
    }

    /// LLVM does not log the creation of a register, so that event stands where it is first named.
    pub(super) fn introduce(&mut self, reg: VirtReg, class: Option<RegClass>, source: Option<VirtReg>) {
        let Some(class) = class.or_else(|| self.rec.function.try_class(source?)) else { return };
        if let Some(source) = source.filter(|&source| source < reg) {
            let original = Some(self.rec.original(source));
            self.rec.event(Kind::CLONE, reg).fact("source", source);
            self.rec.edit_allocation(reg, |allocation| allocation.original = original);
            self.step.into_iter().for_each(|step| _ = self.rec.fact_on(step, "product", reg));
        } else {
            self.rec.event(Kind::NEW, reg).fact("class", class);
        }
        self.rec.set_class(reg, class);
    }

    /// The stack slot of a number. LLVM numbers them in order, so any below it that are still unknown are made too.
    pub(super) fn stack_slot(&mut self, number: u32, class: Option<RegClass>) -> Option<StackSlot> {
        let function = &self.rec.function;
        let missing = (number + 1).saturating_sub(function.frame.next_number);
        let size = class.map_or(0, |class| function.subtarget.spill_size(class)).into();
        let align = class.map_or(1, |class| function.subtarget.spill_align(class));
        for _ in 0..Some(missing).filter(|&missing| missing <= MOST_SKIPPED_STACK_SLOTS)? {
            self.rec.new_stack_object(StackObject { is_spill_slot: true, size, align, ..StackObject::default() });
        }
        numbered_stack_slot(&self.rec.function, number)
    }

    pub(super) fn instr(&mut self, text: &str) -> Option<Instr> {
        self.declare(text);
        self.rec.parse_instr(text.trim()).ok()
    }

    /// The slot and the instruction of a text such as `48r\t%1:gr32 = COPY %0:gr32`.
    pub(super) fn numbered_instr(&mut self, text: &str) -> Option<(SlotNumber, Instr)> {
        let (number, rest) = words::slot(text.trim_start())?;
        Some((number, self.instr(words::after(rest, "\t")?)?))
    }

    /// Takes over an interval and its weight, from the text after the register.
    pub(super) fn take_interval(&mut self, reg: VirtReg, text: &str) -> Option<()> {
        let interval = parse_interval(text, |number| self.slot(number))?;
        if !self.rec.has_interval(reg) || interval != **self.rec.interval(reg) {
            self.rec.set_interval(reg, interval);
        }
        let weight = words::weight(text)?;
        self.rec.edit_allocation(reg, |allocation| allocation.weight = weight);
        Some(())
    }

    /// The slot of a number. An entry that has not been heard of is made, empty.
    pub(super) fn slot(&mut self, number: SlotNumber) -> Option<Slot> {
        self.rec.slots().find(number).or_else(|| {
            let (slots, entry) = (self.rec.slots(), number.0 & !3);
            let above = (1..=4).find_map(|step| slots.find(SlotNumber(entry.checked_sub(4 * step)?)))?;
            let made = if above == slots.end() { above } else { self.rec.add_entry(above) };
            self.rec.apply(Change::Slots(SlotChange::Number { entry: made, number: entry }));
            self.rec.slots().find(number)
        })
    }

    pub(super) fn inst_at(&self, number: SlotNumber) -> Option<Inst> {
        self.rec.slots().inst_at(self.rec.slots().find(number)?)
    }

    /// What is in a slot, unless it is an instruction that has nothing to do with the range being split or spilled.
    pub(super) fn user_of_parent(&self, number: SlotNumber) -> Option<Option<Inst>> {
        let (function, parent, found) = (&self.rec.function, self.parent?, self.inst_at(number));
        found.is_none_or(|inst| function.bundle(inst).any(|member| names(&function[member], parent))).then_some(found)
    }

    /// The instruction that a line shows anew. If its entry is empty, it is one that was inserted unannounced.
    pub(super) fn update(&mut self, number: SlotNumber, instr: Instr) -> Option<Inst> {
        let Some(head) = self.inst_at(number) else {
            let entry = self.slot(number)?;
            return self.fill(entry, instr);
        };
        let function = &self.rec.function;
        let part = |instr: &Instr| instr.reg_at(0).map(|operand| operand.sub);
        let is_it = |&inst: &Inst| {
            function[inst].opcode == instr.opcode
                && (!function.is_bundled(inst) || part(&function[inst]) == part(&instr))
        };
        let inst = function.bundle(head).find(is_it)?;
        overwrite(self.rec, inst, instr);
        Some(inst)
    }

    /// Puts an instruction of any opcode in a slot.
    pub(super) fn replace(&mut self, number: SlotNumber, instr: Instr) -> Option<Inst> {
        match self.inst_at(number) {
            Some(old) => Some(self.rec.replace(old, instr)),
            None => self.update(number, instr),
        }
    }

    /// Inserts an instruction that got `number`. Of the two entries that it may follow, it takes the one that `fits`.
    pub(super) fn insert(
        &mut self,
        number: SlotNumber,
        instr: Instr,
        fits: impl Fn(&Recorder, Slot) -> bool,
    ) -> Option<Inst> {
        let (slots, entry) = (self.rec.slots(), number.0 & !3);
        let gives_number = |&above: &Slot| {
            let gap = slots.distance(above, slots.next_entry(above));
            gap > 0 && slots.number(above).0 + if gap == 4 { 8 } else { (gap / 2) & !3 } == entry
        };
        let candidates = [4, 8].into_iter().filter_map(|offset| slots.find(SlotNumber(entry.checked_sub(offset)?)));
        let entry = match candidates.filter(gives_number).find(|&above| fits(self.rec, above)) {
            Some(above) => self.rec.add_entry(above),
            None => self.slot(number)?,
        };
        self.fill(entry, instr)
    }

    fn fill(&mut self, slot: Slot, instr: Instr) -> Option<Inst> {
        let (slots, entry) = (self.rec.slots(), slot.base());
        let block = slots.block_of(entry);
        let (start, end) = slots.block_range(block);
        if entry <= start || entry >= end || slots.inst_at(entry).is_some() {
            return None;
        }
        let before = slots.entries_from(entry).take_while(|&below| below < end).find_map(|below| slots.inst_at(below));
        Some(self.rec.insert_in_entry(entry, Place { block, before }, instr))
    }

    /// Erases an instruction, with the event that tells delegates.
    pub(super) fn erase(&mut self, inst: Inst) {
        self.rec.event(Kind::WILL_ERASE, inst);
        self.rec.event(Kind::ERASE, inst).erase(inst);
    }
}

pub fn numbered_stack_slot(function: &Function, number: u32) -> Option<StackSlot> {
    let mut objects = function.frame.objects.iter().rev();
    objects.find(|(_, object)| !object.is_fixed && object.number == number).map(|(slot, _)| slot)
}

pub fn names(instr: &Instr, reg: VirtReg) -> bool {
    instr.regs().any(|(_, operand)| operand.reg == reg)
}

/// Changes an instruction to another text of itself. It stays in its bundle.
pub fn overwrite(rec: &mut Recorder, inst: Inst, instr: Instr) {
    let old = &rec.function[inst];
    if old.opcode != instr.opcode || old.operands.len() != instr.operands.len() {
        return rec.edit_instr(inst, |old| *old = Instr { flags: old.flags, ..instr });
    }
    // Other operands are equal in all but where their text is stored.
    for (index, operand) in instr.regs() {
        rec.set_operand(inst, index, operand.into());
    }
}

/// Reads `[16r,48B:0) 0@16r  L0003 [16r,32r:0) 0@16r`, or `EMPTY`.
pub fn parse_interval(text: &str, mut find: impl FnMut(SlotNumber) -> Option<Slot>) -> Option<Interval> {
    let mut slot = |text| words::slot(text).and_then(|(number, rest)| Some((find(number)?, rest)));
    let mut interval = Interval::default();
    for word in text.split_ascii_whitespace().take_while(|word| !word.starts_with("weight:")) {
        let range = interval.subs.last_mut().map_or(&mut interval.main, |sub| &mut sub.range);
        if let Some(lanes) = word.strip_prefix('L') {
            let lanes = LaneMask(u64::from_str_radix(lanes, 16).ok()?);
            interval.subs.push(SubRange { lanes, range: LiveRange::default() });
        } else if let Some(segments) = word.strip_prefix('[') {
            for segment in segments.split('[') {
                let (start, rest) = slot(segment)?;
                let (end, rest) = slot(rest.strip_prefix(',')?)?;
                let value = ValueId(words::number(rest.strip_prefix(':')?)?.0);
                range.segments.push(Segment { start, end, value });
            }
        } else if word != "EMPTY" {
            let def = words::after(word, "@")?;
            range.defs.push(if def == "x" { Slot::NONE } else { slot(def)?.0 });
        }
    }
    let is_sound = |range: &LiveRange| {
        let is_sound =
            |it: &Segment| it.start < it.end && range.defs.get(it.value.index()).is_some_and(|&def| def != Slot::NONE);
        range.segments.iter().all(is_sound) && range.segments.is_sorted_by(|a, b| a.end <= b.start)
    };
    (is_sound(&interval.main) && interval.subs.iter().all(|sub| is_sound(&sub.range))).then_some(interval)
}
