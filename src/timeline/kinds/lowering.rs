//! Events of PHI elimination, two-address lowering and the bundle passes.

kinds! {
    /// A block that nothing reaches is deleted.
    REMOVE_BLOCK = "remove-block", "remove unreachable {subject}";
    /// A PHI with one input gives way to that input, or to a copy of it.
    FORWARD_PHI = "forward-phi", "{subject} has the one input {input}[, copied because {reason}]";
    /// Kill and dead flags are brought up to date.
    MARK_LAST_USES = "mark-last-uses", "mark last uses and unread defs";
    /// A critical edge gets a block of its own, for the copies of PHI inputs.
    SPLIT_EDGE = "split-edge", "split the edge from {from} to {to}: {subject} {reason}";
    /// A critical edge would be better split, but cannot be.
    KEEP_EDGE = "keep-edge", "keep the edge from {from} to {to}: {obstacle}";
    /// A PHI is replaced by copies.
    LOWER_PHI = "lower-phi", "lower the PHI of {subject}[ through {temporary}][: {reason}]";
    /// A PHI could share the temporary of an identical one; the hook is asked.
    PHI_REUSE = "phi-reuse", "reuse {temporary}:{temporary_class} of {first_result}:{first_class} for {subject}:{class}? {allowed}[ ({refused_by})][; {warning}]";
    /// A predecessor gives a PHI's temporary its value.
    PHI_INPUT = "phi-input", "{subject} = {input} in {block}[, {reason}]";
    /// A PHI's result takes the value of its temporary, and the PHI goes.
    PHI_RESULT = "phi-result", "{subject} = {temporary} in {block}";
    /// An IMPLICIT_DEF that only PHIs read is deleted.
    DROP_UNDEFINED = "drop-undefined", "drop the IMPLICIT_DEF of {subject}";
    /// A REG_SEQUENCE or INSERT_SUBREG becomes copies into parts of its result.
    EXPAND = "expand", "expand {instruction} into copies to {subject}";
    /// Two sources are swapped, so that the tied one needs no copy or a better one.
    COMMUTE = "commute", "commute {instruction} to tie {subject} to {other} instead of {source}: {reason}";
    /// A tied instruction moves below the last reader of its source.
    SINK = "sink", "sink {instruction} of {subject} below {reader}, the last reader of {source}";
    /// The last reader of a tied source moves above the tied instruction.
    HOIST = "hoist", "hoist {reader}, the last reader of {source}, above {instruction} of {subject}";
    /// A tied instruction is replaced by one without a tie.
    THREE_ADDRESS = "three-address", "turn {instruction} of {subject} into {replacement}: {reason}";
    /// A load is taken out of a tied instruction, so that the loaded value can be tied instead.
    UNFOLD = "unfold", "unfold the load of {instruction} of {subject}";
    /// A tied source is copied to the def, which the instruction then reads.
    TIED_COPY = "tied-copy", "{subject} = {source} for the tie of {instruction}[: {source} {reason}]";
    /// A tie is satisfied by renaming, without a copy.
    TIE = "tie", "tie {subject} to {source} without a copy: {reason}";
    /// A bundle gets its header.
    FINALIZE_BUNDLE = "finalize-bundle", "finalize a bundle of {members} in {block}";
    /// A bundle loses its header, and its members stand alone.
    UNPACK_BUNDLE = "unpack-bundle", "unpack a bundle of {members} in {block}";
}
