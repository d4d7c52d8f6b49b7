//! The records of a session file, format 1. Add to these types, but never change what a field means: every later
//! release must read what this one wrote.

use serde::{Deserialize, Serialize};

use crate::debugger::input::{Agreement, Stored};

pub const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub regscope_session: u32,
    /// The release that wrote the file.
    #[serde(default)]
    pub regscope: String,
}

/// Functions are numbered from 0 in the order of their records.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    /// An imported target description, for the function that follows.
    Target(String),
    Function {
        name: String,
        input: Stored,
    },
    /// Its events follow it.
    Branch(Branch),
    Event(Event),
    Delegates {
        function: usize,
        branch: usize,
        delegates: Vec<Delegate>,
    },
    Breakpoints(Vec<Breakpoint>),
    /// The session was opened, and stood here.
    Start(Position),
    /// It comes after the records of what it made.
    Command(Command),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub function: usize,
    pub branch: usize,
    pub event: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Command {
    pub line: String,
    pub ok: bool,
    pub output: String,
    pub at: Position,
    /// Its outcome depended on something that the file does not hold.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outside: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Branch {
    pub at: Position,
    pub request: String,
    pub origin: Option<(usize, u32)>,
    pub passes: Vec<String>,
    pub what_ifs: Vec<(u32, WhatIf)>,
    pub delegates: Vec<Delegate>,
    pub agreement: Option<Agreement>,
    pub events: usize,
}

/// Virtual registers and instructions go by the order in which they were loaded or made.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhatIf {
    PhiReuse(String),
    Force(u32, String),
    Spill(u32),
    Split(u32, u32),
    Weight(u32, String),
    Reserve(String),
    Greedy(bool),
    Bundle(u32, u32),
    Unbundle(u32),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Delegate {
    pub name: String,
    pub request: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub script: Option<String>,
    pub from: u32,
    pub until: Option<u32>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Breakpoint {
    pub number: u32,
    pub request: String,
}

/// A slot as LLVM numbers it once the event is over, plus 0 to 3 for B, e, r and d.
pub type Slot = u32;
/// Instructions are numbered from 1 as they first appear.
pub type Inst = u32;
/// The N of `bb.N`.
pub type Block = u32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub id: u32,
    pub kind: String,
    /// Its headline, which is what a release that lacks the kind shows.
    pub says: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: Value,
    #[serde(default, skip_serializing_if = "is_default")]
    pub facts: Vec<(String, Value)>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parent: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: Vec<Change>,
}

/// Reals are text, since JSON has no infinity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    #[default]
    None,
    Virt(String),
    Phys(String),
    Class(String),
    Inst(Inst, String, Option<Slot>),
    Slot(Slot),
    Block(Block),
    Stack(String),
    Event(u32),
    Flag(bool),
    Int(i64),
    Real(String),
    Word(String),
    Text(String),
    Record(Vec<(String, Value)>),
}

/// Each gives the new state of one thing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    /// All else is forgotten, and the function is this MIR.
    Function(String),
    Register(Box<Register>),
    NewBlock {
        block: Block,
        position: u32,
    },
    Block(Box<BlockData>),
    Layout(Vec<Block>),
    JumpTable(u32, Vec<Block>),
    SpillSlot {
        number: u32,
        size: u64,
        align: u32,
        is_spill_slot: bool,
        stack_id: String,
    },
    Header(String, String),
    LiveIns(Vec<(String, Option<String>)>),
    Properties(Vec<String>),
    Instruction {
        inst: Inst,
        text: String,
        bundled: bool,
    },
    Place {
        inst: Inst,
        block: Block,
        before: Option<Inst>,
    },
    Remove(Inst),
    /// Liveness starts afresh, with no interval yet. There is a number for each block, each instruction and the end
    /// or, if liveness is no longer kept, none.
    Slots {
        numbers: Vec<Slot>,
        gaps: Vec<Slot>,
        masks: Vec<(Slot, String)>,
    },
    /// From the old numbers to the new.
    Renumber(Vec<(Slot, Slot)>),
    NewSlot {
        slot: Slot,
        after: Slot,
    },
    Occupant(Slot, Option<Inst>),
    SlotOf(Inst, Option<Slot>),
    /// The main range and then the sub-ranges, or none at all.
    Interval(String, Vec<Range>),
    /// Each span of a register unit is added or, if it is there, removed.
    Fixed(String, Vec<(Slot, Slot)>),
    Allocation(Box<Allocation>),
    Withheld(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Register {
    pub name: String,
    /// None for a GlobalISel register, which has a bank and a type instead.
    pub class: Option<String>,
    pub bank: String,
    pub r#type: String,
    pub hints: Vec<String>,
    pub carried: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockData {
    pub block: Block,
    pub heading: String,
    pub is_landing_pad: bool,
    pub is_funclet_entry: bool,
    pub is_asm_goto_target: bool,
    pub successors: Vec<Block>,
    pub probabilities: Vec<u32>,
    pub predecessors: Vec<Block>,
    pub live_ins: Vec<(String, u64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Range {
    #[serde(default, skip_serializing_if = "is_default")]
    pub lanes: u64,
    /// Start, end and value.
    pub segments: Vec<(Slot, Slot, u32)>,
    pub defs: Vec<Option<Slot>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allocation {
    pub reg: String,
    pub weight: String,
    pub stage: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub assigned: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stack: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub original: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cascade: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub queued: Option<u32>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
