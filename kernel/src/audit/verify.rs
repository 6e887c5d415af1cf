//! Checks the journal in three passes: each chain in itself, its end against the flow's head, and then
//! against a seal. Gates may go on writing meanwhile.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::OF_STORE;
use super::seal::{self, SealPage, Tip};
use crate::digest;
use crate::protocol::{Millis, Page, Row, Table, Verified, Verify};
use crate::records::journal::{Entry, HEADS, Head, Kind};
use crate::records::{Work, Worked};

/// Faults that are listed. The rest are only counted.
const LISTED: usize = 100;
const UNACCOUNTED: &str = "the payload is gone, and no prune accounts for that";

#[derive(Default, Deserialize, Serialize)]
struct Progress {
    pass: Pass,
    found: Verified,
    /// The key of the last entry read, and its number and hash if it could be read.
    last: Option<(String, Option<(u64, String)>)>,
    /// The newest entry that lacks its payload, and the latest time that a prune accounts for.
    newest_erased: Option<(Millis, String)>,
    pruned_before: Option<Millis>,
    #[serde(skip)]
    lists_all: bool,
}

#[derive(Default, Deserialize, Serialize)]
enum Pass {
    #[default]
    Chains,
    /// The store's own chain, where `Chains` has left it out.
    Prunes,
    /// Names each entry whose erasure no prune accounts for, after this one.
    Erasures(Option<String>),
    /// After this head.
    Heads(Option<String>),
    /// At the page with this digest.
    Seal(String),
}

pub(crate) fn verify(work: &Work, Verify { seal, within }: &Verify) -> Worked<Page<Verified>> {
    let mut progress: Progress = work.resume()?;
    progress.lists_all = within.is_some();
    let prefix = within.as_deref().unwrap_or_default();
    let next = match std::mem::take(&mut progress.pass) {
        Pass::Chains => Some(match progress.chains(work, prefix)? {
            true => Pass::Chains,
            false if prefix.is_empty() => progress.after_chains(),
            false => Pass::Prunes,
        }),
        Pass::Prunes => Some(if progress.chains(work, OF_STORE)? { Pass::Prunes } else { progress.after_chains() }),
        Pass::Erasures(after) => Some(progress.erasures(work, prefix, after.as_deref())?),
        Pass::Heads(after) => progress.heads(work, prefix, after.as_deref())?.or(seal.clone().map(Pass::Seal)),
        Pass::Seal(digest) => progress.seal_page(work, &digest)?,
    };
    Ok(match next {
        Some(pass) => {
            let mut items = Vec::new();
            if progress.lists_all {
                items.push(std::mem::take(&mut progress.found));
            }
            Page { items, ..Page::unfinished(&Progress { pass, ..progress }) }
        }
        None => Page::last(progress.found),
    })
}

fn flow_of(entry_key: &str) -> &str {
    entry_key.rsplit_once('/').map_or(entry_key, |(flow, _)| flow)
}

impl Progress {
    fn fault(&mut self, key: &str, what: &str) {
        self.found.fault_count += 1;
        if self.lists_all || self.found.faults.len() < LISTED {
            self.found.faults.push((key.into(), what.into()));
        }
    }

    /// Whether there is another page.
    fn chains(&mut self, work: &Work, prefix: &str) -> Worked<bool> {
        let (rows, next) = work.scan(Table::Journal, prefix, self.last.as_ref().map(|(key, _)| key.as_str()))?;
        // Read after the entries, a head is at least as far on as they are.
        let mut head_keys: Vec<_> = rows.iter().map(|row| format!("{HEADS}/{}", flow_of(&row.key))).collect();
        head_keys.dedup();
        let heads = work.fetch(Table::Records, head_keys)?.iter();
        let heads: HashMap<_, _> = heads
            .filter_map(|row| {
                Some((row.key.get(HEADS.len() + 1..)?, serde_json::from_str::<Head>(&row.value).ok()?.seq))
            })
            .collect();
        for row in rows {
            let link = self.entry(row, heads.get(flow_of(&row.key)).copied());
            self.last = Some((row.key.clone(), link));
        }
        Ok(next.is_some())
    }

    fn is_unaccounted(&self, erased: Millis) -> bool {
        self.pruned_before.is_none_or(|before| erased >= before)
    }

    fn after_chains(&mut self) -> Pass {
        match self.newest_erased.take().filter(|(time, _)| self.is_unaccounted(*time)) {
            Some(_) if self.lists_all => return Pass::Erasures(None),
            Some((_, key)) => self.fault(&key, UNACCOUNTED),
            None => {}
        }
        Pass::Heads(None)
    }

    fn erasures(&mut self, work: &Work, prefix: &str, after: Option<&str>) -> Worked<Pass> {
        let (rows, next) = work.scan(Table::Journal, prefix, after)?;
        for row in rows {
            let erased = Entry::parse(&row.value).filter(|entry| entry.payload.is_none());
            if erased.is_some_and(|entry| self.is_unaccounted(entry.time().unwrap_or(Millis::MAX))) {
                self.fault(&row.key, UNACCOUNTED);
            }
        }
        Ok(if next.is_some() { Pass::Erasures(next) } else { Pass::Heads(None) })
    }

    /// Gives the entry's number and hash, for the one after it.
    fn entry(&mut self, Row { key, value, .. }: &Row, head_seq: Option<u64>) -> Option<(u64, String)> {
        let before = self.last.take().filter(|(last, _)| flow_of(last) == flow_of(key)).map(|(_, link)| link);
        self.found.flows += usize::from(before.is_none());
        self.found.entries += 1;
        let Some(entry) = Entry::parse(value) else {
            self.fault(key, "the entry cannot be read");
            return None;
        };
        let (header, link) = (&entry.header, before.unwrap_or(Some((0, String::new()))));
        let fault = entry.fault().or(match link {
            _ if !entry.belongs_at(key) => Some("the entry has been moved here from another place"),
            Some((seq, _)) if seq + 1 < header.seq => Some("entries before this one are missing"),
            Some((_, hash)) if hash != header.prev => Some("the entry does not follow from the one before it"),
            _ if head_seq.is_none_or(|seq| seq < header.seq) => Some("the entry lies past its flow's head"),
            _ => None,
        });
        fault.into_iter().for_each(|what| self.fault(key, what));
        if header.kind == Kind::Prune {
            self.pruned_before = self.pruned_before.max(header.before);
        }
        if entry.payload.is_none() {
            self.found.pruned += 1;
            self.newest_erased =
                self.newest_erased.take().max(Some((entry.time().unwrap_or(Millis::MAX), key.clone())));
        }
        Some((header.seq, entry.hash.into()))
    }

    fn heads(&mut self, work: &Work, prefix: &str, after: Option<&str>) -> Worked<Option<Pass>> {
        let (rows, next) = seal::heads(work, prefix, after)?;
        let tips: Vec<_> = rows
            .iter()
            .filter_map(|row| seal::tip(row).map_err(|_| self.fault(&row.key, "the flow's head cannot be read")).ok())
            .collect();
        self.check_tips(work, &tips, "the flow's head")?;
        Ok(next.map(|after| Pass::Heads(Some(after))))
    }

    fn seal_page(&mut self, work: &Work, digest: &str) -> Worked<Option<Pass>> {
        let key = seal::page_key(digest);
        let stored =
            work.fetch(Table::Records, vec![key.clone()])?.first().filter(|row| digest::of_text(&row.value) == digest);
        let Some(SealPage { before, tips }) = stored.and_then(|row| serde_json::from_str(&row.value).ok()) else {
            self.fault(&key, "the store has no such seal: it was removed, or is another store's");
            return Ok(None);
        };
        self.check_tips(work, &tips, "the seal")?;
        Ok(before.map(Pass::Seal))
    }

    fn check_tips(&mut self, work: &Work, tips: &[Tip], witness: &str) -> Worked<()> {
        let rows = work.fetch(Table::Journal, tips.iter().map(|(key, _)| key.clone()).collect())?;
        let hashes: HashMap<_, _> =
            rows.iter().map(|row| (&row.key, Entry::parse(&row.value).map(|entry| entry.hash))).collect();
        for (key, hash) in tips {
            match hashes.get(key) {
                None => self.fault(key, &format!("the entry is missing, though {witness} names it")),
                Some(found) if *found != Some(hash) => {
                    self.fault(key, &format!("the entry is not the one that {witness} names"))
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}
