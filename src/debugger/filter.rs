//! Choosing events, in the one grammar of `break`, `watch`, `events` and the built-in delegates.

use super::arguments::physical_register;
use super::script::Condition;
use super::text::by_prefix;
use super::{Arguments, Result};
use crate::mir::{Function, VirtReg, VirtRegName};
use crate::passes::Pass;
use crate::target::PhysReg;
use crate::timeline::{Change, Event, EventId, Kind, State, Value};

/// A register by its name, since it may be one that only a later event creates.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum RegisterName {
    Numbered(u32),
    Named(String),
    Physical(PhysReg),
}

impl RegisterName {
    pub fn parse(function: &Function, word: &str) -> Result<Self> {
        let Some(name) = word.strip_prefix('%') else { return Ok(Self::Physical(physical_register(function, word)?)) };
        match name.parse() {
            Ok(number) => Ok(Self::Numbered(number)),
            Err(_) if function.virt_reg_by_name(name).is_some() => Ok(Self::Named(name.into())),
            Err(_) => Err(format!("there is no register {word} in {}", function.name).into()),
        }
    }

    pub fn is_virtual(&self, function: &Function, reg: VirtReg) -> bool {
        match (self, function.virt_regs.get(reg).map(|data| data.name)) {
            (Self::Numbered(wanted), Some(VirtRegName::Number(number))) => *wanted == number,
            (Self::Named(wanted), Some(VirtRegName::Named(name))) => *wanted == function.texts[name],
            _ => false,
        }
    }

    fn overlaps(&self, function: &Function, reg: PhysReg) -> bool {
        matches!(*self, Self::Physical(wanted) if function.target.overlap(wanted, reg))
    }

    fn is_in(&self, function: &Function, value: &Value) -> bool {
        match value {
            Value::Virt(reg) => self.is_virtual(function, *reg),
            Value::Phys(reg) => self.overlaps(function, *reg),
            Value::Record(facts) => facts.iter().any(|fact| self.is_in(function, &fact.value)),
            _ => false,
        }
    }

    /// Whether a change that has been applied touched the register.
    fn is_changed_by(&self, state: &State, change: &Change) -> bool {
        let function = &state.function;
        match change {
            Change::VirtReg(reg, _) | Change::Hints(reg, _) | Change::Interval(reg, _) => {
                self.is_virtual(function, *reg)
            }
            Change::Allocation(reg, old) => {
                let homes = [old.assigned, state.assigned(*reg)];
                self.is_virtual(function, *reg)
                    || (homes[0] != homes[1] && homes.into_iter().flatten().any(|home| self.overlaps(function, home)))
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Sort {
    Kind(Kind),
    /// The start of the pass with this name.
    Pass(&'static str),
}

fn sorts() -> impl Iterator<Item = (&'static str, Sort)> {
    let passes = Pass::ALL.map(|pass| (pass.name(), Sort::Pass(pass.name())));
    Kind::all().map(|kind| (kind.name(), Sort::Kind(kind))).chain(passes)
}

/// The kinds and passes that a filter can name.
pub(super) fn filter_words() -> impl Iterator<Item = &'static str> {
    sorts().map(|(name, _)| name)
}

/// `[KIND|PASS|REGISTER]... [if CONDITION]`. An event must be of one of the sorts, if any are named, and about
/// one of the registers.
#[derive(Clone, Default)]
pub(super) struct Filter {
    sorts: Vec<Sort>,
    registers: Vec<RegisterName>,
    pub condition: Option<Condition>,
}

impl Filter {
    pub fn parse(function: &Function, arguments: &mut Arguments) -> Result<Self> {
        let mut filter = Self::default();
        while let Some(word) = arguments.optional() {
            if word == "if" {
                filter.condition = Some(Condition::compile(arguments.rest())?);
                break;
            }
            for word in word.split(',').filter(|word| !word.is_empty()) {
                if word.starts_with(['%', '$']) {
                    filter.registers.push(RegisterName::parse(function, word)?);
                } else {
                    filter.sorts.push(by_prefix("kind of event or pass", word, sorts())?);
                }
            }
        }
        Ok(filter)
    }

    /// A register also counts if one of `changes`, the event's own, touched it. The error is the condition's.
    pub fn matches(&self, state: &State, id: EventId, event: &Event, changes: &[Change]) -> Result<bool, String> {
        let is_sort = |sort: &Sort| match *sort {
            Sort::Kind(kind) => event.kind == kind,
            Sort::Pass(name) => event.kind == Kind::PASS && event.subject.text() == Some(name),
        };
        let is_about = |name: &RegisterName| {
            let values = event.facts.iter().map(|fact| &fact.value);
            values.chain([&event.subject]).any(|value| name.is_in(&state.function, value))
                || changes.iter().any(|change| name.is_changed_by(state, change))
        };
        let is_chosen = (self.sorts.is_empty() || self.sorts.iter().any(is_sort))
            && (self.registers.is_empty() || self.registers.iter().any(is_about));
        match &self.condition {
            Some(condition) if is_chosen => condition.holds(state, id, event),
            _ => Ok(is_chosen),
        }
    }
}
