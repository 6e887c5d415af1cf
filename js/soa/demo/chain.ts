// The demo back end's audit rows, each of which hashes the one before.

import type { ActiveMode, Permission } from "../../protocol.js";
import type { RetentionClass } from "../audit/forwarder.js";
import { canonicalJson, newId, sha256 } from "../digest.js";

export interface Entry extends Permission {
  session_id: string;
  tool: string;
  args_digest: string;
  capability: ActiveMode;
  retention_class: RetentionClass;
}

export interface AuditRecord extends Entry {
  id: string;
  timestamp: string;
  prev_hash: string;
  this_hash: string;
}

export class AuditChain {
  readonly records: AuditRecord[] = [];

  get head(): string {
    return this.records.at(-1)?.this_hash ?? "GENESIS";
  }

  append(entry: Entry): AuditRecord {
    const timestamp = new Date().toISOString();
    const row = {
      id: newId("aud"),
      timestamp,
      sink_timestamp: timestamp,
      subject_id: "none",
      handler: "Interactive",
      signer_key_id: "",
      ...entry,
      prev_hash: this.head,
    };
    const record = { ...row, this_hash: sha256(row.prev_hash + canonicalJson(row)) };
    this.records.push(record);
    return record;
  }
}
