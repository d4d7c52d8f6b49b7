//! Attaching and detaching delegates.

use std::fmt;
use std::fs::File;

use serde::Serialize;

use super::{Command, Group};
use crate::debugger::delegates::{Design, KINDS, USAGE};
use crate::debugger::output::List;
use crate::debugger::session::Reach;
use crate::debugger::text::counted;
use crate::debugger::{Argument, Arguments, Listener, Output, Result, Session, files};
use crate::timeline::DelegateError;

/// How many of each delegate's latest lines `delegates` shows.
const SHOWN_LINES: usize = 3;

pub const COMMANDS: &[Command] = &[
    Command {
        name: "attach",
        group: Group::Observe,
        usage: USAGE,
        summary: "Attach a delegate, which hears the events after the cursor",
        details: "`trace [FILTER]` prints events, `count [FILTER]` counts them, and `log FILE [FILTER]` appends them to \
                  a file as JSON Lines; a FILTER is what `break` takes. `flags %5...` marks registers and follows the mark \
                  through clones. `keep [%5...]` refuses to have registers erased. `verify` stops at the first decision that \
                  breaks something. `script FILE`, or just `FILE.rhai`, runs your own. One that can refuse starts a branch.",
        takes: &[Argument::OneOf(KINDS), Argument::Filter, Argument::More],
        run: attach,
        ..Command::DEFAULT
    },
    Command {
        name: "detach",
        group: Group::Observe,
        usage: "detach NAME",
        summary: "Let a delegate hear nothing after the cursor",
        takes: &[Argument::Delegate],
        run: |session, arguments| session.detach(arguments.word("a delegate's name")?),
        ..Command::DEFAULT
    },
    Command {
        name: "delegates",
        group: Group::Observe,
        usage: "delegates [NAME]",
        summary: "Show who listens at the cursor, or all that one of them has said by now",
        details: "A live-range edit is a delegate too, for as long as it lives.",
        takes: &[Argument::Delegate],
        run: delegates,
        ..Command::DEFAULT
    },
];

fn attach(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let text = arguments.rest();
    let named = text.rsplit_once(char::is_whitespace).and_then(|(request, name)| {
        let request = request.trim_end().strip_suffix("as").filter(|request| request.ends_with(char::is_whitespace))?;
        Some((request.trim_end(), name))
    });
    let (request, name) = named.map_or((text, None), |(request, name)| (request, Some(name)));
    if let Reach::Forbidden { script } = &mut session.reach {
        let script = script.take().ok_or("the session does not hold the script".into());
        let design = Design::parse(&session.state().function, request, |_| script)?;
        return session.attach_design(name.unwrap_or(&design.default_name.clone()), || Ok(design));
    }
    // It may have failed for want of a file, which a replay could not tell.
    attach_with_files(session, request, name).or_else(|error| session.reach_outside().and(Err(error)))
}

fn attach_with_files(session: &mut Session, request: &str, name: Option<&str>) -> Result<Output> {
    let mut script_path = None;
    let mut design =
        Design::parse(&session.state().function, request, |path| files::read_text(script_path.insert(path)))?;
    design.log_path.iter().try_for_each(|path| files::protect(path, &session.inputs))?;
    let output = session.attach_design(name.unwrap_or(&design.default_name.clone()), || {
        if let Some(path) = &design.log_path {
            let opened = File::options().append(true).create(true).open(path);
            design.log = Some(opened.map_err(|cause| files::write_error(path, &cause))?);
        }
        Ok(design)
    })?;
    session.inputs.extend(script_path);
    Ok(output)
}

#[derive(Serialize)]
struct Entry {
    name: String,
    request: String,
    since: u32,
    decides: bool,
    summary: Option<String>,
    /// How many lines it has said.
    said: usize,
    lines: Vec<Line>,
}

#[derive(Serialize)]
struct Line {
    event: u32,
    text: String,
}

impl Entry {
    fn new(listener: Listener, shown: usize) -> Self {
        let Listener { name, request, since, decides, summary, lines } = listener;
        let latest = lines[lines.len().saturating_sub(shown)..].iter();
        let latest = latest.map(|(event, text)| Line { event: event.0, text: text.clone() }).collect();
        Self { name, request: request.into(), since: since.0, decides, summary, said: lines.len(), lines: latest }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)?;
        if !self.request.is_empty() && self.request != self.name {
            write!(out, " ({})", self.request)?;
        }
        write!(out, ", {}since event {}", if self.decides { "deciding " } else { "" }, self.since)?;
        self.summary.iter().try_for_each(|summary| write!(out, ": {summary}"))?;
        if self.said > self.lines.len() {
            write!(out, "\n  ({} before these)", counted(self.said - self.lines.len(), "line"))?;
        }
        self.lines.iter().try_for_each(|line| write!(out, "\n  {} {}", line.event, line.text))
    }
}

fn delegates(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let mut listeners = session.delegates().into_iter();
    let Some(name) = arguments.optional() else {
        return List::output(
            listeners.map(|listener| Entry::new(listener, SHOWN_LINES)),
            "no delegates are attached at this event",
        );
    };
    let listener = listeners.find(|listener| listener.name == name).ok_or(DelegateError::NotAttached(name.into()))?;
    Ok(Output::new(Entry::new(listener, usize::MAX)))
}
