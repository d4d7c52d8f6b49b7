//! What the tests share.

use std::path::{Path, PathBuf};

use regscope::mir::{Function, LoadOptions, Module};
use regscope::passes::{self, parse_passes};
use regscope::timeline::{Event, Kind, Plan, Timeline};

pub fn case_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases").join(name).with_extension("mir")
}

/// The first function of a file in `tests/cases`.
pub fn case(name: &str) -> Function {
    parse(&std::fs::read_to_string(case_path(name)).unwrap())
}

/// The first function of a MIR file's text.
pub fn parse(text: &str) -> Function {
    let module = Module::parse("test.mir", text.into(), &LoadOptions::default());
    module.and_then(|module| module.function(0)).unwrap_or_else(|error| panic!("{error}"))
}

/// A file of one function with this body, which starts at its first block's heading. It may call `@g`.
pub fn file(triple: &str, body: &str) -> String {
    let body: String = body.lines().map(|line| format!("  {line}\n")).collect();
    format!(
        "--- |\n  target triple = \"{triple}\"\n  declare void @g()\n  define void @f() {{ unreachable }}\n...\n\
         ---\nname: f\ntracksRegLiveness: true\nbody: |\n{body}...\n"
    )
}

pub fn function(triple: &str, body: &str) -> Function {
    parse(&file(triple, body))
}

/// Runs passes that must succeed.
pub fn run(function: Function, passes: &str) -> Timeline {
    run_with(function, passes, &Plan::default())
}

pub fn run_with(function: Function, passes: &str, plan: &Plan) -> Timeline {
    let timeline = passes::run(function, &parse_passes(passes).unwrap(), plan);
    if let Some(failure) = timeline.failure() {
        panic!("{}", failure.headline(timeline.state()));
    }
    timeline
}

/// The instructions at the cursor, a line each.
pub fn code(timeline: &Timeline) -> Vec<String> {
    let function = &timeline.state().function;
    function.all_insts().map(|inst| function.show(inst)).collect()
}

pub fn events(timeline: &Timeline, kind: Kind) -> Vec<&Event> {
    timeline.events().iter().filter(|event| event.kind == kind).collect()
}
