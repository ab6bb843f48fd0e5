//! The server's side of the service, with a `Compile` that answers in bytes that are already
//! encoded. A cache hit then costs one copy, and no message is built.

use prost::{
    DecodeError, Message,
    bytes::{Buf, BufMut, Bytes},
    encoding::{DecodeContext, WireType, skip_field},
};

include!(concat!(env!("OUT_DIR"), "/encoded/wavesmith.v1.rs"));

/// The encoding of a `CompileResponse`. It is only ever sent.
#[derive(Clone, Debug, Default)]
pub struct Encoded(pub Bytes);

impl Message for Encoded {
    fn encode_raw(&self, buffer: &mut impl BufMut) {
        buffer.put_slice(&self.0);
    }

    fn encoded_len(&self) -> usize {
        self.0.len()
    }

    fn merge_field(
        &mut self,
        tag: u32,
        kind: WireType,
        buffer: &mut impl Buf,
        context: DecodeContext,
    ) -> Result<(), DecodeError> {
        skip_field(kind, tag, buffer, context)
    }

    fn clear(&mut self) {
        self.0.clear();
    }
}
