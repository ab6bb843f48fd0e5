//! Tokens, and a cursor over them.

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Token<'a> {
    /// A keyword, a number or a mark of punctuation.
    Word(&'a str),
    /// Without its quotes, and still escaped.
    Text(&'a str),
    Label(&'a str),
    Local(&'a str),
    Global(&'a str),
    Metadata(&'a str),
    Group(&'a str),
    End,
}

pub struct Parser<'a> {
    /// Each with its line.
    tokens: Vec<(Token<'a>, usize)>,
    pub at: usize,
    /// Where the value of each named type, attribute group and metadata node begins.
    definitions: FxHashMap<Token<'a>, usize>,
    /// The slots and blocks of the function that is being read, in the order of their mention.
    pub slots: FxHashMap<String, usize>,
    pub blocks: FxHashMap<String, usize>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = Vec::new();
        for (index, mut rest) in text.lines().enumerate() {
            tokens.extend(std::iter::from_fn(|| token(&mut rest)).map(|it| (it, index + 1)));
        }
        let definition = |(at, window): (usize, &[(Token<'a>, usize)])| match (
            window[0].0,
            window[1].0,
            window[2].0,
        ) {
            (name @ Token::Local(_), Token::Word("="), Token::Word("type")) => Some((name, at + 3)),
            (name @ (Token::Group(_) | Token::Metadata(_)), Token::Word("="), _) => {
                Some((name, at + 2))
            }
            _ => None,
        };
        let definitions = tokens.windows(3).enumerate().filter_map(definition).collect();
        let (slots, blocks) = Default::default();
        Self { tokens, at: 0, definitions, slots, blocks }
    }

    pub fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens.get(self.at + distance).map_or(Token::End, |(token, _)| *token)
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.at += 1;
        token
    }

    /// The line of the token that was taken last.
    pub fn line(&self) -> usize {
        self.tokens[..self.at.min(self.tokens.len())].last().map_or(0, |(_, line)| *line)
    }

    pub fn is_at_line_end(&self) -> bool {
        self.tokens.get(self.at).is_none_or(|(_, line)| *line != self.line())
    }

    pub fn skip_line(&mut self) {
        while !self.is_at_line_end() {
            self.at += 1;
        }
    }

    pub fn eat(&mut self, word: &str) -> bool {
        let is_there = self.peek() == Token::Word(word);
        self.at += usize::from(is_there);
        is_there
    }

    pub fn expect(&mut self, word: &str) -> Result<()> {
        ensure!(self.eat(word), "expected `{word}`, not {:?}", self.peek());
        Ok(())
    }

    pub fn word(&mut self) -> Result<&'a str> {
        match self.take() {
            Token::Word(word) | Token::Text(word) => Ok(word),
            other => bail!("expected a word, not {other:?}"),
        }
    }

    pub fn number(&mut self) -> Result<usize> {
        Ok(self.word()?.parse()?)
    }

    /// Items between commas, up to and with the closing mark.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            self.eat(",");
        }
        Ok(items)
    }

    /// The words between the bracket that comes next and its partner.
    pub fn bracketed(&mut self) -> Result<Vec<String>> {
        let (mut words, mut depth) = (Vec::new(), 0);
        loop {
            match self.take() {
                Token::Word("(" | "{" | "[") => depth += 1,
                Token::Word(")" | "}" | "]") if depth == 1 => return Ok(words),
                Token::Word(")" | "}" | "]") => depth -= 1,
                Token::Word(word) => words.push(word.to_owned()),
                Token::End => bail!("a bracket is never closed"),
                _ => {}
            }
        }
    }

    /// Reads what a name stands for, and comes back.
    pub fn follow<T>(
        &mut self,
        name: Token<'a>,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let there = *self.definitions.get(&name).with_context(|| format!("no {name:?}"))?;
        let here = std::mem::replace(&mut self.at, there);
        let found = read(self)?;
        self.at = here;
        Ok(found)
    }
}

pub fn number_of(numbers: &mut FxHashMap<String, usize>, name: &str) -> usize {
    let next = numbers.len();
    *numbers.entry(name.into()).or_insert(next)
}

fn token<'a>(rest: &mut &'a str) -> Option<Token<'a>> {
    *rest = rest.trim_start();
    let first = rest.chars().next().filter(|&first| first != ';')?;
    let has_sigil = "%@!#".contains(first);
    let body = &rest[usize::from(has_sigil)..];
    let is_part = |it: char| it.is_ascii_alphanumeric() || "_.$-+".contains(it);
    let (name, after) = match (body.strip_prefix('"'), body.find(|it| !is_part(it))) {
        (Some(quoted), _) => quoted.split_once('"')?,
        (None, Some(0)) if !has_sigil => body.split_at(first.len_utf8()),
        (None, end) => body.split_at(end.unwrap_or(body.len())),
    };
    *rest = after.strip_prefix(':').unwrap_or(after);
    Some(match first {
        '%' => Token::Local(name),
        '@' => Token::Global(name),
        '!' => Token::Metadata(name),
        '#' => Token::Group(name),
        _ if after.starts_with(':') => Token::Label(name),
        '"' => Token::Text(name),
        _ => Token::Word(name),
    })
}
