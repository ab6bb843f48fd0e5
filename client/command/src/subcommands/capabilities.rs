use crate::{
    exit::{Failure, Outcome},
    output, render,
    server::Server,
};

pub async fn run(server: &Server) -> Result<Outcome, Failure> {
    let capabilities = server.connect_or_start().await?.capabilities().await?;
    output::print(&render::capabilities(&capabilities))?;
    Ok(Outcome::Done)
}
