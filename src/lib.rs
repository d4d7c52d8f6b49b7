//! A time-travel debugger for LLVM register allocation.
//!
//! [`debugger::Session`] runs the command language. Below it, [`mir::Module`] reads MIR, [`passes::run`] records a
//! [`timeline::Timeline`] that a cursor moves over, [`timeline::Delegate`] listens to it, and [`check::values`] proves
//! the result.
//!
//! ```
//! use regscope::debugger::Session;
//!
//! let mut session = Session::example()?;
//! let answer = session.execute("why %13 $rax")?;
//! assert_eq!(answer.json()["sentences"][0]["reason"], "clobbered");
//! # Ok::<(), regscope::debugger::CommandError>(())
//! ```

pub mod analysis;
pub mod check;
pub mod debugger;
pub mod mir;
pub mod passes;
pub mod target;
pub mod timeline;

// These are public for the program, its tests and its benchmarks only.
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod llvm;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod ui;
