//! Receives a call's one message, within the tenant's share of memory and within a time.
//!
//! The queue cannot bound this memory: a message has been read whole by the time that it turns out
//! to be a miss. Nor can tonic, which inflates a message in full before anybody learns its size.

use std::{
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use bytes::{Buf, Bytes, BytesMut};
use futures::stream;
use http::HeaderValue;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tokio::time::{Instant, timeout_at};
use tonic::{Status, body::Body};

use super::{MAX_MESSAGE_BYTES, to_proto};
use crate::{
    error::Error,
    tenants::{Room, TenantId, Tenants},
    threads::Threads,
};

/// Smaller messages need no room, so a full server still serves hits and says how it is.
const FREE_BYTES: usize = 16 << 10;
/// gRPC puts a flag for compression and a big-endian length before a message.
const PREFIX_BYTES: usize = 5;
/// tonic copies what it is given. In pieces, each is freed as soon as it has been.
const PIECE_BYTES: usize = 1 << 20;
/// A sender gets this long, and a second more for each of these steps that it has sent.
const GRACE: Duration = Duration::from_secs(30);
const SLOWEST_BYTES_A_SECOND: usize = 16 << 10;

/// A call's claim on memory, given up on drop.
pub struct Claim {
    tenants: Arc<Tenants>,
    tenant: TenantId,
    bytes: usize,
    room: Option<Room>,
}

/// Returns a body that holds the message uncompressed. `encoding` is the `grpc-encoding` header.
pub async fn receive(
    mut body: Body,
    encoding: Option<HeaderValue>,
    tenants: Arc<Tenants>,
    tenant: TenantId,
    threads: &Threads,
) -> Result<(Body, Claim), Status> {
    let mut claim = Claim { tenants, tenant, bytes: FREE_BYTES, room: None };
    let (mut prefix, mut message, started) = (Vec::new(), Pieces::default(), Instant::now());
    let mut stated = None;
    loop {
        let earned = Duration::from_secs((message.bytes / SLOWEST_BYTES_A_SECOND) as u64);
        let frame = timeout_at(started + GRACE + earned, body.frame()).await;
        let stalled = |_| to_proto::status(Error::Unavailable("the upload stalled".into()));
        let Some(frame) = frame.map_err(stalled)?.transpose()? else { break };
        let mut data = frame.into_data().unwrap_or_default();
        prefix.extend(data.split_to(data.len().min(PREFIX_BYTES - prefix.len())));
        if prefix.len() < PREFIX_BYTES {
            continue;
        }
        let length = *stated.insert((&prefix[1..]).get_u32() as usize);
        claim.grow_to(length)?;
        if message.bytes + data.len() > length {
            return Err(Status::invalid_argument("this call takes one message"));
        }
        message.push(&data);
    }
    if stated != Some(message.bytes) {
        return Err(Status::invalid_argument("the message is missing or cut short"));
    }
    if prefix[0] != 0 {
        // On the pool, since each decoder has a window of its own beside its output.
        let inflate =
            move |_: &_| Ok(inflate(message, encoding, &mut claim).map(|all| (all, claim)));
        (message, claim) = threads.run(inflate).await.map_err(to_proto::status)??;
    }
    let prefix = [&[0][..], &(message.bytes as u32).to_be_bytes()].concat();
    let pieces = std::iter::once(Bytes::from(prefix)).chain(message.into_pieces());
    let frames = pieces.map(|piece| Ok::<_, Status>(Frame::data(piece)));
    Ok((Body::new(StreamBody::new(stream::iter(frames))), claim))
}

fn inflate(
    message: Pieces,
    encoding: Option<HeaderValue>,
    claim: &mut Claim,
) -> Result<Pieces, Status> {
    let mut output = Inflated { pieces: Pieces::default(), claim, refusal: None };
    let feed = |decoder: &mut dyn Write| {
        message.into_pieces().try_for_each(|piece| decoder.write_all(&piece))?;
        decoder.flush()
    };
    let result = match encoding.as_ref().map(HeaderValue::as_bytes) {
        Some(b"zstd") => zstd::stream::write::Decoder::new(&mut output)
            .and_then(|mut decoder| feed(&mut decoder)),
        Some(b"gzip") => {
            let mut decoder = flate2::write::GzDecoder::new(&mut output);
            feed(&mut decoder).and_then(|()| decoder.try_finish())
        }
        _ => return Err(Status::unimplemented("a message may be compressed with zstd or gzip")),
    };
    match (output.refusal, result) {
        (Some(refusal), _) => Err(refusal),
        (None, Err(error)) => Err(Status::invalid_argument(format!("cannot decompress: {error}"))),
        (None, Ok(())) => Ok(output.pieces),
    }
}

impl Claim {
    fn grow_to(&mut self, bytes: usize) -> Result<(), Status> {
        if bytes > MAX_MESSAGE_BYTES {
            let message = format!("the message is over the limit of {MAX_MESSAGE_BYTES} bytes");
            return Err(Status::out_of_range(message));
        }
        if bytes > self.bytes {
            self.room = None;
            let room = self.tenants.receive(self.tenant, bytes as u64).map_err(to_proto::status)?;
            (self.bytes, self.room) = (bytes, Some(room));
        }
        Ok(())
    }
}

#[derive(Default)]
struct Pieces {
    full: Vec<Bytes>,
    last: BytesMut,
    bytes: usize,
}

impl Pieces {
    fn push(&mut self, data: &[u8]) {
        self.bytes += data.len();
        self.last.extend_from_slice(data);
        if self.last.len() >= PIECE_BYTES {
            self.full.push(std::mem::take(&mut self.last).freeze());
        }
    }

    fn into_pieces(self) -> impl Iterator<Item = Bytes> {
        self.full.into_iter().chain([self.last.freeze()])
    }
}

/// Takes a decoder's output for as long as there is room for it.
struct Inflated<'a> {
    pieces: Pieces,
    claim: &'a mut Claim,
    refusal: Option<Status>,
}

impl Write for Inflated<'_> {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        if let Err(refusal) = self.claim.grow_to(self.pieces.bytes + data.len()) {
            self.refusal = Some(refusal);
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.pieces.push(data);
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use clap::Parser;
    use futures::StreamExt;
    use tonic::Code;

    use super::*;
    use crate::Config;

    static THREADS: LazyLock<Threads> = LazyLock::new(|| Threads::new(1).unwrap());

    fn tenants() -> Arc<Tenants> {
        Arc::new(Tenants::new(&Config::parse_from(["wavesmithd", "--queue-bytes=1MiB"])))
    }

    fn framed(is_compressed: bool, payload: &[u8]) -> Vec<u8> {
        [&[is_compressed.into()][..], &(payload.len() as u32).to_be_bytes(), payload].concat()
    }

    /// In frames of three bytes, so that the prefix is split too.
    async fn send(
        tenants: &Arc<Tenants>,
        wire: &[u8],
        encoding: &'static str,
    ) -> Result<(Bytes, Claim), Code> {
        let frames: Vec<_> = wire
            .chunks(3)
            .map(|part| Ok::<_, Status>(Frame::data(Bytes::from(part.to_vec()))))
            .collect();
        let body = Body::new(StreamBody::new(stream::iter(frames)));
        let encoding = Some(HeaderValue::from_static(encoding));
        let received = receive(body, encoding, Arc::clone(tenants), TenantId(0), &THREADS).await;
        let (body, claim) = received.map_err(|status| status.code())?;
        Ok((body.collect().await.unwrap().to_bytes(), claim))
    }

    #[tokio::test]
    async fn inflates_as_far_as_there_is_room() {
        let (tenants, text) = (tenants(), b"0123456789".repeat(300_000));
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        gzip.write_all(&text).unwrap();
        let zstd = zstd::encode_all(&text[..], 1).unwrap();
        for (encoding, payload) in [("gzip", gzip.finish().unwrap()), ("zstd", zstd)] {
            let wire = framed(true, &payload);
            let (plain, _claim) = send(&tenants, &wire, encoding).await.unwrap();
            assert!(plain == framed(false, &text));
            assert_eq!(tenants.uploads.load().bytes, text.len() as u64);
            assert_eq!(send(&tenants, &wire, encoding).await.err(), Some(Code::ResourceExhausted));
        }
        assert_eq!(tenants.uploads.load().bytes, 0);
    }

    #[tokio::test]
    async fn takes_exactly_one_message() {
        let (tenants, wire) = (tenants(), framed(false, b"message"));
        assert_eq!(send(&tenants, &wire, "zstd").await.unwrap().0, wire);
        for wrong in [&wire[..0], &wire[..4], &wire[..8], &wire.repeat(2), &framed(true, b"junk")] {
            assert_eq!(send(&tenants, wrong, "zstd").await.err(), Some(Code::InvalidArgument));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_stalled_upload_gives_up_its_room() {
        let (tenants, prefix) = (tenants(), Bytes::from_static(&[0, 0, 1, 0, 0]));
        let frames = stream::iter([Ok::<_, Status>(Frame::data(prefix))]).chain(stream::pending());
        let body = Body::new(StreamBody::new(frames));
        let call = tokio::spawn(receive(body, None, Arc::clone(&tenants), TenantId(0), &THREADS));
        tokio::time::sleep(GRACE / 2).await;
        assert_eq!(tenants.uploads.load().bytes, 1 << 16);
        assert_eq!(call.await.unwrap().err().unwrap().code(), Code::Unavailable);
        assert_eq!(tenants.uploads.load().bytes, 0);
    }
}
