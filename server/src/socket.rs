//! A client's socket. It tells each of its calls who made it, and closes without losing a reply.

use std::{
    io::{self, IoSlice},
    net::SocketAddr,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    time::{Sleep, sleep},
};
use tonic::transport::server::Connected;

/// How long a client gets to read what is left in the sockets' buffers, and to close its end.
const PARTING_TIME: Duration = Duration::from_secs(30);

/// The other end of a TCP connection.
#[derive(Clone, Copy)]
pub struct Peer {
    pub address: SocketAddr,
    /// As [`crate::loopback::guest`] gives it, where the server keeps guests apart.
    pub guest: Option<u32>,
}

pub struct Socket<S, P> {
    stream: S,
    peer: P,
    /// Set once our end is shut.
    parting: Option<Pin<Box<Sleep>>>,
}

impl<S, P> Socket<S, P> {
    pub fn new(stream: S, peer: P) -> Self {
        Self { stream, peer, parting: None }
    }
}

impl<S, P: Clone + Send + Sync + 'static> Connected for Socket<S, P> {
    type ConnectInfo = P;

    fn connect_info(&self) -> P {
        self.peer.clone()
    }
}

impl<S: AsyncRead + Unpin, P: Unpin> AsyncRead for Socket<S, P> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin, P: Unpin> AsyncWrite for Socket<S, P> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    /// A client makes room for more as it reads. To a closed socket that is an error, which resets
    /// the connection and loses the end of the reply. So this reads on until the client closes too.
    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self { stream, parting, .. } = &mut *self;
        if parting.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(context))?;
        }
        let parting = parting.get_or_insert_with(|| Box::pin(sleep(PARTING_TIME)));
        let mut bytes = [0; 4096];
        while parting.as_mut().poll(context).is_pending() {
            let mut ignored = ReadBuf::new(&mut bytes);
            ready!(Pin::new(&mut *stream).poll_read(context, &mut ignored))?;
            if ignored.filled().is_empty() {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::UnixStream,
        time::Instant,
    };

    use super::*;

    async fn reply_and_close(stream: UnixStream) {
        let mut socket = Socket::new(stream, ());
        socket.write_all(b"reply").await.unwrap();
        socket.shutdown().await.unwrap();
    }

    #[tokio::test]
    async fn a_client_may_write_until_it_has_read_the_reply() {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        let (server, start) = (tokio::spawn(reply_and_close(ours)), Instant::now());
        let mut reply = Vec::new();
        theirs.read_to_end(&mut reply).await.unwrap();
        theirs.write_all(&[0; 1 << 20]).await.unwrap();
        drop(theirs);
        server.await.unwrap();
        assert_eq!(reply, b"reply");
        assert!(start.elapsed() < PARTING_TIME);
    }

    #[tokio::test(start_paused = true)]
    async fn a_client_that_never_closes_is_left() {
        let ((ours, _theirs), start) = (UnixStream::pair().unwrap(), Instant::now());
        reply_and_close(ours).await;
        assert!(start.elapsed() >= PARTING_TIME);
    }
}
