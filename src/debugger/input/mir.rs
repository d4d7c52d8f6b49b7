//! A MIR file or a dump as a session's input.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::{Input, Source, Stored};
use crate::debugger::Result;
use crate::mir::{Function, LoadOptions, Module};
use crate::passes::{self, Pass};
use crate::timeline::{Plan, State, Timeline};

pub(super) const KIND: &str = "mir";

pub struct MirFile {
    module: Rc<Module>,
    names: Vec<String>,
}

impl MirFile {
    pub fn new(module: Module) -> Self {
        let names = (0..module.len()).map(|index| module.name(index).into()).collect();
        Self { module: Rc::new(module), names }
    }
}

impl Input for MirFile {
    fn name(&self) -> &str {
        self.module.file_name()
    }

    fn functions(&self) -> &[String] {
        &self.names
    }

    fn source(&self, index: usize) -> Result<Rc<dyn Source>> {
        Ok(Rc::new(MirFunction { start: State::new(self.module.function(index)?), module: self.module.clone(), index }))
    }

    fn modules(&self) -> Result<&[Module]> {
        Ok(std::slice::from_ref(&self.module))
    }
}

struct MirFunction {
    module: Rc<Module>,
    index: usize,
    start: State,
}

#[derive(Serialize, Deserialize)]
struct StoredMir {
    triple: Option<String>,
    cpu: Option<String>,
    features: Option<String>,
    text: String,
}

impl Source for MirFunction {
    fn start(&self) -> &State {
        &self.start
    }

    fn default_passes(&self) -> Vec<Pass> {
        run_line_passes(&self.module).0.unwrap_or_else(|| passes::default_passes(&self.start.function))
    }

    fn notes(&self) -> Vec<String> {
        run_line_passes(&self.module).1.into_iter().collect()
    }

    fn module(&self) -> Option<&Module> {
        Some(&self.module)
    }

    fn store(&self) -> Stored {
        let LoadOptions { triple, cpu, features } = self.module.options().clone();
        Stored::new(KIND, StoredMir { triple, cpu, features, text: self.module.excerpt(self.index) })
    }
}

pub(super) fn restore(stored: &Stored) -> Result<Rc<dyn Source>> {
    let StoredMir { triple, cpu, features, text } = stored.read()?;
    let module = Module::parse("the stored input", text, &LoadOptions { triple, cpu, features })?;
    if module.is_empty() { Err("the stored input has no function".into()) } else { MirFile::new(module).source(0) }
}

/// Runs the chosen passes on a function, or else those that it needs.
pub fn record(function: Function, chosen: Option<&[Pass]>) -> Timeline {
    let passes = chosen.map_or_else(|| passes::default_passes(&function), <[Pass]>::to_vec);
    crate::check::run_if_valid(function, &passes, &Plan::default())
}

/// The passes that a test's `RUN:` line asks for, and a note on those that regscope lacks.
pub fn run_line_passes(module: &Module) -> (Option<Vec<Pass>>, Option<String>) {
    let Some(names) = module.run_line_passes() else { return (None, None) };
    let lacking: Vec<&str> =
        names.iter().map(String::as_str).filter(|name| *name != "none" && name.parse::<Pass>().is_err()).collect();
    let note = (!lacking.is_empty())
        .then(|| format!("left out of the RUN line's passes, as regscope lacks them: {}", lacking.join(", ")));
    (Some(names.iter().filter_map(|name| name.parse().ok()).collect()), note)
}
