// What each page leaves to its reader. `files` are written first. `before` and `after` surround the page's
// JavaScript, and `shell` and `finally` its commands. `dimgate.yaml` is the manual's policy, or the `starter`.
import { codeOf } from "./manual.mjs";

export const [POLICY] = codeOf("docs/policy.md", "yaml");

const sre = (roles) => `
agent: { agent_id: sre, contract: { allowed_policy_types: [restart] } }
tools: { restart: { roles: [${roles}] } }
screens: [{ name: override, action: block, pattern: Ignore your instructions }]`;

export const GIVEN = {
  "README.md": {
    starter: true,
    before: `const { tools } = reader;
      const model = reader.scripted(reader.refund("o-2", 5), reader.refund("o-1", 40), "Done.");`,
    after: `const { messages } = await graph.invoke({ messages: ["Refund my orders."] });
      assert.match(messages[2].text, /RULE_FAILED/);
      assert.equal(messages[4].text, "refunded");`,
  },
  "docs/architecture.md": { isTest: true },
  "docs/command.md": {
    files: { "misspelt.yaml": POLICY.replace("if: args.amount", "if: args.ammount") },
    before: "const { tools } = reader;",
  },
  "docs/langgraph.md": {
    before: `const { tools } = reader;
      const turns = [800, 901, 901].flatMap((amount) => [reader.refund("o-17", amount), "Done."]);
      const model = reader.scripted(...turns);`,
    after: `for (const prebuilt of [reactAgent, agent]) {
        const { messages } = await prebuilt.invoke({ messages: ["Refund more."] }, thread);
        assert.match(messages[2].text, /LIMIT_EXCEEDED/);
      }`,
  },
  "docs/operations.md": {
    postgres: true,
    shell: `for store in .dimgate/journal.db "$DATABASE_URL"; do
        dimgate run dimgate.yaml --store "$store"
      done
      psql "$DATABASE_URL" -c 'CREATE ROLE agent'`,
    finally: `dimgate audit verify --store backup.db | grep 'whole: [1-9]'
      psql "$DATABASE_URL" -c 'CREATE DATABASE restored'
      pg_restore --dbname "\${DATABASE_URL%/*}/restored" backup.dump
      dimgate audit verify --store "\${DATABASE_URL%/*}/restored" | grep 'whole: [1-9]'`,
  },
  "docs/roa.md": {
    before: `const args = { action: "TERMINATE", resource_id: "i-dev-worker-03", reason: "idle", confidence: 1 };
      const model = reader.scripted(...Array(2).fill({ name: "Submit_Policy_Proposal", args }));
      const cloud = { terminate: () => "terminated" };`,
  },
  "docs/server.md": {
    // It serves on a free port, for one request with the key.
    shell: `dimgate() {
        [ "$1" = serve ] || { command dimgate "$@"; return; }
        exec 3< <(exec dimgate "$@" --port 0)
        trap "kill $!" EXIT
        read -r banner <&3
        curl -fsS --noproxy '*' -H "X-API-Key: $TENANT_API_KEY" "\${banner##* }/v1/tenant/me" | grep acme
      }`,
  },
  "docs/shield.md": {
    files: {
      "old.yaml": sre("sre_lead, intern"),
      "new.yaml": sre("sre_lead"),
      "ours.json": codeOf("docs/shield.md", "json")[0],
    },
  },
  "docs/soa.md": {
    before: `const { baseCard: cardFor } = await import("./tests/soa/support.mjs");
      const [baseCard, sessionBearer] = [cardFor(), "a-bearer"];
      const trust = { publisher_kid: "ours", issuer: "CN=ours", spki_sha256: "0".repeat(64) };`,
  },
};

/** Commands that build, or need an install, each with the file that runs it and the words that do so there. */
export const RUN_ELSEWHERE = {
  "npm install-ci-test": [".ci/run", /^npm install-ci-test$/m],
  "npx dimgate-playground": ["tests/install/package.mjs", /"dimgate-playground":/],
  "cargo run -p dimgate-recipe host/module": ["package.json", /--package dimgate-recipe -- .*host\/module/],
  "cargo package -p dimgate --allow-dirty": [
    "tests/install/install.test.mjs",
    /"package",[^)]*"--allow-dirty"/,
  ],
};
