//! Files in and out: sessions, MIR, screenshots and scripts.

use std::ffi::OsStr;
use std::io::Write;
use std::sync::atomic::Ordering;

use super::{Command, Effect, Group};
use crate::debugger::output::List;
use crate::debugger::text::script_lines;
use crate::debugger::verification::leaves_whole_state;
use crate::debugger::{Argument, Arguments, CommandError, Output, Request, Result, Screenshot, Session, files};

/// How deep scripts may source one another.
const MAX_DEPTH: u32 = 16;
/// The least and the most columns or rows of a screenshot.
const SIZES: std::ops::RangeInclusive<u16> = 10..=1000;

const KEEP: Command =
    Command { group: Group::Keep, effect: Effect::Outside, takes: &[Argument::File], ..Command::DEFAULT };

pub const COMMANDS: &[Command] = &[
    Command {
        name: "record",
        usage: "record [FILE|off]",
        summary: "Write the session so far to a file, and append to it from now on",
        run: record,
        ..KEEP
    },
    Command {
        name: "save",
        usage: "save FILE",
        summary: "Write the session so far to a file",
        details: "The file opens anywhere, without the input. It replaces no file but one that this session saved.",
        run: |session, arguments| {
            let path = arguments.path()?;
            session.save(&path).map(|()| Output::message(format!("saved the session in {}", path.display())))
        },
        ..KEEP
    },
    Command {
        name: "transcript",
        usage: "transcript",
        summary: "Show each command so far with its output, those of an opened session too",
        takes: &[],
        run: |session, _| {
            let said = session
                .transcript()
                .filter(|(line, _)| Command::parse(line).is_ok_and(|(command, _)| command.name != "transcript"));
            List::output(
                said.map(|(line, output)| format!("> {line}\n{output}").trim_end().to_owned()),
                "no command has run yet",
            )
        },
        ..KEEP
    },
    Command {
        name: "write",
        usage: "write FILE.mir",
        summary: "Write the code at the cursor as MIR",
        details: "llc can go on from it at the end of a pass, and between two of the allocator's decisions. The file's \
                  other functions are written as they were read, so llc can go on only if they are as far along.",
        run: write,
        ..KEEP
    },
    Command {
        name: "screenshot",
        usage: "screenshot FILE.svg|FILE.txt [COLUMNSxROWS]",
        summary: "Write a picture of the panes",
        takes: &[Argument::File, Argument::Word],
        run: screenshot,
        ..KEEP
    },
    Command {
        name: "source",
        usage: "source FILE",
        summary: "Run the commands in a file, up to the first that fails",
        details: "Empty lines, and lines that start with `#`, are skipped.",
        run: source,
        ..KEEP
    },
    Command {
        name: "expect",
        usage: "expect TEXT",
        summary: "Fail unless the last command's output contains TEXT",
        takes: &[Argument::Word, Argument::More],
        effect: Effect::Expect,
        run: expect,
        ..KEEP
    },
];

fn record(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    if arguments.keyword("off") {
        session.stop_recording();
    } else if !{ *arguments }.rest().is_empty() {
        session.record(&arguments.path()?)?;
    }
    Ok(Output::message(
        session.recording().map_or("not recording".into(), |path| format!("recording in {}", path.display())),
    ))
}

fn write(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let path = arguments.path()?;
    session.protect(&path)?;
    let module = session.source().module().ok_or("this input does not hold enough to make a MIR file")?;
    let mut printed = String::new();
    session.state().function.print(&mut printed);
    let whole = session.file().module().filter(|module| !module.is_dump());
    files::replace(&path, |out| match whole {
        Some(module) => {
            let text = |index| if index == session.function_index() { printed.as_str() } else { module.source(index) };
            module.write(out, (0..module.len()).map(text))
        }
        None => module.write(out, [&printed]),
    })?;
    let is_whole = leaves_whole_state(session.timeline(), session.cursor());
    let caution = match (module.is_dump(), is_whole) {
        (true, _) => "; a dump lacks the IR, so llc cannot read this file if its code refers to any",
        (false, false) => "; it is half made here, and llc may refuse it",
        (false, true) if whole.is_some_and(|module| module.len() > 1) => {
            "; the other functions are as they were read, and `regscope run` allocates them all"
        }
        (false, true) => "",
    };
    Ok(Output::message(format!("wrote the code at event {} to {}{caution}", session.cursor().0, path.display())))
}

fn screenshot(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let path = arguments.path()?;
    let side = |text: &str| text.parse().ok().filter(|side| SIZES.contains(side));
    let size = arguments.optional().map(|word| {
        let size = word.split_once('x').and_then(|(columns, rows)| side(columns).zip(side(rows)));
        size.ok_or_else(|| {
            format!("`{word}` is not a size such as 120x40, with each side from {} to {}", SIZES.start(), SIZES.end())
        })
    });
    let is_svg = match path.extension().map(OsStr::to_ascii_lowercase) {
        Some(extension) if extension == "svg" => true,
        Some(extension) if extension != "txt" => return Err("a screenshot's name ends in .svg or .txt".into()),
        _ => false,
    };
    let wanted = Screenshot { is_svg, size: size.transpose()? };
    session.protect(&path)?;
    let picture = session.ask_front_end(|front_end, session| front_end.screenshot(session, wanted))?;
    files::replace(&path, |out| out.write_all(picture.as_bytes()))?;
    Ok(Output::message(format!("wrote {}", path.display())))
}

fn source(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    let path = arguments.path()?;
    if session.depth == MAX_DEPTH {
        return Err(format!("scripts source one another more than {MAX_DEPTH} deep").into());
    }
    let (name, script) = (files::name_of(&path), files::read_text(&path)?);
    session.inputs.push(path);
    let (mut texts, mut request) = (Vec::new(), None);
    for (number, line) in script_lines(&script) {
        session.depth += 1;
        let outcome = session.execute(line);
        session.depth -= 1;
        let output = outcome.map_err(|error| error.within(&format!("{name}:{number}")))?;
        texts.extend(Some(output.text()).filter(|text| !text.is_empty()));
        request = output.request.or(request);
        if request == Some(Request::Quit) || session.interrupt().load(Ordering::Relaxed) {
            break;
        }
    }
    let mut output = Output::message(texts.join("\n"));
    output.request = request;
    Ok(output)
}

fn expect(session: &mut Session, arguments: &mut Arguments) -> Result<Output> {
    { *arguments }.word("the text to look for")?;
    let text = arguments.rest();
    let unquoted = text.strip_circumfix('"', '"').unwrap_or(text);
    if session.last_output.contains(unquoted) {
        return Ok(Output::nothing());
    }
    Err(CommandError::Failed(format!("expected `{unquoted}` in the last command's output")))
}
