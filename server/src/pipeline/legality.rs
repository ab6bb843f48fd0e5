//! Gets the legality pass its answers, from earlier trials or from the prober.

use wavesmith_driver::probe::{Selector, representative};
use wavesmith_ir::view;
use wavesmith_passes::legality::{Answers, Judgement, Place, Survey, Trial};
use wavesmith_worker::protocol::Job;

use super::Run;
use crate::{cache::Key, error::Error, progress::Step, workers::Failure};

/// Naming the GPUs that would accept a call takes a trial on each, so only this many errors do.
const MAX_EXPLAINED: usize = 12;
/// Few enough for one step, even if each needs a process of its own.
const TRIALS_IN_A_JOB: usize = 256;

/// The caller holds a slot, whose worker is idle meanwhile.
pub async fn judge(run: &Run, view: view::Module, survey: Survey) -> Result<Judgement, Failure> {
    let legal = ask(run, Selector::of(&run.settings), &survey.trials).await?;
    if survey.is_clean(&legal) {
        return Ok(Judgement::default());
    }
    let threads = &run.services.threads;
    let select =
        move |_: &_| Ok((survey.worth_trying_elsewhere(&view, &legal), view, survey, legal));
    let (failed, view, survey, legal) = threads.run(select).await?;

    let mut answers = Answers { legal, llvm_major: run.engine().major, ..Answers::default() };
    let mut explained = 0;
    for index in failed {
        let places = accepting_places(run, &survey.trials[index]).await?;
        explained += usize::from(!places.is_empty());
        answers.elsewhere.insert(index, places);
        if explained == MAX_EXPLAINED || answers.elsewhere.len() == 4 * MAX_EXPLAINED {
            break;
        }
    }
    Ok(threads.run(move |_| Ok(survey.judge(&view, &answers))).await?)
}

async fn accepting_places(run: &Run, trial: &Trial) -> Result<Vec<Place>, Failure> {
    let everywhere = trial.everywhere(run.engine().major);
    let stand_in = |trial| representative(trial, run.engine().major);
    // This only words an error, and most of these trials fail.
    let hasty = Selector { thorough: false, ..Selector::of(&run.settings) };
    let legal = ask(run, hasty, &everywhere.iter().map(stand_in).collect::<Vec<_>>()).await?;
    Ok(everywhere
        .into_iter()
        .zip(legal)
        .filter(|(_, legal)| *legal)
        .map(|(trial, _)| trial.place)
        .collect())
}

/// The answers are facts about the engine, like its warm target machines, so they are kept in
/// memory even for a request that turns the caches off.
async fn ask(run: &Run, selector: Selector, trials: &[Trial]) -> Result<Vec<bool>, Failure> {
    let keys: Vec<_> =
        trials.iter().map(|trial| run.tenant().key("trial", &(selector, trial))).collect();
    let _turn = run.asking.lock().await;
    let mut known: rustc_hash::FxHashMap<Key, Option<bool>> = Default::default();
    let mut unknown = Vec::new();
    for (key, trial) in keys.iter().zip(trials) {
        known.entry(*key).or_insert_with(|| {
            let is_common = !selector.global_isel && trial.is_common();
            let verdict = is_common.then_some(true).or_else(|| run.engine().verdicts.get(key));
            unknown.extend(verdict.is_none().then_some((*key, trial)));
            verdict
        });
    }
    for batch in unknown.chunks(TRIALS_IN_A_JOB) {
        let job = Job::Probe {
            selector,
            trials: batch.iter().map(|&(_, trial)| trial.clone()).collect(),
        };
        let legal: Result<Vec<bool>, String> =
            run.call(&mut run.lease(&run.engine().prober), Step::Analyse, job).await?;
        for (&(key, _), legal) in batch.iter().zip(legal.map_err(Error::Unavailable)?) {
            run.engine().verdicts.insert(key, legal);
            known.insert(key, Some(legal));
        }
    }
    let answers: Option<_> = keys.iter().map(|key| known[key]).collect();
    Ok(answers.ok_or_else(|| Error::Internal("the prober left a trial unanswered".into()))?)
}
