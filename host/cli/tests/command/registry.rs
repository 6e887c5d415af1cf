use serde_json::json;

use crate::sandbox::{SHOP, Sandbox};

#[test]
fn a_diff_that_widens_exits_1() {
    let sandbox = Sandbox::new().with("tight.yaml", &SHOP.replace("<= 1000", "<= 900"));
    sandbox.run("diff shop.yaml shop.yaml").exits(0).prints("0 changes");
    sandbox
        .run("diff shop.yaml tight.yaml")
        .exits(0)
        .prints("narrower tools.refund.rules: added: require `args.amount <= 900`");
    assert_eq!(sandbox.run("diff tight.yaml shop.yaml --json").exits(1).json()["widens"], json!(true));
    sandbox.run("diff shop.yaml missing.yaml").exits(2).notes("missing.yaml");
}

#[test]
fn a_push_that_widens_must_be_meant() {
    let sandbox = Sandbox::new().with("tight.yaml", &SHOP.replace("<= 1000", "<= 900"));
    sandbox.run("registry push tight.yaml --dry-run").exits(2).notes("there is no store");
    sandbox.pipe("decide shop.yaml --store .dimgate/journal.db", "").exits(0);
    sandbox.run("registry push tight.yaml --dry-run").exits(0);
    sandbox.run("registry show").exits(1).notes("nothing is permitted");
    sandbox.run("registry push tight.yaml --by dana").exits(0).prints("pushed");
    sandbox.run("registry push shop.yaml").exits(1).prints("wider").prints("--allow-widening");
    sandbox.run("registry push shop.yaml --allow-widening --tenant acme").exits(0);
    sandbox.run("registry show --tenant acme").exits(0).prints("<= 1000");
    let shown = sandbox.run("registry show --tenant other").exits(0).stdout;
    sandbox.with("shown.json", &shown).run("diff tight.yaml shown.json").exits(0).prints("0 changes");
}
