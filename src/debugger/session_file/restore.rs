//! Putting a session back as its records describe it.

use super::decode;
use super::document::{Document, Item, damaged};
use super::encode::Encoder;
use super::journal::Entry;
use super::recipe::{attachments, delegate_records, recipe};
use super::wire::{self, Position, Record};
use crate::debugger::branch::Recipe;
use crate::debugger::delegates::Watcher;
use crate::debugger::input::{Input, OpenOptions, Source};
use crate::debugger::session::Opening;
use crate::debugger::text::find_function;
use crate::debugger::{Branch, Breakpoint, Result, Session};
use crate::timeline::{EventId, Timeline};

impl Session {
    /// Opens a session file as it was recorded. The engine does not run.
    #[doc(hidden)]
    pub fn from_session_file(name: &str, bytes: &[u8], options: OpenOptions) -> Result<Self> {
        let mut document = Document::read(name, bytes)?;
        let mut session = Self::empty(options);
        for item in std::mem::take(&mut document.items) {
            let mut fault = item.line;
            let recorded = |source: &dyn Source, _: &Recipe| {
                decode::timeline(source.start(), &item.events).map_err(|(index, cause)| {
                    fault = item.event_lines[index];
                    cause.into()
                })
            };
            session.adopt(&document, &item, recorded).map_err(|cause| damaged(name, fault, cause))?;
            session.take_over(item);
        }
        if session.openings.is_empty() || session.openings.len() < session.journal.delegates.len() {
            return Err(damaged(name, 1, "a function has no branch"));
        }
        session
            .openings
            .iter_mut()
            .flat_map(|opening| &mut opening.branches)
            .for_each(|branch| branch.is_recorded = true);
        if let Some(wanted) = &session.options.function {
            session.current = find_function(document.functions.functions(), wanted)?;
        }
        session.cut = document.cut;
        session.forget_derived();
        session.note_start();
        Ok(session)
    }

    /// Keeps a record that has been adopted, so that saving the session again loses nothing.
    fn take_over(&mut self, Item { mut record, events, .. }: Item) {
        let journal = &mut self.journal;
        match &mut record {
            Record::Target(_) => return,
            Record::Function { .. } => {
                journal.entries.push(Entry::Function(journal.delegates.len()));
                return journal.delegates.push(Vec::new());
            }
            Record::Branch(branch) => {
                branch.events = events.len();
                journal.delegates.resize(journal.delegates.len().max(branch.at.function + 1), Vec::new());
                journal.delegates[branch.at.function].push(branch.delegates.clone());
            }
            Record::Delegates { function, branch, delegates } => {
                journal.delegates[*function][*branch].clone_from(delegates)
            }
            Record::Breakpoints(breakpoints) => journal.breakpoints.clone_from(breakpoints),
            Record::Event(_) | Record::Start(_) | Record::Command(_) => {}
        }
        journal.entries.push(Entry::Record(record));
    }

    /// Makes the session agree with a record, without running any command.
    pub(super) fn adopt(
        &mut self,
        document: &Document,
        item: &Item,
        make_timeline: impl FnOnce(&dyn Source, &Recipe) -> Result<Timeline>,
    ) -> Result<()> {
        match &item.record {
            Record::Branch(record) => {
                let Position { function, branch: number, event } = record.at;
                let source = document.functions.source(function)?;
                let is_next = self
                    .openings
                    .get(function)
                    .map_or((self.openings.len(), 0), |opening| (function, opening.branches.len()));
                if is_next != (function, number)
                    || item.events.is_empty()
                    || record.origin.is_some_and(|(from, _)| from >= number)
                {
                    return Err("this branch is out of order, or empty".into());
                }
                let recipe = recipe(&source.start().function, record)?;
                let timeline = make_timeline(source.as_ref(), &recipe)?;
                let origin = record.origin.map(|(from, at)| (from, EventId(at).min(timeline.last())));
                let mut branch = Branch::new(&record.request, origin, recipe, timeline);
                branch.agreement.clone_from(&record.agreement);
                if number == 0 {
                    self.enter(Opening {
                        file: document.functions.clone(),
                        function,
                        source,
                        branches: Vec::new(),
                        branch: 0,
                    });
                }
                self.openings[function].branches.push(branch);
                self.stand_at(Position { function, branch: number, event })
            }
            &Record::Delegates { function, branch, ref delegates } => {
                let missing = "there is no such branch";
                let Opening { source, branches, .. } = self.openings.get_mut(function).ok_or(missing)?;
                let branch = branches.get_mut(branch).ok_or(missing)?;
                if delegate_records(branch) != *delegates {
                    let attachments = attachments(&source.start().function, delegates)?;
                    branch.watchers = attachments
                        .into_iter()
                        .map(|attachment| Watcher::new(attachment, EventId(0), &mut branch.timeline))
                        .collect();
                    branch.goto(branch.timeline.cursor());
                }
                Ok(())
            }
            Record::Breakpoints(records) => {
                let function =
                    &self.openings.get(self.current).ok_or("no function is open yet")?.source.start().function;
                // One that was set in another function may name a register that this one lacks.
                let breakpoint =
                    |record: &wire::Breakpoint| Breakpoint::new(function, record.number, record.request.clone()).ok();
                self.breakpoints = records.iter().filter_map(breakpoint).collect();
                Ok(())
            }
            Record::Start(at) | Record::Command(wire::Command { at, .. }) => self.stand_at(*at),
            Record::Target(_) | Record::Function { .. } | Record::Event(_) => Ok(()),
        }
    }

    fn stand_at(&mut self, at: Position) -> Result<()> {
        let opening = self.openings.get_mut(at.function).filter(|opening| at.branch < opening.branches.len());
        opening.ok_or("there is no such branch")?.branch = at.branch;
        self.current = at.function;
        let branch = self.branch_mut();
        branch.goto(EventId(at.event));
        branch.settle();
        self.forget_derived();
        Ok(())
    }

    /// For a branch that was read from a file: runs the engine, and goes on with its timeline if that is the same.
    pub(in crate::debugger) fn confirm_recorded(&mut self) -> Result<()> {
        let cursor = self.cursor();
        if self.branch().parting.is_none() {
            let mut own = self.run(&self.branch().recipe())?;
            let branch = self.branch_mut();
            branch.parting = Parting::find(Encoder::new(&mut branch.timeline), &mut own);
            if branch.parting.is_none() {
                own.goto(cursor);
                (branch.timeline, branch.is_recorded) = (own, false);
                self.forget_derived();
            }
        }
        let branch = self.branch();
        let Some(parting) = &branch.parting else { return Ok(()) };
        // After a step that replaces the whole function, only the engine's own timeline has the engine's ids.
        if parting.event > cursor.0 && branch.replacements.iter().all(|&step| step > cursor) {
            return Ok(());
        }
        Err(format!("this session was recorded by an engine that decides otherwise: {parting}").into())
    }
}

/// Where the engine's events first differ from the recorded ones.
pub struct Parting {
    event: u32,
    recorded: Option<wire::Event>,
    own: Option<wire::Event>,
}

impl Parting {
    pub(super) fn find(mut recorded: impl Iterator<Item = wire::Event>, timeline: &mut Timeline) -> Option<Self> {
        let mut own = Encoder::new(timeline);
        let pairs = (0..).map(|event| Self { event, recorded: recorded.next(), own: own.next() });
        let mut pairs = pairs.take_while(|pair| pair.recorded.is_some() || pair.own.is_some());
        pairs.find(|pair| pair.recorded != pair.own)
    }
}

impl std::fmt::Display for Parting {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let says = |event: &Option<wire::Event>| {
            event.as_ref().map_or("not there".into(), |event| format!("`{}`", event.says))
        };
        let (event, recorded, own) = (self.event, says(&self.recorded), says(&self.own));
        if recorded == own {
            return write!(out, "event {event}, {own}, now has other facts or makes other changes");
        }
        write!(out, "event {event} was {recorded} and is now {own}")
    }
}
