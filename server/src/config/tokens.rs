//! A tenant's tokens: those in its table, and those in the file that the table names.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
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

/// The tokens as the files give them now. One fault must not keep a revoked token alive, so this
/// takes whatever is sound. Only while `config` is no TOML file do its `known` tables stand.
pub fn read_again(config: &Path, known: &AllTokens) -> AllTokens {
    let mut all = tables(config).unwrap_or_else(|| known.clone());
    for (name, tokens) in &mut all {
        let Some(path) = &tokens.file else { continue };
        let earlier = || known.get(name).map(|each| each.filed.clone()).unwrap_or_default();
        // A pipe gives its text once.
        let is_pipe = fs::metadata(path).is_ok_and(|file| !file.is_file() && !file.is_dir());
        use io::ErrorKind::{InvalidData, IsADirectory, NotFound, PermissionDenied};
        tokens.filed = match (!is_pipe).then(|| read(path).map_err(|error| error.kind())) {
            Some(Ok(filed)) => filed,
            Some(Err(NotFound | PermissionDenied | InvalidData | IsADirectory)) => Vec::new(),
            // Running out of descriptors, say, tells nothing of the file.
            Some(Err(_)) | None => earlier(),
        };
    }
    all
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
