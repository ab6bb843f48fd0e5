//! `--sarif`, against the standard's own schema.

use std::process::Command;

use serde_json::{Value, json};

use crate::{
    command::User,
    diff::lds_module,
    occupancy::holding,
    support::*,
    terminal::{flat_kernels, refused_in},
};

/// Python's `jsonschema`, which checks formats such as URIs too.
const VALIDATE: &str = "
import json, sys, jsonschema
formats = jsonschema.Draft7Validator.FORMAT_CHECKER
assert 'uri-reference' in formats.checkers
jsonschema.validate(json.load(sys.stdin), json.load(open(sys.argv[1])), format_checker=formats)";

fn validate(log: &Value) -> Finished {
    let tools = repository(".tools/sarif");
    let schema = tools.join("schema.json");
    assert!(schema.exists(), "{} is missing; scripts/test installs it", schema.display());
    let mut python = Command::new(tools.join("bin/python"));
    python.args(["-c", VALIDATE]).arg(schema).run_with_input(log.to_string())
}

/// The results of a valid log, with all that code scanning needs beyond the schema.
#[track_caller]
pub fn results(user: &User, arguments: &str, status: i32) -> Vec<Value> {
    let log = user.run(&format!("{arguments} --sarif -")).exited(status).json();
    validate(&log).exited(0);
    let results = log["runs"][0]["results"].as_array().unwrap();
    for result in results {
        let index = result["ruleIndex"].as_u64().unwrap() as usize;
        let rule = &log["runs"][0]["tool"]["driver"]["rules"][index];
        assert_eq!(rule["id"], result["ruleId"]);
        let explained = user.run(&format!("explain {}", rule["id"].as_str().unwrap())).text();
        assert!(explained.trim_end().ends_with(rule["help"]["text"].as_str().unwrap()));
        assert!(rule["fullDescription"]["text"].as_str().unwrap().len() <= 1024);
        assert!(place(result)["artifactLocation"]["uri"].is_string());
    }
    results.clone()
}

fn place(result: &Value) -> &Value {
    &result["locations"][0]["physicalLocation"]
}

#[test]
fn a_refusal_has_its_place_and_its_function() {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("k.ll", refused_in("src/a b#é:1.hip"));
    let found = results(&user, "compile k.ll --gpu gfx942", 1);
    assert_eq!(
        (&found[0]["ruleId"], &found[0]["level"]),
        (&json!("address-space"), &json!("error"))
    );
    assert_eq!(place(&found[0])["artifactLocation"]["uri"], "src/a%20b%23%C3%A9%3A1.hip");
    assert_eq!(place(&found[0])["region"], json!({ "startLine": 2, "startColumn": 4 }));
    let function = &found[0]["locations"][0]["logicalLocations"][0];
    assert_eq!(function["fullyQualifiedName"], "confuse(int*)");
    assert_eq!(function["decoratedName"], "_Z7confusePi");

    // The same error, further down, with an absolute path.
    let path = user.folder.path().canonicalize().unwrap().join("src/a b#é:1.hip");
    user.write("k.ll", refused_in(path.to_str().unwrap()).replace("line: 2", "line: 20"));
    let moved = results(&user, "analyze k.ll --gpu gfx942", 1);
    assert_eq!(place(&moved[0])["region"]["startLine"], 20);
    assert_eq!(moved[0]["partialFingerprints"], found[0]["partialFingerprints"]);
}

#[test]
fn findings_have_chains_and_fingerprints_of_their_own() {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("k.ll", flat_kernels(2));
    let found = results(&user, "compile k.ll saxpy.ll --gpu gfx942,gfx1100", 0);
    assert_eq!(found.len(), 4);
    for (index, result) in found.iter().enumerate() {
        assert_eq!((&result["ruleId"], &result["level"]), (&json!("flat-access"), &json!("note")));
        assert_eq!(place(result)["artifactLocation"]["uri"], "k.ll");
        assert!(result["codeFlows"][0]["threadFlows"][0]["locations"][0].is_object(), "{result}");
        let key = "partialFingerprints";
        assert!(found[..index].iter().all(|other| other[key] != result[key]));
    }
}

#[test]
fn a_line_hash_follows_its_line() {
    let server = Server::shared();
    let user = User::of(&server);
    let hash = |line: u32| {
        user.write("k.ll", refused_in("k.hip").replace("line: 2", &format!("line: {line}")));
        let found = results(&user, "analyze k.ll --gpu gfx942", 1);
        found[0]["partialFingerprints"]["primaryLocationLineHash"].clone()
    };
    assert_eq!(hash(2), Value::Null);
    user.write("k.hip", "a\nb\nc\nd".to_owned());
    // What GitHub's action gives for the second of these lines.
    assert_eq!(hash(2), "54703d4cd895b18:1");
    user.write("k.hip", "new\r\nlines\r\n\tb\r\nc\r\nd".to_owned());
    assert_eq!(hash(3), "54703d4cd895b18:1");
    assert_eq!(hash(9), Value::Null);
}

#[test]
fn diff_writes_its_failures() {
    let server = Server::shared();
    let user = User::of(&server);
    for (name, bytes) in [("old", 1024), ("new", 32768)] {
        user.write("k.ll", lds_module(bytes));
        user.run(&format!("compile k.ll --gpu gfx942 --report {name}.json")).exited(0);
    }
    assert_eq!(results(&user, "diff old.json new.json", 1)[0]["ruleId"], "occupancy-lost");
    assert!(results(&user, "diff new.json old.json", 0).is_empty());
}

#[test]
fn a_report_of_the_first_release_still_opens() {
    let server = Server::shared();
    let user = User::of(&server);
    for name in ["scene.ll", "scene-0.1.0.json"] {
        user.write(name, std::fs::read_to_string(repository("tests/html").join(name)).unwrap());
    }
    let found = results(&user, "report scene-0.1.0.json", 0);
    let codes: Vec<_> = found.iter().map(|result| &result["ruleId"]).collect();
    assert_eq!(codes, ["attribute-corrected", "low-occupancy", "flat-access"]);
    assert!(found[2]["message"]["text"].as_str().unwrap().contains("stage stays flat"));

    user.run("compile scene.ll --gpu gfx942 --no-opt --report new.json").exited(0);
    assert!(results(&user, "diff scene-0.1.0.json new.json", 0).is_empty());
    let merged = user.run("report scene-0.1.0.json new.json --report -").exited(0).json();
    assert_eq!(merged["kernels"].as_array().unwrap().len(), 8);
    for each in merged["diagnostics"].as_array().unwrap() {
        let count = |key: &str| each[key].as_array().unwrap().len();
        assert_eq!(count("typed_notes"), count("notes"));
    }
}

#[test]
fn tune_writes_the_findings_of_the_kernel_as_it_is() {
    let server = Server::shared();
    let user = User::of(&server);
    user.write("k.ll", holding("k", 200, ""));
    assert_eq!(results(&user, "tune k.ll --gpu gfx942", 0)[0]["ruleId"], "spill");
}

#[test]
fn a_log_overwrites_nothing_else_and_a_wrong_one_would_be_caught() {
    let server = Server::shared();
    let user = User::of(&server);
    for flags in ["--sarif saxpy.ll", "--sarif saxpy.hsaco", "--sarif out --report out"] {
        user.run(&format!("compile saxpy.ll --gpu gfx942 {flags}")).exited(2);
    }
    user.run("compile broken.ll --gpu gfx942 --sarif out.sarif").exited(1);
    let mut log = user.json("out.sarif");
    validate(&log).exited(0);
    log["runs"][0]["results"][0]["level"] = json!("remark");
    validate(&log).exited(1);
}
