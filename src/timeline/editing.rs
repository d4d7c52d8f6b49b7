//! The changes that a pass can make. Each keeps use lists and slots in step with the code.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Allocation, Change, Kind, Recorder, State};
use crate::analysis::{Interval, Liveness, OperandRef, Placement, Slot, SlotChange, Span, UseLists};
use crate::mir::{
    Block, BlockData, Inst, Instr, InstrFlags, Operand, Place, Properties, ReadError, Reg, RegFlags, RegKind,
    RegOperand, StackObject, StackSlot, Text, VirtReg, VirtRegData, VirtRegName,
};
use crate::target::{RegClass, RegUnit};

impl Recorder {
    /// Applies a change as it is. Code is changed through the methods below, which also keep the indexes.
    #[inline(always)]
    pub fn apply(&mut self, mut change: Change) {
        self.own_changes();
        change.swap(&mut self.state);
        self.changes.push(change);
    }

    pub fn add_text(&mut self, text: &str) -> Text {
        self.state.function.texts.add(text)
    }

    /// Inserts an instruction. While liveness is kept it gets a slot, early among empty entries.
    pub fn insert(&mut self, place: Place, instr: Instr) -> Inst {
        self.insert_placed(place, instr, Placement::Early)
    }

    pub fn insert_placed(&mut self, place: Place, instr: Instr, placement: Placement) -> Inst {
        let inst = self.link(place, instr);
        self.give_slot(inst, placement);
        inst
    }

    /// Inserts an instruction into an empty entry that lies at `place`.
    pub fn insert_in_entry(&mut self, entry: Slot, place: Place, instr: Instr) -> Inst {
        let inst = self.link(place, instr);
        self.apply(Change::Slots(SlotChange::Occupant { entry, inst: Some(inst) }));
        self.apply(Change::Slots(SlotChange::SlotOf { inst, slot: entry }));
        inst
    }

    /// Adds an empty slot entry directly after another.
    pub fn add_entry(&mut self, after: Slot) -> Slot {
        self.own_changes();
        self.state.live.slots.add_entry(after, |change| self.changes.push(Change::Slots(change)))
    }

    /// Reads an instruction without placing it.
    pub fn parse_instr(&mut self, text: &str) -> Result<Instr, ReadError> {
        self.state.function.parse_instr(text)
    }

    /// Erases an instruction. The rest of its bundle stays, and its slot entry stays empty.
    pub fn erase(&mut self, inst: Inst) {
        let heir = self.function.next_in_bundle(inst).filter(|_| !self.function[inst].is_bundled_with_previous());
        if let Some(heir) = heir {
            self.edit_instr(heir, |instr| instr.flags.remove(InstrFlags::BUNDLED_WITH_PREVIOUS));
        }
        self.vacate_slot(inst, heir);
        self.unlink(inst);
    }

    /// Puts a new instruction in the place, the bundle and the slot of an old one.
    pub fn replace(&mut self, old: Inst, mut instr: Instr) -> Inst {
        instr.flags.set(InstrFlags::BUNDLED_WITH_PREVIOUS, self.function[old].is_bundled_with_previous());
        let new = self.link(self.function.before(old), instr);
        if let Some(slot) = self.slots().try_of(old) {
            self.apply(Change::Slots(SlotChange::SlotOf { inst: new, slot }));
        }
        self.vacate_slot(old, Some(new));
        self.unlink(old);
        new
    }

    /// Moves an instruction, which keeps its operands' places in the use lists but not its slot.
    pub fn move_to(&mut self, inst: Inst, place: Place) {
        if place.before != Some(inst) {
            self.vacate_slot(inst, None);
            self.apply(Change::Place(inst, None));
            self.apply(Change::Place(inst, Some(place)));
            self.give_slot(inst, Placement::Early);
        }
    }

    /// Joins an instruction to the one above it, or parts them. Its slot follows.
    pub fn set_bundled(&mut self, inst: Inst, with_previous: bool) {
        if self.function[inst].is_bundled_with_previous() != with_previous {
            let members: SmallVec<Inst, 8> =
                std::iter::successors(Some(inst), |&inst| self.function.next_in_bundle(inst)).collect();
            members.iter().for_each(|&member| self.vacate_slot(member, None));
            self.edit_instr(inst, |instr| instr.flags.set(InstrFlags::BUNDLED_WITH_PREVIOUS, with_previous));
            members.iter().for_each(|&member| self.give_slot(member, Placement::Early));
        }
    }

    /// Any edit of one instruction. To change a single operand, [`Recorder::edit_operand`] is cheaper.
    pub fn edit_instr(&mut self, inst: Inst, edit: impl FnOnce(&mut Instr)) {
        let mut instr = self.function[inst].clone();
        edit(&mut instr);
        self.uses.follow_edit(inst, &self.state.function[inst], &instr);
        self.apply(Change::Instr(inst, Box::new(instr)));
    }

    /// An operand whose register changes leaves one use list and joins the other.
    pub fn set_operand(&mut self, inst: Inst, index: usize, new: Operand) {
        let instr = &self.state.function[inst];
        let old = instr.operands[index];
        if old == new {
            return;
        }
        let identity = |operand: Operand| operand.reg().map(|operand| (operand.reg, operand.is_def()));
        if identity(old) != identity(new) {
            old.reg().into_iter().for_each(|old| self.uses.remove(inst, index, old, instr.is_debug()));
            new.reg().into_iter().for_each(|new| self.uses.add(inst, index, new, instr.is_debug()));
        }
        self.apply(Change::Operand(inst, index as u32, new));
    }

    pub fn edit_operand(&mut self, inst: Inst, index: usize, edit: impl FnOnce(&mut RegOperand)) {
        let mut operand = self.function[inst].reg(index);
        edit(&mut operand);
        self.set_operand(inst, index, operand.into());
    }

    pub fn set_reg(&mut self, inst: Inst, index: usize, reg: impl Into<Reg>) {
        self.edit_operand(inst, index, |operand| operand.reg = reg.into());
    }

    pub fn set_flag(&mut self, inst: Inst, index: usize, flag: RegFlags, on: bool) {
        self.edit_operand(inst, index, |operand| operand.flags.set(flag, on));
    }

    /// Flags the first read of a register as its last use, or takes the flag off every read.
    pub fn set_killed(&mut self, inst: Inst, reg: Reg, mut killed: bool) {
        for index in 0..self.function[inst].operands.len() {
            if self.function[inst].reg_at(index).is_some_and(|it| it.reg == reg && it.is_use() && !it.is_undef()) {
                self.set_flag(inst, index, RegFlags::KILL, std::mem::take(&mut killed));
            }
        }
    }

    /// Renames every mention of a register, in debug instructions too.
    pub fn rename(&mut self, old: VirtReg, new: VirtReg) {
        let mut operands = self.operands_of(old);
        operands.extend(self.uses.debug_uses(old));
        for operand in operands {
            self.set_reg(operand.inst, operand.index(), new);
        }
    }

    /// Moves an operand to the end of its use list that a new one would join, without changing it.
    pub fn rejoin(&mut self, inst: Inst, index: usize) {
        let instr = &self.state.function[inst];
        self.uses.remove(inst, index, instr.reg(index), instr.is_debug());
        self.uses.add(inst, index, instr.reg(index), instr.is_debug());
    }

    /// Empties the use lists, for a pass that is about to take every virtual register out of the code.
    pub fn forget_uses(&mut self) {
        self.uses = UseLists::default();
    }

    /// A copy of a use list, to walk while changing its operands.
    pub fn operands_of(&self, reg: VirtReg) -> SmallVec<OperandRef, 8> {
        SmallVec::from(self.uses.operands(reg))
    }

    /// Creates a register, as an event of its own.
    pub fn new_reg(&mut self, class: RegClass) -> VirtReg {
        let reg = self.create_reg(Kind::NEW, RegKind::Class(class), Text::default(), Text::default());
        self.fact("class", class);
        reg
    }

    /// Creates a GlobalISel register of a low-level type such as `s32`, as an event of its own.
    pub fn new_generic_reg(&mut self, low_level_type: &str) -> VirtReg {
        let text = self.add_text(low_level_type);
        let reg = self.create_reg(Kind::NEW, RegKind::Generic { bank: Text::default() }, text, Text::default());
        self.fact("type", low_level_type.to_owned());
        reg
    }

    /// Creates a register like `source`, without its hints, as an event of its own.
    /// `set_up` makes the changes that belong to that event, such as giving it an original.
    pub fn clone_reg(&mut self, source: VirtReg, set_up: impl FnOnce(&mut Self, VirtReg)) -> VirtReg {
        let VirtRegData { kind, low_level_type, carried, .. } = self.function[source];
        let reg = self.create_reg(Kind::CLONE, kind, low_level_type, carried);
        self.fact("source", source).reopen();
        set_up(self, reg);
        self.seal();
        reg
    }

    fn create_reg(&mut self, event: Kind, kind: RegKind, low_level_type: Text, carried: Text) -> VirtReg {
        let reg = VirtReg::from_u32(self.function.virt_regs.len() as u32);
        self.event(event, reg);
        let function = &mut self.state.function;
        let name = VirtRegName::Number(function.next_virt_number);
        function.next_virt_number += 1;
        function.virt_regs.push(VirtRegData { name, kind, low_level_type, hints: SmallVec::new(), carried });
        self.changes.push(Change::NewVirtReg(reg));
        self.collectors.iter_mut().for_each(|collected| collected.push(reg));
        self.seal();
        reg
    }

    /// Starts collecting every register that anyone creates. Collections nest.
    pub fn start_collecting(&mut self) {
        self.collectors.push(Vec::new());
    }

    /// The innermost collection so far.
    pub fn collected(&mut self) -> &mut Vec<VirtReg> {
        self.collectors.last_mut().expect("a collection is under way")
    }

    pub fn stop_collecting(&mut self) -> Vec<VirtReg> {
        self.collectors.pop().expect("a collection is under way")
    }

    pub fn edit_reg(&mut self, reg: VirtReg, edit: impl FnOnce(&mut VirtRegData)) {
        let mut data = self.function[reg].clone();
        edit(&mut data);
        if data != self.function[reg] {
            self.apply(Change::VirtReg(reg, Box::new(data)));
        }
    }

    pub fn set_class(&mut self, reg: VirtReg, class: RegClass) {
        self.edit_reg(reg, |data| data.kind = RegKind::Class(class));
    }

    /// Narrows a register to what it shares with `class`. If that is nothing, it stays as it is.
    pub fn constrain_class(&mut self, reg: VirtReg, class: RegClass) -> Option<RegClass> {
        let common = self.function.target.common_sub_class(self.function.class(reg), class)?;
        self.set_class(reg, common);
        Some(common)
    }

    /// Adds an empty block at this position of the layout. Liveness must not be kept at the time.
    pub fn new_block(&mut self, position: usize, data: BlockData) -> Block {
        self.own_changes();
        let block = self.state.function.blocks.push(data);
        self.state.function.layout.insert(position, block);
        self.changes.push(Change::NewBlock(block, position as u32));
        block
    }

    pub fn edit_block(&mut self, block: Block, edit: impl FnOnce(&mut BlockData)) {
        let mut data = self.function[block].clone();
        edit(&mut data);
        self.apply(Change::Block(block, Box::new(data)));
    }

    pub fn add_predecessor(&mut self, block: Block, new: Block) {
        self.apply(Change::Predecessor(block, self.function[block].predecessors.len() as u32, Some(new)));
    }

    pub fn remove_predecessor(&mut self, block: Block, old: Block) {
        while let Some(index) = self.function[block].predecessors.iter().position(|&other| other == old) {
            self.apply(Change::Predecessor(block, index as u32, None));
        }
    }

    /// Adds an ordinary stack object, and gives it the next number.
    pub fn new_stack_object(&mut self, object: StackObject) -> StackSlot {
        self.own_changes();
        let frame = &mut self.state.function.frame;
        let slot = frame.objects.push(StackObject { number: frame.next_number, ..object });
        frame.next_number += 1;
        self.changes.push(Change::NewStackObject(slot));
        slot
    }

    pub fn set_property(&mut self, property: Properties, on: bool) {
        let mut properties = self.function.properties;
        properties.set(property, on);
        if properties != self.function.properties {
            self.apply(Change::Properties(properties));
        }
    }

    /// Replaces all slots and intervals. The default value stops liveness from being kept.
    pub fn set_liveness(&mut self, live: Liveness) {
        self.apply(Change::Liveness(Box::new(live)));
    }

    /// Replaces everything, for a step that regscope did not make itself.
    pub fn set_state(&mut self, state: State) {
        self.uses = UseLists::compute(&state.function);
        self.apply(Change::Whole(Box::new(state)));
    }

    pub fn set_interval(&mut self, reg: VirtReg, interval: Interval) {
        self.apply(Change::Interval(reg, Some(Rc::new(interval))));
    }

    pub fn remove_interval(&mut self, reg: VirtReg) {
        self.apply(Change::Interval(reg, None));
    }

    /// Edits an interval, which the closure must not also read through the recorder.
    /// It is copied once an event, so edits of one event are cheap and large ones should share an event.
    pub fn edit_interval<T>(&mut self, reg: VirtReg, edit: impl FnOnce(&mut Interval, &Self) -> T) -> T {
        self.own_changes();
        let mut interval = self.state.live.intervals[reg].take();
        let own_changes = &self.changes[self.events()[self.now().index()].first_change as usize..];
        if !own_changes
            .iter()
            .rev()
            .take(16)
            .any(|change| matches!(change, Change::Interval(other, _) if *other == reg))
        {
            self.changes.push(Change::Interval(reg, interval.clone()));
        }
        let result = edit(Rc::make_mut(interval.get_or_insert_default()), self);
        self.state.live.intervals[reg] = interval;
        result
    }

    /// Marks a unit as written, and not read, at `def`.
    pub fn add_fixed_dead_def(&mut self, unit: RegUnit, def: Slot) {
        if self.fixed_span_at(unit, def).is_none() {
            self.apply(Change::Fixed(unit, Span { start: def, end: def.dead() }));
        }
    }

    /// Removes the span of a unit that starts at `def`, if there is one.
    pub fn remove_fixed_def(&mut self, unit: RegUnit, def: Slot) {
        if let Some(span) = self.fixed_span_at(unit, def).filter(|span| span.start.same_instr(def)) {
            self.apply(Change::Fixed(unit, span));
        }
    }

    fn fixed_span_at(&self, unit: RegUnit, slot: Slot) -> Option<Span> {
        let spans = &self.live.fixed[unit];
        spans.get(spans.partition_point(|span| span.end <= slot)).copied().filter(|span| span.start <= slot)
    }

    pub fn edit_allocation(&mut self, reg: VirtReg, edit: impl FnOnce(&mut Allocation)) {
        let mut allocation = self.allocations[reg];
        edit(&mut allocation);
        if allocation != self.allocations[reg] {
            self.apply(Change::Allocation(reg, allocation));
        }
    }

    fn link(&mut self, place: Place, instr: Instr) -> Inst {
        let inst = self.state.function.instrs.push(instr);
        self.uses.add_instr(inst, &self.state.function[inst]);
        self.apply(Change::Place(inst, Some(place)));
        inst
    }

    fn unlink(&mut self, inst: Inst) {
        self.uses.remove_instr(inst, &self.state.function[inst]);
        self.apply(Change::Place(inst, None));
    }

    fn give_slot(&mut self, inst: Inst, placement: Placement) {
        if !self.has_liveness() {
            return;
        }
        if self.function[inst].is_bundled_with_previous() {
            let slot = self.slots().of(self.function.bundle_start(inst));
            self.apply(Change::Slots(SlotChange::SlotOf { inst, slot }));
        } else if !self.function[inst].is_debug() {
            let State { function, live, .. } = &mut self.state;
            live.slots.insert(function, inst, placement, |change| self.changes.push(Change::Slots(change)));
        }
    }

    fn vacate_slot(&mut self, inst: Inst, heir: Option<Inst>) {
        let Some(entry) = self.slots().try_of(inst) else { return };
        if self.slots().inst_at(entry) == Some(inst) {
            self.apply(Change::Slots(SlotChange::Occupant { entry, inst: heir }));
        }
        self.apply(Change::Slots(SlotChange::SlotOf { inst, slot: Slot::NONE }));
    }
}
