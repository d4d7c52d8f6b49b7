//! Running the user's LLVM tools, and reading their dumps and logs.
