//! Finding what the names in a session file stand for.

use std::collections::BTreeSet;
use std::sync::Mutex;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::wire;
use crate::analysis::SlotNumber;
use crate::debugger::arguments::physical_register;
use crate::mir::{Block, Function, Inst, Reg, StackSlot, VirtReg};
use crate::target::{Opcode, RegUnit};
use crate::timeline::{EventId, Fact, InstAt, Value};

pub type Read<T> = Result<T, String>;

/// Events keep their keys and words as `&'static str`, so each one that is read is kept for good, once.
pub fn intern(word: &str) -> &'static str {
    static WORDS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut words = WORDS.lock().expect("nothing panics under this lock");
    let kept = words.get(word).copied().unwrap_or_else(|| String::leak(word.into()));
    words.insert(kept);
    kept
}

pub fn real<T: std::str::FromStr>(text: &str) -> Read<T> {
    let number = text.parse().ok().filter(|_| !text.to_lowercase().contains("nan"));
    number.ok_or_else(|| format!("`{text}` is not a number"))
}

#[derive(Default)]
pub struct Names {
    pub regs: FxHashMap<String, VirtReg>,
    pub blocks: FxHashMap<wire::Block, Block>,
    pub insts: FxHashMap<wire::Inst, Inst>,
    pub stack: FxHashMap<String, StackSlot>,
    units: FxHashMap<String, RegUnit>,
}

impl Names {
    pub fn of(function: &Function) -> Self {
        Self {
            regs: function.virt_regs.keys().map(|reg| (function.show(reg), reg)).collect(),
            blocks: function.blocks.iter().map(|(block, data)| (data.label, block)).collect(),
            insts: (1..).zip(function.all_insts()).collect(),
            stack: function.frame.objects.keys().map(|slot| (function.show(slot), slot)).collect(),
            units: (0..function.target.unit_count())
                .map(RegUnit::new)
                .map(|unit| (function.target.unit_name(unit), unit))
                .collect(),
        }
    }

    pub fn virt(&self, name: &str) -> Read<VirtReg> {
        self.regs.get(name).copied().ok_or_else(|| format!("there is no register {name}"))
    }

    pub fn reg(&self, function: &Function, name: &str) -> Read<Reg> {
        match name {
            "$noreg" => Ok(Reg::None),
            _ if name.starts_with('%') => self.virt(name).map(Reg::Virt),
            _ => physical_register(function, name).map(Reg::Phys),
        }
    }

    pub fn block(&self, label: wire::Block) -> Read<Block> {
        self.blocks.get(&label).copied().ok_or_else(|| format!("there is no block bb.{label}"))
    }

    pub fn blocks(&self, labels: &[wire::Block]) -> Read<Vec<Block>> {
        labels.iter().map(|&label| self.block(label)).collect()
    }

    pub fn inst(&self, number: wire::Inst) -> Read<Inst> {
        self.insts.get(&number).copied().ok_or_else(|| format!("there is no instruction {number}"))
    }

    pub fn stack_slot(&self, name: &str) -> Read<StackSlot> {
        self.stack.get(name).copied().ok_or_else(|| format!("there is no stack slot {name}"))
    }

    pub fn unit(&self, name: &str) -> Read<RegUnit> {
        self.units.get(name).copied().ok_or_else(|| format!("there is no register unit {name}"))
    }

    pub fn facts(&self, function: &Function, facts: &[(String, wire::Value)], events: usize) -> Read<Vec<Fact>> {
        facts
            .iter()
            .map(|(key, value)| Ok(Fact { key: intern(key), value: self.value(function, value, events)? }))
            .collect()
    }

    /// An event may name what only a later one makes. If that one was cut off, the name stays as text.
    pub fn value(&self, function: &Function, value: &wire::Value, events: usize) -> Read<Value> {
        let text = |name: &str| Value::Text(name.into());
        Ok(match value {
            wire::Value::None => Value::None,
            wire::Value::Virt(name) => self.virt(name).map_or_else(|_| text(name), Value::Virt),
            wire::Value::Phys(name) => Value::Phys(physical_register(function, name)?),
            wire::Value::Class(name) => function.target.class_by_name(name).map_or_else(|| text(name), Value::Class),
            wire::Value::Inst(number, name, slot) => {
                let opcode = function.target.opcode_by_name(name).unwrap_or(Opcode::UNKNOWN);
                let at = |inst| Value::Inst(InstAt { inst, opcode, slot: slot.map(SlotNumber) });
                self.inst(*number).map_or_else(|_| text(name), at)
            }
            wire::Value::Slot(number) => Value::Slot(SlotNumber(*number)),
            wire::Value::Block(label) => self.block(*label).map_or_else(|_| text(&format!("bb.{label}")), Value::Block),
            wire::Value::Stack(name) => self.stack_slot(name).map_or_else(|_| text(name), Value::Stack),
            wire::Value::Event(id) if (*id as usize) < events => Value::Event(EventId(*id)),
            wire::Value::Event(_) => Value::None,
            wire::Value::Flag(flag) => Value::Flag(*flag),
            wire::Value::Int(number) => Value::Int(*number),
            wire::Value::Real(number) => {
                Value::Real(number.parse().map_err(|_| format!("`{number}` is not a number"))?)
            }
            wire::Value::Word(word) => Value::Word(intern(word)),
            wire::Value::Text(name) => text(name),
            wire::Value::Record(facts) => Value::Record(self.facts(function, facts, events)?.into()),
        })
    }
}
