//! One user's work on one input at a time: the functions opened, their branches, and the cursor.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::branch::Recipe;
use super::input::{self, Agreement, Input, OpenOptions, Peeked, Source};
use super::session_file::{Journal, is_session};
use super::text::find_function;
use super::{
    Branch, Breakpoint, Command, CommandError, Effect, EventView, FrontEnd, Group, Listener, Output, Result, files,
};
use crate::analysis::{Flow, Liveness, Slots, UseLists};
use crate::timeline::{Change, EventId, Kind, State, Timeline};

/// The built-in example's name and text.
pub const EXAMPLE: (&str, &str) = ("the example", include_str!("../../sessions/mix.mir"));

/// A function that has been opened.
pub(super) struct Opening {
    pub file: Rc<dyn Input>,
    pub function: usize,
    pub source: Rc<dyn Source>,
    pub branches: Vec<Branch>,
    pub branch: usize,
}

impl Opening {
    pub fn new(
        file: Rc<dyn Input>,
        function: usize,
        options: &OpenOptions,
        interrupt: &Arc<AtomicBool>,
    ) -> Result<Self> {
        let source = file.source(function)?;
        let recipe =
            Recipe { passes: options.passes.clone().unwrap_or_else(|| source.default_passes()), ..Recipe::default() };
        let timeline = recipe.run(source.as_ref(), interrupt)?;
        let first_event = source.first_event(&timeline);
        let mut branch = Branch::new("as loaded", None, recipe, timeline);
        let mut opening = Self { file, function, source, branches: Vec::new(), branch: 0 };
        opening.assess(&mut branch, first_event);
        opening.branches.push(branch);
        Ok(opening)
    }

    /// Opens the function that the options name, or the input's own choice.
    pub fn first(file: Rc<dyn Input>, options: &OpenOptions, interrupt: &Arc<AtomicBool>) -> Result<Self> {
        if file.functions().is_empty() {
            return Err(format!("{} holds no machine function", file.name()).into());
        }
        let named = options.function.as_ref().map(|name| find_function(file.functions(), name)).transpose()?;
        let function = named.unwrap_or_else(|| file.first_function());
        Self::new(file, function, options, interrupt)
    }

    /// Holds a new branch against the compiler's real result, and puts its cursor in place.
    pub fn assess(&self, branch: &mut Branch, cursor: EventId) {
        branch.timeline.goto(branch.timeline.last());
        branch.agreement = self.source.agreement(&mut branch.timeline);
        branch.goto(cursor);
        branch.settle();
    }
}

/// Analyses of the state at the cursor, each made when it is first asked for.
#[derive(Default)]
struct Derived {
    uses: OnceCell<UseLists>,
    liveness: OnceCell<Liveness>,
    flow: OnceCell<Flow>,
}

/// Whether commands may touch files and start programs.
pub(super) enum Reach {
    Allowed {
        was_used: bool,
    },
    /// Someone else's session is being replayed. If the next command attaches a script, this is its text.
    Forbidden {
        script: Option<String>,
    },
}

/// The debugger without a front end: an input, its timelines, and a cursor that commands move.
pub struct Session {
    pub(super) options: OpenOptions,
    pub(super) openings: Vec<Opening>,
    pub(super) current: usize,
    pub(super) breakpoints: Vec<Breakpoint>,
    /// Files that were read, and that no command may overwrite.
    pub(super) inputs: Vec<PathBuf>,
    /// How many `source` commands are under way.
    pub(super) depth: u32,
    /// What `expect` looks at.
    pub(super) last_output: String,
    pub(super) journal: Journal,
    pub(super) reach: Reach,
    /// Says where the session file that was opened had been cut off.
    pub(super) cut: Option<String>,
    last_move: Option<String>,
    derived: Derived,
    interrupt: Arc<AtomicBool>,
    front_end: Option<Box<dyn FrontEnd>>,
}

impl Session {
    /// Opens MIR, IR, a log or a session file.
    pub fn open(path: &Path, options: OpenOptions) -> Result<Self> {
        Self::of_file(Peeked::at(path)?, options)
    }

    pub(crate) fn of_file(file: Peeked, options: OpenOptions) -> Result<Self> {
        let path = file.path;
        let mut session = match is_session(&file.head) {
            true => Self::from_session_file(&file.name.clone(), &file.into_bytes()?, options)?,
            false => Self::new(input::open(file, &options)?, options)?,
        };
        session.inputs.push(path.into());
        Ok(session)
    }

    /// Opens the built-in example, which clang made from `sessions/mix.c`.
    pub fn example() -> Result<Self> {
        Self::from_mir(EXAMPLE.0, EXAMPLE.1, OpenOptions::default())
    }

    /// Opens MIR that is already in memory. `name` is what messages call it.
    pub fn from_mir(name: &str, text: &str, options: OpenOptions) -> Result<Self> {
        let module = crate::mir::Module::parse(name, text.into(), &options.target)?;
        Self::new(Rc::new(input::MirFile::new(module)), options)
    }

    #[doc(hidden)]
    pub fn new(file: Rc<dyn Input>, options: OpenOptions) -> Result<Self> {
        let mut session = Self::empty(options);
        session.enter(Opening::first(file, &session.options, &session.interrupt)?);
        session.note_start();
        Ok(session)
    }

    /// Of no use until it has entered a function.
    pub(super) fn empty(options: OpenOptions) -> Self {
        Self {
            options,
            openings: Vec::new(),
            current: 0,
            breakpoints: Vec::new(),
            inputs: Vec::new(),
            depth: 0,
            last_output: String::new(),
            journal: Journal::default(),
            reach: Reach::Allowed { was_used: false },
            cut: None,
            last_move: None,
            derived: Derived::default(),
            interrupt: Arc::default(),
            front_end: None,
        }
    }

    pub(super) fn enter(&mut self, opening: Opening) {
        self.current = self.openings.len();
        self.openings.push(opening);
        self.forget_derived();
    }

    /// Runs one line of the command language. If it fails, nothing has changed. An empty line repeats a move.
    pub fn execute(&mut self, line: &str) -> Result<Output> {
        let Some(line) = self.meaning_of(line) else { return Ok(Output::nothing()) };
        if self.depth == 0 {
            self.interrupt.store(false, Ordering::Relaxed);
        }
        let parsed = Command::parse(&line);
        let effect = parsed.as_ref().map_or(Effect::Look, |(command, _)| command.effect);
        let outcome = parsed.and_then(|(command, mut arguments)| {
            if effect == Effect::Outside && command.group != Group::Session {
                self.reach_outside()?;
            }
            let outcome = catch_unwind(AssertUnwindSafe(|| (command.run)(self, &mut arguments)));
            outcome.unwrap_or_else(|_| Err(CommandError::Failed(format!("internal error in `{}`", command.name))))
        });
        let text = outcome.as_ref().map_or_else(ToString::to_string, Output::text);
        if effect != Effect::Expect {
            self.last_move = (effect == Effect::Move && outcome.is_ok()).then(|| line.clone());
            self.last_output.clone_from(&text);
        }
        self.front_end.iter_mut().for_each(|front_end| front_end.answered(&line, &outcome));
        if let Reach::Allowed { was_used } = &mut self.reach {
            let is_outside =
                std::mem::take(was_used) || effect == Effect::Outside || self.interrupt.load(Ordering::Relaxed);
            self.note_command(line, outcome.is_ok(), text, is_outside);
        }
        outcome
    }

    /// The command that a line stands for, which for a comment is none.
    pub(crate) fn meaning_of(&self, line: &str) -> Option<String> {
        match line.trim_start_matches('\u{feff}').trim() {
            "" => self.last_move.clone(),
            line => (!line.starts_with('#')).then(|| line.into()),
        }
    }

    /// Call this before a command that is not [`Effect::Outside`] turns to a file after all.
    pub(super) fn reach_outside(&mut self) -> Result<()> {
        match &mut self.reach {
            Reach::Allowed { was_used } => *was_used = true,
            Reach::Forbidden { .. } => return Err("a replay touches no file and starts no program".into()),
        }
        Ok(())
    }

    pub(crate) fn set_front_end(&mut self, front_end: Box<dyn FrontEnd>) {
        self.front_end = Some(front_end);
    }

    pub(super) fn ask_front_end<T>(
        &mut self,
        ask: impl FnOnce(&mut dyn FrontEnd, &mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut front_end = self.front_end.take().ok_or("this session has no panes")?;
        let answer = ask(front_end.as_mut(), self);
        self.front_end = Some(front_end);
        answer
    }

    pub(crate) fn progress(&mut self, doing: &str) {
        self.front_end.iter_mut().for_each(|front_end| front_end.progress(doing));
    }

    /// Set this, from any thread or a signal handler, to end the command under way.
    pub fn interrupt(&self) -> &Arc<AtomicBool> {
        &self.interrupt
    }

    /// Keeps commands from overwriting a file.
    pub(crate) fn add_input(&mut self, path: &Path) {
        self.inputs.push(path.into());
    }

    /// Refuses an output file that is an input, a session or a delegate's log.
    pub(super) fn protect(&self, path: &Path) -> Result<()> {
        let watchers = self.openings.iter().flat_map(|opening| &opening.branches).flat_map(|branch| &branch.watchers);
        let mut logs = watchers.filter_map(|watcher| watcher.attachment.design.log_path.as_ref());
        if logs.any(|log| files::is_same(log, path)) {
            return Err(format!("{} is a delegate's log; choose another name", path.display()).into());
        }
        files::protect(path, &self.inputs)
    }

    pub(super) fn opening(&self) -> &Opening {
        &self.openings[self.current]
    }

    pub(super) fn opening_mut(&mut self) -> &mut Opening {
        &mut self.openings[self.current]
    }

    #[doc(hidden)]
    pub fn file(&self) -> &dyn Input {
        self.opening().file.as_ref()
    }

    #[doc(hidden)]
    pub fn source(&self) -> &dyn Source {
        self.opening().source.as_ref()
    }

    /// The open function's place among [`Input::functions`].
    pub(crate) fn function_index(&self) -> usize {
        self.opening().function
    }

    /// The open function's symbol.
    #[doc(hidden)]
    pub fn function_name(&self) -> &str {
        &self.input().function.name
    }

    /// The state at event 0.
    pub(crate) fn input(&self) -> &State {
        self.source().start()
    }

    /// The open function's branches, by their numbers.
    #[doc(hidden)]
    pub fn branches(&self) -> &[Branch] {
        &self.opening().branches
    }

    #[doc(hidden)]
    pub fn branch_number(&self) -> usize {
        self.opening().branch
    }

    pub(crate) fn branch(&self) -> &Branch {
        &self.branches()[self.branch_number()]
    }

    pub(super) fn branch_mut(&mut self) -> &mut Branch {
        let opening = self.opening_mut();
        &mut opening.branches[opening.branch]
    }

    /// Whether this branch ends as the real compile did, if that is known.
    pub(crate) fn agreement(&self) -> Option<&Agreement> {
        self.branch().agreement.as_ref()
    }

    #[doc(hidden)]
    pub fn timeline(&self) -> &Timeline {
        self.branch().timeline()
    }

    #[doc(hidden)]
    pub fn cursor(&self) -> EventId {
        self.timeline().cursor()
    }

    #[doc(hidden)]
    pub fn state(&self) -> &State {
        self.timeline().state()
    }

    /// Lends out the timeline at another event. The cursor then comes back, and no delegate has heard of it.
    pub(crate) fn visit<T>(&mut self, event: EventId, look: impl FnOnce(&mut Timeline) -> T) -> T {
        self.branch_mut().visit(event, look)
    }

    #[doc(hidden)]
    pub fn headline(&self, event: EventId) -> String {
        self.branch().headline(event)
    }

    #[doc(hidden)]
    pub fn event_view(&self, event: EventId) -> EventView {
        EventView::new(event, &self.timeline()[event], self.branch().names_at(event))
    }

    #[doc(hidden)]
    pub fn breakpoints(&self) -> &[Breakpoint] {
        &self.breakpoints
    }

    /// Who listens at the cursor: the user's delegates, then the live-range edits that are under way.
    #[doc(hidden)]
    pub fn delegates(&self) -> Vec<Listener<'_>> {
        let (timeline, cursor) = (self.timeline(), self.cursor());
        let attached = self.branch().watchers.iter().filter(|watcher| watcher.is_attached_at(cursor));
        let edits: Vec<EventId> = timeline.ancestors(cursor).filter(|&id| timeline[id].kind == Kind::EDIT).collect();
        let edit = |&since: &EventId| {
            let events = timeline.events()[since.index()..=cursor.index()].iter();
            let made = events.filter(|event| matches!(event.kind, Kind::NEW | Kind::CLONE));
            let names: Vec<String> = made.map(|event| event.subject.show(self.state()).to_string()).collect();
            let summary =
                Some(format!("collected {}", if names.is_empty() { "nothing yet".into() } else { names.join(", ") }));
            Listener { name: self.headline(since), request: "", since, decides: false, summary, lines: &[] }
        };
        attached.map(|watcher| watcher.listener(cursor)).chain(edits.iter().rev().map(edit)).collect()
    }

    pub(crate) fn has_failed_delegate(&self) -> bool {
        self.branch().watchers.iter().any(|watcher| watcher.has_failed())
    }

    #[doc(hidden)]
    pub fn uses(&self) -> &UseLists {
        self.derived.uses.get_or_init(|| UseLists::compute(&self.state().function))
    }

    pub(crate) fn flow(&self) -> &Flow {
        self.derived.flow.get_or_init(|| Flow::compute(&self.state().function))
    }

    /// What the passes keep or, while they keep none, what holds at the cursor. Code that no pass could run on has
    /// only slots.
    pub(crate) fn liveness(&self) -> &Liveness {
        let State { function, live, .. } = self.state();
        if self.state().has_liveness() {
            return live;
        }
        self.derived.liveness.get_or_init(|| match function.obstacle() {
            Some(_) => Liveness { slots: Slots::compute(function), ..Liveness::default() },
            None => Liveness::compute(function, self.uses()),
        })
    }

    pub(super) fn forget_derived(&mut self) {
        self.derived = Derived::default();
    }

    /// Forgets what the changes between an event and the cursor have made stale.
    pub(super) fn forget_derived_since(&mut self, event: EventId) {
        let (timeline, cursor) = (self.timeline(), self.cursor());
        let (mut is_code_changed, mut is_flow_changed) = (false, false);
        for change in (event.min(cursor).0 + 1..=event.max(cursor).0).flat_map(|id| timeline.changes(EventId(id))) {
            match change {
                Change::NewBlock(..)
                | Change::Block(..)
                | Change::Predecessor(..)
                | Change::Layout(_)
                | Change::Whole(_) => is_flow_changed = true,
                Change::Allocation(..) | Change::Interval(..) | Change::Slots(_) => continue,
                _ => {}
            }
            is_code_changed = true;
            if is_flow_changed {
                break;
            }
        }
        if is_code_changed {
            let flow = if is_flow_changed { OnceCell::new() } else { std::mem::take(&mut self.derived.flow) };
            self.derived = Derived { flow, ..Derived::default() };
        }
    }
}
