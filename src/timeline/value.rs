//! The typed values that events speak of.

use std::fmt;

use super::{EventId, Stage, State};
use crate::analysis::{Slot, SlotNumber};
use crate::mir::{Block, Inst, Reg, StackSlot, VirtReg};
use crate::target::{Opcode, PhysReg, RegClass};

/// An instruction as it stood when an event named it. It may be renumbered, rewritten or erased later.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InstAt {
    pub inst: Inst,
    pub opcode: Opcode,
    pub slot: Option<SlotNumber>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// Absent, or not known.
    #[default]
    None,
    Virt(VirtReg),
    Phys(PhysReg),
    Class(RegClass),
    Inst(InstAt),
    Slot(SlotNumber),
    Block(Block),
    Stack(StackSlot),
    Event(EventId),
    Flag(bool),
    Int(i64),
    /// A weight, or a frequency relative to the entry block.
    Real(f64),
    Word(&'static str),
    Text(Box<str>),
    /// One of several alike, such as a candidate with its cost.
    Record(Box<[Fact]>),
}

/// A key may repeat within an event, which makes a list.
#[derive(Clone, Debug, PartialEq)]
pub struct Fact {
    pub key: &'static str,
    pub value: Value,
}

impl Fact {
    pub fn new(key: &'static str, value: impl IntoValue, state: &State) -> Self {
        Self { key, value: value.into_value(state) }
    }

    /// The first value under `key`, or [`Value::None`].
    pub fn find<'a>(facts: &'a [Self], key: &str) -> &'a Value {
        facts.iter().find(|fact| fact.key == key).map_or(&Value::None, |fact| &fact.value)
    }
}

macro_rules! accessors {
    ($($name:ident: $variant:ident($kind:ty)),*) => {
        impl Value {
            $(pub fn $name(&self) -> Option<$kind> {
                if let Self::$variant(value) = self { Some(*value) } else { None }
            })*
        }
    };
}
accessors!(virt: Virt(VirtReg), phys: Phys(PhysReg), inst: Inst(InstAt), slot: Slot(SlotNumber),
    flag: Flag(bool), int: Int(i64), real: Real(f64));

impl Value {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Word(word) => Some(word),
            Self::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A member of a record, or [`Value::None`].
    pub fn get(&self, key: &str) -> &Self {
        if let Self::Record(facts) = self { Fact::find(facts, key) } else { &Self::None }
    }

    /// Whether it is `other` or a record that holds it.
    pub fn mentions(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Record(facts), _) => facts.iter().any(|fact| fact.value.mentions(other)),
            (Self::Inst(one), Self::Inst(other)) => one.inst == other.inst,
            _ => self == other,
        }
    }

    /// The value in the words of MIR.
    pub fn show<'a>(&'a self, state: &'a State) -> impl fmt::Display + 'a {
        let function = &state.function;
        fmt::from_fn(move |out| match self {
            Self::None => out.write_str("unknown"),
            Self::Virt(reg) => write!(out, "{}", function.show(*reg)),
            Self::Phys(reg) => write!(out, "{}", function.show(*reg)),
            Self::Class(class) => write!(out, "{}", function.show(*class)),
            Self::Block(block) => write!(out, "{}", function.show(*block)),
            Self::Stack(slot) => write!(out, "{}", function.show(*slot)),
            Self::Inst(InstAt { opcode, slot, .. }) => {
                out.write_str(function.target.opcode_name(*opcode))?;
                slot.map_or(Ok(()), |slot| write!(out, " at {slot}"))
            }
            Self::Slot(slot) => write!(out, "{slot}"),
            Self::Event(event) => write!(out, "event {}", event.0),
            Self::Flag(flag) => out.write_str(if *flag { "yes" } else { "no" }),
            Self::Int(number) => write!(out, "{number}"),
            Self::Real(number) => write_real(out, *number),
            Self::Word(word) => out.write_str(word),
            Self::Text(text) => out.write_str(text),
            Self::Record(facts) => facts.iter().enumerate().try_for_each(|(index, fact)| {
                let separator = if index == 0 { "" } else { ", " };
                write!(out, "{separator}{} {}", fact.key, fact.value.show(state))
            }),
        })
    }
}

/// Three significant digits, which is enough to compare weights by eye.
fn write_real(out: &mut fmt::Formatter, number: f64) -> fmt::Result {
    if number.is_infinite() {
        return out.write_str("infinite");
    }
    if number.fract() == 0.0 {
        return write!(out, "{number}");
    }
    let decimals = 2.0 - number.abs().log10().floor();
    if decimals > 7.0 { write!(out, "{number:.2e}") } else { write!(out, "{number:.*}", decimals.max(0.0) as usize) }
}

/// Anything that can be an event's subject or fact.
pub trait IntoValue {
    fn into_value(self, state: &State) -> Value;
}

macro_rules! conversions {
    ($($kind:ty => $convert:expr),* $(,)?) => {
        $(impl IntoValue for $kind {
            fn into_value(self, _: &State) -> Value {
                $convert(self)
            }
        })*
    };
}
conversions! {
    Value => std::convert::identity,
    () => |()| Value::None,
    VirtReg => Value::Virt,
    PhysReg => Value::Phys,
    RegClass => Value::Class,
    SlotNumber => Value::Slot,
    Block => Value::Block,
    StackSlot => Value::Stack,
    EventId => Value::Event,
    bool => Value::Flag,
    i64 => Value::Int,
    u32 => |number: u32| Value::Int(number.into()),
    usize => |number| Value::Int(number as i64),
    f32 => |number: f32| Value::Real(number.into()),
    f64 => Value::Real,
    &'static str => Value::Word,
    String => |text: String| Value::Text(text.into()),
    Stage => |stage: Stage| Value::Word(stage.name()),
    Vec<Fact> => |facts: Vec<Fact>| Value::Record(facts.into()),
}

impl IntoValue for Reg {
    fn into_value(self, _: &State) -> Value {
        match self {
            Self::None => Value::None,
            Self::Phys(reg) => Value::Phys(reg),
            Self::Virt(reg) => Value::Virt(reg),
        }
    }
}

impl IntoValue for Slot {
    fn into_value(self, state: &State) -> Value {
        if self == Self::NONE { Value::None } else { Value::Slot(state.slots().number(self)) }
    }
}

impl IntoValue for Inst {
    fn into_value(self, state: &State) -> Value {
        let slot = state.slots().try_of(self).map(|slot| state.slots().number(slot));
        Value::Inst(InstAt { inst: self, opcode: state.function[self].opcode, slot })
    }
}

impl<T: IntoValue> IntoValue for Option<T> {
    fn into_value(self, state: &State) -> Value {
        self.map_or(Value::None, |value| value.into_value(state))
    }
}
