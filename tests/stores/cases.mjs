// What every store must do, as plain data. Each case starts on an empty store, and is a list of steps,
// each with what it must give.

/** What it writes is expected to be absent, unless `expect` says otherwise. */
export function change(
  token,
  { expect = {}, put = {}, remove = [], append = {}, erase = {}, forget = false } = {},
) {
  const absent = Object.fromEntries(Object.keys(put).map((key) => [key, null]));
  const pairs = Object.entries;
  return {
    token,
    expect: pairs({ ...absent, ...expect }),
    put: pairs(put),
    delete: remove,
    append: pairs(append),
    erase: pairs(erase),
    forget,
  };
}

export const row = (key, version, value) => ({ key, version, value });

/** The first change, and one for each conflict. It gives the fresh records of each conflict. */
export const commit = (...changes) => ({ commit: changes });
export const get = (table, ...keys) => ({ get: [table, keys] });
export const scan = (table, after = "", before = "\x7f", limit = 10_000) => ({
  scan: [table, after, before, limit],
});

const NO_CHANGE_LEFT = { error: "KERNEL_FAULT" };
const SORTED = ["%41", "-", "/", "10", "9", "@", "B", "Z", "_", "a", "a-b", "a/b", "aB", "ab", "~"];
const ODD_KEYS = ['"', "'; --", ",", "NULL", "\\", "k".repeat(1000), "{a,b}"];
const ODD_VALUES = [
  "",
  "null",
  "007",
  "1e3",
  ' {"a": "\\u0000\\n"} ',
  "'\"\\\t$1?%",
  "é€😀\u2028",
  "x".repeat(9 << 20),
];
const MANY = Array.from({ length: 20_000 }, (_, index) => `k${String(index).padStart(5, "0")}`);

const each = (keys, value) => Object.fromEntries(keys.map((key) => [key, value]));
const rows = (keys, version, value) => keys.map((key) => row(key, version, value));
const start = [commit(change("t1", { put: { a: "1", b: "2" }, append: { j: "entry" } })), []];
const untouched = [
  [scan("records"), [row("a", "t1", "1"), row("b", "t1", "2")]],
  [scan("journal"), [row("j", "t1", "entry")]],
];

export const CASES = {
  "a new store is empty, and an empty change leaves it so": [
    [commit(change("t1")), []],
    [get("records", "a"), []],
    [get("journal"), []],
    [scan("records"), []],
    [scan("journal"), []],
  ],
  "rows take the token as their version, each in its own table": [
    start,
    [get("records", "b", "j", "a"), [row("a", "t1", "1"), row("b", "t1", "2")]],
    [get("journal", "a", "j"), [row("j", "t1", "entry")]],
  ],
  "a record that is written changes, and one that is only read does not": [
    start,
    [commit(change("t2", { expect: { a: "t1", b: "t1", c: null }, put: { a: "3" } })), []],
    [scan("records"), [row("a", "t2", "3"), row("b", "t1", "2")]],
  ],
  "a deleted record is absent, and can come back": [
    start,
    [commit(change("t2", { expect: { a: "t1", c: null }, remove: ["a", "c"] })), []],
    [scan("records"), [row("b", "t1", "2")]],
    [commit(change("t3", { put: { a: "4" } })), []],
    [get("records", "a"), [row("a", "t3", "4")]],
  ],
  "a conflict gives just the records that differ, and only the next change is applied": [
    start,
    [
      commit(
        change("t2", { expect: { a: "t0", b: "t1", c: "t1" }, put: { lost: "1" }, append: { k: "first" } }),
        change("t2", { expect: { a: "t1" }, put: { a: "5" }, append: { k: "second" } }),
      ),
      [
        [
          ["a", row("a", "t1", "1")],
          ["c", null],
        ],
      ],
    ],
    [scan("records"), [row("a", "t2", "5"), row("b", "t1", "2")]],
    [get("journal", "k"), [row("k", "t2", "second")]],
  ],
  "each new change is checked too, whatever keys it has": [
    start,
    [
      commit(
        change("t2", { put: { a: "x" } }),
        change("t2", { expect: { c: "t1" }, put: { d: "x" } }),
        change("t2", { expect: { b: null }, put: { e: "x" } }),
        change("t2", { expect: { b: "t1" }, put: { b: "y" } }),
      ),
      [[["a", row("a", "t1", "1")]], [["c", null]], [["b", row("b", "t1", "2")]]],
    ],
    [scan("records"), [row("a", "t1", "1"), row("b", "t2", "y")]],
  ],
  "a change that only checks can conflict, and then write": [
    start,
    [
      commit(change("t2", { expect: { a: null } }), change("t2", { expect: { a: "t1" }, put: { a: "6" } })),
      [[["a", row("a", "t1", "1")]]],
    ],
    [get("records", "a"), [row("a", "t2", "6")]],
  ],
  "a change that writes can conflict, and then only check": [
    start,
    [
      commit(change("t2", { put: { a: "x" }, append: { k: "x" } }), change("t2", { expect: { a: "t1" } })),
      [[["a", row("a", "t1", "1")]]],
    ],
    ...untouched,
  ],
  "a failure to decide again is passed on, changes nothing and leaves no lock": [
    start,
    [commit(change("t2", { put: { a: "x", c: "x" } })), NO_CHANGE_LEFT],
    [
      commit(change("t3", { put: { a: "x" } }), change("t3", { put: { b: "x" }, append: { k: "x" } })),
      NO_CHANGE_LEFT,
    ],
    ...untouched,
    [commit(change("t4", { expect: { b: "t1" }, put: { b: "7" } })), []],
  ],
  "an entry that exists fails the whole change": [
    start,
    [
      commit(
        change("t2", { expect: { b: "t1" }, put: { c: "x" }, remove: ["b"], append: { i: "x", j: "x" } }),
      ),
      { error: "STORE_UNAVAILABLE" },
    ],
    ...untouched,
    [commit(change("t3", { append: { i: "x" } })), []],
  ],
  "an erased entry keeps its version, and erasing creates none": [
    start,
    [commit(change("t2", { erase: { j: "bare", k: "bare" }, forget: true })), []],
    [scan("journal"), [row("j", "t1", "bare")]],
  ],
  "a scan is bytewise, leaves out both bounds and stops at its limit": [
    [
      commit(change("t1", { put: each(SORTED.toReversed(), "v"), append: each(SORTED.toReversed(), "v") })),
      [],
    ],
    ...["records", "journal"].flatMap((table) => [
      [scan(table), rows(SORTED, "t1", "v")],
      [scan(table, "B", "a-b"), rows(["Z", "_", "a"], "t1", "v")],
      [scan(table, "A", "b", 2), rows(["B", "Z"], "t1", "v")],
      [scan(table, "a", "a"), []],
      [scan(table, "b", "a"), []],
      [get(table, "b", "AB", "a_b"), []],
    ]),
  ],
  "any printable key will do": [
    [commit(change("t1", { put: each(ODD_KEYS, "v") })), []],
    [get("records", ...ODD_KEYS), rows(ODD_KEYS, "t1", "v")],
    [commit(change("t2", { expect: each(ODD_KEYS, "t1"), remove: ODD_KEYS })), []],
    [scan("records"), []],
  ],
  "values come back exactly": [
    [commit(change("1.10", { put: { ...ODD_VALUES } })), []],
    [scan("records"), ODD_VALUES.map((value, index) => row(String(index), "1.10", value))],
  ],
  "a change can have very many keys": [
    start,
    [
      commit(
        change("t2", { put: { a: "x" } }),
        change("t2", { expect: { c: "t1" } }),
        change("t2", { put: each(MANY, "v") }),
      ),
      [[["a", row("a", "t1", "1")]], [["c", null]]],
    ],
    [commit(change("t3", { expect: each(MANY, "t2") })), []],
    [scan("records", "k19997"), rows(MANY.slice(-2), "t2", "v")],
  ],
};
