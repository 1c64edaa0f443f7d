-- A dump of the store that Remit 0.1.0 wrote for the tasks in test_upgrade.py.
BEGIN TRANSACTION;
CREATE TABLE audit_chains (
    chain BIGINT NOT NULL PRIMARY KEY,
    -- The head of the chain before, when this one started.
    tie_position BIGINT NOT NULL,
    tie_link TEXT NOT NULL,
    head_position BIGINT NOT NULL,
    head_link TEXT NOT NULL
);
INSERT INTO "audit_chains" VALUES(1,0,'0000000000000000000000000000000000000000000000000000000000000000',12,'5b49dc2fbc65143f64f833a1cbd4371aa1e192d25b91317c4eb77bf68a0b36fa');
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
INSERT INTO "audit_records" VALUES(1,1,'01a2e16f4f447f6d0039a121b7d8ea27',1799078498116,'acme','aad4c56b111ca2edb6f8177dbfcc16264b82a46c2dce7b58a1456d5d564d7cf3','{"id":"01a2e16f4f447f6d0039a121b7d8ea27","at":1799078498116,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"tasks/open","origin":"host:app","outcome":"allowed","reason":"authenticated","policy_version":"8c7eb73cd111c543408af9da8daf739e"}');
INSERT INTO "audit_records" VALUES(1,2,'01a2e16f4f499486861ac64ea8511426',1799078498121,'acme','99a602ec59949aeaf82b97759014bdbb7436a579ed5a14db42ad66783651ece8','{"id":"01a2e16f4f499486861ac64ea8511426","at":1799078498121,"principal":"reader","tenant":"acme","task":"01a2e16f4f491ec235db558ebcef68cc","action":"tasks/open","origin":"host:app","outcome":"allowed","reason":"authenticated","policy_version":"8c7eb73cd111c543408af9da8daf739e"}');
INSERT INTO "audit_records" VALUES(1,3,'01a2e16f4f50d017627d318f0bddc080',1799078498129,'acme','135f2c88d4a9cade3ae65dd9b1df5040bff8c3234f20bc2a23c3bf1d4618bb42','{"id":"01a2e16f4f50d017627d318f0bddc080","at":1799078498129,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"send","destination":["bo@partner.example"],"origin":"request","outcome":"allowed","reason":"granted","rules":["line 1"],"policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"a496e5c1c28757b18bd7ac1b2069b53b","digest":"391e8d78a0c719d3f23e2fdb98fb5e6eb94f83b76b2cbf77254a18853dd3a009","operation":"01a2e16f4f511aea6d009fc28f96815b"}');
INSERT INTO "audit_records" VALUES(1,4,'01a2e16f4f50d017627d318f0bddc080',1799078498135,'acme','3dfe381527609471e81649a2b3b20970936ce6521a33433e09aacfbfba1b6a5b','{"id":"01a2e16f4f50d017627d318f0bddc080","at":1799078498135,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"send","destination":["bo@partner.example"],"origin":"request","outcome":"completed","reason":"upstream_answered","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"a496e5c1c28757b18bd7ac1b2069b53b","digest":"391e8d78a0c719d3f23e2fdb98fb5e6eb94f83b76b2cbf77254a18853dd3a009","operation":"01a2e16f4f511aea6d009fc28f96815b"}');
INSERT INTO "audit_records" VALUES(1,5,'01a2e16f4f589355873e7f1d74c8e1aa',1799078498137,'acme','051b9c8ef1d57b2cd8fe9227329da23d8555eef748cbcd1a6c54da35511ae38d','{"id":"01a2e16f4f589355873e7f1d74c8e1aa","at":1799078498137,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["pending"],"origin":"inference","outcome":"awaiting_approval","reason":"tier_3","detail":"tier_3: its contract makes it tier 3\nrequest_not_public: everyone (as nothing says who can see `id`) may not have the user''s request","advice":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"e212dc0645f9f06de1a84e30a6087dfe9b6d5426947a2e840a64dcfc5f523698","operation":"01a2e16f4f598ca87d074fc3c067c548"}');
INSERT INTO "audit_records" VALUES(1,6,'01a2e16f4f5ef4c6df84aa10553ef8af',1799078498142,'acme','158b8c1c1b7a1878f8230b1af20b98c3218452369d1f971f55ad998b343e57e7','{"id":"01a2e16f4f5ef4c6df84aa10553ef8af","at":1799078498142,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["finished"],"origin":"inference","outcome":"awaiting_approval","reason":"tier_3","detail":"tier_3: its contract makes it tier 3\nrequest_not_public: everyone (as nothing says who can see `id`) may not have the user''s request","advice":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"d5b1b559bcc4867bd936ba4c4609b9e7b1f3edd68abcd67e709016423dd2a182","operation":"01a2e16f4f5e5b6547f1db47ee6f82f4"}');
INSERT INTO "audit_records" VALUES(1,7,'01a2e16f4f5ef4c6df84aa10553ef8af',1799078498145,'acme','6cfdf02c791c4d5adc4a3babfd326db787d1db8577043d9e605524cb10691936','{"id":"01a2e16f4f5ef4c6df84aa10553ef8af","at":1799078498145,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["finished"],"origin":"inference","outcome":"approved","reason":"person","detail":"approved by lead","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"d5b1b559bcc4867bd936ba4c4609b9e7b1f3edd68abcd67e709016423dd2a182","operation":"01a2e16f4f5e5b6547f1db47ee6f82f4"}');
INSERT INTO "audit_records" VALUES(1,8,'01a2e16f4f62ddb0d3f2114fd1bded28',1799078498146,'acme','6ef49078f824740041496d7d16a6540ac5e5f3db29c6ba013b3d86ea62313bcc','{"id":"01a2e16f4f62ddb0d3f2114fd1bded28","at":1799078498146,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["finished"],"origin":"inference","outcome":"allowed","reason":"approved","rules":["line 1"],"policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"d5b1b559bcc4867bd936ba4c4609b9e7b1f3edd68abcd67e709016423dd2a182","operation":"01a2e16f4f5e5b6547f1db47ee6f82f4"}');
INSERT INTO "audit_records" VALUES(1,9,'01a2e16f4f62ddb0d3f2114fd1bded28',1799078498154,'acme','76f8eae941e62e38cacd2f95b7fa352f3897e9f0cd737e729a48cf1e09d2b95d','{"id":"01a2e16f4f62ddb0d3f2114fd1bded28","at":1799078498154,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["finished"],"origin":"inference","outcome":"completed","reason":"upstream_answered","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"d5b1b559bcc4867bd936ba4c4609b9e7b1f3edd68abcd67e709016423dd2a182","operation":"01a2e16f4f5e5b6547f1db47ee6f82f4"}');
INSERT INTO "audit_records" VALUES(1,10,'01a2e16f4f6e0e2924f624ef0ef621a9',1799078498159,'acme','2a6d6683f94c856823d2678946bd2d9fcc939651f72c6372aa302096d7c5f746','{"id":"01a2e16f4f6e0e2924f624ef0ef621a9","at":1799078498159,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["denied"],"origin":"inference","outcome":"awaiting_approval","reason":"tier_3","detail":"tier_3: its contract makes it tier 3\nrequest_not_public: everyone (as nothing says who can see `id`) may not have the user''s request","advice":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"5a9ea611fe48427f77a2970f636bb1bba8d5b91e3ee8af26cba2fbc3db4eb0c8","operation":"01a2e16f4f6f5b2280ed1eff1688aa3d"}');
INSERT INTO "audit_records" VALUES(1,11,'01a2e16f4f6e0e2924f624ef0ef621a9',1799078498171,'acme','7fc7c5922ebd274278a4d3784dbdcb59e00104b6ffe2ce3cf61a2679c7ae00d4','{"id":"01a2e16f4f6e0e2924f624ef0ef621a9","at":1799078498171,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["denied"],"origin":"inference","outcome":"declined","reason":"person","detail":"denied by lead","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"5a9ea611fe48427f77a2970f636bb1bba8d5b91e3ee8af26cba2fbc3db4eb0c8","operation":"01a2e16f4f6f5b2280ed1eff1688aa3d"}');
INSERT INTO "audit_records" VALUES(1,12,'01a2e16f4f7df414d51e19008b4b1ab9',1799078498173,'acme','5b49dc2fbc65143f64f833a1cbd4371aa1e192d25b91317c4eb77bf68a0b36fa','{"id":"01a2e16f4f7df414d51e19008b4b1ab9","at":1799078498173,"principal":"reader","tenant":"acme","task":"01a2e16f4f491ec235db558ebcef68cc","action":"read","resource":["n1"],"origin":"inference","outcome":"allowed","reason":"permitted","rules":["line 1"],"policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"248c793a4dd73b52c15f8dea5fd34121"}');
CREATE TABLE counters (
    -- How many audit chains were ever started. Without it the newest could be removed unnoticed.
    chains BIGINT NOT NULL,
    -- Raised after a failure, to learn whether the store can be written again.
    recoveries BIGINT NOT NULL
);
INSERT INTO "counters" VALUES(1,0);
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
);
INSERT INTO "operations" VALUES('01a2e16f4f511aea6d009fc28f96815b','01a2e16f4f44a26aa02517ee59ea6724','acme','391e8d78a0c719d3f23e2fdb98fb5e6eb94f83b76b2cbf77254a18853dd3a009','closed',1799078498128,1799078568129,'ran','{"surface":"tool","name":"send","proposed":"{\"to\": \"bo@partner.example\", \"body\": \"one\"}","arguments":"{\"to\": \"bo@partner.example\", \"body\": \"one\"}","upstream":"notes","tier":2,"concerns":[],"record":{"id":"01a2e16f4f50d017627d318f0bddc080","at":1799078498128,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"send","destination":["bo@partner.example"],"origin":"request","outcome":"","reason":"","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"a496e5c1c28757b18bd7ac1b2069b53b","digest":"391e8d78a0c719d3f23e2fdb98fb5e6eb94f83b76b2cbf77254a18853dd3a009","operation":"01a2e16f4f511aea6d009fc28f96815b"}}',NULL);
INSERT INTO "operations" VALUES('01a2e16f4f598ca87d074fc3c067c548','01a2e16f4f44a26aa02517ee59ea6724','acme','e212dc0645f9f06de1a84e30a6087dfe9b6d5426947a2e840a64dcfc5f523698','pending',1799078498136,2114438498137,NULL,'{"surface":"tool","name":"erase","proposed":"{\"id\": \"pending\"}","arguments":"{\"id\": \"pending\"}","upstream":"notes","tier":3,"concerns":[{"code":"tier_3","detail":"its contract makes it tier 3","instead":null,"explanation":"its contract makes it tier 3","remedy":null,"read":null},{"code":"request_not_public","detail":"someone who can see `id` may not see the user''s request","instead":"Give the answer to the user, or write only to people who could already read it. Rewording changes nothing.","explanation":"everyone (as nothing says who can see `id`) may not have the user''s request","remedy":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","read":null}],"record":{"id":"01a2e16f4f589355873e7f1d74c8e1aa","at":1799078498136,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["pending"],"origin":"inference","outcome":"","reason":"","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"e212dc0645f9f06de1a84e30a6087dfe9b6d5426947a2e840a64dcfc5f523698","operation":"01a2e16f4f598ca87d074fc3c067c548"}}',NULL);
INSERT INTO "operations" VALUES('01a2e16f4f5e5b6547f1db47ee6f82f4','01a2e16f4f44a26aa02517ee59ea6724','acme','d5b1b559bcc4867bd936ba4c4609b9e7b1f3edd68abcd67e709016423dd2a182','finished',1799078498142,2114438498154,'ran','{"surface":"tool","name":"erase","proposed":"{\"id\": \"finished\"}","arguments":"{\"id\": \"finished\"}","upstream":"notes","tier":3,"concerns":[{"code":"tier_3","detail":"its contract makes it tier 3","instead":null,"explanation":"its contract makes it tier 3","remedy":null,"read":null},{"code":"request_not_public","detail":"someone who can see `id` may not see the user''s request","instead":"Give the answer to the user, or write only to people who could already read it. Rewording changes nothing.","explanation":"everyone (as nothing says who can see `id`) may not have the user''s request","remedy":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","read":null}],"record":{"id":"01a2e16f4f5ef4c6df84aa10553ef8af","at":1799078498142,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["finished"],"origin":"inference","outcome":"","reason":"","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"d5b1b559bcc4867bd936ba4c4609b9e7b1f3edd68abcd67e709016423dd2a182","operation":"01a2e16f4f5e5b6547f1db47ee6f82f4"}}','{"result":{"content":[{"type": "text", "text": "[\"erase\", {\"id\": \"finished\"}]"}]}}');
INSERT INTO "operations" VALUES('01a2e16f4f6f5b2280ed1eff1688aa3d','01a2e16f4f44a26aa02517ee59ea6724','acme','5a9ea611fe48427f77a2970f636bb1bba8d5b91e3ee8af26cba2fbc3db4eb0c8','declined',1799078498158,2114438498158,'denied by lead','{"surface":"tool","name":"erase","proposed":"{\"id\": \"denied\"}","arguments":"{\"id\": \"denied\"}","upstream":"notes","tier":3,"concerns":[{"code":"tier_3","detail":"its contract makes it tier 3","instead":null,"explanation":"its contract makes it tier 3","remedy":null,"read":null},{"code":"request_not_public","detail":"someone who can see `id` may not see the user''s request","instead":"Give the answer to the user, or write only to people who could already read it. Rewording changes nothing.","explanation":"everyone (as nothing says who can see `id`) may not have the user''s request","remedy":"say who sees what `erase` writes, with `readers` in its contract or an `audience` on its resource","read":null}],"record":{"id":"01a2e16f4f6e0e2924f624ef0ef621a9","at":1799078498158,"principal":"sender","tenant":"acme","task":"01a2e16f4f44a26aa02517ee59ea6724","action":"erase","resource":["denied"],"origin":"inference","outcome":"","reason":"","policy_version":"8c7eb73cd111c543408af9da8daf739e","tool_version":"9f07996efe1f8b610d41232b0ac46abc","digest":"5a9ea611fe48427f77a2970f636bb1bba8d5b91e3ee8af26cba2fbc3db4eb0c8","operation":"01a2e16f4f6f5b2280ed1eff1688aa3d"}}',NULL);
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
);
INSERT INTO "tasks" VALUES('01a2e16f4f44a26aa02517ee59ea6724','acme','sender',4,1799078498116,'{"host":"app","parent":null,"attributes":{}}','{"view":"complete","epoch":0,"turns":1,"ended":null,"grants":{"own":[{"terms":{"tool":"send","max":2,"values":{},"patterns":{},"caps":{},"expires_in":null,"per":null},"issuer":"host","since":1799078498116}],"used":{"0":{"calls":1,"totals":{},"standing":null,"since":1799078498129}},"since":1799078498116},"members":[],"labels":{"exposed":null,"clauses":[]},"typed":"Write to bo@partner.example.\n","vouchers":{"named":{"young":{"130547075250051196839457131146531229384":null,"315099157792969798920006452586825104855":null},"old":{}},"vouched":{"young":{"141988360314032873985939272550609483043":"vouched","159593827093451941780121805171500808960":"vouched"},"old":{}}},"places":{"known":{"young":{},"old":{}},"forgotten":[]}}');
INSERT INTO "tasks" VALUES('01a2e16f4f491ec235db558ebcef68cc','acme','reader',1,1799078498121,'{"host":"app","parent":null,"attributes":{}}','{"view":"complete","epoch":0,"turns":1,"ended":null,"grants":{"own":[{"terms":{"tool":"send","max":2,"values":{},"patterns":{},"caps":{},"expires_in":null,"per":null},"issuer":"host","since":1799078498121}],"used":{},"since":1799078498121},"members":[],"labels":{"exposed":{"decision":"01a2e16f4f7df414d51e19008b4b1ab9","source":"notes/read","is_stored":false},"clauses":[{"audience":[{"upstream":"notes"}],"restricted":true,"steered":false,"from":{"decision":"01a2e16f4f7df414d51e19008b4b1ab9","source":"notes/read","is_stored":false}}]},"typed":"Write to bo@partner.example.\n","vouchers":{"named":{"young":{"315099157792969798920006452586825104855":null},"old":{}},"vouched":{"young":{"17454524672528081374058593731149080554":"vouched","299463150421941804281836891027942162485":"inside"},"old":{}}},"places":{"known":{"young":{},"old":{}},"forgotten":[]}}');
CREATE TABLE tokens (
    hash TEXT NOT NULL PRIMARY KEY,
    task TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
INSERT INTO "tokens" VALUES('3980cbbc22f7c415febfa66a0b80f360618da32fbdb4a876d2a6ab33a0fe3d8d','01a2e16f4f44a26aa02517ee59ea6724',1799164898116);
INSERT INTO "tokens" VALUES('722c61de6360f8e7388667ebb8fe0eea48d0657613ff82fecdb092679485491a','01a2e16f4f491ec235db558ebcef68cc',1799164898121);
CREATE INDEX tasks_by_time ON tasks (created_at);
CREATE INDEX tasks_by_tenant ON tasks (tenant, created_at);
CREATE INDEX tokens_by_task ON tokens (task);
CREATE INDEX tokens_by_expiry ON tokens (expires_at);
CREATE INDEX operations_open ON operations (task, created_at) WHERE state <> 'closed';
CREATE INDEX operations_by_state ON operations (state, expires_at);
CREATE INDEX audit_records_by_id ON audit_records (id);
CREATE INDEX audit_records_by_time ON audit_records (at);
COMMIT;
