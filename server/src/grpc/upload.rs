//! Bounds the memory that messages hold, from their first five bytes until they are answered.
//!
//! The queue cannot: a message has been read whole by the time that it turns out to be a miss.

use std::{
    pin::Pin,
    sync::{Arc, Mutex, PoisonError},
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http_body::Frame;
use tonic::{Status, body::Body};

use super::{MAX_MESSAGE_BYTES, to_proto};
use crate::{
    compiler::Compiler,
    tenants::{Room, TenantId},
};

/// Smaller messages need no room, so a full server still serves hits and says how it is.
const FREE_BYTES: u64 = 16 << 10;
/// gRPC puts a flag and a big-endian length before a message.
const PREFIX_BYTES: usize = 5;

/// One call's claim on memory.
pub struct Upload {
    compiler: Arc<Compiler>,
    pub tenant: TenantId,
    held: Mutex<(u64, Option<Room>)>,
}

impl Upload {
    pub fn new(compiler: Arc<Compiler>, tenant: TenantId) -> Arc<Self> {
        Arc::new(Self { compiler, tenant, held: Mutex::new((FREE_BYTES, None)) })
    }

    /// A compressed message comes here twice, the second time with its full size.
    pub fn grow_to(&self, bytes: u64) -> Result<(), Status> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        if bytes > held.0 {
            held.1 = None;
            let room = self.compiler.tenants.receive(self.tenant, bytes);
            *held = (bytes, Some(room.map_err(to_proto::status)?));
        }
        Ok(())
    }
}

/// A request's body, which fails if there is no room for its one message, or if more follows.
pub struct Metered {
    body: Body,
    upload: Arc<Upload>,
    prefix: [u8; PREFIX_BYTES],
    received: usize,
}

impl Metered {
    pub fn new(body: Body, upload: Arc<Upload>) -> Self {
        Self { body, upload, prefix: [0; PREFIX_BYTES], received: 0 }
    }

    fn count(&mut self, data: &[u8]) -> Result<(), Status> {
        let gap = self.prefix.iter_mut().skip(self.received);
        gap.zip(data).for_each(|(to, from)| *to = *from);
        self.received += data.len();
        let [_, length @ ..] = self.prefix;
        let length = u32::from_be_bytes(length) as usize;
        // tonic refuses one that is too long, and gives the limit.
        if self.received < PREFIX_BYTES || length > MAX_MESSAGE_BYTES {
            return Ok(());
        }
        if self.received > PREFIX_BYTES + length {
            return Err(Status::invalid_argument("this call takes one message"));
        }
        self.upload.grow_to(length as u64)
    }
}

impl http_body::Body for Metered {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        if let Some(data) = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref()) {
            self.count(data)?;
        }
        Poll::Ready(frame)
    }
}
