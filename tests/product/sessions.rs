//! Session files: opening, replaying, and what damage does to them.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use regscope::debugger::text::script_lines;
use regscope::debugger::{CommandError, Replay, Session};
use tempfile::TempDir;

use crate::commands::{assert_holds, case, example, random_line, refusal, say, seeded, snapshot};

fn saved(session: &mut Session) -> String {
    let folder = TempDir::new().unwrap();
    session.save(&folder.path().join("saved")).unwrap();
    fs::read_to_string(folder.path().join("saved")).unwrap()
}

fn open(text: &str) -> Result<Session, CommandError> {
    Session::from_session_file("saved", text.as_bytes(), Default::default())
}

/// The commands that went as recorded.
fn replay(text: &str) -> Result<Vec<String>, CommandError> {
    let (mut replay, mut session) = Replay::begin("saved", text.as_bytes())?;
    std::iter::from_fn(|| replay.step(&mut session)).map(|step| Ok(step?.command)).collect()
}

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    entries
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect()
}

#[track_caller]
fn assert_same_at_every_event(one: &mut Session, other: &mut Session) {
    for id in 0..=one.timeline().last().0 {
        let [one, other] = [&mut *one, &mut *other].map(|session| {
            say(session, &format!("goto {id}"));
            snapshot(session)
        });
        assert_eq!(one, other, "at event {id}");
    }
}

#[test]
fn an_opened_session_has_the_recorded_state_at_every_event() {
    let cases =
        files_in("tests/cases", "mir").into_iter().map(|path| Session::open(&path, Default::default()).unwrap());
    for mut session in cases.chain([example()]) {
        let mut opened = open(&saved(&mut session)).unwrap();
        assert_same_at_every_event(&mut session, &mut opened);
        opened.confirm().unwrap();
    }
}

#[test]
fn branches_breakpoints_and_delegates_come_back() {
    let session = &mut example();
    say(session, "attach count\nbreak assign if weight > 0\ncontinue\nreserve $r15\nattach trace evict\nstep 40");
    let opened = &mut open(&saved(session)).unwrap();
    assert_eq!(snapshot(opened), snapshot(session));
    assert_holds(&say(opened, "transcript"), "> reserve $r15\nbranch 1");
    for line in ["diff", "reserve $r14", "continue", "branch 0"] {
        assert_eq!(say(opened, line), say(session, line));
    }
    assert_eq!(replay(&saved(opened)).unwrap().len(), 11);
}

#[test]
fn a_loaded_session_replays_within_another() {
    let (first, folder) = (&mut example(), TempDir::new().unwrap());
    let path = folder.path().join("first");
    say(first, &format!("step 9\nreserve $r15\nattach count\nsave {}", path.display()));
    let second = &mut case("phi-swap", "phi-node-elimination");
    say(second, &format!("step\nload {}\nstep\ndelegates\nbranch 0\nstep", path.display()));
    assert_eq!(second.cursor().0, 10);
    assert_eq!(replay(&saved(second)).unwrap().len(), 6);
}

#[test]
fn every_session_in_the_project_replays_and_follows_its_script() {
    let scripts = files_in("sessions", "commands");
    assert_eq!(scripts.len(), files_in("sessions", "session").len());
    for script in scripts {
        let replayed = replay(&fs::read_to_string(script.with_extension("session")).unwrap());
        let replayed = replayed.unwrap_or_else(|error| panic!("{}: {error}\nrun sessions/record.sh", script.display()));
        let script = fs::read_to_string(script).unwrap();
        assert_eq!(replayed, script_lines(&script).map(|(_, line)| line).collect::<Vec<_>>());
    }
}

#[test]
fn a_session_of_format_1_opens_whole() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/1.session");
    let session = &mut Session::open(&path, Default::default()).unwrap();
    assert_eq!((session.function_name(), session.branches().len(), session.branch_number()), ("mix", 2, 1));
    assert_eq!(say(session, "info breakpoints"), "breakpoint 1: break spill");
    assert_holds(&say(session, "delegates"), "count");
    assert_holds(&say(session, "goto end\nverify"), "values: ok");
    assert_holds(&say(session, "list all"), "%stack.0");
}

#[test]
fn a_session_of_another_engine_opens_but_diverges_and_takes_no_later_what_if() {
    let session = &mut example();
    say(session, "goto end");
    let text =
        saved(session).replacen("assign %", "award %", 1).replacen("\"kind\":\"assign\"", "\"kind\":\"award\"", 1);
    let error = replay(&text).unwrap_err();
    assert_eq!(error.exit_status(), 1);
    assert_holds(&error.to_string(), "was `award %");
    let opened = &mut open(&text).unwrap();
    assert_holds(&say(opened, "events note"), "award %");
    assert_holds(&refusal(opened, "reserve $r15"), "an engine that decides otherwise");
}

#[test]
fn another_output_is_a_divergence() {
    let session = &mut example();
    say(session, "step 2\nprint %15");
    assert_holds(
        &replay(&saved(session).replace("interval [144r", "interval [128r")).unwrap_err().to_string(),
        "`print %15` said",
    );
}

#[test]
fn a_cut_session_opens_up_to_its_last_whole_record() {
    let session = &mut example();
    say(session, "step 7\nreserve $r15\nstep 5");
    let text = saved(session);
    let opened = open(&text[..text.len() - 20]).unwrap();
    assert_eq!((opened.branch_number(), opened.cursor().0), (1, 7));
    assert_holds(&opened.notes()[0], "cut off");
    assert_eq!(replay(&text[..text.len() - 20]).unwrap(), ["step 7", "reserve $r15"]);

    let first_event = text.find("{\"event\":{\"id\":1,").unwrap();
    for end in (0..text.len()).step_by(text.len() / 40).filter(|&end| text.is_char_boundary(end)) {
        match open(&text[..end]) {
            Ok(mut opened) => assert_holds(&say(&mut opened, "continue\nlist\nevents\ngoto end"), "end of timeline"),
            Err(error) => assert!(end < first_event, "{error}"),
        }
    }
}

#[test]
fn damage_and_later_formats_get_an_error_with_the_line() {
    let text = saved(&mut example());
    let error = |old, new| open(&text.replacen(old, new, 1)).err().unwrap().to_string();
    assert_holds(&error("{\"event\":{\"id\":2,", "{\"event\":{\"id\"2,"), "saved:6: the session is damaged");
    assert_holds(
        &error("{\"event\":{\"id\":2,", "{\"event\":{\"id\":3,"),
        "saved:6: the session is damaged: expected event 2",
    );
    assert_holds(&error("{\"remove\":", "{\"remove\":9999"), "there is no instruction");
    assert_holds(&error("\"regscope_session\":1", "\"regscope_session\":2"), "needs a later regscope");
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let session = &mut example();
    say(session, "step 30");
    let text = saved(session);
    for variant in
        [text.replace('\n', "\r\n"), text.replace('\n', "\r"), format!("\u{feff}{text}\n\n"), text.trim_end().into()]
    {
        let opened = open(&variant).unwrap();
        assert_eq!((snapshot(&opened), opened.notes()), (snapshot(session), Vec::new()));
    }
}

#[test]
fn neither_opening_nor_replaying_writes_a_file() {
    let (session, folder) = (&mut example(), TempDir::new().unwrap());
    let at = folder.path().display();
    fs::write(folder.path().join("own.rhai"), "fn event(seen) { print(seen.kind); }").unwrap();
    say(
        session,
        &format!(
            "attach log {at}/log\nattach {at}/own.rhai\nstep 3\nwrite {at}/out.mir\nsave {at}/saved\nrecord {at}/recorded\nstep"
        ),
    );
    // The file's own word on which commands are safe counts for nothing.
    let text = saved(session).replace(",\"outside\":true", "");
    fs::read_dir(folder.path()).unwrap().for_each(|entry| fs::remove_file(entry.unwrap().path()).unwrap());
    assert_eq!(replay(&text).unwrap().len(), 7);
    say(&mut open(&text).unwrap(), "continue");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

/// Replaces a number, or drops or repeats a line.
fn mutated(text: &str, edits: &[(prop::sample::Index, u32)]) -> String {
    let mut text = text.to_owned();
    for (index, value) in edits {
        let digits: Vec<usize> =
            text.match_indices(|character: char| character.is_ascii_digit()).map(|(at, _)| at).collect();
        let at = *index.get(&digits);
        let line = text[..at].rfind('\n').map_or(0, |end| end + 1)
            ..text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
        match value {
            0..20 => text.replace_range(line, ""),
            20..40 => text.insert_str(line.start, &text.clone()[line]),
            40..60 => text.replace_range(at..=at, "4294967295"),
            _ => text.replace_range(at..=at, &(value % 12).to_string()),
        }
    }
    text
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn any_session_opens_as_it_was_left_and_replays(lines in prop::collection::vec(random_line(), 1..25)) {
        let session = &mut example();
        lines.iter().for_each(|line| drop(session.execute(line)));
        let text = saved(session);
        prop_assert_eq!(snapshot(&open(&text).unwrap()), snapshot(session));
        replay(&text).unwrap();
    }

    #[test]
    fn damage_never_panics(edits in prop::collection::vec((any::<prop::sample::Index>(), 0..400u32), 1..3)) {
        let text = mutated(include_str!("../formats/1.session"), &edits);
        if let Ok(mut session) = open(&text) {
            for line in ["goto 0", "list all", "goto 150", "intervals", "events all", "goto end", "list", "verify", "diff"] {
                let said = session.execute(line).map_or_else(|error| error.to_string(), |output| output.text());
                prop_assert!(!said.contains("internal error"), "{line}");
            }
        }
    }
}
