-- A dump of a store of format 4, with the same tasks as 0.1.0.sql.
BEGIN TRANSACTION;
CREATE TABLE audit_blocks (
    block BIGINT NOT NULL PRIMARY KEY,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL
);
CREATE TABLE audit_chains (
    chain BIGINT NOT NULL PRIMARY KEY,
    -- The head of the chain before, when this one started.
    tie_position BIGINT NOT NULL,
    tie_link TEXT NOT NULL,
    head_position BIGINT NOT NULL,
    head_link TEXT NOT NULL
);
INSERT INTO "audit_chains" VALUES(1,0,'0000000000000000000000000000000000000000000000000000000000000000',12,'c80fd69c7d2bf0e2769f7efac7115991f72f6d385a73a82aaaaa273d2cec6605');
CREATE TABLE audit_firsts (
    term TEXT NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    at BIGINT NOT NULL
);
CREATE TABLE audit_index (
    revision BIGINT NOT NULL
);
INSERT INTO "audit_index" VALUES(0);
CREATE TABLE audit_parts (
    block BIGINT NOT NULL,
    part BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (block, part)
);
CREATE TABLE audit_records (
    chain BIGINT NOT NULL,
    position BIGINT NOT NULL,
    -- These three repeat fields of the record, for queries.
    id TEXT NOT NULL,
    at BIGINT NOT NULL,
    tenant TEXT NOT NULL,
    link TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (chain, position)
);
INSERT INTO "audit_records" VALUES(1,1,'01a2e30ba57e05f66c0df4ba59840fed',1799105521022,'acme','ec3f6212c830e6adb71c06f48d813716fb6816c935e5892371b542fe3b61c9db','{"id":"01a2e30ba57e05f66c0df4ba59840fed","at":1799105521022,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"tasks/open","origin":"host:app","outcome":"allowed","reason":"authenticated","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","salt":"8b49b6ad7592a829cda7a2021cfcce09"}');
INSERT INTO "audit_records" VALUES(1,2,'01a2e30ba586a138d61bced682c23623',1799105521030,'acme','6727411d368adc770808bed0192a3a6ee2e1eaf845a8b63f872eed94686b7786','{"id":"01a2e30ba586a138d61bced682c23623","at":1799105521030,"principal":"reader","tenant":"acme","task":"01a2e30ba5868d9243720beb33508110","action":"tasks/open","origin":"host:app","outcome":"allowed","reason":"authenticated","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","salt":"bd5ef10a562afe330952b77ceead3b54"}');
INSERT INTO "audit_records" VALUES(1,3,'01a2e30ba58ad03a59015e605b139f10',1799105521036,'acme','bf9cda4df1d0fa6ec7a87e8dfd06b7b57f6e8123c7bd59491f8cf4c427d84404','{"id":"01a2e30ba58ad03a59015e605b139f10","at":1799105521036,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"send","destination":["bo@partner.example"],"origin":"request","outcome":"allowed","reason":"granted","rules":["line 1"],"policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"a496e5c1c28757b18bd7ac1b2069b53b","digest":"69a137d0d03959d1e108fc7f0226295ab5f337193e15de1e668a21341408a68d","operation":"01a2e30ba58c855234dcfdc7d80ae0a6","tier":2,"salt":"3ed691f2aad1f43a615c34d2755763e9"}');
INSERT INTO "audit_records" VALUES(1,4,'01a2e30ba58ad03a59015e605b139f10',1799105521042,'acme','b7d9cc78588c28e68644db254033f4d84c0abf1b5a5448e2d764a99a11263955','{"id":"01a2e30ba58ad03a59015e605b139f10","at":1799105521042,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"send","destination":["bo@partner.example"],"origin":"request","outcome":"completed","reason":"upstream_answered","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"a496e5c1c28757b18bd7ac1b2069b53b","digest":"69a137d0d03959d1e108fc7f0226295ab5f337193e15de1e668a21341408a68d","operation":"01a2e30ba58c855234dcfdc7d80ae0a6","tier":2,"salt":"af3f76ead44100fa226db3b104999699"}');
INSERT INTO "audit_records" VALUES(1,5,'01a2e30ba596c155dcebe53edcd3b10a',1799105521048,'acme','c1640f779f07d79a7f3daea0bf65081e938bbed1b0572bcf8c8dc78d1ed67adb','{"id":"01a2e30ba596c155dcebe53edcd3b10a","at":1799105521048,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["pending"],"origin":"inference","outcome":"awaiting_approval","reason":"tier_3","detail":"tier_3: its contract makes it tier 3\nrequest_not_public: everyone (as nothing says who can see `id`) may not have the user''s request","advice":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"90fa032ee86af794f981ded100221d3032f0905abc83857eabd965d09f95a249","operation":"01a2e30ba5986f291bf396d6d10e6dbc","tier":3,"salt":"4991016a5b4304f82b2c86a95195a8b3"}');
INSERT INTO "audit_records" VALUES(1,6,'01a2e30ba59bd21fe4f39ba41f202e44',1799105521053,'acme','99b40029a4f82aed995c9685818bc2e7d39df85b8eb71d4ea2d84859c65258f2','{"id":"01a2e30ba59bd21fe4f39ba41f202e44","at":1799105521053,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["finished"],"origin":"inference","outcome":"awaiting_approval","reason":"tier_3","detail":"tier_3: its contract makes it tier 3\nrequest_not_public: everyone (as nothing says who can see `id`) may not have the user''s request","advice":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"c09dd414da12f1a3e86bf86654de47bcb5bb1789e4003777384f73b3cf13f751","operation":"01a2e30ba59cd5853cf747e2ce328978","tier":3,"salt":"ffae58653851985eb3e71d7d686d75e3"}');
INSERT INTO "audit_records" VALUES(1,7,'01a2e30ba59bd21fe4f39ba41f202e44',1799105521059,'acme','da6af99cc8c94b6a076f7051302f2636af5298966be326c3de9a358e8f2002cb','{"id":"01a2e30ba59bd21fe4f39ba41f202e44","at":1799105521059,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["finished"],"origin":"inference","outcome":"approved","reason":"person","detail":"approved by lead","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"c09dd414da12f1a3e86bf86654de47bcb5bb1789e4003777384f73b3cf13f751","operation":"01a2e30ba59cd5853cf747e2ce328978","tier":3,"salt":"b2d3633efd610f486cb0fbdf9f24a0a0"}');
INSERT INTO "audit_records" VALUES(1,8,'01a2e30ba5a9219fa2425c1dac50ec16',1799105521066,'acme','8043f2186f3b565d2a1c1196e2ab2292cbe37236736b9e2cc4f9394926885722','{"id":"01a2e30ba5a9219fa2425c1dac50ec16","at":1799105521066,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["finished"],"origin":"inference","outcome":"allowed","reason":"approved","rules":["line 1"],"policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"c09dd414da12f1a3e86bf86654de47bcb5bb1789e4003777384f73b3cf13f751","operation":"01a2e30ba59cd5853cf747e2ce328978","tier":3,"salt":"c03e48dd6974515712633dd6a74d0a68"}');
INSERT INTO "audit_records" VALUES(1,9,'01a2e30ba5a9219fa2425c1dac50ec16',1799105521070,'acme','86755e1715e5a952d6e3902999d88ee7d2082f80778b652f6be9cadd8dea68da','{"id":"01a2e30ba5a9219fa2425c1dac50ec16","at":1799105521070,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["finished"],"origin":"inference","outcome":"completed","reason":"upstream_answered","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"c09dd414da12f1a3e86bf86654de47bcb5bb1789e4003777384f73b3cf13f751","operation":"01a2e30ba59cd5853cf747e2ce328978","tier":3,"salt":"c6fac15e49bab0814de955cb8a91901d"}');
INSERT INTO "audit_records" VALUES(1,10,'01a2e30ba5b21357be15d88d7630c532',1799105521075,'acme','c3d4bc7cbe4a770dfbdd5e494626d32811740ba7e264ba05f8575fd7c57ceff0','{"id":"01a2e30ba5b21357be15d88d7630c532","at":1799105521075,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["denied"],"origin":"inference","outcome":"awaiting_approval","reason":"tier_3","detail":"tier_3: its contract makes it tier 3\nrequest_not_public: everyone (as nothing says who can see `id`) may not have the user''s request","advice":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"033fdd94c52f4f95fd215131e6b6726561819374050245fc9c68ffa289c9c74e","operation":"01a2e30ba5b3520153babaafe7eb6f40","tier":3,"salt":"6bf81f69d78d1598a3556772a8f28197"}');
INSERT INTO "audit_records" VALUES(1,11,'01a2e30ba5b21357be15d88d7630c532',1799105521083,'acme','a857e9f50028dd97cadad21c56be8e6c6e629f9eb263960eab7fa794ef94ee39','{"id":"01a2e30ba5b21357be15d88d7630c532","at":1799105521083,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["denied"],"origin":"inference","outcome":"declined","reason":"person","detail":"denied by lead","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"033fdd94c52f4f95fd215131e6b6726561819374050245fc9c68ffa289c9c74e","operation":"01a2e30ba5b3520153babaafe7eb6f40","tier":3,"salt":"3a02ae2664e3dfcdd3ade68f47828445"}');
INSERT INTO "audit_records" VALUES(1,12,'01a2e30ba5c20ad4b3b04f40a655b209',1799105521091,'acme','c80fd69c7d2bf0e2769f7efac7115991f72f6d385a73a82aaaaa273d2cec6605','{"id":"01a2e30ba5c20ad4b3b04f40a655b209","at":1799105521091,"principal":"reader","tenant":"acme","task":"01a2e30ba5868d9243720beb33508110","action":"read","resource":["secret"],"origin":"inference","outcome":"allowed","reason":"permitted","rules":["line 1"],"policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"248c793a4dd73b52c15f8dea5fd34121","salt":"ce1ea1560547337aa53688ecc4b77f44"}');
CREATE TABLE audit_remains (
    chain BIGINT NOT NULL,
    -- Of the first.
    position BIGINT NOT NULL,
    -- The id of the record of the erasure.
    erasure TEXT NOT NULL,
    -- Of the last.
    link TEXT NOT NULL,
    leaves TEXT NOT NULL,
    PRIMARY KEY (chain, position)
);
CREATE TABLE audit_sightings (
    block BIGINT NOT NULL,
    term TEXT NOT NULL,
    tenant TEXT NOT NULL,
    at BIGINT NOT NULL,
    chain BIGINT NOT NULL,
    position BIGINT NOT NULL
);
CREATE TABLE audit_spans (
    chain BIGINT NOT NULL,
    first_position BIGINT NOT NULL,
    last_position BIGINT NOT NULL,
    block BIGINT NOT NULL,
    PRIMARY KEY (chain, last_position)
);
CREATE TABLE counters (
    -- How many audit chains were ever started. Without it the newest could be removed unnoticed.
    chains BIGINT NOT NULL,
    -- Raised after a failure, to learn whether the store can be written again.
    recoveries BIGINT NOT NULL
, tombstones BIGINT NOT NULL DEFAULT 0);
INSERT INTO "counters" VALUES(1,0,0);
CREATE TABLE entries (
    kind TEXT NOT NULL,
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    version BIGINT NOT NULL,
    due_at BIGINT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (kind, tenant, name)
);
INSERT INTO "entries" VALUES('root-key','','id',1,9223372036854775807,'a16314e618e14240');
CREATE TABLE marks (
    store TEXT NOT NULL,
    tenant TEXT NOT NULL,
    key TEXT NOT NULL,
    version BIGINT NOT NULL,
    labels TEXT NOT NULL,
    PRIMARY KEY (store, tenant, key)
);
CREATE TABLE migrations (version BIGINT NOT NULL PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
INSERT INTO "migrations" VALUES(2);
INSERT INTO "migrations" VALUES(3);
INSERT INTO "migrations" VALUES(4);
CREATE TABLE operations (
    id TEXT NOT NULL PRIMARY KEY,
    task TEXT NOT NULL,
    tenant TEXT NOT NULL,
    digest TEXT NOT NULL,
    state TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    note TEXT,
    call TEXT NOT NULL,
    result TEXT
, answer TEXT, erased BIGINT NOT NULL DEFAULT 0);
INSERT INTO "operations" VALUES('01a2e30ba58c855234dcfdc7d80ae0a6','01a2e30ba57eb524c033de888f82d7f8','acme','69a137d0d03959d1e108fc7f0226295ab5f337193e15de1e668a21341408a68d','closed',1799105521034,1799105581045,'ran, and its result was sent','{"surface":"tool","name":"send","proposed":"{\"to\": \"bo@partner.example\", \"body\": \"one\"}","arguments":"{\"to\": \"bo@partner.example\", \"body\": \"one\"}","upstream":"notes","tier":2,"concerns":[],"record":{"id":"01a2e30ba58ad03a59015e605b139f10","at":1799105521034,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"send","destination":["bo@partner.example"],"origin":"request","outcome":"","reason":"","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"a496e5c1c28757b18bd7ac1b2069b53b","digest":"69a137d0d03959d1e108fc7f0226295ab5f337193e15de1e668a21341408a68d","operation":"01a2e30ba58c855234dcfdc7d80ae0a6","tier":2},"versions":{"by_resource":{},"target":null},"offers":[],"key":null,"host":"app","is_host_run":false}','{"result":{"content":[{"type": "text", "text": "[\"send\", {\"to\": \"bo@partner.example\", \"body\": \"one\"}]"}]},"epoch":0,"rules":"04f20f0710d6436eac0ca3ca382cd5b8"}',NULL,0);
INSERT INTO "operations" VALUES('01a2e30ba5986f291bf396d6d10e6dbc','01a2e30ba57eb524c033de888f82d7f8','acme','90fa032ee86af794f981ded100221d3032f0905abc83857eabd965d09f95a249','pending',1799105521046,2114465521048,NULL,'{"surface":"tool","name":"erase","proposed":"{\"id\": \"pending\"}","arguments":"{\"id\": \"pending\"}","upstream":"notes","tier":3,"concerns":[{"code":"tier_3","detail":"its contract makes it tier 3","instead":null,"explanation":"its contract makes it tier 3","remedy":null,"read":null},{"code":"request_not_public","detail":"someone who can see `id` may not see the user''s request","instead":"Give the answer to the user, or write only to people who could already read it. Rewording changes nothing.","explanation":"everyone (as nothing says who can see `id`) may not have the user''s request","remedy":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","read":null}],"record":{"id":"01a2e30ba596c155dcebe53edcd3b10a","at":1799105521046,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["pending"],"origin":"inference","outcome":"","reason":"","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"90fa032ee86af794f981ded100221d3032f0905abc83857eabd965d09f95a249","operation":"01a2e30ba5986f291bf396d6d10e6dbc","tier":3},"versions":{"by_resource":{},"target":null},"offers":[],"sources":[{"argument":"id","value":"pending","origin":"inference","field":null}],"key":null,"host":"app","is_host_run":false}',NULL,NULL,0);
INSERT INTO "operations" VALUES('01a2e30ba59cd5853cf747e2ce328978','01a2e30ba57eb524c033de888f82d7f8','acme','c09dd414da12f1a3e86bf86654de47bcb5bb1789e4003777384f73b3cf13f751','finished',1799105521051,2114465521070,'ran','{"surface":"tool","name":"erase","proposed":"{\"id\": \"finished\"}","arguments":"{\"id\": \"finished\"}","upstream":"notes","tier":3,"concerns":[{"code":"tier_3","detail":"its contract makes it tier 3","instead":null,"explanation":"its contract makes it tier 3","remedy":null,"read":null},{"code":"request_not_public","detail":"someone who can see `id` may not see the user''s request","instead":"Give the answer to the user, or write only to people who could already read it. Rewording changes nothing.","explanation":"everyone (as nothing says who can see `id`) may not have the user''s request","remedy":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","read":null}],"record":{"id":"01a2e30ba59bd21fe4f39ba41f202e44","at":1799105521051,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["finished"],"origin":"inference","outcome":"","reason":"","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"c09dd414da12f1a3e86bf86654de47bcb5bb1789e4003777384f73b3cf13f751","operation":"01a2e30ba59cd5853cf747e2ce328978","tier":3},"versions":{"by_resource":{},"target":null},"offers":[],"sources":[{"argument":"id","value":"finished","origin":"inference","field":null}],"key":null,"host":"app","is_host_run":false}','{"result":{"content":[{"type": "text", "text": "[\"erase\", {\"id\": \"finished\"}]"}]},"epoch":0,"rules":"04f20f0710d6436eac0ca3ca382cd5b8"}','{"by":"lead","person":{"user":"lead","roles":[],"via":"key"},"scope":"call","at":1799105521059}',0);
INSERT INTO "operations" VALUES('01a2e30ba5b3520153babaafe7eb6f40','01a2e30ba57eb524c033de888f82d7f8','acme','033fdd94c52f4f95fd215131e6b6726561819374050245fc9c68ffa289c9c74e','declined',1799105521074,2114465521075,'denied by lead','{"surface":"tool","name":"erase","proposed":"{\"id\": \"denied\"}","arguments":"{\"id\": \"denied\"}","upstream":"notes","tier":3,"concerns":[{"code":"tier_3","detail":"its contract makes it tier 3","instead":null,"explanation":"its contract makes it tier 3","remedy":null,"read":null},{"code":"request_not_public","detail":"someone who can see `id` may not see the user''s request","instead":"Give the answer to the user, or write only to people who could already read it. Rewording changes nothing.","explanation":"everyone (as nothing says who can see `id`) may not have the user''s request","remedy":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","read":null}],"record":{"id":"01a2e30ba5b21357be15d88d7630c532","at":1799105521074,"principal":"sender","tenant":"acme","task":"01a2e30ba57eb524c033de888f82d7f8","action":"erase","resource":["denied"],"origin":"inference","outcome":"","reason":"","policy_version":"04f20f0710d6436eac0ca3ca382cd5b8","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"033fdd94c52f4f95fd215131e6b6726561819374050245fc9c68ffa289c9c74e","operation":"01a2e30ba5b3520153babaafe7eb6f40","tier":3},"versions":{"by_resource":{},"target":null},"offers":[],"sources":[{"argument":"id","value":"denied","origin":"inference","field":null}],"key":null,"host":"app","is_host_run":false}',NULL,NULL,0);
CREATE TABLE pins (
    upstream TEXT NOT NULL,
    name TEXT NOT NULL,
    accepted TEXT,
    offered TEXT,
    PRIMARY KEY (upstream, name)
);
INSERT INTO "pins" VALUES('notes','',NULL,NULL);
INSERT INTO "pins" VALUES('notes','tool:erase','{"inputSchema":{"properties":{"id":{}},"type":"object"},"name":"erase"}',NULL);
INSERT INTO "pins" VALUES('notes','tool:read','{"inputSchema":{"properties":{"id":{}},"type":"object"},"name":"read"}',NULL);
INSERT INTO "pins" VALUES('notes','tool:send','{"inputSchema":{"properties":{"body":{},"to":{}},"type":"object"},"name":"send"}',NULL);
CREATE TABLE tasks (
    id TEXT NOT NULL PRIMARY KEY,
    tenant TEXT NOT NULL,
    user_name TEXT NOT NULL,
    version BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    identity TEXT NOT NULL,
    state TEXT NOT NULL
, erased BIGINT NOT NULL DEFAULT 0);
INSERT INTO "tasks" VALUES('01a2e30ba57eb524c033de888f82d7f8','acme','sender',5,1799105521022,'{"host":"app","parent":null,"project":null,"attributes":{}}','{"view":"complete","epoch":0,"turns":1,"ended":null,"grants":{"own":[{"terms":{"tool":"send","max":2,"values":{},"patterns":{},"caps":{},"expires_in":null,"per":null},"issuer":"host","since":1799105521022}],"used":{"0":{"calls":1,"totals":{},"standing":null,"since":1799105521036}},"since":1799105521022},"members":[],"labels":{"exposed":null,"clauses":[]},"typed":"Write to bo@partner.example.\n","vouchers":{"named":{"young":{"130547075250051196839457131146531229384":null,"315099157792969798920006452586825104855":null},"old":{}},"vouched":{"young":{"141988360314032873985939272550609483043":"vouched","159593827093451941780121805171500808960":"vouched"},"old":{}},"quoted":{"young":{},"old":{}}},"places":{"known":{"young":{},"old":{}},"forgotten":[]},"suspicion":0}',0);
INSERT INTO "tasks" VALUES('01a2e30ba5868d9243720beb33508110','acme','reader',1,1799105521030,'{"host":"app","parent":null,"project":null,"attributes":{}}','{"view":"complete","epoch":0,"turns":1,"ended":null,"grants":{"own":[{"terms":{"tool":"send","max":2,"values":{},"patterns":{},"caps":{},"expires_in":null,"per":null},"issuer":"host","since":1799105521030}],"used":{},"since":1799105521030},"members":[],"labels":{"exposed":{"decision":"01a2e30ba5c20ad4b3b04f40a655b209","source":"notes/read","is_stored":false},"clauses":[{"audience":[{"upstream":"notes"}],"restricted":true,"steered":false,"from":{"decision":"01a2e30ba5c20ad4b3b04f40a655b209","source":"notes/read","is_stored":false}}]},"typed":"Write to bo@partner.example.\n","vouchers":{"named":{"young":{"315099157792969798920006452586825104855":null},"old":{}},"vouched":{"young":{"170155091168620551288934301212154221255":"vouched","285459095181475542740701056589497762753":"inside"},"old":{}},"quoted":{"young":{},"old":{}}},"places":{"known":{"young":{},"old":{}},"forgotten":[]},"suspicion":0}',0);
CREATE TABLE tokens (
    hash TEXT NOT NULL PRIMARY KEY,
    task TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
INSERT INTO "tokens" VALUES('aade86017d3ba39de91c1bc87082de03b81171e6c7a7a7eee84106d6b606f075','01a2e30ba57eb524c033de888f82d7f8',1799191921022);
INSERT INTO "tokens" VALUES('59631e1185b5e8cb7159a58ef2d69673d0db81cec43d9f82193e4c321e0689bf','01a2e30ba5868d9243720beb33508110',1799191921030);
CREATE TABLE tombstones (
    task TEXT NOT NULL,
    erasure TEXT NOT NULL,
    -- The greatest id of a decision that it holds for.
    through TEXT NOT NULL,
    with_name BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (task, erasure)
);
CREATE INDEX tasks_by_time ON tasks (created_at);
CREATE INDEX tasks_by_tenant ON tasks (tenant, created_at);
CREATE INDEX tokens_by_task ON tokens (task);
CREATE INDEX tokens_by_expiry ON tokens (expires_at);
CREATE INDEX operations_open ON operations (task, created_at) WHERE state <> 'closed';
CREATE INDEX operations_by_state ON operations (state, expires_at);
CREATE INDEX audit_records_by_id ON audit_records (id);
CREATE INDEX audit_records_by_time ON audit_records (at);
CREATE INDEX operations_by_digest ON operations (task, digest, created_at) WHERE state <> 'closed';
CREATE INDEX operations_by_task_state ON operations (task, state, expires_at) WHERE state <> 'closed';
CREATE INDEX operations_with_result ON operations (expires_at) WHERE result IS NOT NULL;
CREATE INDEX entries_by_due ON entries (kind, due_at, tenant, name);
CREATE INDEX audit_spans_by_block ON audit_spans (block);
CREATE INDEX audit_sightings_by_block ON audit_sightings (block);
CREATE INDEX audit_sightings_by_term ON audit_sightings (term, at);
CREATE INDEX audit_firsts_by_time ON audit_firsts (at);
CREATE INDEX audit_firsts_by_tenant ON audit_firsts (tenant, at);
CREATE INDEX operations_by_age ON operations (erased, created_at, id);
CREATE INDEX operations_by_task ON operations (task, created_at);
CREATE INDEX entries_by_operation ON entries (value) WHERE kind = 'operation_id';
CREATE INDEX tasks_whole ON tasks (created_at, id) WHERE erased = 0;
CREATE INDEX tasks_by_user ON tasks (user_name, tenant);
COMMIT;
