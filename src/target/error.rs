//! Why a target could not be found, read or imported.

#[derive(Debug, Clone, thiserror::Error)]
pub enum TargetError {
    #[error("no description of the target `{0}`; make one with `regscope target import`")]
    UnknownTriple(String),
    #[error("the target description is damaged: {0}")]
    Damaged(String),
}
