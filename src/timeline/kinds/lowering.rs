//! Events of PHI elimination, two-address lowering and the bundle passes.

kinds! {
    /// A PHI could share the temporary of an identical one; the hook is asked.
    PHI_REUSE = "phi-reuse", "reuse {temporary} for {subject}? {allowed}[ ({refused_by})]";
}
