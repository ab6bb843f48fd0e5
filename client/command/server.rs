//! Which server the command talks to.

use wavesmith_client::{Access, Address, Client, Error, LocalServer};

use crate::arguments::ServerArguments;

pub enum Server {
    Named(Address, Access),
    /// It gets no credentials.
    Local(LocalServer),
}

impl Server {
    /// An empty address counts as none, so that `WAVESMITH_SERVER=` turns the variable off.
    pub fn choose(arguments: &ServerArguments) -> Result<Self, Error> {
        match arguments.server.as_deref() {
            None | Some("") => LocalServer::from_env().map(Self::Local),
            Some(address) => Ok(Self::Named(address.parse()?, arguments.access())),
        }
    }

    pub async fn connect(&self) -> Result<Client, Error> {
        match self {
            Self::Named(address, access) => Client::connect_with(address, access).await,
            Self::Local(server) => server.connect().await,
        }
    }

    pub async fn connect_or_start(&self) -> Result<Client, Error> {
        match self {
            Self::Named(address, access) => Client::connect_with(address, access).await,
            Self::Local(server) => Client::local(server.clone()).await,
        }
    }
}
