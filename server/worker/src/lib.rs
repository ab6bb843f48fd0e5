//! What the server and its workers share: the job protocol and the sandbox.

pub mod sandbox;
