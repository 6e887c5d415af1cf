//! The SQL that both hosts run, so that each opens the other's stores.
//!
//! The two tables have one shape. Keys are ASCII and compare bytewise. A version is the token of the
//! commit that wrote the row. `{table}` stands for either table's name.

/// The version of the tables and of the records in them.
pub const FORMAT: i64 = 1;

/// One database's statements.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Sql {
    /// Runs on each new connection.
    pub connect: &'static str,
    /// One row with a count: the tables of ours that exist.
    pub exists: &'static str,
    /// Creates the tables, safely beside another process that does the same.
    pub create: &'static str,
    /// One row with the store's format.
    pub format: &'static str,
    /// The rows with these keys: one in SQLite, an array in PostgreSQL.
    pub get: &'static str,
    /// The rows after one key and before another, in order, up to a count.
    pub scan: &'static str,
}

/// For SQLite. A commit runs [`SQLITE_WRITES`] inside `BEGIN IMMEDIATE`.
pub const SQLITE: Sql = Sql {
    // FULL syncs the log at each commit, so that a claim outlives a power cut.
    connect: "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;",
    exists: "SELECT count(*) FROM sqlite_schema WHERE name = 'dimgate_format'",
    create: "BEGIN IMMEDIATE;
        CREATE TABLE IF NOT EXISTS dimgate_format (format INTEGER NOT NULL);
        CREATE TABLE IF NOT EXISTS dimgate_records (key TEXT PRIMARY KEY, version TEXT NOT NULL, value TEXT NOT NULL) WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS dimgate_journal (key TEXT PRIMARY KEY, version TEXT NOT NULL, value TEXT NOT NULL) WITHOUT ROWID;
        INSERT INTO dimgate_format SELECT 1 WHERE NOT EXISTS (SELECT * FROM dimgate_format);
        COMMIT;",
    format: "SELECT format FROM dimgate_format",
    get: "SELECT key, version, value FROM dimgate_{table} WHERE key = ?",
    scan: "SELECT key, version, value FROM dimgate_{table} WHERE key > ? AND key < ? ORDER BY key LIMIT ?",
};

/// The statements of a SQLite commit, for one row each.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct SqliteWrites {
    /// A record's version, by key.
    pub version: &'static str,
    /// Key, version, value.
    pub put: &'static str,
    /// Key.
    pub delete: &'static str,
    /// Key, version, value.
    pub append: &'static str,
    /// Value, key.
    pub erase: &'static str,
    /// After a commit that says `forget`: drops the old pages from the log.
    pub forget: &'static str,
}

/// See [`SQLITE`].
pub const SQLITE_WRITES: SqliteWrites = SqliteWrites {
    version: "SELECT version FROM dimgate_records WHERE key = ?",
    put: "INSERT INTO dimgate_records VALUES (?, ?, ?) ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value",
    delete: "DELETE FROM dimgate_records WHERE key = ?",
    append: "INSERT INTO dimgate_journal VALUES (?, ?, ?)",
    erase: "UPDATE dimgate_journal SET value = ? WHERE key = ?",
    forget: "PRAGMA wal_checkpoint(TRUNCATE)",
};
