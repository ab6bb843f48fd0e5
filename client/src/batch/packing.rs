//! Packs jobs into messages that a server accepts.

use std::collections::{HashMap, HashSet};

use bytes::Bytes;
use prost::Message;

use crate::{
    MAX_INPUT_BYTES, Request,
    proto::{self, BatchJob, CompileBatchRequest},
    request::Upload,
};

/// What one message may hold. A lone job goes whatever its size, and so can fail only itself.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    jobs: usize,
    modules: usize,
    bytes: usize,
}

pub(super) const LIMITS: Limits =
    Limits { jobs: 65_536, modules: 65_536, bytes: MAX_INPUT_BYTES as usize };

/// At least what a field's tag and length, or a position, take on the wire.
const FIELD_BYTES: usize = 8;

/// One message.
#[derive(Default)]
pub(super) struct Part {
    pub message: CompileBatchRequest,
    /// For each job, the index of its request.
    pub indices: Vec<usize>,
    positions: HashMap<Bytes, u32>,
    bytes: usize,
}

/// Packs the requests at `indices`. A module that any of them uploads is uploaded for all.
///
/// Each job takes the first part with room, not the last, so that jobs which alternate between
/// large modules still join their module's one upload.
pub(super) fn pack(
    requests: &[Request],
    uploads: &[Upload],
    indices: &[usize],
    limits: Limits,
) -> Vec<Part> {
    let mut uploaded = HashSet::new();
    for &index in indices {
        let wanted = requests[index].modules().filter(|module| uploads[index].includes(module));
        uploaded.extend(wanted.map(|module| &module.digest()[..]));
    }

    let mut parts: Vec<Part> = Vec::new();
    for &index in indices {
        let request = &requests[index];
        let modules = request.modules().map(|module| {
            let is_uploaded = uploaded.contains(&module.digest()[..]);
            let upload = if is_uploaded { Upload::Everything } else { Upload::Nothing };
            (module.digest(), module.to_proto(&upload))
        });
        let job = Job { index, request, modules: modules.collect() };
        let has_room = |part: &Part| {
            part.indices.len() < limits.jobs
                && part.positions.len() + part.new_modules(&job).count() <= limits.modules
                && part.bytes + part.growth(&job) <= limits.bytes
        };
        let place = parts.iter().position(has_room).unwrap_or_else(|| {
            parts.push(Part::default());
            parts.len() - 1
        });
        parts[place].add(job);
    }
    parts
}

struct Job<'a> {
    index: usize,
    request: &'a Request,
    /// The module, then its libraries, each with its digest.
    modules: Vec<(&'a Bytes, proto::Module)>,
}

impl Part {
    fn new_modules<'a>(&self, job: &'a Job) -> impl Iterator<Item = &'a proto::Module> {
        let new = job.modules.iter().filter(|(digest, _)| !self.positions.contains_key(*digest));
        new.map(|(_, module)| module)
    }

    /// An upper bound on the bytes that `job` would add to the message.
    fn growth(&self, job: &Job) -> usize {
        let modules: usize =
            self.new_modules(job).map(|module| module.encoded_len() + FIELD_BYTES).sum();
        // The job itself, its target, `emit`, its options, its name and its list of libraries.
        let fields = 6 + job.modules.len();
        let Request { module, target, options, .. } = job.request;
        modules + module.name().len() + target.len() + options.encoded_len() + fields * FIELD_BYTES
    }

    fn add(&mut self, job: Job) {
        self.bytes += self.growth(&job);
        let table = &mut self.message.modules;
        let position = |(digest, module): (&Bytes, _)| {
            *self.positions.entry(digest.clone()).or_insert_with(|| {
                table.push(module);
                table.len() as u32 - 1
            })
        };
        let mut positions: Vec<_> = job.modules.into_iter().map(position).collect();
        let (module, name) = (positions.remove(0), job.request.module.name());
        let is_misnamed = self.message.modules[module as usize].name != name;
        self.message.jobs.push(BatchJob {
            module,
            name: is_misnamed.then(|| name.to_owned()),
            target: job.request.target.clone(),
            emit: job.request.emit.into(),
            options: Some(job.request.options.clone()),
            libraries: positions,
        });
        self.indices.push(job.index);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Module, proto::module::Source};

    /// Each letter names a module of 1000 bytes: the first the job's own, the rest its libraries.
    fn request(letters: &str) -> Request {
        let module = |letter: u8| Module::new(char::from(letter), vec![letter; 1000]);
        let mut modules = letters.bytes().map(module);
        let mut request = Request::new(modules.next().unwrap(), "gfx942");
        request.libraries = modules.collect();
        request
    }

    fn pack_all(jobs: &[&str], upload: fn(usize) -> Upload, limits: Limits) -> Vec<Part> {
        let requests: Vec<_> = jobs.iter().map(|letters| request(letters)).collect();
        let indices: Vec<_> = (0..jobs.len()).collect();
        pack(&requests, &indices.iter().copied().map(upload).collect::<Vec<_>>(), &indices, limits)
    }

    /// The modules' letters, as capitals where the bytes are sent.
    fn table(part: &Part) -> String {
        let letter = |module: &proto::Module| match module.source {
            Some(Source::Data(_)) => module.name.to_uppercase(),
            _ => module.name.clone(),
        };
        part.message.modules.iter().map(letter).collect()
    }

    fn indices(parts: &[Part]) -> Vec<&[usize]> {
        parts.iter().map(|part| &part.indices[..]).collect()
    }

    #[test]
    fn shared_modules_appear_once() {
        let parts = pack_all(&["axy", "byx", "a", "xa"], |_| Upload::Everything, LIMITS);
        assert_eq!(indices(&parts), [[0, 1, 2, 3]]);
        assert_eq!(table(&parts[0]), "AXYB");
        let jobs = parts[0].message.jobs.iter().map(|job| (job.module, job.libraries.clone()));
        let expected = [(0, vec![1, 2]), (3, vec![2, 1]), (0, vec![]), (1, vec![0])];
        assert_eq!(jobs.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn uploads_only_what_some_job_needs() {
        let upload = |index| match index {
            0 => Upload::Nothing,
            1 => Upload::Listed(vec![request("x").module.digest().clone()]),
            _ => Upload::Everything,
        };
        assert_eq!(table(&pack_all(&["axy", "bx", "cy"], upload, LIMITS)[0]), "aXYbC");
    }

    #[test]
    fn splits_at_the_job_limit() {
        let parts = pack_all(&["a"; 5], |_| Upload::Nothing, Limits { jobs: 2, ..LIMITS });
        assert_eq!(indices(&parts), [&[0, 1][..], &[2, 3], &[4]]);
    }

    #[test]
    fn splits_at_the_module_limit() {
        let limits = Limits { modules: 3, ..LIMITS };
        let parts = pack_all(&["ax", "bx", "cx", "ab"], |_| Upload::Nothing, limits);
        assert_eq!(indices(&parts), [&[0, 1, 3][..], &[2]]);
    }

    #[test]
    fn splits_by_upload_and_keeps_a_modules_jobs_together() {
        let (jobs, limits) = (["a", "b", "a", "cde", "b"], Limits { bytes: 1500, ..LIMITS });
        let parts = pack_all(&jobs, |_| Upload::Everything, limits);
        assert_eq!(indices(&parts), [&[0, 2][..], &[1, 4], &[3]]);
        assert_eq!(parts.iter().map(table).collect::<Vec<_>>(), ["A", "B", "CDE"]);
        assert_eq!(pack_all(&jobs, |_| Upload::Nothing, limits).len(), 1);
    }

    #[test]
    fn the_jobs_own_bytes_count_too() {
        let parts =
            pack_all(&["ab"; 200], |_| Upload::Everything, Limits { bytes: 3000, ..LIMITS });
        assert!(parts.iter().all(|part| part.message.encoded_len() <= 3000));
        assert_eq!(indices(&parts).concat(), (0..200).collect::<Vec<_>>());
    }
}
