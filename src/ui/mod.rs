//! The REPL and the panes.
