//! A language model that the kernel can ask for.

use std::time::Instant;

use crate::Error;
use crate::protocol::{ModelError, ModelReply, ModelRequest};

/// Puts one request to a model. It must give up after a time of its own choosing.
pub trait Model: Send + Sync {
    /// Its name, for the journal.
    fn name(&self) -> &str;

    /// A failure that the journal should have goes into the reply's `error`. An `Err` ends the command.
    fn reply(&self, request: &ModelRequest) -> Result<ModelReply, Error>;
}

/// Makes all the requests at once.
pub(crate) fn replies(model: Option<&dyn Model>, requests: &[ModelRequest]) -> Result<Vec<ModelReply>, Error> {
    let timed = |request| {
        let (start, Some(model)) = (Instant::now(), model) else {
            let error = Some(ModelError { message: "the gate has no model".into(), status: None, cause: None });
            return Ok(ModelReply { error, ..ModelReply::default() });
        };
        model.reply(request).map(|reply| ModelReply { millis: start.elapsed().as_millis().try_into().ok(), ..reply })
    };
    std::thread::scope(|scope| {
        let started: Vec<_> = requests.iter().map(|request| scope.spawn(move || timed(request))).collect();
        started
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
