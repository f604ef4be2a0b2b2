PRAGMA application_id = 1279611730;
PRAGMA user_version = 1;
CREATE TABLE facts (name TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE live (id BLOB PRIMARY KEY, record TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE ended (
    id BLOB NOT NULL,
    ended_at INTEGER NOT NULL,
    state TEXT NOT NULL,
    owner TEXT NOT NULL,
    key TEXT,
    record TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX ended_by_id ON ended (id, ended_at);
CREATE INDEX ended_by_key ON ended (key, owner) WHERE key IS NOT NULL;
CREATE TABLE events (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, record TEXT NOT NULL) STRICT;
CREATE TABLE usage (
    hour INTEGER NOT NULL,
    owner TEXT NOT NULL,
    held_s REAL NOT NULL,
    idle_s REAL NOT NULL,
    PRIMARY KEY (hour, owner)
) STRICT, WITHOUT ROWID;
INSERT INTO facts VALUES ('identity', '{"name":"a","simulated":true,"secret":[193,132,150,160,239,227,131,58,183,75,243,61,52,121,193,161,26,234,206,255,211,95,36,239,66,207,119,224,162,111,87,228]}');
INSERT INTO facts VALUES ('settings', '{"mode":null,"maintenance":null,"cordons":{},"faults":{},"checks":[],"missing":{}}');
INSERT INTO facts VALUES ('boot', '"an earlier one"');
INSERT INTO facts VALUES ('clocks', '{"uptime":3658964732,"wall":"2026-12-26T09:25:26.713397Z"}');
INSERT INTO facts VALUES ('machine', '{"simulated":true,"driver_version":null,"cuda_version":null,"devices":[{"index":0,"uuid":"GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3","name":"H100","pci_bus_id":null,"compute_capability":null,"multiprocessors":null,"clock_mhz":null,"memory_mib":1000,"may_time_out":false,"numa_node":null,"cpus":null,"mig":null,"pcie_generation":null,"host_nvlinks":0,"attributes":{}},{"index":1,"uuid":"GPU-bcb56b80-dfcf-5304-9231-d1e0c449e09f","name":"H100","pci_bus_id":null,"compute_capability":null,"multiprocessors":null,"clock_mhz":null,"memory_mib":1000,"may_time_out":false,"numa_node":null,"cpus":null,"mig":null,"pcie_generation":null,"host_nvlinks":0,"attributes":{}}],"links":[["X","NV4"],["NV4","X"]],"access":[[false,true],[true,false]],"nics":[],"nic_links":[[],[]],"warnings":[]}');
INSERT INTO facts VALUES ('fence', '3');
INSERT INTO live VALUES (X'01A2B1AB5AC1716DB6362414633ECC9B', '{"id":"01a2b1ab-5ac1-716d-b636-2414633ecc9b","owner":"anonymous","terms":{"demand":{"count":1,"model":"H100","connectivity":"any"},"ttl_s":600,"labels":{"run":"7"},"part":{"confirmed":{"members":[{"machine":"a","url":"http://127.127.20.54:7460"},{"machine":"b","url":"http://127.76.253.28:7460"}],"token_hash":"dd0bfdc48ef099b6ceba069e5108456b262bd3c2b18c1cb218bfebfc8daced65","master_port":20002}}},"created_at":"2026-12-26T09:25:26.857431Z","arrival":1,"state":"active","revision":1,"renew_by":4259115602,"grant":{"fence":2,"at":{"uptime":3659115602,"wall":"2026-12-26T09:25:26.864275Z"},"devices":[{"uuid":"GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3","name":"H100"}],"placement":{"ring_gb_per_s":null,"numa_nodes":[],"cpus":null,"nics":[],"reason":"Chosen for the lowest index.","exact":true},"gpus":1.0}}');
INSERT INTO live VALUES (X'01A2B1AB5ADA7732B86E6AC67EFE7CC9', '{"id":"01a2b1ab-5ada-7732-b86e-6ac67efe7cc9","owner":"anonymous","terms":{"demand":{"count":1,"model":"H100","connectivity":"any"},"ttl_s":7200,"max_duration_s":7200,"queue":true,"priority":5,"holder":"naïve 作业","part":{"hold":{"term":4,"serial":4}}},"created_at":"2026-12-26T09:25:26.882058Z","arrival":1,"state":"active","revision":1,"renew_by":3669133386,"grant":{"fence":3,"at":{"uptime":3659133386,"wall":"2026-12-26T09:25:26.882058Z"},"devices":[{"uuid":"GPU-bcb56b80-dfcf-5304-9231-d1e0c449e09f","name":"H100"}],"placement":{"ring_gb_per_s":null,"numa_nodes":[],"cpus":null,"nics":[],"reason":"The only available device that fits.","exact":true},"gpus":1.0}}');
INSERT INTO ended VALUES (X'01A2B1AB5A94713E8E3B92199F8F7D07', 1798277126828750, 'released', 'anonymous', NULL, '{"id":"01a2b1ab-5a94-713e-8e3b-92199f8f7d07","owner":"anonymous","terms":{"demand":{"count":1,"model":"H100","connectivity":"any"},"ttl_s":3600,"part":{"confirmed":{"members":[{"machine":"a","url":"http://127.127.20.54:7460"},{"machine":"b","url":"http://127.76.253.28:7460"}],"token_hash":"14bb14daa9f4480610398f6358e3db5cc2902ab831b56e53c07d5aa76b945042","master_port":20001}}},"created_at":"2026-12-26T09:25:26.81184Z","arrival":1,"state":"released","revision":2,"renew_by":7259072247,"grant":{"fence":1,"at":{"uptime":3659072247,"wall":"2026-12-26T09:25:26.820918Z"},"devices":[{"uuid":"GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3","name":"H100"}],"placement":{"ring_gb_per_s":null,"numa_nodes":[],"cpus":null,"nics":[],"reason":"Chosen for the lowest index.","exact":true},"gpus":1.0},"ending":{"at":"2026-12-26T09:25:26.82875Z","reason":"released by its holder","held":{"secs":0,"nanos":7828000}}}');
INSERT INTO events VALUES (1, 1798277126714261, '{"id":1,"at":"2026-12-26T09:25:26.714261Z","kind":"driver_up","lease_id":null,"state":null,"owner":null,"holder":null,"devices":[],"by":null,"detail":null}');
INSERT INTO events VALUES (2, 1798277126811840, '{"id":2,"at":"2026-12-26T09:25:26.81184Z","kind":"lease_granted","lease_id":"01a2b1ab-5a94-713e-8e3b-92199f8f7d07","state":"active","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":null}');
INSERT INTO events VALUES (3, 1798277126820918, '{"id":3,"at":"2026-12-26T09:25:26.820918Z","kind":"lease_renewed","lease_id":"01a2b1ab-5a94-713e-8e3b-92199f8f7d07","state":"active","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":null}');
INSERT INTO events VALUES (4, 1798277126828750, '{"id":4,"at":"2026-12-26T09:25:26.82875Z","kind":"lease_ended","lease_id":"01a2b1ab-5a94-713e-8e3b-92199f8f7d07","state":"released","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":"released by its holder"}');
INSERT INTO events VALUES (5, 1798277126857431, '{"id":5,"at":"2026-12-26T09:25:26.857431Z","kind":"lease_granted","lease_id":"01a2b1ab-5ac1-716d-b636-2414633ecc9b","state":"active","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":null}');
INSERT INTO events VALUES (6, 1798277126864275, '{"id":6,"at":"2026-12-26T09:25:26.864275Z","kind":"lease_renewed","lease_id":"01a2b1ab-5ac1-716d-b636-2414633ecc9b","state":"active","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":null}');
INSERT INTO events VALUES (7, 1798277126882058, '{"id":7,"at":"2026-12-26T09:25:26.882058Z","kind":"lease_granted","lease_id":"01a2b1ab-5ada-7732-b86e-6ac67efe7cc9","state":"active","owner":"anonymous","holder":"naïve 作业","devices":["GPU-bcb56b80-dfcf-5304-9231-d1e0c449e09f"],"by":null,"detail":null}');
INSERT INTO usage VALUES (499521, 'anonymous', 0.007828, 0.0);
