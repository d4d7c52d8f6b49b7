//! What every prompt shares: completion from the command table, and the history file.

use std::path::PathBuf;

use super::filter::filter_words;
use super::text::demangle;
use super::{Argument, Command, Session, commands};
use crate::passes::Pass;

/// The file of earlier commands, in rustyline's format. `REGSCOPE_HISTORY` names another.
pub fn history_path() -> Option<PathBuf> {
    let usual = || Some(dirs::state_dir().or_else(dirs::data_dir)?.join("regscope/history"));
    std::env::var_os("REGSCOPE_HISTORY").map(PathBuf::from).or_else(usual)
}

impl Session {
    /// Where the word that ends at byte `position` starts, and the words that could stand in its place.
    #[doc(hidden)]
    pub fn complete(&self, line: &str, position: usize) -> (usize, Vec<String>) {
        let line = &line[..line.floor_char_boundary(position)];
        let start = line.rfind([' ', '\t', ',']).map_or(0, |space| space + 1);
        let (typed, mut earlier) = (&line[start..], line[..start].split_whitespace());
        let argument = earlier.next().map_or(Some(Argument::Command), |name| {
            let takes = Command::find(name).ok()?.takes;
            match takes {
                [.., repeated, Argument::More] if earlier.clone().count() >= takes.len() - 1 => Some(*repeated),
                _ => takes.get(earlier.count()).copied(),
            }
        });
        let mut words = argument.map_or_default(|argument| self.candidates(argument, typed));
        words.retain(|word| word.starts_with(typed));
        words.sort_by(|one, other| (one.len(), one).cmp(&(other.len(), other)));
        words.dedup();
        (start, words)
    }

    fn candidates(&self, argument: Argument, typed: &str) -> Vec<String> {
        let function = &self.state().function;
        let virtuals =
            || function.virt_regs.keys().filter(|&reg| !self.uses().is_unused(reg)).map(|reg| function.show(reg));
        let physicals = || function.target.regs().map(|reg| function.show(reg));
        match argument {
            Argument::Register | Argument::Filter if typed.starts_with('$') => physicals().collect(),
            Argument::Filter if !typed.starts_with('%') => filter_words().map(String::from).collect(),
            Argument::Virtual | Argument::Register | Argument::Filter => virtuals().collect(),
            Argument::Physical => physicals().collect(),
            Argument::Function => {
                let symbols = self.file().functions().iter();
                symbols.flat_map(|symbol| [symbol.clone(), demangle(symbol)]).collect()
            }
            Argument::File => paths(typed),
            Argument::Pass => Pass::ALL.iter().map(ToString::to_string).collect(),
            Argument::Delegate => {
                self.delegates().into_iter().filter(|one| !one.request.is_empty()).map(|one| one.name).collect()
            }
            Argument::Command => commands().map(|command| command.name.into()).collect(),
            Argument::OneOf(words) => words.iter().map(|&word| word.into()).collect(),
            Argument::Word | Argument::More => Vec::new(),
        }
    }
}

fn paths(typed: &str) -> Vec<String> {
    let folder = &typed[..typed.rfind('/').map_or(0, |slash| slash + 1)];
    let entries = std::fs::read_dir(if folder.is_empty() { "." } else { folder }).into_iter().flatten().flatten();
    let spell = |entry: std::fs::DirEntry| {
        format!("{folder}{}{}", entry.file_name().display(), if entry.path().is_dir() { "/" } else { "" })
    };
    entries.map(spell).collect()
}
