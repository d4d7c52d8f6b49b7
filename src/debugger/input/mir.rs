//! A MIR file or a dump as a session's input.

use crate::mir::Module;
use crate::passes::Pass;

/// The passes that a test's `RUN:` line asks for, and a note on those that regscope lacks.
pub fn run_line_passes(module: &Module) -> (Option<Vec<Pass>>, Option<String>) {
    let Some(names) = module.run_line_passes() else { return (None, None) };
    let lacking: Vec<&str> =
        names.iter().map(String::as_str).filter(|name| *name != "none" && name.parse::<Pass>().is_err()).collect();
    let note = (!lacking.is_empty())
        .then(|| format!("left out of the RUN line's passes, as regscope lacks them: {}", lacking.join(", ")));
    (Some(names.iter().filter_map(|name| name.parse().ok()).collect()), note)
}
