//! The line REPL.

use std::cell::RefCell;
use std::io::{self, Write};

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{
    CompletionType, Config, Context, Editor, Helper, highlight::Highlighter, hint::Hinter, validate::Validator,
};
use signal_hook::consts::SIGINT;

use crate::debugger::text::harmless;
use crate::debugger::{CommandError, Request, Result, Session, history_path};

const PROMPT: &str = "(regscope) ";
pub(super) const HISTORY_SIZE: usize = 1000;

struct Completion<'a, 'b>(&'a RefCell<&'b mut Session>);

impl Completer for Completion<'_, '_> {
    type Candidate = String;

    fn complete(&self, line: &str, position: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let (start, words) = self.0.borrow().complete(line, position);
        Ok((start, words.iter().map(|word| harmless(word).into()).collect()))
    }
}

impl Hinter for Completion<'_, '_> {
    type Hint = String;
}

impl Highlighter for Completion<'_, '_> {}
impl Validator for Completion<'_, '_> {}
impl Helper for Completion<'_, '_> {}

/// Reads and runs commands until one asks for the panes, or to quit. Ctrl-C ends only the command under way.
pub fn run(session: &mut Session) -> Result<Request> {
    let handler = signal_hook::flag::register(SIGINT, session.interrupt().clone()).map_err(CommandError::bad)?;
    let request = converse(&RefCell::new(session));
    signal_hook::low_level::unregister(handler);
    request.map_err(|cause| format!("the terminal failed: {cause}").into())
}

fn converse(session: &RefCell<&mut Session>) -> rustyline::Result<Request> {
    let config =
        Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY_SIZE)?.auto_add_history(true);
    let mut editor = Editor::<_, FileHistory>::with_config(config.build())?;
    editor.set_helper(Some(Completion(session)));
    // History is a convenience: without a place for it, the session goes on.
    let history = history_path().unwrap_or_default();
    let _ = history.parent().map(std::fs::create_dir_all);
    let _ = editor.load_history(&history);
    loop {
        let typed = match editor.readline(PROMPT) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(Request::Quit),
            typed => typed?,
        };
        let _ = editor.append_history(&history);
        // A paste may hold several commands.
        for line in typed.trim_end().split('\n').filter(|line| typed.trim().is_empty() || !line.trim().is_empty()) {
            if let Some(request) = answer(&mut session.borrow_mut(), line)?.filter(|&request| request != Request::Repl)
            {
                return Ok(request);
            }
        }
    }
}

fn answer(session: &mut Session, line: &str) -> io::Result<Option<Request>> {
    let outcome = session.execute(line);
    let said = outcome.as_ref().map_or_else(|error| format!("error: {error}"), |output| output.text());
    let trouble = session.take_recording_trouble().map(|trouble| format!("error: {trouble}"));
    for text in trouble.iter().chain([&said]).filter(|text| !text.is_empty()) {
        writeln!(io::stdout(), "{}", harmless(text))?;
    }
    Ok(outcome.ok().and_then(|output| output.request))
}
