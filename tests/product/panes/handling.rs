//! Keys and clicks, without a terminal.

use proptest::prelude::*;
use ratatui::crossterm::event::{Event, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use regscope::debugger::Session;
use regscope::timeline::Kind;
use regscope::ui::Headless;

use super::{assert_shows, example, place_of, press, run};
use crate::commands::seeded;
use crate::common;

fn point(screen: &mut Headless, kind: MouseEventKind, (column, row): (u16, u16)) {
    screen.send(&Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
}

fn click(screen: &mut Headless, text: &str) {
    point(screen, MouseEventKind::Down(MouseButton::Left), place_of(&screen.text(), text));
}

fn kind_at_cursor(screen: &Headless) -> Kind {
    screen.session.timeline()[screen.session.cursor()].kind
}

#[test]
fn the_tour_answers_a_why_in_four_keys() {
    let mut screen = example(80, 24);
    screen.panes.start_tour();
    for (stop, (key, name)) in [("s", "s"), ("6", "6"), ("\n", "Enter"), ("w", "w")].into_iter().enumerate() {
        run(&mut screen, &[]);
        assert_shows(&screen, &format!("Tour {}/5", stop + 1));
        assert_shows(&screen, &format!("ress {name} to"));
        press(&mut screen, key);
    }
    assert_eq!(kind_at_cursor(&screen), Kind::SPILL);
    assert_shows(&screen, "is spilled to %stack.");
}

#[test]
fn a_clicked_register_is_selected_in_every_pane() {
    let mut screen = example(200, 60);
    run(&mut screen, &["break evict", "continue"]);
    click(&mut screen, "%10:gr64");
    assert_shows(&screen, "Why · %10");
    assert_shows(&screen, "◀ has it");
    press(&mut screen, "w");
    assert_shows(&screen, "• %10");
}

#[test]
fn events_are_filtered_searched_and_gone_to() {
    let mut screen = example(120, 36);
    press(&mut screen, "&evict\n");
    let evictions = common::events(screen.session.timeline(), Kind::EVICT).len();
    assert_shows(&screen, &format!("{evictions} match `evict`"));
    press(&mut screen, "\n");
    assert_eq!(kind_at_cursor(&screen), Kind::EVICT);
    press(&mut screen, "\x1b/store\n\n");
    assert_eq!(kind_at_cursor(&screen), Kind::STORE);
    press(&mut screen, "/xor64rm\n");
    assert_shows(&screen, "finds the next match");
    press(&mut screen, "/no-such-thing\n");
    assert_shows(&screen, "`no-such-thing` is not in the events pane");
}

#[test]
fn brackets_follow_one_register_through_time() {
    let mut screen = example(120, 36);
    run(&mut screen, &["view select %13"]);
    let wanted = regscope::timeline::Value::Virt(screen.session.parse_virtual("%13").unwrap());
    for key in ["]", "]", "]", "]", "]", "["] {
        let before = screen.session.cursor();
        press(&mut screen, key);
        assert_eq!(screen.session.cursor() > before, key == "]");
        assert!(screen.session.timeline()[screen.session.cursor()].mentions(&wanted));
    }
}

#[test]
fn panes_zoom_and_hide() {
    let mut screen = example(200, 60);
    press(&mut screen, "4H");
    assert!(!screen.text().contains("4 Registers"));
    press(&mut screen, "4z");
    assert_shows(&screen, "4 Registers");
    assert!(!screen.text().contains("1 Code"));
    press(&mut screen, "\x1b");
    assert_shows(&screen, "1 Code");
}

#[test]
fn an_answer_gives_back_the_room_that_it_took() {
    let mut screen = example(80, 24);
    run(&mut screen, &["break greedy", "continue", "reserve $r15"]);
    press(&mut screen, "d");
    assert!(!screen.text().contains("1 Code"));
    press(&mut screen, "s");
    assert_shows(&screen, "┏ 1 Code");
}

#[test]
fn bundles_fold() {
    let body = "\n  bb.0:\n    BUNDLE implicit-def $eax {\n      $eax = MOV32ri 1\n      $eax = NOT32r internal $eax\n    }\n    RET 0, $eax";
    let mut screen =
        Headless::new(Session::from_mir("packet", &common::file("x86_64", body), Default::default()).unwrap(), 80, 24);
    assert_shows(&screen, "╰$eax = NOT32r internal $eax");
    press(&mut screen, "j\n");
    assert_shows(&screen, "▸{ MOV32ri; NOT32r }");
}

#[test]
fn the_registers_zoom_down_to_single_slots() {
    let mut screen = example(80, 24);
    press(&mut screen, "4+++++++");
    assert_shows(&screen, "each slot has its own column already");
    assert_shows(&screen, "zoom ×");
}

proptest! {
    #![proptest_config(seeded(24))]

    /// Keys that open the prompt for a command are left out, since it writes to the history.
    #[test]
    fn no_keys_clicks_or_sizes_break_the_screen(
        steps in prop::collection::vec(("[snfcbNC<>wydBjkhlgG12345678zHpexZo/&;,?+\\[\\]\n\t\x1b-]", 0..130u16, 0..50u16, 0..12u8), 60),
    ) {
        let mut screen = example(120, 45);
        run(&mut screen, &["break greedy", "continue", "reserve $r15", "attach trace", "step 40"]);
        for (key, column, row, choice) in steps {
            match choice {
                0 => screen.send(&Event::Resize(column + 1, row + 1)),
                1 | 2 => point(&mut screen, MouseEventKind::Down(MouseButton::Left), (column, row)),
                3 => point(&mut screen, MouseEventKind::ScrollDown, (column, row)),
                _ => press(&mut screen, &key),
            }
        }
        screen.send(&Event::Resize(120, 45));
        prop_assert!(screen.text().contains(" cost "));
    }
}
