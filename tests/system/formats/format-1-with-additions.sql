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
    lpad(to_hex(NULLIF(c.session, 0)), 16, '0'::text) AS session,
    (endings.by_zxid ->> (c.zxid)::text) AS session_end
   FROM (sample_schema.log
     LEFT JOIN LATERAL ( SELECT jsonb_object_agg(e.zxid, e.word) AS by_zxid
           FROM UNNEST(log.zxids[2:], log.ops[2:], log.users[2:], log.ops) e(zxid, op, word, op_before)
          WHERE (('x'::"char" = ANY (log.ops)) AND (e.op = 'k'::"char") AND (e.op_before = 'x'::"char"))) endings ON (true)),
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
CREATE TABLE sample_schema.past (
    only_row boolean DEFAULT true NOT NULL,
    since_zxid bigint NOT NULL,
    zxid bigint NOT NULL,
    checksum bigint NOT NULL,
    CONSTRAINT past_only_row_check CHECK (only_row)
);
CREATE TABLE sample_schema.past_nodes (
    zxid bigint NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C",
    data bytea,
    acl text NOT NULL,
    czxid bigint NOT NULL,
    mzxid bigint NOT NULL,
    pzxid bigint NOT NULL,
    ctime bigint NOT NULL,
    mtime bigint NOT NULL,
    version bigint NOT NULL,
    aversion bigint NOT NULL,
    child_creates bigint NOT NULL,
    lifetime bigint NOT NULL,
    kind bigint NOT NULL
)
WITH (vacuum_truncate='false');
ALTER TABLE ONLY sample_schema.past_nodes ALTER COLUMN data SET STORAGE EXTERNAL;
CREATE TABLE sample_schema.segments (
    first_zxid bigint NOT NULL,
    last_zxid bigint NOT NULL,
    bytes_before bigint NOT NULL,
    ended_ms bigint NOT NULL
);
CREATE TABLE sample_schema.session_stories (
    id bigint NOT NULL,
    name text NOT NULL,
    author text NOT NULL,
    peer text NOT NULL,
    gateway text NOT NULL,
    ended_by text NOT NULL,
    ended_from text NOT NULL,
    ending bigint NOT NULL,
    timeout_ms bigint NOT NULL,
    opened_ms bigint NOT NULL,
    renewed_ms bigint NOT NULL,
    ended_ms bigint NOT NULL,
    ended_zxid bigint NOT NULL
);
CREATE VIEW sample_schema.sessions AS
 SELECT lpad(to_hex(session_stories.id), 16, '0'::text) AS id,
    (ARRAY['open'::text, 'expired'::text, 'closed'::text, 'ended'::text])[(session_stories.ending + 1)] AS state,
    session_stories.timeout_ms,
    NULLIF(session_stories.name, ''::text) AS name,
    NULLIF(session_stories.author, ''::text) AS "user",
    NULLIF(session_stories.peer, ''::text) AS peer,
    NULLIF(session_stories.gateway, ''::text) AS gateway,
    to_timestamp((((NULLIF(session_stories.opened_ms, 0))::numeric / 1000.0))::double precision) AS opened_time,
    to_timestamp((((NULLIF(session_stories.renewed_ms, 0))::numeric / 1000.0))::double precision) AS renewed_time,
    to_timestamp((((NULLIF(session_stories.ended_ms, 0))::numeric / 1000.0))::double precision) AS ended_time,
    NULLIF(session_stories.ended_zxid, 0) AS ended_zxid,
    NULLIF(session_stories.ended_by, ''::text) AS ended_by,
    NULLIF(session_stories.ended_from, ''::text) AS ended_from
   FROM sample_schema.session_stories;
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
t	1	2	1000	-9022076064918345798	127.0.0.1:41179	f	f	0
\.
COPY sample_schema.log (first_zxid, last_zxid, previous, checksum, bytes, total_bytes, zxids, times, ops, paths, data, users, sessions, details) FROM stdin;
1	0	0	5845238972823676524	0	0	{}	{}	{}	{}	{}	{}	{}	\\x
1	1	5845238972823676524	-7570727491586453364	436	436	{1,1}	{1798352868910,1798352868910}	{o,k}	{NULL,NULL}	{NULL,NULL}	{ann,open}	{2703532394198641978,2703532394198641978}	\\x2584e0637af8ad3a0001d4c0f367d292716e4a0195b17a4b30a885b3561f22aca365aeb00c3fd670c67cdfb20000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000047ffffffff00000003616e6e000000093132372e302e302e3100000016687474703a2f2f3132372e302e302e313a3334353131ffffffffffffffff00c0a907aeacbcb1ab34000000
2	2	-7570727491586453364	5668201066034797994	436	872	{2,2}	{1798352868954,1798352868954}	{o,k}	{NULL,NULL}	{NULL,NULL}	{ann,open}	{8532644413824650729,8532644413824650729}	\\x766a0ae2f0bd4de90001d4c0847b49e79fcb9806b46724bcb5c831f6a4df027d503d4aaaba53ae8c7cb5f9a00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000047ffffffff00000003616e6e000000093132372e302e302e3100000016687474703a2f2f3132372e302e302e313a3334353131ffffffffffffffff00c0a907daacbcb1ab34000000
3	3	5668201066034797994	5808531409011218891	234	1106	{3}	{1798352868956}	{c}	{/snapshot}	{"\\\\x6669727374"}	{ann}	{0}	\\x00030303dcacbcb1ab34dcacbcb1ab340000000000050001
4	4	5808531409011218891	-6286520450563821407	242	1348	{4}	{1798352869007}	{s}	{/snapshot}	{"\\\\x7a7765697465204772c3b6c39f65"}	{ann}	{2703532394198641978}	\\x00030403dcacbcb1ab348fadbcb1ab3401000000000e00
5	5	-6286520450563821407	6812360188107777344	241	1589	{5}	{1798352869014}	{c}	{/snapshot/binary}	{"\\\\x00ff0a275c"}	{ann}	{0}	\\x0005050596adbcb1ab3496adbcb1ab340000000000050001
6	6	6812360188107777344	1363399262652655663	238	1827	{6}	{1798352869016}	{c}	{/snapshot/☃}	{"\\\\x"}	{ann}	{0}	\\x0006060698adbcb1ab3498adbcb1ab3400000080d08cb6c41b00000302
7	7	1363399262652655663	-5967641641412453452	233	2060	{7}	{1798352869018}	{c}	{/snapshot/box}	{"\\\\x"}	{ann}	{0}	\\x000707079aadbcb1ab349aadbcb1ab340000000000000203
8	8	-5967641641412453452	-3090451065747952809	257	2317	{8}	{1798352869020}	{c}	{/snapshot/box/item-0000000000}	{"\\\\x"}	{ann}	{8532644413824650729}	\\x000808089cadbcb1ab349cadbcb1ab34000000e99bf585afdc82b57600000101
9	9	-3090451065747952809	257924169983957237	257	2574	{9}	{1798352869022}	{c}	{/snapshot/box/item-0000000001}	{"\\\\x"}	{ann}	{2703532394198641978}	\\x000909099eadbcb1ab349eadbcb1ab34000000badae2d7b78cb8c22500000102
10	10	257924169983957237	-4910519990044056810	511	3085	{10,10,10}	{1798352869024,1798352869024,1798352869024}	{d,x,k}	{/snapshot/box/item-0000000000,NULL,NULL}	{NULL,NULL,NULL}	{ann,ann,closed}	{8532644413824650729,8532644413824650729,8532644413824650729}	\\x0002766a0ae2f0bd4de9000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000005dffffffff00000003616e6e000000093132372e302e302e3100000016687474703a2f2f3132372e302e302e313a333435313100000003616e6e000000093132372e302e302e3102c0a907daacbcb1ab34a0adbcb1ab34a0adbcb1ab340a
11	11	-4910519990044056810	2628652735569299457	359	3444	{11,11}	{1798352869025,1798352869025}	{c,c}	{/snapshot/pool,/snapshot/pool/11-of3-lock-0000000000}	{"\\\\x","\\\\x"}	{ann,ann}	{2703532394198641978,2703532394198641978}	\\x000b0b0ba1adbcb1ab34a1adbcb1ab340000000000000004000b0b0ba1adbcb1ab34a1adbcb1ab34000000badae2d7b78cb8c22500000101
12	12	2628652735569299457	4143144738080847667	361	3805	{12,12}	{1798352869027,1798352869027}	{c,c}	{/snapshot/lock,/snapshot/lock/12-lock-0000000000}	{"\\\\x","\\\\x686f6c646572"}	{ann,ann}	{2703532394198641978,2703532394198641978}	\\x000c0c0ca3adbcb1ab34a3adbcb1ab340000000000000005000c0c0ca3adbcb1ab34a3adbcb1ab34000000badae2d7b78cb8c22500060101
13	13	4143144738080847667	-1783650755698807615	679	4484	{13,13,13,13}	{1798352869029,1798352869029,1798352869029,1798352869029}	{c,c,d,k}	{/snapshot/private,/snapshot/gone,/snapshot/gone,NULL}	{"\\\\x","\\\\x",NULL,NULL}	{ann,ann,ann,ann}	{0,0,0,0}	\\x000d0d0da5adbcb1ab34a5adbcb1ab340000000000000006000d0d0da5adbcb1ab34a5adbcb1ab3400000000000000070007058f07ca91755890d993d67c6cfd7913de937e3d1674c04d96cc95d7890cf0995afa36d15c3883251eb11e61dd6ddb9fd769810d1aaa354134ea0c0fe7a9f5da000000980100000000112f736e617073686f742f707269766174650d0d0da5adbcb1ab34a5adbcb1ab3400000000000000ffffffffffffffff00000001000000000e2f736e617073686f742f676f6e650d0d0da5adbcb1ab34a5adbcb1ab3400000000000000ffffffffffffffff00000000000000000e2f736e617073686f742f676f6e65000000000000000000000000ffffffffffffffff010000
14	14	-1783650755698807615	-4945829702569237297	301	4785	{14}	{1798352869034}	{a}	{/snapshot/private}	{"\\\\x"}	{ann}	{0}	\\x010000003d6469676573743a616e6e3a37524a6641654976726c347a646a3673533266587251484476484d3d3a63727764610a69703a31302e302e302e302f383a720d0d0da5adbcb1ab34a5adbcb1ab3400010000000000
15	15	-4945829702569237297	3210838747659448484	436	5221	{15,15}	{1798352869044,1798352869044}	{o,k}	{NULL,NULL}	{NULL,NULL}	{ann,open}	{5323612119427323632,5323612119427323632}	\\x49e14504546e16f00001d4c05fc8fc50f5a02646e5c242d953c7cc097b22a25e1ea1c1857658b891584ab3a40000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000047ffffffff00000003616e6e000000093132372e302e302e3100000016687474703a2f2f3132372e302e302e313a3334353131ffffffffffffffff00c0a907b4adbcb1ab34000000
16	16	3210838747659448484	-1871070399126526030	436	5657	{16,16}	{1798352869048,1798352869048}	{o,k}	{NULL,NULL}	{NULL,NULL}	{ann,open}	{5993077421492064719,5993077421492064719}	\\x532bb0298372d1cf0001d4c0c0a6b14c4e3f31a4da522bb2159e7f5e4c9a06a1319eda13881fee4facff2acf0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000047ffffffff00000003616e6e000000093132372e302e302e3100000016687474703a2f2f3132372e302e302e313a3334353131ffffffffffffffff00c0a907b8adbcb1ab34000000
17	17	-1871070399126526030	2664119987830122519	229	5886	{17}	{1798352869049}	{c}	{/log}	{"\\\\x6669727374"}	{ann}	{0}	\\x00111111b9adbcb1ab34b9adbcb1ab340000000000050002
18	18	2664119987830122519	-7026882450237550653	237	6123	{18}	{1798352869058}	{s}	{/log}	{"\\\\x7a7765697465204772c3b6c39f65"}	{ann}	{5323612119427323632}	\\x00111211b9adbcb1ab34c2adbcb1ab3401000000000e00
19	19	-7026882450237550653	2517807137810147068	236	6359	{19}	{1798352869059}	{c}	{/log/binary}	{"\\\\x00ff0a275c"}	{ann}	{0}	\\x00131313c3adbcb1ab34c3adbcb1ab340000000000050001
20	20	2517807137810147068	2455223843103492194	233	6592	{20}	{1798352869060}	{c}	{/log/☃}	{"\\\\x"}	{ann}	{0}	\\x00141414c4adbcb1ab34c4adbcb1ab3400000080d08cb6c41b00000302
21	21	2455223843103492194	-3021881382845101271	228	6820	{21}	{1798352869061}	{c}	{/log/box}	{"\\\\x"}	{ann}	{0}	\\x00151515c5adbcb1ab34c5adbcb1ab340000000000000203
22	22	-3021881382845101271	-7880598087565644558	252	7072	{22}	{1798352869062}	{c}	{/log/box/item-0000000000}	{"\\\\x"}	{ann}	{5993077421492064719}	\\x00161616c6adbcb1ab34c6adbcb1ab34000000cfa3cb9b9885ec955300000101
23	23	-7880598087565644558	6876493152587598626	252	7324	{23}	{1798352869067}	{c}	{/log/box/item-0000000001}	{"\\\\x"}	{ann}	{5323612119427323632}	\\x00171717cbadbcb1ab34cbadbcb1ab34000000f0adb8a3c5a0d1f04900000102
24	24	6876493152587598626	1058345231245547328	506	7830	{24,24,24}	{1798352869070,1798352869070,1798352869070}	{d,x,k}	{/log/box/item-0000000000,NULL,NULL}	{NULL,NULL,NULL}	{ann,ann,closed}	{5993077421492064719,5993077421492064719,5993077421492064719}	\\x0002532bb0298372d1cf000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000005dffffffff00000003616e6e000000093132372e302e302e3100000016687474703a2f2f3132372e302e302e313a333435313100000003616e6e000000093132372e302e302e3102c0a907b8adbcb1ab34ceadbcb1ab34ceadbcb1ab3418
25	25	1058345231245547328	4747940752194526902	349	8179	{25,25}	{1798352869075,1798352869075}	{c,c}	{/log/pool,/log/pool/25-of3-lock-0000000000}	{"\\\\x","\\\\x"}	{ann,ann}	{5323612119427323632,5323612119427323632}	\\x00191919d3adbcb1ab34d3adbcb1ab34000000000000000400191919d3adbcb1ab34d3adbcb1ab34000000f0adb8a3c5a0d1f04900000101
26	26	4747940752194526902	5332788641119026969	351	8530	{26,26}	{1798352869077,1798352869077}	{c,c}	{/log/lock,/log/lock/26-lock-0000000000}	{"\\\\x","\\\\x686f6c646572"}	{ann,ann}	{5323612119427323632,5323612119427323632}	\\x001a1a1ad5adbcb1ab34d5adbcb1ab340000000000000005001a1a1ad5adbcb1ab34d5adbcb1ab34000000f0adb8a3c5a0d1f04900060101
27	27	5332788641119026969	641544674012452276	649	9179	{27,27,27,27}	{1798352869083,1798352869083,1798352869083,1798352869083}	{c,c,d,k}	{/log/private,/log/gone,/log/gone,NULL}	{"\\\\x","\\\\x",NULL,NULL}	{ann,ann,ann,ann}	{0,0,0,0}	\\x001b1b1bdbadbcb1ab34dbadbcb1ab340000000000000006001b1b1bdbadbcb1ab34dbadbcb1ab340000000000000007000769b30cd399a56d10bbbb6f34ba668a89855da85a93f6c3e8cdeff7e700e5b446c276dcf06eda58fafc19bb59830e1ec6ae0a289656b78b7d0dd9f9f742e20ef60000008901000000000c2f6c6f672f707269766174651b1b1bdbadbcb1ab34dbadbcb1ab3400000000000000ffffffffffffffff0000000100000000092f6c6f672f676f6e651b1b1bdbadbcb1ab34dbadbcb1ab3400000000000000ffffffffffffffff0000000000000000092f6c6f672f676f6e65000000000000000000000000ffffffffffffffff010000
28	28	641544674012452276	-1156042668727786508	296	9475	{28}	{1798352869089}	{a}	{/log/private}	{"\\\\x"}	{ann}	{0}	\\x010000003d6469676573743a616e6e3a37524a6641654976726c347a646a3673533266587251484476484d3d3a63727764610a69703a31302e302e302e302f383a721b1b1bdbadbcb1ab34dbadbcb1ab3400010000000000
\.
COPY sample_schema.past (only_row, since_zxid, zxid, checksum) FROM stdin;
t	0	14	-4945829702569237297
\.
COPY sample_schema.past_nodes (zxid, path, data, acl, czxid, mzxid, pzxid, ctime, mtime, version, aversion, child_creates, lifetime, kind) FROM stdin;
0	/	\\x	world:anyone:crwda	0	0	0	0	0	0	0	0	0	0
3	/snapshot	\\x6669727374	world:anyone:crwda	3	3	3	1798352868956	1798352868956	0	0	0	0	0
\.
COPY sample_schema.segments (first_zxid, last_zxid, bytes_before, ended_ms) FROM stdin;
1	3	0	1798352868998
4	14	1106	1798352869042
\.
COPY sample_schema.session_stories (id, name, author, peer, gateway, ended_by, ended_from, ending, timeout_ms, opened_ms, renewed_ms, ended_ms, ended_zxid) FROM stdin;
2703532394198641978		ann	127.0.0.1	http://127.0.0.1:34511			0	120000	1798352868910	0	0	0
8532644413824650729		ann	127.0.0.1	http://127.0.0.1:34511	ann	127.0.0.1	2	120000	1798352868954	1798352869024	1798352869024	10
\.
COPY sample_schema.snapshot (only_row, zxid, checksum, trimmed_zxid, trimmed_bytes) FROM stdin;
t	14	-4945829702569237297	0	0
\.
COPY sample_schema.snapshot_nodes (path, data, acl, czxid, mzxid, pzxid, ctime, mtime, version, aversion, child_creates, lifetime, kind) FROM stdin;
/zookeeper	\\x	world:anyone:crwda	0	0	0	0	0	0	0	0	0	0
/zookeeper/config	\\x	world:anyone:r	0	0	0	0	0	0	-1	0	0	0
/zookeeper/quota	\\x	world:anyone:crwda	0	0	0	0	0	0	0	0	0	0
/	\\x	world:anyone:crwda	0	0	3	0	0	0	0	1	0	0
/snapshot	\\x7a7765697465204772c3b6c39f65	world:anyone:crwda	3	4	13	1798352868956	1798352869007	1	0	7	0	0
/snapshot/binary	\\x00ff0a275c	world:anyone:crwda	5	5	5	1798352869014	1798352869014	0	0	0	0	0
/snapshot/box	\\x	world:anyone:crwda	7	7	10	1798352869018	1798352869018	0	0	2	0	2
/snapshot/box/item-0000000001	\\x	world:anyone:crwda	9	9	9	1798352869022	1798352869022	0	0	0	2703532394198641978	1
/snapshot/lock	\\x	world:anyone:crwda	12	12	12	1798352869027	1798352869027	0	0	1	0	0
/snapshot/lock/12-lock-0000000000	\\x686f6c646572	world:anyone:crwda	12	12	12	1798352869027	1798352869027	0	0	0	2703532394198641978	1
/snapshot/pool	\\x	world:anyone:crwda	11	11	11	1798352869025	1798352869025	0	0	1	0	0
/snapshot/pool/11-of3-lock-0000000000	\\x	world:anyone:crwda	11	11	11	1798352869025	1798352869025	0	0	0	2703532394198641978	1
/snapshot/private	\\x	digest:ann:7RJfAeIvrl4zdj6sS2fXrQHDvHM=:crwda\nip:10.0.0.0/8:r	13	13	13	1798352869029	1798352869029	0	1	0	0	0
/snapshot/☃	\\x	world:anyone:crwda	6	6	6	1798352869016	1798352869016	0	0	0	946080000000	3
\.
COPY sample_schema.snapshot_receipts (key_hash, fingerprint, zxid, time_ms, results) FROM stdin;
\\x058f07ca91755890d993d67c6cfd7913de937e3d1674c04d96cc95d7890cf099	\\x5afa36d15c3883251eb11e61dd6ddb9fd769810d1aaa354134ea0c0fe7a9f5da	13	1798352869029	\\x0100000000112f736e617073686f742f707269766174650d0d0da5adbcb1ab34a5adbcb1ab3400000000000000ffffffffffffffff00000001000000000e2f736e617073686f742f676f6e650d0d0da5adbcb1ab34a5adbcb1ab3400000000000000ffffffffffffffff00000000000000000e2f736e617073686f742f676f6e65000000000000000000000000ffffffffffffffff010000
\.
COPY sample_schema.snapshot_sessions (id, timeout_ms, secret_hash) FROM stdin;
2703532394198641978	120000	\\xf367d292716e4a0195b17a4b30a885b3561f22aca365aeb00c3fd670c67cdfb2
\.
COPY sample_schema.tree (only_row, format, id, link_secret) FROM stdin;
t	1	5845238972823676524	\\xdf619c5396544d5f7b42035bca294f4005f2b568a854e26df0e3261fce8b8aee
\.
ALTER TABLE ONLY sample_schema.leader
    ADD CONSTRAINT leader_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY sample_schema.log
    ADD CONSTRAINT log_pkey PRIMARY KEY (last_zxid);
ALTER TABLE ONLY sample_schema.past_nodes
    ADD CONSTRAINT past_nodes_pkey PRIMARY KEY (zxid, path);
ALTER TABLE ONLY sample_schema.past
    ADD CONSTRAINT past_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY sample_schema.segments
    ADD CONSTRAINT segments_pkey PRIMARY KEY (last_zxid);
ALTER TABLE ONLY sample_schema.session_stories
    ADD CONSTRAINT session_stories_pkey PRIMARY KEY (id);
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
CREATE INDEX session_stories_ended ON sample_schema.session_stories USING btree (ended_zxid);
CREATE INDEX snapshot_receipts_time_ms_idx ON sample_schema.snapshot_receipts USING btree (time_ms);
