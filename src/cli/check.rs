//! `regscope check`: the value checker on two files.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde::Serialize;

use super::print;
use super::whole_file::Selection;
use crate::check::{self, Outcome, Verdict};
use crate::debugger::Result;
use crate::debugger::text::{counted, json_line};

#[derive(Args)]
pub(super) struct Check {
    /// MIR as the allocator got it, as from llc's -stop-before=greedy
    before: PathBuf,
    /// The same functions after allocation, as from -stop-after=virtregrewriter
    after: PathBuf,
    /// Print one JSON object a function
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
struct Checked {
    function: String,
    #[serde(flatten)]
    verdict: Verdict,
}

impl Check {
    pub fn run(self) -> Result<ExitCode> {
        let (before, after) = rayon::join(|| self.selection.read(&self.before), || self.selection.read(&self.after));
        let (before, after) = (before?, after?);
        let checked = self.selection.map(&before, |function| {
            let verdict = match after.find(&function.name) {
                Some(index) => check::values(&function, &after.function(index)?),
                None => Verdict::unknown(format!("{} has no function of this name", after.file_name()), None),
            };
            Ok(Checked { function: function.name, verdict })
        })?;
        let count = |outcome| checked.iter().filter(|one| one.verdict.outcome == outcome).count();
        let [ok, wrong, unknown] = [Outcome::Ok, Outcome::Wrong, Outcome::Unknown].map(count);
        let lines: Vec<String> = if self.json {
            checked.iter().map(json_line).collect()
        } else {
            let doubts =
                checked.iter().filter(|one| one.verdict.outcome != Outcome::Ok).map(|Checked { function, verdict }| {
                    format!(
                        "{function}: {}: {}",
                        if verdict.outcome == Outcome::Wrong { "wrong" } else { "unknown" },
                        verdict.reason
                    )
                });
            doubts
                .chain([format!("{}: {ok} ok, {wrong} wrong, {unknown} unknown", counted(checked.len(), "function"))])
                .collect()
        };
        print(&lines.join("\n"))?;
        // A build that names the wrong file must not pass.
        if ok + wrong == 0 && unknown > 0 {
            return Err("no function could be checked".into());
        }
        Ok(u8::from(wrong > 0).into())
    }
}
