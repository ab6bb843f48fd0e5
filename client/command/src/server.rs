//! Which server the command talks to.

use std::{
    io::{self, IsTerminal},
    sync::Once,
};

use wavesmith_client::{Access, Address, Client, Error, LocalServer};

use crate::{
    arguments::{Job, ServerArguments},
    output::print_error,
};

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
        let client = match self {
            Self::Named(address, access) => Client::connect_with(address, access).await?,
            Self::Local(server) => Client::local(server.clone()).await?,
        };
        Ok(client.on_busy(|_| say_busy()))
    }

    pub async fn client_for(&self, job: &Job) -> Result<Client, Error> {
        let client = self.connect_or_start().await?.with_retry(job.retry());
        Ok(if job.quiet { client.on_busy(|_| {}) } else { client })
    }
}

fn say_busy() {
    static SAID: Once = Once::new();
    if io::stderr().is_terminal() {
        // From the line's start, where a spinner may be.
        SAID.call_once(|| print_error("\rwavesmith: the server is busy; waiting for a turn\n"));
    }
}
