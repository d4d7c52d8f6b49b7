//! Running a session's commands again, and holding each against its record.

use std::collections::VecDeque;

use super::document::{Document, Item, damaged};
use super::restore::Parting;
use super::wire::{self, Record};
use crate::debugger::input::OpenOptions;
use crate::debugger::session::Reach;
use crate::debugger::{Command, CommandError, Effect, Result, Session};

/// A command that went as it was recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    pub command: String,
    pub text: String,
}

/// It writes no file and starts no program, whatever the session says.
pub struct Replay {
    document: Document,
    items: VecDeque<Item>,
}

impl Replay {
    /// Gives the session as it began. The engine has run on its first function, which may be a divergence already.
    pub fn begin(name: &str, bytes: &[u8]) -> Result<(Self, Session)> {
        let mut document = Document::read(name, bytes)?;
        let items = std::mem::take(&mut document.items).into();
        let (mut replay, mut session) = (Self { document, items }, Session::empty(OpenOptions::default()));
        session.reach = Reach::Forbidden { script: None };
        let start = replay.next_group().ok_or_else(|| format!("{name} was cut off before its first timeline ended"))?;
        replay.adopt(&mut session, start)?;
        Ok((replay, session))
    }

    /// Says where the file was cut off, if it was.
    pub fn cut(&self) -> Option<&str> {
        self.document.cut.as_deref()
    }

    /// Replays the next command. An error is the first divergence, or damage.
    pub fn step(&mut self, session: &mut Session) -> Option<Result<Step>> {
        loop {
            let group = self.next_group()?;
            let Some(Item { record: Record::Command(command), .. }) = group.last() else {
                let Err(error) = self.adopt(session, group) else { continue };
                return Some(Err(error));
            };
            let command = command.clone();
            let known = Command::parse(&command.line).ok().map(|(known, _)| known);
            let outcome = if command.outside || known.is_some_and(|known| known.effect == Effect::Outside) {
                if known.is_some_and(|known| known.name == "view") {
                    // It matters only to someone who is watching.
                    let _ = session.execute(&command.line);
                }
                session.last_output.clone_from(&command.output);
                self.adopt(session, group)
            } else {
                self.run(session, &command, group)
            };
            return Some(outcome.map(|()| Step { command: command.line, text: command.output }));
        }
    }

    /// The next command or start, after the records of what it made.
    fn next_group(&mut self) -> Option<Vec<Item>> {
        let end = self.items.iter().position(|item| matches!(item.record, Record::Command(_) | Record::Start(_)))?;
        Some(self.items.drain(..=end).collect())
    }

    fn adopt(&self, session: &mut Session, group: Vec<Item>) -> Result<()> {
        let interrupt = session.interrupt().clone();
        for item in group {
            let adopted = session.adopt(&self.document, &item, |source, recipe| recipe.run(source, &interrupt));
            adopted.map_err(|cause| damaged(&self.document.name, item.line, cause))?;
            self.compare_events(session, item)?;
        }
        Ok(())
    }

    fn run(&self, session: &mut Session, command: &wire::Command, group: Vec<Item>) -> Result<()> {
        let delegates = group.iter().flat_map(|item| match &item.record {
            Record::Branch(wire::Branch { delegates, .. }) | Record::Delegates { delegates, .. } => {
                delegates.as_slice()
            }
            _ => &[],
        });
        session.reach = Reach::Forbidden { script: delegates.last().and_then(|delegate| delegate.script.clone()) };
        let outcome = session.execute(&command.line);
        let output = outcome.as_ref().map_or_else(ToString::to_string, |output| output.text());
        let (line, at) = (group[group.len() - 1].line, session.position());
        if outcome.is_ok() != command.ok {
            let change = if command.ok { format!("now fails: {output}") } else { "failed, and now succeeds".into() };
            return Err(self.divergence(line, &format!("`{}` {change}", command.line)));
        }
        group.into_iter().try_for_each(|item| self.compare_events(session, item))?;
        if output != command.output {
            let [was, is] = [&command.output, &output].map(|text| text.split('\n').map(Some).chain([None]));
            let (was, is) = was.zip(is).find(|(was, is)| was != is).unwrap_or_default();
            let [was, is] = [was, is].map(|line| line.unwrap_or("(nothing more)"));
            return Err(self.divergence(line, &format!("`{}` said\n  {was}\nand now says\n  {is}", command.line)));
        }
        if at != command.at {
            let [was, is] = [command.at, at].map(|at| format!("event {} of branch {}", at.event, at.branch));
            return Err(self.divergence(line, &format!("`{}` ended at {was}, and now ends at {is}", command.line)));
        }
        Ok(())
    }

    fn compare_events(&self, session: &mut Session, Item { line, record, events, .. }: Item) -> Result<()> {
        let Record::Branch(wire::Branch { at, request, .. }) = record else { return Ok(()) };
        let branch = session.openings.get_mut(at.function).and_then(|opening| opening.branches.get_mut(at.branch));
        let cause = match branch.map(|branch| Parting::find(events.into_iter(), &mut branch.timeline)) {
            Some(None) => return Ok(()),
            Some(Some(parting)) => format!("in branch {} of {}, {parting}", at.branch, session.function_name()),
            None => format!("`{request}` no longer starts a branch"),
        };
        Err(self.divergence(line, &cause))
    }

    fn divergence(&self, line: usize, cause: &str) -> CommandError {
        CommandError::Failed(format!("{}:{line}: divergence: {cause}", self.document.name))
    }
}
