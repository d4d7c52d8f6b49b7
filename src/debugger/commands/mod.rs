//! The one command table. It drives parsing, help, completion, key bindings and the reference.

mod change;
mod diff;
mod help;
mod inspect;
mod keep;
mod listing;
mod load;
mod look;
mod movement;
mod observe;
mod stop;
mod verify;

pub use help::reference;

use super::text::by_prefix;
use super::{Argument, Arguments, Output, Result, Session, explain};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Load,
    Move,
    Stop,
    Look,
    Ask,
    Observe,
    Change,
    Keep,
    Session,
}

/// How a command bears on repeating, recording and replaying.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Its output depends on the session alone. Replaying runs it again, and compares.
    Look,
    /// Likewise, and an empty line repeats it.
    Move,
    /// Likewise, and it looks at the output of the command before.
    Expect,
    /// It deals with files, other programs, or functions that a session file does not hold. Replaying takes its
    /// outcome from the record.
    Outside,
}

pub struct Command {
    pub name: &'static str,
    /// Short names, which win over prefixes.
    pub aliases: &'static [&'static str],
    pub group: Group,
    /// The whole command, such as `step [N]`.
    pub usage: &'static str,
    /// One line, without a full stop.
    pub summary: &'static str,
    /// More sentences, or nothing.
    pub details: &'static str,
    /// The keys that run it, without arguments, in the panes.
    pub keys: &'static [char],
    pub takes: &'static [Argument],
    pub effect: Effect,
    pub run: fn(&mut Session, &mut Arguments) -> Result<Output>,
}

const TABLE: &[&[Command]] = &[
    load::COMMANDS,
    movement::COMMANDS,
    stop::COMMANDS,
    listing::COMMANDS,
    look::COMMANDS,
    inspect::COMMANDS,
    explain::COMMANDS,
    verify::COMMANDS,
    observe::COMMANDS,
    change::COMMANDS,
    diff::COMMANDS,
    keep::COMMANDS,
    help::COMMANDS,
];

/// In bytes.
pub const MAX_LINE: usize = 1 << 16;

pub fn line_too_long() -> super::CommandError {
    format!("a command may have at most {MAX_LINE} bytes").into()
}

pub fn commands() -> impl Iterator<Item = &'static Command> {
    TABLE.iter().copied().flatten()
}

impl Command {
    /// What an entry of the table leaves out.
    pub const DEFAULT: Self = Self {
        name: "",
        aliases: &[],
        group: Group::Look,
        usage: "",
        summary: "",
        details: "",
        keys: &[],
        takes: &[],
        effect: Effect::Look,
        run: |_, _| Ok(Output::nothing()),
    };

    /// By its name, an alias or an unambiguous prefix.
    pub fn find(name: &str) -> Result<&'static Self> {
        match commands().find(|command| command.aliases.contains(&name)) {
            Some(command) => Ok(command),
            None => Ok(by_prefix("command", name, commands().map(|command| (command.name, command)))?),
        }
    }

    pub fn for_key(key: char) -> Option<&'static Self> {
        commands().find(|command| command.keys.contains(&key))
    }

    /// Surplus words are refused here, before the command can change anything.
    pub(super) fn parse(line: &str) -> Result<(&'static Self, Arguments<'_>)> {
        if line.len() > MAX_LINE {
            return Err(line_too_long());
        }
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let command = Self::find(name)?;
        let arguments = Arguments::new(rest, command.usage);
        if !command.takes.contains(&Argument::More) {
            let mut surplus = arguments;
            command.takes.iter().for_each(|_| _ = surplus.optional());
            surplus.end()?;
        }
        Ok((command, arguments))
    }
}
