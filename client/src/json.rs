//! Reports as JSON.

use std::sync::LazyLock;

use prost_reflect::{
    DescriptorPool, DeserializeOptions, DynamicMessage, MessageDescriptor, SerializeOptions,
};

use crate::proto::Report;

static REPORT: LazyLock<MessageDescriptor> = LazyLock::new(|| {
    DescriptorPool::decode(wavesmith_proto::DESCRIPTORS)
        .expect("the build wrote valid descriptors")
        .get_message_by_name("wavesmith.v1.Report")
        .expect("the interface has a Report")
});

/// The report as indented JSON with snake_case names, sorted keys and a final newline. Zeros,
/// `false` and empty lists are written; a message that is absent, such as a location, is not.
pub fn report_json(report: &Report) -> String {
    format!("{:#}\n", report_value(report))
}

/// What [`report_json`] prints.
pub fn report_value(report: &Report) -> serde_json::Value {
    let mut message = DynamicMessage::new(REPORT.clone());
    message.transcode_from(report).expect("the type and the descriptor come from one file");
    let options = SerializeOptions::new()
        .use_proto_field_name(true)
        .skip_default_fields(false)
        .stringify_64_bit_integers(false);
    let mut json = message
        .serialize_with_options(serde_json::value::Serializer, &options)
        .expect("every protobuf message has a JSON form");
    // prost-reflect keeps map fields in hash order.
    json.sort_all_objects();
    json
}

/// The inverse of [`report_value`]. Fields that this release does not know are passed over.
pub fn report_from_value(json: serde_json::Value) -> serde_json::Result<Report> {
    let options = DeserializeOptions::new().deny_unknown_fields(false);
    let message = DynamicMessage::deserialize_with_options(REPORT.clone(), json, &options)?;
    Ok(message.transcode_to().expect("the type and the descriptor come from one file"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::proto::{Function, Kernel, Stats};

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
    fn sorts_map_keys() {
        let attributes = ('a'..='z').map(|key| (key.to_string(), String::new())).collect();
        let functions = vec![Function { attributes, ..Function::default() }];
        let text = report_json(&Report { functions, ..Report::default() });
        let places = ('a'..='z').map(|key| text.find(&format!("\"{key}\": \"\"")).unwrap());
        assert!(places.is_sorted());
    }
}
