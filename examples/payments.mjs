// A payment gate whose facts are looked up for each decision: `node examples/payments.mjs`.
import { createGate } from "dimgate";

const books = {
  accounts: new Map([["operating", { balance: 5000 }]]),
  payees: new Map([["acme", { blocked: false, payments: 14 }]]),
};

const gate = await createGate({
  policy: new URL("../scenarios/payments/config.yaml", import.meta.url),
  store: "memory",
  facts: { accounts: (id) => books.accounts.get(id), payees: (id) => books.payees.get(id) },
});
const flow = gate.flow({ agent: "payables_bot" });

async function pay(callId, invoice, amount) {
  const args = { invoice, account: "operating", payee: "acme", amount };
  const { verdict, reason } = await flow.run({ tool: "pay", args, callId }, (checked) => {
    books.accounts.get(checked.account).balance -= checked.amount;
  });
  console.log(`${invoice}: ${verdict}, ${reason}; balance ${books.accounts.get("operating").balance}`);
}

await pay("call-1", "inv-1", 1500);
await pay("call-2", "inv-1", 1500); // The same invoice again: not paid twice.
await pay("call-3", "inv-2", 3000); // The first payment has left too little.
await gate.close();
