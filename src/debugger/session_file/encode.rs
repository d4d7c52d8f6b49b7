//! A timeline as records: each event, with the net effect of its changes by name.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::wire;
use crate::analysis::{LiveRange, Slot, SlotChange, Span};
use crate::mir::{Block, Function, Inst, Mask, Place, RegKind, VirtReg};
use crate::target::RegUnit;
use crate::timeline::{Allocation, Change, EventId, Fact, State, Timeline, Value};

/// Gives each event in turn, moving the cursor as it goes. The cursor is put back afterwards.
pub struct Encoder<'a> {
    timeline: &'a mut Timeline,
    home: EventId,
    next: u32,
    names: Names,
}

impl<'a> Encoder<'a> {
    pub fn new(timeline: &'a mut Timeline) -> Self {
        let home = timeline.cursor();
        timeline.goto(EventId(0));
        let mut names = Names::default();
        names.meet_function(timeline.state());
        Self { timeline, home, next: 0, names }
    }
}

impl Drop for Encoder<'_> {
    fn drop(&mut self) {
        self.timeline.goto(self.home);
    }
}

impl Iterator for Encoder<'_> {
    type Item = wire::Event;

    fn next(&mut self) -> Option<wire::Event> {
        let id = Some(EventId(self.next)).filter(|&id| id <= self.timeline.last())?;
        self.next += 1;
        let touched = Touched::by(self.timeline, id, &self.names);
        self.timeline.goto(id);
        let (state, event) = (self.timeline.state(), &self.timeline[id]);
        let changes = self.names.changes(state, touched);
        Some(wire::Event {
            id: id.0,
            kind: event.kind.name().into(),
            says: event.headline(state),
            subject: self.names.value(state, &event.subject),
            facts: self.names.facts(state, &event.facts),
            parent: event.parent.map(|parent| parent.0),
            cause: event.cause.map(|cause| cause.0),
            changes,
        })
    }
}

/// What one event changes.
#[derive(Default)]
struct Touched {
    is_all_new: bool,
    is_liveness_new: bool,
    /// The changes that are the same before and after, or that must keep their order.
    in_order: Vec<Change>,
    registers: BTreeSet<VirtReg>,
    blocks: BTreeSet<Block>,
    instructions: Vec<Inst>,
    places: Vec<(Inst, Option<Place>)>,
    /// With the numbers that they had.
    renumbered: BTreeSet<(Slot, wire::Slot)>,
    /// The entries after which new ones went.
    grown: Vec<Slot>,
    entries: BTreeSet<Slot>,
    moved: Vec<Inst>,
    intervals: BTreeSet<VirtReg>,
    fixed: Vec<(RegUnit, Span)>,
    allocations: BTreeSet<VirtReg>,
}

impl Touched {
    /// The cursor must be just before the event, where its changes hold the new values.
    fn by(timeline: &Timeline, id: EventId, names: &Names) -> Self {
        let mut touched = Self::default();
        for change in timeline.changes(id) {
            match *change {
                Change::Whole(_) => (touched.is_all_new, touched.is_liveness_new) = (true, true),
                Change::Liveness(_) => touched.is_liveness_new = true,
                Change::Place(inst, place) => touched.places.push((inst, place)),
                Change::Instr(inst, _) | Change::Operand(inst, ..) => touched.instructions.push(inst),
                Change::NewVirtReg(reg) | Change::VirtReg(reg, _) | Change::Hints(reg, _) => {
                    _ = touched.registers.insert(reg)
                }
                Change::Block(block, _) | Change::Predecessor(block, ..) | Change::BlockLiveIns(block, _) => {
                    _ = touched.blocks.insert(block)
                }
                Change::NewBlock(block, _) => {
                    touched.blocks.insert(block);
                    touched.in_order.push(change.clone());
                }
                Change::Slots(SlotChange::Entry { after, .. }) => touched.grown.push(after),
                Change::Slots(SlotChange::Number { entry, .. }) if names.entries.contains(&entry) => {
                    touched.renumbered.insert((entry, timeline.state().slots().number(entry).0));
                }
                Change::Slots(SlotChange::Number { .. }) => {}
                Change::Slots(SlotChange::Occupant { entry, .. }) => _ = touched.entries.insert(entry),
                Change::Slots(SlotChange::SlotOf { inst, .. }) => touched.moved.push(inst),
                Change::Interval(reg, _) => _ = touched.intervals.insert(reg),
                Change::Fixed(unit, span) => touched.fixed.push((unit, span)),
                Change::Allocation(reg, _) => _ = touched.allocations.insert(reg),
                Change::Layout(_)
                | Change::JumpTable(..)
                | Change::NewStackObject(_)
                | Change::HeaderEntry(_)
                | Change::LiveIns(_)
                | Change::Properties(_)
                | Change::Withheld(_) => touched.in_order.push(change.clone()),
            }
        }
        touched
    }

    /// Everything that a function's MIR does not say.
    fn beyond_mir(state: &State) -> Self {
        let regs = || state.function.virt_regs.keys();
        Self {
            is_all_new: true,
            is_liveness_new: true,
            in_order: vec![Change::Properties(state.function.properties), Change::Withheld(state.withheld.clone())],
            registers: regs().collect(),
            allocations: regs().filter(|&reg| state.allocations[reg] != Allocation::default()).collect(),
            ..Self::default()
        }
    }
}

/// What the reader knows so far.
#[derive(Default)]
struct Names {
    /// Each instruction's number, and whether its text has been given.
    insts: SecondaryMap<Inst, (wire::Inst, bool)>,
    inst_count: u32,
    entries: FxHashSet<Slot>,
}

/// The entries of the slot list, in order.
pub(super) fn entries(state: &State) -> impl Iterator<Item = Slot> {
    let first = state.function.layout.first().filter(|_| state.has_liveness());
    first.into_iter().flat_map(|&block| state.slots().entries_from(state.slots().block_start(block)))
}

impl Names {
    fn meet_function(&mut self, state: &State) {
        *self = Self { entries: entries(state).collect(), ..Self::default() };
        for inst in state.function.all_insts() {
            self.inst(inst);
            self.insts[inst].1 = true;
        }
    }

    fn inst(&mut self, inst: Inst) -> wire::Inst {
        if self.insts[inst].0 == 0 {
            self.inst_count += 1;
            self.insts[inst].0 = self.inst_count;
        }
        self.insts[inst].0
    }

    /// Each once, by their numbers.
    fn sorted(&mut self, insts: Vec<Inst>) -> BTreeSet<(wire::Inst, Inst)> {
        insts.into_iter().map(|inst| (self.inst(inst), inst)).collect()
    }

    fn changes(&mut self, state: &State, mut touched: Touched) -> Vec<wire::Change> {
        let (function, mut changes) = (&state.function, Vec::new());
        if touched.is_all_new {
            let mut text = String::new();
            function.print(&mut text);
            changes.push(wire::Change::Function(text));
            self.meet_function(state);
            touched = Touched::beyond_mir(state);
        }
        changes.extend(by_name(function, &touched.registers).map(|(name, reg)| register(function, name, reg)));
        changes.extend(touched.in_order.iter().filter_map(|change| in_order(function, change)));
        changes.extend(touched.blocks.iter().map(|&block| block_data(function, block)));

        let places = std::mem::take(&mut touched.places);
        let mut written: Vec<Inst> = places.iter().map(|&(inst, _)| inst).filter(|&inst| !self.insts[inst].1).collect();
        written.append(&mut touched.instructions);
        for (number, inst) in self.sorted(written) {
            self.insts[inst].1 = true;
            let bundled = function[inst].is_bundled_with_previous();
            changes.push(wire::Change::Instruction { inst: number, text: function.show(inst), bundled });
        }
        changes.extend(places.into_iter().map(|(inst, place)| match place {
            Some(Place { block, before }) => wire::Change::Place {
                inst: self.inst(inst),
                block: function[block].label,
                before: before.map(|below| self.inst(below)),
            },
            None => wire::Change::Remove(self.inst(inst)),
        }));

        if touched.is_liveness_new {
            changes.push(self.all_slots(state));
            touched.intervals = function.virt_regs.keys().filter(|&reg| state.has_interval(reg)).collect();
            let units = state.live.fixed.iter();
            touched.fixed = units.flat_map(|(unit, spans)| spans.iter().map(move |&span| (unit, span))).collect();
        } else {
            self.slot_changes(state, &mut touched, &mut changes);
        }
        changes.extend(by_name(function, &touched.intervals).map(|(name, reg)| interval(state, name, reg)));
        changes.extend(touched.fixed.chunk_by(|one, other| one.0 == other.0).map(|spans| {
            let ends = spans.iter().map(|(_, span)| (number(state, span.start), number(state, span.end)));
            wire::Change::Fixed(function.target.unit_name(spans[0].0), ends.collect())
        }));
        changes.extend(by_name(function, &touched.allocations).map(|(name, reg)| allocation(state, name, reg)));
        changes
    }

    fn all_slots(&mut self, state: &State) -> wire::Change {
        let slots = state.slots();
        self.entries = entries(state).collect();
        let is_gap = |&entry: &Slot| {
            slots.inst_at(entry).is_none() && entry != slots.end() && entry != slots.block_start(slots.block_of(entry))
        };
        let numbers =
            |gaps| entries(state).filter(|entry| is_gap(entry) == gaps).map(|entry| number(state, entry)).collect();
        let masks = state.live.masks.iter().map(|&(slot, mask)| match mask {
            Mask::Named(mask) => (number(state, slot), state.function.target.mask_name(mask).into()),
            Mask::Custom(index) => (number(state, slot), index.to_string()),
        });
        wire::Change::Slots { numbers: numbers(false), gaps: numbers(true), masks: masks.collect() }
    }

    fn slot_changes(&mut self, state: &State, touched: &mut Touched, changes: &mut Vec<wire::Change>) {
        let slots = state.slots();
        if !touched.renumbered.is_empty() {
            let pairs = touched.renumbered.iter().map(|&(entry, old)| (old, number(state, entry)));
            changes.push(wire::Change::Renumber(pairs.collect()));
        }
        let new_after =
            |&after: &Slot| slots.entries_from(after).skip(1).take_while(|entry| !self.entries.contains(entry));
        for entry in touched.grown.iter().flat_map(new_after).collect::<BTreeSet<_>>() {
            self.entries.insert(entry);
            changes.push(wire::Change::NewSlot {
                slot: number(state, entry),
                after: number(state, slots.previous_entry(entry)),
            });
        }
        for &entry in &touched.entries {
            changes
                .push(wire::Change::Occupant(number(state, entry), slots.inst_at(entry).map(|inst| self.inst(inst))));
        }
        for (name, inst) in self.sorted(std::mem::take(&mut touched.moved)) {
            changes.push(wire::Change::SlotOf(name, slots.try_of(inst).map(|slot| number(state, slot))));
        }
    }

    fn facts(&mut self, state: &State, facts: &[Fact]) -> Vec<(String, wire::Value)> {
        facts.iter().map(|fact| (fact.key.into(), self.value(state, &fact.value))).collect()
    }

    fn value(&mut self, state: &State, value: &Value) -> wire::Value {
        let (function, name) = (&state.function, || value.show(state).to_string());
        match value {
            Value::None => wire::Value::None,
            Value::Virt(_) => wire::Value::Virt(name()),
            Value::Phys(_) => wire::Value::Phys(name()),
            Value::Class(_) => wire::Value::Class(name()),
            Value::Stack(_) => wire::Value::Stack(name()),
            Value::Word(_) => wire::Value::Word(name()),
            Value::Text(_) => wire::Value::Text(name()),
            Value::Inst(at) => wire::Value::Inst(
                self.inst(at.inst),
                function.target.opcode_name(at.opcode).into(),
                at.slot.map(|slot| slot.0),
            ),
            Value::Slot(slot) => wire::Value::Slot(slot.0),
            Value::Block(block) => wire::Value::Block(function[*block].label),
            Value::Event(event) => wire::Value::Event(event.0),
            Value::Flag(flag) => wire::Value::Flag(*flag),
            Value::Int(number) => wire::Value::Int(*number),
            Value::Real(number) => wire::Value::Real(format!("{number:?}")),
            Value::Record(facts) => wire::Value::Record(self.facts(state, facts)),
        }
    }
}

fn number(state: &State, slot: Slot) -> wire::Slot {
    state.slots().number(slot).0
}

/// In the order of their names, which does not depend on how the function was loaded.
fn by_name(function: &Function, regs: &BTreeSet<VirtReg>) -> impl Iterator<Item = (String, VirtReg)> {
    let mut named: Vec<_> = regs.iter().map(|&reg| (function.show(reg), reg)).collect();
    named.sort_by(|(one, _), (other, _)| (one.len(), one).cmp(&(other.len(), other)));
    named.into_iter()
}

fn labels(function: &Function, blocks: &[Block]) -> Vec<wire::Block> {
    blocks.iter().map(|&block| function[block].label).collect()
}

fn register(function: &Function, name: String, reg: VirtReg) -> wire::Change {
    let (data, text) = (&function[reg], |text| function.texts[text].to_owned());
    let (class, bank) = match data.kind {
        RegKind::Class(class) => (Some(function.show(class)), String::new()),
        RegKind::Unknown(class) => (Some(text(class)), String::new()),
        RegKind::Generic { bank } => (None, text(bank)),
    };
    let hints = data.hints.iter().map(|&hint| function.show(hint)).collect();
    wire::Change::Register(Box::new(wire::Register {
        name,
        class,
        bank,
        r#type: text(data.low_level_type),
        hints,
        carried: text(data.carried),
    }))
}

fn in_order(function: &Function, change: &Change) -> Option<wire::Change> {
    Some(match change {
        Change::NewBlock(block, position) => {
            wire::Change::NewBlock { block: function[*block].label, position: *position }
        }
        Change::Layout(layout) => wire::Change::Layout(labels(function, layout)),
        Change::JumpTable(index, blocks) => wire::Change::JumpTable(*index, labels(function, blocks)),
        Change::NewStackObject(slot) => {
            let object = &function.frame.objects[*slot];
            let (number, size, align, is_spill_slot) = (object.number, object.size, object.align, object.is_spill_slot);
            wire::Change::SpillSlot {
                number,
                size,
                align,
                is_spill_slot,
                stack_id: function.texts[object.stack_id].into(),
            }
        }
        Change::HeaderEntry(Some(entry)) => wire::Change::Header(entry.0.into(), entry.1.clone()),
        Change::LiveIns(live_ins) => {
            let named = live_ins.iter().map(|&(reg, copy)| (function.show(reg), copy.map(|copy| function.show(copy))));
            wire::Change::LiveIns(named.collect())
        }
        Change::Properties(properties) => {
            wire::Change::Properties(properties.iter_names().map(|(name, _)| name.into()).collect())
        }
        Change::Withheld(regs) => wire::Change::Withheld(regs.iter().map(|&reg| function.show(reg)).collect()),
        _ => return None,
    })
}

fn block_data(function: &Function, block: Block) -> wire::Change {
    let data = &function[block];
    wire::Change::Block(Box::new(wire::BlockData {
        block: data.label,
        heading: function.texts[data.heading].into(),
        is_landing_pad: data.is_landing_pad,
        is_funclet_entry: data.is_funclet_entry,
        is_asm_goto_target: data.is_asm_goto_target,
        successors: labels(function, &data.successors),
        probabilities: data.probabilities.iter().map(|probability| probability.0).collect(),
        predecessors: labels(function, &data.predecessors),
        live_ins: data.live_ins.iter().map(|&(reg, lanes)| (function.show(reg), lanes.0)).collect(),
    }))
}

fn interval(state: &State, name: String, reg: VirtReg) -> wire::Change {
    let range = |lanes, range: &LiveRange| wire::Range {
        lanes,
        segments: range
            .segments
            .iter()
            .map(|part| (number(state, part.start), number(state, part.end), part.value.0))
            .collect(),
        defs: range.defs.iter().map(|&def| (def != Slot::NONE).then(|| number(state, def))).collect(),
    };
    let ranges = state.live.interval(reg).into_iter().flat_map(|interval| {
        std::iter::once(range(0, &interval.main)).chain(interval.subs.iter().map(|sub| range(sub.lanes.0, &sub.range)))
    });
    wire::Change::Interval(name, ranges.collect())
}

fn allocation(state: &State, name: String, reg: VirtReg) -> wire::Change {
    let (function, allocation) = (&state.function, state.allocations[reg]);
    wire::Change::Allocation(Box::new(wire::Allocation {
        reg: name,
        weight: format!("{:?}", allocation.weight),
        stage: allocation.stage.name().into(),
        assigned: allocation.assigned.map(|reg| function.show(reg)),
        stack: allocation.stack.map(|slot| function.show(slot)),
        original: allocation.original.map(|reg| function.show(reg)),
        cascade: allocation.cascade,
        queued: allocation.queued,
    }))
}
