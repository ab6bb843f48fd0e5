use std::time::Duration;

use wavesmith_client::Error;

use crate::{
    exit::{Failure, Outcome},
    output,
    server::Server,
};

pub async fn run(server: &Server) -> Result<Outcome, Failure> {
    let result = match server {
        Server::Local(local) => local.stop().await,
        Server::Named(..) => stop_named(server).await,
    };
    match result {
        Ok(()) => output::print("stopped the server\n")?,
        Err(Error::NoServer { .. }) => output::print("no server is running\n")?,
        Err(error) => return Err(error.into()),
    }
    Ok(Outcome::Done)
}

/// The process may be on another machine, so all there is to wait for is that it stops listening.
async fn stop_named(server: &Server) -> Result<(), Error> {
    server.connect().await?.shutdown().await?;
    while server.connect().await.is_ok() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
