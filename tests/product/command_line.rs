//! The real program: arguments, exit statuses, files, pipes, and the examples in the manual.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::commands::assert_holds;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// An empty folder but for the example as `mix.mir`.
struct Folder(TempDir);

struct Ran {
    status: i32,
    out: String,
    errors: String,
}

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("mix.mir", regscope::debugger::EXAMPLE.1);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regscope"));
        command
            .args(shlex::split(arguments).unwrap())
            .current_dir(self.0.path())
            .env("REGSCOPE_TARGETS", self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn feed(&self, arguments: &str, input: &str) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code().unwrap(), out, errors }
    }

    /// Runs the program, which must end with this status.
    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Ran {
        let ran = self.feed(arguments, "");
        assert_eq!(ran.status, status, "regscope {arguments}\n{}{}", ran.out, ran.errors);
        ran
    }
}

#[test]
fn commands_and_scripts_run_in_the_order_given() {
    let folder = Folder::new();
    folder.write("script", "\u{feff}# A comment.\r\n\r\n  step 10\r\n");
    let ran = folder.run("mix.mir --batch -e 'goto 3' -x script -e back -e 'source script'", 0);
    let places: Vec<_> = ran.out.lines().map(|line| line.split('/').next().unwrap()).collect();
    assert_eq!(places, ["event 3", "event 13", "event 12", "event 22"]);
}

#[test]
fn batch_stops_at_the_first_failure_and_standard_input_goes_on() {
    let folder = Folder::new();
    folder.write("script", "step\nexpect nonsense\nstep\n");
    let ran = folder.run("mix.mir --batch -x script", 1);
    assert_eq!((ran.out.lines().count(), ran.errors.starts_with("error: script:2: expected `nonsense`")), (1, true));
    let ran = folder.feed("mix.mir", "nonsense\nstep\n\nquit\nstep\n");
    assert_eq!((ran.status, ran.out.lines().count()), (2, 2));
    folder.write("script", "source script\n");
    assert_holds(&folder.run("mix.mir --batch -x script", 2).errors, "more than 16 deep");
}

#[test]
fn json_is_one_object_a_command() {
    let ran = Folder::new().feed("mix.mir --json", "step\n# nothing\nprint %15\nnonsense\n");
    let objects: Vec<Value> = ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(objects.len(), 3);
    assert_eq!(objects[0]["result"]["event"]["kind"], "pass");
    assert_eq!(objects[1]["result"]["segments"][0]["start"], "144r");
    assert_eq!(objects[2]["ok"], false);
}

#[test]
fn bad_input_gets_its_place_and_status_2() {
    let folder = Folder::new();
    folder.write("bad.mir", &folder.read("mix.mir").replace("JMP_1 %bb.1", "JMP_1 %bb.99"));
    for arguments in ["bad.mir --batch", "run bad.mir -o out.mir", "intervals bad.mir"] {
        let errors = folder.run(arguments, 2).errors;
        assert!(errors.starts_with("error: bad.mir:") && errors.contains("JMP_1 %bb.99"), "{errors}");
    }
    assert!(!folder.0.path().join("out.mir").exists());
    assert_holds(&folder.run("missing.mir", 2).errors, "cannot read missing.mir");
    assert_holds(&folder.run("run mix.mir --passes gredy", 2).errors, "did you mean `greedy`?");
    folder.run("--nonsense", 2);
}

#[test]
fn a_failed_pass_gets_status_1_and_leaves_the_old_output() {
    let folder = Folder::new();
    folder.write("out.mir", "old");
    assert_holds(
        &folder.run(&format!("run {PROJECT}/tests/cases/out-of-registers.mir -o out.mir"), 1).errors,
        "registers",
    );
    assert_eq!(folder.read("out.mir"), "old");
}

#[test]
fn run_and_the_debugger_are_one_engine_and_check_proves_it() {
    let folder = Folder::new();
    assert_eq!(folder.feed("run - --passes none", &folder.read("mix.mir")).out, folder.read("mix.mir"));
    folder.run("mix.mir --batch -e 'break greedy' -e c -e 'write before.mir' -e c -e 'write after.mir'", 0);
    assert_eq!(folder.run("run mix.mir", 0).out, folder.read("after.mir"));
    assert_holds(&folder.run("check before.mir after.mir --json", 0).out, r#"{"function":"mix","verdict":"ok""#);
    folder.write("wrong.mir", &folder.read("after.mir").replacen("$rdi = ", "$rsi = ", 1));
    assert_holds(&folder.run("check before.mir wrong.mir", 1).out, "mix: wrong: ");
}

#[test]
fn no_output_replaces_an_input_or_a_session() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("mix.mir", folder.0.path().join("link")).unwrap();
    folder.run("mix.mir --batch -e 'save first' -e step -e 'save first'", 0);
    let before = [folder.read("mix.mir"), folder.read("first")];
    for target in ["mix.mir", "./link", "first"] {
        folder.run(&format!("run mix.mir -o {target}"), 2);
        folder.run(&format!("mix.mir --batch --record {target}"), 2);
        for command in ["save", "record", "write", "screenshot", "attach log"] {
            folder.run(&format!("mix.mir --batch -e '{command} {target}'"), 2);
        }
    }
    assert_eq!([folder.read("mix.mir"), folder.read("first")], before);
}

#[test]
fn no_output_replaces_standard_input_a_log_or_an_edited_session() {
    let folder = Folder::new();
    let input = fs::File::open(folder.0.path().join("mix.mir")).unwrap();
    assert_eq!(folder.command("run - -o mix.mir").stdin(input).output().unwrap().status.code(), Some(2));
    assert_holds(&folder.run("mix.mir --batch -e 'attach log x' -e 'save ./x'", 2).errors, "is a delegate's log");
    folder.run("mix.mir --batch -e 'save first'", 0);
    folder.write("marked", &format!("\u{feff}\n{}", folder.read("first")));
    assert_holds(&folder.run("run mix.mir -o marked", 2).errors, "holds a session");
    folder.write("damaged", &folder.read("first")[1..]);
    assert_holds(&folder.run("damaged --batch", 2).errors, "not a session's header");
}

#[test]
fn a_write_that_stops_half_way_leaves_the_old_file_and_no_other() {
    let folder = Folder::new();
    folder.write("old", "kept");
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -f 2; exec \"$0\" run mix.mir -o old", env!("CARGO_BIN_EXE_regscope")]);
    assert_eq!(shell.current_dir(&folder.0).output().unwrap().status.code(), Some(2));
    assert_eq!((folder.read("old"), fs::read_dir(&folder.0).unwrap().count()), ("kept".into(), 2));
}

#[test]
fn input_past_a_limit_is_refused() {
    let folder = Folder::new();
    folder.write("long.mir", &format!("---\nname: f\nbody: |\n  bb.0:{}    NOOP\n", "\n".repeat(2_000_001)));
    assert_holds(&folder.run("long.mir --triple x86_64 --batch", 2).errors, "at most 2000000 lines");
    let endless = folder.command("mix.mir").stdin(fs::File::open("/dev/zero").unwrap()).output().unwrap();
    assert_holds(&String::from_utf8_lossy(&endless.stderr), "a command may have at most 65536 bytes");
}

#[test]
fn the_man_page_has_the_tools_and_the_commands() {
    let page = Folder::new().run("man", 0).out;
    ["regscope target import", "llvm\\-config", "reverse\\-continue", "Exit status"]
        .iter()
        .for_each(|text| assert_holds(&page, text));
}

#[test]
fn a_full_disk_and_an_unwritable_folder_are_errors() {
    let folder = Folder::new();
    assert_holds(&folder.run("run mix.mir -o /dev/full", 2).errors, "cannot write /dev/full: No space left");
    assert_holds(&folder.run("mix.mir --batch --record /dev/full", 2).errors, "No space left");
    // No user can make a file below one that is not a folder.
    assert_holds(&folder.run("mix.mir --batch -e 'save mix.mir/session'", 2).errors, "cannot write mix.mir/session");
    let full = fs::File::create("/dev/full").unwrap();
    assert_eq!(folder.command("mix.mir --batch -e list").stdout(full).output().unwrap().status.code(), Some(2));
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    for arguments in ["run mix.mir", "intervals mix.mir", "mix.mir --batch -e list -e list", "man"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Folder::new().command(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{arguments}");
    }
}

#[test]
fn a_killed_recording_replays_elsewhere_without_its_input() {
    let (folder, elsewhere) = (Folder::new(), Folder::new());
    let mut child = folder.command("mix.mir --record session").spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"step 4\nstep 5\n").unwrap();
    assert_holds(&BufReader::new(child.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap(), "event 9/");
    child.kill().unwrap();
    child.wait().unwrap();
    elsewhere.write("session", &folder.read("session"));
    drop(folder);
    fs::remove_file(elsewhere.0.path().join("mix.mir")).unwrap();
    assert_holds(&elsewhere.run("replay session", 0).out, "2 commands replayed");
    assert_holds(&elsewhere.run("session --batch -e step", 0).out, "event 10/");
}

#[test]
fn an_escape_sequence_in_a_name_reaches_no_output() {
    let folder = Folder::new();
    folder.write("odd.mir", &folder.read("mix.mir").replace("name:            mix", "name: \"mix\\e[2J\\x9b\""));
    for arguments in [
        "odd.mir --batch -e functions -e function",
        "odd.mir --batch --json -e functions",
        "intervals odd.mir",
        "report odd.mir",
    ] {
        let ran = folder.run(arguments, 0);
        assert!(ran.out.contains("[2J") && !ran.out.contains(['\u{1b}', '\u{9b}']), "{}", ran.out);
    }
}

#[test]
fn the_small_tools_answer() {
    let folder = Folder::new();
    assert_holds(&folder.run("", 0).out, "mix (x86_64)");
    assert_holds(&folder.run("target list", 0).out, "riscv64");
    assert_holds(&folder.run("completions bash", 0).out, "--batch");
    assert_holds(&folder.run("man", 0).out, ".TH regscope");
    assert_holds(&folder.run("report mix.mir", 0).out, "mix");
}

#[test]
fn the_command_reference_is_up_to_date() {
    let written = fs::read_to_string(Path::new(PROJECT).join("docs/commands.md")).unwrap();
    assert!(written == regscope::debugger::reference(), "run `cargo run -- reference > docs/commands.md`");
}

/// In a `console` block, each `$ regscope` line is run, and must print the lines below it, in order. `...` stands
/// for any text, and any lines may be left out.
#[test]
fn the_examples_in_the_manual_run() {
    let pages = fs::read_dir(Path::new(PROJECT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.chain(["README.md", "sessions/README.md"].map(|page| Path::new(PROJECT).join(page)));
    let mut count = 0;
    for page in pages.filter(|page| page.extension().is_some_and(|extension| extension == "md") && page.exists()) {
        let folder = Folder::new();
        for name in ["sessions", "tests"] {
            std::os::unix::fs::symlink(Path::new(PROJECT).join(name), folder.0.path().join(name)).unwrap();
        }
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", " ");
        let blocks = text.split("```console").skip(1).map(|block| block.split("```").next().unwrap());
        for example in
            blocks.flat_map(|block| block.split("\n$ ")).filter_map(|example| example.strip_prefix("regscope "))
        {
            let mut lines = example.lines();
            let ran = folder.feed(lines.next().unwrap(), "");
            let printed = format!("{}{}", ran.out, ran.errors);
            let mut rest = printed.as_str();
            for wanted in lines.flat_map(|line| line.split("...")).map(str::trim) {
                let found = rest.split_once(wanted);
                rest = found
                    .unwrap_or_else(|| panic!("{}: no `{wanted}` from regscope {example}\n{printed}", page.display()))
                    .1;
            }
            assert!(
                ran.status == 0 || example.contains("error:") || example.contains("wrong"),
                "regscope {example}\n{printed}"
            );
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn invalid_mir_is_printed_with_a_note_and_refused_by_passes() {
    let folder = Folder::new();
    let text = crate::common::file("x86_64-unknown-linux-gnu", "bb.0:\n  $eax = COPY %0:gr32\n  RET 0, $eax");
    let (printed, refused) = (folder.feed("run - --passes none", &text), folder.feed("run -", &text));
    assert_eq!((printed.status, refused.status), (0, 1));
    assert_holds(&printed.out, "RET 0, $eax");
    for errors in [printed.errors, refused.errors] {
        assert_holds(&errors, "%0 is read, but nothing defines it");
    }
}

#[test]
fn a_slip_replaces_no_file() {
    let folder = Folder::new();
    folder.write("other.mir", regscope::debugger::EXAMPLE.1);
    for (arguments, words) in [
        ("--record other.mir --batch", "other.mir exists"),
        ("mix.mir --batch -e 'save other.mir'", "other.mir exists"),
        ("mix.mir --batch -e 'screenshot other.mir'", "ends in .svg or .txt"),
        ("mix.mir --batch -e 'diff other.mir' -e 'write other.mir'", "other.mir is an input"),
    ] {
        assert_holds(&folder.run(arguments, 2).errors, words);
        assert_eq!(folder.read("other.mir"), regscope::debugger::EXAMPLE.1);
    }
}

#[test]
fn an_input_or_option_that_does_not_fit_is_named() {
    let folder = Folder::new();
    folder.write("a.c", "int f(void) { return 1; }\n");
    folder.run("mix.mir --batch --record session", 0);
    for (arguments, words) in [
        ("a.c --batch", "a.c is source code"),
        ("report session", "session is a session"),
        ("run session", "session is a session"),
        ("session --batch --cpu znver4", "keeps its own target"),
        ("mix.mir --batch -- -mcpu=znver4", "mix.mir is not IR"),
        ("capture --triple aarch64 -- clang -O2 a.c", "the compiler chooses the target"),
    ] {
        assert_holds(&folder.run(arguments, 2).errors, words);
    }
}

#[test]
fn what_checked_nothing_does_not_pass() {
    let folder = Folder::new();
    folder.write("other.mir", &folder.read("mix.mir").replace("name:            mix", "name: other"));
    assert_holds(&folder.run("check mix.mir other.mir", 2).errors, "no function could be checked");
    folder.write("broken.rhai", "fn event(event) { throw \"no\" }\n");
    assert_holds(&folder.run("mix.mir --batch -e 'attach broken.rhai' -e continue", 1).out, "detached");
}

#[test]
fn a_slot_of_the_final_code_can_be_asked_about_sooner() {
    let folder = Folder::new();
    let listing = folder.run("mix.mir --batch -e 'goto end' -e 'list all'", 0).out;
    let slot = listing.lines().find(|line| line.contains("MOV64mr")).unwrap().split_whitespace().next().unwrap();
    assert_holds(&folder.run(&format!("mix.mir --batch -e 'why {slot}'"), 0).out, "the final code has MOV64mr");
}

#[test]
fn pressure_counts_what_a_call_preserves() {
    let said = Folder::new().run("mix.mir --batch -e 'break greedy' -e continue -e pressure", 0).out;
    assert_holds(&said, "across the call at 544r: 7 of the 6 it preserves, 1 too many");
}
