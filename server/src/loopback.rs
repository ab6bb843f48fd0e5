//! Which user of this machine is at the other end of a connection on loopback.
//!
//! Anybody can reach such a port, and TCP carries no credentials. But the caller's socket is in the
//! same kernel, which tells its owner through `sock_diag(7)`.

use std::{
    io,
    net::{IpAddr, SocketAddr},
};

use rustix::{
    net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink},
    process::geteuid,
};

/// Stands for every caller whose socket is not found, as when a firewall's rule has redirected it.
const UNKNOWN: u32 = u32::MAX;

/// The caller's user ID, unless they are the server's own user or root, who can read its cache anyway.
/// It fails when the kernel cannot be asked, so that a lack of descriptors never joins two users.
pub fn guest(caller: SocketAddr, server: SocketAddr) -> io::Result<Option<u32>> {
    let user = owner(caller, server)?.unwrap_or(UNKNOWN);
    Ok((user != 0 && user != geteuid().as_raw()).then_some(user))
}

/// Whether the kernel tells of the socket that listens at `address`, and so would of a caller's.
pub fn probe(address: SocketAddr) -> io::Result<()> {
    owner(address, address)?.map(drop).ok_or_else(|| io::ErrorKind::Unsupported.into())
}

/// The owner of the TCP socket at `local` that is connected to `remote`, or that listens if they are one.
fn owner(local: SocketAddr, remote: SocketAddr) -> io::Result<Option<u32>> {
    const BY_FAMILY: u16 = 20;
    const IS_REQUEST: u16 = 1;
    const TCP: u8 = 6;
    const LENGTH: u32 = 72;
    /// In the reply, an `nlmsghdr` and an `inet_diag_msg`.
    const STATE_AT: usize = 17;
    const USER_AT: usize = 80;
    const LISTENING: u8 = 10;

    let family = if local.ip().to_canonical().is_ipv4() {
        AddressFamily::INET
    } else {
        AddressFamily::INET6
    };
    let (sequence_and_port, every_state, any_device, no_cookie) =
        ([0; 8], [0xff; 4], [0; 4], [0xff; 8]);
    // An `nlmsghdr` and an `inet_diag_req_v2`.
    let request = [
        &LENGTH.to_ne_bytes()[..],
        &BY_FAMILY.to_ne_bytes(),
        &IS_REQUEST.to_ne_bytes(),
        &sequence_and_port,
        &[family.as_raw() as u8, TCP, 0, 0],
        &every_state,
        &local.port().to_be_bytes(),
        &remote.port().to_be_bytes(),
        &padded(local.ip()),
        &padded(remote.ip()),
        &any_device,
        &no_cookie,
    ];
    let kernel = net::socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC | SocketFlags::NONBLOCK,
        Some(netlink::SOCK_DIAG),
    )?;
    net::send(&kernel, &request.concat(), SendFlags::empty())?;
    let mut reply = [0; USER_AT + 8];
    net::recv(&kernel, &mut reply, RecvFlags::empty())?;

    let word = |at: usize| u32::from_ne_bytes(std::array::from_fn(|byte| reply[at + byte]));
    let (user, inode) = (word(USER_AT), word(USER_AT + 4));
    // A socket that its process has closed has no inode, and passes for root's.
    let is_found = reply[4..6] == BY_FAMILY.to_ne_bytes() && inode != 0;
    // For want of a connection, the kernel gives whoever listens at that port.
    let is_another = reply[STATE_AT] == LISTENING && local != remote;
    Ok((is_found && !is_another).then_some(user))
}

fn padded(address: IpAddr) -> [u8; 16] {
    match address.to_canonical() {
        IpAddr::V4(short) => (u128::from(short.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(long) => long.octets(),
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_caller_is_known_only_while_their_socket_is_open() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let connection = TcpStream::connect(server).unwrap();
        let (_accepted, caller) = listener.accept().unwrap();
        probe(server).unwrap();
        assert_eq!(owner(caller, server).unwrap(), Some(geteuid().as_raw()));
        assert_eq!(guest(caller, server).unwrap(), None);
        drop(connection);
        assert_eq!(guest(caller, server).unwrap(), Some(UNKNOWN));
    }

    #[test]
    fn a_listener_does_not_pass_for_a_caller() {
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [caller, server] = listeners.each_ref().map(|it| it.local_addr().unwrap());
        assert_eq!(guest(caller, server).unwrap(), Some(UNKNOWN));
    }
}
