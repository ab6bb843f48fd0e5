use crate::{
    exit::{Failure, Outcome},
    output,
    server::Server,
};

/// Other clients read the output, so it is the address and nothing else.
pub async fn run(server: &Server) -> Result<Outcome, Failure> {
    let client = server.connect_or_start().await?;
    output::print(&format!("{}\n", client.address()))?;
    Ok(Outcome::Done)
}
