//! A store in memory, which also holds the kernel to what it promises of a commit.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use dimgate_kernel::Kernel;
use dimgate_kernel::protocol::{Batch, Command, Commit, Job, Millis, Read, Reply, Row, Step, Table};

/// The expected records that differed, as they are now.
pub(crate) type Conflict = Vec<(String, Option<Row>)>;

#[derive(Default)]
pub(crate) struct Store {
    records: BTreeMap<String, Row>,
    journal: BTreeMap<String, Row>,
    batches: u64,
}

pub(crate) fn job(command: Command) -> Job {
    Job { command, cursor: None, facts: None, rows: None, replies: None }
}

/// Parts the kernel's answer into its reply and the values to write.
pub(crate) fn parse(answer: &str) -> (Reply, Vec<&str>) {
    let mut lines = answer.split('\n');
    (serde_json::from_str(lines.next().unwrap()).unwrap(), lines.collect())
}

impl Store {
    /// Runs one job, with nobody else at the store, until it needs no more of it.
    pub(crate) fn run(&mut self, kernel: &mut Kernel, job: &mut Job, now: Millis) -> Step {
        let mut fresh = None;
        for _ in 0..1000 {
            self.batches += 1;
            let (token, secret_key) = (format!("alone.{}", self.batches), Some("key".into()));
            let answer =
                kernel.run(Batch { handle: 0, now, token: token.clone(), secret_key, jobs: vec![job.clone()], fresh });
            let (mut reply, values) = parse(&answer);
            fresh = self.commit(&reply.commit, &values, &token).err();
            match reply.steps.remove(0) {
                _ if fresh.is_some() => {}
                Step::NeedRows(read) => job.rows.get_or_insert_default().push((read.clone(), self.read(&read))),
                step => return step,
            }
        }
        panic!("{job:?} never ends")
    }

    /// As if no commit had succeeded. No version will come again.
    pub(crate) fn clear(&mut self) {
        *self = Self { batches: self.batches, ..Self::default() };
    }

    pub(crate) fn read(&self, read: &Read) -> Vec<Row> {
        let (Read::Get { table, .. } | Read::Scan { table, .. }) = read;
        let rows = if *table == Table::Records { &self.records } else { &self.journal };
        match read {
            Read::Get { keys, .. } => keys.iter().filter_map(|key| rows.get(key)).cloned().collect(),
            Read::Scan { after, before, limit, .. } => {
                let later = rows.range::<String, _>((Excluded(after), Unbounded)).map(|(_, row)| row);
                later.take_while(|row| row.key < *before).take(*limit).cloned().collect()
            }
        }
    }

    pub(crate) fn commit(&mut self, commit: &Commit, values: &[&str], token: &str) -> Result<(), Conflict> {
        let Commit { expect, put, delete, append, erase, .. } = commit;
        for key in expect.iter().map(|(key, _)| key).chain(append) {
            assert!(key.len() <= 2000 && key.bytes().all(|byte| byte.is_ascii_graphic()), "{key:?} is no key");
        }
        let stale =
            expect.iter().filter(|(key, version)| self.records.get(key).map(|row| &row.version) != version.as_ref());
        let conflict: Conflict = stale.map(|(key, _)| (key.clone(), self.records.get(key).cloned())).collect();
        if !conflict.is_empty() {
            return Err(conflict);
        }
        assert_eq!(values.len(), put.len() + append.len() + erase.len(), "a value is not one line");
        assert!(values.iter().all(|value| !value.contains('\0')), "PostgreSQL's text holds no NUL");
        let mut values = values.iter();
        let mut row =
            |key: &String| Row { key: key.clone(), version: token.into(), value: (*values.next().unwrap()).into() };
        for key in put {
            self.records.insert(key.clone(), row(key));
        }
        for key in delete {
            self.records.remove(key);
        }
        for key in append {
            assert!(self.journal.insert(key.clone(), row(key)).is_none(), "the entry {key} is appended twice");
        }
        for key in erase {
            assert!(self.journal.insert(key.clone(), row(key)).is_some(), "the entry {key} is erased and absent");
        }
        Ok(())
    }
}
