export type { Mode, PolicyProposal } from "../protocol.js";
export type { ModelOptions } from "./consultation.js";
export {
  type Executors,
  LangChainROAWrapper,
  type ProposalOutcome,
  type Proposed,
  type ProposeOptions,
  type ROAOptions,
  type ROAResult,
  type RunOptions,
} from "./wrapper.js";
