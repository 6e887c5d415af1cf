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
    connect: "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
        PRAGMA wal_autocheckpoint = 4000;",
    exists: "SELECT count(*) FROM sqlite_schema WHERE name = 'dimgate_format'",
    create: "BEGIN IMMEDIATE;
        CREATE TABLE IF NOT EXISTS dimgate_format (format INTEGER NOT NULL);
        CREATE TABLE IF NOT EXISTS dimgate_records (key TEXT NOT NULL PRIMARY KEY, version TEXT NOT NULL, value TEXT NOT NULL);
        CREATE TABLE IF NOT EXISTS dimgate_journal (key TEXT NOT NULL PRIMARY KEY, version TEXT NOT NULL, value TEXT NOT NULL);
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
    /// After a commit that says `forget`: drops the old pages from the log. Its row starts with 1 if it
    /// has to wait for another connection.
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

/// For PostgreSQL. A commit runs [`POSTGRES_WRITES`].
pub const POSTGRES: Sql = Sql {
    // Behind a pooler each transaction may get another session, so a session has no state.
    connect: "",
    exists: "SELECT count(to_regclass('dimgate_format'))",
    create: POSTGRES_CREATE,
    format: "SELECT format::bigint FROM dimgate_format",
    get: "SELECT key, version, value FROM dimgate_{table} WHERE key = ANY ($1)",
    scan: "SELECT key, version, value FROM dimgate_{table} WHERE key > $1 AND key < $2 ORDER BY key LIMIT $3",
};

/// The statements of a PostgreSQL commit. The first try is `attempt` alone; any more share a transaction.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct PostgresWrites {
    /// Takes the JSON of a change, and of `{locks, holding, resent, wait}`: the `locks` of the last
    /// answer, whether they are still held, whether this change may have been committed already, and the
    /// milliseconds to wait for locks.
    ///
    /// Gives the JSON of `{done, fresh, locks, now}`. With `fresh` records, the change conflicts and the
    /// transaction holds `locks`. With neither `done` nor `fresh`, it needs a new transaction.
    pub attempt: &'static str,
    /// Starts the transaction.
    pub begin: &'static str,
    /// Gives up its locks and starts another.
    pub restart: &'static str,
}

/// See [`POSTGRES`].
pub const POSTGRES_WRITES: PostgresWrites = PostgresWrites {
    attempt: "SELECT dimgate_commit($1::text::jsonb, $2::text::jsonb)",
    begin: "BEGIN ISOLATION LEVEL READ COMMITTED",
    restart: "ROLLBACK AND CHAIN",
};

/// What a `postgres://` URL can set, each with the environment variable that stands in for it.
pub const POSTGRES_SETTINGS: [(&str, &str); 12] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
];

const POSTGRES_CREATE: &str = r#"BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL lock_timeout = '10s';
SELECT pg_advisory_xact_lock(hashtext('dimgate'), 0);
DO $create$ BEGIN
IF EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'dimgate_format') THEN
    RETURN;
END IF;
CREATE TABLE dimgate_format (format integer NOT NULL);
CREATE TABLE dimgate_records (key text COLLATE "C" PRIMARY KEY, version text NOT NULL, value text NOT NULL);
CREATE TABLE dimgate_journal (key text COLLATE "C" PRIMARY KEY, version text NOT NULL, value text NOT NULL);
INSERT INTO dimgate_format VALUES (1);

-- Plans are kept, and one made while a table was small must not scan it once it is large.
CREATE FUNCTION dimgate_commit(change jsonb, attempt jsonb) RETURNS text
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $commit$
DECLARE
    token text := change->>'token';
    deadline timestamptz := clock_timestamp() + (attempt->>'wait')::float8 * interval '1 ms';
    -- Advisory locks of this class are this store's alone.
    class integer := 'dimgate_records'::regclass::oid::integer;
    locks integer[];
    lock integer;
    entry jsonb;
    fresh json;
    done boolean := false;
BEGIN
    -- A lock is a key's hash, negated if exclusive. Lock 1 is the whole store's.
    locks := ARRAY(
        SELECT min(id) FROM (
            SELECT 1
            UNION ALL SELECT jsonb_array_elements_text(attempt->'locks')::integer
            UNION ALL SELECT sign * (hashtext(key) & 2147483647 | 2) FROM (
                SELECT 1, jsonb_array_elements(change->'expect')->>0
                UNION ALL SELECT -1, jsonb_array_elements(change->'put')->>0
                UNION ALL SELECT -1, jsonb_array_elements_text(change->'delete')
                UNION ALL SELECT -1, jsonb_array_elements(change->'erase')->>0
                UNION ALL SELECT -1, change#>>'{append,0,0}'
            ) AS keys (sign, key) WHERE key IS NOT NULL
        ) AS wanted (id) GROUP BY abs(id) ORDER BY abs(id));
    -- The server's table of locks has a fixed size.
    IF locks[1] = -1 OR cardinality(locks) > 4 * current_setting('max_locks_per_transaction')::integer THEN
        locks := '{-1}';
    END IF;

    <<try>> BEGIN
        -- At a higher level, the snapshot would be older than the locks.
        EXIT try WHEN current_setting('transaction_isolation') <> 'read committed';
        FOREACH lock IN ARRAY locks LOOP
            CONTINUE WHEN CASE WHEN lock < 0 THEN pg_try_advisory_xact_lock(class, -lock)
                ELSE pg_try_advisory_xact_lock_shared(class, lock) END;
            -- Waiting out of order could deadlock.
            EXIT try WHEN (attempt->'holding')::boolean;
            PERFORM set_config('lock_timeout',
                greatest(1, ceil(1000 * extract(epoch FROM deadline - clock_timestamp())))::text, true);
            PERFORM CASE WHEN lock < 0 THEN pg_advisory_xact_lock(class, -lock)
                ELSE pg_advisory_xact_lock_shared(class, lock) END;
        END LOOP;
        PERFORM set_config('lock_timeout', greatest(1, (attempt->>'wait')::bigint)::text, true),
            -- A host that freezes must not keep its locks.
            set_config('idle_in_transaction_session_timeout', '10s', true),
            set_config('synchronous_commit',
                CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true);

        IF (attempt->'resent')::boolean THEN
            done := EXISTS (SELECT FROM dimgate_journal WHERE key = change#>>'{append,0,0}' AND version = token)
                OR EXISTS (SELECT FROM dimgate_records WHERE key = change#>>'{put,0,0}' AND version = token);
            EXIT try WHEN done;
        END IF;

        SELECT json_agg(json_build_array(expected->>0, to_json(stored)) ORDER BY place) INTO fresh
        FROM jsonb_array_elements(change->'expect') WITH ORDINALITY AS expect (expected, place)
        LEFT JOIN LATERAL (SELECT * FROM dimgate_records WHERE key = expected->>0 LIMIT 1) AS stored ON true
        WHERE stored.version IS DISTINCT FROM expected->>1;
        EXIT try WHEN fresh IS NOT NULL;

        -- Row by row, so that a change that only checks needs no right to write.
        FOR entry IN SELECT jsonb_array_elements(change->'put') LOOP
            INSERT INTO dimgate_records VALUES (entry->>0, token, entry->>1)
            ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value;
        END LOOP;
        FOR entry IN SELECT jsonb_array_elements(change->'delete') LOOP
            DELETE FROM dimgate_records WHERE key = entry#>>'{}';
        END LOOP;
        FOR entry IN SELECT jsonb_array_elements(change->'append') LOOP
            INSERT INTO dimgate_journal VALUES (entry->>0, token, entry->>1);
        END LOOP;
        FOR entry IN SELECT jsonb_array_elements(change->'erase') LOOP
            UPDATE dimgate_journal SET value = entry->>1 WHERE key = entry->>0;
        END LOOP;
        done := true;
    END try;
    RETURN json_build_object('done', done, 'fresh', fresh, 'locks', CASE WHEN done THEN '{}' ELSE locks END,
        'now', floor(1000 * extract(epoch FROM clock_timestamp()))::bigint);
END $commit$;
END $create$;
COMMIT;"#;

/// A location with one of these is meant for PostgreSQL. Taken for a path, it would put a password in a file's name.
pub const POSTGRES_SIGNS: [&str; 3] = ["postgres:", "postgresql:", "password="];
/// The store of a gate that names none.
pub const DEFAULT_STORE: &str = ".dimgate/journal.db";
