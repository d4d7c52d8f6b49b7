//! A time-travel debugger for LLVM register allocation.
//!
//! A [`Session`] runs the same commands as the program, and each answers as text or JSON. A [`Delegate`] of your own
//! can [listen to the events](Session::attach), and refuse some of them.
//!
//! ```
//! let mut session = regscope::Session::example()?;
//! let answer = session.execute("why %13 $rax")?;
//! assert_eq!(answer.json()["sentences"][0]["reason"], "clobbered");
//! # Ok::<(), regscope::CommandError>(())
//! ```
//!
//! What is documented here is the whole interface. The rest is public only for the program, its tests and its
//! benchmarks, and may change in any release.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod analysis;
#[doc(hidden)]
pub mod check;
#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod debugger;
#[doc(hidden)]
pub mod llvm;
#[doc(hidden)]
pub mod mir;
#[doc(hidden)]
pub mod passes;
#[doc(hidden)]
pub mod rules;
#[doc(hidden)]
pub mod target;
#[doc(hidden)]
pub mod timeline;
#[doc(hidden)]
pub mod ui;

#[doc(inline)]
pub use debugger::{CommandError, EventView, Output, Session, input::OpenOptions};
#[doc(inline)]
pub use mir::LoadOptions;
#[doc(inline)]
pub use timeline::{Context, Delegate, DelegateFactory};

/// The code and its allocation at one event. Its one supported method is `show`, which spells a [`VirtReg`] or an
/// [`Inst`] as MIR does.
pub type State = timeline::State;

/// A virtual register.
pub type VirtReg = mir::VirtReg;

/// An instruction.
pub type Inst = mir::Inst;
