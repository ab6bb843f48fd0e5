//! The host's job. Most edits of a kernel leave the host's bitcode as it was, and then its object is reused.
//!
//! Bitcode that is made with a precompiled header serves to tell that, even where its debug
//! information is too poor to make the object from.

use std::{
    fs,
    process::{ExitStatus, Output},
};

use md5::{Digest as _, Md5};
use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::{
    inputs::read_settled,
    precompiled::{Draft, Precompiled, Setting},
};
use crate::launcher::{
    declined::Declined,
    driver::Job,
    fat_binary::PLACEHOLDER,
    flags,
    records::{self, Digest},
};

const NAME: &str = "host";

/// The last result.
#[derive(Serialize, Deserialize)]
struct Record {
    /// Of the headers, on which the dependency file depends.
    headers: Digest,
    dependency_file: Option<Vec<u8>>,
    /// Of all that the object depends on, but for `checksum`.
    contents: Digest,
    /// The source's MD5, if debug information names it.
    checksum: Option<[u8; 16]>,
    object: Vec<u8>,
}

/// Also says whether a precompiled header has helped.
pub async fn compile(setting: &Setting, job: &Job) -> Result<(Output, bool), Declined> {
    let quiet = flags::without(job, flags::is_for_dependencies);
    let front_end = flags::without(&quiet, |flag| flag == "-emit-obj");
    let front_end = front_end.with(&["-emit-llvm-bc", "-disable-llvm-passes"]);
    let plainly = async || Ok((job.run(PLACEHOLDER).await?, false));
    let Some(header) = Precompiled::find_or_make(setting, NAME, &front_end).await else {
        return plainly().await;
    };
    let Some(mut draft) = header.draft(&front_end).await else { return plainly().await };

    // A compressed section cannot be given another checksum.
    let is_compressed =
        job.arguments.iter().any(|flag| flag.starts_with("--compress-debug-sections"));
    let checksum = Some(Md5::digest(&setting.text).into())
        .filter(|&sum| !is_compressed && blank(&mut draft, sum));
    let headers = records::digest(&(header.identity(), &draft.headers));
    let contents = records::digest(&(headers, blake3::hash(&draft.output.stdout).as_bytes()));
    let is_settled = || {
        let is_same = |(text, _): (Vec<u8>, _)| text == setting.text;
        read_settled(&setting.source, setting.started).is_some_and(is_same)
            && draft.headers.iter().all(|path| read_settled(path, setting.started).is_some())
    };

    let (path, dependencies) = (setting.shelf.folder.join(NAME), job.value("-dependency-file"));
    let restores = |last: &Record| match (dependencies, &last.dependency_file) {
        (Some(path), Some(text)) => fs::write(path, text).is_ok(),
        (path, _) => path.is_none(),
    };
    let mut last =
        records::load::<Record>(&path).filter(|it| it.headers == headers && restores(it));
    let is_proved = header.is_proved(&draft.outline);
    if let Some(last) = last.take_if(|last| is_proved && last.contents == contents && is_settled())
    {
        let (status, stdout) = (ExitStatus::default(), with_checksum(last, checksum));
        return Ok((Output { status, stdout, stderr: draft.output.stderr }, true));
    }

    let is_exact = super::is_exact(job);
    let may_shorten = is_exact && is_proved && last.is_some();
    let quick = if may_shorten { header.run(&quiet).await } else { None };
    let has_helped = quick.is_some();
    let output = match quick {
        Some(output) => output,
        None => job.run(PLACEHOLDER).await?,
    };
    // Any more is from the back end, or was lost with the precompiled header.
    if !output.status.success() || output.stderr != draft.output.stderr || !is_settled() {
        return Ok((output, has_helped));
    }
    if !is_proved {
        let is_same = !is_exact || header.run(&quiet).await.is_some_and(|again| again == output);
        header.conclude(draft.outline, is_same);
    }
    let dependency_file = dependencies.and_then(|path| fs::read(path).ok());
    let object = output.stdout.clone();
    records::save(&path, &Record { headers, dependency_file, contents, checksum, object });
    Ok((output, has_helped))
}

/// Takes the checksum out of the bitcode, and says whether it was there.
fn blank(draft: &mut Draft, checksum: [u8; 16]) -> bool {
    let digits = format!("{:032x}", u128::from_be_bytes(checksum));
    replace(&mut draft.output.stdout, digits.as_bytes(), &[0; 32])
}

fn with_checksum(
    Record { mut object, checksum: old, .. }: Record,
    new: Option<[u8; 16]>,
) -> Vec<u8> {
    if let Some((old, new)) = old.zip(new) {
        replace(&mut object, &old, &new);
    }
    object
}

fn replace(bytes: &mut [u8], old: &[u8], new: &[u8]) -> bool {
    let places: Vec<_> = memmem::find_iter(bytes, old).collect();
    places.iter().for_each(|&at| bytes[at..][..new.len()].copy_from_slice(new));
    !places.is_empty()
}
