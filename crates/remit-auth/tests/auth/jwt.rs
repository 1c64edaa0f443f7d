//! Tokens that Node's OpenSSL signed.

use std::process::Command;

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use remit_auth::jwt::decode;
use serde_json::Value;

const SIGN: &str = r"
const { generateKeyPairSync: pair, sign, createHmac, constants } = require('node:crypto');
const rsa = pair('rsa', { modulusLength: 2048 });
const keys = { ES256: pair('ec', { namedCurve: 'P-256' }), ES384: pair('ec', { namedCurve: 'P-384' }), EdDSA: pair('ed25519') };
const part = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
console.log(JSON.stringify('RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 EdDSA HS256'.split(' ').map((alg) => {
  const { privateKey: key, publicKey } = keys[alg] ?? rsa, jwk = publicKey.export({ format: 'jwk' });
  const message = `${part({ alg })}.${part({ sub: 'ana', exp: 4e9 })}`;
  const pss = alg[0] == 'P' && { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: alg.slice(2) / 8 };
  const signature = alg == 'HS256' ? createHmac('sha256', jwk.n).update(message).digest()
    : sign(alg == 'EdDSA' ? null : `sha${alg.slice(2)}`, Buffer.from(message), { key, dsaEncoding: 'ieee-p1363', ...pss });
  return [alg, jwk, `${message}.${signature.toString('base64url')}`];
})));
";

#[test]
fn each_public_key_algorithm_verifies_its_own_tokens_and_no_others() {
    let node = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/test-tools/bin/node");
    let output = Command::new(node).env_clear().args(["-e", SIGN]).output().unwrap();
    let signed: Vec<(Algorithm, Jwk, String)> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(signed.len(), 10);
    for (algorithm, own_key, token) in &signed {
        let rules = Validation::new(*algorithm);
        for (_, jwk, _) in &signed {
            let key = DecodingKey::from_jwk(jwk).unwrap();
            let is_valid = jwk == own_key && *algorithm != Algorithm::HS256;
            assert_eq!(decode::<Value>(token, &key, &rules).is_ok(), is_valid, "{algorithm:?}");
            // `ana` becomes `ann`.
            let forged = token.replacen("eyJzdWIiOiJhbmEi", "eyJzdWIiOiJhbm4i", 1);
            assert!(decode::<Value>(&forged, &key, &rules).is_err());
        }
    }
}
