//! Compares a file of expected outcomes with what the agents did.

use super::{Service, offload::run_by_size};
use crate::domain::{
    evaluation::{Evaluation, read_cases},
    key::{Audience, Caller},
    problem::Problem,
};

impl Service {
    pub async fn evaluate(&self, caller: &Caller, file: Vec<u8>) -> Result<Evaluation, Problem> {
        caller.require(Audience::People)?;
        let (reader, settings) = (caller.clone(), self.store.settings_cache.fresh().await?);
        let cases = run_by_size(file.len(), move || read_cases(&file, &reader, &settings.desks)).await??;

        let ids: Vec<&str> = cases.iter().map(|case| &*case.ticket_id).collect();
        let outcomes = self.store.outcomes(&ids).await?;
        // The settings are read after the outcomes, so every desk in those is known, with its restriction.
        let settings = self.store.settings_cache.fresh().await?;
        let mut evaluation = Evaluation::default();
        for case in &cases {
            evaluation.judge(case, outcomes.get(&case.ticket_id), caller, &settings.desks);
        }
        Ok(evaluation)
    }
}
