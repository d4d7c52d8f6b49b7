//! Delegates: listeners with one set of callbacks and two clocks.
//!
//! Inside the engine a fresh instance hears each event as it is recorded, and only its answers count.
//! Under the cursor another instance hears the recorded events, and only its reactions count.

use std::sync::Arc;

use super::{Event, EventId, Kind, State};
use crate::mir::{Inst, VirtReg};

/// What a delegate wants done after an event. The engine's clock ignores all but `error`.
#[derive(Debug, Default)]
pub struct Reaction {
    pub lines: Vec<String>,
    /// Stop the move that is under way.
    pub stop: bool,
    /// The delegate is broken and must be detached.
    pub error: Option<String>,
}

/// The event being heard, and the delegate's ways to react to it.
pub struct Context<'a> {
    /// What the event left.
    pub state: &'a State,
    #[doc(hidden)]
    pub id: EventId,
    #[doc(hidden)]
    pub event: &'a Event,
    #[doc(hidden)]
    pub reaction: Reaction,
}

impl<'a> Context<'a> {
    pub(crate) fn new(state: &'a State, id: EventId, event: &'a Event) -> Self {
        Self { state, id, event, reaction: Reaction::default() }
    }

    /// Stops the move that is under way, at this event.
    pub fn stop(&mut self) {
        self.reaction.stop = true;
    }

    /// Adds a line to the output of the move.
    pub fn say(&mut self, line: impl Into<String>) {
        self.reaction.lines.push(line.into());
    }
}

/// A listener to the events of a timeline. Every callback has a default that does nothing and allows everything.
pub trait Delegate {
    /// Any event, before its own callback.
    fn event(&mut self, _context: &mut Context) {}

    /// A register has been created.
    fn new_register(&mut self, _context: &mut Context, _reg: VirtReg) {}

    /// A register has been created from another. By default it is heard as new.
    fn clone_register(&mut self, context: &mut Context, new: VirtReg, _source: VirtReg) {
        self.new_register(context, new);
    }

    /// An instruction is about to be erased, and is still in its place.
    fn will_erase(&mut self, _context: &mut Context, _inst: Inst) {}

    /// May a register without operands be erased? A refusal leaves the register's interval in place.
    fn can_erase(&mut self, _context: &mut Context, _reg: VirtReg) -> bool {
        true
    }

    /// A range is about to shrink.
    fn will_shrink(&mut self, _context: &mut Context, _reg: VirtReg) {}

    /// A disconnected part of `old` has moved to `new`.
    fn did_clone(&mut self, _context: &mut Context, _new: VirtReg, _old: VirtReg) {}

    /// May the PHI that defines `result` share `temporary` with an identical earlier one?
    fn allow_phi_reuse(&mut self, _context: &mut Context, _temporary: VirtReg, _result: VirtReg) -> bool {
        true
    }

    /// What it has heard so far, in one line.
    fn summary(&self, _state: &State) -> Option<String> {
        None
    }
}

impl dyn Delegate + '_ {
    /// Calls the callbacks that an event stands for, and returns false if one of them refuses.
    pub(crate) fn hear(&mut self, context: &mut Context) -> bool {
        self.event(context);
        let event = context.event;
        let other = |key| event.get(key).virt();
        if let (Kind::WILL_ERASE, Some(at)) = (event.kind, event.subject.inst()) {
            self.will_erase(context, at.inst);
        }
        let Some(reg) = event.subject.virt() else { return true };
        match (event.kind, other("source").or_else(|| other("temporary"))) {
            (Kind::NEW, _) => self.new_register(context, reg),
            (Kind::CLONE, Some(source)) => self.clone_register(context, reg, source),
            (Kind::WILL_SHRINK, _) => self.will_shrink(context, reg),
            (Kind::DID_CLONE, Some(old)) => self.did_clone(context, reg, old),
            (Kind::CAN_ERASE, _) => return self.can_erase(context, reg),
            (Kind::PHI_REUSE, Some(temporary)) => return self.allow_phi_reuse(context, temporary, reg),
            _ => {}
        }
        true
    }
}

/// Makes a delegate in its initial state, once for each run of either clock.
pub type DelegateFactory = Arc<dyn Fn() -> Box<dyn Delegate>>;

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
pub enum DelegateError {
    #[error("a delegate named `{0}` is already attached; detach it, or choose another name with `as NAME`")]
    AlreadyAttached(String),
    #[error("no delegate named `{0}` is attached")]
    NotAttached(String),
}

/// Named delegates, told in the order in which they were attached.
#[derive(Default)]
pub struct Delegates(Vec<(String, Box<dyn Delegate>)>);

impl Delegates {
    pub fn attach(&mut self, name: &str, delegate: Box<dyn Delegate>) -> Result<(), DelegateError> {
        if self.0.iter().any(|(other, _)| other == name) {
            return Err(DelegateError::AlreadyAttached(name.into()));
        }
        self.0.push((name.into(), delegate));
        Ok(())
    }

    pub fn detach(&mut self, name: &str) -> Result<Box<dyn Delegate>, DelegateError> {
        let index = self.0.iter().position(|(other, _)| other == name);
        Ok(self.0.remove(index.ok_or_else(|| DelegateError::NotAttached(name.into()))?).1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Tells everyone of an event, drops those that break, and returns the name of the first that refuses.
    pub fn tell(&mut self, state: &State, id: EventId, event: &Event) -> Option<String> {
        let mut refuser = None;
        self.0.retain_mut(|(name, delegate)| {
            let mut context = Context::new(state, id, event);
            let allows = delegate.hear(&mut context);
            let is_sound = context.reaction.error.is_none();
            if is_sound && !allows {
                refuser.get_or_insert_with(|| name.clone());
            }
            is_sound
        });
        refuser
    }
}
