// Where the kernel departs from CEL's specification on purpose.
//
// `closed` matches the words with which the kernel refuses the policy or rejects the call. `misread` names
// cases that have another value, which only "numbers are JSON's" may excuse.

export const DIFFERENCES = [
  {
    why: "numbers are JSON's: there is one type, so `%` takes fractions and no number is unsigned",
    misread: [
      "mod_not_support",
      "unary_minus_no_overload",
      "uint64_overflow_negative",
      "negative_no_overload",
    ],
    count: 4,
  },
  {
    why: "numbers are JSON's: none is past 2^53, where a tool might read another",
    closed: /past 2\^53|expected (a number|an integer), found `-?\d/,
    count: 59,
  },
  { why: "numbers are JSON's: none is infinite or NaN", closed: /division by zero/, count: 8 },
  { why: "JSON has no bytes", closed: /bytes are not supported|unknown (function|name) `bytes`/, count: 108 },
  { why: "a map's keys are strings, as in JSON", closed: /keys are strings|as key, found/, count: 29 },
  {
    why: "types are not values: `int` and `double` could not be told apart, and a schema says what an argument is",
    closed: /unknown (function|name) `(type|bool|int|uint|double|string|null_type|list|map|google)`/,
    count: 31,
  },
  {
    why: "`format` and `quote` only make text for people, which `reason` and `feedback` do with braces",
    closed: /unknown function `(format|quote)`/,
    count: 92,
  },
  { why: "the module has no database of time zones", closed: /named time zones/, count: 5 },
  {
    why: "an unknown name or a test that is no boolean is a mistake, also where `||` or `&&` would absorb it",
    closed: /unknown (function|name)|is never true or false/,
    count: 23,
  },
  { why: "a `let` name is one word, and not `true`, `false` or `null`", closed: /could not spell/, count: 7 },
];
