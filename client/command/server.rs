//! Which server the command talks to.

use wavesmith_client::{Address, Client, Error, LocalServer};

pub enum Server {
    Named(Address),
    Local(LocalServer),
}

impl Server {
    /// An empty address counts as none, so that `WAVESMITH_SERVER=` turns the variable off.
    pub fn choose(address: Option<&str>) -> Result<Self, Error> {
        match address {
            None | Some("") => LocalServer::from_env().map(Self::Local),
            Some(address) => address.parse().map(Self::Named),
        }
    }

    pub async fn connect(&self) -> Result<Client, Error> {
        match self {
            Self::Named(address) => Client::connect(address).await,
            Self::Local(server) => server.connect().await,
        }
    }

    pub async fn connect_or_start(&self) -> Result<Client, Error> {
        match self {
            Self::Named(address) => Client::connect(address).await,
            Self::Local(server) => Client::local(server.clone()).await,
        }
    }
}
