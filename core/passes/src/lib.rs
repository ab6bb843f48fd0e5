//! The checks and analyses: a view in; facts, diagnostics and edits out.
