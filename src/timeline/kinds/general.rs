//! Events that any pass can have.

kinds! {
    /// The function as it was loaded.
    INPUT = "input", "input";
    /// A whole pass.
    PASS = "pass", "{subject}";
    /// Slot indexes and live intervals are computed.
    ANALYZE = "analyze", "compute live intervals";
    /// The enclosing event makes more changes after a nested one.
    UPDATE = "update", "update[ {subject}]";
    /// A virtual register is created.
    NEW = "new", "new {subject}[:{class}][({type})]";
    /// A virtual register is created from another.
    CLONE = "clone", "clone {subject} from {source}";
    /// A what-if takes effect.
    WHAT_IF = "what-if", "what if: {request}";
    /// Passes of a real compile that regscope does not model.
    OPAQUE = "opaque", "{subject}";
    /// A line of LLVM's log that stands for no other kind.
    NOTE = "note", "{subject}";
    /// A pass cannot go on.
    FAILURE = "failure", "failed: {message}";
}
