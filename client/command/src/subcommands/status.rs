use crate::{
    exit::{Failure, Outcome},
    launcher::Counts,
    output, render,
    server::Server,
};

/// The launcher's counts matter most when there is no server, so they are printed even then.
pub async fn run(server: &Server) -> Result<Outcome, Failure> {
    let of_server = of_server(server).await;
    let of_launcher = Counts::load().map(|counts| counts.text());
    let parts = of_server.iter().cloned().chain(of_launcher);
    output::print(&Vec::from_iter(parts).join("\n"))?;
    of_server.map(|_| Outcome::Done)
}

async fn of_server(server: &Server) -> Result<String, Failure> {
    let client = server.connect().await?;
    let status = client.status().await?;
    let log = match server {
        Server::Local(local) => Some(local.log_path()),
        Server::Named(..) => None,
    };
    Ok(render::status(client.address(), log.as_deref(), &status))
}
