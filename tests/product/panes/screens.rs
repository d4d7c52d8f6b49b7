//! Whole screens, as snapshots and as screenshots.

use std::fs;
use std::path::Path;
use std::process::Command;

use insta::assert_snapshot;
use regscope::debugger::{FrontEnd, Screenshot, Session};
use regscope::ui::Headless;
use tempfile::TempDir;

use super::{assert_shows, example, press, run};
use crate::common;

fn at_both_sizes(name: &str, session: impl Fn() -> Session, commands: &[&str], keys: &str) {
    for (columns, rows) in [(80, 24), (200, 60)] {
        let mut screen = Headless::new(session(), columns, rows);
        run(&mut screen, commands);
        press(&mut screen, keys);
        assert_snapshot!(format!("{name}-{columns}x{rows}"), screen.text());
    }
}

fn mix() -> Session {
    Session::example().unwrap()
}

fn case(name: &str) -> Session {
    Session::open(&common::case_path(name), Default::default()).unwrap()
}

#[test]
fn an_explained_eviction() {
    at_both_sizes("eviction", mix, &["attach trace", "break evict", "continue"], "w");
}

#[test]
fn a_candidate_over_the_registers() {
    at_both_sizes("registers", mix, &["break evict", "continue"], "4+");
}

#[test]
fn a_store_and_its_family() {
    at_both_sizes("store", mix, &["break store", "continue"], "e");
}

#[test]
fn a_spill_in_a_bundle() {
    at_both_sizes("bundle", || case("spill-in-bundle"), &["break reload", "continue"], "");
}

#[test]
fn the_help() {
    at_both_sizes("help", mix, &[], "?");
}

#[test]
fn a_range_opens_into_its_lanes() {
    let body = "
  bb.0:
    undef %0.sub0:vreg_64 = V_MOV_B32_e32 1, implicit $exec
    %0.sub1:vreg_64 = V_MOV_B32_e32 2, implicit $exec
    S_NOP 0, implicit %0.sub0
    S_NOP 0, implicit %0.sub1
    S_ENDPGM 0";
    let session = || Session::from_mir("lanes", &common::file("amdgcn-amd-amdhsa", body), Default::default()).unwrap();
    at_both_sizes("lanes", session, &["break assign", "continue"], "e");
}

#[test]
fn the_readme_picture_is_what_its_script_makes() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), TempDir::new().unwrap());
    fs::create_dir(folder.path().join("docs")).unwrap();
    let mut regscope = Command::new(env!("CARGO_BIN_EXE_regscope"));
    regscope.current_dir(&folder).arg(root.join("sessions/mix.mir")).args(["--batch", "-x"]);
    assert!(regscope.arg(root.join("sessions/screenshot.commands")).output().unwrap().status.success());
    let picture = |root: &Path| fs::read_to_string(root.join("docs/screen.svg")).unwrap();
    assert!(picture(folder.path()) == picture(root), "docs/screen.svg is stale; run sessions/record.sh");
}

#[test]
fn text_from_a_file_is_neither_an_escape_sequence_nor_markup() {
    let body = "\n  bb.0:\n    $rax = MOV64ri &\"<b>&\x1b[2J\u{202e}\"\n    RET 0, $rax";
    let session = Session::from_mir("odd", &common::file("x86_64", body), Default::default()).unwrap();
    let mut screen = Headless::new(session, 120, 30);
    assert_shows(&screen, "<b>&\u{fffd}[2J\u{fffd}");
    let svg = screen.panes.screenshot(&mut screen.session, Screenshot { is_svg: true, size: None }).unwrap();
    assert!(svg.contains("&lt;b&gt;&amp;") && !svg.contains("<b>") && !svg.contains(['\x1b', '\u{202e}']));
}

#[test]
fn long_instructions_shed_their_noise_until_asked() {
    let mut screen = example(80, 24);
    press(&mut screen, "/@next\n");
    assert!(!screen.text().lines().take(13).any(|line| line.contains("csr_64")));
    press(&mut screen, "x");
    assert!(screen.text().lines().take(13).any(|line| line.contains("csr_64")));
}

#[test]
fn an_events_changes_are_marked_without_colour() {
    let mut screen = example(200, 60);
    run(&mut screen, &["break store", "continue"]);
    assert_shows(&screen, "+ MOV64mr %stack.");
    run(&mut screen, &["delete", "break rewrite", "continue"]);
    assert_shows(&screen, "- %");
}
