//! Help and the command reference, both made from the table, and the commands that steer the front end.

use std::fmt::Write;

use super::{Command, Effect, Group, commands};
use crate::debugger::{Argument, Arguments, Output, Request, Result, Session};
use crate::timeline::Kind;

const STEER: Command = Command { group: Group::Session, effect: Effect::Outside, ..Command::DEFAULT };

pub const COMMANDS: &[Command] = &[
    Command {
        name: "help",
        aliases: &["h", "?"],
        usage: "help [COMMAND]",
        summary: "List the commands, or explain one",
        takes: &[Argument::Command],
        run: help,
        ..STEER
    },
    Command {
        name: "tui",
        usage: "tui",
        summary: "Switch to the panes",
        run: |_, _| Ok(Output::requesting(Request::Panes)),
        ..STEER
    },
    Command {
        name: "repl",
        usage: "repl",
        summary: "Switch to the line REPL",
        run: |_, _| Ok(Output::requesting(Request::Repl)),
        ..STEER
    },
    Command {
        name: "view",
        usage: "view [REQUEST]",
        summary: "Arrange the panes; alone, it lists what can be asked",
        takes: &[Argument::Register, Argument::More],
        run: |session, arguments| {
            session.ask_front_end(|front_end, session| front_end.view(session, arguments.rest())).map(Output::message)
        },
        ..STEER
    },
    Command {
        name: "quit",
        aliases: &["q", "exit"],
        usage: "quit",
        summary: "Leave regscope",
        run: |_, _| Ok(Output::requesting(Request::Quit)),
        ..STEER
    },
];

fn by_group() -> Vec<Vec<&'static Command>> {
    let mut all: Vec<_> = commands().collect();
    all.sort_by_key(|command| command.group);
    all.chunk_by(|one, other| one.group == other.group).map(<[_]>::to_vec).collect()
}

/// The summary, the details, and the other ways to run it.
fn explanation(command: &Command) -> String {
    let mut sentences = vec![format!("{}.", command.summary), command.details.into()];
    sentences.extend(command.aliases.iter().map(|alias| format!("Also `{alias}`.")));
    sentences.extend(command.keys.iter().map(|key| format!("Key `{key}`.")));
    sentences.retain(|sentence| !sentence.is_empty());
    sentences.join(" ")
}

fn help(_: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    if let Some(name) = arguments.optional() {
        let command = Command::find(name)?;
        return Ok(Output::message(format!("{}\n{}", command.usage, explanation(command))));
    }
    let mut text = String::new();
    for group in by_group() {
        let _ = writeln!(text, "{:?}", group[0].group);
        group.iter().for_each(|command| _ = writeln!(text, "  {:17} {}", command.name, command.summary));
    }
    Ok(Output::message(text + "`help COMMAND` says more. Unambiguous prefixes work, and an empty line repeats a move."))
}

/// The text of `docs/commands.md`.
pub fn reference() -> String {
    let mut text = String::from(
        "# Commands\n\n<!-- Made from the command table by `regscope reference`. -->\n\n\
         The panes, the REPL and scripts share one language. Unambiguous prefixes work, and at a prompt an empty line \
         repeats a move.\nA file name with spaces goes in quotes.\n",
    );
    for group in by_group() {
        let _ = write!(text, "\n## {:?}\n\n| Command | Does |\n| --- | --- |\n", group[0].group);
        for command in group {
            let [usage, explanation] = [command.usage, &explanation(command)].map(|cell| cell.replace('|', "\\|"));
            let _ = writeln!(text, "| `{usage}` | {explanation} |");
        }
    }
    text += "\n## Kinds of event\n\n| Kind | Happens when |\n| --- | --- |\n";
    Kind::all().for_each(|kind| _ = writeln!(text, "| `{}` | {} |", kind.name(), kind.info().help));
    text
}
