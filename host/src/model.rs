//! A language model that the kernel can ask for.

use crate::Error;
use crate::protocol::{ModelReply, ModelRequest};

/// Puts one request to a model.
pub trait Model: Send + Sync {
    /// Its name, for the journal.
    fn name(&self) -> &str;

    /// A failure that the journal should have goes into the reply's `error`. An `Err` ends the command.
    fn reply(&self, request: &ModelRequest) -> Result<ModelReply, Error>;
}

/// Makes all the requests at once.
pub(crate) fn replies(model: &dyn Model, requests: &[ModelRequest]) -> Result<Vec<ModelReply>, Error> {
    std::thread::scope(|scope| {
        let started: Vec<_> = requests.iter().map(|request| scope.spawn(|| model.reply(request))).collect();
        started
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
