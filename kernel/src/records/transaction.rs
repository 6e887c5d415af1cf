//! The reads and writes of one batch, which become its commit.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cache::{Cache, Writes};
use super::{Worked, decode, encode};
use crate::protocol::Commit;

/// Each job sees what the jobs before it wrote.
pub(crate) struct Transaction<'c> {
    cache: &'c Cache,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    touched: BTreeMap<Rc<str>, Touched>,
    appended: Vec<(String, String)>,
    erased: Vec<(String, String)>,
    forget: bool,
    /// What the current job's writes replaced, oldest first.
    undo: Vec<(Rc<str>, Option<Rc<str>>, bool)>,
}

struct Touched {
    /// What the commit expects.
    version: Option<Rc<str>>,
    value: Option<Rc<str>>,
    written: bool,
}

impl<'c> Transaction<'c> {
    pub(crate) fn new(cache: &'c Cache) -> Self {
        Self { cache, state: RefCell::default() }
    }

    fn touch<T>(&self, key: &str, with: impl FnOnce(&mut Touched) -> T) -> T {
        let touched = &mut self.state.borrow_mut().touched;
        if let Some(record) = touched.get_mut(key) {
            return with(record);
        }
        let (version, value) = self.cache.get(key).map(|cached| (cached.version.clone(), cached.value.clone())).unzip();
        with(touched.entry(key.into()).or_insert(Touched { version, value, written: false }))
    }

    pub(crate) fn text(&self, key: &str) -> Option<Rc<str>> {
        self.touch(key, |record| record.value.clone())
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Worked<Option<T>> {
        self.text(key).map(|text| decode(key, &text)).transpose()
    }

    pub(crate) fn put(&self, key: &str, record: &impl Serialize) {
        self.write(key, Some(encode(record).into()));
    }

    pub(crate) fn delete(&self, key: &str) {
        if self.text(key).is_some() {
            self.write(key, None);
        }
    }

    pub(crate) fn write(&self, key: &str, value: Option<Rc<str>>) {
        let (value, written) = self.touch(key, |record| {
            (std::mem::replace(&mut record.value, value), std::mem::replace(&mut record.written, true))
        });
        self.state.borrow_mut().undo.push((key.into(), value, written));
    }

    pub(crate) fn append(&self, key: String, entry: String) {
        self.state.borrow_mut().appended.push((key, entry));
    }

    pub(crate) fn erase(&self, key: String, entry: String) {
        self.state.borrow_mut().erased.push((key, entry));
    }

    /// Asks the store to drop the copies that it may still have of what was erased.
    pub(crate) fn forget(&self) {
        self.state.borrow_mut().forget = true;
    }

    /// Runs a job. If it halts, its writes are dropped; its reads stay, so that the commit checks the
    /// grounds of a failure too.
    pub(crate) fn job<T>(&self, run: impl FnOnce() -> Worked<T>) -> Worked<T> {
        let (appended, erased) = {
            let mut state = self.state.borrow_mut();
            state.undo.clear();
            (state.appended.len(), state.erased.len())
        };
        run().inspect_err(|_| {
            let state = &mut *self.state.borrow_mut();
            state.appended.truncate(appended);
            state.erased.truncate(erased);
            for (key, value, written) in state.undo.drain(..).rev() {
                state.touched.entry(key).and_modify(|record| (record.value, record.written) = (value, written));
            }
        })
    }

    /// The commit, the lines that follow it, and the writes for the cache.
    pub(crate) fn finish(self) -> (Commit, String, Writes) {
        let State { touched, appended, erased, forget, .. } = self.state.into_inner();
        let (mut commit, mut lines, mut writes) =
            (Commit { forget, ..Commit::default() }, String::with_capacity(2048), Vec::new());
        for (key, Touched { version, value, written }) in touched {
            commit.expect.push((key.to_string(), version.as_deref().map(Into::into)));
            match (&value, written) {
                (_, false) => continue,
                (None, true) => commit.delete.push(key.to_string()),
                (Some(value), true) => {
                    commit.put.push(key.to_string());
                    lines.extend(["\n", value]);
                }
            }
            writes.push((key.to_string(), value));
        }
        for (keys, entries) in [(&mut commit.append, appended), (&mut commit.erase, erased)] {
            for (key, entry) in entries {
                keys.push(key);
                lines.extend(["\n", &entry]);
            }
        }
        (commit, lines, writes)
    }
}
