//! Answers this crate's requests in a replay's worker.

use crate::request::Request;
use crate::{cpu, cuda, stream};
use clscope_replay::Error;
use clscope_replay::worker::Worker;
use serde_json::{Value, to_value};

#[derive(Default)]
pub struct Extension {
    cuda: Option<cuda::worker::Loaded>,
}

impl Extension {
    pub fn answer(&mut self, worker: &mut Worker, request: Value) -> Result<Value, Error> {
        let loaded =
            || self.cuda.as_ref().ok_or(Error::Driver("the kernel is not loaded in CUDA".into()));
        Ok(match serde_json::from_value(request)? {
            Request::LoadCuda(plan) => {
                let (loaded, check) = cuda::worker::Loaded::new(worker, *plan)?;
                self.cuda = Some(loaded);
                to_value(check)?
            }
            Request::TimeCuda(rounds) => to_value(loaded()?.time(worker, rounds)?)?,
            Request::ProfileCuda(file) => {
                loaded()?;
                to_value(self.cuda.take().map(|loaded| loaded.profile(worker, &file)))?
            }
            Request::TimeCopy(items) => to_value(stream::time_copy(&worker.session, items)?)?,
            Request::SampleCpu(plan) => to_value(cpu::worker::sample(worker, &plan)?)?,
        })
    }
}
