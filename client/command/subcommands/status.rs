use crate::{
    exit::{Failure, Outcome},
    output, render,
    server::Server,
};

pub async fn run(server: &Server) -> Result<Outcome, Failure> {
    let client = server.connect().await?;
    let status = client.status().await?;
    let log = match server {
        Server::Local(local) => Some(local.log_path()),
        Server::Named(..) => None,
    };
    output::print(&render::status(client.address(), log.as_deref(), &status))?;
    Ok(Outcome::Done)
}
