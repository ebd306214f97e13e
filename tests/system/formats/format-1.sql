SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE sample_schema.log (
    first_zxid bigint NOT NULL,
    last_zxid bigint NOT NULL,
    previous bigint NOT NULL,
    checksum bigint NOT NULL,
    bytes bigint NOT NULL,
    total_bytes bigint NOT NULL,
    zxids bigint[] NOT NULL,
    times bigint[] NOT NULL,
    ops "char"[] NOT NULL,
    paths text[] NOT NULL,
    data bytea[] NOT NULL,
    users text[] NOT NULL,
    sessions bigint[] NOT NULL,
    details bytea NOT NULL
)
WITH (toast_tuple_target='8160', vacuum_truncate='false', toast.vacuum_truncate='false');
ALTER TABLE ONLY sample_schema.log ALTER COLUMN zxids SET STATISTICS 0;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN zxids SET STORAGE EXTERNAL;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN times SET STATISTICS 0;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN times SET STORAGE EXTERNAL;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN ops SET STATISTICS 0;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN ops SET STORAGE EXTERNAL;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN paths SET STATISTICS 0;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN paths SET STORAGE EXTERNAL;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN data SET STATISTICS 0;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN data SET STORAGE EXTERNAL;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN users SET STATISTICS 0;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN users SET STORAGE EXTERNAL;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN sessions SET STATISTICS 0;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN sessions SET STORAGE EXTERNAL;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN details SET STATISTICS 0;
ALTER TABLE ONLY sample_schema.log ALTER COLUMN details SET STORAGE EXTERNAL;
CREATE VIEW sample_schema.changes AS
 SELECT c.zxid,
    to_timestamp((((c.time_ms)::numeric / 1000.0))::double precision) AS "time",
        CASE c.op
            WHEN 'c'::"char" THEN 'create'::text
            WHEN 's'::"char" THEN 'set'::text
            WHEN 'a'::"char" THEN 'set_acl'::text
            WHEN 'd'::"char" THEN 'delete'::text
            WHEN 'o'::"char" THEN 'open_session'::text
            WHEN 'x'::"char" THEN 'close_session'::text
            WHEN 'r'::"char" THEN 'restored'::text
            ELSE NULL::text
        END AS op,
    c.path,
    c.value,
    c.author AS "user",
    lpad(to_hex(NULLIF(c.session, 0)), 16, '0'::text) AS session
   FROM sample_schema.log,
    LATERAL UNNEST(log.zxids, log.times, log.ops, log.paths, log.data, log.users, log.sessions) c(zxid, time_ms, op, path, value, author, session)
  WHERE (c.op <> 'k'::"char");
CREATE TABLE sample_schema.leader (
    only_row boolean DEFAULT true NOT NULL,
    epoch bigint DEFAULT 0 NOT NULL,
    beat bigint DEFAULT 0 NOT NULL,
    lease_ms integer DEFAULT 0 NOT NULL,
    holder bigint DEFAULT 0 NOT NULL,
    address text DEFAULT ''::text NOT NULL,
    owns_database boolean DEFAULT false NOT NULL,
    halted boolean DEFAULT false NOT NULL,
    restored_zxid bigint DEFAULT 0 NOT NULL,
    CONSTRAINT leader_only_row_check CHECK (only_row)
);
CREATE TABLE sample_schema.snapshot (
    only_row boolean DEFAULT true NOT NULL,
    zxid bigint DEFAULT 0 NOT NULL,
    checksum bigint NOT NULL,
    trimmed_zxid bigint DEFAULT 0 NOT NULL,
    trimmed_bytes bigint DEFAULT 0 NOT NULL,
    CONSTRAINT snapshot_only_row_check CHECK (only_row)
);
CREATE TABLE sample_schema.snapshot_nodes (
    path text NOT NULL COLLATE pg_catalog."C",
    data bytea,
    acl text NOT NULL,
    czxid bigint DEFAULT 0 NOT NULL,
    mzxid bigint DEFAULT 0 NOT NULL,
    pzxid bigint DEFAULT 0 NOT NULL,
    ctime bigint DEFAULT 0 NOT NULL,
    mtime bigint DEFAULT 0 NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    aversion bigint DEFAULT 0 NOT NULL,
    child_creates bigint DEFAULT 0 NOT NULL,
    lifetime bigint DEFAULT 0 NOT NULL,
    kind bigint DEFAULT 0 NOT NULL
)
WITH (fillfactor='90', vacuum_truncate='false');
ALTER TABLE ONLY sample_schema.snapshot_nodes ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE VIEW sample_schema.nodes AS
 SELECT snapshot_nodes.path,
    snapshot_nodes.data AS value,
    (ARRAY['persistent'::text, 'ephemeral'::text, 'container'::text, 'ttl'::text])[(snapshot_nodes.kind + 1)] AS kind,
    snapshot_nodes.czxid,
    snapshot_nodes.mzxid,
    snapshot_nodes.pzxid,
    to_timestamp((((snapshot_nodes.ctime)::numeric / 1000.0))::double precision) AS ctime,
    to_timestamp((((snapshot_nodes.mtime)::numeric / 1000.0))::double precision) AS mtime,
    snapshot_nodes.version,
    snapshot_nodes.aversion,
        CASE snapshot_nodes.kind
            WHEN 1 THEN lpad(to_hex(snapshot_nodes.lifetime), 16, '0'::text)
            ELSE NULL::text
        END AS ephemeral_owner,
        CASE snapshot_nodes.kind
            WHEN 3 THEN snapshot_nodes.lifetime
            ELSE NULL::bigint
        END AS ttl_ms,
    ( SELECT snapshot.zxid
           FROM sample_schema.snapshot) AS as_of_zxid
   FROM sample_schema.snapshot_nodes;
CREATE TABLE sample_schema.segments (
    first_zxid bigint NOT NULL,
    last_zxid bigint NOT NULL,
    bytes_before bigint NOT NULL,
    ended_ms bigint NOT NULL
);
CREATE TABLE sample_schema.snapshot_receipts (
    key_hash bytea NOT NULL,
    fingerprint bytea NOT NULL,
    zxid bigint NOT NULL,
    time_ms bigint NOT NULL,
    results bytea NOT NULL
);
CREATE TABLE sample_schema.snapshot_sessions (
    id bigint NOT NULL,
    timeout_ms bigint NOT NULL,
    secret_hash bytea NOT NULL
);
CREATE TABLE sample_schema.tree (
    only_row boolean DEFAULT true NOT NULL,
    format integer NOT NULL,
    id bigint NOT NULL,
    link_secret bytea NOT NULL,
    CONSTRAINT tree_only_row_check CHECK (only_row)
);
COPY sample_schema.leader (only_row, epoch, beat, lease_ms, holder, address, owns_database, halted, restored_zxid) FROM stdin;
t	1	2	1000	3472570357162999355	127.0.0.1:45097	f	f	0
\.
COPY sample_schema.log (first_zxid, last_zxid, previous, checksum, bytes, total_bytes, zxids, times, ops, paths, data, users, sessions, details) FROM stdin;
1	0	0	4989003454890776532	0	0	{}	{}	{}	{}	{}	{}	{}	\\x
1	1	4989003454890776532	7592505919693567945	240	240	{1}	{1798269966398}	{o}	{NULL}	{NULL}	{ann}	{7749747403609571737}	\\x6b8ca234232781990001d4c06675959fb055b65c8f27eb6d7af91a1c03690d08027c58138958668ab80ed66e
2	2	7592505919693567945	-2350384227794281461	240	480	{2}	{1798269966450}	{o}	{NULL}	{NULL}	{ann}	{3322534677439031916}	\\x2e1c03af82abaa6c0001d4c0258e1e78689bbaee9b49cd75012043646c1224e3b63c31c8be139ff628292342
3	3	-2350384227794281461	-3018577636183769731	234	714	{3}	{1798269966454}	{c}	{/snapshot}	{"\\\\x6669727374"}	{ann}	{0}	\\x00030303f6b0f889ab34f6b0f889ab340000000000050001
4	4	-3018577636183769731	8451049391161889016	242	956	{4}	{1798269966458}	{s}	{/snapshot}	{"\\\\x7a7765697465204772c3b6c39f65"}	{ann}	{7749747403609571737}	\\x00030403f6b0f889ab34fab0f889ab3401000000000e00
5	5	8451049391161889016	1499733237081900419	241	1197	{5}	{1798269966461}	{c}	{/snapshot/binary}	{"\\\\x00ff0a275c"}	{ann}	{0}	\\x00050505fdb0f889ab34fdb0f889ab340000000000050001
6	6	1499733237081900419	-842623587433932022	238	1435	{6}	{1798269966465}	{c}	{/snapshot/☃}	{"\\\\x"}	{ann}	{0}	\\x0006060681b1f889ab3481b1f889ab3400000080d08cb6c41b00000302
7	7	-842623587433932022	-5855089120913945808	233	1668	{7}	{1798269966467}	{c}	{/snapshot/box}	{"\\\\x"}	{ann}	{0}	\\x0007070783b1f889ab3483b1f889ab340000000000000203
8	8	-5855089120913945808	7214108841201333794	257	1925	{8}	{1798269966470}	{c}	{/snapshot/box/item-0000000000}	{"\\\\x"}	{ann}	{3322534677439031916}	\\x0008080886b1f889ab3486b1f889ab34000000ecd4ae95f8f5808e2e00000101
9	9	7214108841201333794	754972041465175981	257	2182	{9}	{1798269966477}	{c}	{/snapshot/box/item-0000000001}	{"\\\\x"}	{ann}	{7749747403609571737}	\\x000909098db1f889ab348db1f889ab3400000099839e99c2c6a8c66b00000102
10	10	754972041465175981	6976921208782234719	291	2473	{10,10}	{1798269966479,1798269966479}	{d,x}	{/snapshot/box/item-0000000000,NULL}	{NULL,NULL}	{ann,ann}	{3322534677439031916,3322534677439031916}	\\x00022e1c03af82abaa6c
11	11	6976921208782234719	2808634824282418610	361	2834	{11,11}	{1798269966481,1798269966481}	{c,c}	{/snapshot/lock,/snapshot/lock/11-lock-0000000000}	{"\\\\x","\\\\x686f6c646572"}	{ann,ann}	{7749747403609571737,7749747403609571737}	\\x000b0b0b91b1f889ab3491b1f889ab340000000000000004000b0b0b91b1f889ab3491b1f889ab3400000099839e99c2c6a8c66b00060101
12	12	2808634824282418610	-9086743069539132566	679	3513	{12,12,12,12}	{1798269966488,1798269966488,1798269966488,1798269966488}	{c,c,d,k}	{/snapshot/private,/snapshot/gone,/snapshot/gone,NULL}	{"\\\\x","\\\\x",NULL,NULL}	{ann,ann,ann,ann}	{0,0,0,0}	\\x000c0c0c98b1f889ab3498b1f889ab340000000000000005000c0c0c98b1f889ab3498b1f889ab3400000000000000060006058f07ca91755890d993d67c6cfd7913de937e3d1674c04d96cc95d7890cf0995afa36d15c3883251eb11e61dd6ddb9fd769810d1aaa354134ea0c0fe7a9f5da000000980100000000112f736e617073686f742f707269766174650c0c0c98b1f889ab3498b1f889ab3400000000000000ffffffffffffffff00000001000000000e2f736e617073686f742f676f6e650c0c0c98b1f889ab3498b1f889ab3400000000000000ffffffffffffffff00000000000000000e2f736e617073686f742f676f6e65000000000000000000000000ffffffffffffffff010000
13	13	-9086743069539132566	-2686726143875143199	301	3814	{13}	{1798269966491}	{a}	{/snapshot/private}	{"\\\\x"}	{ann}	{0}	\\x010000003d6469676573743a616e6e3a37524a6641654976726c347a646a3673533266587251484476484d3d3a63727764610a69703a31302e302e302e302f383a720c0c0c98b1f889ab3498b1f889ab3400010000000000
14	14	-2686726143875143199	-2186097514552599552	240	4054	{14}	{1798269966562}	{o}	{NULL}	{NULL}	{ann}	{5793303994409847099}	\\x5065f349e6a6893b0001d4c0ede7180cb94cc4c60f681f55eb2a4bef7431ad7840fa992d3684dee6546662bd
15	15	-2186097514552599552	-4787086584813733943	240	4294	{15}	{1798269966570}	{o}	{NULL}	{NULL}	{ann}	{4690140100404298424}	\\x4116b9926769c2b80001d4c07197ea0105fc1e84f0423474b2ee2a465ff984dd7b67deed30be4d7c4f96e7a5
16	16	-4787086584813733943	6941865694317462829	229	4523	{16}	{1798269966575}	{c}	{/log}	{"\\\\x6669727374"}	{ann}	{0}	\\x00101010efb1f889ab34efb1f889ab340000000000050002
17	17	6941865694317462829	3161044216982033835	237	4760	{17}	{1798269966578}	{s}	{/log}	{"\\\\x7a7765697465204772c3b6c39f65"}	{ann}	{5793303994409847099}	\\x00101110efb1f889ab34f2b1f889ab3401000000000e00
18	18	3161044216982033835	2648132620257933748	236	4996	{18}	{1798269966584}	{c}	{/log/binary}	{"\\\\x00ff0a275c"}	{ann}	{0}	\\x00121212f8b1f889ab34f8b1f889ab340000000000050001
19	19	2648132620257933748	-3190243573401297399	233	5229	{19}	{1798269966588}	{c}	{/log/☃}	{"\\\\x"}	{ann}	{0}	\\x00131313fcb1f889ab34fcb1f889ab3400000080d08cb6c41b00000302
20	20	-3190243573401297399	-1965042759177536817	228	5457	{20}	{1798269966598}	{c}	{/log/box}	{"\\\\x"}	{ann}	{0}	\\x0014141486b2f889ab3486b2f889ab340000000000000203
21	21	-1965042759177536817	-7378044442360122614	252	5709	{21}	{1798269966601}	{c}	{/log/box/item-0000000000}	{"\\\\x"}	{ann}	{4690140100404298424}	\\x0015151589b2f889ab3489b2f889ab34000000b885a7bba6b2ae8b4100000101
22	22	-7378044442360122614	6578152034572434012	252	5961	{22}	{1798269966604}	{c}	{/log/box/item-0000000001}	{"\\\\x"}	{ann}	{5793303994409847099}	\\x001616168cb2f889ab348cb2f889ab34000000bb929ab59ee9fcb25000000102
23	23	6578152034572434012	1004246255687538277	286	6247	{23,23}	{1798269966607,1798269966607}	{d,x}	{/log/box/item-0000000000,NULL}	{NULL,NULL}	{ann,ann}	{4690140100404298424,4690140100404298424}	\\x00024116b9926769c2b8
24	24	1004246255687538277	-8129271824952321634	351	6598	{24,24}	{1798269966613,1798269966613}	{c,c}	{/log/lock,/log/lock/24-lock-0000000000}	{"\\\\x","\\\\x686f6c646572"}	{ann,ann}	{5793303994409847099,5793303994409847099}	\\x0018181895b2f889ab3495b2f889ab3400000000000000040018181895b2f889ab3495b2f889ab34000000bb929ab59ee9fcb25000060101
25	25	-8129271824952321634	2365539207951782066	649	7247	{25,25,25,25}	{1798269966639,1798269966639,1798269966639,1798269966639}	{c,c,d,k}	{/log/private,/log/gone,/log/gone,NULL}	{"\\\\x","\\\\x",NULL,NULL}	{ann,ann,ann,ann}	{0,0,0,0}	\\x00191919afb2f889ab34afb2f889ab34000000000000000500191919afb2f889ab34afb2f889ab340000000000000006000669b30cd399a56d10bbbb6f34ba668a89855da85a93f6c3e8cdeff7e700e5b446c276dcf06eda58fafc19bb59830e1ec6ae0a289656b78b7d0dd9f9f742e20ef60000008901000000000c2f6c6f672f70726976617465191919afb2f889ab34afb2f889ab3400000000000000ffffffffffffffff0000000100000000092f6c6f672f676f6e65191919afb2f889ab34afb2f889ab3400000000000000ffffffffffffffff0000000000000000092f6c6f672f676f6e65000000000000000000000000ffffffffffffffff010000
26	26	2365539207951782066	9165200231347454674	296	7543	{26}	{1798269966647}	{a}	{/log/private}	{"\\\\x"}	{ann}	{0}	\\x010000003d6469676573743a616e6e3a37524a6641654976726c347a646a3673533266587251484476484d3d3a63727764610a69703a31302e302e302e302f383a72191919afb2f889ab34afb2f889ab3400010000000000
\.
COPY sample_schema.segments (first_zxid, last_zxid, bytes_before, ended_ms) FROM stdin;
1	13	0	1798269966552
\.
COPY sample_schema.snapshot (only_row, zxid, checksum, trimmed_zxid, trimmed_bytes) FROM stdin;
t	13	-2686726143875143199	0	0
\.
COPY sample_schema.snapshot_nodes (path, data, acl, czxid, mzxid, pzxid, ctime, mtime, version, aversion, child_creates, lifetime, kind) FROM stdin;
/zookeeper	\\x	world:anyone:crwda	0	0	0	0	0	0	0	0	0	0
/zookeeper/config	\\x	world:anyone:r	0	0	0	0	0	0	-1	0	0	0
/zookeeper/quota	\\x	world:anyone:crwda	0	0	0	0	0	0	0	0	0	0
/snapshot	\\x7a7765697465204772c3b6c39f65	world:anyone:crwda	3	4	12	1798269966454	1798269966458	1	0	6	0	0
/snapshot/binary	\\x00ff0a275c	world:anyone:crwda	5	5	5	1798269966461	1798269966461	0	0	0	0	0
/snapshot/box	\\x	world:anyone:crwda	7	7	10	1798269966467	1798269966467	0	0	2	0	2
/snapshot/box/item-0000000001	\\x	world:anyone:crwda	9	9	9	1798269966477	1798269966477	0	0	0	7749747403609571737	1
/snapshot/lock	\\x	world:anyone:crwda	11	11	11	1798269966481	1798269966481	0	0	1	0	0
/snapshot/lock/11-lock-0000000000	\\x686f6c646572	world:anyone:crwda	11	11	11	1798269966481	1798269966481	0	0	0	7749747403609571737	1
/snapshot/private	\\x	digest:ann:7RJfAeIvrl4zdj6sS2fXrQHDvHM=:crwda\nip:10.0.0.0/8:r	12	12	12	1798269966488	1798269966488	0	1	0	0	0
/snapshot/☃	\\x	world:anyone:crwda	6	6	6	1798269966465	1798269966465	0	0	0	946080000000	3
/	\\x	world:anyone:crwda	0	0	3	0	0	0	0	1	0	0
\.
COPY sample_schema.snapshot_receipts (key_hash, fingerprint, zxid, time_ms, results) FROM stdin;
\\x058f07ca91755890d993d67c6cfd7913de937e3d1674c04d96cc95d7890cf099	\\x5afa36d15c3883251eb11e61dd6ddb9fd769810d1aaa354134ea0c0fe7a9f5da	12	1798269966488	\\x0100000000112f736e617073686f742f707269766174650c0c0c98b1f889ab3498b1f889ab3400000000000000ffffffffffffffff00000001000000000e2f736e617073686f742f676f6e650c0c0c98b1f889ab3498b1f889ab3400000000000000ffffffffffffffff00000000000000000e2f736e617073686f742f676f6e65000000000000000000000000ffffffffffffffff010000
\.
COPY sample_schema.snapshot_sessions (id, timeout_ms, secret_hash) FROM stdin;
7749747403609571737	120000	\\x6675959fb055b65c8f27eb6d7af91a1c03690d08027c58138958668ab80ed66e
\.
COPY sample_schema.tree (only_row, format, id, link_secret) FROM stdin;
t	1	4989003454890776532	\\x395154194d02c7eb2c7f1f09ad19793a58d343db512a71c2e5f54d65e742d9d8
\.
ALTER TABLE ONLY sample_schema.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY sample_schema.log
    ADD CONSTRAINT log_pkey PRIMARY KEY (last_zxid);
ALTER TABLE ONLY sample_schema.segments
    ADD CONSTRAINT segments_pkey PRIMARY KEY (last_zxid);
ALTER TABLE ONLY sample_schema.snapshot_nodes
    ADD CONSTRAINT snapshot_nodes_pkey PRIMARY KEY (path);
ALTER TABLE ONLY sample_schema.snapshot
    ADD CONSTRAINT snapshot_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY sample_schema.snapshot_receipts
    ADD CONSTRAINT snapshot_receipts_pkey PRIMARY KEY (key_hash);
ALTER TABLE ONLY sample_schema.snapshot_sessions
    ADD CONSTRAINT snapshot_sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY sample_schema.tree
    ADD CONSTRAINT tree_pkey PRIMARY KEY (only_row);
CREATE INDEX snapshot_receipts_time_ms_idx ON sample_schema.snapshot_receipts USING btree (time_ms);
