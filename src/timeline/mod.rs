//! Allocation state, the reversible changes to it, the events that own them, and the cursor over those.
//!
//! Passes write through the [`Recorder`]; everything else reads a finished [`Timeline`].

mod change;
mod cursor;
mod delegate;
mod editing;
mod event;
mod kinds;
mod plan;
mod recorder;
mod state;
mod value;

pub use change::Change;
pub use cursor::Timeline;
pub use delegate::{Context, Delegate, DelegateError, DelegateFactory, Delegates, Reaction};
pub use event::{Event, EventId};
pub use kinds::{Kind, KindInfo};
pub use plan::{Edit, Intervention, PhiReuse, Plan};
pub use recorder::{Failure, Recorder};
pub use state::{Allocation, Stage, State};
pub use value::{Fact, InstAt, IntoValue, Value};
