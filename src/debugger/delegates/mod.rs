//! The delegates that a user attaches: what they are made from, and the cursor's clock that drives them.

mod built_in;
mod verify;
mod watcher;

use std::fs::File;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use built_in::{Count, Flags, Keep, Log, Trace};
use verify::Verify;
pub use watcher::Listener;
pub(super) use watcher::Watcher;

use super::filter::{Filter, RegisterName};
use super::script::Script;
use super::text::by_prefix;
use super::{Arguments, Branch, Result};
use crate::mir::{Function, VirtReg};
use crate::timeline::{Delegate, DelegateFactory, EventId};

pub(super) const KINDS: &[&str] = &["trace", "count", "log", "flags", "keep", "verify", "script"];
pub(super) const USAGE: &str = "attach KIND [ARGS] [as NAME]";

/// A delegate, and the events that it hears: those after `from`, up to `until`.
#[derive(Clone)]
pub(super) struct Attachment {
    pub name: String,
    pub design: Rc<Design>,
    pub from: EventId,
    pub until: Option<EventId>,
}

impl Attachment {
    pub fn is_attached_at(&self, event: EventId) -> bool {
        self.from <= event && self.until.is_none_or(|until| event < until)
    }
}

/// What each instance of a delegate is made from.
pub(super) struct Design {
    /// As after `attach`, without the name. Empty for a library user's delegate.
    pub request: String,
    pub default_name: String,
    pub script: Option<String>,
    pub factory: DelegateFactory,
    /// The virtual registers that it was given.
    registers: Vec<RegisterName>,
    /// It can refuse something, so the engine must run with it.
    pub decides: bool,
    /// It hears only [`verify::checkpoints`].
    pub needs_whole_state: bool,
    /// The file that its lines are meant for, instead of the screen.
    pub log_path: Option<PathBuf>,
    /// That file, unless the session is someone else's.
    pub log: Option<File>,
}

impl Design {
    pub fn of(factory: DelegateFactory, decides: bool) -> Self {
        let (request, default_name) = Default::default();
        Self {
            request,
            default_name,
            script: None,
            factory,
            registers: Vec::new(),
            decides,
            needs_whole_state: false,
            log_path: None,
            log: None,
        }
    }

    /// `read_script` gives the text of the script at a path.
    pub fn parse(
        function: &Function,
        request: &str,
        read_script: impl FnOnce(PathBuf) -> Result<String>,
    ) -> Result<Self> {
        let mut arguments = Arguments::new(request, USAGE);
        let first = { arguments }.word("a kind of delegate")?;
        let kind = if first.ends_with(".rhai") {
            "script"
        } else {
            arguments.optional();
            by_prefix("kind of delegate", first, KINDS.iter().map(|&kind| (kind, kind)))?
        };
        let mut design = match kind {
            "trace" => Self::copying(Trace(Filter::parse(function, &mut arguments)?), false),
            "count" => Self::copying(Count::new(Filter::parse(function, &mut arguments)?), false),
            "log" => {
                let log_path = Some(arguments.path()?);
                Self { log_path, ..Self::copying(Log(Filter::parse(function, &mut arguments)?), false) }
            }
            "flags" => {
                { arguments }.word("the virtual register to mark")?;
                let registers = virtual_names(function, &mut arguments)?;
                Self { registers: registers.clone(), ..Self::copying(Flags::new(registers), false) }
            }
            "keep" => {
                let registers = virtual_names(function, &mut arguments)?;
                Self { registers: registers.clone(), ..Self::copying(Keep::new(registers), true) }
            }
            "verify" => Self { needs_whole_state: true, ..Self::copying(Verify::default(), false) },
            _ => Self::scripted(arguments.path()?, read_script)?,
        };
        arguments.end()?;
        design.request = request.into();
        if design.default_name.is_empty() {
            design.default_name = kind.into();
        }
        Ok(design)
    }

    /// Refuses a register that the branch never has. One that appears later, or is gone by now, is welcome.
    pub fn check_registers(&self, branch: &Branch) -> Result<()> {
        for name in &self.registers {
            let RegisterName::Numbered(number) = name else { continue };
            let mut functions: Vec<_> = branch.timeline().iter().map(|(id, _)| &branch.names_at(id).function).collect();
            functions.dedup_by(|one, other| std::ptr::eq(*one, *other));
            let has_it = |function: &Function| {
                // Unlike `keys`, `get` also sees the registers that later events make.
                let mut all = (0..).map(VirtReg::from_u32).take_while(|&reg| function.virt_regs.get(reg).is_some());
                all.any(|reg| name.is_virtual(function, reg))
            };
            if !functions.into_iter().any(has_it) {
                let function = &branch.timeline().state().function;
                return Err(format!("there is no register %{number} in {} at any event", function.name).into());
            }
        }
        Ok(())
    }

    fn copying(delegate: impl Delegate + Clone + 'static, decides: bool) -> Self {
        Self::of(Arc::new(move || Box::new(delegate.clone())), decides)
    }

    fn scripted(path: PathBuf, read_script: impl FnOnce(PathBuf) -> Result<String>) -> Result<Self> {
        let default_name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (file, text) = (path.display().to_string(), read_script(path)?);
        let script = Script::compile(&file, &text)?;
        let decides = script.decides();
        Ok(Self { default_name, script: Some(text), ..Self::of(Arc::new(move || script.instance()), decides) })
    }
}

fn virtual_names(function: &Function, arguments: &mut Arguments) -> Result<Vec<RegisterName>> {
    let name = |word: &str| match word.starts_with('%') {
        true => RegisterName::parse(function, word),
        false => Err(format!("`{word}` is not a virtual register; those are written like %5").into()),
    };
    std::iter::from_fn(|| arguments.optional()).map(name).collect()
}
