//! Events of live-range splitting.

kinds! {
    /// A range is split; each new register is a `product`.
    SPLIT = "split", "{method} split of {subject}[ into {product}]";
}
