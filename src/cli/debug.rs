//! Opening a session, and driving it from the command line, standard input, a terminal or a recording.

use std::ffi::OsString;
use std::io::{self, BufRead, IsTerminal, Read};
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, Args};

use super::whole_file::{PassArguments, Selection};
use super::{LlcArguments, print, tell};
use crate::debugger::input::{self, OpenOptions, Peeked};
use crate::debugger::text::{counted, json_line, script_lines};
use crate::debugger::{EXAMPLE, MAX_LINE, Output, Replay, Request, Result, Session, files, line_too_long};
use crate::ui::{self, Panes};

#[derive(Args)]
pub(super) struct Open {
    /// MIR, LLVM IR (.ll, .bc), a -debug-only=regalloc log or a session; - is standard input
    file: Option<PathBuf>,
    #[command(flatten)]
    driving: Driving,
    #[command(flatten)]
    llc: LlcArguments,
}

#[derive(Args)]
pub(super) struct Capture {
    #[command(flatten)]
    driving: Driving,
    /// The compiler and its arguments. Its output files are left alone
    #[arg(last = true, required = true, value_name = "COMPILER ARGS")]
    command: Vec<OsString>,
}

impl Capture {
    pub fn run(self, matches: &ArgMatches) -> Result<ExitCode> {
        let options = self.driving.options()?;
        let mut session = Session::new(input::capture(&self.command, &options)?, options)?;
        self.command.iter().for_each(|word| session.add_input(word.as_ref()));
        self.driving.drive(session, matches, false)
    }
}

#[derive(Args)]
pub(super) struct Driving {
    /// Run a command; with -x, in the order given
    #[arg(short, long, value_name = "COMMAND")]
    execute: Vec<String>,
    /// Run the commands in a file
    #[arg(short = 'x', long, value_name = "SCRIPT")]
    script: Vec<PathBuf>,
    /// Exit after those commands, or at the first that fails
    #[arg(long)]
    batch: bool,
    /// Print one JSON object a command
    #[arg(long)]
    json: bool,
    /// Start in the line REPL instead of the panes
    #[arg(long)]
    repl: bool,
    /// Record the session
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    #[command(flatten)]
    passes: PassArguments,
    #[command(flatten)]
    selection: Selection,
}

impl Open {
    pub fn run(self, matches: &ArgMatches) -> Result<ExitCode> {
        let options = self.llc.added_to(self.driving.options()?);
        let session = match &self.file {
            Some(path) => Session::of_file(Peeked::at(path)?.fitting(&options)?, options)?,
            None => Session::from_mir(EXAMPLE.0, EXAMPLE.1, options)?,
        };
        self.driving.drive(session, matches, self.file.is_none())
    }
}

/// A command from the command line or a script, and its place there.
struct Given {
    line: String,
    place: Option<String>,
}

impl Driving {
    fn options(&self) -> Result<OpenOptions> {
        let Selection { function, target, .. } = &self.selection;
        Ok(OpenOptions {
            target: target.options(),
            passes: self.passes.given()?,
            function: function.clone(),
            ..OpenOptions::default()
        })
    }

    fn given(&self, matches: &ArgMatches) -> Result<Vec<Given>> {
        let positions = |option| matches.indices_of(option).into_iter().flatten();
        let mut given = Vec::new();
        for (position, line) in positions("execute").zip(&self.execute) {
            given.push((position, Given { line: line.clone(), place: None }));
        }
        for (position, path) in positions("script").zip(&self.script) {
            let place = |number| Some(format!("{}:{number}", files::name_of(path)));
            given.extend(
                script_lines(&files::read_text(path)?)
                    .map(|(number, line)| (position, Given { line: line.into(), place: place(number) })),
            );
        }
        given.sort_by_key(|&(position, _)| position);
        Ok(given.into_iter().map(|(_, given)| given).collect())
    }

    fn drive(self, session: Session, matches: &ArgMatches, is_example: bool) -> Result<ExitCode> {
        // Freeing a long timeline would only delay the exit.
        let (mut session, panes) = (ManuallyDrop::new(session), Panes::default());
        session.set_front_end(Box::new(panes.clone()));
        let given = self.given(matches)?;
        self.script.iter().for_each(|script| session.add_input(script));
        self.record.iter().try_for_each(|path| session.record(path))?;

        let is_interactive = !self.batch && !self.json && io::stdin().is_terminal() && io::stdout().is_terminal();
        let is_unscripted = self.execute.is_empty() && self.script.is_empty();
        let wants_greeting = is_unscripted && (self.batch || is_example || (is_interactive && self.repl));
        if wants_greeting && !self.json && (self.repl || !is_interactive) {
            print(&session.overview().text())?;
        } else {
            session.notes().iter().for_each(|note| tell("note", note));
        }
        let front_end = if self.repl { Request::Repl } else { Request::Panes };
        let mut driver =
            Driver { session: &mut session, is_json: self.json, is_batch: self.batch, status: 0, request: front_end };
        for Given { line, place } in &given {
            driver.execute(line, place.as_deref())?;
        }
        if !is_interactive {
            driver.read_standard_input()?;
            return Ok(driver.status.into());
        }
        let first = driver.request;
        if is_example && is_unscripted {
            panes.start_tour();
        }
        if first != Request::Quit {
            ui::run(&mut session, &panes, first)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Runs commands and prints their answers.
struct Driver<'a> {
    session: &'a mut Session,
    is_json: bool,
    is_batch: bool,
    /// The worst so far.
    status: u8,
    request: Request,
}

impl Driver<'_> {
    fn execute(&mut self, line: &str, place: Option<&str>) -> Result<()> {
        if self.request == Request::Quit {
            return Ok(());
        }
        let Some(line) = self.session.meaning_of(line) else { return Ok(()) };
        let outcome =
            self.session.execute(&line).map_err(|error| place.iter().fold(error, |error, place| error.within(place)));
        let is_read = match &outcome {
            _ if self.is_json => print(&json_line(&Output::envelope(&line, &outcome)))?,
            Ok(output) => print(&output.text())?,
            Err(error) => {
                tell("error", &error.to_string());
                true
            }
        };
        if let Some(trouble) = self.session.take_recording_trouble() {
            tell("error", &trouble);
            self.status = 2;
        }
        match outcome {
            Ok(output) => self.request = output.request.unwrap_or(self.request),
            Err(error) => self.status = self.status.max(error.exit_status()),
        }
        self.status = self.status.max(self.session.has_failed_delegate().into());
        if !is_read || (self.is_batch && self.status != 0) {
            self.request = Request::Quit;
        }
        Ok(())
    }

    fn read_standard_input(&mut self) -> Result<()> {
        while !self.is_batch && self.request != Request::Quit {
            let mut line = Vec::new();
            let read = io::stdin().lock().take(MAX_LINE as u64 + 2).read_until(b'\n', &mut line);
            match read.map_err(|cause| format!("cannot read standard input: {cause}"))? {
                0 => break,
                length if length > MAX_LINE + 1 => return Err(line_too_long()),
                _ => self.execute(&String::from_utf8_lossy(&line), None)?,
            }
        }
        Ok(())
    }
}

#[derive(Args)]
pub(super) struct ReplayArguments {
    /// A session file, or - for standard input
    session: PathBuf,
    /// Play it in the panes
    #[arg(long)]
    watch: bool,
    /// Print each command and its output
    #[arg(short, long, conflicts_with = "watch")]
    verbose: bool,
}

impl ReplayArguments {
    pub fn run(self) -> Result<()> {
        let name = files::name_of(&self.session);
        let (mut replay, mut session) = Replay::begin(&name, &files::read(&self.session)?)?;
        replay.cut().inspect(|cut| tell("note", cut));
        if self.watch {
            if !io::stdout().is_terminal() {
                return Err("`--watch` needs a terminal; `--verbose` prints the session instead".into());
            }
            let panes = Panes::default();
            session.set_front_end(Box::new(panes.clone()));
            return panes.watch(&mut session, |session| Some(replay.step(session)?.map(drop)));
        }
        let mut count = 0;
        while let Some(step) = replay.step(&mut session).transpose()? {
            count += 1;
            if self.verbose {
                print(format!("> {}\n{}", step.command, step.text).trim_end())?;
            }
        }
        print(&format!("{name}: {} replayed as recorded", counted(count, "command"))).map(drop)
    }
}
