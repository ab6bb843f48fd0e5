//! `wavesmith-reword` lists the messages of the repository in the working folder.
//! `wavesmith-reword COPY` writes their files, reworded, into a copy of it.

use std::{env, fs, path::Path};

use anyhow::Result;

fn main() -> Result<()> {
    let mut sources = wavesmith_wording::find(Path::new("."))?;
    sources.retain(|source| !source.messages.is_empty());
    let copy = env::args_os().nth(1);
    for source in &sources {
        match &copy {
            Some(copy) => fs::write(Path::new(copy).join(&source.path), source.reworded())?,
            None => source.messages.iter().for_each(|it| println!("{}: {}", source.path, it.text)),
        }
    }
    let count: usize = sources.iter().map(|source| source.messages.len()).sum();
    eprintln!("{count} messages in {} files", sources.len());
    Ok(())
}
