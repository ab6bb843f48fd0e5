//! Reports, and the interface's other messages, as JSON.

use once_cell::race::OnceBox;
use prost::{Message, Name};
use prost_reflect::{
    DescriptorPool, DeserializeOptions, DynamicMessage, MessageDescriptor, SerializeOptions,
};

use crate::proto::Report;

const ONE_FILE: &str = "the type and the descriptor come from one file";

/// It has no lock, which a `fork` could leave held.
static POOL: OnceBox<DescriptorPool> = OnceBox::new();

/// The report as indented JSON with snake_case names, sorted keys and a final newline. Zeros,
/// `false` and empty lists are written; a message that is absent, such as a location, is not.
pub fn report_json(report: &Report) -> String {
    format!("{:#}\n", report_value(report))
}

/// What [`report_json`] prints.
pub fn report_value(report: &Report) -> serde_json::Value {
    let mut json = serialise(report, serde_json::value::Serializer);
    // prost-reflect keeps map fields in hash order.
    json.sort_all_objects();
    json
}

/// The inverse of [`report_value`]. Fields that this release does not know are passed over.
pub fn report_from_value(json: serde_json::Value) -> serde_json::Result<Report> {
    message_from_json(json)
}

/// Any message of [`proto`](crate::proto) in the form of [`report_json`], on one line and unsorted.
///
/// # Panics
/// If the message is not one of those.
pub fn message_json(message: &impl Name) -> Vec<u8> {
    let mut json = Vec::new();
    serialise(message, &mut serde_json::Serializer::new(&mut json));
    json
}

/// The inverse of [`message_json`]. Fields that this release does not know are passed over.
pub fn message_from_json<M: Name + Default>(json: serde_json::Value) -> serde_json::Result<M> {
    let options = DeserializeOptions::new().deny_unknown_fields(false);
    let message = DynamicMessage::deserialize_with_options(descriptor::<M>(), json, &options)?;
    Ok(message.transcode_to().expect(ONE_FILE))
}

/// Replaces one field of a message with a value in JSON. Here an unknown name is an error.
pub fn set_field_json<M: Name + Default>(
    message: &mut M,
    name: &str,
    json: &str,
) -> serde_json::Result<()> {
    let value: serde_json::Value = serde_json::from_str(json)?;
    let given = DynamicMessage::deserialize(descriptor::<M>(), serde_json::json!({ name: value }))?;
    let field = descriptor::<M>().get_field_by_name(name).ok_or_else(|| {
        <serde_json::Error as serde::de::Error>::custom("fields have snake_case names")
    })?;
    let mut whole = DynamicMessage::new(descriptor::<M>());
    whole.transcode_from(message).expect(ONE_FILE);
    match given.has_field(&field) {
        true => whole.set_field(&field, given.get_field(&field).into_owned()),
        false => whole.clear_field(&field),
    }
    *message = whole.transcode_to().expect(ONE_FILE);
    Ok(())
}

fn descriptor<M: Name>() -> MessageDescriptor {
    let pool = POOL.get_or_init(|| {
        let pool = DescriptorPool::decode(wavesmith_proto::DESCRIPTORS);
        Box::new(pool.expect("the build wrote valid descriptors"))
    });
    pool.get_message_by_name(&M::full_name()).expect(ONE_FILE)
}

fn serialise<M: Message + Name, S: serde::Serializer>(message: &M, serializer: S) -> S::Ok {
    let mut dynamic = DynamicMessage::new(descriptor::<M>());
    dynamic.transcode_from(message).expect(ONE_FILE);
    let options = SerializeOptions::new()
        .use_proto_field_name(true)
        .skip_default_fields(false)
        .stringify_64_bit_integers(false);
    dynamic.serialize_with_options(serializer, &options).expect("every message has a JSON form")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::proto::{Function, Kernel, Options, Stats};

    #[test]
    fn writes_defaults_under_snake_case_names() {
        let report = Report {
            kernels: vec![Kernel { name: "a\"\n".to_owned(), vgprs: 7, ..Kernel::default() }],
            stats: Some(Stats::default()),
            ..Report::default()
        };
        let json: Value = serde_json::from_str(&report_json(&report)).unwrap();
        assert_eq!(json["refused"], false);
        assert_eq!(json["diagnostics"], json!([]));
        assert_eq!(json["stats"]["units_compiled"], 0);
        assert_eq!(json["kernels"][0]["name"], "a\"\n");
        assert_eq!(json["kernels"][0]["vgprs"], 7);
        assert_eq!(json["kernels"][0]["vgpr_spills"], 0);
    }

    #[test]
    fn sets_one_field_and_leaves_the_rest() {
        let mut options = Options { no_opt: true, fuse_fp: true, ..Options::default() };
        set_field_json(&mut options, "opt_level", "0").unwrap();
        set_field_json(&mut options, "no_opt", "false").unwrap();
        for (name, json) in [("absent", "1"), ("no_opt", "7"), ("math", r#"{"absent": true}"#)] {
            assert!(set_field_json(&mut options, name, json).is_err(), "{name}");
        }
        assert_eq!(options, Options { opt_level: Some(0), fuse_fp: true, ..Options::default() });
    }

    #[test]
    fn sorts_map_keys() {
        let attributes = ('a'..='z').map(|key| (key.to_string(), String::new())).collect();
        let functions = vec![Function { attributes, ..Function::default() }];
        let text = report_json(&Report { functions, ..Report::default() });
        let places = ('a'..='z').map(|key| text.find(&format!("\"{key}\": \"\"")).unwrap());
        assert!(places.is_sorted());
    }
}
