//! Branching the timeline at the cursor: the engine runs again, and must agree with the past.

use std::fmt;
use std::rc::Rc;

use serde::Serialize;

use super::branch::{Branch, Recipe, WhatIf};
use super::delegates::{Attachment, Design, Watcher};
use super::{EventView, Output, Result, Session};
use crate::timeline::{DelegateError, DelegateFactory, Event, EventId, Kind, Timeline};

/// What a new branch has changed.
#[derive(Serialize)]
pub(super) struct Branched {
    branch: usize,
    request: String,
    /// The branch that keeps the old future.
    from: usize,
    at: u32,
    /// The first event that is not as it was.
    first_change: Option<EventView>,
    failure: Option<EventView>,
}

impl fmt::Display for Branched {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { branch, request, from, at, .. } = self;
        writeln!(out, "branch {branch}: {request}, after event {at}; the old future is branch {from}")?;
        match &self.first_change {
            Some(event) if event.kind == Kind::WHAT_IF.name() => writeln!(out, "it applies at {event}")?,
            Some(event) => writeln!(out, "the first change is {event}")?,
            None => writeln!(out, "no later event changes; for a question that was answered already, go back first")?,
        }
        self.failure.iter().try_for_each(|event| writeln!(out, "this branch ends at {event}"))
    }
}

impl Session {
    pub(super) fn run(&mut self, recipe: &Recipe) -> Result<Timeline> {
        self.progress(&format!("running the passes on {}", self.function_name()));
        recipe.run(self.source(), self.interrupt())
    }

    /// Makes sure that the events up to the cursor are this engine's own, as a what-if needs them to be, and a
    /// reason that is worked out again.
    #[doc(hidden)]
    pub fn confirm(&mut self) -> Result<()> {
        if let Some(reason) = self.source().why_fixed() {
            return Err(reason.into());
        }
        if self.branch().is_recorded { self.confirm_recorded() } else { Ok(()) }
    }

    /// Runs `recipe`, which differs from the current branch's only after the cursor, and goes on in the result.
    pub(super) fn fork(&mut self, request: &str, recipe: Recipe) -> Result<Output> {
        let (timeline, cursor) = (self.run(&recipe)?, self.cursor());
        if let Some(failure) = timeline.failure().filter(|failure| failure.get("refused").flag().is_some()) {
            return Err(format!("cannot {request}: {}", failure.get("message").text().unwrap_or_default()).into());
        }
        if let Some(parting) = first_change(self.timeline(), &timeline).filter(|&parting| parting <= cursor) {
            return Err(format!("cannot {request}: a second run parts from this one at event {}", parting.0).into());
        }
        let edits = recipe.what_ifs.iter().filter(|(_, what_if)| matches!(what_if, WhatIf::Edit(_))).count();
        let is_new_edit = edits > 0 && recipe.what_ifs.len() > self.branch().recipe_so_far().what_ifs.len();
        if is_new_edit && timeline.events().iter().filter(|event| event.kind == Kind::WHAT_IF).count() < edits {
            return Err(
                format!("cannot {request}: no decision after event {} can take it; go back first", cursor.0).into()
            );
        }
        Ok(self.add_branch(request, recipe, timeline, cursor))
    }

    pub(super) fn add_branch(&mut self, request: &str, recipe: Recipe, timeline: Timeline, at: EventId) -> Output {
        let (from, changed) = (self.branch_number(), first_change(self.timeline(), &timeline));
        let mut branch = Branch::new(request, Some((from, at)), recipe, timeline);
        self.opening().assess(&mut branch, at);
        let opening = self.opening_mut();
        opening.branch = opening.branches.len();
        opening.branches.push(branch);
        self.forget_derived();
        let last = self.timeline().last();
        Output::new(Branched {
            branch: self.branch_number(),
            request: request.into(),
            from,
            at: at.0,
            first_change: changed.map(|event| self.event_view(event.min(last))),
            failure: self.timeline().failure().map(|_| self.event_view(last)),
        })
    }

    /// Attaches a delegate of your own at the cursor. If it `decides`, its answers count, and the timeline branches.
    ///
    /// ```
    /// use std::sync::Arc;
    ///
    /// use regscope::{Context, Delegate, Session, State, VirtReg};
    ///
    /// /// Counts new registers, clones among them, and stops at the third.
    /// struct Newcomers(usize);
    ///
    /// impl Delegate for Newcomers {
    ///     fn new_register(&mut self, context: &mut Context, reg: VirtReg) {
    ///         self.0 += 1;
    ///         context.say(format!("hello, {}", context.state.show(reg)));
    ///         if self.0 == 3 {
    ///             context.stop();
    ///         }
    ///     }
    ///
    ///     fn summary(&self, _: &State) -> Option<String> {
    ///         Some(format!("{} so far", self.0))
    ///     }
    /// }
    ///
    /// let mut session = Session::example()?;
    /// session.attach("newcomers", Arc::new(|| Box::new(Newcomers(0))), false)?;
    /// assert!(session.execute("continue")?.text().contains("stopped by newcomers"));
    /// session.execute("back")?;
    /// assert!(session.execute("delegates")?.text().contains("2 so far"));
    /// # Ok::<(), regscope::CommandError>(())
    /// ```
    pub fn attach(&mut self, name: &str, factory: DelegateFactory, decides: bool) -> Result<Output> {
        self.attach_design(name, || Ok(Design::of(factory, decides)))
    }

    /// The design is made once the name is known to be free.
    pub(super) fn attach_design(&mut self, name: &str, design: impl FnOnce() -> Result<Design>) -> Result<Output> {
        let cursor = self.cursor();
        let is_in_the_way = |watcher: &&Watcher| {
            watcher.attachment.name == name && watcher.is_attached_at(cursor.max(watcher.attachment.from))
        };
        if self.branch().watchers.iter().any(|watcher| is_in_the_way(&watcher)) {
            return Err(DelegateError::AlreadyAttached(name.into()).into());
        }
        let attachment = Attachment { name: name.into(), design: Rc::new(design()?), from: cursor, until: None };
        attachment.design.check_registers(self.branch())?;
        if attachment.design.decides {
            self.confirm()?;
            let mut recipe = self.branch().recipe_so_far();
            let request =
                format!("attach {}", Some(&*attachment.design.request).filter(|text| !text.is_empty()).unwrap_or(name));
            recipe.attachments.push(attachment);
            return self.fork(&request, recipe);
        }
        let branch = self.branch_mut();
        branch.watchers.push(Watcher::new(attachment, cursor, &mut branch.timeline));
        branch.settle();
        Ok(Output::message(format!("{name} hears the events after {}", cursor.0)))
    }

    /// A delegate that is only attached at a later event is withdrawn altogether.
    pub fn detach(&mut self, name: &str) -> Result<Output> {
        let cursor = self.cursor();
        let is_meant = |watcher: &Watcher| {
            watcher.attachment.name == name && watcher.is_attached_at(cursor.max(watcher.attachment.from))
        };
        let index = self.branch().watchers.iter().position(is_meant).ok_or(DelegateError::NotAttached(name.into()))?;
        let watcher = &self.branch().watchers[index];
        if watcher.attachment.design.decides {
            self.confirm()?;
            let mut recipe = self.branch().recipe_so_far();
            for attachment in recipe.attachments.iter_mut().filter(|attachment| attachment.name == name) {
                attachment.until.get_or_insert(cursor);
            }
            return self.fork(&format!("detach {name}"), recipe);
        }
        let summary = watcher.listener(cursor).summary.map_or_default(|summary| format!("; {summary}"));
        self.branch_mut().watchers[index].attachment.until = Some(cursor);
        Ok(Output::message(format!("detached {name} at event {}{summary}", cursor.0)))
    }
}

/// The first event at which two runs of one function part. An event that encloses others gets its outcome only as
/// it ends, so its facts are left out.
pub(super) fn first_change(old: &Timeline, new: &Timeline) -> Option<EventId> {
    let differs = |(id, one): (EventId, &Event), other: &Event| {
        (one.kind, &one.subject, one.parent) != (other.kind, &other.subject, other.parent)
            || (one.last == id && other.last == id && one.facts != other.facts)
    };
    let parting = old.iter().zip(new.events()).find(|&(one, other)| differs(one, other)).map(|((id, _), _)| id);
    parting.or((old.last() != new.last()).then(|| EventId(old.last().min(new.last()).0 + 1)))
}
