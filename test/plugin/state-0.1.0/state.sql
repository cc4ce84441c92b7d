-- Written by allotd 0.1.0, and printed by make.sh.
PRAGMA application_id = 1634496372;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE counter (next_number INTEGER NOT NULL) STRICT;
INSERT INTO counter VALUES(5);
CREATE TABLE allocations (
    number INTEGER PRIMARY KEY, secret TEXT NOT NULL, name TEXT NOT NULL, queue TEXT NOT NULL,
    nspace TEXT NOT NULL, rank INTEGER NOT NULL, uid INTEGER NOT NULL, nodes TEXT NOT NULL,
    hwthreads INTEGER NOT NULL, ephemeral INTEGER NOT NULL,
    start_time REAL NOT NULL, end_time REAL, free_time REAL,
    warning REAL NOT NULL, warned INTEGER NOT NULL, expired INTEGER NOT NULL) STRICT;
INSERT INTO allocations VALUES(1,'668e1b759d3dcd9e2cdc4f9d35acc675','it''s','','tool-87376b6bd5889cae',0,0,'n0',0,0,1798272161.334360361,1798275761.334360361,1798275791.3343603611,0.0,1,0);
INSERT INTO allocations VALUES(2,'4d42296adc86bf3ac4f31da8eef1dd93','allot-11805','','tool-4153d6eb0a848eb7',0,0,'n1',0,0,1798272161.3702845573,NULL,NULL,0.0,1,0);
INSERT INTO allocations VALUES(3,'efd0ad8295c61c425ccaae9329b815c3','allot-11811','','tool-e75a40e921a37be1',0,0,'n3,n2',0,0,1798272161.4288611411,NULL,NULL,0.0,1,0);
CREATE TABLE resources (
    allocation INTEGER NOT NULL, position INTEGER NOT NULL, parent INTEGER NOT NULL,
    request INTEGER NOT NULL, use TEXT NOT NULL, label TEXT NOT NULL,
    site TEXT NOT NULL, parts TEXT NOT NULL, amount INTEGER NOT NULL, lent_until REAL NOT NULL,
    PRIMARY KEY (allocation, position)) STRICT, WITHOUT ROWID;
INSERT INTO resources VALUES(1,0,-1,0,'shared','','n0','',0,0.0);
INSERT INTO resources VALUES(1,1,0,0,'slot','solver','n0','',0,0.0);
INSERT INTO resources VALUES(1,2,1,1,'whole','','n0','/card,a,/card, b',0,0.0);
INSERT INTO resources VALUES(1,3,1,0,'whole','','n0','/core0,/core1',0,0.0);
INSERT INTO resources VALUES(1,4,1,2,'drawn','','n0','/memory0',4294967296,0.0);
INSERT INTO resources VALUES(2,0,-1,0,'slot','task','/c/rack,0','',0,0.0);
INSERT INTO resources VALUES(2,1,0,0,'shared','','n1','',0,0.0);
INSERT INTO resources VALUES(2,2,0,1,'drawn','','/c/rack,0','/ssd0',10737418240,0.0);
INSERT INTO resources VALUES(2,3,1,250000,'whole','','n1','/core0',0,0.0);
INSERT INTO resources VALUES(2,4,1,250000,'whole','','n1','/memory0',0,0.0);
INSERT INTO resources VALUES(3,0,-1,0,'slot','task','/','',0,0.0);
INSERT INTO resources VALUES(3,1,0,0,'whole','','n2','',0,0.0);
INSERT INTO resources VALUES(3,2,-1,0,'slot','task','/','',0,1798272761.4457707405);
INSERT INTO resources VALUES(3,3,2,0,'whole','','n3','',0,1798272761.4457707405);
CREATE TABLE drains (node TEXT PRIMARY KEY, reason TEXT NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO drains VALUES('n4','fan, again');
COMMIT;
