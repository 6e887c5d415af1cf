// Generates well-typed expressions in the part of CEL where the kernel and the reference should agree.
//
// Left out, as the kernel differs: `/` on integers, and decimals that binary cannot hold. Left out, as the
// reference lacks them or departs from CEL: `charAt`, `replace`, `reverse`, time zones, fractions of a
// second, a duration plus a time, positions in text past U+FFFF, and changes of case outside ASCII.

/** How tightly a form binds. A hole such as `<int5>` puts brackets around a form that binds less. */
const [CHOICE, OR, AND, RELATION, SUM, PRODUCT, UNARY, MEMBER] = [0, 1, 2, 3, 4, 5, 6, 7];

const members = (...forms) => forms.map((form) => [MEMBER, form]);

// biome-ignore format: a table
const LEAVES = {
  bool: ["true", "false", "args.yes", "args.no", "has(args.map.a)", "has(args.missing)", "args.missing"],
  int: ["0", "1", "2", "3", "7", "0x1F", "100", "args.n", "args.m", "args['n']", "args.nested.n"],
  double: ["0.0", "0.5", "2.0", "1.25", "1e2", "25e-2", "args.d"],
  string: ["''", "'a'", '"b"', "'ab'", "'é'", String.raw`'\u00e9\x61\142'`, String.raw`r'\n'`, "'''a,b'''", "' A '", "args.s", "args.t"],
  key: ["'a'", "'b'", "'é'", "args.s"],
  ints: ["[1, 2, 3]", "[0]", "args.ints", "args.none"],
  strings: ["['a', 'b']", "args.strings", "args.none"],
  map: ["{'a': 1}", "{'b': 0, 'é': 2,}", "args.map"],
  time: ["timestamp(args.time)", "timestamp('2028-02-29T23:59:59Z')", "timestamp('1969-12-31T23:30:00-01:00')", "timestamp(86400)"],
  span: ["duration('1h30m')", "duration('1.5h')", "duration('-45s')", "duration('8760h')", "duration(args.span)"],
};

const relations = (type, operators) => operators.map((op) => [RELATION, `<${type}4> ${op} <${type}4>`]);
const ORDERS = ["==", "!=", "<", "<=", ">", ">="];
const PARTS = ["FullYear", "Month", "Date", "DayOfMonth", "DayOfWeek", "Hours", "Minutes", "Seconds"];

// A call that can fail reads `args`, since the kernel refuses one on constants when it loads the policy.
// `[x]` marks the hole in which the macro's `x` is in scope.
// biome-ignore format: a table
const FORMS = {
  bool: [
    ...Array(6).fill([[OR, "<bool1> || <bool2>"], [AND, "<bool2> && <bool3>"]]).flat(),
    [UNARY, "!<bool6>"], [UNARY, "!<bool7>"],
    ...["int", "double", "string", "time", "span"].flatMap((type) => relations(type, ORDERS)),
    ...["bool", "ints", "strings", "map"].flatMap((type) => relations(type, ["==", "!="])),
    [RELATION, "<int4> < <double4>"], [RELATION, "<double4> >= <int4>"],
    [RELATION, "<int4> in <ints4>"], [RELATION, "<string4> in <strings4>"], [RELATION, "<key4> in <map4>"],
    ...members(
      "<string7>.contains(<string>)", "<string7>.startsWith(<string>)", "<string7>.endsWith(<string>)",
      "<string7>.matches('^a|b$')", String.raw`<string7>.matches(r'^\w*$')`, String.raw`args.wide.matches(r'\d\s?')`,
      "<ints7>.all(x, <bool[x]>)", "<ints7>.exists(x, <bool[x]>)", "<ints7>.exists_one(x, <bool[x]>)",
      "<strings7>.exists(s, s == <string4>)", "<map7>.all(s, s != <key>)", "bool(string(<bool>))",
    ),
  ],
  int: [
    [SUM, "<int4> + <int5>"], [SUM, "<int4> - <int5>"], [PRODUCT, "<int5> * <int6>"], [PRODUCT, "<int5> % <int6>"],
    [UNARY, "-<int7>"],
    ...members(
      "size(<string>)", "size(args.wide + <string5>)", "<ints7>.size()", "size(<map>)", "<ints7>[<int>]", "<map7>[<key>]",
      "<map7>.a", "int(<double>)", "int(string(<int>))", "<string7>.indexOf(<string>)", "<string7>.lastIndexOf(<string>)",
      "<span7>.getHours()", "<span7>.getMinutes()", "<span7>.getSeconds()", `<time7>.get<part>()`, `<time7>.get<part>()`,
    ),
  ],
  double: [
    [SUM, "<double4> + <double5>"], [SUM, "<double4> - <double5>"], [PRODUCT, "<double5> * <double6>"],
    [PRODUCT, "<double5> / 2.0"], [UNARY, "-<double7>"],
    ...members("double(<int>)", "double(string(<double>))"),
  ],
  string: [
    [SUM, "<string4> + <string5>"],
    ...members(
      "string(<int>)", "string(<bool>)", "<string7>.trim()", "args.ascii.lowerAscii()", "args.ascii.upperAscii()",
      "(args.s + <string5>).substring(<int>)", "(args.t + <string5>).substring(<int>, <int>)",
      "<strings7>.join(<string>)", "<strings7>.join()", "<strings7>[<int>]",
    ),
  ],
  ints: [
    [SUM, "<ints4> + <ints5>"],
    ...members(
      "[<int>, <int>]", "<ints7>.filter(x, <bool[x]>)", "<ints7>.map(x, <int[x]>)", "<ints7>.map(x, <bool[x]>, <int[x]>)",
      "<strings7>.map(s, size(s))",
    ),
  ],
  strings: [
    [SUM, "<strings4> + <strings5>"],
    ...members("[<string>]", "<string7>.split(<string>)", "<string7>.split(<string>, <int>)", "<ints7>.map(x, <string[x]>)"),
  ],
  map: members("{'a': <int>, 'b': <int>}", "{<key>: <int>}"),
  time: [[SUM, "<time4> + <span5>"], [SUM, "<time4> - <span5>"]],
  span: [[SUM, "<span4> + <span5>"], [SUM, "<span4> - <span5>"], [SUM, "<time4> - <time5>"]],
};

/** Each form as its binding and its pieces: plain text, or a hole. */
const PIECES = Object.fromEntries(
  Object.entries(FORMS).map(([type, forms]) => [
    type,
    [...forms, [CHOICE, `<bool1> ? <${type}1> : <${type}>`]].map(([binding, form]) => [
      binding,
      form.split(/(<[a-z]+\d?(?:\[x\])?>)/).map((piece) => {
        const [, type, needed = CHOICE, declares] = /^<([a-z]+)(\d)?(\[x\])?>$/.exec(piece) ?? [];
        return type ? { type, needed: Number(needed), declares: Boolean(declares) } : piece;
      }),
    ]),
  ]),
);

const WITH_JSON = ["bool", "bool", "bool", "int", "int", "double", "string", "ints", "strings", "map"];

export function generator(seed) {
  let state = seed;
  /** Mulberry32. */
  function below(end) {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) % end;
  }
  const pick = (choices) => choices[below(choices.length)];
  const some = (make) => Array.from({ length: below(5) }, make);

  function form(type, needed, depth, hasX) {
    const [binding, pieces] = pick(PIECES[type]);
    let text = "";
    for (const piece of pieces) text += typeof piece === "string" ? piece : fill(piece, depth - 1, hasX);
    return binding < needed ? `(${text})` : text;
  }

  function fill({ type, needed, declares }, depth, hasX) {
    if (type === "part") return pick(PARTS);
    if (depth > 0 && type in PIECES && below(4) > 0) return form(type, needed, depth, hasX || declares);
    return type === "int" && (hasX || declares) && below(2) ? "x" : pick(LEAVES[type]);
  }

  return {
    expression: () => form(pick(WITH_JSON), CHOICE, 2 + below(2), false),
    /** What the expressions read, with integers as `BigInt`s. */
    args() {
      const int = () => BigInt(below(9) - 3);
      const text = (letters) => some(() => pick([...letters])).join("");
      const word = () => text("aab, é");
      return {
        yes: true,
        no: false,
        n: int(),
        m: int(),
        nested: { n: int() },
        d: (below(41) - 20) / 4,
        s: word(),
        t: word(),
        ascii: text("aZ@[`{"),
        wide: text("1٣ 😀\u0301"),
        ints: some(int),
        strings: some(word),
        none: [],
        map: Object.fromEntries(some(() => [pick(["a", "b", "é", ""]), int()])),
        time: new Date(1000 * (below(4e9) - 1e9)).toISOString(),
        span: `${below(200) - 100}${pick(["s", "m", "h"])}`,
      };
    },
  };
}
