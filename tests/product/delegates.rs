//! Delegates under both clocks.

use regscope::debugger::Session;
use regscope::timeline::{EventId, Kind};
use tempfile::TempDir;

use crate::commands::{assert_holds, case, example, ids, refusal, say};

fn attach_script(session: &mut Session, text: &str) -> Result<String, String> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("own.rhai");
    std::fs::write(&path, text).unwrap();
    session
        .execute(&format!("attach {}", path.display()))
        .map(|output| output.text())
        .map_err(|error| error.to_string())
}

fn summary(session: &Session) -> String {
    session.delegates()[0].summary.clone().unwrap()
}

#[test]
fn a_register_must_exist_at_some_event() {
    let session = &mut example();
    for line in ["attach flags %9999", "attach keep %13 %9999"] {
        assert_holds(&refusal(session, line), "there is no register %9999");
    }
    assert_holds(&refusal(session, "spill %33"), "does not exist yet");
    say(session, "attach flags %33 as early\ngoto end\nattach flags %13 as late");
    assert_eq!(session.delegates().len(), 2);
}

#[test]
fn a_delegate_hears_exactly_the_events_between_attaching_and_detaching() {
    let session = &mut example();
    let heard = say(session, "goto 5\nattach trace\nstep 3");
    assert_eq!(
        heard.lines().filter_map(|line| line.strip_prefix("[trace] ")?.get(..1)).collect::<Vec<_>>(),
        ["6", "7", "8"]
    );
    assert!(!say(session, "detach trace\nstep 3").contains("[trace]"));
    assert!(session.delegates().is_empty());
    say(session, "goto 7");
    assert_eq!(session.delegates()[0].lines.len(), 2);
    say(session, "goto 4");
    assert!(session.delegates().is_empty());
}

#[test]
fn rewinding_shows_what_was_heard_by_then_and_nothing_counts_twice() {
    let session = &mut example();
    say(session, "goto 10\nattach count\ngoto end");
    let whole = summary(session);
    assert!(whole.starts_with(&format!("{} events", session.timeline().last().0 - 10)));
    for event in [150, 149, 11, 10, 40] {
        say(session, &format!("goto {event}"));
        assert!(summary(session).starts_with(&format!("{} event", event - 10)));
    }
    say(session, "continue");
    assert_eq!(summary(session), whole);
}

#[test]
fn delegates_are_told_in_order_and_names_are_checked() {
    let session = &mut example();
    let heard = say(session, "attach trace as second\nattach trace as first\nstep");
    assert!(heard.starts_with("[second] 1 phi-node-elimination\n[first] 1 "), "{heard}");
    assert_holds(&refusal(session, "attach count as first"), "already attached");
    assert_holds(&refusal(session, "detach third"), "no delegate named `third`");
    assert_holds(&refusal(session, "attach tracer"), "did you mean `trace`?");
}

#[test]
fn a_log_has_each_event_once() {
    let (session, folder) = (&mut example(), TempDir::new().unwrap());
    let path = folder.path().join("events.jsonl");
    say(session, &format!("attach log {} assign\ncontinue\ngoto 0\ncontinue", path.display()));
    let id =
        |line: &str| EventId(serde_json::from_str::<serde_json::Value>(line).unwrap()["id"].as_u64().unwrap() as u32);
    assert_eq!(std::fs::read_to_string(path).unwrap().lines().map(id).collect::<Vec<_>>(), ids(session, Kind::ASSIGN));
}

#[test]
fn a_log_on_a_full_disk_is_detached() {
    assert_holds(&say(&mut example(), "attach log /dev/full\nstep"), "detached: cannot write its file");
}

#[test]
fn a_mark_follows_clones() {
    let session = &mut case("dead-def-two-components", "register-coalescer");
    assert_holds(&say(session, "attach flags %2\ncontinue"), "%4 inherits the mark of %2");
    assert_eq!(summary(session), "marked: %2, %4");
}

#[test]
fn an_edit_is_listed_while_it_lives() {
    let session = &mut case("dead-def-two-components", "register-coalescer");
    assert_holds(&say(session, "break did-clone\ncontinue\ndelegates"), "collected %4");
    say(session, "goto 1");
    assert!(session.delegates().is_empty());
}

#[test]
fn keep_changes_only_the_future_and_leaves_a_branch() {
    let session = &mut case("dead-def-two-components", "register-coalescer");
    assert_holds(&say(session, "step\nattach keep %3"), "branch 1");
    assert_holds(&say(session, "continue"), "refuses to have %3 erased");
    assert_holds(&say(session, "events can-erase"), "can erase %3? no (keep)");
    assert_holds(&say(session, "branch 0\nevents can-erase"), "can erase %3? yes");
    assert_holds(&say(session, "branch 1\ngoto 1\ndetach keep\nevents can-erase"), "can erase %3? yes");
}

#[test]
fn a_script_has_state_and_hears_a_clone_as_new_unless_it_handles_clones() {
    let session = &mut case("dead-def-two-components", "register-coalescer");
    let script = "fn init() { this.seen = []; } fn new_register(reg) { this.seen.push(reg.name + reg.class); }
                  fn summary() { `${this.seen}` }";
    attach_script(session, script).unwrap();
    say(session, "continue");
    assert_eq!(summary(session), r#"["%4gr32"]"#);
    say(session, "goto 0\ndetach own");
    attach_script(session, &format!("{script} fn clone_register(clone, source) {{ print(source.name); }}")).unwrap();
    assert_holds(&say(session, "continue"), " %2\n");
    assert_eq!(summary(session), "[]");
}

#[test]
fn a_script_answers_the_phi_hook_and_stops_the_run() {
    let session = &mut case("phi-reuse-scalar-vector", "phi-node-elimination");
    attach_script(session, "fn allow_phi_reuse(temporary, result) { stop(); temporary.class == result.class }")
        .unwrap();
    assert_eq!(ids(session, Kind::NEW).len(), 2);
    assert_holds(&say(session, "continue"), "stopped by own");
    assert_eq!(session.cursor(), ids(session, Kind::PHI_REUSE)[0]);
}

#[test]
fn a_script_that_fails_loops_or_grows_is_detached() {
    for (body, cause) in [
        ("loop {}", "ran too long"),
        ("throw \"no\"", "failed"),
        ("let text = \"x\"; loop { text += text; }", "too large"),
        ("loop { print(\"a line that is said again and again\"); }", "ran too long"),
        ("sleep(100)", "may not sleep"),
        ("open_file(\"own.rhai\")", "not found"),
        ("event(seen)", "failed"),
    ] {
        let session = &mut example();
        attach_script(session, &format!("fn event(seen) {{ {body} }}")).unwrap();
        let text = say(session, "continue");
        assert!(
            text.contains("[own] 1 detached: ") && text.contains(cause) && text.ends_with("end of timeline"),
            "{body}: {text}"
        );
        assert!(session.delegates().is_empty());
    }
}

#[test]
fn a_script_with_a_slip_is_refused() {
    let session = &mut example();
    assert_holds(&attach_script(session, "fn event(seen) {\n  let = 1;\n}").unwrap_err(), "own.rhai:2:");
    assert_holds(&attach_script(session, "fn can_erase() { true }").unwrap_err(), "must be `fn can_erase(reg)`");
    assert_holds(&attach_script(session, "fn on_event(seen) {}").unwrap_err(), "none of the callbacks");
    assert!(attach_script(session, "fn event(seen) { this.all = || seen; }").is_err());
    assert!(attach_script(session, "fn event(seen) { this.all = Fn(\"event\").curry(seen); }").is_err());
    assert!(attach_script(session, "import \"other\"; fn event(seen) {}").is_err());
}

#[test]
fn attached_verify_passes_a_sound_run_and_stops_at_a_fault() {
    let session = &mut example();
    assert!(!say(session, "attach verify\ncontinue").contains("stopped"));
    assert!(summary(session).starts_with("no fault in"));
    let broken = regscope::debugger::EXAMPLE.1.replace("%7:gr64 = COPY killed %21", "");
    let session = &mut Session::from_mir("broken", &broken, Default::default()).unwrap();
    assert_holds(&say(session, "attach verify\ncontinue"), "stopped by verify");
}

#[test]
fn attached_verify_checks_a_large_function_between_passes() {
    let body = "    $eax = MOV32ri 1\n    %0:gr32 = COPY $eax\n    $ecx = COPY %0\n";
    let body: String = (0..200).map(|number| body.replace("%0", &format!("%{number}"))).collect();
    let text = format!("# RUN: llc -mtriple=x86_64 -run-pass=greedy\n---\nname: f\nbody: |\n  bb.0:\n{body}");
    let session = &mut Session::from_mir("large", &text, Default::default()).unwrap();
    say(session, "attach verify\ncontinue");
    assert_eq!(summary(session), "no fault in 2 checks");
}
