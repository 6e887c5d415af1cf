//! Lets requests that wait together share one read of the store.
//!
//! It is no cache: each gets the answer of a read that began after it asked, so whatever was committed
//! before a request was sent holds for it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;

use super::lock;
use super::reply::{Refusal, Reply, blocking};

/// A question is here for as long as a task reads for it, with those who wait for its next read.
type Waiting<Question, Answer> = HashMap<Question, Vec<oneshot::Sender<Reply<Answer>>>>;

pub(super) struct SharedReads<Question, Answer>(Arc<Mutex<Waiting<Question, Answer>>>);

impl<Question, Answer> Default for SharedReads<Question, Answer> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<Question: Clone + Eq + Hash + Send + Sync + 'static, Answer: Clone + Send + 'static>
    SharedReads<Question, Answer>
{
    /// `read` may block, and must depend on nothing of the request but `question`.
    pub(super) async fn ask(
        &self,
        question: Question,
        read: impl FnOnce(Question) -> Reply<Answer> + Clone + Send + 'static,
    ) -> Reply<Answer> {
        let (sender, answer) = oneshot::channel();
        match lock(&self.0).entry(question) {
            Entry::Occupied(waiting) => waiting.into_mut().push(sender),
            Entry::Vacant(place) => {
                // A task of its own, so that a client that leaves strands no other.
                tokio::spawn(Self(Arc::clone(&self.0)).serve(place.key().clone(), read));
                place.insert(vec![sender]);
            }
        }
        answer.await.unwrap_or_else(|_| Err(Refusal::fault()))
    }

    async fn serve(self, question: Question, read: impl FnOnce(Question) -> Reply<Answer> + Clone + Send + 'static) {
        loop {
            // Requests that have arrived already get to join this read.
            tokio::task::yield_now().await;
            let Some(waiting) = self.take(&question) else { return };
            let (read, question) = (read.clone(), question.clone());
            let answer = blocking(move || read(question)).await;
            waiting.into_iter().for_each(|sender| _ = sender.send(answer.clone()));
        }
    }

    fn take(&self, question: &Question) -> Option<Vec<oneshot::Sender<Reply<Answer>>>> {
        let mut all = lock(&self.0);
        let waiting = all.get_mut(question).map(std::mem::take).filter(|waiting| !waiting.is_empty());
        if waiting.is_none() {
            all.remove(question);
        }
        waiting
    }
}
