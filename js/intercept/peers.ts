// LangChain is an optional peer. Loading it here lets a missing package name its install command, while
// the functions that use it stay synchronous.

import { importing } from "../errors.js";

export const [messages, { parsePartialJson }, singletons, langgraph, { ToolNode }] = await importing(
  "@langchain/langgraph @langchain/core",
  () =>
    Promise.all([
      import("@langchain/core/messages"),
      import("@langchain/core/output_parsers"),
      import("@langchain/core/singletons"),
      import("@langchain/langgraph"),
      import("@langchain/langgraph/prebuilt"),
    ]),
);
