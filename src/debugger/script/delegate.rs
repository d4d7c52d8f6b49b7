//! A delegate whose callbacks are the functions of a script.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rhai::{AST, CallFnOptions, Dynamic, Engine, EvalAltResult, FuncArgs, Map, Scope};

use super::{PROPERTIES, dynamic, engine, fact, property};
use crate::debugger::Result;
use crate::mir::{Inst, ReadError, VirtReg};
use crate::timeline::{Context, Delegate, Reaction, State};

/// Each function that regscope calls, with its parameters.
const CALLBACKS: [(&str, &[&str]); 10] = [
    ("init", &[]),
    ("summary", &[]),
    ("event", &["event"]),
    ("new_register", &["reg"]),
    ("clone_register", &["clone", "source"]),
    ("will_erase", &["instruction"]),
    ("can_erase", &["reg"]),
    ("will_shrink", &["reg"]),
    ("did_clone", &["clone", "old"]),
    ("allow_phi_reuse", &["temporary", "result"]),
];

/// How much one call may print, in bytes.
const MAX_PRINTED: usize = 1 << 14;

pub struct Script {
    engine: Engine,
    program: AST,
    callbacks: BTreeSet<&'static str>,
    /// What `print` and `stop` have asked for in the call under way.
    reaction: Rc<RefCell<Reaction>>,
}

impl Script {
    pub fn compile(file: &str, text: &str) -> Result<Rc<Self>> {
        let text = text.trim_start_matches('\u{feff}');
        let (mut engine, reaction) = (engine(), Rc::<RefCell<Reaction>>::default());
        let (printed, stopped) = (reaction.clone(), reaction.clone());
        engine.on_print(move |line| {
            let reaction = &mut *printed.borrow_mut();
            if reaction.lines.iter().map(|line| line.len() + 1).sum::<usize>() + line.len() > MAX_PRINTED {
                reaction.error = Some(format!("it printed more than {MAX_PRINTED} bytes for one event"));
            } else {
                reaction.lines.push(line.into());
            }
        });
        engine.register_fn("stop", move || stopped.borrow_mut().stop = true);
        let program = engine.compile(text).map_err(|error| {
            let above = text.split_inclusive('\n').take(error.1.line().unwrap_or(1) - 1);
            let at = above.map(str::len).sum::<usize>() + error.1.position().unwrap_or(1) - 1;
            ReadError::new(file, text, at, &error.0.to_string())
        })?;

        let mut callbacks = BTreeSet::new();
        for function in program.iter_functions() {
            let Some(&(name, parameters)) = CALLBACKS.iter().find(|(name, _)| *name == function.name) else { continue };
            if function.params.len() != parameters.len() {
                return Err(format!("{file}: `{name}` must be `fn {name}({})`", parameters.join(", ")).into());
            }
            callbacks.insert(name);
        }
        if callbacks.is_empty() {
            let names = CALLBACKS.map(|(name, _)| name).join(", ");
            return Err(format!("{file} defines none of the callbacks, which are {names}").into());
        }
        Ok(Rc::new(Self { engine, program, callbacks, reaction }))
    }

    /// Whether it can refuse something.
    pub fn decides(&self) -> bool {
        self.callbacks.contains("can_erase") || self.callbacks.contains("allow_phi_reuse")
    }

    pub fn instance(self: &Rc<Self>) -> Box<dyn Delegate> {
        let mut this = Dynamic::from_map(Map::new());
        let error = self.callbacks.contains("init").then(|| self.call(&mut this, "init", ()).err()).flatten();
        self.reaction.take();
        Box::new(Instance { script: self.clone(), this, error })
    }

    fn call(&self, this: &mut Dynamic, name: &str, arguments: impl FuncArgs) -> Result<Dynamic, String> {
        let options = CallFnOptions::new().eval_ast(false).bind_this_ptr(this);
        let outcome = self.engine.call_fn_with_options(options, &mut Scope::new(), &self.program, name, arguments);
        outcome.map_err(|error| match error.unwrap_inner() {
            EvalAltResult::ErrorTooManyOperations(_) => format!("`{name}` ran too long; does it loop?"),
            cause => format!("`{name}` failed: {cause}"),
        })
    }
}

struct Instance {
    script: Rc<Script>,
    /// The script's own state.
    this: Dynamic,
    /// What went wrong in `init`.
    error: Option<String>,
}

impl Instance {
    /// The arguments are only made if the script has the callback.
    fn call<A: FuncArgs>(
        &mut self,
        context: &mut Context,
        name: &str,
        arguments: impl FnOnce(&Context) -> A,
    ) -> Option<Dynamic> {
        if !self.script.callbacks.contains(name) || context.reaction.error.is_some() {
            return None;
        }
        let outcome = self.script.call(&mut self.this, name, arguments(context));
        let Reaction { lines, stop, error } = self.script.reaction.take();
        context.reaction.lines.extend(lines);
        context.reaction.stop |= stop;
        context.reaction.error = error;
        outcome.map_err(|error| context.reaction.error = Some(error)).ok()
    }

    fn tell(&mut self, context: &mut Context, name: &str, regs: &[VirtReg]) -> Option<Dynamic> {
        self.call(context, name, |context| regs.iter().map(|&reg| register(context.state, reg)).collect::<Vec<_>>())
    }

    fn ask(&mut self, context: &mut Context, name: &str, regs: &[VirtReg]) -> bool {
        let answer = self.tell(context, name, regs).map_or(Ok(true), |answer| answer.as_bool());
        answer.unwrap_or_else(|found| {
            context.reaction.error = Some(format!("`{name}` must return true or false, not {found}"));
            true
        })
    }
}

fn register(state: &State, reg: VirtReg) -> Map {
    PROPERTIES.into_iter().filter_map(|name| Some((name.into(), property(state, reg, name)?))).collect()
}

fn event(&Context { state, id, event, .. }: &Context) -> Map {
    let facts = event.facts.iter().filter_map(|own| Some((own.key.into(), fact(event.all(own.key), state)?)));
    let own = [
        ("id", i64::from(id.0).into()),
        ("kind", event.kind.name().into()),
        ("subject", dynamic(&event.subject, state)),
    ];
    facts.chain(own.map(|(key, value)| (key.into(), value))).collect()
}

impl Delegate for Instance {
    fn event(&mut self, context: &mut Context) {
        context.reaction.error = self.error.take();
        self.call(context, "event", |context| (event(context),));
    }

    fn new_register(&mut self, context: &mut Context, reg: VirtReg) {
        self.tell(context, "new_register", &[reg]);
    }

    fn clone_register(&mut self, context: &mut Context, new: VirtReg, source: VirtReg) {
        if self.tell(context, "clone_register", &[new, source]).is_none() {
            self.new_register(context, new);
        }
    }

    fn will_erase(&mut self, context: &mut Context, inst: Inst) {
        self.call(context, "will_erase", |context| (context.state.function.show(inst),));
    }

    fn can_erase(&mut self, context: &mut Context, reg: VirtReg) -> bool {
        self.ask(context, "can_erase", &[reg])
    }

    fn will_shrink(&mut self, context: &mut Context, reg: VirtReg) {
        self.tell(context, "will_shrink", &[reg]);
    }

    fn did_clone(&mut self, context: &mut Context, new: VirtReg, old: VirtReg) {
        self.tell(context, "did_clone", &[new, old]);
    }

    fn allow_phi_reuse(&mut self, context: &mut Context, temporary: VirtReg, result: VirtReg) -> bool {
        self.ask(context, "allow_phi_reuse", &[temporary, result])
    }

    /// Works on a copy of the state, so that looking changes nothing.
    fn summary(&self, _: &State) -> Option<String> {
        self.script.callbacks.get("summary")?;
        let outcome = self.script.call(&mut self.this.clone(), "summary", ());
        self.script.reaction.take();
        Some(outcome.map_or_else(|error| error, |summary| summary.to_string()))
    }
}
