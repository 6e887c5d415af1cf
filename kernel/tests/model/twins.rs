//! The model of twins: equal writes of one flow whose outcomes are not known.

use crate::action::{Args, Call};

#[derive(Default)]
pub(crate) struct Twins(Vec<Group>);

struct Group {
    like: Likeness,
    /// Its attempts, oldest first.
    intents: Vec<usize>,
    /// The calls that were proposed with its first are no retries, until an outcome is lost.
    wave: Option<u8>,
}

/// The tenant, the flow, the tool and the arguments.
type Likeness = (u8, u8, usize, Args);

/// A call is like another as it was proposed, and as it runs.
fn likenesses(call: &Call, args: Args) -> [Likeness; 2] {
    [call.args, args].map(|args| (call.name.tenant, call.name.flow, call.tool, args))
}

impl Twins {
    /// The attempts of which this call could be a retry.
    pub(crate) fn of(&self, call: &Call, args: Args) -> Vec<usize> {
        let groups =
            likenesses(call, args).into_iter().filter_map(|like| self.0.iter().find(|group| group.like == like));
        groups
            .filter(|group| group.wave.is_none() || group.wave != call.wave)
            .flat_map(|group| group.intents.clone())
            .collect()
    }

    pub(crate) fn join(&mut self, call: &Call, args: Args, intent: usize) {
        for like in likenesses(call, args) {
            match self.0.iter_mut().find(|group| group.like == like) {
                Some(group) if group.intents.contains(&intent) => {}
                Some(group) => group.intents.push(intent),
                None => self.0.push(Group { like, intents: vec![intent], wave: call.wave }),
            }
        }
    }

    pub(crate) fn replace(&mut self, old: usize, new: usize) {
        self.0
            .iter_mut()
            .flat_map(|group| &mut group.intents)
            .filter(|intent| **intent == old)
            .for_each(|intent| *intent = new);
    }

    pub(crate) fn lose(&mut self, intent: usize) {
        self.0.iter_mut().filter(|group| group.intents.contains(&intent)).for_each(|group| group.wave = None);
    }

    pub(crate) fn leave(&mut self, intent: usize) {
        self.0.iter_mut().for_each(|group| group.intents.retain(|other| *other != intent));
        self.0.retain(|group| !group.intents.is_empty());
    }
}
