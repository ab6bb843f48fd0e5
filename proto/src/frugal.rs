//! The server's codec, which refuses messages that would take far more memory than their size.
//!
//! An empty entry of a list is two bytes on the wire and hundreds once decoded. And a module's
//! bytes are a window on the whole message, which an unknown field could pad without being counted.

use std::marker::PhantomData;

use prost::{
    Message,
    bytes::Buf,
    encoding::{WireType, decode_key, decode_varint},
};
use tonic::{
    Status,
    codec::{self, BufferSettings, DecodeBuf},
};
use tonic_prost::ProstEncoder;

/// The largest batch has 65,536 modules and as many jobs.
const MAX_OUTER_FIELDS: usize = 1 << 18;
const MAX_INNER_FIELDS: usize = 1 << 21;
/// Leaves room for the fields of a later client.
const MAX_UNKNOWN_BYTES: usize = 64 << 10;
/// In a `BatchJob`. No other message that a request holds has a length under these numbers.
const JOB_OPTIONS: u32 = 4;
const JOB_LIBRARIES: u32 = 5;
/// In `Options`, likewise.
const SPECIALIZATIONS: u32 = 30;

pub struct Codec<Reply, Request>(PhantomData<(Reply, Request)>);
pub struct Decoder<Request>(PhantomData<Request>);

impl<Reply, Request> Default for Codec<Reply, Request> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<Reply: Message + 'static, Request: Message + Default + 'static> codec::Codec
    for Codec<Reply, Request>
{
    type Encode = Reply;
    type Decode = Request;
    type Encoder = ProstEncoder<Reply>;
    type Decoder = Decoder<Request>;

    fn encoder(&mut self) -> Self::Encoder {
        ProstEncoder::new(BufferSettings::default())
    }

    fn decoder(&mut self) -> Self::Decoder {
        Decoder(PhantomData)
    }
}

impl<Request: Message + Default> codec::Decoder for Decoder<Request> {
    type Item = Request;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Request>, Status> {
        let bytes = buffer.copy_to_bytes(buffer.remaining());
        if has_too_many_fields(&bytes) {
            return Err(Status::invalid_argument("the message has too many fields"));
        }
        let size = bytes.len();
        let request = Request::decode(bytes);
        let request = request.map_err(|error| Status::invalid_argument(error.to_string()))?;
        if size > MAX_UNKNOWN_BYTES && size - size / 8 > request.encoded_len() + MAX_UNKNOWN_BYTES {
            return Err(Status::invalid_argument("the message is padded with unknown fields"));
        }
        Ok(Some(request))
    }
}

fn has_too_many_fields(message: &[u8]) -> bool {
    let of_option = |(number, content): (u32, &[u8])| match number {
        SPECIALIZATIONS => 1 + fields(content).take(MAX_INNER_FIELDS).count(),
        _ => 1,
    };
    let weight = |(number, content): (u32, &[u8])| match number {
        JOB_OPTIONS => 1 + fields(content).take(MAX_INNER_FIELDS).map(of_option).sum::<usize>(),
        JOB_LIBRARIES => 1 + content.len(),
        _ => of_option((number, content)),
    };
    let mut inner = 0;
    fields(message).enumerate().any(|(outer, (_, content))| {
        outer >= MAX_OUTER_FIELDS
            || fields(content).map(weight).any(|weight| {
                inner += weight;
                inner > MAX_INNER_FIELDS
            })
    })
}

/// Each field's number, with its content if it has a length. It ends where decoding would fail.
fn fields(mut message: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    std::iter::from_fn(move || {
        let (number, kind) = decode_key(&mut message).ok()?;
        let length = match kind {
            WireType::Varint => decode_varint(&mut message).ok().map(|_| 0)?,
            WireType::LengthDelimited => decode_varint(&mut message).ok()?.try_into().ok()?,
            WireType::ThirtyTwoBit => 4,
            WireType::SixtyFourBit => 8,
            WireType::StartGroup | WireType::EndGroup => 0,
        };
        let content = message.split_off(..length)?;
        Some((number, if kind == WireType::LengthDelimited { content } else { &[] }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::v1::{
        BatchJob, CompileBatchRequest, CompileRequest, Module, Options, Specialization,
        module::Source,
    };

    fn is_refused(modules: Vec<Module>, jobs: Vec<BatchJob>) -> bool {
        has_too_many_fields(&CompileBatchRequest { modules, jobs }.encode_to_vec())
    }

    fn job(features: usize, libraries: usize) -> BatchJob {
        let options = Options { features: vec![String::new(); features], ..Options::default() };
        BatchJob { options: Some(options), libraries: vec![0; libraries], ..BatchJob::default() }
    }

    #[test]
    fn the_largest_batch_and_a_module_that_looks_like_fields_pass() {
        assert!(!is_refused(vec![Module::default(); 1 << 16], vec![job(16, 4); 1 << 16]));
        let source = Some(Source::Data(vec![b'x'; 8 * MAX_INNER_FIELDS].into()));
        assert!(!is_refused(vec![Module { source, name: String::new() }], vec![job(0, 0)]));
    }

    #[test]
    fn long_lists_are_refused_at_every_depth() {
        assert!(is_refused(vec![Module::default(); MAX_OUTER_FIELDS + 1], Vec::new()));
        assert!(is_refused(Vec::new(), vec![job(MAX_INNER_FIELDS / 2, 0); 2]));
        assert!(is_refused(Vec::new(), vec![job(0, MAX_INNER_FIELDS)]));

        let arguments = vec![Default::default(); MAX_INNER_FIELDS];
        let specializations = vec![Specialization { arguments, ..Default::default() }];
        let options = Some(Options { specializations, ..Options::default() });
        let single = CompileRequest { options: options.clone(), ..Default::default() };
        assert!(has_too_many_fields(&single.encode_to_vec()));
        assert!(is_refused(Vec::new(), vec![BatchJob { options, ..BatchJob::default() }]));
    }
}
