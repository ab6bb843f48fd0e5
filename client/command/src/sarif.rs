//! Diagnostics as SARIF 2.1.0, within what GitHub's code scanning takes.

mod line_hashes;

use std::{
    cell::RefCell,
    cmp::Reverse,
    collections::HashMap,
    env,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};
use wavesmith_client::proto::{Diagnostic, Kernel, Location, Report};

use self::line_hashes::LineHashes;
use crate::{
    manual,
    render::{self, Prose, escape},
    sources::Sources,
};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// Code scanning refuses a run with more.
const MAX_RESULTS: usize = 25_000;

const ENCODED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// One run, with the errors, warnings and findings of each module's report.
pub fn log<'a>(
    reports: impl IntoIterator<Item = (&'a str, &'a Report)>,
    roots: &[PathBuf],
    flags: &[String],
) -> String {
    let mut run = Run { folder: env::current_dir().unwrap_or_default(), ..Run::default() };
    let mut results = Vec::new();
    for (module, report) in reports {
        let sources = RefCell::new(Sources::new(Path::new(module), roots));
        let origin = Origin {
            module,
            sources,
            prose: Prose::new(module, render::Names::of(report)).with_flags(flags),
            kernels: &report.kernels,
        };
        let own = report.diagnostics.iter().map(|each| (&report.target, each));
        let of_targets = report.targets.iter().flat_map(|verdict| {
            let others =
                verdict.diagnostics.iter().filter(|each| !report.diagnostics.contains(each));
            others.map(|each| (&verdict.target, each))
        });
        for (target, each) in own.chain(of_targets) {
            if each.severity != "remark" || render::is_finding(each) {
                let rank = (each.severity != "error", each.severity != "warning");
                results.push(((rank, Reverse(each.weight)), run.result(&origin, target, each)));
            }
        }
    }
    results.sort_by_key(|(rank, _)| *rank);
    let results: Vec<_> = results.into_iter().take(MAX_RESULTS).map(|(_, result)| result).collect();
    let was_done = !run.rules.iter().any(|rule| rule["id"] == "not-done");
    let driver = json!({ "name": "Wavesmith", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": run.rules });
    let log = json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "invocations": [{ "executionSuccessful": was_done }],
            "results": results,
        }],
    });
    format!("{log:#}\n")
}

#[derive(Default)]
struct Run {
    /// Paths below it are written as relative ones.
    folder: PathBuf,
    rules: Vec<Value>,
    /// How many results have had each identity.
    seen: HashMap<String, u32>,
    /// By the canonical path of each file.
    line_hashes: HashMap<PathBuf, LineHashes>,
}

struct Origin<'a> {
    module: &'a str,
    sources: RefCell<Sources>,
    prose: Prose,
    kernels: &'a [Kernel],
}

impl Run {
    fn result(&mut self, origin: &Origin<'_>, target: &str, diagnostic: &Diagnostic) -> Value {
        let Diagnostic { code, function, causes, weight, .. } = diagnostic;
        let physical = self.physical(origin, &place_of(origin, diagnostic));
        let fingerprint = self.fingerprint(target, diagnostic, &physical);
        let mut location = json!({ "physicalLocation": physical });
        if !function.is_empty() {
            location["logicalLocations"] = json!([{
                "name": render::bare_name(function),
                "fullyQualifiedName": render::names::demangled(function),
                "decoratedName": function,
                "kind": "function",
            }]);
        }
        let mut result = json!({
            "ruleId": code,
            "ruleIndex": self.rule_index(diagnostic),
            "level": level(diagnostic),
            "message": message(&full_text(&origin.prose, target, diagnostic)),
            "locations": [location],
            "partialFingerprints": { "wavesmithFinding/v2": fingerprint },
            "properties": { "module": origin.module, "target": target, "weight": weight },
        });
        if let Some(hash) = self.line_hash(origin, &place_of(origin, diagnostic)) {
            result["partialFingerprints"]["primaryLocationLineHash"] = hash.into();
        }
        if !causes.is_empty() {
            // A flow runs from the cause to the effect. A step without a place has the result's.
            let step = |(at, cause): (usize, &String)| {
                let own =
                    diagnostic.typed_causes.get(at).and_then(|it| Prose::places_in(it).next());
                let place = own.map_or_else(|| physical.clone(), |own| self.physical(origin, own));
                json!({ "location": { "physicalLocation": place, "message": message(cause) } })
            };
            let causes = origin.prose.causes(diagnostic);
            let steps: Vec<_> = causes.iter().enumerate().rev().map(step).collect();
            result["codeFlows"] = json!([{ "threadFlows": [{ "locations": steps }] }]);
        }
        let related = self.related_locations(origin, diagnostic);
        if !related.is_empty() {
            result["relatedLocations"] = related.into();
        }
        result
    }

    /// The calls that lead to the code, outermost first, and then the other places that the notes name.
    fn related_locations(&self, origin: &Origin<'_>, diagnostic: &Diagnostic) -> Vec<Value> {
        let own = diagnostic.location.as_ref();
        let call = |frame: &Location| match &frame.function {
            Some(name) => format!("on the way, in `{}`", escape::name(name)),
            None => "on the way".to_owned(),
        };
        let mut related: Vec<_> =
            diagnostic.stack.iter().map(|frame| (frame, call(frame))).collect();
        for note in origin.prose.notes(diagnostic) {
            for place in note.phrase.into_iter().flat_map(Prose::places_in) {
                if related.iter().all(|(known, _)| *known != place) {
                    related.push((place, "named in a note".to_owned()));
                }
            }
        }
        let others = related.iter().filter(|(place, _)| Some(*place) != own).zip(1..);
        let describe = |((place, text), id): (&(&Location, String), u32)| json!({ "id": id, "physicalLocation": self.physical(origin, place), "message": message(text) });
        others.map(describe).collect()
    }

    fn rule_index(&mut self, diagnostic: &Diagnostic) -> usize {
        let code = diagnostic.code.as_str();
        if let Some(index) = self.rules.iter().position(|rule| rule["id"] == code) {
            return index;
        }
        // A newer server may know more codes than this command.
        let entry = manual::entry(code);
        let summary = entry.map_or(code, |entry| entry.summary());
        let text = entry.map_or_else(|| code.to_owned(), manual::Entry::standalone);
        let description =
            text.split("\n\n").take(2).collect::<Vec<_>>().join(" ").replace('\n', " ");
        let is_finding = render::is_finding(diagnostic);
        self.rules.push(json!({
            "id": code,
            "shortDescription": { "text": summary },
            "fullDescription": { "text": description },
            "help": { "text": text, "markdown": text },
            "defaultConfiguration": { "level": level(diagnostic) },
            "properties": { "tags": [if is_finding { "performance" } else { "correctness" }] },
        }));
        self.rules.len() - 1
    }

    fn physical(&self, origin: &Origin<'_>, location: &Location) -> Value {
        let path = match location.file.as_str() {
            "" => PathBuf::from(origin.module),
            _ => origin
                .sources
                .borrow_mut()
                .path(location)
                .map_or_else(|| render::path_of(location), Path::to_owned),
        };
        let mut region = json!({ "startLine": location.line.max(1) });
        if location.line > 0 && location.column > 0 {
            region["startColumn"] = location.column.into();
        }
        json!({ "artifactLocation": { "uri": self.uri(&path) }, "region": region })
    }

    fn uri(&self, path: &Path) -> String {
        let parts = path.strip_prefix(&self.folder).unwrap_or(path).components();
        let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
        let scheme = if path.is_absolute() { "file://" } else { "" };
        format!("{scheme}{}", percent_encode(path.as_os_str().as_bytes(), ENCODED))
    }

    /// `None` unless the file is at hand, and as it was compiled.
    fn line_hash(&mut self, origin: &Origin<'_>, location: &Location) -> Option<String> {
        let mut sources = origin.sources.borrow_mut();
        let (path, text) = sources.text(location)?;
        let hashes = self.line_hashes.entry(path.to_owned());
        hashes.or_insert_with(|| LineHashes::of(text)).get(location.line.max(1))
    }

    /// It leaves out the words, and the lines, figures and names of values that any edit changes.
    fn fingerprint(&mut self, target: &str, diagnostic: &Diagnostic, physical: &Value) -> String {
        let Diagnostic { code, function, typed_message, .. } = diagnostic;
        let uri = &physical["artifactLocation"]["uri"];
        let identity =
            json!([code, uri, function, target, typed_message.as_ref().map(render::identity)]);
        let digest = blake3::hash(identity.to_string().as_bytes()).to_hex()[..16].to_owned();
        let count = self.seen.entry(digest.clone()).or_default();
        *count += 1;
        format!("{digest}:{count}")
    }
}

/// Code scanning shows no result without a file, so the kernel or the module stands in for an
/// unknown place.
fn place_of(origin: &Origin<'_>, diagnostic: &Diagnostic) -> Location {
    let kernel = || origin.kernels.iter().find(|kernel| kernel.name == diagnostic.function);
    diagnostic.location.clone().or_else(|| kernel()?.location.clone()).unwrap_or_default()
}

fn level(diagnostic: &Diagnostic) -> &'static str {
    match diagnostic.severity.as_str() {
        "error" => "error",
        "warning" => "warning",
        _ => "note",
    }
}

fn full_text(prose: &Prose, target: &str, diagnostic: &Diagnostic) -> String {
    let mut lines = vec![prose.message(diagnostic)];
    if !diagnostic.instruction.is_empty() {
        lines.push(format!("IR: {}", Prose::instruction(&diagnostic.instruction)));
    }
    if !diagnostic.causes.is_empty() {
        lines.push(format!("cause: {}", prose.links(diagnostic).join(" ")));
    }
    lines.extend(
        prose
            .notes(diagnostic)
            .into_iter()
            .flat_map(|note| [note.text].into_iter().chain(note.command)),
    );
    if !target.is_empty() {
        lines.push(format!("target: {}", escape::name(target)));
    }
    lines.join("\n")
}

/// Even in plain text, SARIF takes braces for placeholders and `[text](target)` for a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "] (") })
}
