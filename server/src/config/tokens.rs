//! A tenant's tokens: those in its table, and those in the file that the table names.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use rustix::io::Errno;
use toml::{Table, Value};

/// Short enough for any generator of secrets, and too long to be guessed over a network.
const MIN_TOKEN_BYTES: usize = 16;

/// The server keeps only this of a token, so the time of a look-up tells nothing about one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TokenDigest(blake3::Hash);

impl TokenDigest {
    pub fn of(token: &[u8]) -> Self {
        Self(blake3::hash(token))
    }

    fn if_sound(token: &str) -> Option<Self> {
        let is_sound = token.len() >= MIN_TOKEN_BYTES
            && !token.starts_with('#')
            && token.bytes().all(|byte| byte.is_ascii_graphic());
        is_sound.then(|| Self::of(token.as_bytes()))
    }
}

/// `None` stands for a token that breaks the rules.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tokens {
    listed: Vec<Option<TokenDigest>>,
    file: Option<PathBuf>,
    filed: Vec<Option<TokenDigest>>,
}

/// By the tenant's name.
pub type AllTokens = BTreeMap<String, Tokens>;

impl Tokens {
    /// Takes its two keys out of a tenant's table, and reads the file.
    pub(super) fn load(table: &mut Table, folder: &Path) -> Result<Self> {
        let mut tokens = Self::named(table, folder)?;
        if let Some(path) = &tokens.file {
            let failure = || format!("cannot read the `token-file` {}", path.display());
            tokens.filed = read(path).with_context(failure)?;
        }
        Ok(tokens)
    }

    fn named(table: &mut Table, folder: &Path) -> Result<Self> {
        // serde's own messages would quote the values.
        let listed = table.remove("tokens").map(Value::try_into::<Vec<String>>).transpose();
        let listed = listed.ok().context("`tokens` must be a list of strings")?;
        let file = table.remove("token-file").map(Value::try_into::<PathBuf>).transpose();
        Ok(Self {
            listed: listed.iter().flatten().map(|token| TokenDigest::if_sound(token)).collect(),
            file: file.ok().context("`token-file` must be a path")?.map(|file| folder.join(file)),
            filed: Vec::new(),
        })
    }

    pub fn check(&self) -> Result<()> {
        let count = self.listed.len() + self.filed.len();
        ensure!(count > 0, "it has no token: set `tokens`, or `token-file` with one a line");
        ensure!(
            self.digests().count() == count,
            "a token is at least {MIN_TOKEN_BYTES} ASCII characters, with no space among them and \
             no # first"
        );
        Ok(())
    }

    pub fn digests(&self) -> impl Iterator<Item = TokenDigest> {
        self.listed.iter().chain(&self.filed).flatten().copied()
    }
}

fn read(path: &Path) -> io::Result<Vec<Option<TokenDigest>>> {
    let text = fs::read_to_string(path)?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let tokens = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    Ok(tokens.map(TokenDigest::if_sound).collect())
}

/// The tokens as the files give them now, and whether `config` is still a TOML file. While it is
/// not, its `known` tables stand. One fault must not keep another's revoked token alive, so this
/// takes whatever is sound.
pub fn read_again(config: &Path, known: &AllTokens) -> (AllTokens, bool) {
    let tables = tables(config);
    let is_read = tables.is_some() || is_pipe(config);
    let mut all = tables.unwrap_or_else(|| known.clone());
    for (name, tokens) in &mut all {
        let Some(path) = &tokens.file else { continue };
        let earlier = known.get(name).filter(|each| each.file == tokens.file);
        let is_passing = |error: &io::Error| {
            let lacks = [Errno::MFILE, Errno::NFILE, Errno::NOMEM].map(Some);
            lacks.contains(&Errno::from_io_error(error))
        };
        tokens.filed = match (!is_pipe(path)).then(|| read(path)) {
            Some(Ok(filed)) => filed,
            Some(Err(error)) if !is_passing(&error) => Vec::new(),
            _ => earlier.map(|each| each.filed.clone()).unwrap_or_default(),
        };
    }
    (all, is_read)
}

/// A pipe gives its text once.
fn is_pipe(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.file_type().is_fifo())
}

fn tables(config: &Path) -> Option<AllTokens> {
    let text = config.is_file().then(|| fs::read_to_string(config))?.ok()?;
    let mut file: Table = text.parse().ok()?;
    let Some(Value::Table(tenants)) = file.remove("tenants") else { return Some(AllTokens::new()) };
    let folder = config.parent()?;
    let tokens = |mut table: Value| Tokens::named(table.as_table_mut()?, folder).ok();
    Some(
        tenants
            .into_iter()
            .map(|(name, table)| (name, tokens(table).unwrap_or_default()))
            .collect(),
    )
}
