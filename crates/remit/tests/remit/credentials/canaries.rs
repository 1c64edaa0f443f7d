//! An upstream that says back the credential which it was sent.

use super::*;
use crate::harness::assert_has;

#[tokio::test]
async fn p8_no_lent_secret_or_token_reaches_the_model_the_log_or_the_data_folder() {
    const FILE: &str = "[secrets.key]\nfile = 'keys/{tenant}'\nupstreams = ['up']";
    const COMMAND: &str = "[secrets.key]\ncommand = ['/bin/cat', 'keys/{tenant}']\nupstreams = ['up']";
    let kinds: [&[&str]; 6] = [
        &[MCP, "bearer.secret = 'key'\nlist_as.tenant = 'acme'\n", FILE],
        &[API, "api.bearer.secret = 'key'\n", COMMAND],
        &[API, "auth.jwt = {}\n", ISSUER],
        &[API, "[upstreams.up.auth.exchange]", CLIENT, ISSUER],
        &[API, "[upstreams.up.auth.client_credentials]", CLIENT],
        &[MCP, LOGIN],
    ];
    for parts in kinds {
        let rig = Rig::new(parts).await;
        rig.give_key("keys/acme", "acme").await;
        if parts.contains(&LOGIN) {
            rig.log_in("").await;
        }
        let server = rig.serve().await;
        let keys = format!("{}{JWKS}", server.url);
        rig.provider.set(json!({ "trustedKeys": keys })).await;
        if parts[1].contains("jwt") {
            rig.upstream.set(json!({ "issuer": "https://remit.example", "jwks": keys })).await;
        }
        let echoed = call(&agent(&server, "acme", "ana").await, &server, "echo").await;
        // Any JWT would be masked for its form. This mask is that of a value which Remit holds.
        assert_has(echoed.text(), "[masked:secret:");
        let token = rig.upstream.get("tokens").await.as_array_mut().unwrap().pop().unwrap();
        assert!(!echoed.message.to_string().contains(token.as_str().unwrap()));
        server.stop().await;
        rig.assert_nothing_kept().await;
    }
}
