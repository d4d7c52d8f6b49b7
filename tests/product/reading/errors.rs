//! Bad input gets a place and a cause.

use regscope::mir::{LoadOptions, Module, ReadError};

use super::{PICK_DUMP, file};

fn error(text: &str) -> ReadError {
    let module = Module::parse("bad.mir", text.into(), &LoadOptions::default());
    module.and_then(|module| module.function(0)).err().expect("the text is refused")
}

#[test]
fn faults_in_the_code_are_pointed_at() {
    for (line, column, cause) in [
        ("%0:gr32 MOV32ri 1", 11, "expected `=`, found `MOV32ri`"),
        ("%0:gr32 = COPY %0:gr64", 21, "%0 already has the class `gr32`"),
        ("JMP_1 %bb.7", 9, "there is no block bb.7"),
        ("$eax = COPY kiled $ebx", 21, "expected `,` or a register flag before this register"),
        ("$eax = ADD32rr $eax $ebx", 23, "expected `,` or the end of the line, found `$ebx`"),
        ("$eax = MOV32rm %stack.3", 18, "there is no stack object `%stack.3`"),
        ("$eax = MOV32ri 99999999999999999999", 18, "`99999999999999999999` is not a 64-bit decimal number"),
        ("%4000000000:gr32 = IMPLICIT_DEF", 3, "numbers in names may be at most 1073741824"),
        ("CALL64pcrel32 @\"g", 18, "this string is not closed"),
        ("NOOP implicit $eax(tied-def 4)", 3, "operand 0 is tied to operand 4, which is no free def"),
        ("BUNDLE {", 10, "this bundle has no `}`"),
        ("bb.0:", 3, "bb.0 is defined twice"),
    ] {
        let error = error(&file("x86_64", "", &format!("bb.0:\n{line}")));
        assert_eq!((error.line, error.column, &*error.cause), (7, column, cause));
    }
}

#[test]
fn faults_in_the_header_are_pointed_at() {
    let nested = format!("stack: {}{}\n", "[".repeat(100), "]".repeat(100));
    for (header, column, cause) in [
        ("stack: [{ size: 4 }]\n", 9, "this entry has no `id`"),
        ("stack: [{ name: é, id: x }]\n", 24, "expected a number in range"),
        ("isSSA: maybe\n", 8, "expected `true` or `false`"),
        ("name: g\n", 1, "the key `name` is given twice; is a `---` line missing?"),
        (&nested, 40, "YAML may nest at most 32 deep"),
    ] {
        let error = error(&file("x86_64", header, "bb.0:"));
        assert_eq!((error.line, error.column, &*error.cause), (5, column, cause));
    }
}

#[test]
fn a_file_without_a_target_names_the_option() {
    assert_eq!(error("---\nname: f\n...\n").cause, "nothing in this file names a target; give one with `--triple`");
    assert!(error(PICK_DUMP).cause.contains("such as `--triple x86_64"));
}

#[test]
fn a_file_that_is_not_plain_mir_says_what_it_is() {
    assert_eq!(error(" \n").cause, "the file is empty");
    assert!(
        error("\x1b[1m---\x1b[0m\n").cause.ends_with("the line has terminal escape codes, as coloured output does")
    );
}

#[test]
fn the_message_shows_the_line_without_its_control_characters() {
    let shown = error(&file("x86_64", "", "bb.0:\nJMP_1 %bb.7 ; \x1b[2J")).to_string();
    assert_eq!(shown, "bad.mir:7:9: there is no block bb.7\n  |\n7 |   JMP_1 %bb.7 ; \u{fffd}[2J\n  |         ^^^^^");
}

#[test]
fn the_keys_of_a_function_line_up() {
    let error = error("# RUN: llc -mtriple=x86_64\n  name: f\nbody: |\n  bb.0:\n");
    assert_eq!((error.line, &*error.cause), (3, "this key is not indented as the first one is"));
}

#[test]
fn a_register_entry_that_only_starts_like_llcs_is_held_to_yaml() {
    let error = error(&file("x86_64", "registers:\n  - { id: 0, class: gr32, preferred-register: ''é }\n", "bb.0:"));
    assert!(error.cause.starts_with("`registers` is not valid YAML"), "{error}");
}
