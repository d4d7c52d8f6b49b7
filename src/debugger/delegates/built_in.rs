//! The delegates that come with regscope.

use std::collections::BTreeMap;

use crate::debugger::filter::{Filter, RegisterName};
use crate::debugger::text::{counted, json_line};
use crate::mir::VirtReg;
use crate::timeline::{Context, Delegate, State};

fn admits(filter: &Filter, context: &mut Context) -> bool {
    filter.matches(context.state, context.id, context.event, &[]).unwrap_or_else(|error| {
        context.reaction.error = Some(error);
        false
    })
}

/// Prints each event.
#[derive(Clone)]
pub struct Trace(pub Filter);

impl Delegate for Trace {
    fn event(&mut self, context: &mut Context) {
        if admits(&self.0, context) {
            context.say(context.event.headline(context.state));
        }
    }
}

/// Gives each event as a line of JSON.
#[derive(Clone)]
pub struct Log(pub Filter);

impl Delegate for Log {
    fn event(&mut self, context: &mut Context) {
        if admits(&self.0, context) {
            context.say(json_line(&context.view()));
        }
    }
}

/// Counts events by kind.
#[derive(Clone)]
pub struct Count {
    filter: Filter,
    counts: BTreeMap<&'static str, usize>,
}

impl Count {
    pub fn new(filter: Filter) -> Self {
        Self { filter, counts: BTreeMap::new() }
    }
}

impl Delegate for Count {
    fn event(&mut self, context: &mut Context) {
        if admits(&self.filter, context) {
            *self.counts.entry(context.event.kind.name()).or_default() += 1;
        }
    }

    fn summary(&self, _: &State) -> Option<String> {
        let kinds: Vec<String> = self.counts.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        let total = counted(self.counts.values().sum(), "event");
        Some(if kinds.is_empty() { total } else { format!("{total}: {}", kinds.join(", ")) })
    }
}

/// Marks registers, and passes the mark on to their clones.
#[derive(Clone)]
pub struct Flags {
    given: Vec<RegisterName>,
    heirs: Vec<VirtReg>,
}

impl Flags {
    pub fn new(given: Vec<RegisterName>) -> Self {
        Self { given, heirs: Vec::new() }
    }

    fn is_marked(&self, state: &State, reg: VirtReg) -> bool {
        self.heirs.binary_search(&reg).is_ok() || self.given.iter().any(|name| name.is_virtual(&state.function, reg))
    }
}

impl Delegate for Flags {
    fn clone_register(&mut self, context: &mut Context, new: VirtReg, source: VirtReg) {
        if self.is_marked(context.state, source) {
            self.heirs.push(new);
            let function = &context.state.function;
            context.say(format!("{} inherits the mark of {}", function.show(new), function.show(source)));
        }
    }

    fn summary(&self, state: &State) -> Option<String> {
        let marked = state.function.virt_regs.keys().filter(|&reg| self.is_marked(state, reg));
        Some(format!("marked: {}", marked.map(|reg| state.function.show(reg)).collect::<Vec<_>>().join(", ")))
    }
}

/// Refuses to have the named registers erased or, if none is named, any.
#[derive(Clone)]
pub struct Keep {
    kept: Vec<RegisterName>,
    refusals: usize,
}

impl Keep {
    pub fn new(kept: Vec<RegisterName>) -> Self {
        Self { kept, refusals: 0 }
    }
}

impl Delegate for Keep {
    fn can_erase(&mut self, context: &mut Context, reg: VirtReg) -> bool {
        let function = &context.state.function;
        let is_kept = self.kept.is_empty() || self.kept.iter().any(|name| name.is_virtual(function, reg));
        if is_kept {
            self.refusals += 1;
            context.say(format!("refuses to have {} erased", function.show(reg)));
        }
        !is_kept
    }

    fn summary(&self, _: &State) -> Option<String> {
        Some(counted(self.refusals, "refusal"))
    }
}
