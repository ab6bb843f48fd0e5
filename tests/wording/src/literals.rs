//! The prose in a file of code.

use std::ops::Range;

use anyhow::{Context, Result};
use tree_sitter::{Node, Parser};

use crate::sources::Form;

/// They look for their first argument.
const READERS: &str = "contains starts_with ends_with strip_prefix strip_suffix find rfind matches \
    split split_once rsplit_once trim_start_matches trim_end_matches replace \
    startswith endswith removeprefix removesuffix partition compile search includes querySelector \
    querySelectorAll closest matchMedia";

/// Even a lone word is a message where it is an argument of one of these.
const WRITERS: &str = "count error warn info debug say ok_or context bail anyhow";

const COMPARISONS: [&str; 6] = ["==", "!=", "===", "!==", "in", "not in"];

/// Clap makes help of the comments on what derives these.
const CLAP: &str = "Parser Args Subcommand ValueEnum";

/// What they take is for whoever reads the code, or a part of a key.
const SILENT: &str = "allow expect unreachable derive_key key of";

type Places = Vec<Range<usize>>;

/// What it writes, and what it compares.
pub fn prose(source: &str, form: Form) -> Result<(Places, Places)> {
    let grammar = match form {
        Form::Python => tree_sitter_python::LANGUAGE,
        Form::JavaScript => tree_sitter_javascript::LANGUAGE,
        _ => tree_sitter_rust::LANGUAGE,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into())?;
    let tree = parser.parse(source, None).context("it cannot be parsed")?;
    let mut search = Search { source, form, written: Vec::new(), compared: Vec::new() };
    search.visit(tree.root_node(), false);
    search.written.sort_by_key(|place| place.start);
    Ok((search.written, search.compared))
}

struct Search<'s> {
    source: &'s str,
    form: Form,
    written: Places,
    compared: Places,
}

impl Search<'_> {
    fn visit(&mut self, node: Node, has_help: bool) {
        match node.kind() {
            "doc_comment" if has_help => {
                let start = node.start_byte();
                self.written.push(start..start + self.text(node).trim_end().len());
            }
            "string_literal" | "raw_string_literal" | "string" | "template_string" => {
                let parts = self.parts(node);
                match (self.is_prose(node, &parts), self.is_read(node)) {
                    (true, true) => self.compared.extend(parts),
                    (true, false) => self.written.extend(parts),
                    (false, _) => {}
                }
            }
            _ => {}
        }
        // Attributes and comments are the siblings of their item, and come before it.
        let children: Vec<_> = node.named_children(&mut node.walk()).collect();
        let goes_on = |it: &Node, _: &Node| matches!(it.kind(), "attribute_item" | "line_comment");
        for item in children.chunk_by(goes_on) {
            let attributes = item.iter().filter(|each| each.kind() == "attribute_item");
            let attributes: String = attributes.map(|&each| self.text(each)).collect();
            if !attributes.contains("cfg(test)") {
                let mut names = attributes.split(|it: char| !it.is_alphanumeric());
                let has_help = has_help || names.any(|name| is_listed(CLAP, name));
                item.iter().for_each(|&each| self.visit(each, has_help));
            }
        }
    }

    /// What is between the quotes, but for the code that Python and JavaScript allow there.
    fn parts(&self, literal: Node) -> Places {
        let mut parts = Places::new();
        for child in literal.named_children(&mut literal.walk()) {
            if matches!(child.kind(), "string_content" | "string_fragment" | "escape_sequence") {
                match parts.last_mut() {
                    Some(last) if last.end == child.start_byte() => last.end = child.end_byte(),
                    _ => parts.push(child.byte_range()),
                }
            }
        }
        parts
    }

    fn is_prose(&self, literal: Node, parts: &[Range<usize>]) -> bool {
        let text: String = parts.iter().map(|part| &self.source[part.clone()]).collect();
        let (call, is_first) = self.call(literal).unwrap_or_default();
        // Python's documentation, and the likes of `#[must_use = "..."]`.
        let is_silent = matches!(kind(literal.parent()), "expression_statement" | "attribute")
            || is_listed(SILENT, call);
        if is_silent || self.text(literal).starts_with('b') {
            return false;
        }
        let is_field = kind(literal.prev_sibling()) == "=";
        text.contains(' ')
            || match self.form {
                Form::Renderer | Form::Catalogue => true,
                Form::JavaScript if text.starts_with(char::is_uppercase) => true,
                // An element's content follows its tag.
                Form::JavaScript if call == "h" => !is_first,
                _ => !is_field && is_listed(WRITERS, call),
            }
    }

    /// A macro's arguments are only tokens, so this goes by the literal's neighbours.
    fn is_read(&self, literal: Node) -> bool {
        let [before, after, parent] =
            [literal.prev_sibling(), literal.next_sibling(), literal.parent()].map(kind);
        let is_pattern = matches!(
            parent,
            "match_pattern"
                | "or_pattern"
                | "tuple_pattern"
                | "tuple_struct_pattern"
                | "switch_case"
        );
        // Such a list holds what another program may say.
        let is_list_of_texts = parent == "array_expression";
        COMPARISONS.contains(&before)
            || COMPARISONS.contains(&after)
            || is_pattern
            || is_list_of_texts
            || self
                .call(literal)
                .is_some_and(|(name, is_first)| is_first && is_listed(READERS, name))
    }

    /// The function or macro that takes this literal, and whether as its first argument.
    fn call(&self, literal: Node) -> Option<(&str, bool)> {
        let arguments = literal.parent()?;
        if !matches!(arguments.kind(), "arguments" | "argument_list" | "token_tree") {
            return None;
        }
        let before = self.source[..arguments.start_byte()].trim_end_matches('!');
        let name = before.rsplit(|it: char| !it.is_alphanumeric() && it != '_').next()?;
        // What `format!` makes goes where a literal would.
        let outer = arguments.parent().filter(|_| name == "format").and_then(|it| it.parent());
        match outer.filter(|it| it.kind() == "reference_expression") {
            Some(reference) => self.call(reference),
            None => Some((name, arguments.named_child(0) == Some(literal))),
        }
    }

    fn text(&self, node: Node) -> &str {
        &self.source[node.byte_range()]
    }
}

fn kind(node: Option<Node>) -> &'static str {
    node.map_or("", |node| node.kind())
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|each| each == name)
}
