// Signs an Agent Card.

import {
  generateKeyPairSync,
  KeyObject,
  randomBytes,
  sign,
  type webcrypto,
  X509Certificate,
} from "node:crypto";
import { AsnConvert } from "@peculiar/asn1-schema";
import * as x509 from "@peculiar/asn1-x509";
import { FlattenedSign } from "jose";
import { messageOf } from "../../errors.js";
import { sha256 } from "../digest.js";
import { badOption, oneOf, text } from "../options.js";

const DEMO_KID = "soa-langgraph-adapter-demo";
const [ED25519, COMMON_NAME] = ["1.3.101.112", "2.5.4.3"];
const DAY_MS = 86_400_000;

export interface Signing {
  alg: "EdDSA";
  kid: string;
  privateKey: KeyObject | webcrypto.CryptoKey;
  /** The certificates in Base64 DER, the key's own first. */
  x5c: string[];
}

/** A detached JWS: `header..signature`. */
export async function signDetached(
  canonical: string,
  { alg, kid, privateKey, x5c }: Signing,
): Promise<string> {
  oneOf("signing.alg", alg, ["EdDSA"]);
  text("signing.kid", kid);
  try {
    const key = privateKey instanceof KeyObject ? privateKey : KeyObject.from(privateKey);
    if (!certificatesIn(x5c)[0]?.checkPrivateKey(key))
      throw new Error("`x5c[0]` is not the key's certificate");
    const jws = await new FlattenedSign(Buffer.from(canonical))
      .setProtectedHeader({ alg, kid, x5c, typ: "soa-agent-card+jws" })
      .sign(key);
    return `${jws.protected}..${jws.signature}`;
  } catch (error) {
    throw badOption(`\`signing\` cannot sign the card: ${messageOf(error)}`);
  }
}

/** The digests by which trust anchors name the chain's keys. */
export function spkiDigests({ x5c }: Signing): string[] {
  return certificatesIn(x5c).map(({ publicKey }) =>
    sha256(publicKey.export({ type: "spki", format: "der" })),
  );
}

function certificatesIn(x5c: string[]): X509Certificate[] {
  return x5c.map((certificate) => new X509Certificate(Buffer.from(certificate, "base64")));
}

/** A new key, with a certificate that it has signed itself. */
export function selfSigned(): Signing {
  console.warn("dimgate: the Agent Card is signed with a throwaway key; pass `signing` in production");
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const value = new x509.AttributeValue({ utf8String: DEMO_KID });
  const commonName = new x509.AttributeTypeAndValue({ type: COMMON_NAME, value });
  const name = new x509.Name([new x509.RelativeDistinguishedName([commonName])]);
  const signatureAlgorithm = new x509.AlgorithmIdentifier({ algorithm: ED25519 });
  const [notBefore, notAfter] = [new Date(Date.now() - DAY_MS), new Date(Date.now() + 365 * DAY_MS)];
  const tbsCertificate = new x509.TBSCertificate({
    version: x509.Version.v3,
    // The first byte keeps the number positive.
    serialNumber: Uint8Array.of(1, ...randomBytes(15)).buffer,
    signature: signatureAlgorithm,
    issuer: name,
    subject: name,
    validity: new x509.Validity({ notBefore, notAfter }),
    subjectPublicKeyInfo: AsnConvert.parse(
      publicKey.export({ type: "spki", format: "der" }),
      x509.SubjectPublicKeyInfo,
    ),
  });
  const signature = sign(null, Buffer.from(AsnConvert.serialize(tbsCertificate)), privateKey);
  const signatureValue = Uint8Array.from(signature).buffer;
  const der = AsnConvert.serialize(
    new x509.Certificate({ tbsCertificate, signatureAlgorithm, signatureValue }),
  );
  return { alg: "EdDSA", kid: DEMO_KID, privateKey, x5c: [Buffer.from(der).toString("base64")] };
}
