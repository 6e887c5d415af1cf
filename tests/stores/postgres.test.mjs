import assert from "node:assert/strict";
import { after, test as anyTest } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { change, commit, get, row, scan } from "./cases.mjs";
import { Cluster, connect, query, withoutPostgres } from "./cluster.mjs";
import { audit, effectsIn, payment, policyWith } from "./payments.mjs";
import { newPath } from "./places.mjs";
import { Relay } from "./relay.mjs";
import { HOSTS, Worker } from "./workers.mjs";

const policy = policyWith(1000);
const access = { "pg_hba.conf": "local all dimgate trust\nlocal all all scram-sha-256\n" };
const cluster = withoutPostgres ? undefined : await Cluster.start({}, access);
after(() => cluster?.stop());

const test = (name, body) => anyTest(name, { skip: withoutPostgres }, body);

/** Makes a change in a transaction that stays open, and so keeps its locks. */
async function hold(t, location, held) {
  const client = await connect(location);
  t.after(() => client.end());
  await client.query("BEGIN ISOLATION LEVEL READ COMMITTED");
  await client.query("SELECT dimgate_commit($1, $2)", [
    held,
    { locks: [], holding: false, resent: false, wait: 10_000 },
  ]);
  return () => client.query("COMMIT");
}

async function untilWaiting(count) {
  while ((await query(cluster.url, "SELECT FROM pg_locks WHERE NOT granted")).length !== count)
    await sleep(5);
}

function atCommitOfEntry(location, statement) {
  return query(
    location,
    `CREATE FUNCTION hook() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${statement}; RETURN NEW; END $$;
     CREATE CONSTRAINT TRIGGER hook AFTER INSERT ON dimgate_journal INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION hook()`,
  );
}

for (const host of HOSTS) {
  test(`${host}: a newer format is refused`, async (t) => {
    const location = await cluster.location();
    const worker = await Worker.in(t, host).open(location);
    await query(location, "UPDATE dimgate_format SET format = 2");
    const { error, message } = await worker.ask({ open: { location } });
    assert.equal(error, "STORE_UNAVAILABLE");
    assert.match(message, /it has format 2, and this version of dimgate reads 1/);
  });

  test(`${host}: a role with a password and no right to create can use the tables`, async (t) => {
    const location = await cluster.location();
    await Worker.in(t, host).open(location);
    const [{ schema }] = await query(location, "SELECT current_schema() AS schema");
    await query(
      location,
      `CREATE ROLE ${host} LOGIN PASSWORD 'p@ss/wörd';
       GRANT USAGE ON SCHEMA ${schema} TO ${host};
       GRANT SELECT ON dimgate_format TO ${host};
       GRANT SELECT, INSERT, UPDATE, DELETE ON dimgate_records TO ${host};
       GRANT SELECT, INSERT ON dimgate_journal TO ${host}`,
    );
    for (const [invoice, credentials, env] of [
      [1, `${host}:p%40ss%2Fw%C3%B6rd@`, { PGPASSWORD: "overridden" }],
      [2, "", { PGUSER: host, PGPASSWORD: "p@ss/wörd" }],
    ]) {
      const worker = await Worker.in(t, host, { env }).open(location.replace("dimgate@", credentials), {
        policy,
      });
      assert.equal((await worker.run(newPath("effects"), [payment(invoice)]))[0].code, "OK");
    }
  });

  test(`${host}: a failure to connect says why, and never shows the password`, async (t) => {
    const [worker, url] = [Worker.in(t, host), cluster.url.replace("dimgate@", "dimgate:hunter2@")];
    for (const [location, code, why] of [
      [url.replace("dimgate:", "nobody:"), "STORE_UNAVAILABLE", /password authentication failed/],
      [`${url}?dbname=missing`, "STORE_UNAVAILABLE", /database "missing" does not exist/],
      [`${url}?port=1`, "STORE_UNAVAILABLE", /ENOENT|No such file/],
      [`${url}?sslmod=require`, "BAD_REQUEST", /a parameter other than host, port/],
      [`${url}?connect_timeout=soon`, "BAD_REQUEST", /`connect_timeout` must be a number/],
      [url.replace("hunter2", "hunter2?hunter2=x"), "BAD_REQUEST", /a parameter other than/],
      [url.replace("hunter2", "hunter2%ff"), "BAD_REQUEST", /a stray `%`/],
    ]) {
      const { error, message } = await worker.ask({ open: { location } });
      assert.match(message, why);
      assert.equal(error, code);
      assert.doesNotMatch(message, /hunter2/);
    }
  });

  test(`${host}: commits contend only where one writes what the other relies on`, async (t) => {
    const location = await cluster.location();
    const worker = await Worker.in(t, host).open(location, { busyTimeout: 50 });
    const release = await hold(
      t,
      location,
      change("held", { expect: { read: null }, put: { written: "1" } }),
    );
    const many = Object.fromEntries(Array.from({ length: 1000 }, (_, index) => [`k${index}`, "v"]));
    for (const parts of [{ put: { read: "1" } }, { expect: { written: null } }, { put: many }])
      assert.equal((await worker.step(commit(change("t", parts)))).error, "STORE_BUSY");
    assert.deepEqual(
      await worker.step(commit(change("t", { expect: { read: null }, put: { other: "1" } }))),
      [],
    );
    await worker.open(await cluster.location(), { busyTimeout: 50 });
    assert.deepEqual(await worker.step(commit(change("t", { put: { written: "1" } }))), []);
    await release();
  });

  for (const isolation of ["read\\ committed", "repeatable\\ read", "serializable"]) {
    test(`${host}: under ${isolation.replace("\\", "")}, a commit sees the one that it waited for`, async (t) => {
      const location = await cluster.location({ default_transaction_isolation: isolation });
      const worker = await Worker.in(t, host).open(location);
      const release = await hold(t, location, change("held", { put: { a: "1" } }));
      const conflicts = worker.step(
        commit(change("t", { expect: { a: null }, put: { b: "1" } }), change("t")),
      );
      await untilWaiting(1);
      await release();
      assert.deepEqual(await conflicts, [[["a", row("a", "held", "1")]]]);
    });
  }

  test(`${host}: after a second conflict, nobody gets in while the change is made again`, async (t) => {
    const [location, relay] = [await cluster.location(), await Relay.in(t, cluster)];
    const worker = await Worker.in(t, host).open(relay.to(location));
    const rival = await Worker.in(t, host).open(location, { busyTimeout: 50 });
    const [stale, delayed] = [change("t", { expect: { a: "t0" }, put: { a: "x" } }), relay.delay("third")];
    const conflicts = worker.step(commit(stale, stale, change("t", { put: { a: "third" } })));
    const goOn = await delayed;
    assert.equal((await rival.step(commit(change("rival", { put: { a: "x" } })))).error, "STORE_BUSY");
    goOn();
    assert.equal((await conflicts).length, 2);
  });

  test(`${host}: a new change that needs a lock in use gives its own up to wait for it`, async (t) => {
    const location = await cluster.location();
    const worker = await Worker.in(t, host).open(location);
    const release = await hold(t, location, change("held", { expect: { b: null } }));
    const stale = change("t", { expect: { a: "t0" } });
    const conflicts = worker.step(commit(stale, stale, change("t", { put: { b: "1" } })));
    await untilWaiting(1);
    await release();
    assert.equal((await conflicts).length, 2);
    assert.deepEqual(await worker.step(scan("records")), [row("b", "t", "1")]);
  });

  test(`${host}: a commit is one round trip, and synchronous though the server's default is not`, async (t) => {
    const [location, relay] = [await cluster.location(), await Relay.in(t, cluster)];
    const worker = await Worker.in(t, host).open(relay.to(location));
    await atCommitOfEntry(location, "ASSERT current_setting('synchronous_commit') = 'on'");
    const before = relay.requests;
    assert.deepEqual(await worker.step(commit(change("t", { put: { a: "1" }, append: { j: "1" } }))), []);
    assert.equal(relay.requests - before, 1);
  });

  test(`${host}: the time is the server's, and follows it`, async (t) => {
    // A function of this name earlier in the path stands in for a server whose clock is off.
    const location = await cluster.location();
    const [{ schema }] = await query(location, "SELECT current_schema() AS schema");
    const setClock = (year) =>
      query(
        location,
        `CREATE OR REPLACE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT timestamptz '${year}-06-01' $$`,
      );
    const year = async () => new Date(await worker.step({ now: [] })).getUTCFullYear();
    await setClock(2001);
    const worker = await Worker.in(t, host).open(location.replace(schema, `${schema},pg_catalog`));
    assert.equal(await year(), 2001);
    await setClock(2002);
    await worker.step(commit(change("t")));
    assert.equal(await year(), 2002);
  });

  for (const lose of ["request", "answer"]) {
    test(`${host}: a call whose commit loses its ${lose} runs once`, async (t) => {
      const [location, relay, effects] = [
        await cluster.location(),
        await Relay.in(t, cluster),
        newPath("effects"),
      ];
      const worker = await Worker.in(t, host).open(relay.to(location), { policy });
      await worker.run(effects, [payment(1)]);
      relay.cut("pay-2", lose);
      const [{ code, replayed, unsettled }] = await worker.run(effects, [payment(2)]);
      assert.deepEqual([relay.hasCut, code, replayed, unsettled], [true, "OK", false, false]);
      assert.equal(effectsIn(effects).length, 2);
      assert.equal((await audit(location)).decisions, 2);
    });

    test(`${host}: a change made after a conflict is applied once if COMMIT loses its ${lose}`, async (t) => {
      const [location, relay] = [await cluster.location(), await Relay.in(t, cluster)];
      const worker = await Worker.in(t, host).open(relay.to(location));
      relay.cut("\x0bCOMMIT\0", lose);
      const step = commit(change("t", { expect: { a: "t0" } }), change("t", { put: { a: "1" } }));
      assert.deepEqual([await worker.step(step), relay.hasCut], [[[["a", null]]], true]);
      assert.deepEqual(await worker.step(scan("records")), [row("a", "t", "1")]);
    });
  }

  test(`${host}: a commit that is still under way when its connection ends is waited for`, async (t) => {
    const [location, relay] = [await cluster.location(), await Relay.in(t, cluster)];
    const worker = await Worker.in(t, host).open(relay.to(location));
    // The notice is the answer on which the relay cuts.
    await atCommitOfEntry(location, "RAISE NOTICE 'started'; PERFORM pg_sleep(0.3)");
    relay.cut("slow", "answer");
    assert.deepEqual(
      [await worker.step(commit(change("t", { append: { j: "slow" } }))), relay.hasCut],
      [[], true],
    );
    assert.deepEqual(await worker.step(get("journal", "j")), [row("j", "t", "slow")]);
  });

  test(`${host}: while the server is full, silent or down nothing runs, and afterwards the call does`, async (t) => {
    const [location, relay, effects] = [
      await cluster.location(),
      await Relay.in(t, cluster),
      newPath("effects"),
    ];
    const worker = Worker.in(t, host);
    await worker.open(`${relay.to(location)}&connect_timeout=1`, { policy, busyTimeout: 100 });
    const troubles = [
      [
        /no space/,
        () => atCommitOfEntry(location, "RAISE disk_full USING MESSAGE = 'no space'"),
        () => query(location, "DROP FUNCTION hook CASCADE"),
      ],
      [
        /timeout/,
        () => Object.assign(relay, { silent: true }),
        () => Object.assign(relay, { silent: false }),
      ],
      [/cannot be used/, () => cluster.stop(), () => cluster.resume()],
    ];
    for (const [invoice, [why, begin, end]] of troubles.entries()) {
      await begin();
      const [{ code, reason }] = await worker.run(effects, [payment(invoice)]);
      await end();
      assert.deepEqual([code, effectsIn(effects).length], ["STORE_UNAVAILABLE", invoice]);
      assert.match(reason, why);
      assert.equal((await worker.run(effects, [payment(invoice)]))[0].code, "OK");
    }
  });

  test(`${host}: idle connections neither fail the next call when they die nor keep the process alive`, async (t) => {
    const location = await cluster.location();
    const worker = await Worker.in(t, host).open(location, { policy });
    await query(
      location,
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'dimgate'",
    );
    assert.equal((await worker.run(newPath("effects"), [payment(1)]))[0].code, "OK");
    assert.equal(await worker.finish(), 0);
  });
}

test("processes that race to create the tables all open them", async (t) => {
  const workers = [...HOSTS, ...HOSTS, ...HOSTS].map((host) => Worker.in(t, host));
  for (const isolation of ["read\\ committed", "serializable", "read\\ committed", "serializable"]) {
    const location = await cluster.location({ default_transaction_isolation: isolation });
    await Promise.all(workers.map((worker) => worker.open(location)));
    assert.deepEqual(await query(location, "SELECT * FROM dimgate_format"), [{ format: 1 }]);
  }
});
