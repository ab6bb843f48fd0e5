//! What the server and its workers share: the job protocol and the sandbox.

pub mod channel;
pub mod descriptors;
pub mod protocol;
pub mod sandbox;
pub mod trial;
