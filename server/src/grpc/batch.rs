//! `CompileBatch`: runs jobs that share their uploads, and streams their results.

use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use tracing::Instrument;
use wavesmith_proto::v1;

use super::{
    Service,
    from_proto::{self, Fields},
    to_proto,
};
use crate::{metrics::METRICS, request::Source, workers::Caller};

const MAX_JOBS: usize = 1 << 16;

pub type Results = BoxStream<'static, Result<v1::CompileBatchResponse, Status>>;

pub async fn start(
    service: Service,
    batch: v1::CompileBatchRequest,
    caller: Caller,
) -> Result<Results, Status> {
    if batch.jobs.len().max(batch.modules.len()) > MAX_JOBS {
        return Err(Status::invalid_argument(format!(
            "a batch may have at most {MAX_JOBS} jobs and modules"
        )));
    }
    let sources: Arc<[Source]> = service.sources(batch.modules).await?.into();
    let (at_once, span) = (service.jobs_at_once(caller), tracing::Span::current());
    let mut backlog = Backlog::of(batch.jobs.len());
    let run = move |(index, job): (usize, v1::BatchJob)| {
        backlog.start_one();
        let (service, sources) = (service.clone(), Arc::clone(&sources));
        // A task of its own, or a client that reads slowly would stall jobs that hold workers.
        let task = async move {
            service.pace(caller.tenant, index).await;
            let answer = service.answer(fields(job, &sources)?, caller).await?;
            to_proto::response(answer)
        };
        let task = AbortOnDropHandle::new(tokio::spawn(task.instrument(span.clone())));
        async move {
            let result = task.await.unwrap_or_else(|_| Err(Status::internal("the job panicked")));
            Ok(to_proto::batch_response(index as u32, result))
        }
    };
    Ok(futures::stream::iter(batch.jobs).enumerate().map(run).buffer_unordered(at_once).boxed())
}

/// A batch's jobs that have not started, as the metrics count them.
struct Backlog(i64);

impl Backlog {
    fn of(jobs: usize) -> Self {
        METRICS.batch_backlog.inc_by(jobs as i64);
        Self(jobs as i64)
    }

    fn start_one(&mut self) {
        METRICS.batch_backlog.dec();
        self.0 -= 1;
    }
}

impl Drop for Backlog {
    fn drop(&mut self) {
        METRICS.batch_backlog.dec_by(self.0);
    }
}

fn fields(job: v1::BatchJob, sources: &[Source]) -> Result<Fields, Status> {
    let source = |position: u32| {
        let missing = || Status::invalid_argument(format!("the batch has no module {position}"));
        sources.get(position as usize).cloned().ok_or_else(missing)
    };
    let positions = std::iter::once(job.module).chain(job.libraries);
    let sources = positions.take(from_proto::MAX_SOURCES + 1).map(source);
    let mut sources = sources.collect::<Result<Vec<_>, _>>()?;
    job.name.inspect(|name| sources[0].name = from_proto::name(name));
    Ok(Fields {
        sources,
        is_clients: true,
        target: job.target,
        goal: from_proto::goal(job.emit)?,
        options: job.options.unwrap_or_default(),
        request_id: String::new(),
        retarget: false,
        code_object: None,
    })
}
