//! A timeline from its records, with no help from the engine. Nothing in them is trusted.

use std::rc::Rc;

use super::encode::entries;
use super::names::{Names, Read, intern, real};
use super::wire;
use crate::analysis::{
    Dominators, Interval, LiveRange, Liveness, Segment, Slot, SlotChange, SlotNumber, Slots, Span, SubRange, ValueId,
};
use crate::debugger::arguments::physical_register;
use crate::mir::{
    BlockData, InstrFlags, LoadOptions, Mask, Module, Place, Probability, Properties, RegKind, StackObject,
    VirtRegData, VirtRegName,
};
use crate::target::{LaneMask, PhysReg};
use crate::timeline::{Allocation, Change, Event, EventId, Kind, Stage, State, Timeline, Value};

/// The most entries without an instruction that a slot list may hold.
const MAX_GAPS: usize = 1 << 19;

/// The error comes with the index of the record at fault.
pub fn timeline(start: &State, records: &[wire::Event]) -> Result<Timeline, (usize, String)> {
    let mut decoder = Decoder {
        names: Names::of(&start.function),
        state: start.clone(),
        events: Vec::new(),
        changes: Vec::new(),
        named: 0,
    };
    for (index, record) in records.iter().enumerate() {
        if matches!(record.changes.first(), Some(wire::Change::Function(_))) {
            decoder.name_events(records)?;
        }
        decoder.event(record).map_err(|cause| (index, cause))?;
    }
    decoder.name_events(records)?;
    let Decoder { mut state, mut events, mut changes, .. } = decoder;
    for index in (0..events.len()).rev() {
        if let Event { parent: Some(parent), last, .. } = events[index] {
            events[parent.index()].last = events[parent.index()].last.max(last);
        }
    }
    changes.iter_mut().rev().for_each(|change| change.swap(&mut state));
    Ok(Timeline::at_start(state, events, changes))
}

struct Decoder {
    state: State,
    names: Names,
    events: Vec<Event>,
    changes: Vec<Change>,
    /// How many of the events have their subjects and facts.
    named: usize,
}

fn require(holds: bool, otherwise: &str) -> Read<()> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

impl Decoder {
    fn event(&mut self, record: &wire::Event) -> Read<()> {
        let (id, parent, cause) = (EventId(record.id), record.parent.map(EventId), record.cause.map(EventId));
        require(id.index() == self.events.len(), &format!("expected event {}", self.events.len()))?;
        require(id.0 > 0 || record.changes.is_empty(), "the input changes nothing")?;
        let mut open = std::iter::successors(id.0.checked_sub(1).map(EventId), |open| self.events[open.index()].parent);
        require(parent.is_none_or(|parent| open.any(|open| open == parent)), "its parent is not under way")?;
        require(cause.is_none_or(|cause| cause <= id), "its cause comes after it")?;
        let (kind, first_change) = (Kind::by_name(&record.kind).unwrap_or(Kind::NOTE), self.changes.len() as u32);
        self.events.push(Event {
            kind,
            subject: Value::None,
            facts: Default::default(),
            parent,
            cause,
            last: id,
            first_change,
        });
        for (index, change) in record.changes.iter().enumerate() {
            require(index == 0 || !matches!(change, wire::Change::Function(_)), "a new function must come first")?;
            self.change(change)?;
        }
        Ok(())
    }

    /// Names are looked up as late as can be, since an event may speak of what the ones within it make.
    fn name_events(&mut self, records: &[wire::Event]) -> Result<(), (usize, String)> {
        let function = &self.state.function;
        for (index, (event, record)) in self.events.iter_mut().zip(records).enumerate().skip(self.named) {
            let subject = match event.kind.name() == record.kind {
                true => self.names.value(function, &record.subject, records.len()),
                false => Ok(Value::Text(record.says.as_str().into())),
            };
            event.subject = subject.map_err(|cause| (index, cause))?;
            event.facts =
                self.names.facts(function, &record.facts, records.len()).map_err(|cause| (index, cause))?.into();
        }
        self.named = self.events.len();
        Ok(())
    }

    fn apply(&mut self, mut change: Change) {
        change.swap(&mut self.state);
        self.changes.push(change);
    }

    fn change(&mut self, record: &wire::Change) -> Read<()> {
        let (function, names) = (&mut self.state.function, &mut self.names);
        let change = match record {
            wire::Change::Function(text) => {
                let facts = function.subtarget.facts();
                let [triple, cpu, features] =
                    [&facts.triple, &facts.cpu, &facts.features].map(|fact| Some(fact.clone()));
                let module = Module::parse("", text.clone(), &LoadOptions { triple, cpu, features })
                    .map_err(|error| error.cause)?;
                require(!module.is_empty(), "the text holds no function")?;
                let mut new = module.function(0).map_err(|error| error.cause)?;
                new.subtarget = function.subtarget.clone();
                new.order_regs(function.virt_regs.iter().map_while(|(_, data)| match data.name {
                    VirtRegName::Number(number) => Some(number),
                    crate::mir::VirtRegName::Named(_) => None,
                }));
                *names = Names::of(&new);
                Change::Whole(Box::new(State::new(new)))
            }
            wire::Change::Register(register) => return self.register(register),
            &wire::Change::NewBlock { block: label, position } => {
                require(
                    position as usize <= function.layout.len() && !names.blocks.contains_key(&label),
                    "no block can go there",
                )?;
                let block = function.blocks.push(BlockData { label, ..BlockData::default() });
                function.blocks.toggle(block);
                names.blocks.insert(label, block);
                Change::NewBlock(block, position)
            }
            wire::Change::Block(data) => Change::Block(names.block(data.block)?, Box::new(self.block_data(data)?)),
            wire::Change::Layout(labels) => {
                let layout = names.blocks(labels)?;
                let sorted = |blocks: &[_]| blocks.iter().copied().collect::<std::collections::BTreeSet<_>>();
                require(
                    !layout.is_empty() && sorted(&layout).len() == layout.len(),
                    "the layout names a block twice, or none",
                )?;
                Change::Layout(layout)
            }
            wire::Change::JumpTable(index, labels) => {
                require((*index as usize) < function.jump_tables.len(), "there is no such jump table")?;
                Change::JumpTable(*index, names.blocks(labels)?)
            }
            &wire::Change::SpillSlot { number, size, align, is_spill_slot, ref stack_id } => {
                let stack_id = function.texts.add(stack_id);
                let slot = function.frame.objects.push(StackObject {
                    number,
                    size,
                    align,
                    is_spill_slot,
                    stack_id,
                    ..StackObject::default()
                });
                function.frame.next_number = number.saturating_add(1);
                names.stack.insert(function.show(slot), slot);
                function.frame.objects.toggle(slot);
                Change::NewStackObject(slot)
            }
            wire::Change::Header(key, entry) => Change::HeaderEntry(Some(Box::new((intern(key), entry.clone())))),
            wire::Change::LiveIns(live_ins) => {
                let read = |(reg, copy): &(String, Option<String>)| {
                    Ok((physical_register(function, reg)?, copy.as_ref().map(|copy| names.virt(copy)).transpose()?))
                };
                Change::LiveIns(live_ins.iter().map(read).collect::<Read<_>>()?)
            }
            wire::Change::Properties(set) => {
                Change::Properties(set.iter().filter_map(|name| Properties::from_name(name)).collect())
            }
            wire::Change::Instruction { inst, text, bundled } => {
                let mut instr = function.parse_instr(text).map_err(|error| error.cause)?;
                instr.flags.set(InstrFlags::BUNDLED_WITH_PREVIOUS, *bundled);
                let Ok(known) = names.inst(*inst) else {
                    names.insts.insert(*inst, function.instrs.push(instr));
                    return Ok(());
                };
                Change::Instr(known, Box::new(instr))
            }
            &wire::Change::Place { inst, block, before } => {
                let (inst, block, before) =
                    (names.inst(inst)?, names.block(block)?, before.map(|below| names.inst(below)).transpose()?);
                let is_in_block = |below| function.is_placed(below) && function.block_of(below) == block;
                require(
                    !function.is_placed(inst) && before.is_none_or(is_in_block),
                    "the instruction cannot go there",
                )?;
                Change::Place(inst, Some(Place { block, before }))
            }
            &wire::Change::Remove(inst) => {
                require(function.is_placed(names.inst(inst)?), "the instruction is not in the code")?;
                Change::Place(names.inst(inst)?, None)
            }
            wire::Change::Allocation(allocation) => {
                Change::Allocation(names.virt(&allocation.reg)?, self.allocation(allocation)?)
            }
            wire::Change::Withheld(regs) => {
                Change::Withheld(regs.iter().map(|reg| self.phys(reg)).collect::<Read<_>>()?)
            }
            _ => return self.liveness_change(record),
        };
        self.apply(change);
        Ok(())
    }

    fn liveness_change(&mut self, record: &wire::Change) -> Read<()> {
        let change = match record {
            wire::Change::Slots { numbers, gaps, masks } => return self.all_slots(numbers, gaps, masks),
            wire::Change::Renumber(pairs) => {
                let renumber = |&(old, number): &(u32, u32)| {
                    Ok(SlotChange::Number { entry: self.slot(old)?.base(), number: entry_number(number)? })
                };
                let changes = pairs.iter().map(renumber).collect::<Read<Vec<_>>>()?;
                changes.into_iter().for_each(|change| self.apply(Change::Slots(change)));
                return Ok(());
            }
            &wire::Change::NewSlot { slot, after } => return self.new_entry(self.slot(after)?.base(), slot).map(drop),
            &wire::Change::Occupant(slot, inst) => {
                let inst = inst.map(|inst| self.names.inst(inst)).transpose()?;
                Change::Slots(SlotChange::Occupant { entry: self.slot(slot)?.base(), inst })
            }
            &wire::Change::SlotOf(inst, slot) => {
                let slot = slot.map_or(Ok(Slot::NONE), |slot| self.slot(slot))?;
                Change::Slots(SlotChange::SlotOf { inst: self.names.inst(inst)?, slot })
            }
            wire::Change::Interval(reg, ranges) => {
                let sub = |sub: &wire::Range| Ok(SubRange { lanes: LaneMask(sub.lanes), range: self.range(sub)? });
                let interval = ranges.split_first().map(|(main, subs)| {
                    Read::Ok(Rc::new(Interval {
                        main: self.range(main)?,
                        subs: subs.iter().map(sub).collect::<Read<_>>()?,
                    }))
                });
                Change::Interval(self.names.virt(reg)?, interval.transpose()?)
            }
            wire::Change::Fixed(unit, spans) => {
                for &(start, end) in spans {
                    self.apply(Change::Fixed(
                        self.names.unit(unit)?,
                        Span { start: self.slot(start)?, end: self.slot(end)? },
                    ));
                }
                return Ok(());
            }
            _ => unreachable!("the other changes are not about liveness"),
        };
        self.apply(change);
        Ok(())
    }

    fn all_slots(&mut self, numbers: &[u32], gaps: &[u32], masks: &[(u32, String)]) -> Read<()> {
        let function = &mut self.state.function;
        if numbers.is_empty() {
            self.apply(Change::Liveness(Box::default()));
            return Ok(());
        }
        let given = function.given_slots.take();
        let mut live = Liveness {
            slots: Slots::compute(function),
            dominators: Dominators::compute(function),
            ..Liveness::default()
        };
        function.given_slots = given;

        // The list is made within the state, which then holds the old one again until the change is applied.
        std::mem::swap(&mut self.state.live, &mut live);
        let (kept, anchors) = (self.changes.len(), entries(&self.state).collect::<Vec<_>>());
        require(anchors.len() == numbers.len() && gaps.len() < MAX_GAPS, "the slots do not fit the code")?;
        require(numbers.is_sorted_by(|one, other| one < other), "the slots are out of order")?;
        let mut gaps = gaps.iter().copied().peekable();
        for (index, (&anchor, &number)) in anchors.iter().zip(numbers).enumerate() {
            self.apply(Change::Slots(SlotChange::Number { entry: anchor, number: entry_number(number)? }));
            let mut above = anchor;
            while let Some(gap) = gaps.next_if(|gap| numbers.get(index + 1).is_some_and(|next| gap < next)) {
                above = self.new_entry(above, gap)?;
            }
        }
        for (slot, name) in masks {
            let function = &self.state.function;
            let custom =
                || name.parse().ok().filter(|&index| (index as usize) < function.custom_masks.len()).map(Mask::Custom);
            let mask =
                function.target.mask_by_name(name).map(Mask::Named).or_else(custom).ok_or("there is no such mask")?;
            let slot = self.slot(*slot)?;
            self.state.live.masks.push((slot, mask));
        }
        self.changes.truncate(kept);
        self.changes.push(Change::Liveness(Box::new(live)));
        Ok(())
    }

    fn new_entry(&mut self, after: Slot, number: u32) -> Read<Slot> {
        require(after < self.state.slots().end(), "no slot can go after the end")?;
        self.apply(Change::Slots(SlotChange::Entry { after, present: true }));
        let entry = self.state.slots().next_entry(after);
        self.apply(Change::Slots(SlotChange::Number { entry, number: entry_number(number)? }));
        Ok(entry)
    }

    fn slot(&self, number: wire::Slot) -> Read<Slot> {
        self.state.slots().find(SlotNumber(number)).ok_or_else(|| format!("there is no slot {}", SlotNumber(number)))
    }

    fn phys(&self, name: &str) -> Read<PhysReg> {
        physical_register(&self.state.function, name)
    }

    fn range(&self, record: &wire::Range) -> Read<LiveRange> {
        let segment = |&(start, end, value): &(u32, u32, u32)| {
            require(start <= end && (value as usize) < record.defs.len(), "a segment is backwards, or has no value")?;
            Ok(Segment { start: self.slot(start)?, end: self.slot(end)?, value: ValueId(value) })
        };
        let defs = record.defs.iter().map(|def| def.map_or(Ok(Slot::NONE), |def| self.slot(def)));
        Ok(LiveRange {
            segments: record.segments.iter().map(segment).collect::<Read<_>>()?,
            defs: defs.collect::<Read<_>>()?,
        })
    }

    fn register(&mut self, record: &wire::Register) -> Read<()> {
        let wire::Register { name, class, bank, r#type, hints, carried } = record;
        let function = &mut self.state.function;
        let bare = name.strip_prefix('%').ok_or("a register's name starts with %")?;
        let kind = match class {
            Some(name) => function
                .target
                .class_by_name(name)
                .map_or_else(|| RegKind::Unknown(function.texts.add(name)), RegKind::Class),
            None => RegKind::Generic { bank: function.texts.add(bank) },
        };
        let data = VirtRegData {
            name: bare.parse().map_or_else(|_| VirtRegName::Named(function.texts.add(bare)), VirtRegName::Number),
            kind,
            low_level_type: function.texts.add(r#type),
            // A hint for a register that the MIR does not mention can go.
            hints: hints.iter().filter_map(|hint| self.names.reg(function, hint).ok()).collect(),
            carried: function.texts.add(carried),
        };
        if let Ok(reg) = self.names.virt(name) {
            self.apply(Change::VirtReg(reg, Box::new(data)));
            return Ok(());
        }
        if let VirtRegName::Number(number) = data.name {
            function.next_virt_number = function.next_virt_number.max(number.saturating_add(1));
        }
        let reg = function.virt_regs.push(data);
        self.names.regs.insert(name.clone(), reg);
        self.changes.push(Change::NewVirtReg(reg));
        Ok(())
    }

    fn block_data(&mut self, record: &wire::BlockData) -> Read<BlockData> {
        require(record.probabilities.len() == record.successors.len(), "each successor needs a probability")?;
        let live_ins = record.live_ins.iter().map(|(reg, lanes)| Ok((self.phys(reg)?, LaneMask(*lanes))));
        Ok(BlockData {
            label: record.block,
            live_ins: live_ins.collect::<Read<_>>()?,
            heading: self.state.function.texts.add(&record.heading),
            is_landing_pad: record.is_landing_pad,
            is_funclet_entry: record.is_funclet_entry,
            is_asm_goto_target: record.is_asm_goto_target,
            successors: self.names.blocks(&record.successors)?.into(),
            probabilities: record.probabilities.iter().copied().map(Probability).collect(),
            predecessors: self.names.blocks(&record.predecessors)?.into(),
            unknown_live_ins: Vec::new(),
        })
    }

    fn allocation(&self, record: &wire::Allocation) -> Read<Allocation> {
        Ok(Allocation {
            assigned: record.assigned.as_ref().map(|reg| self.phys(reg)).transpose()?,
            stack: record.stack.as_ref().map(|slot| self.names.stack_slot(slot)).transpose()?,
            original: record.original.as_ref().map(|reg| self.names.virt(reg)).transpose()?,
            weight: real(&record.weight)?,
            stage: Stage::ALL.into_iter().find(|stage| stage.name() == record.stage).ok_or("there is no such stage")?,
            cascade: record.cascade,
            queued: record.queued,
        })
    }
}

fn entry_number(number: u32) -> Read<u32> {
    require(number.is_multiple_of(4), "a slot's number is a multiple of 4").map(|()| number)
}
