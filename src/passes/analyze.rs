//! Starts keeping liveness.
